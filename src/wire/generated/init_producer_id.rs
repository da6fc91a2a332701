// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for InitProducerIdRequest {
    const API: Api = Api::InitProducerId;
    type Response = InitProducerIdResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct InitProducerIdRequest {
    pub transactional_id: Option<String>,
    pub transaction_timeout_ms: i32,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub enable2_pc: bool,
    pub keep_prepared_txn: bool,
}

impl Default for InitProducerIdRequest {
    fn default() -> Self {
        Self {
            transactional_id: Some(Default::default()),
            transaction_timeout_ms: Default::default(),
            producer_id: -1,
            producer_epoch: -1,
            enable2_pc: Default::default(),
            keep_prepared_txn: Default::default(),
        }
    }
}

impl Wire for InitProducerIdRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.transactional_id);
        w.put(&self.transaction_timeout_ms);
        if w.version >= 3 {
            w.put(&self.producer_id);
        }
        if w.version >= 3 {
            w.put(&self.producer_epoch);
        }
        if w.version >= 6 {
            w.put(&self.enable2_pc);
        }
        if w.version >= 6 {
            w.put(&self.keep_prepared_txn);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.transactional_id = r.get()?;
        it.transaction_timeout_ms = r.get()?;
        if r.version >= 3 {
            it.producer_id = r.get()?;
        }
        if r.version >= 3 {
            it.producer_epoch = r.get()?;
        }
        if r.version >= 6 {
            it.enable2_pc = r.get()?;
        }
        if r.version >= 6 {
            it.keep_prepared_txn = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct InitProducerIdResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub ongoing_txn_producer_id: i64,
    pub ongoing_txn_producer_epoch: i16,
}

impl Default for InitProducerIdResponse {
    fn default() -> Self {
        Self {
            throttle_time_ms: Default::default(),
            error_code: Default::default(),
            producer_id: -1,
            producer_epoch: Default::default(),
            ongoing_txn_producer_id: -1,
            ongoing_txn_producer_epoch: -1,
        }
    }
}

impl Wire for InitProducerIdResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        w.put(&self.producer_id);
        w.put(&self.producer_epoch);
        if w.version >= 6 {
            w.put(&self.ongoing_txn_producer_id);
        }
        if w.version >= 6 {
            w.put(&self.ongoing_txn_producer_epoch);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        it.producer_id = r.get()?;
        it.producer_epoch = r.get()?;
        if r.version >= 6 {
            it.ongoing_txn_producer_id = r.get()?;
        }
        if r.version >= 6 {
            it.ongoing_txn_producer_epoch = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
