//! The client's handle.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::Partition;
use super::config::Presets;
use crate::admin::{
    self, ClusterDescription, ConfigResource, Describe, NewTopic, SetConfigs, TopicDescription,
};
use crate::base::{
    ClientEvents, Error, Mailbox, Pending, Reply, Tether, TopicPartition, check_name, check_topic_name,
    pending,
};
use crate::cluster::{Call, Cluster, Isolation, ListOffsets, Query, Router, TimedOffset};
use crate::fetch::{self, ConsumerBuilder, Fetcher};
use crate::group::{self, Committed, GroupDescription};
use crate::produce::{FlushError, Producer, ProducerBuilder, Sender};
use crate::record::Watermarks;
use crate::share::{ShareConsumerBuilder, Sharer};

pub(super) type Task = Box<dyn FnOnce(&mut Cluster, &mut Router) + Send>;

/// The engine's mailboxes.
#[derive(Clone)]
pub(super) struct Post {
    pub tasks: Mailbox<Task>,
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

    /// A handle on one partition, for use as a log. It appends with the default producer settings;
    /// for others, see [`Partition::with_producer`].
    pub fn partition(&self, partition: impl Into<TopicPartition>) -> Result<Partition, Error> {
        let producer =
            self.appender.get_or_init(|| self.producer().build()).as_ref().map_err(Error::clone)?;
        Partition::new(self.clone(), producer, partition.into())
    }

    /// What happens in the background, such as all brokers being down.
    pub fn events(&self) -> ClientEvents {
        self.tether.surroundings.events.subscribe()
    }

    /// The cluster's id and brokers.
    pub fn describe_cluster(&self) -> Pending<ClusterDescription> {
        self.call(Describe::cluster())
    }

    /// Every topic that this client may see, in order of name.
    pub fn list_topics(&self) -> Pending<Vec<TopicDescription>> {
        self.call(Describe::all_topics())
    }

    /// A topic's partitions, with their leaders and replicas. If it is missing, the error is
    /// [`Error::UnknownTopic`], and comes at once.
    pub fn describe_topic(&self, name: impl AsRef<str>) -> Pending<TopicDescription> {
        self.start_for(name.as_ref(), |name, _, router, reply| {
            router.call_one(Describe::topic(name, |topic| topic), |topic, _, _| reply.send(topic));
        })
    }

    /// Creates a topic, and ends when its partitions have leaders. If it exists, the error's
    /// [code](Error::code) is `TOPIC_ALREADY_EXISTS`.
    pub fn create_topic(&self, topic: NewTopic) -> Pending<()> {
        self.start(|_, router, reply| admin::create_topic(topic, router, reply))
    }

    /// Deletes a topic with all its records.
    pub fn delete_topic(&self, name: impl AsRef<str>) -> Pending<()> {
        self.start_for(name.as_ref(), |name, cluster, router, reply| {
            admin::delete_topic(name, cluster, router, reply)
        })
    }

    /// Changes some settings of a topic or a group, and leaves the others. A value of `None` goes back to the default.
    /// Brokers hear of it a moment later.
    pub fn set_configs(
        &self,
        resource: ConfigResource,
        entries: impl IntoIterator<Item = (impl Into<String>, Option<impl Into<String>>)>,
    ) -> Pending<()> {
        let call = SetConfigs(
            resource,
            entries.into_iter().map(|(name, value)| (name.into(), value.map(Into::into))).collect(),
        );
        call.check().map_or_else(|error| Pending::ready(Err(error)), |()| self.call(call))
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

    /// A group's state and live members, under either of Kafka's protocols. It is `None` if there is no such group.
    pub fn describe_group(&self, group: impl AsRef<str>) -> Pending<Option<GroupDescription>> {
        self.start_for_group(group.as_ref(), Ok(()), group::describe_group)
    }

    /// What a group has committed to Kafka for each of `partitions`, in their order.
    pub fn group_offsets(
        &self,
        group: impl AsRef<str>,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Pending<Vec<Option<Committed>>> {
        let partitions = Vec::from_iter(partitions.into_iter().map(Into::into));
        let checked = partitions.iter().try_for_each(fetch::check_partition);
        self.start_for_group(group.as_ref(), checked, |id, router, reply| {
            group::group_offsets(id, partitions, router, reply)
        })
    }

    /// Sets a group's offsets in Kafka, each to that of the next record to read. It fails, and changes nothing,
    /// while the group has live members.
    pub fn set_group_offsets(
        &self,
        group: impl AsRef<str>,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<Committed>)>,
    ) -> Pending<()> {
        let offsets: BTreeMap<TopicPartition, Committed> =
            offsets.into_iter().map(|(at, to)| (at.into(), to.into())).collect();
        let checked = offsets.iter().try_for_each(|(partition, to)| {
            fetch::check_partition(partition).and(Error::require(to.offset >= 0, "offset", "it is negative"))
        });
        self.start_for_group(group.as_ref(), checked, |id, router, reply| {
            group::set_group_offsets(id, offsets.into_iter(), router, reply)
        })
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
        let (reply, result) = pending();
        self.post.tasks.post(Box::new(|cluster, router| task(cluster, router, reply)));
        result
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

    fn start_for_group<T: Send + 'static>(
        &self,
        group: &str,
        checked: Result<(), Error>,
        task: impl FnOnce(Arc<str>, &mut Router, Reply<T>) + Send + 'static,
    ) -> Pending<T> {
        let id = group.into();
        match check_name(group, "group").and(checked) {
            Ok(()) => self.start(|_, router, reply| task(id, router, reply)),
            Err(error) => Pending::ready(Err(error)),
        }
    }

    fn call<C: Call>(&self, call: C) -> Pending<C::Output> {
        self.start(|_, router, reply| router.call_one(call, |result, _, _| reply.send(result)))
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
