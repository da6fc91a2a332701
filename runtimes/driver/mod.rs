//! The one loop that runs an engine on any async runtime.

mod runtime;
mod sockets;
mod task;

pub use runtime::{BoxFuture, Runtime, Stream};
use task::Driver;

use crate::base::Error;
use crate::engine::{Client, Config, Engine};

/// Starts a client's driver on `runtime`, and waits until the cluster has answered.
///
/// If this fails or is cancelled, the driver ends.
pub async fn connect<R: Runtime>(runtime: R, config: impl Into<Config>) -> Result<Client, Error> {
    let (engine, client) = Engine::new(config, runtime.host())?;
    runtime.spawn(Box::pin(Driver::new(engine, runtime.clone())));
    client.ready().await?;
    Ok(client)
}
