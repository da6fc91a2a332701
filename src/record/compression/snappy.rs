//! Snappy. Java writes it in the xerial library's framing and librdkafka as one raw block. Both read
//! either, and neither is snappy's own stream format.

use snap::raw::{Decoder, Encoder, decompress_len, max_compress_len};

use super::{Deflate, Output, room};
use crate::base::Malformed;

const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
const CORRUPT: Malformed = Malformed::Invalid("its snappy data is corrupt");

/// A three-byte copy yields at most 64 bytes, so a block that claims more than this is lying.
const LARGEST_RATIO: usize = 22;

#[derive(Default)]
pub struct Deflater(Option<Box<Encoder>>);

impl Deflate for Deflater {
    fn deflate(&mut self, input: &[u8], scratch: &mut Vec<u8>) -> usize {
        let encoder = self.0.get_or_insert_with(|| Box::new(Encoder::new()));
        let written = encoder.compress(input, room(scratch, max_compress_len(input.len())));
        written.expect("snappy had room for its worst case")
    }
}

pub fn inflate(input: &[u8], mut output: Output<'_>) -> Result<(), Malformed> {
    let Some(framed) = input.strip_prefix(XERIAL_MAGIC) else { return block(input, &mut output) };
    // Writers disagree on the byte order of the two version fields, so they are not checked.
    let mut rest = framed.get(8..).ok_or(CORRUPT)?;
    while !rest.is_empty() {
        let (length, after) = rest.split_first_chunk().ok_or(CORRUPT)?;
        let (chunk, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize).ok_or(CORRUPT)?;
        block(chunk, &mut output)?;
        rest = after;
    }
    Ok(())
}

fn block(input: &[u8], output: &mut Output<'_>) -> Result<(), Malformed> {
    let length = decompress_len(input).map_err(|_| CORRUPT)?;
    if length / LARGEST_RATIO > input.len() {
        return Err(CORRUPT);
    }
    if length > output.allowed() {
        return Err(output.too_far());
    }
    let written = Decoder::new().decompress(input, output.room(length)).map_err(|_| CORRUPT)?;
    output.buffer.advance(written);
    Ok(())
}
