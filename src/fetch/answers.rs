//! Reads fetch responses onto the shelf.

use super::Fetcher;
use super::fetcher::WHOLE_FIRST_BATCH;
use super::fetcher::{Reader, State};
use super::locate::Goal;
use super::session::Session;
use super::shelf::{Item, Slot};
use crate::base::{
    Address, Alarm, Branch, Error, ErrorCode, Instant, LeaderEpoch, NodeId, PartitionProblem, TopicPartition,
    Uuid,
};
use crate::cluster::{Cluster, Hint, Isolation, RETRY};
use crate::conn::Answer;
use crate::record::{Fetched, Watermarks};
use crate::wire::fetch::{FetchResponse, PartitionData};

/// An error that may or may not pass, such as one that the broker did not expect, is tried this often.
pub(super) const DOUBTFUL_TRIES: u32 = 5;

/// After this long on a follower, the leader is asked again which one is best.
const FOLLOWER_LEASE: std::time::Duration = std::time::Duration::from_secs(300);

/// One partition of a response, as data to decode from `position`. `frame_bytes` is about the
/// size of the response.
pub(super) fn to_fetched(
    partition: TopicPartition,
    position: i64,
    data: PartitionData,
    isolation: Isolation,
    frame_bytes: usize,
) -> Fetched {
    let aborted =
        data.aborted_transactions.iter().flatten().filter(|_| isolation == Isolation::ReadCommitted);
    let aborted = aborted.map(|transaction| (transaction.first_offset, transaction.producer_id)).collect();
    Fetched::new(
        partition,
        position,
        read_watermarks(&data),
        (data.records.unwrap_or_default(), frame_bytes),
        aborted,
    )
}

fn read_watermarks(data: &PartitionData) -> Watermarks {
    let stable = if data.last_stable_offset < 0 { data.high_watermark } else { data.last_stable_offset };
    Watermarks { low: data.log_start_offset.max(0), high: data.high_watermark, stable }
}

fn size(data: &PartitionData) -> usize {
    data.records.as_ref().map_or(0, |records| records.len())
}

impl Fetcher {
    pub(super) fn take_answers(&mut self, cluster: &mut Cluster, alarm: &mut Alarm) {
        while let Some((node, answer, asked)) = self.sessions.iter_mut().find_map(|(node, session)| {
            let answer = session.in_flight.as_mut()?.0.try_take()?;
            Some((*node, answer, session.in_flight.take()?.1))
        }) {
            let checked = answer.and_then(|answer| {
                Error::check(answer.body.error_code, format_args!("a fetch from broker {node}"), None)
                    .map(|()| answer)
            });
            match checked {
                Ok(answer) => self.handle_response(node, (answer, asked), cluster, alarm.now),
                Err(error) => self.handle_failure(node, error, cluster, alarm.now),
            }
        }
    }

    /// Lets partitions go on whose backoff is over, or whose follower has had its time or has left.
    pub(super) fn end_waits(&mut self, cluster: &Cluster, alarm: &mut Alarm) {
        while let Some((_, slot)) = self.retries.first().copied().filter(|(at, _)| alarm.passed(*at)) {
            self.retries.pop_first();
            cluster.surroundings.reached(Branch::FetchRetried);
            if let State::Waiting(offset) = self.readers[slot].state {
                self.set_state(slot, State::Fetching(offset), alarm.now);
            }
        }
        while let Some((_, slot)) = self.leases.first().copied().filter(|(at, _)| alarm.passed(*at)) {
            self.leases.pop_first();
            if self.readers[slot].follower.take().is_some() {
                self.place(slot, alarm.now);
            }
        }
        let gone: Vec<_> =
            self.sessions.keys().copied().filter(|node| cluster.metadata.address(*node).is_none()).collect();
        gone.into_iter().for_each(|node| self.leave_follower(node, alarm.now));
    }

    /// Sends the partitions that read from `node` as a follower back to their leaders.
    fn leave_follower(&mut self, node: NodeId, now: Instant) {
        for slot in Vec::from_iter(self.sessions.get(&node).into_iter().flat_map(Session::members)) {
            if self.readers[slot].follower.take().is_some() {
                self.place(slot, now);
            }
        }
    }

    fn handle_failure(&mut self, node: NodeId, error: Error, cluster: &mut Cluster, now: Instant) {
        let session = self.sessions.entry(node).or_default();
        cluster.surroundings.reached(Branch::SessionLost);
        tracing::info!(broker = %node, %error, "a fetch has failed, and its session starts afresh");
        session.members().for_each(|slot| self.readers[slot].retries += 1);
        session.lose(error.code() == Some(ErrorCode::FETCH_SESSION_ID_NOT_FOUND));
        session.retry_at = now + RETRY.wait(session.failures, &mut cluster.rng);
        cluster.note(&error);
        if !error.is_retriable() && !std::mem::replace(&mut session.faulted, true) {
            self.shared.supply(|shelf| shelf.fault(error));
        }
        self.leave_follower(node, now);
    }

