// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DescribeDelegationTokenRequest {
    const API: Api = Api::DescribeDelegationToken;
    type Response = DescribeDelegationTokenResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeDelegationTokenRequest {
    pub owners: Option<Vec<DescribeDelegationTokenOwner>>,
}

impl Default for DescribeDelegationTokenRequest {
    fn default() -> Self {
        Self { owners: Some(Default::default()) }
    }
}

impl Wire for DescribeDelegationTokenRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.owners);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.owners = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeDelegationTokenOwner {
    pub principal_type: String,
    pub principal_name: String,
}

impl Wire for DescribeDelegationTokenOwner {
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
pub struct DescribeDelegationTokenResponse {
    pub error_code: ErrorCode,
    pub tokens: Vec<DescribedDelegationToken>,
    pub throttle_time_ms: i32,
}

impl Wire for DescribeDelegationTokenResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.tokens);
        w.put(&self.throttle_time_ms);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.tokens = r.get()?;
        it.throttle_time_ms = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribedDelegationToken {
    pub principal_type: String,
    pub principal_name: String,
    pub token_requester_principal_type: String,
    pub token_requester_principal_name: String,
    pub issue_timestamp: i64,
    pub expiry_timestamp: i64,
    pub max_timestamp: i64,
    pub token_id: String,
    pub hmac: Bytes,
    pub renewers: Vec<DescribedDelegationTokenRenewer>,
}

impl Wire for DescribedDelegationToken {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.principal_type);
        w.put(&self.principal_name);
        if w.version >= 3 {
            w.put(&self.token_requester_principal_type);
        }
        if w.version >= 3 {
            w.put(&self.token_requester_principal_name);
        }
        w.put(&self.issue_timestamp);
        w.put(&self.expiry_timestamp);
        w.put(&self.max_timestamp);
        w.put(&self.token_id);
        w.put(&self.hmac);
        w.put(&self.renewers);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.principal_type = r.get()?;
        it.principal_name = r.get()?;
        if r.version >= 3 {
            it.token_requester_principal_type = r.get()?;
        }
        if r.version >= 3 {
            it.token_requester_principal_name = r.get()?;
        }
        it.issue_timestamp = r.get()?;
        it.expiry_timestamp = r.get()?;
        it.max_timestamp = r.get()?;
        it.token_id = r.get()?;
        it.hmac = r.get()?;
        it.renewers = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribedDelegationTokenRenewer {
    pub principal_type: String,
    pub principal_name: String,
}

impl Wire for DescribedDelegationTokenRenewer {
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
