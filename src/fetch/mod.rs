//! The consumer.
//!
//! The [`Fetcher`], on the engine's side, keeps a fetch session with each leader and puts what comes
//! on a shelf, undecoded, within a byte budget. The [`Consumer`] decodes a chunk at a time as it is
//! asked, so compressed data takes no more room than it came in.
//!
//! The shelf holds the position that the user has reached; the fetcher runs ahead of it. Each seek,
//! pause or resume starts a new generation of its partition, and what belongs to an older one is dropped.

mod answers;
mod consumer;
mod epochs;
mod fetcher;
mod locate;
mod once;
mod session;
mod settings;
mod shelf;

pub use consumer::{Consumer, ConsumerEvent};
pub(crate) use fetcher::Fetcher;
pub use once::{FetchLimits, FetchResult};
pub(crate) use once::{fetch_once, watermarks};
pub use settings::{ConsumerBuilder, OutOfRange, Start};
