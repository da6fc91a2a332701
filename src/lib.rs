//! An Apache Kafka client whose logic is all pure state machines.

#![forbid(unsafe_code)]

mod admin;
mod base;
mod cluster;
mod conn;
pub mod engine;
mod fetch;
mod link;
mod produce;
mod record;
#[path = "../runtimes/mod.rs"]
mod runtimes;
#[cfg(feature = "sim")]
pub mod sim;
#[doc(hidden)]
pub mod wire;

pub use admin::{BrokerDescription, ClusterDescription, NewTopic, PartitionDescription, TopicDescription};
pub use base::{
    Address, ClientEvent, ClientEvents, Error, ErrorCode, Limiter, Malformed, NodeId, Outcome,
    PartitionProblem, Pending, TopicPartition, Uuid, check_topic_name, sanitize_topic_name,
};
pub use cluster::{Isolation, TimedOffset};
pub use engine::client::Client;
pub use engine::config::Config;
pub use engine::partition::{Append, Appended, Partition};
pub use fetch::{Consumer, ConsumerBuilder, ConsumerEvent, FetchLimits, FetchResult, OutOfRange, Start};
#[cfg(feature = "tls")]
pub use link::Tls;
pub use produce::{
    Acks, Delivery, FlushError, Partitioner, Producer, ProducerBuilder, SendError, Stored, Topic, Undelivered,
};
pub use record::{
    Compression, Data, Header, Headers, Message, OwnedRecord, Record, Records, RecordsIter, TimestampType,
    Watermarks,
};
#[cfg(feature = "async-std")]
pub use runtimes::async_std;
#[cfg(feature = "blocking")]
pub use runtimes::blocking;
pub use runtimes::driver as runtime;
pub use runtimes::handle::RecordStream;
#[cfg(feature = "smol")]
pub use runtimes::smol;
#[cfg(feature = "tokio")]
pub use runtimes::tokio;
