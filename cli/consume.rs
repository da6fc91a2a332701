//! `ksio consume`.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use anyhow::{Result, bail, ensure};
use kafka_sansio::run_loop::Stopper;
use kafka_sansio::{
    Client, ClientEvent, ClientEvents, Consumer, ConsumerEvent, Error, Mark, OutOfRange, PartitionProblem,
    Record, Start, TopicPartition,
};

use crate::position::{FORMS, Position};
use crate::{Connection, json, share, stop_on_signals, warn};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    connection: Connection,
    /// The topic
    #[arg(short, long)]
    pub topic: String,
    /// The partition [default: all of them]
    #[arg(short, long)]
    partition: Option<i32>,
    /// The consumer group to join, resume from and commit to. With -p it is not joined
    #[arg(short = 'G', long)]
    group: Option<String>,
    /// The share group to join. Where it starts is the group's setting share.auto.offset.reset
    #[arg(long, value_name = "GROUP", conflicts_with_all = ["group", "partition", "offset", "exit_at_end", "on_out_of_range"])]
    share: Option<String>,
    #[arg(short, long, value_parser = Position::parse, allow_hyphen_values = true)]
    #[arg(help = format!("Where to start, if a group has committed nothing: {FORMS} [default: beginning]"))]
    offset: Option<Position>,
    /// Stop after this many records
    #[arg(short, long)]
    pub count: Option<usize>,
    /// Stop once each partition has reached its end
    #[arg(short = 'e', long)]
    exit_at_end: bool,
    /// What to do at an offset that is not in the log [default: error]
    #[arg(long, value_enum, ignore_case = true)]
    on_out_of_range: Option<Policy>,
    /// Print the whole record as an object, not just its value
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    Error,
    Earliest,
    Latest,
}

impl Options {
    #[inline]
    pub fn write(
        &self,
        out: &mut impl Write,
        partition: &TopicPartition,
        record: &Record<'_>,
        deliveries: Option<u16>,
    ) -> io::Result<()> {
        match self.json {
            true => json::write(out, partition, record, deliveries)?,
            false => out.write_all(record.value().unwrap_or_default())?,
        }
        out.write_all(b"\n")
    }
}

pub async fn run(options: Options) -> Result<()> {
    let is_from_last = matches!(options.offset, Some(Position::Last(_)));
    ensure!(
        !is_from_last || options.group.is_none(),
        "-o -N cannot go with -G; `ksio groups reset` moves a group there"
    );
    let mut properties = options.connection.properties()?;
    // To look at a topic with a service's file must not move that service's offsets.
    if properties.remove("group.id") && options.group.is_none() && options.share.is_none() {
        warn("the property group.id is ignored: give -G to read as a group");
    }
    let commits = options.group.is_some() && properties.effective()?["enable.auto.commit"] == "true";
    let client = options.connection.connect(&properties).await?;
    if let (Some(group), Some(_), true) = (&options.group, options.partition, commits)
        && let members @ 1.. = client.admin().describe_group(group).await?.map_or(0, |it| it.members.len())
    {
        return Err(Error::GroupInUse { group: group.as_str().into(), members }.into());
    }
    tokio::spawn(report(client.events()));
    let (stopper, mut out) = (stop_on_signals()?, BufWriter::with_capacity(256 << 10, io::stdout()));
    let printed = match &options.share {
        Some(group) => share::print(&client, group, &options, &stopper, &mut out).await,
        None => match stopper.unless_stopped(open(&client, &options)).await {
            Some(consumer) => print(&mut consumer?, &options, commits, &stopper, &mut out).await,
            None => Ok(()),
        },
    };
    let flushed = out.flush();
    client.close().await?;
    printed.and(Ok(flushed?))
}

async fn open(client: &Client, options: &Options) -> Result<Consumer> {
    let mut builder = client.consumer();
    if let Some(position) = options.offset {
        builder = builder.start(position.start());
    }
    if let Some(policy) = options.on_out_of_range {
        builder = builder.out_of_range(match policy {
            Policy::Error => OutOfRange::Error,
            Policy::Earliest => OutOfRange::Earliest,
            Policy::Latest => OutOfRange::Latest,
        });
    }
    if let Some(group) = &options.group {
        builder = builder.group(group);
    }
    let mut consumer = match (options.partition, &options.group) {
        (Some(partition), _) => builder.assign([(&options.topic, partition)]).await,
        (None, Some(_)) => builder.subscribe([&options.topic]).await,
        (None, None) => builder.assign_all(&options.topic).await,
    }?;
    if let Some(position) = options.offset {
        seek_to_last(client, &mut consumer, position).await?;
    }
    Ok(consumer)
}

/// Moves a consumer back from the end, if that is what `position` asks.
pub async fn seek_to_last(client: &Client, consumer: &mut Consumer, position: Position) -> Result<()> {
    if matches!(position, Position::Last(_)) {
        let offsets = position.find(&client.admin(), &consumer.assignment()).await?;
        for seeking in
            Vec::from_iter(offsets.into_iter().map(|(at, offset)| consumer.seek(at, Start::Offset(offset))))
        {
            seeking.await?;
        }
    }
    Ok(())
}

async fn print(
    consumer: &mut Consumer,
    options: &Options,
    commits: bool,
    stopper: &Stopper,
    out: &mut impl Write,
) -> Result<()> {
    let (mut left, mut unfinished) =
        (options.count.unwrap_or(usize::MAX), BTreeSet::from_iter(consumer.assignment()));
    while left > 0 && !stopper.is_stopped() {
        let mut event = consumer.try_next();
        if matches!(event, Ok(None)) {
            out.flush()?;
            event = stopper.unless_stopped(consumer.next()).await.unwrap_or(Ok(None));
        }
        // Whoever reads our output has been slow. The consumer joins again by itself.
        if matches!(event, Err(Error::Stalled { .. })) {
            continue;
        }
        if let Err(Error::Partition { partition, problem }) = &event
            && let PartitionProblem::OutOfRange { offset, earliest, latest } = **problem
        {
            bail!(
                "offset {offset} is out of range: {partition} runs from {earliest} to {latest}. Give another -o, or --on-out-of-range"
            );
        }
        match event? {
            Some(ConsumerEvent::Records(records)) => {
                let mut last = None;
                for record in records.iter().take(left) {
                    options.write(out, records.topic_partition(), &record, None)?;
                    last = Some(record);
                }
                if let Some(last) = last.filter(|_| commits) {
                    out.flush()?;
                    consumer.mark(Mark::after(&records, &last));
                }
                left = left.saturating_sub(records.len());
            }
            Some(ConsumerEvent::End { partition, .. }) => {
                unfinished.remove(&partition);
                if options.exit_at_end && unfinished.is_empty() {
                    break;
                }
            }
            Some(ConsumerEvent::Assigned(partitions)) => unfinished.extend(partitions),
            Some(ConsumerEvent::Revoking(_) | ConsumerEvent::Lost(_)) => {
                unfinished = &unfinished & &BTreeSet::from_iter(consumer.assignment());
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok(())
}

/// Says why nothing is coming, and what has been skipped.
async fn report(mut events: ClientEvents) {
    while let Some(event) = events.next().await {
        let words = match event {
            ClientEvent::AllBrokersDown => "all brokers are down; still trying".into(),
            ClientEvent::Reconnected => "connected again".into(),
            ClientEvent::PositionReset { partition, reason } => format!("moved {partition}: {reason}"),
            ClientEvent::Stalled(error)
            | ClientEvent::CommitFailed(error)
            | ClientEvent::RenewalFailed(error) => error.to_string(),
            _ => continue,
        };
        warn(words);
    }
}
