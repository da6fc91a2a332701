//! Committed offsets.

use std::time::Duration;

use super::{Group, code_of};
use crate::base::{ErrorCode, Instant, TopicPartition};
use crate::sim::Cluster;
use crate::sim::serve::Call;
use crate::wire::by_topic;
use crate::wire::offset_commit::{
    OffsetCommitRequest, OffsetCommitRequestPartition, OffsetCommitRequestTopic, OffsetCommitResponse,
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use crate::wire::offset_fetch::{
    OffsetFetchRequest, OffsetFetchResponse, OffsetFetchResponseGroup, OffsetFetchResponsePartition,
    OffsetFetchResponsePartitions, OffsetFetchResponseTopic, OffsetFetchResponseTopics,
};

/// Kafka's default `offset.metadata.max.bytes`.
const MAX_METADATA_BYTES: usize = 4096;

pub(super) type Stored = OffsetCommitRequestPartition;

/// One offset that the coordinator has stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommitEntry {
    /// When, in virtual time since the start.
    pub at: Duration,
    /// The group.
    pub group: String,
    /// The partition.
    pub partition: TopicPartition,
    /// The offset.
    pub offset: i64,
    /// Whether its sender had given up on it by then. No client can keep such a commit in order.
    pub is_late: bool,
}

impl Group {
    fn unstable(&self) -> Vec<TopicPartition> {
        self.pending.values().flatten().map(|(partition, _)| partition.clone()).collect()
    }

    fn check_commit(&mut self, request: &OffsetCommitRequest, now: Instant) -> Result<(), ErrorCode> {
        let (id, generation) = (&request.member_id, request.generation_id_or_member_epoch);
        match (self.classic.size(), self.server_side.size()) {
            (0, 0) if generation < 0 => Ok(()),
            (0, _) => self.server_side.check_commit(id, generation),
            _ => {
                self.classic.hear(id, request.group_instance_id.as_ref(), generation, now)?;
                if self.classic.is_completing() { Err(ErrorCode::REBALANCE_IN_PROGRESS) } else { Ok(()) }
            }
        }
    }
}

impl Cluster {
    /// The offset that a group has committed for a partition.
    pub fn committed(&self, group: &str, partition: impl Into<TopicPartition>) -> Option<i64> {
        Some(self.groups.by_id.get(group)?.offsets.get(&partition.into())?.committed_offset)
    }

    /// Every offset that has been stored, in order. Only a [`Simulation`](crate::sim::Simulation) keeps them.
    pub fn commits(&self) -> &[CommitEntry] {
        self.history.as_ref().map_or(&[], |history| &history.commits)
    }

    pub(in crate::sim) fn forget_offsets(&mut self, topic: &str) {
        self.groups
            .by_id
            .values_mut()
            .for_each(|group| group.offsets.retain(|partition, _| *partition.topic != *topic));
    }

    pub(in crate::sim) fn offset_commit(
        &mut self,
        call: &Call,
        request: OffsetCommitRequest,
    ) -> OffsetCommitResponse {
        let entries =
            || request.topics.iter().flat_map(|topic| std::iter::repeat(topic).zip(&topic.partitions));
        let stored = self.with_group(call, &request.group_id, |group, cluster| {
            group.check_commit(&request, cluster.now)?;
            Ok(Vec::from_iter(
                entries()
                    .map(|(topic, entry)| code_of(&cluster.store(group, &request.group_id, topic, entry))),
            ))
        });
        let (refusal, mut codes) = (code_of(&stored), stored.into_iter().flatten());
        let topics = request.topics.iter().map(|topic| {
            let answer = |entry: &Stored| OffsetCommitResponsePartition {
                partition_index: entry.partition_index,
                error_code: codes.next().unwrap_or(refusal),
            };
            OffsetCommitResponseTopic {
                name: topic.name.clone(),
                topic_id: topic.topic_id,
                partitions: topic.partitions.iter().map(answer).collect(),
            }
        });
        OffsetCommitResponse { throttle_time_ms: call.throttle_ms(), topics: topics.collect() }
    }

