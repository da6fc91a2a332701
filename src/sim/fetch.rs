//! Serves the requests that read logs, with fetch sessions as Kafka keeps them (KIP-227).

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::Cluster;
use super::log::Log;
use super::serve::{Call, Served, Waiting};
use crate::base::{ErrorCode, Instant, Uuid};
use crate::wire::by_topic;
use crate::wire::fetch::{
    AbortedTransaction, EpochEndOffset, FetchPartition, FetchRequest, FetchResponse, FetchableTopicResponse,
    LeaderIdAndEpoch, PartitionData,
};
use crate::wire::list_offsets::{
    ListOffsetsPartitionResponse, ListOffsetsRequest, ListOffsetsResponse, ListOffsetsTopicResponse,
};

/// A partition as a request names it: the topic's name or id, and the index.
type Named = (String, Uuid, i32);

#[derive(Clone, Default)]
pub(super) struct Session {
    next_epoch: i32,
    by_id: bool,
    /// Those that last returned data come last.
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    name: Named,
    asked: FetchPartition,
    /// The high watermark and the log start that the client was last told.
    told: Option<(i64, i64)>,
}

/// A fetch that waits for data.
pub(super) struct HeldFetch {
    request: FetchRequest,
    session_id: i32,
    session: Session,
}

impl Cluster {
    pub(super) fn fetch(&mut self, call: Call, mut request: FetchRequest) -> Served {
        let is_of_session = matches!(
            call.refusal(),
            Err(ErrorCode::FETCH_SESSION_ID_NOT_FOUND | ErrorCode::INVALID_FETCH_SESSION_EPOCH)
        );
        let opened = if is_of_session {
            call.refusal().map(|()| (0, Session::default()))
        } else {
            self.open_session(&call, &request)
        };
        let (session_id, mut session) = match opened {
            Ok(opened) => opened,
            Err(error_code) => {
                return call.reply::<FetchRequest>(&FetchResponse { error_code, ..Default::default() });
            }
        };
        session.amend(&mut request);
        if let Some(kept) = self.broker(call.node).sessions.get_mut(&session_id) {
            kept.clone_from(&session);
        }
        // A broker that throttles a fetch answers at once, with nothing.
        if let throttle_time_ms @ 1.. = call.throttle_ms() {
            return call.reply::<FetchRequest>(&FetchResponse {
                throttle_time_ms,
                session_id,
                ..Default::default()
            });
        }
        let deadline = self.after(request.max_wait_ms);
        self.try_fetch(call, HeldFetch { request, session_id, session }, deadline)
    }

    fn open_session(&mut self, call: &Call, request: &FetchRequest) -> Result<(i32, Session), ErrorCode> {
        let (by_id, slots, new_id) = (call.header.version >= 13, self.session_slots, self.next_id());
        let sessions = &mut self.broker(call.node).sessions;
        if request.session_epoch <= 0 {
            sessions.remove(&request.session_id);
            let session = Session { next_epoch: 1, by_id, entries: Vec::new() };
            let is_kept = request.session_epoch == 0 && sessions.len() < slots;
            sessions.extend(is_kept.then(|| (new_id, session.clone())));
            return Ok((if is_kept { new_id } else { 0 }, session));
        }
        match sessions.get_mut(&request.session_id) {
            None => Err(ErrorCode::FETCH_SESSION_ID_NOT_FOUND),
            Some(session) if session.next_epoch != request.session_epoch => {
                Err(ErrorCode::INVALID_FETCH_SESSION_EPOCH)
            }
            Some(session) if session.by_id != by_id => Err(ErrorCode::FETCH_SESSION_TOPIC_ID_ERROR),
            Some(session) => Ok((
                request.session_id,
                Session { next_epoch: session.next_epoch + 1, ..std::mem::take(session) },
            )),
        }
    }

