// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for FetchRequest {
    const API: Api = Api::Fetch;
    type Response = FetchResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FetchRequest {
    pub cluster_id: Option<String>,
    pub replica_id: i32,
    pub replica_state: ReplicaState,
    pub max_wait_ms: i32,
    pub min_bytes: i32,
    pub max_bytes: i32,
    pub isolation_level: i8,
    pub session_id: i32,
    pub session_epoch: i32,
    pub topics: Vec<FetchTopic>,
    pub forgotten_topics_data: Vec<ForgottenTopic>,
    pub rack_id: String,
}

impl Default for FetchRequest {
    fn default() -> Self {
        Self {
            cluster_id: Default::default(),
            replica_id: -1,
            replica_state: Default::default(),
            max_wait_ms: Default::default(),
            min_bytes: Default::default(),
            max_bytes: 0x7fffffff,
            isolation_level: Default::default(),
            session_id: Default::default(),
            session_epoch: -1,
            topics: Default::default(),
            forgotten_topics_data: Default::default(),
            rack_id: Default::default(),
        }
    }
}

impl Wire for FetchRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 14 {
            w.put(&self.replica_id);
        }
        w.put(&self.max_wait_ms);
        w.put(&self.min_bytes);
        if w.version >= 3 {
            w.put(&self.max_bytes);
        }
        if w.version >= 4 {
            w.put(&self.isolation_level);
        }
        if w.version >= 7 {
            w.put(&self.session_id);
        }
        if w.version >= 7 {
            w.put(&self.session_epoch);
        }
        w.put(&self.topics);
        if w.version >= 7 {
            w.put(&self.forgotten_topics_data);
        }
        if w.version >= 11 {
            w.put(&self.rack_id);
        }
        let mut tags = w.tags();
        if w.version >= 12 {
            tags.put(0, &self.cluster_id, &Default::default());
        }
        if w.version >= 15 {
            tags.put(1, &self.replica_state, &Default::default());
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 14 {
            it.replica_id = r.get()?;
        }
        it.max_wait_ms = r.get()?;
        it.min_bytes = r.get()?;
        if r.version >= 3 {
            it.max_bytes = r.get()?;
        }
        if r.version >= 4 {
            it.isolation_level = r.get()?;
        }
        if r.version >= 7 {
            it.session_id = r.get()?;
        }
        if r.version >= 7 {
            it.session_epoch = r.get()?;
        }
        it.topics = r.get()?;
        if r.version >= 7 {
            it.forgotten_topics_data = r.get()?;
        }
        if r.version >= 11 {
            it.rack_id = r.get()?;
        }
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 12 => it.cluster_id = r.get()?,
                1 if r.version >= 15 => it.replica_state = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReplicaState {
    pub replica_id: i32,
    pub replica_epoch: i64,
}

impl Default for ReplicaState {
    fn default() -> Self {
        Self { replica_id: -1, replica_epoch: -1 }
    }
}

impl Wire for ReplicaState {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 15 {
            w.put(&self.replica_id);
        }
        if w.version >= 15 {
            w.put(&self.replica_epoch);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 15 {
            it.replica_id = r.get()?;
        }
        if r.version >= 15 {
            it.replica_epoch = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FetchTopic {
    pub topic: String,
    pub topic_id: Uuid,
    pub partitions: Vec<FetchPartition>,
}

impl Wire for FetchTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 12 {
            w.put(&self.topic);
        }
        if w.version >= 13 {
            w.put(&self.topic_id);
        }
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 12 {
            it.topic = r.get()?;
        }
        if r.version >= 13 {
            it.topic_id = r.get()?;
        }
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FetchPartition {
    pub partition: i32,
    pub current_leader_epoch: i32,
    pub fetch_offset: i64,
    pub last_fetched_epoch: i32,
    pub log_start_offset: i64,
    pub partition_max_bytes: i32,
    pub replica_directory_id: Uuid,
    pub high_watermark: i64,
}

impl Default for FetchPartition {
    fn default() -> Self {
        Self {
            partition: Default::default(),
            current_leader_epoch: -1,
            fetch_offset: Default::default(),
            last_fetched_epoch: -1,
            log_start_offset: -1,
            partition_max_bytes: Default::default(),
            replica_directory_id: Default::default(),
            high_watermark: 9223372036854775807,
        }
    }
}

impl Wire for FetchPartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition);
        if w.version >= 9 {
            w.put(&self.current_leader_epoch);
        }
        w.put(&self.fetch_offset);
        if w.version >= 12 {
            w.put(&self.last_fetched_epoch);
        }
        if w.version >= 5 {
            w.put(&self.log_start_offset);
        }
        w.put(&self.partition_max_bytes);
        let mut tags = w.tags();
        if w.version >= 17 {
            tags.put(0, &self.replica_directory_id, &Default::default());
        }
        if w.version >= 18 {
            tags.put(1, &self.high_watermark, &9223372036854775807);
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition = r.get()?;
        if r.version >= 9 {
            it.current_leader_epoch = r.get()?;
        }
        it.fetch_offset = r.get()?;
        if r.version >= 12 {
            it.last_fetched_epoch = r.get()?;
        }
        if r.version >= 5 {
            it.log_start_offset = r.get()?;
        }
        it.partition_max_bytes = r.get()?;
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 17 => it.replica_directory_id = r.get()?,
                1 if r.version >= 18 => it.high_watermark = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForgottenTopic {
    pub topic: String,
    pub topic_id: Uuid,
    pub partitions: Vec<i32>,
}

impl Wire for ForgottenTopic {
    fn encode(&self, w: &mut Writer) {
        if (7..=12).contains(&w.version) {
            w.put(&self.topic);
        }
        if w.version >= 13 {
            w.put(&self.topic_id);
        }
        if w.version >= 7 {
            w.put(&self.partitions);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if (7..=12).contains(&r.version) {
            it.topic = r.get()?;
        }
        if r.version >= 13 {
            it.topic_id = r.get()?;
        }
        if r.version >= 7 {
            it.partitions = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FetchResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub session_id: i32,
    pub responses: Vec<FetchableTopicResponse>,
    pub node_endpoints: Vec<NodeEndpoint>,
}

impl Wire for FetchResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        if w.version >= 7 {
            w.put(&self.error_code);
        }
        if w.version >= 7 {
            w.put(&self.session_id);
        }
        w.put(&self.responses);
        let mut tags = w.tags();
        if w.version >= 16 {
            tags.put(0, &self.node_endpoints, &Default::default());
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        if r.version >= 7 {
            it.error_code = r.get()?;
        }
        if r.version >= 7 {
            it.session_id = r.get()?;
        }
        it.responses = r.get()?;
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 16 => it.node_endpoints = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FetchableTopicResponse {
    pub topic: String,
    pub topic_id: Uuid,
    pub partitions: Vec<PartitionData>,
}

impl Wire for FetchableTopicResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 12 {
            w.put(&self.topic);
        }
        if w.version >= 13 {
            w.put(&self.topic_id);
        }
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 12 {
            it.topic = r.get()?;
        }
        if r.version >= 13 {
            it.topic_id = r.get()?;
        }
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionData {
    pub partition_index: i32,
    pub error_code: ErrorCode,
    pub high_watermark: i64,
    pub last_stable_offset: i64,
    pub log_start_offset: i64,
    pub diverging_epoch: EpochEndOffset,
    pub current_leader: LeaderIdAndEpoch,
    pub snapshot_id: SnapshotId,
    pub aborted_transactions: Option<Vec<AbortedTransaction>>,
    pub preferred_read_replica: i32,
    pub records: Option<Bytes>,
}

impl Default for PartitionData {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            error_code: Default::default(),
            high_watermark: Default::default(),
            last_stable_offset: -1,
            log_start_offset: -1,
            diverging_epoch: Default::default(),
            current_leader: Default::default(),
            snapshot_id: Default::default(),
            aborted_transactions: Some(Default::default()),
            preferred_read_replica: -1,
            records: Some(Default::default()),
        }
    }
}

impl Wire for PartitionData {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.error_code);
        w.put(&self.high_watermark);
        if w.version >= 4 {
            w.put(&self.last_stable_offset);
        }
        if w.version >= 5 {
            w.put(&self.log_start_offset);
        }
        if w.version >= 4 {
            w.put(&self.aborted_transactions);
        }
        if w.version >= 11 {
            w.put(&self.preferred_read_replica);
        }
        w.put(&self.records);
        let mut tags = w.tags();
        if w.version >= 12 {
            tags.put(0, &self.diverging_epoch, &Default::default());
        }
        if w.version >= 12 {
            tags.put(1, &self.current_leader, &Default::default());
        }
        if w.version >= 12 {
            tags.put(2, &self.snapshot_id, &Default::default());
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.error_code = r.get()?;
        it.high_watermark = r.get()?;
        if r.version >= 4 {
            it.last_stable_offset = r.get()?;
        }
        if r.version >= 5 {
            it.log_start_offset = r.get()?;
        }
        if r.version >= 4 {
            it.aborted_transactions = r.get()?;
        }
        if r.version >= 11 {
            it.preferred_read_replica = r.get()?;
        }
        it.records = r.get()?;
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 12 => it.diverging_epoch = r.get()?,
                1 if r.version >= 12 => it.current_leader = r.get()?,
                2 if r.version >= 12 => it.snapshot_id = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EpochEndOffset {
    pub epoch: i32,
    pub end_offset: i64,
}

impl Default for EpochEndOffset {
    fn default() -> Self {
        Self { epoch: -1, end_offset: -1 }
    }
}

impl Wire for EpochEndOffset {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 12 {
            w.put(&self.epoch);
        }
        if w.version >= 12 {
            w.put(&self.end_offset);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 12 {
            it.epoch = r.get()?;
        }
        if r.version >= 12 {
            it.end_offset = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct LeaderIdAndEpoch {
    pub leader_id: i32,
    pub leader_epoch: i32,
}

impl Default for LeaderIdAndEpoch {
    fn default() -> Self {
        Self { leader_id: -1, leader_epoch: -1 }
    }
}

impl Wire for LeaderIdAndEpoch {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 12 {
            w.put(&self.leader_id);
        }
        if w.version >= 12 {
            w.put(&self.leader_epoch);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 12 {
            it.leader_id = r.get()?;
        }
        if r.version >= 12 {
            it.leader_epoch = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SnapshotId {
    pub end_offset: i64,
    pub epoch: i32,
}

impl Default for SnapshotId {
    fn default() -> Self {
        Self { end_offset: -1, epoch: -1 }
    }
}

impl Wire for SnapshotId {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.end_offset);
        w.put(&self.epoch);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.end_offset = r.get()?;
        it.epoch = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AbortedTransaction {
    pub producer_id: i64,
    pub first_offset: i64,
}

impl Wire for AbortedTransaction {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 4 {
            w.put(&self.producer_id);
        }
        if w.version >= 4 {
            w.put(&self.first_offset);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 4 {
            it.producer_id = r.get()?;
        }
        if r.version >= 4 {
            it.first_offset = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeEndpoint {
    pub node_id: i32,
    pub host: String,
    pub port: i32,
    pub rack: Option<String>,
}

impl Wire for NodeEndpoint {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 16 {
            w.put(&self.node_id);
        }
        if w.version >= 16 {
            w.put(&self.host);
        }
        if w.version >= 16 {
            w.put(&self.port);
        }
        if w.version >= 16 {
            w.put(&self.rack);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 16 {
            it.node_id = r.get()?;
        }
        if r.version >= 16 {
            it.host = r.get()?;
        }
        if r.version >= 16 {
            it.port = r.get()?;
        }
        if r.version >= 16 {
            it.rack = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
