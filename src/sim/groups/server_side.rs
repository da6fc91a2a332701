//! Groups under the consumer protocol (KIP-848). A partition goes to its new member only once the old
//! one has said that it no longer has it.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;

use super::duration;
use crate::base::{ErrorCode, Instant, Uuid, millis};
use crate::sim::Cluster;
use crate::sim::serve::Call;
use crate::wire::consumer_group_heartbeat::{
    Assignment, ConsumerGroupHeartbeatRequest as Heartbeat, ConsumerGroupHeartbeatResponse,
    ConsumerGroupHeartbeatResponseTopicPartitions as TopicPartitions,
};
use crate::wire::{by_topic, consumer_group_describe as describe};

/// The epoch of a static member that has gone for a while.
const AWAY: i32 = -2;

type Partitions = BTreeSet<(Uuid, i32)>;

#[derive(Default)]
pub(super) struct ServerSide {
    pub epoch: i32,
    members: BTreeMap<String, Member>,
    /// What each member could have when the targets were last worked out.
    basis: Vec<(String, Partitions)>,
}

#[derive(Default)]
struct Member {
    instance_id: Option<String>,
    topics: Vec<String>,
    pattern: Option<Regex>,
    rebalance_timeout_ms: i32,
    epoch: i32,
    previous_epoch: i32,
    target: Partitions,
    assigned: Partitions,
    /// What it is to give up, and by when.
    revoking: Option<(Partitions, Instant)>,
    expires_at: Instant,
}

impl Member {
    fn expiry(&self) -> Instant {
        self.revoking.as_ref().map_or(self.expires_at, |(_, deadline)| self.expires_at.min(*deadline))
    }

    fn holds(&self, partition: &(Uuid, i32)) -> bool {
        self.assigned.contains(partition)
            || self.revoking.as_ref().is_some_and(|(held, _)| held.contains(partition))
    }

    fn update(&mut self, request: Heartbeat) -> Result<(), ErrorCode> {
        if let Some(pattern) = request.subscribed_topic_regex {
            let compiled = (!pattern.is_empty()).then(|| Regex::new(&format!("^(?:{pattern})$"))).transpose();
            self.pattern = compiled.map_err(|_| ErrorCode::INVALID_REGULAR_EXPRESSION)?;
        }
        self.topics = request.subscribed_topic_names.unwrap_or(std::mem::take(&mut self.topics));
        self.instance_id = request.instance_id.or(self.instance_id.take());
        if request.rebalance_timeout_ms >= 0 {
            self.rebalance_timeout_ms = request.rebalance_timeout_ms;
        }
        Ok(())
    }
}

impl ServerSide {
    pub fn size(&self) -> usize {
        self.members.len()
    }

    pub fn description(&self, cluster: &Cluster) -> describe::DescribedGroup {
        let list = |partitions: &Partitions| describe::ConsumerGroupDescribeResponseAssignment {
            topic_partitions: Vec::from_iter(by_topic(partitions.iter().copied()).map(
                |(topic_id, partitions)| {
                    let topic_name = cluster.topic_name("", topic_id).unwrap_or_default();
                    describe::ConsumerGroupDescribeResponseTopicPartitions {
                        topic_id,
                        topic_name,
                        partitions,
                    }
                },
            )),
        };
        let members = self.members.iter().map(|(id, member)| describe::Member {
            member_id: id.clone(),
            instance_id: member.instance_id.clone(),
            member_epoch: member.epoch,
            subscribed_topic_names: member.topics.clone(),
            assignment: list(&member.assigned),
            target_assignment: list(&member.target),
            ..Default::default()
        });
        let is_stable = self.members.values().all(|member| member.assigned == member.target);
        describe::DescribedGroup {
            group_state: if is_stable { "Stable" } else { "Reconciling" }.into(),
            group_epoch: self.epoch,
            assignment_epoch: self.epoch,
            assignor_name: "uniform".into(),
            members: members.collect(),
            ..Default::default()
        }
    }

    pub fn reload(&mut self, expires_at: Instant) {
        self.members.values_mut().for_each(|member| member.expires_at = expires_at);
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.members.values().map(Member::expiry).min()
    }

    pub fn expire(&mut self, now: Instant) {
        self.members.retain(|_, member| now < member.expiry());
    }

    pub fn check_commit(&self, id: &str, epoch: i32) -> Result<(), ErrorCode> {
        let member = self.members.get(id).ok_or(ErrorCode::UNKNOWN_MEMBER_ID)?;
        if member.epoch == epoch { Ok(()) } else { Err(ErrorCode::STALE_MEMBER_EPOCH) }
    }

    /// The member's epoch, and its assignment if it is to be told that.
    fn heartbeat(
        &mut self,
        request: Heartbeat,
        cluster: &Cluster,
    ) -> Result<(i32, Option<Partitions>), ErrorCode> {
        let (id, epoch) = (request.member_id.clone(), request.member_epoch);
        let topics = request.topic_partitions.as_ref().map(|topics| topics.iter());
        let owned: Option<Partitions> = topics.map(|topics| {
            topics.flat_map(|it| it.partitions.iter().map(|index| (it.topic_id, *index))).collect()
        });
        if request.server_assignor.as_ref().is_some_and(|name| name != "uniform" && name != "range") {
            return Err(ErrorCode::UNSUPPORTED_ASSIGNOR);
        }
        let member = self.admit(&request)?;
        let lags = epoch == member.previous_epoch
            && owned.as_ref().is_some_and(|owned| owned.is_subset(&member.assigned));
        match epoch {
            AWAY if member.instance_id.is_some() => (member.epoch, member.revoking) = (AWAY, None),
            ..0 => _ = self.members.remove(&id),
            _ if epoch == 0 || epoch == member.epoch || lags => {
                let is_full = epoch == 0 || owned.is_some() && request.rebalance_timeout_ms >= 0;
                member.expires_at = cluster.now + cluster.groups.timing.1;
                member.update(request)?;
                self.aim(cluster);
                let before = self.members[&id].assigned.clone();
                self.reconcile(&id, owned.as_ref(), cluster.now);
                let member = &self.members[&id];
                return Ok((
                    member.epoch,
                    (is_full || member.assigned != before).then(|| member.assigned.clone()),
                ));
            }
            _ => return Err(ErrorCode::FENCED_MEMBER_EPOCH),
        }
        Ok((epoch, None))
    }

