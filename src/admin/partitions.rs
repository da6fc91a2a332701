//! Partitions: their offsets, their oldest records, where they live and who leads them.

use std::collections::BTreeMap;

use super::each::by_code;
use super::operation::{ask, ask_leaders, ask_within, call_parts, check_partitions, sorted, sorted_names};
use super::{Admin, Each, Operation};
use crate::base::{Error, ErrorCode, NodeId, Pending, TopicPartition};
use crate::cluster::{Isolation, ListOffsets, Query, Target, by_partition};
use crate::fetch::Start;
use crate::wire::alter_partition_reassignments::{
    AlterPartitionReassignmentsRequest, ReassignablePartition, ReassignableTopic,
};
use crate::wire::by_topic;
use crate::wire::delete_records::{DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsTopic};
use crate::wire::elect_leaders::{ElectLeadersRequest, TopicPartitions};
use crate::wire::list_partition_reassignments::ListPartitionReassignmentsRequest;

/// A partition that is being moved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reassignment {
    /// The partition.
    pub partition: TopicPartition,
    /// Every broker that holds it for now.
    pub replicas: Vec<NodeId>,
    /// Those of them that are new.
    pub adding: Vec<NodeId>,
    /// Those of them that are to go.
    pub removing: Vec<NodeId>,
}

/// Who is to lead a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Election {
    /// Its first replica, if that is in sync.
    Preferred = 0,
    /// If it has no leader, any live replica. Records that this one lacks are lost. It needs Kafka 2.4.
    Unclean = 1,
}

impl Admin {
    /// The offset at which a consumer would begin each partition from its [`Start`]. The end is that of what is
    /// committed, so no open transaction is passed. An offset that is outside the log is an error.
    pub fn find_offsets(
        &self,
        starts: impl IntoIterator<Item = (impl Into<TopicPartition>, Start)>,
    ) -> Pending<Each<TopicPartition, i64>> {
        self.run(find_offsets(sorted(starts)))
    }

    /// Deletes each partition's records before an offset, and gives the offset at which its log now starts.
    pub fn delete_records(
        &self,
        before: impl IntoIterator<Item = (impl Into<TopicPartition>, i64)>,
    ) -> Pending<Each<TopicPartition, i64>> {
        let cuts = sorted(before);
        self.run(delete_records(cuts.clone()).creating_none(cuts.keys()))
    }

    /// Begins to move each partition to some brokers, the preferred leader first, or with `None` cancels its move. It
    /// needs Kafka 2.4.
    pub fn reassign_partitions(
        &self,
        moves: impl IntoIterator<Item = (impl Into<TopicPartition>, Option<Vec<NodeId>>)>,
    ) -> Pending<Each<TopicPartition, ()>> {
        let moves = sorted(moves);
        let (check, asked) = (check_partitions(moves.keys()), Vec::from_iter(moves.keys().cloned()));
        let partitions = moves.into_iter().map(|(it, nodes)| {
            let replicas = nodes.map(|nodes| nodes.into_iter().map(|node| node.0).collect());
            (it.topic, ReassignablePartition { partition_index: it.partition, replicas })
        });
        let topics = by_topic(partitions)
            .map(|(name, partitions)| ReassignableTopic { name: name.to_string(), partitions });
        let request = AlterPartitionReassignmentsRequest { topics: topics.collect(), ..Default::default() };
        let moving = Operation::with(move |cluster| {
            let request = AlterPartitionReassignmentsRequest {
                timeout_ms: cluster.connections.broker_timeout_ms(),
                ..request
            };
            ask(Target::Controller, request, move |response| {
                Error::check(
                    response.error_code,
                    "reassigning partitions",
                    response.error_message.as_deref(),
                )?;
                let answered = response.responses.iter().flat_map(|topic| {
                    (topic.partitions.iter()).map(|it| {
                        ((&*topic.name, it.partition_index), (it.error_code, it.error_message.as_deref()))
                    })
                });
                by_code(&asked, answered)
            })
        });
        self.run(moving.checked(check))
    }

    /// The moves that are under way, in order.
    pub fn list_reassignments(&self) -> Pending<Vec<Reassignment>> {
        self.run(ask(Target::Controller, ListPartitionReassignmentsRequest::default(), |response| {
            Error::check(response.error_code, "the reassignments", response.error_message.as_deref())?;
            let nodes = |ids: &[i32]| ids.iter().copied().map(NodeId).collect();
            let mut moves = Vec::from_iter(response.topics.iter().flat_map(|topic| {
                topic.partitions.iter().map(|it| Reassignment {
                    partition: (&topic.name, it.partition_index).into(),
                    replicas: nodes(&it.replicas),
                    adding: nodes(&it.adding_replicas),
                    removing: nodes(&it.removing_replicas),
                })
            }));
            moves.sort_by(|a, b| a.partition.cmp(&b.partition));
            Ok(moves)
        }))
    }

