//! Receiving, with waiting.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use super::must_yield;
use crate::base::{ClientEvent, ClientEvents, Error, Lease, Pending};
use crate::fetch::{Consumer, ConsumerEvent, Mark, PartitionStream, Partitions, Progress, Taker};
use crate::record::OwnedRecord;
use crate::record::Records;
use crate::share::{ShareBatch, ShareConsumer};

impl Consumer {
    /// Waits for the next records, of any one partition. It gives `None` once the consumer or its
    /// client is closed.
    ///
    /// A revocation takes effect when this is called, so the chunk from the call before can be marked
    /// until then. Cancelling it loses nothing.
    pub async fn next_records(&mut self) -> Result<Option<Records>, Error> {
        self.taker.give_way().await;
        poll_fn(|cx| self.poll_records(cx)).await
    }

    /// As [`next_records`](Self::next_records), and tells of rebalances and when a partition reaches its end.
    ///
    /// Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Option<ConsumerEvent>, Error> {
        self.taker.give_way().await;
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// The records one at a time, as a [`Stream`]. Chunks cost less for each record.
    pub fn into_stream(self) -> RecordStream {
        let chunk = Box::new(std::iter::empty());
        RecordStream {
            progress: self.progress(),
            consumer: self,
            chunk,
            lease: Lease::NONE,
            alerts: 0,
            yielding: None,
        }
    }
}

impl Partitions {
    /// Waits for the next stream. It gives `None` once the consumer or its client is closed. Cancelling it
    /// loses nothing.
    pub async fn next(&mut self) -> Result<Option<PartitionStream>, Error> {
        poll_fn(|cx| self.poll_next(cx)).await
    }
}

impl PartitionStream {
    /// Waits for the next records. It gives `None` once the partition is revoked or the consumer is closed,
    /// so mark before asking. Cancelling it loses nothing.
    pub async fn next_records(&mut self) -> Result<Option<Records>, Error> {
        self.taker.give_way().await;
        poll_fn(|cx| self.poll_records(cx)).await
    }
}

impl ShareConsumer {
    /// Asks for records, and waits for them. It gives `None` once the consumer or its client is closed. After an error
    /// about one partition it can be called again.
    ///
    /// If it is cancelled, no more are asked for. Any that were on their way wait for the next call while their locks last.
    pub async fn next(&mut self) -> Result<Option<ShareBatch>, Error> {
        struct Asking<'a>(&'a mut ShareConsumer);
        impl Drop for Asking<'_> {
            fn drop(&mut self) {
                self.0.stop_asking();
            }
        }
        let asking = &mut Asking(self);
        poll_fn(|cx| asking.0.poll_next(cx)).await
    }
}

impl Taker {
    pub(crate) async fn give_way(&mut self) {
        if let Some(yielding) = self.yielding() {
            yielding.await;
        }
    }

    fn yielding(&mut self) -> Option<Yield> {
        must_yield(0, self.take_work()).then(|| self.host().yield_now())
    }
}

type Yield = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A consumer's records as a [`Stream`]. It goes on after an error, as the consumer does, and ends
/// when the client closes.
pub struct RecordStream {
    consumer: Consumer,
    progress: Progress,
    chunk: Box<dyn Iterator<Item = OwnedRecord> + Send>,
    lease: Lease,
    alerts: u64,
    yielding: Option<Yield>,
}

impl RecordStream {
    /// See [`Progress::mark`]. A revocation takes effect when the next record is asked for.
    pub fn mark(&self, mark: impl Into<Mark>) -> bool {
        self.progress.mark(mark)
    }

    /// See [`Consumer::progress`].
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// See [`Consumer::close`].
    pub fn close(&mut self) -> Pending<()> {
        self.consumer.close()
    }

    /// Waits for the next record. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<Result<OwnedRecord, Error>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }
}

impl Stream for RecordStream {
    type Item = Result<OwnedRecord, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let stream = self.get_mut();
        loop {
            let alerts = stream.progress.alerts();
            if std::mem::replace(&mut stream.alerts, alerts) != alerts
                && !stream.progress.is_reading_only(stream.lease)
            {
                stream.chunk = Box::new(std::iter::empty());
            }
            if let Some(record) = stream.chunk.next() {
                return Poll::Ready(Some(Ok(record)));
            }
            stream.yielding = stream.yielding.take().or_else(|| stream.consumer.taker.yielding());
            if let Some(yielding) = &mut stream.yielding {
                ready!(yielding.as_mut().poll(cx));
                stream.yielding = None;
            }
            match ready!(stream.consumer.poll_records(cx)) {
                Ok(Some(records)) => {
                    (stream.lease, stream.chunk) = (records.lease(), Box::new(records.into_owned()))
                }
                Ok(None) => return Poll::Ready(None),
                Err(error) => {
                    // An error that has ended the consumer would be given for ever.
                    stream.consumer.acknowledge_end();
                    return Poll::Ready(Some(Err(error)));
                }
            }
        }
    }
}

impl fmt::Debug for RecordStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RecordStream").field(&self.consumer).finish()
    }
}

impl ClientEvents {
    /// Waits for the next event. It gives `None` once the client has closed. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<ClientEvent> {
        poll_fn(|cx| self.poll_event(cx)).await
    }
}
