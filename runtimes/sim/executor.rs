//! A single-threaded executor whose every choice comes from a seed, and whose time is virtual.

use std::collections::{BTreeMap, BTreeSet};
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
    /// Each with its process.
    tasks: BTreeMap<TaskId, (u64, BoxFuture<()>)>,
    crashed: BTreeSet<u64>,
    /// Processes whose tasks do not run before some time.
    pub frozen: BTreeMap<u64, Instant>,
    last_task: TaskId,
    ready: Arc<Mutex<Ready>>,
    timers: BTreeMap<(Instant, u64), Waker>,
    last_timer: u64,
    rng: Rng,
}

#[derive(Default)]
struct Ready {
    tasks: Vec<Arc<TaskWaker>>,
    /// The task of another executor that runs this one, while it sleeps.
    outer: Option<Waker>,
}

pub struct TaskWaker {
    pub id: TaskId,
    queued: AtomicBool,
    ready: std::sync::Weak<Mutex<Ready>>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        if let (false, Some(ready)) = (self.queued.swap(true, Relaxed), self.ready.upgrade()) {
            let mut ready = lock(&ready);
            ready.tasks.push(self);
            ready.outer.take().into_iter().for_each(Waker::wake);
        }
    }
}

impl Executor {
    pub fn new(seed: u64) -> Self {
        let (tasks, crashed, frozen, ready, timers) = Default::default();
        let executor = Self {
            tasks,
            crashed,
            frozen,
            last_task: MAIN,
            ready,
            timers,
            last_timer: 0,
            rng: Rng::with_seed(seed),
        };
        executor.wake(MAIN);
        executor
    }

    pub fn spawn(&mut self, process: u64, task: BoxFuture<()>) {
        self.last_task += 1;
        self.tasks.insert(self.last_task, (process, task));
        self.wake(self.last_task);
    }

    /// Any one of the tasks that are ready.
    pub fn next_ready(&mut self) -> Option<Arc<TaskWaker>> {
        let ready = &mut lock(&self.ready).tasks;
        let index = (!ready.is_empty()).then(|| self.rng.usize(..ready.len()))?;
        let waker = ready.swap_remove(index);
        waker.queued.store(false, Relaxed);
        Some(waker)
    }

    /// Lends a task, to be polled with no lock held. One that is frozen is woken later in place of that.
    pub fn take(&mut self, id: TaskId, waker: &Waker, now: Instant) -> Option<(u64, BoxFuture<()>)> {
        if let Some(until) = self.frozen.get(&self.tasks.get(&id)?.0).copied().filter(|until| now < *until) {
            let timer = self.new_timer(until);
            self.set_timer(timer, Some(waker.clone()));
            return None;
        }
        self.tasks.remove(&id)
    }

    /// Gives the task back if its process has crashed meanwhile.
    pub fn put_back(&mut self, id: TaskId, process: u64, task: BoxFuture<()>) -> Option<BoxFuture<()>> {
        if self.crashed.contains(&process) {
            return Some(task);
        }
        self.tasks.insert(id, (process, task));
        None
    }

    /// Takes the tasks of one process, or of all, to be dropped with no lock held.
    pub fn end(&mut self, process: Option<u64>) -> Vec<BoxFuture<()>> {
        self.crashed.extend(process);
        self.tasks
            .extract_if(.., |_, (owner, _)| process.is_none_or(|process| process == *owner))
            .map(|(_, (_, task))| task)
            .collect()
    }

    /// Has `outer` woken when a task is ready. Returns false if one is already.
    #[cfg(feature = "tokio")]
    pub fn sleep(&self, outer: &Waker) -> bool {
        let mut ready = lock(&self.ready);
        ready.outer = ready.tasks.is_empty().then(|| outer.clone());
        ready.outer.is_some()
    }

    pub fn take_outer(&self) -> Option<Waker> {
        lock(&self.ready).outer.take()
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