    fn handle_response(
        &mut self,
        node: NodeId,
        (Answer { body: response, version }, asked): (Answer<FetchResponse>, usize),
        cluster: &mut Cluster,
        now: Instant,
    ) {
        let frame_bytes = response.responses.iter().flat_map(|topic| &topic.partitions).map(size).sum();
        let (mut news, mut seen_data) = (News::default(), false);
        for topic in response.responses {
            let name = if topic.topic_id == Uuid::ZERO {
                Some(topic.topic.into())
            } else {
                self.names.get(&topic.topic_id).cloned()
            };
            for data in topic.partitions {
                let first = !seen_data && version >= WHOLE_FIRST_BATCH;
                seen_data |= size(&data) > 0;
                let slot = name
                    .as_ref()
                    .and_then(|name| self.topics.get(name)?.slots.get(&data.partition_index).copied());
                let Some(slot) = slot else { continue };
                if data.error_code == ErrorCode::NONE && data.high_watermark >= 0 {
                    self.readers[slot].watermarks = Some(read_watermarks(&data));
                    news.heard.push(slot);
                }
                if let leader @ NodeId(0..) = NodeId(data.current_leader.leader_id) {
                    let address = response
                        .node_endpoints
                        .iter()
                        .find(|it| it.node_id == leader.0)
                        .map(|it| Address::new(&it.host, it.port as u16));
                    let hint = Hint {
                        topic_id: topic.topic_id,
                        node: leader,
                        epoch: LeaderEpoch(data.current_leader.leader_epoch),
                        address,
                    };
                    cluster.take_hint(&self.readers[slot].partition, hint);
                }
                let Some(offset) = self.asked_offset(node, slot) else { continue };
                if self.is_redirected(slot, offset, &data, cluster, now) {
                    continue;
                }
                let (partition, isolation) =
                    (self.readers[slot].partition.clone(), self.shared.settings.isolation);
                self.handle_data(
                    node,
                    slot,
                    to_fetched(partition, offset, data, isolation, frame_bytes),
                    first,
                    &mut news,
                    now,
                );
            }
        }
        // What is kept must not hold on to a frame whose other bytes were dropped, and are not counted.
        if news.items.iter().map(|(.., item)| item.size()).sum::<usize>() < frame_bytes / 2 {
            news.items.iter_mut().for_each(|(.., item)| item.detach());
        }
        let session = self.sessions.entry(node).or_default();
        session.advance(response.session_id);
        session.note_size(frame_bytes, asked, now);
        // An answer that is held back by a quota says nothing of its partitions.
        if response.throttle_time_ms == 0 {
            for slot in std::mem::take(&mut session.unconfirmed) {
                if self.asked_offset(node, slot).is_some() {
                    self.announce_end(slot, &mut news);
                }
            }
        }
        self.shared.clone().supply(|shelf| {
            news.heard
                .into_iter()
                .for_each(|slot| shelf.cursors[slot].watermarks = self.readers[slot].watermarks);
            for (slot, generation, item) in news.items {
                shelf.push(slot, generation, item);
                self.hold_back(slot, shelf, now);
            }
        });
    }

    /// Acts on an answer that has no data to give, but an error, a truncation or a follower to read from.
    fn is_redirected(
        &mut self,
        slot: Slot,
        offset: i64,
        data: &PartitionData,
        cluster: &mut Cluster,
        now: Instant,
    ) -> bool {
        let reader = &mut self.readers[slot];
        let (failed, diverged) = (data.error_code != ErrorCode::NONE, data.diverging_epoch.end_offset >= 0);
        let follower = Some(NodeId(data.preferred_read_replica))
            .filter(|node| node.0 >= 0 && Some(*node) != reader.session);
        // Lag cannot put a follower's high watermark past the point where it differs from us.
        let may_lag = failed || diverged && data.high_watermark <= data.diverging_epoch.end_offset;
        if reader.follower.take_if(|_| failed || diverged).is_some() && may_lag {
            cluster.surroundings.reached(Branch::FollowerLeft);
            // A follower may only be lagging, so the leader decides.
            reader.failures += 1;
            self.wait(slot, offset, cluster, now);
        } else if failed {
            self.handle_error(slot, offset, data.error_code, cluster, now);
        } else if diverged {
            cluster.surroundings.reached(Branch::TruncationFound);
            let (epoch, end) = (LeaderEpoch(data.diverging_epoch.epoch), data.diverging_epoch.end_offset);
            let diverged_at = reader.epochs.divergence(epoch, end.min(offset));
            self.reset(slot, PartitionProblem::Truncated { offset, diverged_at }, now);
        } else if let Some(node) = follower {
            let usable = cluster
                .metadata
                .address(node)
                .is_some_and(|address| !cluster.connections.is_backing_off(address, now));
            cluster.surroundings.reached(Branch::FollowerChosen);
            reader.follower = usable.then_some(node);
            if usable && self.leases.iter().all(|(_, leased)| *leased != slot) {
                self.leases.insert((now + FOLLOWER_LEASE, slot));
            }
            reader.failures += u32::from(!usable);
            if !usable {
                cluster.doubt_metadata();
            }
            self.wait(slot, offset, cluster, now);
        } else {
            return false;
        }
        true
    }

