//! What a consumer's handles and its fetcher share: each partition's position, and what has been fetched.
//!
//! ```text
//! a cursor:  Unassigned ──a new lease──▶ Assigned ◀──seek──▶ Stopped
//!                ▲──────── Revoking ◀────────┴──────────────────┘
//! ```

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::task::Waker;
use std::time::Duration;

use fastrand::Rng;

use super::Start;
use super::marks::Marks;
use super::shared::Request;
use crate::base::{Error, LeaderEpoch, Lease, Membership, PartitionProblem, TopicPartition, Uuid, WaitList};
use crate::group::{GroupSettings, Subscription};
use crate::record::{Fetched, Watermarks};

/// About what an item takes besides its bytes, so that many tiny ones stay within the budget too.
const ITEM_OVERHEAD: usize = 512;

/// A partition's number in one consumer. It keeps it for good.
pub(super) type Slot = usize;

#[derive(Default)]
pub(super) struct Shelf {
    pub cursors: Vec<Cursor>,
    pub slots: BTreeMap<TopicPartition, Slot>,
    /// A slot and its generation for each item, in the order of arrival, which is what makes it fair.
    pub order: VecDeque<(Slot, u64)>,
    /// These are handed over before any item.
    pub notices: VecDeque<Notice>,
    /// The bytes in the items, and in those that handles are decoding.
    pub buffered: usize,
    /// The fetcher is to be woken when no more than this is buffered.
    pub wake_at: Option<usize>,
    /// Cursors that the fetcher has not seen in their present generation.
    pub changed: Vec<Slot>,
    pub requests: Vec<Request>,
    /// Something else has happened that the fetcher waits for.
    pub stirred: bool,
    pub waiters: WaitList,
    /// Set once the consumer has closed, or been cut off by an error.
    pub ended: Option<Result<(), Error>>,
    /// Whether items have been dropped since the last [`tidy`](Self::tidy).
    untidy: bool,

    /// Set once each partition is read through a stream of its own, with the leases that have none yet.
    pub unclaimed: Option<VecDeque<Lease>>,
    pub to_wake: Vec<Waker>,
    /// Streams that were held back, and want more.
    pub drained: Vec<Slot>,

    pub subscription: Option<Subscription>,
    pub is_by_hand: bool,
    pub member: Membership,
    /// Whether its offsets are committed in transactions, and so marks need not be.
    pub is_transactional: bool,
    has_group: bool,
    pub has_locks: bool,
    /// When the locks may end, on the host's clock, and whether that has been found passed.
    pub deadline: Option<Duration>,
    pub has_lapsed: bool,
    /// Whether the application has shown life since the fetcher last looked.
    pub active: bool,
    /// Partitions whose mark has not been committed.
    pub dirty: BTreeSet<Slot>,
    /// How many more records may be marked before a commit is due.
    pub until_commit: usize,
    /// How many more may wait for acknowledgement before no more are handed over.
    pub tracking_room: isize,
    pub has_handed: bool,
    pub has_marked: bool,
    /// Whether a commit waits until the client's producers have stored what they hold.
    pub flushes_first: bool,
    pub waits_for_no_acks: bool,
    lease_seed: u64,
}

pub(super) struct Cursor {
    pub partition: TopicPartition,
    pub generation: u64,
    pub lease: Lease,
    /// The next offset to hand over, once that is known.
    pub position: Start,
    pub source: Source,
    /// The topic that the position is in. It is zero after a seek, until the fetcher has looked.
    pub topic_id: Uuid,
    /// Whether the position was set by a seek that the fetcher has not acted on yet.
    pub sought: bool,
    pub mode: Mode,
    pub paused: bool,
    pub watermarks: Option<Watermarks>,
    pub items: VecDeque<Item>,
    pub marks: Marks,
    /// Whether a revocation token or a stream keeps it from being given up.
    pub held: bool,
    /// Another member may own it already, so no more work on it should begin.
    pub in_doubt: bool,
    pub stream: Option<Stream>,
}

