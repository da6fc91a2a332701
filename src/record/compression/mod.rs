//! The four codecs, each behind its Cargo feature.

#[cfg(feature = "gzip")]
mod gzip;
#[cfg(feature = "lz4")]
mod lz4;
#[cfg(feature = "snappy")]
mod snappy;
#[cfg(feature = "zstd")]
mod zstd;

use std::fmt;
use std::str::FromStr;

use super::{BatchHeader, HEADER_BYTES};
use crate::base::{Buffer, Error, Malformed, Rope};

/// How a producer compresses its batches. Consumers need no setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// No compression.
    #[default]
    None = 0,
    /// Small and slow. Levels 1 to 9; the default is 6.
    Gzip = 1,
    /// Fast. It has no levels.
    Snappy = 2,
    /// The fastest. It has no levels here.
    Lz4 = 3,
    /// About as small as gzip, and much faster. Levels up to 22, and below 0 for speed; the default is 3,
    /// with smaller search tables.
    Zstd = 4,
}

impl Compression {
    /// Every codec, in the protocol's order.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    pub(super) fn from_id(id: i16) -> Result<Self, Malformed> {
        Self::ALL.get(id as usize).copied().ok_or(Malformed::Invalid("its compression codec is unknown"))
    }

    pub(crate) fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }

    /// Whether compressing is slow enough to be worth another thread.
    pub(crate) fn is_dear(self) -> bool {
        matches!(self, Self::Gzip | Self::Zstd)
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|codec| codec.name().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| {
            Error::setting("compression", format!("{name:?} is not none, gzip, snappy, lz4 or zstd"))
        })
    }
}

/// One codec's compressor, with the state that it reuses from batch to batch.
trait Deflate: Send {
    /// Compresses `input` into `scratch`, which it grows as needed, and returns the length.
    fn deflate(&mut self, input: &[u8], scratch: &mut Vec<u8>) -> usize;
}

/// The first `length` bytes of a scratch buffer, which only ever grows.
#[cfg(any(feature = "gzip", feature = "lz4", feature = "snappy", feature = "zstd"))]
fn room(scratch: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if scratch.len() < length {
        // Fresh zeroed pages take no memory until they are written.
        *scratch = vec![0; length.next_power_of_two()];
    }
    &mut scratch[..length]
}

/// Compresses whole batches.
pub(crate) struct Compressor {
    codec: Compression,
    state: Box<dyn Deflate>,
    plain: Vec<u8>,
    scratch: Vec<u8>,
}

impl Compressor {
    /// Fails if the codec's feature is off or the level does not suit it. `None` for no compression.
    pub fn new(codec: Compression, level: Option<i32>) -> Result<Option<Self>, Error> {
        let (levels, rule) = match codec {
            Compression::Gzip => (1..10, "gzip has levels 1 to 9"),
            Compression::Zstd => (-131_072..23, "zstd has levels up to 22"),
            _ => (0..0, "only gzip and zstd have levels"),
        };
        Error::require(level.is_none_or(|level| levels.contains(&level)), "compression_level", rule)?;
        let state: Option<Box<dyn Deflate>> = match codec {
            Compression::None => return Ok(None),
            #[cfg(feature = "gzip")]
            Compression::Gzip => Some(Box::new(gzip::Deflater::new(level.unwrap_or(6)))),
            #[cfg(feature = "snappy")]
            Compression::Snappy => Some(Box::new(snappy::Deflater::default())),
            #[cfg(feature = "lz4")]
            Compression::Lz4 => Some(Box::new(lz4::Deflater::default())),
            #[cfg(feature = "zstd")]
            Compression::Zstd => Some(Box::new(zstd::Deflater::new(level))),
            #[allow(unreachable_patterns, reason = "reached only when a codec's feature is off")]
            _ => None,
        };
        let disabled =
            || Error::setting("compression", format!("the `{codec}` feature of kafka-sansio is off"));
        Ok(Some(Self { codec, state: state.ok_or_else(disabled)?, plain: Vec::new(), scratch: Vec::new() }))
    }

    #[cfg(feature = "old-brokers")]
    pub fn deflate(&mut self, input: &[u8]) -> Vec<u8> {
        let length = self.state.deflate(input, &mut self.scratch);
        self.scratch[..length].to_vec()
    }

