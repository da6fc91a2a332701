//! The requests of a transaction, besides Produce.

use std::sync::Arc;
use std::time::Duration;

use crate::base::{Backoff, Error, ErrorCode, GroupOffsets, Pending, TopicPartition, millis};
use crate::cluster::{Attempts, Coordinated, OfCoordinator, Router};
use crate::conn::{Purpose, Terms, versions_request};
use crate::record::Stamp;
use crate::wire::add_offsets_to_txn::AddOffsetsToTxnRequest;
use crate::wire::add_partitions_to_txn::{
    AddPartitionsToTxnRequest, AddPartitionsToTxnRequestAddPartitionsToTxnTopic,
};
use crate::wire::end_txn::EndTxnRequest;
use crate::wire::init_producer_id::InitProducerIdRequest;
use crate::wire::txn_offset_commit::{
    TxnOffsetCommitRequest, TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use crate::wire::{Request, by_topic};

/// A coordinator refuses the next transaction until it has written the last one's markers, which takes
/// about a millisecond.
const SOON: Backoff = Backoff { first: Duration::from_micros(500), longest: Duration::from_millis(500) };

pub(super) struct Caller {
    pub id: Arc<str>,
    pub timeout: Duration,
    /// Whether each transaction has an epoch of its own, and brokers enlist partitions by themselves (KIP-890).
    pub is_v2: bool,
    pub stamp: Stamp,
    pub attempts: Arc<Attempts>,
    pub purpose: Purpose,
}

impl Caller {
    /// A broker offers the newer requests also where the cluster has them off, so its feature decides.
    pub fn probe(&self, router: &mut Router) -> Pending<bool> {
        self.ask(self.key(), (0, 3), versions_request(), router, |key, response| {
            let features = response.finalized_features.iter();
            let is_v2 =
                features.filter(|it| it.name == "transaction.version").any(|it| it.max_version_level >= 2);
            Error::check(response.error_code, key, None).map(|()| is_v2)
        })
    }

    /// With a stamp, it only bumps the epoch, and fails if another producer has the id by now (KIP-360).
    pub fn initialise(&self, router: &mut Router) -> Pending<Stamp> {
        let request = InitProducerIdRequest {
            transactional_id: Some(self.id.to_string()),
            transaction_timeout_ms: millis(self.timeout),
            producer_id: self.stamp.producer_id,
            producer_epoch: self.stamp.epoch,
            ..Default::default()
        };
        let oldest = if self.stamp == Stamp::NONE { 0 } else { 3 };
        self.ask(self.key(), (oldest, i16::MAX), request, router, |key, response| {
            let stamp =
                Stamp { producer_id: response.producer_id, epoch: response.producer_epoch, sequence: 0 };
            Error::check(response.error_code, key, None).map(|()| stamp)
        })
    }

    /// Those of a topic are together.
    pub fn add_partitions(
        &self,
        partitions: impl Iterator<Item = TopicPartition>,
        router: &mut Router,
    ) -> Pending<()> {
        let topics = by_topic(partitions.map(|it| (it.topic, it.partition))).map(|(name, partitions)| {
            AddPartitionsToTxnRequestAddPartitionsToTxnTopic { name: name.to_string(), partitions }
        });
        let request = AddPartitionsToTxnRequest {
            v3_and_below_transactional_id: self.id.to_string(),
            v3_and_below_producer_id: self.stamp.producer_id,
            v3_and_below_producer_epoch: self.stamp.epoch,
            v3_and_below_topics: topics.collect(),
            ..Default::default()
        };
        self.ask(self.key(), (0, 3), request, router, |key, response| {
            let results = response.results_by_topic_v3_and_below.iter().flat_map(|topic| {
                topic
                    .results_by_partition
                    .iter()
                    .map(|it| (&*topic.name, it.partition_index, it.partition_error_code))
            });
            check_each(results, key)
        })
    }

    pub fn add_group(&self, group: &str, router: &mut Router) -> Pending<()> {
        let request = AddOffsetsToTxnRequest {
            transactional_id: self.id.to_string(),
            producer_id: self.stamp.producer_id,
            producer_epoch: self.stamp.epoch,
            group_id: group.into(),
        };
        self.ask(self.key(), (0, i16::MAX), request, router, |key, response| {
            Error::check(response.error_code, key, None)
        })
    }

    pub fn commit_offsets(
        &self,
        GroupOffsets { group, member, offsets, .. }: &GroupOffsets,
        router: &mut Router,
    ) -> Pending<()> {
        let entries = offsets.iter().map(|(partition, offset, epoch, metadata)| {
            let entry = TxnOffsetCommitRequestPartition {
                partition_index: partition.partition,
                committed_offset: *offset,
                committed_leader_epoch: epoch.0,
                committed_metadata: Some(metadata.clone()),
            };
            (&partition.topic, entry)
        });
        let topics = by_topic(entries).map(|(name, partitions)| TxnOffsetCommitRequestTopic {
            name: name.to_string(),
            partitions,
            ..Default::default()
        });
        let request = TxnOffsetCommitRequest {
            transactional_id: self.id.to_string(),
            group_id: group.to_string(),
            producer_id: self.stamp.producer_id,
            producer_epoch: self.stamp.epoch,
            generation_id_or_member_epoch: member.generation,
            member_id: member.id.clone(),
            group_instance_id: member.instance_id.clone(),
            topics: topics.collect(),
        };
        // Versions before 3 would drop who the member is, and take the offsets from one that has been replaced.
        let versions = if self.is_v2 { (5, 5) } else { (if member.id.is_empty() { 0 } else { 3 }, 4) };
        self.ask(Coordinated::Group(group.clone()), versions, request, router, |key, response| {
            let results = (response.topics.iter()).flat_map(|topic| {
                topic.partitions.iter().map(|it| (&*topic.name, it.partition_index, it.error_code))
            });
            check_each(results, key)
        })
    }

    /// Gives the stamp for the next transaction.
    pub fn end(&self, committed: bool, router: &mut Router) -> Pending<Stamp> {
        let (Stamp { producer_id, epoch: producer_epoch, .. }, old) = (self.stamp, self.stamp);
        let request =
            EndTxnRequest { transactional_id: self.id.to_string(), producer_id, producer_epoch, committed };
        self.ask(
            self.key(),
            if self.is_v2 { (5, i16::MAX) } else { (0, 4) },
            request,
            router,
            move |key, response| {
                let new =
                    Stamp { producer_id: response.producer_id, epoch: response.producer_epoch, sequence: 0 };
                Error::check(response.error_code, key, None)
                    .map(|()| if new.producer_id < 0 { old } else { new })
            },
        )
    }

    fn key(&self) -> Coordinated {
        Coordinated::Transactions(self.id.clone())
    }

    fn ask<R: Request, T: Send + 'static>(
        &self,
        key: Coordinated,
        (oldest, newest): (i16, i16),
        request: R,
        router: &mut Router,
        read: impl Fn(&Coordinated, R::Response) -> Result<T, Error> + Send + 'static,
    ) -> Pending<T> {
        router.ask_one(OfCoordinator {
            terms: Terms { oldest, newest, ..Terms::default() },
            purpose: self.purpose,
            backoff: SOON,
            attempts: self.attempts.clone(),
            ..OfCoordinator::new(key, request, read)
        })
    }
}

/// A code that is final comes before one that may pass, and both before one that only follows from another.
fn check_each<'a>(
    results: impl Iterator<Item = (&'a str, i32, ErrorCode)>,
    key: &Coordinated,
) -> Result<(), Error> {
    let rank = |code: &ErrorCode| {
        (*code == ErrorCode::NONE, *code == ErrorCode::OPERATION_NOT_ATTEMPTED, code.is_retriable())
    };
    let (topic, index, code) =
        results.min_by_key(|(.., code)| rank(code)).ok_or_else(|| Error::unanswered(key))?;
    Error::check(code, format_args!("{key}, for {}", TopicPartition::new(topic, index)), None)
}
