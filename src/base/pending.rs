//! The result of an operation that is under way.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::{Error, lock};

/// An operation that the engine is carrying out. It ends exactly once, by its deadline.
///
/// Await it, or, with no async, call [`try_take`](Self::try_take) after each turn of the event loop.
/// It only observes: the operation has started already, and goes on if this is dropped.
#[must_use = "the operation goes on, but its result is lost"]
pub struct Pending<T, E = Error>(Shared<T, E>);

/// The side of a [`Pending`] that gives the result. Dropping it gives [`Error::Closed`].
pub(crate) struct Reply<T, E: From<Error> = Error>(Option<Shared<T, E>>);

type Shared<T, E> = Arc<Mutex<Slot<Result<T, E>>>>;

struct Slot<T> {
    value: Option<T>,
    waker: Option<Waker>,
    on_take: Option<Box<dyn FnOnce() + Send>>,
}

impl<T> Slot<T> {
    fn new(value: Option<T>) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { value, waker: None, on_take: None }))
    }

    fn take(&mut self) -> Option<T> {
        self.value.take().inspect(|_| self.on_take.take().into_iter().for_each(|taken| taken()))
    }
}

pub(crate) fn pending<T, E: From<Error>>() -> (Reply<T, E>, Pending<T, E>) {
    let slot = Slot::new(None);
    (Reply(Some(slot.clone())), Pending(slot))
}

impl<T, E> Pending<T, E> {
    /// The result, if the operation has ended. It is given once.
    pub fn try_take(&mut self) -> Option<Result<T, E>> {
        lock(&self.0).take()
    }

    /// Whether the operation has not ended. Asking does not count as taking its result.
    pub(crate) fn is_waiting(&self) -> bool {
        lock(&self.0).value.is_none()
    }

    /// For a holder that takes the result with [`try_take`](Self::try_take).
    pub(crate) fn wake_at_end(&self, waker: std::task::Waker) {
        lock(&self.0).waker = Some(waker);
    }

    pub(crate) fn ready(result: Result<T, E>) -> Self {
        Self(Slot::new(Some(result)))
    }
}

impl<T, E> Future for Pending<T, E> {
    type Output = Result<T, E>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut slot = lock(&self.0);
        if let Some(value) = slot.take() {
            return Poll::Ready(value);
        }
        slot.waker = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl<T, E> fmt::Debug for Pending<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}

impl<T, E: From<Error>> Reply<T, E> {
    pub fn send(mut self, result: Result<T, E>) {
        self.fill(|| result);
    }

    /// As `send`, and calls `taken` if and when the result is taken.
    pub fn send_noting(self, result: Result<T, E>, taken: impl FnOnce() + Send + 'static) {
        self.0.iter().zip([taken]).for_each(|(slot, taken)| lock(slot).on_take = Some(Box::new(taken)));
        self.send(result);
    }

    /// Whether nobody holds the [`Pending`] any more.
    pub fn is_abandoned(&self) -> bool {
        self.0.as_ref().is_none_or(|slot| Arc::strong_count(slot) == 1)
    }

    fn fill(&mut self, result: impl FnOnce() -> Result<T, E>) {
        let Some(shared) = self.0.take() else { return };
        let mut slot = lock(&shared);
        slot.value = Some(result());
        let waker = slot.waker.take();
        drop(slot);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl<T, E: From<Error>> Drop for Reply<T, E> {
    fn drop(&mut self) {
        self.fill(|| Err(Error::Closed.into()));
    }
}
