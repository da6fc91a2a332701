//! One seeded run of a group: members come, go and crash while records arrive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::{Either, join_all, select};
use kafka_sansio::assignor::{CooperativeSticky, RoundRobin, Sticky};
use kafka_sansio::run_loop::Stopper;
use kafka_sansio::sim::{FaultKind, Release, Simulator};
use kafka_sansio::{ConsumerBuilder, Error, GroupProtocol, Progress, TopicPartition};

use super::members::{GroupHistory, Member};
use super::registry::Registry;
use super::seats::Seats;
use super::workload::one_of;
use super::world::{RECOVERY, Tally, configure, some_kinds};

const GROUP: &str = "g";

/// What a slow member takes over a record, in milliseconds. It stays slow after the faults.
const SLOW_WORK: &[u64] = &[0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 30, 30, 30, 30, 300, 5000];

#[derive(Clone)]
struct World {
    sim: Simulator,
    topics: Vec<String>,
    history: Arc<Mutex<GroupHistory>>,
    /// Which assignor or protocol the group has.
    kind: u8,
    is_static: bool,
    /// With locks: the service, and who assigns and keeps the offsets.
    locks: Option<(Registry, Mix)>,
    /// Nothing goes wrong, so nothing may be repeated.
    is_calm: bool,
    seats: Seats,
    over: Stopper,
}

#[derive(Clone, Copy, PartialEq)]
enum Mix {
    KafkaWithItsOffsets,
    Kafka,
    Roster,
    ByHand,
}

/// When, which, what, and whether its sender had given up on it.
type Commit = (Duration, TopicPartition, i64, bool);

pub async fn drive(sim: &Simulator, mut topics: Vec<String>, release: Release, rng: &mut Rng) -> Tally {
    sim.cluster(|cluster| {
        cluster.set_group_timing(Duration::from_millis(one_of(&[500, 3000], rng)), Duration::from_secs(12))
    });
    let mix = (rng.u8(..3) == 0)
        .then(|| one_of(&[Mix::KafkaWithItsOffsets, Mix::Kafka, Mix::Roster, Mix::Roster, Mix::ByHand], rng));
    topics.truncate(if mix == Some(Mix::ByHand) { 1 } else { usize::MAX });
    let world = World {
        locks: mix.map(|mix| (Registry::new(sim, rng.u64(..)), mix)),
        sim: sim.clone(),
        topics,
        history: Arc::default(),
        kind: rng.u8(..if release == Release::V4_4 { 9 } else { 5 }),
        is_static: release > Release::V2_1 && mix != Some(Mix::Roster) && rng.u8(..4) == 0,
        is_calm: rng.u8(..5) == 0,
        seats: Seats::new(sim),
        over: Stopper::new(),
    };
    let members: Vec<_> =
        (0..rng.usize(2..=4)).map(|seat| sim.spawn(world.clone().keep_seat(seat, rng.fork()))).collect();
    let (feeding, watching) = (
        sim.spawn(world.seats.clone().feed(world.topics.clone(), rng.fork())),
        sim.spawn(world.clone().watch(rng.fork())),
    );
    let keeps_records =
        |kind| !world.is_calm && (FaultKind::TRANSIENT.contains(&kind) || kind == FaultKind::FinalError);
    sim.disturb(&some_kinds(keeps_records, rng), Duration::from_secs(rng.u64(10..=30))).await;
    world.seats.heal();
    let ends = feeding.await;
    let mean_work = Duration::from_millis(SLOW_WORK.iter().sum::<u64>() / SLOW_WORK.len() as u64);
    let work = mean_work * ends.values().sum::<i64>() as u32;
    if sim.timeout(RECOVERY + work, world.await_recovery(&ends)).await.is_none() {
        let members = world.history.lock().unwrap().members.clone();
        let lags: Vec<_> = join_all(members.iter().map(Progress::lag)).await.into_iter().flatten().collect();
        panic!("the group has not caught up long after the faults ended: {lags:?}");
    }
    world.over.stop();
    let stopping = async { (join_all(members).await, watching.await) };
    sim.timeout(RECOVERY, stopping).await.expect("the members have not stopped");
    let history = world.history.lock().unwrap();
    check(&history, &world.commits(), world.is_calm);
    Tally {
        sent: ends.values().sum::<i64>() as usize,
        read: history.finished.len(),
        crashes: world.seats.crashes(),
    }
}

