// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DescribeQuorumRequest {
    const API: Api = Api::DescribeQuorum;
    type Response = DescribeQuorumResponse;

    fn throttle_time_ms(_: &Self::Response) -> i32 {
        0
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeQuorumRequest {
    pub topics: Vec<TopicData>,
}

impl Wire for DescribeQuorumRequest {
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
pub struct TopicData {
    pub topic_name: String,
    pub partitions: Vec<PartitionData>,
}

impl Wire for TopicData {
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
pub struct PartitionData {
    pub partition_index: i32,
}

impl Wire for PartitionData {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeQuorumResponse {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub topics: Vec<TopicDataResult>,
    pub nodes: Vec<Node>,
}

impl Default for DescribeQuorumResponse {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Some(Default::default()),
            topics: Default::default(),
            nodes: Default::default(),
        }
    }
}

impl Wire for DescribeQuorumResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        if w.version >= 2 {
            w.put(&self.error_message);
        }
        w.put(&self.topics);
        if w.version >= 2 {
            w.put(&self.nodes);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        if r.version >= 2 {
            it.error_message = r.get()?;
        }
        it.topics = r.get()?;
        if r.version >= 2 {
            it.nodes = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TopicDataResult {
    pub topic_name: String,
    pub partitions: Vec<PartitionDataResult>,
}

impl Wire for TopicDataResult {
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

#[derive(Clone, Debug, PartialEq)]
pub struct PartitionDataResult {
    pub partition_index: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub leader_id: i32,
    pub leader_epoch: i32,
    pub high_watermark: i64,
    pub current_voters: Vec<DescribeQuorumResponseReplicaState>,
    pub observers: Vec<DescribeQuorumResponseReplicaState>,
}

impl Default for PartitionDataResult {
    fn default() -> Self {
        Self {
            partition_index: Default::default(),
            error_code: Default::default(),
            error_message: Some(Default::default()),
            leader_id: Default::default(),
            leader_epoch: Default::default(),
            high_watermark: Default::default(),
            current_voters: Default::default(),
            observers: Default::default(),
        }
    }
}

impl Wire for PartitionDataResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.error_code);
        if w.version >= 2 {
            w.put(&self.error_message);
        }
        w.put(&self.leader_id);
        w.put(&self.leader_epoch);
        w.put(&self.high_watermark);
        w.put(&self.current_voters);
        w.put(&self.observers);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.error_code = r.get()?;
        if r.version >= 2 {
            it.error_message = r.get()?;
        }
        it.leader_id = r.get()?;
        it.leader_epoch = r.get()?;
        it.high_watermark = r.get()?;
        it.current_voters = r.get()?;
        it.observers = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeQuorumResponseReplicaState {
    pub replica_id: i32,
    pub replica_directory_id: Uuid,
    pub log_end_offset: i64,
    pub last_fetch_timestamp: i64,
    pub last_caught_up_timestamp: i64,
}

impl Default for DescribeQuorumResponseReplicaState {
    fn default() -> Self {
        Self {
            replica_id: Default::default(),
            replica_directory_id: Default::default(),
            log_end_offset: Default::default(),
            last_fetch_timestamp: -1,
            last_caught_up_timestamp: -1,
        }
    }
}

impl Wire for DescribeQuorumResponseReplicaState {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.replica_id);
        if w.version >= 2 {
            w.put(&self.replica_directory_id);
        }
        w.put(&self.log_end_offset);
        if w.version >= 1 {
            w.put(&self.last_fetch_timestamp);
        }
        if w.version >= 1 {
            w.put(&self.last_caught_up_timestamp);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.replica_id = r.get()?;
        if r.version >= 2 {
            it.replica_directory_id = r.get()?;
        }
        it.log_end_offset = r.get()?;
        if r.version >= 1 {
            it.last_fetch_timestamp = r.get()?;
        }
        if r.version >= 1 {
            it.last_caught_up_timestamp = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub node_id: i32,
    pub listeners: Vec<Listener>,
}

impl Wire for Node {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 2 {
            w.put(&self.node_id);
        }
        if w.version >= 2 {
            w.put(&self.listeners);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 2 {
            it.node_id = r.get()?;
        }
        if r.version >= 2 {
            it.listeners = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listener {
    pub name: String,
    pub host: String,
    pub port: u16,
}

impl Wire for Listener {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 2 {
            w.put(&self.name);
        }
        if w.version >= 2 {
            w.put(&self.host);
        }
        if w.version >= 2 {
            w.put(&self.port);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 2 {
            it.name = r.get()?;
        }
        if r.version >= 2 {
            it.host = r.get()?;
        }
        if r.version >= 2 {
            it.port = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
