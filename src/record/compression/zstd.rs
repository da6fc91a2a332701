//! Zstandard, with contexts that are used again.

use zstd::zstd_safe::{self, CCtx, DCtx};

use super::{Deflate, Output, room};
use crate::base::Malformed;

/// `ZSTD_error_dstSize_tooSmall`, as the library's functions return it. Its number is stable.
const OUTPUT_TOO_SMALL: usize = 70_usize.wrapping_neg();

pub struct Deflater {
    context: CCtx<'static>,
    level: i32,
}

impl Deflater {
    pub fn new(level: i32) -> Self {
        Self { context: CCtx::create(), level }
    }
}

impl Deflate for Deflater {
    fn deflate(&mut self, input: &[u8], scratch: &mut Vec<u8>) -> usize {
        let written =
            self.context.compress(room(scratch, zstd_safe::compress_bound(input.len())), input, self.level);
        written.expect("zstd had room for its worst case")
    }
}

#[derive(Default)]
pub struct Inflater(Option<DCtx<'static>>);

impl Inflater {
    /// Decodes every frame in one call, and starts over with twice the room if there was too little.
    /// Streaming would copy each byte through a window whose size the sender chooses, and Java's
    /// frames do not state their size.
    pub fn inflate(&mut self, input: &[u8], mut output: Output<'_>) -> Result<(), Malformed> {
        let context = self.0.get_or_insert_with(DCtx::create);
        let stated = zstd_safe::get_frame_content_size(input).ok().flatten().unwrap_or(0);
        if stated > output.allowed() as u64 {
            return Err(output.too_far());
        }
        let mut wanted = (stated as usize).min(input.len().saturating_mul(32)).max(input.len());
        loop {
            let room = output.room(wanted);
            let length = room.len();
            match context.decompress(room, input) {
                Ok(written) => {
                    output.buffer.advance(written);
                    return Ok(());
                }
                Err(OUTPUT_TOO_SMALL) if length < output.allowed() => wanted = length * 2 + 1,
                Err(OUTPUT_TOO_SMALL) => return Err(output.too_far()),
                Err(_) => return Err(Malformed::Invalid("its zstd data is corrupt")),
            }
        }
    }
}
