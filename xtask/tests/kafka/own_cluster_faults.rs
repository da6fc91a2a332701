//! The simulation's workload and checker, and the recoveries that it tests, on three real brokers.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use kafka_sansio::engine::{Branch, Host, SystemHost};
use kafka_sansio::runtime::{BoxFuture, Runtime, Stream, connect};
use kafka_sansio::{
    Address, Client, Config, Message, NewTopic, NodeId, PartitionDescription, TopicPartition,
};
use tokio::time::sleep;
use xtask::cluster::Cluster;

use crate::others::kcat;
use crate::own_cluster::{until_three_brokers, with_cluster};
use crate::scenarios::{Bed, assert_says, numbers, take, unique_name, values};
use crate::seeded::checker::{Logs, check};
use crate::seeded::workload::Workload;

const PROPERTIES: &str = "broker.session.timeout.ms=3000\nbroker.heartbeat.interval.ms=500\n\
    unclean.leader.election.interval.ms=500\n\
    replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector";

/// A runtime whose clients say which recovery paths they take.
#[derive(Clone)]
struct Watched<R>(R, Arc<Mutex<BTreeSet<Branch>>>);

impl<R: Runtime> Runtime for Watched<R> {
    fn spawn(&self, task: BoxFuture<()>) {
        self.0.spawn(task);
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        self.0.spawn_blocking(work);
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        self.0.sleep(duration)
    }

    fn connect(&self, address: SocketAddr, broker: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        self.0.connect(address, broker)
    }

    fn host(&self) -> impl Host {
        self.clone()
    }
}

impl<R: Runtime> Host for Watched<R> {
    fn unix_millis(&self) -> i64 {
        SystemHost.unix_millis()
    }

    fn uptime(&self) -> Duration {
        SystemHost.uptime()
    }

    fn seed(&self) -> u64 {
        SystemHost.seed()
    }

    fn report_loss(&self, message: &str) {
        SystemHost.report_loss(message);
    }

    fn reached(&self, branch: Branch) {
        self.1.lock().unwrap().insert(branch);
    }
}

/// A client, and a way to ask whether it has reached a branch.
async fn watched(bootstrap: &str) -> (Client, impl Fn(Branch) -> bool + use<>) {
    let runtime = Watched(kafka_sansio::tokio::runtime().unwrap(), Arc::default());
    let branches = runtime.1.clone();
    (connect(runtime, Config::new(bootstrap)).await.unwrap(), move |branch| {
        branches.lock().unwrap().contains(&branch)
    })
}

async fn new_topic(client: &Client, topic: impl FnOnce(NewTopic) -> NewTopic) -> String {
    until_three_brokers(client).await;
    let name = unique_name();
    client.create_topic(topic(NewTopic::new(&name).partitions(1).replicas(3))).await.unwrap();
    name
}

