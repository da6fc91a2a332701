//! The engine's side of a producer: takes batches from the lanes and sees each to its verdict.
//!
//! [`dispatch`](super::dispatch) builds the requests, and [`results`](super::results) reads the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::batch::{Batch, Opened, State};
use super::calls::NewProducerId;
use super::dispatch::Broker;
use super::inbox::{Notice, Phase};
use super::lane::{Filling, TopicLanes};
use super::ledger::{Home, Ledger};
use super::packer::Packer;
use super::partition::Partition;
use super::producer::Shared;
use super::results::Oversize;
use super::transaction::Transactor;
use super::{Failures, FlushError, Key};
use crate::base::{
    Alarm, Branch, Error, Instant, NodeId, Pending, ProducerStats, Reply, Tether, TopicPartition, Uuid,
};
use crate::cluster::{Cluster, Router, Watch};
use crate::record::Stamp;

pub(crate) struct Sender {
    /// Tells it from the client's other producers.
    pub(crate) number: u64,
    pub(super) shared: Arc<Shared>,
    pub(super) topics: Vec<TopicState>,
    /// Every broker that leads a partition or owes an answer.
    pub(super) brokers: BTreeMap<NodeId, Broker>,
    pub(super) ledger: Ledger,
    pub(super) packer: Packer,
    pub(super) identity: Identity,
    pub(super) transactor: Option<Box<Transactor>>,
    /// Partitions that are backing off, by when they may go on.
    pub(super) retries: BTreeSet<(Instant, Key)>,
    pub(super) oversized: Vec<Oversize>,
    /// Whether some partition has batches and no leader.
    pub(super) leaderless: bool,
    pub(super) closing: Option<Closing>,
    handles: Weak<Tether>,
    finding: Vec<Find>,
    /// No batch expires before this.
    next_expiry: Option<Instant>,
    metadata_version: u64,
    /// These three are empty between turns, and kept for their memory.
    notices: Vec<Notice>,
    taken: Vec<Filling>,
    pub(super) sealing: Vec<Key>,
}

pub(super) struct TopicState {
    pub lanes: Arc<TopicLanes>,
    pub id: Uuid,
    /// They outlive whatever metadata says, because their sequences must.
    pub partitions: Vec<Partition>,
    /// From the first send on.
    watch: Option<Watch>,
}

pub(super) enum Identity {
    NotNeeded,
    /// With the reason why the last attempt failed.
    Wanted(Option<Error>),
    Asking(Pending<Stamp>, Option<Error>),
    Known(Stamp),
}

pub(super) struct Closing {
    /// `None` if the handles were dropped, and so nobody is waiting.
    since: Option<Instant>,
    /// For a transaction to end.
    deadline: Option<Instant>,
    replies: Vec<Reply<(), FlushError>>,
}

struct Find {
    topic: usize,
    partition: i32,
    since: Instant,
    reply: Reply<()>,
}

impl Sender {
    pub(super) fn new(shared: Arc<Shared>, packer: Packer, handles: Weak<Tether>) -> Self {
        Self {
            number: 0,
            identity: if shared.settings.is_idempotent() {
                Identity::Wanted(None)
            } else {
                Identity::NotNeeded
            },
            transactor: (shared.settings.transactional_id.clone())
                .map(|id| Box::new(Transactor::new(id, shared.settings.transaction_timeout))),
            ledger: Ledger::new(&shared.surroundings),
            shared,
            packer,
            handles,
            topics: Vec::new(),
            brokers: BTreeMap::new(),
            retries: BTreeSet::new(),
            oversized: Vec::new(),
            leaderless: false,
            closing: None,
            finding: Vec::new(),
            next_expiry: None,
            metadata_version: 0,
            notices: Vec::new(),
            taken: Vec::new(),
            sealing: Vec::new(),
        }
    }

