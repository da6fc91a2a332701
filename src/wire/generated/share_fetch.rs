// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ShareFetchRequest {
    const API: Api = Api::ShareFetch;
    type Response = ShareFetchResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ShareFetchRequest {
    pub group_id: Option<String>,
    pub member_id: Option<String>,
    pub share_session_epoch: i32,
    pub max_wait_ms: i32,
    pub min_bytes: i32,
    pub max_bytes: i32,
    pub max_records: i32,
    pub batch_size: i32,
    pub share_acquire_mode: i8,
    pub is_renew_ack: bool,
    pub topics: Vec<FetchTopic>,
    pub forgotten_topics_data: Vec<ForgottenTopic>,
}

impl Default for ShareFetchRequest {
    fn default() -> Self {
        Self {
            group_id: Default::default(),
            member_id: Some(Default::default()),
            share_session_epoch: Default::default(),
            max_wait_ms: Default::default(),
            min_bytes: Default::default(),
            max_bytes: 0x7fffffff,
            max_records: Default::default(),
            batch_size: Default::default(),
            share_acquire_mode: Default::default(),
            is_renew_ack: Default::default(),
            topics: Default::default(),
            forgotten_topics_data: Default::default(),
        }
    }
}

impl Wire for ShareFetchRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.member_id);
        w.put(&self.share_session_epoch);
        w.put(&self.max_wait_ms);
        w.put(&self.min_bytes);
        w.put(&self.max_bytes);
        if w.version >= 1 {
            w.put(&self.max_records);
        }
        if w.version >= 1 {
            w.put(&self.batch_size);
        }
        if w.version >= 2 {
            w.put(&self.share_acquire_mode);
        }
        if w.version >= 2 {
            w.put(&self.is_renew_ack);
        }
        w.put(&self.topics);
        w.put(&self.forgotten_topics_data);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.member_id = r.get()?;
        it.share_session_epoch = r.get()?;
        it.max_wait_ms = r.get()?;
        it.min_bytes = r.get()?;
        it.max_bytes = r.get()?;
        if r.version >= 1 {
            it.max_records = r.get()?;
        }
        if r.version >= 1 {
            it.batch_size = r.get()?;
        }
        if r.version >= 2 {
            it.share_acquire_mode = r.get()?;
        }
        if r.version >= 2 {
            it.is_renew_ack = r.get()?;
        }
        it.topics = r.get()?;
        it.forgotten_topics_data = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FetchTopic {
    pub topic_id: Uuid,
    pub partitions: Vec<FetchPartition>,
}

impl Wire for FetchTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_id);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_id = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FetchPartition {
    pub partition_index: i32,
    pub partition_max_bytes: i32,
    pub acknowledgement_batches: Vec<AcknowledgementBatch>,
}

impl Wire for FetchPartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        if w.version <= 0 {
            w.put(&self.partition_max_bytes);
        }
        w.put(&self.acknowledgement_batches);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        if r.version <= 0 {
            it.partition_max_bytes = r.get()?;
        }
        it.acknowledgement_batches = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AcknowledgementBatch {
    pub first_offset: i64,
    pub last_offset: i64,
    pub acknowledge_types: Vec<i8>,
}

impl Wire for AcknowledgementBatch {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.first_offset);
        w.put(&self.last_offset);
        w.put(&self.acknowledge_types);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.first_offset = r.get()?;
        it.last_offset = r.get()?;
        it.acknowledge_types = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForgottenTopic {
    pub topic_id: Uuid,
    pub partitions: Vec<i32>,
}

impl Wire for ForgottenTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_id);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_id = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareFetchResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub acquisition_lock_timeout_ms: i32,
    pub responses: Vec<ShareFetchableTopicResponse>,
    pub node_endpoints: Vec<NodeEndpoint>,
}

impl Wire for ShareFetchResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        w.put(&self.error_message);
        if w.version >= 1 {
            w.put(&self.acquisition_lock_timeout_ms);
        }
        w.put(&self.responses);
        w.put(&self.node_endpoints);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        if r.version >= 1 {
            it.acquisition_lock_timeout_ms = r.get()?;
        }
        it.responses = r.get()?;
        it.node_endpoints = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareFetchableTopicResponse {
    pub topic_id: Uuid,
    pub partitions: Vec<PartitionData>,
}

impl Wire for ShareFetchableTopicResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_id);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_id = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionData {
    pub partition_index: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub acknowledge_error_code: ErrorCode,
    pub acknowledge_error_message: Option<String>,
    pub current_leader: LeaderIdAndEpoch,
    pub records: Option<Bytes>,
    pub acquired_records: Vec<AcquiredRecords>,
}

impl Default for PartitionData {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            error_code: Default::default(),
            error_message: Default::default(),
            acknowledge_error_code: Default::default(),
            acknowledge_error_message: Default::default(),
            current_leader: Default::default(),
            records: Some(Default::default()),
            acquired_records: Default::default(),
        }
    }
}

impl Wire for PartitionData {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.acknowledge_error_code);
        w.put(&self.acknowledge_error_message);
        w.put(&self.current_leader);
        w.put(&self.records);
        w.put(&self.acquired_records);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.acknowledge_error_code = r.get()?;
        it.acknowledge_error_message = r.get()?;
        it.current_leader = r.get()?;
        it.records = r.get()?;
        it.acquired_records = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LeaderIdAndEpoch {
    pub leader_id: i32,
    pub leader_epoch: i32,
}

impl Wire for LeaderIdAndEpoch {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.leader_id);
        w.put(&self.leader_epoch);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.leader_id = r.get()?;
        it.leader_epoch = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AcquiredRecords {
    pub first_offset: i64,
    pub last_offset: i64,
    pub delivery_count: i16,
}

impl Wire for AcquiredRecords {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.first_offset);
        w.put(&self.last_offset);
        w.put(&self.delivery_count);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.first_offset = r.get()?;
        it.last_offset = r.get()?;
        it.delivery_count = r.get()?;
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
        w.put(&self.node_id);
        w.put(&self.host);
        w.put(&self.port);
        w.put(&self.rack);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.node_id = r.get()?;
        it.host = r.get()?;
        it.port = r.get()?;
        it.rack = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
