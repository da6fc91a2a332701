//! Decides when batches are sealed, and builds the requests that carry them.
//!
//! Batches are sealed late: one goes on filling until a request can take it. With no linger set,
//! that is at once if nothing has been sealed for the broker in the last few milliseconds, or if
//! someone is waiting and nothing is in flight. Otherwise it is when those milliseconds are over.

use std::collections::VecDeque;
use std::time::Duration;

use super::partition::NeedsProducerId;
use super::sender::Identity;
use super::transaction::Transactor;
use super::{Acks, Key, Sender};
use crate::base::{Alarm, Error, ErrorCode, Instant, NodeId, Pending, Uuid};
use crate::cluster::Cluster;
use crate::conn::{Answer, Purpose, Route, Terms};
use crate::wire::produce::{PartitionProduceData, ProduceRequest, ProduceResponse, TopicProduceData};
use crate::wire::{Segments, by_topic};

/// With the millisecond that a timer adds, this is the 5 ms that other clients linger.
const PACE: Duration = Duration::from_millis(4);

/// A broker pays for each batch. While it is still at work on our last request, the pace slows by
/// this much for each batch that was last sealed for it, so that batches for many partitions grow larger.
const PACE_PER_BATCH: Duration = Duration::from_micros(100);
const SLOWEST_PACE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Broker {
    /// Partitions with an open batch that could be sealed.
    open: Vec<Key>,
    /// Partitions with a sealed batch that could be sent.
    ready: VecDeque<Key>,
    /// When the oldest of the open batches was opened.
    oldest: Option<Instant>,
    awaited: bool,
    pub pressed: bool,
    sealed_at: Option<Instant>,
    /// How many batches that was. They may have left in several requests.
    sealed_count: u32,
    /// Whether the last seal was for someone who waited. The next one is then likely to be too, and a
    /// timer for the pace would be set for nothing.
    hurried: bool,
    leads: bool,
    pub requests: VecDeque<Request>,
    dial: Option<Pending<()>>,
}

pub(super) struct Request {
    /// In order, each with its batch's serial.
    pub batches: Vec<(Key, u64)>,
    /// The id that each topic was sent under.
    pub topics: Vec<(usize, Uuid)>,
    pub answer: Pending<Answer<ProduceResponse>>,
}

impl Sender {
    /// Puts a partition in the lists that it now belongs in. Called after any change to it.
    pub(super) fn place(&mut self, key: Key) {
        let max_in_flight = self.shared.settings.max_in_flight;
        let partition = &mut self.topics[key.topic].partitions[key.partition];
        let Some(leader) = partition.leader else {
            self.leaderless |= partition.oldest().is_some();
            return;
        };
        let broker = self.brokers.entry(leader).or_default();
        broker.leads = true;
        if let Some(opened) = partition.open.filter(|_| partition.has_room(max_in_flight)) {
            broker.oldest = Some(broker.oldest.map_or(opened.at, |oldest| oldest.min(opened.at)));
            broker.awaited |= partition.awaited;
            if !std::mem::replace(&mut partition.listed.0, true) {
                broker.open.push(key);
            }
        }
        if partition.can_send(max_in_flight) && !std::mem::replace(&mut partition.listed.1, true) {
            broker.ready.push_back(key);
        }
    }

    /// Makes the lists afresh, after leaders have changed or batches have been given up.
    pub(super) fn place_all(&mut self) {
        self.leaderless = false;
        self.shared.inbox.relieve();
        for broker in self.brokers.values_mut() {
            (broker.open, broker.ready, broker.oldest, broker.awaited, broker.leads) = Default::default();
        }
        for key in self.keys() {
            self.partition(key).listed = (false, false);
            self.place(key);
        }
        self.brokers.retain(|_, broker| broker.leads || !broker.requests.is_empty());
    }

