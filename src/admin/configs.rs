//! Settings that the cluster keeps.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use super::brokers::find_broker;
use super::each::each;
use super::operation::ask_within;
use super::{Admin, Each, Operation, check_texts, coded};
use crate::base::{Error, ErrorCode, NodeId, Pending, check_name, check_topic_name};
use crate::cluster::Target;
use crate::wire::Request;
use crate::wire::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use crate::wire::incremental_alter_configs::{
    AlterConfigsResource, AlterableConfig, IncrementalAlterConfigsRequest,
};

/// Something that has settings in the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ConfigResource {
    /// A topic.
    Topic(String),
    /// A group, from Kafka 4.0. It need not exist yet.
    Group(String),
    /// One broker.
    Broker(NodeId),
    /// What every broker has unless it is set for that one.
    AllBrokers,
    /// The levels of one broker's loggers.
    Loggers(NodeId),
    /// A subscription to clients' metrics, from Kafka 3.7.
    ClientMetrics(String),
}

/// One setting and its value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigEntry {
    /// Its name.
    pub name: String,
    /// Its value. Brokers withhold a secret one.
    pub value: Option<String>,
    /// Where the value comes from.
    pub source: ConfigSource,
    /// Whether it is a secret.
    pub is_sensitive: bool,
    /// Whether it takes a restart to change.
    pub is_read_only: bool,
}

coded! {
    /// Where a setting's value comes from.
    ConfigSource {
        1 Topic "It is set for the topic."
        2 Broker "It is set for the broker."
        3 AllBrokers "It is set for all brokers."
        4 File "It is in the broker's file."
        5 Default "It is Kafka's default."
        6 Logger "It is a logger's level."
        7 ClientMetrics "It is set for the subscription."
        8 Group "It is set for the group."
    }
}

/// A change to one setting. Its `Debug` leaves the value out, since that may be a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigChange {
    name: String,
    operation: i8,
    value: Option<String>,
}

impl ConfigChange {
    /// Gives it a value.
    pub fn set(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), operation: 0, value: Some(value.into()) }
    }

    /// Lets it go back to its default.
    pub fn unset(name: impl Into<String>) -> Self {
        Self { name: name.into(), operation: 1, value: None }
    }

    /// Adds to a setting that is a list.
    pub fn append(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { operation: 2, ..Self::set(name, value) }
    }

    /// Takes out of a setting that is a list.
    pub fn subtract(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { operation: 3, ..Self::set(name, value) }
    }
}

impl Admin {
    /// Every setting of each resource, in order of name. It needs Kafka 1.1.
    pub fn describe_configs(
        &self,
        resources: impl IntoIterator<Item = ConfigResource>,
    ) -> Pending<Each<ConfigResource, Vec<ConfigEntry>>> {
        self.run(each(resources.into_iter().map(|resource| (resource.clone(), describe(resource)))))
    }

    /// Makes changes, and leaves other settings as they are. Those of one resource are made all or none, and brokers
    /// hear of them a moment later. It needs Kafka 2.3.
    pub fn alter_configs(
        &self,
        changes: impl IntoIterator<Item = (ConfigResource, ConfigChange)>,
    ) -> Pending<Each<ConfigResource, ()>> {
        let mut resources = BTreeMap::<_, Vec<_>>::new();
        changes
            .into_iter()
            .for_each(|(resource, change)| resources.entry(resource).or_default().push(change));
        self.run(each(
            resources.into_iter().map(|(resource, changes)| (resource.clone(), alter(resource, changes))),
        ))
    }

    /// [Alters](Self::alter_configs) one resource by giving some of its settings values.
    pub fn set_configs(
        &self,
        resource: ConfigResource,
        entries: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Pending<()> {
        self.run(alter(
            resource,
            entries.into_iter().map(|(name, value)| ConfigChange::set(name, value)).collect(),
        ))
    }
}

fn describe(resource: ConfigResource) -> Operation<Vec<ConfigEntry>> {
    let (resource_type, resource_name) = resource.on_the_wire();
    let asked = DescribeConfigsResource { resource_type, resource_name, configuration_keys: None };
    let request = DescribeConfigsRequest { resources: vec![asked], ..Default::default() };
    resource.ask(1..=i16::MAX, request, |resource, response| {
        let result = response.results.into_iter().next().ok_or_else(|| Error::unanswered(resource))?;
        resource.check(result.error_code, result.error_message.as_deref())?;
        let mut entries = Vec::from_iter(result.configs.into_iter().map(|it| ConfigEntry {
            name: it.name,
            value: it.value.filter(|_| !it.is_sensitive),
            source: it.config_source.into(),
            is_sensitive: it.is_sensitive,
            is_read_only: it.read_only,
        }));
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    })
}

fn alter(resource: ConfigResource, changes: Vec<ConfigChange>) -> Operation<()> {
    let check = check_texts("config", changes.iter().flat_map(|it| it.value.iter().chain([&it.name])));
    let configs = changes.into_iter().map(|it| AlterableConfig {
        name: it.name,
        config_operation: it.operation,
        value: it.value,
    });
    let (resource_type, resource_name) = resource.on_the_wire();
    let resources = vec![AlterConfigsResource { resource_type, resource_name, configs: configs.collect() }];
    let request = IncrementalAlterConfigsRequest { resources, validate_only: false };
    let altering = resource.ask(0..=i16::MAX, request, |resource, response| {
        let result = response.responses.first().ok_or_else(|| Error::unanswered(resource))?;
        resource.check(result.error_code, result.error_message.as_deref())
    });
    altering.checked(check)
}

impl ConfigResource {
    fn on_the_wire(&self) -> (i8, String) {
        match self {
            Self::Topic(name) => (2, name.clone()),
            Self::Broker(node) => (4, node.to_string()),
            Self::AllBrokers => (4, String::new()),
            Self::Loggers(node) => (8, node.to_string()),
            Self::ClientMetrics(name) => (16, name.clone()),
            Self::Group(name) => (32, name.clone()),
        }
    }

    /// Only a broker itself knows its settings.
    fn ask<R: Request, T: Send + 'static>(
        self,
        versions: RangeInclusive<i16>,
        request: R,
        read: fn(&Self, R::Response) -> Result<T, Error>,
    ) -> Operation<T> {
        let anywhere = Operation::ready(Ok(Target::Any));
        let target = match &self {
            Self::Broker(node) | Self::Loggers(node) => find_broker(*node).map(Target::At),
            Self::Topic(name) => anywhere.checked(check_topic_name(name)),
            Self::Group(name) | Self::ClientMetrics(name) => anywhere.checked(check_name(name, "resource")),
            Self::AllBrokers => anywhere,
        };
        target.and_then(move |target| {
            ask_within(target, versions, request, move |response| read(&self, response))
        })
    }

    fn check(&self, code: ErrorCode, message: Option<&str>) -> Result<(), Error> {
        match (self, code) {
            (Self::Topic(name), ErrorCode::UNKNOWN_TOPIC_OR_PARTITION) => {
                Err(Error::UnknownTopic { topic: name.as_str().into() })
            }
            _ => Error::check(code, self, message),
        }
    }
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => write!(f, "topic {name:?}"),
            Self::Group(name) => write!(f, "group {name:?}"),
            Self::Broker(node) => write!(f, "broker {node}"),
            Self::AllBrokers => f.write_str("all brokers"),
            Self::Loggers(node) => write!(f, "the loggers of broker {node}"),
            Self::ClientMetrics(name) => write!(f, "metrics subscription {name:?}"),
        }
    }
}

impl fmt::Debug for ConfigChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConfigChange").field("name", &self.name).finish_non_exhaustive()
    }
}
