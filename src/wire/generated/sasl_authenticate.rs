// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for SaslAuthenticateRequest {
    const API: Api = Api::SaslAuthenticate;
    type Response = SaslAuthenticateResponse;

    fn throttle_time_ms(_: &Self::Response) -> i32 {
        0
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SaslAuthenticateRequest {
    pub auth_bytes: Bytes,
}

impl Wire for SaslAuthenticateRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.auth_bytes);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.auth_bytes = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SaslAuthenticateResponse {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub auth_bytes: Bytes,
    pub session_lifetime_ms: i64,
}

impl Default for SaslAuthenticateResponse {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Some(Default::default()),
            auth_bytes: Default::default(),
            session_lifetime_ms: Default::default(),
        }
    }
}

impl Wire for SaslAuthenticateResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.auth_bytes);
        if w.version >= 1 {
            w.put(&self.session_lifetime_ms);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.auth_bytes = r.get()?;
        if r.version >= 1 {
            it.session_lifetime_ms = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
