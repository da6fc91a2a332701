//! The loop that moves an engine's bytes.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::sockets::Socket;
use super::{BoxFuture, Runtime};
use crate::base::{Instant, Job, SocketId};
use crate::engine::{Action, Engine};

/// After this much in one poll, other tasks get a turn. A round of the loop, and each read and
/// write, counts for some too.
const BYTES_PER_POLL: usize = 4 << 20;
const BYTES_PER_ROUND: usize = 32 << 10;
const BYTES_PER_TRANSFER: usize = 256;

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
    jobs: VecDeque<Job>,
    running_jobs: Arc<AtomicUsize>,
}

/// Counts a job as running for as long as it lives, and wakes the driver when it is done or dropped.
struct Running(Arc<AtomicUsize>, Waker);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
        self.1.wake_by_ref();
    }
}

/// Repeats a read or write while it moves only a little, so that a trickle does not cost a whole round
/// for each byte. Returns the work done.
fn repeat_while_short(mut transfer: impl FnMut() -> Option<usize>) -> usize {
    let mut work = 0;
    while work < BYTES_PER_ROUND
        && let Some(bytes) = transfer()
    {
        work += bytes + BYTES_PER_TRANSFER;
    }
    work
}

impl<R: Runtime> Driver<R> {
    pub fn new(engine: Engine, runtime: R) -> Self {
        Self {
            engine,
            origin: None,
            runtime,
            sockets: BTreeMap::new(),
            timer: None,
            jobs: VecDeque::new(),
            running_jobs: Arc::default(),
        }
    }

    fn now(&mut self) -> Instant {
        let now = self.runtime.now();
        Instant::ZERO + (now - *self.origin.get_or_insert(now))
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Resolve { socket, address } => {
                _ = self.sockets.insert(socket, Socket::Resolving(self.runtime.resolve(address)))
            }
            Action::Connect { socket, address, broker } => {
                _ = self.sockets.insert(socket, Socket::Connecting(self.runtime.connect(address, broker)))
            }
            Action::Write(socket) => {
                if let Some(Socket::Open { writing, .. }) = self.sockets.get_mut(&socket) {
                    *writing = true;
                }
            }
            Action::Close(socket) => _ = self.sockets.remove(&socket),
            Action::Run(job) => self.jobs.push_back(job),
        }
    }

    /// No more jobs run at once than there are cores.
    fn start_jobs(&mut self, cx: &Context<'_>) {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        while let Some(job) = self.jobs.pop_front_if(|_| self.running_jobs.load(Ordering::SeqCst) < *CORES) {
            self.running_jobs.fetch_add(1, Ordering::SeqCst);
            let running = Running(self.running_jobs.clone(), cx.waker().clone());
            self.runtime.spawn_blocking(Box::new(move || {
                job.run();
                drop(running);
            }));
        }
    }

    /// Returns whether the timer has ended. One that is set for too early is left alone: waking early
    /// is harmless, and costs less than setting it again for each request.
    fn poll_timer(&mut self, cx: &mut Context<'_>, now: Instant) -> bool {
        let Some(deadline) = self.engine.next_deadline() else { return false };
        self.timer.take_if(|(_, end)| *end > deadline);
        let duration = (deadline - now).min(LONGEST_SLEEP);
        let (timer, _) = self.timer.get_or_insert_with(|| (self.runtime.sleep(duration), now + duration));
        let ended = timer.as_mut().poll(cx).is_ready();
        self.timer.take_if(|_| ended).is_some()
    }

    /// Does all that can be done now. It is ready once the engine has stopped.
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut work = 0;
        loop {
            // Input comes before the engine's turn, so that an answer which is waiting beats its deadline.
            let (now, before) = (self.now(), work);
            for (id, socket) in &mut self.sockets {
                work += repeat_while_short(|| socket.poll_input(*id, &mut self.engine, cx, now));
            }
            while let Some(action) = self.engine.poll_action(now) {
                work += usize::from(matches!(action, Action::Resolve { .. } | Action::Connect { .. }));
                self.act(action);
            }
            self.start_jobs(cx);
            if self.engine.is_stopped() {
                return Poll::Ready(());
            }
            for (id, socket) in &mut self.sockets {
                work += repeat_while_short(|| socket.poll_output(*id, &mut self.engine, cx, now));
            }
            if work == before && !self.poll_timer(cx, now) {
                return Poll::Pending;
            }
            work += BYTES_PER_ROUND;
            if work >= BYTES_PER_POLL {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
    }
}
