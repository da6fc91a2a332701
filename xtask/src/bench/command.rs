//! The row about the command: `ksio` against `kcat`, as whole processes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::clients::rust_program;
use super::report::median;
use super::rows::{PRODUCE, Row};
use super::trial::{Bench, numbers};
use crate::shell::{cache, root, run};

const LINES: usize = 10_000_000;
const LINE_BYTES: usize = 40;

/// `kcat` gets our guarantees, and is timed with its defaults and tuned.
const KCAT_PRODUCE: [&str; 2] =
    ["", "-X linger.ms=20 -X batch.num.messages=100000 -X queue.buffering.max.messages=1000000"];
const KCAT_CONSUME: [&str; 2] = ["", "-X queued.min.messages=10000000 -X queued.max.messages.kbytes=1000000"];

pub fn measure(bench: &Bench, rounds: usize) -> Result<bool> {
    let mut cargo = Command::new("cargo");
    run(cargo
        .args(["build", "--release", "--features", "cli", "--target-dir"])
        .arg(cache().join("peers"))
        .current_dir(root()))?;
    let (input, ksio, brokers) = (cache().join("lines"), rust_program("ksio"), bench.bootstrap());
    write_lines(&input)?;
    let (written, kept) = (Row { name: "ksio", ..PRODUCE }, Row { name: "ksio", mode: "keep", ..PRODUCE });
    let (written, kept) = (bench.prepare(&written)?, bench.prepare(&kept)?);
    let ours = |arguments: String| format!("{} {arguments} -b {brokers}", ksio.display());
    let theirs = |arguments: String| format!("kcat -q -b {brokers} {arguments}");
    time(&ours(format!("produce -t {}", kept.name)), &input)?;

    let produce = KCAT_PRODUCE
        .map(|tuning| theirs(format!("-P -t {} -X enable.idempotence=true {tuning}", written.name)));
    let consume =
        KCAT_CONSUME.map(|tuning| theirs(format!("-C -e -t {} -X check.crcs=true {tuning}", kept.name)));
    let jobs = [
        ("list topics", ours("topics list".into()), vec![theirs("-L".into())], 1.0),
        ("lines in", ours(format!("produce -t {}", written.name)), produce.into(), 0.5),
        ("lines out", ours(format!("consume -e -t {}", kept.name)), consume.into(), 0.5),
    ];
    let mut met = true;
    println!("\nksio, in ms           ksio     kcat  ratio   CPU: ksio     kcat  ratio");
    for (index, (name, ours, theirs, goal)) in jobs.into_iter().enumerate() {
        let mut runs = Vec::from_iter([ours].into_iter().chain(theirs).map(|line| (line, Vec::new())));
        for _ in 0..if index == 0 { 31 } else { rounds } {
            for (line, figures) in &mut runs {
                let before = if index == 1 { written.stored()? } else { 0 };
                let (figure, printed) = time(line, &input)?;
                let is_whole = match index {
                    0 => printed > 0,
                    1 => written.stored()? - before == LINES,
                    _ => printed == LINES * LINE_BYTES,
                };
                ensure!(is_whole, "{line} has not moved every line");
                figures.push(figure);
            }
        }
        let [(wall, best_wall), (cpu, best_cpu)] = [0, 1].map(|at| {
            let mut medians = runs.iter().map(|(_, figures)| median(figures.iter().map(|it| it[at])));
            (medians.next().unwrap_or_default(), medians.fold(f64::MAX, f64::min))
        });
        print!("{name:<16} {wall:>9.1} {best_wall:>8.1} {:>6.2}", wall / best_wall);
        if index > 0 {
            print!(" {cpu:>11.0} {best_cpu:>8.0} {:>6.2}", cpu / best_cpu);
        }
        println!();
        met &= wall <= goal * best_wall && (index == 0 || cpu <= goal * best_cpu);
    }
    fs::remove_file(input)?;
    written.delete().and(kept.delete()).map(|()| met)
}

/// The wall and CPU time in milliseconds, and how many bytes came out of the pipe.
fn time(line: &str, input: &Path) -> Result<([f64; 2], usize)> {
    let (report, start, mut command) = (cache().join("command-time"), Instant::now(), Command::new("time"));
    command.args(["-f", "%U %S", "-o"]).arg(&report).args(line.split_whitespace());
    let mut child = command.stdin(File::open(input)?).stdout(Stdio::piped()).spawn()?;
    let printed = child.stdout.take().map_or(Ok(0), |mut pipe| io::copy(&mut pipe, &mut io::sink()))?;
    ensure!(child.wait()?.success(), "{line} has failed");
    let (wall, [user, system]) = (start.elapsed().as_secs_f64(), numbers(&fs::read_to_string(report)?)?);
    Ok(([wall * 1e3, (user + system) * 1e3], printed as usize))
}

fn write_lines(path: &Path) -> Result<()> {
    let (mut out, mut rng) = (BufWriter::new(File::create(path)?), fastrand::Rng::with_seed(1));
    let tails = Vec::from_iter((0..1000).map(|_| format!(" {:030x}\n", rng.u128(..1 << 120))));
    (0..LINES).try_for_each(|line| write!(out, "{line:08}{}", tails[line % 1000]))?;
    Ok(out.flush()?)
}
