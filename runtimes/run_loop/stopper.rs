//! The request to stop.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use crate::base::lock;

/// Asks a [`RunLoop`](super::RunLoop), or a loop of your own, to stop. Clones share it, on any thread.
#[derive(Clone, Debug, Default)]
pub struct Stopper(pub(super) Arc<State>);

#[derive(Debug, Default)]
pub(super) struct State {
    stopped: AtomicBool,
    waiters: Mutex<BTreeMap<u64, Waker>>,
    last_waiter: AtomicU64,
}

impl Stopper {
    /// One that has not been stopped.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks to stop, and returns at once.
    pub fn stop(&self) {
        self.0.stopped.store(true, Relaxed);
        let waiters = std::mem::take(&mut *lock(&self.0.waiters));
        waiters.into_values().for_each(Waker::wake);
    }

    /// Whether that has been asked.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Relaxed)
    }

    /// The result of `future`, or `None` once a stop is asked for, in which case it is dropped.
    pub async fn unless_stopped<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        struct Waiter<'a>(&'a State, Option<u64>);
        impl Drop for Waiter<'_> {
            fn drop(&mut self) {
                self.1.iter().for_each(|number| _ = lock(&self.0.waiters).remove(number));
            }
        }
        let (mut future, mut waiter) = (pin!(future), Waiter(&self.0, None));
        poll_fn(|cx| {
            if !self.is_stopped() {
                if let Poll::Ready(result) = future.as_mut().poll(cx) {
                    return Poll::Ready(Some(result));
                }
                let number = *waiter.1.get_or_insert_with(|| self.0.last_waiter.fetch_add(1, Relaxed));
                lock(&self.0.waiters).insert(number, cx.waker().clone());
            }
            if self.is_stopped() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await
    }

    /// Waits until a stop is asked for.
    pub async fn stopped(&self) {
        self.unless_stopped(std::future::pending::<()>()).await;
    }
}