    pub(super) fn dispatch(&mut self, cluster: &mut Cluster, alarm: &mut Alarm) {
        self.pack(cluster);
        let mut next = self.brokers.keys().next().copied();
        while let Some(node) = next {
            if let Some(route) = self.free_route(node, cluster, alarm.now) {
                if self.is_due(node, alarm) {
                    self.seal(node, alarm.now);
                    self.pack(cluster);
                }
                while self.send(node, &route, cluster, alarm.now) {}
            }
            next = self.brokers.range(node..).map(|(node, _)| *node).find(|later| *later > node);
        }
        if self.leaderless {
            cluster.need_metadata();
        }
        let is_paced =
            |broker: &Broker| !broker.hurried && broker.sealed_at.is_some_and(|at| !alarm.passed(at + PACE));
        let pacing = self.shared.settings.linger.is_none()
            && !self.brokers.is_empty()
            && self.brokers.values().all(is_paced);
        self.shared.inbox.set_pacing(pacing);
    }

    /// The route to a broker that has work, if a request could leave on it now.
    ///
    /// Nothing is handed to a connection that is still being made, so batches that never get to
    /// leave are known not to be stored.
    fn free_route(&mut self, node: NodeId, cluster: &mut Cluster, now: Instant) -> Option<Route> {
        let broker = self.brokers.get_mut(&node)?;
        let dialled = broker.dial.as_mut().and_then(Pending::try_take).inspect(|_| broker.dial = None);
        if broker.open.is_empty() && broker.ready.is_empty() {
            return None;
        }
        if let Some(error) = dialled.and_then(Result::err).filter(|error| !error.is_retriable()) {
            self.fail_all(|partition| (partition.leader == Some(node)).then(|| error.clone()), now);
            return None;
        }
        let route = cluster.route_to(node, Purpose::Produce)?;
        if !cluster.connections.is_free(&route, now) {
            broker.dial.get_or_insert_with(|| cluster.connections.when_free(route));
            return None;
        }
        matches!(self.identity, Identity::NotNeeded | Identity::Known(_)).then_some(route)
    }

    fn is_due(&self, node: NodeId, alarm: &mut Alarm) -> bool {
        let Some(broker @ Broker { oldest: Some(oldest), .. }) = self.brokers.get(&node) else {
            return false;
        };
        let under_way = broker.requests.len() + self.packer.jobs_for(node);
        if under_way >= self.shared.settings.max_in_flight {
            return false;
        }
        let flushing = self.ledger.is_flushing();
        let batches = if broker.requests.is_empty() { 0 } else { broker.sealed_count };
        let pace = (PACE_PER_BATCH * batches).clamp(PACE, SLOWEST_PACE);
        match self.shared.settings.linger {
            _ if self.closing.is_some()
                || self.transactor.as_deref().is_some_and(Transactor::is_committing) =>
            {
                true
            }
            // Nothing of a transaction can be read before it ends, so a batch may as well grow.
            None if self.transactor.is_some() && !(flushing || broker.awaited || broker.pressed) => {
                alarm.passed(*oldest + pace)
            }
            Some(linger) => flushing || broker.pressed || alarm.passed(*oldest + linger),
            None if under_way == 0 && (flushing || broker.awaited) => true,
            // The batches can grow no more, and the broker should have its next request to hand.
            None if under_way <= 1 && broker.pressed => true,
            None => broker.sealed_at.is_none_or(|at| alarm.passed(at + pace)),
        }
    }

    /// Forgets who has asked for room, since there is some now: batches that have just been opened would leave nearly
    /// empty. Whoever still lacks room asks again.
    pub(super) fn relieve(&mut self) {
        self.brokers.values_mut().for_each(|broker| broker.pressed = false);
        self.shared.inbox.relieve();
    }

    fn seal(&mut self, node: NodeId, now: Instant) {
        let Some(broker) = self.brokers.get_mut(&node) else { return };
        (broker.hurried, broker.sealed_count) = (broker.awaited, broker.open.len() as u32);
        (broker.oldest, broker.awaited, broker.pressed, broker.sealed_at) = (None, false, false, Some(now));
        self.shared.inbox.relieve();
        let max_in_flight = self.shared.settings.max_in_flight;
        let mut open = std::mem::replace(&mut broker.open, std::mem::take(&mut self.sealing));
        for key in open.drain(..) {
            let partition = self.partition(key);
            partition.listed.0 = false;
            if partition.open.is_some() && partition.has_room(max_in_flight) {
                self.collect(key, true, now);
            }
        }
        self.sealing = open;
    }

