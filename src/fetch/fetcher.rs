//! The engine's side of a consumer.
//!
//! ```text
//! a partition:  Idle ──▶ Unlocated ──▶ Locating ──▶ Fetching ◀──▶ Waiting (after an error)
//!                            ▲──────── out of range ────┘
//! ```
//!
//! [`locate`](super::locate) finds offsets, and [`answers`](super::answers) reads fetch responses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::Start;
use super::epochs::Epochs;
use super::locate::{Goal, Locator};
use super::session::{Entry, Session};
use super::shelf::{Item, Mode, Request, Shared, Slot, Then};
use crate::base::{
    Alarm, Branch, Error, Instant, NodeId, PartitionProblem, Pending, Tether, TopicPartition, Uuid,
};
use crate::cluster::{Cluster, Leader, Router, Watch};
use crate::conn::{Answer, Purpose, Route, Terms};
use crate::record::Watermarks;
use crate::wire::fetch::FetchResponse;

/// A broker drops an unused session by itself, so closing waits no longer than this to free them.
const FAREWELL: Duration = Duration::from_millis(500);

/// A partition may fill this much of a response, or this many of the largest batch seen if that is
/// more. The limit keeps partitions taking turns; each time it cuts, the cut batch is wasted.
const PARTITION_BYTES: usize = 1 << 20;
const PARTITION_BATCHES: usize = 8;

pub(crate) struct Fetcher {
    pub(super) shared: Arc<Shared>,
    pub(super) readers: Vec<Reader>,
    pub(super) topics: BTreeMap<Arc<str>, TopicState>,
    pub(super) names: BTreeMap<Uuid, Arc<str>>,
    pub(super) sessions: BTreeMap<NodeId, Session>,
    pub(super) locator: Locator,
    /// Partitions that are backing off, by when they may go on.
    pub(super) retries: BTreeSet<(Instant, Slot)>,
    /// Partitions that read from a follower, by when they are to ask their leader again.
    pub(super) leases: BTreeSet<(Instant, Slot)>,
    pub(super) largest_batch: usize,
    leaderless: BTreeSet<Slot>,
    purpose: Option<Purpose>,
    handle: Weak<Tether>,
    metadata_version: u64,
    closing: Option<Closing>,
    closers: Vec<Then>,
}

pub(super) struct TopicState {
    pub watch: Watch,
    pub slots: BTreeMap<i32, Slot>,
    /// For a topic that is read whole, the number of partitions that have been assigned.
    pub followed: Option<usize>,
}

pub(super) struct Reader {
    pub partition: TopicPartition,
    pub generation: u64,
    pub state: State,
    pub paused: bool,
    pub topic_id: Uuid,
    pub leader: Leader,
    /// The follower that the leader has sent us to (KIP-392).
    pub follower: Option<NodeId>,
    pub epochs: Epochs,
    /// The session that it is in.
    pub session: Option<NodeId>,
    pub failures: u32,
    /// It started at the beginning and has had no data, so retention can take nothing that it owes.
    pub at_beginning: bool,
    /// As last heard. A session repeats them only when they change.
    pub watermarks: Option<Watermarks>,
    pub announced_end: Option<i64>,
}

pub(super) enum State {
    Idle,
    Unlocated(Goal),
    Locating,
    Fetching(i64),
    Waiting(i64),
}

struct Closing {
    deadline: Instant,
    farewells: Vec<Pending<Answer<FetchResponse>>>,
}

impl Fetcher {
    pub(super) fn new(shared: Arc<Shared>, handle: Weak<Tether>) -> Self {
        Self {
            shared,
            handle,
            readers: Vec::new(),
            topics: BTreeMap::new(),
            names: BTreeMap::new(),
            sessions: BTreeMap::new(),
            locator: Locator::default(),
            retries: BTreeSet::new(),
            leases: BTreeSet::new(),
            largest_batch: 0,
            leaderless: BTreeSet::new(),
            purpose: None,
            metadata_version: 0,
            closing: None,
            closers: Vec::new(),
        }
    }

    /// Takes a turn. Returns whether the consumer has closed, and is ready for [`finish`](Self::finish).
    pub(crate) fn step(&mut self, cluster: &mut Cluster, router: &mut Router, alarm: &mut Alarm) -> bool {
        let purpose = *self.purpose.get_or_insert_with(|| cluster.new_reader());
        if self.read_shelf(cluster, alarm.now) || self.handle.strong_count() == 0 {
            return self.step_closing(purpose, cluster, alarm);
        }
        self.follow_metadata(cluster, alarm.now);
        self.take_answers(cluster, alarm);
        self.locate(cluster, router, alarm);
        self.end_waits(cluster, alarm);
        self.send_fetches(purpose, cluster, alarm);
        if !self.leaderless.is_empty() {
            cluster.need_metadata();
        }
        false
    }

    /// Makes the consumer give no more. It then frees its sessions.
    pub(crate) fn close(&mut self) {
        self.shared.supply(|shelf| shelf.end(Ok(())));
    }

