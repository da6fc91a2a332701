//! Message formats 0 and 1, which old segments still hold. They are turned into records of format 2.
//!
//! ```text
//! an entry:  offset  size  CRC-32  format  attributes  (timestamp, in format 1)  key  value
//! ```
//!
//! The value of a compressed entry is a run of more entries, and its offset is that of the last of them.

use bytes::Buf;
use crc_fast::CrcAlgorithm;

use super::compression::Inflater;
use super::{BatchHeader, Compression, Stamp, varint};
use crate::base::{Buffer, Malformed, Pool};

/// The offset and the size, which the size does not count.
const PREFIX_BYTES: usize = 12;
const SMALLEST_ENTRY: usize = PREFIX_BYTES + 14;

const BROKEN: Malformed = Malformed::Invalid("a message's fields do not fit its size");
const OUT_OF_ORDER: Malformed = Malformed::Invalid("its records' offsets are out of order");

struct Entry<'a> {
    offset: i64,
    format: u8,
    attributes: i16,
    timestamp: i64,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
}

/// An entry as a batch of its one offset, which is all that is known without decoding it.
pub(super) fn header(offset: i64, size: usize) -> Result<BatchHeader, Malformed> {
    if size < SMALLEST_ENTRY || !(0..i64::MAX).contains(&offset) {
        return Err(Malformed::Invalid("its size or its offset is out of range"));
    }
    let (leader_epoch, base_timestamp, max_timestamp, stamp) = (-1, -1, -1, Stamp::NONE);
    Ok(BatchHeader {
        base_offset: offset,
        size,
        leader_epoch,
        attributes: 0,
        last_offset_delta: 0,
        base_timestamp,
        max_timestamp,
        stamp,
        count: 1,
    })
}

fn checksum(bytes: &[u8]) -> u32 {
    crc_fast::checksum(CrcAlgorithm::Crc32IsoHdlc, bytes) as u32
}

impl<'a> Entry<'a> {
    fn read(input: &mut &'a [u8]) -> Result<Self, Malformed> {
        let (offset, size) = input.try_get_i64().ok().zip(input.try_get_u32().ok()).ok_or(BROKEN)?;
        let mut rest = input.split_off(..size as usize).ok_or(BROKEN)?;
        if rest.try_get_u32().map_err(|_| BROKEN)? != checksum(rest) {
            return Err(Malformed::Checksum);
        }
        Self::read_fields(offset, rest).ok_or(BROKEN)
    }

    fn read_fields(offset: i64, mut rest: &'a [u8]) -> Option<Self> {
        let (format, attributes) = (rest.try_get_u8().ok()?, rest.try_get_u8().ok()?.into());
        let timestamp = if format == 0 { -1 } else { rest.try_get_i64().ok()? };
        let mut field = || match rest.try_get_i32().ok()? {
            -1 => Some(None),
            length => rest.split_off(..usize::try_from(length).ok()?).map(Some),
        };
        let (key, value) = (field()?, field()?);
        rest.is_empty().then_some(Self { offset, format, attributes, timestamp, key, value })
    }

    fn codec(&self) -> Result<Compression, Malformed> {
        Compression::from_id(self.attributes & 0x07)
    }

    /// Appends it as a record of format 2, in a batch whose base timestamp is zero.
    fn transcode(&self, offset_delta: i64, out: &mut Buffer) {
        let field =
            |bytes: Option<&[u8]>| bytes.map_or(1, |bytes| varint::size(bytes.len() as i64) + bytes.len());
        let body = 2
            + varint::size(self.timestamp)
            + varint::size(offset_delta)
            + field(self.key)
            + field(self.value);
        let size = varint::size(body as i64) + body;
        out.reserve(size);
        let mut room = &mut out.spare()[..size];
        varint::put(&mut room, body as i64);
        varint::put_bytes(&mut room, &[0]);
        varint::put(&mut room, self.timestamp);
        varint::put(&mut room, offset_delta);
        varint::put_field(&mut room, self.key);
        varint::put_field(&mut room, self.value);
        varint::put(&mut room, 0);
        out.advance(size);
    }
}

