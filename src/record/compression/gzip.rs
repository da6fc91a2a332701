//! gzip.

use std::io::Read;

use flate2::bufread::MultiGzDecoder;
use flate2::{Compress, Compression, FlushCompress, Status};

use super::{Deflate, Output, room};
use crate::base::Malformed;

pub struct Deflater(Compress);

impl Deflater {
    pub fn new(level: i32) -> Self {
        Self(Compress::new_gzip(Compression::new(level as u32), 15))
    }
}

impl Deflate for Deflater {
    fn deflate(&mut self, input: &[u8], scratch: &mut Vec<u8>) -> usize {
        self.0.reset();
        // At the worst, the fastest level spends nine bits on each byte.
        let status =
            self.0.compress(input, room(scratch, input.len() + input.len() / 4 + 256), FlushCompress::Finish);
        assert!(matches!(status, Ok(Status::StreamEnd)), "gzip had room for its worst case");
        self.0.total_out() as usize
    }
}

pub fn inflate(input: &[u8], mut output: Output<'_>) -> Result<(), Malformed> {
    let mut decoder = MultiGzDecoder::new(input);
    let mut read =
        |room: &mut [u8]| decoder.read(room).map_err(|_| Malformed::Invalid("its gzip data is corrupt"));
    while output.allowed() > 0 {
        match read(output.room(1))? {
            0 => return Ok(()),
            length => output.buffer.advance(length),
        }
    }
    if read(&mut [0])? == 0 { Ok(()) } else { Err(output.too_far()) }
}
