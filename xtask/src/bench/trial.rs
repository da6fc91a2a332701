//! The broker, the topics and the single runs of a benchmark.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::clients::{self, Client};
use super::rows::{CONSUME, PING, PRODUCE, Row, Way};
use super::{delay, security};
use crate::cluster::{Cluster, Plan};
use crate::release::{NEWEST, Release};
use crate::shell::{cache, output};

const PORT: u16 = 39092;

/// A run that takes longer than this has failed.
const TIME_LIMIT: &str = "60";

pub struct Bench {
    pub clients: Vec<Client>,
    pub cluster: Cluster,
    brokers: u16,
    corpus: PathBuf,
}

pub struct Topic<'a> {
    bench: &'a Bench,
    row: &'a Row,
    pub name: String,
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub records_per_second: f64,
    pub cpu_nanos: f64,
    pub peak_mebibytes: f64,
    /// Produce requests in one pass.
    pub requests: f64,
}

impl Bench {
    /// Builds the clients, and starts and warms brokers whose logs are in memory.
    pub fn start(seed: u64, brokers: u16) -> Result<Self> {
        let release = Release::get(NEWEST)?;
        let clients = clients::build(&release)?;
        let mut plan = Plan {
            properties: "log.retention.check.interval.ms=1000\nlog.initial.task.delay.ms=1000\n".into(),
            data: Some(PathBuf::from("/dev/shm")).filter(|path| path.exists()),
            is_timed: true,
            ..Plan::new(release, brokers, if brokers == 1 { PORT } else { PORT + 100 })
        };
        if brokers == 1 {
            delay::start(PORT)?;
            plan.properties += &security::listeners(PORT)?;
            plan.main_class = "CountingBroker";
        }
        let bench = Self { clients, cluster: plan.start()?, brokers, corpus: cache().join("corpus") };
        write_corpus(&bench.corpus, seed)?;
        let (rows, warmer) = match brokers {
            1 => (&[PRODUCE, PING, CONSUME][..], bench.client("floor")?),
            _ => (&[PRODUCE][..], bench.client("ours")?),
        };
        for row in rows {
            let topic = bench.prepare(row)?;
            (0..3).try_for_each(|_| topic.time(warmer, "default").map(drop))?;
            topic.delete()?;
        }
        Ok(bench)
    }

    /// Makes the row's topics, and fills them if the row reads.
    pub fn prepare<'a>(&'a self, row: &'a Row) -> Result<Topic<'a>> {
        let topic = Topic { bench: self, row, name: format!("{}-{}", row.name, fastrand::u32(..)) };
        let action = if row.reads() || row.mode == "keep" { "create" } else { "create-leaky" };
        topic.manage(action)?;
        if row.reads() {
            let way = if row.way == Way::Far { Way::Plain } else { row.way };
            let filling = Row { mode: "produce", records: row.records / 2, way, ..*row };
            output(&mut topic.command(self.client("franz-go")?, &filling, "tuned"))?;
        }
        Ok(topic)
    }

    pub fn bootstrap(&self) -> String {
        self.cluster.bootstrap()
    }

    fn client(&self, name: &str) -> Result<&Client> {
        self.clients.iter().find(|client| client.name == name).context("there is no such client")
    }

    fn produce_requests(&self, row: &Row) -> Result<f64> {
        if !row.has_latency() {
            return Ok(f64::NAN);
        }
        let file = self.cluster.folder().join("produce-requests");
        fs::remove_file(&file)?;
        for _ in 0..500 {
            match fs::read_to_string(&file) {
                Ok(count) => return Ok(count.parse()?),
                Err(_) => sleep(Duration::from_millis(20)),
            }
        }
        anyhow::bail!("the broker has stopped counting requests")
    }
}

