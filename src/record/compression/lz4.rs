//! LZ4 frames, on the block API: it reads and writes in place, where a frame reader would copy.

use bytes::Buf;
use lz4_flex::block::{self, CompressTable, DecompressError};

use super::{Deflate, Output, room};
use crate::base::Malformed;

const MAGIC: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];

/// Independent blocks, which Java insists on, of 64 KiB; then the checksum of those two bytes.
const DESCRIPTOR: [u8; 3] = [0x60, 0x40, 0x82];
const BLOCK_BYTES: usize = 64 << 10;

const INDEPENDENT_BLOCKS: u8 = 0x20;
const BLOCK_CHECKSUMS: u8 = 0x10;
const CONTENT_SIZE: u8 = 0x08;
const CONTENT_CHECKSUM: u8 = 0x04;
const DICTIONARY: u8 = 0x01;

/// Set in a block's length if the block is stored as it is.
const STORED: u32 = 1 << 31;

const CORRUPT: Malformed = Malformed::Invalid("its lz4 data is corrupt");

pub struct Deflater(CompressTable);

impl Default for Deflater {
    fn default() -> Self {
        Self(CompressTable::large())
    }
}

impl Deflate for Deflater {
    fn deflate(&mut self, input: &[u8], scratch: &mut Vec<u8>) -> usize {
        let framing = 16 + input.len() / 1024;
        let out = room(scratch, input.len() + framing + block::get_maximum_output_size(BLOCK_BYTES));
        out[..4].copy_from_slice(&MAGIC);
        out[4..7].copy_from_slice(&DESCRIPTOR);
        let mut end = 7;
        for plain in input.chunks(BLOCK_BYTES) {
            let (length, body) = out[end..].split_at_mut(4);
            let word = match block::compress_into_with_table(plain, body, &mut self.0) {
                Ok(packed) if packed < plain.len() => packed as u32,
                _ => {
                    body[..plain.len()].copy_from_slice(plain);
                    plain.len() as u32 | STORED
                }
            };
            length.copy_from_slice(&word.to_le_bytes());
            end += 4 + (word & !STORED) as usize;
        }
        out[end..end + 4].fill(0);
        end + 4
    }
}

/// The frame's own checksums are skipped: the batch's CRC has covered these bytes.
pub fn inflate(mut input: &[u8], mut output: Output<'_>) -> Result<(), Malformed> {
    let skip = |input: &mut &[u8], length: usize| input.split_off(..length).map(drop).ok_or(CORRUPT);
    while !input.is_empty() {
        let Some([flags, _, rest @ ..]) = input.strip_prefix(&MAGIC) else { return Err(CORRUPT) };
        let has = |flag| flags & flag != 0;
        if flags >> 6 != 1 || has(DICTIONARY) {
            return Err(CORRUPT);
        }
        input = rest;
        skip(&mut input, if has(CONTENT_SIZE) { 9 } else { 1 })?;
        let history = (!has(INDEPENDENT_BLOCKS)).then_some(output.buffer.len());
        while let word @ 1.. = input.try_get_u32_le().map_err(|_| CORRUPT)? {
            let bytes = input.split_off(..(word & !STORED) as usize).ok_or(CORRUPT)?;
            if word & STORED == 0 {
                inflate_block(bytes, history, &mut output)?;
            } else if bytes.len() <= output.allowed() {
                output.buffer.extend(bytes);
            } else {
                return Err(output.too_far());
            }
            skip(&mut input, if has(BLOCK_CHECKSUMS) { 4 } else { 0 })?;
        }
        skip(&mut input, if has(CONTENT_CHECKSUM) { 4 } else { 0 })?;
    }
    Ok(())
}

/// `history` is where the frame's output starts, if blocks may refer to those before them.
fn inflate_block(bytes: &[u8], history: Option<usize>, output: &mut Output<'_>) -> Result<(), Malformed> {
    output.decode_block(bytes.len() * 2, |before, room| {
        let written = match history {
            None => block::decompress_into(bytes, room),
            Some(start) => block::decompress_into_with_dict(bytes, room, &before[start..]),
        };
        match written {
            Ok(written) => Ok(Some(written)),
            Err(DecompressError::OutputTooSmall { .. }) => Ok(None),
            Err(_) => Err(CORRUPT),
        }
    })
}