    pub(super) fn try_fetch(&mut self, call: Call, mut held: HeldFetch, deadline: Instant) -> Served {
        let (mut size, max_bytes) = (0, held.request.max_bytes.max(0) as usize);
        let answers = held.session.entries.iter().map(|entry| {
            let read =
                self.read_entry(&call, entry, &held.request, max_bytes.saturating_sub(size), size == 0);
            let error_code = call.code(&read);
            let failed = || PartitionData {
                partition_index: entry.name.2,
                error_code,
                high_watermark: -1,
                ..Default::default()
            };
            let mut data = read.ok().filter(|_| error_code == ErrorCode::NONE).unwrap_or_else(failed);
            if error_code != ErrorCode::NONE
                && let Ok(topic) = self.topic_name(&entry.name.0, entry.name.1)
                && let Some((leader, leader_epoch, _)) = self.hint(error_code, &topic, entry.name.2)
            {
                data.current_leader = LeaderIdAndEpoch { leader_id: leader.0, leader_epoch };
            }
            size += data.records.as_ref().map_or(0, Bytes::len);
            data
        });
        let answers: Vec<_> = answers.collect();
        let is_urgent = answers.iter().any(is_urgent);
        if size < held.request.min_bytes.max(0) as usize
            && !is_urgent
            && !answers.is_empty()
            && self.now < deadline
        {
            return call.hold(Waiting::Fetch(held), Some(deadline), self.changes);
        }
        let responses = held.session.report(answers);
        if let Some(kept) = self
            .broker(call.node)
            .sessions
            .get_mut(&held.session_id)
            .filter(|kept| kept.next_epoch == held.session.next_epoch)
        {
            *kept = held.session;
        }
        call.reply::<FetchRequest>(&FetchResponse {
            session_id: held.session_id,
            responses,
            ..Default::default()
        })
    }

    /// Reads up to `room` bytes. The `first` data of a response has a whole batch, whatever the limits.
    fn read_entry(
        &mut self,
        call: &Call,
        entry: &Entry,
        request: &FetchRequest,
        room: usize,
        first: bool,
    ) -> Result<PartitionData, ErrorCode> {
        call.refusal()?;
        let FetchPartition { partition, current_leader_epoch, fetch_offset, partition_max_bytes, .. } =
            entry.asked;
        let topic = self.topic_name(&entry.name.0, entry.name.1)?;
        let (committed, leads) = (
            request.isolation_level == 1,
            self.led_log(call.node, &topic, partition, current_leader_epoch).map(drop),
        );
        let log = self.topics.get(&topic).and_then(|topic| topic.logs.get(partition as usize));
        let follows = call.header.version >= 11
            && log.is_some_and(|log| log.leader.is_some() && log.replicas.contains(&call.node));
        leads.or_else(|code| {
            if follows && code == ErrorCode::NOT_LEADER_OR_FOLLOWER { Ok(()) } else { Err(code) }
        })?;
        let log = log.ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?;
        let mut data = PartitionData {
            partition_index: partition,
            high_watermark: log.high_watermark,
            last_stable_offset: log.stable(),
            log_start_offset: log.start,
            ..Default::default()
        };
        let mut near = self.listed_brokers().filter(|(node, broker)| {
            broker.rack.as_ref() == Some(&request.rack_id) && log.replicas.contains(node)
        });
        if let Some((node, _)) = near.next().filter(|(node, _)| {
            leads.is_ok() && *node != call.node && (log.start..=log.end).contains(&fetch_offset)
        }) {
            data.preferred_read_replica = node.0;
            return Ok(data);
        }
        if let Some((epoch, end_offset)) =
            log.divergence(entry.asked.last_fetched_epoch, fetch_offset).filter(|_| fetch_offset >= log.start)
        {
            data.diverging_epoch = EpochEndOffset { epoch, end_offset };
            return Ok(data);
        }
        if !(log.start..=log.end).contains(&fetch_offset) {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        let (mut room, mut bytes, mut end) =
            (room.min(partition_max_bytes.max(0) as usize), Vec::new(), fetch_offset);
        for batch in log.read(fetch_offset, visible_end(log, committed)) {
            room = if first && bytes.is_empty() { room.max(batch.bytes.len()) } else { room };
            bytes.extend_from_slice(&batch.bytes[..batch.bytes.len().min(room - bytes.len())]);
            end = batch.header.next_offset();
            if bytes.len() == room {
                break;
            }
        }
        // Newest first, since a client may not count on the order.
        let aborted =
            log.aborted.iter().rev().filter(|(_, first, marker)| *marker >= fetch_offset && *first < end);
        let aborted =
            aborted.map(|&(producer_id, first_offset, _)| AbortedTransaction { producer_id, first_offset });
        Ok(PartitionData {
            aborted_transactions: committed.then(|| aborted.collect()),
            records: Some(bytes.into()),
            ..data
        })
    }

    pub(super) fn list_offsets(&mut self, call: &Call, request: ListOffsetsRequest) -> ListOffsetsResponse {
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let log = call.refusal().and_then(|()| {
                    self.led_log(call.node, &topic.name, asked.partition_index, asked.current_leader_epoch)
                });
                let found = log
                    .map(|log| (find_offset(log, asked.timestamp, request.isolation_level == 1), log.epoch));
                let ((offset, timestamp), leader_epoch) = found.unwrap_or(((-1, -1), -1));
                let (partition_index, error_code) = (asked.partition_index, call.code(&found));
                ListOffsetsPartitionResponse {
                    partition_index,
                    error_code,
                    old_style_offsets: vec![offset],
                    timestamp,
                    offset,
                    leader_epoch,
                }
            });
            ListOffsetsTopicResponse { partitions: partitions.collect(), name: topic.name }
        });
        ListOffsetsResponse { throttle_time_ms: call.throttle_ms(), topics: topics.collect() }
    }
}

