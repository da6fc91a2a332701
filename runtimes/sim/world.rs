//! The state behind a [`Simulator`], and the steps that move it on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Waker};

use fastrand::Rng;

use super::Simulator;
use super::executor::{Executor, TaskId};
use crate::base::{Branch, Instant, lock};
use crate::sim::network::Network;
use crate::sim::{Cluster, FaultKind};

/// A clock that moves by itself, in place of virtual time.
pub type OuterClock = Box<dyn Fn() -> Instant + Send + Sync>;

pub struct Shared {
    world: Mutex<World>,
    outer_clock: Option<OuterClock>,
    pub origin: std::time::Instant,
}

pub struct World {
    pub now: Instant,
    pub network: Network,
    pub executor: Executor,
    pub rng: Rng,
    pub losses: Vec<String>,
    pub faults: BTreeMap<FaultKind, u64>,
    pub branches: BTreeMap<Branch, u64>,
    pub last_process: u64,
}

/// Drops the tasks, which hold the world that holds them.
pub struct Ending(Simulator);

impl Drop for Ending {
    fn drop(&mut self) {
        let tasks = self.0.world().executor.end(None);
        drop(tasks);
    }
}

impl Simulator {
    pub(super) fn new(seed: u64, brokers: usize, outer_clock: Option<OuterClock>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (network, executor) =
            (Network::new(Cluster::new(brokers), rng.u64(..)), Executor::new(rng.u64(..)));
        let (losses, faults, branches) = Default::default();
        let world = Mutex::new(World {
            now: Instant::ZERO,
            network,
            executor,
            rng,
            losses,
            faults,
            branches,
            last_process: 0,
        });
        Self {
            shared: Arc::new(Shared { world, outer_clock, origin: std::time::Instant::now() }),
            process: 0,
        }
    }

    /// Whoever takes the world may change it, so an outer executor is asked to look again.
    pub(super) fn world(&self) -> MutexGuard<'_, World> {
        let mut world = lock(&self.shared.world);
        if let Some(clock) = &self.shared.outer_clock {
            world.executor.take_outer().into_iter().for_each(Waker::wake);
            world.now = clock();
            let now = world.now;
            world.network.set_time(now);
        }
        world
    }

    pub(super) fn ending(&self) -> Ending {
        Ending(self.clone())
    }

    pub(super) fn next_ready(&self) -> Option<(TaskId, Waker)> {
        self.world().executor.next_ready().map(|waker| (waker.id, waker.into()))
    }

    pub(super) fn poll_task(&self, id: TaskId, cx: &mut Context<'_>) {
        let mut world = self.world();
        let (now, executor) = (world.now, &mut world.executor);
        let task = executor.take(id, cx.waker(), now);
        drop(world);
        if let Some((process, mut task)) = task
            && task.as_mut().poll(cx).is_pending()
        {
            let refused = self.world().executor.put_back(id, process, task);
            drop(refused);
        }
    }

    pub(super) fn next_event(&self) -> Option<Instant> {
        let world = self.world();
        world.executor.next_timer().into_iter().chain(world.network.next_deadline()).min()
    }

    /// Returns whether the network has woken a task.
    pub(super) fn advance_to(&self, now: Instant) -> bool {
        let mut world = self.world();
        world.now = now;
        let wakers = world.network.advance(now);
        world.executor.fire_timers(now);
        drop(world);
        wakers.into_iter().map(Waker::wake).count() > 0
    }

    /// Does all that can be done by the outer clock's present. `waker` is woken when there is more,
    /// and the result is when there will be in any case.
    #[cfg(feature = "tokio")]
    pub(super) fn pump(&self, waker: &Waker) -> Option<Instant> {
        lock(&self.shared.world).executor.take_outer();
        loop {
            while let Some((id, waker)) = self.next_ready() {
                self.poll_task(id, &mut Context::from_waker(&waker));
            }
            let now = self.world().now;
            self.advance_to(now);
            let next = self.next_event();
            if lock(&self.shared.world).executor.sleep(waker) {
                return next;
            }
        }
    }
}
