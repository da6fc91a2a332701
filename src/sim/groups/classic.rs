//! Groups under the classic protocol.
//!
//! ```text
//! Stable ──a member comes, goes or changes──▶ Preparing ──all have joined──▶ Completing ──the leader syncs──▶ Stable
//! ```

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bytes::Bytes;

use super::{code_of, duration};
use crate::base::{ErrorCode, Instant};
use crate::sim::Cluster;
use crate::sim::serve::{Call, Served, Waiting};
use crate::wire::describe_groups::{DescribedGroup, DescribedGroupMember};
use crate::wire::heartbeat::{HeartbeatRequest, HeartbeatResponse};
use crate::wire::join_group::{JoinGroupRequest, JoinGroupResponse, JoinGroupResponseMember};
use crate::wire::leave_group::{LeaveGroupRequest, LeaveGroupResponse, MemberIdentity, MemberResponse};
use crate::wire::sync_group::{SyncGroupRequest, SyncGroupResponse};

/// Kafka's default limits.
const SESSION_MS: RangeInclusive<i32> = 6000..=1_800_000;

#[derive(Default)]
pub(super) struct Classic {
    pub generation: i32,
    stage: Stage,
    members: BTreeMap<String, Member>,
    /// Ids that have been given out and not used yet, and when each lapses (KIP-394).
    promised: BTreeMap<String, Instant>,
    leader: String,
    protocol: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Stable,
    /// Each with its deadline.
    Preparing(Instant),
    Completing(Instant),
}

struct Member {
    join: JoinGroupRequest,
    assignment: Bytes,
    heard_at: Instant,
    /// Its join or its sync is being held, and meanwhile it does not expire.
    waits: bool,
}

/// A join that waits for the generation after this one, or a sync that waits for the leader's in this one.
pub(in crate::sim) struct HeldMember {
    group: String,
    id: String,
    instance_id: Option<String>,
    generation: i32,
}

impl Member {
    fn expiry(&self) -> Option<Instant> {
        (!self.waits).then(|| self.heard_at + duration(self.join.session_timeout_ms))
    }

    fn metadata(&self, protocol: &str) -> Option<&Bytes> {
        self.join.protocols.iter().find(|offered| offered.name == protocol).map(|offered| &offered.metadata)
    }
}

impl Classic {
    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn description(&self) -> DescribedGroup {
        let members = self.members.iter().map(|(id, member)| DescribedGroupMember {
            member_id: id.clone(),
            group_instance_id: member.join.group_instance_id.clone(),
            member_metadata: member.metadata(&self.protocol).cloned().unwrap_or_default(),
            member_assignment: member.assignment.clone(),
            ..Default::default()
        });
        let state = match self.stage {
            _ if self.members.is_empty() => "Empty",
            Stage::Stable => "Stable",
            Stage::Preparing(_) => "PreparingRebalance",
            Stage::Completing(_) => "CompletingRebalance",
        };
        DescribedGroup {
            group_state: state.into(),
            protocol_type: self
                .members
                .values()
                .next()
                .map(|it| it.join.protocol_type.clone())
                .unwrap_or_default(),
            protocol_data: self.protocol.clone(),
            members: members.collect(),
            ..Default::default()
        }
    }

