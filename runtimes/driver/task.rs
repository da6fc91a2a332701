//! The loop that moves an engine's bytes.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::Poll;
use std::time::Duration;

use super::sockets::{Socket, Stage};
use super::wakers::{Bell, TaskWaker};
use super::{BoxFuture, Runtime};
use crate::base::{Instant, Job, SocketId};
use crate::engine::{Action, Engine};

/// After this much in one poll, other tasks get a turn. A round of the loop counts for some too.
const BYTES_PER_POLL: usize = 4 << 20;
const BYTES_PER_ROUND: usize = 32 << 10;

/// No timer is set further off than this, which keeps every runtime's arithmetic in range.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

pub struct Driver<R> {
    engine: Engine,
    runtime: R,
    /// Read at the first poll, since a runtime's clock may be known only on its own threads.
    origin: Option<std::time::Instant>,
    sockets: BTreeMap<SocketId, Socket>,
    /// The timer, and when it ends.
    timer: Option<(BoxFuture<()>, Instant)>,
    timer_bell: Bell,
    task: TaskWaker,
    jobs: VecDeque<Job>,
    running_jobs: Arc<AtomicUsize>,
}

/// Counts a job as running for as long as it lives, and wakes the driver when it is done or dropped.
struct Running(Arc<AtomicUsize>, TaskWaker);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
        self.1.wake();
    }
}

impl<R: Runtime> Driver<R> {
    pub fn new(engine: Engine, runtime: R, task: TaskWaker) -> Self {
        Self {
            engine,
            origin: None,
            runtime,
            sockets: BTreeMap::new(),
            timer: None,
            timer_bell: Bell::for_timer(&task),
            task,
            jobs: VecDeque::new(),
            running_jobs: Arc::default(),
        }
    }

    fn now(&mut self) -> Instant {
        let now = self.runtime.now();
        Instant::ZERO + (now - *self.origin.get_or_insert(now))
    }

    fn act(&mut self, now: Instant) {
        while let Some(action) = self.engine.poll_action(now) {
            match action {
                Action::Resolve { socket, address } => {
                    self.open(socket, Stage::Resolving(self.runtime.resolve(address)))
                }
                Action::Connect { socket, address, broker } => {
                    self.open(socket, Stage::Connecting(self.runtime.connect(address, broker)))
                }
                Action::Write(socket) => {
                    self.sockets.get_mut(&socket).into_iter().for_each(|socket| socket.writing = true)
                }
                Action::Close(socket) => _ = self.sockets.remove(&socket),
                Action::Run(job) if job.may_block() => self.runtime.spawn_blocking(Box::new(|| job.run())),
                Action::Run(job) => self.jobs.push_back(job),
            }
        }
        self.start_jobs();
    }

    fn open(&mut self, id: SocketId, stage: Stage) {
        self.sockets.insert(id, Socket::new(id, stage, &self.task));
    }

    /// No more jobs compute at once than there are cores.
    fn start_jobs(&mut self) {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        while let Some(job) = self.jobs.pop_front_if(|_| self.running_jobs.load(Ordering::SeqCst) < *CORES) {
            self.running_jobs.fetch_add(1, Ordering::SeqCst);
            let running = Running(self.running_jobs.clone(), self.task.clone());
            self.runtime.spawn_blocking(Box::new(move || {
                job.run();
                drop(running);
            }));
        }
    }

    /// Returns whether the timer has ended. One that is set for too early is left alone: waking early
    /// is harmless, and costs less than setting it again for each request.
    fn poll_timer(&mut self, now: Instant) -> bool {
        let Some(deadline) = self.engine.next_deadline() else { return false };
        self.timer.take_if(|(_, end)| *end > deadline);
        let (timer, _) = self.timer.get_or_insert_with(|| {
            let duration = (deadline - now).min(LONGEST_SLEEP);
            self.timer_bell.keep();
            (self.runtime.sleep(duration), now + duration)
        });
        let ended = self.timer_bell.take() && timer.as_mut().poll(&mut self.timer_bell.context()).is_ready();
        self.timer.take_if(|_| ended).is_some()
    }

    /// Does all that can be done now. It is ready once the engine has stopped.
    pub fn poll(&mut self) -> Poll<()> {
        let mut work = 0;
        while work < BYTES_PER_POLL {
            // Input comes before the engine's turn, so that an answer which is waiting beats its deadline.
            let now = self.now();
            work += self.sockets.values_mut().map(|socket| socket.read(&mut self.engine, now)).sum::<usize>();
            self.act(now);
            work +=
                self.sockets.values_mut().map(|socket| socket.write(&mut self.engine, now)).sum::<usize>();
            self.act(now);
            if self.engine.is_stopped() {
                return Poll::Ready(());
            }
            if !self.sockets.values().any(Socket::is_busy) && !self.poll_timer(now) {
                return Poll::Pending;
            }
            work += BYTES_PER_ROUND;
        }
        self.task.wake();
        Poll::Pending
    }
}
