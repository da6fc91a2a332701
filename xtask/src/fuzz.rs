//! Runs the targets in `fuzz/`, under a cap on memory.

use std::process::Command;

use anyhow::Result;

use crate::shell::{output, root, run as run_program};

#[derive(clap::Args)]
pub struct Options {
    /// The targets to run; all of them by default
    targets: Vec<String>,
    /// For each target
    #[arg(long, default_value_t = 600)]
    seconds: u64,
}

/// The slow targets would spend all of their time on short inputs if length were let grow by itself.
const LIMITS: &str = "-rss_limit_mb=512 -malloc_limit_mb=256 -timeout=20 -len_control=0 -max_len=512";

pub fn run(options: &Options) -> Result<()> {
    let cargo_fuzz = |arguments: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.arg("fuzz").args(arguments.split(' ')).current_dir(root());
        cargo
    };
    let all = output(&mut cargo_fuzz("list"))?;
    let targets = if options.targets.is_empty() {
        all.lines().map(Into::into).collect()
    } else {
        options.targets.clone()
    };
    targets.iter().try_for_each(|target| {
        // The library has no unsafe code, and with no sanitizer stable Rust will do.
        let mut fuzzing = cargo_fuzz("run --sanitizer none --debug-assertions");
        fuzzing.args([target, "--"]).args(LIMITS.split(' '));
        run_program(fuzzing.arg(format!("-max_total_time={}", options.seconds)))
    })
}
