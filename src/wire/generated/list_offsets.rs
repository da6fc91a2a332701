// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ListOffsetsRequest {
    const API: Api = Api::ListOffsets;
    type Response = ListOffsetsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListOffsetsRequest {
    pub replica_id: i32,
    pub isolation_level: i8,
    pub topics: Vec<ListOffsetsTopic>,
    pub timeout_ms: i32,
}

impl Wire for ListOffsetsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.replica_id);
        if w.version >= 2 {
            w.put(&self.isolation_level);
        }
        w.put(&self.topics);
        if w.version >= 10 {
            w.put(&self.timeout_ms);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.replica_id = r.get()?;
        if r.version >= 2 {
            it.isolation_level = r.get()?;
        }
        it.topics = r.get()?;
        if r.version >= 10 {
            it.timeout_ms = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListOffsetsTopic {
    pub name: String,
    pub partitions: Vec<ListOffsetsPartition>,
}

impl Wire for ListOffsetsTopic {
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

#[derive(Clone, Debug, PartialEq)]
pub struct ListOffsetsPartition {
    pub partition_index: i32,
    pub current_leader_epoch: i32,
    pub timestamp: i64,
    pub max_num_offsets: i32,
}

impl Default for ListOffsetsPartition {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            current_leader_epoch: -1,
            timestamp: Default::default(),
            max_num_offsets: 1,
        }
    }
}

impl Wire for ListOffsetsPartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        if w.version >= 4 {
            w.put(&self.current_leader_epoch);
        }
        w.put(&self.timestamp);
        if w.version <= 0 {
            w.put(&self.max_num_offsets);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        if r.version >= 4 {
            it.current_leader_epoch = r.get()?;
        }
        it.timestamp = r.get()?;
        if r.version <= 0 {
            it.max_num_offsets = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListOffsetsResponse {
    pub throttle_time_ms: i32,
    pub topics: Vec<ListOffsetsTopicResponse>,
}

impl Wire for ListOffsetsResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 2 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 2 {
            it.throttle_time_ms = r.get()?;
        }
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListOffsetsTopicResponse {
    pub name: String,
    pub partitions: Vec<ListOffsetsPartitionResponse>,
}

impl Wire for ListOffsetsTopicResponse {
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

#[derive(Clone, Debug, PartialEq)]
pub struct ListOffsetsPartitionResponse {
    pub partition_index: i32,
    pub error_code: ErrorCode,
    pub old_style_offsets: Vec<i64>,
    pub timestamp: i64,
    pub offset: i64,
    pub leader_epoch: i32,
}

impl Default for ListOffsetsPartitionResponse {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            error_code: Default::default(),
            old_style_offsets: Default::default(),
            timestamp: -1,
            offset: -1,
            leader_epoch: -1,
        }
    }
}

impl Wire for ListOffsetsPartitionResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.error_code);
        if w.version <= 0 {
            w.put(&self.old_style_offsets);
        }
        if w.version >= 1 {
            w.put(&self.timestamp);
        }
        if w.version >= 1 {
            w.put(&self.offset);
        }
        if w.version >= 4 {
            w.put(&self.leader_epoch);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.error_code = r.get()?;
        if r.version <= 0 {
            it.old_style_offsets = r.get()?;
        }
        if r.version >= 1 {
            it.timestamp = r.get()?;
        }
        if r.version >= 1 {
            it.offset = r.get()?;
        }
        if r.version >= 4 {
            it.leader_epoch = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
