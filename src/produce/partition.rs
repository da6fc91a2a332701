//! One partition's batches, kept in order through every retry, and their sequences.
//!
//! ```text
//!             the first batch is acknowledged
//! Probing ────────────────────────────────────▶ Flowing (up to five in flight)
//!  (one in flight) ◀── the wait ends ── Waiting ◀── any error ──┘
//! ```
//!
//! A broker tracks a producer's epoch and sequence for each partition apart, so each partition bumps
//! its own epoch and disturbs no other. The rules:
//!
//! - A batch that may be stored keeps its stamp until the answer is definite, or it is reported as
//!   unknown. So a retry never duplicates it, and no other records are mistaken for it.
//! - When a stamped batch leaves unstored there is a gap, which only a new epoch closes. That waits
//!   until the first batch is known not to be stored.
//! - One batch's fate proves nothing of another's: a broker that has forgotten the producer takes any sequence.
//!   So a later batch can be stored first, and the earlier ones then fail rather than follow it.
//! - Only the first batch's error counts. Those behind it may have failed because it did.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;

use super::batch::{Batch, Body, Opened, State};
use super::ledger::{Home, Ledger};
use crate::base::{Branch, Error, ErrorCode, Instant, NodeId, Pool, ProducerStats};
use crate::record::{Stamp, next_sequence};

/// A broker that has forgotten a producer takes any sequence, and so would let a second batch pass a
/// first that it refused. After a pause this long, one batch goes ahead alone to find out.
const CONFIDENCE: Duration = Duration::from_secs(1);

pub(super) struct Partition {
    pub home: Home,
    pub leader: Option<NodeId>,
    /// The batch that callers are filling, if the sender has heard of one.
    pub open: Option<Opened>,
    pub awaited: bool,
    /// Whether its batches wait for it to be added to the transaction.
    pub is_held: bool,
    /// Whether it is in its leader's list of open batches, and in that of batches ready to send.
    pub listed: (bool, bool),
    /// The last error, until a batch is acknowledged.
    pub obstacle: Option<Error>,
    queue: VecDeque<Batch>,
    flow: Flow,
    failures: u32,
    /// Counts batches that expired in flight too, until their answers come.
    in_flight: usize,
    sent_to: Option<NodeId>,
    /// The stamp for the next new batch.
    next: Option<Stamp>,
    gap: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Probing,
    Flowing { acknowledged_at: Instant },
    Waiting,
}

/// What a broker said of one batch.
pub(super) enum Response {
    Stored {
        base_offset: Option<i64>,
        append_time: Option<i64>,
    },
    /// `certain` says that this attempt did not store it.
    Failed {
        error: Error,
        certain: bool,
    },
}

/// What the sender has to do after a response.
pub(super) enum Sequel {
    None,
    /// Call [`Partition::end_wait`] after the backoff for this many failures.
    Wait(u32),
    /// The batch was refused for what is in it. Any parts of it go back by [`Partition::put_back`].
    Refused(Box<Batch>, Error),
}

/// The partition needs a new epoch and cannot take one: it has used them up, or is in a transaction.
pub(super) struct NeedsProducerId;

