//! Development tasks. The real-Kafka suite in `tests/` uses the cluster and peer helpers too.

pub mod bench;
pub mod chart;
pub mod cluster;
pub mod codegen;
pub mod fuzz;
pub mod members;
pub mod mutants;
pub mod release;
pub mod seeds;
pub mod services;
pub mod shell;
