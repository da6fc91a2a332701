//! The core, for embedding in any event loop. See [`Engine`].

pub(crate) mod client;
pub(crate) mod config;
mod machine;
#[cfg(feature = "metrics")]
mod meter;
pub(crate) mod partition;

pub(crate) use client::Client;
pub(crate) use config::Config;
pub use machine::Engine;
pub(crate) use partition::{Appended, Partition};

#[doc(hidden)]
pub use crate::base::Branch;
pub use crate::base::{Host, Instant, Job, SocketId};
pub use crate::conn::Action;
pub use crate::runtimes::{Clock, SystemHost};
