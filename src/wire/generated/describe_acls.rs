// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DescribeAclsRequest {
    const API: Api = Api::DescribeAcls;
    type Response = DescribeAclsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeAclsRequest {
    pub resource_type_filter: i8,
    pub resource_name_filter: Option<String>,
    pub pattern_type_filter: i8,
    pub principal_filter: Option<String>,
    pub host_filter: Option<String>,
    pub operation: i8,
    pub permission_type: i8,
}

impl Default for DescribeAclsRequest {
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

impl Wire for DescribeAclsRequest {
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

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeAclsResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub resources: Vec<DescribeAclsResource>,
}

impl Default for DescribeAclsResponse {
    fn default() -> Self {
        Self {
            throttle_time_ms: Default::default(),
            error_code: Default::default(),
            error_message: Some(Default::default()),
            resources: Default::default(),
        }
    }
}

impl Wire for DescribeAclsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.resources);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.resources = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeAclsResource {
    pub resource_type: i8,
    pub resource_name: String,
    pub pattern_type: i8,
    pub acls: Vec<AclDescription>,
}

impl Default for DescribeAclsResource {
    fn default() -> Self {
        Self {
            resource_type: Default::default(),
            resource_name: Default::default(),
            pattern_type: 3,
            acls: Default::default(),
        }
    }
}

impl Wire for DescribeAclsResource {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.resource_type);
        w.put(&self.resource_name);
        if w.version >= 1 {
            w.put(&self.pattern_type);
        }
        w.put(&self.acls);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.resource_type = r.get()?;
        it.resource_name = r.get()?;
        if r.version >= 1 {
            it.pattern_type = r.get()?;
        }
        it.acls = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AclDescription {
    pub principal: String,
    pub host: String,
    pub operation: i8,
    pub permission_type: i8,
}

impl Wire for AclDescription {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.principal);
        w.put(&self.host);
        w.put(&self.operation);
        w.put(&self.permission_type);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.principal = r.get()?;
        it.host = r.get()?;
        it.operation = r.get()?;
        it.permission_type = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
