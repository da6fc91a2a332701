//! `ksio topics`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use anyhow::{Result, ensure};
use kafka_sansio::{Admin, Client, NewTopic, NodeId, Start, TopicDescription, TopicPartition};

use crate::table::{Output, row};
use crate::{Connection, Failures, pair};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the topics
    List {
        #[command(flatten)]
        connection: Connection,
        #[command(flatten)]
        output: Output,
    },
    /// Show each partition's brokers and offsets
    Describe {
        #[arg(required = true)]
        names: Vec<String>,
        #[command(flatten)]
        connection: Connection,
        #[command(flatten)]
        output: Output,
    },
    /// Create a topic
    Create {
        name: String,
        #[command(flatten)]
        connection: Connection,
        /// The number of partitions [default: the cluster's]
        #[arg(long)]
        partitions: Option<i32>,
        /// The replication factor [default: the cluster's]
        #[arg(long)]
        replicas: Option<i16>,
        /// One of the topic's settings
        #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
        config: Vec<(String, String)>,
    },
    /// Add partitions to a topic. Most keys then hash to other partitions than before
    Grow {
        name: String,
        #[command(flatten)]
        connection: Connection,
        /// How many it is to have in all
        #[arg(long)]
        partitions: i32,
        /// Say what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Delete topics with all their records
    Delete {
        #[arg(required = true)]
        names: Vec<String>,
        #[command(flatten)]
        connection: Connection,
        /// Say what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn run(command: Command, failures: &mut Failures) -> Result<()> {
    match command {
        Command::List { connection, output } => {
            let rows = connection.open().await?.list_topics().await?.into_iter().map(|topic| {
                let replicas = topic.partitions.first().map_or(0, |partition| partition.replicas.len());
                row![topic.name, topic.partitions.len(), replicas]
            });
            output.print(["topic", "partitions", "replicas"], rows)?;
        }
        Command::Describe { names, connection, output } => {
            let admin = connection.open().await?.admin();
            let topics = failures.sift(admin.describe_topics(names).await?);
            describe(&admin, topics, output, failures).await?;
        }
        Command::Create { name, connection, partitions, replicas, config } => {
            let topic =
                config.into_iter().fold(NewTopic::new(&name), |topic, (key, value)| topic.config(key, value));
            let topic = partitions.into_iter().fold(topic, NewTopic::partitions);
            connection
                .open()
                .await?
                .create_topic(replicas.into_iter().fold(topic, NewTopic::replicas))
                .await?;
            writeln!(io::stdout(), "created topic {name}")?;
        }
        Command::Grow { name, connection, partitions, dry_run } => {
            let client = connection.open().await?;
            let had = client.describe_topic(&name).await?.partitions.len();
            ensure!(i64::from(partitions) > had as i64, "topic {name:?} has {had} partition(s) already");
            if !dry_run {
                client.admin().grow_topics([(&name, partitions)]).await?.all()?;
            }
            let did = if dry_run { "would grow" } else { "grew" };
            writeln!(io::stdout(), "{did} topic {name} from {had} to {partitions} partitions")?;
        }
        Command::Delete { names, connection, dry_run: true } => {
            for (name, _) in failures.sift(connection.open().await?.admin().describe_topics(names).await?) {
                writeln!(io::stdout(), "would delete topic {name}")?;
            }
        }
        Command::Delete { names, connection, .. } => {
            for (name, ()) in failures.sift(connection.open().await?.admin().delete_topics(names).await?) {
                writeln!(io::stdout(), "deleted topic {name}")?;
            }
        }
    }
    Ok(())
}

async fn describe(
    admin: &Admin,
    topics: Vec<(String, TopicDescription)>,
    output: Output,
    failures: &mut Failures,
) -> Result<()> {
    let partitions = Vec::from_iter((topics.iter()).flat_map(|(name, topic)| {
        topic.partitions.iter().map(move |it| (TopicPartition::from((name, it.partition)), it))
    }));
    let led = partitions.iter().filter(|(_, it)| it.leader.is_some());
    let [first, end] =
        [Start::Beginning, Start::End].map(|at| admin.find_offsets(led.clone().map(|(name, _)| (name, at))));
    let [first, end] = [first.await?, end.await?].map(|found| BTreeMap::from_iter(failures.sift(found)));
    let ids = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().map(|node| node.0));
    let rows = partitions.iter().map(|(name, it)| {
        let leader = it.leader.map(|node| node.0);
        row![
            *name.topic,
            name.partition,
            leader,
            ids(&it.replicas),
            ids(&it.in_sync),
            first.get(name),
            end.get(name)
        ]
    });
    if !topics.is_empty() {
        output.print(["topic", "partition", "leader", "replicas", "in_sync", "first", "end"], rows)?;
    }
    Ok(())
}

/// Those of the named topics, or of every topic if none is named.
pub async fn partitions(client: &Client, names: &[String]) -> Result<Vec<TopicPartition>> {
    let topics = match names {
        [] => client.list_topics().await?,
        _ => client
            .admin()
            .describe_topics(BTreeSet::from_iter(names))
            .await?
            .all()?
            .into_iter()
            .map(|it| it.1)
            .collect(),
    };
    Ok(topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(|it| (&topic.name, it.partition).into()))
        .collect())
}
