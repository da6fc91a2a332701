//! Transactions on three brokers, with each protocol.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

use kafka_sansio::{Client, Message, NewTopic};
use tokio::time::sleep;
use xtask::cluster::Cluster;
use xtask::members::Process;
use xtask::release::{NEWEST, Release};

use crate::groups::SHORT_SESSIONS;
use crate::others::{java, pipe, program};
use crate::own_cluster::{until_three_brokers, with_cluster};
use crate::scenarios::{Bed, transactions, unique_name};

const RECORDS: usize = 500_000;
const KEYS: usize = 50;

#[test]
fn long_run_a_pipeline_moves_each_record_once_while_workers_and_brokers_are_killed() {
    with_cluster(3, SHORT_SESSIONS, async |cluster, bed| {
        let client = bed.client().await;
        until_three_brokers(&client).await;
        transactions::all(bed).await;
        pipeline(cluster, &client, bed, 1).await;
        let mut tool = Release::get(NEWEST).unwrap().tool("org.apache.kafka.tools.FeatureCommand");
        pipe(
            tool.args([
                "--bootstrap-server",
                &bed.bootstrap,
                "downgrade",
                "--feature",
                "transaction.version=1",
            ]),
            b"",
        );
        sleep(Duration::from_secs(1)).await;
        transactions::all(bed).await;
        pipeline(cluster, &client, bed, 2).await;
    });
}

/// The first stage has the classic group protocol, and the second KIP-848. The broker `victim` is killed.
async fn pipeline(cluster: &Cluster, client: &Client, bed: &Bed, victim: u16) {
    let topics = [(); 3].map(|()| unique_name());
    for name in &topics {
        client.create_topic(NewTopic::new(name).partitions(6).replicas(3)).await.unwrap();
    }
    let start = |seat: usize| {
        let mut worker = Command::new(program("pipeline"));
        worker.args([&bed.bootstrap, &topics[seat % 2], &topics[seat % 2 + 1], &seat.to_string()]);
        Process(worker.args((seat % 2 == 1).then_some("consumer")).spawn().unwrap())
    };
    let (mut workers, input) =
        ([0, 1, 2, 3].map(start), client.producer().build().unwrap().topic(&topics[0]));
    for step in 0..100 {
        let numbers = step * RECORDS / 100..(step + 1) * RECORDS / 100;
        input
            .enqueue_all(numbers.map(|it| Message::new(format!("n{it}")).key((it % KEYS).to_string())))
            .await
            .unwrap();
        sleep(Duration::from_millis(150)).await;
        match step {
            30 => cluster.signal(victim, "KILL").unwrap(),
            70 => cluster.restart(victim).unwrap(),
            15 | 45 | 60 | 90 => {
                workers[step % 4].end("KILL").unwrap();
                workers[step % 4] = start(step % 4);
            }
            _ => {}
        }
    }
    input.producer().flush().await.unwrap();
    let (mut consumer, mut count, since) =
        (client.consumer().assign_all(&topics[2]).await.unwrap(), 0, Instant::now());
    while count < RECORDS {
        assert!(since.elapsed() < Duration::from_secs(120), "only {count} records have come through");
        let next = tokio::time::timeout(Duration::from_secs(1), consumer.next_records()).await;
        count += next.map_or(0, |records| records.unwrap().unwrap().len());
    }
    assert!(workers.iter_mut().all(|worker| worker.end("TERM").unwrap()));
    until_three_brokers(client).await;

    let mut next = BTreeMap::new();
    for line in java(&["values", &bed.bootstrap, &topics[2]], "").lines() {
        let number: usize = line.strip_prefix('N').unwrap().parse().unwrap();
        assert_eq!(next.insert(number % KEYS, number + KEYS).unwrap_or(number % KEYS), number);
    }
    assert!(next.into_values().eq(RECORDS..RECORDS + KEYS));
}
