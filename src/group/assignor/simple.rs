//! The assignors that take no account of the last assignment.

use std::collections::BTreeMap;

use super::placement::{self, Topic, has, place};
use super::{Assignor, GroupView};
use crate::base::TopicPartition;

/// Splits each topic evenly among its subscribers. Topics with the same subscribers and the same number
/// of partitions are split alike, so a member that joins them by key has both sides. Members that state
/// a rack get partitions with a replica there, as far as that allows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Range;

/// Deals all partitions out in turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct RoundRobin;

impl Assignor for Range {
    fn name(&self) -> &str {
        "range"
    }

    fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>> {
        let (topics, mut shares) = (placement::topics(group), vec![Vec::new(); group.members.len()]);
        let mut alike: BTreeMap<_, Vec<&Topic<'_>>> = BTreeMap::new();
        topics.iter().for_each(|topic| {
            alike.entry((topic.partitions.len(), &topic.subscribers)).or_default().push(topic)
        });
        for ((count, members), topics) in alike {
            let quota = |(place, member): (usize, &usize)| {
                (*member, (count + members.len() - 1 - place) / members.len())
            };
            let is_near =
                |index: usize, rack: &str| topics.iter().all(|topic| has(&topic.partitions[index], rack));
            for (index, member) in
                (0..).zip(place(group, members.iter().enumerate().map(quota).collect(), count, is_near))
            {
                shares[member]
                    .extend(topics.iter().map(|topic| TopicPartition::new(topic.name.clone(), index)));
            }
        }
        shares
    }
}

impl Assignor for RoundRobin {
    fn name(&self) -> &str {
        "roundrobin"
    }

    fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>> {
        let (mut shares, mut next) = (vec![Vec::new(); group.members.len()], 0);
        for Topic { name, partitions, subscribers } in placement::topics(group) {
            let turns = subscribers.iter().cycle().skip(subscribers.partition_point(|member| *member < next));
            for (index, member) in (0..partitions.len() as i32).zip(turns) {
                shares[*member].push(TopicPartition::new(name.clone(), index));
                next = member + 1;
            }
        }
        shares
    }
}
