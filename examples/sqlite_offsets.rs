//! Keeps results and offsets in one SQLite transaction, so that each record counts exactly once.
//!
//! A member claims a partition by writing its lease beside the offset. Every later write checks the claim,
//! which fences a member that has lost the partition and does not know yet.
//!
//! ```sh
//! cargo run --example sqlite_offsets                    # on the embedded broker
//! cargo run --example sqlite_offsets -- localhost:9092  # on a real one
//! ```

use std::error::Error;
use std::sync::{Arc, Mutex};

use kafka_sansio::sim::EmbeddedBroker;
use kafka_sansio::{
    Committed, Lease, LoadOffsets, Message, NewTopic, OffsetStore, Records, StoreOffsets, TopicPartition,
};
use rusqlite::Connection;

#[derive(Clone)]
struct Database(Arc<Mutex<Connection>>);

impl OffsetStore for Database {
    fn load(&self, request: LoadOffsets) {
        let db = self.0.lock().unwrap();
        let offsets = request.partitions().iter().map(|(at, lease)| {
            let claim = "INSERT INTO offsets (topic, part, lease) VALUES (?1, ?2, ?3)
                         ON CONFLICT DO UPDATE SET lease = coalesce(?3, lease) RETURNING next";
            let next: Option<i64> =
                db.query_row(claim, (&*at.topic, at.partition, lease.map(Lease::id)), |row| row.get(0))?;
            Ok(next.map(Committed::new))
        });
        let offsets: rusqlite::Result<_> = offsets.collect();
        request.answer(offsets);
    }

    /// `count` has stored the offsets of records. This also moves them past transaction markers.
    fn store(&self, request: StoreOffsets) {
        let db = self.0.lock().unwrap();
        let stored = request
            .commits()
            .iter()
            .try_for_each(|it| advance(&db, &it.partition, it.lease, it.committed.offset).map(drop));
        request.answer(stored);
    }
}

/// Returns whether the lease still has the partition.
fn advance(db: &Connection, at: &TopicPartition, lease: Lease, next: i64) -> rusqlite::Result<bool> {
    let update =
        "UPDATE offsets SET next = max(coalesce(next, 0), ?4) WHERE topic = ?1 AND part = ?2 AND lease = ?3";
    Ok(db.execute(update, (&*at.topic, at.partition, lease.id(), next))? == 1)
}

impl Database {
    fn count(&self, records: &Records) -> rusqlite::Result<()> {
        let mut db = self.0.lock().unwrap();
        let transaction = db.transaction()?;
        if advance(&transaction, records.topic_partition(), records.lease(), records.next_offset())? {
            for record in records {
                transaction.execute(
                    "INSERT INTO views VALUES (?1, 1) ON CONFLICT DO UPDATE SET count = count + 1",
                    [record.value()],
                )?;
            }
        }
        transaction.commit()
    }

    fn total(&self) -> rusqlite::Result<i64> {
        self.0.lock().unwrap().query_row("SELECT coalesce(sum(count), 0) FROM views", [], |row| row.get(0))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let db = Connection::open_in_memory()?;
    db.execute_batch(
        "CREATE TABLE offsets (topic TEXT, part INTEGER, lease INTEGER, next INTEGER, PRIMARY KEY (topic, part));
         CREATE TABLE views (page BLOB PRIMARY KEY, count INTEGER);",
    )?;
    let (db, embedded) = (Database(Arc::new(Mutex::new(db))), EmbeddedBroker::start()?);
    let client =
        kafka_sansio::tokio::connect(std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap())).await?;
    let name = format!("views-{}", std::time::UNIX_EPOCH.elapsed()?.as_micros());
    client.create_topic(NewTopic::new(&name).partitions(1)).await?;

    // The second member goes on where the database says that the first has stopped.
    for expected in [3, 6] {
        client.partition((&name, 0))?.append(["/", "/cart", "/"].map(Message::new)).await?;
        let mut consumer = client.consumer().group(&name).offset_store(db.clone()).subscribe([&name]).await?;
        while db.total()? < expected
            && let Some(records) = consumer.next_records().await?
        {
            db.count(&records)?;
            consumer.mark(&records);
            println!("counted up to offset {}: {} views", records.next_offset(), db.total()?);
        }
        consumer.close().await?;
    }
    assert_eq!(db.total()?, 6);
    Ok(client.close().await?)
}
