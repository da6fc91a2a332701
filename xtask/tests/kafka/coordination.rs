//! Locks, rosters and offsets in a real ZooKeeper and a real Consul agent.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use kafka_sansio::coordination::{Consul, Locks, Session, ZooKeeper};
use kafka_sansio::{Client, GroupProtocol, LoadOffsets, OffsetStore, StoreOffsets, Tls, TopicPartition};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::sleep;
use xtask::members::Crowd;
use xtask::services;

use crate::others::program;
use crate::scenarios::certificates::Authority;
use crate::scenarios::groups::append;
use crate::scenarios::{Bed, assert_says, offsets, take, unique_name};
use crate::{brokers, run};

/// It would break a path or a URL that it was written into as it is.
const ODD: &str = "a/../b c?d=é#%2F";

#[test]
fn in_each_mix_members_leave_are_killed_and_are_paused_past_their_session() {
    let _services = (services::zookeeper(32181).unwrap(), services::consul(38500, json!({})).unwrap());
    let (zookeeper, consul) = ("127.0.0.1:32181", "http://127.0.0.1:38500");
    run(async |_| until_it_answers(&Consul::new(consul)).await);
    let mixes = [
        ("kafka kafka service", zookeeper),
        ("kafka kafka service", consul),
        ("kafka service kafka", consul),
        ("roster service service", zookeeper),
        ("hand service service", zookeeper),
        ("hand service service", consul),
    ];
    thread::scope(|scope| {
        _ = mixes.map(|(roles, address)| scope.spawn(move || churn(&format!("{roles} {address}"))))
    });
}

fn churn(style: &str) {
    let crowd = &mut Crowd::start(&program("member"), &brokers()).unwrap();
    crowd.has_standbys = style.starts_with("hand");
    let settle = |crowd: &Crowd| crowd.settle().unwrap_or_else(|error| panic!("{style}: {error}"));
    let join = |crowd: &mut Crowd| {
        (crowd.join(Command::new(program("locked_member")), style).unwrap(), settle(crowd)).0
    };
    let [first, second] = [(); 2].map(|()| join(crowd));
    assert!(crowd.end(first, "TERM").unwrap(), "{style}");
    settle(crowd);
    let third = join(crowd);
    assert_eq!(crowd.repeats(), 0, "{style}");
    crowd.end(second, "KILL").unwrap();
    settle(crowd);
    join(crowd);
    if style.split(' ').nth(1) == Some("service") {
        crowd.pause(third, true).unwrap();
        settle(crowd);
        // The successor has caught up, and has committed since.
        thread::sleep(Duration::from_secs(3));
        let repeats = crowd.repeats();
        crowd.pause(third, false).unwrap();
        thread::sleep(Duration::from_secs(2));
        settle(crowd);
        // One record may have been in its hands already.
        assert!(crowd.repeats() <= repeats + 1, "{style}: {} more repeats", crowd.repeats() - repeats);
    }
    crowd.finish().unwrap();
}

async fn until_it_answers(consul: &Consul) {
    let start = Instant::now();
    while let Err(error) = consul.set_offsets("probe", vec![(("t", 0).into(), 0)]).await {
        assert!(start.elapsed() < Duration::from_secs(30), "{error}");
        sleep(Duration::from_millis(100)).await;
    }
    // The agent registers its node just after it has become the leader.
    sleep(Duration::from_millis(500)).await;
}

/// Hands the next commit to the test, in place of its store.
struct Intercepted<S>(S, Arc<AtomicBool>, mpsc::UnboundedSender<StoreOffsets>);

impl<S: OffsetStore> OffsetStore for Intercepted<S> {
    fn load(&self, request: LoadOffsets) {
        self.0.load(request);
    }

    fn store(&self, request: StoreOffsets) {
        if self.1.swap(false, Relaxed) { self.2.send(request).unwrap() } else { self.0.store(request) }
    }

    fn is_fenced_by(&self, session: &dyn Session) -> bool {
        self.0.is_fenced_by(session)
    }
}

