//! Holds a lock for each partition before it is read, under a session that it keeps alive.
//!
//! ```text
//! the session:  None ──▶ Opening ──▶ Open ──spoiled or not needed, and all given up──▶ Closing ──▶ None
//! a partition:  wanted ──acquired──▶ locked ──Grant──▶ granted ──released──▶ surplus ──▶ gone
//! ```
//!
//! A call that fails may still be carried out, at any later time. So after one that changes anything, the
//! session is spoiled: its partitions are handed over in the usual way, and it is replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::coordination::{Calling, Locks, Session, Trouble};
use super::coordinator::FAREWELL;
use super::{Duty, GroupSettings, Turn};
use crate::base::{Branch, ClientEvent, Error, Instant, TopicPartition};
use crate::cluster::RETRY;

/// A service that has never answered is given up at the first failure after this long.
const FIRST_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Warden {
    locks: Arc<dyn Locks>,
    state: State,
    wanted: BTreeSet<TopicPartition>,
    /// Each with its token.
    locked: BTreeMap<TopicPartition, u64>,
    granted: BTreeMap<TopicPartition, u64>,
    surplus: Vec<(TopicPartition, u64)>,
    has_opened: bool,
    first_tried: Option<Instant>,
    failures: u32,
    retry_at: Instant,
}

/// In order of urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Recall {
    Revoke,
    Doubt,
    Lose,
}

/// Times of type `Duration` are on the host's own clock, which the handles can read.
enum State {
    None,
    Opening(Calling<Arc<dyn Session>>, Duration),
    Open(Box<Open>),
    Closing(Calling<()>),
}

struct Open {
    session: Arc<dyn Session>,
    valid_until: Duration,
    /// What is to happen to all that is granted, once the session is spoiled, and what has been said of that.
    worst: Option<Recall>,
    recalled: Option<Recall>,
    renewing: Option<Calling<()>>,
    renewal_sent: Duration,
    renew_at: Instant,
    acquiring: Option<Calling<Vec<Option<u64>>>>,
    asked_for: Vec<TopicPartition>,
    releasing: Option<Calling<()>>,
    /// How often the wanted locks have been found taken, and when to try again.
    misses: (u32, Instant),
}

