//! Groups of every kind, seen from outside.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::brokers::list_from_every_broker;
use super::each::each;
use super::operation::{ask, ask_within};
use super::{Admin, Each, Operation};
use crate::base::{Error, ErrorCode, Pending, TopicPartition, check_name};
use crate::cluster::{Coordinated, Target};
use crate::group::read_assignment;
use crate::wire::Request;
use crate::wire::consumer_group_describe::{ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse};
use crate::wire::delete_groups::DeleteGroupsRequest;
use crate::wire::describe_groups::{DescribeGroupsRequest, DescribeGroupsResponse};
use crate::wire::leave_group::{LeaveGroupRequest, MemberIdentity};
use crate::wire::list_groups::{ListGroupsRequest, ListGroupsResponse};
use crate::wire::share_group_describe::{ShareGroupDescribeRequest, ShareGroupDescribeResponse};
use crate::wire::streams_group_describe::{StreamsGroupDescribeRequest, StreamsGroupDescribeResponse};

/// A small response can multiply out to any number of a streams group's partitions.
const MOST_SOURCES: usize = 1_000_000;

/// The protocol that a group's members speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupKind {
    /// The classic one, of consumers or of others such as Kafka Connect. A group that only has offsets is classic too.
    Classic,
    /// That of KIP-848.
    Consumer,
    /// A share group (KIP-932).
    Share,
    /// That of Kafka Streams (KIP-1071).
    Streams,
    /// One that this client does not know.
    Other,
}

/// A group in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupListing {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: GroupKind,
    /// Kafka's word for its state, from Kafka 2.6.
    pub state: Option<String>,
    /// What its members are, such as `consumer` or `connect`. It is empty if it has only had offsets.
    pub protocol: String,
}

/// A group, as its coordinator sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupDescription {
    /// Its kind.
    pub kind: GroupKind,
    /// Kafka's word for its state, such as `Stable` or `Empty`.
    pub state: String,
    /// The name of its assignor. It is empty while it has none.
    pub assignor: String,
    /// Its live members, in order of id.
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
    /// Its partitions, in order.
    pub assignment: Vec<TopicPartition>,
}

impl Admin {
    /// Every group that this client may see, in order of id. It fails if any live broker does not answer.
    pub fn list_groups(&self) -> Pending<Vec<GroupListing>> {
        self.run(list_from_every_broker(ListGroupsRequest::default(), read_list, |group| &group.id))
    }

    /// A group's state and live members. It is `None` if there is no such group.
    pub fn describe_group(&self, group: impl AsRef<str>) -> Pending<Option<GroupDescription>> {
        self.run(describe(group.as_ref()))
    }

    /// [Describes](Self::describe_group) several. One that is missing has the code `GROUP_ID_NOT_FOUND`.
    pub fn describe_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Pending<Each<String, GroupDescription>> {
        self.run_named(groups, describe_existing)
    }

