//! What the leader of a classic group does: runs the assignor, and checks what it gives.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::assignor::{Assignor, GroupView, Subscriber};
use super::catalog::Catalog;
use super::formats::{self, Sizes};
use crate::base::{Error, TopicPartition};
use crate::wire::join_group::JoinGroupResponseMember;

/// Static members come first and in the order of their instance ids, so that they keep their ranges.
pub(super) fn read_members(members: Vec<JoinGroupResponseMember>) -> Vec<Subscriber> {
    let read = |it: JoinGroupResponseMember| Subscriber {
        id: it.member_id,
        instance_id: it.group_instance_id,
        ..formats::read_subscription(&it.metadata)
    };
    let mut members: Vec<_> = members.into_iter().map(read).collect();
    members.sort_by_cached_key(|it| (it.instance_id.is_none(), it.instance_id.clone(), it.id.clone()));
    members
}

pub(super) fn topics_of(members: &[Subscriber]) -> BTreeSet<Arc<str>> {
    let lists = members.chunk_by(|a, b| a.topics == b.topics).flat_map(|alike| &alike[0].topics);
    BTreeSet::from_iter(lists).into_iter().map(|name| name.as_str().into()).collect()
}

/// A leader rebalances when these change.
pub(super) fn sizes<'a>(topics: impl IntoIterator<Item = &'a Arc<str>>, catalog: &Catalog) -> Sizes {
    let size = |name| catalog.topics.get(name).map_or(0, |entry| entry.partitions.len());
    topics.into_iter().map(|name| (name.clone(), size(name))).collect()
}

/// Calls the user's code, which must not take the driver down.
pub(super) fn guarded<T>(assignor: &dyn Assignor, call: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|_| fault(assignor, "panicked".into()))
}

fn fault(assignor: &dyn Assignor, what: String) -> Error {
    Error::setting("assignor", format!("{:?} {what}", assignor.name()))
}

/// Each member's partitions, in the order of `group.members`.
pub(super) fn assign(assignor: &dyn Assignor, group: &GroupView) -> Result<Vec<Vec<TopicPartition>>, Error> {
    let mut shares = guarded(assignor, || assignor.assign(group))?;
    if shares.len() != group.members.len() {
        return Err(fault(
            assignor,
            format!("gave {} lists for {} members", shares.len(), group.members.len()),
        ));
    }
    let mut takers: BTreeMap<&str, Vec<_>> =
        group.topics.iter().map(|(name, partitions)| (&**name, vec![None; partitions.len()])).collect();
    for (member, partition) in
        shares.iter().enumerate().flat_map(|(member, share)| std::iter::repeat(member).zip(share))
    {
        match taker(&mut takers, partition) {
            Some(taker @ None) => *taker = Some(member),
            Some(_) => return Err(fault(assignor, format!("gave {partition} twice"))),
            None => return Err(fault(assignor, format!("gave {partition}, which the group does not have"))),
        }
    }
    // What another member still owns goes to nobody this time. It lets go and joins again (KIP-429).
    for (member, subscriber) in group.members.iter().enumerate().filter(|_| assignor.is_cooperative()) {
        for partition in &subscriber.owned {
            taker(&mut takers, partition).map(|taker| taker.take_if(|taker| *taker != member));
        }
    }
    for share in &mut shares {
        share.retain(|partition| taker(&mut takers, partition).is_some_and(|taker| taker.is_some()));
    }
    Ok(shares)
}

fn taker<'a>(
    takers: &'a mut BTreeMap<&str, Vec<Option<usize>>>,
    partition: &TopicPartition,
) -> Option<&'a mut Option<usize>> {
    takers.get_mut(&*partition.topic)?.get_mut(partition.partition as usize)
}
