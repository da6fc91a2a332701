//! A handle on one partition, for those who use it as a write-ahead log.

use std::fmt;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use super::Client;
use crate::admin::trim;
use crate::base::{Error, Pending, TopicPartition, check_topic_name, poll_now};
use crate::conn::Purpose;
use crate::fetch::{FetchLimits, FetchResult, fetch_once};
use crate::produce::{Delivery, Producer, Refusal, SendError, Topic, WholeBatch};
use crate::record::{Message, Watermarks};

/// The connections of all fetches that do not wait, and so cannot hold one another up for long.
const PROMPT_FETCHES: Purpose = Purpose::Fetch(0);

/// One partition: append to it, read from any offset, and trim it. Clones share everything.
///
/// ```
/// use kafka_sansio::{FetchLimits, Message, NewTopic};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// # let client = kafka_sansio::tokio::connect(broker.bootstrap()).await?;
/// # client.create_topic(NewTopic::new("wal")).await?;
/// let log = client.partition(("wal", 0))?;
/// let appended = log.append([Message::new("debit"), Message::new("credit")]).await?;
/// assert_eq!(appended.offsets, Some(0..2));
/// assert_eq!(log.fetch(1, FetchLimits::default()).await?.records().count(), 1);
/// assert_eq!(log.trim(2).await?, 2);
/// # client.close().await?; Ok(()) }
/// ```
#[derive(Clone)]
pub struct Partition {
    client: Client,
    name: TopicPartition,
    pub(crate) topic: Topic,
    /// The connections of this handle's fetches that wait.
    waiting_fetches: Arc<OnceLock<Purpose>>,
}

/// Where a batch was stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Appended {
    /// The records' offsets, in their order. It is `None` when [`Stored::offset`](crate::Stored::offset) is.
    pub offsets: Option<Range<i64>>,
    /// The batch's size as it was sent: after compression, and with its header.
    pub encoded_bytes: usize,
}

/// The ticket for a queued batch; see [`Delivery`].
#[derive(Debug)]
pub struct Append {
    first: Delivery,
    count: usize,
}

impl Partition {
    pub(super) fn new(client: Client, producer: &Producer, name: TopicPartition) -> Result<Self, Error> {
        check_topic_name(&name.topic)?;
        Error::require(name.partition >= 0, "partition", "partitions are numbered from 0")?;
        Ok(Self { client, topic: producer.topic(&name.topic), name, waiting_fetches: Arc::default() })
    }

    /// The same partition, appended to through `producer`: with its compression, for example.
    #[must_use]
    pub fn with_producer(self, producer: &Producer) -> Self {
        Self { topic: producer.topic(&self.name.topic), ..self }
    }

    /// The topic and the partition's index.
    pub fn topic_partition(&self) -> &TopicPartition {
        &self.name
    }

    /// Queues messages as one batch, if that takes no waiting; see [`append`](Self::append) and
    /// [`Topic::try_enqueue`].
    pub fn try_append<'a>(&self, messages: impl IntoIterator<Item = Message<'a>>) -> Result<Append, Error> {
        let mut batch = self.topic.encode_whole(messages)?;
        self.topic.without_waiting(|| self.offer(&mut batch))
    }

    pub(crate) fn offer(&self, batch: &mut WholeBatch) -> Result<Append, Refusal> {
        Ok(Append { first: self.topic.offer_whole(self.name.partition, batch)?, count: batch.count })
    }

    /// Fetches once, from `offset`. An offset outside the log is an [`Error::Partition`] that gives its ends.
    pub fn fetch(&self, offset: i64, limits: FetchLimits) -> Pending<FetchResult> {
        let (partition, waiting) = (self.name.clone(), self.waiting_fetches.clone());
        self.client.start(move |cluster, router, reply| {
            let purpose = if limits.waits() {
                *waiting.get_or_init(|| Purpose::Fetch(cluster.new_reader()))
            } else {
                PROMPT_FETCHES
            };
            fetch_once(partition, offset, limits, purpose, router, reply);
        })
    }

    /// The ends of the log, from its leader.
    pub fn watermarks(&self) -> Pending<Watermarks> {
        self.client.watermarks(&self.name)
    }

    /// Deletes the records before an offset, and gives the offset at which the log now starts.
    pub fn trim(&self, before: i64) -> Pending<i64> {
        self.client.admin().run(trim(self.name.clone(), before))
    }
}

impl fmt::Debug for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Partition").field(&self.name).finish()
    }
}

impl Append {
    /// The result, if there is one yet.
    pub fn try_result(&mut self) -> Option<Result<Appended, SendError>> {
        poll_now(|cx| Pin::new(self).poll(cx))
    }
}

impl Future for Append {
    type Output = Result<Appended, SendError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { first, count } = self.get_mut();
        first.poll_sized(*count, cx).map_ok(|(stored, encoded_bytes)| Appended {
            offsets: stored.offset.map(|first| first..first.saturating_add(*count as i64)),
            encoded_bytes,
        })
    }
}
