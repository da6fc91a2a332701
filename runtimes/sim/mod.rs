//! The hosts of the simulated cluster.

mod embedded;
mod executor;
#[cfg(feature = "tokio")]
mod paused;
mod runtime;
mod simulation;
mod simulator;
mod world;

pub use embedded::EmbeddedBroker;
#[cfg(feature = "tokio")]
pub use paused::TokioSimulation;
pub use simulation::Simulation;
pub use simulator::{Simulator, Task};
