//! The simulator catches a common application bug: sending again after a timeout of one's own.
//!
//! ```sh
//! cargo run --release --example simulation
//! ```

use std::time::Duration;

use kafka_sansio::sim::{FaultKind, Simulation, Simulator};
use kafka_sansio::{Message, Topic};

const PAYMENTS: usize = 50;

/// One of the faults adds partitions, so this names the one whose records are counted.
fn payment(id: usize) -> Message<'static> {
    Message::new(id.to_string()).partition(0)
}

/// The bug: a timeout does not take the record back, so the next attempt is a second record.
async fn pay_impatiently(sim: &Simulator, payments: &Topic, id: usize) {
    while sim.timeout(Duration::from_secs(2), payments.send(payment(id))).await.is_none() {}
}

/// The fix: the producer retries by itself, without duplicates, so wait for its answer.
async fn pay(_: &Simulator, payments: &Topic, id: usize) {
    payments.send(payment(id)).await.unwrap();
}

/// Makes the payments under faults, and counts the records in the log.
fn records_stored(simulation: Simulation, pay: impl AsyncFn(&Simulator, &Topic, usize)) -> usize {
    simulation.run(async |sim| {
        sim.cluster(|cluster| cluster.create_topic("payments", 1));
        let client = sim.connect(sim.config()).await.unwrap();
        let payments = client.producer().build().unwrap().topic("payments");
        sim.spawn(sim.disturb(FaultKind::TRANSIENT, Duration::from_secs(10)));
        for id in 0..PAYMENTS {
            pay(&sim, &payments, id).await;
            sim.sleep(Duration::from_millis(200)).await;
        }
        client.close().await.unwrap();
        sim.cluster(|cluster| cluster.records(("payments", 0)).len())
    })
}

fn main() {
    let mut runs = Simulation::seeds(0..100)
        .map(|simulation| (simulation.seed(), records_stored(simulation, pay_impatiently)));
    let (seed, stored) = runs.find(|(_, stored)| *stored > PAYMENTS).expect("some seed shows the bug");
    println!("with the bug, seed {seed} stores {stored} records for {PAYMENTS} payments");

    assert!(Simulation::seeds(0..100).all(|simulation| records_stored(simulation, pay) == PAYMENTS));
    println!("with the fix, every seed stores each payment once");
}
