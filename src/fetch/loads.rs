//! Reads committed offsets: for each new lease before it is read, and for whoever asks.
//!
//! A partition whose offset cannot be read waits, and is tried again for as long as it is assigned.

use std::collections::{BTreeMap, BTreeSet};

use super::Start;
use super::shared::Shared;
use super::shelf::{Shelf, Slot, Source};
use crate::base::{Backoff, Branch, Error, Instant, Lease, Reply, TopicPartition};
use crate::cluster::RETRY;
use crate::group::{Attempt, Committed, Group, Turn};

/// After an error that is not expected to pass.
const SLOW_RETRY: Backoff =
    Backoff { first: std::time::Duration::from_millis(500), longest: std::time::Duration::from_secs(5) };

type Loaded = Result<Option<Committed>, Error>;
type Wanted = (TopicPartition, Option<Lease>);
type Asked = Vec<Wanted>;

#[derive(Default)]
pub(super) struct Loader {
    pub unloaded: BTreeSet<Slot>,
    reading: Reading,
    reported: Option<Error>,
    /// Since when partitions have waited with no answer.
    since: Option<Instant>,
    questions: Vec<Question>,
}

struct Question {
    partitions: Vec<TopicPartition>,
    reply: Reply<Vec<Option<Committed>>>,
    reading: Reading,
    since: Instant,
}

#[derive(Default)]
struct Reading {
    attempt: Option<(Asked, Attempt<Option<Committed>>)>,
    failures: u32,
    retry_at: Instant,
    obstacle: Option<Error>,
}

impl Reading {
    /// The results of the next attempt to end. After any error it backs off.
    fn poll(
        &mut self,
        wanted: impl FnOnce() -> Asked,
        group: &mut Group,
        turn: &mut Turn<'_>,
    ) -> Option<Vec<(Wanted, Loaded)>> {
        if self.attempt.is_none() && turn.alarm.passed(self.retry_at) {
            let mut asked = wanted();
            asked.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            asked.dedup();
            self.attempt = group.load(&asked, turn).map(|attempt| (asked, attempt));
        }
        let results = group.poll(&mut self.attempt.as_mut()?.1, turn)?;
        self.obstacle = results.iter().find_map(|result| result.clone().err());
        self.failures = if self.obstacle.is_some() { self.failures.saturating_add(1) } else { 0 };
        if let Some(error) = &self.obstacle {
            turn.cluster.surroundings.reached(Branch::OffsetLoadRetried);
            let backoff = if error.is_retriable() { RETRY } else { SLOW_RETRY };
            self.retry_at = turn.alarm.now + backoff.wait(self.failures, &mut turn.cluster.rng);
        }
        turn.cluster.turn_again();
        Some(self.attempt.take()?.0.into_iter().zip(results).collect())
    }

    fn time_out(&self, since: Instant, group: &Group, turn: &mut Turn<'_>) -> Option<Error> {
        let timeout = turn.cluster.settings.operation_timeout;
        turn.alarm
            .passed(since + timeout)
            .then(|| Error::timed_out(timeout, self.obstacle.clone().unwrap_or_else(|| group.obstacle())))
    }
}

impl Loader {
    pub fn ask(
        &mut self,
        partitions: Vec<TopicPartition>,
        reply: Reply<Vec<Option<Committed>>>,
        now: Instant,
    ) {
        self.questions.push(Question { partitions, reply, reading: Reading::default(), since: now });
    }

    /// Returns an error for whoever waits for the partitions that are not loaded.
    pub fn step(&mut self, shared: &Shared, group: &mut Group, turn: &mut Turn<'_>) -> Option<Error> {
        self.questions =
            std::mem::take(&mut self.questions).into_iter().filter_map(|it| it.step(group, turn)).collect();
        if self.unloaded.is_empty() {
            (self.reading, self.since) = Default::default();
            return None;
        }
        let wanted = || {
            let shelf = shared.shelf();
            self.unloaded
                .iter()
                .map(|slot| (shelf.cursors[*slot].partition.clone(), Some(shelf.cursors[*slot].lease)))
                .collect()
        };
        let Some(results) = self.reading.poll(wanted, group, turn) else {
            let late = self.reading.time_out(*self.since.get_or_insert(turn.alarm.now), group, turn)?;
            self.since = None;
            turn.cluster.turn_again();
            return Some(late);
        };
        let lasting =
            results.iter().find_map(|(_, result)| result.clone().err().filter(|error| !error.is_retriable()));
        shared.supply(|shelf| {
            for ((_, lease), result) in results {
                if let (Some(slot), Ok(committed)) = (lease.and_then(|lease| shelf.leased(lease)), result) {
                    resume(shelf, slot, committed);
                    self.unloaded.remove(&slot);
                }
            }
            lasting.iter().filter(|_| lasting != self.reported).for_each(|error| shelf.fault(error.clone()));
        });
        self.reported.clone_from(&lasting);
        lasting
    }
}

fn resume(shelf: &mut Shelf, slot: Slot, committed: Option<Committed>) {
    let Source::Loading { resumes } = shelf.cursors[slot].source else { return };
    let cursor = shelf.restart(slot);
    cursor.marks.committed = committed.as_ref().map(|committed| committed.offset);
    cursor.source = match committed {
        _ if !resumes => Source::Given,
        Some(committed) => {
            cursor.position = Start::Offset(committed.offset);
            Source::Committed(committed.leader_epoch)
        }
        None => Source::Fallback,
    };
}

impl Question {
    /// Gives itself back if it is not done.
    fn step(mut self, group: &mut Group, turn: &mut Turn<'_>) -> Option<Self> {
        let wanted = || self.partitions.iter().map(|partition| (partition.clone(), None)).collect();
        let results = self
            .reading
            .poll(wanted, group, turn)
            .filter(|_| !self.reading.obstacle.as_ref().is_some_and(Error::is_retriable));
        let result = match results {
            Some(results) => {
                let results: BTreeMap<_, _> =
                    results.into_iter().map(|((partition, _), result)| (partition, result)).collect();
                self.partitions.iter().map(|partition| results[partition].clone()).collect()
            }
            None => match self.reading.time_out(self.since, group, turn) {
                Some(late) => Err(late),
                None => return (!self.reply.is_abandoned()).then_some(self),
            },
        };
        self.reply.send(result);
        None
    }
}
