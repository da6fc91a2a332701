//! A group's offsets, from outside. Those of a share group are where its partitions start.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::each::by_code;
use super::groups::{ask_coordinator, describe, describe_existing};
use super::operation::{ask_within, check_partitions, sorted, sorted_names};
use super::partitions::{find_offsets, query_offsets};
use super::{Admin, Each, GroupDescription, GroupKind, Operation, known};
use crate::base::{Error, ErrorCode, Lease, Pending, TopicPartition, Uuid, check_name};
use crate::cluster::{Coordinated, Isolation, Query, Target};
use crate::fetch::Start;
use crate::group::{
    Commit, Committed, LAST_WITH_NAMES, commit_request, fetch_request, read_commits, read_listed_offsets,
    read_offsets,
};
use crate::wire::alter_share_group_offsets::{
    AlterShareGroupOffsetsRequest, AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use crate::wire::by_topic;
use crate::wire::delete_share_group_offsets::{
    DeleteShareGroupOffsetsRequest, DeleteShareGroupOffsetsRequestTopic,
};
use crate::wire::describe_share_group_offsets::{
    DescribeShareGroupOffsetsRequest, DescribeShareGroupOffsetsRequestGroup,
};
use crate::wire::offset_delete::{
    OffsetDeleteRequest, OffsetDeleteRequestPartition, OffsetDeleteRequestTopic,
};
use crate::wire::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestGroup};

/// How far behind a group is in one partition. What is not known is `None`, never zero.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupLag {
    /// The group's offset.
    pub committed: Option<i64>,
    /// The high watermark.
    pub end: i64,
    /// The offsets between the two. For a share group it is the broker's count of those still to deliver, from Kafka 4.2.
    pub lag: Option<i64>,
    /// The ids of the members that have the partition.
    pub members: Vec<String>,
}

/// Each partition's offset, and its lag if the broker states that.
type Stored = BTreeMap<TopicPartition, Result<(Committed, Option<i64>), Error>>;

