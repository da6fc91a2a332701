//! Any bodies, as requests to the simulated cluster that the embedded broker serves. It must not panic.

#![no_main]

use std::time::Duration;

use kafka_sansio::admin::RawRequest;
use kafka_sansio::sim::{Api, Simulation};
use kafka_sansio::{Message, NodeId};

libfuzzer_sys::fuzz_target!(|requests: Vec<(u8, u8, Vec<u8>)>| {
    Simulation::new(0).brokers(1).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.create_topic("t", 1);
            cluster.append(("t", 0), [Message::new("a")]);
        });
        let admin = sim.connect(sim.config()).await.unwrap().admin();
        for (api, version, body) in requests.into_iter().take(6) {
            let api = Api::ALL[usize::from(api) % Api::ALL.len()];
            let version = i16::from(version) % (api.versions().end() + 1);
            let request = RawRequest {
                api_key: api as i16,
                version,
                is_flexible: version >= api.first_flexible_version(),
                body,
            };
            sim.timeout(Duration::from_secs(1), admin.send_raw(NodeId(1), request)).await;
        }
    });
});