/// Where a position has come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Given,
    /// The committed offset is not known yet. If it `resumes`, that will replace the position.
    Loading {
        resumes: bool,
    },
    Committed(LeaderEpoch),
    /// There was no committed offset.
    Fallback,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Assigned,
    /// Its error has been reported, and it waits for a seek.
    Stopped,
    /// Nothing more is handed over, and marks still count.
    Revoking,
    Unassigned,
}

#[derive(Default)]
pub(super) struct Stream {
    pub waker: Option<Waker>,
    /// How many of the fetcher's looks have passed since it showed life.
    pub idle_ticks: u32,
    /// It has kept others waiting for the budget, so it gets a little at a time.
    pub is_slow: bool,
    /// Nothing is fetched for it until it asks.
    pub held_back: bool,
}

pub(super) enum Item {
    Data(Box<Fetched>),
    End(i64),
    /// The position moves by the out-of-range policy, after the records before this.
    Moved(i64, Uuid),
    Problem(PartitionProblem),
}

pub(super) type Leases = Vec<(TopicPartition, Lease)>;

pub(super) enum Notice {
    Assigned(Vec<TopicPartition>),
    Revoking(Leases),
    Lost(Leases),
    /// Something is wrong that will not go away by itself, but the consumer goes on.
    Fault(Error),
}

impl Shelf {
    pub fn new(lease_seed: u64, group: Option<&GroupSettings>) -> Self {
        Self {
            lease_seed,
            has_group: group.is_some(),
            has_locks: group.is_some_and(|group| group.locks.is_some()),
            until_commit: group.and_then(|group| group.commit_records).unwrap_or(usize::MAX),
            tracking_room: group
                .map_or(isize::MAX, |group| group.max_unacknowledged.try_into().unwrap_or(isize::MAX)),
            ..Self::default()
        }
    }

    pub fn check_unsubscribed(&mut self) -> Result<(), Error> {
        Error::require(!self.has_locks, "assignment", "with locks, name the partitions to the builder")?;
        let is_free = self.is_by_hand
            || self.subscription.is_none() && self.cursors.iter().all(|it| it.mode == Mode::Unassigned);
        self.is_by_hand = is_free;
        Error::require(is_free, "assignment", "this consumer's partitions come from its group")
    }

    /// Assigns a partition under a new lease, or moves it if it is assigned already.
    pub fn assign(&mut self, partition: TopicPartition, start: Start, resumes: bool) -> Slot {
        self.assign_locked(partition, start, resumes, 0)
    }

    /// `token` is that of its lock, or zero.
    pub fn assign_locked(
        &mut self,
        partition: TopicPartition,
        start: Start,
        resumes: bool,
        token: u64,
    ) -> Slot {
        let slot = *self.slots.entry(partition).or_insert_with_key(|partition| {
            self.cursors.push(Cursor::new(partition.clone()));
            self.cursors.len() - 1
        });
        let is_new = self.cursors[slot].mode == Mode::Unassigned;
        self.seek(slot, start);
        if is_new {
            let mut rng = Rng::with_seed(self.lease_seed);
            let lease = Lease { id: rng.u64(1..1 << 63), slot: slot as u32, era: 0, token };
            self.lease_seed = rng.get_seed();
            let cursor = &mut self.cursors[slot];
            (cursor.lease, cursor.paused) = (lease, false);
            cursor.source = if self.has_group { Source::Loading { resumes } } else { Source::Given };
            self.unclaimed.iter_mut().for_each(|unclaimed| unclaimed.push_back(lease));
        }
        slot
    }

    pub fn seek(&mut self, slot: Slot, to: Start) -> Slot {
        self.rewind_marks(slot, if let Start::Offset(offset) = to { offset } else { -1 });
        let cursor = self.restart(slot);
        let is_loading = matches!(cursor.source, Source::Loading { .. });
        cursor.source = if is_loading { Source::Loading { resumes: false } } else { Source::Given };
        (cursor.position, cursor.topic_id, cursor.sought, cursor.mode) =
            (to, Uuid::ZERO, true, Mode::Assigned);
        slot
    }

