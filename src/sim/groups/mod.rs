//! The group coordinator. One broker at a time has every group, and its state survives a move.

mod classic;
mod describe;
mod manage;
mod offsets;
mod server_side;
mod transactional;

use std::collections::BTreeMap;
use std::time::Duration;

use classic::Classic;
pub(super) use classic::HeldMember;
pub use offsets::CommitEntry;
use offsets::Stored;
use server_side::ServerSide;

use super::Cluster;
use super::brokers::Health;
use super::serve::Call;
use crate::base::{ErrorCode, Instant, NodeId, TopicPartition};
use crate::wire::find_coordinator::{Coordinator, FindCoordinatorRequest, FindCoordinatorResponse};

pub(super) struct Groups {
    coordinator: Option<NodeId>,
    by_id: BTreeMap<String, Group>,
    /// The heartbeat interval and the session timeout of the consumer protocol.
    timing: (Duration, Duration),
    /// No member expires before this.
    next_at: Option<Instant>,
}

/// At most one of the two protocols has members.
#[derive(Default)]
struct Group {
    classic: Classic,
    server_side: ServerSide,
    offsets: BTreeMap<TopicPartition, Stored>,
    /// What each producer's open transaction would commit.
    pending: BTreeMap<i64, Vec<(TopicPartition, Stored)>>,
}

impl Default for Groups {
    fn default() -> Self {
        let timing = (Duration::from_secs(1), Duration::from_secs(45));
        Self { coordinator: Some(NodeId(1)), by_id: BTreeMap::new(), timing, next_at: None }
    }
}

impl Cluster {
    /// The broker that coordinates every group, if one does.
    pub fn coordinator(&self) -> Option<NodeId> {
        self.groups.coordinator
    }

    /// Makes a broker the coordinator. Members get a new session there, and joins must be sent again.
    pub fn set_coordinator(&mut self, node: Option<NodeId>) {
        self.note(format_args!("the coordinator is {node:?}"));
        node.into_iter().for_each(|node| _ = self.broker(node));
        self.groups.coordinator = node;
        for group in self.groups.by_id.values_mut() {
            group.classic.reload(self.now);
            group.server_side.reload(self.now + self.groups.timing.1);
        }
        self.groups_changed();
    }

    /// Sets the heartbeat interval and the session timeout of groups under the consumer protocol. The
    /// defaults are 1 s and 45 s.
    pub fn set_group_timing(&mut self, heartbeat: Duration, session: Duration) {
        self.groups.timing = (heartbeat, session);
    }

    /// How many members a group has.
    pub fn group_members(&self, group: &str) -> usize {
        self.groups.by_id.get(group).map_or(0, Group::size)
    }

    /// A group's generation, or its epoch. It goes up with each rebalance.
    pub fn group_generation(&self, group: &str) -> i32 {
        self.groups.by_id.get(group).map_or(0, |group| group.classic.generation.max(group.server_side.epoch))
    }

    /// Moves the groups off a broker that is fenced.
    pub(super) fn elect_coordinator(&mut self) {
        if self.groups.coordinator.is_none_or(|node| self.brokers[&node].fenced) {
            let successor = self.listed_brokers().next().map(|(node, _)| node);
            if successor != self.groups.coordinator {
                self.set_coordinator(successor);
            }
        }
    }

    pub(super) fn next_group_deadline(&self) -> Option<Instant> {
        let is_running =
            || self.groups.coordinator.is_some_and(|node| self.health(node).0 == Health::Running);
        self.groups.next_at.filter(|_| is_running())
    }

    pub(super) fn expire_members(&mut self) {
        if self.next_group_deadline().is_some_and(|at| at <= self.now) {
            for group in self.groups.by_id.values_mut() {
                group.classic.expire(self.now);
                group.server_side.expire(self.now);
            }
            self.groups_changed();
        }
    }

    fn groups_changed(&mut self) {
        let deadlines = self
            .groups
            .by_id
            .values()
            .flat_map(|it| [it.classic.next_deadline(), it.server_side.next_deadline()]);
        self.groups.next_at = deadlines.flatten().min();
        self.changes += 1;
    }

    /// Lets `change` act on a group, if the request has come to its coordinator.
    fn with_group<T>(
        &mut self,
        call: &Call,
        id: &str,
        change: impl FnOnce(&mut Group, &mut Self) -> Result<T, ErrorCode>,
    ) -> Result<T, ErrorCode> {
        call.refusal()?;
        if self.groups.coordinator != Some(call.node) {
            return Err(ErrorCode::NOT_COORDINATOR);
        } else if id.is_empty() {
            return Err(ErrorCode::INVALID_GROUP_ID);
        }
        let mut group = self.groups.by_id.remove(id).unwrap_or_default();
        let result = change(&mut group, self);
        self.groups.by_id.insert(id.into(), group);
        self.groups_changed();
        match call.code(&result) {
            ErrorCode::NONE => result,
            code => Err(code),
        }
    }

    pub(super) fn find_coordinator(
        &mut self,
        call: &Call,
        request: FindCoordinatorRequest,
    ) -> FindCoordinatorResponse {
        let node = self
            .groups
            .coordinator
            .filter(|_| request.key_type <= 1)
            .ok_or(ErrorCode::COORDINATOR_NOT_AVAILABLE);
        let found = call.refusal().and(node).map(|node| (node.0, &self.brokers[&node].address));
        let error_code = call.code(&found);
        let (node_id, host, port) =
            found.map_or((-1, String::new(), -1), |(id, at)| (id, at.host().into(), at.port().into()));
        let each =
            |key| Coordinator { key, node_id, host: host.clone(), port, error_code, error_message: None };
        let coordinators = request.coordinator_keys.into_iter().map(each).collect();
        FindCoordinatorResponse {
            throttle_time_ms: call.throttle_ms(),
            error_code,
            error_message: None,
            node_id,
            host,
            port,
            coordinators,
        }
    }
}

fn code_of<T>(result: &Result<T, ErrorCode>) -> ErrorCode {
    result.as_ref().err().copied().unwrap_or_default()
}

fn duration(millis: i32) -> Duration {
    Duration::from_millis(millis.max(0) as u64)
}
