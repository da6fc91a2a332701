//! Writes a few records and reads them back.
//!
//! ```sh
//! cargo run --release --example quickstart                    # on the embedded broker
//! cargo run --release --example quickstart -- localhost:9092  # on a real one
//! ```

use std::error::Error;

use kafka_sansio::sim::EmbeddedBroker;
use kafka_sansio::{Compression, Message, NewTopic};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let embedded = EmbeddedBroker::start()?;
    let brokers = std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap());
    let name = format!("quickstart-{}", std::time::UNIX_EPOCH.elapsed()?.as_micros());

    let client = kafka_sansio::tokio::connect(brokers).await?;
    client.create_topic(NewTopic::new(&name).partitions(3)).await?;

    let producer = client.producer().compression(Compression::Lz4).build()?;
    let orders = producer.topic(&name);
    let stored = orders.send(Message::new("order 0").key("ada")).await?;
    println!("stored: {stored:?}");
    for number in 1..10 {
        orders.enqueue(Message::new(format!("order {number}")).key(["ada", "bob", "cy"][number % 3])).await?;
    }
    producer.flush().await?;

    let mut consumer = client.consumer().assign_all(&name).await?;
    let mut count = 0;
    while count < 10
        && let Some(records) = consumer.next_records().await?
    {
        for record in &records {
            let value = String::from_utf8_lossy(record.value().unwrap_or_default());
            println!("partition {}, offset {}: {value}", records.partition(), record.offset());
        }
        count += records.len();
    }

    client.delete_topic(&name).await?;
    client.close().await?;
    println!("wrote 10 records and read {count} back");
    Ok(())
}
