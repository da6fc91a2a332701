//! Who gets which partitions, in a group under the classic protocol.
//!
//! A member offers its assignors in order of preference, the coordinator picks one that all offer, and
//! the group's leader runs it. Those here have the names and the data of the Java client's, so they
//! work beside it and the clients that follow it.

mod placement;
mod simple;
mod sticky;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
pub use simple::{Range, RoundRobin};
pub use sticky::{CooperativeSticky, Sticky};

use crate::base::TopicPartition;

/// The racks that a partition has replicas in.
pub type Racks = Vec<Arc<str>>;

/// A way to share partitions out. It runs on the driver, so it must not block.
///
/// ```
/// use kafka_sansio::TopicPartition;
/// use kafka_sansio::assignor::{Assignor, GroupView};
///
/// /// One member reads everything, and the others stand by.
/// struct Failover;
///
/// impl Assignor for Failover {
///     fn name(&self) -> &str {
///         "failover"
///     }
///
///     fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>> {
///         let mut shares = vec![Vec::new(); group.members.len()];
///         shares[0].extend(group.partitions());
///         shares
///     }
/// }
/// ```
pub trait Assignor: Send + Sync + 'static {
    /// The name that members agree on it by.
    fn name(&self) -> &str;

    /// Each member's partitions, in the order of `group.members`.
    ///
    /// A partition that is given twice, or a panic, ends the consumer with an error. If the assignor is
    /// cooperative, one that another member still owns is held back until a second rebalance.
    fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>>;

    /// Whether members may keep their partitions during a rebalance. They do if every assignor that they
    /// offer says so. Such an assignor must leave a balanced group as it is, or rebalances never end.
    fn is_cooperative(&self) -> bool {
        false
    }

    /// Bytes for the leader, which finds them in [`Subscriber::user_data`]. It is given this member's
    /// last assignment, and the generation of that.
    fn user_data(&self, _previous: &[TopicPartition], _generation: i32) -> Option<Bytes> {
        None
    }
}

/// A group, as its leader sees it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GroupView {
    /// Static members first, by instance id, then the others by id.
    pub members: Vec<Subscriber>,
    /// Each topic that exists and that some member subscribes to, with an entry for each partition.
    pub topics: BTreeMap<Arc<str>, Vec<Racks>>,
}

impl GroupView {
    /// Every partition, in order.
    pub fn partitions(&self) -> impl Iterator<Item = TopicPartition> {
        self.topics.iter().flat_map(|(name, racks)| {
            (0..racks.len() as i32).map(|index| TopicPartition::new(name.clone(), index))
        })
    }
}

/// One member of a group. It may be any client, so nothing that it says is checked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Subscriber {
    /// Its member id.
    pub id: String,
    /// Its instance id, if it is static.
    pub instance_id: Option<String>,
    /// Its rack.
    pub rack: Option<String>,
    /// What it subscribes to.
    pub topics: Vec<String>,
    /// What it goes on reading during this rebalance.
    pub owned: Vec<TopicPartition>,
    /// The generation in which it owned that, or -1.
    pub generation: i32,
    /// See [`Assignor::user_data`].
    pub user_data: Option<Bytes>,
}

impl Default for Subscriber {
    fn default() -> Self {
        let (id, instance_id, rack, topics, owned, user_data) = Default::default();
        Self { id, instance_id, rack, topics, owned, generation: -1, user_data }
    }
}
