//! A broker's SASL replies, cut anywhere and continued with any bytes. Connecting must end, and tell no secret.

#![no_main]

use bytes::Bytes;
use kafka_sansio::Sasl;
use kafka_sansio::sim::{Api, Fault, Simulation};
use kafka_sansio::wire::sasl_authenticate::SaslAuthenticateRequest as Request;
use kafka_sansio::wire::{decode_response, encode_response};

/// No fuzzer would find it.
const PASSWORD: &str = "q7Zp0vLk2mXw9sRb";

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, i64, Vec<u8>)>)| {
    Simulation::new(0).brokers(1).run(async |sim| {
        sim.cluster(|cluster| cluster.set_user("ada", PASSWORD));
        for (kept, lifetime, tail) in input.1.into_iter().take(4) {
            let fault = Fault::garble(move |frame| {
                let id = i32::from_be_bytes(frame[4..8].try_into().unwrap());
                let mut reply =
                    decode_response::<Request>(&Bytes::copy_from_slice(&frame[4..]), 2, id).unwrap();
                reply.auth_bytes.truncate(kept.into());
                (reply.auth_bytes, reply.session_lifetime_ms) =
                    ([&reply.auth_bytes[..], &tail].concat().into(), lifetime);
                *frame = encode_response::<Request>(&reply, 2, id).concat();
            });
            sim.cluster(|cluster| cluster.inject(Api::SaslAuthenticate, fault));
        }
        let mechanisms = [Sasl::plain, Sasl::scram_sha_256, Sasl::scram_sha_512];
        let sasl = mechanisms[usize::from(input.0) % mechanisms.len()]("ada", PASSWORD);
        let result = async { sim.connect(sim.config().sasl(sasl)).await?.list_topics().await }.await;
        assert!(!format!("{result:?}").contains(PASSWORD));
    });
});
