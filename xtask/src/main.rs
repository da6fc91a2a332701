//! `cargo xtask`: the project's longer-running tasks.

use std::process::Command;

use anyhow::Result;
use clap::{Parser, Subcommand};
use xtask::cluster::{self, Plan};
use xtask::release::{NEWEST, Release};
use xtask::shell::{root, run};
use xtask::{bench, chart, codegen, fuzz, members, mutants, seeds};

#[derive(Parser)]
enum Task {
    /// Write src/wire/generated from Apache Kafka's message definitions
    Codegen,
    /// Start a real Kafka cluster on loopback, and print its bootstrap list
    Kafka {
        #[command(flatten)]
        cluster: ClusterOptions,
        #[command(subcommand)]
        then: Option<KafkaTask>,
    },
    /// Time this client and its peers on one real broker
    Bench(bench::Options),
    /// Draw docs/performance.svg from the table beside it
    Chart,
    /// Run many seeds of the simulation
    Sim(seeds::Options),
    /// Show that the seeds catch each of several deliberate bugs, made in a copy of the source
    Mutants,
    /// Run the fuzz targets. It needs cargo-fuzz
    Fuzz(fuzz::Options),
    /// Send and read on three real brokers while each in turn is restarted or killed
    Soak {
        /// How long
        #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(3..))]
        minutes: u64,
    },
}

#[derive(clap::Args)]
struct ClusterOptions {
    /// The release of Apache Kafka
    #[arg(long, global = true, default_value = NEWEST)]
    version: String,
    /// The number of brokers
    #[arg(long, global = true, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=9))]
    nodes: u16,
    /// The first broker's port
    #[arg(long, global = true, default_value_t = 19092, value_parser = clap::value_parser!(u16).range(1024..65000))]
    port: u16,
}

#[derive(Subcommand)]
enum KafkaTask {
    /// Stop the cluster and delete its data
    Stop,
    /// Run the real-Kafka suite on a new cluster, or on the one in KSIO_TEST_BROKERS
    Test {
        /// Passed to the test program, such as a filter
        #[arg(last = true)]
        arguments: Vec<String>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Codegen => codegen::generate(),
        Task::Sim(options) => seeds::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Soak { minutes } => run(suite()
            .args(["--ignored", "--nocapture", "own_cluster_soak"])
            .env("KSIO_SOAK_MINUTES", minutes.to_string())),
        Task::Chart => chart::draw(),
        Task::Mutants => mutants::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Kafka { cluster, then: Some(KafkaTask::Stop) } => cluster::stop(cluster.port),
        Task::Kafka { cluster, then: Some(KafkaTask::Test { arguments }) } => test(&cluster, &arguments),
        Task::Kafka { cluster, then: None } => {
            let cluster = cluster.plan()?.start()?;
            println!("{}", cluster.bootstrap());
            cluster.detach();
            Ok(())
        }
    }
}

impl ClusterOptions {
    fn plan(&self) -> Result<Plan> {
        // Compaction must come soon enough for a test to see it.
        let properties = "log.cleaner.backoff.ms=200".into();
        Ok(Plan { properties, ..Plan::new(Release::get(&self.version)?, self.nodes, self.port) })
    }
}

fn test(options: &ClusterOptions, arguments: &[String]) -> Result<()> {
    Release::get(NEWEST)?.compile_programs()?;
    members::build_franz_go()?;
    let mut build = Command::new(env!("CARGO"));
    run(build
        .args(["build", "--profile", "test", "--package", "xtask", "--examples", "--test", "kafka"])
        .current_dir(root()))?;
    let cluster =
        std::env::var_os("KSIO_TEST_BROKERS").is_none().then(|| options.plan()?.start()).transpose()?;
    let brokers = cluster.as_ref().map(|cluster| ("KSIO_TEST_BROKERS", cluster.bootstrap()));
    run(suite().envs(brokers).args(arguments))
}

fn suite() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--package", "xtask", "--test", "kafka", "--"]).current_dir(root());
    cargo
}
