//! Everything that runs with no Java: the scenarios on the simulator and the embedded broker, and
//! the client under faults.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

#[path = "../scenarios/mod.rs"]
mod scenarios;

#[path = "../seeded/mod.rs"]
#[allow(dead_code, reason = "part of it is for real Kafka")]
mod seeded;

mod addresses;
mod admin;
mod admin_stand_ins;
mod assignments;
mod assignors;
mod batches;
mod beds;
mod closing;
mod connections;
mod consumer;
mod groups;
mod idempotence;
mod locks;
mod message_sets;
mod metadata;
mod observing;
mod offsets;
mod producer;
mod properties;
mod rig;
mod run_loops;
mod runtimes;
mod sasl;
mod settings;
mod shares;
mod simulation;
mod threads;
mod tls;
mod transactions;
mod wire;
