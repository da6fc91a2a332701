// Written by `cargo xtask codegen`. Do not edit.

pub mod add_offsets_to_txn;
pub mod add_partitions_to_txn;
pub mod alter_client_quotas;
pub mod alter_partition_reassignments;
pub mod alter_share_group_offsets;
pub mod alter_user_scram_credentials;
pub mod api_versions;
pub mod consumer_group_describe;
pub mod consumer_group_heartbeat;
pub mod create_acls;
pub mod create_delegation_token;
pub mod create_partitions;
pub mod create_topics;
pub mod delete_acls;
pub mod delete_groups;
pub mod delete_records;
pub mod delete_share_group_offsets;
pub mod delete_topics;
pub mod describe_acls;
pub mod describe_client_quotas;
pub mod describe_configs;
pub mod describe_delegation_token;
pub mod describe_groups;
pub mod describe_log_dirs;
pub mod describe_producers;
pub mod describe_quorum;
pub mod describe_share_group_offsets;
pub mod describe_transactions;
pub mod describe_user_scram_credentials;
pub mod elect_leaders;
pub mod end_txn;
pub mod expire_delegation_token;
pub mod fetch;
pub mod find_coordinator;
pub mod heartbeat;
pub mod incremental_alter_configs;
pub mod init_producer_id;
pub mod join_group;
pub mod leave_group;
pub mod list_groups;
pub mod list_offsets;
pub mod list_partition_reassignments;
pub mod list_transactions;
pub mod metadata;
pub mod offset_commit;
pub mod offset_delete;
pub mod offset_fetch;
pub mod produce;
pub mod renew_delegation_token;
pub mod sasl_authenticate;
pub mod sasl_handshake;
pub mod share_acknowledge;
pub mod share_fetch;
pub mod share_group_describe;
pub mod share_group_heartbeat;
pub mod streams_group_describe;
pub mod sync_group;
pub mod txn_offset_commit;
pub mod write_txn_markers;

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
    ListGroups = 16,
    DescribeAcls = 29,
    CreateAcls = 30,
    DeleteAcls = 31,
    WriteTxnMarkers = 27,
    DescribeLogDirs = 35,
    CreatePartitions = 37,
    CreateDelegationToken = 38,
    RenewDelegationToken = 39,
    ExpireDelegationToken = 40,
    DescribeDelegationToken = 41,
    DeleteGroups = 42,
    ElectLeaders = 43,
    AlterPartitionReassignments = 45,
    ListPartitionReassignments = 46,
    OffsetDelete = 47,
    DescribeClientQuotas = 48,
    AlterClientQuotas = 49,
    DescribeUserScramCredentials = 50,
    AlterUserScramCredentials = 51,
    DescribeQuorum = 55,
    DescribeProducers = 61,
    DescribeTransactions = 65,
    ListTransactions = 66,
    ShareGroupDescribe = 77,
    StreamsGroupDescribe = 89,
    DescribeShareGroupOffsets = 90,
    AlterShareGroupOffsets = 91,
    DeleteShareGroupOffsets = 92,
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
        Self::ListGroups,
        Self::DescribeAcls,
        Self::CreateAcls,
        Self::DeleteAcls,
        Self::WriteTxnMarkers,
        Self::DescribeLogDirs,
        Self::CreatePartitions,
        Self::CreateDelegationToken,
        Self::RenewDelegationToken,
        Self::ExpireDelegationToken,
        Self::DescribeDelegationToken,
        Self::DeleteGroups,
        Self::ElectLeaders,
        Self::AlterPartitionReassignments,
        Self::ListPartitionReassignments,
        Self::OffsetDelete,
        Self::DescribeClientQuotas,
        Self::AlterClientQuotas,
        Self::DescribeUserScramCredentials,
        Self::AlterUserScramCredentials,
        Self::DescribeQuorum,
        Self::DescribeProducers,
        Self::DescribeTransactions,
        Self::ListTransactions,
        Self::ShareGroupDescribe,
        Self::StreamsGroupDescribe,
        Self::DescribeShareGroupOffsets,
        Self::AlterShareGroupOffsets,
        Self::DeleteShareGroupOffsets,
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
            Self::ListGroups => 0..=5,
            Self::DescribeAcls => 0..=3,
            Self::CreateAcls => 0..=3,
            Self::DeleteAcls => 0..=3,
            Self::WriteTxnMarkers => 0..=2,
            Self::DescribeLogDirs => 0..=5,
            Self::CreatePartitions => 0..=3,
            Self::CreateDelegationToken => 0..=3,
            Self::RenewDelegationToken => 0..=2,
            Self::ExpireDelegationToken => 0..=2,
            Self::DescribeDelegationToken => 0..=3,
            Self::DeleteGroups => 0..=3,
            Self::ElectLeaders => 0..=2,
            Self::AlterPartitionReassignments => 0..=1,
            Self::ListPartitionReassignments => 0..=0,
            Self::OffsetDelete => 0..=0,
            Self::DescribeClientQuotas => 0..=1,
            Self::AlterClientQuotas => 0..=1,
            Self::DescribeUserScramCredentials => 0..=0,
            Self::AlterUserScramCredentials => 0..=0,
            Self::DescribeQuorum => 0..=2,
            Self::DescribeProducers => 0..=0,
            Self::DescribeTransactions => 0..=0,
            Self::ListTransactions => 0..=2,
            Self::ShareGroupDescribe => 1..=1,
            Self::StreamsGroupDescribe => 0..=1,
            Self::DescribeShareGroupOffsets => 0..=1,
            Self::AlterShareGroupOffsets => 0..=0,
            Self::DeleteShareGroupOffsets => 0..=0,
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
            Self::ListGroups => 3,
            Self::DescribeAcls => 2,
            Self::CreateAcls => 2,
            Self::DeleteAcls => 2,
            Self::WriteTxnMarkers => 1,
            Self::DescribeLogDirs => 2,
            Self::CreatePartitions => 2,
            Self::CreateDelegationToken => 2,
            Self::RenewDelegationToken => 2,
            Self::ExpireDelegationToken => 2,
            Self::DescribeDelegationToken => 2,
            Self::DeleteGroups => 2,
            Self::ElectLeaders => 2,
            Self::AlterPartitionReassignments => 0,
            Self::ListPartitionReassignments => 0,
            Self::OffsetDelete => 32767,
            Self::DescribeClientQuotas => 1,
            Self::AlterClientQuotas => 1,
            Self::DescribeUserScramCredentials => 0,
            Self::AlterUserScramCredentials => 0,
            Self::DescribeQuorum => 0,
            Self::DescribeProducers => 0,
            Self::DescribeTransactions => 0,
            Self::ListTransactions => 0,
            Self::ShareGroupDescribe => 0,
            Self::StreamsGroupDescribe => 0,
            Self::DescribeShareGroupOffsets => 0,
            Self::AlterShareGroupOffsets => 0,
            Self::DeleteShareGroupOffsets => 0,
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
            Self::ListGroups => visitor.visit::<list_groups::ListGroupsRequest>(),
            Self::DescribeAcls => visitor.visit::<describe_acls::DescribeAclsRequest>(),
            Self::CreateAcls => visitor.visit::<create_acls::CreateAclsRequest>(),
            Self::DeleteAcls => visitor.visit::<delete_acls::DeleteAclsRequest>(),
            Self::WriteTxnMarkers => visitor.visit::<write_txn_markers::WriteTxnMarkersRequest>(),
            Self::DescribeLogDirs => visitor.visit::<describe_log_dirs::DescribeLogDirsRequest>(),
            Self::CreatePartitions => visitor.visit::<create_partitions::CreatePartitionsRequest>(),
            Self::CreateDelegationToken => {
                visitor.visit::<create_delegation_token::CreateDelegationTokenRequest>()
            }
            Self::RenewDelegationToken => {
                visitor.visit::<renew_delegation_token::RenewDelegationTokenRequest>()
            }
            Self::ExpireDelegationToken => {
                visitor.visit::<expire_delegation_token::ExpireDelegationTokenRequest>()
            }
            Self::DescribeDelegationToken => {
                visitor.visit::<describe_delegation_token::DescribeDelegationTokenRequest>()
            }
            Self::DeleteGroups => visitor.visit::<delete_groups::DeleteGroupsRequest>(),
            Self::ElectLeaders => visitor.visit::<elect_leaders::ElectLeadersRequest>(),
            Self::AlterPartitionReassignments => {
                visitor.visit::<alter_partition_reassignments::AlterPartitionReassignmentsRequest>()
            }
            Self::ListPartitionReassignments => {
                visitor.visit::<list_partition_reassignments::ListPartitionReassignmentsRequest>()
            }
            Self::OffsetDelete => visitor.visit::<offset_delete::OffsetDeleteRequest>(),
            Self::DescribeClientQuotas => {
                visitor.visit::<describe_client_quotas::DescribeClientQuotasRequest>()
            }
            Self::AlterClientQuotas => visitor.visit::<alter_client_quotas::AlterClientQuotasRequest>(),
            Self::DescribeUserScramCredentials => {
                visitor.visit::<describe_user_scram_credentials::DescribeUserScramCredentialsRequest>()
            }
            Self::AlterUserScramCredentials => {
                visitor.visit::<alter_user_scram_credentials::AlterUserScramCredentialsRequest>()
            }
            Self::DescribeQuorum => visitor.visit::<describe_quorum::DescribeQuorumRequest>(),
            Self::DescribeProducers => visitor.visit::<describe_producers::DescribeProducersRequest>(),
            Self::DescribeTransactions => {
                visitor.visit::<describe_transactions::DescribeTransactionsRequest>()
            }
            Self::ListTransactions => visitor.visit::<list_transactions::ListTransactionsRequest>(),
            Self::ShareGroupDescribe => visitor.visit::<share_group_describe::ShareGroupDescribeRequest>(),
            Self::StreamsGroupDescribe => {
                visitor.visit::<streams_group_describe::StreamsGroupDescribeRequest>()
            }
            Self::DescribeShareGroupOffsets => {
                visitor.visit::<describe_share_group_offsets::DescribeShareGroupOffsetsRequest>()
            }
            Self::AlterShareGroupOffsets => {
                visitor.visit::<alter_share_group_offsets::AlterShareGroupOffsetsRequest>()
            }
            Self::DeleteShareGroupOffsets => {
                visitor.visit::<delete_share_group_offsets::DeleteShareGroupOffsetsRequest>()
            }
        }
    }
}