/// Whether an answer leaves at once, with or without data.
fn is_urgent(data: &PartitionData) -> bool {
    data.error_code != ErrorCode::NONE
        || data.preferred_read_replica >= 0
        || data.diverging_epoch.end_offset >= 0
}

fn visible_end(log: &Log, committed: bool) -> i64 {
    if committed { log.stable() } else { log.high_watermark }
}

/// An offset and its timestamp, with -1 for none.
fn find_offset(log: &Log, timestamp: i64, committed: bool) -> (i64, i64) {
    match timestamp {
        -1 => (visible_end(log, committed), -1),
        ..0 => (log.start, -1),
        _ => {
            let mut records = log
                .records_since(timestamp)
                .flat_map(|records| records.into_owned())
                .map(|record| (record.offset(), record.timestamp()));
            records
                .find(|(_, time)| *time >= timestamp)
                .filter(|(offset, _)| *offset < visible_end(log, committed))
                .unwrap_or((-1, -1))
        }
    }
}

impl Session {
    fn amend(&mut self, request: &mut FetchRequest) {
        let mut places: BTreeMap<_, _> =
            self.entries.iter().enumerate().map(|(place, entry)| (entry.name.clone(), place)).collect();
        for topic in std::mem::take(&mut request.topics) {
            for asked in topic.partitions {
                let name = (topic.topic.clone(), topic.topic_id, asked.partition);
                let place = *places.entry(name.clone()).or_insert(self.entries.len());
                match self.entries.get_mut(place) {
                    Some(entry) => entry.asked = asked,
                    None => self.entries.push(Entry { name, asked, told: None }),
                }
            }
        }
        let forgotten = request.forgotten_topics_data.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| (topic.topic.clone(), topic.topic_id, *partition))
        });
        let forgotten: BTreeSet<Named> = forgotten.collect();
        self.entries.retain(|entry| !forgotten.contains(&entry.name));
    }

    /// Leaves out the partitions that have nothing new, and moves those with data to the back.
    fn report(&mut self, answers: Vec<PartitionData>) -> Vec<FetchableTopicResponse> {
        let (mut served, mut news) = (Vec::new(), Vec::new());
        for (mut entry, data) in std::mem::take(&mut self.entries).into_iter().zip(answers) {
            let has_data = data.records.as_ref().is_some_and(|records| !records.is_empty());
            let told =
                (data.error_code == ErrorCode::NONE).then_some((data.high_watermark, data.log_start_offset));
            if std::mem::replace(&mut entry.told, told) != told || is_urgent(&data) || has_data {
                news.push(((entry.name.0.clone(), entry.name.1), data));
            }
            if has_data { &mut served } else { &mut self.entries }.push(entry);
        }
        self.entries.append(&mut served);
        by_topic(news)
            .map(|((topic, topic_id), partitions)| FetchableTopicResponse { topic, topic_id, partitions })
            .collect()
    }
}
