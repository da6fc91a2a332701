// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ListTransactionsRequest {
    const API: Api = Api::ListTransactions;
    type Response = ListTransactionsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListTransactionsRequest {
    pub state_filters: Vec<String>,
    pub producer_id_filters: Vec<i64>,
    pub duration_filter: i64,
    pub transactional_id_pattern: Option<String>,
}

impl Default for ListTransactionsRequest {
    fn default() -> Self {
        Self {
            state_filters: Default::default(),
            producer_id_filters: Default::default(),
            duration_filter: -1,
            transactional_id_pattern: Default::default(),
        }
    }
}

impl Wire for ListTransactionsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.state_filters);
        w.put(&self.producer_id_filters);
        if w.version >= 1 {
            w.put(&self.duration_filter);
        }
        if w.version >= 2 {
            w.put(&self.transactional_id_pattern);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.state_filters = r.get()?;
        it.producer_id_filters = r.get()?;
        if r.version >= 1 {
            it.duration_filter = r.get()?;
        }
        if r.version >= 2 {
            it.transactional_id_pattern = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListTransactionsResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub unknown_state_filters: Vec<String>,
    pub transaction_states: Vec<TransactionState>,
}

impl Wire for ListTransactionsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.error_code);
        w.put(&self.unknown_state_filters);
        w.put(&self.transaction_states);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.error_code = r.get()?;
        it.unknown_state_filters = r.get()?;
        it.transaction_states = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TransactionState {
    pub transactional_id: String,
    pub producer_id: i64,
    pub transaction_state: String,
}

impl Wire for TransactionState {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.transactional_id);
        w.put(&self.producer_id);
        w.put(&self.transaction_state);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.transactional_id = r.get()?;
        it.producer_id = r.get()?;
        it.transaction_state = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
