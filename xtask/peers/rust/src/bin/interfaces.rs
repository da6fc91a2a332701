//! kafka-sansio consuming through each of its interfaces, which the profile names.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kafka_sansio::run_loop::{Handled, Handler, Stopper, Verdict};
use kafka_sansio::{Client, Consumer, Record, Records};
use peers::{Job, Seen};

fn main() {
    let interface = std::env::args().nth(8).unwrap();
    peers::measure(async |job| match interface.as_str() {
        "each_record" | "each_batch" | "per_partition" | "by_key" => in_a_loop(&interface, job).await,
        _ => {
            let client = kafka_sansio::tokio::connect(&job.brokers).await.unwrap();
            directly(&interface, &client, job).await.check(job);
            client.close().await.unwrap();
        }
    });
}

async fn join(client: &Client, job: &Job) -> Consumer {
    client.consumer().group(peers::unix_micros().to_string()).subscribe([&job.topic]).await.unwrap()
}

fn see(seen: &mut Seen, record: Record<'_>) {
    seen.add(record.key().unwrap(), record.value().unwrap());
}

async fn directly(interface: &str, client: &Client, job: &Job) -> Seen {
    let mut consumer = match interface {
        "by-hand" => client.consumer().assign_all(&job.topic).await.unwrap(),
        _ => join(client, job).await,
    };
    let (mut seen, progress) = (Seen::default(), consumer.progress());
    match interface {
        "into_partitions" => return by_streams(consumer, job).await,
        "into_stream" => {
            let mut stream = consumer.into_stream();
            while seen.records < job.records {
                let record = stream.next().await.unwrap().unwrap();
                see(&mut seen, record.as_record());
                stream.mark(&record);
            }
            return seen;
        }
        _ => {}
    }
    while seen.records < job.records {
        let records = consumer.next_records().await.unwrap().unwrap();
        let ack = (interface == "ack").then(|| progress.ack(&records));
        records.iter().for_each(|record| see(&mut seen, record));
        _ = ack.map_or_else(|| interface == "mark" && progress.mark(&records), |ack| ack.done());
    }
    seen
}

async fn by_streams(consumer: Consumer, job: &Job) -> Seen {
    let (mut partitions, total) = (consumer.into_partitions(), Total::new(job, Stopper::new()));
    while let Some(stream) = total.stopper.unless_stopped(partitions.next()).await {
        let (mut stream, total) = (stream.unwrap().unwrap(), total.clone());
        tokio::spawn(async move {
            while let Ok(Some(records)) = stream.next_records().await {
                let mut seen = Seen::default();
                records.iter().for_each(|record| see(&mut seen, record));
                stream.mark(&records);
                total.add(seen);
            }
        });
    }
    total.take()
}

async fn in_a_loop(interface: &str, job: &Job) {
    let run = kafka_sansio::tokio::run_loop(&job.brokers).await.unwrap();
    let (consumer, total, mut seen) =
        (join(run.client(), job).await, Total::new(job, run.stopper()), Seen::default());
    let (stopper, ends, partitions) = (run.stopper(), AtomicUsize::new(1), job.partitions as usize);
    let run = run.on_end(move |_, _| {
        if ends.fetch_add(1, Relaxed) == partitions {
            stopper.stop();
        }
    });
    let own = total.clone();
    let stopped = match interface {
        "each_record" => {
            run.each_record(consumer, async |_, record| Ok((see(&mut seen, record), Verdict::Done).1)).await
        }
        "each_batch" => {
            let handler = async |batch: &[Records]| {
                batch.iter().for_each(|records| records.iter().for_each(|record| see(&mut seen, record)));
                Ok(Verdict::Done)
            };
            run.each_batch(consumer, 10_000, Duration::from_secs(1), handler).await
        }
        "per_partition" => run.per_partition(consumer, |_| Counter(Seen::default(), own.clone())).await,
        _ => {
            let handler = move |record: kafka_sansio::OwnedRecord| {
                see(&mut own.seen.lock().unwrap(), record.as_record());
                std::future::ready(Ok(Verdict::Done))
            };
            run.by_key(consumer, 32, handler).await
        }
    };
    stopped.unwrap();
    total.add(seen);
    total.take().check(job);
}

/// What several tasks have seen. It stops them when that is everything.
struct Total {
    seen: Mutex<Seen>,
    records: usize,
    stopper: Stopper,
}

impl Total {
    fn new(job: &Job, stopper: Stopper) -> Arc<Self> {
        Arc::new(Self { seen: Mutex::default(), records: job.records, stopper })
    }

    fn add(&self, more: Seen) {
        let mut seen = self.seen.lock().unwrap();
        seen.merge(more);
        if seen.records >= self.records {
            self.stopper.stop();
        }
    }

    fn take(&self) -> Seen {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

struct Counter(Seen, Arc<Total>);

impl Handler for Counter {
    async fn handle(&mut self, record: Record<'_>) -> Handled {
        see(&mut self.0, record);
        Ok(Verdict::Done)
    }

    async fn finish(&mut self) -> Handled {
        self.1.add(std::mem::take(&mut self.0));
        Ok(Verdict::Done)
    }
}