    /// Compresses a batch from the builder, in place.
    pub fn compress(&mut self, batch: &mut Rope) {
        const KEPT_SCRATCH: usize = 4 << 20;
        let header = BatchHeader::of_own(batch.first());
        self.plain.clear();
        self.plain.reserve(batch.len());
        batch.pieces().for_each(|piece| self.plain.extend_from_slice(piece));
        let length = self.state.deflate(&self.plain[HEADER_BYTES..], &mut self.scratch);
        batch.rewrite(HEADER_BYTES, &self.scratch[..length]);
        BatchHeader { size: batch.len(), attributes: header.attributes | self.codec as i16, ..header }
            .write(batch.first());
        if self.scratch.len() > KEPT_SCRATCH {
            (self.plain, self.scratch) = Default::default();
        }
    }
}

/// Decompresses the bodies of batches, up to an exact cap.
pub(super) struct Inflater {
    limit: usize,
    usual_size: usize,
    #[cfg(feature = "zstd")]
    zstd: zstd::Inflater,
}

/// Where a codec writes: the end of a buffer, which may grow by no more than a limit.
#[cfg_attr(
    not(all(feature = "gzip", feature = "lz4", feature = "snappy", feature = "zstd")),
    allow(dead_code)
)]
struct Output<'a> {
    buffer: &'a mut Buffer,
    start: usize,
    limit: usize,
}

#[cfg_attr(
    not(all(feature = "gzip", feature = "lz4", feature = "snappy", feature = "zstd")),
    allow(dead_code)
)]
impl Output<'_> {
    /// How much more may be written.
    fn allowed(&self) -> usize {
        self.limit - (self.buffer.len() - self.start)
    }

    /// Room for at least `wanted` bytes, or for all that is allowed if that is less.
    fn room(&mut self, wanted: usize) -> &mut [u8] {
        let (allowed, spare) = (self.allowed(), self.buffer.spare().len());
        if spare < wanted.min(allowed) {
            self.buffer.grow_to(self.buffer.len() + wanted.max(self.buffer.len()).min(allowed));
        }
        let spare = self.buffer.spare();
        let length = spare.len().min(allowed);
        &mut spare[..length]
    }

    /// Decodes a block whose size is not known, starting over with twice the room while there is too
    /// little. `decode` gets what is in the buffer and the room, and gives `None` if that is too small.
    fn decode_block(
        &mut self,
        mut wanted: usize,
        mut decode: impl FnMut(&[u8], &mut [u8]) -> Result<Option<usize>, Malformed>,
    ) -> Result<(), Malformed> {
        loop {
            let length = self.room(wanted).len();
            let (before, room) = self.buffer.split();
            match decode(before, &mut room[..length])? {
                Some(written) => break self.buffer.advance(written),
                None if length < self.allowed() => wanted = length * 2 + 1,
                None => return Err(self.too_far()),
            }
        }
        Ok(())
    }

    fn too_far(&self) -> Malformed {
        Malformed::InflatesTooFar { limit: self.limit }
    }
}

impl Inflater {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            usual_size: 0,
            #[cfg(feature = "zstd")]
            zstd: zstd::Inflater::default(),
        }
    }

    /// Room that would have held most recent chunks.
    pub fn usual_size(&self) -> usize {
        self.usual_size
    }

    /// Appends the inflated `input` to `buffer`.
    pub fn inflate(
        &mut self,
        codec: Compression,
        input: &[u8],
        buffer: &mut Buffer,
    ) -> Result<(), Malformed> {
        const LARGEST_USUAL: usize = 2 << 20;
        let start = buffer.len();
        let output = Output { buffer, start, limit: self.limit };
        match (codec, input, output) {
            #[cfg(feature = "gzip")]
            (Compression::Gzip, input, output) => gzip::inflate(input, output),
            #[cfg(feature = "snappy")]
            (Compression::Snappy, input, output) => snappy::inflate(input, output),
            #[cfg(feature = "lz4")]
            (Compression::Lz4, input, output) => lz4::inflate(input, output),
            #[cfg(feature = "zstd")]
            (Compression::Zstd, input, output) => self.zstd.inflate(input, output),
            _ => Err(Malformed::CodecDisabled(codec.name())),
        }?;
        self.usual_size = buffer.len().max(self.usual_size - self.usual_size / 64).min(LARGEST_USUAL);
        Ok(())
    }
}