impl Topic<'_> {
    pub fn time(&self, client: &Client, profile: &str) -> Result<Figures> {
        let count = || if self.row.reads() { Ok(0) } else { self.stored() };
        let (records, stored, requests) =
            (self.row.records, count()?, self.bench.produce_requests(self.row)?);
        let printed = output(&mut self.command(client, self.row, profile))?;
        let [wall, cpu] = numbers(&printed)?;
        let [peak] = numbers(&fs::read_to_string(self.peak_file())?)?;
        let added = count()? - stored;
        ensure!(
            // Markers take offsets too.
            self.row.reads() || added == 2 * records || self.row.transacts() && added > 2 * records,
            "it stored {added} records of {}",
            2 * records
        );
        Ok(Figures {
            records_per_second: records as f64 / wall,
            cpu_nanos: cpu / records as f64 * 1e9,
            peak_mebibytes: peak / 1024.0,
            requests: (self.bench.produce_requests(self.row)? - requests) / 2.0,
        })
    }

    /// The median and the 99th percentile from send to receipt, in microseconds. It is a run of its
    /// own, since the consumer that watches takes CPU from the producer.
    pub fn observe(&self, client: &Client, profile: &str) -> Result<[f64; 2]> {
        let mut observer = Command::new("timeout");
        observer.arg(TIME_LIMIT).arg(clients::rust_program("tools")).arg("observer");
        observer.args([&self.bench.cluster.bootstrap(), &self.name, &self.row.records.to_string()]);
        let mut observer = observer.stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(observer.stdout.take().context("the observer has no output")?).lines();
        lines.next().context("the observer did not start")??;
        output(self.command(client, self.row, profile).arg("stamped"))?;
        let latencies = lines.next().context("the observer did not see every record")??;
        observer.wait()?;
        numbers(&latencies)
    }

    pub fn delete(self) -> Result<()> {
        self.manage("delete")?;
        sleep(Duration::from_millis(500 + 3 * (self.row.partitions * self.row.topics) as u64));
        Ok(())
    }

    fn command(&self, client: &Client, row: &Row, profile: &str) -> Command {
        let mut command = Command::new("timeout");
        command.args([TIME_LIMIT, "time", "-f", "%M", "-o"]).arg(self.peak_file()).args(&client.command);
        let brokers = match row.way {
            Way::SaslSsl => security::bootstrap(PORT),
            Way::Far => delay::bootstrap(PORT),
            Way::Plain | Way::ThreeBrokers => self.bench.bootstrap(),
        };
        command.args([row.mode, &brokers, &self.name]);
        command.envs((row.way == Way::SaslSsl).then(|| ("BENCH_CA", security::certificate())));
        let shape =
            [("TOPICS", row.topics), ("HEADERS", row.headers), ("TASKS", row.tasks), ("PACE", row.pace)];
        command.envs(shape.map(|(name, number)| (format!("BENCH_{name}"), number.to_string())));
        command.args([row.partitions, row.records, row.size].map(|number| number.to_string()));
        command.args([row.codec, profile]).arg(&self.bench.corpus);
        command
    }

    fn peak_file(&self) -> PathBuf {
        self.bench.cluster.folder().join("peak-memory")
    }

    fn names(&self) -> impl Iterator<Item = String> {
        [self.name.clone()]
            .into_iter()
            .chain((1..self.row.topics).map(|index| format!("{}-{index}", self.name)))
    }

    fn manage(&self, action: &str) -> Result<()> {
        let mut steward = Command::new(clients::rust_program("tools"));
        steward.args(["steward", action, &self.bench.bootstrap(), &self.row.partitions.to_string()]);
        output(steward.arg(self.bench.brokers.to_string()).args(self.names())).map(drop)
    }

    /// The sum of the end offsets, by a client that is not being timed.
    pub fn stored(&self) -> Result<usize> {
        let queries = self
            .names()
            .flat_map(|name| (0..self.row.partitions).map(move |index| format!("-t{name}:{index}:-1")));
        let listing =
            output(Command::new("kcat").args(["-Q", "-b", &self.bench.cluster.bootstrap()]).args(queries))?;
        listing.lines().map(|line| Ok(line.rsplit(' ').next().unwrap_or_default().parse::<usize>()?)).sum()
    }
}

pub fn numbers<const N: usize>(text: &str) -> Result<[f64; N]> {
    let numbers = text.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>();
    numbers
        .ok()
        .and_then(|numbers| numbers.try_into().ok())
        .with_context(|| format!("{text:?} is not {N} numbers"))
}

/// 4 MiB of JSON events.
fn write_corpus(path: &Path, seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let events = (0..45_000_u64).map(|index| {
        let kind = ["view", "click", "cart", "order", "refund"][rng.usize(..5)];
        let shelf = ["books", "tools", "garden", "toys"][rng.usize(..4)];
        let (id, user, item, amount) = (rng.u64(..), rng.u32(..1_000_000), rng.u32(..5000), f64::from(rng.u32(100..50_000)) / 100.0);
        let at = 1_790_000_000_000 + index * 37;
        format!(r#"{{"id": "{id:016x}", "user": {user}, "kind": "{kind}", "path": "/shop/{shelf}/{item}", "amount": {amount}, "at": {at}}}"#)
    });
    Ok(fs::write(path, &events.collect::<String>()[..4 << 20])?)
}
