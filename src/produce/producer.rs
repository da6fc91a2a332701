//! The producer's handle.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::inbox::{Inbox, Notice, Phase};
use super::lane::TopicLanes;
use super::settings::Settings;
use super::{FlushError, Partitioner, Topic};
use crate::base::{Buffer, LARGEST_SEGMENT, Pending, Pool, Surroundings, Tether, lock, pending};

const USUAL_BUDGET: usize = 12 << 20;
const LARGEST_BUDGET: usize = 28 << 20;
const BUDGET_PER_PARTITION: usize = 32 << 10;

/// What a producer's handles and its sender share.
pub(super) struct Shared {
    pub settings: Settings,
    pub surroundings: Surroundings,
    pub pool: Pool,
    pub inbox: Arc<Inbox>,
    /// The size of a piece of a batch, at which every partition can have several within the budget.
    segment_bytes: AtomicUsize,
    topics: Mutex<BTreeMap<Arc<str>, Arc<TopicLanes>>>,
    /// How many awaited sends are under way, and whether the last to begin had company.
    sending: (AtomicUsize, AtomicBool),
}

/// Counts an awaited send for as long as it lives.
pub(crate) struct Sending<'a> {
    count: &'a AtomicUsize,
    /// Whether no other is likely to come and share its request.
    pub is_alone: bool,
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
    }
}

impl Shared {
    pub fn new(settings: Settings, surroundings: Surroundings) -> Arc<Self> {
        let (pool, inbox) = (
            Pool::with_budget(settings.buffer_bytes.unwrap_or(USUAL_BUDGET)),
            Inbox::new(surroundings.signal.clone()),
        );
        Arc::new(Self {
            settings,
            surroundings,
            pool,
            inbox,
            segment_bytes: LARGEST_SEGMENT.into(),
            topics: Mutex::default(),
            sending: Default::default(),
        })
    }

    pub fn flush(&self) -> Pending<(), FlushError> {
        let (reply, flushed) = pending();
        self.inbox.post(Notice::Flush(reply));
        flushed
    }

    pub fn begin_sending(&self) -> Sending<'_> {
        let (count, had_company) = &self.sending;
        let has_company = count.fetch_add(1, Relaxed) > 0;
        Sending { count, is_alone: !had_company.swap(has_company, Relaxed) && !has_company }
    }

    /// No partition may hold more than this, so that one with no leader does not stop the others.
    pub fn partition_share(&self) -> usize {
        self.settings.buffer_bytes.unwrap_or(USUAL_BUDGET).div_ceil(2)
    }

    /// Suits the default budget to the number of partitions in use.
    pub fn fit_budget(&self, partitions: usize) {
        let default = partitions.saturating_mul(BUDGET_PER_PARTITION).clamp(USUAL_BUDGET, LARGEST_BUDGET);
        let budget = self.settings.buffer_bytes.unwrap_or(default);
        self.pool.set_budget(budget);
        self.segment_bytes
            .store(1 << (budget / 4 / partitions.max(1)).clamp(1 << 10, LARGEST_SEGMENT).ilog2(), Relaxed);
    }

    /// A piece for a batch that is expected to reach `expected` bytes, with room for `needed`.
    pub fn take_segment(&self, needed: usize, expected: usize) -> Buffer {
        let largest = self.segment_bytes.load(Relaxed).max((needed * 8).next_power_of_two());
        let size = if largest > LARGEST_SEGMENT {
            needed
        } else {
            expected.max(needed).next_power_of_two().min(largest)
        };
        self.pool.take(size)
    }

    /// Moves messages with no key on from a partition whose batch has ended.
    pub fn unstick(&self, topic: &TopicLanes, partition: usize) {
        if !matches!(self.settings.partitioner, Partitioner::RoundRobin | Partitioner::Random) {
            topic.unstick(partition);
        }
    }
}

/// Sends records to any number of topics, with one set of settings and one memory budget.
///
/// Clones share everything. Records for one partition are stored in the order in which they were
/// queued. When the last handle is dropped, what is queued is still sent.
///
/// ```
/// # use kafka_sansio::{Compression, Message, NewTopic};
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// # let client = kafka_sansio::tokio::connect(broker.bootstrap()).await?;
/// # client.create_topic(NewTopic::new("clicks")).await?;
/// let producer = client.producer().compression(Compression::Lz4).build()?;
/// let clicks = producer.topic("clicks");
/// for page in ["/", "/cart"] {
///     clicks.enqueue(Message::new(page)).await?;
/// }
/// producer.flush().await?; // Fails if any record did.
/// # client.close().await?; Ok(()) }
/// ```
#[derive(Clone)]
pub struct Producer {
    pub(super) shared: Arc<Shared>,
    pub(super) _tether: Arc<Tether>,
}

impl Producer {
    /// The handle for sending to one topic. Keep it: finding it again takes a lock. A name that is
    /// invalid, or not a topic's, is reported by the first send.
    pub fn topic(&self, name: impl AsRef<str>) -> Topic {
        let mut topics = lock(&self.shared.topics);
        let (lanes, _wake) = match topics.get(name.as_ref()) {
            Some(lanes) => (lanes.clone(), None),
            None => {
                let lanes = Arc::new(TopicLanes::new(
                    name.as_ref().into(),
                    topics.len(),
                    self.shared.settings.batch_bytes,
                ));
                topics.insert(lanes.name.clone(), lanes.clone());
                (lanes.clone(), self.shared.inbox.post(Notice::Topic(lanes)))
            }
        };
        drop(topics);
        Topic::new(self.clone(), lanes)
    }

    /// Waits until every record queued before this call is stored or has failed.
    ///
    /// It fails if any record has failed since the last flush without its ticket giving the error to
    /// someone. A failure is reported once, so tasks that must each know about their own records
    /// should keep their tickets, or have a producer each.
    pub fn flush(&self) -> Pending<(), FlushError> {
        self.shared.flush()
    }

    /// Takes no more records, then [flushes](Self::flush). Whatever is left after the client's
    /// [`close_timeout`](crate::Config::close_timeout) fails. Closing again does nothing.
    pub fn close(&self) -> Pending<(), FlushError> {
        let (reply, closed) = pending();
        let refused = self.shared.inbox.post(Notice::Close(reply)).is_none();
        if refused && self.shared.inbox.phase() == Phase::Closed { Pending::ready(Ok(())) } else { closed }
    }

    /// How much of the [budget](crate::ProducerBuilder::buffer_bytes) is in use.
    pub fn buffered_bytes(&self) -> usize {
        self.shared.pool.lent()
    }
}

impl fmt::Debug for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Producer").field(&self.shared.settings).finish()
    }
}