    /// Ends the consumer, with `error` if it is cut short.
    pub(crate) fn finish(mut self, error: Option<&Error>) {
        self.end(error.cloned().unwrap_or(Error::Closed));
    }

    fn end(&mut self, error: Error) {
        let requests = self.shared.supply(|shelf| {
            shelf.end(Err(error.clone()));
            std::mem::take(&mut shelf.requests)
        });
        for request in requests {
            match request {
                Request::Locate { then, .. } | Request::Follow { then, .. } => then.send(Err(error.clone())),
                Request::Close(then) => self.closers.push(then),
            }
        }
        self.locator.abandon(&error);
        self.closers.drain(..).for_each(|then| then.send(Ok(())));
    }

    /// Takes in what the handle has changed and asked for. Returns whether the consumer has ended.
    pub(super) fn read_shelf(&mut self, cluster: &mut Cluster, now: Instant) -> bool {
        let shared = self.shared.clone();
        let mut shelf = shared.shelf();
        let (changed, requests) = (std::mem::take(&mut shelf.changed), std::mem::take(&mut shelf.requests));
        for slot in changed.iter().copied() {
            let cursor = &shelf.cursors[slot];
            // A pause keeps the position, and a seek does not.
            let mut epochs = self.readers.get(slot).map(|old| old.epochs.clone()).unwrap_or_default();
            epochs.rewind(if let (Start::Offset(offset), false) = (cursor.position, cursor.sought) {
                offset
            } else {
                0
            });
            let reader = Reader {
                epochs,
                follower: None,
                partition: cursor.partition.clone(),
                generation: cursor.generation,
                state: if cursor.mode == Mode::Assigned {
                    State::Unlocated(Goal::Start(cursor.position))
                } else {
                    State::Idle
                },
                paused: cursor.paused,
                topic_id: cursor.topic_id,
                leader: Leader::NONE,
                session: self.readers.get(slot).and_then(|old| old.session),
                failures: 0,
                at_beginning: false,
                watermarks: self.readers.get(slot).and_then(|old| old.watermarks),
                announced_end: None,
            };
            self.topic(&cursor.partition.topic, cluster).slots.insert(cursor.partition.partition, slot);
            match self.readers.get_mut(slot) {
                Some(old) => *old = reader,
                None => self.readers.push(reader),
            }
        }
        let ended = shelf.ended.is_some();
        drop(shelf);
        changed.into_iter().for_each(|slot| self.place(slot, now));
        for request in requests {
            match request {
                Request::Locate { slots, then } => self.locator.tell_when_located(slots, then),
                Request::Follow { topic, start, then } => {
                    self.locator.follow(cluster.metadata.watch(&topic), start, then, now)
                }
                Request::Close(then) => self.closers.push(then),
            }
        }
        ended
    }

    pub(super) fn topic(&mut self, name: &Arc<str>, cluster: &mut Cluster) -> &mut TopicState {
        self.topics.entry(name.clone()).or_insert_with(|| {
            self.metadata_version = u64::MAX;
            TopicState { watch: cluster.metadata.watch(name), slots: BTreeMap::new(), followed: None }
        })
    }

    pub(super) fn set_state(&mut self, slot: Slot, state: State, now: Instant) {
        self.readers[slot].state = state;
        self.place(slot, now);
    }

    /// Puts a partition in the session and the lists that it now belongs in.
    pub(super) fn place(&mut self, slot: Slot, now: Instant) {
        let reader = &mut self.readers[slot];
        let fetching = matches!(reader.state, State::Fetching(_)) && !reader.paused;
        let session = reader.follower.or(reader.leader.node).filter(|_| fetching);
        let left = std::mem::replace(&mut reader.session, session).filter(|old| Some(*old) != session);
        if let Some(old) = left.and_then(|old| self.sessions.get_mut(&old)) {
            old.remove(slot);
        }
        if let Some(node) = session {
            self.sessions.entry(node).or_default().touch(slot);
        }
        if fetching && session.is_none() {
            self.leaderless.insert(slot);
        } else {
            self.leaderless.remove(&slot);
        }
        self.locator.set_unlocated(slot, matches!(reader.state, State::Unlocated(_)), now);
    }

    /// Stops a partition. The user hears of it after the records that came before.
    pub(super) fn stop(&mut self, slot: Slot, problem: PartitionProblem, now: Instant) {
        self.shared.supply(|shelf| shelf.push(self.readers[slot].generation, Item::Problem(slot, problem)));
        self.set_state(slot, State::Idle, now);
    }

