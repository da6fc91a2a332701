//! The transaction coordinator, which is on the same broker as the group coordinator.
//!
//! ```text
//! Empty ──a partition or a group is added──▶ Ongoing ──ended, fenced or timed out──▶ Preparing ──markers──▶ Complete
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::serve::Call;
use super::{Cluster, Release};
use crate::base::{ErrorCode, Instant, TopicPartition};
use crate::record::Stamp;
use crate::wire::add_offsets_to_txn::{AddOffsetsToTxnRequest, AddOffsetsToTxnResponse};
use crate::wire::add_partitions_to_txn::{
    AddPartitionsToTxnRequest, AddPartitionsToTxnResponse,
    AddPartitionsToTxnResponseAddPartitionsToTxnPartitionResult as PartitionResult,
    AddPartitionsToTxnResponseAddPartitionsToTxnTopicResult as TopicResult,
};
use crate::wire::end_txn::{EndTxnRequest, EndTxnResponse};
use crate::wire::init_producer_id::InitProducerIdRequest;

/// Kafka's default `transaction.max.timeout.ms`.
const LONGEST_TIMEOUT_MS: i32 = 900_000;

#[derive(Default)]
pub(super) struct Transactions {
    by_id: BTreeMap<String, Holder>,
    is_v2_off: bool,
}

/// A producer's id and epoch.
pub(super) type Who = (i64, i16);

/// Whoever has a transactional id.
#[derive(Default)]
struct Holder {
    who: Who,
    /// The epoch before this one, if the producer itself asked for the change.
    last_epoch: Option<i16>,
    timeout: Duration,
    state: State,
    partitions: BTreeSet<TopicPartition>,
    groups: BTreeSet<String>,
}

/// Two have their deadlines, and two say whether it is a commit.
#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Empty,
    Ongoing(Instant),
    Preparing(bool, Instant),
    Complete(bool),
}

/// Something that a transaction writes to.
pub(super) enum Part<'a> {
    Partition(TopicPartition),
    Group(&'a str),
}

impl Cluster {
    /// Sets the cluster's feature `transaction.version`, for producers that start after this. At 2, the default
    /// from Kafka 4.0, each transaction has an epoch of its own (KIP-890).
    pub fn set_transaction_version(&mut self, version: i16) {
        self.transactions.is_v2_off = version < 2;
    }

    pub(super) fn transaction_version(&self) -> i16 {
        if self.release < Release::V4_4 || self.transactions.is_v2_off { 0 } else { 2 }
    }

    pub(super) fn next_transaction_deadline(&self) -> Option<Instant> {
        let deadlines = self.transactions.by_id.values().filter_map(|holder| match holder.state {
            State::Ongoing(at) | State::Preparing(_, at) => Some(at),
            _ => None,
        });
        deadlines.min()
    }

    pub(super) fn advance_transactions(&mut self) {
        if self.next_transaction_deadline().is_none_or(|at| at > self.now) {
            return;
        }
        let mut holders = std::mem::take(&mut self.transactions.by_id);
        for (id, holder) in &mut holders {
            match holder.state {
                State::Ongoing(at) if at <= self.now => {
                    self.note(format_args!("the transaction of {id} times out"));
                    holder.fence(self.markers_at());
                }
                State::Preparing(commits, at) if at <= self.now => self.write_markers(holder, commits),
                _ => {}
            }
        }
        self.transactions.by_id = holders;
    }

    fn markers_at(&self) -> Instant {
        self.now + self.replication_delay
    }

    /// A coordinator repeats a marker until it is replicated, so none is ever lost.
    fn write_markers(&mut self, holder: &mut Holder, commits: bool) {
        let (producer_id, epoch) = holder.who;
        for partition in std::mem::take(&mut holder.partitions) {
            if self.has_partition(&partition) {
                self.end_transaction(&partition, producer_id, commits);
                let log = self.log_mut(&partition);
                log.replicate(Instant::NEVER);
                log.marked_epochs.insert(producer_id, epoch);
            }
        }
        std::mem::take(&mut holder.groups)
            .iter()
            .for_each(|group| self.settle_offsets(group, producer_id, commits));
        holder.state = State::Complete(commits);
    }

