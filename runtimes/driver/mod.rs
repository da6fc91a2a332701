//! The one loop that runs an engine on any async runtime, and what it needs of one.
//!
//! Use this module to bring an executor of your own, to give the driver its own thread, or to make
//! the connections yourself. `docs/embedding.md` shows each.

mod connector;
mod lending;
mod runtime;
mod sockets;
mod task;
mod wakers;

use lending::DriverTask;
pub(crate) use lending::with_own_turns;
pub use runtime::{BoxFuture, Runtime, Stream};
use task::Driver;

use crate::base::Error;
use crate::engine::{Client, Config, Engine};

/// Starts a client's driver on `runtime`, and waits until the cluster has answered.
///
/// If this fails or is cancelled, the driver ends.
pub async fn connect<R: Runtime>(runtime: R, config: impl Into<Config>) -> Result<Client, Error> {
    let (engine, client) = Engine::new(config, runtime.host())?;
    runtime.spawn(Box::pin(DriverTask::new(engine, runtime.clone())));
    client.ready().await?;
    Ok(client)
}

/// If no thread can be had, the work is dropped, and whoever waits for it gets an error.
#[cfg(any(feature = "tokio", feature = "blocking", feature = "consul", feature = "zookeeper"))]
pub(crate) fn spawn_thread(work: impl FnOnce() + Send + 'static) {
    _ = std::thread::Builder::new().name("kafka-sansio".into()).spawn(work);
}
