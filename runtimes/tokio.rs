//! The client on tokio.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use ::tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use ::tokio::net::TcpStream;
use ::tokio::runtime::{Builder, Handle};

use super::driver::{self, BoxFuture, Runtime, Stream, spawn_thread};
use super::run_loop::RunLoop;
use super::system::AdapterHost;
use crate::base::{Address, Error, Host};
use crate::engine::{Client, Config};

/// Starts a client on the current tokio runtime, and waits until the cluster has answered. The
/// runtime needs its I/O and time drivers, as `#[tokio::main]` gives it.
///
/// `config` is a [`Config`], or just a bootstrap list such as `"localhost:9092"`.
pub async fn connect(config: impl Into<Config>) -> Result<Client, Error> {
    driver::connect(runtime()?, config).await
}

/// Starts a client with its driver on a thread of its own, for a loop whose handlers run on the current runtime.
pub async fn run_loop(config: impl Into<Config>) -> Result<RunLoop, Error> {
    Ok(RunLoop::new(driver::connect(own_thread(), config).await?, runtime()?))
}

/// The current tokio runtime, for [`runtime::connect`](driver::connect). It fails outside of one.
pub fn runtime() -> Result<impl Runtime, Error> {
    Handle::try_current()
        .map(|handle| Tokio(Some(handle)))
        .map_err(|error| Error::setting("runtime", error.to_string()))
}

/// A thread and a runtime of the driver's own, which no task of yours can hold up or shut down.
pub fn own_thread() -> impl Runtime {
    Tokio(None)
}

/// Wraps any tokio stream, for a [connector](Runtime::with_connector).
pub fn stream(io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Box<dyn Stream> {
    Box::new(TokioStream(io))
}

/// But for `spawn`, its methods are called from the driver's task, and so find their runtime there.
#[derive(Clone, Debug)]
struct Tokio(Option<Handle>);

impl Runtime for Tokio {
    fn spawn(&self, task: BoxFuture<()>) {
        match &self.0 {
            Some(handle) => _ = handle.spawn(task),
            None => spawn_thread(|| {
                _ = Builder::new_current_thread().enable_all().build().map(|own| own.block_on(task))
            }),
        }
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        ::tokio::task::spawn_blocking(work);
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Box::pin(::tokio::time::sleep(duration))
    }

    fn connect(&self, address: SocketAddr, _: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        Box::pin(async move {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            Ok(stream(socket))
        })
    }

    fn now(&self) -> std::time::Instant {
        ::tokio::time::Instant::now().into_std()
    }

    fn is_usable_here(&self) -> bool {
        self.0.as_ref().is_some_and(|own| Handle::try_current().is_ok_and(|here| here.id() == own.id()))
    }

    fn host(&self) -> impl Host {
        // Unlike a task that wakes itself, this yield lets tokio look at its sockets and timers first.
        AdapterHost { detached: self.0.is_none(), yield_now: || Box::pin(::tokio::task::yield_now()) }
    }
}

struct TokioStream<T>(T);

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for TokioStream<T> {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(buffer);
        Pin::new(&mut self.0).poll_read(cx, &mut buffer).map_ok(|()| buffer.filled().len())
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        match slices {
            // `send` takes a shorter way through the kernel than `writev`.
            [only] => Pin::new(&mut self.0).poll_write(cx, only),
            _ => Pin::new(&mut self.0).poll_write_vectored(cx, slices),
        }
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }
}
