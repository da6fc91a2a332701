//! Prints a row's figures, and judges them against its goal.

use super::clients::{Client, Kind};
use super::rows::Row;
use super::trial::Figures;

/// Our other runtime may take this many times the CPU of the one that meets the goal.
const OTHER_RUNTIME: f64 = 1.5;

/// Each other adapter may take this many times the CPU of the leaner tokio runtime.
const OTHER_ADAPTER: f64 = 1.25;

/// One client with one profile, and its runs so far.
pub struct Standing<'a> {
    pub client: &'a Client,
    pub profile: &'static str,
    pub contends: bool,
    pub runs: Vec<Figures>,
    pub latencies: Vec<[f64; 2]>,
}

impl<'a> Standing<'a> {
    pub fn new(client: &'a Client, profile: &'static str) -> Self {
        Self { client, profile, contends: true, runs: Vec::new(), latencies: Vec::new() }
    }

    fn figure(&self, pick: fn(&Figures) -> f64) -> f64 {
        median(self.runs.iter().map(pick))
    }

    fn cpu(&self) -> f64 {
        self.figure(|run| run.cpu_nanos)
    }

    fn rate(&self) -> f64 {
        self.figure(|run| run.records_per_second)
    }

    fn memory(&self) -> f64 {
        self.figure(|run| run.peak_mebibytes)
    }

    fn p99(&self) -> f64 {
        median(self.latencies.iter().map(|[_, p99]| *p99))
    }

    fn label(&self) -> String {
        let profile = match (self.client.kind, self.profile) {
            (Kind::Ours, "default") => "multi-thread",
            (Kind::Ours, "tuned") => "current-thread",
            (_, profile) => profile,
        };
        format!("{} {profile}", self.client.name)
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    if values.is_empty() {
        f64::NAN
    } else {
        values[values.len() / 2].midpoint(values[(values.len() - 1) / 2])
    }
}

/// Of the peers, only the three with the least CPU and the two fastest run again.
pub fn keep_contenders(standings: &mut [Standing<'_>]) {
    let peers: Vec<_> =
        standings.iter().filter(|it| it.client.kind == Kind::Peer).map(|it| (it.cpu(), it.rate())).collect();
    for standing in standings.iter_mut().filter(|it| it.client.kind == Kind::Peer) {
        let leaner = peers.iter().filter(|(cpu, _)| *cpu < standing.cpu()).count();
        let faster = peers.iter().filter(|(_, rate)| *rate > standing.rate()).count();
        standing.contends = leaner < 3 || faster < 2;
    }
}

/// Returns whether the goal is met.
pub fn print(row: &Row, standings: &[Standing<'_>]) -> bool {
    let of_kind = |kind| standings.iter().filter(move |standing| standing.client.kind == kind);
    let least_cpu = of_kind(Kind::Peer).map(Standing::cpu).fold(f64::NAN, f64::min);
    let best_rate = of_kind(Kind::Peer).map(Standing::rate).fold(f64::NAN, f64::max);
    // A peer that cannot keep the pace takes each send time late, which hides its backlog.
    let least_p99 = of_kind(Kind::Peer)
        .filter(|it| it.rate() >= 0.95 * best_rate)
        .map(Standing::p99)
        .fold(f64::NAN, f64::min);
    let latency_heading = if row.has_latency() { "   p50 µs   p99 µs  requests" } else { "" };
    println!("\n{:<24}  records/s  ratio    CPU ns  ratio   MiB  runs{latency_heading}", row.name);
    for it in standings {
        let (label, rate, cpu, runs) = (it.label(), it.rate(), it.cpu(), it.runs.len());
        print!(
            "{label:<24} {rate:>10.0} {:>6.2} {cpu:>9.0} {:>6.2} {:>5.0} {runs:>5}",
            rate / best_rate,
            cpu / least_cpu,
            it.memory()
        );
        if row.has_latency() {
            print!(
                " {:>8.0} {:>8.0} {:>9.0}",
                median(it.latencies.iter().map(|[p50, _]| *p50)),
                it.p99(),
                it.figure(|run| run.requests)
            );
        }
        println!();
    }
    let (on_tokio, on_others): (Vec<_>, Vec<_>) =
        of_kind(Kind::Ours).partition(|it| matches!(it.profile, "default" | "tuned"));
    let tokio_cpu = on_tokio.iter().map(|it| it.cpu()).fold(f64::NAN, f64::min);
    let hosts_keep_up = on_others.iter().fold(true, |all, it| {
        let (ratio, goal) = (it.cpu() / tokio_cpu, if it.profile == "bare" { 1.0 } else { OTHER_ADAPTER });
        println!("{}: {ratio:.2} of tokio's CPU (goal {goal})", it.profile);
        all && ratio <= goal
    });
    let most_cpu = on_tokio.iter().copied().map(Standing::cpu).fold(f64::NAN, f64::max);
    let shortfalls = on_tokio.iter().map(|it| {
        let checks = [
            (it.cpu() <= row.cpu_goal * least_cpu, "CPU"),
            (it.rate() >= row.rate_goal * best_rate, "rate"),
            (it.memory() <= row.memory_goal(), "memory"),
            (row.mode != "paced" || it.p99() <= least_p99, "p99"),
            (most_cpu <= OTHER_RUNTIME * it.cpu(), "the other runtime's CPU"),
            (hosts_keep_up, "another host's CPU"),
        ];
        checks.into_iter().filter(|(met, _)| !met).map(|(_, name)| name).collect::<Vec<_>>()
    });
    let Some(short) = shortfalls.min_by_key(Vec::len).filter(|_| least_cpu.is_finite()) else { return true };
    let verdict = if short.is_empty() { "met".into() } else { format!("short on {}", short.join(", ")) };
    println!("goal: CPU {}, rate {}, {} MiB: {verdict}", row.cpu_goal, row.rate_goal, row.memory_goal());
    short.is_empty()
}
