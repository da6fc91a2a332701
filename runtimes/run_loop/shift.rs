//! One run of a loop: what its tasks share, and how it stops.
//!
//! ```text
//! working ──a stop or a failure──▶ finishing ──done, or cut off──▶ closing the client ──▶ Stopped
//! ```

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;
use std::time::{Duration, Instant};

use super::{Failed, Policy, RunLoop, Stopped, Stopper};
use crate::base::{Error, Pending, TopicPartition, lock, pending};
use crate::fetch::{Consumer, ConsumerEvent, PartitionStream, Progress};
use crate::produce::{Topic, TransactionalProducer};
use crate::runtimes::driver::{BoxFuture, Runtime};

/// The part of a [`Runtime`] that a loop needs, with its type erased.
pub(super) trait Executor: Send + Sync {
    fn spawn(&self, task: BoxFuture<()>);
    fn sleep(&self, duration: Duration) -> BoxFuture<()>;
    fn now(&self) -> Instant;
}

impl<R: Runtime> Executor for R {
    fn spawn(&self, task: BoxFuture<()>) {
        Runtime::spawn(self, task);
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Runtime::sleep(self, duration)
    }

    fn now(&self) -> Instant {
        Runtime::now(self)
    }
}

type IdleHook = (Duration, Box<dyn FnMut() + Send>);
type EndHook = Box<dyn FnMut(&TopicPartition, i64) + Send>;

#[derive(Default)]
pub(super) struct Hooks {
    pub idle: Option<IdleHook>,
    pub end: Option<EndHook>,
}

pub(super) struct Shift {
    pub executor: Arc<dyn Executor>,
    pub stopper: Stopper,
    pub policy: Policy,
    pub progress: Progress,
    pub dead_letters: Option<Topic>,
    pub producer: Option<TransactionalProducer>,
    pub handled: AtomicU64,
    pub dead: AtomicU64,
    /// How often a handler has been done without commit.
    pub passes: AtomicU64,
    /// Streams whose tasks have stopped. Dropping one would undo what the report is to tell.
    pub parked: Mutex<Vec<PartitionStream>>,
    /// Set when handlers have had their time.
    cut_off: Stopper,
    on_end: Mutex<Option<EndHook>>,
    tasks: Mutex<Vec<Pending<()>>>,
    failure: OnceLock<Error>,
    /// How many pieces of work are in hand, and how many have ever been.
    busy: (AtomicUsize, AtomicU64),
}

/// Keeps the loop from counting as idle.
pub(super) struct Busy<'a>(&'a Shift);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.busy.0.fetch_sub(1, Relaxed);
    }
}

/// The result of whichever ends first.
pub(super) async fn first<T>(one: impl Future<Output = T>, other: impl Future<Output = T>) -> T {
    let (mut one, mut other) = (pin!(one), pin!(other));
    poll_fn(|cx| match one.as_mut().poll(cx) {
        Poll::Pending => other.as_mut().poll(cx),
        ready => ready,
    })
    .await
}

impl RunLoop {
    /// Runs what `work` makes until it has stopped, then closes. `work` must not drop the consumer.
    pub(super) async fn supervise<F>(
        self,
        progress: Progress,
        work: impl FnOnce(Arc<Shift>) -> F,
    ) -> Result<Stopped, Failed>
    where
        F: Future<Output = Result<(), Error>>,
    {
        let Self { client, executor, stopper, policy, hooks, stop_when, producer } = self;
        if producer.is_some() {
            progress.leave_to_transactions()
        } else {
            progress.flush_before_commits()
        }
        let dead_letters = (policy.dead_letters.as_ref())
            .map(|name| match &producer {
                Some(producer) => Ok(producer.topic(name)),
                None => client.producer().build().map(|it| it.topic(name)),
            })
            .transpose()
            .map_err(|cause| Failed { cause, stopped: Stopped::default() })?;
        if let Some(asked) = stop_when {
            let stopper = stopper.clone();
            executor.spawn(Box::pin(async move { (stopper.unless_stopped(asked).await, stopper.stop()).1 }));
        }
        let (handled, dead, passes, parked, cut_off, tasks, failure, busy) = Default::default();
        let on_end = Mutex::new(hooks.end);
        let shift = Arc::new(Shift {
            executor,
            stopper,
            policy,
            progress,
            dead_letters,
            producer,
            handled,
            dead,
            passes,
            parked,
            cut_off,
            on_end,
            tasks,
            failure,
            busy,
        });
        let working = async {
            let work = async {
                // A topic that is missing should show now, and not at the first bad record.
                if let Some(topic) = &shift.dead_letters {
                    topic.ready().await?;
                }
                work(shift.clone()).await
            };
            shift.attend(work).await;
            shift.stopper.stop();
            shift.join().await;
        };
        let (timed_out, since) = shift.finish(working, hooks.idle).await;
        let (unfinished, timeout) = (shift.progress.unmarked(), shift.policy.stop_timeout);
        shift.progress.give_up_on_acks();
        let closing = async {
            client.close().await?;
            shift.progress.close().await
        };
        let late = async {
            shift.executor.sleep(timeout.saturating_sub(shift.executor.now() - since)).await;
            Err(Error::timed_out(
                timeout,
                Error::waiting("records to be delivered and marks to be committed"),
            ))
        };
        let closed = first(closing, late).await;
        lock(&shift.parked).clear();
        let (handled, dead_letters) = (shift.handled.load(Relaxed), shift.dead.load(Relaxed));
        let stopped = Stopped { handled, dead_letters, unfinished, timed_out };
        match (shift.failure.get().cloned(), closed) {
            // The close tells which records were lost, and why.
            (None | Some(Error::OutputLost), Err(cause)) | (Some(cause), _) => Err(Failed { cause, stopped }),
            (None, Ok(())) => Ok(stopped),
        }
    }
}

