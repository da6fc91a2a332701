//! The simulated cluster's state, its settings, and the passing of time in it.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;

use super::brokers::Broker;
use super::groups::Groups;
use super::ledger::History;
use super::sasl::Accounts;
use super::shares::ShareGroup;
use super::stand_ins::StandIn;
use super::topics::Topic;
use super::transactions::Transactions;
use super::{Fault, Release};
use crate::base::{Instant, NodeId};
use crate::wire::{Api, Request, RequestHeader, decode_request};

/// Several brokers and their topics, as a pure state machine.
///
/// Its methods set the scene, cause faults and look at the logs. They panic if they are given a
/// broker or partition that does not exist, as a test should.
pub struct Cluster {
    pub(super) id: String,
    pub(super) release: Release,
    version_caps: BTreeMap<Api, i16>,
    pub(super) brokers: BTreeMap<NodeId, Broker>,
    pub(super) topics: BTreeMap<String, Topic>,
    pub(super) groups: Groups,
    pub(super) transactions: Transactions,
    pub(super) shares: BTreeMap<String, ShareGroup>,
    pub(super) accounts: Accounts,
    /// Whether the client whose request is being served has closed its connection.
    pub(super) sender_is_gone: bool,
    pub(super) election_delay: Duration,
    pub(super) replication_delay: Duration,
    pub(super) session_slots: usize,
    pub(super) now: Instant,
    pub(super) unix_millis: i64,
    pub(super) rng: Rng,
    /// Numbers topics, producers and fetch sessions.
    pub(super) last_id: i32,
    /// Goes up with every change that a waiting request could be waiting for.
    pub(super) changes: u64,
    /// Goes up when a broker stops, freezes, starts or moves.
    pub(super) upsets: u64,
    pub(super) faults: BTreeMap<Api, VecDeque<Fault>>,
    pub(super) stand_ins: BTreeMap<Api, StandIn>,
    pub(super) history: Option<History>,
    pub(super) served: BTreeMap<Api, usize>,
    pub(super) recorded: Option<Vec<(NodeId, Bytes)>>,
}

impl Cluster {
    /// A cluster of this many brokers, numbered from 1, with no topics.
    pub fn new(brokers: usize) -> Self {
        Self {
            id: "kafka-sansio-simulated".into(),
            release: Release::default(),
            version_caps: BTreeMap::new(),
            brokers: (1..=brokers.max(1) as i32)
                .map(|node| (NodeId(node), Broker::new(NodeId(node))))
                .collect(),
            topics: BTreeMap::new(),
            groups: Groups::default(),
            transactions: Transactions::default(),
            shares: BTreeMap::new(),
            accounts: Accounts::default(),
            sender_is_gone: false,
            election_delay: Duration::ZERO,
            replication_delay: Duration::ZERO,
            session_slots: 1000,
            now: Instant::ZERO,
            unix_millis: 0,
            rng: Rng::with_seed(0),
            last_id: 0,
            changes: 0,
            upsets: 0,
            faults: BTreeMap::new(),
            stand_ins: BTreeMap::new(),
            served: BTreeMap::new(),
            recorded: None,
            history: None,
        }
    }

    /// Makes the brokers offer the request versions of an older release, on new connections.
    pub fn set_release(&mut self, release: Release) {
        self.release = release;
    }

    /// Makes the brokers offer no later version of one request than this, on new connections.
    pub fn cap_version(&mut self, api: Api, newest: i16) {
        self.version_caps.insert(api, newest);
    }

    pub(super) fn versions(&self, api: Api) -> std::ops::RangeInclusive<i16> {
        let offered =
            if self.stand_ins.contains_key(&api) { api.versions() } else { self.release.versions(api) };
        let (oldest, newest) = offered.into_inner();
        oldest..=self.version_caps.get(&api).map_or(newest, |cap| newest.min(*cap))
    }

    /// Changes the cluster's id, as if its addresses now led to another cluster.
    pub fn set_id(&mut self, id: &str) {
        self.id = id.into();
    }

    /// How long a broker is gone before its partitions get new leaders. The default is no time.
    pub fn set_election_delay(&mut self, delay: Duration) {
        self.election_delay = delay;
    }

    /// How long followers take to copy a batch. Until then it is not readable or acknowledged with
    /// `acks=all`, and an election may drop it. The default is no time.
    pub fn set_replication_delay(&mut self, delay: Duration) {
        self.replication_delay = delay;
    }

    /// How many fetch sessions each broker keeps. It drops those that it has.
    #[doc(hidden)]
    pub fn set_fetch_session_slots(&mut self, slots: usize) {
        self.session_slots = slots;
        self.evict_fetch_sessions();
    }

    /// Makes a fault strike the next request of this kind that has none waiting for it, at any broker.
    pub fn inject(&mut self, api: Api, fault: Fault) {
        self.faults.entry(api).or_default().push_back(fault);
    }

    /// Drops the injected faults that have not struck, and returns how many there were.
    pub fn clear_faults(&mut self) -> usize {
        std::mem::take(&mut self.faults).values().map(VecDeque::len).sum()
    }

    /// How many requests of this kind have reached a broker.
    pub fn requests_served(&self, api: Api) -> usize {
        self.served.get(&api).copied().unwrap_or(0)
    }

    /// Starts keeping every request, afresh.
    #[doc(hidden)]
    pub fn record_requests(&mut self) {
        self.recorded = Some(Vec::new());
    }

    /// The kept requests of one kind, each with its broker and its header.
    #[doc(hidden)]
    pub fn recorded<R: Request>(&self) -> Vec<(NodeId, RequestHeader, R)> {
        let requests = self.recorded.iter().flatten().filter_map(|(node, frame)| {
            let header = RequestHeader::decode(frame).ok().filter(|header| header.api == R::API)?;
            Some((*node, header, decode_request(frame).ok()?))
        });
        requests.collect()
    }

    pub(crate) fn reseed(&mut self, seed: u64) {
        self.rng = Rng::with_seed(seed);
    }

    /// Sets the clocks, and does what has fallen due.
    pub(crate) fn advance(&mut self, now: Instant, unix_millis: i64) {
        (self.now, self.unix_millis) = (self.now.max(now), unix_millis);
        self.fence_lost_brokers();
        self.expire_members();
        self.advance_transactions();
        for topic in self.topics.values_mut().filter(|topic| topic.replicating) {
            self.changes += topic.logs.iter_mut().map(|log| u64::from(log.replicate(self.now))).sum::<u64>();
            topic.replicating = topic.logs.iter().any(|log| log.next_replication().is_some());
        }
    }

    /// When something next falls due by itself.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let logs = self.topics.values().filter(|topic| topic.replicating).flat_map(|topic| &topic.logs);
        let fences = self.brokers.values().filter_map(|broker| broker.fence_at);
        logs.filter_map(|log| log.next_replication())
            .chain(fences)
            .chain(self.next_group_deadline())
            .chain(self.next_transaction_deadline())
            .min()
    }

    pub(super) fn next_id(&mut self) -> i32 {
        self.last_id += 1;
        self.last_id
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cluster({} brokers, {} topics)", self.brokers.len(), self.topics.len())
    }
}
