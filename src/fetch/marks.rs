//! How far the application has finished with each partition.
//!
//! A mark covers its partition up to its point. Acknowledgements may come in any order, and the
//! finished prefix of them makes the mark.

use std::collections::VecDeque;

use super::shelf::{Mode, Shelf, Slot};
use crate::base::Lease;
use crate::group::Committed;
use crate::record::{OwnedRecord, Record, Records};

/// A point in a partition, up to which every record is done with. `&Records` and `&OwnedRecord` convert
/// into the point after them.
#[derive(Clone, Debug)]
pub struct Mark {
    pub(super) lease: Lease,
    pub(super) committed: Committed,
}

impl Mark {
    /// The point after one of a chunk's records.
    pub fn after(records: &Records, record: &Record<'_>) -> Self {
        Self::at(records.lease(), record.offset() + 1)
    }

    /// Adds text that is stored with the offset.
    #[must_use]
    pub fn with_metadata(self, metadata: impl Into<String>) -> Self {
        Self { committed: self.committed.with_metadata(metadata), ..self }
    }

    pub(crate) fn at(lease: Lease, offset: i64) -> Self {
        Self { lease, committed: Committed::new(offset) }
    }
}

impl From<&Records> for Mark {
    fn from(records: &Records) -> Self {
        Self::at(records.lease(), records.next_offset())
    }
}

impl From<&OwnedRecord> for Mark {
    fn from(record: &OwnedRecord) -> Self {
        Self::at(record.lease(), record.offset() + 1)
    }
}

#[derive(Default)]
pub(super) struct Marks {
    /// What is to be committed, or has been.
    pub latest: Option<Committed>,
    /// What the group is known to have stored.
    pub committed: Option<i64>,
    /// From the last seek back on: the offset before which all is marked, and the one after the last
    /// record that was handed over. Both are `None` until something is.
    span: Option<(i64, i64)>,
    tracked: VecDeque<Tracked>,
    /// The number of the first of those.
    first_number: u64,
    /// How many of those someone may yet finish.
    pub outstanding: usize,
    /// The stamp of the latest work that was passed and that no mark covers, or zero.
    last_pass: u64,
}

struct Tracked {
    offsets: (i64, i64),
    state: Work,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Work {
    Open,
    /// Nobody will finish it, and nothing may be marked past it.
    Dropped,
    /// It is a mark, unless work before it was passed with a later stamp than this one's.
    Done(u64),
    /// It is no mark, and holds none back.
    Passed(u64),
}

impl Marks {
    /// Returns how many were being tracked.
    pub fn end_lease(&mut self) -> usize {
        let old = std::mem::take(self);
        self.latest = old.latest;
        old.tracked.len()
    }

    /// The number and the offset of the acknowledgement that holds the mark back.
    pub fn oldest_tracked(&self) -> Option<(u64, i64)> {
        self.tracked.front().map(|oldest| (self.first_number, oldest.offsets.0))
    }

    /// What has been handed over and not marked.
    pub fn unmarked(&self) -> Option<std::ops::Range<i64>> {
        self.span.map(|(marked, handed)| marked..handed).filter(|range| !range.is_empty())
    }
}

impl Shelf {
    /// Notes a chunk that was decoded from the offset `from`. If it has no records, but only markers and
    /// aborted batches, a mark that has reached them covers them.
    pub fn note_chunk(&mut self, slot: Slot, from: i64, records: &Records) {
        let marks = &mut self.cursors[slot].marks;
        if !records.is_empty() {
            marks.span.get_or_insert((from, from)).1 = records.end_offset();
            self.has_handed = true;
        } else if marks.latest.as_ref().map(|it| it.offset).or(marks.committed) == Some(from)
            && marks.unmarked().is_none()
            && !self.is_transactional
        {
            let metadata = marks.latest.take().map(|latest| latest.metadata).unwrap_or_default();
            self.set_mark(slot, Committed::new(records.next_offset()).with_metadata(metadata));
        }
    }

    /// Returns whether the mark counts.
    pub fn mark(&mut self, Mark { lease, mut committed }: Mark) -> bool {
        self.note_life(lease);
        let Some(slot) = self.leased(lease).filter(|slot| self.cursors[*slot].lease.era == lease.era) else {
            return false;
        };
        let (position, marks) = (self.cursors[slot].offset(), &mut self.cursors[slot].marks);
        let Some((marked, handed)) = &mut marks.span else { return false };
        if committed.offset >= *handed {
            committed.offset = position.unwrap_or(0).max(committed.offset);
        }
        committed.offset =
            marks.tracked.front().map_or(committed.offset, |oldest| oldest.offsets.0.min(committed.offset));
        let (advance, has_text) = (committed.offset - *marked, !committed.metadata.is_empty());
        if advance > 0 || advance == 0 && has_text {
            *marked = committed.offset;
            self.stirred |= (1..=advance as usize).contains(&self.until_commit);
            self.until_commit = self.until_commit.saturating_sub(advance as usize);
            match self.is_transactional {
                true => self.cursors[slot].marks.committed = Some(committed.offset),
                false => self.set_mark(slot, committed),
            }
        }
        self.has_marked = true;
        true
    }

