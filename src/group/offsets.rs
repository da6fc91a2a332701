//! Single attempts at committing and loading offsets. Whether and what to try again is the caller's
//! choice, so that a commit which has been superseded is never repeated.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::coordinator::Coordinator;
use super::{Common, Group, Turn, store};
use crate::base::{Address, Error, ErrorCode, LeaderEpoch, Lease, TopicPartition, Uuid};
use crate::cluster::by_partition;
use crate::conn::Terms;
use crate::wire::offset_commit::{
    OffsetCommitRequest, OffsetCommitRequestPartition, OffsetCommitRequestTopic, OffsetCommitResponse,
};
use crate::wire::offset_fetch::{
    OffsetFetchRequest, OffsetFetchRequestGroup, OffsetFetchRequestTopic, OffsetFetchRequestTopics,
    OffsetFetchResponse,
};
use crate::wire::{Request, by_topic};

/// From the next version, OffsetCommit and OffsetFetch name topics by id alone.
pub(crate) const LAST_WITH_NAMES: i16 = 9;

/// A partition's stored offset: that of the next record to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Committed {
    /// The offset.
    pub offset: i64,
    /// The text that is stored with it. It is empty if there is none.
    pub metadata: String,
    /// Of the record before it, by which a later reader notices a truncated log (KIP-320).
    pub(crate) leader_epoch: LeaderEpoch,
}

impl Committed {
    /// An offset with no metadata.
    pub fn new(offset: i64) -> Self {
        Self { offset, metadata: String::new(), leader_epoch: LeaderEpoch::UNKNOWN }
    }

    /// Adds metadata. A default broker takes up to 4,096 bytes.
    #[must_use]
    pub fn with_metadata(self, metadata: impl Into<String>) -> Self {
        Self { metadata: metadata.into(), ..self }
    }

    /// Checks that the protocol can carry it.
    pub(crate) fn check(&self) -> Result<(), Error> {
        Error::require(
            self.metadata.len() <= i16::MAX as usize,
            "metadata",
            "it may have at most 32,767 bytes",
        )
    }
}

impl From<i64> for Committed {
    fn from(offset: i64) -> Self {
        Self::new(offset)
    }
}

/// An offset that is to be stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Commit {
    /// The partition.
    pub partition: TopicPartition,
    /// The period of ownership that it was reached in.
    pub lease: Lease,
    /// The offset and its metadata.
    pub committed: Committed,
    pub(crate) topic_id: Uuid,
}

/// One for each partition, in the order in which they were given.
type Results<T> = Vec<Result<T, Error>>;

