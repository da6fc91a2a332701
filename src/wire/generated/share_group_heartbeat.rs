// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ShareGroupHeartbeatRequest {
    const API: Api = Api::ShareGroupHeartbeat;
    type Response = ShareGroupHeartbeatResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareGroupHeartbeatRequest {
    pub group_id: String,
    pub member_id: String,
    pub member_epoch: i32,
    pub rack_id: Option<String>,
    pub subscribed_topic_names: Option<Vec<String>>,
}

impl Wire for ShareGroupHeartbeatRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.member_id);
        w.put(&self.member_epoch);
        w.put(&self.rack_id);
        w.put(&self.subscribed_topic_names);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.member_id = r.get()?;
        it.member_epoch = r.get()?;
        it.rack_id = r.get()?;
        it.subscribed_topic_names = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareGroupHeartbeatResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub member_id: Option<String>,
    pub member_epoch: i32,
    pub heartbeat_interval_ms: i32,
    pub assignment: Option<Assignment>,
}

impl Wire for ShareGroupHeartbeatResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.member_id);
        w.put(&self.member_epoch);
        w.put(&self.heartbeat_interval_ms);
        w.put(&self.assignment);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.member_id = r.get()?;
        it.member_epoch = r.get()?;
        it.heartbeat_interval_ms = r.get()?;
        it.assignment = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assignment {
    pub topic_partitions: Vec<ShareGroupHeartbeatResponseTopicPartitions>,
}

impl Wire for Assignment {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareGroupHeartbeatResponseTopicPartitions {
    pub topic_id: Uuid,
    pub partitions: Vec<i32>,
}

impl Wire for ShareGroupHeartbeatResponseTopicPartitions {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_id);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_id = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

nullable!(Assignment);
