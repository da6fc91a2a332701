//! The records that the core's hot loops are given, whether they are timed or their instructions are counted.

use std::time::Duration;

use bytes::Bytes;
use kafka_sansio::sim::{Simulation, Simulator};
use kafka_sansio::{Compression, Message, Records, Topic};

pub const RECORDS: usize = 5000;

pub fn values(size: usize) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text =
        std::iter::repeat_with(|| format!(r#"{{"user": {}, "kind": "view"}}"#, rng.u32(..)).into_bytes())
            .flatten();
    (0..RECORDS).map(|_| text.by_ref().take(size).map(char::from).collect()).collect()
}

pub fn messages(values: &[String]) -> impl Iterator<Item = Message<'_>> {
    values.iter().map(|value| Message::new(value).key(&value[5..15]))
}

pub async fn topic(sim: &Simulator, partitions: i32, codec: Compression) -> Topic {
    sim.cluster(|cluster| cluster.create_topic("t", partitions));
    let client = sim.connect(sim.config()).await.unwrap();
    let topic =
        client.producer().compression(codec).linger(Duration::from_secs(1)).build().unwrap().topic("t");
    topic.ready().await.unwrap();
    topic
}

/// The batches that a partition has after so many 100-byte records.
pub fn log(codec: Compression) -> Bytes {
    Simulation::new(1).run(async |sim| {
        let topic = topic(&sim, 1, codec).await;
        topic.enqueue_all(messages(&values(100))).await.unwrap();
        topic.producer().flush().await.unwrap();
        sim.cluster(|cluster| cluster.raw_batches(("t", 0))).concat().into()
    })
}

/// Checks, decompresses and reads each record of such a log.
pub fn read(log: Bytes) {
    let size =
        |records: Records| records.iter().map(|record| record.value().map_or(0, <[u8]>::len)).sum::<usize>();
    assert_eq!(Records::decode(log, usize::MAX).flatten().map(size).sum::<usize>(), RECORDS * 100);
}
