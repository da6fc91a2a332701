//! Share groups, which need Kafka 4.2.

use std::time::Duration;

use kafka_sansio::{Client, ConfigResource, Error, Message, ShareBatch};

use super::groups::append;
use super::transactions::producer;
use super::{Bed, assert_says};

pub async fn all(bed: &Bed) {
    each_answer_has_its_effect_and_none_is_a_release(bed).await;
    a_slow_handler_loses_its_lock_unless_it_renews_and_nothing_is_fetched_meanwhile(bed).await;
    markers_are_answered_for_and_aborted_records_are_left_out_on_request(bed).await;
}

/// Makes the group start at the beginning.
pub async fn configure(bed: &Bed, client: &Client, group: &str, more: &[(&str, &str)]) {
    let entries = [("share.auto.offset.reset", "earliest")].iter().chain(more).copied();
    client.admin().set_configs(ConfigResource::Group(group.into()), entries).await.unwrap();
    (bed.sleep)(Duration::from_millis(300)).await;
}

pub fn deliveries(batch: &ShareBatch) -> Vec<(i64, u16)> {
    assert_eq!(batch.len(), batch.iter().count());
    batch.iter().map(|record| (record.offset(), record.delivery_count())).collect()
}

async fn each_answer_has_its_effect_and_none_is_a_release(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    append(&client, &name, 0, 0..4).await;
    configure(bed, &client, &name, &[]).await;
    assert_says(
        client.share_consumer(&name).subscribe(["no such"]).await.unwrap_err(),
        &["not a valid topic name"],
    );
    let mut consumer = client.share_consumer(&name).subscribe([&name]).await.unwrap();
    let batch = consumer.next().await.unwrap().unwrap();
    assert_eq!(deliveries(&batch), [(0, 1), (1, 1), (2, 1), (3, 1)]);
    let mut records = batch.iter();
    records.next().unwrap().accept();
    records.next().unwrap().release();
    records.next().unwrap().reject();
    drop(records);
    drop(batch);
    consumer.flush().await.unwrap();
    let batch = consumer.next().await.unwrap().unwrap();
    assert_eq!(deliveries(&batch), [(1, 2), (3, 2)]);
    batch.iter().next().unwrap().accept();
    consumer.close().await.unwrap();
    assert!(consumer.next().await.unwrap().is_none() && batch.renew().await == Err(Error::Closed));

    let mut consumer = client.share_consumer(&name).subscribe([&name]).await.unwrap();
    assert_eq!(deliveries(&consumer.next().await.unwrap().unwrap()), [(3, 3)]);
    client.close().await.unwrap();
}

async fn a_slow_handler_loses_its_lock_unless_it_renews_and_nothing_is_fetched_meanwhile(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    append(&client, &name, 0, 0..3).await;
    configure(bed, &client, &name, &[("share.record.lock.duration.ms", "2000")]).await;
    let mut consumer = client.share_consumer(&name).max_records(1).subscribe([&name]).await.unwrap();
    let renewed = consumer.next().await.unwrap().unwrap();
    assert_eq!((deliveries(&renewed), renewed.lock_timeout()), (vec![(0, 1)], Duration::from_secs(2)));
    for _ in 0..5 {
        (bed.sleep)(Duration::from_millis(600)).await;
        renewed.renew().await.unwrap();
    }
    renewed.accept_all();
    consumer.flush().await.unwrap();

    let slow = consumer.next().await.unwrap().unwrap();
    assert_eq!(deliveries(&slow), [(1, 1)]);
    (bed.sleep)(Duration::from_secs(3)).await;
    assert_eq!(slow.renew().await, Err(Error::LockExpired));
    slow.accept_all();
    assert_says(consumer.flush().await.unwrap_err(), &["1 record(s)", "may not have counted", "expired"]);
    for expected in [(1, 2), (2, 1)] {
        let batch = consumer.next().await.unwrap().unwrap();
        assert_eq!(deliveries(&batch), [expected]);
        batch.accept_all();
    }
    client.close().await.unwrap();
}

async fn markers_are_answered_for_and_aborted_records_are_left_out_on_request(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    let producer = producer(&client, &name).await;
    for value in ["kept", "aborted", "kept"] {
        let mut transaction = producer.begin().await.unwrap();
        producer.topic(&name).send(Message::new(value)).await.unwrap();
        if value == "kept" { transaction.commit().await.unwrap() } else { transaction.abort().await.unwrap() }
    }
    configure(bed, &client, &name, &[("share.isolation.level", "read_committed")]).await;
    let mut consumer = client.share_consumer(&name).subscribe([&name]).await.unwrap();
    let batch = consumer.next().await.unwrap().unwrap();
    assert_eq!(deliveries(&batch), [(0, 1), (4, 1)]);
    batch.accept_all();
    append(&client, &name, 0, 0..1).await;
    assert_eq!(deliveries(&consumer.next().await.unwrap().unwrap()), [(6, 1)]);
    client.close().await.unwrap();
}