    /// Takes a turn. Returns whether the producer has closed, and is ready for [`finish`](Self::finish).
    pub(crate) fn step(&mut self, cluster: &mut Cluster, router: &mut Router, alarm: &mut Alarm) -> bool {
        if self.handles.strong_count() == 0 && self.closing.is_none() {
            self.close(None);
        }
        self.read_notices(alarm.now);
        self.follow_metadata(cluster, alarm);
        self.take_results(cluster, router, alarm);
        if self.ledger.released && self.brokers.values().any(|broker| broker.pressed) {
            self.relieve();
        }
        self.obtain_identity(router, alarm.now);
        self.expire(cluster, alarm);
        self.step_transaction(cluster, router, alarm.now);
        if self.ledger.is_empty() || !self.transactor.as_ref().is_some_and(|it| it.breather.holds(alarm)) {
            self.dispatch(cluster, alarm);
        }
        self.obtain_identity(router, alarm.now);
        if std::mem::take(&mut self.ledger.released) {
            self.shared.pool.wake();
        }
        self.ledger.answer_flushes();
        let Some(closing) = &mut self.closing else { return false };
        let deadline = *closing.deadline.get_or_insert(alarm.now + cluster.settings.close_timeout);
        self.ledger.is_empty()
            && (self.transactor.as_ref().is_none_or(|it| it.is_idle()) || alarm.passed(deadline))
    }

    /// Ends when what is queued now has its results. Unless that is taken, no failure counts as heard of.
    pub(crate) fn flush(&self) -> Pending<(), FlushError> {
        self.shared.flush()
    }

    pub(crate) fn stats(&self) -> impl Iterator<Item = ProducerStats> {
        self.topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .filter_map(|partition| partition.stats(self.number))
    }

    pub(crate) fn has_unheard_failures(&self) -> bool {
        self.ledger.failures.has_unheard()
    }

    /// Takes no more records. From `since`, if there is one, what is queued has the close timeout.
    pub(crate) fn close(&mut self, since: Option<Instant>) -> &mut Vec<Reply<(), FlushError>> {
        self.shared.inbox.advance(Phase::Closing);
        self.shared.pool.wake();
        let closing = self.closing.get_or_insert(Closing { since, deadline: None, replies: Vec::new() });
        closing.since = closing.since.or(since);
        &mut closing.replies
    }

    /// Ends the producer, failing whatever is left with `error` if it is cut short. Returns the
    /// failures that nobody has been told of.
    pub(crate) fn finish(mut self, error: Option<&Error>, now: Instant) -> Failures {
        self.shared.inbox.advance(if error.is_some() { Phase::Aborted } else { Phase::Closed });
        self.read_notices(now);
        if let Some(error) = error {
            self.fail_all(|_| Some(error.clone()), now);
            self.give_up_oversized();
            self.finding.drain(..).for_each(|find| find.reply.send(Err(error.clone())));
        }
        let closes = self.closing.take().map(|closing| closing.replies).unwrap_or_default();
        closes.into_iter().for_each(|reply| self.ledger.add_flush(reply));
        self.ledger.answer_flushes();
        self.shared.pool.wake();
        self.ledger.failures
    }

    pub(super) fn partition(&mut self, key: Key) -> &mut Partition {
        &mut self.topics[key.topic].partitions[key.partition]
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        let topics = self.topics.iter().enumerate();
        topics
            .flat_map(|(topic, state)| {
                (0..state.partitions.len()).map(move |partition| Key { topic, partition })
            })
            .collect()
    }

    pub(super) fn read_notices(&mut self, now: Instant) {
        let mut notices = std::mem::take(&mut self.notices);
        self.shared.inbox.take(&mut notices);
        for notice in notices.drain(..) {
            match notice {
                Notice::Topic(lanes) => self.topics.push(TopicState {
                    lanes,
                    id: Uuid::ZERO,
                    partitions: Vec::new(),
                    watch: None,
                }),
                Notice::Find { topic, partition, reply } => {
                    self.finding.push(Find { topic, partition, since: now, reply })
                }
                Notice::Opened(key) | Notice::Filled(key) => self.collect(key, false, now),
                Notice::Awaited(key) => {
                    let partition = self.partition(key);
                    partition.awaited = partition.open.is_some();
                    self.place(key);
                }
                Notice::Pressed => {
                    self.shared.surroundings.reached(Branch::BufferFull);
                    self.brokers.values_mut().for_each(|broker| broker.pressed = true);
                }
                Notice::Transaction(command) => {
                    self.transactor.iter_mut().zip([command]).for_each(|(it, command)| it.take(command))
                }
                Notice::Flush(reply) => self.ledger.add_flush(reply),
                Notice::Close(reply) => self.close(Some(now)).push(reply),
            }
        }
        self.notices = notices;
    }

