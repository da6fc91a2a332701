//! `ksio`: Kafka from the command line, on kafka-sansio's public API alone.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the rules keep `src/` pure")]

mod cluster;
mod configs;
mod consume;
mod groups;
mod json;
mod migrate;
mod perf;
mod position;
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
use clap::{Args, CommandFactory, Parser};
use kafka_sansio::run_loop::Stopper;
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
    /// List, describe, create and delete topics
    #[command(subcommand)]
    Topics(topics::Command),
    /// Look at groups, and change their offsets
    #[command(subcommand)]
    Groups(groups::Command),
    /// Show and change the settings of topics, groups and brokers
    #[command(subcommand)]
    Configs(configs::Command),
    /// Show the brokers, the quorum, the features or the disks
    Cluster(cluster::Options),
    /// Send a record for each line of standard input
    Produce(produce::Options),
    /// Print a line for each record
    Consume(consume::Options),
    /// Measure how fast records are sent or read
    #[command(subcommand)]
    Perf(perf::Command),
    /// Print each of this client's own settings as it will be, with secrets hidden
    Config(Connection),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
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
    #[arg(short = 'X', value_name = "KEY=VALUE", value_parser = pair)]
    properties: Vec<(String, String)>,
    /// The properties are librdkafka's, so hash keys as it does
    #[arg(long)]
    librdkafka: bool,
    /// Tell of failed connections, retries and rebalances; twice, of more
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
}

impl Connection {
    fn properties(&self) -> Result<Properties> {
        let mut properties = self.file.as_ref().map(Properties::from_file).transpose()?.unwrap_or_default();
        self.properties
            .iter()
            .try_for_each(|(key, value)| properties.set(key, value).with_context(|| format!("-X {key}")))?;
        self.brokers.iter().try_for_each(|brokers| properties.set("bootstrap.servers", brokers))?;
        properties.set_default("client.id", "ksio")?;
        Ok(properties.origin(if self.librdkafka { Origin::Librdkafka } else { Origin::Java }))
    }

    async fn open(&self) -> Result<Client> {
        self.connect(&self.properties()?).await
    }

    async fn connect(&self, properties: &Properties) -> Result<Client> {
        if self.verbose > 0 {
            let level = if self.verbose == 1 { tracing::Level::INFO } else { tracing::Level::DEBUG };
            tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(level).init();
        }
        let mut config = properties.config()?;
        config.take_warnings().iter().for_each(warn);
        Ok(kafka_sansio::tokio::connect(config).await?)
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().into(), value.into())).ok_or("give KEY=VALUE")
}

/// A stopper that SIGINT and SIGTERM stop.
fn stop_on_signals() -> Result<Stopper> {
    let stopper = Stopper::new();
    #[cfg(unix)]
    stopper.stop_on_signals()?;
    Ok(stopper)
}

/// What has failed in a command that goes on with its other items.
#[derive(Default)]
struct Failures(Vec<String>);

impl Failures {
    fn add(&mut self, error: impl Display) {
        self.0.push(error.to_string());
    }

    /// The items that have succeeded.
    fn sift<K, T>(&mut self, items: impl IntoIterator<Item = (K, Result<T, impl Display>)>) -> Vec<(K, T)> {
        items
            .into_iter()
            .filter_map(|(key, result)| Some((key, result.map_err(|error| self.add(error)).ok()?)))
            .collect()
    }

    /// These come before a closed pipe, which must not make a failure look like a success.
    fn end(mut self, result: Result<()>) -> ExitCode {
        // Whoever reads our output has seen enough.
        let is_closed = |error: &anyhow::Error| {
            error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        };
        self.0.extend(result.err().filter(|error| !is_closed(error)).map(|error| format!("{error:#}")));
        self.0.iter().for_each(warn);
        if self.0.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

fn warn(words: impl Display) {
    _ = writeln!(io::stderr(), "ksio: {words}");
}

fn main() -> ExitCode {
    let mut failures = Failures::default();
    let result = run(Command::parse(), &mut failures);
    failures.end(result)
}

/// The driver has the runtime's one worker, so this thread may block on its input and output.
fn run(command: Command, failures: &mut Failures) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = match command {
        Command::Broker { port } => serve(port),
        Command::Config(connection) => print_config(&connection.properties()?),
        Command::Topics(command) => runtime.block_on(topics::run(command, failures)),
        Command::Completions { shell } => print_completions(shell),
        Command::Groups(command) => runtime.block_on(groups::run(command, failures)),
        Command::Configs(command) => runtime.block_on(configs::run(command)),
        Command::Cluster(options) => runtime.block_on(cluster::run(options, failures)),
        Command::Perf(command) => runtime.block_on(perf::run(command)),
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

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "ksio", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

fn serve(port: u16) -> Result<()> {
    let broker = EmbeddedBroker::serve(Cluster::new(1), port)
        .with_context(|| format!("cannot listen on port {port}"))?;
    writeln!(io::stdout(), "{}", broker.bootstrap())?;
    loop {
        std::thread::park();
    }
}
