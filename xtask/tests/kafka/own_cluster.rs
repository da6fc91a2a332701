//! Tests that kill brokers or need listeners of their own, and so start their own cluster.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use kafka_sansio::wire::metadata::{MetadataRequest, MetadataRequestTopic};
use kafka_sansio::{Client, Config, Message, NewTopic, Tls};
use tokio::time::sleep;
use xtask::cluster::{Cluster, Plan};
use xtask::release::{NEWEST, Release};

use crate::others::{ask, kcat};
use crate::scenarios::certificates::Authority;
use crate::scenarios::hosts::Host;
use crate::scenarios::{self, Bed, assert_says, take};

const PARTITIONS: usize = 6;

pub fn with_cluster(brokers: u16, properties: &str, test: impl AsyncFn(&Cluster, &Bed)) {
    with_release(NEWEST, brokers, properties, test);
}

/// One at a time, since a cluster takes both cores of a small machine.
pub fn with_release(version: &str, brokers: u16, properties: &str, test: impl AsyncFn(&Cluster, &Bed)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let cluster = start(version, brokers, properties);
    Host::TokioMultiThread.run(cluster.bootstrap(), async |bed| test(&cluster, bed).await);
}

pub fn start(version: &str, brokers: u16, properties: &str) -> Cluster {
    let plan = Plan::new(Release::get(version).unwrap(), brokers, 29092);
    Plan { properties: properties.into(), ..plan }.start().unwrap()
}

pub async fn until_three_brokers(client: &Client) {
    while client.describe_cluster().await.unwrap().brokers.len() < 3 {
        sleep(Duration::from_millis(100)).await;
    }
}

#[test]
fn three_nodes_take_records_just_after_creating_and_through_a_killed_and_a_frozen_leader() {
    with_cluster(
        3,
        "broker.session.timeout.ms=4000\nbroker.heartbeat.interval.ms=500",
        async |cluster, bed| {
            let client = bed.client().await;
            until_three_brokers(&client).await;
            for _ in 0..5 {
                scenarios::topics::topics_are_created_described_listed_and_deleted(bed).await;
            }
            for signal in ["KILL", "STOP"] {
                lose_a_leader(cluster, &bed.client().await, signal).await;
            }
        },
    );
}

async fn lose_a_leader(cluster: &Cluster, client: &Client, signal: &str) {
    let name = scenarios::unique_name();
    client
        .create_topic(
            NewTopic::new(&name).partitions(PARTITIONS as i32).replicas(3).config("min.insync.replicas", "2"),
        )
        .await
        .unwrap();
    let (topic, stop) = (client.producer().build().unwrap().topic(&name), Arc::new(AtomicBool::new(false)));
    topic.send(Message::new("0").partition(0)).await.unwrap();
    let mut consumer = client.consumer().assign_all(&name).await.unwrap();

    // Each partition gets the numbers from 0 up, so a record's value is the offset that it must have.
    let ((tickets, mut to_watch), stopping) = (tokio::sync::mpsc::unbounded_channel(), stop.clone());
    let sending = tokio::spawn(async move {
        let mut sent = 1;
        while !stopping.load(Relaxed) || sent % PARTITIONS != 0 {
            let (number, partition) = (sent / PARTITIONS, (sent % PARTITIONS) as i32);
            let ticket = topic
                .enqueue_with_ticket(Message::new(number.to_string()).partition(partition))
                .await
                .unwrap();
            tickets.send((number as i64, ticket)).unwrap();
            sent += 1;
            if sent % 30 == 0 {
                sleep(Duration::from_millis(1)).await;
            }
        }
        sent
    });
    // Tickets are awaited in order, so the longest silence ends when every partition flows again.
    let watching = tokio::spawn(async move {
        let (mut last, mut longest) = (Instant::now(), (Duration::ZERO, Instant::now()));
        while let Some((number, ticket)) = to_watch.recv().await {
            let offset = ticket.await.unwrap().offset;
            assert!(offset.is_none_or(|offset| offset == number), "{number} is at {offset:?}");
            longest = longest.max((last.elapsed(), Instant::now()));
            last = Instant::now();
        }
        longest
    });

    sleep(Duration::from_secs(3)).await;
    let victim = client.describe_topic(&name).await.unwrap().partitions[0].leader.unwrap().0;
    let survivor = cluster.bootstrap().split(',').nth(victim as usize % 3).unwrap().to_owned();
    let topics = Some(vec![MetadataRequestTopic { name: Some(name.clone()), ..Default::default() }]);
    let partitions = || {
        ask(&survivor, 9, &MetadataRequest { topics: topics.clone(), ..Default::default() })
            .topics
            .remove(0)
            .partitions
    };
    cluster.signal(victim as u16, signal).unwrap();
    while partitions().iter().any(|partition| [victim, -1].contains(&partition.leader_id)) {
        sleep(Duration::from_millis(20)).await;
    }
    let elected = Instant::now();
    sleep(Duration::from_secs(2)).await;
    if signal == "STOP" { cluster.signal(victim as u16, "CONT") } else { cluster.restart(victim as u16) }
        .unwrap();
    while partitions().iter().any(|partition| partition.isr_nodes.len() < 3) {
        sleep(Duration::from_millis(100)).await;
    }
    stop.store(true, Relaxed);

    let (sent, (silence, resumed)) = (sending.await.unwrap(), watching.await.unwrap());
    let late = resumed.saturating_duration_since(elected);
    println!("{signal}: {sent} records; silent for {silence:.2?}, until {late:.2?} after the election");
    assert!(silence > Duration::from_secs(2) && late < Duration::from_secs(1));

    let expected = BTreeMap::from_iter(
        (0..PARTITIONS).map(|partition| (partition.to_string(), scenarios::numbers(0..sent / PARTITIONS))),
    );
    let (mut ours, mut theirs) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for record in take(&mut consumer, sent).await {
        ours.entry(record.topic_partition().partition.to_string())
            .or_default()
            .push(String::from_utf8_lossy(record.value().unwrap()).into_owned());
    }
    for line in
        String::from_utf8(kcat(&survivor, &name, &["-C", "-e", "-f", "%p %s\n"], b"")).unwrap().lines()
    {
        let (partition, value) = line.split_once(' ').unwrap();
        theirs.entry(partition.to_owned()).or_default().push(value.to_owned());
    }
    assert!(ours == expected && theirs == expected, "a record is missing, repeated or out of order");
    client.close().await.unwrap();
}