    fn store(
        &mut self,
        group: &mut Group,
        id: &str,
        topic: &OffsetCommitRequestTopic,
        entry: &Stored,
    ) -> Result<(), ErrorCode> {
        let partition =
            TopicPartition::new(self.topic_name(&topic.name, topic.topic_id)?, entry.partition_index);
        let log =
            self.topics.get(&*partition.topic).and_then(|topic| topic.logs.get(partition.partition as usize));
        log.ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?;
        if entry.committed_metadata.as_ref().is_some_and(|text| text.len() > MAX_METADATA_BYTES) {
            return Err(ErrorCode::OFFSET_METADATA_TOO_LARGE);
        }
        self.keep_offset(group, id, partition, entry.clone());
        Ok(())
    }

    pub(super) fn keep_offset(
        &mut self,
        group: &mut Group,
        id: &str,
        partition: TopicPartition,
        entry: Stored,
    ) {
        if let Some(history) = &mut self.history {
            let (at, offset, is_late) =
                (self.now - Instant::ZERO, entry.committed_offset, self.sender_is_gone);
            history.commits.push(CommitEntry {
                at,
                group: id.into(),
                partition: partition.clone(),
                offset,
                is_late,
            });
        }
        group.offsets.insert(partition, entry);
    }

    pub(in crate::sim) fn offset_fetch(
        &mut self,
        call: &Call,
        request: OffsetFetchRequest,
    ) -> OffsetFetchResponse {
        let (throttle_time_ms, require_stable) = (call.throttle_ms(), request.require_stable);
        // The two shapes of the messages have the same fields under other types.
        macro_rules! answer {
            ($id:expr, $topics:expr, $topic:ident, $partition:ident) => {{
                let asked = $topics
                    .map(|topics| topics.into_iter().map(|it| (it.name, it.partition_indexes)).collect());
                let found = self.with_group(call, $id, |group, _| Ok((read(group, asked), group.unstable())));
                let unstable = found.as_ref().map(|(_, unstable)| unstable.clone()).unwrap_or_default();
                let found = found.map(|(offsets, _)| offsets);
                let partition = |name: &str, it: Stored| $partition {
                    partition_index: it.partition_index,
                    committed_offset: it.committed_offset,
                    committed_leader_epoch: it.committed_leader_epoch,
                    metadata: it.committed_metadata,
                    error_code: match require_stable
                        && unstable.contains(&TopicPartition::new(name, it.partition_index))
                    {
                        true => ErrorCode::UNSTABLE_OFFSET_COMMIT,
                        false => ErrorCode::NONE,
                    },
                };
                let topic = |(name, entries): (String, Vec<Stored>)| {
                    let mut topic = $topic::default();
                    topic.partitions = entries.into_iter().map(|it| partition(&name, it)).collect();
                    topic.name = name;
                    topic
                };
                (code_of(&found), found.into_iter().flatten().map(topic).collect())
            }};
        }
        if call.header.version < 8 {
            let (error_code, topics) = answer!(
                &request.group_id,
                request.topics,
                OffsetFetchResponseTopic,
                OffsetFetchResponsePartition
            );
            return OffsetFetchResponse { throttle_time_ms, error_code, topics, groups: Vec::new() };
        }
        let groups = request.groups.into_iter().map(|group| {
            let (error_code, topics) = answer!(
                &group.group_id,
                group.topics,
                OffsetFetchResponseTopics,
                OffsetFetchResponsePartitions
            );
            OffsetFetchResponseGroup { group_id: group.group_id, topics, error_code }
        });
        OffsetFetchResponse { throttle_time_ms, groups: groups.collect(), ..Default::default() }
    }
}

/// What is stored for each partition that is asked about, or for all.
fn read(group: &Group, asked: Option<Vec<(String, Vec<i32>)>>) -> Vec<(String, Vec<Stored>)> {
    let Some(asked) = asked else {
        return by_topic(
            group.offsets.iter().map(|(partition, stored)| (partition.topic.to_string(), stored.clone())),
        )
        .collect();
    };
    let entry = |name: &str, partition_index| {
        let none = Stored { partition_index, committed_offset: -1, ..Default::default() };
        group.offsets.get(&TopicPartition::new(name, partition_index)).cloned().unwrap_or(none)
    };
    asked
        .into_iter()
        .map(|(name, indexes)| (name.clone(), indexes.into_iter().map(|index| entry(&name, index)).collect()))
        .collect()
}
