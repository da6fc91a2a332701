//! The engine's side of a consumer.
//!
//! ```text
//! a partition:  Idle ──▶ Loading (in a group) ──▶ Unlocated ──▶ Locating ──▶ Fetching ◀──▶ Waiting (after an error)
//!                                                     ▲──────── out of range ────┘
//! ```
//!
//! [`locate`](super::locate) finds offsets, and [`answers`](super::answers) reads fetch responses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::Start;
use super::epochs::Epochs;
use super::keeper::Keeper;
use super::lag::LagQuery;
use super::locate::{Goal, Locator};
use super::session::{Entry, Session};
use super::shared::{Request, Shared, Then};
use super::shelf::{Cursor, Item, Mode, Slot, Source};
use super::slow_streams::{MOMENT, SlowStreams};
use crate::base::{
    Alarm, Branch, ConsumerStats, Error, Instant, NodeId, PartitionProblem, Pending, Reply, Tether,
    TopicPartition, Uuid,
};
use crate::cluster::{Cluster, Leader, Router, Watch};
use crate::conn::{Answer, Purpose, Route, Terms};
use crate::group::Turn;
use crate::record::Watermarks;
use crate::wire::fetch::{FetchRequest, FetchResponse};

/// A broker drops an unused session by itself, so closing waits no longer than this to free them.
const FAREWELL: Duration = Duration::from_millis(500);

/// A partition may fill this much of a response, or this many of the largest batch seen if that is
/// more. The limit keeps partitions taking turns; each time it cuts, the cut batch is wasted.
const PARTITION_BYTES: usize = 1 << 20;
const PARTITION_BATCHES: usize = 8;

/// From this version on a fetch has a limit of its own, and its first batch comes whole in spite of any (KIP-74).
pub(super) const WHOLE_FIRST_BATCH: i16 = 3;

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
    pub(super) slow: SlowStreams,
    keeper: Option<Box<Keeper>>,
    lags: Vec<LagQuery>,
    /// What its connections go by.
    number: Option<u64>,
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
    pub is_slow: bool,
    pub topic_id: Uuid,
    pub leader: Leader,
    /// The follower that the leader has sent us to (KIP-392).
    pub follower: Option<NodeId>,
    pub epochs: Epochs,
    /// The session that it is in.
    pub session: Option<NodeId>,
    pub failures: u32,
    /// In all.
    pub bytes: u64,
    pub retries: u64,
    /// It started at the beginning and has had no data, so retention can take nothing that it owes.
    pub at_beginning: bool,
    /// As last heard. A session repeats them only when they change.
    pub watermarks: Option<Watermarks>,
    pub announced_end: Option<i64>,
}

