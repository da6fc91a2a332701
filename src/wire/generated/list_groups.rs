// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ListGroupsRequest {
    const API: Api = Api::ListGroups;
    type Response = ListGroupsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListGroupsRequest {
    pub states_filter: Vec<String>,
    pub types_filter: Vec<String>,
}

impl Wire for ListGroupsRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 4 {
            w.put(&self.states_filter);
        }
        if w.version >= 5 {
            w.put(&self.types_filter);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 4 {
            it.states_filter = r.get()?;
        }
        if r.version >= 5 {
            it.types_filter = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListGroupsResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub groups: Vec<ListedGroup>,
}

impl Wire for ListGroupsResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        w.put(&self.error_code);
        w.put(&self.groups);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        it.error_code = r.get()?;
        it.groups = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListedGroup {
    pub group_id: String,
    pub protocol_type: String,
    pub group_state: String,
    pub group_type: String,
}

impl Wire for ListedGroup {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.protocol_type);
        if w.version >= 4 {
            w.put(&self.group_state);
        }
        if w.version >= 5 {
            w.put(&self.group_type);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.protocol_type = r.get()?;
        if r.version >= 4 {
            it.group_state = r.get()?;
        }
        if r.version >= 5 {
            it.group_type = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
