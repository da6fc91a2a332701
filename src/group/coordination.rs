//! Locks and membership outside Kafka. `ZooKeeper` and `Consul` implement these traits, each behind
//! its feature, and so can a service of your own.
//!
//! Every decision is the client's: when to renew, when a lease has run out, who leads, what to take and
//! what to give up. A service only carries out single requests. Each call is a [job](crate::engine::Job),
//! so it may block, or move its [`Answer`] to a task.

use std::any::Any;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::Turn;
use crate::base::{Alarm, Awaited, Errand, Error, Instant, TopicPartition};
use crate::conn::Action;

#[cfg(feature = "consul")]
pub use crate::runtimes::coordination::consul::Consul;
#[cfg(feature = "zookeeper")]
pub use crate::runtimes::coordination::zookeeper::ZooKeeper;

/// A service that locks partitions. See [`ConsumerBuilder::locks`](crate::ConsumerBuilder::locks).
pub trait Locks: Send + Sync + 'static {
    /// Opens a session for one consumer of `group`, with a timeout as near to `timeout` as it can be.
    fn open(&self, group: &str, timeout: Duration, answer: Answer<Arc<dyn Session>>);
}

/// One consumer's session, whose locks end with it. Once it is dropped, nothing may keep it alive.
///
/// A consumer has at most one call to `acquire` or `release` under way. If one fails, it closes the
/// session, so neither need be safe to repeat.
pub trait Session: Any + Send + Sync {
    /// The session lasts at least this long after a successful call to `open` or `renew` was made.
    fn timeout(&self) -> Duration;

    /// Succeeds only if the session is still alive.
    fn renew(&self, answer: Answer<()>);

    /// Takes those of the locks that are free, and does not wait for the others. For each that it takes it
    /// gives a fencing token, which is positive and above that of any earlier holder.
    fn acquire(&self, partitions: Vec<TopicPartition>, answer: Answer<Vec<Option<u64>>>);

    /// Gives up locks, each named with its token.
    fn release(&self, locks: Vec<(TopicPartition, u64)>, answer: Answer<()>);

    /// Ends the session now.
    fn close(&self, answer: Answer<()>);

    /// The group's roster, if the service keeps one.
    fn roster(&self) -> Option<&dyn Roster> {
        None
    }
}

/// A group's members and their assignment, for [`GroupProtocol::Roster`](crate::GroupProtocol::Roster).
pub trait Roster {
    /// Enters the session as a member until it ends, or changes its topics. It gives the member's id.
    fn enrol(&self, topics: Vec<String>, answer: Answer<String>);

    /// Reads the roster.
    fn look(&self, answer: Answer<Roll>);

    /// Replaces the plan, unless it is no longer at `version` or this member is gone. That is no failure.
    fn publish(&self, version: i64, plan: Plan, answer: Answer<()>);
}

/// Each member's partitions, by its id.
pub type Plan = BTreeMap<String, Vec<TopicPartition>>;

/// What a roster holds.
#[derive(Clone, Debug, Default)]
pub struct Roll {
    /// Each member's id and topics, in the order in which they came. The first one leads.
    pub members: Vec<(String, Arc<[String]>)>,
    /// What a leader has last published.
    pub plan: Arc<Plan>,
    /// It changes with each publication.
    pub version: i64,
}

/// Why a service has not done what it was asked. The words should name the service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// It may pass, as a lost connection does. The request may have been carried out.
    Passing(String),
    /// It will not pass by itself, as a refused token does not.
    Final(String),
    /// The session has ended, or does not hold the lock.
    Ousted,
}

impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Passing(words) => Self::Unavailable(words.into()),
            Trouble::Final(words) => Self::Coordination(words.into()),
            Trouble::Ousted => Self::LockLost,
        }
    }
}

/// Where the result of a call goes. Dropping it is a final failure.
#[derive(Debug)]
pub struct Answer<T>(Errand<Result<T, Trouble>>);

impl<T: Send + 'static> Answer<T> {
    /// Gives the result, from any thread.
    pub fn give(self, result: Result<T, Trouble>) {
        self.0.answer(Ok::<_, Infallible>(result));
    }
}

/// A call to a service that is under way.
pub(super) struct Calling<T> {
    result: Awaited<Result<T, Trouble>>,
    since: Instant,
    patience: Duration,
}

impl<T: Send + 'static> Calling<T> {
    pub fn start(
        call: impl FnOnce(Answer<T>) + Send + 'static,
        patience: Duration,
        turn: &mut Turn<'_>,
    ) -> Self {
        let (job, result) = Errand::job(&turn.cluster.surroundings.signal, |errand| call(Answer(errand)));
        turn.cluster.connections.actions().push_back(Action::Run(job));
        turn.alarm.passed(turn.alarm.now + patience);
        Self { result, since: turn.alarm.now, patience }
    }

    pub fn poll(&mut self, alarm: &mut Alarm) -> Option<Result<T, Trouble>> {
        let answered =
            self.result.try_take().map(|result| result.unwrap_or_else(|words| Err(Trouble::Final(words))));
        let late = || Err(Trouble::Passing(format!("no answer has come in {:.1?}", self.patience)));
        answered.or_else(|| alarm.passed(self.since + self.patience).then(late))
    }

    /// Polls the call in `slot`, if there is one, and empties the slot when it ends.
    pub fn take(slot: &mut Option<Self>, alarm: &mut Alarm) -> Option<Result<T, Trouble>> {
        slot.as_mut()?.poll(alarm).inspect(|_| *slot = None)
    }
}
