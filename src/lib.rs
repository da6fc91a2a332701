//! An Apache Kafka client whose logic is all pure state machines: bytes and time in, bytes and events
//! out. Thin adapters run it on tokio, smol, async-std or blocking code, and any event loop can host it.
//!
//! ```
//! use kafka_sansio::{Message, NewTopic};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let broker = kafka_sansio::sim::EmbeddedBroker::start()?; // It needs the `sim` feature.
//!     let client = kafka_sansio::tokio::connect(broker.bootstrap()).await?;
//!     client.create_topic(NewTopic::new("orders")).await?;
//!
//!     let orders = client.producer().build()?.topic("orders");
//!     orders.send(Message::new("two teas").key("table-4")).await?;
//!
//!     let mut consumer = client.consumer().assign_all("orders").await?;
//!     if let Some(records) = consumer.next_records().await? {
//!         assert_eq!(records.iter().next().unwrap().value(), Some(&b"two teas"[..]));
//!     }
//!     Ok(client.close().await?)
//! }
//! ```
//!
//! Start at [`Client`], which makes each [`Producer`], [`Consumer`], [`Partition`] and [`Admin`].
//!
//! | Feature | Gives | Default |
//! |---|---|---|
//! | `tokio` | the `tokio` module | yes |
//! | `tls` | `Tls`, on rustls | yes |
//! | `scram` | SCRAM and delegation tokens. PLAIN and OAUTHBEARER need no feature | yes |
//! | `gzip`, `lz4`, `snappy`, `zstd` | each codec, for writing and reading | yes |
//! | `smol`, `blocking` | the module of that name | in `full` |
//! | `sim` | the embedded broker and the seeded simulator | in `full` |
//! | `signals` | stopping a run loop on SIGINT and SIGTERM, on Unix | in `full` |
//! | `oidc`, `pkcs12` | tokens from an identity provider; PKCS#12 stores and encrypted keys | in `full` |
//! | `old-brokers` | Kafka from 0.8.2 to 0.10 | in `full` |
//! | `properties` | `Properties`, for Java's and librdkafka's files, with the three above | in `full` |
//! | `zookeeper`, `consul` | locks, offsets and (in ZooKeeper) groups outside Kafka; see [`coordination`] | in `full` |
//! | `serde`, `metrics` | [`Stats`] can be serialised, or passed to the `metrics` crate | in `full` |
//! | `burst-clock` | cheaper timestamps on Linux | with any runtime |
//! | `gssapi` | Kerberos. It needs the system's GSSAPI library and libclang to build | no |
//! | `async-std` | the `async_std` module; async-std itself is discontinued | no |
//! | `cli` | the `ksio` command | no |
//!
//! # In your own event loop
//!
//! [`engine::Engine`] is the whole client with no I/O. This is a complete host for it, on `mio`:
//!
#![doc = concat!("```\n", include_str!("../examples/event_loop.rs"), "```")]
#![forbid(unsafe_code)]

pub mod admin;
mod base;
mod cluster;
mod conn;
pub mod engine;
mod fetch;
mod group;
mod link;
mod produce;
mod record;
#[path = "../runtimes/mod.rs"]
mod runtimes;
pub mod sasl;
mod share;
#[cfg(feature = "sim")]
pub mod sim;
#[doc(hidden)]
pub mod wire;

pub use admin::{
    Admin, BrokerDescription, ClusterDescription, ConfigResource, NewTopic, PartitionDescription,
    TopicDescription,
};
pub use base::{
    Address, BrokerStats, ClientEvent, ClientEvents, ConsumerStats, Error, ErrorCode, GroupOffsets, Lease,
    Limiter, Malformed, NodeId, Outcome, PartitionProblem, Pending, ProducerStats, Stats, TopicPartition,
    Uuid, check_topic_name, sanitize_topic_name,
};
pub use cluster::{Isolation, TimedOffset};
pub use engine::client::Client;
pub use engine::config::Config;
pub use engine::partition::{Append, Appended, Partition};
pub use fetch::{
    Ack, Consumer, ConsumerBuilder, ConsumerEvent, FetchLimits, FetchResult, Lag, Mark, OutOfRange,
    PartitionStream, Partitions, Progress, Revocation, Start,
};
pub use group::{
    Commit, Committed, GroupProtocol, LoadOffsets, OffsetStore, StoreOffsets, Subscription, assignor,
    coordination,
};
pub use link::Socks5;
#[cfg(feature = "tls")]
pub use link::Tls;
pub use produce::{
    Acks, Delivery, FlushError, Partitioner, Producer, ProducerBuilder, Remedy, SendError, Stored, Topic,
    Transaction, TransactionError, TransactionalProducer, Undelivered,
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
#[cfg(feature = "properties")]
pub use runtimes::properties::{Origin, Properties};
pub use runtimes::run_loop;
#[cfg(feature = "smol")]
pub use runtimes::smol;
#[cfg(feature = "tokio")]
pub use runtimes::tokio;
pub use sasl::Sasl;
pub use share::{ShareBatch, ShareConsumer, ShareConsumerBuilder, ShareRecord};

/// The code in the manual is compiled with the other examples.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/admin.md")]
#[doc = include_str!("../docs/connecting.md")]
#[doc = include_str!("../docs/consuming.md")]
#[doc = include_str!("../docs/coordination.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/groups.md")]
#[doc = include_str!("../docs/migrating.md")]
#[doc = include_str!("../docs/observing.md")]
#[doc = include_str!("../docs/old-brokers.md")]
#[doc = include_str!("../docs/producing.md")]
#[doc = include_str!("../docs/properties.md")]
#[doc = include_str!("../docs/run-loops.md")]
#[doc = include_str!("../docs/security.md")]
#[doc = include_str!("../docs/share-groups.md")]
#[doc = include_str!("../docs/simulation.md")]
#[doc = include_str!("../docs/transactions.md")]
struct Manual;
