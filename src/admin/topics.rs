//! Creating and deleting topics.
//!
//! The controller answers before the brokers have heard, so each of these then waits until the broker
//! that we ask for metadata shows the change.

use std::sync::Arc;

use super::{Describe, TopicDescription};
use crate::base::{Error, ErrorCode, Reply, Uuid, check_topic_name};
use crate::cluster::{Call, Cluster, Metadata, Router, Target};
use crate::conn::Purpose;
use crate::wire::create_topics::{
    CreatableTopic, CreatableTopicConfig, CreateTopicsRequest, CreateTopicsResponse,
};
use crate::wire::delete_topics::{DeleteTopicState, DeleteTopicsRequest, DeleteTopicsResponse};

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
        let fits = self.configs.iter().all(|(name, value)| name.len().max(value.len()) <= i16::MAX as usize);
        Error::require(fits, "config", "a name or value may have at most 32,767 bytes")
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

struct Create {
    topic: NewTopic,
    timeout_ms: i32,
    has_defaults: bool,
}

impl Call for Create {
    type Request = CreateTopicsRequest;
    type Output = Uuid;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Controller]
    }

    fn request(&self, _: &[usize], metadata: &Metadata) -> CreateTopicsRequest {
        let NewTopic { name, partitions, replicas, configs } = self.topic.clone();
        let defaults =
            if self.has_defaults { (-1, -1) } else { (1, metadata.addresses().len().min(3) as i16) };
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
        CreateTopicsRequest { topics: vec![topic], timeout_ms: self.timeout_ms, validate_only: false }
    }

    fn answer(&self, _: &[usize], response: CreateTopicsResponse) -> Vec<Result<Uuid, Error>> {
        let subject = format!("creating topic {:?}", self.topic.name);
        let result = response.topics.first().ok_or_else(|| Error::unanswered(&subject));
        vec![result.and_then(|it| {
            Error::check(it.error_code, &subject, it.error_message.as_deref()).map(|()| it.topic_id)
        })]
    }

    fn purpose(&self) -> Purpose {
        Purpose::Admin
    }
}

pub(crate) fn create_topic(topic: NewTopic, router: &mut Router, reply: Reply<()>) {
    if let Err(error) = topic.check() {
        return reply.send(Err(error));
    }
    router.when_connected(move |connected, cluster, router| {
        if let Err(error) = connected {
            return reply.send(Err(error));
        }
        let has_defaults = cluster.connections.all_support::<CreateTopicsRequest>(FIRST_WITH_DEFAULTS);
        let (name, timeout_ms) = (topic.name.clone(), cluster.connections.broker_timeout_ms());
        router.call_one(Create { topic, timeout_ms, has_defaults }, |created, cluster, router| {
            await_change(name, created, is_led, cluster, router, reply);
        });
    });
}

fn is_led(topic: Result<TopicDescription, Error>) -> Result<(), Error> {
    match topic {
        Ok(topic) if topic.partitions.iter().all(|partition| partition.leader.is_some()) => Ok(()),
        Ok(_) | Err(Error::UnknownTopic { .. }) => Err(Error::waiting("the new topic's leaders")),
        Err(error) => Err(error),
    }
}

struct Delete {
    name: Arc<str>,
    timeout_ms: i32,
}

impl Call for Delete {
    type Request = DeleteTopicsRequest;
    type Output = Uuid;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Controller]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> DeleteTopicsRequest {
        let topics = vec![DeleteTopicState { name: Some(self.name.to_string()), topic_id: Uuid::ZERO }];
        DeleteTopicsRequest { topics, topic_names: vec![self.name.to_string()], timeout_ms: self.timeout_ms }
    }

    fn answer(&self, _: &[usize], response: DeleteTopicsResponse) -> Vec<Result<Uuid, Error>> {
        let subject = format!("deleting topic {:?}", self.name);
        vec![match response.responses.first() {
            None => Err(Error::unanswered(&subject)),
            Some(it) if it.error_code == ErrorCode::UNKNOWN_TOPIC_OR_PARTITION => {
                Err(Error::UnknownTopic { topic: self.name.clone() })
            }
            Some(it) => {
                Error::check(it.error_code, &subject, it.error_message.as_deref()).map(|()| Uuid::ZERO)
            }
        }]
    }

    fn purpose(&self) -> Purpose {
        Purpose::Admin
    }
}

pub(crate) fn delete_topic(name: Arc<str>, cluster: &Cluster, router: &mut Router, reply: Reply<()>) {
    let call = Delete { name: name.clone(), timeout_ms: cluster.connections.broker_timeout_ms() };
    let is_gone = |topic: Result<TopicDescription, Error>| {
        topic.map_or(Ok(()), |_| Err(Error::waiting("the topic to go")))
    };
    router.call_one(call, move |deleted, cluster, router| {
        await_change(name, deleted, is_gone, cluster, router, reply)
    });
}

/// The change has been made, so the result is a success however the wait for it ends.
fn await_change(
    name: Arc<str>,
    new_id: Result<Uuid, Error>,
    shows: fn(Result<TopicDescription, Error>) -> Result<(), Error>,
    cluster: &mut Cluster,
    router: &mut Router,
    reply: Reply<()>,
) {
    match new_id {
        Err(error) => reply.send(Err(error)),
        Ok(id) => {
            cluster.metadata.forget(&name, id);
            router.call_one(Describe::topic(name, shows), |_, _, _| reply.send(Ok(())));
        }
    }
}
