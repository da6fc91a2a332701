//! The assignors that balance the group and move as little as they can.
//!
//! Topics with the same subscribers form a class, within which partitions are interchangeable. First
//! the number that each member gets of each class is settled, then which ones they are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use bytes::Bytes;

use super::placement::{self, Member, Topic, has, place, place_of};
use super::{Assignor, GroupView, Subscriber};
use crate::base::TopicPartition;
use crate::group::formats::{self, Partitions};
use crate::wire::Reader;

/// Balances the group, so that no member could take a partition from one that has two more, and leaves
/// the rest where they were. Those that move go to a rack that has a replica, as far as may be.
/// Every member stops during a rebalance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sticky;

/// As [`Sticky`], and members go on reading the partitions that stay with them (KIP-429).
#[derive(Clone, Copy, Debug, Default)]
pub struct CooperativeSticky;

impl Assignor for Sticky {
    fn name(&self) -> &str {
        "sticky"
    }

    fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>> {
        assign(group, |member| {
            let Some(bytes) = &member.user_data else { return (Vec::new(), -1) };
            let mut r = Reader::new(bytes, 0, false);
            (r.get().map_or(Vec::new(), |Partitions(previous)| previous), r.get().unwrap_or(-1))
        })
    }

    fn user_data(&self, previous: &[TopicPartition], generation: i32) -> Option<Bytes> {
        let write = |w: &mut crate::wire::Writer| {
            w.put(&Partitions(previous.to_vec()));
            w.put(&generation);
        };
        (!previous.is_empty()).then(|| formats::write(write))
    }
}

impl Assignor for CooperativeSticky {
    fn name(&self) -> &str {
        "cooperative-sticky"
    }

    fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>> {
        assign(group, |member| {
            // Before KIP-792 the generation was only in the user data, and every client has it last.
            let last = member
                .user_data
                .as_ref()
                .and_then(|bytes| bytes.last_chunk().copied())
                .map(i32::from_be_bytes);
            (member.owned.clone(), last.filter(|_| member.generation < 0).unwrap_or(member.generation))
        })
    }

    fn is_cooperative(&self) -> bool {
        true
    }

    fn user_data(&self, _: &[TopicPartition], generation: i32) -> Option<Bytes> {
        Some(formats::write(|w| w.put(&generation)))
    }
}

/// A partition, as its topic's place and its index.
type Item = (usize, usize);

struct Class<'a> {
    members: &'a [Member],
    /// For each of those, what it had, and how many it is to have.
    had: Vec<Vec<Item>>,
    counts: Vec<usize>,
    free: Vec<Item>,
}

/// `claim` gives what a member says that it had, and in which generation.
fn assign(
    group: &GroupView,
    claim: impl Fn(&Subscriber) -> (Vec<TopicPartition>, i32),
) -> Vec<Vec<TopicPartition>> {
    let topics = placement::topics(group);
    let mut classes = classify(&topics, &owners(group, &topics, claim));
    let mut loads = vec![0; group.members.len()];
    for class in &classes {
        class.members.iter().zip(&class.counts).for_each(|(member, count)| loads[*member] += count);
    }
    classes.iter_mut().for_each(|class| class.fill(&mut loads));
    // Each move lowers the sum of the squares of the loads, so this ends.
    while classes.iter_mut().fold(false, |moved, class| class.level(&mut loads) | moved) {}
    let mut shares = vec![Vec::new(); group.members.len()];
    for class in classes {
        for (member, (topic, index)) in class.choose(group, &topics) {
            shares[member].push(TopicPartition::new(topics[topic].name.clone(), index as i32));
        }
    }
    shares
}

