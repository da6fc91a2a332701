// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ExpireDelegationTokenRequest {
    const API: Api = Api::ExpireDelegationToken;
    type Response = ExpireDelegationTokenResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExpireDelegationTokenRequest {
    pub hmac: Bytes,
    pub expiry_time_period_ms: i64,
}

impl Wire for ExpireDelegationTokenRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.hmac);
        w.put(&self.expiry_time_period_ms);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.hmac = r.get()?;
        it.expiry_time_period_ms = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExpireDelegationTokenResponse {
    pub error_code: ErrorCode,
    pub expiry_timestamp_ms: i64,
    pub throttle_time_ms: i32,
}

impl Wire for ExpireDelegationTokenResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.expiry_timestamp_ms);
        w.put(&self.throttle_time_ms);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.expiry_timestamp_ms = r.get()?;
        it.throttle_time_ms = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
