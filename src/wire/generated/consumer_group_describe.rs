// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ConsumerGroupDescribeRequest {
    const API: Api = Api::ConsumerGroupDescribe;
    type Response = ConsumerGroupDescribeResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConsumerGroupDescribeRequest {
    pub group_ids: Vec<String>,
    pub include_authorized_operations: bool,
}

impl Wire for ConsumerGroupDescribeRequest {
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
pub struct ConsumerGroupDescribeResponse {
    pub throttle_time_ms: i32,
    pub groups: Vec<DescribedGroup>,
}

impl Wire for ConsumerGroupDescribeResponse {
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

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub member_id: String,
    pub instance_id: Option<String>,
    pub rack_id: Option<String>,
    pub member_epoch: i32,
    pub client_id: String,
    pub client_host: String,
    pub subscribed_topic_names: Vec<String>,
    pub subscribed_topic_regex: Option<String>,
    pub assignment: ConsumerGroupDescribeResponseAssignment,
    pub target_assignment: ConsumerGroupDescribeResponseAssignment,
    pub member_type: i8,
}

impl Default for Member {
    fn default() -> Self {
        Self {
            member_id: Default::default(),
            instance_id: Default::default(),
            rack_id: Default::default(),
            member_epoch: Default::default(),
            client_id: Default::default(),
            client_host: Default::default(),
            subscribed_topic_names: Default::default(),
            subscribed_topic_regex: Default::default(),
            assignment: Default::default(),
            target_assignment: Default::default(),
            member_type: -1,
        }
    }
}

impl Wire for Member {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.member_id);
        w.put(&self.instance_id);
        w.put(&self.rack_id);
        w.put(&self.member_epoch);
        w.put(&self.client_id);
        w.put(&self.client_host);
        w.put(&self.subscribed_topic_names);
        w.put(&self.subscribed_topic_regex);
        w.put(&self.assignment);
        w.put(&self.target_assignment);
        if w.version >= 1 {
            w.put(&self.member_type);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.member_id = r.get()?;
        it.instance_id = r.get()?;
        it.rack_id = r.get()?;
        it.member_epoch = r.get()?;
        it.client_id = r.get()?;
        it.client_host = r.get()?;
        it.subscribed_topic_names = r.get()?;
        it.subscribed_topic_regex = r.get()?;
        it.assignment = r.get()?;
        it.target_assignment = r.get()?;
        if r.version >= 1 {
            it.member_type = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConsumerGroupDescribeResponseAssignment {
    pub topic_partitions: Vec<ConsumerGroupDescribeResponseTopicPartitions>,
}

impl Wire for ConsumerGroupDescribeResponseAssignment {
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
pub struct ConsumerGroupDescribeResponseTopicPartitions {
    pub topic_id: Uuid,
    pub topic_name: String,
    pub partitions: Vec<i32>,
}

impl Wire for ConsumerGroupDescribeResponseTopicPartitions {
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
