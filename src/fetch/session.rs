//! A fetch session with one broker (KIP-227).
//!
//! The broker remembers which partitions we read and from where, so a request names only what has
//! changed. `mirror` is our copy of that memory. Whenever it may be wrong, the next request is a full one.
//!
//! ```text
//! Full (epoch 0) ──a session id──▶ Incremental (epoch 1, 2, …) ──any error or lost answer──▶ Full
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::fetcher::{Reader, State};
use super::settings::Settings;
use super::shelf::Slot;
use crate::base::{Instant, LeaderEpoch, Pending, TopicPartition, Uuid, millis};
use crate::cluster::Cluster;
use crate::conn::{Answer, Route, Terms};
use crate::wire::by_topic;
use crate::wire::fetch::{FetchPartition, FetchRequest, FetchResponse, FetchTopic, ForgottenTopic};

/// A full answer that takes this long has spent most of it on the round trip, or on the broker's look at each
/// partition. Both cost the same for a larger one.
const SLOW_ANSWER: Duration = Duration::from_millis(10);

/// So many in a row are no mere pause.
const SLOW_STREAK: u32 = 3;

#[derive(Default)]
pub(super) struct Session {
    pub in_flight: Option<(Pending<Answer<FetchResponse>>, usize)>,
    pub sent_at: Instant,
    pub retry_at: Instant,
    pub failures: u32,
    /// Whether the user has been told that this broker cannot be used.
    pub faulted: bool,
    /// Partitions that have been asked for anew, and may turn out to be at their end.
    pub unconfirmed: BTreeSet<Slot>,
    /// A full request starts here, so that partitions take turns even with no session.
    pub next_turn: Slot,
    slow_answers: u32,
    id: i32,
    epoch: i32,
    members: BTreeSet<Slot>,
    changed: BTreeSet<Slot>,
    mirror: BTreeMap<Slot, Entry>,
    has_topic_ids: bool,
}

/// What the broker is told of one partition.
#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    pub partition: TopicPartition,
    pub topic_id: Uuid,
    pub offset: i64,
    pub leader_epoch: LeaderEpoch,
    pub last_epoch: LeaderEpoch,
    pub max_bytes: usize,
    pub generation: u64,
}

impl Entry {
    pub fn of(reader: &Reader, max_bytes: usize) -> Option<Self> {
        let State::Fetching(offset) = reader.state else { return None };
        let Reader { ref partition, topic_id, leader, generation, .. } = *reader;
        Some(Self {
            partition: partition.clone(),
            topic_id,
            offset,
            leader_epoch: leader.epoch,
            last_epoch: reader.epochs.last(),
            max_bytes,
            generation,
        })
    }
}

/// The topics of a request, in the order of `entries`.
pub(super) fn fetch_topics<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<FetchTopic> {
    let partitions = entries.map(|entry| {
        let partition = FetchPartition {
            partition: entry.partition.partition,
            current_leader_epoch: entry.leader_epoch.0,
            fetch_offset: entry.offset,
            last_fetched_epoch: entry.last_epoch.0,
            partition_max_bytes: wire_size(entry.max_bytes),
            ..Default::default()
        };
        ((&entry.partition.topic, entry.topic_id), partition)
    });
    by_topic(partitions)
        .map(|((name, topic_id), partitions)| FetchTopic { topic: name.to_string(), topic_id, partitions })
        .collect()
}

pub(super) fn wire_size(bytes: usize) -> i32 {
    bytes.try_into().unwrap_or(i32::MAX)
}

impl Session {
    /// Adds a partition, or notes that its entry may have changed.
    pub fn touch(&mut self, slot: Slot) {
        self.members.insert(slot);
        self.changed.insert(slot);
    }

    pub fn remove(&mut self, slot: Slot) {
        self.members.remove(&slot);
        self.changed.insert(slot);
    }

    pub fn is_in_use(&self) -> bool {
        !self.members.is_empty()
    }

    pub fn members(&self) -> impl Iterator<Item = Slot> {
        self.members.iter().copied()
    }

    /// The part of the budget that the fetch in flight may fill.
    pub fn reserved(&self) -> usize {
        self.in_flight.as_ref().map_or(0, |(_, reserved)| *reserved)
    }

    /// Whether larger fetches would bring records faster.
    pub fn is_slow(&self) -> bool {
        self.slow_answers >= SLOW_STREAK
    }

    /// Notes an answer that has brought `bytes` of records, of the `asked` ones.
    pub fn note_size(&mut self, bytes: usize, asked: usize, now: Instant) {
        let is_slow = bytes >= asked / 2 && now - self.sent_at >= SLOW_ANSWER;
        self.slow_answers = if is_slow { self.slow_answers.saturating_add(1) } else { 0 };
    }

    /// What the broker was last told of a partition.
    pub fn told(&self, slot: Slot) -> Option<&Entry> {
        self.mirror.get(&slot)
    }