pub(super) enum State {
    Idle,
    /// Its committed offset is being read.
    Loading,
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
            slow: SlowStreams::default(),
            keeper: None,
            lags: Vec::new(),
            number: None,
            metadata_version: 0,
            closing: None,
            closers: Vec::new(),
        }
    }

    pub(crate) fn stats(&self) -> Vec<ConsumerStats> {
        let (shelf, settings) = (self.shared.shelf(), &self.shared.settings);
        let stats = shelf.assigned().map(|slot| {
            let (cursor, reader) = (&shelf.cursors[slot], self.readers.get(slot));
            let end = cursor.watermarks.map(|watermarks| settings.isolation.end(watermarks));
            ConsumerStats {
                consumer: self.number.unwrap_or_default(),
                group: settings.group.as_ref().map(|group| group.id.to_string()),
                topic: cursor.partition.topic.to_string(),
                partition: cursor.partition.partition,
                bytes: reader.map_or(0, |reader| reader.bytes),
                retries: reader.map_or(0, |reader| reader.retries),
                queued_bytes: cursor
                    .items
                    .iter()
                    .map(|item| if let Item::Data(data) = item { data.len() as u64 } else { 0 })
                    .sum(),
                position: cursor.offset(),
                committed: cursor.marks.committed,
                lag: end.zip(cursor.offset()).map(|(end, position)| (end - position).max(0) as u64),
            }
        });
        stats.collect()
    }

    /// Takes a turn. Returns whether the consumer has closed, and is ready for [`finish`](Self::finish).
    pub(crate) fn step(&mut self, cluster: &mut Cluster, router: &mut Router, alarm: &mut Alarm) -> bool {
        let number = *self.number.get_or_insert_with(|| cluster.new_reader());
        if let (None, Some(settings)) = (&self.keeper, &self.shared.settings.group) {
            self.keeper = Some(Box::new(Keeper::new(self.shared.clone(), settings.clone(), number)));
        }
        let (purpose, turn) = (Purpose::Fetch(number), &mut Turn { cluster, router, alarm });
        if self.read_requests(turn) || self.handle.strong_count() == 0 {
            let has_left = self.keeper.as_mut().is_none_or(|keeper| keeper.step_closing(&self.readers, turn));
            return self.step_closing(purpose, cluster, alarm) && has_left;
        }
        if let Some(keeper) = &mut self.keeper {
            if let Some(error) = keeper.step(&self.readers, turn) {
                self.locator.fail_waiters(|slot| keeper.loader.unloaded.contains(slot), &error);
            }
            if self.read_cursors(turn.cluster, turn.alarm.now) {
                turn.cluster.turn_again();
            }
        }
        self.lags = std::mem::take(&mut self.lags)
            .into_iter()
            .filter_map(|lag| lag.step(&self.shared, turn))
            .collect();
        self.follow_metadata(cluster, alarm.now);
        self.take_answers(cluster, alarm);
        self.locate(cluster, router, alarm);
        self.end_waits(cluster, alarm);
        let is_blocked = self.send_fetches(purpose, cluster, alarm);
        if self.make_room(is_blocked, alarm) {
            cluster.turn_again();
        }
        if !self.leaderless.is_empty() {
            cluster.need_metadata();
        }
        false
    }

    /// Makes the consumer give no more. It commits nothing until [`outputs_closed`](Self::outputs_closed).
    pub(crate) fn close(&mut self) {
        self.shared.supply(|shelf| shelf.end(Ok(())));
        self.shared.alert();
        self.keeper.iter_mut().for_each(|keeper| keeper.committer.is_held = true);
    }

    /// Says that the client's producers have closed, and whether records of theirs have failed unnoticed.
    pub(crate) fn outputs_closed(&mut self, any_lost: bool) {
        let Some(Keeper { committer, .. }) = self.keeper.as_deref_mut() else { return };
        committer.ban = committer.ban.take().or(any_lost.then_some(Error::OutputLost));
        committer.is_held = false;
    }

    /// A wish to hear when the producers have settled what they hold, and whether all is well with it.
    pub(crate) fn take_flush_request(&mut self) -> Option<Reply<bool>> {
        self.keeper.as_mut()?.committer.flush_request.take()
    }

    /// Ends the consumer, with `error` if it is cut short. Returns why marks were not committed, if no
    /// call to close it is there to be told.
    pub(crate) fn finish(mut self, error: Option<&Error>) -> Option<Error> {
        self.end(error.cloned().unwrap_or(Error::Closed))
    }

    fn end(&mut self, error: Error) -> Option<Error> {
        let requests = self.shared.supply(|shelf| {
            shelf.end(Err(error.clone()));
            std::mem::take(&mut shelf.requests)
        });
        for request in requests {
            match request {
                Request::Locate { then, .. } | Request::Follow { then, .. } => then.send(Err(error.clone())),
                Request::Close(then) => self.closers.push(then),
                Request::Lag(_) | Request::Group(_) => {}
            }
        }
        self.locator.abandon(&error);
        let result = self.keeper.take().map_or(Ok(()), |mut keeper| keeper.finish(&error));
        let is_heard = self.closers.iter().any(|then| !then.is_abandoned());
        self.closers.drain(..).for_each(|then| then.send(result.clone()));
        result.err().filter(|_| !is_heard)
    }

    /// Takes in what the handles have changed and asked for. Returns whether the consumer has ended.
    fn read_requests(&mut self, turn: &mut Turn<'_>) -> bool {
        let mut shelf = self.shared.shelf();
        let (requests, ended) = (std::mem::take(&mut shelf.requests), shelf.ended.is_some());
        drop(shelf);
        self.read_cursors(turn.cluster, turn.alarm.now);
        for request in requests {
            match request {
                Request::Locate { slots, then } => self.locator.tell_when_located(slots, then),
                Request::Follow { topic, start, resumes, then } => self.locator.follow(
                    turn.cluster.metadata.watch(&topic),
                    (start, resumes),
                    then,
                    turn.alarm.now,
                ),
                Request::Lag(reply) => self.lags.push(LagQuery::start(reply, &self.shared, turn)),
                Request::Group(request) => self
                    .keeper
                    .as_mut()
                    .into_iter()
                    .zip([request])
                    .for_each(|(keeper, request)| keeper.handle(request, turn)),
                Request::Close(then) => self.closers.push(then),
            }
        }
        ended
    }

    /// Starts afresh on each cursor that has changed. Returns whether any has.
    pub(super) fn read_cursors(&mut self, cluster: &mut Cluster, now: Instant) -> bool {
        let shared = self.shared.clone();
        let mut shelf = shared.shelf();
        let changed = std::mem::take(&mut shelf.changed);
        for slot in changed.iter().copied() {
            let (cursor, reader) =
                (&shelf.cursors[slot], Reader::new(&shelf.cursors[slot], self.readers.get(slot)));
            if let Some(keeper) = &mut self.keeper {
                keeper.loader.unloaded.remove(&slot);
                if matches!(reader.state, State::Loading) {
                    keeper.loader.unloaded.insert(slot);
                    cluster.turn_again();
                }
            }
            self.slow.note(slot, cursor.is_resting() && !cursor.paused, now);
            self.topic(&cursor.partition.topic, cluster).slots.insert(cursor.partition.partition, slot);
            match self.readers.get_mut(slot) {
                Some(old) => *old = reader,
                None => self.readers.push(reader),
            }
        }
        self.let_drained_go_on(&mut shelf, now);
        drop(shelf);
        changed.iter().for_each(|slot| self.place(*slot, now));
        let is_loading = |reader: &&Reader| matches!(reader.state, State::Loading);
        self.dial_early(changed.iter().map(|slot| &self.readers[*slot]).filter(is_loading), cluster);
        !changed.is_empty()
    }

    /// Connects to the leaders while the offsets are being found, which saves three round trips to the first record.
    pub(super) fn dial_early<'a>(&self, readers: impl Iterator<Item = &'a Reader>, cluster: &mut Cluster) {
        let starting = readers.filter(|reader| !reader.paused);
        let leaders =
            BTreeSet::from_iter(starting.filter_map(|it| cluster.metadata.leader(&it.partition).node));
        for leader in leaders {
            let route = self.number.and_then(|number| cluster.route_to(leader, Purpose::Fetch(number)));
            route.into_iter().for_each(|route| cluster.connections.dial(route));
        }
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
        self.shared.supply(|shelf| shelf.push(slot, self.readers[slot].generation, Item::Problem(problem)));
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
                self.assign_missing(&name, followed..count, Start::Beginning, true);
            }
            self.names.insert(id, name);
            for slot in slots {
                self.follow_partition(slot, id, gone.as_ref(), cluster, now);
            }
        }
        self.read_cursors(cluster, now);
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
        resumes: bool,
    ) -> Vec<Slot> {
        let partitions = partitions.map(|partition| TopicPartition::new(topic.clone(), partition as i32));
        self.shared.supply(|shelf| {
            partitions
                .filter_map(|partition| {
                    shelf.is_unread(&partition).then(|| shelf.assign(partition, start, resumes))
                })
                .collect()
        })
    }

    /// Returns whether the budget has kept a fetch from leaving.
    fn send_fetches(&mut self, purpose: Purpose, cluster: &mut Cluster, alarm: &mut Alarm) -> bool {
        let settings = &self.shared.settings;
        let brokers = self.sessions.values().filter(|session| session.is_in_use()).count();
        let [usual_bytes, large_bytes] =
            settings.fetch_bytes(brokers, cluster.connections.max_response_bytes());
        let is_due = self.sessions.values().any(|session| session.is_in_use() && session.in_flight.is_none());
        if !is_due {
            return false;
        }
        let partition_bytes = match cluster.connections.all_support::<FetchRequest>(WHOLE_FIRST_BATCH) {
            true => (self.largest_batch * PARTITION_BATCHES).next_power_of_two().max(PARTITION_BYTES),
            false => (usual_bytes / self.readers.len().max(1)).max(self.largest_batch).max(1 << 10),
        };
        let slow_bytes = (settings.buffer_bytes / 4 / self.readers.len().max(1)).max(self.largest_batch);
        let max_wait =
            if self.slow.any_is_held_back() { settings.max_wait.min(MOMENT) } else { settings.max_wait };
        let mut reserved: usize = self.sessions.values().map(Session::reserved).sum();
        let mut due: Vec<_> = self.sessions.iter_mut().filter(|(_, session)| session.is_in_use()).collect();
        due.sort_by_key(|(_, session)| Reverse(alarm.now - session.sent_at));
        for (node, session) in due {
            let Some(route) = cluster.route_to(*node, purpose) else { continue };
            if session.in_flight.is_some() || !alarm.passed(session.retry_at) {
                continue;
            }
            let max_bytes = if session.is_slow() { large_bytes } else { usual_bytes };
            let Some(level) = settings.buffer_bytes.max(brokers).checked_sub(reserved + max_bytes) else {
                return false;
            };
            let mut shelf = self.shared.shelf();
            if shelf.buffered > level {
                shelf.wake_at = Some(level);
                drop(shelf);
                cluster.surroundings.reached(Branch::PrefetchFull);
                return true;
            }
            drop(shelf);
            let entry = |slot: Slot| {
                let reader = &self.readers[slot];
                Entry::of(
                    reader,
                    if reader.is_slow { partition_bytes.min(slow_bytes) } else { partition_bytes },
                )
            };
            session.fetch(route, settings, (max_bytes, max_wait), entry, cluster, alarm.now);
            reserved += max_bytes;
        }
        false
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
    fn new(cursor: &Cursor, old: Option<&Self>) -> Self {
        // A pause keeps the position, and a seek does not.
        let mut epochs = old.map(|old| old.epochs.clone()).unwrap_or_default();
        epochs.rewind(cursor.offset().filter(|_| !cursor.sought).unwrap_or(0));
        if let (Source::Committed(epoch), Some(offset @ 1..), true) =
            (cursor.source, cursor.offset(), cursor.sought)
        {
            epochs.note(epoch, offset - 1);
        }
        Self {
            epochs,
            follower: None,
            partition: cursor.partition.clone(),
            generation: cursor.generation,
            state: match (cursor.mode, cursor.source) {
                (Mode::Assigned, Source::Loading { .. }) => State::Loading,
                (Mode::Assigned, _) => State::Unlocated(Goal::Start(cursor.position)),
                _ => State::Idle,
            },
            paused: cursor.is_resting(),
            is_slow: cursor.is_slow(),
            topic_id: cursor.topic_id,
            leader: Leader::NONE,
            session: old.and_then(|old| old.session),
            failures: 0,
            bytes: old.map_or(0, |old| old.bytes),
            retries: old.map_or(0, |old| old.retries),
            at_beginning: false,
            watermarks: old.and_then(|old| old.watermarks).filter(|_| cursor.mode != Mode::Unassigned),
            announced_end: None,
        }
    }

    pub fn is_from_another_topic(&self, id: Uuid) -> bool {
        self.topic_id != id && self.topic_id != Uuid::ZERO && id != Uuid::ZERO
    }
}

/// The handle must not be left waiting, however the fetcher goes.
impl Drop for Fetcher {
    fn drop(&mut self) {
        _ = self.end(Error::Closed);
    }
}
