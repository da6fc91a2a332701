//! What a consumer's handle and its fetcher share: each partition's position, and what has been fetched.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use super::Start;
use super::settings::Settings;
use crate::base::{
    Error, PartitionProblem, Reply, Surroundings, TopicPartition, Uuid, WaitList, check_topic_name, lock,
};
use crate::record::{Fetched, Watermarks};

/// About what an item takes besides its bytes, so that many tiny ones stay within the budget too.
const ITEM_OVERHEAD: usize = 512;

/// A partition's number in one consumer. It keeps it for good.
pub(super) type Slot = usize;

pub(super) struct Shared {
    pub settings: Settings,
    pub surroundings: Surroundings,
    shelf: Mutex<Shelf>,
}

#[derive(Default)]
pub(super) struct Shelf {
    pub cursors: Vec<Cursor>,
    pub slots: BTreeMap<TopicPartition, Slot>,
    /// In the order of arrival, which is what makes it fair.
    pub items: VecDeque<Item>,
    /// The bytes in `items`, and in the one that the handle is decoding.
    pub buffered: usize,
    /// The fetcher is to be woken when no more than this is buffered.
    pub wake_at: Option<usize>,
    /// Cursors that the fetcher has not seen in their present generation.
    pub changed: Vec<Slot>,
    pub requests: Vec<Request>,
    pub waiters: WaitList,
    /// Set once the consumer has closed, or been cut off by an error.
    pub ended: Option<Result<(), Error>>,
}

pub(super) struct Cursor {
    pub partition: TopicPartition,
    pub generation: u64,
    /// The next offset to hand over, once that is known.
    pub position: Start,
    /// The topic that the position is in. It is zero after a seek, until the fetcher has looked.
    pub topic_id: Uuid,
    /// Whether the position was set by a seek that the fetcher has not acted on yet.
    pub sought: bool,
    pub mode: Mode,
    pub paused: bool,
    pub watermarks: Option<Watermarks>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Assigned,
    /// Its error has been reported, and it waits for a seek.
    Stopped,
    Unassigned,
}

pub(super) enum Item {
    Data(Slot, Box<Fetched>),
    End(Slot, i64),
    /// The position moves by the out-of-range policy, after the records before this.
    Moved(Slot, i64, Uuid),
    Problem(Slot, PartitionProblem),
    /// A broker cannot be used, for a reason that will not go away by itself.
    Fault(Error),
}

pub(super) enum Request {
    /// Answer when these partitions have their positions.
    Locate {
        slots: Vec<Slot>,
        then: Then,
    },
    Follow {
        topic: Arc<str>,
        start: Start,
        then: Then,
    },
    Close(Then),
}

/// A reply whose value is ready, and waits only to hear whether all went well.
pub(super) struct Then(Box<dyn Conclusion>);

trait Conclusion: Send {
    fn send(self: Box<Self>, result: Result<(), Error>);
    fn is_abandoned(&self) -> bool;
}

impl<T: Send> Conclusion for (Reply<T>, T) {
    fn send(self: Box<Self>, result: Result<(), Error>) {
        let (reply, value) = *self;
        reply.send(result.map(|()| value));
    }

    fn is_abandoned(&self) -> bool {
        self.0.is_abandoned()
    }
}

impl Then {
    pub fn new<T: Send + 'static>(reply: Reply<T>, value: T) -> Self {
        Self(Box::new((reply, value)))
    }

    pub fn send(self, result: Result<(), Error>) {
        self.0.send(result);
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.is_abandoned()
    }
}

impl Shared {
    pub fn new(settings: Settings, surroundings: Surroundings) -> Arc<Self> {
        Arc::new(Self { settings, surroundings, shelf: Mutex::default() })
    }

