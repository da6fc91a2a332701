//! The part of the `smol` and `async_std` examples that is the same: handles know of no runtime.

use kafka_sansio::{Client, Message, NewTopic};

/// Sends a record to a new topic, reads it back, and closes the client.
pub async fn run(client: Client) -> Result<(), Box<dyn std::error::Error>> {
    let name = format!("round-trip-{}", std::time::UNIX_EPOCH.elapsed()?.as_micros());
    client.create_topic(NewTopic::new(&name).partitions(1)).await?;
    let stored = client.producer().build()?.topic(&name).send(Message::new("hello")).await?;

    let mut records = client.consumer().assign_all(&name).await?.into_stream();
    let record = records.next().await.ok_or("the consumer has closed")??;
    println!("read {:?} back from {stored:?}", String::from_utf8_lossy(record.value().unwrap_or_default()));

    client.delete_topic(&name).await?;
    Ok(client.close().await?)
}
