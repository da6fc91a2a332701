//! Handlers that take one record at a time, in the order of its partition.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::shift::{Shift, is_passing};
use super::verdict::Next;
use super::{Failed, Failure, Handled, RunLoop, Stopped, Verdict};
use crate::base::{Error, Lease, TopicPartition, lock, pending};
use crate::fetch::{Consumer, ConsumerEvent, Mark, PartitionStream};
use crate::record::{Record, Records};

/// The handler of one partition, with whatever state it keeps. See [`RunLoop::per_partition`].
pub trait Handler: Send + 'static {
    /// Handles the partition's next record.
    fn handle(&mut self, record: Record<'_>) -> impl Future<Output = Handled> + Send;

    /// Called last, when the partition is taken away or the loop stops. A revocation waits for it. With
    /// [`Verdict::Done`], the records that were done without commit are marked.
    fn finish(&mut self) -> impl Future<Output = Handled> + Send {
        async { Ok(Verdict::DoneWithoutCommit) }
    }
}

trait Handle {
    fn handle(&mut self, partition: &TopicPartition, record: Record<'_>) -> impl Future<Output = Handled>;
}

struct ByClosure<F>(F);

impl<F: AsyncFnMut(&TopicPartition, Record<'_>) -> Handled> Handle for ByClosure<F> {
    #[inline]
    fn handle(&mut self, partition: &TopicPartition, record: Record<'_>) -> impl Future<Output = Handled> {
        (self.0)(partition, record)
    }
}

struct ByHandler<H>(H);

impl<H: Handler> Handle for ByHandler<H> {
    #[inline]
    fn handle(&mut self, _: &TopicPartition, record: Record<'_>) -> impl Future<Output = Handled> {
        self.0.handle(record)
    }
}

impl RunLoop {
    /// Calls `handler` for each record, one at a time, on the calling task.
    pub async fn each_record(
        self,
        mut consumer: Consumer,
        handler: impl AsyncFnMut(&TopicPartition, Record<'_>) -> Handled,
    ) -> Result<Stopped, Failed> {
        let (progress, consumer, mut handler) = (consumer.progress(), &mut consumer, ByClosure(handler));
        let work = |shift: Arc<Shift>| async move {
            while let Some(event) = shift.next(consumer).await? {
                if let ConsumerEvent::Records(records) = event {
                    walk(&shift, &records, &mut handler).await?;
                }
            }
            Ok(())
        };
        self.supervise(progress, work).await
    }

    /// Makes a handler each time that a partition is assigned, and runs it on a task of its own until the
    /// partition is taken away.
    pub async fn per_partition<H: Handler>(
        self,
        consumer: Consumer,
        mut make: impl FnMut(&TopicPartition) -> H,
    ) -> Result<Stopped, Failed> {
        let partitions = &mut consumer.into_partitions();
        let progress = partitions.progress();
        let work = |shift: Arc<Shift>| async move {
            let mut last_tasks = BTreeMap::new();
            loop {
                match shift.stopper.unless_stopped(partitions.next()).await.unwrap_or(Ok(None)) {
                    Ok(Some(stream)) => {
                        let (handler, (running, ended)) = (make(stream.partition()), pending::<(), Error>());
                        let (own, before) =
                            (shift.clone(), last_tasks.insert(stream.partition().clone(), ended));
                        shift.spawn(async move {
                            // The handler of an earlier lease may have outstayed it.
                            if let Some(before) = before {
                                own.stopper.unless_stopped(before).await;
                            }
                            tend(own, handler, stream).await;
                            running.send(Ok(()));
                        });
                    }
                    Err(error) if is_passing(&error) => {}
                    other => return other.map(drop),
                }
            }
        };
        self.supervise(progress, work).await
    }
}

async fn tend(shift: Arc<Shift>, handler: impl Handler, mut stream: PartitionStream) {
    let work = async {
        let (mut handler, mut passed) = (ByHandler(handler), None);
        loop {
            stream.taker.give_way().await;
            match shift.screen(shift.stopper.unless_stopped(poll_fn(|cx| stream.poll_event(cx))).await)? {
                Some(Some(ConsumerEvent::Records(records))) => {
                    passed = walk(&shift, &records, &mut handler).await?.or(passed)
                }
                Some(None) => break,
                _ => {}
            }
        }
        match handler.0.finish().await {
            Ok(Verdict::Done) => passed.into_iter().for_each(|mark| _ = shift.progress.mark(mark)),
            Ok(Verdict::DoneWithoutCommit) => {}
            Ok(Verdict::Stop) => shift.stopper.stop(),
            Ok(Verdict::Retry(problem) | Verdict::DeadLetter(problem)) | Err(Failure(problem)) => {
                return Err(Error::Handler { at: None, problem: problem.into() });
            }
        }
        Ok(())
    };
    shift.attend(work).await;
    if shift.stopper.is_stopped() {
        lock(&shift.parked).push(stream);
    }
}

/// Marks what has been done, also if the handler panics or is cut off.
struct Tally<'a> {
    shift: &'a Shift,
    lease: Lease,
    /// How many records have been done since the last mark, and the offset of the last of them.
    count: u64,
    last: i64,
}

impl Tally<'_> {
    fn mark(&mut self) {
        if self.count > 0 {
            self.shift.progress.mark(Mark::at(self.lease, self.last + 1));
            self.shift.handled.fetch_add(std::mem::take(&mut self.count), Relaxed);
        }
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.mark();
    }
}

