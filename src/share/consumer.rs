//! The share consumer's handle, and what it shares with the engine.

use std::collections::VecDeque;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use super::batch::Haul;
use super::{ShareBatch, Sharer};
use crate::base::{
    Error, Mailbox, Malformed, Pending, Place, Reply, Surroundings, Tether, WaitList, check_name, lock,
    pending, poll_now,
};
use crate::group::Subscription;
use crate::record::{Decoder, MAX_INFLATED_BYTES};

pub(super) struct Shared {
    pub group: Arc<str>,
    pub surroundings: Surroundings,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Whether the application is waiting for records.
    pub is_wanted: bool,
    /// With none, a fetch takes whole batches.
    pub max_records: Option<usize>,
    pub hauls: VecDeque<Haul>,
    pub faults: VecDeque<Error>,
    pub requests: Vec<Request>,
    pub ended: Option<Result<(), Error>>,
    /// Whether the engine has let go of it, and takes no more requests.
    pub is_gone: bool,
    waiters: WaitList,
}

pub(super) enum Request {
    Renew(Arc<super::lot::Lot>, Reply<()>),
    Flush(Reply<()>),
    Close(Reply<()>),
}

impl Shared {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Changes the state, and wakes the handle.
    pub fn tell(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state();
        change(&mut state);
        WaitList::wake(state, |state| &mut state.waiters);
    }

    pub fn ask(&self, request: impl FnOnce(Reply<()>) -> Request) -> Pending<()> {
        let ((reply, result), mut state) = (pending(), self.state());
        if !state.is_gone {
            state.requests.push(request(reply));
        }
        drop(state);
        self.surroundings.signal.raise();
        result
    }
}

impl State {
    /// An error that is waiting already is not added again.
    pub fn fault(&mut self, error: Error) {
        if !self.faults.contains(&error) {
            self.faults.push_back(error);
        }
    }
}

/// Sets up a [`ShareConsumer`].
#[must_use]
pub struct ShareConsumerBuilder {
    group: Arc<str>,
    max_records: Option<usize>,
    max_inflated_bytes: usize,
    tether: Arc<Tether>,
    sharers: Mailbox<Sharer>,
}

impl ShareConsumerBuilder {
    pub(crate) fn new(group: Arc<str>, tether: Arc<Tether>, sharers: Mailbox<Sharer>) -> Self {
        Self { group, max_records: None, max_inflated_bytes: MAX_INFLATED_BYTES, tether, sharers }
    }

    /// The most records in a batch: as many as you can handle within the lock. By default it is 500, rounded up to
    /// whole batches as their producer made them, as it is before Kafka 4.2 in any case.
    pub fn max_records(self, records: usize) -> Self {
        Self { max_records: Some(records), ..self }
    }

    /// The most that one batch may decompress to. A larger one ends the consumer. The default is 128 MiB.
    pub fn max_inflated_bytes(self, bytes: usize) -> Self {
        Self { max_inflated_bytes: bytes, ..self }
    }

    /// Joins the group. The consumer is given once the topics are known to exist.
    pub fn subscribe(self, topics: impl IntoIterator<Item = impl AsRef<str>>) -> Pending<ShareConsumer> {
        let Self { group, max_records, max_inflated_bytes, tether, sharers } = self;
        let checked = check_name(&group, "group").and(Error::require(
            max_records != Some(0),
            "max_records",
            "it must be at least 1",
        ));
        let topics = match checked.and_then(|()| Subscription::of_names(topics)) {
            Ok(subscription) => subscription.topics().map(Arc::from).collect(),
            Err(error) => return Pending::ready(Err(error)),
        };
        let shared = Arc::new(Shared {
            group,
            surroundings: tether.surroundings.clone(),
            state: Mutex::new(State { max_records, ..State::default() }),
        });
        let ((reply, made), tether, decoder) = (pending(), tether.child(), Decoder::new(max_inflated_bytes));
        let handle = Arc::downgrade(&tether);
        let consumer =
            ShareConsumer { shared: shared.clone(), decoder, place: Place::default(), _tether: tether };
        sharers.post(Sharer::new(shared, topics, handle, (consumer, reply)));
        made
    }
}

