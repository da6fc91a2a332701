//! What the driver needs of a runtime.

use std::io::{self, IoSlice};
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::base::{Address, Host, pending};
use crate::engine::SystemHost;

/// A future that can be kept without naming its type.
pub type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// An async runtime: tasks, time and TCP.
pub trait Runtime: Clone + Send + Unpin + 'static {
    /// Runs a task to its end.
    fn spawn(&self, task: BoxFuture<()>);

    /// Runs work that blocks, or that takes a while, where it holds up no task.
    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>);

    /// Ends after `duration`.
    fn sleep(&self, duration: Duration) -> BoxFuture<()>;

    /// Opens a TCP connection, with `TCP_NODELAY`.
    fn connect(&self, address: SocketAddr) -> BoxFuture<io::Result<Box<dyn Stream>>>;

    /// The monotonic clock that `sleep` goes by.
    fn now(&self) -> std::time::Instant {
        std::time::Instant::now()
    }

    /// Looks up a name. By default the system's resolver does, on a blocking thread.
    fn resolve(&self, address: Address) -> BoxFuture<io::Result<Vec<SocketAddr>>> {
        let (reply, resolved) = pending::<_, crate::base::Error>();
        let look_up = move || (address.host(), address.port()).to_socket_addrs().map(Vec::from_iter);
        self.spawn_blocking(Box::new(move || reply.send(Ok(look_up()))));
        Box::pin(async { resolved.await.map_err(io::Error::other)? })
    }

    /// The wall clock and the rest that handles need.
    fn host(&self) -> impl Host {
        SystemHost
    }
}

/// A byte stream to a broker. Its methods mean what those of `AsyncRead` and `AsyncWrite` do, and
/// what is written needs no flush.
pub trait Stream: Send {
    /// Reads into `buffer`. Zero bytes mean that the peer has closed the stream.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>>;

    /// Writes some of `slices`.
    fn poll_write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>>;
}