    fn admit(
        &mut self,
        Heartbeat { member_id, member_epoch, instance_id, .. }: &Heartbeat,
    ) -> Result<&mut Member, ErrorCode> {
        let holder =
            self.members.iter().find(|(_, it)| instance_id.is_some() && it.instance_id == *instance_id);
        let inherited = match (holder.map(|(id, holder)| (id.clone(), holder.epoch)), member_epoch) {
            (Some((old, AWAY)), 0) => self.members.remove(&old),
            (Some(_), 0) => return Err(ErrorCode::UNRELEASED_INSTANCE_ID),
            (Some((other, _)), _) if other != *member_id => return Err(ErrorCode::FENCED_INSTANCE_ID),
            _ => None,
        };
        if *member_epoch == 0 && !self.members.contains_key(member_id) {
            self.members.insert(member_id.clone(), inherited.unwrap_or_default());
            self.basis.clear();
        }
        self.members.get_mut(member_id).ok_or(ErrorCode::UNKNOWN_MEMBER_ID)
    }

    /// Works the targets out again if members or topics have changed. Whichever assignor is asked for,
    /// partitions stay where they are, unless a member that could have one has two fewer.
    fn aim(&mut self, cluster: &Cluster) {
        let eligible = |member: &Member| -> Partitions {
            let wants = |name: &String| {
                member.topics.contains(name) || member.pattern.as_ref().is_some_and(|it| it.is_match(name))
            };
            let topics = cluster.topics.iter().filter(|(name, _)| wants(name));
            topics
                .flat_map(|(_, topic)| (0..topic.logs.len() as i32).map(|index| (topic.id, index)))
                .collect()
        };
        let basis: Vec<_> = self.members.iter().map(|(id, member)| (id.clone(), eligible(member))).collect();
        if basis == self.basis {
            return;
        }
        let mut targets: Vec<Partitions> =
            self.members.values().zip(&basis).map(|(member, (_, may))| &member.target & may).collect();
        let (all, mut moved) = (Partitions::from_iter(basis.iter().flat_map(|(_, may)| may).copied()), true);
        while std::mem::take(&mut moved) {
            for partition in &all {
                let takers = (0..basis.len()).filter(|place| basis[*place].1.contains(partition));
                let Some(taker) = takers.min_by_key(|place| targets[*place].len()) else { continue };
                let owner = targets.iter().position(|target| target.contains(partition));
                if owner.is_none_or(|owner| targets[owner].len() > targets[taker].len() + 1) {
                    owner.into_iter().for_each(|owner| _ = targets[owner].remove(partition));
                    moved = targets[taker].insert(*partition);
                }
            }
        }
        self.members.values_mut().zip(targets).for_each(|(member, target)| member.target = target);
        (self.basis, self.epoch) = (basis, self.epoch + 1);
    }

    fn reconcile(&mut self, id: &str, owned: Option<&Partitions>, now: Instant) {
        let Some((id, mut member)) = self.members.remove_entry(id) else { return };
        let may_own = |partitions: &Partitions| owned.is_none_or(|owned| !owned.is_disjoint(partitions));
        member.revoking.take_if(|(held, _)| !may_own(held));
        if member.revoking.is_none() {
            let surplus: Partitions =
                member.assigned.extract_if(.., |partition| !member.target.contains(partition)).collect();
            if !surplus.is_empty() && may_own(&surplus) {
                member.revoking = Some((surplus, now + duration(member.rebalance_timeout_ms)));
            } else {
                if member.epoch != self.epoch {
                    member.previous_epoch = std::mem::replace(&mut member.epoch, self.epoch);
                }
                let free = member
                    .target
                    .iter()
                    .filter(|partition| !self.members.values().any(|other| other.holds(partition)));
                member.assigned.extend(free);
            }
        }
        self.members.insert(id, member);
    }
}

impl Cluster {
    pub(in crate::sim) fn consumer_group_heartbeat(
        &mut self,
        call: &Call,
        mut request: Heartbeat,
    ) -> ConsumerGroupHeartbeatResponse {
        if request.member_id.is_empty() {
            request.member_id = format!("member-{:08x}", self.rng.u32(..));
        }
        let (group, member_id) = (request.group_id.clone(), Some(request.member_id.clone()));
        let heard = self.with_group(call, &group, |group, cluster| match group.classic.size() {
            0 => group.server_side.heartbeat(request, cluster),
            _ => Err(ErrorCode::GROUP_ID_NOT_FOUND),
        });
        let list = |partitions: Partitions| Assignment {
            topic_partitions: by_topic(partitions)
                .map(|(topic_id, partitions)| TopicPartitions { topic_id, partitions })
                .collect(),
        };
        match heard {
            Ok((member_epoch, assignment)) => ConsumerGroupHeartbeatResponse {
                throttle_time_ms: call.throttle_ms(),
                member_id,
                member_epoch,
                heartbeat_interval_ms: millis(self.groups.timing.0),
                assignment: assignment.map(list),
                ..Default::default()
            },
            Err(error_code) => ConsumerGroupHeartbeatResponse { error_code, ..Default::default() },
        }
    }
}
