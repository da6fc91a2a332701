//! Creating, growing and deleting topics.
//!
//! The controller answers before the brokers have heard, so each of these then waits until the broker
//! that we ask for metadata shows the change.

use std::sync::Arc;

use super::describe::Describe;
use super::each::each;
use super::operation::ask;
use super::{Admin, Each, Operation, TopicDescription, check_texts, describe_topic};
use crate::base::{Error, ErrorCode, Pending, Uuid, check_topic_name};
use crate::cluster::Target;
use crate::wire::create_partitions::{CreatePartitionsRequest, CreatePartitionsTopic};
use crate::wire::create_topics::{CreatableTopic, CreatableTopicConfig, CreateTopicsRequest};
use crate::wire::delete_topics::{DeleteTopicState, DeleteTopicsRequest};

/// The first version that takes -1 for the cluster's own default (KIP-464, Kafka 2.4).
const FIRST_WITH_DEFAULTS: i16 = 4;

/// A topic to create.
///
/// ```
/// let topic = kafka_sansio::NewTopic::new("orders").partitions(12).replicas(3).config("retention.ms", "86400000");
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct NewTopic {
    name: Arc<str>,
    partitions: Option<i32>,
    replicas: Option<i16>,
    configs: Vec<(String, String)>,
}

impl NewTopic {
    /// A topic with the cluster's default numbers of partitions and replicas. Brokers before 2.4
    /// cannot be asked for their defaults; there it gets one partition, and up to three replicas.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self { name: name.as_ref().into(), partitions: None, replicas: None, configs: Vec::new() }
    }

    /// The number of partitions.
    pub fn partitions(self, partitions: i32) -> Self {
        Self { partitions: Some(partitions), ..self }
    }

    /// The replication factor.
    pub fn replicas(self, replicas: i16) -> Self {
        Self { replicas: Some(replicas), ..self }
    }

    /// Sets one of the topic's configuration entries.
    pub fn config(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.configs.push((name.into(), value.into()));
        self
    }

    fn check(&self) -> Result<(), Error> {
        check_topic_name(&self.name)?;
        Error::require(
            self.partitions.is_none_or(|count| count > 0),
            "partitions",
            "a topic needs at least 1",
        )?;
        Error::require(self.replicas.is_none_or(|count| count > 0), "replicas", "a topic needs at least 1")?;
        check_texts("config", self.configs.iter().flat_map(|(name, value)| [name, value]))
    }
}

/// Configuration values may be secret.
impl std::fmt::Debug for NewTopic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NewTopic")
            .field("name", &self.name)
            .field("partitions", &self.partitions)
            .field("replicas", &self.replicas)
            .finish_non_exhaustive()
    }
}

impl Admin {
    /// [Creates](crate::Client::create_topic) several topics.
    pub fn create_topics(&self, topics: impl IntoIterator<Item = NewTopic>) -> Pending<Each<String, ()>> {
        self.run(each(topics.into_iter().map(|topic| (topic.name.to_string(), create_topic(topic)))))
    }

