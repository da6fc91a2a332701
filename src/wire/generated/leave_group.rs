// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for LeaveGroupRequest {
    const API: Api = Api::LeaveGroup;
    type Response = LeaveGroupResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LeaveGroupRequest {
    pub group_id: String,
    pub member_id: String,
    pub members: Vec<MemberIdentity>,
}

impl Wire for LeaveGroupRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        if w.version <= 2 {
            w.put(&self.member_id);
        }
        if w.version >= 3 {
            w.put(&self.members);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        if r.version <= 2 {
            it.member_id = r.get()?;
        }
        if r.version >= 3 {
            it.members = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemberIdentity {
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub reason: Option<String>,
}

impl Wire for MemberIdentity {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.member_id);
        }
        if w.version >= 3 {
            w.put(&self.group_instance_id);
        }
        if w.version >= 5 {
            w.put(&self.reason);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.member_id = r.get()?;
        }
        if r.version >= 3 {
            it.group_instance_id = r.get()?;
        }
        if r.version >= 5 {
            it.reason = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LeaveGroupResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub members: Vec<MemberResponse>,
}

impl Wire for LeaveGroupResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.error_code);
        if w.version >= 3 {
            w.put(&self.members);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        it.error_code = r.get()?;
        if r.version >= 3 {
            it.members = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberResponse {
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub error_code: ErrorCode,
}

impl Default for MemberResponse {
    fn default() -> Self {
        Self {
            member_id: Default::default(),
            group_instance_id: Some(Default::default()),
            error_code: Default::default(),
        }
    }
}

impl Wire for MemberResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.member_id);
        }
        if w.version >= 3 {
            w.put(&self.group_instance_id);
        }
        if w.version >= 3 {
            w.put(&self.error_code);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.member_id = r.get()?;
        }
        if r.version >= 3 {
            it.group_instance_id = r.get()?;
        }
        if r.version >= 3 {
            it.error_code = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
