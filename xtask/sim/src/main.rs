//! Takes FIRST_SEED, SEEDS, THREADS, MOST_FAILURES and the STEP between seeds. It exits non-zero only if a seed fails.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

#[path = "../../../tests/seeded/mod.rs"]
#[allow(dead_code, reason = "part of it is for real Kafka")]
mod seeded;

use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use kafka_sansio::engine::Branch;
use seeded::world::{Summary, run};

fn main() -> ExitCode {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|argument| argument.parse().unwrap()).collect();
    let [first, count, threads, most_failures, step] = numbers[..] else {
        panic!("run this by `cargo xtask sim`")
    };
    let (start, taken, results) =
        (Instant::now(), AtomicU64::new(0), Mutex::new((0, Vec::new(), Summary::default())));
    let work = || {
        while let Some(index) = Some(taken.fetch_add(1, Relaxed)).filter(|index| *index < count) {
            let seed = first.wrapping_add(index.wrapping_mul(step));
            let result = std::panic::catch_unwind(|| run(seed, |_| ()));
            let (done, failed, total) = &mut *results.lock().unwrap();
            result.map_or_else(|_| failed.push(seed), |summary| total.add(summary));
            *done += 1;
            if failed.len() as u64 >= most_failures {
                return;
            }
        }
    };
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    let ((done, failed, total), seconds) = (results.into_inner().unwrap(), start.elapsed().as_secs_f64());
    println!("faults:");
    total.faults.iter().for_each(|(kind, count)| println!("  {kind:<24}{count:>12}"));
    println!("branches of the client:");
    for branch in Branch::ALL {
        println!("  {:<24}{:>12}", format!("{branch:?}"), total.branches.get(branch).unwrap_or(&0));
    }
    println!(
        "{:.1} simulated hours; {} records sent, {} read",
        total.simulated.as_secs_f64() / 3600.0,
        total.sent,
        total.read
    );
    println!(
        "{done} seeds from {first} in {seconds:.0} s: {:.0} a second on {threads} thread(s)",
        f64::from(done) / seconds
    );
    println!("failures: {} {failed:?}", failed.len());
    if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
