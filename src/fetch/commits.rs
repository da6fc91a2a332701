//! Commits marks, one attempt at a time. Each attempt takes the marks as they then stand.
//!
//! ```text
//! Idle ──due──▶ (Flushing, in a run loop) ──▶ Ready ──▶ Sent ──▶ Idle
//! ```
//!
//! An attempt that had no answer may still arrive, after newer ones, and Kafka would store it. So for a while each
//! commit repeats the offsets of its partitions, whether they have moved or not.

use std::collections::BTreeMap;
use std::time::Duration;

use super::fetcher::Reader;
use super::shared::Shared;
use super::shelf::{Cursor, Shelf, Slot};
use crate::base::{Branch, ClientEvent, Error, ErrorCode, Instant, Pending, Reply, pending};
use crate::cluster::RETRY;
use crate::group::{Attempt, Commit, Committed, Group, GroupSettings, STRAY_LIFE, Turn};

/// A coordinator may not have heard of a topic yet, and a failed record's ticket may be about to be looked
/// at. After this many tries, about a second, neither is the case.
const DOUBTFUL_TRIES: u32 = 7;

#[derive(Default)]
pub(super) struct Committer {
    /// Set while the client closes, until its producers have.
    pub is_held: bool,
    /// Set once output is known to be lost, so that its input must be read again.
    pub ban: Option<Error>,
    /// For the engine, which answers whether every failure of the producers has been heard of.
    pub flush_request: Option<Reply<bool>>,
    state: State,
    /// Those that the attempt under way does not cover, and those that it does.
    waiting: Vec<Waiter>,
    covered: Vec<Waiter>,
    next_at: Option<Instant>,
    retry_at: Option<Instant>,
    failures: u32,
    /// How many attempts in a row have failed for one of the causes that [`DOUBTFUL_TRIES`] is about.
    doubts: u32,
    obstacle: Option<Error>,
    /// The final error that has been reported since the last success.
    reported: Option<Error>,
    /// Until when an attempt that had no answer may set each partition back.
    strays: BTreeMap<Slot, Instant>,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Flushing(Vec<Commit>, Pending<bool>),
    Ready(Vec<Commit>),
    Sent(Vec<Commit>, Attempt<()>),
}

struct Waiter {
    reply: Reply<()>,
    since: Instant,
    timeout: Duration,
}

/// What a committer works with.
pub(super) struct Parts<'a> {
    pub shared: &'a Shared,
    pub readers: &'a [Reader],
    pub group: &'a mut Group,
    pub settings: &'a GroupSettings,
}

impl Committer {
    pub fn request(&mut self, reply: Reply<()>, timeout: Duration, now: Instant) {
        self.waiting.push(Waiter { reply, since: now, timeout });
    }

    /// Whether the attempt under way has a mark of a partition that `picks`.
    pub fn carries(&self, picks: impl Fn(Slot) -> bool) -> bool {
        match &self.state {
            State::Idle => false,
            State::Flushing(commits, _) | State::Ready(commits) | State::Sent(commits, _) => {
                commits.iter().any(|commit| picks(commit.lease.slot as Slot))
            }
        }
    }

    /// Drops the marks of a partition that is no longer ours, and if any was not stored, returns the error
    /// and who waits to hear it.
    pub fn forget(&mut self, slot: Slot, shelf: &mut Shelf) -> Option<(Error, Vec<Reply<()>>)> {
        let is_lost = shelf.dirty.contains(&slot) || self.carries(|carried| carried == slot);
        if let State::Flushing(commits, _) | State::Ready(commits) = &mut self.state {
            commits.retain(|commit| commit.lease.slot as Slot != slot);
        }
        shelf.forget_mark(slot);
        is_lost.then(|| {
            let waiters = self.covered.drain(..).chain(self.waiting.drain(..));
            (Error::NotAssigned(shelf.cursors[slot].partition.clone()), waiters.map(|it| it.reply).collect())
        })
    }

