//! What the assignors share: a group by numbers, and placing partitions near their replicas (KIP-881).

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{GroupView, Racks};

/// A member's place in [`GroupView::members`].
pub(super) type Member = usize;

pub(super) struct Topic<'a> {
    pub name: &'a Arc<str>,
    pub partitions: &'a [Racks],
    /// In order.
    pub subscribers: Vec<Member>,
}

/// The topics that have subscribers, in order of name.
pub(super) fn topics(group: &GroupView) -> Vec<Topic<'_>> {
    let mut topics: Vec<_> = group
        .topics
        .iter()
        .map(|(name, partitions)| Topic { name, partitions, subscribers: Vec::new() })
        .collect();
    let (mut listed, mut places) = (None, Vec::new());
    for (member, subscriber) in group.members.iter().enumerate() {
        if listed.replace(&subscriber.topics) != Some(&subscriber.topics) {
            places = subscriber.topics.iter().filter_map(|name| place_of(&topics, name)).collect();
            places.sort_unstable();
            places.dedup();
        }
        places.iter().for_each(|place| topics[*place].subscribers.push(member));
    }
    topics.retain(|topic| !topic.subscribers.is_empty());
    topics
}

pub(super) fn place_of(topics: &[Topic<'_>], name: &str) -> Option<usize> {
    topics.binary_search_by(|topic| (**topic.name).cmp(name)).ok()
}

/// Gives each of `count` items to a member, so that each member gets its quota, and as many as may be
/// are in a rack that `is_near` them. Without racks, each member gets a run of consecutive items.
pub(super) fn place(
    group: &GroupView,
    mut quotas: Vec<(Member, usize)>,
    count: usize,
    is_near: impl Fn(usize, &str) -> bool,
) -> Vec<Member> {
    // For each rack, the places that its members have, as indexes into `quotas`.
    let mut racks: BTreeMap<&str, VecDeque<usize>> = BTreeMap::new();
    for (index, (member, quota)) in quotas.iter().enumerate() {
        if let Some(rack) = &group.members[*member].rack {
            racks.entry(rack).or_default().extend(std::iter::repeat_n(index, *quota));
        }
    }
    let mut takers = vec![None; count];
    if !(0..count).all(|item| racks.keys().all(|rack| is_near(item, rack))) {
        for (item, taker) in takers.iter_mut().enumerate() {
            let near = racks.iter_mut().filter(|(rack, _)| is_near(item, rack)).map(|(_, places)| places);
            if let Some(index) = near.max_by_key(|places| places.len()).and_then(VecDeque::pop_front) {
                quotas[index].1 -= 1;
                *taker = Some(quotas[index].0);
            }
        }
    }
    let mut rest = quotas.into_iter().flat_map(|(member, quota)| std::iter::repeat_n(member, quota));
    takers.into_iter().filter_map(|taker| taker.or_else(|| rest.next())).collect()
}

pub(super) fn has(racks: &Racks, rack: &str) -> bool {
    racks.iter().any(|own| **own == *rack)
}
