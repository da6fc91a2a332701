// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for TxnOffsetCommitRequest {
    const API: Api = Api::TxnOffsetCommit;
    type Response = TxnOffsetCommitResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TxnOffsetCommitRequest {
    pub transactional_id: String,
    pub group_id: String,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub generation_id_or_member_epoch: i32,
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub topics: Vec<TxnOffsetCommitRequestTopic>,
}

impl Default for TxnOffsetCommitRequest {
    fn default() -> Self {
        Self {
            transactional_id: Default::default(),
            group_id: Default::default(),
            producer_id: Default::default(),
            producer_epoch: Default::default(),
            generation_id_or_member_epoch: -1,
            member_id: Default::default(),
            group_instance_id: Default::default(),
            topics: Default::default(),
        }
    }
}

impl Wire for TxnOffsetCommitRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.transactional_id);
        w.put(&self.group_id);
        w.put(&self.producer_id);
        w.put(&self.producer_epoch);
        if w.version >= 3 {
            w.put(&self.generation_id_or_member_epoch);
        }
        if w.version >= 3 {
            w.put(&self.member_id);
        }
        if w.version >= 3 {
            w.put(&self.group_instance_id);
        }
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.transactional_id = r.get()?;
        it.group_id = r.get()?;
        it.producer_id = r.get()?;
        it.producer_epoch = r.get()?;
        if r.version >= 3 {
            it.generation_id_or_member_epoch = r.get()?;
        }
        if r.version >= 3 {
            it.member_id = r.get()?;
        }
        if r.version >= 3 {
            it.group_instance_id = r.get()?;
        }
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TxnOffsetCommitRequestTopic {
    pub name: String,
    pub topic_id: Uuid,
    pub partitions: Vec<TxnOffsetCommitRequestPartition>,
}

impl Wire for TxnOffsetCommitRequestTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 5 {
            w.put(&self.name);
        }
        if w.version >= 6 {
            w.put(&self.topic_id);
        }
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 5 {
            it.name = r.get()?;
        }
        if r.version >= 6 {
            it.topic_id = r.get()?;
        }
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TxnOffsetCommitRequestPartition {
    pub partition_index: i32,
    pub committed_offset: i64,
    pub committed_leader_epoch: i32,
    pub committed_metadata: Option<String>,
}

impl Default for TxnOffsetCommitRequestPartition {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            committed_offset: Default::default(),
            committed_leader_epoch: -1,
            committed_metadata: Some(Default::default()),
        }
    }
}

impl Wire for TxnOffsetCommitRequestPartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.committed_offset);
        if w.version >= 2 {
            w.put(&self.committed_leader_epoch);
        }
        w.put(&self.committed_metadata);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.committed_offset = r.get()?;
        if r.version >= 2 {
            it.committed_leader_epoch = r.get()?;
        }
        it.committed_metadata = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TxnOffsetCommitResponse {
    pub throttle_time_ms: i32,
    pub topics: Vec<TxnOffsetCommitResponseTopic>,
}

impl Wire for TxnOffsetCommitResponse {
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
pub struct TxnOffsetCommitResponseTopic {
    pub name: String,
    pub topic_id: Uuid,
    pub partitions: Vec<TxnOffsetCommitResponsePartition>,
}

impl Wire for TxnOffsetCommitResponseTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 5 {
            w.put(&self.name);
        }
        if w.version >= 6 {
            w.put(&self.topic_id);
        }
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 5 {
            it.name = r.get()?;
        }
        if r.version >= 6 {
            it.topic_id = r.get()?;
        }
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TxnOffsetCommitResponsePartition {
    pub partition_index: i32,
    pub error_code: ErrorCode,
}

impl Wire for TxnOffsetCommitResponsePartition {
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
