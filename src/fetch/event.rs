//! What a consumer gives, besides errors.

use std::fmt;
use std::sync::Arc;

use super::Progress;
use super::shared::Shared;
use crate::base::{Lease, Pending, TopicPartition};
use crate::record::Records;

/// What a consumer gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ConsumerEvent {
    /// The next records of one partition.
    Records(Records),
    /// Everything that a partition held at the last fetch has been handed over. It comes each time
    /// that the consumer catches up.
    End {
        /// The partition.
        partition: TopicPartition,
        /// The offset that its next record will have.
        offset: i64,
    },
    /// The group has given these partitions. It comes before their records, so this is the time to seek.
    Assigned(Vec<TopicPartition>),
    /// The group wants partitions back. No more of their records will come.
    Revoking(Revocation),
    /// Other members may own these partitions already. Marks for them no longer count.
    Lost(Vec<TopicPartition>),
}

/// Holds partitions that the group wants back. Meanwhile heartbeats go on, and marks still count.
///
/// Once it and its clones are dropped, outstanding [`Ack`](crate::Ack)s are waited for, the marks are
/// committed, and the partitions are released. If it is held for the
/// [poll interval](crate::ConsumerBuilder::max_poll_interval), the consumer leaves the group.
#[derive(Clone)]
pub struct Revocation(Arc<Hold>);

struct Hold {
    shared: Arc<Shared>,
    partitions: Vec<TopicPartition>,
    leases: Vec<Lease>,
}

impl Revocation {
    pub(super) fn new(shared: Arc<Shared>, held: Vec<(TopicPartition, Lease)>) -> Self {
        let (partitions, leases) = held.into_iter().unzip();
        Self(Arc::new(Hold { shared, partitions, leases }))
    }

    /// The partitions.
    pub fn partitions(&self) -> &[TopicPartition] {
        &self.0.partitions
    }

    /// As dropping it, and tells whether what is marked so far has been committed.
    pub fn finish(self) -> Pending<()> {
        Progress(self.0.shared.clone()).commit()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.shared.change(|shelf| {
            for lease in &self.leases {
                shelf.leased(*lease).into_iter().for_each(|slot| shelf.cursors[slot].held = false);
            }
            shelf.stirred = true;
        });
    }
}

impl fmt::Debug for Revocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Revocation").field(&self.0.partitions).finish()
    }
}
