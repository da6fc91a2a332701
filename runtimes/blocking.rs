//! The client for programs with no async.
//!
//! The handles are the same as everywhere else. Where async code has `.await`, write `.wait()`.
//!
//! ```
//! use kafka_sansio::blocking::Wait;
//! use kafka_sansio::{Message, NewTopic};
//!
//! # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
//! let client = kafka_sansio::blocking::connect(broker.bootstrap())?;
//! client.create_topic(NewTopic::new("orders")).wait()?;
//! client.producer().build()?.topic("orders").send(Message::new("tea")).wait()?;
//!
//! let mut consumer = client.consumer().assign_all("orders").wait()?;
//! assert_eq!(consumer.next_records().wait()?.unwrap().len(), 1);
//! assert!(consumer.next_records().wait_for(std::time::Duration::from_millis(10)).is_none());
//! client.close().wait()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::async_io::OWN_THREAD;
pub use super::async_io::stream;
use super::driver::{self, Runtime};
use super::run_loop::RunLoop;
use crate::base::Error;
use crate::engine::{Client, Config};

/// Starts a client with its driver on a thread of its own, and waits until the cluster has answered.
pub fn connect(config: impl Into<Config>) -> Result<Client, Error> {
    driver::connect(runtime(), config).wait()
}

/// Starts a client with its driver on a thread of its own, for a loop whose handlers run on threads too.
pub fn run_loop(config: impl Into<Config>) -> Result<RunLoop, Error> {
    Ok(RunLoop::new(connect(config)?, runtime()))
}

/// The driver's own thread, for [`runtime::connect`](driver::connect).
pub fn runtime() -> impl Runtime {
    OWN_THREAD
}

/// Blocks the calling thread on any of the client's operations.
pub trait Wait: Future + Sized {
    /// Waits for the result.
    #[inline]
    fn wait(self) -> Self::Output {
        let mut future = pin!(self);
        loop {
            match poll(future.as_mut()) {
                Poll::Ready(result) => return result,
                Poll::Pending => thread::park(),
            }
        }
    }

    /// Waits for the result, or gives `None` after `timeout`, which cancels the operation as dropping
    /// its future would. To go on waiting for a ticket later, call this on `&mut` it.
    fn wait_for(self, timeout: Duration) -> Option<Self::Output> {
        let (mut future, start) = (pin!(self), Instant::now());
        // One that only yields is ready the second time, however short the timeout.
        let mut polled = poll(future.as_mut());
        while polled.is_pending() {
            let left = timeout.saturating_sub(start.elapsed());
            thread::park_timeout(left);
            polled = poll(future.as_mut());
            if left.is_zero() {
                break;
            }
        }
        if let Poll::Ready(result) = polled { Some(result) } else { None }
    }
}

impl<F: Future> Wait for F {}

#[inline]
fn poll<F: Future>(mut future: Pin<&mut F>) -> Poll<F::Output> {
    thread_local! {
        static WAKER: Waker = Unpark::waker();
    }
    let mut poll = |waker: &Waker| future.as_mut().poll(&mut Context::from_waker(waker));
    // The thread's own waker is gone if this is called as the thread ends.
    WAKER.try_with(&mut poll).unwrap_or_else(|_| poll(&Unpark::waker()))
}

struct Unpark(Thread);

impl Unpark {
    fn waker() -> Waker {
        Arc::new(Self(thread::current())).into()
    }
}

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
