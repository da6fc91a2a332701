//! Share groups (KIP-932). Every member is assigned every partition of its topics.
//!
//! ```text
//! a record:  available ──fetched──▶ locked ──accepted, rejected, or out of deliveries──▶ done
//!                ▲──released, expired, or its leader or session changed──┘
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Cluster;
use super::serve::{Call, Served, Waiting};
use crate::base::{ErrorCode, Instant, NodeId, TopicPartition, Uuid, millis};
use crate::record::BatchHeader;
use crate::wire::by_topic;
use crate::wire::share_acknowledge::{
    self, ShareAcknowledgeRequest, ShareAcknowledgeResponse, ShareAcknowledgeTopicResponse,
};
use crate::wire::share_fetch::{
    AcquiredRecords, PartitionData, ShareFetchRequest, ShareFetchResponse, ShareFetchableTopicResponse,
};
use crate::wire::share_group_describe::{
    DescribedGroup, Member, ShareGroupDescribeRequest, ShareGroupDescribeResponse,
};
use crate::wire::share_group_heartbeat::{
    Assignment, ShareGroupHeartbeatRequest, ShareGroupHeartbeatResponse,
    ShareGroupHeartbeatResponseTopicPartitions,
};

/// Kafka's defaults.
const MOST_DELIVERIES: i16 = 5;
const LOCK_MS: u64 = 30_000;

type Name = (Uuid, i32);

/// The first offset, the last, and one answer for all or one for each.
type Acknowledgement = (i64, i64, Vec<i8>);

#[derive(Default)]
pub(super) struct ShareGroup {
    pub configs: BTreeMap<String, String>,
    /// Each with its epoch and its topics.
    members: BTreeMap<String, (i32, Vec<String>)>,
    /// Each with its next epoch and its partitions.
    sessions: BTreeMap<(NodeId, String), (i32, BTreeSet<Name>)>,
    queues: BTreeMap<Name, Queue>,
}

#[derive(Default)]
struct Queue {
    /// Every offset before this is done.
    floor: i64,
    slots: BTreeMap<i64, Slot>,
}

#[derive(Default)]
struct Slot {
    deliveries: i16,
    /// Its member, its end, and the leader epoch that it was taken in.
    lock: Option<(String, Instant, i32)>,
    end: Option<ShareState>,
}

/// What has become of a record in a share group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ShareState {
    /// It is locked, or can be delivered.
    Open,
    /// A member has accepted it.
    Accepted,
    /// A member has rejected it, or said that its offset has no record.
    Rejected,
    /// It has used up its deliveries.
    Exhausted,
}

pub(super) struct HeldShareFetch {
    request: ShareFetchRequest,
    codes: BTreeMap<Name, ErrorCode>,
}

impl Slot {
    fn holder(&self, now: Instant, epoch: i32) -> Option<&str> {
        self.lock
            .as_ref()
            .filter(|(_, until, taken_in)| now < *until && *taken_in == epoch)
            .map(|(member, ..)| &**member)
    }

    fn state(&self, now: Instant, epoch: i32) -> ShareState {
        let is_exhausted = self.deliveries >= MOST_DELIVERIES && self.holder(now, epoch).is_none();
        self.end.unwrap_or(if is_exhausted { ShareState::Exhausted } else { ShareState::Open })
    }
}

impl ShareGroup {
    /// `None` if it only has settings.
    pub fn state(&self) -> Option<&'static str> {
        (!self.queues.is_empty()).then_some(if self.members.is_empty() { "Empty" } else { "Stable" })
    }

    fn has(&self, name: &str, value: &str) -> bool {
        self.configs.get(name).is_some_and(|set| set == value)
    }

    fn lock_timeout(&self) -> Duration {
        Duration::from_millis(
            self.configs
                .get("share.record.lock.duration.ms")
                .and_then(|it| it.parse().ok())
                .unwrap_or(LOCK_MS),
        )
    }

    /// Checks the epoch, and moves it on.
    fn advance(&mut self, key: (NodeId, String), epoch: i32) -> Result<&mut BTreeSet<Name>, ErrorCode> {
        let (next, partitions) = self.sessions.get_mut(&key).ok_or(ErrorCode::SHARE_SESSION_NOT_FOUND)?;
        if epoch != *next && epoch != -1 {
            return Err(ErrorCode::INVALID_SHARE_SESSION_EPOCH);
        }
        *next += 1;
        Ok(partitions)
    }

    fn end_session(&mut self, key: &(NodeId, String)) {
        for name in self.sessions.remove(key).into_iter().flat_map(|(_, partitions)| partitions) {
            let slots =
                self.queues.get_mut(&name).into_iter().flat_map(|queue| queue.slots.range_mut(queue.floor..));
            slots.for_each(|(_, slot)| _ = slot.lock.take_if(|(member, ..)| *member == key.1));
        }
    }
}