    pub fn shelf(&self) -> MutexGuard<'_, Shelf> {
        lock(&self.shelf)
    }

    /// Changes the shelf from the handle's side, and wakes the fetcher if that concerns it.
    pub fn change<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> T {
        let mut shelf = self.shelf();
        let result = change(&mut shelf);
        let buffered = shelf.buffered;
        let has_room = shelf.wake_at.take_if(|level| buffered <= *level).is_some();
        let concerns_fetcher = has_room || !shelf.changed.is_empty() || !shelf.requests.is_empty();
        drop(shelf);
        if concerns_fetcher {
            self.surroundings.signal.raise();
        }
        result
    }

    /// Changes the shelf from the fetcher's side, and wakes the handle if there is something for it.
    pub fn supply<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> T {
        let mut shelf = self.shelf();
        let result = change(&mut shelf);
        if !shelf.waiters.is_empty() && (!shelf.items.is_empty() || shelf.ended.is_some()) {
            WaitList::wake(shelf, |shelf| &mut shelf.waiters);
        }
        result
    }

    /// Makes a request of the fetcher, unless the consumer has ended.
    pub fn ask(&self, then: Then, request: impl FnOnce(&mut Shelf, Then) -> Request) {
        let refused = self.change(|shelf| match shelf.ended.clone() {
            Some(ended) => Some((then, ended.err().unwrap_or(Error::Closed))),
            None => {
                let request = request(shelf, then);
                shelf.requests.push(request);
                None
            }
        });
        if let Some((then, error)) = refused {
            then.send(Err(error));
        }
    }

    pub fn assign(&self, partitions: Vec<(TopicPartition, Start)>, then: Then) {
        let checked = partitions.iter().try_for_each(|(partition, start)| {
            check_topic_name(&partition.topic)?;
            Error::require(partition.partition >= 0, "partition", "partitions are numbered from 0")?;
            start.check()
        });
        match checked {
            Err(error) => then.send(Err(error)),
            Ok(()) => self.ask(then, |shelf, then| {
                let slots =
                    partitions.into_iter().map(|(partition, start)| shelf.assign(partition, start)).collect();
                Request::Locate { slots, then }
            }),
        }
    }

    pub fn assign_all(&self, topic: &str, start: Start, then: Then) {
        match check_topic_name(topic).and(start.check()) {
            Err(error) => then.send(Err(error)),
            Ok(()) => self.ask(then, |_, then| Request::Follow { topic: topic.into(), start, then }),
        }
    }
}

impl Shelf {
    /// Assigns a partition, or moves it if it is assigned already.
    pub fn assign(&mut self, partition: TopicPartition, start: Start) -> Slot {
        let slot = *self.slots.entry(partition).or_insert_with_key(|partition| {
            let (partition, topic_id, mode) = (partition.clone(), Uuid::ZERO, Mode::Unassigned);
            self.cursors.push(Cursor {
                partition,
                generation: 0,
                position: start,
                topic_id,
                mode,
                sought: true,
                paused: false,
                watermarks: None,
            });
            self.cursors.len() - 1
        });
        let cursor = self.restart(slot);
        cursor.paused &= cursor.mode != Mode::Unassigned;
        (cursor.position, cursor.topic_id, cursor.sought, cursor.mode) =
            (start, Uuid::ZERO, true, Mode::Assigned);
        slot
    }

    pub fn slot(&self, partition: &TopicPartition) -> Result<Slot, Error> {
        let slot =
            self.slots.get(partition).copied().filter(|slot| self.cursors[*slot].mode != Mode::Unassigned);
        slot.ok_or_else(|| Error::NotAssigned(partition.clone()))
    }

    /// Whether a partition is not assigned, or was stopped before it had a position.
    pub fn is_unread(&self, partition: &TopicPartition) -> bool {
        let Ok(slot) = self.slot(partition) else { return true };
        let is_stopping =
            || self.items.iter().any(|item| matches!(item, Item::Problem(stopped, _) if *stopped == slot));
        self.cursors[slot].sought && (self.cursors[slot].mode == Mode::Stopped || is_stopping())
    }

    /// Starts a new generation of a partition, and drops what was fetched for it.
    pub fn restart(&mut self, slot: Slot) -> &mut Cursor {
        let before = self.buffered;
        let cursor = &mut self.cursors[slot];
        self.items.retain(|item| {
            // A move back is not found again by fetching, since the new log has been read from there.
            if let (Item::Moved(moved, to, id), Start::Offset(position)) = (item, cursor.position)
                && *moved == slot
                && *id == cursor.topic_id
            {
                cursor.position = Start::Offset(position.min(*to));
            }
            self.buffered -= if item.slot() == Some(slot) { item.size() } else { 0 };
            item.slot() != Some(slot)
        });
        // What is left must not keep alive the frames whose bytes have just left the count.
        self.items.iter_mut().filter(|_| self.buffered < before).for_each(Item::detach);
        self.changed.push(slot);
        self.cursors[slot].generation += 1;
        &mut self.cursors[slot]
    }

    /// Adds an item, unless its partition has moved on from `generation`.
    pub fn push(&mut self, generation: u64, item: Item) {
        if self.ended.is_none() && item.slot().is_none_or(|slot| self.cursors[slot].generation == generation)
        {
            self.buffered += item.size();
            self.items.push_back(item);
        }
    }

    /// The first ending stands.
    pub fn end(&mut self, result: Result<(), Error>) {
        self.ended.get_or_insert(result);
        self.buffered -= self.items.drain(..).map(|item| item.size()).sum::<usize>();
    }
}

impl Item {
    fn slot(&self) -> Option<Slot> {
        match self {
            Self::Data(slot, _) | Self::End(slot, _) | Self::Moved(slot, ..) | Self::Problem(slot, _) => {
                Some(*slot)
            }
            Self::Fault(_) => None,
        }
    }

    pub fn detach(&mut self) {
        if let Self::Data(_, fetched) = self {
            fetched.detach();
        }
    }

    pub fn size(&self) -> usize {
        if let Self::Data(_, fetched) = self { fetched.len() + ITEM_OVERHEAD } else { 0 }
    }
}
