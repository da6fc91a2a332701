// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for OffsetFetchRequest {
    const API: Api = Api::OffsetFetch;
    type Response = OffsetFetchResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffsetFetchRequest {
    pub group_id: String,
    pub topics: Option<Vec<OffsetFetchRequestTopic>>,
    pub groups: Vec<OffsetFetchRequestGroup>,
    pub require_stable: bool,
}

impl Default for OffsetFetchRequest {
    fn default() -> Self {
        Self {
            group_id: Default::default(),
            topics: Some(Default::default()),
            groups: Default::default(),
            require_stable: Default::default(),
        }
    }
}

impl Wire for OffsetFetchRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 7 {
            w.put(&self.group_id);
        }
        if w.version <= 7 {
            w.put(&self.topics);
        }
        if w.version >= 8 {
            w.put(&self.groups);
        }
        if w.version >= 7 {
            w.put(&self.require_stable);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 7 {
            it.group_id = r.get()?;
        }
        if r.version <= 7 {
            it.topics = r.get()?;
        }
        if r.version >= 8 {
            it.groups = r.get()?;
        }
        if r.version >= 7 {
            it.require_stable = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetFetchRequestTopic {
    pub name: String,
    pub partition_indexes: Vec<i32>,
}

impl Wire for OffsetFetchRequestTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 7 {
            w.put(&self.name);
        }
        if w.version <= 7 {
            w.put(&self.partition_indexes);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 7 {
            it.name = r.get()?;
        }
        if r.version <= 7 {
            it.partition_indexes = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffsetFetchRequestGroup {
    pub group_id: String,
    pub member_id: Option<String>,
    pub member_epoch: i32,
    pub topics: Option<Vec<OffsetFetchRequestTopics>>,
}

impl Default for OffsetFetchRequestGroup {
    fn default() -> Self {
        Self {
            group_id: Default::default(),
            member_id: Default::default(),
            member_epoch: -1,
            topics: Some(Default::default()),
        }
    }
}

impl Wire for OffsetFetchRequestGroup {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 8 {
            w.put(&self.group_id);
        }
        if w.version >= 9 {
            w.put(&self.member_id);
        }
        if w.version >= 9 {
            w.put(&self.member_epoch);
        }
        if w.version >= 8 {
            w.put(&self.topics);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 8 {
            it.group_id = r.get()?;
        }
        if r.version >= 9 {
            it.member_id = r.get()?;
        }
        if r.version >= 9 {
            it.member_epoch = r.get()?;
        }
        if r.version >= 8 {
            it.topics = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetFetchRequestTopics {
    pub name: String,
    pub topic_id: Uuid,
    pub partition_indexes: Vec<i32>,
}

impl Wire for OffsetFetchRequestTopics {
    fn encode(&self, w: &mut Writer) {
        if (8..=9).contains(&w.version) {
            w.put(&self.name);
        }
        if w.version >= 10 {
            w.put(&self.topic_id);
        }
        if w.version >= 8 {
            w.put(&self.partition_indexes);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if (8..=9).contains(&r.version) {
            it.name = r.get()?;
        }
        if r.version >= 10 {
            it.topic_id = r.get()?;
        }
        if r.version >= 8 {
            it.partition_indexes = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetFetchResponse {
    pub throttle_time_ms: i32,
    pub topics: Vec<OffsetFetchResponseTopic>,
    pub error_code: ErrorCode,
    pub groups: Vec<OffsetFetchResponseGroup>,
}

impl Wire for OffsetFetchResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.throttle_time_ms);
        }
        if w.version <= 7 {
            w.put(&self.topics);
        }
        if (2..=7).contains(&w.version) {
            w.put(&self.error_code);
        }
        if w.version >= 8 {
            w.put(&self.groups);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.throttle_time_ms = r.get()?;
        }
        if r.version <= 7 {
            it.topics = r.get()?;
        }
        if (2..=7).contains(&r.version) {
            it.error_code = r.get()?;
        }
        if r.version >= 8 {
            it.groups = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetFetchResponseTopic {
    pub name: String,
    pub partitions: Vec<OffsetFetchResponsePartition>,
}

impl Wire for OffsetFetchResponseTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 7 {
            w.put(&self.name);
        }
        if w.version <= 7 {
            w.put(&self.partitions);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 7 {
            it.name = r.get()?;
        }
        if r.version <= 7 {
            it.partitions = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffsetFetchResponsePartition {
    pub partition_index: i32,
    pub committed_offset: i64,
    pub committed_leader_epoch: i32,
    pub metadata: Option<String>,
    pub error_code: ErrorCode,
}

impl Default for OffsetFetchResponsePartition {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            committed_offset: Default::default(),
            committed_leader_epoch: -1,
            metadata: Some(Default::default()),
            error_code: Default::default(),
        }
    }
}

impl Wire for OffsetFetchResponsePartition {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 7 {
            w.put(&self.partition_index);
        }
        if w.version <= 7 {
            w.put(&self.committed_offset);
        }
        if (5..=7).contains(&w.version) {
            w.put(&self.committed_leader_epoch);
        }
        if w.version <= 7 {
            w.put(&self.metadata);
        }
        if w.version <= 7 {
            w.put(&self.error_code);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 7 {
            it.partition_index = r.get()?;
        }
        if r.version <= 7 {
            it.committed_offset = r.get()?;
        }
        if (5..=7).contains(&r.version) {
            it.committed_leader_epoch = r.get()?;
        }
        if r.version <= 7 {
            it.metadata = r.get()?;
        }
        if r.version <= 7 {
            it.error_code = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetFetchResponseGroup {
    pub group_id: String,
    pub topics: Vec<OffsetFetchResponseTopics>,
    pub error_code: ErrorCode,
}

impl Wire for OffsetFetchResponseGroup {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 8 {
            w.put(&self.group_id);
        }
        if w.version >= 8 {
            w.put(&self.topics);
        }
        if w.version >= 8 {
            w.put(&self.error_code);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 8 {
            it.group_id = r.get()?;
        }
        if r.version >= 8 {
            it.topics = r.get()?;
        }
        if r.version >= 8 {
            it.error_code = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OffsetFetchResponseTopics {
    pub name: String,
    pub topic_id: Uuid,
    pub partitions: Vec<OffsetFetchResponsePartitions>,
}

impl Wire for OffsetFetchResponseTopics {
    fn encode(&self, w: &mut Writer) {
        if (8..=9).contains(&w.version) {
            w.put(&self.name);
        }
        if w.version >= 10 {
            w.put(&self.topic_id);
        }
        if w.version >= 8 {
            w.put(&self.partitions);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if (8..=9).contains(&r.version) {
            it.name = r.get()?;
        }
        if r.version >= 10 {
            it.topic_id = r.get()?;
        }
        if r.version >= 8 {
            it.partitions = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OffsetFetchResponsePartitions {
    pub partition_index: i32,
    pub committed_offset: i64,
    pub committed_leader_epoch: i32,
    pub metadata: Option<String>,
    pub error_code: ErrorCode,
}

impl Default for OffsetFetchResponsePartitions {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            committed_offset: Default::default(),
            committed_leader_epoch: -1,
            metadata: Some(Default::default()),
            error_code: Default::default(),
        }
    }
}

impl Wire for OffsetFetchResponsePartitions {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 8 {
            w.put(&self.partition_index);
        }
        if w.version >= 8 {
            w.put(&self.committed_offset);
        }
        if w.version >= 8 {
            w.put(&self.committed_leader_epoch);
        }
        if w.version >= 8 {
            w.put(&self.metadata);
        }
        if w.version >= 8 {
            w.put(&self.error_code);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 8 {
            it.partition_index = r.get()?;
        }
        if r.version >= 8 {
            it.committed_offset = r.get()?;
        }
        if r.version >= 8 {
            it.committed_leader_epoch = r.get()?;
        }
        if r.version >= 8 {
            it.metadata = r.get()?;
        }
        if r.version >= 8 {
            it.error_code = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
