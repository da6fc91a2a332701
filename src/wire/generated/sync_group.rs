// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for SyncGroupRequest {
    const API: Api = Api::SyncGroup;
    type Response = SyncGroupResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncGroupRequest {
    pub group_id: String,
    pub generation_id: i32,
    pub member_id: String,
    pub group_instance_id: Option<String>,
    pub protocol_type: Option<String>,
    pub protocol_name: Option<String>,
    pub assignments: Vec<SyncGroupRequestAssignment>,
}

impl Wire for SyncGroupRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.generation_id);
        w.put(&self.member_id);
        if w.version >= 3 {
            w.put(&self.group_instance_id);
        }
        if w.version >= 5 {
            w.put(&self.protocol_type);
        }
        if w.version >= 5 {
            w.put(&self.protocol_name);
        }
        w.put(&self.assignments);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.generation_id = r.get()?;
        it.member_id = r.get()?;
        if r.version >= 3 {
            it.group_instance_id = r.get()?;
        }
        if r.version >= 5 {
            it.protocol_type = r.get()?;
        }
        if r.version >= 5 {
            it.protocol_name = r.get()?;
        }
        it.assignments = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncGroupRequestAssignment {
    pub member_id: String,
    pub assignment: Bytes,
}

impl Wire for SyncGroupRequestAssignment {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.member_id);
        w.put(&self.assignment);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.member_id = r.get()?;
        it.assignment = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncGroupResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub protocol_type: Option<String>,
    pub protocol_name: Option<String>,
    pub assignment: Bytes,
}

impl Wire for SyncGroupResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.error_code);
        if w.version >= 5 {
            w.put(&self.protocol_type);
        }
        if w.version >= 5 {
            w.put(&self.protocol_name);
        }
        w.put(&self.assignment);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        it.error_code = r.get()?;
        if r.version >= 5 {
            it.protocol_type = r.get()?;
        }
        if r.version >= 5 {
            it.protocol_name = r.get()?;
        }
        it.assignment = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
