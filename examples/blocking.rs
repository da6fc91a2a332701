//! Writes records and reads them back, with no async.
//!
//! ```sh
//! cargo run --release --example blocking [-- HOST:PORT]
//! ```

use std::time::Duration;

use kafka_sansio::blocking::Wait;
use kafka_sansio::{Message, NewTopic};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let embedded = kafka_sansio::sim::EmbeddedBroker::start()?;
    let client =
        kafka_sansio::blocking::connect(std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap()))?;
    let name = format!("blocking-{}", std::time::UNIX_EPOCH.elapsed()?.as_micros());
    client.create_topic(NewTopic::new(&name).partitions(3)).wait()?;

    let producer = client.producer().build()?;
    let sent =
        producer.topic(&name).enqueue_all((0..1000).map(|number| Message::new(number.to_string()))).wait()?;
    producer.flush().wait()?;

    let (mut consumer, mut read) = (client.consumer().assign_all(&name).wait()?, 0);
    while read < sent {
        let records =
            consumer.next_records().wait_for(Duration::from_secs(30)).ok_or("nothing came in time")??;
        read += records.ok_or("the consumer has closed")?.len();
    }
    println!("wrote {sent} records and read {read} back");

    client.delete_topic(&name).wait()?;
    Ok(client.close().wait()?)
}
