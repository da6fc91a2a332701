//! `ksio perf`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hdrhistogram::Histogram;
use kafka_sansio::run_loop::Stopper;
use kafka_sansio::{Compression, ConsumerEvent, Message, ProducerBuilder, Start, Topic};
use tokio::task::JoinSet;

use crate::position::{FORMS, Position};
use crate::table::{Output, row};
use crate::{Connection, consume, stop_on_signals};

/// To time every record would halve the rate, so at speed one in this many is timed.
const SAMPLING: u64 = 64;

/// Values are windows on this much random text.
const CORPUS_BYTES: usize = 1 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send made-up records. Latency runs from when a record is due to its acknowledgement
    Produce {
        #[command(flatten)]
        common: Common,
        /// The bytes in each value
        #[arg(short, long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(..=64 << 20))]
        size: u32,
        /// Records a second [default: as many as it can]
        #[arg(long)]
        rate: Option<NonZeroU64>,
        /// none, gzip, snappy, lz4 or zstd [default: none]
        #[arg(short = 'z', long)]
        compression: Option<Compression>,
    },
    /// Read records and drop them. Latency is a record's age on arrival, so start at the end to measure delivery
    Consume {
        #[command(flatten)]
        common: Common,
        #[arg(short, long, default_value = "beginning", value_parser = Position::parse, allow_hyphen_values = true, help = format!("Where to start: {FORMS}"))]
        offset: Position,
    },
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    connection: Connection,
    /// The topic
    #[arg(short, long)]
    topic: String,
    /// Stop after this many records [default: produce 1,000,000; consume to the end, or from the end until Ctrl-C]
    #[arg(short, long)]
    count: Option<u64>,
    #[command(flatten)]
    output: Output,
}

/// Latencies are in microseconds: all of them, and those since the last line of progress.
struct Tally {
    start: Instant,
    records: AtomicU64,
    bytes: AtomicU64,
    latencies: Mutex<[Histogram<u64>; 2]>,
}

pub async fn run(command: Command) -> Result<()> {
    let (Command::Produce { common, .. } | Command::Consume { common, .. }) = &command;
    let mut properties = common.connection.properties()?;
    properties.remove("group.id");
    let (client, stopper) = (common.connection.connect(&properties).await?, stop_on_signals()?);
    let tally = match command {
        Command::Produce { size, rate, compression, .. } => {
            let producer =
                compression.into_iter().fold(client.producer(), ProducerBuilder::compression).build()?;
            let topic = producer.topic(&common.topic);
            topic.ready().await?;
            let (tally, count) = (Tally::start()?, common.count.unwrap_or(1_000_000));
            let timing = produce(&topic, (count, size as usize, rate), &tally, &stopper).await?;
            producer.flush().await?;
            timing.join_all().await;
            tally
        }
        Command::Consume { offset, .. } => {
            let mut consumer = client.consumer().start(offset.start()).assign_all(&common.topic).await?;
            consume::seek_to_last(&client, &mut consumer, offset).await?;
            let follows = common.count.is_some() || offset == Position::At(Start::End);
            let (tally, mut unfinished) = (Tally::start()?, BTreeSet::from_iter(consumer.assignment()));
            while let left @ 1.. = common.count.unwrap_or(u64::MAX) - tally.records.load(Relaxed)
                && (follows || !unfinished.is_empty())
            {
                match stopper.unless_stopped(consumer.next()).await.unwrap_or(Ok(None))? {
                    Some(ConsumerEvent::Records(records)) => tally.read(records.iter().take(left as usize)),
                    Some(ConsumerEvent::End { partition, .. }) => _ = unfinished.remove(&partition),
                    Some(_) => {}
                    None => break,
                }
            }
            tally
        }
    };
    let (seconds, records) = (tally.start.elapsed().as_secs_f64(), tally.records.load(Relaxed));
    client.close().await?;
    let [p50, p95, p99, p999, max] =
        [0.5, 0.95, 0.99, 0.999, 1.0].map(|at| millis(&tally.latencies()[0], at));
    let (rate, volume) =
        ((records as f64 / seconds) as u64, tally.bytes.load(Relaxed) as f64 / 1e6 / seconds);
    Ok(common.output.print(
        [
            "records",
            "seconds",
            "records_per_s",
            "mb_per_s",
            "p50_ms",
            "p95_ms",
            "p99_ms",
            "p999_ms",
            "max_ms",
        ],
        [row![records, round(seconds), rate, round(volume), p50, p95, p99, p999, max]],
    )?)
}

