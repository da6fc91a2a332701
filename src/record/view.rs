//! One record, read in place.

use std::fmt;

use super::headers::{self, Length};
use super::{BatchHeader, Data, Header, Headers, Message, varint};

/// Whose clock a record's timestamp came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// A whole word, since copying a record reads it as one, and that stalls on a byte that has just been written.
#[repr(usize)]
pub enum TimestampType {
    /// The producer's.
    CreateTime,
    /// The broker's, as the topic's `message.timestamp.type` asks.
    LogAppendTime,
}

/// What the records of one batch have in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    base_offset: i64,
    base_timestamp: i64,
    timestamp_type: TimestampType,
}

impl From<&BatchHeader> for Origin {
    fn from(header: &BatchHeader) -> Self {
        let (base_timestamp, timestamp_type) = if header.has(BatchHeader::LOG_APPEND_TIME) {
            (header.max_timestamp, TimestampType::LogAppendTime)
        } else {
            (header.base_timestamp, TimestampType::CreateTime)
        };
        Self { base_offset: header.base_offset, base_timestamp, timestamp_type }
    }
}

impl Origin {
    pub const NONE: Self =
        Self { base_offset: 0, base_timestamp: 0, timestamp_type: TimestampType::CreateTime };
}

/// A record, borrowed from the [`Records`](super::Records) that hold it.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    offset: i64,
    timestamp: i64,
    timestamp_type: TimestampType,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    /// The count of headers, then the headers.
    headers: &'a [u8],
}

impl<'a> Record<'a> {
    /// The record's place in its partition.
    #[inline]
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// Milliseconds since 1970, or -1 if the producer gave none.
    #[inline]
    pub fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// Whose clock the timestamp came from.
    pub fn timestamp_type(&self) -> TimestampType {
        self.timestamp_type
    }

    /// The key, or `None` if it is null.
    #[inline]
    pub fn key(&self) -> Option<&'a [u8]> {
        self.key
    }

    /// The value, or `None` if it is null.
    #[inline]
    pub fn value(&self) -> Option<&'a [u8]> {
        self.value
    }

    /// All the headers.
    pub fn headers(&self) -> Headers<'a> {
        let (count, encoded) = self.split_headers();
        Headers::from_encoded(count, encoded)
    }

    /// The last header with this name.
    pub fn header(&self, name: impl AsRef<[u8]>) -> Option<Header<'a>> {
        headers::last(self.split_headers().1, name.as_ref())
    }

    /// A message with this record's key, value, headers and timestamp. Nothing is copied.
    pub fn to_message(&self) -> Message<'a> {
        Message {
            key: self.key.map(Data::from),
            value: self.value.map(Data::from),
            headers: self.headers(),
            partition: None,
            timestamp: Some(self.timestamp),
        }
    }

    fn split_headers(&self) -> (usize, &'a [u8]) {
        let mut encoded = self.headers;
        (varint::get(&mut encoded).unwrap_or(0) as usize, encoded)
    }

    /// Reads the record that `input` starts with. The headers are left for later.
    #[inline(always)]
    pub(super) fn read(input: &mut &'a [u8], origin: &Origin) -> Option<Self> {
        let Start { length_bytes, numbers: [length, elapsed, offset_delta, key_length], size } =
            Start::read(input)?;
        let record = input.split_off(..length_bytes + varint::unsigned(length)?)?;
        let mut body = record.get(size..)?;
        let elapsed =
            if origin.timestamp_type == TimestampType::CreateTime { varint::signed(elapsed) } else { 0 };
        Some(Self {
            offset: origin.base_offset.wrapping_add(varint::signed(offset_delta)),
            timestamp: origin.base_timestamp.wrapping_add(elapsed),
            timestamp_type: origin.timestamp_type,
            key: varint::take_field(&mut body, key_length)?,
            value: varint::get_field(&mut body)?,
            headers: body,
        })
    }

    /// Whether the headers are as many as they claim, and end where the record does.
    #[inline(always)]
    pub(super) fn headers_are_whole(&self) -> bool {
        fn walk(mut encoded: &[u8]) -> Option<()> {
            for _ in 0..usize::try_from(varint::get(&mut encoded)?).ok()? {
                Header::read(&mut encoded)?;
            }
            encoded.is_empty().then_some(())
        }
        matches!(self.headers, [0]) || walk(self.headers).is_some()
    }
}

/// What comes before a record's key: its length, an unused byte, and three more varints.
struct Start {
    length_bytes: usize,
    /// Still in zigzag form.
    numbers: [u64; 4],
    size: usize,
}

impl Start {
    /// Room for four varints at their longest, so that reading them needs one bounds check.
    const WINDOW: usize = 64;

    #[inline(always)]
    fn read(input: &[u8]) -> Option<Self> {
        let mut padded;
        let window: &[u8; Self::WINDOW] = match input.first_chunk() {
            Some(window) => window,
            None => {
                padded = [0; Self::WINDOW];
                padded[..input.len()].copy_from_slice(input);
                &padded
            }
        };
        let (length, length_bytes) = varint::bits_at(window, 0)?;
        let (elapsed, at) = varint::bits_at(window, length_bytes + 1)?;
        let (offset_delta, at) = varint::bits_at(window, at)?;
        let (key_length, size) = varint::bits_at(window, at)?;
        Some(Self { length_bytes, numbers: [length, elapsed, offset_delta, key_length], size })
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("offset", &self.offset)
            .field("timestamp", &self.timestamp)
            .field("key", &Length(self.key))
            .field("value", &Length(self.value))
            .field("headers", &self.headers())
            .finish()
    }
}
