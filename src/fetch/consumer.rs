//! The consumer's handle.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::Start;
use super::shelf::{Cursor, Item, Mode, Request, Shared, Shelf, Slot, Then};
use crate::base::{Error, Host, PartitionProblem, Pending, Place, Tether, TopicPartition, pending, poll_now};
use crate::record::{Decoder, Records, Watermarks};

/// What a consumer gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ConsumerEvent {
    /// The next records of one partition.
    Records(Records),
    /// Everything that a partition held at the last fetch has been handed over. It comes each time
    /// that the consumer catches up.
    End {
        /// The partition.
        partition: TopicPartition,
        /// The offset that its next record will have.
        offset: i64,
    },
}

/// Reads partitions. Each one's records come in order, with none left out or repeated.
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
    pub(super) shared: Arc<Shared>,
    decoder: Decoder,
    place: Place,
    /// The bytes decoded since an async caller last looked.
    work: usize,
    _tether: Arc<Tether>,
}

impl Consumer {
    pub(super) fn new(shared: Arc<Shared>, tether: Arc<Tether>) -> Self {
        Self {
            decoder: Decoder::new(shared.settings.max_inflated_bytes),
            shared,
            place: Place::default(),
            work: 0,
            _tether: tether,
        }
    }

    /// The next event, if one is waiting. Once the consumer is closed, it is [`Error::Closed`].
    pub fn try_next(&mut self) -> Result<Option<ConsumerEvent>, Error> {
        poll_now(|cx| self.poll_next(cx)).map(|event| event?.ok_or(Error::Closed)).transpose()
    }

    /// The next event, or `None` once the consumer or its client is closed.
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<ConsumerEvent>, Error>> {
        loop {
            let mut shelf = self.shared.shelf();
            if let Some(ended) = &shelf.ended {
                return Poll::Ready(ended.clone().map(|()| None));
            }
            let Some(item) = shelf.items.pop_front() else {
                shelf.waiters.register(&mut self.place, cx);
                return Poll::Pending;
            };
            drop(shelf);
            if let Some(event) = self.hand_over(item)? {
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

    fn hand_over(&mut self, item: Item) -> Result<Option<ConsumerEvent>, Error> {
        let size = item.size();
        match item {
            Item::Data(slot, mut fetched) => {
                let chunk = self.decoder.next_chunk(&mut fetched);
                self.work = self.work.saturating_add(chunk.as_ref().map_or(0, Records::size));
                self.shared.change(|shelf| {
                    shelf.buffered -= size;
                    let records = chunk.map_err(|problem| stop(shelf, slot, problem))?;
                    shelf.cursors[slot].position = Start::Offset(fetched.position);
                    if !fetched.is_empty() && shelf.ended.is_none() {
                        let rest = Item::Data(slot, fetched);
                        shelf.buffered += rest.size();
                        shelf.items.push_front(rest);
                    }
                    Ok((!records.is_empty()).then_some(ConsumerEvent::Records(records)))
                })
            }
            Item::End(slot, offset) => Ok(Some(ConsumerEvent::End {
                partition: self.shared.shelf().cursors[slot].partition.clone(),
                offset,
            })),
            Item::Moved(slot, offset, topic_id) => {
                let cursor = &mut self.shared.shelf().cursors[slot];
                (cursor.position, cursor.topic_id) = (Start::Offset(offset), topic_id);
                Ok(None)
            }
            Item::Problem(slot, problem) => Err(self.shared.change(|shelf| stop(shelf, slot, problem))),
            Item::Fault(error) => Err(error),
        }
    }

    /// Adds a partition, or seeks if it is assigned already. It ends when the offset is known.
    pub fn assign(&mut self, partition: impl Into<TopicPartition>, start: Start) -> Pending<()> {
        self.begin(|shared, then| shared.assign(vec![(partition.into(), start)], then))
    }

    /// Adds all of a topic's partitions that are not assigned yet, and any that it gets later. It
    /// ends when their offsets are known.
    pub fn assign_all(&mut self, topic: impl AsRef<str>, start: Start) -> Pending<()> {
        self.begin(|shared, then| shared.assign_all(topic.as_ref(), start, then))
    }

    /// Stops reading a partition. Nothing more of it is handed over.
    pub fn unassign(&mut self, partition: impl Into<TopicPartition>) -> Result<(), Error> {
        let partition = partition.into();
        self.shared
            .change(|shelf| shelf.slot(&partition).map(|slot| shelf.restart(slot).mode = Mode::Unassigned))
    }

    /// The assigned partitions, in order.
    pub fn assignment(&self) -> Vec<TopicPartition> {
        let shelf = self.shared.shelf();
        shelf.slots.keys().filter(|partition| shelf.slot(partition).is_ok()).cloned().collect()
    }

    /// Moves a partition's position, and starts it again if an error had stopped it. Nothing from
    /// the old position is handed over after this call. It ends when the offset is known.
    pub fn seek(&mut self, partition: impl Into<TopicPartition>, to: Start) -> Pending<()> {
        let partition = partition.into();
        let slot = self.shared.shelf().slot(&partition);
        slot.map_or_else(|error| Pending::ready(Err(error)), |_| self.assign(partition, to))
    }

    /// The offset that the partition's next record will have, at the least. It is `None` if the
    /// partition is not assigned, or its start has not been looked up yet.
    pub fn position(&self, partition: impl Into<TopicPartition>) -> Option<i64> {
        self.read(partition.into(), |cursor| {
            if let Start::Offset(offset) = cursor.position { Some(offset) } else { None }
        })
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
        self.shared.shelf().buffered
    }

    /// Stops reading, and frees the brokers' fetch sessions. Dropping the consumer does the same in
    /// the background.
    pub fn close(&mut self) -> Pending<()> {
        if self.shared.shelf().ended.is_some() {
            return Pending::ready(Ok(()));
        }
        self.begin(|shared, then| {
            shared.ask(then, |shelf, then| {
                shelf.end(Ok(()));
                Request::Close(then)
            });
        })
    }

    pub(crate) fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.work)
    }

    /// Makes a consumer that an error has ended give `None` from now on.
    pub(crate) fn acknowledge_end(&mut self) {
        self.shared.shelf().ended.iter_mut().for_each(|ended| *ended = Ok(()));
    }

    pub(crate) fn host(&self) -> &dyn Host {
        &*self.shared.surroundings.host
    }

    fn begin(&self, begin: impl FnOnce(&Shared, Then)) -> Pending<()> {
        let (reply, done) = pending();
        begin(&self.shared, Then::new(reply, ()));
        done
    }

    fn read<T>(&self, partition: TopicPartition, read: impl FnOnce(&Cursor) -> Option<T>) -> Option<T> {
        let shelf = self.shared.shelf();
        read(&shelf.cursors[shelf.slot(&partition).ok()?])
    }

    fn set_paused(&mut self, partition: TopicPartition, paused: bool) -> Result<(), Error> {
        self.shared.change(|shelf| {
            let slot = shelf.slot(&partition)?;
            if shelf.cursors[slot].paused != paused {
                shelf.restart(slot).paused = paused;
            }
            Ok(())
        })
    }
}

fn stop(shelf: &mut Shelf, slot: Slot, problem: PartitionProblem) -> Error {
    let cursor = shelf.restart(slot);
    cursor.mode = Mode::Stopped;
    Error::Partition { partition: cursor.partition.clone(), problem: Arc::new(problem) }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Consumer").field(&self.shared.settings).finish()
    }
}