impl Partition {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            leader: None,
            open: None,
            awaited: false,
            is_held: false,
            listed: (false, false),
            obstacle: None,
            queue: VecDeque::new(),
            flow: Flow::Probing,
            failures: 0,
            in_flight: 0,
            sent_to: None,
            next: None,
            gap: false,
        }
    }

    pub fn push(&mut self, batch: Batch) {
        // Most of a thousand partitions never queue more than two, and a queue would begin with room for four.
        self.queue.reserve_exact(usize::from(self.queue.len() < 2));
        self.queue.push_back(batch);
    }

    pub fn find(&mut self, serial: u64) -> Option<&mut Batch> {
        let index = self.position(serial)?;
        self.queue.get_mut(index)
    }

    /// When the oldest batch was opened.
    pub fn oldest(&self) -> Option<Opened> {
        self.queue.front().map(|batch| batch.opened).or(self.open)
    }

    /// `None` if it has never had a record.
    pub fn stats(&self, producer: u64) -> Option<ProducerStats> {
        let (Home { name, lanes, .. }, counts) = (&self.home, self.home.counts.get());
        let queued_batches = (self.queue.len() + usize::from(self.open.is_some())) as u64;
        (counts.batches + counts.failed_records + queued_batches > 0).then(|| ProducerStats {
            producer,
            topic: name.topic.to_string(),
            partition: name.partition,
            records: counts.records,
            batches: counts.batches,
            bytes: counts.bytes,
            failed_records: counts.failed_records,
            retries: counts.retries,
            queued_batches,
            queued_bytes: lanes.lane(name.partition as usize).held.load(Relaxed) as u64,
        })
    }

    pub fn has_in_flight(&self) -> bool {
        self.in_flight > 0
    }

    /// Whether a batch sealed now could leave next. If not, it does better to go on filling.
    pub fn has_room(&self, max_in_flight: usize) -> bool {
        self.queue.len() < self.window(max_in_flight)
    }

    pub fn can_send(&self, max_in_flight: usize) -> bool {
        // Answers from the old leader come first: two brokers do not keep one order.
        let in_order = self.in_flight == 0 || self.sent_to == self.leader;
        let next = self.queue.iter().find(|batch| batch.state == State::Waiting);
        in_order
            && !self.is_held
            && self.in_flight < self.window(max_in_flight)
            && next.is_some_and(|batch| !matches!(batch.body, Body::Packing(_)))
    }

    /// The size of the batch that [`send`](Self::send) would take.
    pub fn next_size(&self) -> usize {
        let next = self.queue.iter().find(|batch| batch.state == State::Waiting);
        match next.map(|batch| &batch.body) {
            Some(Body::Unstamped(rope)) => rope.len(),
            Some(Body::Stamped(pieces)) => pieces.iter().map(Bytes::len).sum(),
            Some(Body::Packing(_)) | None => 0,
        }
    }

    fn window(&self, max_in_flight: usize) -> usize {
        match self.flow {
            Flow::Waiting => 0,
            Flow::Flowing { .. } if !self.gap => max_in_flight,
            _ => 1,
        }
    }

    /// Takes the next batch for a request, when [`can_send`](Self::can_send) holds. `identity` is
    /// the first stamp of an idempotent producer.
    pub fn send(
        &mut self,
        (identity, is_transactional): (Option<Stamp>, bool),
        pool: &Pool,
        ledger: &mut Ledger,
        now: Instant,
    ) -> Result<(u64, Vec<Bytes>), NeedsProducerId> {
        let index =
            self.queue.iter().position(|batch| batch.state == State::Waiting).expect("a batch can be sent");
        if self.in_flight == 0
            && matches!(self.flow, Flow::Flowing { acknowledged_at } if now - acknowledged_at > CONFIDENCE)
        {
            self.flow = Flow::Probing;
        }
        if let Some(identity) = identity {
            if is_transactional {
                if self.next.take_if(|next| Stamp { sequence: 0, ..*next } != identity).is_some() {
                    (self.gap, self.flow) = (false, Flow::Probing);
                }
                if self.gap {
                    return Err(NeedsProducerId);
                }
            } else if self.gap && !self.queue[index].uncertain {
                self.start_epoch(identity, pool, ledger)?;
            }
            let (batch, next) = (&mut self.queue[index], self.next.get_or_insert(identity));
            if batch.stamp.is_none() {
                batch.stamp = Some(*next);
                next.sequence = next_sequence(next.sequence, batch.count);
            }
        }
        (self.in_flight, self.sent_to) = (self.in_flight + 1, self.leader);
        let batch = &mut self.queue[index];
        batch.state = State::InFlight;
        Ok((batch.serial, batch.wire_bytes(is_transactional)))
    }

    fn start_epoch(
        &mut self,
        identity: Stamp,
        pool: &Pool,
        ledger: &mut Ledger,
    ) -> Result<(), NeedsProducerId> {
        let last = self.next.unwrap_or(identity);
        self.next = Some(match last.epoch.checked_add(1) {
            Some(epoch) => Stamp { epoch, sequence: 0, ..last },
            None if last.producer_id == identity.producer_id => return Err(NeedsProducerId),
            None => identity,
        });
        ledger.surroundings.reached(Branch::EpochBumped);
        let error = Error::broker(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER, &self.home.name, None);
        while let Some(batch) =
            self.queue.iter().position(|batch| batch.uncertain).and_then(|at| self.queue.remove(at))
        {
            ledger.surroundings.reached(Branch::BatchStranded);
            ledger.fail(&self.home, batch, error.clone());
        }
        self.queue.iter_mut().for_each(|batch| batch.unstamp(pool));
        (self.gap, self.flow) = (false, Flow::Probing);
        Ok(())
    }

    pub fn handle_response(
        &mut self,
        serial: u64,
        response: Response,
        ledger: &mut Ledger,
        now: Instant,
    ) -> Sequel {
        self.in_flight -= 1;
        match (self.position(serial), response) {
            (None, _) => Sequel::None,
            (Some(index), Response::Stored { base_offset, append_time }) => {
                self.handle_stored(index, base_offset, append_time, ledger, now);
                Sequel::None
            }
            (Some(index), Response::Failed { error, certain }) => {
                self.handle_error(index, error, certain, ledger)
            }
        }
    }

    fn handle_stored(
        &mut self,
        index: usize,
        base_offset: Option<i64>,
        append_time: Option<i64>,
        ledger: &mut Ledger,
        now: Instant,
    ) {
        let Some(batch) = self.queue.remove(index) else { return };
        // For a batch that it recognises as a retry, a broker gives the batch's own time as the append time.
        let is_retry = batch.uncertain && append_time == Some(batch.header().max_timestamp);
        let append_time = append_time.filter(|_| !is_retry);
        if index == 0 {
            (self.failures, self.obstacle) = (0, None);
            if batch.stamp.is_some() && self.flow != Flow::Waiting {
                self.flow = Flow::Flowing { acknowledged_at: now };
            }
        }
        ledger.store(&self.home, batch, base_offset, append_time);
        self.fail_overtaken(index, ledger);
    }

    /// Of the first `count` batches, fails those that are known not to be stored. A retry of the others
    /// is recognised, or refused for its sequence.
    fn fail_overtaken(&mut self, count: usize, ledger: &mut Ledger) {
        let mut kept = 0;
        for _ in 0..count {
            if self.queue[kept].uncertain || self.queue[kept].state == State::InFlight {
                kept += 1;
            } else if let Some(batch) = self.queue.remove(kept) {
                let words = "later records were stored first, by a broker that did not know the producer";
                let error =
                    Error::broker(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER, &self.home.name, Some(words));
                ledger.surroundings.reached(Branch::BatchOvertaken);
                ledger.fail(&self.home, batch, error);
            }
        }
    }

    fn handle_error(&mut self, index: usize, error: Error, certain: bool, ledger: &mut Ledger) -> Sequel {
        let batch = &mut self.queue[index];
        (batch.state, batch.uncertain) = (State::Waiting, batch.uncertain || !certain);
        if index > 0 {
            return Sequel::None;
        }
        self.obstacle = Some(error.clone());
        self.flow = if self.flow == Flow::Waiting { Flow::Waiting } else { Flow::Probing };
        let code = error.code().unwrap_or_default();
        if batch.stamp.is_some() && is_sequence_error(code) {
            self.gap = true;
            if batch.uncertain {
                ledger.surroundings.reached(Branch::BatchStranded);
                self.fail_first(1, &error, ledger);
                return Sequel::None;
            }
            return self.wait();
        }
        if is_about_contents(code) {
            return self
                .queue
                .pop_front()
                .map_or(Sequel::None, |batch| Sequel::Refused(Box::new(batch), error));
        }
        if error.is_retriable() {
            // A leader that has been replaced since is no reason to keep the new one waiting.
            return if self.sent_to == self.leader { self.wait() } else { Sequel::None };
        }
        ledger.surroundings.reached(Branch::BatchRefused);
        self.fail_first(1, &error, ledger);
        Sequel::None
    }

    /// Puts the parts of a refused batch where it was. `gap` says that they do not add up to it.
    pub fn put_back(&mut self, parts: impl DoubleEndedIterator<Item = Batch>, gap: bool) {
        parts.rev().for_each(|batch| self.queue.push_front(batch));
        self.gap |= gap && self.next.is_some();
    }

    fn wait(&mut self) -> Sequel {
        (self.flow, self.failures) = (Flow::Waiting, self.failures.saturating_add(1));
        Sequel::Wait(self.failures)
    }

    pub fn end_wait(&mut self) {
        if self.flow == Flow::Waiting {
            self.flow = Flow::Probing;
        }
    }

    /// `new_log` says that the topic was made again, and so has no memory of this producer.
    pub fn set_leader(&mut self, leader: Option<NodeId>, new_log: bool) {
        if leader != std::mem::replace(&mut self.leader, leader) || new_log {
            (self.flow, self.failures) = (Flow::Probing, 0);
            self.gap |= new_log && self.next.is_some();
        }
    }

    /// Fails batches from the front for as long as `fails` holds, in flight or not.
    pub fn fail_while(&mut self, fails: impl Fn(Opened) -> bool, error: &Error, ledger: &mut Ledger) {
        let count = self.queue.iter().take_while(|batch| fails(batch.opened)).count();
        self.fail_first(count, error, ledger);
    }

    fn fail_first(&mut self, count: usize, error: &Error, ledger: &mut Ledger) {
        for batch in self.queue.drain(..count) {
            self.gap |= batch.stamp.is_some();
            ledger.fail(&self.home, batch, error.clone());
        }
    }

    fn position(&self, serial: u64) -> Option<usize> {
        self.queue.iter().position(|batch| batch.serial == serial)
    }
}

