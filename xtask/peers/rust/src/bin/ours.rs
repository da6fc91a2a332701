//! kafka-sansio with its default settings, through the calls that the README shows. The two profiles
//! differ only in the runtime: tokio's multi-thread one, and its current-thread one.

use std::time::Instant;

use kafka_sansio::{Client, Message};
use peers::{Job, Seen};

fn main() {
    peers::measure(async |job| {
        let client = kafka_sansio::tokio::connect(&job.brokers).await.unwrap();
        if job.mode == "consume" { consume(&client, job).await } else { produce(&client, job).await }
        client.close().await.unwrap();
    });
}

async fn produce(client: &Client, job: &Job) {
    let topic = client.producer().compression(job.codec.parse().unwrap()).build().unwrap().topic(&job.topic);
    let start = Instant::now();
    for i in 0..job.records {
        job.pace(start, i).await;
        let message = Message::new(job.value(i)).key(job.key(i));
        if job.ping() {
            topic.send(message).await.unwrap();
        } else {
            topic.enqueue(message).await.unwrap();
        }
    }
}

async fn consume(client: &Client, job: &Job) {
    let mut consumer = client.consumer().assign_all(&job.topic).await.unwrap();
    let mut seen = Seen::default();
    while seen.records < job.records {
        for record in &consumer.next_records().await.unwrap().unwrap() {
            seen.add(record.key().unwrap(), record.value().unwrap());
        }
    }
    seen.check(job);
}
