//! Handlers that run many at a time, and in order for each key.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::shift::Shift;
use super::verdict::Next;
use super::{Failed, Handled, RunLoop, Stopped};
use crate::base::{Error, Lease, lock};
use crate::fetch::{Ack, Consumer, ConsumerEvent, Work};
use crate::record::{OwnedRecord, Records};

const QUEUED_PER_WORKER: usize = 16;

impl RunLoop {
    /// Calls `handler` for up to `workers` records at once, each on a task. Records of one partition that
    /// have the same key are handled one after another, in order; those with no key are in no order.
    ///
    /// Only the finished prefix of a partition is marked. At a stop or a revocation, every record that has
    /// been queued is finished first, so that none is repeated.
    pub async fn by_key<F>(
        self,
        mut consumer: Consumer,
        workers: usize,
        handler: impl Fn(OwnedRecord) -> F + Send + Sync + 'static,
    ) -> Result<Stopped, Failed>
    where
        F: Future<Output = Handled> + Send + 'static,
    {
        let (progress, consumer, handler) = (consumer.progress(), &mut consumer, Arc::new(handler));
        let work = |shift: Arc<Shift>| async move {
            Error::require(workers > 0, "workers", "there must be at least 1")?;
            let most = shift.policy.max_queued.unwrap_or(workers.saturating_mul(QUEUED_PER_WORKER)).max(1);
            let feed = Feed(Arc::new(Mutex::new(Queue {
                limits: (most, shift.policy.max_bytes.max(1)),
                ..Queue::default()
            })));
            for number in 0..workers.min(most) {
                let (own, queue, handler) = (shift.clone(), feed.0.clone(), handler.clone());
                shift.spawn(async move { own.attend(serve(&own, &queue, number, &*handler)).await });
            }
            while let Some(event) = shift.next(consumer).await? {
                match event {
                    ConsumerEvent::Records(records) => {
                        _ = shift.stopper.unless_stopped(feed.admit(records, &shift)).await
                    }
                    ConsumerEvent::Assigned(_) => {
                        lock(&feed.0).halted.retain(|_, lease| shift.progress.holds(*lease))
                    }
                    _ => {}
                }
            }
            Ok(())
        };
        self.supervise(progress, work).await
    }
}

/// A partition's number in the consumer, and a hash of the key. Keys that share a hash merely take turns.
type Key = (u32, u32);

struct Job {
    record: OwnedRecord,
    ack: Ack,
    key: Option<Key>,
}

#[derive(Default)]
struct Queue {
    ready: VecDeque<Job>,
    /// For each key that has a job ready or running, those behind it.
    keys: BTreeMap<Key, VecDeque<Job>>,
    /// Keys whose job was left unfinished under a lease, so that no later one of that lease may run.
    halted: BTreeMap<Key, Lease>,
    /// The records and bytes in hand, and the most that there may be.
    load: (usize, usize),
    limits: (usize, usize),
    idle: BTreeMap<usize, Waker>,
    feeder: Option<Waker>,
    is_closed: bool,
}

/// The side that adds jobs. Once it is dropped, the workers finish what there is and end.
struct Feed(Arc<Mutex<Queue>>);

