// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DescribeGroupsRequest {
    const API: Api = Api::DescribeGroups;
    type Response = DescribeGroupsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeGroupsRequest {
    pub groups: Vec<String>,
    pub include_authorized_operations: bool,
}

impl Wire for DescribeGroupsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.groups);
        if w.version >= 3 {
            w.put(&self.include_authorized_operations);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.groups = r.get()?;
        if r.version >= 3 {
            it.include_authorized_operations = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeGroupsResponse {
    pub throttle_time_ms: i32,
    pub groups: Vec<DescribedGroup>,
}

impl Wire for DescribeGroupsResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.groups);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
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
    pub protocol_type: String,
    pub protocol_data: String,
    pub members: Vec<DescribedGroupMember>,
    pub authorized_operations: i32,
}

impl Default for DescribedGroup {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Default::default(),
            group_id: Default::default(),
            group_state: Default::default(),
            protocol_type: Default::default(),
            protocol_data: Default::default(),
            members: Default::default(),
            authorized_operations: -2147483648,
        }
    }
}

impl Wire for DescribedGroup {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        if w.version >= 6 {
            w.put(&self.error_message);
        }
        w.put(&self.group_id);
        w.put(&self.group_state);
        w.put(&self.protocol_type);
        w.put(&self.protocol_data);
        w.put(&self.members);
        if w.version >= 3 {
            w.put(&self.authorized_operations);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        if r.version >= 6 {
            it.error_message = r.get()?;
        }
        it.group_id = r.get()?;
        it.group_state = r.get()?;
        it.protocol_type = r.get()?;
        it.protocol_data = r.get()?;
        it.members = r.get()?;
        if r.version >= 3 {
            it.authorized_operations = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribedGroupMember {
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub client_id: String,
    pub client_host: String,
    pub member_metadata: Bytes,
    pub member_assignment: Bytes,
}

impl Wire for DescribedGroupMember {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.member_id);
        if w.version >= 4 {
            w.put(&self.group_instance_id);
        }
        w.put(&self.client_id);
        w.put(&self.client_host);
        w.put(&self.member_metadata);
        w.put(&self.member_assignment);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.member_id = r.get()?;
        if r.version >= 4 {
            it.group_instance_id = r.get()?;
        }
        it.client_id = r.get()?;
        it.client_host = r.get()?;
        it.member_metadata = r.get()?;
        it.member_assignment = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
