//! The hosts of the simulated cluster.

mod embedded;
mod executor;
mod simulation;

pub use embedded::EmbeddedBroker;
pub use simulation::{Simulation, Simulator, Task};
