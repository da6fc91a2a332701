//! The workloads, and the goal for each.

#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    /// `produce`, `paced`, `ping` (each send awaited), `transact-N` (N records to a transaction), `consume`, `share`,
    /// or `keep` for a topic that starts empty and keeps what it gets.
    pub mode: &'static str,
    pub records: usize,
    pub size: usize,
    pub codec: &'static str,
    /// Of each topic.
    pub partitions: usize,
    pub topics: usize,
    pub headers: usize,
    /// How many send at once.
    pub tasks: usize,
    /// Records a second, when paced.
    pub pace: usize,
    pub way: Way,
    pub goal: Goal,
}

/// How the clients reach Kafka.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    SaslSsl,
    /// Through a proxy that adds 20 ms to a round trip.
    Far,
    /// Every partition is on each of three brokers.
    ThreeBrokers,
}

/// Our CPU for each record at most, and our rate at least, as multiples of the best peer's.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Ratios(f64, f64),
    /// Half of what that peer spends above the floor, at no lower a rate.
    HalfwayToFloor,
    /// Only we run, for a row with ten times the partitions to be compared with.
    None,
}

const HALF: Goal = Goal::Ratios(0.5, 1.0);

pub const PRODUCE: Row = Row {
    name: "produce-100",
    mode: "produce",
    records: 2_000_000,
    size: 100,
    codec: "none",
    partitions: 12,
    topics: 1,
    headers: 0,
    tasks: 1,
    pace: 10_000,
    way: Way::Plain,
    goal: Goal::Ratios(0.25, 1.7),
};

pub const CONSUME: Row = row("consume-100", "consume", 5_000_000, Goal::Ratios(0.5, 2.0));
pub const PING: Row = row("produce-ping", "ping", 10_000, Goal::Ratios(1.0, 0.9));

const fn row(name: &'static str, mode: &'static str, records: usize, goal: Goal) -> Row {
    Row { name, mode, records, goal, ..PRODUCE }
}

const fn produce(name: &'static str, records: usize, goal: Goal) -> Row {
    row(name, "produce", records, goal)
}

const fn consume(name: &'static str, records: usize, goal: Goal) -> Row {
    row(name, "consume", records, goal)
}

