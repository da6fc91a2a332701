//! The records that one fetch has locked, and the application's answer for each.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

use crate::base::{Malformed, TopicPartition, Uuid};
use crate::wire::share_fetch::AcquiredRecords;

/// A broker locks a few thousand at a time, or one batch.
const MOST_OFFSETS: usize = 1 << 24;

/// The first five are the protocol's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// The offset has no record.
    Gap,
    Accept,
    Release,
    Reject,
    Renew,
    None,
    Sent,
}

const ANSWERS: [Answer; 7] =
    [Answer::Gap, Answer::Accept, Answer::Release, Answer::Reject, Answer::Renew, Answer::None, Answer::Sent];

#[derive(Default)]
pub(super) struct Lot {
    pub parts: Vec<Part>,
    answers: Vec<AtomicU8>,
    is_dropped: AtomicBool,
}

pub(super) struct Part {
    pub partition: TopicPartition,
    pub topic_id: Uuid,
    /// In order, and at least one.
    pub ranges: Vec<Range>,
}

pub(super) struct Range {
    pub first: i64,
    pub last: i64,
    pub deliveries: u16,
    /// That of its first answer.
    pub index: usize,
}

/// A partition, as share requests name it.
pub(super) type Name = (Uuid, i32);

/// One answer for the offsets from the first to the last.
pub(super) type Run = (i64, i64, Answer);

impl Range {
    pub fn len(&self) -> usize {
        (self.last - self.first + 1) as usize
    }
}

impl Part {
    pub fn name(&self) -> Name {
        (self.topic_id, self.partition.partition)
    }

    /// The index of an offset's answer and its count of deliveries, if it is locked.
    #[inline]
    pub fn find(&self, offset: i64) -> Option<(usize, u16)> {
        let range = self.ranges.get(self.ranges.partition_point(|range| range.last < offset))?;
        (range.first <= offset).then(|| (range.index + (offset - range.first) as usize, range.deliveries))
    }

    /// Each locked offset among `offsets`, with the index of its answer.
    pub fn indices(&self, offsets: std::ops::Range<i64>) -> impl Iterator<Item = (i64, usize)> {
        let ranges = &self.ranges[self.ranges.partition_point(|range| range.last < offsets.start)..];
        ranges.iter().take_while(move |range| range.first < offsets.end).flat_map(move |range| {
            (range.first.max(offsets.start)..offsets.end.min(range.last + 1))
                .map(|offset| (offset, range.index + (offset - range.first) as usize))
        })
    }
}

impl Lot {
    pub fn add(
        &mut self,
        partition: TopicPartition,
        topic_id: Uuid,
        mut acquired: Vec<AcquiredRecords>,
    ) -> Result<(), Malformed> {
        acquired.sort_unstable_by_key(|it| it.first_offset);
        let mut ranges = Vec::<Range>::new();
        for AcquiredRecords { first_offset: first, last_offset: last, delivery_count } in acquired {
            let (index, floor) = (self.answers.len(), ranges.last().map_or(-1, |before| before.last));
            if first <= floor
                || last < first
                || last == i64::MAX
                || (last - first) as usize >= MOST_OFFSETS - index
            {
                return Err(Malformed::Invalid("its acquired offsets overlap, or are out of range"));
            }
            let range = Range { first, last, deliveries: delivery_count.max(0) as u16, index };
            self.answers.resize_with(index + range.len(), || AtomicU8::new(Answer::None as u8));
            ranges.push(range);
        }
        self.parts.push(Part { partition, topic_id, ranges });
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.answers.len()
    }

    /// The first answer stands.
    #[inline]
    pub fn answer(&self, index: usize, answer: Answer) {
        if self.answers[index].load(Relaxed) == Answer::None as u8 {
            self.answers[index].store(answer as u8, Relaxed);
        }
    }

    /// Says that no more answers will come.
    pub fn let_go(&self) {
        self.is_dropped.store(true, Release);
    }

    pub fn is_dropped(&self) -> bool {
        self.is_dropped.load(Acquire)
    }

    /// Gives each run of answers that have not been taken yet, with `otherwise` for records that have none.
    /// Returns whether any record is still locked.
    pub fn take(&self, otherwise: Answer, mut each: impl FnMut(&Part, Run)) -> bool {
        let mut is_open = false;
        for (part, range) in self.parts.iter().flat_map(|part| std::iter::repeat(part).zip(&part.ranges)) {
            let mut run = (range.first, range.first, Answer::Sent);
            let mut give = |run: Run| {
                if !matches!(run.2, Answer::None | Answer::Sent) {
                    each(part, run);
                }
            };
            for (offset, cell) in (range.first..).zip(&self.answers[range.index..][..range.len()]) {
                let answer = Some(ANSWERS[cell.load(Relaxed) as usize])
                    .filter(|it| *it != Answer::None)
                    .unwrap_or(otherwise);
                match answer {
                    Answer::None | Answer::Renew => is_open = true,
                    _ => cell.store(Answer::Sent as u8, Relaxed),
                }
                if answer != run.2 {
                    give(std::mem::replace(&mut run, (offset, offset, answer)));
                }
                run.1 = offset;
            }
            give(run);
        }
        is_open
    }
}
