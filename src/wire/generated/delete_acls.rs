// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DeleteAclsRequest {
    const API: Api = Api::DeleteAcls;
    type Response = DeleteAclsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteAclsRequest {
    pub filters: Vec<DeleteAclsFilter>,
}

impl Wire for DeleteAclsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.filters);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.filters = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeleteAclsFilter {
    pub resource_type_filter: i8,
    pub resource_name_filter: Option<String>,
    pub pattern_type_filter: i8,
    pub principal_filter: Option<String>,
    pub host_filter: Option<String>,
    pub operation: i8,
    pub permission_type: i8,
}

impl Default for DeleteAclsFilter {
    fn default() -> Self {
        Self {
            resource_type_filter: Default::default(),
            resource_name_filter: Some(Default::default()),
            pattern_type_filter: 3,
            principal_filter: Some(Default::default()),
            host_filter: Some(Default::default()),
            operation: Default::default(),
            permission_type: Default::default(),
        }
    }
}

impl Wire for DeleteAclsFilter {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.resource_type_filter);
        w.put(&self.resource_name_filter);
        if w.version >= 1 {
            w.put(&self.pattern_type_filter);
        }
        w.put(&self.principal_filter);
        w.put(&self.host_filter);
        w.put(&self.operation);
        w.put(&self.permission_type);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.resource_type_filter = r.get()?;
        it.resource_name_filter = r.get()?;
        if r.version >= 1 {
            it.pattern_type_filter = r.get()?;
        }
        it.principal_filter = r.get()?;
        it.host_filter = r.get()?;
        it.operation = r.get()?;
        it.permission_type = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteAclsResponse {
    pub throttle_time_ms: i32,
    pub filter_results: Vec<DeleteAclsFilterResult>,
}

impl Wire for DeleteAclsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.filter_results);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.filter_results = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeleteAclsFilterResult {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub matching_acls: Vec<DeleteAclsMatchingAcl>,
}

impl Default for DeleteAclsFilterResult {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Some(Default::default()),
            matching_acls: Default::default(),
        }
    }
}

impl Wire for DeleteAclsFilterResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.matching_acls);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.matching_acls = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeleteAclsMatchingAcl {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub resource_type: i8,
    pub resource_name: String,
    pub pattern_type: i8,
    pub principal: String,
    pub host: String,
    pub operation: i8,
    pub permission_type: i8,
}

impl Default for DeleteAclsMatchingAcl {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Some(Default::default()),
            resource_type: Default::default(),
            resource_name: Default::default(),
            pattern_type: 3,
            principal: Default::default(),
            host: Default::default(),
            operation: Default::default(),
            permission_type: Default::default(),
        }
    }
}

impl Wire for DeleteAclsMatchingAcl {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.resource_type);
        w.put(&self.resource_name);
        if w.version >= 1 {
            w.put(&self.pattern_type);
        }
        w.put(&self.principal);
        w.put(&self.host);
        w.put(&self.operation);
        w.put(&self.permission_type);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.resource_type = r.get()?;
        it.resource_name = r.get()?;
        if r.version >= 1 {
            it.pattern_type = r.get()?;
        }
        it.principal = r.get()?;
        it.host = r.get()?;
        it.operation = r.get()?;
        it.permission_type = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
