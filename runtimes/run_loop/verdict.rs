//! What a handler answers, and what the loop then does.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::shift::Shift;
use crate::base::{Error, TopicPartition};
use crate::record::Record;

const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

/// A wait is cut into pieces of this length, between which the loop shows life and looks for a revocation.
const GLANCE: Duration = Duration::from_millis(100);

/// A dead letter's header has at most this many characters of its error.
const ERROR_CHARACTERS: usize = 1000;

/// What a handler returns. An error is the same as [`Verdict::Retry`], so `?` can be used.
pub type Handled = Result<Verdict, Failure>;

/// Why a handler failed. Any error, and anything else that can be displayed, converts into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(pub String);

impl<E: std::fmt::Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// What is to become of a record, or of a whole batch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Mark it.
    Done,
    /// Go on and mark nothing. A later `Done` in the same partition covers it, so a handler that gathers
    /// records can say this until it has written them. Only a call that begins after this one has ended
    /// covers it, and a dead letter does not.
    DoneWithoutCommit,
    /// Call the handler again after a wait, with this reason if it is in vain. Once the
    /// [retries](super::RunLoop::retries) are used up, it is a dead letter.
    Retry(String),
    /// Store it in the [dead-letter topic](super::RunLoop::dead_letters) with this reason, then mark it.
    DeadLetter(String),
    /// Stop the loop, and leave it unmarked.
    Stop,
}

pub(super) enum Next {
    Again,
    Mark,
    Pass,
    /// It is done with, and says nothing of records that were passed before it.
    Buried,
    /// It stays unfinished, because the loop is stopping or its partition is going.
    Halt,
}

impl Shift {
    /// Acts on the answer to attempt number `attempt`, from zero.
    pub(super) async fn follow<'a>(
        &self,
        handled: Handled,
        attempt: u32,
        records: impl Iterator<Item = (&'a TopicPartition, Record<'a>)>,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Next, Error> {
        match handled.unwrap_or_else(|Failure(reason)| Verdict::Retry(reason)) {
            Verdict::Done => Ok(Next::Mark),
            Verdict::DoneWithoutCommit => {
                self.passes.fetch_add(1, Relaxed);
                Ok(Next::Pass)
            }
            Verdict::Retry(_) if attempt < self.policy.retries => Ok(self.wait(attempt, is_wanted).await),
            Verdict::Retry(reason) | Verdict::DeadLetter(reason) => {
                self.bury(records, &reason).await.map(|()| Next::Buried)
            }
            Verdict::Stop => {
                self.stopper.stop();
                Ok(Next::Halt)
            }
        }
    }

    /// Whether a record that is done with in this way is marked, where records are handled in order.
    pub(super) fn marks(&self, next: &Next) -> bool {
        matches!(next, Next::Mark) || matches!(next, Next::Buried) && self.passes.load(Relaxed) == 0
    }

    async fn wait(&self, attempt: u32, is_wanted: impl Fn() -> bool) -> Next {
        let first = self.policy.backoff;
        let mut left = first.saturating_mul(1 << attempt.min(20)).min(LONGEST_BACKOFF.max(first));
        while is_wanted()
            && self.stopper.unless_stopped(self.executor.sleep(left.min(GLANCE))).await.is_some()
        {
            left = left.saturating_sub(GLANCE);
            if left.is_zero() {
                return Next::Again;
            }
        }
        Next::Halt
    }

    async fn bury<'a>(
        &self,
        records: impl Iterator<Item = (&'a TopicPartition, Record<'a>)>,
        reason: &str,
    ) -> Result<(), Error> {
        let (mut tickets, short) = (Vec::new(), String::from_iter(reason.chars().take(ERROR_CHARACTERS)));
        for (partition, record) in records {
            let Some(topic) = &self.dead_letters else {
                return Err(Error::Handler {
                    at: Some((partition.clone(), record.offset())),
                    problem: reason.into(),
                });
            };
            let mut letter = (record.to_message().header("dlq.topic", &*partition.topic))
                .header("dlq.partition", partition.partition.to_string())
                .header("dlq.offset", record.offset().to_string())
                .header("dlq.timestamp", record.timestamp().to_string())
                .header("dlq.error", &*short);
            // With its old time, retention could delete it at once.
            letter.timestamp = None;
            tickets.push(topic.enqueue_with_ticket(letter).await?);
        }
        let count = tickets.len() as u64;
        for ticket in tickets {
            ticket.await?;
        }
        // In a transaction they count once it is committed.
        self.dead.fetch_add(if self.producer.is_some() { 0 } else { count }, Relaxed);
        Ok(())
    }
}