/// Where several claim a partition, the newest generation wins.
fn owners(
    group: &GroupView,
    topics: &[Topic<'_>],
    claim: impl Fn(&Subscriber) -> (Vec<TopicPartition>, i32),
) -> Vec<Vec<Option<(i32, Member)>>> {
    let mut owners: Vec<_> = topics.iter().map(|topic| vec![None; topic.partitions.len()]).collect();
    for (member, (partitions, generation)) in group.members.iter().map(claim).enumerate() {
        for partition in partitions {
            let owner = place_of(topics, &partition.topic)
                .and_then(|topic| owners[topic].get_mut(partition.partition as usize));
            owner.into_iter().for_each(|owner| *owner = (*owner).max(Some((generation, member))));
        }
    }
    owners
}

/// Those with the fewest subscribers come first, since they have the least choice.
fn classify<'a>(topics: &'a [Topic<'_>], owners: &[Vec<Option<(i32, Member)>>]) -> Vec<Class<'a>> {
    let mut classes = BTreeMap::new();
    for (topic, Topic { subscribers: members, .. }) in topics.iter().enumerate() {
        let class = classes.entry((members.len(), members)).or_insert_with(|| Class {
            members,
            had: vec![Vec::new(); members.len()],
            counts: vec![0; members.len()],
            free: Vec::new(),
        });
        for (index, owner) in owners[topic].iter().enumerate() {
            match owner.and_then(|(_, member)| members.binary_search(&member).ok()) {
                Some(place) => {
                    class.had[place].push((topic, index));
                    class.counts[place] += 1;
                }
                None => class.free.push((topic, index)),
            }
        }
    }
    classes.into_values().collect()
}

impl Class<'_> {
    /// Counts each free partition to the member that has the least.
    fn fill(&mut self, loads: &mut [usize]) {
        let mut least: BinaryHeap<_> =
            self.members.iter().enumerate().map(|(place, member)| Reverse((loads[*member], place))).collect();
        for _ in &self.free {
            let Some(mut first) = least.peek_mut() else { return };
            let Reverse((load, place)) = &mut *first;
            *load += 1;
            self.counts[*place] += 1;
            loads[self.members[*place]] += 1;
        }
    }

    /// Moves partitions from those that have the most to those that have the least. Returns whether it did.
    fn level(&mut self, loads: &mut [usize]) -> bool {
        let load = |place: usize| loads[self.members[place]];
        let least = (0..self.members.len()).map(load).min().unwrap_or(0);
        if !(0..self.members.len()).any(|place| self.counts[place] > 0 && load(place) > least + 1) {
            return false;
        }
        // Of equals, one gives first that has something new, and one takes first that has lost something.
        let key = |counts: &[usize], loads: &[usize], place: usize| {
            (loads[self.members[place]], counts[place].cmp(&self.had[place].len()), place)
        };
        let mut takers: BTreeSet<_> =
            (0..self.members.len()).map(|place| key(&self.counts, loads, place)).collect();
        let mut givers: BTreeSet<_> =
            takers.iter().copied().filter(|(.., place)| self.counts[*place] > 0).collect();
        while let (Some(&giver), Some(&taker)) = (givers.last(), takers.first())
            && giver.0 > taker.0 + 1
        {
            for (old @ (.., place), change) in [(giver, -1), (taker, 1)] {
                takers.remove(&old);
                givers.remove(&old);
                self.counts[place] = self.counts[place].saturating_add_signed(change);
                loads[self.members[place]] = old.0.saturating_add_signed(change);
                takers.insert(key(&self.counts, loads, place));
                givers.extend((self.counts[place] > 0).then(|| key(&self.counts, loads, place)));
            }
        }
        true
    }

    fn choose(mut self, group: &GroupView, topics: &[Topic<'_>]) -> Vec<(Member, Item)> {
        let is_near = |(topic, index): Item, rack: &str| has(&topics[topic].partitions[index], rack);
        let (mut chosen, mut quotas) = (Vec::new(), Vec::new());
        for ((member, mut had), count) in self.members.iter().copied().zip(self.had).zip(self.counts) {
            let rack = group.members[member].rack.as_deref();
            had.sort_by_key(|item| (!rack.is_some_and(|rack| is_near(*item, rack)), item.1));
            self.free.extend(had.drain(count.min(had.len())..));
            quotas.push((member, count - had.len()));
            chosen.extend(had.into_iter().map(|item| (member, item)));
        }
        // By index before topic, so that each member gets some of every topic, busy or quiet.
        self.free.sort_unstable_by_key(|(topic, index)| (*index, *topic));
        let takers = place(group, quotas, self.free.len(), |item, rack| is_near(self.free[item], rack));
        chosen.extend(takers.into_iter().zip(self.free));
        chosen
    }
}