impl Shift {
    /// Returns whether the work was cut off, and when the stop began.
    async fn finish(&self, working: impl Future<Output = ()>, idle: Option<IdleHook>) -> (bool, Instant) {
        let (mut since, timeout) = (None, self.policy.stop_timeout);
        let timing = async {
            self.stopper.unless_stopped(self.attend(self.watch_idleness(idle))).await;
            self.stopper.stop();
            since = Some(self.executor.now());
            self.executor.sleep(timeout / 10 * 7).await;
            true
        };
        let timed_out = first(timing, async { (working.await, false).1 }).await;
        if timed_out {
            self.cut_off.stop();
            first(self.join(), self.executor.sleep(timeout / 20)).await;
        }
        (timed_out, since.unwrap_or_else(|| self.executor.now()))
    }

    /// Runs work until it is cut off. If it fails or panics, the loop stops.
    pub async fn attend(&self, work: impl Future<Output = Result<(), Error>>) {
        let mut work = pin!(work);
        let guarded = poll_fn(|cx| {
            catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))).unwrap_or_else(|panic| {
                let words = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                let problem = format!("it panicked: {}", words.unwrap_or("with no message")).into();
                Poll::Ready(Err(Error::Handler { at: None, problem }))
            })
        });
        if let Some(Err(error)) = self.cut_off.unless_stopped(guarded).await {
            _ = self.failure.set(error);
            self.stopper.stop();
        }
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let (reply, ended) = pending();
        let mut tasks = lock(&self.tasks);
        tasks.retain(Pending::is_waiting);
        tasks.push(ended);
        drop(tasks);
        self.executor.spawn(Box::pin(async { (task.await, reply.send(Ok(()))).1 }));
    }

    async fn join(&self) {
        poll_fn(|cx| {
            let mut tasks = lock(&self.tasks);
            while tasks.pop_if(|task| Pin::new(task).poll(cx).is_ready()).is_some() {}
            if tasks.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    pub fn busy(&self) -> Busy<'_> {
        self.busy.0.fetch_add(1, Relaxed);
        self.busy.1.fetch_add(1, Relaxed);
        Busy(self)
    }

    async fn watch_idleness(&self, hook: Option<IdleHook>) -> Result<(), Error> {
        const LOOKS: u32 = 4;
        let Some((after, mut hook)) = hook else { return std::future::pending().await };
        let (mut seen, mut looks) = (Some(0), 0);
        loop {
            self.executor.sleep((after / LOOKS).max(Duration::from_millis(1))).await;
            let now = (self.busy.0.load(Relaxed) == 0).then(|| self.busy.1.load(Relaxed));
            looks = if std::mem::replace(&mut seen, now) == now && now.is_some() {
                (looks % LOOKS) + 1
            } else {
                0
            };
            if looks == LOOKS {
                hook();
            }
        }
    }

    /// The consumer's next event, or `None` once it is time to stop. Cancelling it loses nothing.
    pub async fn next(&self, consumer: &mut Consumer) -> Result<Option<ConsumerEvent>, Error> {
        loop {
            if let Some(event) = self.screen(self.stopper.unless_stopped(consumer.next()).await)? {
                return Ok(event);
            }
        }
    }

    /// Takes the errors that a loop rides out, which the client's events tell of, and the ends of partitions.
    pub fn screen(
        &self,
        event: Option<Result<Option<ConsumerEvent>, Error>>,
    ) -> Result<Option<Option<ConsumerEvent>>, Error> {
        match event.unwrap_or(Ok(None)) {
            Ok(Some(ConsumerEvent::End { partition, offset })) => {
                lock(&self.on_end).iter_mut().for_each(|hook| hook(&partition, offset));
                Ok(None)
            }
            Err(error) if is_passing(&error) => Ok(None),
            event => event.map(Some),
        }
    }
}

pub(super) fn is_passing(error: &Error) -> bool {
    matches!(error, Error::Stalled { .. } | Error::Unacknowledged { .. })
}
