//! The consumer.
//!
//! The [`Fetcher`], on the engine's side, keeps a fetch session with each leader and puts what comes
//! on a shelf, undecoded, within a byte budget. The [`Consumer`] decodes a chunk at a time as it is
//! asked, so compressed data takes no more room than it came in.
//!
//! The shelf holds the position that the user has reached; the fetcher runs ahead of it. Each seek,
//! pause or resume starts a new generation of its partition, and what belongs to an older one is dropped.
//!
//! In a group, the fetcher has a [`keeper`] beside it, which gives out and ends leases and commits marks.

mod answers;
mod commits;
mod consumer;
mod epochs;
mod event;
mod fetcher;
mod group_settings;
mod keeper;
mod lag;
mod loads;
mod locate;
mod marks;
mod once;
mod progress;
mod session;
mod settings;
mod shared;
mod shelf;
mod slow_streams;
mod streams;
mod taker;
mod vigil;

pub use consumer::Consumer;
pub use event::{ConsumerEvent, Revocation};
pub(crate) use fetcher::Fetcher;
pub use lag::Lag;
pub use marks::Mark;
pub(crate) use marks::Work;
pub use once::{FetchLimits, FetchResult};
pub(crate) use once::{fetch_once, watermarks};
pub use progress::{Ack, Progress};
pub(crate) use settings::Settings;
pub use settings::{ConsumerBuilder, OutOfRange, Start};
pub(crate) use shared::check_partition;
pub use streams::{PartitionStream, Partitions};
pub(crate) use taker::Taker;
