//! Any bytes in any pieces, as what a broker sends, with or without TLS.

#![no_main]

mod socket;

use kafka_sansio::{Config, Tls};

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<&[u8]>)| {
    let config = Config::new("127.0.0.1:9092");
    socket::feed(if input.0 { config.tls(Tls::dangerous_unverified()) } else { config }, input.1);
});
