//! The client on async-std.
//!
//! async-std has been discontinued by its makers, who recommend smol. This adapter is for programs
//! that still use it, and is never a default.

pub use super::async_io::stream;
use super::async_io::{AsyncIo, OWN_THREAD};
use super::driver::{self, Runtime};
use super::run_loop::RunLoop;
use crate::base::Error;
use crate::engine::{Client, Config};

/// Starts a client on async-std's executor, and waits until the cluster has answered.
pub async fn connect(config: impl Into<Config>) -> Result<Client, Error> {
    driver::connect(runtime(), config).await
}

/// Starts a client with its driver on a thread of its own, for a loop whose handlers run on the global executor.
pub async fn run_loop(config: impl Into<Config>) -> Result<RunLoop, Error> {
    Ok(RunLoop::new(driver::connect(OWN_THREAD, config).await?, runtime()))
}

/// async-std's executor, for [`runtime::connect`](driver::connect).
pub fn runtime() -> impl Runtime {
    AsyncIo(|task| _ = ::async_std::task::spawn(task))
}

/// A thread of the driver's own, which no task of yours can hold up.
pub fn own_thread() -> impl Runtime {
    OWN_THREAD
}
