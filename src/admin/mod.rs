//! Managing topics and settings.

mod configs;
mod describe;
mod records;
mod topics;

pub use configs::ConfigResource;
pub(crate) use configs::SetConfigs;
pub(crate) use describe::Describe;
pub use describe::{BrokerDescription, ClusterDescription, PartitionDescription, TopicDescription};
pub(crate) use records::Trim;
pub use topics::NewTopic;
pub(crate) use topics::{create_topic, delete_topic};
