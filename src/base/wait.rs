//! Waiting on state that threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

/// Locks a mutex. No user code runs under our locks, so one that is poisoned is still sound, and
/// the waiters of a driver that panicked must still get their errors.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls once, for a caller that will look again by itself.
pub(crate) fn poll_now<T>(poll: impl FnOnce(&mut Context<'_>) -> Poll<T>) -> Option<T> {
    match poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// Wakers that all wait for the same thing. It lives under the lock that guards that thing.
#[derive(Debug, Default)]
pub(crate) struct WaitList {
    wakers: Vec<Waker>,
    round: u64,
}

/// Where a waiter stands in a list, so that polling again replaces its waker and adds none.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place(Option<(u64, usize)>);

impl WaitList {
    pub fn register(&mut self, place: &mut Place, cx: &Context<'_>) {
        let held = place.0.filter(|(round, _)| *round == self.round);
        match held.and_then(|(_, index)| self.wakers.get_mut(index)) {
            Some(waker) => waker.clone_from(cx.waker()),
            None => {
                place.0 = Some((self.round, self.wakers.len()));
                self.wakers.push(cx.waker().clone());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.wakers.is_empty()
    }

    /// Wakes every waiter on the list that `pick` finds, once the lock is released.
    pub fn wake<T>(mut guard: MutexGuard<'_, T>, pick: impl FnOnce(&mut T) -> &mut Self) {
        let list = pick(&mut guard);
        list.round += 1;
        let wakers = std::mem::take(&mut list.wakers);
        drop(guard);
        wakers.into_iter().for_each(Waker::wake);
    }
}
