//! What a share consumer hands over.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::consumer::{Request, Shared};
use super::lot::{Answer, Lot, Part};
use crate::base::{Error, PartitionProblem, Pending, TopicPartition};
use crate::record::{Decoder, Fetched, Record, Records, Watermarks};

/// The records that one request has locked for this consumer. It can be sent to another task.
///
/// Answers go to the broker in the background. Dropping it releases the records that have none.
pub struct ShareBatch {
    shared: Arc<Shared>,
    lot: Arc<Lot>,
    /// Each with the index of its part. They may hold records that are not ours.
    chunks: Vec<(usize, Records)>,
    count: usize,
    lock_timeout: Duration,
}

/// A locked record. Answer it once; it reads as a [`Record`].
pub struct ShareRecord<'a> {
    record: Record<'a>,
    partition: &'a TopicPartition,
    lot: &'a Lot,
    index: usize,
    deliveries: u16,
}

/// A lot, with the bytes of each part.
pub(super) struct Haul {
    pub lot: Arc<Lot>,
    pub data: Vec<Bytes>,
    pub lock_timeout: Duration,
}

impl ShareBatch {
    /// A batch that cannot be decoded is released, and `fault` hears why.
    pub(super) fn decode(
        haul: Haul,
        shared: Arc<Shared>,
        decoder: &mut Decoder,
        mut fault: impl FnMut(Error),
    ) -> Self {
        let Haul { lot, data, lock_timeout } = haul;
        let (mut chunks, mut count) = (Vec::new(), 0);
        for (place, (part, data)) in lot.parts.iter().zip(data).enumerate() {
            let (first, end, before) =
                (part.ranges[0].first, part.ranges[part.ranges.len() - 1].last + 1, chunks.len());
            let mut fetched =
                Fetched::new(part.partition.clone(), first, Watermarks::default(), (data, 0), Vec::new());
            while !fetched.is_empty() && fetched.position < end {
                match decoder.next_chunk(&mut fetched) {
                    Ok(records) => chunks.push((place, records)),
                    Err(PartitionProblem::Undecodable { offset, problem, .. }) => {
                        fault(Error::Unreadable { partition: part.partition.clone(), offset, problem });
                        let Some(next) = fetched.skip_batch() else { break };
                        part.indices(offset..next).for_each(|(_, index)| lot.answer(index, Answer::Release));
                    }
                    Err(_) => break,
                }
            }
            count += answer_gaps(&lot, part, &chunks[before..], fetched.position.min(end));
        }
        Self { shared, lot, chunks, count, lock_timeout }
    }

    /// The records, in order within each partition.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = ShareRecord<'_>> + Send {
        Iter { batch: self, next_chunk: 0, current: None }
    }

    /// How many records it has.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether it has none. A consumer hands no such batch over.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Accepts every record that has no answer yet.
    pub fn accept_all(self) {
        self.iter().for_each(ShareRecord::accept);
    }

    /// How long the records stay locked, from the fetch or the last renewal. After that others may get them,
    /// and their answers fail.
    pub fn lock_timeout(&self) -> Duration {
        self.lock_timeout
    }

    /// Starts the locks of the records that have no answer afresh, which uses up no delivery. It needs Kafka 4.2.
    pub fn renew(&self) -> Pending<()> {
        self.shared.ask(|reply| Request::Renew(self.lot.clone(), reply))
    }
}

/// Answers for the locked offsets before `end` that have no record, such as markers. Returns how many have one.
fn answer_gaps(lot: &Lot, part: &Part, chunks: &[(usize, Records)], end: i64) -> usize {
    let found: usize = chunks.iter().map(|(_, records)| records.len()).sum();
    if let [range] = &*part.ranges
        && found == range.len()
        && chunks.last().is_some_and(|(_, records)| records.next_offset() == range.last + 1)
    {
        return found;
    }
    let (mut present, mut count) =
        (chunks.iter().flat_map(|(_, records)| records).map(|it| it.offset()).peekable(), 0);
    for (offset, index) in part.indices(0..end) {
        while present.next_if(|next| *next < offset).is_some() {}
        match present.next_if_eq(&offset) {
            Some(_) => count += 1,
            None => lot.answer(index, Answer::Gap),
        }
    }
    count
}

struct Iter<'a> {
    batch: &'a ShareBatch,
    next_chunk: usize,
    current: Option<(&'a Part, crate::record::RecordsIter<'a>)>,
}

impl<'a> Iterator for Iter<'a> {
    type Item = ShareRecord<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let lot = &*self.batch.lot;
        loop {
            if let Some((part, records)) = &mut self.current
                && let Some(record) = records.next()
            {
                let Some((index, deliveries)) = part.find(record.offset()) else { continue };
                return Some(ShareRecord { record, partition: &part.partition, lot, index, deliveries });
            }
            let (place, records) = self.batch.chunks.get(self.next_chunk)?;
            (self.current, self.next_chunk) =
                (Some((&lot.parts[*place], records.iter())), self.next_chunk + 1);
        }
    }
}

impl Drop for ShareBatch {
    fn drop(&mut self) {
        self.lot.let_go();
    }
}

impl fmt::Debug for ShareBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ShareBatch({} records)", self.count)
    }
}

impl<'a> ShareRecord<'a> {
    /// Where it is from.
    pub fn topic_partition(&self) -> &'a TopicPartition {
        self.partition
    }

    /// How often it has been delivered, this time included. A default broker gives up on it after 5.
    pub fn delivery_count(&self) -> u16 {
        self.deliveries
    }

    /// Says that it is done with.
    #[inline]
    pub fn accept(self) {
        self.lot.answer(self.index, Answer::Accept);
    }

    /// Gives it back, to be delivered again.
    pub fn release(self) {
        self.lot.answer(self.index, Answer::Release);
    }

    /// Says that it can never be handled, and is not to be delivered again.
    pub fn reject(self) {
        self.lot.answer(self.index, Answer::Reject);
    }
}

impl<'a> Deref for ShareRecord<'a> {
    type Target = Record<'a>;

    #[inline]
    fn deref(&self) -> &Record<'a> {
        &self.record
    }
}

impl fmt::Debug for ShareRecord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}, delivery {}", self.record, self.partition, self.deliveries)
    }
}
