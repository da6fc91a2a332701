//! Everything that touches the world: clocks, sockets, threads and waiting.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the rules keep `src/` pure")]

#[cfg(all(target_os = "linux", feature = "tokio"))]
mod burst_clock;
pub mod driver;
pub mod handle;
#[cfg(feature = "sim")]
pub mod sim;
mod system;
#[cfg(feature = "tokio")]
pub mod tokio;

pub use system::{Clock, SystemHost};
