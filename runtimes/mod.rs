//! Everything that touches the world: clocks, sockets, threads and waiting.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the rules keep `src/` pure")]

#[cfg(feature = "blocking")]
mod async_io;
#[cfg(feature = "async-std")]
pub mod async_std;
#[cfg(feature = "blocking")]
pub mod blocking;
#[cfg(all(target_os = "linux", feature = "burst-clock"))]
mod burst_clock;
#[cfg(any(feature = "consul", feature = "zookeeper"))]
pub mod coordination;
pub mod driver;
pub mod handle;
#[cfg(any(feature = "consul", feature = "oidc"))]
mod http;
#[cfg(feature = "gssapi")]
pub mod kerberos;
#[cfg(feature = "oidc")]
pub mod oidc;
#[cfg(feature = "properties")]
pub mod properties;
pub mod run_loop;
#[cfg(feature = "sim")]
pub mod sim;
#[cfg(feature = "smol")]
pub mod smol;
mod system;
mod tokens;
#[cfg(feature = "tokio")]
pub mod tokio;

pub use system::{Clock, SystemHost};