impl Cluster {
    /// What has become of a record in a share group, and how often it has been delivered.
    pub fn share_state(
        &self,
        group: &str,
        partition: impl Into<TopicPartition>,
        offset: i64,
    ) -> (ShareState, u16) {
        let partition = partition.into();
        let (epoch, name) =
            (self.log(&partition).epoch, (self.topics[&*partition.topic].id, partition.partition));
        let slot = self.shares.get(group).and_then(|group| group.queues.get(&name)?.slots.get(&offset));
        slot.map_or((ShareState::Open, 0), |slot| (slot.state(self.now, epoch), slot.deliveries as u16))
    }

    fn with_share_group<T>(&mut self, id: &str, change: impl FnOnce(&mut ShareGroup, &mut Self) -> T) -> T {
        let mut group = self.shares.remove(id).unwrap_or_default();
        let result = change(&mut group, self);
        self.shares.insert(id.into(), group);
        result
    }

    pub(super) fn share_group_heartbeat(
        &mut self,
        call: &Call,
        request: ShareGroupHeartbeatRequest,
    ) -> ShareGroupHeartbeatResponse {
        let ShareGroupHeartbeatRequest { group_id, member_id, member_epoch, subscribed_topic_names, .. } =
            request;
        let heard = self.check_coordinator(call).and_then(|()| {
            self.with_share_group(&group_id, |group, cluster| {
                if member_epoch < 0 {
                    return Ok(group
                        .members
                        .remove(&member_id)
                        .map(|_| (member_epoch, None))
                        .unwrap_or_default());
                } else if member_epoch == 0 {
                    group.members.entry(member_id.clone()).or_default().0 += 1;
                }
                let (epoch, topics) =
                    group.members.get_mut(&member_id).ok_or(ErrorCode::UNKNOWN_MEMBER_ID)?;
                *topics = subscribed_topic_names.unwrap_or(std::mem::take(topics));
                let is_earliest =
                    group.configs.get("share.auto.offset.reset").is_some_and(|it| it == "earliest");
                let topics = topics.iter().filter_map(|name| cluster.topics.get(name)).map(|topic| {
                    for (index, log) in (0..).zip(&topic.logs) {
                        let start = if is_earliest { log.start } else { log.end };
                        group
                            .queues
                            .entry((topic.id, index))
                            .or_insert(Queue { floor: start, ..Queue::default() });
                    }
                    ShareGroupHeartbeatResponseTopicPartitions {
                        topic_id: topic.id,
                        partitions: (0..topic.logs.len() as i32).collect(),
                    }
                });
                Ok((*epoch, Some(Assignment { topic_partitions: topics.collect() })))
            })
        });
        let (error_code, (member_epoch, assignment)) = (call.code(&heard), heard.unwrap_or_default());
        ShareGroupHeartbeatResponse {
            throttle_time_ms: call.throttle_ms(),
            error_code,
            member_id: Some(member_id),
            member_epoch,
            heartbeat_interval_ms: 1000,
            assignment,
            ..Default::default()
        }
    }

    /// It gives only the members' ids.
    pub(super) fn share_group_describe(
        &mut self,
        call: &Call,
        request: ShareGroupDescribeRequest,
    ) -> ShareGroupDescribeResponse {
        let groups = request.group_ids.into_iter().map(|group_id| {
            let group = self.shares.get(&group_id).and_then(|group| Some((group.state()?, &group.members)));
            let found = self.check_coordinator(call).and(group.ok_or(ErrorCode::GROUP_ID_NOT_FOUND));
            let ids = found.iter().flat_map(|(_, members)| members.keys().cloned());
            DescribedGroup {
                error_code: call.code(&found),
                group_state: found.map_or("", |(state, _)| state).into(),
                members: ids.map(|member_id| Member { member_id, ..Default::default() }).collect(),
                group_id,
                ..Default::default()
            }
        });
        ShareGroupDescribeResponse { throttle_time_ms: call.throttle_ms(), groups: groups.collect() }
    }

