//! The chunk of records that a consumer hands over.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;

use super::view::Origin;
use super::{BatchBuilder, BatchHeader, Decoder, Fetched, Header, Headers, Message, Record, TimestampType};
use crate::base::{Lease, PartitionProblem, Pool, TopicPartition};

/// The ends of a partition's log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watermarks {
    /// The first offset that has not been deleted.
    pub low: i64,
    /// The offset after the last record that is replicated.
    pub high: i64,
    /// The offset before which no transaction is open. `read_committed` reads up to here.
    pub stable: i64,
}

/// The records of one batch, which have all been checked.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub origin: Origin,
    pub bytes: Range<usize>,
}

/// Consecutive records of one partition. It is cheap to clone and can be sent to another thread.
///
/// To test code that takes records, make some with [`from_messages`](Self::from_messages):
///
/// ```
/// use kafka_sansio::{Message, Records};
///
/// let records = Records::from_messages(("orders", 0), 40, [Message::new("a"), Message::null().key("k")]);
/// let seen: Vec<_> = records.iter().map(|record| (record.offset(), record.value())).collect();
/// assert_eq!(seen, [(40, Some(&b"a"[..])), (41, None)]);
/// ```
#[derive(Clone)]
pub struct Records {
    pub(super) partition: TopicPartition,
    pub(super) data: Bytes,
    pub(super) spans: Vec<Span>,
    pub(super) count: usize,
    pub(super) next_offset: i64,
    /// The offset after the last record.
    pub(super) end_offset: i64,
    pub(super) watermarks: Watermarks,
    lease: Lease,
}

impl Records {
    /// Records as a consumer would get them, with offsets from `first_offset`. A message with no
    /// timestamp gets zero.
    pub fn from_messages<'a>(
        partition: impl Into<TopicPartition>,
        first_offset: i64,
        messages: impl IntoIterator<Item = Message<'a>>,
    ) -> Self {
        let (partition, first_offset) =
            (partition.into(), first_offset.clamp(0, i64::MAX - i64::from(i32::MAX)));
        let mut records = match BatchBuilder::of(messages, 0, &Pool::keeping(0)) {
            None => Self::empty(partition, first_offset, Watermarks::default()),
            Some(builder) => {
                let mut batch = builder.finish().to_vec();
                BatchHeader { base_offset: first_offset, ..BatchHeader::of_own(&batch) }.write(&mut batch);
                Decoder::own_batch(partition, batch)
            }
        };
        records.watermarks = Watermarks { low: 0, high: records.next_offset, stable: records.next_offset };
        records
    }

    /// The chunks in the bytes of a log, up to the first error. It is for benchmarks and fuzzing.
    #[doc(hidden)]
    pub fn decode(
        log: Bytes,
        max_inflated_bytes: usize,
    ) -> impl Iterator<Item = Result<Self, PartitionProblem>> {
        let mut decoder = Decoder::new(max_inflated_bytes);
        let mut rest =
            Some(Fetched::new(TopicPartition::new("", 0), 0, Watermarks::default(), (log, 0), Vec::new()));
        std::iter::from_fn(move || {
            let chunk = decoder.next_chunk(rest.as_mut().filter(|rest| !rest.is_empty())?);
            rest.take_if(|_| chunk.is_err());
            Some(chunk)
        })
    }

    pub(super) fn empty(partition: TopicPartition, next_offset: i64, watermarks: Watermarks) -> Self {
        Self {
            partition,
            data: Bytes::new(),
            spans: Vec::new(),
            count: 0,
            next_offset,
            end_offset: next_offset,
            watermarks,
            lease: Lease::NONE,
        }
    }

    /// The topic's name.
    pub fn topic(&self) -> &str {
        &self.partition.topic
    }

    /// The partition's index.
    pub fn partition(&self) -> i32 {
        self.partition.partition
    }

    /// The topic and the partition together.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are none. A consumer never hands over an empty chunk.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The offset to read from after these records. It can be past the last record's offset plus
    /// one, because of transaction markers and compaction.
    pub fn next_offset(&self) -> i64 {
        self.next_offset
    }

    /// The ends of the log when these records were fetched.
    pub fn watermarks(&self) -> Watermarks {
        self.watermarks
    }

    /// The period of ownership that these records were read in.
    pub fn lease(&self) -> Lease {
        self.lease
    }

    pub(crate) fn leased(self, lease: Lease) -> Self {
        Self { lease, ..self }
    }

    pub(crate) fn end_offset(&self) -> i64 {
        self.end_offset
    }

    /// Keeps the first `count` records, and gives the rest, if there are more and `count` is not zero.
    pub(crate) fn split_off(&mut self, count: usize) -> Option<Self> {
        let mut cursor = Cursor::new(self.count);
        let last = (0..count)
            .filter(|_| count < self.count)
            .map_while(|_| cursor.next(&self.data, &self.spans))
            .last()?
            .0
            .offset();
        let mut rest =
            Self { spans: self.spans.split_off(cursor.next_span), count: self.count - count, ..self.clone() };
        self.spans.last_mut()?.bytes.end = cursor.rest.start;
        rest.spans.splice(
            ..0,
            (!cursor.rest.is_empty()).then_some(Span { origin: cursor.origin, bytes: cursor.rest }),
        );
        (self.count, self.next_offset, self.end_offset) = (count, last + 1, last + 1);
        Some(rest)
    }

    /// The records, in order, as views.
    #[inline]
    pub fn iter(&self) -> RecordsIter<'_> {
        RecordsIter { data: &self.data, cursor: Cursor::new(self.count), spans: &self.spans }
    }

    /// The records, in order, each able to outlive the others. They share the chunk's memory.
    pub fn into_owned(self) -> impl Iterator<Item = OwnedRecord> + Send + Sync + 'static {
        let mut cursor = Cursor::new(self.count);
        std::iter::from_fn(move || {
            let (_, bytes) = cursor.next(&self.data, &self.spans)?;
            Some(OwnedRecord {
                partition: self.partition.clone(),
                origin: cursor.origin,
                lease: self.lease,
                bytes: self.data.slice(bytes),
            })
        })
    }

    /// The bytes that the records take.
    pub(crate) fn record_bytes(&self) -> usize {
        self.spans.iter().map(|span| span.bytes.len()).sum()
    }

    /// The bytes that the chunk keeps alive, at the least.
    pub(crate) fn size(&self) -> usize {
        self.data.len()
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Records({} of {}, up to offset {})", self.count, self.partition, self.next_offset)
    }
}

