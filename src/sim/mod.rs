//! A simulated Kafka cluster, for tests and for trying things out.
//!
//! One pure [`Cluster`] models what a client can see of several brokers. It has two hosts:
//!
//! - [`EmbeddedBroker`] serves it over loopback TCP, to any client in any language.
//! - [`Simulation`] runs it, the real driver and your own async code in virtual time, from a seed.
//!
//! It keeps everything in memory, and is not a broker for production.

pub(crate) mod brokers;
mod cluster;
mod faults;
mod fetch;
mod log;
mod metadata;
pub(crate) mod network;
mod produce;
mod release;
mod serve;
mod topics;

pub use cluster::Cluster;
pub use faults::Fault;
pub use network::Conditions;
pub use release::Release;
pub(crate) use serve::{Held, Served};

pub use crate::runtimes::sim::{EmbeddedBroker, Simulation, Simulator, Task};
pub use crate::wire::Api;
