//! The producer.
//!
//! Callers encode each record into its partition's open batch, under that partition's lock, and tell
//! the engine only when a batch opens or fills. The engine's side, the [`Sender`], handles batches.
//!
//! ```text
//! Topic ──▶ Lane (open batch) ──seal──▶ compress ──▶ Partition (order, sequences) ──▶ request
//!   ▲                                                      │
//! Delivery ◀────────────── Receipt ◀──── Ledger ◀──────────┘
//! ```

mod batch;
mod calls;
mod delivery;
mod dispatch;
mod failures;
mod inbox;
mod lane;
mod ledger;
mod packer;
mod partition;
mod partitioner;
mod producer;
mod results;
mod sender;
mod settings;
mod topic;
mod transaction;

pub use delivery::{Delivery, SendError, Stored};
pub(crate) use failures::{Failures, Report};
pub use failures::{FlushError, Undelivered};
pub use partitioner::Partitioner;
pub use producer::Producer;
pub(crate) use sender::Sender;
pub(crate) use settings::Settings;
pub use settings::{Acks, ProducerBuilder};
pub use topic::Topic;
pub(crate) use topic::{Refusal, WholeBatch};
pub use transaction::{Remedy, Transaction, TransactionError, TransactionalProducer};

/// A partition of one of a producer's topics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    topic: usize,
    partition: usize,
}
