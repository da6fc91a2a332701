//! The cluster as the client knows it, and the way to any broker in it.
//!
//! Each turn of the engine is [`Cluster::begin`], then the features and the [`Router`], then
//! [`Cluster::end`]. Whoever waits for metadata says so on every turn, so a refresh never outlives
//! its reason and no flag can be left set.

mod coordinators;
mod metadata;
mod offsets;
mod refresh;
mod router;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

pub(crate) use coordinators::{Attempts, Coordinated, OfCoordinator};
pub(crate) use metadata::{Hint, Leader, Metadata, TopicView, Watch};
pub use offsets::{Isolation, TimedOffset};
pub(crate) use offsets::{ListOffsets, Query};
pub(crate) use refresh::metadata_request;
use refresh::{Need, Refresh};
pub(crate) use router::{Call, Letter, Router, Target, by_partition};

use crate::base::{
    Address, Alarm, Backoff, Branch, ClientEvent, Error, ErrorCode, Instant, NodeId, Surroundings,
    TopicPartition,
};
use crate::conn::{ConnectionSettings, Connections, Purpose, Route};

/// Between attempts at a request that a broker could not serve. The longest wait bounds how late
/// work resumes after an election.
pub(crate) const RETRY: Backoff =
    Backoff { first: Duration::from_millis(20), longest: Duration::from_millis(500) };

/// The part of the configuration that the cluster uses.
#[derive(Clone, Debug)]
pub(crate) struct ClusterSettings {
    pub operation_timeout: Duration,
    pub close_timeout: Duration,
    pub metadata_max_age: Duration,
    pub wait_for_cluster: Duration,
    pub wait_for_topics: Duration,
    pub auto_create_topics: bool,
}

pub(crate) struct Cluster {
    pub settings: ClusterSettings,
    pub surroundings: Surroundings,
    pub connections: Connections,
    pub metadata: Metadata,
    pub rng: Rng,
    /// Set when the client cannot go on.
    pub fatal: Option<Error>,
    /// Those that the router has found, until a request to one fails.
    coordinators: BTreeMap<Coordinated, Address>,
    seeds: Vec<Address>,
    refresh: Refresh,
    all_down: bool,
    /// Whether something in this turn calls for another.
    again: bool,
    readers: u64,
}

impl Cluster {
    pub fn new(
        seeds: Vec<Address>,
        settings: ClusterSettings,
        connection: ConnectionSettings,
        surroundings: Surroundings,
    ) -> Result<Self, Error> {
        let mut rng = Rng::with_seed(surroundings.host.seed());
        Ok(Self {
            connections: Connections::new(connection, &surroundings, rng.fork())?,
            metadata: Metadata::new(settings.wait_for_topics),
            refresh: Refresh::new(rng.u32(..) as usize),
            settings,
            surroundings,
            rng,
            fatal: None,
            coordinators: BTreeMap::new(),
            seeds,
            all_down: false,
            again: false,
            readers: 0,
        })
    }

    /// Takes in the metadata that has arrived.
    pub fn begin(&mut self, now: Instant) {
        if std::mem::take(&mut self.connections.lost_one) {
            self.doubt_metadata();
        }
        while let Some((question, answer)) = self.refresh.take_answer(now, &mut self.rng) {
            let changes = match self.metadata.apply(&question, answer, now) {
                Ok(changes) => changes,
                Err(error) => return self.fatal = Some(error),
            };
            if changes.doubtful {
                self.surroundings.reached(Branch::LaggingBrokerDoubted);
            }
            self.refresh.judge(question, &changes, now, &mut self.rng);
            if changes.useless == Some(ErrorCode::REBOOTSTRAP_REQUIRED) {
                // A bootstrap name may lead elsewhere by now, so it must be looked up again (KIP-1102).
                let problem = || "the broker has sent the client back to its bootstrap list".into();
                self.connections.close(
                    |route| route.purpose == Purpose::Control,
                    |route| Error::Connection { address: route.address.clone(), problem: problem() },
                );
            }
            self.connections.pin_cluster(self.metadata.cluster_id());
            self.connections.depose(|route| {
                let leads = matches!(route.purpose, Purpose::Produce | Purpose::Fetch(_) | Purpose::Control);
                changes.gone.contains(&route.address) || leads && changes.demoted.contains(&route.address)
            });
            self.connections.close(
                |route| changes.moved.contains(&route.address),
                |route| Error::Connection {
                    address: route.address.clone(),
                    problem: "the broker has moved".into(),
                },
            );
        }
    }

    /// Sends what the turn has asked for. Returns whether another turn is needed at once.
    pub fn end(&mut self, alarm: &mut Alarm) -> bool {
        let answered = self.connections.step(alarm) | std::mem::take(&mut self.again);
        if self.metadata.known_since.is_some() {
            let aged = alarm.passed(self.refresh.completed_at + self.settings.metadata_max_age);
            if aged || self.metadata.is_in_doubt() || self.connections.stalled().next().is_some() {
                self.need_metadata();
            }
            self.report_outage(alarm.now);
        }
        self.ask_for_metadata(alarm) || answered || self.fatal.is_some()
    }

    /// Asks for fresh metadata once, because a broker's answer has contradicted it.
    pub fn doubt_metadata(&mut self) {
        self.refresh.stale |= self.metadata.known_since.is_some();
    }

    /// Says that something is waiting for metadata to change. It holds for this turn only.
    pub fn need_metadata(&mut self) {
        self.refresh.need = Need::All;
    }

    /// Takes a broker's word for who leads a partition now, which saves waiting for metadata (KIP-951).
    pub fn take_hint(&mut self, partition: &TopicPartition, hint: Hint) {
        if self.metadata.apply_hint(partition, hint) {
            self.surroundings.reached(Branch::LeaderHintTaken);
            self.turn_again();
        }
    }

