//! Any bytes in any pieces, as what a SOCKS5 proxy sends.

#![no_main]

mod socket;

use kafka_sansio::{Config, Socks5};

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<&[u8]>)| {
    let proxy = Socks5::new("127.0.0.1:1080");
    let proxy = if input.0 { proxy.login("ada", "s3cret") } else { proxy };
    socket::feed(Config::new("broker:9092").proxy(proxy), input.1);
});
