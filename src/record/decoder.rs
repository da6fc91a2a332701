//! Turns the bytes of a fetch into checked chunks of records.

use std::collections::BTreeSet;

use bytes::{Buf, Bytes};

use super::compression::Inflater;
use super::records::Span;
use super::view::Origin;
use super::{BatchHeader, Compression, HEADER_BYTES, Record, Records, Watermarks, batch, message_set};
use crate::base::{Buffer, Malformed, PartitionProblem, Pool, TopicPartition};

/// The most that one batch may decompress to, unless the user says otherwise.
pub(crate) const MAX_INFLATED_BYTES: usize = 128 << 20;

/// A chunk takes no more batches past this size, so that it is still in the processor's cache when
/// the user reads it.
const CHUNK_BYTES: usize = 128 << 10;

/// A chunk is copied out if it would keep alive a buffer this many times its size.
const PINNING_RATIO: usize = 32;

/// What a broker sent for one partition and is not decoded yet.
#[derive(Debug)]
pub(crate) struct Fetched {
    pub partition: TopicPartition,
    pub watermarks: Watermarks,
    /// The next offset to hand over. The first batch may start before it.
    pub position: i64,
    data: Bytes,
    /// The size of the frame that `data` is a share of.
    pinned: usize,
    /// Aborted transactions yet to begin, as first offset and producer id, latest first.
    upcoming: Vec<(i64, i64)>,
    /// Producers whose present transaction is aborted.
    aborting: BTreeSet<i64>,
}

/// What the headers of fetched batches say about the next fetch.
pub(crate) struct Survey {
    /// The offset to fetch next, or `None` if the data will stop the partition with an error.
    pub next_offset: Option<i64>,
    /// It counts one of which only a fragment has come.
    pub largest_batch: usize,
}

impl Fetched {
    /// `aborted` holds the first offset and producer id of each aborted transaction, in any order.
    pub fn new(
        partition: TopicPartition,
        position: i64,
        watermarks: Watermarks,
        (data, pinned): (Bytes, usize),
        mut aborted: Vec<(i64, i64)>,
    ) -> Self {
        aborted.sort_unstable_by(|a, b| b.cmp(a));
        Self { partition, watermarks, position, data, pinned, upcoming: aborted, aborting: BTreeSet::new() }
    }

    /// The bytes not decoded yet.
    pub fn len(&self) -> usize {
        self.data.len()
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// Moves to the start of the batch after a bad one, if there is one. The bad one's last offset is not trusted.
    pub fn skip_batch(&mut self) -> Option<i64> {
        let size = BatchHeader::read(&self.data).ok()??.size;
        let next = BatchHeader::read(&self.data[size..]).ok()??.base_offset;
        self.data.advance(size);
        self.position = self.position.max(next);
        Some(self.position)
    }

    /// Stops sharing a frame that is mostly something else's.
    pub fn detach(&mut self) {
        if self.data.len() < self.pinned / 2 {
            (self.data, self.pinned) = (Bytes::copy_from_slice(&self.data), 0);
        }
    }

    /// Drops the fragment that a byte limit leaves at the end. A broker sends the first batch of a
    /// response whole, so if this data is `first`, a lone fragment is kept, to be reported.
    pub fn survey(&mut self, first: bool, mut each: impl FnMut(&BatchHeader)) -> Survey {
        let (mut whole, mut next_offset, mut largest_batch) = (0, self.position, 0);
        loop {
            match BatchHeader::read(&self.data[whole..]) {
                Ok(Some(header)) => {
                    each(&header);
                    whole += header.size;
                    next_offset = next_offset.max(header.next_offset());
                    largest_batch = largest_batch.max(header.size);
                }
                Ok(None) if whole > 0 || self.is_empty() => break,
                Ok(None) if !first => {
                    largest_batch = BatchHeader::claimed_size(&self.data).unwrap_or(0);
                    break;
                }
                Ok(None) | Err(_) => return Survey { next_offset: None, largest_batch },
            }
        }
        self.data.truncate(whole);
        Survey { next_offset: Some(next_offset), largest_batch }
    }

    /// Whether a batch is part of an aborted transaction. Batches must be asked about in order.
    fn is_aborted(&mut self, header: &BatchHeader) -> bool {
        while let Some((_, producer)) = self.upcoming.pop_if(|(first, _)| *first < header.next_offset()) {
            self.aborting.insert(producer);
        }
        header.has(BatchHeader::TRANSACTIONAL) && self.aborting.contains(&header.stamp.producer_id)
    }
}

pub(crate) struct Decoder {
    inflater: Inflater,
    pool: Pool,
    checks_crc: bool,
}

/// A chunk that is being gathered. Its records lie all in the fetched bytes, or all in `inflated`.
struct Chunk {
    records: Records,
    /// How much of the fetched bytes it has used up.
    consumed: usize,
    inflated: Option<Buffer>,
}

impl Decoder {
    pub fn new(max_inflated_bytes: usize) -> Self {
        Self { inflater: Inflater::new(max_inflated_bytes), pool: Pool::keeping(4 << 20), checks_crc: true }
    }

