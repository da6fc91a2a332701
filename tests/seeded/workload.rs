//! Producers and consumers that do what applications do, drop their futures at random, and note what
//! they are told. They run on any runtime, so the same ones meet the simulator and real Kafka.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use futures_util::future::{Either, RemoteHandle, join_all, select};
use kafka_sansio::runtime::Runtime;
use kafka_sansio::{
    Acks, Client, Compression, Consumer, Delivery, Error, FlushError, Message, Outcome, PartitionProblem,
    Partitioner, Start, Topic, TopicPartition,
};

use super::history::{Fate, Reading, Sent, SharedHistory, id_of, value};

const LARGEST_VALUE: usize = 6000;

/// What one batch can pass a budget by, with its bookkeeping.
const BUDGET_SLACK: usize = 96 << 10;

#[derive(Clone)]
pub struct Workload<R> {
    pub runtime: R,
    pub topics: Vec<String>,
    pub history: SharedHistory,
    /// Set when the faults are over.
    pub healed: Arc<AtomicBool>,
    /// Set when the producers are done: where each consumer must get to.
    pub ends: Arc<OnceLock<BTreeMap<TopicPartition, i64>>>,
    /// What producers choose from.
    pub acks: &'static [Acks],
    /// How late a timer may be.
    pub lateness: Duration,
}

pub fn one_of<T: Clone>(items: &[T], rng: &mut Rng) -> T {
    rng.choice(items).unwrap().clone()
}

fn millis(choices: &[u64], rng: &mut Rng) -> Duration {
    Duration::from_millis(one_of(choices, rng))
}

fn fate(outcome: Outcome) -> Fate {
    if outcome == Outcome::NotStored { Fate::NotStored } else { Fate::Unknown }
}

struct Sending {
    producer: usize,
    acks: Acks,
    delivery_timeout: Duration,
    ids: Vec<usize>,
}

impl<R: Runtime> Workload<R> {
    pub fn new(runtime: R, topics: Vec<String>, lateness: Duration) -> Self {
        let acks = &[Acks::All, Acks::All, Acks::All, Acks::All, Acks::Leader, Acks::None];
        Self {
            runtime,
            topics,
            acks,
            history: SharedHistory::default(),
            healed: Arc::default(),
            ends: Arc::default(),
            lateness,
        }
    }

    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> RemoteHandle<T> {
        let (task, handle) = task.remote_handle();
        self.runtime.spawn(Box::pin(task));
        handle
    }

    async fn within<T>(&self, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
        match select(pin!(future), self.runtime.sleep(limit)).await {
            Either::Left((result, _)) => Some(result),
            Either::Right(_) => None,
        }
    }

    /// Tries until it works, as it must once the faults are over.
    pub async fn insist<T, F: Future<Output = Result<T, Error>>>(&self, mut attempt: impl FnMut() -> F) -> T {
        loop {
            match attempt().await {
                Ok(result) => return result,
                Err(_) => self.runtime.sleep(Duration::from_millis(100)).await,
            }
        }
    }

