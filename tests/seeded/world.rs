//! One seeded run: the seed picks the cluster, the clients' settings, their work and the faults.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use kafka_sansio::engine::Branch;
use kafka_sansio::sasl::{Token, TokenRequest};
use kafka_sansio::sim::{FaultKind, Release, Simulation, Simulator};
use kafka_sansio::{Config, NodeId, Sasl};

use super::checker::{Logs, check};
use super::workload::{Workload, one_of};

/// After the faults, everything must finish within this: a delivery timeout, and some request timeouts.
pub const RECOVERY: Duration = Duration::from_secs(400);

const USER: &str = "ada";
const PASSWORD: &str = "s3cret";

#[derive(Default)]
pub struct Summary {
    pub simulated: Duration,
    pub sent: usize,
    pub read: usize,
    pub faults: BTreeMap<String, u64>,
    pub branches: BTreeMap<Branch, u64>,
}

impl Summary {
    pub fn add(&mut self, other: Self) {
        (self.simulated, self.sent, self.read) =
            (self.simulated + other.simulated, self.sent + other.sent, self.read + other.read);
        other.faults.into_iter().for_each(|(name, count)| *self.faults.entry(name).or_default() += count);
        other
            .branches
            .into_iter()
            .for_each(|(branch, count)| *self.branches.entry(branch).or_default() += count);
    }
}

/// What one run has done.
pub struct Tally {
    pub sent: usize,
    pub read: usize,
    pub crashes: u64,
}

/// Runs a seed, which is a group's if it is odd, and panics if an invariant is broken. `inspect` gets the world at the end.
pub fn run(seed: u64, inspect: impl FnOnce(&Simulator)) -> Summary {
    let mut rng = Rng::with_seed(seed);
    Simulation::new(seed).brokers(one_of(&[1, 2, 3, 3, 3, 5], &mut rng)).run(async |sim| {
        let (release, topics) = set_up(&sim, &mut rng);
        let Tally { sent, read, crashes } = match seed % 4 {
            0 => drive(&sim, topics, release, &mut rng).await,
            3 => super::share_world::drive(&sim, topics, &mut rng).await,
            2 => super::transaction_world::drive(&sim, topics, release, &mut rng).await,
            _ => super::group_world::drive(&sim, topics, release, &mut rng).await,
        };
        inspect(&sim);
        let others = [
            ("ClientCrash".into(), crashes),
            ("OlderBroker".into(), u64::from(release != Release::default())),
        ];
        let faults =
            sim.faults_caused().into_iter().map(|(kind, count)| (format!("{kind:?}"), count)).chain(others);
        Summary {
            simulated: sim.now(),
            sent,
            read,
            faults: faults.collect(),
            branches: sim.branches_reached(),
        }
    })
}

fn set_up(sim: &Simulator, rng: &mut Rng) -> (Release, Vec<String>) {
    let release = if rng.bool() { Release::default() } else { one_of(&Release::ALL, rng) };
    let topics: Vec<_> = (0..rng.usize(1..=2)).map(|number| format!("topic-{number}")).collect();
    sim.cluster(|cluster| {
        cluster.set_release(release);
        cluster.set_election_delay(Duration::from_millis(one_of(&[0, 300, 3000], rng)));
        cluster.set_replication_delay(Duration::from_millis(one_of(&[0, 2, 40], rng)));
        cluster.set_fetch_session_slots(one_of(&[0, 1, 1000, 1000], rng));
        cluster
            .brokers()
            .into_iter()
            .for_each(|NodeId(node)| cluster.set_rack(NodeId(node), &format!("rack-{node}")));
        if rng.u8(..5) == 0 {
            cluster.set_user(USER, PASSWORD);
            cluster.set_session_life(Duration::from_secs(one_of(&[2, 10], rng)));
        }
        for name in &topics {
            cluster.create_topic(name, rng.i32(1..=4));
            cluster.set_topic_config(name, "max.message.bytes", one_of(&["4000", "1048588", "1048588"], rng));
        }
    });
    (release, topics)
}

