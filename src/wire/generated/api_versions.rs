// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for ApiVersionsRequest {
    const API: Api = Api::ApiVersions;
    type Response = ApiVersionsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApiVersionsRequest {
    pub client_software_name: String,
    pub client_software_version: String,
    pub cluster_id: Option<String>,
    pub node_id: i32,
}

impl Default for ApiVersionsRequest {
    fn default() -> Self {
        Self {
            client_software_name: Default::default(),
            client_software_version: Default::default(),
            cluster_id: Default::default(),
            node_id: -1,
        }
    }
}

impl Wire for ApiVersionsRequest {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.client_software_name);
        }
        if w.version >= 3 {
            w.put(&self.client_software_version);
        }
        if w.version >= 5 {
            w.put(&self.cluster_id);
        }
        if w.version >= 5 {
            w.put(&self.node_id);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.client_software_name = r.get()?;
        }
        if r.version >= 3 {
            it.client_software_version = r.get()?;
        }
        if r.version >= 5 {
            it.cluster_id = r.get()?;
        }
        if r.version >= 5 {
            it.node_id = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApiVersionsResponse {
    pub error_code: ErrorCode,
    pub api_keys: Vec<ApiVersion>,
    pub throttle_time_ms: i32,
    pub supported_features: Vec<SupportedFeatureKey>,
    pub finalized_features_epoch: i64,
    pub finalized_features: Vec<FinalizedFeatureKey>,
    pub zk_migration_ready: bool,
}

impl Default for ApiVersionsResponse {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            api_keys: Default::default(),
            throttle_time_ms: Default::default(),
            supported_features: Default::default(),
            finalized_features_epoch: -1,
            finalized_features: Default::default(),
            zk_migration_ready: Default::default(),
        }
    }
}

impl Wire for ApiVersionsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.api_keys);
        if w.version >= 1 {
            w.put(&self.throttle_time_ms);
        }
        let mut tags = w.tags();
        if w.version >= 3 {
            tags.put(0, &self.supported_features, &Default::default());
        }
        if w.version >= 3 {
            tags.put(1, &self.finalized_features_epoch, &-1);
        }
        if w.version >= 3 {
            tags.put(2, &self.finalized_features, &Default::default());
        }
        if w.version >= 3 {
            tags.put(3, &self.zk_migration_ready, &Default::default());
        }
        w.put_tags(tags);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.api_keys = r.get()?;
        if r.version >= 1 {
            it.throttle_time_ms = r.get()?;
        }
        r.tags(|tag, r| {
            match tag {
                0 if r.version >= 3 => it.supported_features = r.get()?,
                1 if r.version >= 3 => it.finalized_features_epoch = r.get()?,
                2 if r.version >= 3 => it.finalized_features = r.get()?,
                3 if r.version >= 3 => it.zk_migration_ready = r.get()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiVersion {
    pub api_key: i16,
    pub min_version: i16,
    pub max_version: i16,
}

impl Wire for ApiVersion {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.api_key);
        w.put(&self.min_version);
        w.put(&self.max_version);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.api_key = r.get()?;
        it.min_version = r.get()?;
        it.max_version = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SupportedFeatureKey {
    pub name: String,
    pub min_version: i16,
    pub max_version: i16,
}

impl Wire for SupportedFeatureKey {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.name);
        }
        if w.version >= 3 {
            w.put(&self.min_version);
        }
        if w.version >= 3 {
            w.put(&self.max_version);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.name = r.get()?;
        }
        if r.version >= 3 {
            it.min_version = r.get()?;
        }
        if r.version >= 3 {
            it.max_version = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FinalizedFeatureKey {
    pub name: String,
    pub max_version_level: i16,
    pub min_version_level: i16,
}

impl Wire for FinalizedFeatureKey {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 3 {
            w.put(&self.name);
        }
        if w.version >= 3 {
            w.put(&self.max_version_level);
        }
        if w.version >= 3 {
            w.put(&self.min_version_level);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 3 {
            it.name = r.get()?;
        }
        if r.version >= 3 {
            it.max_version_level = r.get()?;
        }
        if r.version >= 3 {
            it.min_version_level = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
