//! The open batch of each partition, where callers and the sender meet.

use std::sync::atomic::{
    AtomicBool, AtomicU64, AtomicUsize,
    Ordering::{Acquire, Relaxed, Release},
};
use std::sync::{Arc, Mutex, OnceLock};

use super::delivery::Promise;
use super::partitioner::{Choice, Count};
use crate::base::lock;
use crate::record::BatchBuilder;

/// One topic of one producer. Lanes are only ever added, so finding one takes no lock.
pub(super) struct TopicLanes {
    pub name: Arc<str>,
    pub index: usize,
    /// The number of partitions, or zero while that is not known.
    count: AtomicU64,
    /// The first shelf holds 32 lanes, and each later one as many as all before it.
    shelves: [OnceLock<Box<[Lane]>>; 32],
    /// Where messages with no key go. It starts at a random place and only counts up.
    cursor: AtomicUsize,
    /// The producer's `batch_bytes`, or less if the topic takes less.
    pub batch_bytes: AtomicUsize,
}

/// Aligned so that threads which write to neighbouring partitions share no cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Lane {
    pub state: Mutex<LaneState>,
    /// The bytes of the budget that this partition's batches hold.
    pub held: AtomicUsize,
    pub has_leader: AtomicBool,
}

#[derive(Default)]
pub(super) struct LaneState {
    pub open: Option<Filling>,
    /// Batches that take no more, and come before the open one.
    pub full: Vec<Filling>,
    /// The size of recent batches. It sets the size of a new one's first piece.
    pub usual_size: usize,
}

pub(super) struct Filling {
    pub builder: BatchBuilder,
    /// The size that it can reach without another piece, and without passing the batch limit.
    pub room: usize,
    pub promise: Promise,
    /// Whether its records must be stored together or not at all.
    pub whole: bool,
}

impl LaneState {
    pub fn close_open(&mut self) {
        let open = self.take_open();
        self.full.extend(open);
    }

    fn take_open(&mut self) -> Option<Filling> {
        self.open.take().inspect(|open| self.usual_size = open.builder.size().max(self.usual_size / 4 * 3))
    }
}

impl Lane {
    /// Starts to bring in all of it. Among a thousand, it is seldom in the cache.
    #[inline]
    pub fn prefetch(&self) {
        for ahead in [0, 64, 128] {
            branches::prefetch_write_data::<_, 0>(std::ptr::from_ref(self).wrapping_byte_add(ahead));
        }
    }

    /// Moves the full batches, and the open one too if `seal`, into `taken`. Returns whether one is
    /// still open.
    pub fn take(&self, seal: bool, taken: &mut Vec<Filling>) -> bool {
        let mut state = lock(&self.state);
        taken.append(&mut state.full);
        if seal {
            taken.extend(state.take_open());
        }
        state.open.is_some()
    }
}

impl TopicLanes {
    pub fn new(name: Arc<str>, index: usize, batch_bytes: usize) -> Self {
        let (count, shelves, cursor) = Default::default();
        Self { name, index, count, shelves, cursor, batch_bytes: batch_bytes.into() }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.partitions().get()
    }

    #[inline]
    pub fn partitions(&self) -> Count {
        Count(self.count.load(Acquire))
    }

    pub fn set_count(&self, count: usize, random: u32) {
        if self.count() == 0 {
            self.cursor.store(random as usize, Relaxed);
        }
        self.count.store(Count::new(count as u32).0, Release);
    }

    #[inline]
    pub fn lane(&self, partition: usize) -> &Lane {
        let (shelf, first) =
            if partition < 32 { (0, 0) } else { (partition.ilog2() - 4, 1 << partition.ilog2()) };
        let lanes = self.shelves[shelf as usize]
            .get_or_init(|| (0..first.max(32)).map(|_| Lane::default()).collect());
        &lanes[partition - first]
    }

    /// A partition for a message that may go to any: one with a leader and less than `share` bytes
    /// waiting, if there is such a one.
    pub fn any_partition(&self, choice: &Choice, count: usize, share: usize) -> usize {
        let start = match choice {
            Choice::Next => self.cursor.fetch_add(1, Relaxed),
            Choice::Random => {
                fastrand::Rng::with_seed(self.cursor.fetch_add(1, Relaxed) as u64).usize(..count)
            }
            _ => self.cursor.load(Relaxed),
        };
        let is_usable = |lane: &Lane| lane.has_leader.load(Relaxed) && lane.held.load(Relaxed) < share;
        let skipped =
            (0..count).position(|step| is_usable(self.lane(start.wrapping_add(step) % count))).unwrap_or(0);
        if skipped > 0 {
            self.cursor.fetch_add(skipped, Relaxed);
        }
        start.wrapping_add(skipped) % count
    }

    /// Moves messages with no key on, if they were going to this partition.
    pub fn unstick(&self, partition: usize) {
        let cursor = self.cursor.load(Relaxed);
        if cursor.checked_rem(self.count()) == Some(partition) {
            _ = self.cursor.compare_exchange(cursor, cursor.wrapping_add(1), Relaxed, Relaxed);
        }
    }
}