    /// A partition's answers count all together or not at all.
    fn acknowledge(
        &mut self,
        call: &Call,
        group: &mut ShareGroup,
        member: &str,
        name: Name,
        batches: Vec<Acknowledgement>,
    ) -> Result<(), ErrorCode> {
        let (topic, now, until) = (self.topic_name("", name.0)?, self.now, self.now + group.lock_timeout());
        let epoch = self.led_log(call.node, &topic, name.1, -1)?.epoch;
        let (slots, mut answers) = (
            &mut group.queues.get_mut(&name).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?.slots,
            Vec::new(),
        );
        for (first, last, types) in batches {
            if types.is_empty() || last < first || answers.last().is_some_and(|(before, _)| first <= *before)
            {
                return Err(ErrorCode::INVALID_REQUEST);
            }
            for (offset, answer) in (first..=last).zip(types.into_iter().cycle()) {
                slots
                    .get(&offset)
                    .filter(|slot| slot.holder(now, epoch) == Some(member))
                    .ok_or(ErrorCode::INVALID_RECORD_STATE)?;
                answers.push((offset, answer));
            }
        }
        for (offset, answer) in answers {
            let slot = slots.entry(offset).or_default();
            slot.lock = (answer == 4).then(|| (member.into(), until, epoch));
            slot.end =
                [Some(ShareState::Rejected), Some(ShareState::Accepted), None, Some(ShareState::Rejected)]
                    .get(answer as usize)
                    .copied()
                    .flatten();
        }
        self.changes += 1;
        Ok(())
    }

    pub(super) fn share_acknowledge(
        &mut self,
        call: &Call,
        request: ShareAcknowledgeRequest,
    ) -> ShareAcknowledgeResponse {
        let key = (call.node, request.member_id.unwrap_or_default());
        let answered = self.with_share_group(&request.group_id.unwrap_or_default(), |group, cluster| {
            call.refusal().and_then(|()| group.advance(key.clone(), request.share_session_epoch))?;
            let topics = Vec::from_iter(request.topics.into_iter().map(|topic| {
                let partitions = topic.partitions.into_iter().map(|it| {
                    let batches = it
                        .acknowledgement_batches
                        .into_iter()
                        .map(|it| (it.first_offset, it.last_offset, it.acknowledge_types));
                    let result = cluster.acknowledge(
                        call,
                        group,
                        &key.1,
                        (topic.topic_id, it.partition_index),
                        batches.collect(),
                    );
                    share_acknowledge::PartitionData {
                        partition_index: it.partition_index,
                        error_code: call.code(&result),
                        ..Default::default()
                    }
                });
                ShareAcknowledgeTopicResponse { topic_id: topic.topic_id, partitions: partitions.collect() }
            }));
            if request.share_session_epoch == -1 {
                group.end_session(&key);
                cluster.changes += 1;
            }
            Ok((topics, millis(group.lock_timeout())))
        });
        let (error_code, (responses, acquisition_lock_timeout_ms)) =
            (answered.as_ref().err().copied().unwrap_or_default(), answered.unwrap_or_default());
        ShareAcknowledgeResponse {
            throttle_time_ms: call.throttle_ms(),
            error_code,
            responses,
            acquisition_lock_timeout_ms,
            ..Default::default()
        }
    }

    pub(super) fn share_fetch(&mut self, call: Call, mut request: ShareFetchRequest) -> Served {
        let key = (call.node, request.member_id.clone().unwrap_or_default());
        let codes = self.with_share_group(&request.group_id.clone().unwrap_or_default(), |group, cluster| {
            call.refusal()?;
            if request.share_session_epoch == 0 {
                group.end_session(&key);
                group.sessions.insert(key.clone(), Default::default());
            }
            let partitions = group.advance(key.clone(), request.share_session_epoch)?;
            partitions.extend(
                request
                    .topics
                    .iter()
                    .flat_map(|topic| topic.partitions.iter().map(|it| (topic.topic_id, it.partition_index))),
            );
            for topic in &request.forgotten_topics_data {
                topic.partitions.iter().for_each(|index| _ = partitions.remove(&(topic.topic_id, *index)));
            }
            let mut codes = BTreeMap::new();
            for topic in std::mem::take(&mut request.topics) {
                for it in topic.partitions.into_iter().filter(|it| !it.acknowledgement_batches.is_empty()) {
                    let batches = it
                        .acknowledgement_batches
                        .into_iter()
                        .map(|it| (it.first_offset, it.last_offset, it.acknowledge_types));
                    let name = (topic.topic_id, it.partition_index);
                    codes.insert(
                        name,
                        call.code(&cluster.acknowledge(&call, group, &key.1, name, batches.collect())),
                    );
                }
            }
            Ok(codes)
        });
        match (codes, self.after(request.max_wait_ms)) {
            (Ok(codes), deadline) => self.try_share_fetch(call, HeldShareFetch { request, codes }, deadline),
            (Err(error_code), _) => {
                call.reply::<ShareFetchRequest>(&ShareFetchResponse { error_code, ..Default::default() })
            }
        }
    }

