//! Consume, transform and produce, with each batch's output and offsets in one transaction.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::batches::records_of;
use super::shift::Shift;
use super::verdict::Next;
use super::{Failed, Handled, RunLoop, Stopped, Verdict};
use crate::base::{Error, ErrorCode};
use crate::fetch::Consumer;
use crate::produce::{Remedy, Transaction, TransactionalProducer};
use crate::record::Records;

/// Before a batch is tried again after its transaction has failed for a cause that may pass.
const PAUSE: Duration = Duration::from_millis(50);

impl RunLoop {
    /// As [`each_batch`](Self::each_batch), with a transaction around each call. What `handler` sends through
    /// `producer`'s topics is committed together with the batch's offsets, or not at all, and so are dead letters.
    ///
    /// If the transaction fails, or the handler does, it is aborted and the handler gets the batch again, less
    /// any partitions that have been lost. A rebalance waits for the open transaction. So readers at
    /// `read_committed` see each input's output once, but whatever else the handler does may be repeated.
    /// [`Verdict::DoneWithoutCommit`] ends the loop with an error, since an abort could not bring back what a
    /// handler keeps for later.
    pub async fn exactly_once(
        self,
        consumer: Consumer,
        producer: TransactionalProducer,
        max_records: usize,
        max_wait: Duration,
        handler: impl AsyncFnMut(&[Records]) -> Handled,
    ) -> Result<Stopped, Failed> {
        Self { producer: Some(producer), ..self }.each_batch(consumer, max_records, max_wait, handler).await
    }
}

impl Shift {
    /// Makes one attempt at a batch. `None` says to make another, and not to count this one.
    pub(super) async fn transact(
        &self,
        producer: &TransactionalProducer,
        (chunks, attempt): (&[Records], u32),
        handler: &mut impl AsyncFnMut(&[Records]) -> Handled,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Option<Next>, Error> {
        let transaction = begin(producer).await?;
        let started = self.executor.now();
        let handled = handler(chunks).await;
        let is_overdue = self.executor.now() - started >= producer.timeout();
        let (is_done, problem) =
            (matches!(handled, Ok(Verdict::Done)), "a transaction always commits its batch");
        Error::require(
            !matches!(handled, Ok(Verdict::DoneWithoutCommit)),
            "Verdict::DoneWithoutCommit",
            problem,
        )?;
        let cause = if is_done { self.commit(transaction, chunks).await? } else { undo(transaction).await };
        let handled = match cause {
            None if is_done => return Ok(Some(Next::Mark)),
            None => handled,
            Some(_) if is_overdue => Err("the handler took longer than transaction_timeout".into()),
            Some(cause) if is_passing(&cause) => return self.pause().await,
            Some(cause) => Err(cause.into()),
        };
        let transaction = begin(producer).await?;
        let followed = self.follow(handled, attempt, records_of(chunks), is_wanted).await;
        let (next, cause) = match followed {
            Ok(Next::Buried) => (Ok(Next::Mark), self.commit(transaction, chunks).await?),
            Ok(next) => return Ok(Some(next)),
            Err(error) => (Err(error), undo(transaction).await),
        };
        match cause {
            Some(cause) if is_passing(&cause) => self.pause().await,
            Some(cause) => next.and(Err(cause)),
            None => next
                .map(Some)
                .inspect(|_| _ = self.dead.fetch_add(records_of(chunks).count() as u64, Relaxed)),
        }
    }

    /// Returns why it was aborted, if it was.
    async fn commit(&self, mut transaction: Transaction, chunks: &[Records]) -> Result<Option<Error>, Error> {
        match self.progress.offsets(chunks) {
            Ok(offsets) => drop(transaction.add_offsets(offsets)),
            Err(Error::StaleMark) => return Ok(Some(Error::StaleMark)),
            Err(error) => return Err(error),
        }
        loop {
            match transaction.commit().await {
                Ok(()) => return Ok(None),
                Err(error) if error.remedy() == Remedy::Retry => {}
                Err(error) if error.remedy() == Remedy::Abort => return Ok(Some(error.error().clone())),
                Err(error) => return Err(error.into()),
            }
        }
    }

    async fn pause(&self) -> Result<Option<Next>, Error> {
        Ok(self.stopper.unless_stopped(self.executor.sleep(PAUSE)).await.map_or(Some(Next::Halt), |()| None))
    }
}

async fn begin(producer: &TransactionalProducer) -> Result<Transaction, Error> {
    loop {
        match producer.begin().await {
            Err(error) if error.remedy() == Remedy::Retry => {}
            begun => return Ok(begun?),
        }
    }
}

/// Aborts, and returns what had failed in it by then.
async fn undo(transaction: Transaction) -> Option<Error> {
    _ = transaction.end(false).await;
    transaction.failure().cloned()
}

/// Whether the cause lies with the cluster or the group, and not with the batch.
fn is_passing(cause: &Error) -> bool {
    use ErrorCode as Code;
    const OF_STATE: [Code; 10] = [
        Code::ILLEGAL_GENERATION,
        Code::UNKNOWN_MEMBER_ID,
        Code::STALE_MEMBER_EPOCH,
        Code::REBALANCE_IN_PROGRESS,
        Code::INVALID_PRODUCER_EPOCH,
        Code::INVALID_PRODUCER_ID_MAPPING,
        Code::INVALID_TXN_STATE,
        Code::TRANSACTION_ABORTABLE,
        Code::OUT_OF_ORDER_SEQUENCE_NUMBER,
        Code::UNKNOWN_PRODUCER_ID,
    ];
    match cause {
        Error::Delivery { cause, .. } => is_passing(cause),
        _ => {
            matches!(cause, Error::StaleMark | Error::NotAssigned(_))
                || cause.is_retriable()
                || cause.code().is_some_and(|code| OF_STATE.contains(&code))
        }
    }
}
