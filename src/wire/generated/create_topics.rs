// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for CreateTopicsRequest {
    const API: Api = Api::CreateTopics;
    type Response = CreateTopicsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTopicsRequest {
    pub topics: Vec<CreatableTopic>,
    pub timeout_ms: i32,
    pub validate_only: bool,
}

impl Default for CreateTopicsRequest {
    fn default() -> Self {
        Self { topics: Default::default(), timeout_ms: 60000, validate_only: Default::default() }
    }
}

impl Wire for CreateTopicsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topics);
        w.put(&self.timeout_ms);
        if w.version >= 1 {
            w.put(&self.validate_only);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topics = r.get()?;
        it.timeout_ms = r.get()?;
        if r.version >= 1 {
            it.validate_only = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreatableTopic {
    pub name: String,
    pub num_partitions: i32,
    pub replication_factor: i16,
    pub assignments: Vec<CreatableReplicaAssignment>,
    pub configs: Vec<CreatableTopicConfig>,
}

impl Wire for CreatableTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.num_partitions);
        w.put(&self.replication_factor);
        w.put(&self.assignments);
        w.put(&self.configs);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.num_partitions = r.get()?;
        it.replication_factor = r.get()?;
        it.assignments = r.get()?;
        it.configs = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreatableReplicaAssignment {
    pub partition_index: i32,
    pub broker_ids: Vec<i32>,
}

impl Wire for CreatableReplicaAssignment {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.broker_ids);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.broker_ids = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreatableTopicConfig {
    pub name: String,
    pub value: Option<String>,
}

impl Default for CreatableTopicConfig {
    fn default() -> Self {
        Self { name: Default::default(), value: Some(Default::default()) }
    }
}

impl Wire for CreatableTopicConfig {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.value);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.value = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreateTopicsResponse {
    pub throttle_time_ms: i32,
    pub topics: Vec<CreatableTopicResult>,
}

impl Wire for CreateTopicsResponse {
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

#[derive(Clone, Debug, PartialEq)]
pub struct CreatableTopicResult {
    pub name: String,
    pub topic_id: Uuid,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub topic_config_error_code: ErrorCode,
    pub num_partitions: i32,
    pub replication_factor: i16,
    pub configs: Option<Vec<CreatableTopicConfigs>>,
}

impl Default for CreatableTopicResult {
    fn default() -> Self {
        Self {
            name: Default::default(),
            topic_id: Default::default(),
            error_code: Default::default(),
            error_message: Some(Default::default()),
            topic_config_error_code: Default::default(),
            num_partitions: -1,
            replication_factor: -1,
            configs: Some(Default::default()),
        }
    }
}

impl Wire for CreatableTopicResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        if w.version >= 7 {
            w.put(&self.topic_id);
        }
        w.put(&self.error_code);
        if w.version >= 1 {
            w.put(&self.error_message);
        }
        if w.version >= 5 {
            w.put(&self.num_partitions);
        }
        if w.version >= 5 {
            w.put(&self.replication_factor);
        }
        if w.version >= 5 {
            w.put(&self.configs);
        }
        let mut tags = w.tags();
        if w.version >= 5 {
            tags.put(0, &self.topic_config_error_code, &Default::default());
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        if r.version >= 7 {
            it.topic_id = r.get()?;
        }
        it.error_code = r.get()?;
        if r.version >= 1 {
            it.error_message = r.get()?;
        }
        if r.version >= 5 {
            it.num_partitions = r.get()?;
        }
        if r.version >= 5 {
            it.replication_factor = r.get()?;
        }
        if r.version >= 5 {
            it.configs = r.get()?;
        }
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 5 => it.topic_config_error_code = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreatableTopicConfigs {
    pub name: String,
    pub value: Option<String>,
    pub read_only: bool,
    pub config_source: i8,
    pub is_sensitive: bool,
}

impl Default for CreatableTopicConfigs {
    fn default() -> Self {
        Self {
            name: Default::default(),
            value: Some(Default::default()),
            read_only: Default::default(),
            config_source: -1,
            is_sensitive: Default::default(),
        }
    }
}

impl Wire for CreatableTopicConfigs {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 5 {
            w.put(&self.name);
        }
        if w.version >= 5 {
            w.put(&self.value);
        }
        if w.version >= 5 {
            w.put(&self.read_only);
        }
        if w.version >= 5 {
            w.put(&self.config_source);
        }
        if w.version >= 5 {
            w.put(&self.is_sensitive);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 5 {
            it.name = r.get()?;
        }
        if r.version >= 5 {
            it.value = r.get()?;
        }
        if r.version >= 5 {
            it.read_only = r.get()?;
        }
        if r.version >= 5 {
            it.config_source = r.get()?;
        }
        if r.version >= 5 {
            it.is_sensitive = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
