//! Tickets. A ticket is its batch's shared result and an index, so it costs no allocation.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use super::inbox::{Inbox, Notice};
use super::{Key, Undelivered};
use crate::base::{Error, Outcome, Place, Signal, WaitList, lock, poll_now};
use crate::record::Record;

/// Where a record was stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// The partition.
    pub partition: i32,
    /// The offset. It is `None` with [`Acks::None`](crate::Acks::None), and in the rare case that a
    /// broker confirms a retried record without saying where it is.
    pub offset: Option<i64>,
    /// The record's timestamp: the broker's if the topic uses log append time, else the message's.
    pub timestamp: i64,
}

/// Why a record was not delivered, and whether it may be in the log all the same.
#[derive(Clone, Debug)]
pub struct SendError(Box<Cause>);

#[derive(Clone, Debug)]
enum Cause {
    /// There is no copy of the record to give back.
    Bare(Error, Outcome),
    InBatch(Arc<Undelivered>, usize),
}

impl SendError {
    /// The cause.
    pub fn error(&self) -> &Error {
        match &*self.0 {
            Cause::Bare(error, _) => error,
            Cause::InBatch(batch, _) => batch.error(),
        }
    }

    /// Whether the record may be in the log.
    pub fn outcome(&self) -> Outcome {
        match &*self.0 {
            Cause::Bare(_, outcome) => *outcome,
            Cause::InBatch(batch, _) => batch.outcome(),
        }
    }

    /// The record, if it had been queued. Its offset means nothing.
    pub fn record(&self) -> Option<Record<'_>> {
        match &*self.0 {
            Cause::Bare(..) => None,
            Cause::InBatch(batch, index) => batch.record(*index),
        }
    }
}

impl fmt::Display for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the record {}: {}", self.outcome(), self.error())
    }
}

impl std::error::Error for SendError {}

/// For a record that was never queued.
impl From<Error> for SendError {
    fn from(error: Error) -> Self {
        Self(Box::new(Cause::Bare(error, Outcome::NotStored)))
    }
}

impl From<SendError> for Error {
    fn from(error: SendError) -> Self {
        match *error.0 {
            Cause::Bare(error, _) => error,
            Cause::InBatch(batch, _) => batch.to_error(1),
        }
    }
}

/// What became of a batch.
#[derive(Clone)]
pub(super) enum Verdict {
    Stored {
        base_offset: Option<i64>,
        append_time: Option<i64>,
        size: usize,
    },
    Failed(Arc<Undelivered>),
    /// The batch was split. For each record: its new batch, and its index there.
    Moved(Arc<[(Arc<Receipt>, u32)]>),
    /// The engine was dropped in the middle of a turn, as by a panic.
    Lost,
}

pub(super) struct Receipt {
    key: Key,
    state: Mutex<ReceiptState>,
}

struct ReceiptState {
    verdict: Option<Verdict>,
    waiters: WaitList,
    /// Whom to tell of the first waiter, while the batch is still open.
    hurry: Option<Arc<Inbox>>,
}

/// The side of a receipt that gives the verdict. If it is dropped first, the verdict is `Lost`.
pub(super) struct Promise(Arc<Receipt>, Arc<Signal>);

impl Promise {
    pub(super) fn new(key: Key, inbox: Arc<Inbox>) -> Self {
        Self::with(key, inbox.signal.clone(), Some(inbox))
    }

    fn with(key: Key, signal: Arc<Signal>, hurry: Option<Arc<Inbox>>) -> Self {
        signal.unsent.fetch_add(1, SeqCst);
        Self(
            Arc::new(Receipt {
                key,
                state: Mutex::new(ReceiptState { verdict: None, waiters: WaitList::default(), hurry }),
            }),
            signal,
        )
    }

    /// A promise for a part of this one's batch.
    pub(super) fn part(&self) -> Self {
        Self::with(self.0.key, self.1.clone(), None)
    }

    #[inline]
    pub(super) fn ticket(&self, index: usize, timestamp: i64) -> Delivery {
        Delivery {
            receipt: self.0.clone(),
            index: index as u32,
            timestamp,
            place: Place::default(),
            seen: false,
        }
    }

    pub(super) fn receipt(&self) -> Arc<Receipt> {
        self.0.clone()
    }

    pub(super) fn has_tickets(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(super) fn seal(&self) {
        lock(&self.0.state).hurry = None;
    }

    /// The first verdict stands.
    pub(super) fn give(&self, verdict: Verdict) {
        let mut state = lock(&self.0.state);
        if state.verdict.is_none() {
            state.verdict = Some(verdict);
            self.1.unsent.fetch_sub(1, SeqCst);
        }
        WaitList::wake(state, |state| &mut state.waiters);
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.give(Verdict::Lost);
    }
}

/// The ticket for a queued record. Await it for the result, or drop it: the record is sent either
/// way, and a failure that no ticket has reported fails the next flush or close.
pub struct Delivery {
    receipt: Arc<Receipt>,
    index: u32,
    timestamp: i64,
    place: Place,
    seen: bool,
}

impl Delivery {
    /// The partition that the record is going to.
    pub fn partition(&self) -> i32 {
        self.receipt.key.partition as i32
    }

    /// The result, if there is one yet. Like awaiting, asking sends the record without delay.
    pub fn try_result(&mut self) -> Option<Result<Stored, SendError>> {
        poll_now(|cx| Pin::new(self).poll(cx))
    }

    /// The result, with the size of the record's batch as it was sent.
    pub(crate) fn poll_sized(
        &mut self,
        records: usize,
        cx: &Context<'_>,
    ) -> Poll<Result<(Stored, usize), SendError>> {
        loop {
            let cause = match ready!(self.poll_verdict(cx)) {
                Verdict::Stored { base_offset, append_time, size } => {
                    let offset = base_offset.map(|base| base.saturating_add(self.index.into()));
                    let timestamp = append_time.unwrap_or(self.timestamp);
                    return Poll::Ready(Ok((
                        Stored { partition: self.partition(), offset, timestamp },
                        size,
                    )));
                }
                Verdict::Moved(places) => {
                    (self.receipt, self.index) = places[self.index as usize].clone();
                    self.place = Place::default();
                    continue;
                }
                Verdict::Failed(batch) => {
                    if !std::mem::replace(&mut self.seen, true) {
                        batch.mark_seen(records);
                    }
                    Cause::InBatch(batch, self.index as usize)
                }
                Verdict::Lost => Cause::Bare(Error::Closed, Outcome::Unknown),
            };
            return Poll::Ready(Err(SendError(Box::new(cause))));
        }
    }

    fn poll_verdict(&mut self, cx: &Context<'_>) -> Poll<Verdict> {
        let mut state = lock(&self.receipt.state);
        if let Some(verdict) = &state.verdict {
            return Poll::Ready(verdict.clone());
        }
        state.waiters.register(&mut self.place, cx);
        let hurry = state.hurry.take();
        drop(state);
        if let Some(inbox) = hurry {
            inbox.post(Notice::Awaited(self.receipt.key));
        }
        Poll::Pending
    }
}

impl Future for Delivery {
    type Output = Result<Stored, SendError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.get_mut().poll_sized(1, cx).map_ok(|(stored, _)| stored)
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery").field("partition", &self.partition()).finish_non_exhaustive()
    }
}