    pub fn reload(&mut self, now: Instant) {
        self.release(now);
        self.members.values_mut().for_each(|member| member.heard_at = now);
        if self.stage != Stage::Stable {
            self.stage = Stage::Preparing(self.rebalance_deadline(now));
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let stage =
            if let Stage::Preparing(at) | Stage::Completing(at) = self.stage { Some(at) } else { None };
        self.members
            .values()
            .filter_map(Member::expiry)
            .chain(self.promised.values().copied())
            .chain(stage)
            .min()
    }

    pub fn expire(&mut self, now: Instant) {
        let is_overdue = matches!(self.stage, Stage::Preparing(at) | Stage::Completing(at) if at <= now);
        self.promised.retain(|_, lapses_at| now < *lapses_at);
        let expired = self
            .members
            .extract_if(.., |_, member| member.expiry().is_some_and(|at| at <= now || is_overdue));
        if expired.count() > 0 || is_overdue {
            self.rebalance(now);
        }
    }

    /// Checks who a request is from, and notes that it is alive.
    pub fn hear(
        &mut self,
        id: &str,
        instance_id: Option<&String>,
        generation: i32,
        now: Instant,
    ) -> Result<(), ErrorCode> {
        let current = self.generation;
        let member = self.member(id, instance_id)?;
        member.heard_at =
            if generation == current { now } else { return Err(ErrorCode::ILLEGAL_GENERATION) };
        Ok(())
    }

    pub fn is_completing(&self) -> bool {
        matches!(self.stage, Stage::Completing(_))
    }

    fn holder(&self, instance_id: Option<&String>) -> Option<&String> {
        let holder = self
            .members
            .iter()
            .find(|(_, it)| instance_id.is_some() && it.join.group_instance_id.as_ref() == instance_id);
        holder.map(|(id, _)| id)
    }

    fn member(&mut self, id: &str, instance_id: Option<&String>) -> Result<&mut Member, ErrorCode> {
        if self.holder(instance_id).is_some_and(|holder| holder != id) {
            return Err(ErrorCode::FENCED_INSTANCE_ID);
        }
        self.members.get_mut(id).ok_or(ErrorCode::UNKNOWN_MEMBER_ID)
    }

    fn rebalance_deadline(&self, now: Instant) -> Instant {
        let timeouts =
            self.members.values().map(|it| it.join.rebalance_timeout_ms.max(it.join.session_timeout_ms));
        now + duration(timeouts.max().unwrap_or(0))
    }

    fn release(&mut self, now: Instant) {
        self.members
            .values_mut()
            .filter(|member| member.waits)
            .for_each(|member| (member.waits, member.heard_at) = (false, now));
    }

    /// Starts a rebalance if none is being prepared, and completes it if every member has joined.
    fn rebalance(&mut self, now: Instant) {
        self.prepare(now);
        if !self.members.values().all(|member| member.waits) {
            return;
        }
        self.generation += 1;
        self.release(now);
        self.stage = if self.members.is_empty() {
            Stage::Stable
        } else {
            Stage::Completing(self.rebalance_deadline(now))
        };
        if !self.members.contains_key(&self.leader) {
            self.leader = self.members.keys().next().cloned().unwrap_or_default();
        }
        let mut votes = BTreeMap::<&String, usize>::new();
        for member in self.members.values() {
            let mut names = member.join.protocols.iter().map(|offered| &offered.name);
            let choice = names.find(|name| self.members.values().all(|other| other.metadata(name).is_some()));
            choice.into_iter().for_each(|name| *votes.entry(name).or_default() += 1);
        }
        self.protocol = votes
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map(|(name, _)| name.clone())
            .unwrap_or_default();
    }

    fn prepare(&mut self, now: Instant) {
        if !matches!(self.stage, Stage::Preparing(_)) {
            self.release(now);
            self.stage = Stage::Preparing(self.rebalance_deadline(now));
        }
    }

    /// Returns the answer, if it need not wait. `join` has its member id by now, and `is_new` if that is new.
    fn join(
        &mut self,
        join: JoinGroupRequest,
        is_new: bool,
        version: i16,
        now: Instant,
    ) -> Result<Option<JoinGroupResponse>, ErrorCode> {
        let (id, instance_id) = (join.member_id.clone(), join.group_instance_id.as_ref());
        let replaced = self.holder(instance_id).cloned().filter(|_| is_new);
        let others = || {
            self.members
                .iter()
                .filter(|(other, _)| **other != id && Some(*other) != replaced.as_ref())
                .map(|(_, it)| it)
        };
        let fits = |name| {
            others()
                .all(|other| other.metadata(name).is_some() && other.join.protocol_type == join.protocol_type)
        };
        if !SESSION_MS.contains(&join.session_timeout_ms) {
            return Err(ErrorCode::INVALID_SESSION_TIMEOUT);
        } else if !join.protocols.iter().any(|offered| fits(&offered.name)) {
            return Err(ErrorCode::INCONSISTENT_GROUP_PROTOCOL);
        } else if is_new && instance_id.is_none() && version >= 4 {
            self.promised.insert(id.clone(), now + duration(join.session_timeout_ms));
            return Ok(Some(JoinGroupResponse {
                error_code: ErrorCode::MEMBER_ID_REQUIRED,
                member_id: id,
                ..Default::default()
            }));
        } else if !is_new && self.promised.remove(&id).is_none() {
            self.member(&id, instance_id)?;
        }
        let old = self.members.remove(replaced.as_ref().unwrap_or(&id));
        let is_same = old.as_ref().is_some_and(|old| old.join.protocols == join.protocols);
        let (assignment, old_leader) =
            (old.map(|old| old.assignment).unwrap_or_default(), self.leader.clone());
        self.members.insert(id.clone(), Member { join, assignment, heard_at: now, waits: false });
        if replaced.as_ref() == Some(&self.leader) {
            self.leader.clone_from(&id);
        }
        Ok(match self.stage {
            // A static leader that comes back must not assign: it is told so, or told that another leads.
            Stage::Stable if replaced.is_some() && self.members[&id].metadata(&self.protocol).is_some() => {
                Some(match version {
                    9.. => JoinGroupResponse { skip_assignment: id == self.leader, ..self.describe(&id) },
                    _ => JoinGroupResponse { leader: old_leader, members: Vec::new(), ..self.describe(&id) },
                })
            }
            Stage::Stable if is_same && id != self.leader => Some(self.describe(&id)),
            Stage::Completing(_) if is_same && replaced.is_none() => Some(self.describe(&id)),
            _ => {
                self.prepare(now);
                self.members.get_mut(&id).into_iter().for_each(|member| member.waits = true);
                self.rebalance(now);
                None
            }
        })
    }

    fn describe(&self, id: &str) -> JoinGroupResponse {
        let members =
            self.members.iter().filter(|_| id == self.leader).map(|(id, member)| JoinGroupResponseMember {
                member_id: id.clone(),
                group_instance_id: member.join.group_instance_id.clone(),
                metadata: member.metadata(&self.protocol).cloned().unwrap_or_default(),
            });
        JoinGroupResponse {
            generation_id: self.generation,
            protocol_type: Some(self.members[id].join.protocol_type.clone()),
            protocol_name: Some(self.protocol.clone()),
            leader: self.leader.clone(),
            member_id: id.into(),
            members: members.collect(),
            ..Default::default()
        }
    }

    fn sync(&mut self, sync: SyncGroupRequest, now: Instant) -> Result<(), ErrorCode> {
        self.hear(&sync.member_id, sync.group_instance_id.as_ref(), sync.generation_id, now)?;
        if self.is_completing() && sync.member_id == self.leader {
            let mut shares: BTreeMap<_, _> =
                sync.assignments.into_iter().map(|it| (it.member_id, it.assignment)).collect();
            self.members
                .iter_mut()
                .for_each(|(id, member)| member.assignment = shares.remove(id).unwrap_or_default());
            self.release(now);
            self.stage = Stage::Stable;
        } else if self.is_completing() {
            self.member(&sync.member_id, None)?.waits = true;
        }
        Ok(())
    }

    fn leave(&mut self, who: &MemberIdentity, now: Instant) -> Result<(), ErrorCode> {
        let holder = self.holder(who.group_instance_id.as_ref()).filter(|_| who.member_id.is_empty());
        let id = holder.unwrap_or(&who.member_id).clone();
        if self.promised.remove(&id).is_none() {
            self.member(&id, who.group_instance_id.as_ref())?;
            self.members.remove(&id);
            self.rebalance(now);
        }
        Ok(())
    }
}

impl Cluster {
    pub(in crate::sim) fn join_group(&mut self, call: Call, mut request: JoinGroupRequest) -> Served {
        let is_new = request.member_id.is_empty();
        if is_new {
            request.member_id = format!("member-{:08x}", self.rng.u32(..));
        }
        let (group, id, instance_id) =
            (request.group_id.clone(), request.member_id.clone(), request.group_instance_id.clone());
        let joined = self.with_group(&call, &group, |group, cluster| {
            if group.server_side.size() > 0 {
                return Err(ErrorCode::INCONSISTENT_GROUP_PROTOCOL);
            }
            Ok((
                group.classic.generation,
                group.classic.join(request, is_new, call.header.version, cluster.now)?,
            ))
        });
        match joined {
            Ok((generation, None)) => self.try_join(call, HeldMember { group, id, instance_id, generation }),
            Ok((_, Some(response))) => call.reply::<JoinGroupRequest>(&response),
            Err(error_code) => {
                call.reply::<JoinGroupRequest>(&JoinGroupResponse { error_code, ..Default::default() })
            }
        }
    }