    /// The slot of a mark that would count, and that no other member can have gone past.
    pub fn owned(&self, lease: Lease) -> Option<Slot> {
        self.leased(lease)
            .filter(|slot| self.cursors[*slot].lease.era == lease.era && !self.cursors[*slot].in_doubt)
    }

    pub fn set_mark(&mut self, slot: Slot, committed: Committed) {
        self.cursors[slot].marks.latest = Some(committed);
        self.dirty.insert(slot);
    }

    pub fn forget_mark(&mut self, slot: Slot) {
        self.cursors[slot].marks.latest = None;
        self.dirty.remove(&slot);
    }

    /// Records from `to` on will be handed over again, so marks and acknowledgements that are out for
    /// them no longer count.
    pub fn rewind_marks(&mut self, slot: Slot, to: i64) {
        let cursor = &mut self.cursors[slot];
        let Some((marked, _)) = cursor.marks.span.take_if(|(_, handed)| to < *handed) else { return };
        cursor.marks.span = (marked < to).then_some((marked, to));
        cursor.lease.era = cursor.lease.era.wrapping_add(1);
        for tracked in cursor.marks.tracked.iter_mut().filter(|tracked| tracked.offsets.1 > to) {
            if tracked.offsets.0 < to {
                tracked.offsets.1 = to;
            } else {
                cursor.marks.outstanding -= usize::from(tracked.state == Work::Open);
                tracked.state = Work::Passed(0);
            }
        }
        self.mark_finished(slot);
    }

    /// The log no longer has what it had from `end` on, or, with `None`, anything that it had.
    pub fn cut_marks(&mut self, slot: Slot, end: Option<i64>) {
        self.rewind_marks(slot, end.unwrap_or(-1));
        let marks = &mut self.cursors[slot].marks;
        match (end, marks.latest.as_ref().map(|it| it.offset).or(marks.committed)) {
            (Some(end), Some(marked)) if marked > end => self.set_mark(slot, Committed::new(end)),
            (Some(_), _) => {}
            (None, _) => {
                marks.committed = None;
                self.forget_mark(slot);
            }
        }
    }

    /// Starts waiting for work on each range of offsets. Returns the number of the first.
    pub fn track(&mut self, lease: Lease, ranges: impl Iterator<Item = (i64, i64)>) -> Option<u64> {
        let slot = self.leased(lease).filter(|slot| self.cursors[*slot].lease.era == lease.era)?;
        let marks = &mut self.cursors[slot].marks;
        let before = marks.tracked.len();
        marks.tracked.extend(ranges.map(|offsets| Tracked { offsets, state: Work::Open }));
        marks.outstanding += marks.tracked.len() - before;
        self.tracking_room -= (marks.tracked.len() - before) as isize;
        Some(marks.first_number + before as u64)
    }

    /// Returns whether the work still counted.
    pub fn settle(&mut self, lease: Lease, number: u64, state: Work) -> bool {
        let Some(slot) = self.leased(lease) else { return false };
        let cursor = &mut self.cursors[slot];
        let tracked = number
            .checked_sub(cursor.marks.first_number)
            .and_then(|index| cursor.marks.tracked.get_mut(index as usize));
        let Some(tracked) = tracked.filter(|tracked| tracked.state == Work::Open) else { return false };
        tracked.state = state;
        cursor.marks.outstanding -= 1;
        self.stirred |= cursor.marks.outstanding == 0 && cursor.mode == Mode::Revoking;
        self.note_life(lease);
        self.mark_finished(slot);
        true
    }

    fn mark_finished(&mut self, slot: Slot) {
        let (cursor, mut freed, mut end) = (&mut self.cursors[slot], 0, None);
        while let Some(first) =
            cursor.marks.tracked.pop_front_if(|first| matches!(first.state, Work::Done(_) | Work::Passed(_)))
        {
            match first.state {
                Work::Done(stamp) if stamp >= cursor.marks.last_pass => {
                    (end, cursor.marks.last_pass) = (Some(first.offsets.1), 0)
                }
                Work::Passed(stamp) => cursor.marks.last_pass = cursor.marks.last_pass.max(stamp),
                _ => {}
            }
            cursor.marks.first_number += 1;
            freed += 1;
        }
        if let Some(mark) = end.map(|end| Mark::at(cursor.lease, end)) {
            self.mark(mark);
        }
        self.free_tracking(freed);
    }

    pub fn free_tracking(&mut self, count: usize) {
        let was_full = self.tracking_room <= 0;
        self.tracking_room += count as isize;
        if was_full && self.tracking_room > 0 {
            self.wake_streams();
        }
    }

    pub fn note_life(&mut self, lease: Lease) {
        self.active = true;
        let stream = self.leased(lease).and_then(|slot| self.cursors[slot].stream.as_mut());
        stream.into_iter().for_each(|stream| stream.idle_ticks = 0);
    }
}
