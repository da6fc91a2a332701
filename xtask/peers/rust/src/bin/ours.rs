//! kafka-sansio with its default settings, through the calls that the README shows. The profile names
//! the host: `default` is tokio's multi-thread runtime, and `tuned` its current-thread one. `tickets` and
//! `bulk` are other ways to send, on the first.

#[path = "../../../../../examples/event_loop.rs"]
#[allow(dead_code, reason = "only its event loop is used")]
mod event_loop;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use event_loop::EventLoop;
use kafka_sansio::blocking::Wait;
use kafka_sansio::engine::Job as Work;
use kafka_sansio::{Client, Config, ConfigResource, ConsumerEvent, Error, Message, Sasl, Tls, Topic};
use peers::{Job, Seen};

/// How many tickets are kept before the oldest is awaited: as many records as librdkafka queues.
const TICKETS: usize = 100_000;

fn main() {
    match std::env::args().nth(8).as_deref() {
        Some("smol") => {
            peers::time(|job| smol::block_on(run(kafka_sansio::smol::connect(&job.brokers), job)))
        }
        Some("async-std") => peers::time(|job| {
            async_std::task::block_on(run(kafka_sansio::async_std::connect(&job.brokers), job))
        }),
        Some("blocking") => peers::time(blocking),
        Some("bare") => peers::time(bare),
        _ => peers::measure(async |job| run(kafka_sansio::tokio::connect(configure(job)), job).await),
    }
}

fn configure(job: &Job) -> Config {
    let Some(roots) = std::env::var_os("BENCH_CA") else { return Config::new(&job.brokers) };
    let tls = Tls::from_ca_pem(std::fs::read(roots).unwrap()).unwrap();
    Config::new(&job.brokers).tls(tls).sasl(Sasl::plain("bench", "bench"))
}

async fn run(connecting: impl Future<Output = Result<Client, Error>>, job: &'static Job) {
    let client = connecting.await.unwrap();
    if job.mode == "consume" {
        consume(&client, job).await
    } else if job.mode == "share" {
        share(&client, job).await
    } else if let Some(transactions) = job.transactions() {
        let builder = client.producer().transactional_id(peers::unix_micros().to_string());
        let producer = builder.build_transactional().await.unwrap();
        let topic = producer.topic(&job.topic);
        for records in transactions {
            let mut transaction = producer.begin().await.unwrap();
            for i in records {
                topic.enqueue(Message::new(job.value(i)).key(job.key(i))).await.unwrap();
            }
            transaction.commit().await.unwrap();
        }
    } else {
        produce(&client, job).await
    }
    client.close().await.unwrap();
}

fn blocking(job: &Job) {
    let client = kafka_sansio::blocking::connect(&job.brokers).unwrap();
    if job.mode == "consume" {
        consume(&client, job).wait();
    } else {
        let topic = client.producer().build().unwrap().topic(&job.topic);
        (0..job.records)
            .for_each(|i| topic.enqueue(Message::new(job.value(i)).key(job.key(i))).wait().unwrap());
    }
    client.close().wait().unwrap();
}

fn bare(job: &Job) {
    let (mut host, client) = EventLoop::new((&job.brokers).into(), Work::run).unwrap();
    if job.mode == "consume" {
        let (mut assigned, mut seen) = (client.consumer().assign_all(&job.topic), Seen::default());
        let mut consumer = host.run_until(|| assigned.try_take()).unwrap().unwrap();
        while seen.records < job.records {
            if let ConsumerEvent::Records(records) = host.run_until(|| consumer.try_next().unwrap()).unwrap()
            {
                records.iter().for_each(|record| seen.add(record.key().unwrap(), record.value().unwrap()));
                host.turn(Duration::ZERO).unwrap();
            }
        }
        seen.check(job);
    } else {
        let topic = client.producer().build().unwrap().topic(&job.topic);
        for i in 0..job.records {
            let message = Message::new(job.value(i)).key(job.key(i));
            while let Err(error) = topic.try_enqueue(&message) {
                assert!(matches!(error, Error::Full | Error::NotReady));
                host.turn(Duration::MAX).unwrap();
            }
            if i % 2048 == 0 {
                host.turn(Duration::ZERO).unwrap();
            }
        }
    }
    let mut closed = client.close();
    host.run_until(|| closed.try_take()).unwrap().unwrap();
}

async fn produce(client: &Client, job: &'static Job) {
    let producer = client.producer().compression(job.codec.parse().unwrap()).build().unwrap();
    let topics = Vec::from_iter(job.topics.iter().map(|name| producer.topic(name)));
    let messages = (0..job.records).map(|i| Message::new(job.value(i)).key(job.key(i)));
    match std::env::args().nth(8).as_deref() {
        Some("bulk") => _ = topics[0].enqueue_all(messages).await.unwrap(),
        Some("tickets") => {
            let mut tickets = VecDeque::new();
            for message in messages {
                tickets.push_back(topics[0].enqueue_with_ticket(message).await.unwrap());
                if tickets.len() > TICKETS {
                    tickets.pop_front().unwrap().await.unwrap();
                }
            }
            for ticket in tickets {
                ticket.await.unwrap();
            }
        }
        _ => job.send_in_tasks(|run| send(topics.clone(), run, job)).await,
    }
}

async fn send(topics: Vec<Topic>, run: Range<usize>, job: &Job) {
    let (start, is_awaited) = (Instant::now(), job.ping());
    for (i, topic) in run.zip(topics.iter().cycle()) {
        job.pace(start, i).await;
        let mut message = Message::new(job.value(i)).key(job.key(i));
        for name in &job.headers {
            message = message.header(name, job.key(i));
        }
        if is_awaited {
            topic.send(message).await.unwrap();
        } else {
            topic.enqueue(message).await.unwrap();
        }
    }
}

async fn consume(client: &Client, job: &Job) {
    let partitions = job.topics.iter().flat_map(|name| (0..job.partitions).map(move |index| (name, index)));
    let (mut consumer, mut seen) = (client.consumer().assign(partitions).await.unwrap(), Seen::default());
    while seen.records < job.records {
        for record in &consumer.next_records().await.unwrap().unwrap() {
            seen.add(record.key().unwrap(), record.value().unwrap());
            if !job.headers.is_empty() {
                seen.header_bytes +=
                    record.headers().iter().map(|it| it.value().unwrap().len()).sum::<usize>();
            }
        }
    }
    seen.check(job);
}

async fn share(client: &Client, job: &Job) {
    let (group, mut seen) = (peers::unix_micros().to_string(), Seen::default());
    let earliest = [("share.auto.offset.reset", "earliest")];
    client.admin().set_configs(ConfigResource::Group(group.clone()), earliest).await.unwrap();
    tokio::time::sleep(Duration::from_millis(200)).await;
    let mut consumer = client.share_consumer(group).subscribe([&job.topic]).await.unwrap();
    while seen.records < job.records {
        for record in consumer.next().await.unwrap().unwrap().iter() {
            seen.add(record.key().unwrap(), record.value().unwrap());
            record.accept();
        }
    }
    seen.check(job);
}
