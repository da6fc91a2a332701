//! Tells the driver what has woken it, so that it polls only that.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

use crate::base::lock;

/// Wakes the driver's task, wherever it was last polled.
#[derive(Clone)]
pub struct TaskWaker(Arc<Mutex<Wakers>>);

struct Wakers {
    task: Waker,
    borrower: Option<Waker>,
}

impl TaskWaker {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Wakers { task: Waker::noop().clone(), borrower: None })))
    }

    pub fn set(&self, waker: &Waker) {
        lock(&self.0).task.clone_from(waker);
    }

    /// Gives the next wake-up by a socket to `borrower`, or back to the task.
    pub fn lend(&self, borrower: Option<&Waker>) {
        let before = std::mem::replace(&mut lock(&self.0).borrower, borrower.cloned());
        drop(before);
    }

    pub fn wake(&self) {
        let waker = lock(&self.0).task.clone();
        waker.wake();
    }

    fn wake_for_socket(&self) {
        let borrower = lock(&self.0).borrower.take();
        borrower.map_or_else(|| self.wake(), Waker::wake);
    }
}

/// The waker of one socket or timer. It starts out woken.
pub struct Bell {
    ringer: Arc<Ringer>,
    waker: Waker,
}

struct Ringer {
    rung: AtomicBool,
    task: TaskWaker,
    wake: fn(&TaskWaker),
}

impl Wake for Ringer {
    fn wake(self: Arc<Self>) {
        self.rung.store(true, SeqCst);
        (self.wake)(&self.task);
    }
}

impl Bell {
    pub fn for_socket(task: &TaskWaker) -> Self {
        Self::new(task, TaskWaker::wake_for_socket)
    }

    pub fn for_timer(task: &TaskWaker) -> Self {
        Self::new(task, TaskWaker::wake)
    }

    fn new(task: &TaskWaker, wake: fn(&TaskWaker)) -> Self {
        let ringer = Arc::new(Ringer { rung: true.into(), task: task.clone(), wake });
        Self { waker: ringer.clone().into(), ringer }
    }

    /// Whether it has been woken since the last call.
    pub fn take(&self) -> bool {
        self.ringer.rung.load(SeqCst) && self.ringer.rung.swap(false, SeqCst)
    }

    /// Has it looked at again, without waking the task.
    pub fn keep(&self) {
        self.ringer.rung.store(true, SeqCst);
    }

    pub fn context(&self) -> Context<'_> {
        Context::from_waker(&self.waker)
    }
}
