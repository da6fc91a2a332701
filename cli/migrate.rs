//! `ksio groups migrate`.

use anyhow::{Result, bail, ensure};
use kafka_sansio::{Committed, TopicPartition};

use crate::stores::{Place, ServiceOptions, Store};
use crate::table::{Output, row};
use crate::topics::partitions;
use crate::{Connection, Failures, warn};

#[derive(clap::Args)]
pub struct Options {
    group: String,
    #[command(flatten)]
    connection: Connection,
    /// Where the offsets are: kafka, zookeeper=HOST:PORT[/CHROOT] or consul=URL
    #[arg(long, value_name = "STORE", value_parser = Place::parse)]
    from: Place,
    /// Where to copy them, in the same form
    #[arg(long, value_name = "STORE", value_parser = Place::parse)]
    to: Place,
    /// The group to copy them to [default: the same]
    #[arg(long, value_name = "GROUP")]
    to_group: Option<String>,
    /// Only this topic; it may be repeated [default: every topic]
    #[arg(short, long)]
    topic: Vec<String>,
    /// The source holds the last offset that was consumed, and not the next one
    #[arg(long)]
    from_last_consumed: bool,
    /// The destination is to hold the last offset that was consumed
    #[arg(long)]
    to_last_consumed: bool,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    services: ServiceOptions,
    #[command(flatten)]
    output: Output,
}

pub async fn run(options: Options, failures: &mut Failures) -> Result<()> {
    let Options { group, from, to, services, dry_run, .. } = &options;
    let to_group = options.to_group.as_ref().unwrap_or(group);
    ensure!((from, group) != (to, to_group), "the source and the destination are the same");
    let client = options.connection.open().await?;
    let (source, destination) = (from.open(&client, services)?, to.open(&client, services)?);
    // A group that keeps its offsets elsewhere may still have its members in Kafka.
    let kafka = Store::Kafka(client.clone());
    let mut places = vec![(&source, from, group), (&destination, to, to_group)];
    places.extend([group, to_group].map(|group| (&kafka, &Place::Kafka, group)));
    for (store, place, group) in places {
        if let members @ [first, ..] = &*store.members(group).await? {
            let words = format!(
                "group {group:?} has {} live member(s) in {place}, such as {first}: stop them first",
                members.len()
            );
            ensure!(*dry_run, words);
            failures.add(words);
            break;
        }
    }
    let copies = read(&source, partitions(&client, &options.topic).await?, &options).await?;
    ensure!(!copies.is_empty(), "group {group:?} has no offsets in {from} for the cluster's partitions");
    let replaced = destination
        .offsets(to_group, copies.iter().map(|(partition, _)| partition.clone()).collect())
        .await?;
    let rows = copies
        .iter()
        .zip(replaced)
        .map(|((at, new), old)| row![*at.topic, at.partition, old.map(|it| it.offset), new.offset]);
    let printed = options.output.print(["topic", "partition", "was", "becomes"], rows);
    let count = copies.len();
    if !dry_run {
        destination.set_offsets(to_group, copies).await?;
    }
    printed?;
    let did = if *dry_run { "would copy" } else { "copied" };
    Ok(options.output.say(format_args!("{did} {count} offset(s) from {from} to {to}"))?)
}

/// The offsets as they are to be written.
async fn read(
    source: &Store,
    partitions: Vec<TopicPartition>,
    options: &Options,
) -> Result<Vec<(TopicPartition, Committed)>> {
    let (stored, mut copies) = (source.offsets(&options.group, partitions.clone()).await?, Vec::new());
    let shift = i64::from(options.from_last_consumed) - i64::from(options.to_last_consumed);
    for (partition, committed) in
        partitions.into_iter().zip(stored).filter_map(|(it, stored)| Some((it, stored?)))
    {
        if !committed.metadata.is_empty() && options.to != Place::Kafka {
            warn(format_args!("{} keeps no metadata, so that of {partition} is left behind", options.to));
        }
        let least = if options.to_last_consumed && options.to != Place::Kafka { -1 } else { 0 };
        match committed.offset.checked_add(shift).filter(|offset| *offset >= least) {
            Some(_) if shift == 0 => copies.push((partition, committed)),
            Some(offset) => {
                copies.push((partition, Committed::new(offset).with_metadata(committed.metadata)))
            }
            None => {
                bail!("{partition} has the offset {}, which {} cannot take so", committed.offset, options.to)
            }
        }
    }
    Ok(copies)
}
