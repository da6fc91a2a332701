//! A handler that takes many records at a time, of any partitions.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::shift::{Shift, first};
use super::verdict::Next;
use super::{Failed, Handled, RunLoop, Stopped};
use crate::base::{Error, TopicPartition};
use crate::fetch::{Consumer, ConsumerEvent};
use crate::record::{Record, Records};
use crate::runtimes::driver::BoxFuture;

impl RunLoop {
    /// Calls `handler`, on the calling task, with the chunks of `max_records` records, or of as many as
    /// have come `max_wait` after the first. A batch that is not full is also handed over when partitions
    /// are revoked and when the loop stops. The verdict is for all of it.
    pub async fn each_batch(
        self,
        mut consumer: Consumer,
        max_records: usize,
        max_wait: Duration,
        mut handler: impl AsyncFnMut(&[Records]) -> Handled,
    ) -> Result<Stopped, Failed> {
        let (progress, consumer) = (consumer.progress(), &mut consumer);
        let work = |shift: Arc<Shift>| async move {
            Error::require(max_records > 0, "max_records", "it must be at least 1")?;
            let mut batch = Batch {
                shift: &shift,
                chunks: Vec::new(),
                records: 0,
                bytes: 0,
                timer: None,
                is_refused: false,
            };
            loop {
                let event = first(async { (batch.is_old().await, None).1 }, async {
                    Some(shift.next(consumer).await)
                })
                .await;
                match event {
                    Some(Ok(Some(ConsumerEvent::Records(records)))) => {
                        let mut rest = Some(records);
                        while let Some(mut records) = rest.take().filter(|records| batch.wants(records)) {
                            rest = records.split_off(max_records - batch.records);
                            batch.add(records, max_wait);
                            if batch.records >= max_records || batch.bytes >= shift.policy.max_bytes {
                                batch.deliver(&mut handler).await?;
                                rest.take_if(|_| shift.stopper.is_stopped());
                            }
                        }
                    }
                    Some(Ok(Some(ConsumerEvent::Lost(_)))) => {
                        batch.keep(|records| shift.progress.holds(records.lease()))
                    }
                    Some(Ok(Some(ConsumerEvent::Revoking(_revocation)))) => {
                        batch.deliver(&mut handler).await?
                    }
                    Some(Ok(Some(_))) => {}
                    None => batch.deliver(&mut handler).await?,
                    Some(ended) => {
                        shift.stopper.stop();
                        return batch.deliver(&mut handler).await.and(ended.map(drop));
                    }
                }
            }
        };
        self.supervise(progress, work).await
    }
}

pub(super) fn records_of(
    chunks: &[Records],
) -> Box<dyn Iterator<Item = (&TopicPartition, Record<'_>)> + Send + '_> {
    Box::new(chunks.iter().flat_map(|chunk| std::iter::repeat(chunk.topic_partition()).zip(chunk)))
}

struct Batch<'a> {
    shift: &'a Shift,
    chunks: Vec<Records>,
    records: usize,
    bytes: usize,
    timer: Option<BoxFuture<()>>,
    /// The loop has stopped at this batch, so nothing after it may be handled.
    is_refused: bool,
}

impl Batch<'_> {
    fn wants(&self, records: &Records) -> bool {
        !self.is_refused && self.shift.progress.is_reading(records.lease()) && !self.is_outdated(records)
    }

    /// No transaction can commit the offsets of a chunk whose partition has gone back.
    fn is_outdated(&self, records: &Records) -> bool {
        self.shift.producer.is_some() && self.shift.progress.has_gone_back(records.lease())
    }

    fn add(&mut self, records: Records, max_wait: Duration) {
        drop(self.shift.busy());
        self.timer.get_or_insert_with(|| self.shift.executor.sleep(max_wait));
        (self.records, self.bytes) = (self.records + records.len(), self.bytes + records.record_bytes());
        self.chunks.push(records);
    }

    async fn is_old(&mut self) {
        match &mut self.timer {
            Some(timer) => timer.await,
            None => std::future::pending().await,
        }
        self.timer = None;
    }

    fn keep(&mut self, keeps: impl Fn(&Records) -> bool) {
        self.chunks.retain(keeps);
        self.records = self.chunks.iter().map(Records::len).sum();
        self.bytes = self.chunks.iter().map(Records::record_bytes).sum();
        self.timer.take_if(|_| self.chunks.is_empty());
    }

    async fn deliver(&mut self, handler: &mut impl AsyncFnMut(&[Records]) -> Handled) -> Result<(), Error> {
        let (shift, mut attempt) = (self.shift, 0);
        let (progress, _busy) = (&shift.progress, shift.busy());
        self.keep(|records| progress.holds(records.lease()));
        while !self.chunks.is_empty() && !self.is_refused {
            let chunks = &*self.chunks;
            let is_wanted = || chunks.iter().all(|records| progress.is_reading(records.lease()));
            let next = match &shift.producer {
                Some(producer) => shift.transact(producer, (chunks, attempt), handler, is_wanted).await?,
                None => {
                    Some(shift.follow(handler(chunks).await, attempt, records_of(chunks), is_wanted).await?)
                }
            };
            let Some(next) = next else {
                let starts_over = self.chunks.iter().any(|records| self.is_outdated(records));
                if starts_over {
                    progress.rewind();
                }
                self.keep(|records| !starts_over && progress.is_reading(records.lease()));
                continue;
            };
            match next {
                Next::Again => attempt += 1,
                Next::Halt if shift.stopper.is_stopped() => self.is_refused = true,
                // The partitions that are going are left to their next owner, and the others are tried again.
                Next::Halt => self.keep(|records| progress.is_reading(records.lease())),
                next => {
                    self.chunks
                        .iter()
                        .filter(|_| shift.marks(&next))
                        .for_each(|records| _ = progress.mark(records));
                    shift.handled.fetch_add(self.records as u64, Relaxed);
                    self.keep(|_| false);
                }
            }
        }
        Ok(())
    }
}