impl Admin {
    /// Every offset that a group has in Kafka. It has none if it does not exist. It needs Kafka 0.10.2.
    pub fn list_group_offsets(&self, group: impl AsRef<str>) -> Pending<BTreeMap<TopicPartition, Committed>> {
        let id = Arc::<str>::from(group.as_ref());
        let stored = describe(&id).then(move |group, _| match group {
            Ok(group) => load(&id, is_share(group.as_ref())),
            // Only the description needs the right to see every topic.
            Err(error) if error.code() == Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED) => load(&id, false),
            Err(error) => Operation::failed(error),
        });
        self.run(
            stored
                .try_map(|stored| stored.into_iter().map(|(partition, at)| Ok((partition, at?.0))).collect()),
        )
    }

    /// What a consumer group has committed for each of `partitions`, once no transaction is about to change that.
    pub fn group_offsets(
        &self,
        group: impl AsRef<str>,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Pending<Each<TopicPartition, Option<Committed>>> {
        let (id, asked) = (Arc::<str>::from(group.as_ref()), sorted_names(partitions));
        let check = check_partitions(&asked).and(check_name(&id, "group"));
        let request = fetch_request(&id, &asked);
        let loading = ask_within(coordinator(&id), 0..=LAST_WITH_NAMES, request, move |response| {
            let offsets = read_offsets(&id, &asked, &response);
            Each::from_iter(asked.iter().cloned().zip(offsets)).unless_misdirected()
        });
        self.run(loading.checked(check))
    }

    /// Sets a group's offsets, each to that of the next record to read. While the group has live members it fails with
    /// [`Error::GroupInUse`], and changes nothing. A share group forgets what it had delivered.
    pub fn set_group_offsets(
        &self,
        group: impl AsRef<str>,
        offsets: impl IntoIterator<Item = (impl Into<TopicPartition>, impl Into<Committed>)>,
    ) -> Pending<Each<TopicPartition, ()>> {
        self.run(set(group.as_ref().into(), sorted(offsets.into_iter().map(|(at, to)| (at, to.into())))))
    }

    /// [Finds](Self::find_offsets) offsets, [sets](Self::set_group_offsets) them, and gives them. If any cannot be
    /// found, none is set.
    pub fn reset_group_offsets(
        &self,
        group: impl AsRef<str>,
        starts: impl IntoIterator<Item = (impl Into<TopicPartition>, Start)>,
    ) -> Pending<Each<TopicPartition, i64>> {
        let id = group.as_ref().into();
        self.run(find_offsets(sorted(starts)).try_map(Each::all).and_then(|found| {
            let offsets =
                found.iter().map(|(partition, at)| (partition.clone(), Committed::new(*at))).collect();
            set(id, offsets).map(|set| {
                set.into_iter()
                    .zip(found)
                    .map(|((partition, set), (_, at))| (partition, set.map(|()| at)))
                    .collect()
            })
        }))
    }

    /// Deletes some of a group's offsets. Those of a topic that a live member reads are refused. A share group must have
    /// no members, and gives up all of a topic's or none. It needs Kafka 2.4.
    pub fn delete_group_offsets(
        &self,
        group: impl AsRef<str>,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Pending<Each<TopicPartition, ()>> {
        let (id, asked) = (Arc::<str>::from(group.as_ref()), sorted_names(partitions));
        let described = describe_existing(&id).checked(check_partitions(&asked));
        self.run(described.and_then(move |group| match group.kind {
            GroupKind::Share => load(&id, true).and_then(move |stored| delete_starts(&id, asked, &stored)),
            _ => delete_commits(&id, asked),
        }))
    }

    /// The lag of each partition that a group has an offset for, or has assigned.
    pub fn group_lag(&self, group: impl AsRef<str>) -> Pending<Each<TopicPartition, GroupLag>> {
        let id = Arc::<str>::from(group.as_ref());
        self.run(describe_existing(&id).and_then(move |group| {
            load(&id, is_share(Some(&group))).and_then(|stored| measure(group, stored))
        }))
    }
}

fn is_share(group: Option<&GroupDescription>) -> bool {
    group.is_some_and(|group| group.kind == GroupKind::Share)
}

fn coordinator(id: &Arc<str>) -> Target {
    Target::Coordinator(Coordinated::Group(id.clone()))
}

fn measure(group: GroupDescription, stored: Stored) -> Operation<Each<TopicPartition, GroupLag>> {
    let mut owners = BTreeMap::from_iter(stored.keys().map(|partition| (partition.clone(), Vec::new())));
    for member in &group.members {
        member.assignment.iter().for_each(|it| owners.entry(it.clone()).or_default().push(member.id.clone()));
    }
    let queries = owners.keys().map(|partition| (partition.clone(), Query::Latest)).collect();
    let ends = query_offsets(Isolation::ReadUncommitted, queries).creating_none(owners.keys());
    ends.map(move |ends| {
        let lags = ends.into_iter().zip(owners.into_values()).map(|((partition, end), members)| {
            let lag = stored.get(&partition).cloned().transpose().and_then(|stored| {
                let ((committed, stated), end) =
                    (stored.map(|(at, lag)| (at.offset, lag)).unzip(), end?.unwrap_or_default());
                let behind = committed.filter(|_| group.kind != GroupKind::Share).map(|at| (end - at).max(0));
                Ok(GroupLag { committed, end, lag: behind.or(stated.flatten()), members })
            });
            (partition, lag)
        });
        // A streams task may have no partition in the smaller of its sources.
        lags.filter(|(at, lag)| {
            stored.contains_key(at) || !matches!(lag, Err(Error::UnknownPartition { .. }))
        })
        .collect()
    })
}

fn load(id: &Arc<str>, is_share: bool) -> Operation<Stored> {
    if is_share {
        return load_starts(id);
    }
    let groups =
        vec![OffsetFetchRequestGroup { group_id: id.to_string(), topics: None, ..Default::default() }];
    let (request, id) = (
        OffsetFetchRequest { group_id: id.to_string(), topics: None, groups, require_stable: false },
        id.clone(),
    );
    ask_within(coordinator(&id), 2..=LAST_WITH_NAMES, request, move |response| {
        Ok(read_listed_offsets(&id, &response)?
            .into_iter()
            .map(|(partition, at)| (partition, Ok((at, None))))
            .collect())
    })
}

fn load_starts(id: &str) -> Operation<Stored> {
    let groups = vec![DescribeShareGroupOffsetsRequestGroup { group_id: id.into(), topics: None }];
    ask_coordinator(id, DescribeShareGroupOffsetsRequest { groups }, |key, response| {
        let group = response.groups.first().ok_or_else(|| Error::unanswered(key))?;
        Error::check(group.error_code, key, group.error_message.as_deref())?;
        let entries = group.topics.iter().flat_map(|topic| std::iter::repeat(topic).zip(&topic.partitions));
        let stored = entries.filter_map(|(topic, it)| {
            let partition = TopicPartition::from((&topic.topic_name, it.partition_index));
            let start = Error::check(it.error_code, &partition, it.error_message.as_deref())
                .map(|()| known(it.start_offset).map(|at| (Committed::new(at), known(it.lag))));
            Some((partition, start.transpose()?))
        });
        Ok(Each::from_iter(stored).unless_misdirected()?.into_iter().collect())
    })
}

/// The coordinator refuses too, if a member joins in between.
fn set(id: Arc<str>, offsets: BTreeMap<TopicPartition, Committed>) -> Operation<Each<TopicPartition, ()>> {
    let check = Error::require(offsets.values().all(|to| to.offset >= 0), "offset", "it is negative")
        .and(offsets.values().try_for_each(Committed::check))
        .and(check_partitions(offsets.keys()));
    describe(&id).checked(check).and_then(move |group| match group {
        Some(group) if !group.members.is_empty() => {
            Operation::failed(Error::GroupInUse { group: id, members: group.members.len() })
        }
        group if is_share(group.as_ref()) => set_starts(&id, offsets),
        _ => commit(id, offsets),
    })
}

fn commit(id: Arc<str>, offsets: BTreeMap<TopicPartition, Committed>) -> Operation<Each<TopicPartition, ()>> {
    const HAS_MEMBERS: [ErrorCode; 3] =
        [ErrorCode::UNKNOWN_MEMBER_ID, ErrorCode::ILLEGAL_GENERATION, ErrorCode::REBALANCE_IN_PROGRESS];
    let commit =
        |(partition, committed)| Commit { partition, lease: Lease::NONE, committed, topic_id: Uuid::ZERO };
    let commits = Vec::from_iter(offsets.into_iter().map(commit));
    ask_within(coordinator(&id), 0..=LAST_WITH_NAMES, commit_request(&id, &commits), move |response| {
        let results = read_commits(&commits, &response);
        if results.iter().filter_map(|it| it.as_ref().err()?.code()).any(|code| HAS_MEMBERS.contains(&code)) {
            return Err(Error::GroupInUse { group: id.clone(), members: 1 });
        }
        Each::from_iter(commits.iter().map(|it| it.partition.clone()).zip(results)).unless_misdirected()
    })
}

fn set_starts(id: &str, offsets: BTreeMap<TopicPartition, Committed>) -> Operation<Each<TopicPartition, ()>> {
    let asked = Vec::from_iter(offsets.keys().cloned());
    let partitions = offsets.into_iter().map(|(it, to)| {
        let entry =
            AlterShareGroupOffsetsRequestPartition { partition_index: it.partition, start_offset: to.offset };
        (it.topic.to_string(), entry)
    });
    let topics = by_topic(partitions)
        .map(|(topic_name, partitions)| AlterShareGroupOffsetsRequestTopic { topic_name, partitions });
    let request = AlterShareGroupOffsetsRequest { group_id: id.into(), topics: topics.collect() };
    ask_coordinator(id, request, move |key, response| {
        Error::check(response.error_code, key, response.error_message.as_deref())?;
        let answered = response.responses.iter().flat_map(|topic| {
            (topic.partitions.iter()).map(|it| {
                ((&*topic.topic_name, it.partition_index), (it.error_code, it.error_message.as_deref()))
            })
        });
        by_code(&asked, answered)
    })
}

fn delete_commits(id: &str, asked: Vec<TopicPartition>) -> Operation<Each<TopicPartition, ()>> {
    let partitions = asked
        .iter()
        .map(|it| (it.topic.to_string(), OffsetDeleteRequestPartition { partition_index: it.partition }));
    let topics = by_topic(partitions).map(|(name, partitions)| OffsetDeleteRequestTopic { name, partitions });
    ask_coordinator(
        id,
        OffsetDeleteRequest { group_id: id.into(), topics: topics.collect() },
        move |key, response| {
            Error::check(response.error_code, key, None)?;
            let answered = (response.topics.iter()).flat_map(|topic| {
                topic.partitions.iter().map(|it| ((&*topic.name, it.partition_index), (it.error_code, None)))
            });
            by_code(&asked, answered)
        },
    )
}

fn delete_starts(
    id: &str,
    asked: Vec<TopicPartition>,
    stored: &Stored,
) -> Operation<Each<TopicPartition, ()>> {
    let names = BTreeSet::from_iter(asked.iter().map(|it| it.topic.to_string()));
    if let Some(left) =
        stored.keys().find(|it| names.contains(&*it.topic) && asked.binary_search(it).is_err())
    {
        let words =
            format!("a share group gives up all of a topic's offsets or none, and {left} is not named");
        return Operation::failed(Error::setting("partitions", words));
    }
    let topics =
        names.into_iter().map(|topic_name| DeleteShareGroupOffsetsRequestTopic { topic_name }).collect();
    ask_coordinator(
        id,
        DeleteShareGroupOffsetsRequest { group_id: id.into(), topics },
        move |key, response| {
            Error::check(response.error_code, key, response.error_message.as_deref())?;
            let topics = BTreeMap::from_iter(response.responses.iter().map(|it| (&*it.topic_name, it)));
            let answered = asked.iter().filter_map(|it| {
                let topic = topics.get(&*it.topic)?;
                Some(((&*it.topic, it.partition), (topic.error_code, topic.error_message.as_deref())))
            });
            by_code(&asked, answered)
        },
    )
}