    /// [Describes](crate::Client::describe_topic) several topics.
    pub fn describe_topics(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Pending<Each<String, TopicDescription>> {
        self.run_named(names, describe_topic)
    }

    /// [Deletes](crate::Client::delete_topic) several topics.
    pub fn delete_topics(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Pending<Each<String, ()>> {
        self.run_named(names, delete_topic)
    }

    /// Adds partitions to each topic until it has so many in all, and ends when they have leaders. Most keys then
    /// hash to other partitions than before.
    pub fn grow_topics(
        &self,
        totals: impl IntoIterator<Item = (impl AsRef<str>, i32)>,
    ) -> Pending<Each<String, ()>> {
        self.run(each(
            totals
                .into_iter()
                .map(|(name, total)| (name.as_ref().into(), grow_topic(name.as_ref().into(), total))),
        ))
    }
}

pub(crate) fn create_topic(topic: NewTopic) -> Operation<()> {
    let (check, NewTopic { name, partitions, replicas, configs }) = (topic.check(), topic);
    let creating = Operation::with(move |cluster| {
        let defaults = match cluster.connections.all_support::<CreateTopicsRequest>(FIRST_WITH_DEFAULTS) {
            true => (-1, -1),
            false => (1, cluster.metadata.addresses().len().min(3) as i16),
        };
        let topic = CreatableTopic {
            name: name.to_string(),
            num_partitions: partitions.unwrap_or(defaults.0),
            replication_factor: replicas.unwrap_or(defaults.1),
            assignments: Vec::new(),
            configs: configs
                .into_iter()
                .map(|(name, value)| CreatableTopicConfig { name, value: Some(value) })
                .collect(),
        };
        let (timeout_ms, subject) =
            (cluster.connections.broker_timeout_ms(), format!("creating topic {name:?}"));
        let request = CreateTopicsRequest { topics: vec![topic], timeout_ms, validate_only: false };
        let created = ask(Target::Controller, request, move |response| {
            let it = response.topics.first().ok_or_else(|| Error::unanswered(&subject))?;
            Error::check(it.error_code, &subject, it.error_message.as_deref()).map(|()| Some(it.topic_id))
        });
        await_change(name, created, |topic| is_led(topic, 1))
    });
    creating.checked(check)
}

fn grow_topic(name: Arc<str>, count: i32) -> Operation<()> {
    let check = check_topic_name(&name);
    let growing = Operation::with(move |cluster| {
        let topics = vec![CreatePartitionsTopic { name: name.to_string(), count, assignments: None }];
        let (timeout_ms, own) = (cluster.connections.broker_timeout_ms(), name.clone());
        let request = CreatePartitionsRequest { topics, timeout_ms, validate_only: false };
        let grown = ask(Target::Controller, request, move |response| {
            let answer = response.results.first().map(|it| match it.error_code {
                // The name is valid, so this is how a cluster with ZooKeeper says that the topic is being deleted.
                ErrorCode::INVALID_TOPIC_EXCEPTION => (ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, &None),
                code => (code, &it.error_message),
            });
            check_change("growing", &own, answer).map(|()| None)
        });
        await_change(name, grown, move |topic| is_led(topic, count as usize))
    });
    growing.checked(check)
}

pub(crate) fn delete_topic(name: &str) -> Operation<()> {
    let (check, name) = (check_topic_name(name), Arc::<str>::from(name));
    let deleting = Operation::with(move |cluster| {
        let topics = vec![DeleteTopicState { name: Some(name.to_string()), topic_id: Uuid::ZERO }];
        let (timeout_ms, own) = (cluster.connections.broker_timeout_ms(), name.clone());
        let request = DeleteTopicsRequest { topics, topic_names: vec![name.to_string()], timeout_ms };
        let deleted = ask(Target::Controller, request, move |response| {
            let answer = response.responses.first().map(|it| (it.error_code, &it.error_message));
            check_change("deleting", &own, answer).map(|()| Some(Uuid::ZERO))
        });
        await_change(name, deleted, |topic| topic.map_or(Ok(()), |_| Err(Error::waiting("the topic to go"))))
    });
    deleting.checked(check)
}

/// For a topic that must exist.
fn check_change(
    doing: &str,
    name: &Arc<str>,
    answer: Option<(ErrorCode, &Option<String>)>,
) -> Result<(), Error> {
    let subject = format!("{doing} topic {name:?}");
    match answer.ok_or_else(|| Error::unanswered(&subject))? {
        (ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, _) => Err(Error::UnknownTopic { topic: name.clone() }),
        (code, message) => Error::check(code, subject, message.as_deref()),
    }
}

fn is_led(topic: Result<TopicDescription, Error>, least: usize) -> Result<(), Error> {
    match topic.map(|topic| topic.partitions) {
        Ok(partitions) if partitions.len() >= least && partitions.iter().all(|it| it.leader.is_some()) => {
            Ok(())
        }
        Ok(_) | Err(Error::UnknownTopic { .. }) => Err(Error::waiting("the new partitions' leaders")),
        Err(error) => Err(error),
    }
}

/// `change` gives the topic's id if that is new. Once it is made, the result is a success however the wait ends.
fn await_change(
    name: Arc<str>,
    change: Operation<Option<Uuid>>,
    shows: impl Fn(Result<TopicDescription, Error>) -> Result<(), Error> + Send + 'static,
) -> Operation<()> {
    change.then(|new_id, cluster| {
        match new_id {
            Err(error) => return Operation::failed(error),
            Ok(Some(id)) => cluster.metadata.forget(&name, id),
            Ok(None) => cluster.doubt_metadata(),
        }
        Operation::call(Describe::topic(name, shows)).then(|_, _| Operation::ready(Ok(())))
    })
}
