//! Runs async code, the real driver and the simulated cluster together in virtual time.

use std::fmt;
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use fastrand::Rng;

use super::executor::{Executor, MAIN};
use crate::base::{Address, Error, Host, Instant, Pending, lock, pending};
use crate::engine::{Client, Config};
use crate::runtimes::driver::{self, BoxFuture, Runtime, Stream};
use crate::sim::network::{Network, PipeId};
use crate::sim::{Cluster, Conditions};

/// The wall clock at the start: the beginning of 2030.
const START_UNIX_MILLIS: i64 = 1_893_456_000_000;

/// A test that has not ended after this much virtual time is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);

/// A test that polls this often with no time passing is taken to spin.
const POLLS_PER_INSTANT: u64 = 1_000_000;

/// A test in virtual time. The same seed gives the same run.
///
/// ```
/// use kafka_sansio::Message;
/// use kafka_sansio::sim::{Api, Fault, Simulation};
///
/// Simulation::new(7).run(async |sim| {
///     sim.cluster(|cluster| cluster.create_topic("orders", 1));
///     let client = sim.connect(sim.config()).await.unwrap();
///     sim.cluster(|cluster| cluster.inject(Api::Produce, Fault::LoseReply));
///     client.producer().build().unwrap().topic("orders").send(Message::new("tea")).await.unwrap();
///     assert_eq!(sim.cluster(|cluster| cluster.records(("orders", 0)).len()), 1);
/// });
/// ```
#[derive(Debug)]
#[must_use]
pub struct Simulation {
    seed: u64,
    brokers: usize,
}

/// The world inside a [`Simulation`]: its cluster, its clock and its tasks. Clones share it.
#[derive(Clone)]
pub struct Simulator(Arc<Shared>);

struct Shared {
    world: Mutex<World>,
    unix_millis: AtomicI64,
    origin: std::time::Instant,
}

struct World {
    now: Instant,
    network: Network,
    executor: Executor,
    rng: Rng,
    losses: Vec<String>,
}

impl Simulation {
    /// A simulation of three brokers.
    pub fn new(seed: u64) -> Self {
        Self { seed, brokers: 3 }
    }

    /// Sets the number of brokers.
    pub fn brokers(self, brokers: usize) -> Self {
        Self { brokers, ..self }
    }

    /// Runs `test` to its end, on this thread, and drops whatever tasks are left.
    ///
    /// It panics if the test waits for something that cannot happen, or takes more than a virtual day.
    pub fn run<T>(self, test: impl AsyncFnOnce(Simulator) -> T) -> T {
        let mut rng = Rng::with_seed(self.seed);
        let (network, executor) =
            (Network::new(Cluster::new(self.brokers), rng.u64(..)), Executor::new(rng.u64(..)));
        let world = Mutex::new(World { now: Instant::ZERO, network, executor, rng, losses: Vec::new() });
        let sim = Simulator(Arc::new(Shared {
            world,
            unix_millis: START_UNIX_MILLIS.into(),
            origin: std::time::Instant::now(),
        }));
        let _ending = Ending(sim.clone());
        let (mut main, mut polls) = (pin!(test(sim.clone())), 0);
        sim.advance_to(Instant::ZERO);
        loop {
            let ready = sim.world().executor.next_ready();
            let Some(waker) = ready else {
                polls = if sim.pass_time() { 0 } else { polls };
                continue;
            };
            polls += 1;
            assert!(polls < POLLS_PER_INSTANT, "a task spins without letting time pass (seed {})", self.seed);
            let (id, waker) = (waker.id, Waker::from(waker));
            let cx = &mut Context::from_waker(&waker);
            if id != MAIN {
                sim.poll_task(id, cx);
            } else if let Poll::Ready(result) = main.as_mut().poll(cx) {
                return result;
            }
        }
    }
}

/// Drops the tasks, which hold the world that holds them.
struct Ending(Simulator);

impl Drop for Ending {
    fn drop(&mut self) {
        let tasks = self.0.world().executor.take_all();
        drop(tasks);
    }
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
        self.world().executor.spawn(Box::pin(async move { reply.send(Ok(task.await)) }));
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