impl Feed {
    async fn admit(&self, records: Records, shift: &Shift) {
        let (lease, mut jobs) = (records.lease(), shift.progress.track(records).into_iter());
        poll_fn(|cx| {
            if !shift.progress.is_reading_only(lease) {
                return Poll::Ready(());
            }
            let (mut queue, mut woken) = (lock(&self.0), Vec::new());
            while queue.load.0 < queue.limits.0
                && queue.load.1 < queue.limits.1
                && let Some((record, ack)) = jobs.next()
            {
                let key = record.key().map(|key| (lease.slot, crc_fast::crc32_iscsi(key)));
                woken.extend(queue.push(Job { record, ack, key }));
            }
            queue.feeder = Some(cx.waker().clone());
            drop(queue);
            woken.into_iter().for_each(Waker::wake);
            if jobs.len() == 0 { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut queue = lock(&self.0);
        queue.is_closed = true;
        let idle = std::mem::take(&mut queue.idle);
        drop(queue);
        idle.into_values().for_each(Waker::wake);
    }
}

impl Queue {
    /// Returns a worker to wake.
    fn push(&mut self, job: Job) -> Option<Waker> {
        let size = job.record.encoded().len();
        let waker = match job.key.and_then(|key| self.keys.get_mut(&key)) {
            Some(waiting) => {
                waiting.push_back(job);
                None
            }
            None => {
                self.keys.extend(job.key.map(|key| (key, VecDeque::new())));
                self.ready.push_back(job);
                self.idle.pop_first().map(|(_, waker)| waker)
            }
        };
        self.load = (self.load.0 + 1, self.load.1 + size);
        waker
    }

    /// Takes a job out of the count, and lets its key go on. Returns the feeder, if it is time to wake that.
    fn retire(&mut self, record: &OwnedRecord, key: Option<Key>, finished: bool) -> Option<Waker> {
        self.load = (self.load.0 - 1, self.load.1 - record.encoded().len());
        if let Some(key) = key {
            self.halted.extend((!finished).then_some((key, record.lease())));
            match self.keys.get_mut(&key).and_then(VecDeque::pop_front) {
                // It goes first, since it has waited longest and may be holding the mark back.
                Some(next) => self.ready.push_front(next),
                None => _ = self.keys.remove(&key),
            }
        }
        let has_room = self.load.0 <= self.limits.0 / 2 && self.load.1 <= self.limits.1 / 2;
        self.feeder.take_if(|_| has_room || self.ready.is_empty())
    }

    /// The next job, and whether its key is halted.
    fn poll_job(&mut self, worker: usize, cx: &Context<'_>) -> Poll<Option<(bool, Job)>> {
        self.idle.remove(&worker);
        match self.ready.pop_front() {
            None if !self.is_closed => {
                self.idle.insert(worker, cx.waker().clone());
                Poll::Pending
            }
            job => Poll::Ready(job.map(|job| {
                (job.key.and_then(|key| self.halted.get(&key)) == Some(&job.record.lease()), job)
            })),
        }
    }
}

async fn serve<F: Future<Output = Handled>>(
    shift: &Shift,
    queue: &Mutex<Queue>,
    worker: usize,
    handler: &(impl Fn(OwnedRecord) -> F + Sync),
) -> Result<(), Error> {
    while let Some((is_halted, Job { record, mut ack, key })) =
        poll_fn(|cx| lock(queue).poll_job(worker, cx)).await
    {
        let (lease, mut attempt, _busy) = (record.lease(), 0, shift.busy());
        let mut next = if !is_halted && shift.progress.holds(lease) { Next::Again } else { Next::Halt };
        let mut passes_before = 0;
        while matches!(next, Next::Again) {
            passes_before = shift.passes.load(Relaxed);
            let (handled, records) = (
                handler(record.clone()).await,
                std::iter::once((record.topic_partition(), record.as_record())),
            );
            next = shift.follow(handled, attempt, records, || shift.progress.is_reading(lease)).await?;
            attempt += 1;
        }
        let finished = !matches!(next, Next::Halt);
        ack.settle(match next {
            Next::Mark => Work::Done(passes_before),
            Next::Buried => Work::Done(0),
            Next::Pass => Work::Passed(shift.passes.load(Relaxed)),
            Next::Again | Next::Halt => Work::Dropped,
        });
        shift.handled.fetch_add(finished.into(), Relaxed);
        let feeder = lock(queue).retire(&record, key, finished);
        feeder.into_iter().for_each(Waker::wake);
        if crate::runtimes::handle::must_yield(1, record.encoded().len()) {
            shift.progress.yield_now().await;
        }
    }
    Ok(())
}