    pub fn step(&mut self, parts: &mut Parts<'_>, turn: &mut Turn<'_>) {
        while self.advance(parts, turn) {}
        for waiters in [&mut self.waiting, &mut self.covered] {
            for Waiter { reply, timeout, .. } in
                waiters.extract_if(.., |it| turn.alarm.passed(it.since + it.timeout))
            {
                let error = Error::timed_out(
                    timeout,
                    self.obstacle.clone().unwrap_or_else(|| parts.group.obstacle()),
                );
                turn.cluster.surroundings.events.push(ClientEvent::CommitFailed(error.clone()));
                reply.send(Err(error));
                turn.cluster.turn_again();
            }
        }
    }

    /// Returns whether the state has changed.
    fn advance(&mut self, parts: &mut Parts<'_>, turn: &mut Turn<'_>) -> bool {
        self.state = match &mut self.state {
            State::Idle => return self.is_due(parts, turn) && self.begin(parts, turn),
            State::Flushing(commits, flushed) => match flushed.try_take() {
                None => return false,
                Some(Ok(true)) => State::Ready(std::mem::take(commits)),
                Some(_) => {
                    let (commits, error) = (std::mem::take(commits), Error::OutputLost);
                    self.ban = (self.doubts >= DOUBTFUL_TRIES).then(|| error.clone());
                    parts.shared.supply(|shelf| commits.iter().for_each(|commit| _ = restore(commit, shelf)));
                    self.conclude(Some(error), None, parts, turn);
                    State::Idle
                }
            },
            State::Ready(commits) if commits.is_empty() => {
                self.conclude(None, None, parts, turn);
                State::Idle
            }
            State::Ready(commits) => match parts.group.commit(|| commits.clone(), turn) {
                Some(attempt) => State::Sent(std::mem::take(commits), attempt),
                None => return false,
            },
            State::Sent(commits, attempt) => {
                let Some(results) = parts.group.poll(attempt, turn) else { return false };
                let commits = std::mem::take(commits);
                self.take_results(&commits, results, parts, turn);
                State::Idle
            }
        };
        true
    }

    fn is_due(&mut self, parts: &Parts<'_>, turn: &mut Turn<'_>) -> bool {
        if self.is_held {
            return false;
        } else if let Some(retry_at) = self.retry_at {
            return turn.alarm.passed(retry_at);
        }
        let interval = parts.settings.commit_interval;
        let is_time = interval.is_some_and(|interval| {
            turn.alarm.passed(*self.next_at.get_or_insert(turn.alarm.now + interval))
        });
        is_time
            || !self.waiting.is_empty()
            || parts.settings.commit_records.is_some() && parts.shared.shelf().until_commit == 0
    }

    fn begin(&mut self, parts: &mut Parts<'_>, turn: &mut Turn<'_>) -> bool {
        (self.retry_at, self.next_at) = (None, None);
        self.covered.append(&mut self.waiting);
        let mut shelf = parts.shared.shelf();
        shelf.until_commit = parts.settings.commit_records.unwrap_or(usize::MAX);
        // A repeat must never follow the offsets of a transaction.
        self.strays.retain(|_, until| turn.alarm.now < *until && !shelf.is_transactional);
        for slot in self.strays.keys().copied() {
            let Cursor { marks, lease, .. } = &shelf.cursors[slot];
            let is_current =
                marks.latest.as_ref().is_some_and(|latest| Some(latest.offset) == marks.committed);
            if is_current && self.ban.is_none() && shelf.owned(*lease).is_some() {
                shelf.dirty.insert(slot);
            }
        }
        let commits = std::mem::take(&mut shelf.dirty).into_iter().filter_map(|slot| {
            let (cursor, reader) = (&shelf.cursors[slot], parts.readers.get(slot));
            let latest = cursor.marks.latest.clone()?;
            let leader_epoch =
                reader.map_or(latest.leader_epoch, |reader| reader.epochs.before(latest.offset));
            let committed = Committed { leader_epoch, ..latest };
            Some(Commit {
                partition: cursor.partition.clone(),
                lease: cursor.lease,
                committed,
                topic_id: cursor.topic_id,
            })
        });
        let (mut commits, flushes_first): (Vec<_>, _) = (commits.collect(), shelf.flushes_first);
        drop(shelf);
        commits.sort_unstable_by(|a, b| a.partition.cmp(&b.partition));
        if self.ban.is_some() && !commits.is_empty() {
            self.conclude(None, self.ban.clone(), parts, turn);
        } else if flushes_first && !commits.is_empty() {
            let (reply, flushed) = pending();
            (self.flush_request, self.state) = (Some(reply), State::Flushing(commits, flushed));
        } else {
            self.state = State::Ready(commits);
        }
        true
    }

