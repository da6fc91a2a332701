//! A consumer's settings for its group.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::OffsetStore;
use super::assignor::{Assignor, CooperativeSticky, Range};
use super::coordination::Locks;
use crate::base::{Error, check_name};

/// How a group's members come to their partitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupProtocol {
    /// One member assigns, by an [`Assignor`]. Every broker and every client has it.
    #[default]
    Classic,
    /// The broker assigns, and moves partitions with no pause for the others (KIP-848). It needs Kafka 4.0.
    Consumer,
    /// Kafka has no part in it. The members enter a roster in the service that has their
    /// [locks](crate::ConsumerBuilder::locks), and the oldest assigns, with its first [`Assignor`].
    Roster,
}

#[derive(Clone)]
pub(crate) struct GroupSettings {
    pub id: Arc<str>,
    pub protocol: GroupProtocol,
    pub instance_id: Option<String>,
    pub rack: Option<String>,
    /// Empty for the default.
    pub assignors: Vec<Arc<dyn Assignor>>,
    pub server_assignor: Option<String>,
    pub session_timeout: Duration,
    pub heartbeat_interval: Option<Duration>,
    pub max_poll_interval: Duration,
    pub revocation_timeout: Duration,
    pub commit_interval: Option<Duration>,
    pub commit_records: Option<usize>,
    pub ack_timeout: Duration,
    pub max_unacknowledged: usize,
    pub store: Option<Arc<dyn OffsetStore>>,
    pub locks: Option<Arc<dyn Locks>>,
}

impl Default for GroupSettings {
    fn default() -> Self {
        Self {
            id: "".into(),
            protocol: GroupProtocol::Classic,
            instance_id: None,
            rack: None,
            assignors: Vec::new(),
            server_assignor: None,
            session_timeout: Duration::from_secs(10),
            heartbeat_interval: None,
            max_poll_interval: Duration::from_secs(300),
            revocation_timeout: Duration::from_secs(20),
            commit_interval: Some(Duration::from_secs(5)),
            commit_records: None,
            ack_timeout: Duration::from_secs(300),
            max_unacknowledged: 100_000,
            store: None,
            locks: None,
        }
    }
}

impl GroupSettings {
    pub fn check(mut self) -> Result<Self, Error> {
        let is_brokers = self.protocol == GroupProtocol::Consumer;
        if self.protocol == GroupProtocol::Roster {
            Error::require(self.locks.is_some(), "locks", "GroupProtocol::Roster needs them")?;
            Error::require(self.instance_id.is_none(), "instance_id", "a roster has no static members")?;
            self.assignors.push(Arc::new(CooperativeSticky));
        }
        check_name(&self.id, "group")?;
        self.instance_id.iter().try_for_each(|id| check_name(id, "instance_id"))?;
        self.server_assignor.iter().try_for_each(|name| check_name(name, "server_assignor"))?;
        self.assignors.iter().try_for_each(|assignor| check_name(assignor.name(), "assignor's name"))?;
        Error::require(
            !is_brokers || self.assignors.is_empty(),
            "assignor",
            "under GroupProtocol::Consumer the broker assigns; use server_assignor",
        )?;
        Error::require(
            is_brokers || self.server_assignor.is_none(),
            "server_assignor",
            "it needs GroupProtocol::Consumer",
        )?;
        Error::require(
            !is_brokers || self.heartbeat_interval.is_none(),
            "heartbeat_interval",
            "under GroupProtocol::Consumer the broker sets it",
        )?;
        let times = [
            ("session_timeout", Some(self.session_timeout)),
            ("heartbeat_interval", self.heartbeat_interval),
            ("max_poll_interval", Some(self.max_poll_interval)),
            ("commit_interval", self.commit_interval),
            ("ack_timeout", Some(self.ack_timeout)),
        ];
        for (setting, time) in times {
            Error::require(
                time.is_none_or(|time| time >= Duration::from_millis(10)),
                setting,
                "it must be at least 10 ms",
            )?;
        }
        Error::require(
            self.heartbeat_interval() <= self.session_timeout / 2,
            "heartbeat_interval",
            "it must be at most half of session_timeout",
        )?;
        Error::require(self.commit_records != Some(0), "commit_records", "it must be at least 1")?;
        Error::require(self.max_unacknowledged > 0, "max_unacknowledged", "it must be at least 1")?;
        if self.assignors.is_empty() {
            self.assignors = vec![Arc::new(Range), Arc::new(CooperativeSticky)];
        }
        Ok(self)
    }

    /// A member hears of a rebalance at its next heartbeat, so this is most of the pause in one.
    pub fn heartbeat_interval(&self) -> Duration {
        self.heartbeat_interval.unwrap_or((self.session_timeout / 10).min(Duration::from_secs(1)))
    }

    /// How long the coordinator is to wait for us in a rebalance. We may hear of one a session late.
    pub fn rebalance_timeout(&self) -> Duration {
        self.max_poll_interval.saturating_add(self.session_timeout)
    }

    /// Whether partitions are kept during a rebalance.
    pub fn is_cooperative(&self) -> bool {
        self.assignors.iter().all(|assignor| assignor.is_cooperative())
    }
}

impl fmt::Debug for GroupSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("id", &self.id)
            .field("protocol", &self.protocol)
            .finish_non_exhaustive()
    }
}
