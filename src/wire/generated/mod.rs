// Written by `cargo xtask codegen`. Do not edit.

pub mod add_offsets_to_txn;
pub mod add_partitions_to_txn;
pub mod api_versions;
pub mod consumer_group_describe;
pub mod consumer_group_heartbeat;
pub mod create_topics;
pub mod delete_records;
pub mod delete_topics;
pub mod describe_configs;
pub mod describe_groups;
pub mod end_txn;
pub mod fetch;
pub mod find_coordinator;
pub mod heartbeat;
pub mod incremental_alter_configs;
pub mod init_producer_id;
pub mod join_group;
pub mod leave_group;
pub mod list_offsets;
pub mod metadata;
pub mod offset_commit;
pub mod offset_fetch;
pub mod produce;
pub mod sasl_authenticate;
pub mod sasl_handshake;
pub mod share_acknowledge;
pub mod share_fetch;
pub mod share_group_heartbeat;
pub mod sync_group;
pub mod txn_offset_commit;

/// A kind of request in Kafka's protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Api {
    Produce = 0,
    Fetch = 1,
    ListOffsets = 2,
    Metadata = 3,
    OffsetCommit = 8,
    OffsetFetch = 9,
    FindCoordinator = 10,
    JoinGroup = 11,
    Heartbeat = 12,
    LeaveGroup = 13,
    SyncGroup = 14,
    DescribeGroups = 15,
    SaslHandshake = 17,
    ApiVersions = 18,
    CreateTopics = 19,
    DeleteTopics = 20,
    DeleteRecords = 21,
    InitProducerId = 22,
    AddPartitionsToTxn = 24,
    AddOffsetsToTxn = 25,
    EndTxn = 26,
    TxnOffsetCommit = 28,
    DescribeConfigs = 32,
    SaslAuthenticate = 36,
    IncrementalAlterConfigs = 44,
    ConsumerGroupHeartbeat = 68,
    ConsumerGroupDescribe = 69,
    ShareGroupHeartbeat = 76,
    ShareFetch = 78,
    ShareAcknowledge = 79,
}

#[doc(hidden)]
impl Api {
    pub const ALL: &[Self] = &[
        Self::Produce,
        Self::Fetch,
        Self::ListOffsets,
        Self::Metadata,
        Self::OffsetCommit,
        Self::OffsetFetch,
        Self::FindCoordinator,
        Self::JoinGroup,
        Self::Heartbeat,
        Self::LeaveGroup,
        Self::SyncGroup,
        Self::DescribeGroups,
        Self::SaslHandshake,
        Self::ApiVersions,
        Self::CreateTopics,
        Self::DeleteTopics,
        Self::DeleteRecords,
        Self::InitProducerId,
        Self::AddPartitionsToTxn,
        Self::AddOffsetsToTxn,
        Self::EndTxn,
        Self::TxnOffsetCommit,
        Self::DescribeConfigs,
        Self::SaslAuthenticate,
        Self::IncrementalAlterConfigs,
        Self::ConsumerGroupHeartbeat,
        Self::ConsumerGroupDescribe,
        Self::ShareGroupHeartbeat,
        Self::ShareFetch,
        Self::ShareAcknowledge,
    ];

    pub fn versions(self) -> std::ops::RangeInclusive<i16> {
        match self {
            Self::Produce => 0..=13,
            Self::Fetch => 0..=18,
            Self::ListOffsets => 0..=11,
            Self::Metadata => 0..=13,
            Self::OffsetCommit => 0..=10,
            Self::OffsetFetch => 0..=10,
            Self::FindCoordinator => 0..=6,
            Self::JoinGroup => 0..=9,
            Self::Heartbeat => 0..=4,
            Self::LeaveGroup => 0..=5,
            Self::SyncGroup => 0..=5,
            Self::DescribeGroups => 0..=6,
            Self::SaslHandshake => 0..=1,
            Self::ApiVersions => 0..=5,
            Self::CreateTopics => 0..=7,
            Self::DeleteTopics => 0..=6,
            Self::DeleteRecords => 0..=2,
            Self::InitProducerId => 0..=5,
            Self::AddPartitionsToTxn => 0..=5,
            Self::AddOffsetsToTxn => 0..=4,
            Self::EndTxn => 0..=5,
            Self::TxnOffsetCommit => 0..=6,
            Self::DescribeConfigs => 0..=4,
            Self::SaslAuthenticate => 0..=2,
            Self::IncrementalAlterConfigs => 0..=1,
            Self::ConsumerGroupHeartbeat => 0..=1,
            Self::ConsumerGroupDescribe => 0..=1,
            Self::ShareGroupHeartbeat => 1..=1,
            Self::ShareFetch => 1..=2,
            Self::ShareAcknowledge => 1..=2,
        }
    }

