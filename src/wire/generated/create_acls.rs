// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for CreateAclsRequest {
    const API: Api = Api::CreateAcls;
    type Response = CreateAclsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreateAclsRequest {
    pub creations: Vec<AclCreation>,
}

impl Wire for CreateAclsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.creations);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.creations = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct AclCreation {
    pub resource_type: i8,
    pub resource_name: String,
    pub resource_pattern_type: i8,
    pub principal: String,
    pub host: String,
    pub operation: i8,
    pub permission_type: i8,
}

impl Default for AclCreation {
    fn default() -> Self {
        Self {
            resource_type: Default::default(),
            resource_name: Default::default(),
            resource_pattern_type: 3,
            principal: Default::default(),
            host: Default::default(),
            operation: Default::default(),
            permission_type: Default::default(),
        }
    }
}

impl Wire for AclCreation {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.resource_type);
        w.put(&self.resource_name);
        if w.version >= 1 {
            w.put(&self.resource_pattern_type);
        }
        w.put(&self.principal);
        w.put(&self.host);
        w.put(&self.operation);
        w.put(&self.permission_type);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.resource_type = r.get()?;
        it.resource_name = r.get()?;
        if r.version >= 1 {
            it.resource_pattern_type = r.get()?;
        }
        it.principal = r.get()?;
        it.host = r.get()?;
        it.operation = r.get()?;
        it.permission_type = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreateAclsResponse {
    pub throttle_time_ms: i32,
    pub results: Vec<AclCreationResult>,
}

impl Wire for CreateAclsResponse {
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

#[derive(Clone, Debug, PartialEq)]
pub struct AclCreationResult {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
}

impl Default for AclCreationResult {
    fn default() -> Self {
        Self { error_code: Default::default(), error_message: Some(Default::default()) }
    }
}

impl Wire for AclCreationResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
