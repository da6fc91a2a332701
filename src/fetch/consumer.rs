//! The consumer's handle.

use std::fmt;
use std::task::{Context, Poll, ready};

use super::shared::{GroupRequest, Request};
use super::shelf::{Cursor, Mode, Notice, Shelf};
use super::{ConsumerEvent, Mark, Progress, Revocation, Start, Taker};
use crate::base::{Error, GroupOffsets, Pending, Place, TopicPartition, poll_now};
use crate::group::Subscription;
use crate::record::{Records, Watermarks};

/// Reads partitions, that its group gives it or that are assigned by hand. Each one's records come in order, with none left out or repeated.
///
/// An [`Error::Partition`] stops that partition alone, and is given once; go on calling for the
/// others. While brokers are down the consumer waits and retries, and
/// [`Client::events`](crate::Client::events) tells why.
///
/// ```
/// # use kafka_sansio::{Message, NewTopic};
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// # let client = kafka_sansio::tokio::connect(broker.bootstrap()).await?;
/// # client.create_topic(NewTopic::new("orders")).await?;
/// # client.producer().build()?.topic("orders").send(Message::new("tea")).await?;
/// let mut consumer = client.consumer().assign_all("orders").await?;
/// while let Some(records) = consumer.next_records().await? {
///     for record in &records {
///         println!("{}: {:?}", record.offset(), record.value());
///     }
/// #   break;
/// }
/// # client.close().await?; Ok(()) }
/// ```
pub struct Consumer {
    pub(crate) taker: Taker,
    place: Place,
}

impl Consumer {
    pub(super) fn new(taker: Taker) -> Self {
        Self { taker, place: Place::default() }
    }

    /// The next event, if one is waiting. Once the consumer is closed, it is [`Error::Closed`].
    pub fn try_next(&mut self) -> Result<Option<ConsumerEvent>, Error> {
        poll_now(|cx| self.poll_next(cx)).map(|event| event?.ok_or(Error::Closed)).transpose()
    }

    /// The next event, or `None` once the consumer or its client is closed.
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<ConsumerEvent>, Error>> {
        let Taker { shared, decoding, .. } = &mut self.taker;
        loop {
            let mut shelf = shared.shelf();
            shelf.active = true;
            if let Some(ended) = &shelf.ended {
                return Poll::Ready(ended.clone().map(|()| None));
            }
            if let Some(notice) = shelf.notices.pop_front() {
                drop(shelf);
                // A consumer that has stalled joins again once it has been told so.
                shared.surroundings.signal.raise();
                return Poll::Ready(Ok(Some(match notice {
                    Notice::Assigned(partitions) => ConsumerEvent::Assigned(partitions),
                    Notice::Revoking(held) => ConsumerEvent::Revoking(Revocation::new(shared.clone(), held)),
                    Notice::Lost(held) => {
                        ConsumerEvent::Lost(Revocation::new(shared.clone(), held).partitions().to_vec())
                    }
                    Notice::Fault(error) => return Poll::Ready(Err(error)),
                })));
            }
            let has_room = shelf.tracking_room > 0;
            let Some((slot, generation)) = shelf.order.pop_front_if(|_| has_room) else {
                shelf.waiters.register(&mut self.place, cx);
                return Poll::Pending;
            };
            if shelf.cursors[slot].generation == generation
                && let Some(event) = decoding.take(shared, shelf, slot)?
            {
                return Poll::Ready(Ok(Some(event)));
            }
        }
    }

