//! A consumer as one stream for each partition.

use std::fmt;
use std::task::{Context, Poll, ready};

use super::shelf::{Mode, Stream};
use super::taker::Taker;
use super::{Consumer, ConsumerEvent, Mark, Progress, Start};
use crate::base::{Error, Lease, Pending, TopicPartition};
use crate::record::Records;

/// Gives a [`PartitionStream`] each time that a partition is assigned. Keep asking it: it also gives the
/// errors that are about no one partition.
#[derive(Debug)]
pub struct Partitions(pub(crate) Consumer);

/// The records of one partition, for as long as it is assigned. It can move to a task of its own.
///
/// When the partition is revoked the stream ends, and the handover waits until it has been read to that
/// end or dropped. If it is dropped earlier, a new stream is given, from the first record not marked.
pub struct PartitionStream {
    pub(crate) taker: Taker,
    partition: TopicPartition,
    lease: Lease,
}

impl Consumer {
    /// Reads each partition through a stream of its own. One that is slow does not hold up the others.
    pub fn into_partitions(self) -> Partitions {
        self.taker.shared.change(|shelf| {
            shelf.order.clear();
            shelf.unclaimed = Some(shelf.assigned().map(|slot| shelf.cursors[slot].lease).collect());
        });
        Partitions(self)
    }
}

impl Partitions {
    /// The next stream, or `None` once the consumer or its client is closed.
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<PartitionStream>, Error>> {
        // Rebalances show in the streams, so their events are dropped.
        while let Poll::Ready(event) = self.0.poll_next(cx)? {
            if event.is_none() {
                return Poll::Ready(Ok(None));
            }
        }
        let mut shelf = self.0.taker.shared.shelf();
        while let Some(lease) = shelf.unclaimed.as_mut().and_then(|unclaimed| unclaimed.pop_front()) {
            if let Some(slot) = shelf.leased(lease).filter(|slot| shelf.cursors[*slot].is_assigned()) {
                let cursor = &mut shelf.cursors[slot];
                cursor.stream = Some(Stream::default());
                let (taker, partition) = (self.0.taker.sibling(), cursor.partition.clone());
                return Poll::Ready(Ok(Some(PartitionStream { taker, partition, lease })));
            }
        }
        Poll::Pending
    }

    /// See [`Consumer::progress`].
    pub fn progress(&self) -> Progress {
        self.0.progress()
    }

    /// See [`Consumer::close`]. It ends every stream.
    pub fn close(&mut self) -> Pending<()> {
        self.0.close()
    }
}

impl PartitionStream {
    /// The partition.
    pub fn partition(&self) -> &TopicPartition {
        &self.partition
    }

    /// The period of ownership that the stream lasts for.
    pub fn lease(&self) -> Lease {
        self.lease
    }

    /// The next records, or `None` once the partition is revoked or the consumer is closed.
    pub fn poll_records(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Records>, Error>> {
        loop {
            match ready!(self.poll_event(cx))? {
                Some(ConsumerEvent::Records(records)) => return Poll::Ready(Ok(Some(records))),
                Some(_) => {}
                None => {
                    self.let_go();
                    return Poll::Ready(Ok(None));
                }
            }
        }
    }

    /// The stream holds its partition still when this gives `None`.
    pub(crate) fn poll_event(&mut self, cx: &Context<'_>) -> Poll<Result<Option<ConsumerEvent>, Error>> {
        let Taker { shared, decoding, .. } = &mut self.taker;
        loop {
            let mut shelf = shared.shelf();
            shelf.note_life(self.lease);
            let slot = shelf
                .leased(self.lease)
                .filter(|slot| shelf.cursors[*slot].is_assigned() && shelf.ended.is_none());
            let Some(slot) = slot else { return Poll::Ready(Ok(None)) };
            let is_empty = shelf.cursors[slot].items.is_empty();
            if is_empty || shelf.tracking_room <= 0 {
                let stream = shelf.cursors[slot].stream.get_or_insert_default();
                stream.waker = Some(cx.waker().clone());
                if is_empty && std::mem::take(&mut stream.held_back) {
                    shelf.drained.push(slot);
                    drop(shelf);
                    shared.surroundings.signal.raise();
                }
                return Poll::Pending;
            }
            if let Some(event) = decoding.take(shared, shelf, slot)? {
                return Poll::Ready(Ok(Some(event)));
            }
        }
    }

    /// See [`Progress::mark`].
    pub fn mark(&self, mark: impl Into<Mark>) -> bool {
        self.progress().mark(mark)
    }

    /// See [`Consumer::progress`].
    pub fn progress(&self) -> Progress {
        Progress(self.taker.shared.clone())
    }

    /// See [`Consumer::seek`].
    pub fn seek(&mut self, to: Start) -> Pending<()> {
        self.taker.shared.seek(
            |shelf| shelf.leased(self.lease).ok_or_else(|| Error::NotAssigned(self.partition.clone())),
            to,
        )
    }

    fn let_go(&mut self) {
        self.taker.shared.change(|shelf| {
            let Some(slot) = shelf.leased(self.lease) else { return };
            let cursor = &mut shelf.cursors[slot];
            let (was_claimed, unmarked) = (cursor.stream.take().is_some(), cursor.marks.unmarked());
            (cursor.held, shelf.stirred) = (false, true);
            if was_claimed && cursor.mode != Mode::Revoking && shelf.ended.is_none() {
                match unmarked {
                    Some(unmarked) => _ = shelf.seek(slot, Start::Offset(unmarked.start)),
                    None => shelf.restart(slot).mode = Mode::Assigned,
                }
                shelf.unclaimed.iter_mut().for_each(|unclaimed| unclaimed.push_back(self.lease));
            }
        });
    }
}

impl Drop for PartitionStream {
    fn drop(&mut self) {
        self.let_go();
    }
}

impl fmt::Debug for PartitionStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PartitionStream").field(&self.partition).finish()
    }
}
