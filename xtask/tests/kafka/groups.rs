//! Groups of processes, ours and others', while records keep coming.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use kafka_sansio::run_loop::Verdict;
use kafka_sansio::sim::{Cluster, EmbeddedBroker};
use kafka_sansio::wire::find_coordinator::FindCoordinatorRequest;
use kafka_sansio::{Client, GroupProtocol, Message, NewTopic};
use xtask::members::{self, Crowd, Process};

use crate::others::{ask, program};
use crate::own_cluster::{until_three_brokers, with_cluster};
use crate::scenarios::groups::{append, share_under_the_consumer_protocol};
use crate::scenarios::hosts::Host;
use crate::scenarios::{Bed, read_all, unique_name, values};
use crate::{brokers, run};

pub const SHORT_SESSIONS: &str = "broker.session.timeout.ms=3000\nbroker.heartbeat.interval.ms=500\n\
    group.consumer.min.session.timeout.ms=6000\ngroup.consumer.session.timeout.ms=6000\n\
    group.consumer.min.heartbeat.interval.ms=500\ngroup.consumer.heartbeat.interval.ms=500";

fn join(crowd: &mut Crowd, client: &str, style: &str, brokers: &str) -> usize {
    let joined = match client {
        "ours" => crowd.join(Command::new(program("member")), style),
        "java" => crowd.join(members::java().unwrap(), style),
        "franz-go" => crowd.join(members::franz_go(), style),
        "librdkafka" => crowd.join(Command::new(members::build_librdkafka().unwrap()), style),
        _ => {
            let mut kcat = Command::new("kcat");
            kcat.args(["-q", "-u", "-b", brokers, "-f", "%p %o\n", "-X", "auto.offset.reset=earliest"]);
            kcat.args((style != "default").then(|| format!("-Xpartition.assignment.strategy={style}")));
            crowd.spawn(kcat.args(["-G", &crowd.name, &crowd.name]))
        }
    };
    crowd.settle().unwrap_or_else(|error| panic!("{client} with {style}: {error}"));
    joined.unwrap()
}

/// The oldest member leads, so each of the two does in turn.
fn share_with(client: &str, styles: &[&str], brokers: &str) {
    let share = |style| {
        let crowd = &mut Crowd::start(&program("member"), brokers).unwrap();
        let leader = join(crowd, "ours", style, brokers);
        join(crowd, client, style, brokers);
        assert!(crowd.end(leader, "TERM").unwrap());
        crowd.settle().unwrap();
        join(crowd, "ours", style, brokers);
        crowd.finish().unwrap();
    };
    thread::scope(|scope| styles.iter().for_each(|style| _ = scope.spawn(|| share(style))));
}

#[test]
fn a_classic_group_is_shared_with_java() {
    share_with("java", &["default", "roundrobin", "sticky", "cooperative-sticky"], &brokers());
}

#[test]
fn a_classic_group_is_shared_with_librdkafka() {
    share_with("kcat", &["default", "roundrobin", "cooperative-sticky"], &brokers());
}

#[test]
fn a_classic_group_is_shared_with_franz_go() {
    share_with("franz-go", &["default", "range", "sticky", "cooperative-sticky"], &brokers());
}

#[test]
fn under_the_consumer_protocol_a_group_is_shared_with_others_and_within_one_client() {
    thread::scope(|scope| {
        _ = ["java", "franz-go"]
            .map(|client| scope.spawn(move || share_with(client, &["consumer"], &brokers())));
        run(share_under_the_consumer_protocol);
    });
}

#[test]
fn long_run_under_the_consumer_protocol_a_group_is_shared_with_librdkafka() {
    members::build_librdkafka().unwrap();
    share_with("librdkafka", &["consumer"], &brokers());
}

#[test]
fn other_clients_form_groups_on_the_embedded_broker() {
    let brokers = &EmbeddedBroker::serve(Cluster::new(3), 0).unwrap();
    let cases = [("java", "default"), ("java", "consumer"), ("kcat", "default"), ("franz-go", "consumer")];
    thread::scope(|scope| {
        _ = cases
            .map(|(client, style)| scope.spawn(move || share_with(client, &[style], &brokers.bootstrap())));
    });
}

