// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for SaslHandshakeRequest {
    const API: Api = Api::SaslHandshake;
    type Response = SaslHandshakeResponse;

    fn throttle_time_ms(_: &Self::Response) -> i32 {
        0
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SaslHandshakeRequest {
    pub mechanism: String,
}

impl Wire for SaslHandshakeRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.mechanism);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.mechanism = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SaslHandshakeResponse {
    pub error_code: ErrorCode,
    pub mechanisms: Vec<String>,
}

impl Wire for SaslHandshakeResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.mechanisms);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.mechanisms = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