    /// Sends one request, with one batch from each partition that is ready. Returns whether it did.
    fn send(&mut self, node: NodeId, route: &Route, cluster: &mut Cluster, now: Instant) -> bool {
        let settings = &self.shared.settings;
        let Some(broker) =
            self.brokers.get_mut(&node).filter(|broker| broker.requests.len() < settings.max_in_flight)
        else {
            return false;
        };
        let identity = match self.identity {
            Identity::NotNeeded => None,
            Identity::Known(stamp) => Some(stamp),
            _ => return false,
        };
        let (mut batches, mut size) = (Vec::new(), 0);
        while let Some(key) = broker.ready.pop_front_if(|key| {
            size == 0
                || size + self.topics[key.topic].partitions[key.partition].next_size()
                    <= settings.request_bytes
        }) {
            let partition = &mut self.topics[key.topic].partitions[key.partition];
            partition.listed.1 = false;
            match partition.can_send(settings.max_in_flight).then(|| {
                partition.send(
                    (identity, self.transactor.is_some()),
                    &self.shared.pool,
                    &mut self.ledger,
                    now,
                )
            }) {
                Some(Ok((serial, bytes))) => {
                    size += bytes.iter().map(|piece| piece.len()).sum::<usize>();
                    batches.push((key, serial, bytes));
                }
                Some(Err(NeedsProducerId)) if self.transactor.is_some() => {
                    let gap =
                        || Error::broker(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER, &partition.home.name, None);
                    self.ledger
                        .spoiler
                        .get_or_insert_with(|| (partition.obstacle.clone().unwrap_or_else(gap), true))
                        .1 = true;
                    cluster.turn_again();
                }
                Some(Err(NeedsProducerId)) => {
                    (self.identity, partition.listed.1) = (Identity::Wanted(None), true);
                    broker.ready.push_front(key);
                    break;
                }
                None => {}
            }
        }
        if batches.is_empty() {
            return false;
        }
        batches.sort_unstable_by_key(|(key, ..)| *key);
        let sent: Vec<_> = batches.iter().map(|(key, serial, _)| (*key, *serial)).collect();
        let partitions = batches.into_iter().map(|(key, _, bytes)| {
            (key.topic, PartitionProduceData { index: key.partition as i32, records: Some(Segments(bytes)) })
        });
        let (topics, topic_data): (Vec<_>, Vec<_>) = by_topic(partitions)
            .map(|(index, partition_data)| {
                let topic = &self.topics[index];
                (
                    (index, topic.id),
                    TopicProduceData {
                        name: topic.lanes.name.to_string(),
                        topic_id: topic.id,
                        partition_data,
                    },
                )
            })
            .unzip();
        let terms = Terms { answered: settings.acks != Acks::None, ..Terms::default() };
        let terms = terms.with_topic_ids(topics.iter().all(|(_, id)| *id != Uuid::ZERO));
        let timeout_ms = cluster.connections.broker_timeout_ms();
        // The version tells a broker which protocol of transactions is meant.
        let terms = match &self.transactor {
            Some(transactor) if transactor.is_v2() => Terms { oldest: 12, ..terms },
            Some(_) => Terms { newest: terms.newest.min(11), ..terms },
            None => terms,
        };
        let transactional_id = self.transactor.as_mut().map(|transactor| {
            transactor.note_work(now);
            transactor.id().into()
        });
        let request = ProduceRequest { transactional_id, acks: settings.acks as i16, timeout_ms, topic_data };
        let answer = cluster.connections.send(route.clone(), request, terms);
        sent.iter().for_each(|(key, _)| self.place(*key));
        self.brokers.entry(node).or_default().requests.push_back(Request { batches: sent, topics, answer });
        true
    }
}
