//! Java's and librdkafka's properties.

use kafka_sansio::sim::{EmbeddedBroker, Simulation};
use kafka_sansio::tokio::connect;
use kafka_sansio::{Message, Origin, Properties};

use crate::rig::*;
use crate::scenarios::identity_provider::IdentityProvider;

const JAVA: &str = r#"# From a cloud console, by way of C:\users.
security.protocol=SASL_PLAINTEXT
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username='ada' \
    password="s3cret \\"quoted\\";é";
session.timeout.ms=45000
acks: all
"#;

const LIBRDKAFKA: &str = "security.protocol=sasl_plaintext\nsasl.mechanisms=SCRAM-SHA-512\nsasl.username=ada\n\
    sasl.password=s3cret \"quoted\";é\nsession.timeout.ms=45000\nrequest.required.acks=-1";

fn effective(text: &str, name: &str) -> String {
    Properties::from_text(text).unwrap().effective().unwrap().remove(name).unwrap()
}

#[test]
fn either_clients_file_connects_however_it_was_saved_and_shows_no_secret() {
    let untidy = format!(
        "\u{feff}{}",
        JAVA.replace('\n', " \r\n").replace("acks", "\r\n  ACKS ").replace("SCRAM", "scram")
    );
    for text in [JAVA, &untidy, LIBRDKAFKA] {
        Simulation::new(0).run(async |sim| {
            let mut properties = Properties::from_text(text).unwrap();
            sim.cluster(|cluster| {
                (cluster.create_topic(TOPIC, 1), cluster.set_user("ada", "s3cret \"quoted\";é"))
            });
            properties.set("bootstrap.servers", "SASL_PLAINTEXT://broker-1:9092").unwrap();
            let client = sim.connect(properties.config().unwrap()).await.unwrap();
            assert!(client.consumer().assign([P0]).await.is_ok() && sim.losses().is_empty());
            let shown = format!("{properties:?} {:?} {:?}", properties.effective(), properties.config());
            assert!(
                !shown.contains("s3cret") && shown.contains(r#""session.timeout.ms": "45000""#),
                "{shown}"
            );
        });
    }
}

#[test]
fn values_are_read_back_under_javas_names() {
    let cases = [
        ("", "linger.ms", ""),
        ("", "heartbeat.interval.ms", "1000"),
        ("", "auto.offset.reset", "none"),
        ("linger.ms=9\nqueue.buffering.max.ms=0.5", "linger.ms", "0.5"),
        ("queue.buffering.max.kbytes=2", "buffer.memory", "2048"),
        ("socket.timeout.ms=60000\nrequest.timeout.ms=5000", "request.timeout.ms", "60000"),
        ("auto.commit.interval.ms=0", "auto.commit.interval.ms", "100"),
        ("security.protocol=SSL", "ssl.endpoint.identification.algorithm", "https"),
        ("acks=1", "enable.idempotence", "false"),
        ("max.in.flight=1000000", "max.in.flight.requests.per.connection", "5"),
        (
            "compression.codec=ZSTD\ncompression.gzip.level=9\ncompression.zstd.level=7",
            "compression.level",
            "7",
        ),
        ("enable.auto.commit=false\nauto.commit.interval.ms=10", "enable.auto.commit", "false"),
        (
            "partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner",
            "partitioner",
            "RoundRobinPartitioner",
        ),
        (
            "partition.assignment.strategy=org.apache.kafka.clients.consumer.StickyAssignor, range",
            "partition.assignment.strategy",
            "sticky,range",
        ),
    ];
    for (text, name, value) in cases {
        assert_eq!(effective(text, name), value, "{text}");
    }
    let partitioner =
        |origin| Properties::new().origin(origin).effective().unwrap().remove("partitioner").unwrap();
    assert_eq!([Origin::Java, Origin::Librdkafka].map(partitioner), ["murmur2_random", "consistent_random"]);
}

#[test]
fn producers_and_consumers_start_from_them_and_what_is_ignored_is_told() {
    run(async |rig| {
        rig.append(P0, 0..3);
        let text = "bootstrap.servers=broker-1\ngroup.id=g\nauto.offset.reset=latest\nlinger.ms=700\nmessage.timeout.ms=0\n\
            value.serializer=com.example.Json\nschema.registry.url=https://a:s3cret@b\nsasl.password=s3cret";
        let client = rig.sim.connect(Properties::from_text(text).unwrap().config().unwrap()).await.unwrap();
        let (mut consumer, topic) =
            (client.consumer().assign([P0]).await.unwrap(), client.producer().build().unwrap().topic(TOPIC));
        assert!(rig.timed(topic.send(Message::new("new").partition(0))).await.1 >= secs(0.7));
        assert_eq!(offsets(&take(&mut consumer, 1).await), [3]);
        rig.sim.sleep(secs(6.0)).await;
        assert_eq!(rig.committed()[0], Some(3));
        consumer.pause(P0).unwrap();
        rig.append(P0, 4..9);
        rig.sim.cluster(|cluster| cluster.trim(P0, 6));
        consumer.resume(P0).unwrap();
        assert!(
            rig.sim.timeout(secs(1.0), consumer.next_records()).await.is_none()
                && consumer.position(P0) == Some(9)
        );
        let told = rig.sim.losses().concat();
        assert_says(
            &told,
            &["value.serializer is ignored", "schema.registry.url is ignored", "sasl.password is ignored"],
        );
        assert!(!told.contains("s3cret"));
    });
}

#[test]
fn a_partition_appends_although_they_name_a_transactional_id() {
    run(async |rig| {
        let properties =
            Properties::from_pairs([("bootstrap.servers", "broker-1"), ("transactional.id", "id")]);
        let client = rig.sim.connect(properties.unwrap().config().unwrap()).await.unwrap();
        let log = client.partition(P0).unwrap();
        log.append([Message::new("0")]).await.unwrap();
        log.try_append(["1", "2"].map(Message::new)).unwrap().await.unwrap();
        assert_eq!(rig.log(), numbers(0..3));
    });
}

#[test]
fn each_fault_is_named() {
    let store = std::env::temp_dir().join(crate::scenarios::unique_name() + ".jks");
    std::fs::write(&store, [0xfe, 0xed, 0xfe, 0xed, 0, 0]).unwrap();
    let cases = [
        (
            "acks=all\nboostrap.server=a".into(),
            "line 2: \"boostrap.server\" is not known; did you mean \"bootstrap.servers\"?",
        ),
        ("sasl.jaas.config=a.PlainLoginModule required\ns3cret+A/b".into(), "line 2: the name is not known"),
        ("security.protocol=SASL_SSL\nsasl.jaas.config=password=\"s3cret\"".into(), "MODULE required"),
        ("acks=2".into(), "invalid acks: \"2\" is not one of all, -1, 1, 0"),
        ("linger.ms=-5".into(), "not a time"),
        ("batch.size=1 MB".into(), "not a number"),
        ("partitioner.class=com.example.DefaultPartitioner".into(), "invalid partitioner"),
        ("config.providers=file".into(), "is not replaced"),
        ("ssl.ca.location=C:\\users".into(), "line 1"),
        (
            "security.protocol=ssl\nssl.ca.location=missing.pem".into(),
            "ssl.ca.location: cannot read missing.pem",
        ),
        (
            format!("security.protocol=ssl\nssl.truststore.location={}", store.display()),
            "keytool -importkeystore -srckeystore",
        ),
    ];
    for (text, words) in cases {
        let error = Properties::from_text(&text).and_then(|properties| properties.config()).unwrap_err();
        assert!(!error.to_string().contains("s3cret"));
        assert_says(error, &[words]);
    }
    std::fs::remove_file(store).unwrap();
}

#[tokio::test]
async fn a_token_comes_from_the_endpoint_that_either_client_names() {
    let (broker, provider) =
        (EmbeddedBroker::start().unwrap(), IdentityProvider::start(|| "a-token".into(), None));
    broker.cluster(|cluster| cluster.set_user("ada", "a-token"));
    let open = async |credentials: &str| {
        let text = format!(
            "bootstrap.servers={}\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\n\
             sasl.oauthbearer.token.endpoint.url={}\n{credentials}",
            broker.bootstrap(),
            provider.url
        );
        connect(Properties::from_text(&text).unwrap().config().unwrap()).await
    };
    open(
        "sasl.jaas.config=a.OAuthBearerLoginModule required clientId=ada clientSecret=s3cret scope='a b&c';",
    )
    .await
    .unwrap();
    let strimzi = "sasl.jaas.config=a.B required oauth.client.id=ada oauth.client.secret=s3cret oauth.scope='a b&c' odd=1;";
    open(strimzi).await.unwrap();
    let unread = Properties::from_text(&format!("security.protocol=SASL_PLAINTEXT\n{strimzi}")).unwrap();
    assert_says(
        unread.config().unwrap().take_warnings().concat(),
        &["the option odd of sasl.jaas.config is ignored"],
    );
    let librdkafka =
        "sasl.oauthbearer.client.id=ada\nsasl.oauthbearer.scope=a b&c\nsasl.oauthbearer.client.secret=";
    open(&format!("{librdkafka}s3cret")).await.unwrap();
    assert_says(
        open(&format!("{librdkafka}wrong")).await.unwrap_err(),
        &["authentication failed", "401", "invalid_client"],
    );
    assert_says(open("").await.unwrap_err(), &["sasl.oauthbearer.client.id"]);
}
