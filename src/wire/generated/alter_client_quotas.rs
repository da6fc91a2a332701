// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for AlterClientQuotasRequest {
    const API: Api = Api::AlterClientQuotas;
    type Response = AlterClientQuotasResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AlterClientQuotasRequest {
    pub entries: Vec<EntryData>,
    pub validate_only: bool,
}

impl Wire for AlterClientQuotasRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.entries);
        w.put(&self.validate_only);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.entries = r.get()?;
        it.validate_only = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EntryData {
    pub entity: Vec<EntityData>,
    pub ops: Vec<OpData>,
}

impl Wire for EntryData {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.entity);
        w.put(&self.ops);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.entity = r.get()?;
        it.ops = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EntityData {
    pub entity_type: String,
    pub entity_name: Option<String>,
}

impl Default for EntityData {
    fn default() -> Self {
        Self { entity_type: Default::default(), entity_name: Some(Default::default()) }
    }
}

impl Wire for EntityData {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.entity_type);
        w.put(&self.entity_name);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.entity_type = r.get()?;
        it.entity_name = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OpData {
    pub key: String,
    pub value: f64,
    pub remove: bool,
}

impl Wire for OpData {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.key);
        w.put(&self.value);
        w.put(&self.remove);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.key = r.get()?;
        it.value = r.get()?;
        it.remove = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AlterClientQuotasResponse {
    pub throttle_time_ms: i32,
    pub entries: Vec<EntryDataResult>,
}

impl Wire for AlterClientQuotasResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.entries);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.entries = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EntryDataResult {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub entity: Vec<EntityDataResult>,
}

impl Default for EntryDataResult {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Some(Default::default()),
            entity: Default::default(),
        }
    }
}

impl Wire for EntryDataResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.entity);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.entity = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct EntityDataResult {
    pub entity_type: String,
    pub entity_name: Option<String>,
}

impl Default for EntityDataResult {
    fn default() -> Self {
        Self { entity_type: Default::default(), entity_name: Some(Default::default()) }
    }
}

impl Wire for EntityDataResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.entity_type);
        w.put(&self.entity_name);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.entity_type = r.get()?;
        it.entity_name = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
