//! What the workloads with many processes share: replacing those, and feeding topics, until the faults are over.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use kafka_sansio::sim::Simulator;
use kafka_sansio::{Error, Message, TopicPartition};

use super::workload::one_of;

#[derive(Clone)]
pub struct Seats {
    pub sim: Simulator,
    healed: Arc<AtomicBool>,
    crashes: Arc<AtomicU64>,
}

impl Seats {
    pub fn new(sim: &Simulator) -> Self {
        Self { sim: sim.clone(), healed: Arc::default(), crashes: Arc::default() }
    }

    pub fn heal(&self) {
        self.healed.store(true, Relaxed);
    }

    pub fn is_healed(&self) -> bool {
        self.healed.load(Relaxed)
    }

    pub fn count_crash(&self) {
        self.crashes.fetch_add(1, Relaxed);
    }

    pub fn crashes(&self) -> u64 {
        self.crashes.load(Relaxed)
    }

    /// Runs one process after another. Each is crashed in time, or left to run on beside its successor. If it
    /// `ends`, that is with the first process that starts after the faults and succeeds.
    pub async fn keep<F>(self, mut rng: Rng, ends: bool, live: impl Fn(Simulator, Rng) -> F)
    where
        F: Future<Output = Result<(), Error>> + Send + 'static,
    {
        loop {
            let (process, was_healed) = (self.sim.process(), self.is_healed());
            let mut living = process.spawn(live(process.clone(), rng.fork()));
            let ended = match self.sim.timeout(Duration::from_millis(rng.u64(..20_000)), &mut living).await {
                None if self.is_healed() => Some(living.await),
                ended => ended,
            };
            self.sim.note(format_args!("a process ends: {ended:?}"));
            if ended.is_some() || rng.u8(..3) > 0 {
                self.crashes.fetch_add(u64::from(ended.is_none()), Relaxed);
                process.crash();
            }
            if ends && was_healed && ended == Some(Ok(())) {
                return;
            }
            self.sim.sleep(Duration::from_millis(100)).await;
        }
    }

    /// Returns where each partition that has records ends.
    pub async fn feed(self, topics: Vec<String>, mut rng: Rng) -> BTreeMap<TopicPartition, i64> {
        let mut ends = BTreeMap::new();
        while !self.is_healed() {
            let topic = one_of(&topics, &mut rng);
            let partition = TopicPartition::new(
                &*topic,
                rng.i32(0..self.sim.cluster(|cluster| cluster.partitions(&topic))),
            );
            let messages = Vec::from_iter(
                (0..rng.usize(1..=6))
                    .map(|_| Message::new([b'x'; 200].to_vec()).key(rng.u8(..5).to_string())),
            );
            let count = messages.len() as i64;
            ends.insert(
                partition.clone(),
                count + self.sim.cluster(|cluster| cluster.append(partition, messages)),
            );
            self.sim.sleep(Duration::from_millis(one_of(&[0, 20, 300], &mut rng))).await;
        }
        ends
    }
}
