//! kafka-sansio as a member of a group. The arguments are described in `xtask/src/members.rs`. With
//! `BROKERS TOPIC MILLISECONDS`, it makes the topic and gives each partition a record after each such pause.

use std::io::Write;
use std::time::Duration;

use kafka_sansio::assignor::{CooperativeSticky, Range, RoundRobin, Sticky};
use kafka_sansio::run_loop::Stopper;
use kafka_sansio::{Client, ConsumerBuilder, GroupProtocol, Message, NewTopic, ShareConsumerBuilder};

type Outcome = Result<(), Box<dyn std::error::Error>>;

const PARTITIONS: i32 = 6;

#[tokio::main]
async fn main() -> Outcome {
    let (arguments, stopper) = (Vec::from_iter(std::env::args().skip(1)), Stopper::new());
    stopper.stop_on_signals()?;
    println!("start");
    let client = kafka_sansio::tokio::connect(&arguments[0]).await?;
    match &arguments[1..] {
        [topic, group, style] if style == "share" => {
            share(client.share_consumer(group), topic, &stopper).await?
        }
        [topic, group, style] => consume(client.consumer().group(group), topic, style, &stopper).await?,
        _ => feed(&client, &arguments[1], Duration::from_millis(arguments[2].parse()?), &stopper).await?,
    }
    Ok(client.close().await?)
}

async fn consume(builder: ConsumerBuilder, topic: &str, style: &str, stopper: &Stopper) -> Outcome {
    let builder = match style {
        "range" => builder.assignor(Range),
        "roundrobin" => builder.assignor(RoundRobin),
        "sticky" => builder.assignor(Sticky),
        "cooperative-sticky" => builder.assignor(CooperativeSticky),
        "consumer" => builder.group_protocol(GroupProtocol::Consumer),
        _ => builder,
    };
    let (mut consumer, mut out) =
        (builder.subscribe([topic]).await?, std::io::BufWriter::new(std::io::stdout()));
    while let Some(records) = stopper.unless_stopped(consumer.next_records()).await.unwrap_or(Ok(None))? {
        records.iter().try_for_each(|record| writeln!(out, "{} {}", records.partition(), record.offset()))?;
        out.flush()?;
        consumer.mark(&records);
    }
    Ok(consumer.close().await?)
}

async fn share(builder: ShareConsumerBuilder, topic: &str, stopper: &Stopper) -> Outcome {
    let mut consumer = builder.subscribe([topic]).await?;
    while let Some(batch) = stopper.unless_stopped(consumer.next()).await.unwrap_or(Ok(None))? {
        batch
            .iter()
            .for_each(|record| println!("{} {}", record.topic_partition().partition, record.offset()));
        batch.accept_all();
    }
    Ok(consumer.close().await?)
}

async fn feed(client: &Client, name: &str, pause: Duration, stopper: &Stopper) -> Outcome {
    let replicas = client.describe_cluster().await?.brokers.len() as i16;
    client.create_topic(NewTopic::new(name).partitions(PARTITIONS).replicas(replicas)).await?;
    let (topic, mut count) = (client.producer().linger(Duration::ZERO).build()?.topic(name), 0);
    while stopper.unless_stopped(tokio::time::sleep(pause)).await.is_some() {
        for partition in 0..PARTITIONS {
            topic.enqueue(Message::new("x").partition(partition)).await?;
            println!("{partition} {count}");
        }
        count += 1;
    }
    Ok(())
}
