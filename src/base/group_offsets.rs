//! Offsets on their way from a consumer into a producer's transaction.

use std::fmt;
use std::sync::Arc;

use super::{LeaderEpoch, TopicPartition};

/// How far a group has read, for [`Transaction::add_offsets`](crate::Transaction::add_offsets).
/// [`Consumer::offsets`](crate::Consumer::offsets) makes it.
#[must_use]
pub struct GroupOffsets {
    pub(crate) group: Arc<str>,
    pub(crate) member: Membership,
    /// In order of partition: the offset, the epoch of the record before it, and the metadata.
    pub(crate) offsets: Vec<(TopicPartition, i64, LeaderEpoch, String)>,
    /// The consumer's own commit of a start at the end or at a time, which must not arrive after these.
    pub(crate) after: Option<super::Pending<()>>,
    /// Tells the consumer that they are committed.
    pub(crate) on_commit: Box<dyn FnOnce() + Send>,
}

/// What a coordinator knows a member by, and so can refuse one that has lost its partitions (KIP-447).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Membership {
    pub id: String,
    pub generation: i32,
    pub instance_id: Option<String>,
}

impl Default for Membership {
    fn default() -> Self {
        Self { id: String::new(), generation: -1, instance_id: None }
    }
}

impl fmt::Debug for GroupOffsets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GroupOffsets").field(&self.group).field(&self.offsets).finish()
    }
}