#[test]
fn a_tls_listener_is_verified_and_a_broker_that_forgets_us_loses_nothing() {
    let (authority, keys) = (Authority::new(), xtask::shell::cache().join("broker-identity.pem"));
    std::fs::write(&keys, authority.issue("localhost", 2200)).unwrap();
    let properties = format!(
        "listeners=PLAINTEXT://127.0.0.1:29092,SSL://127.0.0.1:29093,CONTROLLER://127.0.0.1:29142\n\
         advertised.listeners=PLAINTEXT://127.0.0.1:29092,SSL://localhost:29093\n\
         listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT\n\
         ssl.keystore.type=PEM\nssl.keystore.location={}\n\
         connections.max.idle.ms=1500\nproducer.id.expiration.ms=500\nproducer.id.expiration.check.interval.ms=100\n\
         max.incremental.fetch.session.cache.slots=0",
        keys.display()
    );
    with_cluster(1, &properties, async |_, bed| {
        let connect = |address, authority: &Authority| {
            (bed.connect)(Config::new(address).tls(Tls::from_ca_pem(authority.pem()).unwrap()))
        };
        let ((_, name), client) =
            (bed.topic(1, &[]).await, connect("localhost:29093", &authority).await.unwrap());
        let (topic, mut consumer) = (
            client.producer().build().unwrap().topic(&name),
            client.consumer().assign_all(&name).await.unwrap(),
        );
        for round in 0..2 {
            topic.enqueue_all((0..20).map(|_| Message::new(vec![round; 300_000]))).await.unwrap();
            assert!(
                take(&mut consumer, 20).await.iter().all(|record| record.value() == Some(&[round; 300_000]))
            );
            sleep(Duration::from_millis(2500)).await;
        }
        client.close().await.unwrap();

        assert_says(
            connect("localhost:29093", &Authority::new()).await.unwrap_err(),
            &["certificate not trusted"],
        );
        assert_says(connect("127.0.0.1:29093", &authority).await.unwrap_err(), &["wrong host name"]);
        assert_says(connect("localhost:29092", &authority).await.unwrap_err(), &["is this a TLS port?"]);
        assert_says((bed.connect)("localhost:29093".into()).await.unwrap_err(), &["TLS"]);
    });
}
