//! Seeded runs: a workload records a history, and a checker judges it against what the logs did.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

pub mod checker;
pub mod group_world;
pub mod history;
pub mod members;
pub mod registry;
pub mod seats;
pub mod share_world;
pub mod transaction_world;
pub mod workload;
pub mod world;
