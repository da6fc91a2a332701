// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DeleteTopicsRequest {
    const API: Api = Api::DeleteTopics;
    type Response = DeleteTopicsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteTopicsRequest {
    pub topics: Vec<DeleteTopicState>,
    pub topic_names: Vec<String>,
    pub timeout_ms: i32,
}

impl Wire for DeleteTopicsRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 6 {
            w.put(&self.topics);
        }
        if w.version <= 5 {
            w.put(&self.topic_names);
        }
        w.put(&self.timeout_ms);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 6 {
            it.topics = r.get()?;
        }
        if r.version <= 5 {
            it.topic_names = r.get()?;
        }
        it.timeout_ms = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteTopicState {
    pub name: Option<String>,
    pub topic_id: Uuid,
}

impl Wire for DeleteTopicState {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 6 {
            w.put(&self.name);
        }
        if w.version >= 6 {
            w.put(&self.topic_id);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 6 {
            it.name = r.get()?;
        }
        if r.version >= 6 {
            it.topic_id = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteTopicsResponse {
    pub throttle_time_ms: i32,
    pub responses: Vec<DeletableTopicResult>,
}

impl Wire for DeleteTopicsResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.responses);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        it.responses = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeletableTopicResult {
    pub name: Option<String>,
    pub topic_id: Uuid,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
}

impl Default for DeletableTopicResult {
    fn default() -> Self {
        Self {
            name: Some(Default::default()),
            topic_id: Default::default(),
            error_code: Default::default(),
            error_message: Default::default(),
        }
    }
}

impl Wire for DeletableTopicResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        if w.version >= 6 {
            w.put(&self.topic_id);
        }
        w.put(&self.error_code);
        if w.version >= 5 {
            w.put(&self.error_message);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        if r.version >= 6 {
            it.topic_id = r.get()?;
        }
        it.error_code = r.get()?;
        if r.version >= 5 {
            it.error_message = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
