// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for StreamsGroupDescribeRequest {
    const API: Api = Api::StreamsGroupDescribe;
    type Response = StreamsGroupDescribeResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeRequest {
    pub group_ids: Vec<String>,
    pub include_authorized_operations: bool,
    pub include_topology_description: bool,
}

impl Wire for StreamsGroupDescribeRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_ids);
        w.put(&self.include_authorized_operations);
        if w.version >= 1 {
            w.put(&self.include_topology_description);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_ids = r.get()?;
        it.include_authorized_operations = r.get()?;
        if r.version >= 1 {
            it.include_topology_description = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponse {
    pub throttle_time_ms: i32,
    pub groups: Vec<DescribedGroup>,
}

impl Wire for StreamsGroupDescribeResponse {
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

#[derive(Clone, Debug, PartialEq)]
pub struct DescribedGroup {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub group_id: String,
    pub group_state: String,
    pub group_epoch: i32,
    pub assignment_epoch: i32,
    pub topology: Option<Topology>,
    pub members: Vec<Member>,
    pub authorized_operations: i32,
    pub topology_description: Option<StreamsGroupDescribeResponseTopologyDescription>,
    pub topology_description_status: i8,
    pub assignor_name: Option<String>,
}

impl Default for DescribedGroup {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Default::default(),
            group_id: Default::default(),
            group_state: Default::default(),
            group_epoch: Default::default(),
            assignment_epoch: Default::default(),
            topology: Default::default(),
            members: Default::default(),
            authorized_operations: -2147483648,
            topology_description: Default::default(),
            topology_description_status: Default::default(),
            assignor_name: Default::default(),
        }
    }
}

impl Wire for DescribedGroup {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.group_id);
        w.put(&self.group_state);
        w.put(&self.group_epoch);
        w.put(&self.assignment_epoch);
        w.put(&self.topology);
        w.put(&self.members);
        w.put(&self.authorized_operations);
        if w.version >= 1 {
            w.put(&self.topology_description);
        }
        if w.version >= 1 {
            w.put(&self.topology_description_status);
        }
        if w.version >= 1 {
            w.put(&self.assignor_name);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.group_id = r.get()?;
        it.group_state = r.get()?;
        it.group_epoch = r.get()?;
        it.assignment_epoch = r.get()?;
        it.topology = r.get()?;
        it.members = r.get()?;
        it.authorized_operations = r.get()?;
        if r.version >= 1 {
            it.topology_description = r.get()?;
        }
        if r.version >= 1 {
            it.topology_description_status = r.get()?;
        }
        if r.version >= 1 {
            it.assignor_name = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    pub epoch: i32,
    pub subtopologies: Option<Vec<Subtopology>>,
}

impl Wire for Topology {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.epoch);
        w.put(&self.subtopologies);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.epoch = r.get()?;
        it.subtopologies = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subtopology {
    pub subtopology_id: String,
    pub source_topics: Vec<String>,
    pub repartition_sink_topics: Vec<String>,
    pub state_changelog_topics: Vec<StreamsGroupDescribeResponseTopicInfo>,
    pub repartition_source_topics: Vec<StreamsGroupDescribeResponseTopicInfo>,
}

impl Wire for Subtopology {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.subtopology_id);
        w.put(&self.source_topics);
        w.put(&self.repartition_sink_topics);
        w.put(&self.state_changelog_topics);
        w.put(&self.repartition_source_topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.subtopology_id = r.get()?;
        it.source_topics = r.get()?;
        it.repartition_sink_topics = r.get()?;
        it.state_changelog_topics = r.get()?;
        it.repartition_source_topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseTopicInfo {
    pub name: String,
    pub partitions: i32,
    pub replication_factor: i16,
    pub topic_configs: Vec<StreamsGroupDescribeResponseKeyValue>,
}

impl Wire for StreamsGroupDescribeResponseTopicInfo {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.partitions);
        w.put(&self.replication_factor);
        w.put(&self.topic_configs);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.partitions = r.get()?;
        it.replication_factor = r.get()?;
        it.topic_configs = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseKeyValue {
    pub key: String,
    pub value: String,
}

impl Wire for StreamsGroupDescribeResponseKeyValue {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.key);
        w.put(&self.value);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.key = r.get()?;
        it.value = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

nullable!(Topology);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    pub member_id: String,
    pub member_epoch: i32,
    pub instance_id: Option<String>,
    pub rack_id: Option<String>,
    pub client_id: String,
    pub client_host: String,
    pub topology_epoch: i32,
    pub process_id: String,
    pub user_endpoint: Option<StreamsGroupDescribeResponseEndpoint>,
    pub client_tags: Vec<StreamsGroupDescribeResponseKeyValue>,
    pub task_offsets: Vec<StreamsGroupDescribeResponseTaskOffset>,
    pub task_end_offsets: Vec<StreamsGroupDescribeResponseTaskOffset>,
    pub assignment: StreamsGroupDescribeResponseAssignment,
    pub target_assignment: StreamsGroupDescribeResponseAssignment,
    pub is_classic: bool,
}

impl Wire for Member {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.member_id);
        w.put(&self.member_epoch);
        w.put(&self.instance_id);
        w.put(&self.rack_id);
        w.put(&self.client_id);
        w.put(&self.client_host);
        w.put(&self.topology_epoch);
        w.put(&self.process_id);
        w.put(&self.user_endpoint);
        w.put(&self.client_tags);
        w.put(&self.task_offsets);
        w.put(&self.task_end_offsets);
        w.put(&self.assignment);
        w.put(&self.target_assignment);
        w.put(&self.is_classic);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.member_id = r.get()?;
        it.member_epoch = r.get()?;
        it.instance_id = r.get()?;
        it.rack_id = r.get()?;
        it.client_id = r.get()?;
        it.client_host = r.get()?;
        it.topology_epoch = r.get()?;
        it.process_id = r.get()?;
        it.user_endpoint = r.get()?;
        it.client_tags = r.get()?;
        it.task_offsets = r.get()?;
        it.task_end_offsets = r.get()?;
        it.assignment = r.get()?;
        it.target_assignment = r.get()?;
        it.is_classic = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseEndpoint {
    pub host: String,
    pub port: u16,
}

impl Wire for StreamsGroupDescribeResponseEndpoint {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.host);
        w.put(&self.port);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.host = r.get()?;
        it.port = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

nullable!(StreamsGroupDescribeResponseEndpoint);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseTaskOffset {
    pub subtopology_id: String,
    pub partition: i32,
    pub offset: i64,
}

impl Wire for StreamsGroupDescribeResponseTaskOffset {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.subtopology_id);
        w.put(&self.partition);
        w.put(&self.offset);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.subtopology_id = r.get()?;
        it.partition = r.get()?;
        it.offset = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseAssignment {
    pub active_tasks: Vec<StreamsGroupDescribeResponseTaskIds>,
    pub standby_tasks: Vec<StreamsGroupDescribeResponseTaskIds>,
    pub warmup_tasks: Vec<StreamsGroupDescribeResponseTaskIds>,
}

impl Wire for StreamsGroupDescribeResponseAssignment {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.active_tasks);
        w.put(&self.standby_tasks);
        w.put(&self.warmup_tasks);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.active_tasks = r.get()?;
        it.standby_tasks = r.get()?;
        it.warmup_tasks = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseTaskIds {
    pub subtopology_id: String,
    pub partitions: Vec<i32>,
}

impl Wire for StreamsGroupDescribeResponseTaskIds {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.subtopology_id);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.subtopology_id = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseTopologyDescription {
    pub subtopologies: Vec<StreamsGroupDescribeResponseTopologyDescriptionSubtopology>,
    pub global_stores: Vec<StreamsGroupDescribeResponseTopologyDescriptionGlobalStore>,
}

impl Wire for StreamsGroupDescribeResponseTopologyDescription {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.subtopologies);
        }
        if w.version >= 1 {
            w.put(&self.global_stores);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.subtopologies = r.get()?;
        }
        if r.version >= 1 {
            it.global_stores = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseTopologyDescriptionSubtopology {
    pub subtopology_id: String,
    pub nodes: Vec<StreamsGroupDescribeResponseTopologyDescriptionNode>,
}

impl Wire for StreamsGroupDescribeResponseTopologyDescriptionSubtopology {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.subtopology_id);
        }
        if w.version >= 1 {
            w.put(&self.nodes);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.subtopology_id = r.get()?;
        }
        if r.version >= 1 {
            it.nodes = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseTopologyDescriptionNode {
    pub name: String,
    pub node_type: i8,
    pub source_topics: Vec<String>,
    pub sink_topic: Option<String>,
    pub stores: Vec<String>,
    pub successors: Vec<String>,
}

impl Wire for StreamsGroupDescribeResponseTopologyDescriptionNode {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.name);
        }
        if w.version >= 1 {
            w.put(&self.node_type);
        }
        if w.version >= 1 {
            w.put(&self.source_topics);
        }
        if w.version >= 1 {
            w.put(&self.sink_topic);
        }
        if w.version >= 1 {
            w.put(&self.stores);
        }
        if w.version >= 1 {
            w.put(&self.successors);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.name = r.get()?;
        }
        if r.version >= 1 {
            it.node_type = r.get()?;
        }
        if r.version >= 1 {
            it.source_topics = r.get()?;
        }
        if r.version >= 1 {
            it.sink_topic = r.get()?;
        }
        if r.version >= 1 {
            it.stores = r.get()?;
        }
        if r.version >= 1 {
            it.successors = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsGroupDescribeResponseTopologyDescriptionGlobalStore {
    pub source: StreamsGroupDescribeResponseTopologyDescriptionNode,
    pub processor: StreamsGroupDescribeResponseTopologyDescriptionNode,
}

impl Wire for StreamsGroupDescribeResponseTopologyDescriptionGlobalStore {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.source);
        }
        if w.version >= 1 {
            w.put(&self.processor);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.source = r.get()?;
        }
        if r.version >= 1 {
            it.processor = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

nullable!(StreamsGroupDescribeResponseTopologyDescription);
