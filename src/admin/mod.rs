//! Managing topics.

mod describe;
mod records;
mod topics;

pub(crate) use describe::Describe;
pub use describe::{BrokerDescription, ClusterDescription, PartitionDescription, TopicDescription};
pub(crate) use records::Trim;
pub use topics::NewTopic;
pub(crate) use topics::{create_topic, delete_topic};
