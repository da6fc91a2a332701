//! Any bytes, as any response in any version. What decodes must encode to something that decodes the same.

#![no_main]

use kafka_sansio::wire::{Api, Request, Visitor, decode_response, encode_response};

struct Decode<'a> {
    version: u8,
    body: &'a [u8],
}

impl Visitor for Decode<'_> {
    type Output = ();

    fn visit<R: Request>(self) {
        let version = i16::from(self.version) % (R::API.versions().end() + 1);
        if let Ok(response) = decode_response::<R>(&[&[0; 4], self.body].concat().into(), version, 0) {
            let frame = encode_response::<R>(&response, version, 0).concat()[4..].to_vec();
            // A quota may be NaN, which differs from itself.
            let again = decode_response::<R>(&frame.into(), version, 0).unwrap();
            assert!(again == response || format!("{again:?}") == format!("{response:?}"));
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [api, version, body @ ..] = input {
        Api::ALL[usize::from(*api) % Api::ALL.len()].visit(Decode { version: *version, body });
    }
});