    /// Sends until the faults are over, and then until a record has been stored in each topic.
    pub async fn produce(self, client: Client, number: usize, mut rng: Rng) {
        let rng = &mut rng;
        let (acks, budget) = (one_of(self.acks, rng), one_of(&[4 << 10, 64 << 10, 4 << 20], rng));
        let mut sending = Sending {
            producer: number,
            acks,
            delivery_timeout: millis(&[300, 3000, 120_000, 120_000], rng),
            ids: Vec::new(),
        };
        let builder = (client
            .producer()
            .acks(acks)
            .buffer_bytes(budget)
            .delivery_timeout(sending.delivery_timeout))
        .compression(one_of(&[Compression::ALL.as_slice(), &[Compression::None; 3]].concat(), rng))
        .partitioner(one_of(&[Partitioner::Murmur2, Partitioner::Sticky, Partitioner::RoundRobin], rng))
        .batch_records(one_of(&[1, 3, 3, 1000], rng))
        .batch_bytes(one_of(&[500, 40_000], rng))
        .max_in_flight(one_of(&[1, 2, 5, 5], rng));
        let producer =
            if rng.u8(..4) == 0 { builder.linger(millis(&[0, 20], rng)) } else { builder }.build().unwrap();
        let topics: Vec<_> = self.topics.iter().map(|name| producer.topic(name)).collect();
        let mut watchers = Vec::new();
        while !self.healed.load(Relaxed) {
            let tickets = self.burst(&one_of(&topics, rng), &mut sending, rng).await;
            assert!(
                producer.buffered_bytes() <= budget + BUDGET_SLACK,
                "the producer holds {} bytes of {budget}",
                producer.buffered_bytes()
            );
            let patience = if rng.u8(..5) == 0 {
                millis(&[1, 100], rng)
            } else {
                sending.delivery_timeout + self.lateness
            };
            watchers.push(self.spawn(self.clone().watch(
                tickets,
                patience,
                patience > sending.delivery_timeout,
            )));
            if rng.u8(..15) == 0 {
                let flushed = self.within(millis(&[1, 10, 1000], rng), producer.flush()).await;
                flushed.into_iter().for_each(|result| self.note_flush(result));
            }
            self.runtime.sleep(millis(&[0, 1, 5, 50, 400], rng)).await;
        }
        for topic in &topics {
            let mut stored = false;
            while !stored {
                let tickets = self.burst(topic, &mut sending, rng).await;
                stored = self.clone().watch(tickets, sending.delivery_timeout + self.lateness, true).await;
            }
        }
        join_all(watchers).await;
        self.note_flush(producer.close().await);
        let mut history = self.history.lock();
        for id in sending.ids {
            let fate = &mut history.sent[id].fate;
            *fate = if *fate == Fate::Open { Fate::Stored(None) } else { *fate };
        }
    }

    async fn burst(&self, topic: &Topic, sending: &mut Sending, rng: &mut Rng) -> Vec<(usize, Delivery)> {
        let (mut tickets, size) = (Vec::new(), one_of(&[8, 8, 8, 8, 8, 100, 100, 100, LARGEST_VALUE], rng));
        for _ in 0..rng.usize(1..=12) {
            let id = {
                let sent = &mut self.history.lock().sent;
                sent.push(Sent { producer: sending.producer, acks: sending.acks, fate: Fate::Open });
                sent.len() - 1
            };
            sending.ids.push(id);
            let message = Message::new(value(id, size)).key(rng.u8(..40).to_string());
            let (patience, with_ticket) = (millis(&[1, 2000], rng), rng.u8(..4) > 0);
            let queued = match with_ticket {
                true => self
                    .within(patience, topic.enqueue_with_ticket(message))
                    .await
                    .map(|queued| queued.map(|ticket| tickets.push((id, ticket)))),
                false => self.within(patience, topic.enqueue(message)).await,
            };
            if !matches!(queued, Some(Ok(()))) {
                self.history.lock().sent[id].fate = Fate::NotStored;
                self.runtime.sleep(Duration::from_millis(20)).await;
                break;
            }
        }
        tickets
    }

    /// Notes the results that come within `patience`. Returns whether any record was stored.
    async fn watch(self, tickets: Vec<(usize, Delivery)>, patience: Duration, must_end: bool) -> bool {
        let mut any_stored = false;
        let watching = async {
            for (id, ticket) in tickets {
                let result = ticket.await;
                any_stored |= result.is_ok();
                self.history.lock().sent[id].fate = match result {
                    Ok(stored) => Fate::Stored(stored.offset.map(|offset| (stored.partition, offset))),
                    Err(error) => {
                        assert!(
                            error.record().is_none_or(|record| id_of(record.value()) == id),
                            "a failure gave back another record"
                        );
                        fate(error.outcome())
                    }
                };
            }
        };
        assert!(
            self.within(patience, watching).await.is_some() || !must_end,
            "a delivery has outlived its deadline"
        );
        any_stored
    }

    fn note_flush(&self, result: Result<(), FlushError>) {
        let mut history = self.history.lock();
        for batch in result.as_ref().err().into_iter().flat_map(FlushError::undelivered) {
            for record in batch.records() {
                let before =
                    std::mem::replace(&mut history.sent[id_of(record.value())].fate, fate(batch.outcome()));
                assert!(
                    before == Fate::Open || before == fate(batch.outcome()),
                    "a record has had two results"
                );
            }
        }
    }