    pub(in crate::sim) fn try_join(&mut self, call: Call, held: HeldMember) -> Served {
        let response = match self.held_in(&call, &held) {
            Ok(group) if group.generation == held.generation && group.members[&held.id].waits => {
                return call.hold(Waiting::Join(held), None, self.changes);
            }
            Ok(group) if group.generation > held.generation => group.describe(&held.id),
            Ok(_) => JoinGroupResponse { error_code: ErrorCode::NOT_COORDINATOR, ..Default::default() },
            Err(error_code) => JoinGroupResponse { error_code, ..Default::default() },
        };
        let throttle_time_ms = call.throttle_ms();
        call.reply::<JoinGroupRequest>(&JoinGroupResponse { throttle_time_ms, ..response })
    }

    fn held_in(&mut self, call: &Call, held: &HeldMember) -> Result<&Classic, ErrorCode> {
        let group =
            self.groups.by_id.get_mut(&held.group).filter(|_| self.groups.coordinator == Some(call.node));
        let group = &mut group.ok_or(ErrorCode::NOT_COORDINATOR)?.classic;
        group.member(&held.id, held.instance_id.as_ref())?;
        Ok(group)
    }

    pub(in crate::sim) fn sync_group(&mut self, call: Call, request: SyncGroupRequest) -> Served {
        let SyncGroupRequest {
            group_id: group,
            member_id: id,
            group_instance_id: instance_id,
            generation_id: generation,
            ..
        } = request.clone();
        match self.with_group(&call, &group, |group, cluster| group.classic.sync(request, cluster.now)) {
            Ok(()) => self.try_sync(call, HeldMember { group, id, instance_id, generation }),
            Err(error_code) => {
                call.reply::<SyncGroupRequest>(&SyncGroupResponse { error_code, ..Default::default() })
            }
        }
    }

