//! What the driver needs of a runtime.

use std::io::{self, IoSlice};
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::connector::WithConnector;
use crate::base::{Address, Host, pending};
use crate::engine::SystemHost;

/// A future that can be kept without naming its type.
pub type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// An async runtime: tasks, time and TCP.
pub trait Runtime: Clone + Send + Sync + Unpin + 'static {
    /// Runs the driver to its end. If the task is dropped, every waiter gets an error.
    fn spawn(&self, task: BoxFuture<()>);

    /// Runs work that blocks, or that takes a while, where it holds up no task.
    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>);

    /// Ends after `duration`.
    fn sleep(&self, duration: Duration) -> BoxFuture<()>;

    /// Opens a TCP connection, with `TCP_NODELAY`. `broker` is the name that `address` came from.
    fn connect(&self, address: SocketAddr, broker: Address) -> BoxFuture<io::Result<Box<dyn Stream>>>;

    /// The monotonic clock that `sleep` goes by.
    fn now(&self) -> std::time::Instant {
        std::time::Instant::now()
    }

    /// Whether the calling thread may use this runtime's sockets and timers. A caller that awaits a
    /// lone send then writes it itself, which saves waking the driver.
    fn is_usable_here(&self) -> bool {
        false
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

    /// Looks up a name, and connects to the first of its addresses that answers.
    fn dial(&self, to: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        let runtime = self.clone();
        Box::pin(async move {
            let mut result = Err(io::Error::other("the name has no address"));
            for address in runtime.resolve(to.clone()).await? {
                result = runtime.connect(address, to.clone()).await;
                if result.is_ok() {
                    break;
                }
            }
            result
        })
    }

    /// This runtime, with every connection made by `connect`: through a tunnel, for example. It is
    /// given the address as the bootstrap list or the cluster states it, not looked up. TLS runs on
    /// top of the stream, and verifies that address's name.
    fn with_connector<F>(self, connect: impl Fn(Address) -> F + Send + Sync + 'static) -> impl Runtime
    where
        F: Future<Output = io::Result<Box<dyn Stream>>> + Send + 'static,
    {
        WithConnector { runtime: self, connect: Arc::new(move |broker| Box::pin(connect(broker))) }
    }

    /// This runtime, connecting to `rewrite(address)` in place of each address: for forwarded ports,
    /// or brokers that advertise names which only their own network knows.
    fn with_addresses(self, rewrite: impl Fn(Address) -> Address + Send + Sync + 'static) -> impl Runtime {
        let direct = self.clone();
        self.with_connector(move |broker| direct.dial(rewrite(broker)))
    }
}

/// A byte stream to a broker. Its methods mean what those of `AsyncRead` and `AsyncWrite` do.
pub trait Stream: Send {
    /// Reads into `buffer`. Zero bytes mean that the peer has closed the stream.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>>;

    /// Writes some of `slices`.
    fn poll_write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>>;

    /// Sends on whatever the stream itself has buffered. It is called whenever the writes pause.
    fn poll_flush(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
