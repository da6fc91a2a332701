//! The simulated cluster in memory, under tokio's clock.

use std::fmt;
use std::future::poll_fn;
use std::ops::Deref;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use super::Simulator;
use crate::base::Instant;

/// A [`Simulator`] for code that is tied to tokio. Its cluster and faults are the same, and its tasks and
/// time are tokio's, so under `#[tokio::test(start_paused = true)]` a minute takes no time.
///
/// tokio chooses the order of tasks, so a run does not repeat byte for byte.
///
/// ```
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let sim = kafka_sansio::sim::TokioSimulation::start(7, 3);
/// let client = sim.connect(sim.config()).await.unwrap();
/// tokio::time::sleep(std::time::Duration::from_secs(3600)).await;
/// assert_eq!(client.describe_cluster().await.unwrap().brokers.len(), 3);
/// # }
/// ```
pub struct TokioSimulation {
    sim: Simulator,
    pump: tokio::task::AbortHandle,
}

impl TokioSimulation {
    /// Starts a cluster of this many brokers on the current runtime. Dropping it ends the cluster and its clients.
    pub fn start(seed: u64, brokers: usize) -> Self {
        let origin = tokio::time::Instant::now();
        let sim = Simulator::new(seed, brokers, Some(Box::new(move || Instant::ZERO + origin.elapsed())));
        let running = sim.clone();
        let pump = tokio::spawn(async move {
            let _ending = running.ending();
            let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
            poll_fn(|cx| {
                while let Some(next) = running.pump(cx.waker()) {
                    timer.as_mut().reset(origin + (next - Instant::ZERO).min(Duration::from_secs(1 << 30)));
                    std::task::ready!(timer.as_mut().poll(cx));
                }
                Poll::<()>::Pending
            })
            .await
        });
        Self { sim, pump: pump.abort_handle() }
    }
}

impl Deref for TokioSimulation {
    type Target = Simulator;

    fn deref(&self) -> &Simulator {
        &self.sim
    }
}

impl Drop for TokioSimulation {
    fn drop(&mut self) {
        self.pump.abort();
    }
}

impl fmt::Debug for TokioSimulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sim.fmt(f)
    }
}
