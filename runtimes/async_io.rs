//! Sockets and timers from `async-io`, which serve smol, async-std and blocking code alike.

use std::io::{self, IoSlice};
use std::net::{SocketAddr, TcpStream};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use ::async_io::{Async, Timer};
use futures_io::{AsyncRead, AsyncWrite};

use super::driver::{BoxFuture, Runtime, Stream, spawn_thread};
use super::system::{AdapterHost, SystemHost};
use crate::base::{Address, Host};

/// A runtime that differs from its siblings only in how it spawns the driver.
#[derive(Clone, Copy)]
pub struct AsyncIo(pub fn(BoxFuture<()>));

/// The driver gets a thread that does nothing else.
pub const OWN_THREAD: AsyncIo = AsyncIo(|task| spawn_thread(|| ::async_io::block_on(task)));

impl Runtime for AsyncIo {
    fn spawn(&self, task: BoxFuture<()>) {
        (self.0)(task);
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        ::blocking::unblock(work).detach();
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Box::pin(async move { _ = Timer::after(duration).await })
    }

    fn connect(&self, address: SocketAddr, _: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        Box::pin(async move {
            let socket = Async::<TcpStream>::connect(address).await?;
            socket.get_ref().set_nodelay(true)?;
            Ok(stream(socket))
        })
    }

    fn is_usable_here(&self) -> bool {
        true
    }

    /// The global executors never drop their tasks either.
    fn host(&self) -> impl Host {
        AdapterHost { detached: true, yield_now: || SystemHost.yield_now() }
    }
}

/// Wraps any `futures-io` stream, for a [connector](Runtime::with_connector).
pub fn stream(io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Box<dyn Stream> {
    Box::new(FuturesStream(io))
}

struct FuturesStream<T>(T);

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for FuturesStream<T> {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, slices)
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }
}