    pub(in crate::sim) fn try_sync(&mut self, call: Call, held: HeldMember) -> Served {
        let response = match self
            .held_in(&call, &held)
            .map(|group| (group, group.generation == held.generation, group.stage))
        {
            Ok((_, true, Stage::Completing(_))) => return call.hold(Waiting::Sync(held), None, self.changes),
            Ok((group, true, Stage::Stable)) => SyncGroupResponse {
                protocol_type: Some(group.members[&held.id].join.protocol_type.clone()),
                protocol_name: Some(group.protocol.clone()),
                assignment: group.members[&held.id].assignment.clone(),
                ..Default::default()
            },
            Ok(_) => SyncGroupResponse { error_code: ErrorCode::REBALANCE_IN_PROGRESS, ..Default::default() },
            Err(error_code) => SyncGroupResponse { error_code, ..Default::default() },
        };
        call.reply::<SyncGroupRequest>(&response)
    }

    pub(in crate::sim) fn heartbeat(&mut self, call: &Call, request: HeartbeatRequest) -> HeartbeatResponse {
        let heard = self.with_group(call, &request.group_id, |group, cluster| {
            group.classic.hear(
                &request.member_id,
                request.group_instance_id.as_ref(),
                request.generation_id,
                cluster.now,
            )?;
            if matches!(group.classic.stage, Stage::Preparing(_)) {
                Err(ErrorCode::REBALANCE_IN_PROGRESS)
            } else {
                Ok(())
            }
        });
        HeartbeatResponse { throttle_time_ms: call.throttle_ms(), error_code: code_of(&heard) }
    }

    pub(in crate::sim) fn leave_group(
        &mut self,
        call: &Call,
        request: LeaveGroupRequest,
    ) -> LeaveGroupResponse {
        let left = self.with_group(call, &request.group_id, |group, cluster| {
            if call.header.version < 3 {
                group.classic.leave(
                    &MemberIdentity { member_id: request.member_id, ..Default::default() },
                    cluster.now,
                )?;
            }
            let answer = |who: MemberIdentity| MemberResponse {
                error_code: code_of(&group.classic.leave(&who, cluster.now)),
                member_id: who.member_id,
                group_instance_id: who.group_instance_id,
            };
            Ok(request.members.into_iter().map(answer).collect())
        });
        LeaveGroupResponse {
            throttle_time_ms: call.throttle_ms(),
            error_code: code_of(&left),
            members: left.unwrap_or_default(),
        }
    }
}
