//! The row that counts the instructions of the hot loops, which no other work on the machine can change.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use super::clients::rust_program;
use super::trial::{Bench, numbers};
use crate::shell::{cache, output};

const LOOPS: [&str; 8] = [
    "enqueue 12",
    "enqueue 1000",
    "ticket 12",
    "decode none",
    "decode lz4",
    "decode snappy",
    "decode zstd",
    "decode gzip",
];

/// It has no goal: the counts are there to be compared from one change to the next.
pub fn measure(_: &Bench, _: usize) -> Result<bool> {
    let report = cache().join("callgrind");
    println!("\ninstructions for each record");
    for name in LOOPS {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--quiet", "--tool=callgrind", "--toggle-collect=*instructions::counted"]);
        valgrind.arg(format!("--callgrind-out-file={}", report.display()));
        let [records] =
            numbers(&output(valgrind.arg(rust_program("tools")).arg("instructions").args(name.split(' ')))?)?;
        let text = fs::read_to_string(&report)?;
        let [total] = numbers(
            text.lines().find_map(|line| line.strip_prefix("totals:")).context("there is no total")?,
        )?;
        println!("{name:<16} {:>6.0}", total / records);
    }
    Ok(true)
}
