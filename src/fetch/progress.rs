//! The handle for marking, committing and measuring, from any task.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::marks::Work;
use super::shared::{GroupRequest, Request, Shared, check_partition};
use super::shelf::Shelf;
use super::{Lag, Mark, Start};
use crate::base::{Error, GroupOffsets, Lease, Pending, TopicPartition};
use crate::group::Committed;
use crate::record::{OwnedRecord, Records};

/// A consumer's marks, commits and lag. It is cheap to clone, can be used from any thread, and does not
/// keep the consumer open.
///
/// Each commit has begun when its call returns, so its result need not be awaited. Commits are made one
/// at a time and in order. If one fails for good and nobody holds its result, the consumer gives the error.
#[derive(Clone)]
pub struct Progress(pub(crate) Arc<Shared>);

/// Stands for work that another task does. Only the prefix of a partition whose acknowledgements are all
/// [done](Self::done) is marked.
///
/// Dropping one marks nothing, and so nothing after it is committed either. That is reported after
/// [`ack_timeout`](crate::ConsumerBuilder::ack_timeout), and a seek back to it clears it.
#[must_use = "until it is done, nothing after it is committed"]
pub struct Ack(Option<(Arc<Shared>, Lease, u64)>);

impl Progress {
    /// Says that a partition is done with up to a point, with the markers and aborted batches after it.
    ///
    /// It returns false if the mark does not count: the partition has been given up since the records
    /// were read, or a seek has gone back.
    pub fn mark(&self, mark: impl Into<Mark>) -> bool {
        let mark = mark.into();
        self.0.change(|shelf| shelf.mark(mark))
    }

    /// An acknowledgement for a whole chunk. Call it in the order in which the chunks came.
    pub fn ack(&self, records: &Records) -> Ack {
        let range = records.iter().next().map(|first| (first.offset(), records.next_offset()));
        let number = self.0.shelf().track(records.lease(), range.into_iter()).filter(|_| range.is_some());
        Ack(number.map(|number| (self.0.clone(), records.lease(), number)))
    }

    /// A chunk's records, each with an acknowledgement. Call it in the order in which the chunks came.
    pub fn track(&self, records: Records) -> Vec<(OwnedRecord, Ack)> {
        let (lease, ranges) =
            (records.lease(), records.iter().map(|record| (record.offset(), record.offset() + 1)));
        let first = self.0.shelf().track(lease, ranges);
        let ack = |index| Ack(first.map(|first| (self.0.clone(), lease, first + index)));
        records.into_owned().zip((0..).map(ack)).collect()
    }

    /// Commits everything that is marked.
    pub fn commit(&self) -> Pending<()> {
        self.commit_after(|_| Ok(()))
    }

    /// Marks and commits. It fails if the mark does not count.
    pub fn commit_mark(&self, mark: impl Into<Mark>) -> Pending<()> {
        let mark = mark.into();
        self.commit_after(|shelf| if shelf.mark(mark) { Ok(()) } else { Err(Error::StaleMark) })
    }

