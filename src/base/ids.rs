//! Names for things that would otherwise all be integers.

use std::fmt;
use std::sync::Arc;

/// A broker's id in its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub i32);

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Counts a partition's elections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LeaderEpoch(pub i32);

impl LeaderEpoch {
    pub const UNKNOWN: Self = Self(-1);
}

/// One socket that the engine has asked its host for. Ids count up from 1, and none is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SocketId(pub u64);

/// A topic's id (KIP-516). Brokers that have none send zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub u128);

impl Uuid {
    /// The id that stands for no id.
    pub const ZERO: Self = Self(0);
}

/// One period of one consumer's ownership of one partition. Records carry theirs, and a mark counts only
/// while it lasts.
#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub(crate) id: u64,
    /// The partition's number in its consumer.
    pub(crate) slot: u32,
    /// Goes up with each seek back.
    pub(crate) era: u32,
    /// Zero if there is no lock.
    pub(crate) token: u64,
}

impl Lease {
    /// For records that no consumer has handed over.
    pub(crate) const NONE: Self = Self { id: 0, slot: 0, era: 0, token: 0 };

    /// A random number that tells it from every other lease, in any process. It is positive, or zero
    /// for records that came from no consumer.
    pub fn id(self) -> i64 {
        self.id as i64
    }

    /// The fencing token of the partition's [lock](crate::ConsumerBuilder::locks), if it has one. A later
    /// holder has a greater one, so whatever you write to can refuse a write that comes too late.
    pub fn fencing_token(self) -> Option<u64> {
        (self.token > 0).then_some(self.token)
    }
}

impl PartialEq for Lease {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Lease {}

/// One partition of one topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopicPartition {
    /// The topic's name.
    pub topic: Arc<str>,
    /// The partition's index, from zero.
    pub partition: i32,
}

impl TopicPartition {
    /// Names a partition.
    pub fn new(topic: impl Into<Arc<str>>, partition: i32) -> Self {
        Self { topic: topic.into(), partition }
    }
}

impl<T: AsRef<str>> From<(T, i32)> for TopicPartition {
    fn from((topic, partition): (T, i32)) -> Self {
        Self::new(topic.as_ref(), partition)
    }
}

impl From<&Self> for TopicPartition {
    fn from(partition: &Self) -> Self {
        partition.clone()
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "partition {} of topic {:?}", self.partition, self.topic)
    }
}
