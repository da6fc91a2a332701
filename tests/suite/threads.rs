//! The structures that threads share, under stress: lanes, the budget, tickets, flushes, the shelf and marks.
//!
//! Buffers are tiny, so that every thread waits and wakes all the time. A lost wake-up shows as a wait that outlasts
//! `PATIENCE`.

use std::collections::BTreeSet;
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use kafka_sansio::blocking::{Wait, connect};
use kafka_sansio::sim::{Cluster, EmbeddedBroker};
use kafka_sansio::{Client, Compression, Error, Message, Outcome, Topic};

use crate::rig::*;

const THREADS: usize = 8;
const PARTITIONS: i32 = 4;
const PATIENCE: Duration = Duration::from_secs(25);

#[track_caller]
fn soon<T>(future: impl Future<Output = T>) -> T {
    future.wait_for(PATIENCE).expect("it has not ended")
}

fn start() -> (EmbeddedBroker, Client) {
    let broker = EmbeddedBroker::serve(Cluster::new(2), 0).unwrap();
    broker.cluster(|cluster| cluster.create_topic(TOPIC, PARTITIONS));
    let client = connect(broker.bootstrap()).unwrap();
    (broker, client)
}

fn logs(broker: &EmbeddedBroker) -> Vec<Vec<String>> {
    (0..PARTITIONS).map(|index| values(&broker.cluster(|cluster| cluster.records((TOPIC, index))))).collect()
}

/// Sends numbered records in every way, and returns the place that each ticket has given.
fn send_in_every_way(topic: &Topic, sender: usize, count: usize) -> Vec<(i32, i64, String)> {
    let (mut rng, mut tickets) = (fastrand::Rng::with_seed(sender as u64), Vec::new());
    for number in 0..count {
        let value = format!("{sender} {number:06}");
        let message = || Message::new(&value).partition(number as i32 % PARTITIONS);
        match rng.u8(..50) {
            0 => _ = soon(topic.send(message())).unwrap(),
            1 => soon(topic.enqueue(message())).map(|()| soon(topic.producer().flush()).unwrap()).unwrap(),
            2..10 => {
                while topic.enqueue(message()).wait_for(Duration::ZERO).transpose().unwrap().is_none() {}
            }
            10..30 => tickets.push((soon(topic.enqueue_with_ticket(message())).unwrap(), value.clone())),
            _ => soon(topic.enqueue(message())).unwrap(),
        }
    }
    let stored = tickets.into_iter().map(|(ticket, value)| (soon(ticket).unwrap(), value));
    stored.map(|(stored, value)| (stored.partition, stored.offset.unwrap(), value)).collect()
}

#[test]
fn threads_that_share_a_small_buffer_store_each_record_once_in_order_where_its_ticket_says() {
    const EACH: usize = 2000;
    for codec in [Compression::None, Compression::Zstd] {
        let (broker, client) = start();
        let producer =
            client.producer().buffer_bytes(8192).batch_records(16).compression(codec).build().unwrap();
        let topic = &producer.topic(TOPIC);
        let places = thread::scope(|scope| {
            let senders = Vec::from_iter(
                (0..THREADS).map(|it| scope.spawn(move || send_in_every_way(topic, it, EACH))),
            );
            Vec::from_iter(senders.into_iter().flat_map(|sender| sender.join().unwrap()))
        });
        soon(client.close()).unwrap();
        let logs = logs(&broker);
        assert_eq!(logs.concat().len(), THREADS * EACH);
        for (log, sender) in logs.iter().flat_map(|log| (0..THREADS).map(move |it| (log, format!("{it} ")))) {
            assert!(log.iter().filter(|value| value.starts_with(&sender)).is_sorted_by(|a, b| a < b));
        }
        for (partition, offset, value) in places {
            assert_eq!(logs[partition as usize][offset as usize], value);
        }
    }
}

#[test]
fn a_close_that_races_with_senders_stores_all_that_it_took_and_nothing_that_it_refused() {
    for round in 0..40 {
        let ((broker, client), taken) = (start(), Mutex::new(BTreeSet::new()));
        let topic = client.producer().buffer_bytes(4096).build().unwrap().topic(TOPIC);
        soon(topic.ready()).unwrap();
        let gate = Barrier::new(THREADS + 1);
        let send = |sender| {
            gate.wait();
            for value in (0..).map(|number| format!("{sender} {number}")) {
                let sent = match sender % 2 {
                    0 => soon(topic.enqueue(Message::new(&value).key(&value))),
                    _ => soon(topic.send(Message::new(&value))).map(drop).map_err(|error| {
                        assert_eq!(error.outcome(), Outcome::NotStored);
                        error.error().clone()
                    }),
                };
                match sent {
                    Ok(()) => taken.lock().unwrap().insert(value),
                    Err(error) => return assert_eq!(error, Error::Closed),
                };
            }
        };
        thread::scope(|scope| {
            (0..THREADS).for_each(|sender| _ = scope.spawn(move || send(sender)));
            gate.wait();
            thread::sleep(Duration::from_micros(round * 200));
            soon(client.close()).unwrap();
        });
        let mut stored = logs(&broker).concat();
        stored.sort();
        assert_eq!(stored, Vec::from_iter(taken.into_inner().unwrap()));
    }
}

#[test]
fn acknowledgements_from_many_threads_never_commit_past_work_that_is_open() {
    const EACH: i64 = 1500;
    let (broker, client) = start();
    for (partition, _) in (0..PARTITIONS).flat_map(|index| std::iter::repeat(index).zip(0..EACH / 5)) {
        broker.cluster(|cluster| cluster.append((TOPIC, partition), ["x"; 5].map(Message::new)));
    }
    let builder =
        client.consumer().group(GROUP).buffer_bytes(2000).commit_interval(Duration::from_millis(10));
    let mut consumer = soon(builder.subscribe([TOPIC])).unwrap();
    let committed = |partition| broker.cluster(|cluster| cluster.committed(GROUP, (TOPIC, partition)));
    let (work, queue) = mpsc::sync_channel::<(i32, i64, kafka_sansio::Ack)>(64);
    let queue = Mutex::new(queue);
    let next = || queue.lock().unwrap().recv().ok();
    let worker = || {
        while let Some((partition, offset, ack)) = next() {
            thread::yield_now();
            assert!(committed(partition).is_none_or(|committed| committed <= offset));
            assert!(ack.done());
        }
    };
    thread::scope(|scope| {
        (0..THREADS).for_each(|_| _ = scope.spawn(worker));
        let (work, progress, mut seen) = (work, consumer.progress(), 0);
        while seen < EACH * i64::from(PARTITIONS) {
            let records = soon(consumer.next_records()).unwrap().unwrap();
            for (record, ack) in progress.track(records) {
                work.send((record.topic_partition().partition, record.offset(), ack)).unwrap();
                seen += 1;
            }
        }
    });
    soon(consumer.close()).unwrap();
    assert!((0..PARTITIONS).all(|partition| committed(partition) == Some(EACH)));
}
