//! Proves that the seeds can fail: puts one bug at a time into a copy of the client, and expects a
//! seed to catch it.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::seeds;
use crate::shell::{cache, root, run as run_program};

const SEEDS: u64 = 6000;

/// Most bugs are caught within a few seeds, so building takes the time.
const ENVIRONMENT: [(&str, &str); 4] = [
    ("CARGO_PROFILE_SIM_INCREMENTAL", "true"),
    ("CARGO_PROFILE_SIM_LTO", "off"),
    ("CARGO_PROFILE_SIM_OPT_LEVEL", "1"),
    ("RUST_BACKTRACE", "0"),
];

/// What the bug is, its file, the code as it stands, and the code with the bug.
const MUTANTS: &[[&str; 4]] = &[
    [
        "a sequence is used twice",
        "produce/partition.rs",
        "next.sequence = next_sequence(next.sequence, batch.count);",
        "next.sequence = next_sequence(next.sequence, 0);",
    ],
    [
        "a batch that may be stored is renumbered",
        "produce/partition.rs",
        "(batch.state, batch.uncertain) = (State::Waiting, batch.uncertain || !certain);",
        "(batch.state, batch.uncertain, self.gap) = (State::Waiting, false, true);",
    ],
    [
        "the first batch can be overtaken",
        "produce/partition.rs",
        "            _ => 1,",
        "            _ if !self.gap => max_in_flight,\n            _ => 1,",
    ],
    [
        "a later refusal makes a batch certain",
        "produce/partition.rs",
        "batch.uncertain || !certain",
        "!certain",
    ],
    [
        "a lost leadership counts as a refusal",
        "produce/partition.rs",
        "        Code::NOT_ENOUGH_REPLICAS,",
        "        Code::NOT_ENOUGH_REPLICAS,\n        Code::NOT_LEADER_OR_FOLLOWER,",
    ],
    [
        "the halves of a split batch swap places",
        "produce/partition.rs",
        "parts.rev().for_each(",
        "parts.for_each(",
    ],
    ["a ticket ignores its index", "produce/delivery.rs", "base.saturating_add(self.index.into())", "base"],
    [
        "a flush hides failures",
        "produce/ledger.rs",
        "report.send(reply, Ok(()));",
        "reply.send(Ok(drop(report)));",
    ],
    [
        "the producer ignores its budget",
        "produce/topic.rs",
        "if lane.held.load(Relaxed) < shared.partition_share() && shared.pool.has_room() {",
        "if lane.held.load(Relaxed) < usize::MAX {",
    ],
    [
        "batches never expire",
        "produce/sender.rs",
        "self.next_expiry.get_or_insert(now + self.shared.settings.delivery_timeout);",
        "",
    ],
    [
        "a fetch skips a record after each response",
        "fetch/answers.rs",
        "survey.next_offset.map_or(",
        "survey.next_offset.map(|offset| offset + 1).map_or(",
    ],
    [
        "a seek keeps what was fetched before it",
        "fetch/shelf.rs",
        "for item in std::mem::take(&mut self.cursors[slot].items) {",
        "for item in self.cursors[slot].items.pop_front() {",
    ],
    ["truncation goes unnoticed", "fetch/session.rs", "last_fetched_epoch: entry.last_epoch.0,", ""],
    [
        "a mark passes work that is not finished",
        "fetch/marks.rs",
        "Work::Done(_) | Work::Passed(_)))",
        "Work::Done(_) | Work::Passed(_) | Work::Open))",
    ],
    [
        "a handover does not wait for tokens",
        "fetch/keeper.rs",
        "!slots.iter().any(|slot| shelf.cursors[*slot].held)",
        "true",
    ],
    ["a member reads on after its session", "group/seat.rs", "&& !self.doubted", "&& false"],
    [
        "a cooperative leader takes no second round",
        "group/leader.rs",
        ".filter(|_| withholds)",
        ".filter(|_| withholds).take(0)",
    ],
    [
        "a commit passes over a failed record",
        "produce/transaction/machine.rs",
        "if current.commits != Some(false) {",
        "if current.commits.is_none() {",
    ],
    [
        "a request with no answer may act on the next transaction",
        "cluster/coordinators.rs",
        "self.made.load(Relaxed) != self.answered.load(Relaxed)",
        "false",
    ],
    ["a dropped batch accepts its records", "share/session.rs", "Answer::Release\n", "Answer::Accept\n"],
    ["a lease outlasts its session", "group/warden.rs", "timeout / 5 * 4", "timeout * 2"],
];

pub fn run() -> Result<()> {
    let copy = cache().join("mutants");
    fs::create_dir_all(&copy)?;
    let parts = [
        "Cargo.toml",
        "Cargo.lock",
        "README.md",
        "benches",
        "cli",
        "docs",
        "examples",
        "runtimes",
        "src",
        "tests",
        "xtask",
    ];
    run_program(Command::new("cp").arg("-R").args(parts).arg(&copy).current_dir(root()))?;
    let mut missed = 0;
    for [bug, file, right, wrong] in MUTANTS {
        let path = copy.join("src").join(file);
        let source = fs::read_to_string(&path)?;
        ensure!(source.matches(right).count() == 1, "src/{file} no longer has {right:?} exactly once");
        fs::write(&path, source.replace(right, wrong))?;
        let output = seeds::command(&copy, (0, 1), SEEDS, None, 1).envs(ENVIRONMENT).output()?;
        fs::write(&path, source)?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let message = errors.lines().skip_while(|line| !line.contains("panicked at")).nth(1);
        match errors
            .lines()
            .find_map(|line| line.strip_prefix("the simulation failed with seed ")?.split(';').next())
        {
            Some(seed) => println!("{bug}: caught by seed {seed}: {:.110}", message.unwrap_or_default()),
            None => {
                ensure!(output.status.success(), "the mutant in which {bug} does not build:\n{errors}");
                println!("{bug}: MISSED by {SEEDS} seeds");
                missed += 1;
            }
        }
    }
    ensure!(missed == 0, "{missed} of {} bugs were missed", MUTANTS.len());
    Ok(())
}