    /// Hands nothing more of a partition over.
    pub fn halt(&mut self, slot: Slot, mode: Mode) {
        let cursor = self.restart(slot);
        cursor.mode = mode;
        let waker = cursor.stream.as_mut().and_then(|stream| stream.waker.take());
        self.to_wake.extend(waker);
    }

    /// Hands nothing more over, because other consumers may have the locks by now.
    pub fn lapse(&mut self) {
        for slot in 0..self.cursors.len() {
            if self.cursors[slot].mode != Mode::Unassigned {
                self.halt(slot, Mode::Revoking);
                self.cursors[slot].in_doubt = true;
            }
        }
        self.has_lapsed = true;
    }

    /// A mark that has not been committed stays, unless the caller forgets it.
    pub fn end_lease(&mut self, slot: Slot) {
        self.halt(slot, Mode::Unassigned);
        let cursor = &mut self.cursors[slot];
        let tracked = cursor.marks.end_lease();
        (cursor.held, cursor.in_doubt, cursor.stream, cursor.watermarks) = (false, false, None, None);
        self.free_tracking(tracked);
    }

    /// The slot of a partition that has a lease.
    pub fn slot(&self, partition: &TopicPartition) -> Result<Slot, Error> {
        let slot =
            self.slots.get(partition).copied().filter(|slot| self.cursors[*slot].mode != Mode::Unassigned);
        slot.ok_or_else(|| Error::NotAssigned(partition.clone()))
    }

    /// The slot of a lease that has not ended.
    pub fn leased(&self, lease: Lease) -> Option<Slot> {
        let cursor = self.cursors.get(lease.slot as Slot)?;
        (cursor.lease == lease && cursor.mode != Mode::Unassigned).then_some(lease.slot as Slot)
    }

    /// Those that are being read or could be, in order of partition.
    pub fn assigned(&self) -> impl Iterator<Item = Slot> {
        self.slots.values().copied().filter(|slot| self.cursors[*slot].is_assigned())
    }

    /// Whether a partition is not assigned, or was stopped before it had a position.
    pub fn is_unread(&self, partition: &TopicPartition) -> bool {
        let Ok(slot) = self.slot(partition) else { return true };
        let cursor = &self.cursors[slot];
        let is_stopping = || cursor.items.iter().any(|item| matches!(item, Item::Problem(_)));
        cursor.sought && (cursor.mode == Mode::Stopped || is_stopping())
    }

    /// Starts a new generation of a partition, and drops what was fetched for it.
    pub fn restart(&mut self, slot: Slot) -> &mut Cursor {
        for item in std::mem::take(&mut self.cursors[slot].items) {
            // A move back is not found again by fetching, since the new log has been read from there.
            if let (Item::Moved(to, id), Start::Offset(position)) = (&item, self.cursors[slot].position)
                && *id == self.cursors[slot].topic_id
                && *to < position
            {
                self.shift(slot, *to, *id);
            }
            self.buffered -= item.size();
            self.untidy = true;
        }
        self.changed.push(slot);
        self.cursors[slot].generation += 1;
        &mut self.cursors[slot]
    }

    /// Moves a position because the log has changed under it.
    pub fn shift(&mut self, slot: Slot, to: i64, topic_id: Uuid) {
        let is_same = self.cursors[slot].topic_id == topic_id;
        self.cut_marks(slot, is_same.then_some(to));
        let cursor = &mut self.cursors[slot];
        (cursor.position, cursor.topic_id) = (Start::Offset(to), topic_id);
    }

    /// Stops a partition, and returns the error that says so.
    pub fn stop(&mut self, slot: Slot, problem: PartitionProblem) -> Error {
        match problem {
            PartitionProblem::Truncated { diverged_at, .. } => self.cut_marks(slot, Some(diverged_at)),
            PartitionProblem::Recreated => self.cut_marks(slot, None),
            _ => {}
        }
        let cursor = self.restart(slot);
        cursor.mode = Mode::Stopped;
        Error::Partition { partition: cursor.partition.clone(), problem: problem.into() }
    }

