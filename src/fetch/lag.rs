//! How far behind a consumer is.

use std::collections::BTreeMap;
use std::time::Duration;

use super::shared::Shared;
use super::shelf::Slot;
use crate::base::{Error, Instant, Pending, Reply, TopicPartition};
use crate::cluster::{ListOffsets, Query, TimedOffset};
use crate::group::Turn;

/// Lag is for dashboards, so a leader that is down must not hold up the figures of the others.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Where one partition stands. What is not known is `None`, never zero.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lag {
    /// The partition.
    pub partition: TopicPartition,
    /// The end of what the consumer may read.
    pub end: Option<i64>,
    /// The next offset to be handed over.
    pub position: Option<i64>,
    /// The group's committed offset.
    pub committed: Option<i64>,
}

impl Lag {
    /// How many offsets have not been handed over.
    pub fn from_position(&self) -> Option<u64> {
        Some((self.end? - self.position?).max(0) as u64)
    }

    /// How many offsets another member would have to read, if it took over now.
    pub fn from_commit(&self) -> Option<u64> {
        Some((self.end? - self.committed?).max(0) as u64)
    }
}

type Ends = Pending<Vec<Result<Option<TimedOffset>, Error>>>;

pub(super) struct LagQuery {
    reply: Reply<Vec<Lag>>,
    asking: Vec<(Vec<Slot>, Ends)>,
    ends: BTreeMap<Slot, i64>,
    deadline: Instant,
}

impl LagQuery {
    pub fn start(reply: Reply<Vec<Lag>>, shared: &Shared, turn: &mut Turn<'_>) -> Self {
        let (shelf, mut leaders) = (shared.shelf(), BTreeMap::<_, (Vec<_>, Vec<_>)>::new());
        for (slot, partition) in shelf.assigned().map(|slot| (slot, shelf.cursors[slot].partition.clone())) {
            leaders
                .entry(turn.cluster.metadata.leader(&partition).node)
                .or_default()
                .extend([(slot, (partition, Query::Latest))]);
        }
        let isolation = shared.settings.isolation;
        let asking = leaders
            .into_values()
            .map(|(slots, queries)| (slots, turn.router.ask(ListOffsets { isolation, queries }, Ok)));
        Self {
            reply,
            asking: asking.collect(),
            ends: BTreeMap::new(),
            deadline: turn.alarm.now + LONGEST_WAIT,
        }
    }

    /// Gives itself back if it is not done.
    pub fn step(mut self, shared: &Shared, turn: &mut Turn<'_>) -> Option<Self> {
        self.asking.retain_mut(|(slots, answers)| {
            let Some(answers) = answers.try_take() else { return true };
            let found = slots.iter().zip(answers.unwrap_or_default());
            self.ends.extend(found.filter_map(|(slot, end)| Some((*slot, end.ok()??.offset))));
            false
        });
        if !self.asking.is_empty() && !turn.alarm.passed(self.deadline) {
            return Some(self);
        }
        let shelf = shared.shelf();
        let lags = shelf.assigned().map(|slot| {
            let (cursor, end) = (&shelf.cursors[slot], self.ends.get(&slot).copied());
            Lag {
                partition: cursor.partition.clone(),
                end,
                position: cursor.offset(),
                committed: cursor.marks.committed,
            }
        });
        let lags = lags.collect();
        drop(shelf);
        self.reply.send(Ok(lags));
        None
    }
}