    fn world(&self) -> MutexGuard<'_, World> {
        lock(&self.0.world)
    }

    fn poll_task(&self, id: u64, cx: &mut Context<'_>) {
        let task = self.world().executor.take(id);
        if let Some(mut task) = task
            && task.as_mut().poll(cx).is_pending()
        {
            self.world().executor.put_back(id, task);
        }
    }

    /// Lets the cluster act on what the tasks have done. If that wakes none, it moves on to the next
    /// event, and returns true.
    fn pass_time(&self) -> bool {
        let now = self.world().now;
        if self.advance_to(now) {
            return false;
        }
        let world = self.world();
        let next = world.executor.next_timer().into_iter().chain(world.network.next_deadline()).min();
        drop(world);
        let next = next.expect("every task is waiting, and nothing is left that could wake one");
        assert!(next - Instant::ZERO <= TIME_LIMIT, "the test has not ended after a day of virtual time");
        self.advance_to(next.max(now));
        next > now
    }

    /// Returns whether the network has woken a task.
    fn advance_to(&self, now: Instant) -> bool {
        let mut world = self.world();
        let millis = |time: Instant| (time - Instant::ZERO).as_millis() as i64;
        let passed = millis(now) - millis(std::mem::replace(&mut world.now, now));
        let wakers = world.network.advance(now, self.0.unix_millis.fetch_add(passed, Relaxed) + passed);
        world.executor.fire_timers(now);
        drop(world);
        wakers.into_iter().map(Waker::wake).count() > 0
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

struct Sleep {
    sim: Simulator,
    timer: (Instant, u64),
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut world = self.sim.world();
        if self.timer.0 <= world.now {
            return Poll::Ready(());
        }
        world.executor.set_timer(self.timer, Some(cx.waker().clone()));
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.sim.world().executor.set_timer(self.timer, None);
    }
}

impl Runtime for Simulator {
    fn spawn(&self, task: BoxFuture<()>) {
        self.world().executor.spawn(task);
    }

    /// Each job takes its own time, so that they finish out of order.
    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        let duration = Duration::from_micros(self.world().rng.u64(..2000));
        let working = Self::sleep(self, duration);
        Self::spawn(self, async move {
            working.await;
            work();
        });
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Box::pin(Self::sleep(self, duration))
    }

    fn connect(&self, address: SocketAddr, _: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        let stream = SimStream { sim: self.clone(), pipe: self.world().network.connect(address) };
        Box::pin(async move {
            poll_fn(|cx| stream.sim.world().network.poll_connected(stream.pipe, cx)).await?;
            Ok(Box::new(stream) as _)
        })
    }

    fn now(&self) -> std::time::Instant {
        self.0.origin + Self::now(self)
    }

    fn resolve(&self, address: Address) -> BoxFuture<io::Result<Vec<SocketAddr>>> {
        Box::pin(std::future::ready(Ok(vec![self.world().network.resolve(address)])))
    }

    fn host(&self) -> impl Host {
        self.clone()
    }
}

impl Host for Simulator {
    fn unix_millis(&self) -> i64 {
        self.0.unix_millis.load(Relaxed)
    }

    fn seed(&self) -> u64 {
        self.world().rng.u64(..)
    }

    fn report_loss(&self, message: &str) {
        self.world().losses.push(message.into());
    }

    /// The work that calls for a yield takes time, or a loop that is always ready would stop the clock.
    fn yield_now(&self) -> BoxFuture<()> {
        Box::pin(self.sleep(Duration::from_micros(200)))
    }
}

struct SimStream {
    sim: Simulator,
    pipe: PipeId,
}

impl Stream for SimStream {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.sim.world().network.poll_read(self.pipe, cx, buffer)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        self.sim.world().network.poll_write(self.pipe, cx, slices)
    }
}

impl Drop for SimStream {
    fn drop(&mut self) {
        self.sim.world().network.close(self.pipe);
    }
}
