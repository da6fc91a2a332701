//! Sending, with waiting.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::must_yield;
use crate::base::{Error, Place};
use crate::engine::{Appended, Partition};
use crate::produce::{Delivery, Refusal, SendError, Stored, Topic};
use crate::record::Message;
use crate::runtimes::driver::with_own_turns;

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
        let sending = self.begin_sending();
        let sent = async { self.enqueue_with_ticket(message).await?.await };
        if sending.is_alone { with_own_turns(sent).await } else { sent.await }
    }

    /// Queues a message, waiting only for room in the buffer and for the topic to be found.
    ///
    /// The next [flush](crate::Producer::flush) or close reports any failure.
    ///
    /// If this fails or is cancelled, nothing has been queued.
    #[inline]
    pub fn enqueue<'a>(
        &'a self,
        message: Message<'a>,
    ) -> impl Future<Output = Result<(), Error>> + Send + 'a {
        Enqueue {
            topic: self,
            message,
            offer: |topic: &Self, message: &Message<'_>| topic.offer_at(message, None),
            waiting: None,
        }
    }

    /// As [`enqueue`](Self::enqueue), and gives a ticket for the record's own result.
    #[inline]
    pub fn enqueue_with_ticket<'a>(
        &'a self,
        message: Message<'a>,
    ) -> impl Future<Output = Result<Delivery, Error>> + Send + 'a {
        Enqueue { topic: self, message, offer: Self::offer_one, waiting: None }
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
            let timestamp = *now.get_or_insert_with(|| self.host().unix_millis());
            let offered = match must_yield(1, message.size()) {
                true => Err(None),
                false => self.offer_at(&message, Some(timestamp)).map_err(Some),
            };
            if let Err(refusal) = offered {
                self.offer_until_taken(refusal, || self.offer_at(&message, None)).await?;
                now = None;
            }
            count += 1;
            now = now.filter(|_| count % RECORDS_PER_CLOCK != 0);
        }
        Ok(count)
    }

    /// `refusal` is the answer to an offer that has been made already. If none has, other tasks go first.
    async fn offer_until_taken<T>(
        &self,
        mut refusal: Option<Refusal>,
        mut offer: impl FnMut() -> Result<T, Refusal>,
    ) -> Result<T, Error> {
        let (mut place, check) = (Place::default(), self.transaction_check());
        let mut offer = || check().map_err(Refusal::from).and_then(|()| offer());
        loop {
            let offered = match refusal {
                None => {
                    self.host().yield_now().await;
                    offer()
                }
                Some(Refusal::Failed(error)) => return Err(*error),
                Some(Refusal::Unknown(partition)) => match self.find(partition).await {
                    Ok(()) => offer(),
                    Err(error) => return check().and_then(|()| Err(self.spoil(error))),
                },
                Some(Refusal::Full) => poll_fn(|cx| self.poll_offer(&mut place, cx, &mut offer)).await,
            };
            match offered {
                Ok(taken) => return Ok(taken),
                Err(again) => refusal = Some(again),
            }
        }
    }
}

/// Written by hand, because an `async fn` copies its message on the way in, at a tenth of a small
/// record's whole cost.
struct Enqueue<'a, F, T> {
    topic: &'a Topic,
    message: Message<'a>,
    offer: F,
    waiting: Option<Waiting<'a, T>>,
}

type Waiting<'a, T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send + 'a>>;

impl<'a, F, T> Future for Enqueue<'a, F, T>
where
    F: Fn(&Topic, &Message<'_>) -> Result<T, Refusal> + Copy + Send + Sync + Unpin + 'a,
    T: Send + 'a,
{
    type Output = Result<T, Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { topic, message, offer, waiting } = self.get_mut();
        if let Some(waiting) = waiting {
            return waiting.as_mut().poll(cx);
        }
        let refusal = match (!must_yield(1, message.size())).then(|| offer(topic, message)) {
            Some(Ok(taken)) => return Poll::Ready(Ok(taken)),
            refused => refused.and_then(Result::err),
        };
        let (topic, offer, message) = (*topic, *offer, std::mem::replace(message, Message::null()));
        let slowly = async move { topic.offer_until_taken(refusal, || offer(topic, &message)).await };
        waiting.insert(Box::pin(slowly)).as_mut().poll(cx)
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
        match self.offer(&mut batch) {
            Ok(ticket) => ticket.await,
            Err(refusal) => {
                self.topic.offer_until_taken(Some(refusal), || self.offer(&mut batch)).await?.await
            }
        }
    }
}