impl Warden {
    pub fn new(locks: Arc<dyn Locks>) -> Self {
        let (wanted, locked, granted, surplus, has_opened, first_tried, failures, retry_at) =
            Default::default();
        Self {
            locks,
            state: State::None,
            wanted,
            locked,
            granted,
            surplus,
            has_opened,
            first_tried,
            failures,
            retry_at,
        }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::None)
    }

    pub fn session(&self) -> Option<&Arc<dyn Session>> {
        if let State::Open(open) = &self.state { Some(&open.session) } else { None }
    }

    /// No record may be handed over from this time on.
    pub fn deadline(&self) -> Option<Duration> {
        let State::Open(open) = &self.state else { return None };
        (!self.granted.is_empty()).then_some(open.valid_until)
    }

    pub fn token(&self, partition: &TopicPartition) -> Option<u64> {
        self.granted.get(partition).copied()
    }

    pub fn want(&mut self, partitions: Vec<TopicPartition>) {
        if let (State::Open(open), false) = (&mut self.state, partitions.is_empty()) {
            open.misses = Default::default();
        }
        self.wanted.extend(partitions);
    }

    pub fn release(&mut self, partition: &TopicPartition) {
        self.wanted.remove(partition);
        let lock = self.granted.remove_entry(partition).or_else(|| self.locked.remove_entry(partition));
        self.surplus.extend(lock);
    }

    /// Says that the deadline has passed.
    pub fn lapse(&mut self) {
        self.spoil(Recall::Doubt);
    }

    /// Acts on a failed call that may have changed something.
    pub fn suffer(&mut self, trouble: Trouble, turn: &mut Turn<'_>) -> Result<(), Error> {
        self.spoil(Recall::Revoke);
        self.note(trouble, turn)
    }

    /// Acts on a failed call that has changed nothing.
    pub fn note(&mut self, trouble: Trouble, turn: &mut Turn<'_>) -> Result<(), Error> {
        self.failures = self.failures.saturating_add(1);
        self.retry_at = turn.alarm.now + RETRY.wait(self.failures, &mut turn.cluster.rng);
        turn.cluster.turn_again();
        match trouble {
            Trouble::Ousted => {
                turn.cluster.surroundings.reached(Branch::LockSessionEnded);
                self.oust();
            }
            Trouble::Passing(_)
                if self.has_opened
                    || self.first_tried.is_some_and(|at| turn.alarm.now < at + FIRST_PATIENCE) =>
            {
                turn.cluster.surroundings.events.push(ClientEvent::ConnectionFailed(trouble.into()));
            }
            _ => return Err(trouble.into()),
        }
        Ok(())
    }

    /// Says that the session has ended, or has lost a lock. It is closed all the same, to free any others.
    pub fn oust(&mut self) {
        self.spoil(Recall::Lose);
    }

    fn spoil(&mut self, recall: Recall) {
        if let State::Open(open) = &mut self.state {
            open.worst = open.worst.max(Some(recall));
        }
    }

    fn forget_locks(&mut self) {
        self.wanted.extend(std::mem::take(&mut self.locked).into_keys());
        self.surplus.clear();
    }

    pub fn next_recall(&mut self) -> Option<Duty> {
        let State::Open(open) = &mut self.state else { return None };
        let recall = open.worst.filter(|worst| open.recalled.replace(*worst) != Some(*worst))?;
        let partitions = self.granted.keys().cloned().collect();
        Some(match recall {
            Recall::Revoke => Duty::Revoke(partitions),
            Recall::Doubt => Duty::Doubt(partitions),
            Recall::Lose => Duty::Lose(partitions),
        })
    }

    pub fn next_grant(&mut self, uptime: Duration) -> Option<Duty> {
        let State::Open(open) = &self.state else { return None };
        if self.locked.is_empty() || open.worst.is_some() || open.valid_until <= uptime {
            return None;
        }
        let partitions = self.locked.keys().cloned().collect();
        self.granted.append(&mut self.locked);
        Some(Duty::Grant(partitions))
    }

    /// An error is final.
    pub fn step(
        &mut self,
        is_needed: bool,
        settings: &GroupSettings,
        turn: &mut Turn<'_>,
    ) -> Result<(), Error> {
        let uptime = turn.cluster.surroundings.host.uptime();
        self.state = match &mut self.state {
            State::None if is_needed && turn.alarm.passed(self.retry_at) => {
                self.first_tried.get_or_insert(turn.alarm.now);
                let (locks, group, timeout) =
                    (self.locks.clone(), settings.id.clone(), settings.session_timeout);
                State::Opening(
                    Calling::start(move |answer| locks.open(&group, timeout, answer), timeout, turn),
                    uptime,
                )
            }
            State::None => return Ok(()),
            State::Opening(..) if !is_needed => State::None,
            State::Opening(opening, sent_at) => match opening.poll(turn.alarm) {
                None => return Ok(()),
                Some(Ok(session)) => {
                    self.has_opened = true;
                    State::Open(Box::new(Open::new(session, *sent_at)))
                }
                Some(Err(trouble)) => {
                    self.state = State::None;
                    return self.note(trouble, turn);
                }
            },
            State::Open(open) if self.granted.is_empty() && (open.worst.is_some() || !is_needed) => {
                let session = open.session.clone();
                if open.worst.is_some() {
                    turn.cluster.surroundings.reached(Branch::LockSessionReplaced);
                }
                self.forget_locks();
                State::Closing(Calling::start(move |answer| session.close(answer), FAREWELL, turn))
            }
            State::Open(_) => return self.keep_alive(uptime, turn).and_then(|()| self.tend_locks(turn)),
            State::Closing(closing) => match closing.poll(turn.alarm) {
                Some(_) => State::None,
                None => return Ok(()),
            },
        };
        turn.cluster.turn_again();
        Ok(())
    }

    fn keep_alive(&mut self, uptime: Duration, turn: &mut Turn<'_>) -> Result<(), Error> {
        let State::Open(open) = &mut self.state else { return Ok(()) };
        let timeout = open.session.timeout();
        match Calling::take(&mut open.renewing, turn.alarm) {
            Some(Ok(())) => (open.valid_until, self.failures) = (open.renewal_sent + lease_of(timeout), 0),
            Some(Err(trouble)) => return self.note(trouble, turn),
            None => {}
        }
        if open.renewing.is_none() && turn.alarm.passed(open.renew_at) {
            let session = open.session.clone();
            open.renewing = Some(Calling::start(move |answer| session.renew(answer), timeout / 4, turn));
            (open.renewal_sent, open.renew_at) = (uptime, turn.alarm.now + timeout / 10);
        }
        turn.alarm.passed(turn.alarm.now + open.valid_until.saturating_sub(uptime));
        Ok(())
    }

    fn tend_locks(&mut self, turn: &mut Turn<'_>) -> Result<(), Error> {
        let State::Open(open) = &mut self.state else { return Ok(()) };
        if let Some(Err(trouble)) = Calling::take(&mut open.releasing, turn.alarm) {
            return self.suffer(trouble, turn);
        }
        match Calling::take(&mut open.acquiring, turn.alarm) {
            Some(Ok(tokens)) => {
                let taken = open.asked_for.drain(..).zip(tokens).filter_map(|(it, token)| Some((it, token?)));
                for (partition, token) in taken {
                    match self.wanted.remove(&partition) {
                        true => _ = self.locked.insert(partition, token),
                        false => self.surplus.push((partition, token)),
                    }
                }
            }
            Some(Err(trouble)) => return self.suffer(trouble, turn),
            None => {}
        }
        if open.worst.is_some() || open.acquiring.is_some() || open.releasing.is_some() {
            return Ok(());
        }
        let (session, patience) = (open.session.clone(), open.session.timeout());
        if !self.surplus.is_empty() {
            let locks = std::mem::take(&mut self.surplus);
            open.releasing =
                Some(Calling::start(move |answer| session.release(locks, answer), patience, turn));
        } else if !self.wanted.is_empty() && turn.alarm.passed(open.misses.1) {
            let (partitions, misses) =
                (Vec::from_iter(self.wanted.iter().cloned()), open.misses.0.saturating_add(1));
            open.asked_for.clone_from(&partitions);
            open.misses = (misses, turn.alarm.now + RETRY.wait(misses, &mut turn.cluster.rng));
            open.acquiring =
                Some(Calling::start(move |answer| session.acquire(partitions, answer), patience, turn));
        }
        Ok(())
    }
}

impl Open {
    fn new(session: Arc<dyn Session>, sent_at: Duration) -> Self {
        let (worst, recalled, renewing, renewal_sent, renew_at, acquiring, asked_for, releasing, misses) =
            Default::default();
        let valid_until = sent_at + lease_of(session.timeout());
        Self {
            session,
            valid_until,
            worst,
            recalled,
            renewing,
            renewal_sent,
            renew_at,
            acquiring,
            asked_for,
            releasing,
            misses,
        }
    }
}

/// The margin is for the service's clock, and for the work on the last records that were handed over.
fn lease_of(timeout: Duration) -> Duration {
    timeout / 5 * 4
}
