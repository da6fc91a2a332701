//! One seeded run of a share group: members answer, dawdle, cancel and crash while records arrive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use kafka_sansio::sim::{FaultKind, Release, ShareState, Simulator};
use kafka_sansio::{ConfigResource, Error, TopicPartition};

use super::seats::Seats;
use super::workload::one_of;
use super::world::{RECOVERY, Tally, configure, log_in, some_kinds};

const GROUP: &str = "g";

type Place = (TopicPartition, i64);

#[derive(Clone)]
struct World {
    seats: Seats,
    topics: Vec<String>,
    history: Arc<Mutex<History>>,
    /// Nothing goes wrong and no lock expires, so every delivery must reach a member and every answer must count.
    is_calm: bool,
}

#[derive(Default)]
struct History {
    /// Each delivery that a member has seen, by its count.
    seen: BTreeSet<(Place, u16)>,
    said: BTreeMap<Place, Vec<ShareState>>,
    /// The answers that a flush has vouched for, each with its delivery.
    confirmed: Vec<(Place, ShareState, u16)>,
}

pub async fn drive(sim: &Simulator, topics: Vec<String>, rng: &mut Rng) -> Tally {
    sim.cluster(|cluster| cluster.set_release(Release::default()));
    let world = World { seats: Seats::new(sim), topics, history: Arc::default(), is_calm: rng.u8(..5) == 0 };
    let settings = [
        ("share.auto.offset.reset", "earliest"),
        ("share.record.lock.duration.ms", one_of(&["2000", "10000"], rng)),
    ];
    let admin = sim.connect(log_in(sim.config(), sim, rng)).await.unwrap();
    admin.admin().set_configs(ConfigResource::Group(GROUP.into()), settings).await.unwrap();
    for _ in 0..rng.usize(1..=3) {
        let (own, own_rng) = (world.clone(), rng.fork());
        if world.is_calm {
            sim.spawn(async move { own.clone().live(own.seats.sim, own_rng).await.unwrap() });
        } else {
            sim.spawn(world.seats.clone().keep(own_rng, false, move |sim, rng| own.clone().live(sim, rng)));
        }
    }
    let feeding = sim.spawn(world.seats.clone().feed(world.topics.clone(), rng.fork()));
    let keeps_records =
        |kind| !world.is_calm && (FaultKind::TRANSIENT.contains(&kind) || kind == FaultKind::FinalError);
    sim.disturb(&some_kinds(keeps_records, rng), Duration::from_secs(rng.u64(5..=20))).await;
    world.seats.heal();
    let places = Vec::from_iter(
        feeding.await.into_iter().flat_map(|(partition, end)| std::iter::repeat(partition).zip(0..end)),
    );
    let state =
        |(partition, offset): &Place| sim.cluster(|cluster| cluster.share_state(GROUP, partition, *offset));
    let finishing = async {
        for place in &places {
            while state(place).0 == ShareState::Open {
                sim.sleep(Duration::from_millis(500)).await;
            }
        }
    };
    sim.timeout(RECOVERY, finishing).await;
    let open = places.iter().find(|place| state(place).0 == ShareState::Open);
    assert_eq!(open, None, "a record is still open long after the faults ended");
    let history = world.history.lock().unwrap();
    for place in &places {
        let (end, deliveries) = state(place);
        let was_said = history.said.get(place).is_some_and(|said| said.contains(&end));
        assert!(was_said || end == ShareState::Exhausted, "{place:?} is {end:?}, which no member said");
        let is_wasted = |count| world.is_calm && !history.seen.contains(&(place.clone(), count));
        assert!(!(1..=deliveries).any(is_wasted), "a delivery of {place:?} reached no member");
    }
    for (place, end, delivery) in &history.confirmed {
        let (found, deliveries) = state(place);
        assert!(
            found == *end && deliveries >= *delivery,
            "{place:?} was confirmed as {end:?}, and is {found:?}"
        );
    }
    Tally { sent: places.len(), read: history.seen.len(), crashes: world.seats.crashes() }
}

impl World {
    async fn live(self, sim: Simulator, mut rng: Rng) -> Result<(), Error> {
        let config = configure(&sim, &mut rng).0;
        let client = sim
            .connect(if self.is_calm { config.idle_timeout(Duration::from_secs(180)) } else { config })
            .await?;
        let builder = client.share_consumer(GROUP);
        let builder = if rng.bool() { builder.max_records(one_of(&[1, 4], &mut rng)) } else { builder };
        let (mut consumer, mut unconfirmed) = (builder.subscribe(&self.topics).await?, Vec::new());
        loop {
            let is_stormy = !self.is_calm && !self.seats.is_healed();
            let patience = Duration::from_millis(one_of(&[5, 300, 5000], &mut rng));
            let Some(next) = sim.timeout(patience, consumer.next()).await else { continue };
            let Some(batch) = next? else { return Ok(()) };
            for record in Vec::from_iter(batch.iter()) {
                let (place, delivery) =
                    ((record.topic_partition().clone(), record.offset()), record.delivery_count());
                assert!(
                    self.history.lock().unwrap().seen.insert((place.clone(), delivery)),
                    "{place:?} was delivered twice as one"
                );
                match rng.u8(..40) {
                    0 if is_stormy => sim.sleep(Duration::from_secs(3)).await,
                    1 | 2 => assert!(
                        batch.renew().await.is_ok() || !self.is_calm,
                        "a renewal has failed with no fault"
                    ),
                    3 => sim.sleep(Duration::from_millis(60)).await,
                    _ => {}
                }
                let end = match rng.u8(..12) {
                    0 => continue,
                    1 => (record.release(), None).1,
                    2 => (record.reject(), Some(ShareState::Rejected)).1,
                    _ => (record.accept(), Some(ShareState::Accepted)).1,
                };
                self.history.lock().unwrap().said.entry(place.clone()).or_default().extend(end);
                unconfirmed.extend(end.map(|end| (place, end, delivery)));
            }
            drop(batch);
            if rng.u8(..4) == 0 {
                let (flushed, answers) = (consumer.flush().await, std::mem::take(&mut unconfirmed));
                assert!(flushed.is_ok() || !self.is_calm, "an answer has failed with no fault: {flushed:?}");
                self.history
                    .lock()
                    .unwrap()
                    .confirmed
                    .extend(answers.into_iter().filter(|_| flushed.is_ok()));
            }
            if is_stormy && rng.u8(..30) == 0 {
                return Ok(client.close().await?);
            }
        }
    }
}
