//! A wall clock that is cheap to read in a burst. Reading the precise one takes as long as encoding a
//! small record does.
//!
//! A thread that has seen the same millisecond many times in a row uses each reading a few times over.
//! The kernel's coarse clock, which costs next to nothing, shows when such a thread has paused. So a
//! reading is microseconds old as a rule, and never older than one kernel tick (1 to 10 ms).

use std::cell::Cell;

use rustix::time::{ClockId, clock_gettime};

/// Precise readings of one millisecond that make a burst.
const BURST: u32 = 32;

const REUSES: u32 = 31;

#[derive(Clone, Copy)]
struct Reading {
    unix_millis: i64,
    /// The coarse clock when it was taken.
    tick: (i64, i64),
    repeats: u32,
    reuses_left: u32,
}

#[inline]
pub fn unix_millis(precise: fn() -> i64) -> i64 {
    thread_local! {
        static LAST: Cell<Reading> = const { Cell::new(Reading { unix_millis: 0, tick: (0, 0), repeats: 0, reuses_left: 0 }) };
    }
    let (coarse, mut reading) = (clock_gettime(ClockId::RealtimeCoarse), LAST.get());
    let tick = (coarse.tv_sec, coarse.tv_nsec);
    if reading.reuses_left > 0 && reading.tick == tick {
        reading.reuses_left -= 1;
    } else {
        let unix_millis = precise();
        let repeats = if unix_millis == reading.unix_millis { reading.repeats + 1 } else { 0 };
        reading =
            Reading { unix_millis, tick, repeats, reuses_left: if repeats >= BURST { REUSES } else { 0 } };
    }
    LAST.set(reading);
    reading.unix_millis
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    use super::*;

    #[test]
    fn a_reading_is_reused_only_in_a_burst_and_not_after_a_pause() {
        static TIME: AtomicI64 = AtomicI64::new(0);
        let read = || unix_millis(|| TIME.load(Relaxed));
        for time in 1..100 {
            TIME.store(time, Relaxed);
            assert_eq!([read(), read(), read()], [time; 3]);
        }
        (0..BURST + 5).for_each(|_| _ = read());
        TIME.store(500, Relaxed);
        std::thread::sleep(std::time::Duration::from_millis(25));
        assert_eq!(read(), 500);
    }
}
