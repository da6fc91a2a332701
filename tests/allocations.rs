//! What the client allocates, counted on the thread that runs it. The broker has threads of its own.

#![allow(clippy::disallowed_methods)]

use allocation_counter::measure;
use kafka_sansio::sim::{Api, EmbeddedBroker, Fault};
use kafka_sansio::{Client, Compression, Message};
use tokio::runtime::{Builder, Runtime};

fn start() -> (EmbeddedBroker, Runtime, Client) {
    let (broker, runtime) =
        (EmbeddedBroker::start().unwrap(), Builder::new_current_thread().enable_all().build().unwrap());
    broker.cluster(|cluster| cluster.create_topic("t", 4));
    let client = runtime.block_on(kafka_sansio::tokio::connect(broker.bootstrap())).unwrap();
    (broker, runtime, client)
}

#[test]
fn neither_path_allocates_for_each_record() {
    const RECORDS: u64 = 200_000;
    for codec in [Compression::None, Compression::Lz4] {
        let (_broker, runtime, client) = start();
        let topic = client
            .producer()
            .compression(codec)
            .linger(std::time::Duration::from_secs(1))
            .build()
            .unwrap()
            .topic("t");
        let producing = measure(|| {
            runtime.block_on(async {
                for number in 0..RECORDS {
                    topic
                        .enqueue(Message::new(&[7; 100]).key(&number.to_be_bytes()).header("trace", [1; 55]))
                        .await
                        .unwrap();
                }
                topic.producer().flush().await.unwrap();
            });
        });
        let consuming = measure(|| {
            runtime.block_on(async {
                let (mut consumer, mut seen) = (client.consumer().assign_all("t").await.unwrap(), 0);
                while seen < RECORDS {
                    let records = consumer.next_records().await.unwrap().unwrap();
                    seen += records.iter().filter(|record| record.header("trace").is_some()).count() as u64;
                }
            });
        });
        assert!(
            producing.count_total.max(consuming.count_total) < RECORDS / 50,
            "{producing:?} {consuming:?}"
        );
    }
}

#[test]
fn a_lying_length_allocates_little() {
    let lies: [fn(&mut Vec<u8>); 2] = [
        |answer| answer[..4].copy_from_slice(&(100_u32 << 20).to_be_bytes()),
        |answer| answer[13..18].copy_from_slice(&[0xff, 0xff, 0xff, 0xff, 0x07]),
    ];
    for lie in lies {
        let (broker, runtime, client) = start();
        broker.cluster(|cluster| cluster.inject(Api::Metadata, Fault::garble(lie)));
        let listing = measure(|| {
            let listed = runtime.block_on(async {
                tokio::time::timeout(std::time::Duration::from_millis(300), client.list_topics()).await
            });
            assert!(!matches!(listed, Ok(Ok(_))));
        });
        assert!(listing.bytes_max < 6 << 20, "{listing:?}");
    }
}

#[test]
fn a_batch_that_inflates_past_the_cap_allocates_about_the_cap() {
    for codec in &Compression::ALL[1..] {
        let (broker, runtime, client) = start();
        broker.cluster(|cluster| cluster.set_topic_config("t", "max.message.bytes", "2000000"));
        let topic = client.producer().compression(*codec).build().unwrap().topic("t");
        runtime.block_on(topic.send(Message::new(vec![0; 30 << 20]))).unwrap();
        let reading = measure(|| {
            let error = runtime.block_on(async {
                client.consumer().max_inflated_bytes(1 << 20).assign_all("t").await?.next_records().await
            });
            assert!(error.unwrap_err().to_string().contains("inflates past the limit of 1048576"));
        });
        assert!(reading.bytes_max < 5 << 20, "{codec}: {reading:?}");
    }
}

#[test]
fn what_is_fetched_ahead_is_not_decompressed_until_it_is_asked_for() {
    let (_broker, runtime, client) = start();
    let topic = client.producer().compression(Compression::Zstd).build().unwrap().topic("t");
    runtime.block_on(topic.enqueue_all((0..100).map(|_| Message::new(&[0; 900_000])))).unwrap();
    runtime.block_on(topic.producer().flush()).unwrap();
    let waiting = measure(|| {
        runtime.block_on(async {
            let mut consumer = client.consumer().assign_all("t").await.unwrap();
            consumer.next_records().await.unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        });
    });
    assert!(waiting.bytes_max < 8 << 20, "{waiting:?}");
}
