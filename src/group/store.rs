//! Offsets that live outside Kafka.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::coordination::{Answer, Calling, Session, Trouble};
use super::offsets::fail_all;
use super::{Attempt, Commit, Committed, Turn};
use crate::base::{Error, Lease, TopicPartition};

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

    /// Whether it refuses a write from this [session](StoreOffsets::session) once that has lost the
    /// partition's lock. If so, a consumer whose lease has run out still tries to commit.
    fn is_fenced_by(&self, _: &dyn Session) -> bool {
        false
    }
}

/// A result for each partition.
type Each<T> = Vec<Result<T, String>>;

/// A request to read offsets. Dropping it unanswered is a failure.
#[derive(Debug)]
pub struct LoadOffsets {
    partitions: Vec<(TopicPartition, Option<Lease>)>,
    group: Arc<str>,
    answer: Answer<Each<Option<Committed>>>,
}

/// A request to write offsets. Dropping it unanswered is a failure.
pub struct StoreOffsets {
    commits: Vec<Commit>,
    group: Arc<str>,
    session: Option<Arc<dyn Session>>,
    answer: Answer<Each<()>>,
}

impl LoadOffsets {
    /// The consumer's group.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// Fails, and says whether to try again. An error that is given to `answer` is final.
    pub fn fail(self, trouble: Trouble) {
        self.answer.give(Err(trouble));
    }

    /// The partitions, each with the lease that begins now. There is none if the application only asks.
    pub fn partitions(&self) -> &[(TopicPartition, Option<Lease>)] {
        &self.partitions
    }

    /// Gives each partition's offset, in their order, with `None` where none is stored.
    pub fn answer(self, offsets: Result<Vec<Option<Committed>>, impl fmt::Display>) {
        match offsets {
            Ok(offsets) => self.answer_each(offsets.into_iter().map(Ok::<_, &str>)),
            Err(error) => self.fail(Trouble::Final(error.to_string())),
        }
    }

    /// As [`answer`](Self::answer), with a result for each partition, so that one which fails holds up no other.
    pub fn answer_each(
        self,
        offsets: impl IntoIterator<Item = Result<Option<Committed>, impl fmt::Display>>,
    ) {
        let check = |offset: Result<Option<Committed>, String>| match offset {
            Ok(Some(Committed { offset: offset @ ..0, .. })) => {
                Err(format!("it gave the negative offset {offset}"))
            }
            offset => offset,
        };
        let offsets =
            Vec::from_iter(offsets.into_iter().map(|it| check(it.map_err(|error| error.to_string()))));
        let (given, asked) = (offsets.len(), self.partitions.len());
        let miscounted = || Trouble::Final(format!("it gave {given} offsets for {asked} partitions"));
        self.answer.give(if given == asked { Ok(offsets) } else { Err(miscounted()) });
    }
}

impl StoreOffsets {
    /// The consumer's group.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// The session that holds the partitions' [locks](crate::ConsumerBuilder::locks), if it is an `S`.
    pub fn session<S: Session>(&self) -> Option<Arc<S>> {
        (self.session.clone()? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Fails, and says whether to try again. An error that is given to `answer` is final.
    pub fn fail(self, trouble: Trouble) {
        self.answer.give(Err(trouble));
    }

    /// What to write.
    pub fn commits(&self) -> &[Commit] {
        &self.commits
    }

    /// Says whether all of them are written.
    pub fn answer(self, result: Result<(), impl fmt::Display>) {
        let result = result.map_err(|error| Trouble::Final(error.to_string()));
        self.answer.give(result.map(|()| vec![Ok(()); self.commits.len()]));
    }
}

impl fmt::Debug for StoreOffsets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoreOffsets").field(&self.commits).finish()
    }
}

pub(super) fn load(
    store: Arc<dyn OffsetStore>,
    group: Arc<str>,
    partitions: Vec<(TopicPartition, Option<Lease>)>,
    turn: &mut Turn<'_>,
) -> Attempt<Option<Committed>> {
    start(partitions.len(), move |answer| store.load(LoadOffsets { partitions, group, answer }), turn)
}

pub(super) fn store(
    store: Arc<dyn OffsetStore>,
    (group, session): (Arc<str>, Option<Arc<dyn Session>>),
    commits: Vec<Commit>,
    turn: &mut Turn<'_>,
) -> Attempt<()> {
    start(commits.len(), move |answer| store.store(StoreOffsets { commits, group, session, answer }), turn)
}

fn start<T: Send + 'static>(
    count: usize,
    call: impl FnOnce(Answer<Each<T>>) + Send + 'static,
    turn: &mut Turn<'_>,
) -> Attempt<T> {
    let mut calling = Calling::start(call, turn.cluster.settings.operation_timeout, turn);
    Attempt(Box::new(move |_, turn| {
        Some(match calling.poll(turn.alarm)? {
            Ok(results) => results
                .into_iter()
                .map(|it| it.map_err(|problem| Error::OffsetStore(problem.into())))
                .collect(),
            Err(Trouble::Final(problem)) => fail_all(count, &Error::OffsetStore(problem.into())),
            Err(trouble) => fail_all(count, &trouble.into()),
        })
    }))
}
