//! Lends the driver to a caller that is about to wait for it.
//!
//! Waking the driver's task can mean waking a thread, which costs more than all the rest of an awaited
//! send. So a lone sender takes the driver's turn itself, and the task wakes only for the answer.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use super::{Driver, Runtime};
use crate::base::lock;
use crate::engine::Engine;

type Turn = Arc<dyn TakeTurn>;

thread_local! {
    /// Set during [`with_own_turn`], with the driver that has been woken in it.
    static BORROWING: RefCell<Option<Option<Turn>>> = const { RefCell::new(None) };
}

/// Runs `work`. If that wakes a driver, this thread then takes its turn, where the runtime allows.
pub fn with_own_turn<T>(work: impl FnOnce() -> T) -> T {
    struct Borrowing;
    impl Drop for Borrowing {
        fn drop(&mut self) {
            let woken = BORROWING.try_with(RefCell::take).ok().flatten().flatten();
            woken.into_iter().for_each(|driver| driver.take_turn());
        }
    }
    _ = BORROWING.try_with(|borrowing| _ = borrowing.borrow_mut().get_or_insert(None));
    let _borrowing = Borrowing;
    work()
}

/// The driver, as a task. Dropping it drops the engine.
pub struct DriverTask<R>(Arc<Lent<R>>);

struct Lent<R> {
    /// With its task's waker, which is what sockets and timers wake, whoever has polled them.
    driver: Mutex<Option<(Driver<R>, Waker)>>,
    task: Mutex<Waker>,
    runtime: R,
}

trait TakeTurn {
    fn take_turn(&self);
}

impl<R: Runtime> DriverTask<R> {
    pub fn new(mut engine: Engine, runtime: R) -> Self {
        let task = Mutex::new(Waker::noop().clone());
        let lent = Arc::new(Lent { driver: Mutex::new(None), task, runtime: runtime.clone() });
        engine.set_waker(&lent.clone().into());
        *lock(&lent.driver) = Some((Driver::new(engine, runtime), Waker::noop().clone()));
        Self(lent)
    }
}

impl<R: Runtime> Future for DriverTask<R> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        // A turn that has panicked on a caller's thread ends the driver too.
        let Ok(mut guard) = self.0.driver.lock() else { return Poll::Ready(()) };
        let Some((driver, waker)) = &mut *guard else { return Poll::Ready(()) };
        if !waker.will_wake(cx.waker()) {
            waker.clone_from(cx.waker());
            lock(&self.0.task).clone_from(waker);
        }
        driver.poll(cx)
    }
}

impl<R> Drop for DriverTask<R> {
    fn drop(&mut self) {
        let driver = lock(&self.0.driver).take();
        drop(driver);
    }
}

impl<R> Lent<R> {
    fn wake_task(&self) {
        let task = lock(&self.task).clone();
        task.wake();
    }
}

impl<R: Runtime> Wake for Lent<R> {
    fn wake(self: Arc<Self>) {
        let borrowed = BORROWING.try_with(|borrowing| match &mut *borrowing.borrow_mut() {
            Some(woken @ None) => woken.replace(self.clone()).is_none(),
            _ => false,
        });
        if borrowed != Ok(true) {
            self.wake_task();
        }
    }
}

impl<R: Runtime> TakeTurn for Lent<R> {
    fn take_turn(&self) {
        struct LeftToTask<'a, R>(&'a Lent<R>);
        impl<R> Drop for LeftToTask<'_, R> {
            fn drop(&mut self) {
                self.0.wake_task();
            }
        }
        let unless_done = LeftToTask(self);
        if self.runtime.is_usable_here()
            && !std::thread::panicking()
            && let Ok(Some((driver, waker))) = self.driver.try_lock().as_deref_mut()
            && driver.poll(&mut Context::from_waker(waker)).is_pending()
        {
            std::mem::forget(unless_done);
        }
    }
}
