//! The rows about groups: what each interface costs, and how long starting and rebalancing take.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::clients::{Client, Kind, rust_program};
use super::report::median;
use super::rows::CONSUME;
use super::trial::Bench;
use crate::members::{self, Crowd};

/// An interface that lends its records may take this many times the CPU of a consumer with no group.
const INTERFACE_GOAL: f64 = 1.25;
const LENDING: [&str; 7] =
    ["by-hand", "mark", "ack", "into_partitions", "each_record", "each_batch", "per_partition"];
const OWNING: [&str; 2] = ["into_stream", "by_key"];

const CLIENTS: [&str; 4] = ["ours", "librdkafka", "java", "franz-go"];
const KILL_GOAL_MS: f64 = 15_000.0;

pub fn interfaces(bench: &Bench, rounds: usize) -> Result<bool> {
    let topic = bench.prepare(&CONSUME)?;
    let client = Client { name: "ours", kind: Kind::Ours, command: vec![rust_program("interfaces").into()] };
    let mut runs = Vec::from_iter(LENDING.into_iter().chain(OWNING).map(|name| (name, Vec::new())));
    for _ in 0..rounds {
        for (name, figures) in &mut runs {
            figures.push(topic.time(&client, name)?);
        }
    }
    topic.delete()?;
    println!("\ngroup-interfaces          records/s    CPU ns  ratio   MiB");
    let (by_hand, mut met) = (median(runs[0].1.iter().map(|it| it.cpu_nanos)), true);
    for (name, figures) in runs {
        let cpu = median(figures.iter().map(|it| it.cpu_nanos));
        let rate = median(figures.iter().map(|it| it.records_per_second));
        let memory = median(figures.iter().map(|it| it.peak_mebibytes));
        println!("{name:<24} {rate:>10.0} {cpu:>9.0} {:>6.2} {memory:>5.0}", cpu / by_hand);
        met &= OWNING.contains(&name) || cpu <= INTERFACE_GOAL * by_hand;
    }
    Ok(met)
}

pub fn rebalance(bench: &Bench, rounds: usize) -> Result<bool> {
    let (brokers, mut met) = (bench.bootstrap(), true);
    println!("\ngroup-rebalance, in ms           first record  one joins  one leaves");
    for style in ["range", "cooperative-sticky", "consumer"] {
        let mut runs = CLIENTS.map(|_| Vec::new());
        for _ in 0..rounds {
            for (client, runs) in CLIENTS.iter().zip(&mut runs) {
                runs.push(
                    come_and_go(&brokers, client, style, "TERM")
                        .with_context(|| format!("{client}, {style}"))?,
                );
            }
        }
        let figures = runs.map(|runs| [0, 1, 2].map(|column| median(runs.iter().map(|run| run[column]))));
        for (client, [first, joins, leaves]) in CLIENTS.iter().zip(figures) {
            println!("{:<32} {first:>12.0} {joins:>10.0} {leaves:>11.0}", format!("{style} {client}"));
        }
        met &= figures.iter().all(|peer| figures[0][0] <= peer[0] && figures[0][1] <= peer[1]);
    }
    let kills = std::thread::scope(|scope| {
        CLIENTS
            .map(|client| scope.spawn(|| come_and_go(&brokers, client, "range", "KILL")))
            .map(|run| run.join())
    });
    for (client, run) in CLIENTS.into_iter().zip(kills) {
        let [.., pause] = run.ok().context("a run has panicked")??;
        println!("range {client}: a killed member's partitions resume after {pause:.0} ms");
        met &= client != "ours" || pause <= KILL_GOAL_MS;
    }
    Ok(met)
}

/// The time to the first record, and the longest pause of a partition as a second member joins and as it ends.
fn come_and_go(brokers: &str, client: &str, style: &str, signal: &str) -> Result<[f64; 3]> {
    let program = || match client {
        "java" => members::java(),
        "franz-go" => Ok(members::franz_go()),
        _ => Ok(Command::new(rust_program(&format!("{client}-member")))),
    };
    // A gap begins and ends with a record, so they must come faster than a rebalance goes.
    let mut crowd = Crowd::fed_every(1, &rust_program("ours-member"), brokers)?;
    let first = crowd.join(program()?, style)?;
    let settle = |crowd: &Crowd, since| -> Result<Duration> {
        crowd.settle()?;
        // What comes next must fall anywhere between two heartbeats.
        sleep(Duration::from_millis(fastrand::u64(..3000)));
        Ok(crowd.longest_pause(since))
    };
    settle(&crowd, Instant::now())?;
    let (since, second) = (Instant::now(), crowd.join(program()?, style)?);
    let (joins, since) = (settle(&crowd, since)?, Instant::now());
    crowd.end(second, signal)?;
    crowd.settle()?;
    let times = [
        crowd.time_to_first_record(first).context("it has read nothing")?,
        joins,
        crowd.longest_pause(since),
    ];
    if client == "ours" {
        crowd.finish()?;
    }
    Ok(times.map(|time| time.as_secs_f64() * 1000.0))
}
