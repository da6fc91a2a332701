//! The leader epochs of what a partition has read, by which a broker tells that its log has been
//! truncated under us (KIP-320).

use crate::base::LeaderEpoch;

/// A log that has diverged over more elections than this is reported from the oldest one kept.
const KEPT: usize = 16;

/// Each epoch, with the first offset that was seen in it.
#[derive(Clone, Default)]
pub(super) struct Epochs(Vec<(LeaderEpoch, i64)>);

impl Epochs {
    pub fn note(&mut self, epoch: LeaderEpoch, offset: i64) {
        if epoch > self.last() {
            self.0.drain(..self.0.len().saturating_sub(KEPT - 1));
            self.0.push((epoch, offset));
        }
    }

    /// The epoch of the record before the next one to fetch.
    pub fn last(&self) -> LeaderEpoch {
        self.0.last().map_or(LeaderEpoch::UNKNOWN, |(epoch, _)| *epoch)
    }

    /// The epoch of the record before `offset`, if that has been seen.
    pub fn before(&self, offset: i64) -> LeaderEpoch {
        self.0.iter().rfind(|(_, first)| *first < offset).map_or(LeaderEpoch::UNKNOWN, |(epoch, _)| *epoch)
    }

    /// Forgets what lies from `offset` on.
    pub fn rewind(&mut self, offset: i64) {
        self.0.retain(|(_, first)| *first < offset);
    }

    /// Where our reading leaves the broker's log, in which `epoch` is the last that we share and
    /// ends at `end`.
    pub fn divergence(&self, epoch: LeaderEpoch, end: i64) -> i64 {
        self.0.iter().find(|(ours, _)| *ours > epoch).map_or(end, |(_, first)| end.min(*first))
    }
}
