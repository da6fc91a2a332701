//! The async methods of the handles. They add only waiting: the engine owns all progress, so dropping
//! one of these futures breaks no frame and loses no record.

mod consume;
mod produce;

use std::cell::Cell;

pub use consume::RecordStream;

/// About a fifth of a millisecond's work, counted in bytes.
const WORK_PER_YIELD: usize = 512 << 10;

/// What a record costs besides its bytes.
const WORK_PER_RECORD: usize = 128;

thread_local! {
    static DONE: Cell<usize> = const { Cell::new(0) };
}

/// Starts the count afresh, so that a simulation does not depend on what its thread did before.
#[cfg(feature = "sim")]
pub(super) fn forget_work() {
    DONE.set(0);
}

/// Counts work that was done without waiting. Returns whether it is time to let other tasks run, so
/// that a loop which is always ready cannot starve the driver.
#[inline]
pub(super) fn must_yield(records: usize, bytes: usize) -> bool {
    let done = DONE.get() + records * WORK_PER_RECORD + bytes;
    DONE.set(if done < WORK_PER_YIELD { done } else { 0 });
    done >= WORK_PER_YIELD
}
