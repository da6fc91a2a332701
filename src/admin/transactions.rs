//! Producers and transactions, and the way out of a hanging one (KIP-664). They need Kafka 3.0.

use std::time::Duration;

use super::brokers::list_from_every_broker;
use super::each::each;
use super::groups::flatten;
use super::operation::{ask, ask_leaders, ask_once, sorted};
use super::{Admin, Each, Operation, describe_topic, known};
use crate::base::{Error, ErrorCode, NodeId, Pending, TopicPartition, check_name};
use crate::cluster::{Coordinated, Target, by_partition};
use crate::wire::by_topic;
use crate::wire::describe_producers::{DescribeProducersRequest, TopicRequest};
use crate::wire::describe_transactions::DescribeTransactionsRequest;
use crate::wire::list_transactions::{ListTransactionsRequest, ListTransactionsResponse};
use crate::wire::write_txn_markers::{WritableTxnMarker, WritableTxnMarkerTopic, WriteTxnMarkersRequest};

/// What a partition's leader remembers of one producer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProducerState {
    /// Its id.
    pub producer_id: i64,
    /// Its epoch.
    pub epoch: i32,
    /// That of its last record.
    pub last_sequence: Option<i32>,
    /// When it last wrote, in milliseconds since 1970.
    pub last_timestamp: Option<i64>,
    /// The first offset of its open transaction, which holds back readers of what is committed.
    pub open_since: Option<i64>,
    coordinator_epoch: i32,
}

/// A transactional id in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransactionListing {
    /// The transactional id.
    pub id: String,
    /// The producer id that it has.
    pub producer_id: i64,
    /// Kafka's word for its state, such as `Ongoing` or `CompleteCommit`.
    pub state: String,
}

/// A transactional id, as its coordinator sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransactionDescription {
    /// The producer id that it has.
    pub producer_id: i64,
    /// That producer's epoch.
    pub epoch: i16,
    /// Kafka's word for its state.
    pub state: String,
    /// How long a transaction may stay open.
    pub timeout: Duration,
    /// When its last transaction began, in milliseconds since 1970.
    pub started_at: Option<i64>,
    /// The partitions in which that has yet to end, in order.
    pub partitions: Vec<TopicPartition>,
}

impl Admin {
    /// The idempotent and transactional producers that each partition remembers, in order of id. It needs Kafka 2.8.
    pub fn describe_producers(
        &self,
        partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
    ) -> Pending<Each<TopicPartition, Vec<ProducerState>>> {
        self.run(describe_producers(partitions))
    }

    /// Every transactional id that this client may see, in order. It needs Kafka 3.0, as do the calls below.
    pub fn list_transactions(&self) -> Pending<Vec<TransactionListing>> {
        self.run(list(Vec::new()))
    }