/// Appends the records of one entry to `out`, and returns the header that they go under.
pub(super) fn upgrade(
    mut entry: &[u8],
    inflater: &mut Inflater,
    pool: &Pool,
    out: &mut Buffer,
) -> Result<BatchHeader, Malformed> {
    let (size, outer) = (entry.len(), Entry::read(&mut entry)?);
    let attributes = if outer.format > 0 { outer.attributes & BatchHeader::LOG_APPEND_TIME } else { 0 };
    let header = BatchHeader {
        attributes,
        base_timestamp: 0,
        max_timestamp: outer.timestamp,
        ..header(outer.offset, size)?
    };
    // Under log append time, the outer timestamp stands for all.
    let stamped = |entry: Entry<'_>, delta, out: &mut Buffer| {
        Entry { timestamp: if attributes == 0 { entry.timestamp } else { 0 }, ..entry }.transcode(delta, out);
    };
    let codec = outer.codec()?;
    if codec == Compression::None {
        stamped(outer, 0, out);
        return Ok(header);
    }
    let mut inflated = pool.take(size * 4);
    inflater.inflate(codec, outer.value.ok_or(BROKEN)?, &mut inflated)?;
    let (mut rest, mut span, mut count) = (&*inflated, None, 0);
    while !rest.is_empty() {
        let inner = Entry::read(&mut rest)?;
        if inner.format != outer.format || inner.codec()? != Compression::None {
            return Err(Malformed::Invalid(
                "a compressed message holds one that is compressed, or in another format",
            ));
        }
        let first = span.map_or(inner.offset, |(first, _)| first);
        let delta = inner
            .offset
            .checked_sub(first)
            .and_then(|delta| i32::try_from(delta).ok())
            .filter(|delta| *delta >= 0);
        let delta = delta.ok_or(OUT_OF_ORDER)?;
        (span, count) = (Some((first, delta)), count + 1);
        stamped(inner, delta.into(), out);
    }
    // Inner offsets are absolute in format 0 and relative in format 1. Counting from the last serves both.
    let last_offset_delta = span.map_or(0, |(_, last)| last);
    let base_offset =
        Some(outer.offset - i64::from(last_offset_delta)).filter(|base| *base >= 0).ok_or(OUT_OF_ORDER)?;
    Ok(BatchHeader { base_offset, last_offset_delta, count, ..header })
}

/// The records of a batch of our own as a run of entries, or why an old broker cannot take them.
#[cfg(feature = "old-brokers")]
pub(crate) fn downgrade(batch: Vec<u8>, format: u8) -> Result<Vec<u8>, String> {
    use bytes::BufMut;

    let put = |entry: Entry<'_>, out: &mut Vec<u8>| {
        let mut body = vec![entry.format, entry.attributes as u8];
        body.extend(entry.timestamp.to_be_bytes().iter().filter(|_| entry.format > 0));
        for field in [entry.key, entry.value] {
            body.put_i32(field.map_or(-1, |bytes| bytes.len() as i32));
            body.put_slice(field.unwrap_or_default());
        }
        out.put_i64(entry.offset);
        out.put_u32(body.len() as u32 + 4);
        out.put_u32(checksum(&body));
        out.append(&mut body);
    };
    let (header, mut set) = (BatchHeader::of_own(&batch), Vec::new());
    for record in &super::Decoder::own_batch(crate::base::TopicPartition::new("", 0), batch) {
        if !record.headers().is_empty() {
            return Err("records with headers need Kafka 0.11".into());
        }
        let (offset, timestamp, key, value) =
            (record.offset(), record.timestamp(), record.key(), record.value());
        put(Entry { offset, format, attributes: 0, timestamp, key, value }, &mut set);
    }
    let codec = header.compression().map_err(|error| error.to_string())?;
    let Some(mut compressor) = super::Compressor::new(codec, None).map_err(|error| error.to_string())? else {
        return Ok(set);
    };
    let mut packed = compressor.deflate(&set);
    if (codec, format) == (Compression::Lz4, 0) {
        // Format 0 goes with a header checksum that also covers the magic number.
        packed[6] = 0x1a;
    }
    let (offset, timestamp) = (header.last_offset_delta.into(), header.max_timestamp);
    set.clear();
    put(
        Entry { offset, format, attributes: codec as i16, timestamp, key: None, value: Some(&packed) },
        &mut set,
    );
    Ok(set)
}
