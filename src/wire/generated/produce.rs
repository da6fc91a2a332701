// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ProduceRequest {
    const API: Api = Api::Produce;
    type Response = ProduceResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProduceRequest {
    pub transactional_id: Option<String>,
    pub acks: i16,
    pub timeout_ms: i32,
    pub topic_data: Vec<TopicProduceData>,
}

impl Wire for ProduceRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.transactional_id);
        }
        w.put(&self.acks);
        w.put(&self.timeout_ms);
        w.put(&self.topic_data);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.transactional_id = r.get()?;
        }
        it.acks = r.get()?;
        it.timeout_ms = r.get()?;
        it.topic_data = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicProduceData {
    pub name: String,
    pub topic_id: Uuid,
    pub partition_data: Vec<PartitionProduceData>,
}

impl Wire for TopicProduceData {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 12 {
            w.put(&self.name);
        }
        if w.version >= 13 {
            w.put(&self.topic_id);
        }
        w.put(&self.partition_data);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 12 {
            it.name = r.get()?;
        }
        if r.version >= 13 {
            it.topic_id = r.get()?;
        }
        it.partition_data = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionProduceData {
    pub index: i32,
    pub records: Option<Segments>,
}

impl Default for PartitionProduceData {
    fn default() -> Self {
        Self { index: Default::default(), records: Some(Default::default()) }
    }
}

impl Wire for PartitionProduceData {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.index);
        w.put(&self.records);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.index = r.get()?;
        it.records = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProduceResponse {
    pub responses: Vec<TopicProduceResponse>,
    pub throttle_time_ms: i32,
    pub node_endpoints: Vec<NodeEndpoint>,
}

impl Wire for ProduceResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.responses);
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        let mut tags = w.tags();
        if w.version >= 10 {
            tags.put(0, &self.node_endpoints, &Default::default());
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.responses = r.get()?;
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 10 => it.node_endpoints = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicProduceResponse {
    pub name: String,
    pub topic_id: Uuid,
    pub partition_responses: Vec<PartitionProduceResponse>,
}

impl Wire for TopicProduceResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 12 {
            w.put(&self.name);
        }
        if w.version >= 13 {
            w.put(&self.topic_id);
        }
        w.put(&self.partition_responses);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 12 {
            it.name = r.get()?;
        }
        if r.version >= 13 {
            it.topic_id = r.get()?;
        }
        it.partition_responses = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionProduceResponse {
    pub index: i32,
    pub error_code: ErrorCode,
    pub base_offset: i64,
    pub log_append_time_ms: i64,
    pub log_start_offset: i64,
    pub record_errors: Vec<BatchIndexAndErrorMessage>,
    pub error_message: Option<String>,
    pub current_leader: LeaderIdAndEpoch,
}

impl Default for PartitionProduceResponse {
    fn default() -> Self {
        Self {
            index: Default::default(),
            error_code: Default::default(),
            base_offset: Default::default(),
            log_append_time_ms: -1,
            log_start_offset: -1,
            record_errors: Default::default(),
            error_message: Default::default(),
            current_leader: Default::default(),
        }
    }
}

impl Wire for PartitionProduceResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.index);
        w.put(&self.error_code);
        w.put(&self.base_offset);
        if w.version >= 2 {
            w.put(&self.log_append_time_ms);
        }
        if w.version >= 5 {
            w.put(&self.log_start_offset);
        }
        if w.version >= 8 {
            w.put(&self.record_errors);
        }
        if w.version >= 8 {
            w.put(&self.error_message);
        }
        let mut tags = w.tags();
        if w.version >= 10 {
            tags.put(0, &self.current_leader, &Default::default());
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.index = r.get()?;
        it.error_code = r.get()?;
        it.base_offset = r.get()?;
        if r.version >= 2 {
            it.log_append_time_ms = r.get()?;
        }
        if r.version >= 5 {
            it.log_start_offset = r.get()?;
        }
        if r.version >= 8 {
            it.record_errors = r.get()?;
        }
        if r.version >= 8 {
            it.error_message = r.get()?;
        }
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 10 => it.current_leader = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BatchIndexAndErrorMessage {
    pub batch_index: i32,
    pub batch_index_error_message: Option<String>,
}

impl Wire for BatchIndexAndErrorMessage {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 8 {
            w.put(&self.batch_index);
        }
        if w.version >= 8 {
            w.put(&self.batch_index_error_message);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 8 {
            it.batch_index = r.get()?;
        }
        if r.version >= 8 {
            it.batch_index_error_message = r.get()?;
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
        if w.version >= 10 {
            w.put(&self.leader_id);
        }
        if w.version >= 10 {
            w.put(&self.leader_epoch);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 10 {
            it.leader_id = r.get()?;
        }
        if r.version >= 10 {
            it.leader_epoch = r.get()?;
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
        if w.version >= 10 {
            w.put(&self.node_id);
        }
        if w.version >= 10 {
            w.put(&self.host);
        }
        if w.version >= 10 {
            w.put(&self.port);
        }
        if w.version >= 10 {
            w.put(&self.rack);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 10 {
            it.node_id = r.get()?;
        }
        if r.version >= 10 {
            it.host = r.get()?;
        }
        if r.version >= 10 {
            it.port = r.get()?;
        }
        if r.version >= 10 {
            it.rack = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
