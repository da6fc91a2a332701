//! Looks at a group from outside, and sets its offsets while it has no members.

use std::sync::Arc;

use super::offsets::{LAST_WITH_NAMES, commit_request, fetch_request, read_commits, read_offsets};
use super::{Commit, Committed, formats};
use crate::base::{Error, ErrorCode, Lease, Reply, TopicPartition, Uuid};
use crate::cluster::{Coordinated, OfCoordinator, Router};
use crate::wire::consumer_group_describe::{ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse};
use crate::wire::describe_groups::{DescribeGroupsRequest, DescribeGroupsResponse};

/// A group, as its coordinator sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupDescription {
    /// Kafka's word for its state, such as `Stable` or `Empty`.
    pub state: String,
    /// The name of its assignor. It is empty while a classic group has none.
    pub assignor: String,
    /// Its live members.
    pub members: Vec<MemberDescription>,
}

/// One member of a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemberDescription {
    /// Its member id.
    pub id: String,
    /// Its instance id, if it is static.
    pub instance_id: Option<String>,
    /// Its client id.
    pub client_id: String,
    /// Where it connects from.
    pub host: String,
    /// Its partitions.
    pub assignment: Vec<TopicPartition>,
}

type Described = Result<Option<GroupDescription>, Error>;

/// Each protocol has a request of its own, which knows nothing of the other's groups.
pub(crate) fn describe_group(id: Arc<str>, router: &mut Router, reply: Reply<Option<GroupDescription>>) {
    let request = DescribeGroupsRequest { groups: vec![id.to_string()], ..Default::default() };
    let classic = OfCoordinator::new(Coordinated::Group(id.clone()), request, read_classic);
    router.call_one(classic, move |described, _, router| match described {
        Ok(None) => {
            let request =
                ConsumerGroupDescribeRequest { group_ids: vec![id.to_string()], ..Default::default() };
            router.call_one(
                OfCoordinator::new(Coordinated::Group(id), request, read_server_side),
                |described, _, _| reply.send(none_if_unsupported(described)),
            );
        }
        described => reply.send(none_if_unsupported(described)),
    });
}

fn none_if_unsupported(described: Described) -> Described {
    match described {
        Err(Error::Unsupported { .. }) => Ok(None),
        described => described,
    }
}

fn exists(code: ErrorCode, message: Option<&str>, group: &Coordinated) -> Result<bool, Error> {
    match code {
        ErrorCode::GROUP_ID_NOT_FOUND | ErrorCode::UNSUPPORTED_VERSION => Ok(false),
        code => Error::check(code, group, message).map(|()| true),
    }
}

fn read_classic(key: &Coordinated, response: DescribeGroupsResponse) -> Described {
    let group = response.groups.into_iter().next().ok_or_else(|| Error::unanswered(key))?;
    if !exists(group.error_code, group.error_message.as_deref(), key)? || group.group_state == "Dead" {
        return Ok(None);
    }
    let members = group.members.into_iter().map(|it| MemberDescription {
        id: it.member_id,
        instance_id: it.group_instance_id,
        client_id: it.client_id,
        host: it.client_host,
        assignment: (formats::read_assignment(&it.member_assignment).ok())
            .filter(|_| group.protocol_type == "consumer")
            .map(|(partitions, _)| partitions)
            .unwrap_or_default(),
    });
    Ok(Some(GroupDescription {
        members: members.collect(),
        state: group.group_state,
        assignor: group.protocol_data,
    }))
}

fn read_server_side(key: &Coordinated, response: ConsumerGroupDescribeResponse) -> Described {
    let group = response.groups.into_iter().next().ok_or_else(|| Error::unanswered(key))?;
    if !exists(group.error_code, group.error_message.as_deref(), key)? {
        return Ok(None);
    }
    let members = group.members.into_iter().map(|it| MemberDescription {
        id: it.member_id,
        instance_id: it.instance_id,
        client_id: it.client_id,
        host: it.client_host,
        assignment: (it.assignment.topic_partitions.iter())
            .flat_map(|topic| {
                topic.partitions.iter().map(|index| TopicPartition::new(&*topic.topic_name, *index))
            })
            .collect(),
    });
    Ok(Some(GroupDescription {
        members: members.collect(),
        state: group.group_state,
        assignor: group.assignor_name,
    }))
}

pub(crate) fn group_offsets(
    id: Arc<str>,
    partitions: Vec<TopicPartition>,
    router: &mut Router,
    reply: Reply<Vec<Option<Committed>>>,
) {
    let mut asked = partitions.clone();
    asked.sort_unstable();
    asked.dedup();
    let (key, request) = (Coordinated::Group(id.clone()), fetch_request(&id, &asked));
    let read = move |_: &Coordinated, response| {
        let offsets = read_offsets(&id, &asked, &response).into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(partitions.iter().map(|partition| offsets[asked.binary_search(partition).ok()?].clone()).collect())
    };
    router.call_one(OfCoordinator::new(key, request, read).up_to(LAST_WITH_NAMES), |offsets, _, _| {
        reply.send(offsets)
    });
}

pub(crate) fn set_group_offsets(
    id: Arc<str>,
    offsets: impl Iterator<Item = (TopicPartition, Committed)>,
    router: &mut Router,
    reply: Reply<()>,
) {
    let commit =
        |(partition, committed)| Commit { partition, lease: Lease::NONE, committed, topic_id: Uuid::ZERO };
    let commits = Vec::from_iter(offsets.map(commit));
    let request = commit_request(&id, &commits);
    let read = move |key: &Coordinated, response| {
        read_commits(&commits, &response).into_iter().collect::<Result<(), _>>().map_err(|error| match error
            .code()
        {
            Some(
                code @ (ErrorCode::UNKNOWN_MEMBER_ID
                | ErrorCode::ILLEGAL_GENERATION
                | ErrorCode::REBALANCE_IN_PROGRESS),
            ) => Error::broker(code, key, Some("its offsets cannot be set while it has live members")),
            _ => error,
        })
    };
    let call = OfCoordinator::new(Coordinated::Group(id), request, read).up_to(LAST_WITH_NAMES);
    router.call_one(call, |result, _, _| reply.send(result));
}