    /// Elects a leader for each partition, and gives whether it needed one. It needs Kafka 2.2.
    pub fn elect_leaders(
        &self,
        election: Election,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Pending<Each<TopicPartition, bool>> {
        let asked = sorted_names(partitions);
        let check = check_partitions(&asked);
        let electing = Operation::with(move |cluster| {
            let topics = by_topic(asked.iter().map(|it| (it.topic.to_string(), it.partition)));
            let request = ElectLeadersRequest {
                election_type: election as i8,
                topic_partitions: Some(
                    topics.map(|(topic, partitions)| TopicPartitions { topic, partitions }).collect(),
                ),
                timeout_ms: cluster.connections.broker_timeout_ms(),
            };
            ask_within(Target::Controller, election as i16..=i16::MAX, request, move |response| {
                Error::check(response.error_code, "electing leaders", None)?;
                let answered = response.replica_election_results.iter().flat_map(|topic| {
                    (topic.partition_result.iter()).map(|it| {
                        ((&*topic.topic, it.partition_id), (it.error_code, it.error_message.as_deref()))
                    })
                });
                let elected =
                    by_code(&asked, answered)?.into_iter().map(|(partition, result)| match result {
                        Err(error) if error.code() == Some(ErrorCode::ELECTION_NOT_NEEDED) => {
                            (partition, Ok(false))
                        }
                        result => (partition, result.map(|()| true)),
                    });
                Ok(elected.collect())
            })
        });
        self.run(electing.checked(check))
    }
}

pub(crate) fn trim(partition: TopicPartition, before: i64) -> Operation<i64> {
    delete_records([(partition, before)].into()).try_map(Each::into_first)
}

fn delete_records(cuts: BTreeMap<TopicPartition, i64>) -> Operation<Each<TopicPartition, i64>> {
    // To a broker, -1 means everything.
    let check = Error::require(cuts.values().all(|before| *before >= 0), "offset", "it is negative");
    let deleting = Operation::with(|cluster| {
        let (timeout_ms, befores) = (cluster.connections.broker_timeout_ms(), cuts.clone());
        let request = move |cuts: Vec<(TopicPartition, i64)>| {
            let partitions = (cuts.into_iter()).map(|(it, offset)| {
                (it.topic, DeleteRecordsPartition { partition_index: it.partition, offset })
            });
            let topics = by_topic(partitions)
                .map(|(name, partitions)| DeleteRecordsTopic { name: name.to_string(), partitions });
            DeleteRecordsRequest { topics: topics.collect(), timeout_ms }
        };
        ask_leaders(cuts, request, move |asked, response| {
            let answered = (response.topics.iter())
                .flat_map(|topic| topic.partitions.iter().map(|it| ((&*topic.name, it.partition_index), it)));
            by_partition(asked.iter(), answered, |partition, it| {
                let subject = format_args!("trimming {partition} before offset {}", befores[partition]);
                Error::check(it.error_code, subject, None).map(|()| it.low_watermark)
            })
        })
    });
    deleting.checked(check)
}

pub(super) fn query_offsets(
    isolation: Isolation,
    queries: Vec<(TopicPartition, Query)>,
) -> Operation<BTreeMap<TopicPartition, Result<Option<i64>, Error>>> {
    let partitions = queries.iter().map(|(partition, _)| partition.clone()).collect();
    call_parts(partitions, ListOffsets { isolation, queries }).map(|found| {
        found
            .into_iter()
            .map(|(partition, found)| (partition, found.map(|it| it.map(|it| it.offset))))
            .collect()
    })
}

/// The ends come first, so that a record which arrives between the two questions is not passed.
pub(super) fn find_offsets(starts: BTreeMap<TopicPartition, Start>) -> Operation<Each<TopicPartition, i64>> {
    let ends = starts.keys().map(|partition| (partition.clone(), Query::Latest)).collect();
    query_offsets(Isolation::ReadCommitted, ends).creating_none(starts.keys()).and_then(|ends| {
        let query = |start| if let Start::Time(time) = start { Query::Time(time) } else { Query::Earliest };
        let others =
            starts.iter().filter(|(partition, start)| **start != Start::End && ends[*partition].is_ok());
        let others = others.map(|(partition, start)| (partition.clone(), query(*start))).collect();
        query_offsets(Isolation::ReadCommitted, others).map(move |mut others| {
            let mut find = |partition: &TopicPartition, start| {
                let end = ends[partition].clone()?.unwrap_or_default();
                let found = others.remove(partition).transpose()?.flatten().unwrap_or(end);
                match start {
                    Start::Offset(offset) if (found..=end).contains(&offset) => Ok(offset),
                    Start::Offset(offset) => {
                        let words =
                            format!("{offset} is outside {partition}, which runs from {found} to {end}");
                        Err(Error::setting("offset", words))
                    }
                    _ => Ok(found),
                }
            };
            starts
                .into_iter()
                .map(|(partition, start)| (partition.clone(), find(&partition, start)))
                .collect()
        })
    })
}