    pub fn first_flexible_version(self) -> i16 {
        match self {
            Self::Produce => 9,
            Self::Fetch => 12,
            Self::ListOffsets => 6,
            Self::Metadata => 9,
            Self::OffsetCommit => 8,
            Self::OffsetFetch => 6,
            Self::FindCoordinator => 3,
            Self::JoinGroup => 6,
            Self::Heartbeat => 4,
            Self::LeaveGroup => 4,
            Self::SyncGroup => 4,
            Self::DescribeGroups => 5,
            Self::SaslHandshake => 32767,
            Self::ApiVersions => 3,
            Self::CreateTopics => 5,
            Self::DeleteTopics => 4,
            Self::DeleteRecords => 2,
            Self::InitProducerId => 2,
            Self::AddPartitionsToTxn => 3,
            Self::AddOffsetsToTxn => 3,
            Self::EndTxn => 3,
            Self::TxnOffsetCommit => 3,
            Self::DescribeConfigs => 4,
            Self::SaslAuthenticate => 2,
            Self::IncrementalAlterConfigs => 1,
            Self::ConsumerGroupHeartbeat => 0,
            Self::ConsumerGroupDescribe => 0,
            Self::ShareGroupHeartbeat => 0,
            Self::ShareFetch => 0,
            Self::ShareAcknowledge => 0,
        }
    }

    pub fn visit<V: super::Visitor>(self, visitor: V) -> V::Output {
        match self {
            Self::Produce => visitor.visit::<produce::ProduceRequest>(),
            Self::Fetch => visitor.visit::<fetch::FetchRequest>(),
            Self::ListOffsets => visitor.visit::<list_offsets::ListOffsetsRequest>(),
            Self::Metadata => visitor.visit::<metadata::MetadataRequest>(),
            Self::OffsetCommit => visitor.visit::<offset_commit::OffsetCommitRequest>(),
            Self::OffsetFetch => visitor.visit::<offset_fetch::OffsetFetchRequest>(),
            Self::FindCoordinator => visitor.visit::<find_coordinator::FindCoordinatorRequest>(),
            Self::JoinGroup => visitor.visit::<join_group::JoinGroupRequest>(),
            Self::Heartbeat => visitor.visit::<heartbeat::HeartbeatRequest>(),
            Self::LeaveGroup => visitor.visit::<leave_group::LeaveGroupRequest>(),
            Self::SyncGroup => visitor.visit::<sync_group::SyncGroupRequest>(),
            Self::DescribeGroups => visitor.visit::<describe_groups::DescribeGroupsRequest>(),
            Self::SaslHandshake => visitor.visit::<sasl_handshake::SaslHandshakeRequest>(),
            Self::ApiVersions => visitor.visit::<api_versions::ApiVersionsRequest>(),
            Self::CreateTopics => visitor.visit::<create_topics::CreateTopicsRequest>(),
            Self::DeleteTopics => visitor.visit::<delete_topics::DeleteTopicsRequest>(),
            Self::DeleteRecords => visitor.visit::<delete_records::DeleteRecordsRequest>(),
            Self::InitProducerId => visitor.visit::<init_producer_id::InitProducerIdRequest>(),
            Self::AddPartitionsToTxn => visitor.visit::<add_partitions_to_txn::AddPartitionsToTxnRequest>(),
            Self::AddOffsetsToTxn => visitor.visit::<add_offsets_to_txn::AddOffsetsToTxnRequest>(),
            Self::EndTxn => visitor.visit::<end_txn::EndTxnRequest>(),
            Self::TxnOffsetCommit => visitor.visit::<txn_offset_commit::TxnOffsetCommitRequest>(),
            Self::DescribeConfigs => visitor.visit::<describe_configs::DescribeConfigsRequest>(),
            Self::SaslAuthenticate => visitor.visit::<sasl_authenticate::SaslAuthenticateRequest>(),
            Self::IncrementalAlterConfigs => {
                visitor.visit::<incremental_alter_configs::IncrementalAlterConfigsRequest>()
            }
            Self::ConsumerGroupHeartbeat => {
                visitor.visit::<consumer_group_heartbeat::ConsumerGroupHeartbeatRequest>()
            }
            Self::ConsumerGroupDescribe => {
                visitor.visit::<consumer_group_describe::ConsumerGroupDescribeRequest>()
            }
            Self::ShareGroupHeartbeat => visitor.visit::<share_group_heartbeat::ShareGroupHeartbeatRequest>(),
            Self::ShareFetch => visitor.visit::<share_fetch::ShareFetchRequest>(),
            Self::ShareAcknowledge => visitor.visit::<share_acknowledge::ShareAcknowledgeRequest>(),
        }
    }
}