/// A commit is held up until its partition has another owner, while the session that sent it lives on.
async fn a_stale_commit_is_refused(bed: &Bed, service: impl Locks + OffsetStore + Clone) {
    let ((client, name), (holding, mut held)) = (bed.topic(2, &[]).await, mpsc::unbounded_channel());
    for partition in 0..2 {
        append(&client, &name, partition, 0..3).await;
    }
    let config = kafka_sansio::Config::new(&bed.bootstrap).operation_timeout(Duration::from_secs(3));
    let (hasty, group) = (kafka_sansio::tokio::connect(config).await.unwrap(), format!("{name}{ODD}"));
    let builder =
        |client: &Client| client.consumer().group(&group).locks(service.clone()).commit_interval(None);
    let store = Intercepted(service.clone(), Arc::new(true.into()), holding);
    let mut first = builder(&hasty).offset_store(store).subscribe([&name]).await.unwrap();
    let read = take(&mut first, 6).await;
    let stale = first.progress().commit_offsets((0..2).map(|partition| ((&name, partition), 1)));
    let (request, mut second) = (
        held.recv().await.unwrap(),
        builder(&client).offset_store(service.clone()).subscribe([&name]).await.unwrap(),
    );
    _ = stale.await;
    read.iter().for_each(|record| _ = first.mark(record));
    tokio::spawn(async move { while let Ok(Some(_)) = first.next().await {} });
    while second.assignment().is_empty() {
        second.next().await.unwrap();
    }
    service.store(request);
    sleep(Duration::from_millis(500)).await;
    assert_eq!(second.progress().committed(second.assignment()).await.unwrap(), [Some(3.into())]);
    append(&client, &name, second.assignment()[0].partition, 3..4).await;
    let next = take(&mut second, 1).await;
    assert_eq!(offsets(&next), [3]);
    assert!(read.iter().all(|old| old.lease().fencing_token() < next[0].lease().fencing_token()));
}

#[test]
fn zookeeper_fences_commits_keeps_the_classic_paths_and_names_what_is_wrong() {
    let _service = services::zookeeper(32182).unwrap();
    run(async |bed| {
        let raw = zookeeper_client::Client::connect("127.0.0.1:32182").await.unwrap();
        let lasting =
            zookeeper_client::CreateMode::Persistent.with_acls(zookeeper_client::Acls::anyone_all());
        let (zookeeper, t0) =
            (ZooKeeper::new(" 127.0.0.1:32182/a/b/ "), || vec![TopicPartition::new("t", 0)]);
        assert_says(zookeeper.offsets("g", t0()).await.unwrap_err(), &["chroot /a/b does not exist"]);
        raw.mkdir("/a/b/consumers/g/offsets/t/0", &lasting).await.unwrap();
        assert_says(zookeeper.brokers(None).await.unwrap_err(), &["no broker is registered"]);
        for bad in ["", "x", "-2"] {
            raw.set_data("/a/b/consumers/g/offsets/t/0", bad.as_bytes(), None).await.unwrap();
            assert_says(zookeeper.offsets("g", t0()).await.unwrap_err(), &["/t/0 holds", "not an offset"]);
        }
        raw.set_data("/a/b/consumers/g/offsets/t/0", b" 7\r\n", None).await.unwrap();
        assert_eq!(zookeeper.offsets("g", t0()).await.unwrap(), [Some(7)]);
        zookeeper.set_offsets("..", vec![(("t", 0).into(), 8)]).await.unwrap();
        assert_eq!(raw.get_data("/a/b/consumers/%2E%2E/offsets/t/0").await.unwrap().0, b"8");
        let (client, name) = bed.topic(2, &[]).await;
        append(&client, &name, 1, 0..1).await;
        raw.mkdir(&format!("/a/b/consumers/h/offsets/{name}/0"), &lasting).await.unwrap();
        let builder = client.consumer().group("h").locks(zookeeper.clone()).offset_store(zookeeper.clone());
        let mut consumer = builder.assign_all(&name).await.unwrap();
        assert_says(consumer.next_records().await.unwrap_err(), &["/0 holds"]);
        let (record, folder) =
            (take(&mut consumer, 1).await.remove(0), format!("/a/b/kafka-sansio/h/locks/{name}/1"));
        raw.delete(&format!("{folder}/{}", raw.list_children(&folder).await.unwrap()[0]), None)
            .await
            .unwrap();
        raw.mkdir(&format!("{folder}/rival-0000000009"), &lasting).await.unwrap();
        assert!(consumer.progress().commit_mark(&record).await.is_err());
        assert_eq!(zookeeper.offsets("h", vec![(&name, 1).into()]).await.unwrap(), [None]);

        a_stale_commit_is_refused(bed, zookeeper.root("/elsewhere")).await;
        assert!(
            raw.list_children("/elsewhere").await.unwrap()[0]
                .ends_with("a%2F..%2Fb%20c%3Fd%3D%C3%A9%23%252F")
        );
        fails_at_once(bed, ZooKeeper::new("127.0.0.1:32183"), &["ZooKeeper at 127.0.0.1:32183"]).await;
    });
}

