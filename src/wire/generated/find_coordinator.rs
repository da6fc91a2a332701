// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for FindCoordinatorRequest {
    const API: Api = Api::FindCoordinator;
    type Response = FindCoordinatorResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FindCoordinatorRequest {
    pub key: String,
    pub key_type: i8,
    pub coordinator_keys: Vec<String>,
}

impl Wire for FindCoordinatorRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version <= 3 {
            w.put(&self.key);
        }
        if w.version >= 1 {
            w.put(&self.key_type);
        }
        if w.version >= 4 {
            w.put(&self.coordinator_keys);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version <= 3 {
            it.key = r.get()?;
        }
        if r.version >= 1 {
            it.key_type = r.get()?;
        }
        if r.version >= 4 {
            it.coordinator_keys = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FindCoordinatorResponse {
    pub throttle_time_ms: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub node_id: i32,
    pub host: String,
    pub port: i32,
    pub coordinators: Vec<Coordinator>,
}

impl Default for FindCoordinatorResponse {
    fn default() -> Self {
        Self {
            throttle_time_ms: Default::default(),
            error_code: Default::default(),
            error_message: Some(Default::default()),
            node_id: Default::default(),
            host: Default::default(),
            port: Default::default(),
            coordinators: Default::default(),
        }
    }
}

impl Wire for FindCoordinatorResponse {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        if w.version <= 3 {
            w.put(&self.error_code);
        }
        if (1..=3).contains(&w.version) {
            w.put(&self.error_message);
        }
        if w.version <= 3 {
            w.put(&self.node_id);
        }
        if w.version <= 3 {
            w.put(&self.host);
        }
        if w.version <= 3 {
            w.put(&self.port);
        }
        if w.version >= 4 {
            w.put(&self.coordinators);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        if r.version <= 3 {
            it.error_code = r.get()?;
        }
        if (1..=3).contains(&r.version) {
            it.error_message = r.get()?;
        }
        if r.version <= 3 {
            it.node_id = r.get()?;
        }
        if r.version <= 3 {
            it.host = r.get()?;
        }
        if r.version <= 3 {
            it.port = r.get()?;
        }
        if r.version >= 4 {
            it.coordinators = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Coordinator {
    pub key: String,
    pub node_id: i32,
    pub host: String,
    pub port: i32,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
}

impl Default for Coordinator {
    fn default() -> Self {
        Self {
            key: Default::default(),
            node_id: Default::default(),
            host: Default::default(),
            port: Default::default(),
            error_code: Default::default(),
            error_message: Some(Default::default()),
        }
    }
}

impl Wire for Coordinator {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 4 {
            w.put(&self.key);
        }
        if w.version >= 4 {
            w.put(&self.node_id);
        }
        if w.version >= 4 {
            w.put(&self.host);
        }
        if w.version >= 4 {
            w.put(&self.port);
        }
        if w.version >= 4 {
            w.put(&self.error_code);
        }
        if w.version >= 4 {
            w.put(&self.error_message);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 4 {
            it.key = r.get()?;
        }
        if r.version >= 4 {
            it.node_id = r.get()?;
        }
        if r.version >= 4 {
            it.host = r.get()?;
        }
        if r.version >= 4 {
            it.port = r.get()?;
        }
        if r.version >= 4 {
            it.error_code = r.get()?;
        }
        if r.version >= 4 {
            it.error_message = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
