//! Sending to one topic: the path that every record takes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use super::delivery::Promise;
use super::inbox::{Notice, Wake};
use super::lane::{Filling, Lane, LaneState, TopicLanes};
use super::partitioner::Choice;
use super::producer::{Sending, Shared};
use super::transaction::Command;
use super::{Delivery, Key, Producer};
use crate::base::{Error, Host, Limiter, Pending, Place, Pool, Rope, check_topic_name, lock, pending};
use crate::record::{BatchBuilder, Message};

/// Sends records to one topic. It is cheap to clone, and can be used from any thread.
///
/// | Call | Waits for | Gives |
/// |---|---|---|
/// | [`send`](Self::send) | the broker's acknowledgement | where the record is stored |
/// | [`enqueue`](Self::enqueue) | room in the buffer | nothing; a flush reports failures |
/// | [`enqueue_with_ticket`](Self::enqueue_with_ticket) | room in the buffer | a ticket for the result |
/// | [`enqueue_all`](Self::enqueue_all) | room in the buffer | a count |
/// | [`try_enqueue`](Self::try_enqueue) | nothing | why not, if it cannot |
#[derive(Clone)]
pub struct Topic {
    producer: Producer,
    lanes: Arc<TopicLanes>,
    /// The look-ups that calls which do not wait have started, by partition.
    finding: Arc<Mutex<BTreeMap<i32, Pending<()>>>>,
}

/// Why something was not queued.
pub(crate) enum Refusal {
    Full,
    /// The topic is not known to have this partition.
    Unknown(i32),
    Failed(Box<Error>),
}

/// Messages that are to be stored together, encoded and waiting for room.
pub(crate) struct WholeBatch {
    builder: Option<BatchBuilder>,
    pub count: usize,
}

impl From<Error> for Refusal {
    #[cold]
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

impl Topic {
    pub(super) fn new(producer: Producer, lanes: Arc<TopicLanes>) -> Self {
        Self { producer, lanes, finding: Arc::default() }
    }

    /// The topic's name.
    pub fn name(&self) -> &str {
        &self.lanes.name
    }

    /// The producer that this topic sends through.
    pub fn producer(&self) -> &Producer {
        &self.producer
    }

    /// Waits until the topic's partitions are known, after which [`try_enqueue`](Self::try_enqueue)
    /// does not fail with [`Error::NotReady`]. Calls that wait have no need of it.
    pub fn ready(&self) -> Pending<()> {
        self.find(0)
    }

    /// Queues a message if that takes no waiting.
    ///
    /// After [`Error::Full`] or [`Error::NotReady`], try again when the engine has had a turn.
    #[inline]
    pub fn try_enqueue(&self, message: &Message<'_>) -> Result<(), Error> {
        self.without_waiting(|| self.offer_at(message, None))
    }

    /// As [`try_enqueue`](Self::try_enqueue), and gives a ticket for the record's own result.
    #[inline]
    pub fn try_enqueue_with_ticket(&self, message: &Message<'_>) -> Result<Delivery, Error> {
        self.without_waiting(|| self.offer_one(message))
    }

    #[inline]
    pub(crate) fn offer_one(&self, message: &Message<'_>) -> Result<Delivery, Refusal> {
        self.offer(message, None, Promise::ticket)
    }

    /// Offers a message with no ticket. `now` saves reading the clock.
    #[inline]
    pub(crate) fn offer_at(&self, message: &Message<'_>, now: Option<i64>) -> Result<(), Refusal> {
        self.offer(message, now, |_, _, _| ())
    }

    #[inline]
    pub(crate) fn without_waiting<T>(
        &self,
        mut offer: impl FnMut() -> Result<T, Refusal>,
    ) -> Result<T, Error> {
        loop {
            match offer() {
                Ok(queued) => return Ok(queued),
                Err(Refusal::Full) => return Err(Error::Full),
                Err(Refusal::Failed(error)) => return Err(*error),
                Err(Refusal::Unknown(partition)) => {
                    let mut finding = lock(&self.finding);
                    let found = finding.entry(partition).or_insert_with(|| self.find(partition)).try_take();
                    let found = found.ok_or(Error::NotReady)?;
                    finding.remove(&partition);
                    found.map_err(|error| self.spoil(error))?;
                }
            }
        }
    }

    /// Makes an offer, and has the caller woken when the buffer may have room for it.
    pub(crate) fn poll_offer<T>(
        &self,
        place: &mut Place,
        cx: &Context<'_>,
        offer: impl FnOnce() -> Result<T, Refusal>,
    ) -> Poll<Result<T, Refusal>> {
        self.shared().pool.register(place, cx);
        match offer() {
            Err(Refusal::Full) => Poll::Pending,
            result => Poll::Ready(result),
        }
    }