pub const ROWS: &[Row] = &[
    PRODUCE,
    Row { codec: "lz4", ..produce("produce-100-lz4", 2_000_000, Goal::Ratios(0.4, 1.7)) },
    Row { codec: "zstd", size: 1024, ..produce("produce-1k-zstd", 150_000, Goal::Ratios(0.85, 1.2)) },
    Row { size: 65536, ..produce("produce-64k", 6_000, Goal::Ratios(0.9, 0.85)) },
    Row { partitions: 1000, ..produce("produce-wide", 1_000_000, Goal::Ratios(0.25, 2.0)) },
    row("produce-paced", "paced", 20_000, Goal::Ratios(0.6, 0.99)),
    PING,
    CONSUME,
    Row { codec: "lz4", ..consume("consume-100-lz4", 5_000_000, Goal::Ratios(0.5, 2.0)) },
    Row { codec: "zstd", size: 1024, ..consume("consume-1k-zstd", 500_000, Goal::Ratios(0.8, 1.3)) },
    Row { size: 65536, ..consume("consume-64k", 8_000, Goal::Ratios(0.8, 1.1)) },
    Row { partitions: 1000, ..consume("consume-wide", 2_000_000, Goal::Ratios(0.4, 1.5)) },
    row("transact-1", "transact-1", 500, HALF),
    row("transact-1000", "transact-1000", 300_000, HALF),
    row("share-100", "share", 1_000_000, Goal::Ratios(0.5, 0.0)),
    Row { way: Way::SaslSsl, ..produce("produce-sasl-ssl", 2_000_000, HALF) },
    Row { way: Way::SaslSsl, ..consume("consume-sasl-ssl", 5_000_000, HALF) },
    // From here on, each varies one thing of the 100-byte rows.
    Row { size: 10, ..produce("produce-10", 2_000_000, HALF) },
    Row { size: 10, ..consume("consume-10", 3_000_000, HALF) },
    Row { size: 1024, ..produce("produce-1k", 300_000, HALF) },
    Row { size: 1024, ..consume("consume-1k", 500_000, HALF) },
    Row { size: 900_000, ..produce("produce-900k", 400, Goal::HalfwayToFloor) },
    Row { size: 900_000, ..consume("consume-900k", 600, Goal::HalfwayToFloor) },
    Row { codec: "snappy", ..produce("produce-snappy", 1_000_000, Goal::HalfwayToFloor) },
    Row { codec: "snappy", ..consume("consume-snappy", 2_000_000, Goal::HalfwayToFloor) },
    Row { codec: "gzip", ..produce("produce-gzip", 300_000, Goal::HalfwayToFloor) },
    Row { codec: "gzip", ..consume("consume-gzip", 1_000_000, Goal::HalfwayToFloor) },
    Row { headers: 3, ..produce("produce-headers", 1_000_000, HALF) },
    Row { headers: 3, ..consume("consume-headers", 2_000_000, HALF) },
    Row { partitions: 1, ..produce("produce-1p", 1_000_000, HALF) },
    Row { partitions: 1, ..consume("consume-1p", 2_000_000, HALF) },
    Row { partitions: 120, ..produce("produce-120p", 2_000_000, Goal::None) },
    Row { partitions: 120, ..consume("consume-120p", 5_000_000, Goal::None) },
    Row { partitions: 500, ..produce("produce-500p", 1_000_000, Goal::None) },
    Row { partitions: 500, ..consume("consume-500p", 2_000_000, Goal::None) },
    Row { partitions: 5000, ..produce("produce-5000p", 1_000_000, HALF) },
    Row { partitions: 5000, ..consume("consume-5000p", 2_000_000, HALF) },
    Row { topics: 500, partitions: 1, ..produce("produce-500-topics", 1_000_000, HALF) },
    Row { topics: 500, partitions: 1, ..consume("consume-500-topics", 2_000_000, HALF) },
    Row { tasks: 64, ..produce("produce-64-tasks", 1_024_000, HALF) },
    Row { tasks: 64, ..row("ping-64-tasks", "ping", 64_000, HALF) },
    Row { pace: 100, ..row("paced-100", "paced", 150, Goal::Ratios(0.5, 0.99)) },
    Row { pace: 200_000, ..row("paced-200k", "paced", 200_000, Goal::Ratios(0.5, 0.99)) },
    Row { way: Way::Far, ..produce("produce-far", 1_000_000, HALF) },
    Row { way: Way::Far, ..consume("consume-far", 2_000_000, HALF) },
    Row { way: Way::ThreeBrokers, ..produce("produce-3-brokers", 1_000_000, HALF) },
    Row { way: Way::ThreeBrokers, ..consume("consume-3-brokers", 2_000_000, HALF) },
];

impl Row {
    pub fn reads(&self) -> bool {
        matches!(self.mode, "consume" | "share")
    }

    pub fn transacts(&self) -> bool {
        self.mode.starts_with("transact")
    }

    pub fn has_latency(&self) -> bool {
        matches!(self.mode, "paced" | "ping") && self.tasks == 1
    }

    /// Our peak memory at most, in MiB. About 7 of them are the harness's.
    pub fn memory_goal(&self) -> f64 {
        if self.partitions * self.topics < 100 { 32.0 } else { 48.0 }
    }

    /// Whether it differs from `other` in having ten times the partitions, and in nothing else that costs.
    pub fn is_tenfold_of(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.mode, it.size, it.codec, it.topics, it.headers, it.tasks, it.way);
        self.partitions == 10 * other.partitions && shape(self) == shape(other)
    }
}