    /// Takes a lane's full batches into the queue, and its open one too if `seal`.
    pub(super) fn collect(&mut self, key: Key, seal: bool, now: Instant) {
        let topic = &mut self.topics[key.topic];
        let still_open = topic.lanes.lane(key.partition).take(seal, &mut self.taken);
        if seal {
            self.shared.unstick(&topic.lanes, key.partition);
        }
        let partition = &mut topic.partitions[key.partition];
        for Filling { builder, promise, whole, .. } in self.taken.drain(..) {
            promise.seal();
            let opened = partition.open.take().unwrap_or_else(|| self.ledger.open(now));
            let (count, serial, plain) = (builder.count(), self.ledger.next_serial(), builder.finish());
            let charge = plain.charge();
            let body = self.packer.pack(key, serial, partition.leader, plain);
            let (state, stamp, uncertain) = (State::Waiting, None, false);
            partition.push(Batch {
                serial,
                body,
                count,
                stamp,
                state,
                uncertain,
                whole,
                opened,
                charge,
                promise,
            });
            partition.awaited = false;
        }
        if still_open && partition.open.is_none() {
            partition.open = Some(self.ledger.open(now));
        }
        if let Some(transactor) = &mut self.transactor {
            partition.is_held = transactor.enlist(key);
        }
        self.next_expiry.get_or_insert(now + self.shared.settings.delivery_timeout);
        self.place(key);
    }

    /// Takes in the batches that are compressed, and starts jobs for those that are not.
    pub(super) fn pack(&mut self, cluster: &mut Cluster) {
        for (key, serial) in self.packer.step(&self.shared.surroundings.signal, cluster.connections.actions())
        {
            if let Some(batch) = self.topics[key.topic].partitions[key.partition].find(serial) {
                batch.finish_packing(&self.shared.pool);
            }
            self.place(key);
        }
    }

    fn follow_metadata(&mut self, cluster: &mut Cluster, alarm: &mut Alarm) {
        let mut changed = cluster.metadata.version
            != std::mem::replace(&mut self.metadata_version, cluster.metadata.version);
        for find in &self.finding {
            let topic = &mut self.topics[find.topic];
            changed |= topic.watch.is_none();
            topic.watch.get_or_insert_with(|| cluster.metadata.watch(&topic.lanes.name));
        }
        if changed {
            let updated =
                (0..self.topics.len()).filter(|topic| self.follow_topic(*topic, cluster, alarm.now)).count();
            if updated > 0 {
                self.shared.fit_budget(self.topics.iter().map(|topic| topic.lanes.count()).sum());
                self.place_all();
            }
        }
        for find in std::mem::take(&mut self.finding).into_iter().filter(|find| !find.reply.is_abandoned()) {
            let Some(watch) = &self.topics[find.topic].watch else { continue };
            match cluster.find_topic(watch, find.partition, find.since, alarm) {
                Some(found) => find.reply.send(found.map(drop)),
                None => self.finding.push(find),
            }
        }
    }

    /// Returns whether the topic has changed.
    fn follow_topic(&mut self, index: usize, cluster: &mut Cluster, now: Instant) -> bool {
        let TopicState { lanes, id, partitions, watch: Some(watch) } = &mut self.topics[index] else {
            return false;
        };
        if !cluster.metadata.has_changed(watch) {
            return false;
        }
        let view = cluster.metadata.view(watch);
        let leaders = view.map_or(&[][..], |view| &view.leaders);
        let new_log = view.is_some_and(|view| view.id != std::mem::replace(id, view.id));
        for partition in partitions.len()..leaders.len() {
            let name = TopicPartition::new(lanes.name.clone(), partition as i32);
            partitions.push(Partition::new(Home { name, lanes: lanes.clone(), counts: Default::default() }));
        }
        for (index, partition) in partitions.iter_mut().enumerate() {
            let leader = leaders.get(index).and_then(|leader| leader.node);
            partition.set_leader(leader, new_log);
            lanes.lane(index).has_leader.store(leader.is_some(), Relaxed);
        }
        lanes.set_count(leaders.len(), cluster.rng.u32(..));
        self.fail_homeless(index, cluster, now);
        true
    }

