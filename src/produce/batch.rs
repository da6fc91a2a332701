//! A sealed batch, from the sender's queue to its verdict.

use std::time::Duration;

use bytes::Bytes;

use super::delivery::Promise;
use crate::base::{Buffer, Instant, Outcome, Pool, TopicPartition};
use crate::record::{Decoder, Records, Stamp, stamp};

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
    /// Whether a later batch was acknowledged while this one was not.
    pub overtaken: bool,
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
    /// A job is compressing these bytes.
    Packing(Bytes),
    Unstamped(Buffer),
    /// Shared with the socket's queue, and sent again as it is.
    Stamped(Bytes),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Waiting,
    InFlight,
    /// It may be stored, but the broker no longer recognises it. A later batch may tell.
    Stranded,
}

impl Batch {
    pub fn bytes(&self) -> &[u8] {
        match &self.body {
            Body::Packing(bytes) | Body::Stamped(bytes) => bytes,
            Body::Unstamped(buffer) => buffer,
        }
    }

    /// The bytes to send, stamped if they are not yet.
    pub fn wire_bytes(&mut self) -> Bytes {
        let bytes = match std::mem::replace(&mut self.body, Body::Stamped(Bytes::new())) {
            Body::Unstamped(mut buffer) => {
                stamp(&mut buffer, self.stamp.unwrap_or(Stamp::NONE));
                buffer.freeze()
            }
            Body::Packing(bytes) | Body::Stamped(bytes) => bytes,
        };
        self.body = Body::Stamped(bytes.clone());
        bytes
    }

    /// Makes it as if it had never been sent. The old bytes may be in a socket's queue, so it takes a copy.
    pub fn unstamp(&mut self, pool: &Pool) {
        if let Body::Stamped(bytes) = &self.body {
            self.body = Body::Unstamped(pool.copy(bytes));
        }
        (self.stamp, self.uncertain, self.overtaken) = (None, false, false);
    }

    pub fn outcome(&self) -> Outcome {
        if self.uncertain || self.state == State::InFlight { Outcome::Unknown } else { Outcome::NotStored }
    }

    /// A copy of the records, outside the budget.
    pub fn records(&self, partition: &TopicPartition) -> Records {
        Decoder::own_batch(partition.clone(), self.bytes())
    }
}
