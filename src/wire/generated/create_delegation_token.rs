// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for CreateDelegationTokenRequest {
    const API: Api = Api::CreateDelegationToken;
    type Response = CreateDelegationTokenResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateDelegationTokenRequest {
    pub owner_principal_type: Option<String>,
    pub owner_principal_name: Option<String>,
    pub renewers: Vec<CreatableRenewers>,
    pub max_lifetime_ms: i64,
}

impl Default for CreateDelegationTokenRequest {
    fn default() -> Self {
        Self {
            owner_principal_type: Some(Default::default()),
            owner_principal_name: Some(Default::default()),
            renewers: Default::default(),
            max_lifetime_ms: Default::default(),
        }
    }
}

impl Wire for CreateDelegationTokenRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.owner_principal_type);
        }
        if w.version >= 3 {
            w.put(&self.owner_principal_name);
        }
        w.put(&self.renewers);
        w.put(&self.max_lifetime_ms);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.owner_principal_type = r.get()?;
        }
        if r.version >= 3 {
            it.owner_principal_name = r.get()?;
        }
        it.renewers = r.get()?;
        it.max_lifetime_ms = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreatableRenewers {
    pub principal_type: String,
    pub principal_name: String,
}

impl Wire for CreatableRenewers {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.principal_type);
        w.put(&self.principal_name);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.principal_type = r.get()?;
        it.principal_name = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreateDelegationTokenResponse {
    pub error_code: ErrorCode,
    pub principal_type: String,
    pub principal_name: String,
    pub token_requester_principal_type: String,
    pub token_requester_principal_name: String,
    pub issue_timestamp_ms: i64,
    pub expiry_timestamp_ms: i64,
    pub max_timestamp_ms: i64,
    pub token_id: String,
    pub hmac: Bytes,
    pub throttle_time_ms: i32,
}

impl Wire for CreateDelegationTokenResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.principal_type);
        w.put(&self.principal_name);
        if w.version >= 3 {
            w.put(&self.token_requester_principal_type);
        }
        if w.version >= 3 {
            w.put(&self.token_requester_principal_name);
        }
        w.put(&self.issue_timestamp_ms);
        w.put(&self.expiry_timestamp_ms);
        w.put(&self.max_timestamp_ms);
        w.put(&self.token_id);
        w.put(&self.hmac);
        w.put(&self.throttle_time_ms);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.principal_type = r.get()?;
        it.principal_name = r.get()?;
        if r.version >= 3 {
            it.token_requester_principal_type = r.get()?;
        }
        if r.version >= 3 {
            it.token_requester_principal_name = r.get()?;
        }
        it.issue_timestamp_ms = r.get()?;
        it.expiry_timestamp_ms = r.get()?;
        it.max_timestamp_ms = r.get()?;
        it.token_id = r.get()?;
        it.hmac = r.get()?;
        it.throttle_time_ms = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
