// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for JoinGroupRequest {
    const API: Api = Api::JoinGroup;
    type Response = JoinGroupResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JoinGroupRequest {
    pub group_id: String,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub protocol_type: String,
    pub protocols: Vec<JoinGroupRequestProtocol>,
    pub reason: Option<String>,
}

impl Default for JoinGroupRequest {
    fn default() -> Self {
        Self {
            group_id: Default::default(),
            session_timeout_ms: Default::default(),
            rebalance_timeout_ms: -1,
            member_id: Default::default(),
            group_instance_id: Default::default(),
            protocol_type: Default::default(),
            protocols: Default::default(),
            reason: Default::default(),
        }
    }
}

impl Wire for JoinGroupRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.session_timeout_ms);
        if w.version >= 1 {
            w.put(&self.rebalance_timeout_ms);
        }
        w.put(&self.member_id);
        if w.version >= 5 {
            w.put(&self.group_instance_id);
        }
        w.put(&self.protocol_type);
        w.put(&self.protocols);
        if w.version >= 8 {
            w.put(&self.reason);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.session_timeout_ms = r.get()?;
        if r.version >= 1 {
            it.rebalance_timeout_ms = r.get()?;
        }
        it.member_id = r.get()?;
        if r.version >= 5 {
            it.group_instance_id = r.get()?;
        }
        it.protocol_type = r.get()?;
        it.protocols = r.get()?;
        if r.version >= 8 {
            it.reason = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JoinGroupRequestProtocol {
    pub name: String,
    pub metadata: Bytes,
}

impl Wire for JoinGroupRequestProtocol {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.metadata);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.metadata = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JoinGroupResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub generation_id: i32,
    pub protocol_type: Option<String>,
    pub protocol_name: Option<String>,
    pub leader: String,
    pub skip_assignment: bool,
    pub member_id: String,
    pub members: Vec<JoinGroupResponseMember>,
}

impl Default for JoinGroupResponse {
    fn default() -> Self {
        Self {
            throttle_time_ms: Default::default(),
            error_code: Default::default(),
            generation_id: -1,
            protocol_type: Default::default(),
            protocol_name: Some(Default::default()),
            leader: Default::default(),
            skip_assignment: Default::default(),
            member_id: Default::default(),
            members: Default::default(),
        }
    }
}

impl Wire for JoinGroupResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 2 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.error_code);
        w.put(&self.generation_id);
        if w.version >= 7 {
            w.put(&self.protocol_type);
        }
        w.put(&self.protocol_name);
        w.put(&self.leader);
        if w.version >= 9 {
            w.put(&self.skip_assignment);
        }
        w.put(&self.member_id);
        w.put(&self.members);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 2 {
            it.throttle_time_ms = r.get()?;
        }
        it.error_code = r.get()?;
        it.generation_id = r.get()?;
        if r.version >= 7 {
            it.protocol_type = r.get()?;
        }
        it.protocol_name = r.get()?;
        it.leader = r.get()?;
        if r.version >= 9 {
            it.skip_assignment = r.get()?;
        }
        it.member_id = r.get()?;
        it.members = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JoinGroupResponseMember {
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub metadata: Bytes,
}

impl Wire for JoinGroupResponseMember {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.member_id);
        if w.version >= 5 {
            w.put(&self.group_instance_id);
        }
        w.put(&self.metadata);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.member_id = r.get()?;
        if r.version >= 5 {
            it.group_instance_id = r.get()?;
        }
        it.metadata = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