    pub(super) fn has_partition(&self, partition: &TopicPartition) -> bool {
        self.topics
            .get(&*partition.topic)
            .is_some_and(|topic| (partition.partition as usize) < topic.logs.len())
    }

    pub(super) fn check_coordinator(&self, call: &Call) -> Result<(), ErrorCode> {
        call.refusal()?;
        if self.coordinator() == Some(call.node) { Ok(()) } else { Err(ErrorCode::NOT_COORDINATOR) }
    }

    pub(super) fn initialise(
        &mut self,
        call: &Call,
        id: &str,
        request: &InitProducerIdRequest,
    ) -> Result<Who, ErrorCode> {
        self.check_coordinator(call)?;
        if !(1..=LONGEST_TIMEOUT_MS).contains(&request.transaction_timeout_ms) {
            return Err(ErrorCode::INVALID_TRANSACTION_TIMEOUT);
        }
        let (fresh, markers_at) = (i64::from(self.next_id()), self.markers_at());
        let holder = self
            .transactions
            .by_id
            .entry(id.into())
            .or_insert(Holder { who: (fresh, -1), ..Holder::default() });
        let expected = (request.producer_id >= 0 && holder.who.1 >= 0).then_some(request.producer_epoch);
        match holder.state {
            _ if expected.is_some() && request.producer_id != holder.who.0 => {
                return Err(ErrorCode::PRODUCER_FENCED);
            }
            State::Preparing(..) => return Err(ErrorCode::CONCURRENT_TRANSACTIONS),
            State::Ongoing(_) => {
                holder.fence(markers_at);
                return Err(ErrorCode::CONCURRENT_TRANSACTIONS);
            }
            _ if expected.is_none_or(|epoch| epoch == holder.who.1) => {
                holder.last_epoch = expected;
                holder.bump(fresh);
            }
            _ if expected != holder.last_epoch => return Err(ErrorCode::PRODUCER_FENCED),
            _ => {}
        }
        (holder.state, holder.timeout) =
            (State::Empty, Duration::from_millis(request.transaction_timeout_ms as u64));
        Ok(holder.who)
    }

    fn holder(&mut self, id: &str, producer_id: i64) -> Result<&mut Holder, ErrorCode> {
        let holder = self.transactions.by_id.get_mut(id).filter(|holder| holder.who.0 == producer_id);
        holder.ok_or(ErrorCode::INVALID_PRODUCER_ID_MAPPING)
    }

    /// Adds a part to the transaction or, unless it `adds`, checks that it has been added.
    pub(super) fn enlist(&mut self, id: &str, who: Who, part: Part<'_>, adds: bool) -> Result<(), ErrorCode> {
        let (now, holder) = (self.now, self.holder(id, who.0)?);
        let is_listed = match &part {
            Part::Partition(partition) => holder.partitions.contains(partition),
            Part::Group(group) => holder.groups.contains(*group),
        };
        match holder.state {
            _ if holder.who != who => return Err(ErrorCode::PRODUCER_FENCED),
            State::Ongoing(_) if is_listed => return Ok(()),
            _ if !adds => return Err(ErrorCode::INVALID_TXN_STATE),
            State::Preparing(..) => return Err(ErrorCode::CONCURRENT_TRANSACTIONS),
            State::Ongoing(_) => {}
            State::Empty | State::Complete(_) => holder.state = State::Ongoing(now + holder.timeout),
        }
        _ = match part {
            Part::Partition(partition) => holder.partitions.insert(partition),
            Part::Group(group) => holder.groups.insert(group.into()),
        };
        Ok(())
    }

    /// What the leader of a partition, or a group's coordinator, asks before it takes a transaction's write.
    pub(super) fn verify(
        &mut self,
        id: &str,
        Stamp { producer_id, epoch, .. }: Stamp,
        part: Part<'_>,
        adds: bool,
    ) -> Result<(), ErrorCode> {
        let adds = adds && self.transaction_version() >= 2;
        self.enlist(id, (producer_id, epoch), part, adds).map_err(|code| match code {
            ErrorCode::PRODUCER_FENCED => ErrorCode::INVALID_PRODUCER_EPOCH,
            code => code,
        })
    }

