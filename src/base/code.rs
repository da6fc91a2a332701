//! The error codes that brokers send.

use std::fmt;

/// An error code of Kafka's protocol. A code that this library does not know is kept as it came,
/// and is not retried.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ErrorCode(pub i16);

#[derive(Clone, Copy, PartialEq)]
enum Remedy {
    Final,
    Retry,
    /// Retry, after asking the cluster where the request belongs now.
    Reroute,
}

impl ErrorCode {
    /// The protocol's name for the code, such as `NOT_LEADER_OR_FOLLOWER`.
    pub fn name(self) -> Option<&'static str> {
        self.entry().map(|(name, ..)| name)
    }

    /// What the code means, in a few words.
    pub fn text(self) -> &'static str {
        self.entry().map_or("an error that this client does not know", |(_, _, text)| text)
    }

    /// Whether the same request may succeed later.
    pub fn is_retriable(self) -> bool {
        self.entry().is_some_and(|(_, remedy, _)| remedy != Remedy::Final)
    }

    pub(crate) fn needs_metadata(self) -> bool {
        self.entry().is_some_and(|(_, remedy, _)| remedy == Remedy::Reroute)
    }
}

impl fmt::Debug for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "code {}", self.0),
        }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({self:?})", self.text())
    }
}

macro_rules! codes {
    ($($code:literal $name:ident $remedy:ident $text:literal)*) => {
        impl ErrorCode {
            $(#[doc = concat!("Code ", $code, ": ", $text, ".")] pub const $name: Self = Self($code);)*

            fn entry(self) -> Option<(&'static str, Remedy, &'static str)> {
                match self.0 {
                    $($code => Some((stringify!($name), Remedy::$remedy, $text)),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    -1 UNKNOWN_SERVER_ERROR Final "the broker hit an error that it did not expect"
    0 NONE Final "no error"
    1 OFFSET_OUT_OF_RANGE Final "the offset is outside the partition's log"
    2 CORRUPT_MESSAGE Retry "a record failed its checksum or the topic's checks"
    3 UNKNOWN_TOPIC_OR_PARTITION Reroute "the broker does not have this topic or partition"
    4 INVALID_FETCH_SIZE Final "the fetch size is not valid"
    5 LEADER_NOT_AVAILABLE Reroute "the partition has no leader at present"
    6 NOT_LEADER_OR_FOLLOWER Reroute "the broker does not lead this partition"
    7 REQUEST_TIMED_OUT Retry "the broker ran out of time for the request"
    8 BROKER_NOT_AVAILABLE Final "the broker is not available"
    9 REPLICA_NOT_AVAILABLE Reroute "a replica of the partition is not available"
    10 MESSAGE_TOO_LARGE Final "the batch is larger than the topic allows"
    11 STALE_CONTROLLER_EPOCH Final "another broker has become the controller"
    12 OFFSET_METADATA_TOO_LARGE Final "the text stored with the offset is too long"
    13 NETWORK_EXCEPTION Reroute "a connection inside the cluster broke"
    14 COORDINATOR_LOAD_IN_PROGRESS Retry "the coordinator is still loading its state"
    15 COORDINATOR_NOT_AVAILABLE Retry "there is no coordinator at present"
    16 NOT_COORDINATOR Retry "the broker is not the coordinator"
    17 INVALID_TOPIC_EXCEPTION Final "the topic is not valid for this operation"
    18 RECORD_LIST_TOO_LARGE Final "the batch is larger than a segment of the topic's log"
    19 NOT_ENOUGH_REPLICAS Retry "too few replicas are in sync to take the write"
    20 NOT_ENOUGH_REPLICAS_AFTER_APPEND Retry "the write reached too few replicas"
    21 INVALID_REQUIRED_ACKS Final "the acks value is not valid"
    22 ILLEGAL_GENERATION Final "the group has moved on to another generation"
    23 INCONSISTENT_GROUP_PROTOCOL Final "the member shares no protocol with the group"
    24 INVALID_GROUP_ID Final "the group id is not valid"
    25 UNKNOWN_MEMBER_ID Final "the group has no such member"
    26 INVALID_SESSION_TIMEOUT Final "the session timeout is outside the broker's limits"
    27 REBALANCE_IN_PROGRESS Final "the group is rebalancing"
    28 INVALID_COMMIT_OFFSET_SIZE Final "the commit is too large"
    29 TOPIC_AUTHORIZATION_FAILED Final "not authorised for the topic"
    30 GROUP_AUTHORIZATION_FAILED Final "not authorised for the group"
    31 CLUSTER_AUTHORIZATION_FAILED Final "not authorised for the cluster"
    32 INVALID_TIMESTAMP Final "the record's timestamp is outside the topic's limits"
    33 UNSUPPORTED_SASL_MECHANISM Final "the broker does not offer this SASL mechanism"
    34 ILLEGAL_SASL_STATE Final "the request does not fit this step of SASL"
    35 UNSUPPORTED_VERSION Final "the broker does not speak this version of the request"
    36 TOPIC_ALREADY_EXISTS Final "the topic exists already"
    37 INVALID_PARTITIONS Final "the number of partitions is not valid"
    38 INVALID_REPLICATION_FACTOR Final "the number of replicas is not valid"
    39 INVALID_REPLICA_ASSIGNMENT Final "the placement of replicas is not valid"
    40 INVALID_CONFIG Final "a configuration entry is not valid"
    41 NOT_CONTROLLER Reroute "the broker is not the controller"
    42 INVALID_REQUEST Final "the broker could not make sense of the request"
    43 UNSUPPORTED_FOR_MESSAGE_FORMAT Final "the topic's message format cannot do this"
    44 POLICY_VIOLATION Final "a policy of the cluster forbids this"
    45 OUT_OF_ORDER_SEQUENCE_NUMBER Final "the batch's sequence is not the one that the broker expects"
    46 DUPLICATE_SEQUENCE_NUMBER Final "the broker has this batch already"
    47 INVALID_PRODUCER_EPOCH Final "the producer's epoch is out of date"
    48 INVALID_TXN_STATE Final "the transaction's state does not allow this"
    49 INVALID_PRODUCER_ID_MAPPING Final "the producer id does not belong to this transactional id"
    50 INVALID_TRANSACTION_TIMEOUT Final "the transaction timeout is over the broker's limit"
    51 CONCURRENT_TRANSACTIONS Retry "another change to the transaction is under way"
    52 TRANSACTION_COORDINATOR_FENCED Final "a newer transaction coordinator has taken over"
    53 TRANSACTIONAL_ID_AUTHORIZATION_FAILED Final "not authorised for the transactional id"
    54 SECURITY_DISABLED Final "the cluster has no authorizer"
    55 OPERATION_NOT_ATTEMPTED Final "skipped because another part of the request failed"
    56 KAFKA_STORAGE_ERROR Reroute "the broker's disk failed"
    57 LOG_DIR_NOT_FOUND Final "the broker has no such log directory"
    58 SASL_AUTHENTICATION_FAILED Final "authentication failed"
    59 UNKNOWN_PRODUCER_ID Final "the broker has no state for this producer"
    60 REASSIGNMENT_IN_PROGRESS Final "the partition is being reassigned"
    61 DELEGATION_TOKEN_AUTH_DISABLED Final "delegation tokens are turned off"
    62 DELEGATION_TOKEN_NOT_FOUND Final "there is no such delegation token"
    63 DELEGATION_TOKEN_OWNER_MISMATCH Final "only the token's owner or renewers may do this"
    64 DELEGATION_TOKEN_REQUEST_NOT_ALLOWED Final "this connection may not manage delegation tokens"
    65 DELEGATION_TOKEN_AUTHORIZATION_FAILED Final "not authorised for the delegation token"
    66 DELEGATION_TOKEN_EXPIRED Final "the delegation token has expired"
    67 INVALID_PRINCIPAL_TYPE Final "the kind of principal is not supported"
    68 NON_EMPTY_GROUP Final "the group still has members"
    69 GROUP_ID_NOT_FOUND Final "there is no such group"
    70 FETCH_SESSION_ID_NOT_FOUND Retry "the broker has no such fetch session"
    71 INVALID_FETCH_SESSION_EPOCH Retry "the fetch session is out of step"
    72 LISTENER_NOT_FOUND Reroute "the leader has no listener like the one in use"
    73 TOPIC_DELETION_DISABLED Final "the cluster does not allow deleting topics"
    74 FENCED_LEADER_EPOCH Reroute "the broker knows a newer leader epoch"
    75 UNKNOWN_LEADER_EPOCH Retry "the broker does not know this leader epoch yet"
    76 UNSUPPORTED_COMPRESSION_TYPE Final "the compression codec is not supported here"
    77 STALE_BROKER_EPOCH Final "the broker's epoch is out of date"
    78 OFFSET_NOT_AVAILABLE Retry "the new leader cannot state offsets yet"
    79 MEMBER_ID_REQUIRED Final "the member must join again with the id that it was given"
    80 PREFERRED_LEADER_NOT_AVAILABLE Reroute "the preferred leader cannot take over"
    81 GROUP_MAX_SIZE_REACHED Final "the group is full"
    82 FENCED_INSTANCE_ID Final "another member has taken this instance id"
    83 ELIGIBLE_LEADERS_NOT_AVAILABLE Reroute "no replica can become the leader"
    84 ELECTION_NOT_NEEDED Reroute "the partition needs no election"
    85 NO_REASSIGNMENT_IN_PROGRESS Final "the partition is not being reassigned"
    86 GROUP_SUBSCRIBED_TO_TOPIC Final "the group still subscribes to the topic"
    87 INVALID_RECORD Final "a record failed the broker's checks"
    88 UNSTABLE_OFFSET_COMMIT Retry "an open transaction is committing these offsets"
    89 THROTTLING_QUOTA_EXCEEDED Retry "a quota is used up for now"
    90 PRODUCER_FENCED Final "a newer producer has taken this transactional id"
    91 RESOURCE_NOT_FOUND Final "there is no such resource"
    92 DUPLICATE_RESOURCE Final "the request names a resource twice"
    93 UNACCEPTABLE_CREDENTIAL Final "the credential does not meet the cluster's rules"
    94 INCONSISTENT_VOTER_SET Final "the nodes disagree about who votes"
    95 INVALID_UPDATE_VERSION Final "the feature cannot move to that version"
    96 FEATURE_UPDATE_FAILED Final "the feature could not be updated"
    97 PRINCIPAL_DESERIALIZATION_FAILURE Final "a forwarded principal could not be read"
    98 SNAPSHOT_NOT_FOUND Final "there is no such snapshot"
    99 POSITION_OUT_OF_RANGE Final "the position is outside the snapshot"
    100 UNKNOWN_TOPIC_ID Reroute "the broker has no topic with this id"
    101 DUPLICATE_BROKER_REGISTRATION Final "the broker id is taken"
    102 BROKER_ID_NOT_REGISTERED Final "the broker id is not registered"
    103 INCONSISTENT_TOPIC_ID Reroute "the log belongs to a topic with another id"
    104 INCONSISTENT_CLUSTER_ID Final "the request was meant for another cluster"
    105 TRANSACTIONAL_ID_NOT_FOUND Final "there is no such transactional id"
    106 FETCH_SESSION_TOPIC_ID_ERROR Retry "the fetch session mixes topic names and ids"
    107 INELIGIBLE_REPLICA Final "a replica may not join the in-sync set"
    108 NEW_LEADER_ELECTED Final "the change elected another leader"
    109 OFFSET_MOVED_TO_TIERED_STORAGE Final "the offset is in tiered storage"
    110 FENCED_MEMBER_EPOCH Final "the member must give up its partitions and join again"
    111 UNRELEASED_INSTANCE_ID Final "another member still holds this instance id"
    112 UNSUPPORTED_ASSIGNOR Final "the cluster does not have this assignor"
    113 STALE_MEMBER_EPOCH Final "the member's epoch is out of date"
    114 MISMATCHED_ENDPOINT_TYPE Final "the request went to the wrong kind of node"
    115 UNSUPPORTED_ENDPOINT_TYPE Final "this kind of node does not take the request"
    116 UNKNOWN_CONTROLLER_ID Final "there is no such controller"
    117 UNKNOWN_SUBSCRIPTION_ID Final "the telemetry subscription is out of date"
    118 TELEMETRY_TOO_LARGE Final "the telemetry is too large"
    119 INVALID_REGISTRATION Final "the controller refused the registration"
    120 TRANSACTION_ABORTABLE Final "the transaction must be aborted"
    121 INVALID_RECORD_STATE Final "the record is not held by this member"
    122 SHARE_SESSION_NOT_FOUND Retry "the broker has no such share session"
    123 INVALID_SHARE_SESSION_EPOCH Retry "the share session is out of step"
    124 FENCED_STATE_EPOCH Final "the share group's state has moved on"
    125 INVALID_VOTER_KEY Final "the request was meant for another voter"
    126 DUPLICATE_VOTER Final "the node is a voter already"
    127 VOTER_NOT_FOUND Final "the node is not a voter"
    128 INVALID_REGULAR_EXPRESSION Final "the pattern is not valid"
    129 REBOOTSTRAP_REQUIRED Final "the client must go back to its bootstrap list"
    130 STREAMS_INVALID_TOPOLOGY Final "the streams topology is not valid"
    131 STREAMS_INVALID_TOPOLOGY_EPOCH Final "the streams topology's epoch is not valid"
    132 STREAMS_TOPOLOGY_FENCED Final "the streams topology is out of date"
    133 SHARE_SESSION_LIMIT_REACHED Retry "the broker has no room for another share session"
    134 GROUP_DELETION_FAILED Final "the group could not be deleted"
    135 STREAMS_TOPOLOGY_DESCRIPTION_UPDATE_FAILED Final "the streams topology's description could not be stored"
    136 CONTROLLER_ID_NOT_REGISTERED Final "the controller id is not registered"
}
