// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DescribeProducersRequest {
    const API: Api = Api::DescribeProducers;
    type Response = DescribeProducersResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeProducersRequest {
    pub topics: Vec<TopicRequest>,
}

impl Wire for DescribeProducersRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicRequest {
    pub name: String,
    pub partition_indexes: Vec<i32>,
}

impl Wire for TopicRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.partition_indexes);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.partition_indexes = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeProducersResponse {
    pub throttle_time_ms: i32,
    pub topics: Vec<TopicResponse>,
}

impl Wire for DescribeProducersResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicResponse {
    pub name: String,
    pub partitions: Vec<PartitionResponse>,
}

impl Wire for TopicResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionResponse {
    pub partition_index: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub active_producers: Vec<ProducerState>,
}

impl Wire for PartitionResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.active_producers);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.active_producers = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProducerState {
    pub producer_id: i64,
    pub producer_epoch: i32,
    pub last_sequence: i32,
    pub last_timestamp: i64,
    pub coordinator_epoch: i32,
    pub current_txn_start_offset: i64,
}

impl Default for ProducerState {
    fn default() -> Self {
        Self {
            producer_id: Default::default(),
            producer_epoch: Default::default(),
            last_sequence: -1,
            last_timestamp: -1,
            coordinator_epoch: Default::default(),
            current_txn_start_offset: -1,
        }
    }
}

impl Wire for ProducerState {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.producer_id);
        w.put(&self.producer_epoch);
        w.put(&self.last_sequence);
        w.put(&self.last_timestamp);
        w.put(&self.coordinator_epoch);
        w.put(&self.current_txn_start_offset);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.producer_id = r.get()?;
        it.producer_epoch = r.get()?;
        it.last_sequence = r.get()?;
        it.last_timestamp = r.get()?;
        it.coordinator_epoch = r.get()?;
        it.current_txn_start_offset = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
