//! Transactions: the handles here, and the engine's side in [`machine`].

mod breather;
mod calls;
mod error;
mod machine;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use error::{Remedy, TransactionError};
pub(super) use machine::Transactor;

use super::inbox::Notice;
use super::{FlushError, Producer, Topic};
use crate::base::{Error, GroupOffsets, Pending, Reply, pending};

/// A producer whose records become visible a transaction at a time, or not at all.
///
/// Only one producer at a time can have its [id](crate::ProducerBuilder::transactional_id): a new one aborts
/// what the last has left open, and fences it.
///
/// ```
/// # use kafka_sansio::{Message, NewTopic};
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// # let client = kafka_sansio::tokio::connect(broker.bootstrap()).await?;
/// # client.create_topic(NewTopic::new("ledger")).await?;
/// let producer = client.producer().transactional_id("transfers-1").build_transactional().await?;
/// let ledger = producer.topic("ledger");
/// let mut transaction = producer.begin().await?;
/// ledger.enqueue(Message::new("-5").key("ada")).await?;
/// ledger.enqueue(Message::new("+5").key("bob")).await?;
/// transaction.commit().await?;
/// # client.close().await?; Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct TransactionalProducer(pub(super) Producer);

/// An open transaction. Whatever its producer's topics take from now until it ends is part of it.
/// Dropping it aborts it, unless a commit is under way.
#[must_use = "dropping it aborts it"]
pub struct Transaction {
    producer: Producer,
    fate: Arc<Fate>,
}

/// What a transaction's guard shares with the engine.
#[derive(Default)]
pub(super) struct Fate {
    /// Why it cannot be committed, once something has failed.
    cause: OnceLock<Error>,
    /// Whether it was committed, once it has ended.
    end: OnceLock<Result<bool, TransactionError>>,
}

pub(super) type Told<T = ()> = Reply<T, TransactionError>;

pub(super) enum Command {
    Start(Producer, Told<TransactionalProducer>),
    Begin(Producer, Told<Transaction>),
    /// It comes before any notice of that transaction's batches.
    Begun(Arc<Fate>),
    AddOffsets(Arc<Fate>, GroupOffsets, Told),
    /// With whether to commit.
    End(Arc<Fate>, bool, Told),
    /// A record could not be queued.
    Spoil(Error),
}

impl Producer {
    pub(super) fn command<T>(
        &self,
        command: impl FnOnce(Told<T>) -> Command,
    ) -> Pending<T, TransactionError> {
        let (reply, result) = pending();
        self.shared.inbox.post(Notice::Transaction(command(reply)));
        result
    }
}

impl TransactionalProducer {
    /// The handle for sending to one topic. Keep it for every transaction; between them it takes nothing.
    pub fn topic(&self, name: impl AsRef<str>) -> Topic {
        self.0.topic(name)
    }

    /// Opens a transaction, once the last has ended. It fails if one is open.
    pub fn begin(&self) -> Pending<Transaction, TransactionError> {
        match self.0.shared.inbox.open() {
            Some(fate) => Pending::ready(Ok(Transaction { producer: self.0.clone(), fate })),
            None => self.0.command(|reply| Command::Begin(self.0.clone(), reply)),
        }
    }

    pub(crate) fn timeout(&self) -> std::time::Duration {
        self.0.shared.settings.transaction_timeout
    }

    /// Aborts a transaction that is open, waits for one that is ending, and takes no more.
    pub fn close(&self) -> Pending<(), FlushError> {
        self.0.close()
    }
}

impl Transaction {
    /// Makes a group's offsets part of the transaction. It has begun when the call returns, and the commit
    /// waits for it and fails if it does, so its result need not be awaited.
    pub fn add_offsets(&self, offsets: GroupOffsets) -> Pending<(), TransactionError> {
        let signal = &self.producer.shared.inbox.signal;
        offsets.after.iter().for_each(|commit| commit.wake_at_end(signal.clone().into()));
        self.producer.command(|reply| Command::AddOffsets(self.fate.clone(), offsets, reply))
    }

    /// Waits until every record is stored, then commits. If any has failed, whether its result was looked at or
    /// not, it aborts and fails. After [`Remedy::Retry`], call it again.
    pub fn commit(&mut self) -> Pending<(), TransactionError> {
        self.end(true)
    }

    /// Aborts. Records that have not been sent fail with [`Error::Aborted`]. After [`Remedy::Retry`] the client
    /// goes on with it, and the next [`begin`](TransactionalProducer::begin) waits for it.
    pub fn abort(self) -> Pending<(), TransactionError> {
        self.end(false)
    }

    /// Why it can no longer be committed, if something in it has failed.
    pub fn failure(&self) -> Option<&Error> {
        self.fate.cause.get()
    }

    pub(crate) fn end(&self, commits: bool) -> Pending<(), TransactionError> {
        self.producer.command(|reply| Command::End(self.fate.clone(), commits, reply))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.fate.end.get().is_none() {
            drop(self.end(false));
        }
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
