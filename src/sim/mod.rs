//! A simulated Kafka cluster, for tests and for trying things out.
//!
//! One pure [`Cluster`] models what a client can see of several brokers. It has three hosts:
//!
//! - [`EmbeddedBroker`] serves it over loopback TCP, to any client in any language.
//! - [`Simulation`] runs it, the real driver and your own async code in virtual time, from a seed.
//! - `TokioSimulation` does the same under tokio's paused clock, for code that is tied to tokio.
//!
//! It keeps everything in memory, and is not a broker for production.

pub(crate) mod brokers;
mod cluster;
mod configs;
mod faults;
mod fetch;
mod groups;
mod ledger;
mod log;
mod metadata;
pub(crate) mod nemesis;
pub(crate) mod network;
mod produce;
mod release;
mod sasl;
mod serve;
mod shares;
mod stand_ins;
mod topics;
mod transactions;

pub use cluster::Cluster;
pub use faults::Fault;
pub use groups::CommitEntry;
pub use ledger::{LedgerEntry, LogChange, Removal};
pub use nemesis::FaultKind;
pub use network::{Conditions, Direction};
pub use release::Release;
pub(crate) use sasl::Standing;
pub(crate) use serve::{Held, Served};
pub use shares::ShareState;

#[cfg(feature = "tokio")]
pub use crate::runtimes::sim::TokioSimulation;
pub use crate::runtimes::sim::{EmbeddedBroker, Simulation, Simulator, Task};
pub use crate::wire::Api;
