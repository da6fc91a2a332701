//! A single-threaded executor whose every choice comes from a seed, and whose time is virtual.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use fastrand::Rng;

use crate::base::{Instant, lock};
use crate::runtimes::driver::BoxFuture;

pub type TaskId = u64;

/// The task that the simulation was given. The caller keeps it, since it need not be `Send`.
pub const MAIN: TaskId = 0;

pub struct Executor {
    tasks: BTreeMap<TaskId, BoxFuture<()>>,
    last_task: TaskId,
    ready: Arc<Mutex<Vec<Arc<TaskWaker>>>>,
    timers: BTreeMap<(Instant, u64), Waker>,
    last_timer: u64,
    rng: Rng,
}

pub struct TaskWaker {
    pub id: TaskId,
    queued: AtomicBool,
    ready: std::sync::Weak<Mutex<Vec<Arc<TaskWaker>>>>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        if let (false, Some(ready)) = (self.queued.swap(true, Relaxed), self.ready.upgrade()) {
            lock(&ready).push(self);
        }
    }
}

impl Executor {
    pub fn new(seed: u64) -> Self {
        let (tasks, ready, timers) = Default::default();
        let executor =
            Self { tasks, last_task: MAIN, ready, timers, last_timer: 0, rng: Rng::with_seed(seed) };
        executor.wake(MAIN);
        executor
    }

    pub fn spawn(&mut self, task: BoxFuture<()>) -> TaskId {
        self.last_task += 1;
        self.tasks.insert(self.last_task, task);
        self.wake(self.last_task);
        self.last_task
    }

    /// Any one of the tasks that are ready.
    pub fn next_ready(&mut self) -> Option<Arc<TaskWaker>> {
        let mut ready = lock(&self.ready);
        let index = (!ready.is_empty()).then(|| self.rng.usize(..ready.len()))?;
        let waker = ready.swap_remove(index);
        waker.queued.store(false, Relaxed);
        Some(waker)
    }

    /// Lends a task, to be polled with no lock held.
    pub fn take(&mut self, id: TaskId) -> Option<BoxFuture<()>> {
        self.tasks.remove(&id)
    }

    pub fn put_back(&mut self, id: TaskId, task: BoxFuture<()>) {
        self.tasks.insert(id, task);
    }

    pub fn take_all(&mut self) -> Vec<BoxFuture<()>> {
        std::mem::take(&mut self.tasks).into_values().collect()
    }

    pub fn new_timer(&mut self, at: Instant) -> (Instant, u64) {
        self.last_timer += 1;
        (at, self.last_timer)
    }

    pub fn set_timer(&mut self, timer: (Instant, u64), waker: Option<Waker>) {
        match waker {
            Some(waker) => self.timers.insert(timer, waker),
            None => self.timers.remove(&timer),
        };
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.keys().next().map(|(at, _)| *at)
    }

    pub fn fire_timers(&mut self, now: Instant) {
        self.timers.extract_if(..=(now, u64::MAX), |_, _| true).for_each(|(_, waker)| waker.wake());
    }

    fn wake(&self, id: TaskId) {
        Arc::new(TaskWaker { id, queued: AtomicBool::new(false), ready: Arc::downgrade(&self.ready) }).wake();
    }
}
