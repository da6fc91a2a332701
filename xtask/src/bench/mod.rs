//! Times Kafka clients side by side on one real broker, with equal guarantees.
//!
//! A client is a program that takes
//! `MODE BROKERS TOPIC PARTITIONS RECORDS SIZE CODEC default|tuned CORPUS [stamped]`. It does the job
//! twice, with a new client each time, and prints the second pass's wall and CPU seconds. With
//! `stamped`, each value starts with its send time. Every produce run is checked against the broker's
//! end offsets, and every consumer checks its own totals.
//!
//! The environment has the rest of a row. With `BENCH_TOPICS`, records go in turn to `TOPIC`, `TOPIC-1` and so on.
//! Each has `BENCH_HEADERS` headers, named `header-0` and so on, whose value is its key. `BENCH_TASKS` senders take
//! equal runs of the records, and `BENCH_PACE` is the records a second in mode `paced`.

mod clients;
mod command;
mod delay;
mod groups;
mod instructions;
mod report;
mod resources;
mod rows;
mod security;
mod trial;

use anyhow::{Result, bail, ensure};

use self::clients::{Client, Kind};
use self::report::Standing;
use self::rows::{ROWS, Row, Way};
use self::trial::Bench;

/// The rows that are measured in ways of their own. Each function returns whether its goal is met.
const OTHER_ROWS: [(&str, Measure); 5] = [
    ("instructions", instructions::measure),
    ("resources", resources::measure),
    ("group-interfaces", groups::interfaces),
    ("group-rebalance", groups::rebalance),
    ("ksio", command::measure),
];

type Measure = fn(&Bench, usize) -> Result<bool>;

#[derive(clap::Args)]
pub struct Options {
    /// The rows to run; all of them by default.
    rows: Vec<String>,
    /// Only these clients, by name.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// How often the contenders run. The median counts.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Picks the payloads.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let names =
        || ROWS.iter().map(|row| row.name).chain(OTHER_ROWS.map(|(name, _)| name)).collect::<Vec<_>>();
    if let Some(unknown) = options.rows.iter().find(|name| !names().contains(&name.as_str())) {
        bail!("there is no row {unknown:?}; the rows are {}", names().join(", "));
    }
    let is_wanted = |row: &str| options.rows.is_empty() || options.rows.iter().any(|name| name == row);
    let (mut short, mut costs) = (Vec::new(), Vec::new());
    for brokers in [1, 3] {
        let is_here = |row: &&Row| is_wanted(row.name) && (row.way == Way::ThreeBrokers) == (brokers == 3);
        let rows = Vec::from_iter(ROWS.iter().filter(is_here));
        let others =
            Vec::from_iter(OTHER_ROWS.into_iter().filter(|(name, _)| brokers == 1 && is_wanted(name)));
        if rows.is_empty() && others.is_empty() {
            continue;
        }
        let bench = Bench::start(options.seed, brokers)?;
        let is_chosen =
            |client: &&Client| options.only.is_empty() || options.only.iter().any(|it| it == client.name);
        let clients = Vec::from_iter(bench.clients.iter().filter(is_chosen));
        for row in rows {
            let standings = measure(&bench, row, &clients, options.rounds)?;
            short.extend((!report::print(row, &standings)).then_some(row.name));
            costs.push((row, report::tokio_cpu(&standings)));
        }
        for (name, measure) in others {
            short.extend((!measure(&bench, options.rounds)?).then_some(name));
        }
    }
    short.extend((!report::print_scaling(&costs)).then_some("ten times the partitions"));
    ensure!(short.is_empty(), "short of the goal: {}", short.join(", "));
    Ok(())
}

/// Runs every client in turn, round after round, so that all meet the same broker in the same state.
fn measure<'a>(bench: &Bench, row: &Row, clients: &[&'a Client], rounds: usize) -> Result<Vec<Standing<'a>>> {
    let topic = bench.prepare(row)?;
    let entries = clients
        .iter()
        .flat_map(|client| client.profiles(row).iter().map(|profile| Standing::new(client, profile)));
    let mut standings: Vec<_> = entries.collect();
    for round in 0..rounds {
        for standing in standings.iter_mut().filter(|standing| standing.contends) {
            match topic.time(standing.client, standing.profile) {
                Ok(figures) => standing.runs.push(figures),
                Err(error) if standing.client.kind == Kind::Ours => return Err(error),
                Err(error) => {
                    eprintln!("{} {} is out: {error}", standing.client.name, standing.profile);
                    standing.contends = false;
                }
            }
        }
        if round == 0 {
            standings.retain(|standing| !standing.runs.is_empty());
            report::keep_contenders(&mut standings);
        }
    }
    for _ in 0..rounds.min(3) {
        for standing in standings.iter_mut().filter(|_| row.has_latency()) {
            standing.latencies.push(topic.observe(standing.client, standing.profile)?);
        }
    }
    topic.delete()?;
    Ok(standings)
}
