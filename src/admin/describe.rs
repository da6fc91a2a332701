//! Descriptions of the cluster and its topics, straight from a broker.

use std::sync::Arc;

use super::Operation;
use crate::base::{Address, Error, ErrorCode, NodeId, Uuid, check_topic_name};
use crate::cluster::{Call, Metadata, Target, metadata_request};
use crate::wire::metadata::{MetadataRequest, MetadataResponse, MetadataResponseTopic};

/// The brokers of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClusterDescription {
    /// The cluster's id.
    pub id: Option<String>,
    /// The brokers that are alive, by id.
    pub brokers: Vec<BrokerDescription>,
}

/// One broker.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokerDescription {
    /// Its id.
    pub node: NodeId,
    /// Where clients reach it.
    pub address: Address,
    /// Its rack, if it has one.
    pub rack: Option<String>,
}

/// A topic and its partitions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TopicDescription {
    /// Its name.
    pub name: String,
    /// Its id, on brokers from 2.8 on.
    pub id: Option<Uuid>,
    /// Whether Kafka keeps it for itself, as it does `__consumer_offsets`.
    pub internal: bool,
    /// Its partitions, in order.
    pub partitions: Vec<PartitionDescription>,
}

/// Where one partition lives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionDescription {
    /// Its index.
    pub partition: i32,
    /// Its leader, if it has one.
    pub leader: Option<NodeId>,
    /// The brokers that hold it, the preferred leader first.
    pub replicas: Vec<NodeId>,
    /// Those of them that are in sync.
    pub in_sync: Vec<NodeId>,
}

/// Asks about `topics`, or about all of them, and gives what `read` makes of the answer. It creates none.
pub(super) struct Describe<T> {
    topics: Option<Vec<Arc<str>>>,
    read: Box<dyn Fn(MetadataResponse) -> Result<T, Error> + Send>,
}

pub(crate) fn describe_cluster() -> Operation<ClusterDescription> {
    let read = |response: MetadataResponse| {
        let mut brokers: Vec<_> = (response.brokers.into_iter())
            .map(|it| BrokerDescription {
                node: NodeId(it.node_id),
                address: Address::new(&it.host, it.port as u16),
                rack: it.rack,
            })
            .collect();
        brokers.sort_by_key(|broker| broker.node);
        Ok(ClusterDescription { id: response.cluster_id, brokers })
    };
    Operation::call(Describe { topics: Some(Vec::new()), read: Box::new(read) })
}

pub(crate) fn list_topics() -> Operation<Vec<TopicDescription>> {
    let read = |response: MetadataResponse| {
        let mut topics: Vec<_> = response.topics.into_iter().map(describe).collect();
        topics.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(topics)
    };
    Operation::call(Describe { topics: None, read: Box::new(read) })
}

pub(crate) fn describe_topic(name: &str) -> Operation<TopicDescription> {
    Operation::call(Describe::topic(name.into(), |topic| topic)).checked(check_topic_name(name))
}

impl<T> Describe<T> {
    /// `then` may turn the result into an error that is retriable, to have it asked for again.
    pub fn topic(
        name: Arc<str>,
        then: impl Fn(Result<TopicDescription, Error>) -> Result<T, Error> + Send + 'static,
    ) -> Self
    where
        T: 'static,
    {
        let topics = Some(vec![name.clone()]);
        let read = move |response: MetadataResponse| {
            let topic = response
                .topics
                .into_iter()
                .next()
                .filter(|topic| topic.error_code != ErrorCode::UNKNOWN_TOPIC_OR_PARTITION);
            let topic = topic.ok_or_else(|| Error::UnknownTopic { topic: name.clone() });
            then(topic.and_then(|topic| {
                Error::check(topic.error_code, format_args!("topic {name:?}"), None).map(|()| describe(topic))
            }))
        };
        Self { topics, read: Box::new(read) }
    }
}

fn describe(topic: MetadataResponseTopic) -> TopicDescription {
    let nodes = |ids: Vec<i32>| ids.into_iter().map(NodeId).collect();
    let partitions = topic.partitions.into_iter().map(|it| PartitionDescription {
        partition: it.partition_index,
        leader: (it.leader_id >= 0).then_some(NodeId(it.leader_id)),
        replicas: nodes(it.replica_nodes),
        in_sync: nodes(it.isr_nodes),
    });
    let mut partitions: Vec<_> = partitions.collect();
    partitions.sort_by_key(|partition| partition.partition);
    let id = Some(topic.topic_id).filter(|id| *id != Uuid::ZERO);
    TopicDescription { name: topic.name.unwrap_or_default(), id, internal: topic.is_internal, partitions }
}

impl<T: Send + 'static> Call for Describe<T> {
    type Request = MetadataRequest;
    type Output = T;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Any]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> MetadataRequest {
        metadata_request(self.topics.as_deref(), false)
    }

    fn answer(&self, _: &[usize], response: MetadataResponse) -> Vec<Result<T, Error>> {
        // A broker that is starting knows of no brokers, and of no topics either.
        let starting = response.brokers.is_empty() || response.error_code != ErrorCode::NONE;
        vec![if starting { Err(Error::unanswered("the cluster")) } else { (self.read)(response) }]
    }
}
