//! One seeded run of transactions: writers commit, abort and crash, and a pipeline copies what they commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use kafka_sansio::assignor::CooperativeSticky;
use kafka_sansio::run_loop::Verdict;
use kafka_sansio::sim::{FaultKind, Release, Simulator};
use kafka_sansio::{
    Client, Error, GroupProtocol, Isolation, Message, Outcome, OwnedRecord, Records, Remedy,
    TransactionalProducer,
};

use super::seats::Seats;
use super::workload::one_of;
use super::world::{RECOVERY, Tally, configure, log_in, some_kinds};

const OUTPUT: &str = "output";
const GROUP: &str = "pipeline";

#[derive(Clone)]
struct World {
    topics: Vec<String>,
    history: Arc<Mutex<History>>,
    seats: Seats,
}

/// How many records a transaction took, and whether it is committed, if its writer was told.
type Written = (usize, Option<bool>);

#[derive(Default)]
struct History {
    transactions: Vec<Written>,
    /// Every value that the pipeline has been given.
    seen: BTreeSet<String>,
    /// A writer that was left to run on may start no transaction once the topics are about to be read.
    is_over: bool,
}

pub async fn drive(sim: &Simulator, topics: Vec<String>, release: Release, rng: &mut Rng) -> Tally {
    sim.cluster(|cluster| {
        // Before 2.5 an epoch cannot be bumped, nor a member's offsets be fenced.
        cluster.set_release(release.max(Release::V2_8));
        cluster.set_transaction_version(one_of(&[0, 2, 2], rng));
        cluster.set_group_timing(Duration::from_millis(500), Duration::from_secs(12));
        cluster.create_topic(OUTPUT, 2);
    });
    let world = World { seats: Seats::new(sim), topics, history: Arc::default() };
    let kind = rng.u8(..if release == Release::V4_4 { 4 } else { 2 });
    let writers = Vec::from_iter((0..rng.usize(1..=2)).map(|seat| {
        let own = world.clone();
        sim.spawn(
            world.seats.clone().keep(rng.fork(), true, move |sim, rng| own.clone().write(sim, seat, rng)),
        )
    }));
    for seat in 0..rng.usize(1..=3) {
        let own = world.clone();
        sim.spawn(
            world
                .seats
                .clone()
                .keep(rng.fork(), false, move |sim, rng| own.clone().copy(sim, (seat, kind), rng)),
        );
    }
    let keeps_records = |kind| FaultKind::TRANSIENT.contains(&kind) || kind == FaultKind::FinalError;
    sim.disturb(&some_kinds(keeps_records, rng), Duration::from_secs(rng.u64(5..=20))).await;
    world.seats.heal();
    let finishing = async {
        join_all(writers).await;
        world.history.lock().unwrap().is_over = true;
        // By then every transaction that was left open has timed out, and no request is held up.
        sim.sleep(Duration::from_secs(21)).await;
        let client = sim.connect(log_in(sim.config(), sim, rng)).await.unwrap();
        let input = read(&client, sim, &world.topics).await;
        while !world.has_committed(&input) {
            sim.sleep(Duration::from_millis(500)).await;
        }
        sim.sleep(Duration::from_secs(21)).await;
        (input, read(&client, sim, &[OUTPUT.into()]).await)
    };
    let (input, output) =
        sim.timeout(RECOVERY, finishing).await.expect("the pipeline has not caught up after the faults");
    let history = world.history.lock().unwrap();
    check(&history, &input, &output);
    Tally {
        sent: history.transactions.iter().map(|(count, _)| count).sum(),
        read: output.len(),
        crashes: world.seats.crashes(),
    }
}

async fn read(client: &Client, sim: &Simulator, topics: &[String]) -> Vec<OwnedRecord> {
    let mut records = Vec::new();
    for topic in topics {
        let mut consumer =
            client.consumer().isolation(Isolation::ReadCommitted).assign_all(topic).await.unwrap();
        while let Some(chunk) = sim.timeout(Duration::from_secs(2), consumer.next_records()).await {
            records.extend(chunk.unwrap().unwrap().into_owned());
        }
    }
    records
}

fn text(value: Option<&[u8]>) -> String {
    String::from_utf8_lossy(value.unwrap()).trim_end().into()
}

impl World {
    async fn producer(client: &Client, id: String, rng: &mut Rng) -> Result<TransactionalProducer, Error> {
        let builder = client.producer().transactional_id(id).batch_records(one_of(&[2, 1000], rng));
        Ok(builder
            .transaction_timeout(Duration::from_secs(one_of(&[3, 20], rng)))
            .build_transactional()
            .await?)
    }

