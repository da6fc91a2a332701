// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for EndTxnRequest {
    const API: Api = Api::EndTxn;
    type Response = EndTxnResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EndTxnRequest {
    pub transactional_id: String,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub committed: bool,
}

impl Wire for EndTxnRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.transactional_id);
        w.put(&self.producer_id);
        w.put(&self.producer_epoch);
        w.put(&self.committed);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.transactional_id = r.get()?;
        it.producer_id = r.get()?;
        it.producer_epoch = r.get()?;
        it.committed = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EndTxnResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub producer_id: i64,
    pub producer_epoch: i16,
}

impl Default for EndTxnResponse {
    fn default() -> Self {
        Self {
            throttle_time_ms: Default::default(),
            error_code: Default::default(),
            producer_id: -1,
            producer_epoch: -1,
        }
    }
}

impl Wire for EndTxnResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        if w.version >= 5 {
            w.put(&self.producer_id);
        }
        if w.version >= 5 {
            w.put(&self.producer_epoch);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        if r.version >= 5 {
            it.producer_id = r.get()?;
        }
        if r.version >= 5 {
            it.producer_epoch = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