    /// Deletes groups with their offsets. One that has live members is refused.
    pub fn delete_groups(
        &self,
        groups: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Pending<Each<String, ()>> {
        self.run_named(groups, |id| {
            ask_coordinator(id, DeleteGroupsRequest { groups_names: vec![id.into()] }, |key, response| {
                let result = response.results.first().ok_or_else(|| Error::unanswered(key))?;
                Error::check(result.error_code, key, result.error_message.as_deref())
            })
        })
    }

    /// Takes members out of a group, each by its member id or its instance id, so that their partitions need not wait
    /// for their sessions to end. One that is alive joins again. It needs Kafka 2.4.
    pub fn remove_members(
        &self,
        group: impl AsRef<str>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> Pending<Each<String, ()>> {
        let (id, names) = (group.as_ref().to_owned(), Vec::from_iter(members.into_iter().map(Into::into)));
        self.run(describe_existing(&id).and_then(move |group| {
            each(names.into_iter().map(|name: String| (name.clone(), remove_member(&id, &group, &name))))
        }))
    }
}

fn remove_member(id: &str, group: &GroupDescription, name: &str) -> Operation<()> {
    let subject = format!("member {name:?} of group {id:?}");
    if !matches!(group.kind, GroupKind::Classic | GroupKind::Consumer) {
        return Operation::failed(Error::setting(
            "group",
            format!("Kafka removes no member of a {} group", group.kind),
        ));
    }
    let Some(member) =
        group.members.iter().find(|it| it.id == name || it.instance_id.as_deref() == Some(name))
    else {
        return Operation::failed(Error::broker(ErrorCode::UNKNOWN_MEMBER_ID, subject, None));
    };
    let member = MemberIdentity {
        // A member id keeps a static member's successor from being removed in its place.
        member_id: if member.id == name { member.id.clone() } else { String::new() },
        group_instance_id: member.instance_id.clone(),
        reason: Some("it was removed by an administrator".into()),
    };
    let request = LeaveGroupRequest { group_id: id.into(), members: vec![member], ..Default::default() };
    ask_within(Target::Coordinator(Coordinated::Group(id.into())), 3..=i16::MAX, request, move |response| {
        Error::check(response.error_code, &subject, None)?;
        let result = response.members.first().ok_or_else(|| Error::unanswered(&subject))?;
        Error::check(result.error_code, &subject, None)
    })
}

pub(super) fn ask_coordinator<R: Request, T: Send + 'static>(
    group: &str,
    request: R,
    read: impl Fn(&Coordinated, R::Response) -> Result<T, Error> + Send + 'static,
) -> Operation<T> {
    let key = Coordinated::Group(group.into());
    ask(Target::Coordinator(key.clone()), request, move |response| read(&key, response))
        .checked(check_name(group, "group"))
}

fn read_list(response: ListGroupsResponse) -> Result<Vec<GroupListing>, Error> {
    Error::check(response.error_code, "the groups", None)?;
    let groups = response.groups.into_iter().map(|it| GroupListing {
        id: it.group_id,
        kind: match &*it.group_type.to_ascii_lowercase() {
            "" | "classic" => GroupKind::Classic,
            "consumer" => GroupKind::Consumer,
            "share" => GroupKind::Share,
            "streams" => GroupKind::Streams,
            _ => GroupKind::Other,
        },
        state: Some(it.group_state).filter(|state| !state.is_empty()),
        protocol: it.protocol_type,
    });
    Ok(groups.collect())
}

type Described = Result<Option<GroupDescription>, Error>;

/// Each kind has a request of its own, which knows nothing of the others' groups.
pub(super) fn describe(id: &str) -> Operation<Option<GroupDescription>> {
    let ids = || vec![id.to_owned()];
    let kinds = [
        ask_coordinator(id, DescribeGroupsRequest { groups: ids(), ..Default::default() }, read_classic),
        ask_coordinator(
            id,
            ConsumerGroupDescribeRequest { group_ids: ids(), ..Default::default() },
            read_consumer,
        ),
        ask_coordinator(id, ShareGroupDescribeRequest { group_ids: ids(), ..Default::default() }, read_share),
        ask_coordinator(
            id,
            StreamsGroupDescribeRequest { group_ids: ids(), ..Default::default() },
            read_streams,
        ),
    ];
    kinds.into_iter().rfold(Operation::ready(Ok(None)), |others, kind| {
        kind.then(|described, _| match described {
            Ok(None) | Err(Error::Unsupported { .. }) => others,
            described => Operation::ready(described),
        })
    })
}

pub(super) fn describe_existing(id: &str) -> Operation<GroupDescription> {
    let missing = Error::broker(ErrorCode::GROUP_ID_NOT_FOUND, Coordinated::Group(id.into()), None);
    describe(id).try_map(|group| group.ok_or(missing))
}

/// The four responses have the same fields under other types.
macro_rules! existing {
    ($key:expr, $response:expr) => {{
        let group = $response.groups.into_iter().next().ok_or_else(|| Error::unanswered($key))?;
        let is_missing =
            matches!(group.error_code, ErrorCode::GROUP_ID_NOT_FOUND | ErrorCode::UNSUPPORTED_VERSION);
        if !is_missing {
            Error::check(group.error_code, $key, group.error_message.as_deref())?;
        }
        if is_missing || group.group_state == "Dead" {
            return Ok(None);
        }
        group
    }};
}

macro_rules! member {
    ($it:expr, $instance_id:expr, $assignment:expr) => {
        MemberDescription {
            assignment: $assignment,
            instance_id: $instance_id,
            id: $it.member_id,
            client_id: $it.client_id,
            host: $it.client_host,
        }
    };
}

fn read_classic(key: &Coordinated, response: DescribeGroupsResponse) -> Described {
    let group = existing!(key, response);
    let partitions = |bytes| read_assignment(&bytes).ok().filter(|_| group.protocol_type == "consumer");
    let members = group.members.into_iter().map(|it| {
        member!(it, it.group_instance_id, partitions(it.member_assignment).map(|it| it.0).unwrap_or_default())
    });
    description(GroupKind::Classic, group.group_state, group.protocol_data, members)
}

fn read_consumer(key: &Coordinated, response: ConsumerGroupDescribeResponse) -> Described {
    let group = existing!(key, response);
    let members = group.members.into_iter().map(|it| {
        let topics = it.assignment.topic_partitions.iter().map(|it| (&it.topic_name, &it.partitions));
        member!(it, it.instance_id, flatten(topics))
    });
    description(GroupKind::Consumer, group.group_state, group.assignor_name, members)
}

fn read_share(key: &Coordinated, response: ShareGroupDescribeResponse) -> Described {
    let group = existing!(key, response);
    let members = group.members.into_iter().map(|it| {
        member!(
            it,
            None,
            flatten(it.assignment.topic_partitions.iter().map(|it| (&it.topic_name, &it.partitions)))
        )
    });
    description(GroupKind::Share, group.group_state, group.assignor_name, members)
}

/// A task reads one partition of each of its subtopology's sources, if that source has so many.
fn read_streams(key: &Coordinated, response: StreamsGroupDescribeResponse) -> Described {
    let group = existing!(key, response);
    let subtopologies = group.topology.and_then(|it| it.subtopologies).unwrap_or_default();
    let sources = BTreeMap::from_iter(subtopologies.into_iter().map(|it| {
        let topics = it.repartition_source_topics.into_iter().map(|it| it.name).chain(it.source_topics);
        (it.subtopology_id, Vec::from_iter(topics))
    }));
    let sources_of = |id: &String| sources.get(id).map_or(&[][..], Vec::as_slice);
    let tasks = group.members.iter().flat_map(|it| &it.assignment.active_tasks);
    if tasks.map(|it| sources_of(&it.subtopology_id).len() * it.partitions.len().max(1)).sum::<usize>()
        > MOST_SOURCES
    {
        return Err(Error::setting("group", format!("{key} reads over {MOST_SOURCES} partitions")));
    }
    let members = group.members.into_iter().map(|it| {
        let tasks = it.assignment.active_tasks.iter();
        let topics =
            tasks.flat_map(|it| sources_of(&it.subtopology_id).iter().zip(std::iter::repeat(&it.partitions)));
        member!(it, it.instance_id, flatten(topics))
    });
    description(GroupKind::Streams, group.group_state, group.assignor_name.unwrap_or_default(), members)
}

pub(super) fn flatten<'a>(topics: impl Iterator<Item = (&'a String, &'a Vec<i32>)>) -> Vec<TopicPartition> {
    let partitions = topics.flat_map(|(name, indexes)| {
        let name = Arc::<str>::from(&**name);
        indexes.iter().map(move |index| TopicPartition::new(name.clone(), *index))
    });
    partitions.collect()
}

fn description(
    kind: GroupKind,
    state: String,
    assignor: String,
    members: impl Iterator<Item = MemberDescription>,
) -> Described {
    let mut members = Vec::from_iter(members);
    members.sort_by(|a, b| a.id.cmp(&b.id));
    members.iter_mut().for_each(|member| member.assignment.sort());
    Ok(Some(GroupDescription { kind, state, assignor, members }))
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_ascii_lowercase())
    }
}
