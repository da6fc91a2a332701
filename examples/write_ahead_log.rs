//! Uses one partition as a write-ahead log. Many callers each have a small entry; whatever is waiting
//! is packed into one record, and each caller still gets its own result.
//!
//! ```sh
//! cargo run --release --example write_ahead_log [-- HOST:PORT]
//! ```

use std::error::Error;

use kafka_sansio::sim::EmbeddedBroker;
use kafka_sansio::{FetchLimits, Message, NewTopic, Partition, SendError};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

const CALLERS: u64 = 1000;
const ENTRIES_PER_RECORD: usize = 256;

/// An entry's place: its record's offset, if the broker has said it, and its index in that record.
type Place = (Option<i64>, usize);
type Request = (u64, oneshot::Sender<Result<Place, SendError>>);

/// While one record is on its way, the entries for the next one gather in the channel.
async fn write(log: Partition, mut requests: mpsc::Receiver<Request>) {
    let mut waiting = Vec::new();
    while requests.recv_many(&mut waiting, ENTRIES_PER_RECORD).await > 0 {
        let packed: Vec<u8> = waiting.iter().flat_map(|(entry, _)| entry.to_be_bytes()).collect();
        let offset = log
            .append([Message::new(packed)])
            .await
            .map(|appended| appended.offsets.map(|offsets| offsets.start));
        for (index, (_, reply)) in waiting.drain(..).enumerate() {
            _ = reply.send(offset.clone().map(|offset| (offset, index)));
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let embedded = EmbeddedBroker::start()?;
    let brokers = std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap());
    let name = format!("write-ahead-log-{}", std::time::UNIX_EPOCH.elapsed()?.as_micros());
    let client = kafka_sansio::tokio::connect(brokers).await?;
    client.create_topic(NewTopic::new(&name).partitions(1)).await?;
    let log = client.partition((&name, 0))?;

    let (requests, receiver) = mpsc::channel(ENTRIES_PER_RECORD);
    tokio::spawn(write(log.clone(), receiver));
    let mut callers = JoinSet::new();
    for entry in 0..CALLERS {
        let (requests, (reply, result)) = (requests.clone(), oneshot::channel());
        callers.spawn(async move {
            _ = requests.send((entry, reply)).await;
            (entry, result.await)
        });
    }
    let results = callers.join_all().await;

    // Replay the log, as recovery would, and find each entry where its caller was told.
    let (end, mut offset, mut replayed) = (log.watermarks().await?.high, 0, Vec::new());
    while offset < end {
        let fetched = log.fetch(offset, FetchLimits::default()).await?;
        replayed.extend(fetched.records().map(|record| record.value().unwrap_or_default().to_vec()));
        offset = fetched.next_offset;
    }
    for (entry, result) in results {
        if let (Some(offset), index) = result?? {
            assert_eq!(replayed[offset as usize][index * 8..][..8], entry.to_be_bytes());
        }
    }
    println!("{CALLERS} entries went into {end} records");

    // Once a checkpoint covers the entries, the log need not keep them.
    println!("the log now starts at {}", log.trim(end).await?);
    client.delete_topic(&name).await?;
    client.close().await?;
    Ok(())
}