    /// Another decoder, whose buffers come from the same pool.
    pub fn sibling(&self, max_inflated_bytes: usize) -> Self {
        Self { pool: self.pool.clone(), ..Self::new(max_inflated_bytes) }
    }

    /// The records in a batch that this client built, stamped or not.
    pub fn own_batch(partition: TopicPartition, batch: Vec<u8>) -> Records {
        let mut decoder =
            Self { inflater: Inflater::new(usize::MAX), pool: Pool::keeping(0), checks_crc: false };
        let data = (batch.into(), 0);
        let mut fetched = Fetched::new(partition, 0, Watermarks::default(), data, Vec::new());
        decoder.next_chunk(&mut fetched).expect("a batch from the builder is valid")
    }

    /// The records of one batch, from `position` on.
    #[cfg(feature = "sim")]
    pub fn whole_batch(
        partition: TopicPartition,
        batch: Bytes,
        position: i64,
    ) -> Result<Records, PartitionProblem> {
        thread_local! {
            /// Setting up a zstd context takes longer than decoding a small batch.
            static DECODER: std::cell::RefCell<Decoder> =
                Decoder { pool: Pool::keeping(0), ..Decoder::new(MAX_INFLATED_BYTES) }.into();
        }
        let mut fetched = Fetched::new(partition, position, Watermarks::default(), (batch, 0), Vec::new());
        DECODER.with_borrow_mut(|decoder| decoder.next_chunk(&mut fetched))
    }

    /// Decodes the next few batches, and moves `fetched` past them. The chunk is empty if they held
    /// nothing to hand over. At a bad batch the records before it come first, then the error.
    pub fn next_chunk(&mut self, fetched: &mut Fetched) -> Result<Records, PartitionProblem> {
        let records = Records::empty(fetched.partition.clone(), fetched.position, fetched.watermarks);
        let mut chunk = Chunk { records, consumed: 0, inflated: None };
        let data = std::mem::take(&mut fetched.data);
        let gathered = self.gather(&data, fetched, &mut chunk);
        fetched.data = data;
        if let (Err(problem), 0) = (gathered, chunk.consumed) {
            let header = BatchHeader::read(&fetched.data).ok().flatten();
            let next = header.map(|header| header.next_offset()).filter(|next| *next > fetched.position);
            return Err(PartitionProblem::Undecodable { offset: fetched.position, next, problem });
        }
        let Chunk { mut records, consumed, inflated } = chunk;
        records.next_offset = fetched.position;
        if let Some(last) = records.spans.last() {
            let (data, pinned) = match inflated {
                Some(buffer) => {
                    let capacity = buffer.capacity();
                    (buffer.freeze(), capacity)
                }
                None => (fetched.data.clone(), fetched.pinned),
            };
            let data = data.slice(..last.bytes.end);
            let pins_too_much = data.len().saturating_mul(PINNING_RATIO) < pinned;
            records.data = if pins_too_much { Bytes::copy_from_slice(&data) } else { data };
        }
        fetched.data.advance(consumed);
        Ok(records)
    }

