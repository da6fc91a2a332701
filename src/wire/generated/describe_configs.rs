// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for DescribeConfigsRequest {
    const API: Api = Api::DescribeConfigs;
    type Response = DescribeConfigsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeConfigsRequest {
    pub resources: Vec<DescribeConfigsResource>,
    pub include_synonyms: bool,
    pub include_documentation: bool,
}

impl Wire for DescribeConfigsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.resources);
        if w.version >= 1 {
            w.put(&self.include_synonyms);
        }
        if w.version >= 3 {
            w.put(&self.include_documentation);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.resources = r.get()?;
        if r.version >= 1 {
            it.include_synonyms = r.get()?;
        }
        if r.version >= 3 {
            it.include_documentation = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeConfigsResource {
    pub resource_type: i8,
    pub resource_name: String,
    pub configuration_keys: Option<Vec<String>>,
}

impl Default for DescribeConfigsResource {
    fn default() -> Self {
        Self {
            resource_type: Default::default(),
            resource_name: Default::default(),
            configuration_keys: Some(Default::default()),
        }
    }
}

impl Wire for DescribeConfigsResource {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.resource_type);
        w.put(&self.resource_name);
        w.put(&self.configuration_keys);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.resource_type = r.get()?;
        it.resource_name = r.get()?;
        it.configuration_keys = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescribeConfigsResponse {
    pub throttle_time_ms: i32,
    pub results: Vec<DescribeConfigsResult>,
}

impl Wire for DescribeConfigsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.results);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.results = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeConfigsResult {
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
    pub resource_type: i8,
    pub resource_name: String,
    pub configs: Vec<DescribeConfigsResourceResult>,
}

impl Default for DescribeConfigsResult {
    fn default() -> Self {
        Self {
            error_code: Default::default(),
            error_message: Some(Default::default()),
            resource_type: Default::default(),
            resource_name: Default::default(),
            configs: Default::default(),
        }
    }
}

impl Wire for DescribeConfigsResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.put(&self.resource_type);
        w.put(&self.resource_name);
        w.put(&self.configs);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        it.resource_type = r.get()?;
        it.resource_name = r.get()?;
        it.configs = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeConfigsResourceResult {
    pub name: String,
    pub value: Option<String>,
    pub read_only: bool,
    pub is_default: bool,
    pub config_source: i8,
    pub is_sensitive: bool,
    pub synonyms: Vec<DescribeConfigsSynonym>,
    pub config_type: i8,
    pub documentation: Option<String>,
}

impl Default for DescribeConfigsResourceResult {
    fn default() -> Self {
        Self {
            name: Default::default(),
            value: Some(Default::default()),
            read_only: Default::default(),
            is_default: Default::default(),
            config_source: -1,
            is_sensitive: Default::default(),
            synonyms: Default::default(),
            config_type: Default::default(),
            documentation: Some(Default::default()),
        }
    }
}

impl Wire for DescribeConfigsResourceResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.value);
        w.put(&self.read_only);
        if w.version <= 0 {
            w.put(&self.is_default);
        }
        if w.version >= 1 {
            w.put(&self.config_source);
        }
        w.put(&self.is_sensitive);
        if w.version >= 1 {
            w.put(&self.synonyms);
        }
        if w.version >= 3 {
            w.put(&self.config_type);
        }
        if w.version >= 3 {
            w.put(&self.documentation);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.value = r.get()?;
        it.read_only = r.get()?;
        if r.version <= 0 {
            it.is_default = r.get()?;
        }
        if r.version >= 1 {
            it.config_source = r.get()?;
        }
        it.is_sensitive = r.get()?;
        if r.version >= 1 {
            it.synonyms = r.get()?;
        }
        if r.version >= 3 {
            it.config_type = r.get()?;
        }
        if r.version >= 3 {
            it.documentation = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribeConfigsSynonym {
    pub name: String,
    pub value: Option<String>,
    pub source: i8,
}

impl Default for DescribeConfigsSynonym {
    fn default() -> Self {
        Self { name: Default::default(), value: Some(Default::default()), source: Default::default() }
    }
}

impl Wire for DescribeConfigsSynonym {
    fn encode(&self, w: &mut Writer) {
        if w.version >= 1 {
            w.put(&self.name);
        }
        if w.version >= 1 {
            w.put(&self.value);
        }
        if w.version >= 1 {
            w.put(&self.source);
        }
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        if r.version >= 1 {
            it.name = r.get()?;
        }
        if r.version >= 1 {
            it.value = r.get()?;
        }
        if r.version >= 1 {
            it.source = r.get()?;
        }
        r.skip_tags()?;
        Ok(it)
    }
}
