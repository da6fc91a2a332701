//! Offsets that live in the user's own database.

use std::fmt;
use std::sync::Arc;

use super::offsets::fail_all;
use super::{Attempt, Commit, Committed, Turn};
use crate::base::{Errand, Error, Lease, TopicPartition};
use crate::conn::Action;

/// Keeps a consumer's offsets in place of Kafka. `examples/sqlite_offsets.rs` has one.
///
/// Each call is a [job](crate::engine::Job) that the host runs off the driver's task, so it may block.
/// It may instead move its request to an async task and answer from there. A consumer has one store
/// under way at a time, unless one has gone unanswered for the operation timeout.
///
/// Kafka cannot fence a member that has lost a partition from writing to your database. To do that,
/// write the [`Lease::id`] beside the offset in `load`, and let every later write check it.
pub trait OffsetStore: Send + Sync + 'static {
    /// Reads offsets. A partition is not read until this has answered without an error.
    fn load(&self, request: LoadOffsets);

    /// Writes offsets.
    fn store(&self, request: StoreOffsets);
}

/// A request to read offsets. Dropping it unanswered is a failure.
#[derive(Debug)]
pub struct LoadOffsets {
    partitions: Vec<(TopicPartition, Option<Lease>)>,
    answer: Errand<Vec<Option<Committed>>>,
}

/// A request to write offsets. Dropping it unanswered is a failure.
#[derive(Debug)]
pub struct StoreOffsets {
    commits: Vec<Commit>,
    answer: Errand<Vec<()>>,
}

impl LoadOffsets {
    /// The partitions, each with the lease that begins now. There is none if the application only asks.
    pub fn partitions(&self) -> &[(TopicPartition, Option<Lease>)] {
        &self.partitions
    }

    /// Gives each partition's offset, in their order, with `None` where none is stored.
    pub fn answer(self, offsets: Result<Vec<Option<Committed>>, impl fmt::Display>) {
        let count = self.partitions.len();
        self.answer.answer(offsets.map_err(|error| error.to_string()).and_then(|offsets| {
            match offsets.iter().flatten().find(|committed| committed.offset < 0) {
                _ if offsets.len() != count => {
                    Err(format!("it gave {} offsets for {count} partitions", offsets.len()))
                }
                Some(negative) => Err(format!("it gave the negative offset {}", negative.offset)),
                None => Ok(offsets),
            }
        }));
    }
}

impl StoreOffsets {
    /// What to write.
    pub fn commits(&self) -> &[Commit] {
        &self.commits
    }

    /// Says whether all of them are written.
    pub fn answer(self, result: Result<(), impl fmt::Display>) {
        self.answer.answer(result.map(|()| vec![(); self.commits.len()]));
    }
}

pub(super) fn load(
    store: Arc<dyn OffsetStore>,
    partitions: Vec<(TopicPartition, Option<Lease>)>,
    turn: &mut Turn<'_>,
) -> Attempt<Option<Committed>> {
    start(partitions.len(), move |answer| store.load(LoadOffsets { partitions, answer }), turn)
}

pub(super) fn store(store: Arc<dyn OffsetStore>, commits: Vec<Commit>, turn: &mut Turn<'_>) -> Attempt<()> {
    start(commits.len(), move |answer| store.store(StoreOffsets { commits, answer }), turn)
}

fn start<T: Send + 'static>(
    count: usize,
    call: impl FnOnce(Errand<Vec<T>>) + Send + 'static,
    turn: &mut Turn<'_>,
) -> Attempt<T> {
    let (job, mut result) = Errand::job(&turn.cluster.surroundings.signal, call);
    turn.cluster.connections.actions().push_back(Action::Run(job));
    let timeout = turn.cluster.settings.operation_timeout;
    let deadline = turn.alarm.now + timeout;
    Attempt(Box::new(move |_, turn| {
        let late = || Err(Error::timed_out(timeout, Error::waiting("the offset store")));
        let answered =
            result.try_take().map(|result| result.map_err(|problem| Error::OffsetStore(problem.into())));
        Some(match answered.or_else(|| turn.alarm.passed(deadline).then(late))? {
            Ok(results) => results.into_iter().map(Ok).collect(),
            Err(error) => fail_all(count, &error),
        })
    }))
}
