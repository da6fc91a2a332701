// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for HeartbeatRequest {
    const API: Api = Api::Heartbeat;
    type Response = HeartbeatResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeartbeatRequest {
    pub group_id: String,
    pub generation_id: i32,
    pub member_id: String,
    pub group_instance_id: Option<String>,
}

impl Wire for HeartbeatRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.generation_id);
        w.put(&self.member_id);
        if w.version >= 3 {
            w.put(&self.group_instance_id);
        }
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
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeartbeatResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
}

impl Wire for HeartbeatResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.error_code);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        it.error_code = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
