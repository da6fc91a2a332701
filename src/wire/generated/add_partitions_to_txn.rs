// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for AddPartitionsToTxnRequest {
    const API: Api = Api::AddPartitionsToTxn;
    type Response = AddPartitionsToTxnResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddPartitionsToTxnRequest {
    pub transactions: Vec<AddPartitionsToTxnTransaction>,
    pub v3_and_below_transactional_id: String,
    pub v3_and_below_producer_id: i64,
    pub v3_and_below_producer_epoch: i16,
    pub v3_and_below_topics: Vec<AddPartitionsToTxnRequestAddPartitionsToTxnTopic>,
}

impl Wire for AddPartitionsToTxnRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 4 {
            w.put(&self.transactions);
        }
        if w.version <= 3 {
            w.put(&self.v3_and_below_transactional_id);
        }
        if w.version <= 3 {
            w.put(&self.v3_and_below_producer_id);
        }
        if w.version <= 3 {
            w.put(&self.v3_and_below_producer_epoch);
        }
        if w.version <= 3 {
            w.put(&self.v3_and_below_topics);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 4 {
            it.transactions = r.get()?;
        }
        if r.version <= 3 {
            it.v3_and_below_transactional_id = r.get()?;
        }
        if r.version <= 3 {
            it.v3_and_below_producer_id = r.get()?;
        }
        if r.version <= 3 {
            it.v3_and_below_producer_epoch = r.get()?;
        }
        if r.version <= 3 {
            it.v3_and_below_topics = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddPartitionsToTxnTransaction {
    pub transactional_id: String,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub verify_only: bool,
    pub topics: Vec<AddPartitionsToTxnRequestAddPartitionsToTxnTopic>,
}

impl Wire for AddPartitionsToTxnTransaction {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 4 {
            w.put(&self.transactional_id);
        }
        if w.version >= 4 {
            w.put(&self.producer_id);
        }
        if w.version >= 4 {
            w.put(&self.producer_epoch);
        }
        if w.version >= 4 {
            w.put(&self.verify_only);
        }
        if w.version >= 4 {
            w.put(&self.topics);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 4 {
            it.transactional_id = r.get()?;
        }
        if r.version >= 4 {
            it.producer_id = r.get()?;
        }
        if r.version >= 4 {
            it.producer_epoch = r.get()?;
        }
        if r.version >= 4 {
            it.verify_only = r.get()?;
        }
        if r.version >= 4 {
            it.topics = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddPartitionsToTxnRequestAddPartitionsToTxnTopic {
    pub name: String,
    pub partitions: Vec<i32>,
}

impl Wire for AddPartitionsToTxnRequestAddPartitionsToTxnTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.partitions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.partitions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddPartitionsToTxnResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub results_by_transaction: Vec<AddPartitionsToTxnResult>,
    pub results_by_topic_v3_and_below: Vec<AddPartitionsToTxnResponseAddPartitionsToTxnTopicResult>,
}

impl Wire for AddPartitionsToTxnResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        if w.version >= 4 {
            w.put(&self.error_code);
        }
        if w.version >= 4 {
            w.put(&self.results_by_transaction);
        }
        if w.version <= 3 {
            w.put(&self.results_by_topic_v3_and_below);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        if r.version >= 4 {
            it.error_code = r.get()?;
        }
        if r.version >= 4 {
            it.results_by_transaction = r.get()?;
        }
        if r.version <= 3 {
            it.results_by_topic_v3_and_below = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddPartitionsToTxnResult {
    pub transactional_id: String,
    pub topic_results: Vec<AddPartitionsToTxnResponseAddPartitionsToTxnTopicResult>,
}

impl Wire for AddPartitionsToTxnResult {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 4 {
            w.put(&self.transactional_id);
        }
        if w.version >= 4 {
            w.put(&self.topic_results);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 4 {
            it.transactional_id = r.get()?;
        }
        if r.version >= 4 {
            it.topic_results = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddPartitionsToTxnResponseAddPartitionsToTxnTopicResult {
    pub name: String,
    pub results_by_partition: Vec<AddPartitionsToTxnResponseAddPartitionsToTxnPartitionResult>,
}

impl Wire for AddPartitionsToTxnResponseAddPartitionsToTxnTopicResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.results_by_partition);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.results_by_partition = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddPartitionsToTxnResponseAddPartitionsToTxnPartitionResult {
    pub partition_index: i32,
    pub partition_error_code: ErrorCode,
}

impl Wire for AddPartitionsToTxnResponseAddPartitionsToTxnPartitionResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.partition_error_code);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.partition_error_code = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
