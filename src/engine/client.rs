//! The client's handle.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::Partition;
use super::config::Presets;
use crate::admin::{self, Admin, ClusterDescription, NewTopic, TopicDescription};
use crate::base::{
    ClientEvents, Error, Mailbox, Pending, Reply, Stats, Tether, TopicPartition, check_topic_name, pending,
};
use crate::cluster::{Cluster, Isolation, Letter, ListOffsets, Query, Router, TimedOffset};
use crate::fetch::{self, ConsumerBuilder, Fetcher};
use crate::produce::{FlushError, Producer, ProducerBuilder, Sender};
use crate::record::Watermarks;
use crate::share::{ShareConsumerBuilder, Sharer};

/// The engine's mailboxes.
#[derive(Clone)]
pub(super) struct Post {
    pub tasks: Mailbox<Letter>,
    pub stats: Mailbox<Reply<Stats>>,
    pub senders: Mailbox<Sender>,
    pub fetchers: Mailbox<Fetcher>,
    pub sharers: Mailbox<Sharer>,
    pub closes: Mailbox<Reply<(), FlushError>>,
    /// Whether the engine has stopped because it was closed.
    pub closed: Arc<AtomicBool>,
}

/// A connection to one cluster. It makes producers and consumers, and manages topics.
///
/// Clones share everything, and can be used from any thread. The same handle serves async code and a
/// bare event loop, because each operation gives a [`Pending`]. Call [`close`](Self::close) before
/// the program ends: it sends what is queued and reports what failed.
///
/// ```
/// use kafka_sansio::{Message, NewTopic};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// let client = kafka_sansio::tokio::connect(broker.bootstrap()).await?;
/// client.create_topic(NewTopic::new("orders").partitions(3)).await?;
/// assert_eq!(client.describe_topic("orders").await?.partitions.len(), 3);
/// client.close().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    post: Post,
    tether: Arc<Tether>,
    presets: Arc<Presets>,
    /// The producer of the handles that [`partition`](Self::partition) gives.
    appender: Arc<OnceLock<Result<Producer, Error>>>,
}

impl Client {
    pub(super) fn new(post: Post, tether: Arc<Tether>, presets: Arc<Presets>) -> Self {
        Self { post, tether, presets, appender: Arc::default() }
    }

    /// Ends once the cluster has answered. The `connect` functions have waited for it already.
    pub fn ready(&self) -> Pending<()> {
        self.start(|_, router, reply| router.when_connected(|connected, _, _| reply.send(connected)))
    }

    /// Starts setting up a producer.
    pub fn producer(&self) -> ProducerBuilder {
        ProducerBuilder::new(self.presets.producer.clone(), self.tether.clone(), self.post.senders.clone())
    }

    /// Starts setting up a consumer.
    pub fn consumer(&self) -> ConsumerBuilder {
        ConsumerBuilder::new(
            self.presets.consumer.clone(),
            self.presets.group.clone(),
            self.tether.clone(),
            self.post.fetchers.clone(),
        )
    }

    /// Starts setting up a member of a share group, which needs Kafka 4.1.
    pub fn share_consumer(&self, group: impl AsRef<str>) -> ShareConsumerBuilder {
        ShareConsumerBuilder::new(group.as_ref().into(), self.tether.clone(), self.post.sharers.clone())
    }

    /// A handle on one partition, for use as a log. It appends outside any transaction, with the settings that
    /// [`producer`](Self::producer) starts from; for others, see [`Partition::with_producer`].
    pub fn partition(&self, partition: impl Into<TopicPartition>) -> Result<Partition, Error> {
        let build = || {
            let settings =
                crate::produce::Settings { transactional_id: None, ..self.presets.producer.clone() };
            ProducerBuilder::new(settings, self.tether.clone(), self.post.senders.clone()).build()
        };
        let producer = self.appender.get_or_init(build).as_ref().map_err(Error::clone)?;
        Partition::new(self.clone(), producer, partition.into())
    }

    /// What happens in the background, such as all brokers being down.
    pub fn events(&self) -> ClientEvents {
        self.tether.surroundings.events.subscribe()
    }

    /// What it has sent, fetched and retried, what is queued, and how far its consumers lag. No broker is asked.
    pub fn stats(&self) -> Pending<Stats> {
        let (reply, stats) = pending();
        self.post.stats.post(reply);
        stats
    }

    /// Manages the cluster, beyond the everyday calls below.
    pub fn admin(&self) -> Admin {
        Admin::new(self.post.tasks.clone(), self.tether.clone())
    }