    fn gather(&mut self, data: &[u8], fetched: &mut Fetched, chunk: &mut Chunk) -> Result<(), Malformed> {
        while chunk.consumed < data.len()
            && chunk.inflated.as_deref().map_or(0, <[u8]>::len).max(chunk.consumed) < CHUNK_BYTES
        {
            let header = BatchHeader::read(&data[chunk.consumed..])?.ok_or(Malformed::Truncated)?;
            let is_old = BatchHeader::is_old(&data[chunk.consumed..]);
            let compressed = is_old || header.attributes & 0x07 != 0;
            let fits = chunk.records.is_empty() || compressed == chunk.inflated.is_some();
            if !fits && !header.has(BatchHeader::CONTROL) {
                break;
            }
            let batch = &data[chunk.consumed..][..header.size];
            if self.checks_crc && !is_old {
                batch::verify(batch)?;
            }
            let aborted = fetched.is_aborted(&header);
            if header.has(BatchHeader::CONTROL) {
                if aborted && is_abort_marker(&batch[HEADER_BYTES..]) {
                    fetched.aborting.remove(&header.stamp.producer_id);
                }
            } else if !aborted && header.count > 0 && header.next_offset() > fetched.position {
                self.add(&header, batch, fetched.position, chunk)?;
            }
            chunk.consumed += header.size;
            fetched.position = fetched.position.max(header.next_offset());
        }
        Ok(())
    }

    fn add(
        &mut self,
        header: &BatchHeader,
        batch: &[u8],
        position: i64,
        chunk: &mut Chunk,
    ) -> Result<(), Malformed> {
        let (body, mut header) = (batch.get(HEADER_BYTES..).unwrap_or_default(), *header);
        let (start, body) = match header.compression()? {
            _ if BatchHeader::is_old(batch) => {
                let buffer = chunk.inflated.get_or_insert_with(|| self.pool.take(batch.len()));
                let start = buffer.len();
                header = message_set::upgrade(batch, &mut self.inflater, &self.pool, buffer)?;
                (start, &buffer[start..])
            }
            Compression::None => {
                chunk.inflated = None;
                (chunk.consumed + HEADER_BYTES, body)
            }
            codec => {
                let buffer =
                    chunk.inflated.get_or_insert_with(|| self.pool.take(self.inflater.usual_size() * 9 / 8));
                let start = buffer.len();
                self.inflater.inflate(codec, body, buffer)?;
                (start, &buffer[start..])
            }
        };
        let (skipped, count, end_offset) = check_records(&header, body, position)?;
        if count > 0 {
            chunk
                .records
                .spans
                .push(Span { origin: (&header).into(), bytes: start + skipped..start + body.len() });
            chunk.records.count += count;
            chunk.records.end_offset = end_offset;
        }
        Ok(())
    }
}

/// Checks every record, so that reading them later cannot fail. Returns the bytes that lie before
/// `position`, the number of records from there on, and the offset after the last.
fn check_records(header: &BatchHeader, body: &[u8], position: i64) -> Result<(usize, usize, i64), Malformed> {
    const BROKEN: Malformed = Malformed::Invalid("a record's fields do not fit its length");
    let (origin, end) = (Origin::from(header), header.next_offset());
    let (mut rest, mut least) = (body, header.base_offset);
    let (mut skipped_bytes, mut skipped) = (0, 0);
    for _ in 0..header.count {
        let record = Record::read(&mut rest, &origin).ok_or(BROKEN)?;
        if !record.headers_are_whole() {
            return Err(BROKEN);
        }
        if !(least..end).contains(&record.offset()) {
            return Err(Malformed::Invalid("its records' offsets are out of order"));
        }
        least = record.offset() + 1;
        if least <= position {
            (skipped_bytes, skipped) = (body.len() - rest.len(), skipped + 1);
        }
    }
    if !rest.is_empty() {
        return Err(Malformed::Invalid("it holds more records than it claims"));
    }
    Ok((skipped_bytes, header.count - skipped, least))
}

/// A marker's key is a version and a type, where type 0 is abort. Compaction can leave it empty.
fn is_abort_marker(mut body: &[u8]) -> bool {
    let key = Record::read(&mut body, &Origin::NONE).and_then(|marker| marker.key());
    matches!(key, Some([_, _, 0, 0, ..]))
}