    /// It ends with a commit that succeeds after the faults.
    async fn write(self, sim: Simulator, seat: usize, mut rng: Rng) -> Result<(), Error> {
        let client = sim.connect(configure(&sim, &mut rng).0).await?;
        let producer = Self::producer(&client, format!("writer-{seat}"), &mut rng).await?;
        loop {
            let (mut transaction, is_last) = match producer.begin().await {
                Err(error) if error.remedy() == Remedy::Retry => continue,
                _ if self.history.lock().unwrap().is_over => return Ok(()),
                begun => (begun?, self.seats.is_healed()),
            };
            let number = {
                let transactions = &mut self.history.lock().unwrap().transactions;
                transactions.push((0, Some(false)));
                transactions.len() - 1
            };
            let note = |change: &dyn Fn(&mut Written)| {
                change(&mut self.history.lock().unwrap().transactions[number])
            };
            for index in 0..rng.usize(..8) {
                let size = if rng.u8(..100) == 0 { 5000 } else { 0 };
                let message = Message::new(format!("{:size$}", format!("{number} {index}")))
                    .key(rng.u8(..).to_string());
                // A record that is refused counts too, since the commit must then fail.
                note(&|(count, _)| *count += 1);
                _ = producer.topic(one_of(&self.topics, &mut rng)).enqueue(message).await;
                sim.sleep(Duration::from_millis(one_of(&[0, 0, 10, 100], &mut rng))).await;
            }
            match rng.u8(..8) {
                0 => drop(transaction),
                1 => _ = transaction.abort().await,
                _ => loop {
                    note(&|(_, fate)| *fate = None);
                    let result = transaction.commit().await;
                    let fate = result.as_ref().map_or_else(
                        |error| (error.outcome() == Outcome::NotStored).then_some(false),
                        |()| Some(true),
                    );
                    note(&|(_, known)| *known = fate);
                    match result {
                        Ok(()) if is_last => return Ok(()),
                        Err(error) if error.remedy() == Remedy::Retry => {}
                        _ => break,
                    }
                },
            }
            sim.sleep(Duration::from_millis(one_of(&[0, 1, 300], &mut rng))).await;
        }
    }

    /// Each output names its input's partition in its key.
    async fn copy(self, sim: Simulator, (seat, kind): (usize, u8), mut rng: Rng) -> Result<(), Error> {
        let run = sim.run_loop(configure(&sim, &mut rng).0).await?;
        let producer = Self::producer(run.client(), format!("worker-{seat}"), &mut rng).await?;
        let builder = run.client().consumer().group(GROUP).session_timeout(Duration::from_secs(6));
        let builder = match kind {
            0 => builder,
            1 => builder.assignor(CooperativeSticky),
            _ => builder.group_protocol(GroupProtocol::Consumer),
        };
        let (consumer, output, size) =
            (builder.subscribe(&self.topics).await?, producer.topic(OUTPUT), one_of(&[3, 100], &mut rng));
        let handler = async move |batch: &[Records]| {
            for (records, index) in batch
                .iter()
                .flat_map(|records| std::iter::repeat(records).zip(0..records.len()))
                .collect::<Vec<_>>()
            {
                let value = text(records.iter().nth(index).unwrap().value());
                self.history.lock().unwrap().seen.insert(value.clone());
                output
                    .enqueue(
                        Message::new(value)
                            .key(records.topic_partition().to_string())
                            .partition(records.partition() % 2),
                    )
                    .await?;
            }
            let slow = if self.seats.is_healed() { 0 } else { 4000 };
            sim.sleep(Duration::from_millis(one_of(&[0, 0, 0, 0, 5, 5, 50, slow], &mut rng))).await;
            if rng.u8(..10) == 0 { Err("not now".into()) } else { Ok(Verdict::Done) }
        };
        run.exactly_once(consumer, producer, size, Duration::from_millis(100), handler).await?;
        Ok(())
    }

    fn has_committed(&self, input: &[OwnedRecord]) -> bool {
        let ends =
            BTreeMap::from_iter(input.iter().map(|record| (record.topic_partition(), record.offset())));
        self.seats.sim.cluster(|cluster| {
            ends.into_iter().all(|(partition, last)| cluster.committed(GROUP, partition) > Some(last))
        })
    }
}

fn check(history: &History, input: &[OwnedRecord], output: &[OwnedRecord]) {
    let (values, mut counts) =
        (BTreeSet::from_iter(input.iter().map(|it| text(it.value()))), BTreeMap::new());
    assert_eq!(values.len(), input.len(), "a record of a transaction is there twice");
    values.iter().for_each(|value| {
        *counts.entry(value.split(' ').next().unwrap().parse::<usize>().unwrap()).or_default() += 1
    });
    for (number, (count, fate)) in history.transactions.iter().enumerate() {
        let found: usize = counts.get(&number).copied().unwrap_or(0);
        let fits = found == *count && *fate != Some(false) || found == 0 && *fate != Some(true);
        assert!(
            fits,
            "transaction {number} has {found} of its {count} records, and its writer heard {fate:?}"
        );
    }
    assert_eq!(history.seen.difference(&values).next(), None, "the pipeline was given an aborted record");
    let lists = |records: &[OwnedRecord], name: fn(&OwnedRecord) -> String| {
        let mut lists = BTreeMap::<_, Vec<_>>::new();
        records.iter().for_each(|record| lists.entry(name(record)).or_default().push(text(record.value())));
        lists
    };
    let (taken, given) =
        (lists(input, |it| it.topic_partition().to_string()), lists(output, |it| text(it.key())));
    assert!(taken == given, "the output is not the input once and in order: {given:?} for {taken:?}");
}
