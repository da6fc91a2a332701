//! A short wait between two transactions, under the second protocol.
//!
//! A coordinator answers a commit before it has written the markers. A leader that gets the next transaction's first
//! batch in between sleeps for 20 ms (`add.partitions.to.txn.retry.backoff.ms`), which is many times what the markers
//! take. So that batch waits, for a time that grows when the leader has slept and shrinks when it has not.

use std::time::Duration;

use crate::base::{Alarm, Instant};

/// A first batch that takes this much longer than the commit did has met the leader's sleep.
const SLEEP: Duration = Duration::from_millis(15);

/// A longer wait would save little, or the delay has another cause. So it starts again from nothing.
const LONGEST: Duration = Duration::from_millis(12);

const SMALLEST_STEP: Duration = Duration::from_micros(250);

/// It settles where one transaction in this many meets the sleep.
const ODDS: u32 = 40;

#[derive(Default)]
pub(in crate::produce) struct Breather {
    length: Duration,
    state: State,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Idle,
    Ending {
        since: Instant,
    },
    Ended {
        at: Instant,
        took: Duration,
    },
    Sent {
        at: Instant,
        usual: Duration,
    },
}

impl Breather {
    pub fn note_ending(&mut self, now: Instant) {
        self.state = State::Ending { since: now };
    }

    pub fn note_ended(&mut self, now: Instant) {
        if let State::Ending { since } = self.state {
            self.state = State::Ended { at: now, took: now - since };
        }
    }

    /// Whether batches must wait.
    pub fn holds(&self, alarm: &mut Alarm) -> bool {
        matches!(self.state, State::Ended { at, .. } if !alarm.passed(at + self.length))
    }

    pub fn note_sent(&mut self, now: Instant) {
        if let State::Ended { at, took } = self.state {
            self.state = if now - at < SLEEP { State::Sent { at: now, usual: took } } else { State::Idle };
        }
    }

    pub fn note_answer(&mut self, now: Instant) {
        let State::Sent { at, usual } = self.state else { return };
        let step = (self.length / 4).max(SMALLEST_STEP);
        let length = if now - at > usual + SLEEP {
            self.length + step
        } else {
            self.length.saturating_sub(step / ODDS)
        };
        (self.length, self.state) = (if length > LONGEST { Duration::ZERO } else { length }, State::Idle);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_settles_near_what_the_markers_take() {
        let (mut breather, markers, moment) =
            (Breather::default(), Duration::from_millis(3), Duration::from_millis(1));
        let (mut now, mut sleeps) = (Instant::ZERO, 0);
        for _ in 0..1000 {
            breather.note_ending(now);
            breather.note_ended(now + moment);
            assert_eq!(breather.holds(&mut Alarm::new(now + moment)), !breather.length.is_zero());
            now = now + moment + breather.length;
            breather.note_sent(now);
            let sleeps_now = breather.length < markers;
            (now, sleeps) = (now + moment * if sleeps_now { 21 } else { 1 }, sleeps + u32::from(sleeps_now));
            breather.note_answer(now);
        }
        assert!(sleeps < 50 && breather.length < markers * 13 / 10, "{sleeps} {:?}", breather.length);
    }
}