/// A member of a share group, which takes records from a topic as from a queue.
///
/// Any number of members can share one partition. Each record is locked for the member that gets it, until that
/// answers or the lock expires, and each expiry uses up one of its deliveries. So nothing is fetched ahead.
///
/// ```
/// # use kafka_sansio::{ConfigResource, Message, NewTopic};
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// # let client = kafka_sansio::tokio::connect(broker.bootstrap()).await?;
/// # client.create_topic(NewTopic::new("jobs")).await?;
/// # client.producer().build()?.topic("jobs").send(Message::new("resize")).await?;
/// client.admin().set_configs(ConfigResource::Group("workers".into()), [("share.auto.offset.reset", "earliest")]).await?;
/// let mut consumer = client.share_consumer("workers").subscribe(["jobs"]).await?;
/// while let Some(batch) = consumer.next().await? {
///     for job in batch.iter() {
///         println!("{:?}, delivery {}", job.value(), job.delivery_count());
///         job.accept();
///     }
/// #   break;
/// }
/// # client.close().await?; Ok(()) }
/// ```
pub struct ShareConsumer {
    shared: Arc<Shared>,
    decoder: Decoder,
    place: Place,
    _tether: Arc<Tether>,
}

impl ShareConsumer {
    /// The next batch, if one has come. If not, one is asked for. Once the consumer is closed, it is [`Error::Closed`].
    pub fn try_next(&mut self) -> Result<Option<ShareBatch>, Error> {
        poll_now(|cx| self.poll_next(cx)).map(|batch| batch?.ok_or(Error::Closed)).transpose()
    }

    /// The next batch, or `None` once the consumer or its client is closed. Records are asked for from the first call
    /// until a batch is given.
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<ShareBatch>, Error>> {
        loop {
            let mut state = self.shared.state();
            if let Some(ended) = state.ended.clone().or_else(|| state.faults.pop_front().map(Err)) {
                state.is_wanted = false;
                return Poll::Ready(ended.map(|()| None));
            }
            let Some(haul) = state.hauls.pop_front() else {
                state.waiters.register(&mut self.place, cx);
                let was_wanted = std::mem::replace(&mut state.is_wanted, true);
                drop(state);
                if !was_wanted {
                    self.shared.surroundings.signal.raise();
                }
                return Poll::Pending;
            };
            state.is_wanted = false;
            drop(state);
            let batch = ShareBatch::decode(haul, self.shared.clone(), &mut self.decoder, |error| {
                let mut state = self.shared.state();
                match &error {
                    // These records are sound, and to go on would use up their deliveries.
                    Error::Unreadable {
                        problem: Malformed::CodecDisabled(_) | Malformed::InflatesTooFar { .. },
                        ..
                    } => {
                        state.ended.get_or_insert(Err(error));
                        drop(state);
                        self.shared.surroundings.signal.raise();
                    }
                    _ => state.fault(error),
                }
            });
            if !batch.is_empty() && self.shared.state().ended.is_none() {
                return Poll::Ready(Ok(Some(batch)));
            }
        }
    }

    /// Changes [`max_records`](ShareConsumerBuilder::max_records), from the next fetch on.
    pub fn set_max_records(&mut self, records: NonZeroUsize) {
        self.shared.state().max_records = Some(records.get());
    }

    /// Says that the application has stopped waiting.
    pub(crate) fn stop_asking(&self) {
        self.shared.state().is_wanted = false;
    }

    /// Waits until the brokers have the answers that have been given. It fails if any acceptance or rejection has
    /// failed since the last flush, in which case those records may be delivered again, and once the consumer has ended.
    pub fn flush(&self) -> Pending<()> {
        let ended = self.shared.state().ended.clone();
        ended.map_or_else(
            || self.shared.ask(Request::Flush),
            |ended| Pending::ready(ended.and(Err(Error::Closed))),
        )
    }

    /// [Flushes](Self::flush), releases every record that has no answer, and leaves the group. Dropping the consumer
    /// does the same in the background.
    pub fn close(&mut self) -> Pending<()> {
        if let State { is_gone: true, ended: Some(ended), .. } = &*self.shared.state() {
            return Pending::ready(ended.clone());
        }
        self.shared.tell(|state| _ = state.ended.get_or_insert(Ok(())));
        self.shared.ask(Request::Close)
    }
}

impl fmt::Debug for ShareConsumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ShareConsumer").field(&self.shared.group).finish()
    }
}

impl fmt::Debug for ShareConsumerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ShareConsumerBuilder").field(&self.group).finish()
    }
}
