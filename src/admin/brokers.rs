//! What brokers say of themselves: their disks, the controllers' quorum, and the cluster's features.

use std::ops::RangeInclusive;

use super::each::each;
use super::operation::{ask, ask_within};
use super::{Admin, Each, Operation, describe_cluster, known};
use crate::base::{Address, Error, ErrorCode, NodeId, Pending, TopicPartition};
use crate::cluster::Target;
use crate::conn::versions_request;
use crate::wire::Request;
use crate::wire::describe_log_dirs::{DescribeLogDirsRequest, DescribeLogDirsResult};
use crate::wire::describe_quorum::{
    DescribeQuorumRequest, DescribeQuorumResponseReplicaState, PartitionData, TopicData,
};

/// One of a broker's directories for logs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogDir {
    /// Its path.
    pub path: String,
    /// Why it cannot be used, if it cannot.
    pub error: Option<Error>,
    /// The size of its volume, from Kafka 3.3.
    pub total_bytes: Option<i64>,
    /// How much of that is free.
    pub usable_bytes: Option<i64>,
    /// The logs in it, in order.
    pub replicas: Vec<ReplicaLog>,
}

/// One partition's log on one disk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplicaLog {
    /// The partition.
    pub partition: TopicPartition,
    /// Its size.
    pub bytes: i64,
    /// How many offsets it is behind.
    pub lag: i64,
    /// Whether it is a copy that is being made, to move the log to this directory.
    pub is_future: bool,
}

/// The controllers, and the brokers that follow their log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quorum {
    /// The active controller.
    pub leader: NodeId,
    /// Goes up with each election.
    pub epoch: i32,
    /// How far the log is committed.
    pub high_watermark: i64,
    /// The controllers.
    pub voters: Vec<QuorumMember>,
    /// The nodes that only follow.
    pub observers: Vec<QuorumMember>,
}

/// One node's copy of the controllers' log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QuorumMember {
    /// The node.
    pub node: NodeId,
    /// Where its copy ends.
    pub end_offset: Option<i64>,
    /// When it last had the whole log, in milliseconds since 1970.
    pub caught_up_at: Option<i64>,
}

/// Something that a cluster turns on by levels, such as `transaction.version` (KIP-584).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Feature {
    /// Its name.
    pub name: String,
    /// The levels that the broker which was asked can run.
    pub supported: RangeInclusive<i16>,
    /// The cluster's level. Zero is off.
    pub level: i16,
}

impl Admin {
    /// The directories of each live broker.
    pub fn describe_log_dirs(&self) -> Pending<Each<NodeId, Vec<LogDir>>> {
        self.run(ask_every_broker(DescribeLogDirsRequest { topics: None }, |response| {
            // Before version 3, a broker that refuses lists none.
            let is_refused = response.results.is_empty() && response.error_code == ErrorCode::NONE;
            let code = if is_refused { ErrorCode::CLUSTER_AUTHORIZATION_FAILED } else { response.error_code };
            Error::check(code, "the log directories", None)?;
            Ok(response.results.into_iter().map(log_dir).collect())
        }))
    }

    /// The controllers' quorum, in a cluster that has no ZooKeeper.
    pub fn describe_quorum(&self) -> Pending<Quorum> {
        const SUBJECT: &str = "the quorum";
        let log = TopicData {
            topic_name: "__cluster_metadata".into(),
            partitions: vec![PartitionData { partition_index: 0 }],
        };
        self.run(ask(Target::Any, DescribeQuorumRequest { topics: vec![log] }, |response| {
            Error::check(response.error_code, SUBJECT, response.error_message.as_deref())?;
            let mut logs = response.topics.into_iter().flat_map(|topic| topic.partitions);
            let log = logs.next().ok_or_else(|| Error::unanswered(SUBJECT))?;
            Error::check(log.error_code, SUBJECT, log.error_message.as_deref())?;
            Ok(Quorum {
                leader: NodeId(log.leader_id),
                epoch: log.leader_epoch,
                high_watermark: log.high_watermark,
                voters: members(log.current_voters),
                observers: members(log.observers),
            })
        }))
    }

    /// The features, in order of name. Brokers before 2.7 have none.
    pub fn describe_features(&self) -> Pending<Vec<Feature>> {
        self.run(ask_within(Target::Any, 0..=4, versions_request(), |response| {
            Error::check(response.error_code, "the features", None)?;
            let mut features = Vec::from_iter(response.supported_features.into_iter().map(|it| {
                let finalized = response.finalized_features.iter().find(|feature| feature.name == it.name);
                let level = finalized.map_or(0, |feature| feature.max_version_level);
                Feature { name: it.name, supported: it.min_version..=it.max_version, level }
            }));
            features.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(features)
        }))
    }
}

fn log_dir(result: DescribeLogDirsResult) -> LogDir {
    let mut replicas = Vec::from_iter(result.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|it| ReplicaLog {
            partition: (&topic.name, it.partition_index).into(),
            bytes: it.partition_size,
            lag: it.offset_lag,
            is_future: it.is_future_key,
        })
    }));
    replicas.sort_by(|a, b| a.partition.cmp(&b.partition));
    LogDir {
        error: Error::check(result.error_code, &result.log_dir, None).err(),
        path: result.log_dir,
        total_bytes: known(result.total_bytes),
        usable_bytes: known(result.usable_bytes),
        replicas,
    }
}

fn members(states: Vec<DescribeQuorumResponseReplicaState>) -> Vec<QuorumMember> {
    let mut members = Vec::from_iter(states.into_iter().map(|it| QuorumMember {
        node: NodeId(it.replica_id),
        end_offset: known(it.log_end_offset),
        caught_up_at: known(it.last_caught_up_timestamp),
    }));
    members.sort_by_key(|member| member.node);
    members
}

pub(super) fn find_broker(node: NodeId) -> Operation<Address> {
    describe_cluster().try_map(move |cluster| {
        let broker = cluster.brokers.iter().find(|broker| broker.node == node);
        broker.map(|broker| broker.address.clone()).ok_or_else(|| {
            let live = Vec::from_iter(cluster.brokers.iter().map(|broker| broker.node.0));
            Error::setting("broker", format!("there is no live broker {node}; those that live are {live:?}"))
        })
    })
}

pub(super) fn ask_every_broker<R: Request, T: Send + 'static>(
    request: R,
    read: fn(R::Response) -> Result<T, Error>,
) -> Operation<Each<NodeId, T>> {
    describe_cluster().and_then(move |cluster| {
        each(
            cluster
                .brokers
                .into_iter()
                .map(|it| (it.node, ask(Target::At(it.address), request.clone(), read))),
        )
    })
}

/// Joins what each broker lists, in order. If one fails so does this, since its part would be missing unnoticed.
pub(super) fn list_from_every_broker<R: Request, T: Send + 'static>(
    request: R,
    read: fn(R::Response) -> Result<Vec<T>, Error>,
    id: fn(&T) -> &str,
) -> Operation<Vec<T>> {
    ask_every_broker(request, read).try_map(move |lists| {
        let mut all = Vec::from_iter(lists.all()?.into_iter().flat_map(|(_, list)| list));
        all.sort_by(|a, b| id(a).cmp(id(b)));
        all.dedup_by(|a, b| id(a) == id(b));
        Ok(all)
    })
}