    /// Adds an item, unless its partition has moved on from `generation`.
    pub fn push(&mut self, slot: Slot, generation: u64, item: Item) {
        let cursor = &mut self.cursors[slot];
        if self.ended.is_none() && cursor.generation == generation {
            self.buffered += item.size();
            cursor.items.push_back(item);
            self.order.extend(self.unclaimed.is_none().then_some((slot, generation)));
            self.to_wake.extend(cursor.stream.as_mut().and_then(|stream| stream.waker.take()));
        }
    }

    /// An error that is waiting already is not added again.
    pub fn fault(&mut self, error: Error) {
        if !self.notices.iter().any(|notice| matches!(notice, Notice::Fault(waiting) if *waiting == error)) {
            self.notices.push_back(Notice::Fault(error));
        }
    }

    /// The first ending stands.
    pub fn end(&mut self, result: Result<(), Error>) {
        self.ended.get_or_insert(result);
        self.buffered -= self
            .cursors
            .iter_mut()
            .flat_map(|cursor| cursor.items.drain(..))
            .map(|item| item.size())
            .sum::<usize>();
        self.wake_streams();
    }

    pub fn wake_streams(&mut self) {
        let streams = self.cursors.iter_mut().filter_map(|cursor| cursor.stream.as_mut());
        self.to_wake.extend(streams.filter_map(|stream| stream.waker.take()));
    }

    /// What is left must not keep alive the frames whose bytes have just left the count.
    pub fn tidy(&mut self) {
        if std::mem::take(&mut self.untidy) {
            self.order.retain(|(slot, generation)| self.cursors[*slot].generation == *generation);
            self.cursors.iter_mut().flat_map(|cursor| &mut cursor.items).for_each(Item::detach);
        }
    }

    /// Whether the main handle has something to take.
    pub fn has_news(&self) -> bool {
        !self.order.is_empty() && self.tracking_room > 0
            || !self.notices.is_empty()
            || self.ended.is_some()
            || self.unclaimed.as_ref().is_some_and(|unclaimed| !unclaimed.is_empty())
    }

    pub fn concerns_fetcher(&mut self) -> bool {
        let buffered = self.buffered;
        let has_room = self.wake_at.take_if(|level| buffered <= *level).is_some();
        has_room | std::mem::take(&mut self.stirred) || !self.changed.is_empty() || !self.requests.is_empty()
    }
}

impl Cursor {
    fn new(partition: TopicPartition) -> Self {
        let (generation, position, topic_id, sought, paused, watermarks) = Default::default();
        let (items, marks, held, in_doubt, stream) = Default::default();
        let (lease, source, mode) = (Lease::NONE, Source::Given, Mode::Unassigned);
        Self {
            partition,
            generation,
            lease,
            position,
            source,
            topic_id,
            sought,
            mode,
            paused,
            watermarks,
            items,
            marks,
            held,
            in_doubt,
            stream,
        }
    }

    pub fn is_assigned(&self) -> bool {
        matches!(self.mode, Mode::Assigned | Mode::Stopped)
    }

    /// Whether nothing is to be fetched for it for now.
    pub fn is_resting(&self) -> bool {
        self.paused || self.stream.as_ref().is_some_and(|stream| stream.held_back)
    }

    pub fn is_slow(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.is_slow)
    }

    pub fn offset(&self) -> Option<i64> {
        match (self.position, self.source) {
            (_, Source::Loading { resumes: true }) => None,
            (Start::Offset(offset), _) => Some(offset),
            _ => None,
        }
    }
}

impl Item {
    pub fn detach(&mut self) {
        if let Self::Data(fetched) = self {
            fetched.detach();
        }
    }

    pub fn size(&self) -> usize {
        if let Self::Data(fetched) = self { fetched.len() + ITEM_OVERHEAD } else { 0 }
    }
}