async fn fails_at_once(bed: &Bed, service: impl Locks, words: &[&str]) {
    let ((client, name), start) = (bed.topic(1, &[]).await, Instant::now());
    let failed = async { client.consumer().group("g").locks(service).assign_all(&name).await?.next().await };
    let error = failed.await.unwrap_err();
    assert!(start.elapsed() < Duration::from_secs(5) && !format!("{error:?}").contains("s3cret"));
    assert_says(error, words);
}

#[test]
fn consul_fences_commits_behind_tls_and_a_token_and_names_what_is_wrong() {
    let (authority, folder) = (Authority::new(), xtask::shell::cache().join(unique_name()));
    let (ca, identity, own) = (folder.join("ca.pem"), folder.join("agent.pem"), authority.issue("ada", 2200));
    fs::create_dir_all(&folder).unwrap();
    fs::write(&ca, authority.pem()).and(fs::write(&identity, authority.issue("127.0.0.1", 2200))).unwrap();
    let settings = json!({
        "ca_file": ca, "cert_file": identity, "key_file": identity, "verify_incoming_https": true,
        "acl": { "enabled": true, "default_policy": "deny", "tokens": { "master": "s3cret", "agent": "s3cret" } },
    });
    let _service = services::consul(38510, settings).unwrap();
    run(async |bed| {
        let stranger = Consul::new("https://127.0.0.1:38513/").with_identity_pem(&own, &own).unwrap();
        let anonymous = stranger.clone().trusting(Tls::from_ca_pem(authority.pem()).unwrap());
        let (consul, t0) = (anonymous.clone().token("s3cret"), || vec![TopicPartition::new("t", 0)]);
        until_it_answers(&consul).await;
        a_stale_commit_is_refused(bed, consul.clone()).await;
        assert_eq!(consul.offsets("probe", t0()).await.unwrap(), [Some(0)]);
        assert_says(anonymous.offsets("probe", t0()).await.unwrap_err(), &["Permission denied"]);
        let put = |path: &str, body: &str| {
            let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
            agent
                .put(format!("http://127.0.0.1:38510/v1/{path}"))
                .header("X-Consul-Token", "s3cret")
                .send(body)
                .unwrap();
        };
        let rules = r#"key "kafka-sansio/probe/offsets/" { policy = "read" } key "kafka-sansio/probe/offsets/u/" { policy = "deny" }"#;
        put("acl/create", &json!({ "ID": "reader", "Type": "client", "Rules": rules }).to_string());
        let reader = anonymous.clone().token("reader");
        assert_eq!(
            reader.offsets("probe", [t0(), vec![("t", 1).into()]].concat()).await.unwrap(),
            [Some(0), None]
        );
        assert_says(
            reader.offsets("probe", vec![("u", 0).into()]).await.unwrap_err(),
            &["/u/0: Permission denied"],
        );
        assert_says(reader.members("probe").await.unwrap_err(), &["/locks/: Permission denied"]);
        put("kv/kafka-sansio/probe/offsets/t/0", "seven");
        assert_says(consul.offsets("probe", t0()).await.unwrap_err(), &["/t/0 holds \"seven\""]);
        fails_at_once(bed, anonymous.token("s3cret!"), &["Consul at", "ACL not found"]).await;
        fails_at_once(bed, stranger.token("s3cret"), &["certificate"]).await;
        fails_at_once(bed, Consul::new("127.0.0.1:38510"), &["http://"]).await;

        let (client, name) = bed.topic(1, &[]).await;
        let builder = client.consumer().group("g").locks(consul).group_protocol(GroupProtocol::Roster);
        assert_says(
            async { builder.subscribe([name]).await?.next().await }.await.unwrap_err(),
            &["keeps a roster"],
        );
    });
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn ksio_copies_offsets_through_every_store_and_refuses_while_members_live() {
    let _services = (services::zookeeper(32184).unwrap(), services::consul(38520, json!({})).unwrap());
    let (zookeeper, consul) = ("zookeeper=127.0.0.1:32184", "consul=http://127.0.0.1:38520");
    run(async |bed| {
        until_it_answers(&Consul::new("http://127.0.0.1:38520")).await;
        let (client, name) = bed.topic(2, &[]).await;
        let migrate = |from: &str, to: &str, more: &[&str]| {
            let mut ksio = Command::new(program("ksio"));
            ksio.args([
                "groups",
                "migrate",
                &name,
                "-b",
                &bed.bootstrap,
                "-t",
                &name,
                "--from",
                from,
                "--to",
                to,
            ]);
            let output = ksio.args(more).output().unwrap();
            let text = |bytes| String::from_utf8(bytes).unwrap();
            if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
        };
        assert_says(migrate("kafka", zookeeper, &[]).unwrap_err(), &["has no offsets in Kafka"]);
        append(&client, &name, 1, 0..9).await;
        client
            .admin()
            .set_group_offsets(&name, [((&name, 1), 5), ((&name, 0), 0)])
            .await
            .unwrap()
            .all()
            .unwrap();
        assert_says(migrate("kafka", zookeeper, &["--dry-run"]).unwrap(), &["-        5", "would copy 2"]);
        assert_says(migrate(zookeeper, consul, &[]).unwrap_err(), &["has no offsets in ZooKeeper"]);
        assert_says(
            migrate("kafka", zookeeper, &["--to-last-consumed"]).unwrap(),
            &["-        4", "copied 2"],
        );
        migrate(zookeeper, consul, &["--from-last-consumed"]).unwrap();
        let copy = format!("{name}-copy");
        migrate(consul, "kafka", &["--to-group", &copy]).unwrap();
        assert_eq!(
            Vec::from_iter(client.admin().list_group_offsets(&copy).await.unwrap().into_values()),
            [0.into(), 5.into()]
        );

        let builder = || client.consumer().group(&name);
        let members = [
            (builder(), "in Kafka"),
            (builder().group_protocol(GroupProtocol::Consumer), "in Kafka"),
            (
                builder().group_protocol(GroupProtocol::Roster).locks(ZooKeeper::new("127.0.0.1:32184")),
                "in ZooKeeper",
            ),
            (builder().locks(Consul::new("http://127.0.0.1:38520")), "in Consul"),
        ];
        for (builder, place) in members {
            let mut member = builder.subscribe([&name]).await.unwrap();
            take(&mut member, 4).await;
            assert_says(migrate(zookeeper, consul, &[]).unwrap_err(), &["1 live member", place]);
            if place == "in Kafka" {
                assert_eq!(
                    client.admin().describe_group(&name).await.unwrap().unwrap().members[0].assignment.len(),
                    2
                );
                assert_says(
                    client.admin().set_group_offsets(&name, [((&name, 1), 0)]).await.unwrap_err(),
                    &["1 live member"],
                );
            }
            member.close().await.unwrap();
        }
        assert_eq!(client.admin().describe_group(unique_name()).await.unwrap(), None);
    });
}
