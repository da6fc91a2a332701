//! Time as a value: the host says what time it is.

use std::ops::{Add, Sub};
use std::time::Duration;

use fastrand::Rng;

/// A reading of the host's monotonic clock, counted from any origin that the host likes.
///
/// Arithmetic saturates, so `Duration::MAX` is a safe way to say "never".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(u64);

impl Instant {
    /// The origin. Add the time elapsed since to get the present.
    pub const ZERO: Self = Self(0);

    pub(crate) const NEVER: Self = Self(u64::MAX);
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

/// A duration as the protocol states it.
pub(crate) fn millis(duration: Duration) -> i32 {
    duration.as_millis().try_into().unwrap_or(i32::MAX)
}

/// The present, and the earliest moment after it that anyone is waiting for.
///
/// Each machine asks [`passed`](Self::passed) about its deadlines as it steps. Asking is what sets
/// the alarm, so a deadline cannot be checked and yet be missing from the engine's next wake-up.
#[derive(Debug)]
pub(crate) struct Alarm {
    pub now: Instant,
    next: Option<Instant>,
}

impl Alarm {
    pub fn new(now: Instant) -> Self {
        Self { now, next: None }
    }

    /// Whether `deadline` has come. If not, the engine wakes when it does.
    pub fn passed(&mut self, deadline: Instant) -> bool {
        if deadline > self.now {
            self.next = Some(self.next.map_or(deadline, |next| next.min(deadline)));
        }
        deadline <= self.now
    }

    pub fn next(&self) -> Option<Instant> {
        self.next
    }
}

/// Waits that double with each failure in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The wait after `failures` failures, less up to a quarter, so that clients fall out of step.
    pub fn wait(self, failures: u32, rng: &mut Rng) -> Duration {
        let wait = self.first.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(self.longest);
        wait - wait / 1024 * rng.u32(..=256)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_with_jitter_up_to_its_limit() {
        let backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(1) };
        let mut rng = Rng::with_seed(1);
        for (failures, full) in [(1, 100), (2, 200), (4, 800), (5, 1000), (u32::MAX, 1000)] {
            let waits: Vec<_> = (0..50).map(|_| backoff.wait(failures, &mut rng).as_millis()).collect();
            assert!(waits.iter().all(|wait| (full * 3 / 4..=full).contains(wait)), "{waits:?}");
            assert!(waits.iter().any(|wait| *wait != waits[0]));
        }
    }

    #[test]
    fn the_longest_duration_does_not_overflow() {
        let later = Instant::ZERO + Duration::from_secs(1);
        assert!(later + Duration::MAX > later);
        assert_eq!(Instant::ZERO - later, Duration::ZERO);
    }
}
