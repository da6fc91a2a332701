// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for MetadataRequest {
    const API: Api = Api::Metadata;
    type Response = MetadataResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MetadataRequest {
    pub topics: Option<Vec<MetadataRequestTopic>>,
    pub allow_auto_topic_creation: bool,
    pub include_cluster_authorized_operations: bool,
    pub include_topic_authorized_operations: bool,
}

impl Default for MetadataRequest {
    fn default() -> Self {
        Self {
            topics: Some(Default::default()),
            allow_auto_topic_creation: true,
            include_cluster_authorized_operations: Default::default(),
            include_topic_authorized_operations: Default::default(),
        }
    }
}

impl Wire for MetadataRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topics);
        if w.version >= 4 {
            w.put(&self.allow_auto_topic_creation);
        }
        if (8..=10).contains(&w.version) {
            w.put(&self.include_cluster_authorized_operations);
        }
        if w.version >= 8 {
            w.put(&self.include_topic_authorized_operations);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topics = r.get()?;
        if r.version >= 4 {
            it.allow_auto_topic_creation = r.get()?;
        }
        if (8..=10).contains(&r.version) {
            it.include_cluster_authorized_operations = r.get()?;
        }
        if r.version >= 8 {
            it.include_topic_authorized_operations = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MetadataRequestTopic {
    pub topic_id: Uuid,
    pub name: Option<String>,
}

impl Default for MetadataRequestTopic {
    fn default() -> Self {
        Self { topic_id: Default::default(), name: Some(Default::default()) }
    }
}

impl Wire for MetadataRequestTopic {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 10 {
            w.put(&self.topic_id);
        }
        w.put(&self.name);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 10 {
            it.topic_id = r.get()?;
        }
        it.name = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MetadataResponse {
    pub throttle_time_ms: i32,
    pub brokers: Vec<MetadataResponseBroker>,
    pub cluster_id: Option<String>,
    pub controller_id: i32,
    pub topics: Vec<MetadataResponseTopic>,
    pub cluster_authorized_operations: i32,
    pub error_code: ErrorCode,
}

impl Default for MetadataResponse {
    fn default() -> Self {
        Self {
            throttle_time_ms: Default::default(),
            brokers: Default::default(),
            cluster_id: Default::default(),
            controller_id: -1,
            topics: Default::default(),
            cluster_authorized_operations: -2147483648,
            error_code: Default::default(),
        }
    }
}

impl Wire for MetadataResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.brokers);
        if w.version >= 2 {
            w.put(&self.cluster_id);
        }
        if w.version >= 1 {
            w.put(&self.controller_id);
        }
        w.put(&self.topics);
        if (8..=10).contains(&w.version) {
            w.put(&self.cluster_authorized_operations);
        }
        if w.version >= 13 {
            w.put(&self.error_code);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.throttle_time_ms = r.get()?;
        }
        it.brokers = r.get()?;
        if r.version >= 2 {
            it.cluster_id = r.get()?;
        }
        if r.version >= 1 {
            it.controller_id = r.get()?;
        }
        it.topics = r.get()?;
        if (8..=10).contains(&r.version) {
            it.cluster_authorized_operations = r.get()?;
        }
        if r.version >= 13 {
            it.error_code = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetadataResponseBroker {
    pub node_id: i32,
    pub host: String,
    pub port: i32,
    pub rack: Option<String>,
}

impl Wire for MetadataResponseBroker {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.node_id);
        w.put(&self.host);
        w.put(&self.port);
        if w.version >= 1 {
            w.put(&self.rack);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.node_id = r.get()?;
        it.host = r.get()?;
        it.port = r.get()?;
        if r.version >= 1 {
            it.rack = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MetadataResponseTopic {
    pub error_code: ErrorCode,
    pub name: Option<String>,
    pub topic_id: Uuid,
    pub is_internal: bool,
    pub partitions: Vec<MetadataResponsePartition>,
    pub topic_authorized_operations: i32,
}

impl Default for MetadataResponseTopic {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            name: Some(Default::default()),
            topic_id: Default::default(),
            is_internal: Default::default(),
            partitions: Default::default(),
            topic_authorized_operations: -2147483648,
        }
    }
}

impl Wire for MetadataResponseTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.name);
        if w.version >= 10 {
            w.put(&self.topic_id);
        }
        if w.version >= 1 {
            w.put(&self.is_internal);
        }
        w.put(&self.partitions);
        if w.version >= 8 {
            w.put(&self.topic_authorized_operations);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.name = r.get()?;
        if r.version >= 10 {
            it.topic_id = r.get()?;
        }
        if r.version >= 1 {
            it.is_internal = r.get()?;
        }
        it.partitions = r.get()?;
        if r.version >= 8 {
            it.topic_authorized_operations = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MetadataResponsePartition {
    pub error_code: ErrorCode,
    pub partition_index: i32,
    pub leader_id: i32,
    pub leader_epoch: i32,
    pub replica_nodes: Vec<i32>,
    pub isr_nodes: Vec<i32>,
    pub offline_replicas: Vec<i32>,
}

impl Default for MetadataResponsePartition {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            partition_index: Default::default(),
            leader_id: Default::default(),
            leader_epoch: -1,
            replica_nodes: Default::default(),
            isr_nodes: Default::default(),
            offline_replicas: Default::default(),
        }
    }
}

impl Wire for MetadataResponsePartition {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.partition_index);
        w.put(&self.leader_id);
        if w.version >= 7 {
            w.put(&self.leader_epoch);
        }
        w.put(&self.replica_nodes);
        w.put(&self.isr_nodes);
        if w.version >= 5 {
            w.put(&self.offline_replicas);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.partition_index = r.get()?;
        it.leader_id = r.get()?;
        if r.version >= 7 {
            it.leader_epoch = r.get()?;
        }
        it.replica_nodes = r.get()?;
        it.isr_nodes = r.get()?;
        if r.version >= 5 {
            it.offline_replicas = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
