// Written by `cargo xtask codegen`. Do not edit.

pub mod api_versions;
pub mod create_topics;
pub mod delete_records;
pub mod delete_topics;
pub mod describe_configs;
pub mod fetch;
pub mod init_producer_id;
pub mod list_offsets;
pub mod metadata;
pub mod produce;

/// A kind of request in Kafka's protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Api {
    Produce = 0,
    Fetch = 1,
    ListOffsets = 2,
    Metadata = 3,
    ApiVersions = 18,
    CreateTopics = 19,
    DeleteTopics = 20,
    DeleteRecords = 21,
    InitProducerId = 22,
    DescribeConfigs = 32,
}

#[doc(hidden)]
impl Api {
    pub const ALL: &[Self] = &[
        Self::Produce,
        Self::Fetch,
        Self::ListOffsets,
        Self::Metadata,
        Self::ApiVersions,
        Self::CreateTopics,
        Self::DeleteTopics,
        Self::DeleteRecords,
        Self::InitProducerId,
        Self::DescribeConfigs,
    ];

    pub fn versions(self) -> std::ops::RangeInclusive<i16> {
        match self {
            Self::Produce => 0..=13,
            Self::Fetch => 0..=18,
            Self::ListOffsets => 0..=11,
            Self::Metadata => 0..=13,
            Self::ApiVersions => 0..=5,
            Self::CreateTopics => 0..=7,
            Self::DeleteTopics => 0..=6,
            Self::DeleteRecords => 0..=2,
            Self::InitProducerId => 0..=5,
            Self::DescribeConfigs => 0..=4,
        }
    }

    pub fn first_flexible_version(self) -> i16 {
        match self {
            Self::Produce => 9,
            Self::Fetch => 12,
            Self::ListOffsets => 6,
            Self::Metadata => 9,
            Self::ApiVersions => 3,
            Self::CreateTopics => 5,
            Self::DeleteTopics => 4,
            Self::DeleteRecords => 2,
            Self::InitProducerId => 2,
            Self::DescribeConfigs => 4,
        }
    }

    pub fn visit<V: super::Visitor>(self, visitor: V) -> V::Output {
        match self {
            Self::Produce => visitor.visit::<produce::ProduceRequest>(),
            Self::Fetch => visitor.visit::<fetch::FetchRequest>(),
            Self::ListOffsets => visitor.visit::<list_offsets::ListOffsetsRequest>(),
            Self::Metadata => visitor.visit::<metadata::MetadataRequest>(),
            Self::ApiVersions => visitor.visit::<api_versions::ApiVersionsRequest>(),
            Self::CreateTopics => visitor.visit::<create_topics::CreateTopicsRequest>(),
            Self::DeleteTopics => visitor.visit::<delete_topics::DeleteTopicsRequest>(),
            Self::DeleteRecords => visitor.visit::<delete_records::DeleteRecordsRequest>(),
            Self::InitProducerId => visitor.visit::<init_producer_id::InitProducerIdRequest>(),
            Self::DescribeConfigs => visitor.visit::<describe_configs::DescribeConfigsRequest>(),
        }
    }
}
