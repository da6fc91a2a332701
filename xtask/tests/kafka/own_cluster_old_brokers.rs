//! Releases from 0.8.2 on. `KSIO_OLD_RELEASES` lists those to run, apart by commas.

use std::process::Command;
use std::time::Duration;

use kafka_sansio::coordination::ZooKeeper;
use kafka_sansio::tokio::connect;
use kafka_sansio::wire::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestTopic};
use kafka_sansio::{Client, Compression, Config, ConsumerEvent, GroupProtocol, Message, Start};

use crate::others::{ask, kcat};
use crate::own_cluster::with_release;
use crate::scenarios::{assert_says, numbers, offsets, read_all, take, values};

const CODECS: [Compression; 4] =
    [Compression::None, Compression::Gzip, Compression::Snappy, Compression::Lz4];

#[test]
fn old_releases_take_records_give_them_back_and_keep_offsets() {
    for version in std::env::var("KSIO_OLD_RELEASES").unwrap_or("0.8.2.2,0.10.2.2".into()).split(',') {
        println!("Kafka {version}");
        let line = Vec::from_iter(version.split('.').map(|number| number.parse::<u32>().unwrap()));
        let since = |release: [u32; 2]| line[..2] >= release[..];
        with_release(
            version,
            1,
            "message.max.bytes=5000000\nreplica.fetch.max.bytes=5000000",
            async |_, bed| {
                let config = Config::new(&bed.bootstrap)
                    .broker_version(version)
                    .operation_timeout(Duration::from_secs(15))
                    .wait_for_cluster(Duration::from_secs(10));
                await_first_topic(&bed.bootstrap, version);
                let creator = connect(config.clone().auto_create_topics(true)).await.unwrap();
                records(&creator, &bed.bootstrap, version, since([0, 10])).await;
                let client = connect(config.wait_for_topics(Duration::from_millis(300))).await.unwrap();
                refusals(&client, since).await;
                commits(&client, since([0, 9])).await;
                all_in_zookeeper(&client, &bed.bootstrap).await;
                if !since([0, 10]) {
                    let unstated = Config::new(&bed.bootstrap).connect_timeout(Duration::from_secs(1));
                    assert_says(connect(unstated).await.unwrap_err(), &["broker_version"]);
                }
            },
        );
    }
}

fn version_flags(version: &str) -> [&'static str; 2] {
    let negotiates = !["0.8", "0.9"].iter().any(|old| version.starts_with(old));
    let request = if negotiates { "-Xapi.version.request=true" } else { "-Xapi.version.request=false" };
    [request, "-Xbroker.version.fallback=0.8.2"]
}

/// An old broker listens before it has registered in ZooKeeper, and 0.8.2 lists no brokers until it has a topic.
fn await_first_topic(brokers: &str, version: &str) {
    let has_leader = || {
        std::thread::sleep(Duration::from_millis(500));
        let mut kcat = Command::new("kcat");
        kcat.args(["-L", "-m1", "-b", brokers, "-t", "first", "-Xallow.auto.create.topics=true"]);
        let listing = kcat.args(version_flags(version)).output().unwrap().stdout;
        String::from_utf8_lossy(&listing).contains("partition 0, leader 1,")
    };
    assert!((0..60).any(|_| has_leader()), "Kafka {version} has made no topic");
}

fn librdkafka(brokers: &str, version: &str, topic: &str, arguments: &[&str], input: &[u8]) -> String {
    String::from_utf8(kcat(brokers, topic, &[&version_flags(version), arguments].concat(), input)).unwrap()
}

