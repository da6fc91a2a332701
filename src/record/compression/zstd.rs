//! Zstandard, with contexts that are used again.

use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use super::{Deflate, Output, room};
use crate::base::Malformed;

/// `ZSTD_error_dstSize_tooSmall`, as the library's functions return it. Its number is stable.
const OUTPUT_TOO_SMALL: usize = 70_usize.wrapping_neg();

pub struct Deflater(CCtx<'static>);

impl Deflater {
    /// With no level it is zstd's default of 3, with tables that fit a processor's cache. On batches
    /// of JSON, logs and source code that was 5 to 25% faster, and from 1% smaller to 5% larger.
    pub fn new(level: Option<i32>) -> Self {
        let mut context = CCtx::create();
        let defaults = [CParameter::WindowLog(17), CParameter::ChainLog(13), CParameter::HashLog(14)];
        for parameter in level.map_or(defaults.into(), |level| vec![CParameter::CompressionLevel(level)]) {
            context.set_parameter(parameter).expect("the level has been checked");
        }
        Self(context)
    }
}

impl Deflate for Deflater {
    fn deflate(&mut self, input: &[u8], scratch: &mut Vec<u8>) -> usize {
        let written = self.0.compress2(room(scratch, zstd_safe::compress_bound(input.len())), input);
        written.expect("zstd had room for its worst case")
    }
}

#[derive(Default)]
pub struct Inflater(Option<DCtx<'static>>);

impl Inflater {
    /// Decodes every frame in one call.
    /// Streaming would copy each byte through a window whose size the sender chooses, and Java's
    /// frames do not state their size.
    pub fn inflate(&mut self, input: &[u8], mut output: Output<'_>) -> Result<(), Malformed> {
        let context = self.0.get_or_insert_with(DCtx::create);
        let stated = zstd_safe::get_frame_content_size(input).ok().flatten().unwrap_or(0);
        if stated > output.allowed() as u64 {
            return Err(output.too_far());
        }
        let wanted = (stated as usize).min(input.len().saturating_mul(32)).max(input.len());
        output.decode_block(wanted, |_, room| match context.decompress(room, input) {
            Ok(written) => Ok(Some(written)),
            Err(OUTPUT_TOO_SMALL) => Ok(None),
            Err(_) => Err(Malformed::Invalid("its zstd data is corrupt")),
        })
    }
}
