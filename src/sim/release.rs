//! The request versions of some Kafka releases.

use std::ops::RangeInclusive;

use crate::wire::Api;

/// The release of Apache Kafka whose request versions the simulated brokers offer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Release {
    /// 2.1: no tagged fields, topic ids or usable leader epochs.
    V2_1,
    /// 2.8: topic ids in metadata, but not in fetches.
    V2_8,
    /// 3.9: topic ids in fetches, but not in produce requests.
    V3_9,
    /// 4.4.
    #[default]
    V4_4,
}

impl Release {
    /// Every release that can be simulated, oldest first.
    pub const ALL: [Self; 4] = [Self::V2_1, Self::V2_8, Self::V3_9, Self::V4_4];

    /// 4.0 dropped the oldest versions, but still lists those of Produce, as old clients check for them.
    pub(super) fn versions(self, api: Api) -> RangeInclusive<i16> {
        let (oldest_since_4_0, newest) = match api {
            Api::Produce => (0, [7, 9, 11, 13]),
            Api::Fetch => (4, [10, 12, 17, 18]),
            Api::ListOffsets => (1, [4, 6, 9, 11]),
            Api::Metadata => (0, [7, 11, 12, 13]),
            Api::OffsetCommit => (2, [6, 8, 9, 10]),
            // Version 10 of 4.4 names topics by id, and is not simulated.
            Api::OffsetFetch => (1, [5, 7, 9, 9]),
            Api::FindCoordinator => (0, [2, 3, 6, 6]),
            Api::JoinGroup => (0, [3, 7, 9, 9]),
            Api::Heartbeat => (0, [2, 4, 4, 4]),
            Api::LeaveGroup => (0, [2, 4, 5, 5]),
            Api::SyncGroup => (0, [2, 5, 5, 5]),
            Api::ConsumerGroupHeartbeat => (0, [-1, -1, -1, 1]),
            Api::DescribeGroups => (0, [2, 5, 5, 6]),
            Api::ConsumerGroupDescribe => (0, [-1, -1, -1, 1]),
            Api::SaslHandshake => (0, [1, 1, 1, 1]),
            Api::SaslAuthenticate => (0, [0, 2, 2, 2]),
            Api::ApiVersions => (0, [2, 3, 4, 5]),
            Api::CreateTopics => (2, [3, 7, 7, 7]),
            Api::DeleteTopics => (1, [3, 6, 6, 6]),
            Api::DeleteRecords => (0, [1, 2, 2, 2]),
            Api::InitProducerId => (0, [1, 4, 5, 5]),
            // Later versions are for brokers.
            Api::AddPartitionsToTxn => (0, [1, 3, 3, 3]),
            Api::AddOffsetsToTxn => (0, [1, 3, 4, 4]),
            Api::EndTxn => (0, [1, 3, 4, 5]),
            Api::TxnOffsetCommit => (0, [2, 3, 4, 5]),
            Api::IncrementalAlterConfigs => (0, [-1, 1, 1, 1]),
            Api::ShareGroupHeartbeat => (1, [-1, -1, -1, 1]),
            Api::ShareFetch | Api::ShareAcknowledge => (1, [-1, -1, -1, 2]),
            Api::DescribeConfigs => (1, [2, 4, 4, 4]),
            Api::CreatePartitions => (0, [1, 3, 3, 3]),
            Api::ListGroups => (0, [2, 4, 5, 5]),
            Api::DeleteGroups => (0, [1, 2, 2, 3]),
            Api::OffsetDelete => (0, [-1, 0, 0, 0]),
            Api::ShareGroupDescribe => (1, [-1, -1, -1, 1]),
            // The rest manage things that are not simulated.
            _ => (0, [-1; 4]),
        };
        (if self == Self::V4_4 { oldest_since_4_0 } else { 0 })..=newest[self as usize]
    }
}