/// Gives the tasks that wait for the timed records.
async fn produce(
    topic: &Topic,
    (count, size, rate): (u64, usize, Option<NonZeroU64>),
    tally: &Arc<Tally>,
    stopper: &Stopper,
) -> Result<JoinSet<()>> {
    let (mut rng, mut timing) = (fastrand::Rng::with_seed(0), JoinSet::new());
    let corpus = Vec::from_iter(std::iter::repeat_with(|| rng.lowercase() as u8).take(CORPUS_BYTES + size));
    let sampling =
        rate.map_or(SAMPLING, |rate| (rate.get() / 10_000).clamp(1, SAMPLING)).min(count / 1000 + 1);
    for index in (0..count).take_while(|_| !stopper.is_stopped()) {
        let message = Message::new(&corpus[rng.usize(..CORPUS_BYTES)..][..size]);
        if index % sampling > 0 {
            topic.enqueue(message).await?;
        } else {
            // A sender that has been held up is late with every record since, and their latencies must show it.
            let now = Instant::now();
            let due = rate
                .map_or(now, |rate| tally.start + Duration::from_secs_f64(index as f64 / rate.get() as f64));
            std::thread::sleep(due.saturating_duration_since(now));
            let (ticket, tally) = (topic.enqueue_with_ticket(message).await?, tally.clone());
            timing.spawn(async move {
                ticket.await.iter().for_each(|_| tally.time(due.elapsed().as_micros() as u64))
            });
            while timing.try_join_next().is_some() {}
        }
        tally.records.store(index + 1, Relaxed);
        tally.bytes.store((index + 1) * size as u64, Relaxed);
    }
    Ok(timing)
}

impl Tally {
    /// Also starts a line of progress every second, on standard error.
    fn start() -> Result<Arc<Self>> {
        let ((records, bytes), latencies) =
            (Default::default(), [Histogram::new(3)?, Histogram::new(3)?].into());
        let tally = Arc::new(Self { start: Instant::now(), records, bytes, latencies });
        tokio::spawn(tally.clone().show_progress());
        Ok(tally)
    }

    async fn show_progress(self: Arc<Self>) {
        let (mut then, mut before) = (self.start, [0; 2]);
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let (now, counts) =
                (Instant::now(), [&self.records, &self.bytes].map(|count| count.load(Relaxed)));
            let [rate, volume] =
                [0, 1].map(|at| (counts[at] - before[at]) as f64 / (now - then).as_secs_f64());
            let mut line = format!("{} records, {rate:.0}/s, {:.1} MB/s", counts[0], volume / 1e6);
            let recent = &mut self.latencies()[1];
            if let [Some(p50), Some(p99)] = [0.5, 0.99].map(|at| millis(recent, at)) {
                line += &format!(", p50 {p50} ms, p99 {p99} ms");
            }
            recent.reset();
            _ = writeln!(io::stderr(), "{line}");
            (then, before) = (now, counts);
        }
    }

    fn read<'a>(&self, records: impl Iterator<Item = kafka_sansio::Record<'a>>) {
        let (now, mut count, mut bytes) =
            (jiff::Timestamp::now().as_millisecond(), self.records.load(Relaxed), 0);
        for record in records {
            if count < 1000 || count % SAMPLING == 0 {
                self.time(now.saturating_sub(record.timestamp()).clamp(0, 1 << 42) as u64 * 1000);
            }
            (count, bytes) = (
                count + 1,
                bytes + [record.key(), record.value()].iter().flatten().map(|it| it.len()).sum::<usize>(),
            );
        }
        self.records.store(count, Relaxed);
        self.bytes.fetch_add(bytes as u64, Relaxed);
    }

    fn time(&self, micros: u64) {
        self.latencies().iter_mut().for_each(|latencies| _ = latencies.record(micros));
    }

    fn latencies(&self) -> std::sync::MutexGuard<'_, [Histogram<u64>; 2]> {
        self.latencies.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

fn millis(latencies: &Histogram<u64>, quantile: f64) -> Option<f64> {
    (!latencies.is_empty()).then(|| round(latencies.value_at_quantile(quantile) as f64 / 1000.0))
}

fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