    pub fn fetch(
        &mut self,
        route: Route,
        settings: &Settings,
        (max_bytes, max_wait): (usize, Duration),
        entry: impl Fn(Slot) -> Option<Entry>,
        cluster: &mut Cluster,
        now: Instant,
    ) {
        let changes = std::mem::take(&mut self.changed).into_iter();
        let changes: Vec<_> =
            changes.map(|slot| (slot, entry(slot).filter(|_| self.members.contains(&slot)))).collect();
        // A partition that has just been started is told at once if it is at its end.
        let is_new =
            |slot, new: &Entry| self.mirror.get(slot).is_none_or(|old| old.generation != new.generation);
        let any_new = changes.iter().any(|(slot, new)| new.as_ref().is_some_and(|new| is_new(slot, new)));
        let wait = if any_new { Duration::ZERO } else { max_wait };
        let (named, forgotten) = if self.can_continue(&changes) {
            self.amend(changes)
        } else {
            (self.start_over(entry), Vec::new())
        };
        self.unconfirmed.extend(&named);
        let entries = named.iter().filter_map(|slot| self.mirror.get(slot));
        let forgotten = forgotten
            .iter()
            .map(|entry| ((&entry.partition.topic, entry.topic_id), entry.partition.partition));
        let request = FetchRequest {
            max_wait_ms: millis(wait),
            min_bytes: wire_size(settings.min_bytes.min(max_bytes)),
            max_bytes: wire_size(max_bytes),
            isolation_level: settings.isolation as i8,
            session_id: self.id,
            session_epoch: self.epoch,
            rack_id: settings.rack.clone(),
            topics: fetch_topics(entries),
            forgotten_topics_data: by_topic(forgotten)
                .map(|((name, topic_id), partitions)| ForgottenTopic {
                    topic: name.to_string(),
                    topic_id,
                    partitions,
                })
                .collect(),
            ..Default::default()
        };
        let terms = Terms { wait, ..Terms::default() }.with_topic_ids(self.has_topic_ids);
        (self.in_flight, self.sent_at) =
            (Some((cluster.connections.send(route, request, terms), max_bytes)), now);
    }

    /// A session knows its topics all by id or all by name.
    fn can_continue(&self, changes: &[(Slot, Option<Entry>)]) -> bool {
        let fits = |slot, new: &Entry| {
            let same_topic = self.mirror.get(slot).is_none_or(|old| old.topic_id == new.topic_id);
            same_topic && (new.topic_id != Uuid::ZERO || !self.has_topic_ids)
        };
        self.epoch != 0 && changes.iter().all(|(slot, new)| new.as_ref().is_none_or(|new| fits(slot, new)))
    }

    /// Returns the partitions to name, and those for the broker to forget.
    fn amend(&mut self, changes: Vec<(Slot, Option<Entry>)>) -> (Vec<Slot>, Vec<Entry>) {
        let (mut named, mut forgotten) = (Vec::new(), Vec::new());
        for (slot, new) in changes {
            match new {
                Some(new) if self.mirror.get(&slot) == Some(&new) => {}
                Some(new) => {
                    self.mirror.insert(slot, new);
                    named.push(slot);
                }
                None => forgotten.extend(self.mirror.remove(&slot)),
            }
        }
        (named, forgotten)
    }

    /// Epoch 0 with the old id makes the broker drop the old session and start a new one.
    fn start_over(&mut self, entry: impl Fn(Slot) -> Option<Entry>) -> Vec<Slot> {
        self.epoch = 0;
        self.mirror = self.members.iter().filter_map(|slot| Some((*slot, entry(*slot)?))).collect();
        self.has_topic_ids = self.mirror.values().all(|entry| entry.topic_id != Uuid::ZERO);
        self.mirror
            .range(self.next_turn..)
            .chain(self.mirror.range(..self.next_turn))
            .map(|(slot, _)| *slot)
            .collect()
    }

    /// Moves on after an answer with no error. A broker that keeps no session for us gives the id 0.
    pub fn advance(&mut self, id: i32) {
        self.epoch = if id == 0 { 0 } else { self.epoch.checked_add(1).unwrap_or(1) };
        (self.id, self.failures, self.faulted) = (id, 0, false);
    }

    /// The next request will be a full one. `forgotten` says that the broker has dropped the session.
    pub fn lose(&mut self, forgotten: bool) {
        (self.epoch, self.slow_answers, self.failures) = (0, 0, self.failures.saturating_add(1));
        self.id = if forgotten { 0 } else { self.id };
    }

    /// The request that frees the session, if there is one.
    pub fn farewell(&self) -> Option<FetchRequest> {
        (self.id != 0).then(|| FetchRequest { session_id: self.id, session_epoch: -1, ..Default::default() })
    }
}