impl World {
    /// It also causes the lock service's faults.
    async fn watch(self, mut rng: Rng) {
        let unreliability = one_of(&[0.0, 0.02, 0.2], &mut rng);
        while self.over.unless_stopped(self.sim.sleep(Duration::from_millis(100))).await.is_some() {
            self.history.lock().unwrap().owned();
            let Some((registry, _)) = &self.locks else { continue };
            let (is_stormy, mut state) = (!self.is_calm && !self.seats.is_healed(), registry.state());
            state.unreliability = if is_stormy { unreliability } else { 0.0 };
            if is_stormy && rng.u8(..) == 0 {
                state.down_until = self.sim.now() + Duration::from_millis(rng.u64(..12_000));
            }
        }
    }

    fn commits(&self) -> Vec<Commit> {
        match &self.locks {
            Some((registry, mix)) if *mix != Mix::KafkaWithItsOffsets => registry.state().commits.clone(),
            _ => self.sim.cluster(|cluster| {
                cluster
                    .commits()
                    .iter()
                    .map(|it| (it.at, it.partition.clone(), it.offset, it.is_late))
                    .collect()
            }),
        }
    }

    /// Every partition has an owner, and all of it has been committed.
    async fn await_recovery(&self, ends: &BTreeMap<TopicPartition, i64>) {
        let count = self.sim.cluster(|cluster| {
            self.topics.iter().map(|topic| cluster.partitions(topic) as usize).sum::<usize>()
        });
        let is_committed = || {
            let commits = self.commits();
            ends.iter()
                .all(|end| commits.iter().rev().any(|(_, partition, offset, _)| (partition, offset) == end))
        };
        while self.history.lock().unwrap().owned().len() < count || !is_committed() {
            self.sim.sleep(Duration::from_millis(500)).await;
        }
    }

    fn mix(&self) -> Option<Mix> {
        self.locks.as_ref().map(|(_, mix)| *mix)
    }

    fn configure(&self, builder: ConsumerBuilder, seat: usize, rng: &mut Rng) -> ConsumerBuilder {
        let mut time = |choices: &[u64]| Duration::from_millis(one_of(choices, rng));
        let builder =
            (builder.group(GROUP).session_timeout(time(&[6000, 10_000])).commit_interval(time(&[100, 5000])))
                .max_poll_interval(time(if self.is_calm { &[300_000] } else { &[4000, 20_000] }))
                .buffer_bytes(one_of(&[3000, 1 << 20], rng))
                .max_unacknowledged(one_of(&[5, 1000], rng))
                .commit_records(one_of(&[3, 1000], rng));
        let builder = if self.is_static { builder.instance_id(format!("seat-{seat}")) } else { builder };
        let builder = match self.locks.clone() {
            None => builder,
            Some((registry, Mix::KafkaWithItsOffsets)) => builder.locks(registry),
            Some((registry, _)) => builder.locks(registry.clone()).offset_store(registry),
        };
        match self.kind {
            _ if self.mix() == Some(Mix::Roster) => builder.group_protocol(GroupProtocol::Roster),
            0 => builder,
            1 => builder.assignor(RoundRobin),
            2 => builder.assignor(Sticky),
            3 | 4 => builder.assignor(CooperativeSticky),
            _ => builder.group_protocol(GroupProtocol::Consumer),
        }
    }

