//! The client on smol.

pub use super::async_io::stream;
use super::async_io::{AsyncIo, OWN_THREAD};
use super::driver::{self, Runtime};
use super::run_loop::RunLoop;
use crate::base::Error;
use crate::engine::{Client, Config};

/// Starts a client on smol's global executor, and waits until the cluster has answered.
///
/// ```
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// smol::block_on(async {
///     let client = kafka_sansio::smol::connect(broker.bootstrap()).await?;
///     client.close().await?;
///     Ok::<_, Box<dyn std::error::Error>>(())
/// })?;
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
pub async fn connect(config: impl Into<Config>) -> Result<Client, Error> {
    driver::connect(runtime(), config).await
}

/// Starts a client with its driver on a thread of its own, for a loop whose handlers run on the global executor.
pub async fn run_loop(config: impl Into<Config>) -> Result<RunLoop, Error> {
    Ok(RunLoop::new(driver::connect(own_thread(), config).await?, runtime()))
}

/// smol's global executor, for [`runtime::connect`](driver::connect).
pub fn runtime() -> impl Runtime {
    AsyncIo(|task| ::smol::spawn(task).detach())
}

/// A thread of the driver's own, which no task of yours can hold up.
pub fn own_thread() -> impl Runtime {
    OWN_THREAD
}
