//! Faults that a seed chooses.

use std::time::Duration;

use fastrand::Rng;

use super::network::Network;
use super::{Conditions, Direction, Fault};
use crate::base::{Address, ErrorCode, NodeId, TopicPartition};
use crate::wire::Api;

macro_rules! kinds {
    (harmless: $($(#[$a:meta])* $harmless:ident,)* ; others: $($(#[$b:meta])* $other:ident,)*) => {
        /// A kind of fault, for [`Simulator::disturb`](super::Simulator::disturb).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum FaultKind {
            $($(#[$a])* $harmless,)*
            $($(#[$b])* $other,)*
        }

        impl FaultKind {
            /// The kinds that the client rides out: they lose no record, and fail no operation that has time.
            pub const TRANSIENT: &[Self] = &[$(Self::$harmless,)*];
            /// Every kind, those that destroy records or refuse requests too.
            pub const ALL: &[Self] = &[$(Self::$harmless,)* $(Self::$other,)*];
        }
    };
}

kinds! {
    harmless:
    /// A broker is killed, and later starts again.
    BrokerCrash,
    /// A broker stops in its tracks, and later goes on.
    BrokerFreeze,
    /// A partition gets another leader.
    LeaderMove,
    /// A broker's metadata stands still.
    StaleMetadata,
    /// Nothing gets to a broker, or nothing comes back from it.
    OneWayPartition,
    /// Both.
    TwoWayPartition,
    /// A broker's connections go dead, and neither end is told.
    HalfOpenSockets,
    /// Reads and writes move a few bytes each, or one.
    TinyTransfers,
    /// The network is slow.
    Latency,
    /// A request is carried out late, perhaps after its sender gave up.
    LateRequest,
    /// A connection breaks before its request arrives.
    LostRequest,
    /// A request is carried out, and its answer never comes.
    LostReply,
    /// A request gets an error code that is worth a retry.
    RetriableError,
    /// A broker enforces a quota.
    Throttling,
    /// The brokers forget their fetch sessions.
    SessionEviction,
    /// A broker has another address for a while.
    AddressChange,
    /// The wall clock jumps, either way.
    ClockJump,
    /// A topic gets another partition.
    TopicGrowth,
    /// Another broker becomes the coordinator of the groups.
    CoordinatorMove,
    ;
    others:
    /// A request gets an error code that is final.
    FinalError,
    /// A leader is elected that lacks acknowledged records.
    UncleanElection,
    /// A partition's oldest records are deleted.
    Retention,
    /// A partition is compacted.
    Compaction,
    /// A topic is deleted and created again.
    TopicRecreation,
    /// A partition forgets its producers.
    ProducerExpiry,
}

/// How to end a fault that lasts.
pub(crate) enum Cure {
    Start(NodeId),
    Refresh(NodeId),
    Reconnect(NodeId),
    MoveBack(NodeId, Address),
    Restore(Conditions),
}

use ErrorCode as Code;

/// The codes that each API can answer with and that leave the cluster as it was.
const REFUSALS: &[(Api, &[Code])] = &[
    (
        Api::Produce,
        &[
            Code::NOT_LEADER_OR_FOLLOWER,
            Code::UNKNOWN_TOPIC_OR_PARTITION,
            Code::UNKNOWN_TOPIC_ID,
            Code::NOT_ENOUGH_REPLICAS,
            Code::KAFKA_STORAGE_ERROR,
            Code::LEADER_NOT_AVAILABLE,
            Code::NETWORK_EXCEPTION,
            Code::MESSAGE_TOO_LARGE,
            Code::RECORD_LIST_TOO_LARGE,
            Code::INVALID_RECORD,
            Code::INVALID_TIMESTAMP,
            Code::CORRUPT_MESSAGE,
            Code::TOPIC_AUTHORIZATION_FAILED,
            Code::CLUSTER_AUTHORIZATION_FAILED,
            Code::INVALID_TOPIC_EXCEPTION,
            Code::UNSUPPORTED_COMPRESSION_TYPE,
            Code::UNSUPPORTED_FOR_MESSAGE_FORMAT,
            Code::UNKNOWN_SERVER_ERROR,
        ],
    ),
    (
        Api::Fetch,
        &[
            Code::NOT_LEADER_OR_FOLLOWER,
            Code::UNKNOWN_TOPIC_OR_PARTITION,
            Code::UNKNOWN_TOPIC_ID,
            Code::INCONSISTENT_TOPIC_ID,
            Code::FENCED_LEADER_EPOCH,
            Code::UNKNOWN_LEADER_EPOCH,
            Code::REPLICA_NOT_AVAILABLE,
            Code::KAFKA_STORAGE_ERROR,
            Code::OFFSET_NOT_AVAILABLE,
            Code::FETCH_SESSION_ID_NOT_FOUND,
            Code::INVALID_FETCH_SESSION_EPOCH,
            Code::OFFSET_OUT_OF_RANGE,
            Code::TOPIC_AUTHORIZATION_FAILED,
            Code::UNSUPPORTED_COMPRESSION_TYPE,
            Code::UNKNOWN_SERVER_ERROR,
        ],
    ),
    (
        Api::ListOffsets,
        &[
            Code::NOT_LEADER_OR_FOLLOWER,
            Code::UNKNOWN_TOPIC_OR_PARTITION,
            Code::FENCED_LEADER_EPOCH,
            Code::UNKNOWN_LEADER_EPOCH,
            Code::OFFSET_NOT_AVAILABLE,
            Code::LEADER_NOT_AVAILABLE,
            Code::KAFKA_STORAGE_ERROR,
            Code::REQUEST_TIMED_OUT,
            Code::TOPIC_AUTHORIZATION_FAILED,
            Code::UNKNOWN_SERVER_ERROR,
        ],
    ),
    (
        Api::Metadata,
        &[
            Code::LEADER_NOT_AVAILABLE,
            Code::UNKNOWN_TOPIC_OR_PARTITION,
            Code::REBOOTSTRAP_REQUIRED,
            Code::TOPIC_AUTHORIZATION_FAILED,
        ],
    ),
    (
        Api::InitProducerId,
        &[
            Code::COORDINATOR_LOAD_IN_PROGRESS,
            Code::COORDINATOR_NOT_AVAILABLE,
            Code::CLUSTER_AUTHORIZATION_FAILED,
        ],
    ),
    (Api::FindCoordinator, &[Code::COORDINATOR_NOT_AVAILABLE, Code::GROUP_AUTHORIZATION_FAILED]),
    (Api::JoinGroup, OF_COORDINATOR),
    (Api::SyncGroup, OF_COORDINATOR),
    (Api::Heartbeat, OF_COORDINATOR),
    (Api::LeaveGroup, OF_COORDINATOR),
    (Api::ConsumerGroupHeartbeat, OF_COORDINATOR),
    (Api::OffsetCommit, OF_COORDINATOR),
    (Api::TxnOffsetCommit, OF_COORDINATOR),
    (Api::ShareGroupHeartbeat, OF_COORDINATOR),
    (Api::ShareFetch, OF_SHARE_SESSIONS),
    (Api::ShareAcknowledge, OF_SHARE_SESSIONS),
    (Api::AddPartitionsToTxn, OF_TRANSACTIONS),
    (Api::AddOffsetsToTxn, OF_TRANSACTIONS),
    (Api::EndTxn, OF_TRANSACTIONS),
    (
        Api::OffsetFetch,
        &[
            Code::NOT_COORDINATOR,
            Code::COORDINATOR_LOAD_IN_PROGRESS,
            Code::UNSTABLE_OFFSET_COMMIT,
            Code::GROUP_AUTHORIZATION_FAILED,
        ],
    ),
    (Api::DescribeConfigs, &[Code::TOPIC_AUTHORIZATION_FAILED]),
    (Api::CreateTopics, &[Code::NOT_CONTROLLER, Code::THROTTLING_QUOTA_EXCEEDED, Code::POLICY_VIOLATION]),
    (
        Api::DeleteTopics,
        &[Code::NOT_CONTROLLER, Code::THROTTLING_QUOTA_EXCEEDED, Code::TOPIC_DELETION_DISABLED],
    ),
    (Api::DeleteRecords, &[Code::NOT_LEADER_OR_FOLLOWER, Code::REQUEST_TIMED_OUT, Code::POLICY_VIOLATION]),
];

const OF_COORDINATOR: &[Code] = &[
    Code::NOT_COORDINATOR,
    Code::COORDINATOR_NOT_AVAILABLE,
    Code::COORDINATOR_LOAD_IN_PROGRESS,
    Code::GROUP_AUTHORIZATION_FAILED,
    Code::UNKNOWN_SERVER_ERROR,
];

const OF_SHARE_SESSIONS: &[Code] = &[
    Code::SHARE_SESSION_NOT_FOUND,
    Code::INVALID_SHARE_SESSION_EPOCH,
    Code::SHARE_SESSION_LIMIT_REACHED,
    Code::GROUP_AUTHORIZATION_FAILED,
    Code::UNKNOWN_SERVER_ERROR,
];

const OF_TRANSACTIONS: &[Code] = &[
    Code::NOT_COORDINATOR,
    Code::COORDINATOR_NOT_AVAILABLE,
    Code::COORDINATOR_LOAD_IN_PROGRESS,
    Code::CONCURRENT_TRANSACTIONS,
    Code::TRANSACTION_ABORTABLE,
    Code::TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    Code::UNKNOWN_SERVER_ERROR,
];

/// The codes that a produce request can get although its batch was appended.
const AFTER_APPEND: &[Code] = &[
    Code::REQUEST_TIMED_OUT,
    Code::NOT_ENOUGH_REPLICAS_AFTER_APPEND,
    Code::NOT_LEADER_OR_FOLLOWER,
    Code::KAFKA_STORAGE_ERROR,
    Code::UNKNOWN_SERVER_ERROR,
];

/// The busy APIs come up more often.
const TARGETS: &[Api] = &[
    Api::Produce,
    Api::Produce,
    Api::Produce,
    Api::Produce,
    Api::Fetch,
    Api::Fetch,
    Api::Metadata,
    Api::ListOffsets,
    Api::ApiVersions,
    Api::InitProducerId,
];

/// These come up too, once a group has looked for its coordinator.
const GROUP_TARGETS: &[Api] = &[
    Api::FindCoordinator,
    Api::JoinGroup,
    Api::SyncGroup,
    Api::Heartbeat,
    Api::LeaveGroup,
    Api::ConsumerGroupHeartbeat,
    Api::OffsetCommit,
    Api::OffsetCommit,
    Api::OffsetFetch,
];

/// And these, once a transaction has ended.
const TRANSACTION_TARGETS: &[Api] = &[
    Api::AddPartitionsToTxn,
    Api::AddOffsetsToTxn,
    Api::TxnOffsetCommit,
    Api::EndTxn,
    Api::EndTxn,
    Api::InitProducerId,
    Api::Produce,
];

const SHARE_TARGETS: &[Api] =
    &[Api::ShareGroupHeartbeat, Api::ShareFetch, Api::ShareFetch, Api::ShareAcknowledge];

fn pick<T: Clone>(items: &[T], rng: &mut Rng) -> T {
    items[rng.usize(..items.len())].clone()
}

/// From a millisecond to about `longest_ms`, with each order of magnitude as likely as the next.
pub(crate) fn some_time(longest_ms: u64, rng: &mut Rng) -> Duration {
    let scale = 1000 << rng.u32(..=longest_ms.ilog2());
    Duration::from_micros(rng.u64(scale..scale * 2))
}

impl Network {
    /// Causes one fault. Returns how to end it, if it lasts.
    pub fn strike(&mut self, kind: FaultKind, rng: &mut Rng) -> Option<Cure> {
        let of_groups = self.cluster.requests_served(Api::FindCoordinator) > 0 && rng.u8(..3) > 0;
        let (node, api) =
            (pick(&self.cluster.brokers(), rng), pick(if of_groups { GROUP_TARGETS } else { TARGETS }, rng));
        let of_transactions = self.cluster.requests_served(Api::EndTxn) > 0 && rng.u8(..3) > 0;
        let api = if of_transactions { pick(TRANSACTION_TARGETS, rng) } else { api };
        let of_shares = self.cluster.requests_served(Api::ShareGroupHeartbeat) > 0 && rng.u8(..3) > 0;
        let api = if of_shares { pick(SHARE_TARGETS, rng) } else { api };
        let of_sasl = self.cluster.has_users() && rng.u8(..5) == 0;
        let api = if of_sasl { pick(&[Api::SaslHandshake, Api::SaslAuthenticate], rng) } else { api };
        let cluster = &mut self.cluster;
        match kind {
            FaultKind::BrokerCrash => cluster.stop_broker(node),
            FaultKind::BrokerFreeze => cluster.freeze_broker(node),
            FaultKind::StaleMetadata => cluster.set_stale_metadata(node, true),
            FaultKind::OneWayPartition => {
                self.cut(node, Some(pick(&[Direction::ToBroker, Direction::FromBroker], rng)))
            }
            FaultKind::TwoWayPartition => self.cut(node, Some(Direction::Both)),
            FaultKind::HalfOpenSockets => self.deaden(node),
            FaultKind::LateRequest => cluster.inject(api, Fault::Delay(some_time(8000, rng))),
            FaultKind::LostRequest => cluster.inject(api, Fault::LoseRequest),
            FaultKind::LostReply => {
                cluster.inject(api, pick(&[Fault::LoseReply, Fault::LoseReply, Fault::Hang], rng))
            }
            FaultKind::Throttling => cluster.inject(api, Fault::Throttle(some_time(2000, rng))),
            FaultKind::CoordinatorMove if !cluster.broker(node).fenced => cluster.set_coordinator(Some(node)),
            FaultKind::SessionEviction => cluster.evict_fetch_sessions(),
            FaultKind::ClockJump => self.jump_clock(rng.i64(-86_400_000..86_400_000)),
            FaultKind::RetriableError | FaultKind::FinalError => {
                self.inject_code(api, kind == FaultKind::RetriableError, rng)
            }
            FaultKind::TinyTransfers | FaultKind::Latency => return Some(self.degrade(kind, rng)),
            FaultKind::AddressChange => {
                // One broker stays put, or no client could find the cluster again.
                let old = cluster.broker(node).address.clone();
                let may_move = node != NodeId(1) && old.port() == 9092;
                return may_move
                    .then(|| cluster.move_broker(node, Address::new(old.host(), 9093)))
                    .map(|()| Cure::MoveBack(node, old));
            }
            _ => self.strike_log(kind, node, rng),
        }
        match kind {
            FaultKind::BrokerCrash | FaultKind::BrokerFreeze => Some(Cure::Start(node)),
            FaultKind::StaleMetadata => Some(Cure::Refresh(node)),
            FaultKind::OneWayPartition | FaultKind::TwoWayPartition => Some(Cure::Reconnect(node)),
            _ => None,
        }
    }

    pub fn cure(&mut self, cure: Cure) {
        match cure {
            Cure::Start(node) => self.cluster.start_broker(node),
            Cure::Refresh(node) => self.cluster.set_stale_metadata(node, false),
            Cure::Reconnect(node) => self.cut(node, None),
            Cure::MoveBack(node, address) => self.cluster.move_broker(node, address),
            Cure::Restore(conditions) => self.conditions = conditions,
        }
    }

    fn degrade(&mut self, kind: FaultKind, rng: &mut Rng) -> Cure {
        let before = self.conditions.clone();
        match kind {
            FaultKind::Latency => self.conditions.latency = Duration::ZERO..=some_time(256, rng),
            _ => self.conditions.largest_transfer = pick(&[1, 7, 100], rng),
        }
        Cure::Restore(before)
    }

    fn inject_code(&mut self, api: Api, retriable: bool, rng: &mut Rng) {
        let api = if REFUSALS.iter().any(|(known, _)| *known == api) { api } else { pick(REFUSALS, rng).0 };
        let after = matches!(api, Api::Produce | Api::EndTxn) && rng.bool();
        let codes = if after && api == Api::EndTxn {
            &[Code::NOT_COORDINATOR, Code::COORDINATOR_NOT_AVAILABLE, Code::UNKNOWN_SERVER_ERROR]
        } else if after {
            AFTER_APPEND
        } else {
            REFUSALS.iter().find(|(known, _)| *known == api).map_or(&[][..], |(_, codes)| codes)
        };
        let passes = |code: &Code| {
            code.is_retriable() && *code != Code::CORRUPT_MESSAGE || *code == Code::REBOOTSTRAP_REQUIRED
        };
        let codes: Vec<_> = codes.iter().copied().filter(|code| passes(code) == retriable).collect();
        if let Some(code) = rng.choice(codes) {
            self.cluster
                .inject(api, if after { Fault::FailAfterApplying(code) } else { Fault::Refuse(code) });
        }
    }

    fn strike_log(&mut self, kind: FaultKind, node: NodeId, rng: &mut Rng) {
        let cluster = &mut self.cluster;
        let Some((name, topic)) = rng.choice(&cluster.topics) else { return };
        let (name, count) = (name.clone(), topic.logs.len() as i32);
        let partition = TopicPartition::new(&*name, rng.i32(0..count));
        let (log, eligible) = (cluster.log(&partition), !cluster.brokers[&node].fenced);
        let (offset, eligible) =
            (rng.i64(log.start..=log.high_watermark), eligible && log.leader != Some(node));
        match kind {
            FaultKind::LeaderMove if eligible => cluster.set_leader(partition, Some(node)),
            FaultKind::UncleanElection if eligible => cluster.elect_uncleanly(partition, node, offset),
            FaultKind::Retention => cluster.trim(partition, offset),
            FaultKind::Compaction => cluster.compact(partition),
            FaultKind::ProducerExpiry => cluster.forget_producers(partition),
            FaultKind::TopicGrowth if count < 12 => cluster.grow_topic(&name, count + 1),
            FaultKind::TopicRecreation if cluster.listed_brokers().next().is_some() => {
                cluster.delete_topic(&name);
                cluster.create_topic(&name, count);
            }
            _ => {}
        }
    }
}