/// A configuration, and the deadline of an operation under it, with the waits that come on top.
pub fn configure(sim: &Simulator, rng: &mut Rng) -> (Config, Duration) {
    let mut time = |choices: &[u64]| Duration::from_millis(one_of(choices, rng));
    let operation = time(&[1000, 60_000]);
    let config =
        (sim.config().connect_timeout(time(&[700, 10_000])).request_timeout(time(&[700, 3000, 30_000])))
            .idle_timeout(time(&[300, 180_000]))
            .metadata_max_age(time(&[1000, 10_000]))
            .operation_timeout(operation);
    (log_in(config, sim, rng), (operation + Duration::from_secs(4)) * 3)
}

/// A provider of tokens fails now and then, but not at first.
pub fn log_in(config: Config, sim: &Simulator, rng: &mut Rng) -> Config {
    let calls = AtomicU64::new(0);
    let provider = move |request: TokenRequest| {
        let fails = calls.fetch_add(1, Relaxed) % 4 == 3;
        request.answer(if fails { Err("not now") } else { Ok(Token::new(PASSWORD, Duration::from_secs(5))) });
    };
    let sasl = if rng.bool() { Sasl::plain(USER, PASSWORD) } else { Sasl::oauth_bearer(provider) };
    if sim.cluster(|cluster| cluster.has_users()) { config.sasl(sasl) } else { config }
}

/// A few, many or most of the kinds of fault that `allows`.
pub fn some_kinds(allows: impl Fn(FaultKind) -> bool, rng: &mut Rng) -> Vec<FaultKind> {
    let share = one_of(&[0.15, 0.4, 0.9], rng);
    FaultKind::ALL.iter().copied().filter(|kind| rng.f32() < share && allows(*kind)).collect()
}

async fn drive(sim: &Simulator, topics: Vec<String>, release: Release, rng: &mut Rng) -> Tally {
    let workload = Workload::new(sim.clone(), topics, Duration::from_millis(10));
    let (mut producers, mut others, mut doomed) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..rng.usize(1..=3) {
        let (process, (config, deadline)) = (sim.process(), configure(sim, rng));
        let (client, own) = (
            process.connect(config).await.unwrap(),
            Workload { runtime: process.clone(), ..workload.clone() },
        );
        let producing = own.spawn(own.clone().produce(client.clone(), number, rng.fork()));
        let rest = [
            own.spawn(own.clone().consume(client.clone(), rng.fork())),
            own.spawn(own.clone().inquire(client, deadline, rng.fork())),
        ];
        if number > 0 && rng.u8(..4) == 0 {
            let dying = process.sleep(Duration::from_millis(rng.u64(..5000)));
            doomed.push((producing, rest, sim.spawn(async move { (dying.await, process.crash()) })));
        } else {
            producers.push(producing);
            others.extend(rest);
        }
    }
    // Older brokers give a reader no way to notice these.
    let is_fair = |kind| match kind {
        FaultKind::UncleanElection => release >= Release::V2_8,
        FaultKind::TopicRecreation => release >= Release::V3_9,
        _ => true,
    };
    sim.disturb(&some_kinds(is_fair, rng), Duration::from_secs(rng.u64(5..=15))).await;
    workload.healed.store(true, Relaxed);
    let finishing = async {
        join_all(producers).await;
        // A request that was held up can still be carried out.
        sim.sleep(Duration::from_secs(17)).await;
        workload.publish_ends(&sim.connect(log_in(sim.config(), sim, rng)).await.unwrap()).await;
        join_all(others).await;
    };
    sim.timeout(RECOVERY, finishing)
        .await
        .expect("the clients have not finished long after the faults ended");
    let history = workload.history.lock();
    check(&history, &sim.cluster(|cluster| Logs::from_ledger(cluster.ledger())));
    Tally {
        sent: history.sent.len(),
        read: history.read.iter().map(Vec::len).sum(),
        crashes: doomed.len() as u64,
    }
}