    /// Commits these offsets, forward or back, with whatever else is marked. Each is that of the next
    /// record to read. The partitions must be assigned, and their positions do not move.
    pub fn commit_offsets(
        &self,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<Committed>)>,
    ) -> Pending<()> {
        let offsets: Vec<(TopicPartition, Committed)> =
            offsets.into_iter().map(|(at, to)| (at.into(), to.into())).collect();
        self.commit_after(|shelf| {
            Error::require(offsets.iter().all(|(_, to)| to.offset >= 0), "offset", "it is negative")?;
            let slots =
                offsets.iter().map(|(partition, _)| shelf.slot(partition)).collect::<Result<Vec<_>, _>>()?;
            slots.into_iter().zip(offsets).for_each(|(slot, (_, to))| shelf.set_mark(slot, to));
            shelf.has_marked = true;
            Ok(())
        })
    }

    /// The points up to which a transaction has done its work, for
    /// [`Transaction::add_offsets`](crate::Transaction::add_offsets). It fails with [`Error::StaleMark`] if any of
    /// their partitions has been lost. From the first call on, the consumer commits no marks by itself.
    pub fn offsets(&self, marks: impl IntoIterator<Item = impl Into<Mark>>) -> Result<GroupOffsets, Error> {
        self.0.check_group()?;
        let group = self.0.settings.group.as_ref().filter(|group| group.store.is_none());
        let group = group
            .ok_or_else(|| Error::setting("offset_store", "a transaction commits offsets only to Kafka"))?;
        let (marks, mut furthest) =
            (Vec::from_iter(marks.into_iter().map(Into::into)), BTreeMap::<_, &Mark>::new());
        let mut shelf = self.0.shelf();
        (shelf.is_transactional, shelf.has_marked) = (true, true);
        let mut has_own_commit = false;
        for mark in &marks {
            mark.committed.check()?;
            let slot = shelf.owned(mark.lease).ok_or(Error::StaleMark)?;
            has_own_commit |= shelf.cursors[slot].marks.latest.is_some();
            let known = furthest.entry(shelf.cursors[slot].partition.clone()).or_insert(mark);
            *known = std::cmp::max_by_key(*known, mark, |mark| mark.committed.offset);
        }
        let (member, progress) = (shelf.member.clone(), self.clone());
        drop(shelf);
        let marks = Vec::from_iter(furthest.values().map(|mark| (*mark).clone()));
        let offsets = furthest.into_iter().map(|(partition, Mark { committed, .. })| {
            (partition, committed.offset, committed.leader_epoch, committed.metadata.clone())
        });
        let on_commit = Box::new(move || {
            for mark in marks {
                progress.0.change(|shelf| {
                    shelf.leased(mark.lease).into_iter().for_each(|slot| shelf.forget_mark(slot));
                    shelf.mark(mark)
                });
            }
        });
        let after = has_own_commit.then(|| self.commit());
        Ok(GroupOffsets { group: group.id.clone(), member, offsets: offsets.collect(), after, on_commit })
    }

    /// Seeks each partition back to the first record that was handed over and is neither marked nor committed in
    /// a transaction. Call it after an abort.
    pub fn rewind(&self) {
        self.0.change(|shelf| {
            for slot in Vec::from_iter(shelf.assigned()) {
                if let Some(unmarked) = shelf.cursors[slot].marks.unmarked() {
                    shelf.seek(slot, Start::Offset(unmarked.start));
                }
            }
        });
    }

    /// What the group has stored for any partitions, in their order.
    pub fn committed(
        &self,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Pending<Vec<Option<Committed>>> {
        let partitions: Vec<_> = partitions.into_iter().map(Into::into).collect();
        let checked = self.0.check_group().and_then(|()| partitions.iter().try_for_each(check_partition));
        self.0.ask_for(|_| checked, |reply| Request::Group(GroupRequest::Committed(partitions, reply)))
    }

    /// How far behind each assigned partition is. It asks the leaders, so it is fresh for partitions that
    /// are paused or not being read too. It ends within 5 s, with `None` for what is not known by then.
    pub fn lag(&self) -> Pending<Vec<Lag>> {
        self.0.ask_for(|_| Ok(()), Request::Lag)
    }

    /// The assigned partitions, in order. It leaves out those that are being revoked.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        let shelf = self.0.shelf();
        shelf.assigned().map(|slot| shelf.cursors[slot].partition.clone()).collect()
    }

    /// For each partition that has any, the offsets that have been handed over and not marked.
    pub fn unmarked(&self) -> Vec<(TopicPartition, Range<i64>)> {
        let shelf = self.0.shelf();
        shelf
            .slots
            .iter()
            .filter_map(|(name, slot)| Some((name.clone(), shelf.cursors[*slot].marks.unmarked()?)))
            .collect()
    }

    /// Whether more records of a lease are still wanted. Asking is a sign of life.
    pub(crate) fn is_reading(&self, lease: Lease) -> bool {
        let mut shelf = self.0.shelf();
        shelf.note_life(lease);
        shelf.leased(lease).is_some_and(|slot| shelf.cursors[slot].is_assigned()) && shelf.ended.is_none()
    }

    /// As [`is_reading`](Self::is_reading), for a caller that has nothing else in hand. The revocation of
    /// other partitions need not wait for the end of its chunk.
    pub(crate) fn is_reading_only(&self, lease: Lease) -> bool {
        self.0.change(|shelf| {
            if shelf.unclaimed.is_none() && !shelf.notices.is_empty() {
                for cursor in shelf.cursors.iter_mut().filter(|cursor| cursor.lease != lease) {
                    shelf.stirred |= std::mem::take(&mut cursor.held);
                }
            }
        });
        self.is_reading(lease)
    }

    /// Whether work that was taken under a lease may still begin.
    pub(crate) fn holds(&self, lease: Lease) -> bool {
        let shelf = self.0.shelf();
        shelf.leased(lease).is_some_and(|slot| !shelf.cursors[slot].in_doubt)
    }

    /// It changes when a loop that is in the middle of a chunk should mark, and ask whether it is still wanted.
    #[inline]
    pub(crate) fn alerts(&self) -> u64 {
        self.0.alerts()
    }

    /// Lets closing go on without the acknowledgements that are outstanding.
    pub(crate) fn give_up_on_acks(&self) {
        self.0.change(|shelf| (shelf.waits_for_no_acks, shelf.stirred) = (true, true));
    }

    pub(crate) fn close(&self) -> Pending<()> {
        self.0.close()
    }

    pub(crate) fn yield_now(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.surroundings.host.yield_now()
    }

    /// Says that offsets will be committed in transactions alone.
    pub(crate) fn leave_to_transactions(&self) {
        self.0.shelf().is_transactional = true;
    }

    /// Whether the partition has gone back since records were handed over under this lease.
    pub(crate) fn has_gone_back(&self, lease: Lease) -> bool {
        let shelf = self.0.shelf();
        shelf.leased(lease).is_some_and(|slot| shelf.cursors[slot].lease.era != lease.era)
    }

    /// Makes each commit wait until the client's producers have stored what they held at the mark.
    pub(crate) fn flush_before_commits(&self) {
        self.0.shelf().flushes_first = true;
    }

    fn commit_after(&self, prepare: impl FnOnce(&mut Shelf) -> Result<(), Error>) -> Pending<()> {
        let check = |shelf: &mut Shelf| self.0.check_group().and_then(|()| prepare(shelf));
        self.0.ask_for(check, |reply| Request::Group(GroupRequest::Commit(reply)))
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}

impl Ack {
    /// Says that the work is finished. It returns false if that no longer counts, as a mark does.
    pub fn done(mut self) -> bool {
        self.settle(Work::Done(u64::MAX))
    }

    pub(crate) fn settle(&mut self, state: Work) -> bool {
        self.0
            .take()
            .is_some_and(|(shared, lease, number)| shared.change(|shelf| shelf.settle(lease, number, state)))
    }
}

impl Drop for Ack {
    fn drop(&mut self) {
        self.settle(Work::Dropped);
    }
}

impl fmt::Debug for Ack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ack").finish_non_exhaustive()
    }
}