async fn records(client: &Client, brokers: &str, version: &str, has_timestamps: bool) {
    for codec in CODECS {
        let (name, producer) =
            (codec.to_string(), client.producer().idempotence(false).compression(codec).build().unwrap());
        let topic = producer.topic(&name);
        topic
            .enqueue_all(numbers(0..500).into_iter().map(|number| Message::new(number).key("k")))
            .await
            .unwrap();
        assert_eq!(topic.send(Message::null()).await.unwrap().offset, Some(500));
        let lines = numbers(0..500).join("\n");
        assert_eq!(librdkafka(brokers, version, &name, &["-C", "-e", "-Z"], b""), format!("{lines}\nNULL\n"));
        librdkafka(brokers, version, &name, &["-P", "-z", &name], lines.as_bytes());

        let read = read_all(client, &name).await;
        assert_eq!(values(&read), [numbers(0..500), vec!["null".into()], numbers(0..500)].concat());
        assert_eq!(
            (offsets(&read), read[0].key(), read[0].timestamp() > 0),
            ((0..1001).collect(), Some(&b"k"[..]), has_timestamps)
        );
        let mut from_inside = client.consumer().start(Start::Offset(990)).assign_all(&name).await.unwrap();
        assert_eq!(values(&take(&mut from_inside, 11).await), numbers(489..500));
    }
    let large = client.producer().idempotence(false).build().unwrap().topic("large");
    large.send(Message::new(vec![7; 3_000_000])).await.unwrap();
    assert_eq!(read_all(client, "large").await[0].value().unwrap().len(), 3_000_000);
}

async fn refusals(client: &Client, since: impl Fn([u32; 2]) -> bool) {
    assert_says(client.consumer().assign_all("missing").await.unwrap_err(), &["does not exist"]);
    assert!(client.list_topics().await.unwrap().iter().all(|topic| &*topic.name != "missing"));
    let plain = || client.producer().idempotence(false);
    let cases = [
        (client.producer(), Message::new("x"), since([0, 11]), "enable.idempotence"),
        (plain(), Message::new("x").header("h", "v"), since([0, 11]), "headers need Kafka 0.11"),
        (plain().compression(Compression::Zstd), Message::new("x"), false, "compression.type"),
    ];
    for (producer, message, works, words) in cases {
        match producer.build().unwrap().topic("large").send(message).await {
            Ok(_) => assert!(works),
            Err(error) => assert_says(error, &[words, if works { "no failure" } else { "was not stored" }]),
        }
    }
}

async fn commits(client: &Client, has_groups: bool) {
    let mut consumer = client.consumer().group("g").assign_all("gzip").await.unwrap();
    assert_eq!(consumer.position(("gzip", 0)), Some(0));
    consumer.progress().commit_offsets([(("gzip", 0), 1000)]).await.unwrap();
    consumer.close().await.unwrap();
    let join = async || client.consumer().group("g").subscribe(["gzip", "lz4"]).await.unwrap();
    if !has_groups {
        let resumed = client.consumer().group("g").assign_all("gzip").await.unwrap();
        assert_eq!(resumed.position(("gzip", 0)), Some(1000));
        return assert_says(join().await.next_records().await.unwrap_err(), &["groups need Kafka 0.9"]);
    }
    let mut first = join().await;
    take(&mut first, 1002).await.iter().for_each(|record| assert!(first.mark(record)));
    let mut second = join().await;
    while !matches!(first.next().await.unwrap(), Some(ConsumerEvent::Revoking(_))) {}
    first.close().await.unwrap();
    while let Some(event) =
        second.next().await.unwrap().filter(|event| !matches!(event, ConsumerEvent::End { offset: 1001, .. }))
    {
        assert!(!matches!(event, ConsumerEvent::Records(_)), "a record was repeated");
    }
}

/// On the cluster's own ZooKeeper, which is 3.4. The oldest OffsetFetch makes a broker read the classic path.
async fn all_in_zookeeper(client: &Client, brokers: &str) {
    let zookeeper = ZooKeeper::new("127.0.0.1:29142");
    assert_eq!(zookeeper.brokers(None).await.unwrap(), brokers);
    let builder = client.consumer().group("z").group_protocol(GroupProtocol::Roster);
    let mut member =
        builder.locks(zookeeper.clone()).offset_store(zookeeper.clone()).subscribe(["gzip"]).await.unwrap();
    for record in take(&mut member, 1001).await.iter().skip(999) {
        member.progress().commit_mark(record).await.unwrap();
    }
    member.close().await.unwrap();
    assert_eq!(
        (zookeeper.members("z").await.unwrap(), client.admin().describe_group("z").await.unwrap()),
        (vec![], None)
    );
    let topics = Some(vec![OffsetFetchRequestTopic { name: "gzip".into(), partition_indexes: vec![0] }]);
    let response =
        ask(brokers, 0, &OffsetFetchRequest { group_id: "z".into(), topics, ..Default::default() });
    assert_eq!(response.topics[0].partitions[0].committed_offset, 1001);
}
