// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for OffsetCommitRequest {
    const API: Api = Api::OffsetCommit;
    type Response = OffsetCommitResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffsetCommitRequest {
    pub group_id: String,
    pub generation_id_or_member_epoch: i32,
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub retention_time_ms: i64,
    pub topics: Vec<OffsetCommitRequestTopic>,
}

impl Default for OffsetCommitRequest {
    fn default() -> Self {
        Self {
            group_id: Default::default(),
            generation_id_or_member_epoch: -1,
            member_id: Default::default(),
            group_instance_id: Default::default(),
            retention_time_ms: -1,
            topics: Default::default(),
        }
    }
}

impl Wire for OffsetCommitRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        if w.version >= 1 {
            w.put(&self.generation_id_or_member_epoch);
        }
        if w.version >= 1 {
            w.put(&self.member_id);
        }
        if w.version >= 7 {
            w.put(&self.group_instance_id);
        }
        if (2..=4).contains(&w.version) {
            w.put(&self.retention_time_ms);
        }
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        if r.version >= 1 {
            it.generation_id_or_member_epoch = r.get()?;
        }
        if r.version >= 1 {
            it.member_id = r.get()?;
        }
        if r.version >= 7 {
            it.group_instance_id = r.get()?;
        }
        if (2..=4).contains(&r.version) {
            it.retention_time_ms = r.get()?;
        }
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetCommitRequestTopic {
    pub name: String,
    pub topic_id: Uuid,
    pub partitions: Vec<OffsetCommitRequestPartition>,
}

impl Wire for OffsetCommitRequestTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 9 {
            w.put(&self.name);
        }
        if w.version >= 10 {
            w.put(&self.topic_id);
        }
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 9 {
            it.name = r.get()?;
        }
        if r.version >= 10 {
            it.topic_id = r.get()?;
        }
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffsetCommitRequestPartition {
    pub partition_index: i32,
    pub committed_offset: i64,
    pub committed_leader_epoch: i32,
    pub commit_timestamp: i64,
    pub committed_metadata: Option<String>,
}

impl Default for OffsetCommitRequestPartition {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            committed_offset: Default::default(),
            committed_leader_epoch: -1,
            commit_timestamp: -1,
            committed_metadata: Some(Default::default()),
        }
    }
}

impl Wire for OffsetCommitRequestPartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.committed_offset);
        if w.version >= 6 {
            w.put(&self.committed_leader_epoch);
        }
        if (1..=1).contains(&w.version) {
            w.put(&self.commit_timestamp);
        }
        w.put(&self.committed_metadata);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.committed_offset = r.get()?;
        if r.version >= 6 {
            it.committed_leader_epoch = r.get()?;
        }
        if (1..=1).contains(&r.version) {
            it.commit_timestamp = r.get()?;
        }
        it.committed_metadata = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetCommitResponse {
    pub throttle_time_ms: i32,
    pub topics: Vec<OffsetCommitResponseTopic>,
}

impl Wire for OffsetCommitResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.throttle_time_ms = r.get()?;
        }
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetCommitResponseTopic {
    pub name: String,
    pub topic_id: Uuid,
    pub partitions: Vec<OffsetCommitResponsePartition>,
}

impl Wire for OffsetCommitResponseTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 9 {
            w.put(&self.name);
        }
        if w.version >= 10 {
            w.put(&self.topic_id);
        }
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 9 {
            it.name = r.get()?;
        }
        if r.version >= 10 {
            it.topic_id = r.get()?;
        }
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetCommitResponsePartition {
    pub partition_index: i32,
    pub error_code: ErrorCode,
}

impl Wire for OffsetCommitResponsePartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.error_code);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.error_code = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
