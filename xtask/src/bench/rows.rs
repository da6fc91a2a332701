//! The workloads, and the goal for each.

pub struct Row {
    pub name: &'static str,
    /// `produce`, `paced` (10,000 a second), `ping` (each send awaited) `transact-N` (N records to a
    /// transaction), `consume`, `share`, or `keep` for a topic that starts empty and keeps what it gets.
    pub mode: &'static str,
    pub records: usize,
    pub size: usize,
    pub codec: &'static str,
    pub partitions: usize,
    /// Our CPU for each record, at most, as a multiple of the best peer's.
    pub cpu_goal: f64,
    /// Our rate, at least, as a multiple of the best peer's.
    pub rate_goal: f64,
}

const fn row(name: &'static str, mode: &'static str, records: usize, size: usize, goals: (f64, f64)) -> Row {
    Row { name, mode, records, size, codec: "none", partitions: 12, cpu_goal: goals.0, rate_goal: goals.1 }
}

pub const ROWS: &[Row] = &[
    row("produce-100", "produce", 2_000_000, 100, (0.25, 1.7)),
    Row { codec: "lz4", ..row("produce-100-lz4", "produce", 2_000_000, 100, (0.4, 1.7)) },
    Row { codec: "zstd", ..row("produce-1k-zstd", "produce", 150_000, 1024, (0.85, 1.2)) },
    row("produce-64k", "produce", 6_000, 65536, (0.9, 0.85)),
    Row { partitions: 1000, ..row("produce-wide", "produce", 1_000_000, 100, (0.25, 2.0)) },
    row("produce-paced", "paced", 20_000, 100, (0.6, 0.99)),
    row("produce-ping", "ping", 10_000, 100, (1.0, 0.9)),
    row("consume-100", "consume", 5_000_000, 100, (0.5, 2.0)),
    Row { codec: "lz4", ..row("consume-100-lz4", "consume", 5_000_000, 100, (0.5, 2.0)) },
    Row { codec: "zstd", ..row("consume-1k-zstd", "consume", 500_000, 1024, (0.8, 1.3)) },
    row("consume-64k", "consume", 8_000, 65536, (0.8, 1.1)),
    Row { partitions: 1000, ..row("consume-wide", "consume", 2_000_000, 100, (0.4, 1.5)) },
    row("transact-1", "transact-1", 500, 100, (0.5, 1.0)),
    row("transact-1000", "transact-1000", 300_000, 100, (0.5, 1.0)),
    row("share-100", "share", 1_000_000, 100, (0.5, 0.0)),
    row("produce-sasl-ssl", "produce", 2_000_000, 100, (0.5, 1.0)),
    row("consume-sasl-ssl", "consume", 5_000_000, 100, (0.5, 1.0)),
];

impl Row {
    pub fn is_secure(&self) -> bool {
        self.name.ends_with("-sasl-ssl")
    }

    pub fn reads(&self) -> bool {
        matches!(self.mode, "consume" | "share")
    }

    pub fn transacts(&self) -> bool {
        self.mode.starts_with("transact")
    }

    pub fn has_latency(&self) -> bool {
        matches!(self.mode, "paced" | "ping")
    }

    /// Our peak memory at most, in MiB. About 7 of them are the harness's.
    pub fn memory_goal(&self) -> f64 {
        if self.partitions < 100 { 32.0 } else { 48.0 }
    }
}