impl<'a> IntoIterator for &'a Records {
    type Item = Record<'a>;
    type IntoIter = RecordsIter<'a>;

    #[inline]
    fn into_iter(self) -> RecordsIter<'a> {
        self.iter()
    }
}

/// A place in a chunk, which borrows nothing.
#[derive(Clone, Debug)]
struct Cursor {
    next_span: usize,
    origin: Origin,
    /// What is left of the present span.
    rest: Range<usize>,
    remaining: usize,
}

impl Cursor {
    #[inline]
    fn new(count: usize) -> Self {
        Self { next_span: 0, origin: Origin::NONE, rest: 0..0, remaining: count }
    }

    /// The next record, and where it lies in `data`.
    #[inline(always)]
    fn next<'a>(&mut self, data: &'a [u8], spans: &[Span]) -> Option<(Record<'a>, Range<usize>)> {
        if self.rest.is_empty() {
            let span = spans.get(self.next_span)?;
            (self.origin, self.rest) = (span.origin, span.bytes.clone());
            self.next_span += 1;
        }
        let mut input = data.get(self.rest.clone())?;
        let record = Record::read(&mut input, &self.origin)?;
        let start = std::mem::replace(&mut self.rest.start, self.rest.end - input.len());
        self.remaining -= 1;
        Some((record, start..self.rest.start))
    }
}

/// An iterator over [`Records`].
#[derive(Clone)]
pub struct RecordsIter<'a> {
    data: &'a [u8],
    spans: &'a [Span],
    cursor: Cursor,
}

impl<'a> Iterator for RecordsIter<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        self.cursor.next(self.data, self.spans).map(|(record, _)| record)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.cursor.remaining, Some(self.cursor.remaining))
    }
}

impl ExactSizeIterator for RecordsIter<'_> {}

impl fmt::Debug for RecordsIter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RecordsIter({} left)", self.cursor.remaining)
    }
}

/// A record that borrows nothing. It keeps its chunk's memory alive, so copy what you keep for long.
#[derive(Clone)]
pub struct OwnedRecord {
    partition: TopicPartition,
    origin: Origin,
    lease: Lease,
    bytes: Bytes,
}

impl OwnedRecord {
    /// The record as a view.
    #[inline]
    pub fn as_record(&self) -> Record<'_> {
        Record::read(&mut &self.bytes[..], &self.origin).expect("the record was checked when it was decoded")
    }

    pub(crate) fn encoded(&self) -> &[u8] {
        &self.bytes
    }

    /// The topic and partition that it was read from.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// See [`Records::lease`].
    pub fn lease(&self) -> Lease {
        self.lease
    }

    /// See [`Record::offset`].
    pub fn offset(&self) -> i64 {
        self.as_record().offset()
    }

    /// See [`Record::timestamp`].
    pub fn timestamp(&self) -> i64 {
        self.as_record().timestamp()
    }

    /// See [`Record::timestamp_type`].
    pub fn timestamp_type(&self) -> TimestampType {
        self.as_record().timestamp_type()
    }

    /// See [`Record::key`].
    #[inline]
    pub fn key(&self) -> Option<&[u8]> {
        self.as_record().key()
    }

    /// See [`Record::value`].
    #[inline]
    pub fn value(&self) -> Option<&[u8]> {
        self.as_record().value()
    }

    /// See [`Record::headers`].
    pub fn headers(&self) -> Headers<'_> {
        self.as_record().headers()
    }

    /// See [`Record::header`].
    pub fn header(&self, name: impl AsRef<[u8]>) -> Option<Header<'_>> {
        self.as_record().header(name)
    }

    /// See [`Record::to_message`].
    pub fn to_message(&self) -> Message<'_> {
        self.as_record().to_message()
    }
}

impl fmt::Debug for OwnedRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.as_record(), self.partition)
    }
}
