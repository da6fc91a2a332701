//! Serves the requests that describe and change topics.

use super::Cluster;
use super::serve::Call;
use super::topics::MOST_PARTITIONS;
use super::topics::Topic;
use crate::base::{Address, ErrorCode, NodeId, Uuid};
use crate::wire::create_partitions::{
    CreatePartitionsRequest, CreatePartitionsResponse, CreatePartitionsTopicResult,
};
use crate::wire::create_topics::{CreatableTopicResult, CreateTopicsRequest, CreateTopicsResponse};
use crate::wire::delete_topics::{DeletableTopicResult, DeleteTopicsRequest, DeleteTopicsResponse};
use crate::wire::metadata::{
    MetadataRequest, MetadataResponse, MetadataResponseBroker, MetadataResponsePartition,
    MetadataResponseTopic,
};

impl Cluster {
    pub(super) fn metadata(&mut self, call: &Call, request: MetadataRequest) -> MetadataResponse {
        if let Err(error_code @ ErrorCode::REBOOTSTRAP_REQUIRED) = call.refusal() {
            return MetadataResponse { error_code, ..Default::default() };
        }
        // In version 0, no topics meant all of them.
        let asked = request.topics.filter(|topics| call.header.version > 0 || !topics.is_empty());
        let name =
            |name: Option<String>, id| name.or_else(|| self.topic_name("", id).ok()).unwrap_or_default();
        let names: Option<Vec<_>> =
            asked.map(|topics| topics.into_iter().map(|topic| name(topic.name, topic.topic_id)).collect());
        for name in names.iter().flatten().filter(|_| request.allow_auto_topic_creation) {
            _ = self.try_create_topic(name, -1, -1, false);
        }
        let mut response = match self.broker(call.node).stale_view.clone() {
            Some(view) => view,
            None => self.describe(names.as_deref()),
        };
        if let Some(names) = names {
            let known = std::mem::take(&mut response.topics);
            let topics = names.into_iter().map(|name| {
                let found = known
                    .binary_search_by_key(&Some(&name), |topic| topic.name.as_ref())
                    .map(|index| &known[index]);
                let found = call.refusal().and(found.map_err(|_| ErrorCode::UNKNOWN_TOPIC_OR_PARTITION));
                found.cloned().unwrap_or_else(|error_code| MetadataResponseTopic {
                    error_code,
                    name: Some(name),
                    ..Default::default()
                })
            });
            response.topics = topics.collect();
        }
        MetadataResponse { throttle_time_ms: call.throttle_ms(), ..response }
    }

    /// The brokers, and those of `names` that exist, or all topics, in order of name.
    pub(super) fn describe(&self, names: Option<&[String]>) -> MetadataResponse {
        let brokers = self.listed_brokers().map(|(node, broker)| MetadataResponseBroker {
            node_id: node.0,
            host: broker.address.host().into(),
            port: broker.address.port().into(),
            rack: broker.rack.clone(),
        });
        let names: Option<std::collections::BTreeSet<_>> = names.map(|names| names.iter().collect());
        let topics =
            self.topics.iter().filter(|(name, _)| names.as_ref().is_none_or(|names| names.contains(name)));
        MetadataResponse {
            brokers: brokers.collect(),
            cluster_id: Some(self.id.clone()),
            controller_id: self.listed_brokers().next().map_or(-1, |(node, _)| node.0),
            topics: topics.map(|(name, topic)| self.describe_topic(name, topic)).collect(),
            ..Default::default()
        }
    }

    /// The partition's leader and epoch, and where that broker is, for a client that has come to the
    /// wrong one (KIP-951).
    pub(super) fn hint(
        &self,
        code: ErrorCode,
        topic: &str,
        partition: i32,
    ) -> Option<(NodeId, i32, Address)> {
        let is_misrouted = matches!(code, ErrorCode::NOT_LEADER_OR_FOLLOWER | ErrorCode::FENCED_LEADER_EPOCH);
        let log = self.topics.get(topic).filter(|_| is_misrouted)?.logs.get(partition as usize)?;
        log.leader.map(|leader| (leader, log.epoch, self.brokers[&leader].address.clone()))
    }