    /// Fails the batches of partitions that the cluster no longer has.
    fn fail_homeless(&mut self, topic: usize, cluster: &Cluster, now: Instant) {
        let TopicState { lanes, partitions, watch: Some(watch), .. } = &self.topics[topic] else { return };
        let (count, absence) = (lanes.count(), cluster.metadata.gone(watch));
        for partition in count..partitions.len() {
            let key = Key { topic, partition };
            let missing =
                || Error::UnknownPartition { partition: self.partition(key).home.name.clone(), count };
            if let Some(error) = absence.cloned().or((count > 0).then(missing)) {
                self.fail_partition(key, |_| true, &error, now);
            }
        }
    }

    fn obtain_identity(&mut self, router: &mut Router, now: Instant) {
        if let Identity::Asking(answer, _) = &mut self.identity {
            match answer.try_take() {
                Some(Ok(stamp)) => self.identity = Identity::Known(stamp),
                Some(Err(error)) => {
                    if !error.is_retriable() {
                        self.fail_all(|_| Some(error.clone()), now);
                    }
                    self.identity = Identity::Wanted(Some(error));
                }
                None => {}
            }
        }
        if let (Identity::Wanted(obstacle), false) =
            (&mut self.identity, self.ledger.is_empty() || self.transactor.is_some())
        {
            self.identity = Identity::Asking(router.ask_one(NewProducerId), obstacle.take());
        }
    }

    fn expire(&mut self, cluster: &Cluster, alarm: &mut Alarm) {
        let (timeout, now) = (self.shared.settings.delivery_timeout, alarm.now);
        let close_timeout = cluster.settings.close_timeout;
        let cut_short = self
            .closing
            .as_ref()
            .and_then(|closing| closing.since)
            .is_some_and(|since| alarm.passed(since + close_timeout));
        if !cut_short && !self.next_expiry.is_some_and(|expiry| alarm.passed(expiry)) {
            return;
        }
        let expired = |opened: Opened| cut_short || opened.deadline(timeout) <= now;
        let mut oldest = Vec::new();
        for key in self.keys() {
            if self.partition(key).oldest().is_some_and(expired) {
                cluster.surroundings.reached(Branch::BatchExpired);
                let error = Error::timed_out(
                    if cut_short { close_timeout } else { timeout },
                    self.obstacle(key, cluster),
                );
                self.fail_partition(key, expired, &error, now);
            }
            oldest.extend(self.partition(key).oldest().map(|opened| opened.deadline(timeout)));
        }
        if cut_short {
            self.give_up_oversized();
        }
        self.next_expiry = oldest.into_iter().min().filter(|expiry| !alarm.passed(*expiry));
        self.place_all();
    }

    /// What is keeping a partition's batches from being stored.
    fn obstacle(&self, key: Key, cluster: &Cluster) -> Error {
        let partition = &self.topics[key.topic].partitions[key.partition];
        let Some(leader) = partition.leader else { return cluster.why_no_leader(&partition.home.name) };
        let failure =
            cluster.metadata.address(leader).and_then(|address| cluster.connections.failure(address));
        let waiting = match &self.identity {
            Identity::Wanted(Some(error)) | Identity::Asking(_, Some(error)) => return error.clone(),
            Identity::Wanted(None) | Identity::Asking(_, None) => Error::waiting("a producer id"),
            _ if partition.has_in_flight() => {
                Error::waiting(format_args!("broker {leader} to acknowledge {}", partition.home.name))
            }
            _ => Error::waiting(format_args!("a turn to send to broker {leader}")),
        };
        failure.map(|failure| &failure.error).or(partition.obstacle.as_ref()).cloned().unwrap_or(waiting)
    }

    /// Fails every batch of each partition for which `error` has one.
    pub(super) fn fail_all(&mut self, error: impl Fn(&Partition) -> Option<Error>, now: Instant) {
        for key in self.keys() {
            if let Some(error) = error(self.partition(key)) {
                self.fail_partition(key, |_| true, &error, now);
            }
        }
        self.place_all();
    }

    fn fail_partition(&mut self, key: Key, fails: impl Fn(Opened) -> bool, error: &Error, now: Instant) {
        if self.partition(key).open.is_some_and(&fails) {
            self.collect(key, true, now);
        }
        self.topics[key.topic].partitions[key.partition].fail_while(fails, error, &mut self.ledger);
    }
}
