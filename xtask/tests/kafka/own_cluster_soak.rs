//! A pipeline that runs on three brokers while each in turn is restarted or killed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use kafka_sansio::{Consumer, Message, NewTopic, Topic};
use tokio::time::{sleep, timeout};

use crate::own_cluster::{start, until_three_brokers};
use crate::scenarios::unique_name;

const PARTITIONS: u64 = 12;
const PROPERTIES: &str = "broker.session.timeout.ms=6000\nbroker.heartbeat.interval.ms=500";

/// `cargo xtask soak` runs it alone, since it looks at the whole process.
#[test]
#[ignore = "it runs for KSIO_SOAK_MINUTES"]
fn nothing_is_lost_and_memory_and_descriptors_stay_flat() {
    let minutes: u64 = std::env::var("KSIO_SOAK_MINUTES").unwrap().parse().unwrap();
    let (cluster, runtime) =
        (start(xtask::release::NEWEST, 3, PROPERTIES), tokio::runtime::Runtime::new().unwrap());
    runtime.block_on(async {
        let (client, name) =
            (kafka_sansio::tokio::connect(cluster.bootstrap()).await.unwrap(), unique_name());
        until_three_brokers(&client).await;
        let topic = NewTopic::new(&name).partitions(PARTITIONS as i32).replicas(3);
        client.create_topic(topic.config("min.insync.replicas", "2")).await.unwrap();
        let (stop, read) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicU64::new(0)));
        let sending = tokio::spawn(send(client.producer().build().unwrap().topic(&name), stop.clone()));
        let consumer = client.consumer().group(&name).subscribe([&name]).await.unwrap();
        let reading = tokio::spawn(check(consumer, read.clone()));

        let (began, mut samples) = (Instant::now(), Vec::new());
        for (node, signal) in (1..=3).cycle().zip(["TERM", "KILL"].into_iter().cycle()) {
            if began.elapsed().as_secs() >= minutes * 60 || sending.is_finished() || reading.is_finished() {
                break;
            }
            cluster.end(node, signal).unwrap();
            sleep(Duration::from_secs(10)).await;
            cluster.restart(node).unwrap();
            let is_whole = async || {
                client.describe_topic(&name).await.unwrap().partitions.iter().all(|it| it.in_sync.len() == 3)
            };
            while !is_whole().await {
                sleep(Duration::from_millis(500)).await;
            }
            sleep(Duration::from_secs(60)).await;
            let [kibibytes, descriptors] = *samples.push_mut(footprint());
            let (seconds, read) = (began.elapsed().as_secs(), read.load(Relaxed));
            println!(
                "{seconds} s, {signal} {node}: {read} records, {kibibytes} KiB, {descriptors} descriptors"
            );
        }
        stop.store(true, Relaxed);
        let sent = sending.await.unwrap();
        let finishing = async {
            while read.load(Relaxed) < sent && !reading.is_finished() {
                sleep(Duration::from_millis(100)).await;
            }
        };
        timeout(Duration::from_secs(120), finishing).await.unwrap();
        client.close().await.unwrap();
        reading.await.unwrap();
        assert_eq!(read.load(Relaxed), sent);
        let (early, late) = samples.split_at(samples.len() / 2);
        let most = |samples: &[[usize; 2]], at: usize| samples.iter().map(|it| it[at]).max().unwrap();
        // A buffer pool may grow once more, and each broker may have another kind of connection.
        assert!(most(late, 0) <= most(early, 0) + 4096 && most(late, 1) <= most(early, 1) + 3, "{samples:?}");
    });
}

/// Each partition gets the numbers from 0 up, so a record's key is the offset that it must have.
async fn send(topic: Topic, stop: Arc<AtomicBool>) -> u64 {
    let mut sent = 0;
    while !stop.load(Relaxed) {
        for number in sent..sent + 100 {
            let key = (number / PARTITIONS).to_be_bytes();
            topic
                .enqueue(Message::new(&[7; 100]).key(&key).partition((number % PARTITIONS) as i32))
                .await
                .unwrap();
        }
        sent += 100;
        sleep(Duration::from_millis(50)).await;
    }
    topic.producer().flush().await.unwrap();
    sent
}

/// A member that has lost its partitions may read again what it had not committed, but skips nothing.
async fn check(mut consumer: Consumer, read: Arc<AtomicU64>) {
    let mut next = [0; PARTITIONS as usize];
    while let Some(records) = consumer.next_records().await.unwrap() {
        for record in &records {
            let next = &mut next[records.partition() as usize];
            assert!(record.key() == Some(&record.offset().to_be_bytes()) && record.offset() <= *next);
            *next = (record.offset() + 1).max(*next);
        }
        consumer.mark(&records);
        read.store(next.iter().sum::<i64>() as u64, Relaxed);
    }
}

/// Resident KiB, and open descriptors.
fn footprint() -> [usize; 2] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.split_whitespace().skip_while(|word| *word != "VmRSS:").nth(1).unwrap();
    [resident.parse().unwrap(), std::fs::read_dir("/proc/self/fd").unwrap().count()]
}