    fn describe_topic(&self, name: &str, topic: &Topic) -> MetadataResponseTopic {
        let partitions = topic.logs.iter().map(|log| {
            let (offline, in_sync): (Vec<NodeId>, Vec<NodeId>) =
                log.replicas.iter().partition(|node| self.brokers[node].fenced);
            let ids = |nodes: &[NodeId]| nodes.iter().map(|node| node.0).collect();
            MetadataResponsePartition {
                error_code: if log.leader.is_some() {
                    ErrorCode::NONE
                } else {
                    ErrorCode::LEADER_NOT_AVAILABLE
                },
                partition_index: log.name.partition,
                leader_id: log.leader.map_or(-1, |leader| leader.0),
                leader_epoch: log.epoch,
                replica_nodes: ids(&log.replicas),
                isr_nodes: ids(&in_sync),
                offline_replicas: ids(&offline),
            }
        });
        MetadataResponseTopic {
            name: Some(name.into()),
            topic_id: topic.id,
            partitions: partitions.collect(),
            ..Default::default()
        }
    }

    pub(super) fn create_topics(
        &mut self,
        call: &Call,
        request: CreateTopicsRequest,
    ) -> CreateTopicsResponse {
        let topics = request.topics.into_iter().map(|topic| {
            let takes_defaults =
                call.header.version >= 4 || topic.num_partitions != -1 && topic.replication_factor != -1;
            let allowed =
                call.refusal().and(if takes_defaults { Ok(()) } else { Err(ErrorCode::INVALID_PARTITIONS) });
            let created = allowed.and_then(|()| {
                self.try_create_topic(
                    &topic.name,
                    topic.num_partitions,
                    topic.replication_factor,
                    request.validate_only,
                )
            });
            for config in topic.configs.iter().filter(|_| created.is_ok() && !request.validate_only) {
                self.set_topic_config(&topic.name, &config.name, config.value.as_deref().unwrap_or_default());
            }
            let (error_code, topic_id) = (call.code(&created), created.unwrap_or_default());
            CreatableTopicResult {
                name: topic.name,
                topic_id,
                error_code,
                error_message: None,
                ..Default::default()
            }
        });
        CreateTopicsResponse { throttle_time_ms: call.throttle_ms(), topics: topics.collect() }
    }

    pub(super) fn delete_topics(
        &mut self,
        call: &Call,
        request: DeleteTopicsRequest,
    ) -> DeleteTopicsResponse {
        let by_name = request.topic_names.into_iter().map(|name| (name, Uuid::ZERO));
        let asked = by_name
            .chain(request.topics.into_iter().map(|topic| (topic.name.unwrap_or_default(), topic.topic_id)));
        let responses = asked.map(|(name, topic_id)| {
            let found = call.refusal().and_then(|()| self.topic_name(&name, topic_id));
            let found = found.and_then(|name| {
                self.topics.contains_key(&name).then_some(name).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)
            });
            found.iter().for_each(|name| self.delete_topic(name));
            DeletableTopicResult {
                error_code: call.code(&found),
                name: Some(found.unwrap_or(name)),
                topic_id,
                error_message: None,
            }
        });
        DeleteTopicsResponse { throttle_time_ms: call.throttle_ms(), responses: responses.collect() }
    }

    pub(super) fn create_partitions(
        &mut self,
        call: &Call,
        request: CreatePartitionsRequest,
    ) -> CreatePartitionsResponse {
        let results = request.topics.into_iter().map(|topic| {
            let grown = call.refusal().and_then(|()| match self.partitions(&topic.name) {
                0 => Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
                count if !(count + 1..=MOST_PARTITIONS).contains(&topic.count) => {
                    Err(ErrorCode::INVALID_PARTITIONS)
                }
                _ => Ok(()),
            });
            if grown.is_ok() && !request.validate_only {
                self.grow_topic(&topic.name, topic.count);
            }
            CreatePartitionsTopicResult {
                name: topic.name,
                error_code: call.code(&grown),
                error_message: None,
            }
        });
        CreatePartitionsResponse { throttle_time_ms: call.throttle_ms(), results: results.collect() }
    }
}