fn is_sequence_error(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER
            | ErrorCode::UNKNOWN_PRODUCER_ID
            | ErrorCode::INVALID_PRODUCER_EPOCH
    )
}

/// Before 2.4, a record that failed validation was called corrupt.
fn is_about_contents(code: ErrorCode) -> bool {
    use ErrorCode as Code;
    matches!(
        code,
        Code::MESSAGE_TOO_LARGE
            | Code::RECORD_LIST_TOO_LARGE
            | Code::INVALID_RECORD
            | Code::INVALID_TIMESTAMP
            | Code::CORRUPT_MESSAGE
    )
}

/// Whether a broker gives this code only before it appends. A leader can lose its partition after
/// appending, so even `NOT_LEADER_OR_FOLLOWER` is no such code.
pub(super) fn is_refusal(code: ErrorCode) -> bool {
    use ErrorCode as Code;
    let before_append = [
        Code::NOT_ENOUGH_REPLICAS,
        Code::TOPIC_AUTHORIZATION_FAILED,
        Code::CLUSTER_AUTHORIZATION_FAILED,
        Code::INVALID_TOPIC_EXCEPTION,
        Code::INVALID_REQUIRED_ACKS,
        Code::UNSUPPORTED_FOR_MESSAGE_FORMAT,
        Code::UNSUPPORTED_COMPRESSION_TYPE,
        Code::UNKNOWN_TOPIC_ID,
    ];
    is_sequence_error(code) || is_about_contents(code) || before_append.contains(&code)
}
