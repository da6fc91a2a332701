//! Brokers that stop, freeze and come back, and the elections that follow.
//!
//! ```text
//! Running ──stop or freeze──▶ (the election delay) ──▶ fenced: unlisted, leads nothing ──start──▶ Running
//! ```

use std::collections::BTreeMap;

use super::Cluster;
use super::fetch::Session;
use crate::base::{Address, Instant, NodeId, TopicPartition};
use crate::wire::metadata::MetadataResponse;

pub(super) struct Broker {
    pub address: Address,
    pub rack: Option<String>,
    pub health: Health,
    /// Goes up when it stops or moves, which breaks its connections.
    pub incarnation: u64,
    pub fence_at: Option<Instant>,
    pub fenced: bool,
    pub sessions: BTreeMap<i32, Session>,
    /// What it says of the cluster, if it has stopped hearing from the controller.
    pub stale_view: Option<MetadataResponse>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Health {
    Running,
    Frozen,
    Stopped,
}

impl Broker {
    pub fn new(node: NodeId) -> Self {
        Self {
            address: Address::new(&format!("broker-{node}"), 9092),
            rack: None,
            health: Health::Running,
            incarnation: 0,
            fence_at: None,
            fenced: false,
            sessions: BTreeMap::new(),
            stale_view: None,
        }
    }
}

impl Cluster {
    /// The brokers' ids.
    pub fn brokers(&self) -> Vec<NodeId> {
        self.brokers.keys().copied().collect()
    }

    /// The bootstrap list: every broker's address.
    pub fn bootstrap(&self) -> String {
        self.brokers.values().map(|broker| broker.address.to_string()).collect::<Vec<_>>().join(",")
    }

    /// Kills a broker. Its connections break, and new ones are refused.
    pub fn stop_broker(&mut self, node: NodeId) {
        let broker = self.broker(node);
        broker.incarnation += 1;
        broker.sessions.clear();
        self.lose(node, Health::Stopped);
    }

    /// Freezes a broker, as SIGSTOP does. Connections stay open, and new ones are accepted, but it
    /// reads and answers nothing until it is started again.
    pub fn freeze_broker(&mut self, node: NodeId) {
        if self.broker(node).health == Health::Running {
            self.lose(node, Health::Frozen);
        }
    }

    /// Starts a broker that was stopped or frozen. It takes over the partitions that have no leader.
    pub fn start_broker(&mut self, node: NodeId) {
        self.note(format_args!("broker {node} runs"));
        self.upsets += 1;
        let broker = self.broker(node);
        let restarted = std::mem::replace(&mut broker.health, Health::Running) == Health::Stopped;
        (broker.fence_at, broker.fenced) = (None, false);
        self.elect_where_needed();
        if restarted && self.coordinator() == Some(node) {
            self.set_coordinator(Some(node));
        }
        let logs = self.topics.values_mut().flat_map(|topic| &mut topic.logs);
        logs.filter(|log| restarted && log.leader == Some(node)).for_each(|log| log.reload_producers());
    }

    /// Gives a broker another address, which breaks its connections. Only a [`Simulation`](super::Simulation)
    /// listens there.
    pub fn move_broker(&mut self, node: NodeId, address: Address) {
        self.note(format_args!("broker {node} moves to {address}"));
        let broker = self.broker(node);
        broker.address = address;
        broker.incarnation += 1;
        self.upsets += 1;
        self.changes += 1;
    }

    /// Makes a broker go on describing the cluster as it is now, or brings it up to date again.
    pub fn set_stale_metadata(&mut self, node: NodeId, stale: bool) {
        self.note(format_args!("broker {node}'s metadata is {}", if stale { "stale" } else { "fresh" }));
        self.broker(node).stale_view = stale.then(|| self.describe(None));
    }

    /// Makes every broker forget its fetch sessions.
    pub fn evict_fetch_sessions(&mut self) {
        self.note(format_args!("the fetch sessions are evicted"));
        self.brokers.values_mut().for_each(|broker| broker.sessions.clear());
    }

    /// How many fetch sessions the brokers hold.
    #[doc(hidden)]
    pub fn fetch_sessions(&self) -> usize {
        self.brokers.values().map(|broker| broker.sessions.len()).sum()
    }

    /// A partition's leader, if it has one.
    pub fn leader(&self, partition: impl Into<TopicPartition>) -> Option<NodeId> {
        self.log(&partition.into()).leader
    }

    /// Makes a broker a partition's leader, and one of its replicas if it is not. With `None`, the
    /// partition has no leader until a broker starts or it is given one.
    pub fn set_leader(&mut self, partition: impl Into<TopicPartition>, leader: Option<NodeId>) {
        let choice = self.rng.usize(..);
        self.noted_log(partition, format_args!("is given the leader {leader:?}")).elect(leader, choice);
    }

    /// Makes a broker a partition's leader although it lacks the batch that holds `offset` and all
    /// after it, as an unclean election does. Those records are lost, acknowledged or not.
    pub fn elect_uncleanly(&mut self, partition: impl Into<TopicPartition>, leader: NodeId, offset: i64) {
        self.noted_log(
            partition,
            format_args!("loses offsets from {offset} on, to the unclean leader {leader}"),
        )
        .elect_uncleanly(leader, offset);
    }

    /// Puts a broker in a rack. Leaders send consumers that name the rack to it, if it has a replica.
    pub fn set_rack(&mut self, node: NodeId, rack: &str) {
        self.broker(node).rack = Some(rack.into());
    }

    pub(crate) fn health(&self, node: NodeId) -> (Health, u64) {
        self.brokers.get(&node).map_or((Health::Stopped, 0), |broker| (broker.health, broker.incarnation))
    }

    pub(crate) fn broker_at(&self, address: &Address) -> Option<NodeId> {
        self.brokers.iter().find(|(_, broker)| broker.address == *address).map(|(node, _)| *node)
    }

    pub(super) fn broker(&mut self, node: NodeId) -> &mut Broker {
        self.brokers.get_mut(&node).unwrap_or_else(|| panic!("the cluster has no broker {node}"))
    }

    pub(super) fn listed_brokers(&self) -> impl Iterator<Item = (NodeId, &Broker)> {
        self.brokers.iter().filter(|(_, broker)| !broker.fenced).map(|(node, broker)| (*node, broker))
    }

    fn lose(&mut self, node: NodeId, health: Health) {
        self.note(format_args!("broker {node} is {health:?}"));
        self.upsets += 1;
        let fence_at = self.now + self.election_delay;
        let broker = self.broker(node);
        broker.health = health;
        broker.fence_at = broker.fence_at.or(Some(fence_at)).filter(|_| !broker.fenced);
        self.changes += 1;
        self.fence_lost_brokers();
    }

    pub(super) fn fence_lost_brokers(&mut self) {
        let overdue =
            self.brokers.values_mut().filter(|broker| broker.fence_at.is_some_and(|at| at <= self.now));
        if overdue.map(|broker| (broker.fence_at, broker.fenced) = (None, true)).count() > 0 {
            self.elect_where_needed();
        }
    }

    fn elect_where_needed(&mut self) {
        let is_listed = |node: &NodeId| !self.brokers[node].fenced;
        for log in self.topics.values_mut().flat_map(|topic| &mut topic.logs) {
            let successor = log.replicas.iter().copied().find(is_listed);
            if !log.leader.as_ref().is_some_and(is_listed) && successor != log.leader {
                log.elect(successor, self.rng.usize(..));
            }
        }
        self.elect_coordinator();
        self.changes += 1;
    }
}
