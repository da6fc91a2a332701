//! Members of a group, one for each way to consume, that note what they finish.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use kafka_sansio::run_loop::{Handled, Handler, RunLoop, Stopper, Verdict};
use kafka_sansio::sim::Simulator;
use kafka_sansio::{Consumer, ConsumerEvent, Error, Progress, Record, Records, TopicPartition};

use super::workload::one_of;

#[derive(Default)]
pub struct GroupHistory {
    /// Each record that was finished, and when.
    pub finished: Vec<(TopicPartition, i64, Duration)>,
    pub members: Vec<Progress>,
}

impl GroupHistory {
    /// Every partition that has a valid owner. It panics if one has two.
    pub fn owned(&self) -> BTreeSet<TopicPartition> {
        let mut owned = BTreeSet::new();
        for partition in self.members.iter().flat_map(Progress::assignment) {
            assert!(owned.insert(partition.clone()), "{partition} has two valid owners");
        }
        owned
    }
}

#[derive(Clone)]
pub struct Member {
    pub sim: Simulator,
    pub history: Arc<Mutex<GroupHistory>>,
    pub rng: Arc<Mutex<Rng>>,
    /// What a piece of work may take, in milliseconds.
    pub delays: &'static [u64],
}

impl Member {
    async fn pause(&self) {
        let delay = one_of(self.delays, &mut self.rng.lock().unwrap());
        if delay > 0 {
            self.sim.sleep(Duration::from_millis(delay)).await;
        }
    }

    async fn work(&self, partition: &TopicPartition, offsets: Vec<i64>) {
        self.pause().await;
        let now = self.sim.now();
        self.history
            .lock()
            .unwrap()
            .finished
            .extend(offsets.into_iter().map(|offset| (partition.clone(), offset, now)));
    }

    async fn work_on(&self, records: &Records) {
        self.work(records.topic_partition(), records.iter().map(|record| record.offset()).collect()).await;
    }

    async fn handle(&self, partition: &TopicPartition, offset: i64) -> Handled {
        if self.rng.lock().unwrap().u8(..40) == 0 && self.delays.len() > 4 {
            return Err("not now".into());
        }
        self.work(partition, vec![offset]).await;
        Ok(Verdict::Done)
    }

    /// Consumes in one of the ways there are, until the loop is stopped or fails, and closes.
    pub async fn run(self, run: RunLoop, consumer: Consumer, way: u8) -> Result<(), Error> {
        let (client, stopper) = (run.client().clone(), run.stopper());
        let ended = match way {
            0 => self.by_events(consumer, &stopper).await,
            1 => self.by_acks(consumer, &stopper).await,
            2 => self.by_streams(consumer, &stopper).await,
            3 => run
                .each_record(consumer, async move |partition, record| {
                    self.handle(partition, record.offset()).await
                })
                .await
                .map(drop)
                .map_err(Error::from),
            4 => run
                .per_partition(consumer, |partition| OfPartition(self.clone(), partition.clone()))
                .await
                .map(drop)
                .map_err(Error::from),
            5 => {
                let handler = async move |batch: &[Records]| {
                    for records in batch {
                        self.work_on(records).await;
                    }
                    Ok(Verdict::Done)
                };
                run.each_batch(consumer, 7, Duration::from_millis(700), handler)
                    .await
                    .map(drop)
                    .map_err(Error::from)
            }
            _ => {
                let handler = move |record: kafka_sansio::OwnedRecord| {
                    let member = self.clone();
                    async move { member.handle(record.topic_partition(), record.offset()).await }
                };
                run.by_key(consumer, 3, handler).await.map(drop).map_err(Error::from)
            }
        };
        ended.and(client.close().await.map_err(Error::from))
    }

    async fn by_events(&self, mut consumer: Consumer, stopper: &Stopper) -> Result<(), Error> {
        while let Some(event) = stopper.unless_stopped(consumer.next()).await.unwrap_or(Ok(None))? {
            match event {
                ConsumerEvent::Records(records) => {
                    self.work_on(&records).await;
                    consumer.mark(&records);
                }
                ConsumerEvent::Revoking(_revocation) => self.pause().await,
                _ => drop(consumer.commit()),
            }
        }
        Ok(())
    }

    async fn by_acks(&self, mut consumer: Consumer, stopper: &Stopper) -> Result<(), Error> {
        while let Some(records) = stopper.unless_stopped(consumer.next_records()).await.unwrap_or(Ok(None))? {
            for (record, ack) in consumer.progress().track(records) {
                let member = self.clone();
                self.sim.spawn(async move {
                    (member.work(record.topic_partition(), vec![record.offset()]).await, ack.done())
                });
            }
        }
        Ok(())
    }

    async fn by_streams(&self, consumer: Consumer, stopper: &Stopper) -> Result<(), Error> {
        let (mut partitions, mut tasks) = (consumer.into_partitions(), Vec::new());
        while let Some(mut stream) = stopper.unless_stopped(partitions.next()).await.unwrap_or(Ok(None))? {
            let (member, stopper) = (self.clone(), stopper.clone());
            tasks.push(self.sim.spawn(async move {
                while let Some(Ok(Some(records))) = stopper.unless_stopped(stream.next_records()).await {
                    member.work_on(&records).await;
                    stream.mark(&records);
                }
            }));
        }
        futures_util::future::join_all(tasks).await;
        Ok(())
    }
}

impl Handler for OfPartition {
    async fn handle(&mut self, record: Record<'_>) -> Handled {
        self.0.handle(&self.1, record.offset()).await
    }
}

struct OfPartition(Member, TopicPartition);