/// Handles a chunk, as far as it is wanted. If it has left any record unmarked, returns the point up to which it got.
///
/// Whatever lives across an await is kept in memory and not in registers. So the record does not, and
/// the rare answers that need it again find it by a second iterator.
async fn walk(shift: &Shift, records: &Records, handler: &mut impl Handle) -> Result<Option<Mark>, Error> {
    let (partition, lease, _busy) = (records.topic_partition(), records.lease(), shift.busy());
    let (mut tally, is_wanted) =
        (Tally { shift, lease, count: 0, last: -1 }, || shift.progress.is_reading_only(lease));
    let (mut ahead, mut behind, mut passed) = (records.iter(), records.iter(), None);
    'chunk: loop {
        let alerts = shift.progress.alerts();
        if !is_wanted() {
            break;
        }
        while shift.progress.alerts() == alerts {
            let (offset, handling) = match ahead.next() {
                Some(record) if !shift.stopper.is_stopped() => {
                    (record.offset(), handler.handle(partition, record))
                }
                _ => break 'chunk,
            };
            let handled = handling.await;
            let is_marked = matches!(handled, Ok(Verdict::Done)) || {
                tally.mark();
                let Some(record) = behind.find(|record| record.offset() == offset) else { break 'chunk };
                match insist(shift, handled, (partition, record), handler, is_wanted).await? {
                    Next::Halt => break 'chunk,
                    next => shift.marks(&next),
                }
            };
            if is_marked {
                (tally.count, tally.last) = (tally.count + 1, offset);
            } else {
                shift.handled.fetch_add(1, Relaxed);
                passed = Some(offset);
            }
        }
        tally.mark();
        // A handler that blocks would keep the request to stop from being seen.
        shift.progress.yield_now().await;
    }
    Ok(passed.map(|offset| Mark::at(lease, offset.max(tally.last) + 1)))
}

/// Follows an answer that is not `Done`, through any retries.
async fn insist(
    shift: &Shift,
    mut handled: Handled,
    (partition, record): (&TopicPartition, Record<'_>),
    handler: &mut impl Handle,
    is_wanted: impl Fn() -> bool + Copy,
) -> Result<Next, Error> {
    let mut attempt = 0;
    loop {
        match shift.follow(handled, attempt, std::iter::once((partition, record)), is_wanted).await? {
            Next::Again => (handled, attempt) = (handler.handle(partition, record).await, attempt + 1),
            next => return Ok(next),
        }
    }
}
