//! What a test can do inside a simulation.

use std::collections::BTreeMap;
use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::runtime::Sleep;
use super::world::Shared;
use crate::base::{Branch, Error, Instant, NodeId, Pending, pending};
use crate::engine::{Client, Config};
use crate::runtimes::driver;
use crate::runtimes::run_loop::RunLoop;
use crate::sim::nemesis::some_time;
use crate::sim::{Cluster, Conditions, Direction, FaultKind};

/// The world inside a [`Simulation`](super::Simulation): its cluster, its network, its clock and its
/// tasks. Clones share it.
#[derive(Clone)]
pub struct Simulator {
    pub(super) shared: Arc<Shared>,
    pub(super) process: u64,
}

impl Simulator {
    /// A configuration whose bootstrap list is the cluster's brokers.
    pub fn config(&self) -> Config {
        Config::new(self.cluster(|cluster| cluster.bootstrap()))
    }

    /// Starts a client, and waits until the cluster has answered.
    pub async fn connect(&self, config: impl Into<Config>) -> Result<Client, Error> {
        driver::connect(self.clone(), config).await
    }

    /// Starts a client for a run loop, whose handlers are tasks of the simulation.
    pub async fn run_loop(&self, config: impl Into<Config>) -> Result<RunLoop, Error> {
        Ok(RunLoop::new(self.connect(config).await?, self.clone()))
    }

    /// Looks at the cluster or changes it: creates a topic, injects a fault, stops a broker.
    pub fn cluster<T>(&self, change: impl FnOnce(&mut Cluster) -> T) -> T {
        change(&mut self.world().network.cluster)
    }

    /// Changes how the network behaves.
    pub fn network(&self, change: impl FnOnce(&mut Conditions)) {
        change(&mut self.world().network.conditions);
    }

    /// How many connections clients have open.
    pub fn connections(&self) -> usize {
        self.world().network.connections()
    }

    /// What clients would have written to standard error about records that nobody heard had failed.
    pub fn losses(&self) -> Vec<String> {
        self.world().losses.clone()
    }

    /// The virtual time since the start.
    pub fn now(&self) -> Duration {
        self.world().now - Instant::ZERO
    }

    /// Runs a task beside the others. Awaiting the result is optional.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> Task<T> {
        let (reply, result) = pending();
        self.world().executor.spawn(self.process, Box::pin(async move { reply.send(Ok(task.await)) }));
        Task(result)
    }

    /// Waits for virtual time to pass.
    pub fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + Send + Unpin + use<> {
        let mut world = self.world();
        let end = world.now + duration;
        Sleep { sim: self.clone(), timer: world.executor.new_timer(end) }
    }

    /// The result of `future`, or `None` if `duration` passes first, in which case it is dropped.
    pub async fn timeout<T>(&self, duration: Duration, future: impl Future<Output = T>) -> Option<T> {
        let (mut future, mut sleep) = (pin!(future), self.sleep(duration));
        poll_fn(|cx| match future.as_mut().poll(cx) {
            Poll::Ready(value) => Poll::Ready(Some(value)),
            Poll::Pending => Pin::new(&mut sleep).poll(cx).map(|()| None),
        })
        .await
    }

    /// The same world, as a process of its own: the clients and tasks that it starts end when it
    /// [crashes](Self::crash).
    #[must_use]
    pub fn process(&self) -> Self {
        let mut world = self.world();
        world.last_process += 1;
        Self { shared: self.shared.clone(), process: world.last_process }
    }

    /// Ends this process's clients and tasks at once, with no flush. Awaiting one of its tasks panics.
    pub fn crash(&self) {
        self.note(format_args!("process {} crashes", self.process));
        let tasks = self.world().executor.end(Some(self.process));
        drop(tasks);
    }

    /// Keeps this process's tasks from running for a while, as `SIGSTOP` would.
    pub fn freeze(&self, duration: Duration) {
        self.note(format_args!("process {} freezes for {duration:?}", self.process));
        let mut world = self.world();
        let until = world.now + duration;
        world.executor.frozen.insert(self.process, until);
    }

    /// Cuts the network between the clients and a broker, or mends it with `None`. What is sent
    /// meanwhile arrives afterwards, if its connection is still open.
    pub fn cut(&self, broker: NodeId, direction: Option<Direction>) {
        self.world().network.cut(broker, direction);
    }

    /// Moves the wall clock, of clients and brokers alike, by this many milliseconds.
    pub fn jump_clock(&self, millis: i64) {
        self.world().network.jump_clock(millis);
    }

    /// Causes faults of these kinds for a while, several a second and as the seed chooses, and then
    /// ends them all. Spawn it, to run it beside the code under test.
    pub fn disturb(
        &self,
        kinds: &[FaultKind],
        duration: Duration,
    ) -> impl Future<Output = ()> + Send + use<> {
        let (sim, kinds, mut rng) = (self.clone(), kinds.to_vec(), self.world().rng.fork());
        async move {
            let (end, conditions, mut cures) =
                (sim.now().saturating_add(duration), sim.world().network.conditions.clone(), Vec::new());
            while let left = end.saturating_sub(sim.now())
                && !left.is_zero()
            {
                sim.sleep(some_time(512, &mut rng).min(left)).await;
                let (now, mut world) = (sim.now(), sim.world());
                cures.extract_if(.., |(at, _)| *at <= now).for_each(|(_, cure)| world.network.cure(cure));
                if let Some(kind) = rng.choice(&kinds).copied() {
                    *world.faults.entry(kind).or_default() += 1;
                    cures.extend(
                        world
                            .network
                            .strike(kind, &mut rng)
                            .map(|cure| (now + some_time(4096, &mut rng), cure)),
                    );
                }
            }
            let network = &mut sim.world().network;
            cures.into_iter().for_each(|(_, cure)| network.cure(cure));
            network.conditions = conditions;
            network.cluster.clear_faults();
            network.cluster.note(format_args!("the faults are over"));
        }
    }

    /// Adds a line to the timeline.
    pub fn note(&self, words: impl fmt::Display) {
        let words = words.to_string();
        self.cluster(|cluster| cluster.note(format_args!("{words}")));
    }

    /// Every request, fault and note so far, a line each. The same seed gives the same text.
    pub fn timeline(&self) -> String {
        self.cluster(|cluster| cluster.timeline(usize::MAX))
    }

    /// How many faults of each kind [`disturb`](Self::disturb) has caused.
    pub fn faults_caused(&self) -> BTreeMap<FaultKind, u64> {
        self.world().faults.clone()
    }

    /// How often the clients have taken each of their recovery paths, to show that a test has reached
    /// the one that it is about.
    #[doc(hidden)]
    pub fn branches_reached(&self) -> BTreeMap<Branch, u64> {
        self.world().branches.clone()
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").finish_non_exhaustive()
    }
}

/// The result of a task that [`Simulator::spawn`] started. Dropping it leaves the task running.
#[derive(Debug)]
pub struct Task<T>(Pending<T>);

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        Pin::new(&mut self.0).poll(cx).map(|result| result.expect("the task was dropped"))
    }
}