    /// The state of each transactional id.
    pub fn describe_transactions(
        &self,
        ids: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Pending<Each<String, TransactionDescription>> {
        self.run_named(ids, describe)
    }

    /// Aborts, in one partition, the hanging transaction that has been [open since](ProducerState::open_since) an offset.
    ///
    /// It refuses one that a coordinator is still going to end, or may be, since that could then commit without these
    /// records. To end such a one early, start a producer with its transactional id. The check sees only the ids that this
    /// client may describe. The abort is sent once: after an error, look again before you repeat it.
    pub fn abort_transaction(&self, partition: impl Into<TopicPartition>, open_since: i64) -> Pending<()> {
        let partition = partition.into();
        let look = |partition: &TopicPartition| {
            find_open(partition.clone(), open_since)
                .and_then(|producer| coordinators().map(|nodes| (producer, nodes)))
        };
        let second_look = look(&partition);
        self.run(look(&partition).and_then(move |before| {
            check_hanging(partition.clone(), before.0.producer_id).and_then(|()| second_look).and_then(
                move |after| {
                    let is_still = Error::require(
                        before == after,
                        "transaction",
                        "its producer or a coordinator has just moved",
                    );
                    write_abort(partition, after.0).checked(is_still)
                },
            )
        }))
    }
}

fn describe_producers(
    partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
) -> Operation<Each<TopicPartition, Vec<ProducerState>>> {
    let request = |partitions: Vec<(TopicPartition, ())>| {
        let topics = by_topic(partitions.into_iter().map(|(it, ())| (it.topic.to_string(), it.partition)));
        DescribeProducersRequest {
            topics: topics
                .map(|(name, partition_indexes)| TopicRequest { name, partition_indexes })
                .collect(),
        }
    };
    let partitions = sorted(partitions.into_iter().map(|it| (it, ())));
    let describing = ask_leaders(partitions.clone(), request, |asked, response| {
        let answered = (response.topics.iter())
            .flat_map(|topic| topic.partitions.iter().map(|it| ((&*topic.name, it.partition_index), it)));
        by_partition(asked.iter(), answered, |partition, it| {
            Error::check(it.error_code, partition, it.error_message.as_deref())?;
            let mut producers = Vec::from_iter(it.active_producers.iter().map(|it| ProducerState {
                producer_id: it.producer_id,
                epoch: it.producer_epoch,
                last_sequence: known(it.last_sequence),
                last_timestamp: known(it.last_timestamp),
                open_since: known(it.current_txn_start_offset),
                coordinator_epoch: it.coordinator_epoch,
            }));
            producers.sort_by_key(|producer| producer.producer_id);
            Ok(producers)
        })
    });
    describing.creating_none(partitions.keys())
}

fn list(producer_id_filters: Vec<i64>) -> Operation<Vec<TransactionListing>> {
    let read = |response: ListTransactionsResponse| {
        Error::check(response.error_code, "the transactions", None)?;
        Ok(Vec::from_iter(response.transaction_states.into_iter().map(|it| TransactionListing {
            id: it.transactional_id,
            producer_id: it.producer_id,
            state: it.transaction_state,
        })))
    };
    list_from_every_broker(
        ListTransactionsRequest { producer_id_filters, ..Default::default() },
        read,
        |it| &it.id,
    )
}

fn describe(id: &str) -> Operation<TransactionDescription> {
    let (key, request) = (
        Coordinated::Transactions(id.into()),
        DescribeTransactionsRequest { transactional_ids: vec![id.into()] },
    );
    let describing = ask(Target::Coordinator(key.clone()), request, move |response| {
        let it = response.transaction_states.into_iter().next().ok_or_else(|| Error::unanswered(&key))?;
        Error::check(it.error_code, &key, None)?;
        let mut partitions = flatten(it.topics.iter().map(|it| (&it.topic, &it.partitions)));
        partitions.sort();
        Ok(TransactionDescription {
            producer_id: it.producer_id,
            epoch: it.producer_epoch,
            state: it.transaction_state,
            timeout: Duration::from_millis(it.transaction_timeout_ms.max(0) as u64),
            started_at: known(it.transaction_start_time_ms),
            partitions,
        })
    });
    describing.checked(check_name(id, "transactional id"))
}

fn find_open(partition: TopicPartition, offset: i64) -> Operation<ProducerState> {
    describe_producers([&partition]).try_map(move |producers| {
        let producers = producers.into_first()?;
        let open = Vec::from_iter(producers.iter().filter_map(|it| it.open_since));
        producers.into_iter().find(|it| it.open_since == Some(offset)).ok_or_else(|| {
            Error::setting(
                "offset",
                format!("no open transaction of {partition} began at {offset}; some began at {open:?}"),
            )
        })
    })
}

/// The transactions of a coordinator that is down are in no broker's list.
fn coordinators() -> Operation<Vec<NodeId>> {
    describe_topic("__transaction_state").then(|log, _| match log {
        Err(Error::UnknownTopic { .. }) => Operation::ready(Ok(Vec::new())),
        log => Operation::ready(log.and_then(|log| {
            let leaders = log.partitions.iter().map(|it| it.leader).collect::<Option<_>>();
            leaders.ok_or(Error::setting("transaction", "a coordinator is down, and may yet commit it"))
        })),
    })
}

fn check_hanging(partition: TopicPartition, producer_id: i64) -> Operation<()> {
    let owners = list(vec![producer_id])
        .and_then(|ids| each(ids.into_iter().map(|it| (it.id.clone(), describe(&it.id)))));
    owners.try_map(move |owners| {
        owners.into_iter().try_for_each(|(id, owner)| match owner {
            Ok(owner) if owner.partitions.contains(&partition) => {
                let words =
                    format!("it does not hang: {id:?} is {}, and its coordinator will end it", owner.state);
                Err(Error::setting("transaction", words))
            }
            Err(error) if error.code() != Some(ErrorCode::TRANSACTIONAL_ID_NOT_FOUND) => Err(error),
            _ => Ok(()),
        })
    })
}

fn write_abort(partition: TopicPartition, producer: ProducerState) -> Operation<()> {
    let marker = WritableTxnMarker {
        producer_id: producer.producer_id,
        producer_epoch: producer.epoch as i16,
        transaction_result: false,
        topics: vec![WritableTxnMarkerTopic {
            name: partition.topic.to_string(),
            partition_indexes: vec![partition.partition],
        }],
        // It is not known before the producer's first marker. A leader refuses a negative one.
        coordinator_epoch: producer.coordinator_epoch.max(0),
        ..Default::default()
    };
    ask_once(
        Target::Leader(partition.clone()),
        WriteTxnMarkersRequest { markers: vec![marker] },
        move |response| {
            let mut results =
                response.markers.iter().flat_map(|it| &it.topics).flat_map(|topic| &topic.partitions);
            let result = results.next().ok_or_else(|| Error::unanswered(&partition))?;
            Error::check(result.error_code, format_args!("aborting in {partition}"), None)
        },
    )
}
