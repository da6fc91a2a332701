//! Runs many seeds of the simulation, with optimisation.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell::{self, root};

#[derive(clap::Args)]
pub struct Options {
    /// How many seeds to run
    #[arg(long, default_value_t = 1000)]
    seeds: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many to run at once [default: one on each core]
    #[arg(long)]
    threads: Option<u64>,
    /// Run only the seeds of one workload
    #[arg(long, value_enum)]
    only: Option<Workload>,
}

/// A seed's remainder by their number picks one.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Workload {
    Records,
    Groups,
    Transactions,
    Shares,
}

/// After this many, more failures would only bury the first.
const MOST_FAILURES: u64 = 5;

pub fn run(options: &Options) -> Result<()> {
    let (from, step) = options.only.map_or((options.from, 1), |only| (options.from / 4 * 4 + only as u64, 4));
    shell::run(&mut command(root(), (from, step), options.seeds, options.threads, MOST_FAILURES))
}

/// The command that builds the runner from the source in `tree`, and runs it.
pub fn command(
    tree: &Path,
    (from, step): (u64, u64),
    seeds: u64,
    threads: Option<u64>,
    most_failures: u64,
) -> Command {
    let threads =
        threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet", "--profile", "sim", "--package", "seeds", "--"]).current_dir(tree);
    cargo.args([from, seeds, threads, most_failures, step].map(|number| number.to_string()));
    cargo
}
