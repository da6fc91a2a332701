//! Loops that own the reading, marking, retrying and stopping, for those who want only to write a handler.
//!
//! ```
//! use kafka_sansio::run_loop::Verdict;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
//! # broker.cluster(|cluster| { cluster.create_topic("orders", 1); cluster.append(("orders", 0), [kafka_sansio::Message::new("tea")]) });
//! let run = kafka_sansio::tokio::run_loop(broker.bootstrap()).await?;
//! let consumer = run.client().consumer().group("billing").subscribe(["orders"]).await?;
//! let stopper = run.stopper();
//! let stopped = run.on_end(move |_, _| stopper.stop()).each_record(consumer, async |_, record| {
//!     println!("{:?}", record.value());
//!     Ok(Verdict::Done)
//! });
//! assert_eq!(stopped.await?.handled, 1);
//! # Ok(()) }
//! ```

mod batches;
mod exactly_once;
mod in_order;
mod keyed;
mod shift;
#[cfg(all(unix, feature = "signals"))]
mod signals;
mod stopper;
mod verdict;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use in_order::Handler;
use shift::{Executor, Hooks};
pub use stopper::Stopper;
pub use verdict::{Failure, Handled, Verdict};

use super::driver::{BoxFuture, Runtime};
use crate::base::{Error, TopicPartition};
use crate::engine::Client;
use crate::produce::TransactionalProducer;

/// A client, and how to run a handler on one of its consumers. Each adapter's `run_loop` function makes one,
/// with the client's driver on a thread of its own, so that heartbeats go on though a handler blocks.
///
/// Marks are committed only after the client's producers have stored what they were given before, so a
/// handler may just enqueue its output. When the loop ends, it closes the client.
#[must_use]
pub struct RunLoop {
    client: Client,
    executor: Arc<dyn Executor>,
    stopper: Stopper,
    policy: Policy,
    hooks: Hooks,
    stop_when: Option<BoxFuture<()>>,
    producer: Option<TransactionalProducer>,
}

struct Policy {
    retries: u32,
    backoff: Duration,
    dead_letters: Option<String>,
    stop_timeout: Duration,
    max_bytes: usize,
    max_queued: Option<usize>,
}

/// How a loop has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stopped {
    /// How many records the handler was done with, dead letters included.
    pub handled: u64,
    /// How many records went to the dead-letter topic.
    pub dead_letters: u64,
    /// Offsets that were taken from the consumer and are not marked. They will be read again.
    pub unfinished: Vec<(TopicPartition, Range<i64>)>,
    /// Whether a handler was cut off, because it had not finished in time.
    pub timed_out: bool,
}

/// Why a loop could not go on, or could not stop cleanly.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct Failed {
    /// The first thing that went wrong.
    pub cause: Error,
    /// How far it got. If the last commit is what failed, the records marked since the one before will be
    /// read again too.
    pub stopped: Stopped,
}

impl From<Failed> for Error {
    fn from(failed: Failed) -> Self {
        failed.cause
    }
}

impl RunLoop {
    /// A loop on any client. Its handlers are spawned on `runtime`.
    pub fn new(client: Client, runtime: impl Runtime) -> Self {
        let policy = Policy {
            retries: 8,
            backoff: Duration::from_millis(100),
            dead_letters: None,
            stop_timeout: Duration::from_secs(25),
            max_bytes: 256 << 20,
            max_queued: None,
        };
        Self {
            client,
            executor: Arc::new(runtime),
            stopper: Stopper::new(),
            policy,
            hooks: Hooks::default(),
            stop_when: None,
            producer: None,
        }
    }

    /// The client, to make the consumer and any producers from.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// A handle that stops the loop.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Stops the loop when `future` ends.
    pub fn stop_when(self, future: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { stop_when: Some(Box::pin(future)), ..self }
    }

    /// See [`Stopper::stop_on_signals`].
    #[cfg(all(unix, feature = "signals"))]
    pub fn stop_on_signals(self) -> std::io::Result<Self> {
        self.stopper.stop_on_signals().map(|()| self)
    }

    /// The time for all of stopping; 25 s by default, which is within the 30 s that Kubernetes gives.
    /// Handlers have seven tenths of it, and the rest is for flushing, committing and leaving.
    pub fn stop_timeout(mut self, timeout: Duration) -> Self {
        self.policy.stop_timeout = timeout;
        self
    }

    /// How often a handler is tried again, and the first wait, which doubles up to 10 s or itself. The
    /// default is 8 times from 100 ms, or about 20 s in all.
    pub fn retries(mut self, retries: u32, backoff: Duration) -> Self {
        (self.policy.retries, self.policy.backoff) = (retries, backoff);
        self
    }

    /// The topic for records that cannot be handled. Without one, such a record ends the loop with an error.
    pub fn dead_letters(mut self, topic: impl Into<String>) -> Self {
        self.policy.dead_letters = Some(topic.into());
        self
    }

    /// The most bytes of records in a batch, or waiting for their key; 256 MiB by default. One chunk or
    /// record may pass it.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.policy.max_bytes = bytes;
        self
    }

    /// The most records that [`by_key`](Self::by_key) has in hand; 16 for each worker by default. More lets
    /// other keys pass a busy one, and takes longer to finish at a stop or a revocation.
    pub fn max_queued(mut self, records: usize) -> Self {
        self.policy.max_queued = Some(records);
        self
    }

    /// Calls `hook` each time that no record has come or been in a handler for `after`.
    pub fn on_idle(mut self, after: Duration, hook: impl FnMut() + Send + 'static) -> Self {
        self.hooks.idle = Some((after, Box::new(hook)));
        self
    }

    /// Calls `hook` with a partition and its end offset each time that the loop has taken all that it has.
    /// If the hook stops the loop, what has been taken is still handled.
    pub fn on_end(mut self, hook: impl FnMut(&TopicPartition, i64) + Send + 'static) -> Self {
        self.hooks.end = Some(Box::new(hook));
        self
    }
}

impl fmt::Debug for RunLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunLoop").finish_non_exhaustive()
    }
}
