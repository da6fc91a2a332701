// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DeleteGroupsRequest {
    const API: Api = Api::DeleteGroups;
    type Response = DeleteGroupsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteGroupsRequest {
    pub groups_names: Vec<String>,
}

impl Wire for DeleteGroupsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.groups_names);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.groups_names = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteGroupsResponse {
    pub throttle_time_ms: i32,
    pub results: Vec<DeletableGroupResult>,
}

impl Wire for DeleteGroupsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.results);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.results = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeletableGroupResult {
    pub group_id: String,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
}

impl Wire for DeletableGroupResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.group_id);
        w.put(&self.error_code);
        if w.version >= 3 {
            w.put(&self.error_message);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.group_id = r.get()?;
        it.error_code = r.get()?;
        if r.version >= 3 {
            it.error_message = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
