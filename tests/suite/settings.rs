//! Bad input from the user gets an error that names it.

use std::time::Duration;

use kafka_sansio::engine::{Engine, SystemHost};
use kafka_sansio::{Compression, Config, Message, NewTopic, Start, check_topic_name, sanitize_topic_name};
use quickcheck::{Gen, QuickCheck};

use crate::rig::*;

#[test]
fn bad_configuration_is_named() {
    let refuse = |config: Config, words| assert_says(Engine::new(config, SystemHost).unwrap_err(), &[words]);
    refuse(Config::new(" "), "bootstrap");
    refuse(Config::new("a:1").client_id("x".repeat(40_000)), "client_id");
    refuse(Config::new("a:1").request_timeout(Duration::ZERO), "request_timeout");
}

#[test]
fn bad_settings_and_arguments_are_named() {
    run(async |Rig { client, .. }| {
        let producers = [
            (client.producer().max_in_flight(6), "max_in_flight"),
            (client.producer().batch_bytes(0), "batch_bytes"),
            (client.producer().batch_records(0), "batch_records"),
            (client.producer().linger(secs(200.0)), "delivery_timeout"),
            (client.producer().compression(Compression::Gzip).compression_level(10), "1 to 9"),
            (client.producer().compression(Compression::Lz4).compression_level(1), "only gzip and zstd"),
        ];
        producers
            .into_iter()
            .for_each(|(builder, words)| assert_says(builder.build().unwrap_err(), &[words]));
        assert_says(client.consumer().max_bytes(0).build().unwrap_err(), &["max_bytes"]);
        assert_says(
            client.consumer().start(Start::Offset(-1)).assign([P0]).await.unwrap_err(),
            &["offset", "negative"],
        );
        assert_says(client.consumer().assign([(TOPIC, 3)]).await.unwrap_err(), &["partition 3", "has 3"]);
        assert_says(
            client.create_topic(NewTopic::new("a").partitions(0)).await.unwrap_err(),
            &["partitions"],
        );

        let producer = client.producer().build().unwrap();
        assert_says(producer.topic("a b").send(Message::null()).await.unwrap_err(), &["\"a b\"", "' '"]);
        let topic = producer.topic(TOPIC);
        for _ in 0..2 {
            assert_says(topic.send(Message::null().partition(-1)).await.unwrap_err(), &["partition"]);
            assert_says(
                topic.send(Message::null().partition(0).timestamp(-5)).await.unwrap_err(),
                &["timestamp"],
            );
            topic.enqueue(Message::null().partition(0)).await.unwrap();
        }
        assert_says(client.partition(P0).unwrap().append([]).await.unwrap_err(), &["no messages"]);
        assert_says(client.partition(P0).unwrap().trim(-1).await.unwrap_err(), &["negative"]);
        assert_eq!(" ZStd ".parse(), Ok(Compression::Zstd));
    });
}

#[test]
fn the_largest_values_overflow_nothing() {
    let forever = Duration::MAX;
    let configure = |config: Config| {
        let config = config
            .connect_timeout(forever)
            .request_timeout(forever)
            .operation_timeout(forever)
            .close_timeout(forever);
        config
            .idle_timeout(forever)
            .metadata_max_age(forever)
            .wait_for_topics(forever)
            .max_response_bytes(usize::MAX)
    };
    run_with(configure, async |Rig { client, .. }| {
        let producer = client.producer().delivery_timeout(forever).buffer_bytes(usize::MAX).build().unwrap();
        for timestamp in [i64::MAX, -1] {
            producer.topic(TOPIC).enqueue(Message::null().partition(0).timestamp(timestamp)).await.unwrap();
        }
        producer.flush().await.unwrap();
        let builder = client
            .consumer()
            .max_bytes(usize::MAX)
            .buffer_bytes(usize::MAX)
            .max_inflated_bytes(usize::MAX)
            .max_wait(forever);
        let records = take(&mut builder.assign_all(TOPIC).await.unwrap(), 2).await;
        assert_eq!([records[0].timestamp(), records[1].timestamp()], [i64::MAX, -1]);
        client.close().await.unwrap();
    });
}

#[test]
fn any_text_can_be_made_a_valid_topic_name_and_a_valid_name_stays() {
    let property: fn(String) -> bool = |text| {
        let name = sanitize_topic_name(&text);
        check_topic_name(&name).is_ok()
            && sanitize_topic_name(&name) == name
            && check_topic_name(&text).is_ok() == (name == text)
    };
    assert!(["", ".", "..", "...", &"a".repeat(250)].map(String::from).into_iter().all(property));
    QuickCheck::new().rng(Gen::from_size_and_seed(400, 20_270_102)).quickcheck(property);
}
