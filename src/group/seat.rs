//! A member's place in its group: who it is, what it is to own, and what it owns.
//!
//! ```text
//! a partition:  assigned ──Grant──▶ owned ──Revoke or Doubt──▶ leaving ──release──▶ gone
//!                                     └────────────────Lose──────────────────────────▲
//! ```

use std::collections::BTreeSet;
use std::time::Duration;

use super::GroupSettings;
use crate::base::{Alarm, Instant, TopicPartition};

/// After a change, partitions may be on their way to us, and only a heartbeat can tell. For two
/// intervals, heartbeats come this many times as often.
const EAGERNESS: u32 = 20;

/// Times heartbeats.
#[derive(Default)]
pub(super) struct Pulse {
    eager_until: Instant,
}

impl Pulse {
    /// Says that the group is changing.
    pub fn expect_news(&mut self, interval: Duration, now: Instant) {
        self.eager_until = now + interval * 2;
    }

    /// When the heartbeat after one that was sent at `sent_at` is due.
    pub fn next(&self, sent_at: Instant, interval: Duration) -> Instant {
        sent_at + if sent_at < self.eager_until { interval / EAGERNESS } else { interval }
    }
}

/// What the consumer must do about some partitions.
pub(crate) enum Duty {
    Grant(Vec<TopicPartition>),
    /// Commit their marks, then release them.
    Revoke(Vec<TopicPartition>),
    /// The session may have ended. Others may own them, so stop at once; a commit is still worth a
    /// try, since the coordinator refuses it if they do. Then release them.
    Doubt(Vec<TopicPartition>),
    /// They are gone, with any that were being given up.
    Lose(Vec<TopicPartition>),
}

impl Duty {
    pub fn trace(&self, group: &str) {
        let (partitions, fate) = match self {
            Self::Grant(partitions) => (partitions, "assigned"),
            Self::Revoke(partitions) => (partitions, "revoked"),
            Self::Doubt(partitions) => (partitions, "given up, since the session may have ended"),
            Self::Lose(partitions) => (partitions, "lost"),
        };
        let names =
            || Vec::from_iter(partitions.iter().take(100).map(|it| format!("{}-{}", it.topic, it.partition)));
        if !partitions.is_empty() {
            tracing::info!(
                group,
                count = partitions.len(),
                partitions = names().join(","),
                "partitions are {fate}"
            );
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wish {
    In,
    Out { keeps_place: bool },
}

pub(super) struct Seat {
    pub wish: Wish,
    pub member_id: String,
    /// The generation or the member epoch, or -1.
    pub generation: i32,
    pub assigned: BTreeSet<TopicPartition>,
    /// It includes those that are leaving.
    pub owned: BTreeSet<TopicPartition>,
    /// Something suggests that the coordinator has news, so the next heartbeat should not wait.
    pub nudged: bool,
    leaving: BTreeSet<TopicPartition>,
    /// The coordinator cannot have dropped us before this.
    valid_until: Instant,
    /// When it last wanted nothing of us.
    calm_at: Instant,
    pub pulse: Pulse,
    expelled: bool,
    doubted: bool,
    /// Whether the two sets have yet to be compared, for each purpose.
    may_revoke: bool,
    may_grant: bool,
}

impl Seat {
    pub fn new() -> Self {
        let (member_id, assigned, owned, leaving, valid_until, calm_at, pulse) = Default::default();
        let (nudged, expelled, doubted, may_revoke, may_grant) = Default::default();
        let (wish, generation) = (Wish::Out { keeps_place: false }, -1);
        Self {
            wish,
            member_id,
            generation,
            assigned,
            owned,
            nudged,
            leaving,
            valid_until,
            calm_at,
            pulse,
            expelled,
            doubted,
            may_revoke,
            may_grant,
        }
    }

    /// A member that is on its way out takes nothing.
    pub fn assign(&mut self, partitions: impl IntoIterator<Item = TopicPartition>) {
        self.assigned = partitions.into_iter().filter(|_| self.wish == Wish::In).collect();
        (self.may_revoke, self.may_grant) = (true, true);
    }

    pub fn keep(&mut self, keeps: impl Fn(&TopicPartition) -> bool) {
        let kept = std::mem::take(&mut self.assigned).into_iter().filter(keeps);
        self.assign(kept);
    }

    /// The coordinator has said that we are not a member of the present generation.
    pub fn expel(&mut self) {
        self.assign([]);
        (self.generation, self.expelled) = (-1, true);
    }

    /// The coordinator has accepted a request that was sent at `sent_at`. Unless it is `calm`, it is
    /// waiting for us, and may give up before the session ends.
    pub fn confirm(&mut self, sent_at: Instant, session: Duration, calm: bool, settings: &GroupSettings) {
        self.calm_at = if calm { self.calm_at.max(sent_at) } else { self.calm_at };
        let until = (sent_at + session).min(self.calm_at + settings.rebalance_timeout());
        self.valid_until = self.valid_until.max(until);
    }

    /// A member that has no session with a coordinator is never in doubt of one.
    pub fn set_coordinated(&mut self, is_coordinated: bool) {
        self.valid_until = if is_coordinated { Instant::ZERO } else { Instant::NEVER };
    }

    /// Whether it owns nothing that is not assigned.
    pub fn has_let_go(&self) -> bool {
        !self.may_revoke && !self.expelled && self.leaving.is_empty()
    }

    pub fn release(&mut self, partition: &TopicPartition) {
        self.leaving.remove(partition);
        self.may_grant |= self.owned.remove(partition);
    }

    pub fn next_duty(&mut self, alarm: &mut Alarm) -> Option<Duty> {
        if std::mem::take(&mut self.expelled) && !self.owned.is_empty() {
            self.leaving.clear();
            return Some(Duty::Lose(std::mem::take(&mut self.owned).into_iter().collect()));
        }
        if !self.owned.is_empty()
            && !self.doubted
            && self.valid_until < Instant::NEVER
            && alarm.passed(self.valid_until)
        {
            (self.leaving, self.doubted) = (self.owned.clone(), true);
            return Some(Duty::Doubt(self.owned.iter().cloned().collect()));
        }
        if std::mem::take(&mut self.may_revoke) {
            let surplus =
                self.owned.difference(&self.assigned).filter(|it| self.leaving.insert((*it).clone()));
            return Some(Duty::Revoke(surplus.cloned().collect()));
        }
        if !self.may_grant || !self.leaving.is_empty() || self.valid_until <= alarm.now {
            return None;
        }
        let new: Vec<_> = self.assigned.difference(&self.owned).cloned().collect();
        self.owned.extend(new.iter().cloned());
        (self.may_grant, self.doubted) = (false, false);
        Some(Duty::Grant(new))
    }
}
