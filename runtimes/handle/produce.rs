//! Sending, with waiting.

use std::future::poll_fn;

use super::must_yield;
use crate::base::{Error, Place};
use crate::engine::{Appended, Partition};
use crate::produce::{Delivery, Refusal, SendError, Stored, Topic};
use crate::record::Message;

/// In bulk, this many records share one reading of the clock.
const RECORDS_PER_CLOCK: usize = 64;

impl Topic {
    /// Sends a message, and waits until it is stored.
    ///
    /// One record at a time is one round trip each. To send many, use [`enqueue`](Self::enqueue) and
    /// then flush, or send from many tasks at once.
    ///
    /// If this is cancelled, the message may have been queued, and is then sent all the same.
    pub async fn send(&self, message: Message<'_>) -> Result<Stored, SendError> {
        self.enqueue(message).await?.await
    }

    /// Queues a message, waiting only for room in the buffer and for the topic to be found.
    ///
    /// Await the ticket for the record's own result, or drop it and let the next
    /// [flush](crate::Producer::flush) or close report any failure.
    ///
    /// If this fails or is cancelled, nothing has been queued.
    #[inline]
    pub async fn enqueue(&self, message: Message<'_>) -> Result<Delivery, Error> {
        if must_yield(1, message.size()) {
            self.host().yield_now().await;
        }
        match self.offer_one(&message) {
            Ok(ticket) => Ok(ticket),
            Err(refusal) => Box::pin(self.offer_until_taken(refusal, || self.offer_one(&message))).await,
        }
    }

    /// Queues messages in order, with no tickets, and returns how many there were. The next
    /// [flush](crate::Producer::flush) or close reports any failure.
    ///
    /// If this fails or is cancelled, the messages before the last one taken from the iterator have
    /// been queued.
    pub async fn enqueue_all<'a>(
        &self,
        messages: impl IntoIterator<Item = Message<'a>>,
    ) -> Result<usize, Error> {
        let (mut count, mut now) = (0, None);
        for message in messages {
            if must_yield(1, message.size()) {
                self.host().yield_now().await;
                now = None;
            }
            let timestamp = *now.get_or_insert_with(|| self.host().unix_millis());
            if let Err(refusal) = self.offer_at(&message, Some(timestamp)) {
                self.offer_until_taken(refusal, || self.offer_at(&message, None)).await?;
                now = None;
            }
            count += 1;
            now = now.filter(|_| count % RECORDS_PER_CLOCK != 0);
        }
        Ok(count)
    }

    async fn offer_until_taken<T>(
        &self,
        mut refusal: Refusal,
        mut offer: impl FnMut() -> Result<T, Refusal>,
    ) -> Result<T, Error> {
        let mut place = Place::default();
        loop {
            match refusal {
                Refusal::Failed(error) => return Err(*error),
                Refusal::Unknown(partition) => self.find(partition).await?,
                Refusal::Full => {}
            }
            refusal = match poll_fn(|cx| self.poll_offer(&mut place, cx, &mut offer)).await {
                Ok(taken) => return Ok(taken),
                Err(refusal) => refusal,
            };
        }
    }
}

impl Partition {
    /// Appends messages as one batch, and waits until it is stored. They get consecutive offsets,
    /// and are stored all together or not at all. A message's own partition is ignored.
    ///
    /// If this is cancelled, the batch may have been queued, and is then sent all the same.
    pub async fn append<'a>(
        &self,
        messages: impl IntoIterator<Item = Message<'a>>,
    ) -> Result<Appended, SendError> {
        let mut batch = self.topic.encode_whole(messages)?;
        let ticket = match self.offer(&mut batch) {
            Ok(ticket) => ticket,
            Err(refusal) => self.topic.offer_until_taken(refusal, || self.offer(&mut batch)).await?,
        };
        ticket.await
    }
}
