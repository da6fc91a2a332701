//! `ksio`: Kafka from the command line, on kafka-sansio's public API alone.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the rules keep `src/` pure")]

mod consume;
mod json;
mod produce;
mod topics;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use kafka_sansio::sim::{Cluster, EmbeddedBroker};
use kafka_sansio::{Client, Config};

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
    /// Send a record for each line of standard input
    Produce(produce::Options),
    /// Print a line for each record
    Consume(consume::Options),
}

#[derive(Args)]
struct Connection {
    /// The bootstrap list: HOST:PORT, or several apart by commas
    #[arg(short, long)]
    brokers: String,
    /// Set a property. There is one: metadata.max.age.ms
    #[arg(short = 'X', value_name = "KEY=VALUE", value_parser = parse_property)]
    max_ages: Vec<Duration>,
}

fn parse_property(text: &str) -> Result<Duration> {
    let (key, value) = text.split_once('=').context("give KEY=VALUE")?;
    ensure!(
        key.trim().eq_ignore_ascii_case("metadata.max.age.ms"),
        "the only property is metadata.max.age.ms"
    );
    Ok(Duration::from_millis(value.trim().parse()?))
}

impl Connection {
    async fn open(&self) -> Result<Client> {
        let config = Config::new(&self.brokers).client_id("ksio");
        Ok(kafka_sansio::tokio::connect(self.max_ages.iter().copied().fold(config, Config::metadata_max_age))
            .await?)
    }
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
            _ = writeln!(io::stderr(), "ksio: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The driver has the runtime's one worker, so this thread may block on its input and output.
fn run(command: Command) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = match command {
        Command::Broker { port } => serve(port),
        Command::Topics(command) => runtime.block_on(topics::run(command)),
        Command::Produce(options) => runtime.block_on(produce::run(options)),
        Command::Consume(options) => runtime.block_on(consume::run(options)),
    };
    runtime.shutdown_background();
    result
}

fn serve(port: u16) -> Result<()> {
    let broker = EmbeddedBroker::serve(Cluster::new(1), port)
        .with_context(|| format!("cannot listen on port {port}"))?;
    writeln!(io::stdout(), "{}", broker.bootstrap())?;
    loop {
        std::thread::park();
    }
}
