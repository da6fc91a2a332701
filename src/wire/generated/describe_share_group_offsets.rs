// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DescribeShareGroupOffsetsRequest {
    const API: Api = Api::DescribeShareGroupOffsets;
    type Response = DescribeShareGroupOffsetsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeShareGroupOffsetsRequest {
    pub groups: Vec<DescribeShareGroupOffsetsRequestGroup>,
}

impl Wire for DescribeShareGroupOffsetsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.groups);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.groups = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeShareGroupOffsetsRequestGroup {
    pub group_id: String,
    pub topics: Option<Vec<DescribeShareGroupOffsetsRequestTopic>>,
}

impl Default for DescribeShareGroupOffsetsRequestGroup {
    fn default() -> Self {
        Self { group_id: Default::default(), topics: Some(Default::default()) }
    }
}

impl Wire for DescribeShareGroupOffsetsRequestGroup {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeShareGroupOffsetsRequestTopic {
    pub topic_name: String,
    pub partitions: Vec<i32>,
}

impl Wire for DescribeShareGroupOffsetsRequestTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_name);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_name = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeShareGroupOffsetsResponse {
    pub throttle_time_ms: i32,
    pub groups: Vec<DescribeShareGroupOffsetsResponseGroup>,
}

impl Wire for DescribeShareGroupOffsetsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.groups);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.groups = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeShareGroupOffsetsResponseGroup {
    pub group_id: String,
    pub topics: Vec<DescribeShareGroupOffsetsResponseTopic>,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
}

impl Wire for DescribeShareGroupOffsetsResponseGroup {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.topics);
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.topics = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeShareGroupOffsetsResponseTopic {
    pub topic_name: String,
    pub topic_id: Uuid,
    pub partitions: Vec<DescribeShareGroupOffsetsResponsePartition>,
}

impl Wire for DescribeShareGroupOffsetsResponseTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_name);
        w.put(&self.topic_id);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_name = r.get()?;
        it.topic_id = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeShareGroupOffsetsResponsePartition {
    pub partition_index: i32,
    pub start_offset: i64,
    pub leader_epoch: i32,
    pub lag: i64,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
}

impl Default for DescribeShareGroupOffsetsResponsePartition {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            start_offset: Default::default(),
            leader_epoch: Default::default(),
            lag: -1,
            error_code: Default::default(),
            error_message: Default::default(),
        }
    }
}

impl Wire for DescribeShareGroupOffsetsResponsePartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.start_offset);
        w.put(&self.leader_epoch);
        if w.version >= 1 {
            w.put(&self.lag);
        }
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.start_offset = r.get()?;
        it.leader_epoch = r.get()?;
        if r.version >= 1 {
            it.lag = r.get()?;
        }
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
