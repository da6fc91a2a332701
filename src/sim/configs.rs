//! The settings of topics and groups. Any name and value is taken, and few have an effect.

use std::collections::BTreeMap;

use super::Cluster;
use super::serve::Call;
use super::topics::DEFAULT_CONFIGS;
use crate::base::ErrorCode;
use crate::wire::describe_configs::{
    DescribeConfigsRequest, DescribeConfigsResourceResult, DescribeConfigsResponse, DescribeConfigsResult,
};
use crate::wire::incremental_alter_configs::{
    AlterConfigsResourceResponse, AlterableConfig, IncrementalAlterConfigsRequest,
    IncrementalAlterConfigsResponse,
};

const TOPIC: i8 = 2;
const GROUP: i8 = 32;

type Configs = BTreeMap<String, String>;

impl Cluster {
    fn configs(&mut self, call: &Call, kind: i8, name: &str) -> Result<&mut Configs, ErrorCode> {
        call.refusal()?;
        match kind {
            TOPIC => self
                .topics
                .get_mut(name)
                .map(|it| &mut it.configs)
                .ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
            GROUP => Ok(&mut self.shares.entry(name.into()).or_default().configs),
            _ => Err(ErrorCode::INVALID_REQUEST),
        }
    }

    pub(super) fn alter_configs(
        &mut self,
        call: &Call,
        request: IncrementalAlterConfigsRequest,
    ) -> IncrementalAlterConfigsResponse {
        let responses = request.resources.into_iter().map(|it| {
            let changed = self.configs(call, it.resource_type, &it.resource_name).and_then(|kept| {
                *kept = it.configs.into_iter().try_fold(kept.clone(), alter)?;
                Ok(())
            });
            AlterConfigsResourceResponse {
                error_code: call.code(&changed),
                error_message: None,
                resource_type: it.resource_type,
                resource_name: it.resource_name,
            }
        });
        IncrementalAlterConfigsResponse {
            throttle_time_ms: call.throttle_ms(),
            responses: responses.collect(),
        }
    }

    pub(super) fn describe_configs(
        &mut self,
        call: &Call,
        request: DescribeConfigsRequest,
    ) -> DescribeConfigsResponse {
        let results = request.resources.into_iter().map(|it| {
            let (kept, keys) = (
                self.configs(call, it.resource_type, &it.resource_name),
                it.configuration_keys.unwrap_or_default(),
            );
            let asked = kept
                .iter()
                .flat_map(|kept| kept.iter())
                .filter(|(name, _)| keys.is_empty() || keys.contains(name));
            let configs = asked.map(|(name, value)| DescribeConfigsResourceResult {
                name: name.clone(),
                value: Some(value.clone()),
                config_source: match it.resource_type {
                    GROUP => 8,
                    _ if default(name) == Some(value) => 5,
                    _ => 1,
                },
                ..Default::default()
            });
            DescribeConfigsResult {
                error_code: call.code(&kept),
                error_message: None,
                configs: configs.collect(),
                resource_type: it.resource_type,
                resource_name: it.resource_name,
            }
        });
        DescribeConfigsResponse { throttle_time_ms: call.throttle_ms(), results: results.collect() }
    }
}

fn default(name: &str) -> Option<&'static str> {
    DEFAULT_CONFIGS.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
}

fn alter(mut configs: Configs, change: AlterableConfig) -> Result<Configs, ErrorCode> {
    let (old, given) = (configs.remove(&change.name).unwrap_or_default(), change.value.unwrap_or_default());
    let others = old.split(',').filter(|item| !item.is_empty() && given.split(',').all(|own| own != *item));
    let value = match change.config_operation {
        // A share group's start by duration is not simulated.
        0 if given.starts_with("by_duration") => return Err(ErrorCode::INVALID_CONFIG),
        0 => Some(given),
        1 => default(&change.name).map(Into::into),
        2 => Some(Vec::from_iter(others.chain([&*given])).join(",")),
        3 => Some(Vec::from_iter(others).join(",")),
        _ => return Err(ErrorCode::INVALID_REQUEST),
    };
    configs.extend(value.map(|value| (change.name, value)));
    Ok(configs)
}