    pub(super) fn try_share_fetch(&mut self, call: Call, held: HeldShareFetch, deadline: Instant) -> Served {
        let (request, key) = (&held.request, (call.node, held.request.member_id.clone().unwrap_or_default()));
        let (mut answers, lock_timeout) =
            self.with_share_group(request.group_id.as_deref().unwrap_or_default(), |group, cluster| {
                let mut names = Vec::from_iter(
                    group.sessions.get(&key).into_iter().flat_map(|(_, partitions)| partitions.clone()),
                );
                let (turn, mut room) = (
                    request.share_session_epoch.max(0) as usize % names.len().max(1),
                    request.max_records.max(0),
                );
                names.rotate_left(turn);
                let answers = names.into_iter().map(|name| {
                    let failed = |error_code| PartitionData { error_code, ..Default::default() };
                    (
                        name,
                        cluster
                            .acquire(group, &key, name, (&mut room, request.share_acquire_mode == 1))
                            .unwrap_or_else(failed),
                    )
                });
                (BTreeMap::from_iter(answers), group.lock_timeout())
            });
        let is_due =
            answers.values().any(|it| it.error_code != ErrorCode::NONE || !it.acquired_records.is_empty());
        if !is_due && self.now < deadline {
            return call.hold(Waiting::ShareFetch(held), Some(deadline), self.changes);
        }
        held.codes
            .iter()
            .for_each(|(name, code)| answers.entry(*name).or_default().acknowledge_error_code = *code);
        let partitions = answers
            .into_iter()
            .map(|((id, partition_index), data)| (id, PartitionData { partition_index, ..data }));
        let response = ShareFetchResponse {
            throttle_time_ms: call.throttle_ms(),
            acquisition_lock_timeout_ms: millis(lock_timeout),
            responses: by_topic(partitions)
                .map(|(topic_id, partitions)| ShareFetchableTopicResponse { topic_id, partitions })
                .collect(),
            ..Default::default()
        };
        call.reply::<ShareFetchRequest>(&response)
    }

    /// Locks up to `room` records. Unless that `is_strict`, a batch is not cut.
    fn acquire(
        &mut self,
        group: &mut ShareGroup,
        (node, member): &(NodeId, String),
        name: Name,
        (room, is_strict): (&mut i32, bool),
    ) -> Result<PartitionData, ErrorCode> {
        let (topic, now, until) = (self.topic_name("", name.0)?, self.now, self.now + group.lock_timeout());
        let (log, is_committed) =
            (self.led_log(*node, &topic, name.1, -1)?, group.has("share.isolation.level", "read_committed"));
        let queue = group.queues.get_mut(&name).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?;
        while queue.slots.get(&queue.floor).is_some_and(|slot| slot.state(now, log.epoch) != ShareState::Open)
        {
            queue.floor += 1;
        }
        let (from, mut bytes, mut acquired) =
            (queue.floor.max(log.start), Vec::new(), Vec::<AcquiredRecords>::new());
        for batch in log.read(from, if is_committed { log.stable() } else { log.high_watermark }) {
            let (header, before) = (&batch.header, *room);
            let is_aborted = log.aborted.iter().any(|(id, first, marker)| {
                *id == header.stamp.producer_id && (*first..*marker).contains(&header.base_offset)
            });
            for offset in (header.base_offset.max(from)..header.next_offset()).take_while(|_| before > 0) {
                let slot = queue.slots.entry(offset).or_default();
                if is_committed && is_aborted && header.has(BatchHeader::TRANSACTIONAL) {
                    slot.end = Some(ShareState::Rejected);
                }
                if slot.state(now, log.epoch) != ShareState::Open
                    || slot.holder(now, log.epoch).is_some()
                    || is_strict && *room <= 0
                {
                    continue;
                }
                (slot.deliveries, slot.lock, *room) =
                    (slot.deliveries + 1, Some((member.clone(), until, log.epoch)), *room - 1);
                match acquired
                    .last_mut()
                    .filter(|last| (last.last_offset + 1, last.delivery_count) == (offset, slot.deliveries))
                {
                    Some(last) => last.last_offset = offset,
                    None => acquired.push(AcquiredRecords {
                        first_offset: offset,
                        last_offset: offset,
                        delivery_count: slot.deliveries,
                    }),
                }
            }
            bytes.extend_from_slice(if *room < before { &batch.bytes } else { &[] });
            if *room <= 0 {
                break;
            }
        }
        Ok(PartitionData { records: Some(bytes.into()), acquired_records: acquired, ..Default::default() })
    }
}