    /// Reads, pauses and seeks until it has reached [`ends`](Self::ends).
    pub async fn consume(self, client: Client, mut rng: Rng) {
        let (rng, topic) = (&mut rng, self.topics[0].clone());
        let (budget, max_bytes) = (one_of(&[2000, 1 << 20], rng), one_of(&[300, 5000, 1 << 20], rng));
        let (max_wait, rack) = (millis(&[100, 500], rng), one_of(&["", "", "rack-2"], rng));
        let build = || {
            client
                .consumer()
                .buffer_bytes(budget)
                .max_bytes(max_bytes)
                .max_wait(max_wait)
                .rack(rack)
                .assign_all(&topic)
        };
        let mut consumer = self.insist(build).await;
        let number = {
            let read = &mut self.history.lock().read;
            read.push(Vec::new());
            read.len() - 1
        };
        let note = |partition: &TopicPartition, reading| {
            self.history.lock().read[number].push((partition.clone(), reading))
        };
        let seek = |consumer: &mut Consumer, partition: &TopicPartition, to: Option<i64>| {
            note(partition, Reading::Seek(to));
            drop(consumer.seek(partition, to.map_or(Start::Beginning, Start::Offset)));
        };
        let mut healed_at = None;
        while !self.has_read_all(&client, &consumer).await {
            if let Some(ends) = self.ends.get()
                && self.runtime.now() - *healed_at.get_or_insert(self.runtime.now())
                    > Duration::from_secs(200)
            {
                let positions = ends.iter().map(|(partition, end)| (consumer.position(partition), end));
                panic!("a consumer has not reached the ends: {:?}", Vec::from_iter(positions));
            }
            assert!(
                consumer.buffered_bytes() <= budget + 5 * BUDGET_SLACK,
                "the consumer holds {} bytes of {budget}",
                consumer.buffered_bytes()
            );
            let (partition, healed) = (one_of(&consumer.assignment(), rng), self.healed.load(Relaxed));
            match rng.u8(..40) {
                0 if !healed => consumer.pause(&partition).unwrap(),
                1 if !healed => {
                    let back =
                        consumer.position(&partition).map(|position| (position - rng.i64(0..9)).max(0));
                    seek(&mut consumer, &partition, back);
                }
                2 if !healed => self.runtime.sleep(millis(&[10, 1000], rng)).await,
                0..20 => consumer.resume(&partition).unwrap(),
                _ => {}
            }
            match self.within(millis(&[1, 100, 1000], rng), consumer.next_records()).await {
                Some(Ok(Some(records))) => {
                    records.iter().for_each(|it| {
                        note(
                            records.topic_partition(),
                            Reading::Record { offset: it.offset(), id: id_of(it.value()) },
                        )
                    });
                }
                Some(Err(Error::Partition { partition, problem })) => {
                    let to = match *problem {
                        PartitionProblem::Truncated { diverged_at, .. } => Some(diverged_at),
                        PartitionProblem::Failed(_) => consumer.position(&partition),
                        PartitionProblem::OutOfRange { .. } | PartitionProblem::Recreated => None,
                        _ => panic!("{problem}"),
                    };
                    seek(&mut consumer, &partition, to);
                }
                Some(other) => panic!("the consumer gave {other:?}"),
                None => {}
            }
        }
    }

    async fn has_read_all(&self, client: &Client, consumer: &Consumer) -> bool {
        let Some(ends) = self.ends.get() else { return false };
        for (partition, end) in ends {
            let position = consumer.position(partition);
            // A request that was held up may have been carried out since.
            if position < Some(*end)
                || position > Some(*end)
                    && position != Some(self.insist(|| client.watermarks(partition)).await.high)
            {
                return false;
            }
        }
        true
    }

    /// Asks about the cluster until the faults are over. Each answer or error must come by `deadline`.
    pub async fn inquire(self, client: Client, deadline: Duration, mut rng: Rng) {
        while !self.healed.load(Relaxed) {
            let asking = client.offsets_for_time(one_of(&self.topics, &mut rng), i64::MAX);
            assert!(self.within(deadline, asking).await.is_some(), "an operation has outlived its deadline");
            self.runtime.sleep(Duration::from_millis(1500)).await;
        }
    }

    /// Sets the ends that the consumers must reach.
    pub async fn publish_ends(&self, client: &Client) {
        let mut ends = BTreeMap::new();
        for partition in self.insist(|| client.describe_topic(&self.topics[0])).await.partitions {
            let partition = TopicPartition::new(&*self.topics[0], partition.partition);
            ends.insert(partition.clone(), self.insist(|| client.watermarks(&partition)).await.high);
        }
        self.ends.set(ends).unwrap();
    }
}