#[test]
fn own_cluster_members_come_go_and_are_killed_and_so_is_the_coordinator() {
    with_cluster(3, SHORT_SESSIONS, async |cluster, bed| {
        until_three_brokers(&bed.client().await).await;
        let brokers = &bed.bootstrap;
        let mut crowds = thread::scope(|scope| {
            for protocol in [GroupProtocol::Classic, GroupProtocol::Consumer] {
                scope.spawn(move || {
                    Host::TokioCurrentThread.run(brokers.clone(), async |bed| block(bed, protocol).await)
                });
            }
            let styles = ["default", "cooperative-sticky", "consumer"];
            styles
                .map(|style| scope.spawn(move || churn(style, brokers)))
                .map(|churning| churning.join().unwrap())
        });
        for index in [0, 2] {
            let request = FindCoordinatorRequest { key: crowds[index].name.clone(), ..Default::default() };
            let node = ask(brokers.split(',').next().unwrap(), 2, &request).node_id as u16;
            cluster.signal(node, "KILL").unwrap();
            thread::sleep(Duration::from_secs(7));
            crowds.iter().for_each(|crowd| crowd.settle().unwrap());
            cluster.restart(node).unwrap();
            until_three_brokers(&bed.client().await).await;
        }
        crowds.iter_mut().for_each(|crowd| crowd.finish().unwrap());
    });
}

fn churn(style: &str, brokers: &str) -> Crowd {
    let mut crowd = Crowd::start(&program("member"), brokers).unwrap();
    let [first, second, _] = [(); 3].map(|()| join(&mut crowd, "ours", style, brokers));
    assert!(crowd.end(first, "TERM").unwrap());
    join(&mut crowd, "ours", style, brokers);
    assert_eq!(crowd.repeats(), 0, "with {style}");
    crowd.end(second, "KILL").unwrap();
    crowd.settle().unwrap();
    crowd
}

/// A handler blocks the only thread of its runtime for longer than the session.
async fn block(bed: &Bed, protocol: GroupProtocol) {
    let ((client, name), mut seen) = (bed.topic(1, &[]).await, Vec::new());
    append(&client, &name, 0, 0..3).await;
    let run = kafka_sansio::tokio::run_loop(&bed.bootstrap).await.unwrap();
    let builder = run.client().consumer().group(&name).group_protocol(protocol);
    let consumer = builder.session_timeout(Duration::from_secs(6)).subscribe([&name]).await.unwrap();
    let stopper = run.stopper();
    let running = run.on_end(move |_, _| stopper.stop()).each_record(consumer, async |_, record| {
        thread::sleep(Duration::from_secs(if seen.is_empty() { 9 } else { 0 }));
        seen.push(record.offset());
        Ok(Verdict::Done)
    });
    running.await.unwrap();
    let reader = client.consumer().group(&name).assign_all(&name).await.unwrap();
    assert_eq!((seen, reader.position((&name, 0))), (vec![0, 1, 2], Some(3)));
}

#[test]
fn the_order_service_invoices_every_order_in_its_customers_order_through_kills_and_rebalances() {
    const ORDERS: usize = 6000;
    run(async |bed| {
        let (client, name) = (bed.client().await, unique_name());
        let [orders, invoices, rejects] =
            ["orders", "invoices", "rejects"].map(|kind| format!("{name}-{kind}"));
        for topic in [&orders, &invoices, &rejects] {
            client.create_topic(NewTopic::new(topic).partitions(4)).await.unwrap();
        }
        let mut service = Command::new(program("shop"));
        service.args([&bed.bootstrap, &name]).stdout(Stdio::null());
        let mut start = || Process(service.spawn().unwrap());
        let (topic, mut services) = (client.producer().build().unwrap().topic(&orders), vec![start()]);
        for number in 0..ORDERS {
            let amount = if number % 100 == 0 { format!("bad {number}") } else { number.to_string() };
            topic.enqueue(Message::new(amount).key((number % 37).to_string())).await.unwrap();
            match number {
                1000 | 3000 | 5000 => services.push(start()),
                2000 => assert!(services.remove(0).end("TERM").unwrap()),
                4000 => _ = services.remove(0).end("KILL").unwrap(),
                _ => (bed.sleep)(Duration::from_millis(1)).await,
            }
        }
        until_committed(&client, &name, &orders, ORDERS).await;
        assert!(services.iter_mut().all(|service| service.end("TERM").unwrap()));

        let (mut billed, mut latest) = (BTreeSet::new(), BTreeMap::new());
        for invoice in values(&read_all(&client, &invoices).await) {
            let number: usize = invoice.strip_suffix(" due").unwrap().parse().unwrap();
            assert!(!billed.insert(number) || latest.insert(number % 37, number) < Some(number));
        }
        assert!(billed.into_iter().eq((0..ORDERS).filter(|number| number % 100 != 0)));
        assert_eq!(BTreeSet::from_iter(values(&read_all(&client, &rejects).await)).len(), ORDERS / 100);
    });
}

async fn until_committed(client: &Client, group: &str, topic: &str, total: usize) {
    let reader = client.consumer().group(group).build().unwrap();
    let committed = || reader.progress().committed((0..4).map(|partition| (topic, partition)));
    while committed().await.unwrap().into_iter().flatten().map(|it| it.offset).sum::<i64>() < total as i64 {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
