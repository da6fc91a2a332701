//! `ksio topics`.

use std::io::{self, Write};

use anyhow::Result;
use kafka_sansio::NewTopic;

use crate::{Connection, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the topics
    List(Connection),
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
    },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::List(connection) => {
            let topics = connection.open().await?.list_topics().await?;
            let rows = topics.into_iter().map(|topic| {
                let replicas = topic.partitions.first().map_or(0, |partition| partition.replicas.len());
                [topic.name, topic.partitions.len().to_string(), replicas.to_string()]
            });
            Ok(table::print(["TOPIC", "PARTITIONS", "REPLICAS"], rows.collect())?)
        }
        Command::Create { name, connection, partitions, replicas } => {
            let topic = partitions.into_iter().fold(NewTopic::new(&name), NewTopic::partitions);
            connection
                .open()
                .await?
                .create_topic(replicas.into_iter().fold(topic, NewTopic::replicas))
                .await?;
            Ok(writeln!(io::stdout(), "created topic {name}")?)
        }
    }
}