    /// The offset that the broker was asked for, if the partition still wants just that.
    fn asked_offset(&self, node: NodeId, slot: Slot) -> Option<i64> {
        let (reader, told) = (&self.readers[slot], self.sessions.get(&node)?.told(slot)?);
        let same = reader.session == Some(node)
            && reader.generation == told.generation
            && reader.topic_id == told.topic_id;
        (same && matches!(reader.state, State::Fetching(offset) if offset == told.offset))
            .then_some(told.offset)
    }

    fn handle_data(
        &mut self,
        node: NodeId,
        slot: Slot,
        mut fetched: Fetched,
        first: bool,
        news: &mut News,
        now: Instant,
    ) {
        let reader = &mut self.readers[slot];
        let survey = fetched
            .survey(first, |batch| reader.epochs.note(LeaderEpoch(batch.leader_epoch), batch.base_offset));
        (reader.failures, reader.bytes) = (0, reader.bytes + fetched.len() as u64);
        self.largest_batch =
            self.largest_batch.max(survey.largest_batch.min(self.shared.settings.max_inflated_bytes));
        if !fetched.is_empty() {
            reader.at_beginning = false;
            news.items.push((slot, reader.generation, Item::Data(Box::new(fetched))));
            self.sessions.entry(node).or_default().next_turn = slot + 1;
            self.set_state(slot, survey.next_offset.map_or(State::Idle, State::Fetching), now);
        }
        self.announce_end(slot, news);
    }

    fn announce_end(&mut self, slot: Slot, news: &mut News) {
        let reader = &mut self.readers[slot];
        let Reader { state: State::Fetching(offset), watermarks: Some(watermarks), .. } = *reader else {
            return;
        };
        let end = self.shared.settings.isolation.end(watermarks);
        if offset >= end && reader.announced_end.replace(offset) != Some(offset) {
            news.items.push((slot, reader.generation, Item::End(offset)));
        }
    }

    fn handle_error(
        &mut self,
        slot: Slot,
        offset: i64,
        code: ErrorCode,
        cluster: &mut Cluster,
        now: Instant,
    ) {
        let reader = &mut self.readers[slot];
        reader.failures = reader.failures.saturating_add(1);
        let error = Error::broker(code, format_args!("fetching at offset {offset}"), None);
        let doubtful = matches!(code, ErrorCode::UNKNOWN_SERVER_ERROR | ErrorCode::CORRUPT_MESSAGE);
        if code == ErrorCode::OFFSET_OUT_OF_RANGE {
            cluster.surroundings.reached(Branch::OffsetOutOfRange);
            // The cause may be a topic that was made again, which only metadata can show.
            cluster.doubt_metadata();
            self.set_state(slot, State::Unlocated(Goal::Check(offset)), now);
        } else if if doubtful { reader.failures < DOUBTFUL_TRIES } else { code.is_retriable() } {
            tracing::info!(partition = %reader.partition, %error, "a fetch will be retried");
            reader.retries += 1;
            cluster.note(&error);
            self.wait(slot, offset, cluster, now);
        } else {
            self.stop(slot, PartitionProblem::Failed(error), now);
        }
    }

    pub(super) fn wait(&mut self, slot: Slot, offset: i64, cluster: &mut Cluster, now: Instant) {
        self.retries.insert((now + RETRY.wait(self.readers[slot].failures, &mut cluster.rng), slot));
        self.set_state(slot, State::Waiting(offset), now);
    }
}

/// What one response has for the shelf, which is then locked once.
#[derive(Default)]
struct News {
    heard: Vec<Slot>,
    items: Vec<(Slot, u64, Item)>,
}