    pub(super) fn add_partitions_to_txn(
        &mut self,
        call: &Call,
        request: AddPartitionsToTxnRequest,
    ) -> AddPartitionsToTxnResponse {
        let (id, who) = (
            &request.v3_and_below_transactional_id,
            (request.v3_and_below_producer_id, request.v3_and_below_producer_epoch),
        );
        let topics = request.v3_and_below_topics.iter().map(|topic| {
            let results = topic.partitions.iter().map(|index| {
                let partition = TopicPartition::new(&*topic.name, *index);
                let added =
                    self.check_coordinator(call).and_then(|()| match self.has_partition(&partition) {
                        true => self.enlist(id, who, Part::Partition(partition), true),
                        false => Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
                    });
                PartitionResult { partition_index: *index, partition_error_code: call.code(&added) }
            });
            TopicResult { name: topic.name.clone(), results_by_partition: results.collect() }
        });
        let results_by_topic_v3_and_below = topics.collect();
        AddPartitionsToTxnResponse {
            throttle_time_ms: call.throttle_ms(),
            results_by_topic_v3_and_below,
            ..Default::default()
        }
    }

    pub(super) fn add_offsets_to_txn(
        &mut self,
        call: &Call,
        request: AddOffsetsToTxnRequest,
    ) -> AddOffsetsToTxnResponse {
        let (who, part) = ((request.producer_id, request.producer_epoch), Part::Group(&request.group_id));
        let added = self
            .check_coordinator(call)
            .and_then(|()| self.enlist(&request.transactional_id, who, part, true));
        AddOffsetsToTxnResponse { throttle_time_ms: call.throttle_ms(), error_code: call.code(&added) }
    }

    pub(super) fn end_txn(&mut self, call: &Call, request: EndTxnRequest) -> EndTxnResponse {
        let ended = self.check_coordinator(call).and_then(|()| self.end(&request, call.header.version >= 5));
        self.advance_transactions();
        let (error_code, (producer_id, producer_epoch)) = (call.code(&ended), ended.unwrap_or((-1, -1)));
        EndTxnResponse { throttle_time_ms: call.throttle_ms(), error_code, producer_id, producer_epoch }
    }

    fn end(&mut self, request: &EndTxnRequest, is_v2: bool) -> Result<Who, ErrorCode> {
        let (commits, markers_at) = (request.committed, self.markers_at());
        let holder = self.holder(&request.transactional_id, request.producer_id)?;
        let is_current = request.producer_epoch == holder.who.1;
        let is_repeat =
            if is_v2 { request.producer_epoch.checked_add(1) == Some(holder.who.1) } else { is_current };
        match holder.state {
            State::Complete(committed) if is_repeat && committed == commits => return Ok(holder.who),
            State::Preparing(committed, _) if is_repeat && committed == commits || is_v2 && is_current => {
                return Err(ErrorCode::CONCURRENT_TRANSACTIONS);
            }
            State::Complete(_) | State::Preparing(..) if is_repeat => {
                return Err(ErrorCode::INVALID_TXN_STATE);
            }
            _ if !is_current => return Err(ErrorCode::PRODUCER_FENCED),
            State::Ongoing(_) => {}
            // Under the second protocol a producer cannot know whether anything was added.
            _ if is_v2 && !commits => {}
            _ => return Err(ErrorCode::INVALID_TXN_STATE),
        }
        holder.state = State::Preparing(commits, markers_at);
        if is_v2 {
            (holder.last_epoch, holder.who.1) = (Some(holder.who.1), holder.who.1.saturating_add(1));
        }
        Ok(holder.who)
    }
}

impl Holder {
    fn fence(&mut self, markers_at: Instant) {
        (self.last_epoch, self.who.1, self.state) =
            (None, self.who.1.saturating_add(1), State::Preparing(false, markers_at));
    }

    fn bump(&mut self, fresh_id: i64) {
        self.who = if self.who.1 >= i16::MAX - 1 { (fresh_id, 0) } else { (self.who.0, self.who.1 + 1) };
    }
}