    /// Runs one member after another, each as a process.
    async fn keep_seat(self, seat: usize, mut rng: Rng) {
        while self
            .over
            .unless_stopped(self.sim.sleep(Duration::from_millis(one_of(&[10, 500, 3000], &mut rng))))
            .await
            .is_some()
        {
            let (process, stopper) = (self.sim.process(), Stopper::new());
            let mut living =
                process.spawn(self.clone().live(process.clone(), seat, stopper.clone(), rng.fork()));
            let lifetime = async {
                self.sim.sleep(Duration::from_millis(rng.u64(..25_000))).await;
                // Only a member with locks knows, without running, that its time is up.
                if self.locks.is_some() && !self.is_calm && !self.seats.is_healed() && rng.bool() {
                    process.freeze(Duration::from_millis(rng.u64(..15_000)));
                    self.sim.sleep(Duration::from_millis(rng.u64(..20_000))).await;
                }
                if self.seats.is_healed() {
                    std::future::pending().await
                }
            };
            let ended = match select(&mut living, Box::pin(self.over.unless_stopped(lifetime))).await {
                Either::Left((ended, _)) => Some(ended),
                Either::Right(_) => None,
            };
            if ended.is_none() && !self.is_calm && !self.seats.is_healed() && rng.bool() {
                self.seats.count_crash();
            } else {
                stopper.stop();
                let ended = if let Some(ended) = ended { ended } else { living.await };
                self.sim.note(format_args!("the member in seat {seat} ends: {ended:?}"));
                assert!(ended.is_ok() || !self.is_calm, "a member has failed with no fault: {ended:?}");
            }
            process.crash();
        }
    }

    async fn live(self, sim: Simulator, seat: usize, stopper: Stopper, mut rng: Rng) -> Result<(), Error> {
        let run = sim.run_loop(configure(&sim, &mut rng).0).await?;
        let own = run.stopper();
        sim.spawn(async move { (stopper.stopped().await, own.stop()) });
        let builder = self.configure(run.client().consumer(), seat, &mut rng);
        let consumer = if self.mix() == Some(Mix::ByHand) {
            builder.assign_all(&self.topics[0])
        } else if rng.u8(..4) == 0 {
            builder.subscribe_pattern("topic-.*")
        } else {
            builder.subscribe(&self.topics)
        }
        .await?;
        self.history.lock().unwrap().members.push(consumer.progress());
        let delays: &[u64] = if self.is_calm || rng.bool() { &[0, 0, 1, 30] } else { SLOW_WORK };
        let way = rng.u8(..7);
        sim.note(format_args!("the member in seat {seat} consumes in way {way}"));
        let delays = if self.seats.is_healed() { &[0] } else { delays };
        Member { sim, history: self.history, rng: Arc::new(Mutex::new(rng)), delays }
            .run(run, consumer, way)
            .await
    }
}

fn check(history: &GroupHistory, commits: &[Commit], is_calm: bool) {
    let (mut finished, mut marks) =
        (history.finished.iter().peekable(), BTreeMap::<_, (BTreeSet<i64>, i64, i64)>::new());
    for (at, partition, offset, is_late) in commits {
        while let Some((partition, offset, _)) = finished.next_if(|(.., finished_at)| finished_at <= at) {
            let (done, prefix, _) = marks.entry(partition).or_default();
            assert!(
                done.insert(*offset) || !is_calm,
                "offset {offset} of {partition} was repeated with no fault"
            );
            *prefix = (*prefix..).find(|offset| !done.contains(offset)).unwrap();
        }
        let (_, prefix, before) = marks.entry(partition).or_default();
        assert!(
            offset <= prefix,
            "{offset} was committed for {partition} at {at:?}, and {prefix} was not finished"
        );
        assert!(
            offset >= before || *is_late,
            "the commit for {partition} stepped back from {before} to {offset} at {at:?}"
        );
        // A member that loaded its offset before a late commit knows nothing of that one.
        *before = if *is_late { (*before).min(*offset) } else { *offset };
    }
    assert!(finished.next().is_none() || !is_calm, "a record was repeated after the last commit");
}