type Step<T> = dyn FnMut(&mut Coordinator, &mut Turn<'_>) -> Option<Results<T>> + Send;

pub(crate) struct Attempt<T>(pub(super) Box<Step<T>>);

impl Group {
    /// Starts a commit of what `commits` gives, in order of partition, if one can start now.
    pub fn commit(
        &mut self,
        commits: impl FnOnce() -> Vec<Commit>,
        turn: &mut Turn<'_>,
    ) -> Option<Attempt<()>> {
        let Common { settings, seat, coordinator, warden, .. } = &mut self.common;
        if let Some(store) = &settings.store {
            let session = warden.as_ref().and_then(|warden| warden.session()).cloned();
            // Without its session, a store could not fence the commit.
            if warden.is_some() && session.is_none() {
                return None;
            }
            return Some(store::store(store.clone(), (settings.id.clone(), session), commits(), turn));
        }
        let (address, commits) = (coordinator.find(turn).transpose()?, commits());
        let address = commits.iter().try_for_each(|commit| commit.committed.check()).and(address);
        let request = OffsetCommitRequest {
            generation_id_or_member_epoch: seat.generation,
            member_id: seat.member_id.clone(),
            group_instance_id: settings.instance_id.clone().filter(|_| !seat.member_id.is_empty()),
            ..commit_request(&settings.id, &commits)
        };
        let newest = if commits.iter().all(|commit| commit.topic_id != Uuid::ZERO) {
            i16::MAX
        } else {
            LAST_WITH_NAMES
        };
        let (count, read) = (commits.len(), move |response| read_commits(&commits, &response));
        Some(coordinator.attempt(address, (request, newest), count, code_of_commit, read, turn))
    }

    /// Starts reading the offsets of `partitions`, which are in order, if that can start now.
    pub fn load(
        &mut self,
        partitions: &[(TopicPartition, Option<Lease>)],
        turn: &mut Turn<'_>,
    ) -> Option<Attempt<Option<Committed>>> {
        let Common { settings, coordinator, .. } = &mut self.common;
        if let Some(store) = &settings.store {
            return Some(store::load(store.clone(), settings.id.clone(), partitions.to_vec(), turn));
        }
        let address = coordinator.find(turn).transpose()?;
        let partitions: Vec<_> = partitions.iter().map(|(partition, _)| partition.clone()).collect();
        let request = fetch_request(&settings.id, &partitions);
        let (count, group) = (partitions.len(), settings.id.clone());
        let read = move |response| read_offsets(&group, &partitions, &response);
        Some(coordinator.attempt(address, (request, LAST_WITH_NAMES), count, code_of_fetch, read, turn))
    }

    pub fn poll<T>(&mut self, attempt: &mut Attempt<T>, turn: &mut Turn<'_>) -> Option<Results<T>> {
        (attempt.0)(&mut self.common.coordinator, turn)
    }

    /// Whether a commit that failed so may yet succeed. If it is membership that is in doubt, a
    /// heartbeat is sent to settle that.
    pub fn may_pass(&mut self, error: &Error) -> bool {
        const OF_MEMBERSHIP: [ErrorCode; 5] = [
            ErrorCode::REBALANCE_IN_PROGRESS,
            ErrorCode::ILLEGAL_GENERATION,
            ErrorCode::UNKNOWN_MEMBER_ID,
            ErrorCode::STALE_MEMBER_EPOCH,
            ErrorCode::FENCED_MEMBER_EPOCH,
        ];
        if let (Error::LockLost, Some(warden)) = (error, &mut self.common.warden) {
            warden.oust();
            return true;
        }
        let is_in_doubt = !self.is_out() && error.code().is_some_and(|code| OF_MEMBERSHIP.contains(&code));
        self.common.seat.nudged |= is_in_doubt;
        is_in_doubt || error.is_retriable()
    }

    /// What has last kept the coordinator from answering.
    pub fn obstacle(&self) -> Error {
        let Common { coordinator, settings, .. } = &self.common;
        let whom = if settings.store.is_some() { "offset store" } else { "coordinator" };
        coordinator
            .obstacle
            .clone()
            .unwrap_or_else(|| Error::waiting(format_args!("the {whom} of group {:?}", settings.id)))
    }
}

impl Coordinator {
    fn attempt<R: Request, T>(
        &mut self,
        address: Result<Address, Error>,
        (request, newest): (R, i16),
        count: usize,
        code: fn(&R::Response) -> ErrorCode,
        read: impl Fn(R::Response) -> Results<T> + Send + 'static,
        turn: &mut Turn<'_>,
    ) -> Attempt<T> {
        let terms = Terms { newest, ..Terms::default() };
        let mut asked = address.map(|address| self.ask(address, request, terms, Duration::MAX, turn));
        Attempt(Box::new(move |coordinator, turn| {
            let result = match &mut asked {
                Ok(asked) => coordinator.take(asked, code, turn)?,
                Err(error) => Err(error.clone()),
            };
            Some(result.map_or_else(|error| fail_all(count, &error), &read))
        }))
    }
}

/// As from a consumer that is no member. The commits are in order.
pub(crate) fn commit_request(group: &str, commits: &[Commit]) -> OffsetCommitRequest {
    let partitions = commits.iter().map(|Commit { partition, committed, topic_id, .. }| {
        let entry = OffsetCommitRequestPartition {
            partition_index: partition.partition,
            committed_offset: committed.offset,
            committed_leader_epoch: committed.leader_epoch.0,
            committed_metadata: Some(committed.metadata.clone()),
            ..Default::default()
        };
        ((&partition.topic, *topic_id), entry)
    });
    let topics = by_topic(partitions).map(|((name, topic_id), partitions)| OffsetCommitRequestTopic {
        name: name.to_string(),
        topic_id,
        partitions,
    });
    OffsetCommitRequest { group_id: group.into(), topics: topics.collect(), ..Default::default() }
}

/// The partitions are in order.
pub(crate) fn fetch_request(group: &str, partitions: &[TopicPartition]) -> OffsetFetchRequest {
    let topics = || by_topic(partitions.iter().map(|it| (it.topic.to_string(), it.partition)));
    let old = topics().map(|(name, partition_indexes)| OffsetFetchRequestTopic { name, partition_indexes });
    let new = topics().map(|(name, partition_indexes)| OffsetFetchRequestTopics {
        name,
        partition_indexes,
        ..Default::default()
    });
    let group_id = group.to_owned();
    OffsetFetchRequest {
        groups: vec![OffsetFetchRequestGroup {
            group_id: group_id.clone(),
            topics: Some(new.collect()),
            ..Default::default()
        }],
        group_id,
        topics: Some(old.collect()),
        require_stable: true,
    }
}

pub(super) fn fail_all<T>(count: usize, error: &Error) -> Results<T> {
    (0..count).map(|_| Err(error.clone())).collect()
}

/// A commit has no code of its own, so each partition repeats one that is about the coordinator.
fn code_of_commit(response: &OffsetCommitResponse) -> ErrorCode {
    const OF_COORDINATOR: [ErrorCode; 4] = [
        ErrorCode::NOT_COORDINATOR,
        ErrorCode::COORDINATOR_NOT_AVAILABLE,
        ErrorCode::COORDINATOR_LOAD_IN_PROGRESS,
        ErrorCode::REQUEST_TIMED_OUT,
    ];
    let mut codes = response.topics.iter().flat_map(|topic| &topic.partitions).map(|it| it.error_code);
    codes.find(|code| OF_COORDINATOR.contains(code)).unwrap_or_default()
}

fn code_of_fetch(response: &OffsetFetchResponse) -> ErrorCode {
    response.groups.first().map_or(response.error_code, |group| group.error_code)
}

pub(crate) fn read_commits(commits: &[Commit], response: &OffsetCommitResponse) -> Results<()> {
    let names: BTreeMap<_, _> = commits.iter().map(|it| (it.topic_id, &*it.partition.topic)).collect();
    let answered = response.topics.iter().flat_map(|topic| {
        let name =
            names.get(&topic.topic_id).copied().filter(|_| topic.name.is_empty()).unwrap_or(&topic.name);
        topic.partitions.iter().map(move |it| ((name, it.partition_index), it.error_code))
    });
    by_partition(commits.iter().map(|commit| &commit.partition), answered, |partition, code| {
        Error::check(code, format_args!("committing {partition}"), None)
    })
}

pub(crate) fn read_offsets(
    group: &Arc<str>,
    partitions: &[TopicPartition],
    response: &OffsetFetchResponse,
) -> Results<Option<Committed>> {
    if let Err(error) = check_fetch(group, response) {
        return fail_all(partitions.len(), &error);
    }
    by_partition(partitions.iter(), entries(response), read_entry)
}

/// For a request that names no partitions.
pub(crate) fn read_listed_offsets(
    group: &str,
    response: &OffsetFetchResponse,
) -> Result<Vec<(TopicPartition, Committed)>, Error> {
    check_fetch(group, response)?;
    let offsets = entries(response).map(|(name, entry)| {
        let partition = TopicPartition::from(name);
        Ok(read_entry(&partition, entry)?.map(|committed| (partition, committed)))
    });
    offsets.filter_map(Result::transpose).collect()
}

fn check_fetch(group: &str, response: &OffsetFetchResponse) -> Result<(), Error> {
    Error::check(code_of_fetch(response), format_args!("the offsets of group {group:?}"), None)
}

fn read_entry(
    partition: &TopicPartition,
    (code, committed): (ErrorCode, Committed),
) -> Result<Option<Committed>, Error> {
    Error::check(code, format_args!("the committed offset of {partition}"), None)?;
    Ok((committed.offset >= 0).then_some(committed))
}

fn entries(response: &OffsetFetchResponse) -> impl Iterator<Item = ((&str, i32), (ErrorCode, Committed))> {
    // The two shapes of the response have the same fields under other types.
    macro_rules! entries {
        ($topics:expr) => {
            $topics.flat_map(|topic| {
                topic.partitions.iter().map(|it| {
                    let (offset, metadata) = (it.committed_offset, it.metadata.clone().unwrap_or_default());
                    let committed =
                        Committed { offset, metadata, leader_epoch: LeaderEpoch(it.committed_leader_epoch) };
                    ((&*topic.name, it.partition_index), (it.error_code, committed))
                })
            })
        };
    }
    entries!(response.topics.iter()).chain(entries!(response.groups.iter().flat_map(|it| &it.topics)))
}
