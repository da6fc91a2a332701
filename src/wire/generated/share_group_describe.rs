// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ShareGroupDescribeRequest {
    const API: Api = Api::ShareGroupDescribe;
    type Response = ShareGroupDescribeResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareGroupDescribeRequest {
    pub group_ids: Vec<String>,
    pub include_authorized_operations: bool,
}

impl Wire for ShareGroupDescribeRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_ids);
        w.put(&self.include_authorized_operations);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_ids = r.get()?;
        it.include_authorized_operations = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareGroupDescribeResponse {
    pub throttle_time_ms: i32,
    pub groups: Vec<DescribedGroup>,
}

impl Wire for ShareGroupDescribeResponse {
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
    pub assignor_name: String,
    pub members: Vec<Member>,
    pub authorized_operations: i32,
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
            assignor_name: Default::default(),
            members: Default::default(),
            authorized_operations: -2147483648,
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
        w.put(&self.assignor_name);
        w.put(&self.members);
        w.put(&self.authorized_operations);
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
        it.assignor_name = r.get()?;
        it.members = r.get()?;
        it.authorized_operations = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    pub member_id: String,
    pub rack_id: Option<String>,
    pub member_epoch: i32,
    pub client_id: String,
    pub client_host: String,
    pub subscribed_topic_names: Vec<String>,
    pub assignment: ShareGroupDescribeResponseAssignment,
}

impl Wire for Member {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.member_id);
        w.put(&self.rack_id);
        w.put(&self.member_epoch);
        w.put(&self.client_id);
        w.put(&self.client_host);
        w.put(&self.subscribed_topic_names);
        w.put(&self.assignment);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.member_id = r.get()?;
        it.rack_id = r.get()?;
        it.member_epoch = r.get()?;
        it.client_id = r.get()?;
        it.client_host = r.get()?;
        it.subscribed_topic_names = r.get()?;
        it.assignment = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareGroupDescribeResponseAssignment {
    pub topic_partitions: Vec<ShareGroupDescribeResponseTopicPartitions>,
}

impl Wire for ShareGroupDescribeResponseAssignment {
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
pub struct ShareGroupDescribeResponseTopicPartitions {
    pub topic_id: Uuid,
    pub topic_name: String,
    pub partitions: Vec<i32>,
}

impl Wire for ShareGroupDescribeResponseTopicPartitions {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.topic_id);
        w.put(&self.topic_name);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.topic_id = r.get()?;
        it.topic_name = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
