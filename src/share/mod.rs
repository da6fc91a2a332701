//! Share groups (KIP-932): a topic as a queue, whose records are locked one by one and answered one by one.
//!
//! ```text
//! ShareConsumer ──asks──▶ Sharer ──one fetch at a time──▶ a broker's Session
//!       ▲                   │ reads the answers
//!  ShareBatch ◀── Lot ◀─────┘
//! ```

mod answers;
mod batch;
mod consumer;
mod flushes;
mod lot;
mod session;
mod sharer;

pub use batch::{ShareBatch, ShareRecord};
pub use consumer::{ShareConsumer, ShareConsumerBuilder};
pub(crate) use sharer::Sharer;
