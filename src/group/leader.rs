//! What the leader of a classic group does: runs the assignor, and checks what it gives.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Common;
use super::assignor::{Assignor, GroupView, Subscriber};
use super::catalog::Catalog;
use super::formats::{self, Sizes};
use crate::base::{Alarm, Error, ErrorCode, Instant, TopicPartition};
use crate::wire::join_group::JoinGroupResponseMember;
use crate::wire::sync_group::SyncGroupRequestAssignment;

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

/// What a leader keeps in mind until the next rebalance.
pub(super) struct Lead {
    /// It is false for a static leader that has come back to an assignment of its forerunner's.
    pub has_assigned: bool,
    sizes: Sizes,
    /// A static member may restart before it has asked for the second round of a cooperative rebalance,
    /// and its successor does not know to. So the leader asks, if nobody has by this time.
    second_round: Option<Instant>,
}

impl Lead {
    /// Assigns, unless it `skips` that.
    pub fn begin(
        name: &str,
        members: Vec<Subscriber>,
        skips: bool,
        Common { settings, coordinator, catalog, seat, .. }: &Common,
        now: Instant,
    ) -> Result<(Self, Vec<SyncGroupRequestAssignment>), Error> {
        let Some(assignor) = settings.assignors.iter().find(|assignor| assignor.name() == name) else {
            let words = format!("the coordinator chose the assignor {name:?}, which was not offered");
            return Err(coordinator.error(ErrorCode::INCONSISTENT_GROUP_PROTOCOL, Some(&words)));
        };
        let sizes = sizes(&topics_of(&members), catalog);
        let group = view(members, catalog);
        let (shares, withheld) =
            if skips { Default::default() } else { assign(&**assignor, &group, assignor.is_cooperative())? };
        let is_at_risk = withheld && group.members.iter().any(|member| member.instance_id.is_some());
        // Sizes that cannot be right make our own successor ask for the second round.
        let noted =
            sizes.iter().map(|(name, size)| (name.clone(), if withheld { 0 } else { *size })).collect();
        let shares = group.members.into_iter().zip(shares).map(|(member, share)| {
            let note = (member.id == seat.member_id && member.instance_id.is_some()).then_some(&noted);
            SyncGroupRequestAssignment {
                member_id: member.id,
                assignment: formats::write_assignment(share, note),
            }
        });
        let second_round = is_at_risk.then_some(now + settings.session_timeout);
        Ok((Self { has_assigned: !skips, sizes, second_round }, shares.collect()))
    }

    pub fn inherit(sizes: Sizes, catalog: &mut Catalog) -> Self {
        catalog.set_others(sizes.keys().cloned().collect());
        catalog.refresh();
        Self { has_assigned: false, sizes, second_round: None }
    }

    pub fn is_outgrown(&self, catalog: &Catalog) -> bool {
        catalog.is_fresh && sizes(self.sizes.keys(), catalog) != self.sizes
    }

    pub fn is_overdue(&self, alarm: &mut Alarm) -> bool {
        self.second_round.is_some_and(|at| alarm.passed(at))
    }
}

pub(super) fn view(members: Vec<Subscriber>, catalog: &Catalog) -> GroupView {
    let known = topics_of(&members).into_iter().filter_map(|name| {
        let partitions = catalog.topics.get(&name)?.partitions.clone();
        Some((name, partitions))
    });
    GroupView { topics: known.collect(), members }
}

fn sizes<'a>(topics: impl IntoIterator<Item = &'a Arc<str>>, catalog: &Catalog) -> Sizes {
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

/// Each member's partitions, in the order of `group.members`, and whether any wait for a second round.
pub(super) fn assign(
    assignor: &dyn Assignor,
    group: &GroupView,
    withholds: bool,
) -> Result<(Vec<Vec<TopicPartition>>, bool), Error> {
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
    let mut withheld = false;
    for (member, subscriber) in group.members.iter().enumerate().filter(|_| withholds) {
        for partition in &subscriber.owned {
            withheld |=
                taker(&mut takers, partition).and_then(|it| it.take_if(|taker| *taker != member)).is_some();
        }
    }
    for share in &mut shares {
        share.retain(|partition| taker(&mut takers, partition).is_some_and(|taker| taker.is_some()));
    }
    Ok((shares, withheld))
}

fn taker<'a>(
    takers: &'a mut BTreeMap<&str, Vec<Option<usize>>>,
    partition: &TopicPartition,
) -> Option<&'a mut Option<usize>> {
    takers.get_mut(&*partition.topic)?.get_mut(partition.partition as usize)
}