    pub(crate) fn poll_records(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Records>, Error>> {
        loop {
            match ready!(self.poll_next(cx))? {
                Some(ConsumerEvent::Records(records)) => return Poll::Ready(Ok(Some(records))),
                Some(_) => {}
                None => return Poll::Ready(Ok(None)),
            }
        }
    }

    /// Says that a partition is done with up to a point, which is then committed in time. See
    /// [`Progress::mark`].
    pub fn mark(&self, mark: impl Into<Mark>) -> bool {
        self.progress().mark(mark)
    }

    /// Commits everything that is marked, now.
    pub fn commit(&self) -> Pending<()> {
        self.progress().commit()
    }

    /// See [`Progress::offsets`].
    pub fn offsets(&self, marks: impl IntoIterator<Item = impl Into<Mark>>) -> Result<GroupOffsets, Error> {
        self.progress().offsets(marks)
    }

    /// A handle for marks, acknowledgements, commits and lag, which other tasks can have.
    pub fn progress(&self) -> Progress {
        Progress(self.taker.shared.clone())
    }

    /// Joins the group, or changes the topics that it is asked for. It ends when they are known to exist;
    /// partitions come later, by [`ConsumerEvent::Assigned`].
    pub fn subscribe(&mut self, topics: impl IntoIterator<Item = impl AsRef<str>>) -> Pending<()> {
        self.taker.shared.begin(|shared, then| shared.subscribe(Subscription::of_names(topics), then))
    }

    /// As [`subscribe`](Self::subscribe), for every topic whose whole name matches a regular expression,
    /// but for Kafka's internal ones. New ones are found within
    /// [`metadata_max_age`](crate::Config::metadata_max_age).
    pub fn subscribe_pattern(&mut self, pattern: &str) -> Pending<()> {
        self.taker.shared.begin(|shared, then| shared.subscribe(Subscription::of_pattern(pattern), then))
    }

    /// Commits the marks, gives up every partition with no event, and leaves the group.
    pub fn unsubscribe(&mut self) -> Pending<()> {
        self.taker.shared.begin(|shared, then| {
            let halt = |shelf: &mut Shelf| {
                shared.check_group()?;
                if shelf.subscription.take().is_some() {
                    Vec::from_iter(shelf.assigned())
                        .into_iter()
                        .for_each(|slot| shelf.halt(slot, Mode::Revoking));
                }
                Ok(())
            };
            shared.ask(then, halt, |(), then| Request::Group(GroupRequest::Unsubscribe(then)));
        })
    }

    /// What it is subscribed to.
    pub fn subscription(&self) -> Option<Subscription> {
        self.taker.shared.shelf().subscription.clone()
    }

    /// Adds a partition, or seeks if it is assigned already. It ends when the offset is known.
    pub fn assign(&mut self, partition: impl Into<TopicPartition>, start: Start) -> Pending<()> {
        self.taker.shared.begin(|shared, then| shared.assign(vec![partition.into()], start, false, then))
    }

    /// Adds all of a topic's partitions that are not assigned yet, and any that it gets later. It
    /// ends when their offsets are known.
    pub fn assign_all(&mut self, topic: impl AsRef<str>, start: Start) -> Pending<()> {
        self.taker.shared.begin(|shared, then| shared.assign_all(topic.as_ref(), start, false, then))
    }

    /// Stops reading a partition that was assigned by hand. Nothing more of it is handed over. Its mark
    /// goes with the next commit.
    pub fn unassign(&mut self, partition: impl Into<TopicPartition>) -> Result<(), Error> {
        let partition = partition.into();
        self.taker.shared.change(|shelf| {
            let slot = shelf.slot(&partition)?;
            shelf.check_unsubscribed().map(|()| shelf.end_lease(slot))
        })
    }

    /// The assigned partitions, in order. It leaves out those that are being revoked.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        self.progress().assignment()
    }

    /// Moves a partition's position, and starts it again if an error had stopped it. Nothing from
    /// the old position is handed over after this call. It ends when the offset is known.
    pub fn seek(&mut self, partition: impl Into<TopicPartition>, to: Start) -> Pending<()> {
        let partition = partition.into();
        self.taker.shared.seek(|shelf| shelf.slot(&partition), to)
    }

    /// The offset that the partition's next record will have, at the least. It is `None` if the
    /// partition is not assigned, or its start has not been looked up yet.
    pub fn position(&self, partition: impl Into<TopicPartition>) -> Option<i64> {
        self.read(partition.into(), Cursor::offset)
    }

    /// The ends of the partition's log at the last fetch. [`Client::watermarks`](crate::Client::watermarks)
    /// asks the broker.
    pub fn watermarks(&self, partition: impl Into<TopicPartition>) -> Option<Watermarks> {
        self.read(partition.into(), |cursor| cursor.watermarks)
    }

    /// Holds a partition back until it is resumed. What was fetched ahead for it is dropped, so that
    /// it takes none of the budget, and is fetched again later.
    pub fn pause(&mut self, partition: impl Into<TopicPartition>) -> Result<(), Error> {
        self.set_paused(partition.into(), true)
    }

    /// Goes on from where a paused partition stands. It does nothing to one that is not paused.
    pub fn resume(&mut self, partition: impl Into<TopicPartition>) -> Result<(), Error> {
        self.set_paused(partition.into(), false)
    }

    /// How much of the [budget](crate::ConsumerBuilder::buffer_bytes) is filled.
    pub fn buffered_bytes(&self) -> usize {
        self.taker.shared.shelf().buffered
    }

    /// Stops reading, commits the marks, leaves the group, and frees the brokers' fetch sessions, within
    /// [`close_timeout`](crate::Config::close_timeout). It fails if the commit does. Dropping the consumer
    /// does the same in the background.
    pub fn close(&mut self) -> Pending<()> {
        self.taker.shared.close()
    }

    /// Makes a consumer that an error has ended give `None` from now on.
    pub(crate) fn acknowledge_end(&mut self) {
        self.taker.shared.shelf().ended.iter_mut().for_each(|ended| *ended = Ok(()));
    }

    fn read<T>(&self, partition: TopicPartition, read: impl FnOnce(&Cursor) -> Option<T>) -> Option<T> {
        let shelf = self.taker.shared.shelf();
        read(&shelf.cursors[shelf.slot(&partition).ok()?])
    }

    fn set_paused(&mut self, partition: TopicPartition, paused: bool) -> Result<(), Error> {
        self.taker.shared.change(|shelf| {
            let slot = shelf.slot(&partition)?;
            if shelf.cursors[slot].paused != paused {
                shelf.restart(slot).paused = paused;
            }
            Ok(())
        })
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Consumer").field(&self.taker.shared.settings).finish()
    }
}