async fn until(
    client: &Client,
    topic: &str,
    holds: impl Fn(&PartitionDescription) -> bool,
) -> PartitionDescription {
    loop {
        match client.describe_topic(topic).await.map(|topic| topic.partitions) {
            Ok(mut partitions) if partitions.iter().all(&holds) => return partitions.remove(0),
            _ => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn append(client: &Client, topic: &str, range: std::ops::Range<usize>) {
    client.partition((topic, 0)).unwrap().append(numbers(range).into_iter().map(Message::new)).await.unwrap();
}

fn restart(cluster: &Cluster, NodeId(node): NodeId) {
    cluster.restart(node as u16).unwrap();
}

#[test]
fn long_run_the_checker_passes_the_workload_under_kills_and_pauses() {
    with_cluster(3, PROPERTIES, async |cluster, bed| {
        let (admin, mut rng) = (bed.client().await, fastrand::Rng::with_seed(1));
        let name = new_topic(&admin, |topic| topic.partitions(4).config("min.insync.replicas", "2")).await;
        let workload = Workload::new(
            kafka_sansio::tokio::runtime().unwrap(),
            vec![name.clone()],
            Duration::from_secs(5),
        );
        let (mut producers, mut consumers) = (Vec::new(), Vec::new());
        for number in 0..4 {
            let client = bed.client().await;
            // The log that is read back cannot say what a weaker acknowledgement has lost, or why.
            let durable = Workload { acks: &[kafka_sansio::Acks::All], ..workload.clone() };
            producers.push(workload.spawn(durable.produce(client.clone(), number, rng.fork())));
            consumers.push(workload.spawn(workload.clone().consume(client, rng.fork())));
        }
        for (node, signal) in [(1, "KILL"), (2, "STOP"), (3, "KILL"), (1, "STOP")] {
            sleep(Duration::from_secs(2)).await;
            cluster.signal(node, signal).unwrap();
            sleep(Duration::from_secs(5)).await;
            if signal == "STOP" { cluster.signal(node, "CONT") } else { cluster.restart(node) }.unwrap();
            until(&admin, &name, |partition| partition.in_sync.len() == 3).await;
        }
        workload.healed.store(true, Relaxed);
        join_all(producers).await;
        sleep(Duration::from_secs(1)).await;
        workload.publish_ends(&admin).await;
        join_all(consumers).await;

        let (mut logs, listing) =
            (Logs::default(), kcat(&bed.bootstrap, &name, &["-C", "-e", "-f", "%p %o %s\n"], b""));
        for line in str::from_utf8(&listing).unwrap().lines() {
            let [partition, offset, value] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            logs.add(
                TopicPartition::new(&*name, partition.parse().unwrap()),
                offset.parse().unwrap(),
                value.as_bytes(),
            );
        }
        let history = workload.history.lock();
        println!(
            "{} records sent, {} read",
            history.sent.len(),
            history.read.iter().map(Vec::len).sum::<usize>()
        );
        assert!(history.sent.len() > 1000);
        check(&history, &logs);
    });
}

#[test]
fn long_run_followers_hints_truncation_and_the_bootstrap_list_work_on_real_brokers() {
    with_cluster(3, PROPERTIES, async |cluster, bed| {
        read_from_a_follower_and_take_a_hint(cluster, bed).await;
        notice_an_unclean_election(cluster, bed).await;
        go_back_to_the_bootstrap_list(cluster, bed).await;
    });
}

async fn read_from_a_follower_and_take_a_hint(cluster: &Cluster, bed: &Bed) {
    let ((client, reached), admin) = (watched(&bed.bootstrap).await, bed.client().await);
    let name = new_topic(&admin, |topic| topic).await;
    let partition = until(&admin, &name, |partition| partition.in_sync.len() == 3).await;
    append(&client, &name, 0..5).await;
    let mut consumer =
        client.consumer().rack(format!("rack-{}", partition.replicas[2])).assign_all(&name).await.unwrap();
    take(&mut consumer, 5).await;
    append(&client, &name, 5..10).await;
    assert_eq!(values(&take(&mut consumer, 5).await), numbers(5..10));
    assert!(reached(Branch::FollowerChosen) && !reached(Branch::FollowerLeft));

    // A broker that shuts down in order hands its partitions over first, and says to whom.
    let (leader, mut count) = (partition.leader.unwrap(), 10);
    cluster.signal(leader.0 as u16, "TERM").unwrap();
    while admin.describe_cluster().await.unwrap().brokers.len() == 3 {
        append(&client, &name, count..count + 1).await;
        count += 1;
    }
    assert_eq!(values(&take(&mut consumer, count - 10).await), numbers(10..count));
    assert!(reached(Branch::LeaderHintTaken));
    sleep(Duration::from_secs(3)).await;
    _ = cluster.signal(leader.0 as u16, "KILL");
    restart(cluster, leader);
}

async fn notice_an_unclean_election(cluster: &Cluster, bed: &Bed) {
    let client = bed.client().await;
    let name =
        new_topic(&client, |topic| topic.replicas(2).config("unclean.leader.election.enable", "true")).await;
    let [leader, follower] =
        until(&client, &name, |partition| partition.in_sync.len() == 2).await.replicas[..]
    else {
        panic!()
    };
    append(&client, &name, 0..5).await;
    cluster.signal(follower.0 as u16, "KILL").unwrap();
    append(&client, &name, 5..8).await;
    let mut consumer = client.consumer().assign_all(&name).await.unwrap();
    take(&mut consumer, 8).await;
    consumer.pause((&name, 0)).unwrap();
    cluster.signal(leader.0 as u16, "KILL").unwrap();
    restart(cluster, follower);
    until(&client, &name, |partition| partition.leader == Some(follower)).await;
    append(&client, &name, 100..110).await;
    consumer.resume((&name, 0)).unwrap();
    assert_says(consumer.next_records().await.unwrap_err(), &["truncated at offset 5", "position 8"]);
    restart(cluster, leader);
}

async fn go_back_to_the_bootstrap_list(cluster: &Cluster, bed: &Bed) {
    const NEW_PORT: u16 = 29099;
    let (client, reached) = watched(&format!("{},127.0.0.1:{NEW_PORT}", bed.bootstrap)).await;
    let name = new_topic(&client, |topic| topic.config("unclean.leader.election.enable", "true")).await;
    append(&client, &name, 0..1).await;
    (1..=3).for_each(|node| cluster.signal(node, "KILL").unwrap());
    cluster.restart_on(1, NEW_PORT).unwrap();
    append(&client, &name, 1..2).await;
    assert!(reached(Branch::BackToBootstrap));
}
