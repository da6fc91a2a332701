//! The row about what our client takes while it gets nowhere: idle, unread, or cut off.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::clients::rust_program;
use super::rows::{CONSUME, PRODUCE, Row};
use super::trial::{Bench, Topic, numbers};

/// Of a core.
const IDLE_GOAL_PERCENT: f64 = 0.5;

/// The default budget, and what a client may take besides.
const MEMORY_GOAL_MIB: f64 = 12.0 + 16.0;

pub fn measure(bench: &Bench, _: usize) -> Result<bool> {
    let wide = Row { partitions: 5000, ..PRODUCE };
    let jobs = [
        (
            "idle",
            &wide,
            "an idle producer and consumer, with 5,000 partitions, in % of a core",
            IDLE_GOAL_PERCENT,
        ),
        ("unread", &CONSUME, "a consumer that stops reading, in resident MiB", MEMORY_GOAL_MIB),
        ("cut-off", &PRODUCE, "a producer whose broker is frozen, in resident MiB", MEMORY_GOAL_MIB),
    ];
    println!("\nresources");
    jobs.into_iter().try_fold(true, |met, (job, row, words, goal)| {
        let topic = bench.prepare(row)?;
        let figure = run(bench, job, &topic)?;
        println!("{words}: {figure:.2} (goal {goal})");
        topic.delete().map(|()| met && figure <= goal)
    })
}

fn run(bench: &Bench, job: &str, topic: &Topic<'_>) -> Result<f64> {
    let mut program = Command::new(rust_program("tools"));
    let mut child =
        program.args(["resources", job, &bench.bootstrap(), &topic.name]).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("it has no output")?).lines();
    lines.next().context("it did not start")??;
    if job == "cut-off" {
        bench.cluster.signal(1, "STOP")?;
    }
    let line = lines.next().context("it gave no figure");
    bench.cluster.signal(1, "CONT")?;
    child.wait()?;
    numbers(&line??).map(|[figure]| figure)
}