    pub(super) fn follow_metadata(&mut self, cluster: &mut Cluster, now: Instant) {
        if cluster.metadata.version == std::mem::replace(&mut self.metadata_version, cluster.metadata.version)
        {
            return;
        }
        let changed = self
            .topics
            .iter_mut()
            .filter_map(|(name, topic)| cluster.metadata.has_changed(&mut topic.watch).then(|| name.clone()));
        for name in changed.collect::<Vec<_>>() {
            let topic = self.topic(&name, cluster);
            let view = cluster.metadata.view(&topic.watch);
            let (slots, gone) =
                (Vec::from_iter(topic.slots.values().copied()), cluster.metadata.gone(&topic.watch).cloned());
            let (id, count) = view.map_or((Uuid::ZERO, 0), |view| (view.id, view.leaders.len()));
            if let Some(followed) = topic.followed.filter(|followed| *followed < count) {
                topic.followed = Some(count);
                self.assign_missing(&name, followed..count, Start::Beginning);
            }
            self.names.insert(id, name);
            for slot in slots {
                self.follow_partition(slot, id, gone.as_ref(), cluster, now);
            }
        }
        self.read_shelf(cluster, now);
    }

    fn follow_partition(
        &mut self,
        slot: Slot,
        id: Uuid,
        gone: Option<&Error>,
        cluster: &Cluster,
        now: Instant,
    ) {
        let reader = &mut self.readers[slot];
        let (State::Fetching(offset) | State::Waiting(offset)) = reader.state else { return };
        let leader = cluster.metadata.leader(&reader.partition);
        if let Some(error) = gone {
            self.stop(slot, PartitionProblem::Failed(error.clone()), now);
        } else if reader.is_from_another_topic(id) {
            self.reset(slot, PartitionProblem::Recreated, now);
        } else if leader != std::mem::replace(&mut reader.leader, leader) || reader.topic_id < id {
            (reader.topic_id, reader.follower) = (reader.topic_id.max(id), None);
            self.set_state(slot, State::Fetching(offset), now);
        }
    }

    /// Assigns those of a topic's partitions that are not being read, and returns their slots.
    pub(super) fn assign_missing(
        &mut self,
        topic: &Arc<str>,
        partitions: std::ops::Range<usize>,
        start: Start,
    ) -> Vec<Slot> {
        let mut shelf = self.shared.shelf();
        let partitions = partitions.map(|partition| TopicPartition::new(topic.clone(), partition as i32));
        partitions
            .filter_map(|partition| shelf.is_unread(&partition).then(|| shelf.assign(partition, start)))
            .collect()
    }

    fn send_fetches(&mut self, purpose: Purpose, cluster: &mut Cluster, alarm: &mut Alarm) {
        let settings = &self.shared.settings;
        // Every broker can hold a fetch at once, so that idle ones cannot keep a busy one waiting.
        let brokers = self.sessions.values().filter(|session| session.is_in_use()).count();
        let max_bytes =
            settings.max_bytes.min(settings.buffer_bytes / (brokers + 1)).clamp(1, i32::MAX as usize);
        let partition_bytes =
            (self.largest_batch * PARTITION_BATCHES).next_power_of_two().max(PARTITION_BYTES);
        let mut reserved: usize = self.sessions.values().map(Session::reserved).sum();
        let mut due: Vec<_> = self.sessions.iter_mut().filter(|(_, session)| session.is_in_use()).collect();
        due.sort_by_key(|(_, session)| Reverse(alarm.now - session.sent_at));
        for (node, session) in due {
            let Some(route) = cluster.route_to(*node, purpose) else { continue };
            if session.in_flight.is_some() || !alarm.passed(session.retry_at) {
                continue;
            }
            let Some(level) = settings.buffer_bytes.max(brokers).checked_sub(reserved + max_bytes) else {
                return;
            };
            let mut shelf = self.shared.shelf();
            if shelf.buffered > level {
                shelf.wake_at = Some(level);
                drop(shelf);
                return cluster.surroundings.reached(Branch::PrefetchFull);
            }
            drop(shelf);
            let entry = |slot: Slot| Entry::of(&self.readers[slot], partition_bytes);
            session.fetch(route, settings, max_bytes, entry, cluster, alarm.now);
            reserved += max_bytes;
        }
    }

    /// A fetch may be waiting on each of our own connections, so sessions are freed over the shared ones.
    fn step_closing(&mut self, purpose: Purpose, cluster: &mut Cluster, alarm: &mut Alarm) -> bool {
        let closing = self.closing.get_or_insert_with(|| {
            cluster.connections.close(|route| route.purpose == purpose, |_| Error::Closed);
            let farewells = self.sessions.iter().filter_map(|(node, session)| {
                let address = cluster
                    .metadata
                    .address(*node)
                    .filter(|address| cluster.connections.failure(address).is_none())?;
                let route = Route { address: address.clone(), purpose: Purpose::Control };
                Some(cluster.connections.send(route, session.farewell()?, Terms::default()))
            });
            Closing { deadline: alarm.now + FAREWELL, farewells: farewells.collect() }
        });
        closing.farewells.retain_mut(|farewell| farewell.try_take().is_none());
        closing.farewells.is_empty() || alarm.passed(closing.deadline)
    }
}

impl Reader {
    pub fn is_from_another_topic(&self, id: Uuid) -> bool {
        self.topic_id != id && self.topic_id != Uuid::ZERO && id != Uuid::ZERO
    }
}

/// The handle must not be left waiting, however the fetcher goes.
impl Drop for Fetcher {
    fn drop(&mut self) {
        self.end(Error::Closed);
    }
}
