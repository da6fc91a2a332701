//! Changing settings that the cluster keeps.

use std::fmt;

use crate::base::{Error, check_name};
use crate::cluster::{Call, Metadata, Target};
use crate::conn::Purpose;
use crate::wire::incremental_alter_configs::{
    AlterConfigsResource, AlterableConfig, IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse,
};

/// Something that has settings in the cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConfigResource {
    /// A topic.
    Topic(String),
    /// A group, from Kafka 4.0. It need not exist yet.
    Group(String),
}

impl ConfigResource {
    fn on_the_wire(&self) -> (i8, &str) {
        match self {
            Self::Topic(name) => (2, name),
            Self::Group(name) => (32, name),
        }
    }
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => write!(f, "topic {name:?}"),
            Self::Group(name) => write!(f, "group {name:?}"),
        }
    }
}

/// A value of `None` goes back to the default.
pub(crate) struct SetConfigs(pub ConfigResource, pub Vec<(String, Option<String>)>);

impl SetConfigs {
    pub fn check(&self) -> Result<(), Error> {
        check_name(self.0.on_the_wire().1, "resource")?;
        let fits = self
            .1
            .iter()
            .all(|(name, value)| name.len().max(value.as_ref().map_or(0, String::len)) <= i16::MAX as usize);
        Error::require(fits, "config", "a name or value may have at most 32,767 bytes")
    }
}

impl Call for SetConfigs {
    type Request = IncrementalAlterConfigsRequest;
    type Output = ();

    fn targets(&self) -> Vec<Target> {
        vec![Target::Any]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> IncrementalAlterConfigsRequest {
        let configs = self.1.iter().cloned().map(|(name, value)| AlterableConfig {
            name,
            config_operation: value.is_none().into(),
            value,
        });
        let (resource_type, name) = self.0.on_the_wire();
        let resource =
            AlterConfigsResource { resource_type, resource_name: name.into(), configs: configs.collect() };
        IncrementalAlterConfigsRequest { resources: vec![resource], validate_only: false }
    }

    fn answer(&self, _: &[usize], response: IncrementalAlterConfigsResponse) -> Vec<Result<(), Error>> {
        let result = response.responses.first().ok_or_else(|| Error::unanswered(&self.0));
        vec![result.and_then(|it| Error::check(it.error_code, &self.0, it.error_message.as_deref()))]
    }

    fn purpose(&self) -> Purpose {
        Purpose::Admin
    }
}
