//! Any bytes, as record batches whose lengths and checksums are right, so that the decoder gets past
//! them. Whatever it hands over must be readable in full, and in order.

#![no_main]

use kafka_sansio::Records;

const HEADER: usize = 61;

/// Magic numbers that a fuzzer would take long to find, by codec.
const STARTS: [&[u8]; 5] =
    [b"", b"\x1f\x8b\x08\0\0\0\0\0\0\0", b"", b"\x04\x22\x4d\x18", b"\x28\xb5\x2f\xfd"];

libfuzzer_sys::fuzz_target!(|batches: Vec<(u8, u8, u8, u8, &[u8])>| {
    let mut log = Vec::new();
    for (base_offset, attributes, last_delta, count, body) in batches {
        let start = STARTS.get(usize::from(attributes & 7)).copied().unwrap_or_default();
        let mut batch = [&[0; HEADER], start, body].concat();
        let length = batch.len() as u32 - 12;
        (batch[7], batch[16], batch[22], batch[26], batch[60]) =
            (base_offset, 2, attributes, last_delta, count);
        batch[8..12].copy_from_slice(&length.to_be_bytes());
        let checksum = crc32c::crc32c(&batch[21..]);
        batch[17..21].copy_from_slice(&checksum.to_be_bytes());
        log.extend(batch);
    }
    let mut next = 0;
    for records in Records::decode(log.into(), 1 << 20).map_while(Result::ok) {
        assert_eq!(records.iter().count(), records.len());
        for record in records.clone().into_owned() {
            assert!((next..records.next_offset()).contains(&record.offset()));
            assert_eq!(record.headers().iter().count(), record.headers().len());
            next = record.offset() + 1;
        }
    }
});
