// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for WriteTxnMarkersRequest {
    const API: Api = Api::WriteTxnMarkers;
    type Response = WriteTxnMarkersResponse;

    fn throttle_time_ms(_: &Self::Response) -> i32 {
        0
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WriteTxnMarkersRequest {
    pub markers: Vec<WritableTxnMarker>,
}

impl Wire for WriteTxnMarkersRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.markers);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.markers = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WritableTxnMarker {
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub transaction_result: bool,
    pub topics: Vec<WritableTxnMarkerTopic>,
    pub coordinator_epoch: i32,
    pub transaction_version: i8,
}

impl Wire for WritableTxnMarker {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.producer_id);
        w.put(&self.producer_epoch);
        w.put(&self.transaction_result);
        w.put(&self.topics);
        w.put(&self.coordinator_epoch);
        if w.version >= 2 {
            w.put(&self.transaction_version);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.producer_id = r.get()?;
        it.producer_epoch = r.get()?;
        it.transaction_result = r.get()?;
        it.topics = r.get()?;
        it.coordinator_epoch = r.get()?;
        if r.version >= 2 {
            it.transaction_version = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WritableTxnMarkerTopic {
    pub name: String,
    pub partition_indexes: Vec<i32>,
}

impl Wire for WritableTxnMarkerTopic {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.partition_indexes);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.partition_indexes = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WriteTxnMarkersResponse {
    pub markers: Vec<WritableTxnMarkerResult>,
}

impl Wire for WriteTxnMarkersResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.markers);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.markers = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WritableTxnMarkerResult {
    pub producer_id: i64,
    pub topics: Vec<WritableTxnMarkerTopicResult>,
}

impl Wire for WritableTxnMarkerResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.producer_id);
        w.put(&self.topics);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.producer_id = r.get()?;
        it.topics = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WritableTxnMarkerTopicResult {
    pub name: String,
    pub partitions: Vec<WritableTxnMarkerPartitionResult>,
}

impl Wire for WritableTxnMarkerTopicResult {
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
pub struct WritableTxnMarkerPartitionResult {
    pub partition_index: i32,
    pub error_code: ErrorCode,
}

impl Wire for WritableTxnMarkerPartitionResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.partition_index);
        w.put(&self.error_code);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.partition_index = r.get()?;
        it.error_code = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