    /// The cluster's id and brokers.
    pub fn describe_cluster(&self) -> Pending<ClusterDescription> {
        self.admin().run(admin::describe_cluster())
    }

    /// Every topic that this client may see, in order of name.
    pub fn list_topics(&self) -> Pending<Vec<TopicDescription>> {
        self.admin().run(admin::list_topics())
    }

    /// A topic's partitions, with their leaders and replicas. If it is missing, the error is
    /// [`Error::UnknownTopic`], and comes at once.
    pub fn describe_topic(&self, name: impl AsRef<str>) -> Pending<TopicDescription> {
        self.admin().run(admin::describe_topic(name.as_ref()))
    }

    /// Creates a topic, and ends when its partitions have leaders. If it exists, the error's
    /// [code](Error::code) is `TOPIC_ALREADY_EXISTS`.
    pub fn create_topic(&self, topic: NewTopic) -> Pending<()> {
        self.admin().run(admin::create_topic(topic))
    }

    /// Deletes a topic with all its records.
    pub fn delete_topic(&self, name: impl AsRef<str>) -> Pending<()> {
        self.admin().run(admin::delete_topic(name.as_ref()))
    }

    /// The ends of a partition's log, from its leader.
    pub fn watermarks(&self, partition: impl Into<TopicPartition>) -> Pending<Watermarks> {
        let partition = partition.into();
        self.start_for(&partition.topic.clone(), |_, _, router, reply| {
            fetch::watermarks(partition, router, |ends| reply.send(ends))
        })
    }

    /// For each of a topic's partitions, in order, the first committed record at or after a time in
    /// milliseconds since 1970. It is `None` where there is no such record.
    pub fn offsets_for_time(
        &self,
        topic: impl AsRef<str>,
        unix_millis: i64,
    ) -> Pending<Vec<Option<TimedOffset>>> {
        self.start_for(topic.as_ref(), move |topic, _, router, reply| {
            router.count_partitions(topic.clone(), move |count, _, router| match count {
                Err(error) => reply.send(Err(error)),
                Ok(count) => {
                    let times = (0..count as i32)
                        .map(|partition| (TopicPartition::new(topic.clone(), partition), unix_millis));
                    offsets_for_times(times.collect(), router, reply);
                }
            });
        })
    }

    /// As [`offsets_for_time`](Self::offsets_for_time), for any partitions, each with its own time.
    /// The results are in the same order.
    pub fn offsets_for_times<P: Into<TopicPartition>>(
        &self,
        times: impl IntoIterator<Item = (P, i64)>,
    ) -> Pending<Vec<Option<TimedOffset>>> {
        let times: Vec<(TopicPartition, _)> =
            times.into_iter().map(|(partition, time)| (partition.into(), time)).collect();
        match times.iter().try_for_each(|(partition, _)| check_topic_name(&partition.topic)) {
            Ok(()) => self.start(|_, router, reply| offsets_for_times(times, router, reply)),
            Err(error) => Pending::ready(Err(error)),
        }
    }

    /// Closes every producer, then every consumer, which commits and leaves its group, then the connections.
    ///
    /// Queued records and operations under way have [`close_timeout`](crate::Config::close_timeout)
    /// to finish. It fails if any record was not delivered and no ticket or flush has said so, in
    /// which case no marks are committed, or if a commit fails. Closing again does nothing.
    pub fn close(&self) -> Pending<(), FlushError> {
        let (reply, closed) = pending();
        let refused = !self.post.closes.post(reply);
        if refused && self.post.closed.load(Ordering::SeqCst) { Pending::ready(Ok(())) } else { closed }
    }

    pub(super) fn start<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Cluster, &mut Router, Reply<T>) + Send + 'static,
    ) -> Pending<T> {
        self.post.tasks.start(task)
    }

    fn start_for<T: Send + 'static>(
        &self,
        topic: &str,
        task: impl FnOnce(Arc<str>, &mut Cluster, &mut Router, Reply<T>) + Send + 'static,
    ) -> Pending<T> {
        let name = topic.into();
        match check_topic_name(topic) {
            Ok(()) => self.start(|cluster, router, reply| task(name, cluster, router, reply)),
            Err(error) => Pending::ready(Err(error)),
        }
    }
}

fn offsets_for_times(
    times: Vec<(TopicPartition, i64)>,
    router: &mut Router,
    reply: Reply<Vec<Option<TimedOffset>>>,
) {
    let queries = times.into_iter().map(|(partition, time)| (partition, Query::Time(time))).collect();
    router.call(ListOffsets { isolation: Isolation::ReadCommitted, queries }, |found, _, _| {
        reply.send(found.into_iter().collect())
    });
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}