    /// Says that a machine which has had its turn may have something new to act on.
    pub fn turn_again(&mut self) {
        self.again = true;
    }

    /// A number for connections that no other reader will wait on.
    pub fn new_reader(&mut self) -> u64 {
        self.readers += 1;
        self.readers
    }

    /// The route to a broker that there is work for. While it cannot be reached, its partitions may
    /// be getting another leader, so that is watched for.
    pub fn route_to(&mut self, node: NodeId, purpose: Purpose) -> Option<Route> {
        let address = self.metadata.address(node).cloned();
        if address.as_ref().is_none_or(|address| self.connections.failure(address).is_some()) {
            self.need_metadata();
        }
        Some(Route { address: address?, purpose })
    }

    /// Doubts the metadata if `error` says that a request went to the wrong place.
    pub fn note(&mut self, error: &Error) {
        if error.code().is_some_and(|code| code.needs_metadata()) {
            self.doubt_metadata();
        }
    }

    /// Whether the cluster has answered yet, for an operation that began at `since`.
    pub fn find_cluster(&mut self, since: Instant, alarm: &mut Alarm) -> Option<Result<(), Error>> {
        if self.metadata.known_since.is_some() {
            return Some(Ok(()));
        }
        self.need_metadata();
        let failures = self
            .seeds
            .iter()
            .map(|seed| self.connections.failure(seed).filter(|failure| failure.at >= since));
        if let Some(causes) =
            failures.map(|failure| Some(failure?.error.clone())).collect::<Option<Arc<[Error]>>>()
        {
            let error = Error::Unreachable { causes };
            if !error.is_retriable() || alarm.passed(since + self.settings.wait_for_cluster) {
                return Some(Err(error));
            }
        }
        let timeout = self.settings.wait_for_cluster.saturating_add(self.settings.operation_timeout);
        alarm.passed(since + timeout).then(|| Err(Error::timed_out(timeout, self.why_no_metadata())))
    }

    /// The topic, once it is known and has `partition`, for an operation that began at `since`.
    ///
    /// A broker may not have heard of a new topic or partition yet, so one that is missing is asked
    /// for again until `wait_for_topics` is over.
    pub fn find_topic(
        &mut self,
        topic: &Watch,
        partition: i32,
        since: Instant,
        alarm: &mut Alarm,
    ) -> Option<Result<&TopicView, Error>> {
        if let Err(error) = self.find_cluster(since, alarm)? {
            return Some(Err(error));
        }
        let count = self.metadata.view(topic).map(|view| view.leaders.len());
        if count.is_some_and(|count| (partition as usize) < count) {
            return self.metadata.view(topic).map(Ok);
        }
        let since = since.max(self.metadata.known_since.unwrap_or_default());
        let (asked_at, absence) = self.metadata.last_word(topic);
        let error = match (count, absence) {
            (Some(count), _) => Some(Error::UnknownPartition {
                partition: TopicPartition::new(topic.name().clone(), partition),
                count,
            }),
            (None, absence) => absence.cloned(),
        };
        let patience = match &error {
            Some(Error::UnknownTopic { .. } | Error::UnknownPartition { .. }) => {
                Some(self.settings.wait_for_topics)
            }
            Some(error) if !error.is_retriable() => Some(Duration::ZERO),
            _ => None,
        };
        if patience.is_some_and(|patience| asked_at >= Some(since + patience)) {
            return error.map(Err);
        }
        self.refresh.need =
            self.refresh.need.max(if asked_at.is_some() { Need::All } else { Need::NewTopics });
        let timeout = self.settings.wait_for_topics.saturating_add(self.settings.operation_timeout);
        let cause = || error.filter(|_| asked_at >= Some(since)).unwrap_or_else(|| self.why_no_metadata());
        alarm.passed(since + timeout).then(|| Err(Error::timed_out(timeout, cause())))
    }

    /// What has most recently gone wrong with any broker.
    pub fn why_no_metadata(&self) -> Error {
        let failures = self
            .metadata
            .addresses()
            .chain(&self.seeds)
            .filter_map(|address| self.connections.failure(address));
        let latest = failures.max_by_key(|failure| failure.at);
        let cause = latest.map(|failure| &failure.error).or(self.refresh.refusal.as_ref());
        cause.cloned().unwrap_or_else(|| Error::waiting("the cluster's metadata"))
    }

    /// Why a partition that has no leader cannot be served.
    pub fn why_no_leader(&self, partition: &TopicPartition) -> Error {
        if self.all_down {
            self.why_no_metadata()
        } else {
            Error::waiting(format_args!("a leader for {partition}"))
        }
    }

    fn report_outage(&mut self, now: Instant) {
        if !self.all_down && !self.connections.has_failures() {
            return;
        }
        let all_down = self.metadata.addresses().all(|address| self.connections.failure(address).is_some());
        // One address may have been reused. If no other is left either, the cluster has been replaced.
        let failures =
            || self.metadata.addresses().chain(&self.seeds).map(|address| self.connections.failure(address));
        if all_down && failures().all(|failure| failure.is_some_and(|failure| now < failure.retry_at)) {
            let mut errors = failures().flatten().map(|failure| &failure.error);
            self.fatal = errors.find(|error| matches!(error, Error::ClusterChanged { .. })).cloned();
        }
        if all_down != std::mem::replace(&mut self.all_down, all_down) {
            self.surroundings.events.push(if all_down {
                ClientEvent::AllBrokersDown
            } else {
                ClientEvent::Reconnected
            });
        }
    }
}
