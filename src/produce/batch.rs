//! A sealed batch, from the sender's queue to its verdict.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;

use super::delivery::Promise;
use crate::base::{Instant, Outcome, Pool, Rope, TopicPartition, lock};
use crate::record::{BatchHeader, Decoder, Records, Stamp, stamp};

pub(super) struct Batch {
    /// Tells it from the partition's other batches, in requests and jobs that may outlive it.
    pub serial: u64,
    pub body: Body,
    pub count: usize,
    /// Given at the first send. It changes only once no attempt can have stored the batch.
    pub stamp: Option<Stamp>,
    pub state: State,
    /// Whether an attempt may have stored it.
    pub uncertain: bool,
    pub whole: bool,
    pub opened: Opened,
    /// What it counts for in its partition's share of the budget.
    pub charge: usize,
    pub promise: Promise,
}

/// When the sender first heard of a batch.
#[derive(Clone, Copy)]
pub(super) struct Opened {
    pub at: Instant,
    /// The number of flushes before then.
    pub generation: u64,
}

impl Opened {
    pub fn deadline(self, delivery_timeout: Duration) -> Instant {
        self.at + delivery_timeout
    }
}

pub(super) enum Body {
    /// Shared with the job that compresses it.
    Packing(Arc<Mutex<Rope>>),
    Unstamped(Rope),
    /// Shared with the socket's queue, and sent again as it is.
    Stamped(Vec<Bytes>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Waiting,
    InFlight,
}

impl Batch {
    pub fn header(&self) -> BatchHeader {
        self.read(|pieces| BatchHeader::of_own(pieces.next().unwrap_or_default()))
    }

    fn read<T>(&self, read: impl FnOnce(&mut dyn Iterator<Item = &[u8]>) -> T) -> T {
        match &self.body {
            Body::Packing(rope) => read(&mut lock(rope).pieces()),
            Body::Unstamped(rope) => read(&mut rope.pieces()),
            Body::Stamped(pieces) => read(&mut pieces.iter().map(|piece| &piece[..])),
        }
    }

    /// Takes the bytes back from a job that has ended.
    pub fn finish_packing(&mut self, pool: &Pool) {
        if let Body::Packing(shared) = &self.body {
            let rope = std::mem::replace(&mut *lock(shared), Rope::new(pool.take(0)));
            self.body = Body::Unstamped(rope);
        }
    }

    /// The bytes to send, stamped if they are not yet.
    pub fn wire_bytes(&mut self, is_transactional: bool) -> Vec<Bytes> {
        let bytes = match std::mem::replace(&mut self.body, Body::Stamped(Vec::new())) {
            Body::Unstamped(mut rope) => {
                stamp(&mut rope, self.stamp.unwrap_or(Stamp::NONE), is_transactional);
                rope.freeze()
            }
            Body::Stamped(bytes) => bytes,
            Body::Packing(_) => unreachable!("a batch is not sent until its job is done"),
        };
        self.body = Body::Stamped(bytes.clone());
        bytes
    }

    /// Makes it as if it had never been sent. The old bytes may be in a socket's queue, so it takes a copy.
    pub fn unstamp(&mut self, pool: &Pool) {
        if matches!(self.body, Body::Stamped(_)) {
            self.body = Body::Unstamped(self.read(|pieces| Rope::copy(pieces, pool)));
        }
        (self.stamp, self.uncertain) = (None, false);
    }

    pub fn outcome(&self) -> Outcome {
        if self.uncertain || self.state == State::InFlight { Outcome::Unknown } else { Outcome::NotStored }
    }

    /// A copy of the records, outside the budget.
    pub fn records(&self, partition: &TopicPartition) -> Records {
        Decoder::own_batch(partition.clone(), self.read(|pieces| pieces.collect::<Vec<_>>().concat()))
    }
}
