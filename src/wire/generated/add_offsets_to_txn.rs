// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for AddOffsetsToTxnRequest {
    const API: Api = Api::AddOffsetsToTxn;
    type Response = AddOffsetsToTxnResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddOffsetsToTxnRequest {
    pub transactional_id: String,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub group_id: String,
}

impl Wire for AddOffsetsToTxnRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.transactional_id);
        w.put(&self.producer_id);
        w.put(&self.producer_epoch);
        w.put(&self.group_id);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.transactional_id = r.get()?;
        it.producer_id = r.get()?;
        it.producer_epoch = r.get()?;
        it.group_id = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddOffsetsToTxnResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
}

impl Wire for AddOffsetsToTxnResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
