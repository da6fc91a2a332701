//! Lends the driver to a caller that is about to wait for it.
//!
//! Waking the driver's task can mean waking a thread, which costs more than all the rest of an awaited
//! send. So a lone sender takes the driver's turns itself: one to write, and one when a socket is ready.
//!
//! Progress never depends on the borrower. It gets one wake-up only; the next socket that is ready
//! wakes the task, and so does the timer that every request in flight has.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use super::wakers::TaskWaker;
use super::{Driver, Runtime};
use crate::base::lock;
use crate::engine::Engine;

type Turn = Arc<dyn TakeTurn + Send + Sync>;

thread_local! {
    /// Set while a borrower is polled, with the driver that it has woken.
    static BORROWING: RefCell<Option<Option<Turn>>> = const { RefCell::new(None) };
}

/// Awaits `work`, and takes the turns of the driver that it wakes, where the runtime allows.
pub async fn with_own_turns<T>(work: impl Future<Output = T>) -> T {
    let (mut work, mut loan) = (pin!(work), Loan(None));
    poll_fn(|cx| {
        if let Some(driver) = &loan.0 {
            // The result must not wake this task, which is running already.
            let early = work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            driver.take_turn(None);
            loan.0 = None;
            if early.is_ready() {
                return early;
            }
        }
        let borrowing = Borrowing::begin();
        let polled = work.as_mut().poll(cx);
        loan.0 = borrowing.end();
        loan.0.iter().for_each(|driver| driver.take_turn(Some(cx.waker())));
        polled
    })
    .await
}

/// A driver whose next wake-up comes to the borrower. Dropping it gives that back to the task.
struct Loan(Option<Turn>);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.iter().for_each(|driver| driver.give_back());
    }
}

struct Borrowing;

impl Borrowing {
    fn begin() -> Self {
        _ = BORROWING.try_with(|borrowing| _ = borrowing.borrow_mut().get_or_insert(None));
        Self
    }

    fn end(&self) -> Option<Turn> {
        BORROWING.try_with(RefCell::take).ok()??
    }
}

/// After a panic in the work.
impl Drop for Borrowing {
    fn drop(&mut self) {
        drop(Loan(self.end()));
    }
}

/// The driver, as a task. Dropping it drops the engine.
pub struct DriverTask<R>(Arc<Lent<R>>);

struct Lent<R> {
    driver: Mutex<Option<Driver<R>>>,
    task: TaskWaker,
    runtime: R,
}

trait TakeTurn {
    /// The next socket that is ready wakes `borrower`, if there is one.
    fn take_turn(&self, borrower: Option<&Waker>);
    fn give_back(&self);
}

impl<R: Runtime> DriverTask<R> {
    pub fn new(mut engine: Engine, runtime: R) -> Self {
        let lent =
            Arc::new(Lent { driver: Mutex::new(None), task: TaskWaker::new(), runtime: runtime.clone() });
        engine.set_waker(&lent.clone().into());
        *lock(&lent.driver) = Some(Driver::new(engine, runtime, lent.task.clone()));
        Self(lent)
    }
}

impl<R: Runtime> Future for DriverTask<R> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.0.task.set(cx.waker());
        // A turn that has panicked on a caller's thread ends the driver too.
        let Ok(mut driver) = self.0.driver.lock() else { return Poll::Ready(()) };
        driver.as_mut().map_or(Poll::Ready(()), Driver::poll)
    }
}

impl<R> Drop for DriverTask<R> {
    fn drop(&mut self) {
        let driver = lock(&self.0.driver).take();
        drop(driver);
    }
}

impl<R: Runtime> Wake for Lent<R> {
    fn wake(self: Arc<Self>) {
        let borrowed = BORROWING.try_with(|borrowing| match &mut *borrowing.borrow_mut() {
            Some(woken @ None) => woken.replace(self.clone()).is_none(),
            _ => false,
        });
        if borrowed != Ok(true) {
            self.task.wake();
        }
    }
}

impl<R: Runtime> TakeTurn for Lent<R> {
    fn take_turn(&self, borrower: Option<&Waker>) {
        self.task.lend(borrower);
        let taken = self.runtime.is_usable_here()
            && self
                .driver
                .try_lock()
                .is_ok_and(|mut driver| driver.as_mut().is_some_and(|driver| driver.poll().is_pending()));
        if !taken {
            self.give_back();
        }
    }

    fn give_back(&self) {
        self.task.lend(None);
        self.task.wake();
    }
}