    pub(crate) fn find(&self, partition: i32) -> Pending<()> {
        let is_index = Error::require(partition >= 0, "partition", "partitions are numbered from 0");
        if let Err(error) = check_topic_name(self.name()).and(is_index) {
            return Pending::ready(Err(error));
        }
        let (reply, found) = pending();
        self.shared().inbox.post(Notice::Find { topic: self.lanes.index, partition, reply });
        found
    }

    /// For a call that waits: it fails once another transaction has begun than the one that it was made in.
    pub(crate) fn transaction_check(&self) -> impl Fn() -> Result<(), Error> + Copy {
        let (inbox, is_transactional) =
            (&self.shared().inbox, self.shared().settings.transactional_id.is_some());
        let opened = is_transactional.then(|| inbox.opened());
        move || {
            if opened.is_none_or(|opened| opened == inbox.opened()) {
                Ok(())
            } else {
                Err(Error::NoTransaction)
            }
        }
    }

    pub(crate) fn begin_sending(&self) -> Sending<'_> {
        self.shared().begin_sending()
    }

    #[inline]
    pub(crate) fn host(&self) -> &dyn Host {
        &*self.shared().surroundings.host
    }

    /// Encodes a message into its partition's open batch. `ticket` is given the batch's promise,
    /// and the record's index and timestamp.
    #[inline]
    fn offer<T>(
        &self,
        message: &Message<'_>,
        now: Option<i64>,
        ticket: impl FnOnce(&Promise, usize, i64) -> T,
    ) -> Result<T, Refusal> {
        message.prefetch();
        let partition = self.partition_for(message)?;
        let (lane, size) = (self.lanes.lane(partition), message.size());
        lane.prefetch();
        let timestamp = message.timestamp.or(now).unwrap_or_else(|| self.host().unix_millis());
        let mut state = lock(&lane.state);
        if let Some(open) = &mut state.open {
            let (measure, index) = (open.builder.measure(size, timestamp), open.builder.count());
            if measure.batch_size < open.room
                && index + 1 < self.shared().settings.batch_records
                && timestamp >= -1
            {
                open.builder.push(message, measure);
                return Ok(ticket(&open.promise, index, timestamp));
            }
        }
        let mut wakes = [None, None];
        let queued = self.push_slowly(message, timestamp, (partition, lane, &mut state), &mut wakes);
        let queued = queued.map(|(promise, index)| ticket(promise, index, timestamp));
        drop(state);
        queued
    }

    #[inline(always)]
    fn partition_for(&self, message: &Message<'_>) -> Result<usize, Refusal> {
        let partitions = self.lanes.partitions();
        let count = partitions.get();
        if count == 0 {
            return Err(Refusal::Unknown(message.partition.unwrap_or(0)));
        }
        match self.shared().settings.partitioner.choose(&self.lanes.name, message, partitions) {
            Choice::Exactly(partition) if (partition as usize) < count => Ok(partition as usize),
            Choice::Exactly(partition) => Err(Refusal::Unknown(partition)),
            choice => Ok(self.lanes.any_partition(&choice, count, self.shared().partition_share())),
        }
    }

