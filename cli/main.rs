//! `ksio`: Kafka from the command line, on kafka-sansio's public API alone.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the rules keep `src/` pure")]

mod consume;
mod json;
mod migrate;
mod produce;
mod share;
mod stores;
mod table;
mod topics;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser};
use kafka_sansio::sim::{Cluster, EmbeddedBroker};
use kafka_sansio::{Client, Origin, Properties};

/// Produce to, consume from and manage Apache Kafka
#[derive(Parser)]
#[command(name = "ksio", version)]
enum Command {
    /// Run a broker on loopback for development. It keeps its records in memory
    Broker {
        /// The port to listen on; 0 takes a free one
        #[arg(long, default_value_t = 9092)]
        port: u16,
    },
    /// List and create topics
    #[command(subcommand)]
    Topics(topics::Command),
    /// Manage consumer groups
    #[command(subcommand)]
    Groups(Groups),
    /// Send a record for each line of standard input
    Produce(produce::Options),
    /// Print a line for each record
    Consume(consume::Options),
    /// Print every setting as it will be, with secrets hidden
    Config(Connection),
}

#[derive(clap::Subcommand)]
enum Groups {
    /// Copy a group's offsets from one store to another
    Migrate(Box<migrate::Options>),
}

#[derive(Args)]
struct Connection {
    /// The bootstrap list: HOST:PORT, or several apart by commas [default: the property bootstrap.servers]
    #[arg(short, long, required_unless_present_any = ["file", "properties"])]
    brokers: Option<String>,
    /// A file of Java's or librdkafka's properties
    #[arg(short = 'F', long)]
    file: Option<PathBuf>,
    /// Set a property, over the file's
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    properties: Vec<String>,
    /// The properties are librdkafka's, so hash keys as it does
    #[arg(long)]
    librdkafka: bool,
}

impl Connection {
    fn properties(&self) -> Result<Properties> {
        let mut properties = self.file.as_ref().map(Properties::from_file).transpose()?.unwrap_or_default();
        for pair in &self.properties {
            let (key, value) = pair.split_once('=').context("-X takes KEY=VALUE")?;
            properties.set(key, value)?;
        }
        self.brokers.iter().try_for_each(|brokers| properties.set("bootstrap.servers", brokers))?;
        properties.set_default("client.id", "ksio")?;
        Ok(properties.origin(if self.librdkafka { Origin::Librdkafka } else { Origin::Java }))
    }

    async fn open(&self) -> Result<Client> {
        connect(&self.properties()?).await
    }
}

async fn connect(properties: &Properties) -> Result<Client> {
    let mut config = properties.config()?;
    config.take_warnings().iter().for_each(warn);
    Ok(kafka_sansio::tokio::connect(config).await?)
}

fn warn(words: impl Display) {
    _ = writeln!(io::stderr(), "ksio: {words}");
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads our output has seen enough.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            warn(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// The driver has the runtime's one worker, so this thread may block on its input and output.
fn run(command: Command) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = match command {
        Command::Broker { port } => serve(port),
        Command::Config(connection) => print_config(&connection.properties()?),
        Command::Topics(command) => runtime.block_on(topics::run(command)),
        Command::Groups(Groups::Migrate(options)) => runtime.block_on(migrate::run(*options)),
        Command::Produce(options) => runtime.block_on(produce::run(options)),
        Command::Consume(options) => runtime.block_on(consume::run(options)),
    };
    runtime.shutdown_background();
    result
}

fn print_config(properties: &Properties) -> Result<()> {
    properties.config()?.take_warnings().iter().for_each(warn);
    Ok(properties
        .effective()?
        .iter()
        .try_for_each(|(name, value)| writeln!(io::stdout(), "{name}={value}"))?)
}

fn serve(port: u16) -> Result<()> {
    let broker = EmbeddedBroker::serve(Cluster::new(1), port)
        .with_context(|| format!("cannot listen on port {port}"))?;
    writeln!(io::stdout(), "{}", broker.bootstrap())?;
    loop {
        std::thread::park();
    }
}
