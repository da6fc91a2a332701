//! What the members of a classic group say to one another, inside JoinGroup and SyncGroup.
//!
//! Each starts with a version. Later versions only add fields at the end, and some clients claim
//! more than they send, so whatever is missing after the first field has its default.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::assignor::Subscriber;
use crate::base::{Malformed, TopicPartition};
use crate::wire::{Reader, Wire, Writer, by_topic};

/// The first with the generation and the rack (KIP-792, KIP-881).
const VERSION: i16 = 3;

/// Partitions, listed under their topics.
pub(super) struct Partitions(pub Vec<TopicPartition>);

struct OfTopic(String, Vec<i32>);

impl Wire for OfTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.0);
        w.put(&self.1);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self(r.get()?, r.get()?))
    }
}

impl Wire for Partitions {
    fn encode(&self, w: &mut Writer) {
        let topics = by_topic(self.0.iter().map(|it| (&it.topic, it.partition)));
        w.put(&Vec::from_iter(topics.map(|(topic, indexes)| OfTopic(topic.to_string(), indexes))));
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let topics = r.get::<Option<Vec<OfTopic>>>()?.into_iter().flatten();
        let partitions = topics.flat_map(|OfTopic(topic, indexes)| {
            let topic = Arc::<str>::from(topic);
            indexes.into_iter().map(move |index| TopicPartition::new(topic.clone(), index))
        });
        Ok(Self(partitions.collect()))
    }
}

pub(super) fn write(fields: impl FnOnce(&mut Writer)) -> Bytes {
    let mut w = Writer::new(0, false);
    fields(&mut w);
    w.into_bytes()
}

pub(super) fn write_subscription(member: Subscriber) -> Bytes {
    write(|w| {
        w.put(&VERSION);
        w.put(&member.topics);
        w.put(&member.user_data);
        w.put(&Partitions(member.owned));
        w.put(&member.generation);
        w.put(&member.rack);
    })
}

/// A member whose bytes mean nothing subscribes to nothing.
pub(super) fn read_subscription(bytes: &Bytes) -> Subscriber {
    let (mut r, mut member) = (Reader::new(bytes, 0, false), Subscriber::default());
    let mut read = || -> Result<(), Malformed> {
        let version: i16 = r.get()?;
        member.topics = r.get()?;
        member.user_data = r.get()?;
        if version >= 1 {
            member.owned = r.get::<Partitions>()?.0;
        }
        if version >= 2 {
            member.generation = r.get()?;
        }
        if version >= 3 {
            member.rack = r.get::<Option<String>>()?.filter(|rack| !rack.is_empty());
        }
        Ok(())
    };
    _ = read();
    member
}

/// The number of partitions that each of a group's topics had when they were assigned.
pub(super) type Sizes = BTreeMap<Arc<str>, usize>;

/// Tells our own user data from that of other clients' assignors.
const SIZES_TAG: &str = "kafka-sansio sizes";

/// A static leader notes the `sizes` in its own assignment. If it restarts, it gets that back with no
/// rebalance, and has no other way to learn that a topic has grown meanwhile.
pub(super) fn write_assignment(mut partitions: Vec<TopicPartition>, sizes: Option<&Sizes>) -> Bytes {
    partitions.sort_unstable();
    let note = sizes.map(|sizes| {
        let sizes = sizes.iter().map(|(name, size)| TopicPartition::new(name.clone(), *size as i32));
        write(|w| {
            w.put(&SIZES_TAG.to_owned());
            w.put(&Partitions(sizes.collect()));
        })
    });
    write(|w| {
        w.put(&VERSION);
        w.put(&Partitions(partitions));
        w.put(&note);
    })
}

/// A member that the leader has left out gets no bytes.
pub(crate) fn read_assignment(bytes: &Bytes) -> Result<(Vec<TopicPartition>, Option<Sizes>), Malformed> {
    if bytes.is_empty() {
        return Ok(Default::default());
    }
    let mut r = Reader::new(bytes, 0, false);
    let Partitions(partitions) = r.get::<i16>().and_then(|_| r.get())?;
    let sizes = r.get::<Option<Bytes>>().ok().flatten().and_then(|note| {
        let mut r = Reader::new(&note, 0, false);
        r.get::<String>().ok().filter(|tag| tag == SIZES_TAG)?;
        Some(r.get::<Partitions>().ok()?.0.into_iter().map(|it| (it.topic, it.partition as usize)).collect())
    });
    Ok((partitions, sizes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subscription_that_is_shorter_than_its_version_keeps_what_it_has() {
        let (topics, owned) = (vec!["a".to_owned()], vec![TopicPartition::new("a", 1)]);
        let whole = Subscriber { topics, owned, generation: 7, rack: Some("r".into()), ..Default::default() };
        let bytes = write_subscription(whole.clone());
        assert_eq!(read_subscription(&bytes), whole);
        for length in 0..bytes.len() {
            let read = read_subscription(&bytes.slice(..length));
            assert_eq!((read.topics == whole.topics, read.rack), (length >= 9, None));
        }
    }
}