    /// For a record that opens a batch, fills it, or needs it to grow.
    #[inline(never)]
    fn push_slowly<'a, 'b>(
        &'a self,
        message: &Message<'_>,
        timestamp: i64,
        (partition, lane, state): (usize, &Lane, &'b mut LaneState),
        [opened, filled]: &mut [Option<Wake<'a>>; 2],
    ) -> Result<(&'b Promise, usize), Refusal> {
        let (shared, key, size) = (self.shared(), self.key(partition), message.size());
        let alone = BatchBuilder::size_alone(size);
        self.check(alone, timestamp)?;
        let limit = self.lanes.batch_bytes.load(Relaxed).min(shared.settings.max_record_bytes);
        if state.open.as_ref().is_some_and(|open| open.builder.measure(size, timestamp).batch_size > limit) {
            *filled = self.close_open(key, state);
        }
        let open = match &mut state.open {
            Some(open) => open,
            empty => {
                self.admit(lane, opened)?;
                *opened = Some(shared.inbox.post(Notice::Opened(key)).ok_or_else(|| shared.inbox.refusal())?);
                let first = shared.take_segment(alone, state.usual_size);
                empty.insert(self.start_batch(key, BatchBuilder::new(first, timestamp)))
            }
        };
        let (measure, index) = (open.builder.measure(size, timestamp), open.builder.count());
        let rope = open.builder.rope();
        if measure.batch_size > rope.capacity() {
            self.admit(lane, opened)?;
            let piece = shared.take_segment(measure.batch_size - rope.len(), rope.len());
            lane.held.fetch_add(piece.charge(), Relaxed);
            rope.push(piece);
        }
        open.room = rope.capacity().min(limit);
        open.builder.push(message, measure);
        if measure.batch_size >= limit || index + 1 >= shared.settings.batch_records {
            *filled = self.close_open(key, state);
        }
        let batch =
            state.open.as_ref().or(state.full.last()).expect("the record has just been put in a batch");
        Ok((&batch.promise, index))
    }

    /// Encodes messages as one batch, which is never split or joined to another.
    pub(crate) fn encode_whole<'a>(
        &self,
        messages: impl IntoIterator<Item = Message<'a>>,
    ) -> Result<WholeBatch, Error> {
        let (now, outside_budget) = (self.host().unix_millis(), Pool::keeping(0));
        let mut builder: Option<BatchBuilder> = None;
        for message in messages {
            let (size, timestamp) = (message.size(), message.timestamp.unwrap_or(now));
            let measure = builder.as_ref().map(|builder| builder.measure(size, timestamp).batch_size);
            self.check(measure.unwrap_or(BatchBuilder::size_alone(size)), timestamp)?;
            builder = Some(BatchBuilder::add(builder, &message, now, &outside_budget));
        }
        let count = builder.as_ref().map_or(0, BatchBuilder::count);
        Error::require(count > 0, "batch", "it has no messages")?;
        Ok(WholeBatch { builder, count })
    }

    /// Queues a batch behind whatever the partition has. The ticket is that of its first record.
    pub(crate) fn offer_whole(&self, partition: i32, batch: &mut WholeBatch) -> Result<Delivery, Refusal> {
        if partition as usize >= self.lanes.count() {
            return Err(Refusal::Unknown(partition));
        }
        let (key, lane) = (self.key(partition as usize), self.lanes.lane(partition as usize));
        let mut wake = None;
        let mut state = lock(&lane.state);
        self.admit(lane, &mut wake)?;
        wake.replace(
            self.shared().inbox.post(Notice::Filled(key)).ok_or_else(|| self.shared().inbox.refusal())?,
        );
        let mut builder = batch.builder.take().ok_or(Error::Closed)?;
        *builder.rope() = Rope::copy(builder.rope().pieces(), &self.shared().pool);
        let timestamp = builder.base_timestamp();
        let filling = Filling { whole: true, ..self.start_batch(key, builder) };
        let ticket = filling.promise.ticket(0, timestamp);
        state.close_open();
        state.full.push(filling);
        Ok(ticket)
    }

    fn check(&self, size: usize, timestamp: i64) -> Result<(), Error> {
        let limit = self.shared().settings.max_record_bytes;
        if size > limit {
            return Err(self.spoil(Error::RecordTooLarge {
                size,
                limit: Some(limit),
                refused_by: Limiter::Producer,
            }));
        }
        Error::require(timestamp >= -1, "timestamp", "it is before 1970").map_err(|error| self.spoil(error))
    }

    /// A transaction must not be committed without a record that it was given.
    #[cold]
    pub(crate) fn spoil(&self, error: Error) -> Error {
        if self.shared().settings.transactional_id.is_some() {
            self.shared().inbox.post(Notice::Transaction(Command::Spoil(error.clone())));
        }
        error
    }

    /// Checks that the partition may take more memory.
    fn admit<'a>(&'a self, lane: &Lane, wake: &mut Option<Wake<'a>>) -> Result<(), Refusal> {
        let shared = self.shared();
        if lane.held.load(Relaxed) < shared.partition_share() && shared.pool.has_room() {
            return Ok(());
        }
        *wake = Some(shared.inbox.post(Notice::Pressed).ok_or_else(|| shared.inbox.refusal())?);
        Err(Refusal::Full)
    }

    fn start_batch(&self, key: Key, mut builder: BatchBuilder) -> Filling {
        self.lanes.lane(key.partition).held.fetch_add(builder.rope().charge(), Relaxed);
        Filling { builder, room: 0, promise: Promise::new(key, self.shared().inbox.clone()), whole: false }
    }

    /// A closing producer refuses the notice, but is sealing every batch anyway.
    fn close_open(&self, key: Key, state: &mut LaneState) -> Option<Wake<'_>> {
        state.close_open();
        self.shared().unstick(&self.lanes, key.partition);
        self.shared().inbox.post(Notice::Filled(key))
    }

    fn key(&self, partition: usize) -> Key {
        Key { topic: self.lanes.index, partition }
    }

    #[inline]
    fn shared(&self) -> &Shared {
        &self.producer.shared
    }
}

impl fmt::Debug for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Topic").field(&self.name()).finish()
    }
}
