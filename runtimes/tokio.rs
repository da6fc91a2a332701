//! The client on tokio.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use ::tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use ::tokio::net::TcpStream;
use ::tokio::runtime::Handle;

use super::SystemHost;
use super::driver::{self, BoxFuture, Runtime, Stream};
use crate::base::{Error, Host};
use crate::engine::{Client, Config};

/// Starts a client on the current tokio runtime, and waits until the cluster has answered. The
/// runtime needs its I/O and time drivers, as `#[tokio::main]` gives it.
///
/// `config` is a [`Config`], or just a bootstrap list such as `"localhost:9092"`.
pub async fn connect(config: impl Into<Config>) -> Result<Client, Error> {
    let handle = Handle::try_current().map_err(|error| Error::setting("runtime", error.to_string()))?;
    driver::connect(Tokio(handle), config).await
}

#[derive(Clone, Debug)]
struct Tokio(Handle);

impl Runtime for Tokio {
    fn spawn(&self, task: BoxFuture<()>) {
        self.0.spawn(task);
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        self.0.spawn_blocking(work);
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Box::pin(::tokio::time::sleep(duration))
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        Box::pin(async move {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as _)
        })
    }

    fn now(&self) -> std::time::Instant {
        ::tokio::time::Instant::now().into_std()
    }

    fn host(&self) -> impl Host {
        TokioHost
    }
}

struct TokioHost;

impl Host for TokioHost {
    fn unix_millis(&self) -> i64 {
        SystemHost.unix_millis()
    }

    fn seed(&self) -> u64 {
        SystemHost.seed()
    }

    fn report_loss(&self, message: &str) {
        SystemHost.report_loss(message);
    }

    /// Unlike a task that wakes itself, this lets tokio look at its sockets and timers first.
    fn yield_now(&self) -> BoxFuture<()> {
        Box::pin(::tokio::task::yield_now())
    }
}

impl Stream for TcpStream {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(buffer);
        AsyncRead::poll_read(Pin::new(self), cx, &mut buffer).map_ok(|()| buffer.filled().len())
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        Pin::new(self).poll_write_vectored(cx, slices)
    }
}
