//! Prints a row's figures, and judges them against its goal.

use super::clients::{Client, Kind};
use super::rows::{Goal, Row};
use super::trial::Figures;

/// Our other runtime may take this many times the CPU of the one that meets the goal.
const OTHER_RUNTIME: f64 = 1.5;

/// Each other adapter may take this many times the CPU of the leaner tokio runtime.
const OTHER_ADAPTER: f64 = 1.25;

/// With tickets or in bulk, we may take this share of the best peer's CPU.
const OTHER_INTERFACE: f64 = 0.5;

/// A row whose goal is set by the floor is also done at this many times the floor's CPU.
const NEAR_FLOOR: f64 = 1.15;

/// Ten times the partitions may cost this many times the CPU.
const TENFOLD: f64 = 1.5;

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

    /// The median and the 99th percentile.
    fn latency(&self) -> [f64; 2] {
        [0, 1].map(|at| median(self.latencies.iter().map(|run| run[at])))
    }

    fn is_on_tokio(&self) -> bool {
        self.client.kind == Kind::Ours && matches!(self.profile, "default" | "tuned")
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
    let keeping_pace = || of_kind(Kind::Peer).filter(|it| it.rate() >= 0.95 * best_rate);
    let least_latency = [0, 1].map(|at| keeping_pace().map(|it| it.latency()[at]).fold(f64::NAN, f64::min));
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
            let ([p50, p99], requests) = (it.latency(), it.figure(|run| run.requests));
            print!(" {p50:>8.0} {p99:>8.0} {requests:>9.0}");
        }
        println!();
    }
    let floor = of_kind(Kind::Floor).map(Standing::cpu).fold(f64::NAN, f64::min) / least_cpu;
    let (cpu_goal, rate_goal) = match row.goal {
        Goal::Ratios(cpu, rate) => (cpu, rate),
        Goal::HalfwayToFloor => (floor.midpoint(1.0).max(floor * NEAR_FLOOR), 1.0),
        Goal::None => return true,
    };
    let (on_tokio, on_others): (Vec<_>, Vec<_>) = of_kind(Kind::Ours).partition(|it| it.is_on_tokio());
    let hosts_keep_up = on_others.iter().fold(true, |all, it| {
        let (base, whose, goal) = match it.profile {
            "tickets" | "bulk" => (least_cpu, "the best peer's", OTHER_INTERFACE),
            "bare" => (tokio_cpu(standings), "tokio's", 1.0),
            _ => (tokio_cpu(standings), "tokio's", OTHER_ADAPTER),
        };
        println!("{}: {:.2} of {whose} CPU (goal {goal})", it.profile, it.cpu() / base);
        all && it.cpu() <= goal * base
    });
    let most_cpu = on_tokio.iter().copied().map(Standing::cpu).fold(f64::NAN, f64::max);
    let shortfalls = on_tokio.iter().map(|it| {
        let checks = [
            (it.cpu() <= cpu_goal * least_cpu, "CPU"),
            (it.rate() >= rate_goal * best_rate, "rate"),
            (it.memory() <= row.memory_goal(), "memory"),
            (row.mode != "paced" || it.latency()[0] <= least_latency[0], "p50"),
            (row.mode != "paced" || it.latency()[1] <= least_latency[1], "p99"),
            (most_cpu <= OTHER_RUNTIME * it.cpu(), "the other runtime's CPU"),
            (hosts_keep_up, "another host's CPU"),
        ];
        checks.into_iter().filter(|(met, _)| !met).map(|(_, name)| name).collect::<Vec<_>>()
    });
    let Some(short) = shortfalls.min_by_key(Vec::len).filter(|_| least_cpu.is_finite()) else { return true };
    let verdict = if short.is_empty() { "met".into() } else { format!("short on {}", short.join(", ")) };
    println!("goal: CPU {cpu_goal:.2}, rate {rate_goal}, {} MiB: {verdict}", row.memory_goal());
    short.is_empty()
}

/// Ours, on the leaner of tokio's runtimes.
pub fn tokio_cpu(standings: &[Standing<'_>]) -> f64 {
    standings.iter().filter(|it| it.is_on_tokio()).map(Standing::cpu).fold(f64::NAN, f64::min)
}

/// Compares our CPU in each row with that at a tenth of the partitions. Returns whether the goal is met.
pub fn print_scaling(costs: &[(&Row, f64)]) -> bool {
    let pairs = costs.iter().flat_map(|wide| costs.iter().map(move |narrow| (wide, narrow)));
    pairs.filter(|((wide, _), (narrow, _))| wide.is_tenfold_of(narrow)).fold(true, |all, (wide, narrow)| {
        println!(
            "{}: {:.2} of the CPU of {} (goal {TENFOLD})",
            wide.0.name,
            wide.1 / narrow.1,
            narrow.0.name
        );
        all && wide.1 <= TENFOLD * narrow.1
    })
}
