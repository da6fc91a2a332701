// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ListPartitionReassignmentsRequest {
    const API: Api = Api::ListPartitionReassignments;
    type Response = ListPartitionReassignmentsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListPartitionReassignmentsRequest {
    pub timeout_ms: i32,
    pub topics: Option<Vec<ListPartitionReassignmentsTopics>>,
}

impl Default for ListPartitionReassignmentsRequest {
    fn default() -> Self {
        Self { timeout_ms: 60000, topics: Default::default() }
    }
}

impl Wire for ListPartitionReassignmentsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.timeout_ms);
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.timeout_ms = r.get()?;
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListPartitionReassignmentsTopics {
    pub name: String,
    pub partition_indexes: Vec<i32>,
}

impl Wire for ListPartitionReassignmentsTopics {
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

#[derive(Clone, Debug, PartialEq)]
pub struct ListPartitionReassignmentsResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub topics: Vec<OngoingTopicReassignment>,
}

impl Default for ListPartitionReassignmentsResponse {
    fn default() -> Self {
        Self {
            throttle_time_ms: Default::default(),
            error_code: Default::default(),
            error_message: Some(Default::default()),
            topics: Default::default(),
        }
    }
}

impl Wire for ListPartitionReassignmentsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OngoingTopicReassignment {
    pub name: String,
    pub partitions: Vec<OngoingPartitionReassignment>,
}

impl Wire for OngoingTopicReassignment {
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
pub struct OngoingPartitionReassignment {
    pub partition_index: i32,
    pub replicas: Vec<i32>,
    pub adding_replicas: Vec<i32>,
    pub removing_replicas: Vec<i32>,
}

impl Wire for OngoingPartitionReassignment {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.replicas);
        w.put(&self.adding_replicas);
        w.put(&self.removing_replicas);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.replicas = r.get()?;
        it.adding_replicas = r.get()?;
        it.removing_replicas = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