    fn take_results(
        &mut self,
        commits: &[Commit],
        results: Vec<Result<(), Error>>,
        parts: &mut Parts<'_>,
        turn: &mut Turn<'_>,
    ) {
        let (mut passing, mut lasting, mut shelf) = (None, None, parts.shared.shelf());
        for (commit, result) in commits.iter().zip(results) {
            let Err(error) = result else {
                shelf
                    .leased(commit.lease)
                    .into_iter()
                    .for_each(|slot| shelf.cursors[slot].marks.committed = Some(commit.committed.offset));
                continue;
            };
            if matches!(error, Error::Connection { .. }) {
                self.strays.insert(commit.lease.slot as Slot, turn.alarm.now + STRAY_LIFE);
            }
            if is_unknown(&error) && self.doubts >= DOUBTFUL_TRIES {
                lasting = lasting.or(Some(error));
            } else if restore(commit, &mut shelf) {
                *(if parts.group.may_pass(&error) { &mut passing } else { &mut lasting }) =
                    Some(error.clone());
            }
        }
        drop(shelf);
        self.conclude(passing, lasting, parts, turn);
    }

    /// Ends an attempt, with an error that may pass and one that will not.
    fn conclude(
        &mut self,
        passing: Option<Error>,
        lasting: Option<Error>,
        parts: &Parts<'_>,
        turn: &mut Turn<'_>,
    ) {
        if !self.covered.is_empty() || passing.is_some() {
            turn.cluster.turn_again();
        }
        self.failures = if passing.is_some() { self.failures.saturating_add(1) } else { 0 };
        let is_doubtful =
            passing.as_ref().is_some_and(|error| *error == Error::OutputLost || is_unknown(error));
        self.doubts = if is_doubtful { self.doubts + 1 } else { 0 };
        self.obstacle = passing;
        if self.obstacle.is_some() {
            turn.cluster.surroundings.reached(Branch::CommitRetried);
            self.retry_at = Some(turn.alarm.now + RETRY.wait(self.failures, &mut turn.cluster.rng));
            if lasting.is_none() {
                return self.waiting.append(&mut self.covered);
            }
        }
        let is_heard = self.covered.iter().any(|waiter| !waiter.reply.is_abandoned());
        self.covered.drain(..).for_each(|waiter| waiter.reply.send(lasting.clone().map_or(Ok(()), Err)));
        if let Some(error) = lasting.as_ref().filter(|_| lasting != self.reported) {
            turn.cluster.surroundings.events.push(ClientEvent::CommitFailed(error.clone()));
            if !is_heard && !error.is_retriable() {
                parts.shared.supply(|shelf| shelf.fault(error.clone()));
            }
        }
        self.reported = lasting;
    }
}

fn is_unknown(error: &Error) -> bool {
    matches!(error.code(), Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION | ErrorCode::UNKNOWN_TOPIC_ID))
}

/// Makes a mark that was not stored due again. Returns whether it is still wanted.
fn restore(commit: &Commit, shelf: &mut Shelf) -> bool {
    let slot = commit.lease.slot as Slot;
    let is_wanted = shelf.cursors[slot].marks.latest.is_some();
    shelf.dirty.extend(is_wanted.then_some(slot));
    is_wanted
}
