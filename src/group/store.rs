//! Offsets that live in the user's own database.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::offsets::fail_all;
use super::{Attempt, Commit, Committed, Turn};
use crate::base::{Error, Job, Lease, Reply, Signal, TopicPartition, pending};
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
    answer: Answer<Vec<Option<Committed>>>,
}

/// A request to write offsets. Dropping it unanswered is a failure.
#[derive(Debug)]
pub struct StoreOffsets {
    commits: Vec<Commit>,
    answer: Answer<Vec<()>>,
}

impl LoadOffsets {
    /// The partitions, each with the lease that begins now. There is none if the application only asks.
    pub fn partitions(&self) -> &[(TopicPartition, Option<Lease>)] {
        &self.partitions
    }

    /// Gives each partition's offset, in their order, with `None` where none is stored.
    pub fn answer(self, offsets: Result<Vec<Option<Committed>>, impl fmt::Display>) {
        let count = self.partitions.len();
        self.answer.send(offsets.map_err(|error| error.to_string()).and_then(|offsets| {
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
        self.answer.send(result.map(|()| vec![(); self.commits.len()]).map_err(|error| error.to_string()));
    }
}

/// Wakes the engine once it is answered or dropped.
struct Answer<T>(Option<Reply<T>>, Arc<Signal>);

impl<T> Answer<T> {
    fn send(mut self, result: Result<T, String>) {
        if let Some(reply) = self.0.take() {
            reply.send(result.map_err(|problem| Error::OffsetStore(problem.into())));
        }
    }
}

impl<T> Drop for Answer<T> {
    fn drop(&mut self) {
        if let Some(reply) = self.0.take() {
            reply.send(Err(Error::OffsetStore("it dropped a request without answering".into())));
        }
        self.1.raise();
    }
}

impl<T> fmt::Debug for Answer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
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
    call: impl FnOnce(Answer<Vec<T>>) + Send + 'static,
    turn: &mut Turn<'_>,
) -> Attempt<T> {
    let ((reply, mut result), signal) = (pending(), turn.cluster.surroundings.signal.clone());
    let answer = Answer(Some(reply), signal.clone());
    let job = Job::new(signal, move || _ = catch_unwind(AssertUnwindSafe(|| call(answer))));
    turn.cluster.connections.actions().push_back(Action::Run(job));
    let timeout = turn.cluster.settings.operation_timeout;
    let deadline = turn.alarm.now + timeout;
    Attempt(Box::new(move |_, turn| {
        let late = || Err(Error::timed_out(timeout, Error::waiting("the offset store")));
        Some(match result.try_take().or_else(|| turn.alarm.passed(deadline).then(late))? {
            Ok(results) => results.into_iter().map(Ok).collect(),
            Err(error) => fail_all(count, &error),
        })
    }))
}
