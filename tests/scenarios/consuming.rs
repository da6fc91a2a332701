use std::ops::Range;
use std::time::Duration;

use kafka_sansio::{
    Client, ClientEvent, Consumer, ConsumerEvent, Error, Message, NewTopic, OutOfRange, PartitionProblem,
    Start,
};

use super::{Bed, assert_says, drain, numbers, offsets, take, values};

const EPOCH: i64 = 1_700_000_000_000;

/// Appends numbered records in batches of five, with a second between their timestamps.
async fn fill(client: &Client, partition: (&String, i32), range: Range<usize>) {
    let producer = client.producer().batch_records(5).build().unwrap();
    let message = |number: usize| {
        Message::new(number.to_string()).partition(partition.1).timestamp(EPOCH + number as i64 * 1000)
    };
    producer.topic(partition.0).enqueue_all(range.map(message)).await.unwrap();
    producer.close().await.unwrap();
}

async fn topic(bed: &Bed, partitions: i32) -> (Client, String) {
    bed.topic(partitions, &[("retention.ms", "-1")]).await
}

async fn next_end(consumer: &mut Consumer) -> i64 {
    match consumer.next().await.unwrap().unwrap() {
        ConsumerEvent::End { offset, .. } => offset,
        other => panic!("{other:?}"),
    }
}

pub async fn seeks_move_the_position_at_once(bed: &Bed) {
    let (client, name) = topic(bed, 1).await;
    let partition = (&name, 0);
    fill(&client, partition, 0..20).await;
    let mut consumer = client.consumer().start(Start::Offset(7)).assign([partition]).await.unwrap();
    assert_eq!(consumer.position(partition), Some(7));
    assert_eq!(values(&drain(&mut consumer, 1).await), numbers(7..20));
    let seeks = [
        (Start::Beginning, 0),
        (Start::Time(EPOCH + 12_500), 13),
        (Start::Offset(19), 19),
        (Start::Time(i64::MAX), 20),
        (Start::End, 20),
    ];
    for (start, offset) in seeks {
        consumer.seek(partition, start).await.unwrap();
        assert_eq!(consumer.position(partition), Some(offset));
        assert_eq!(offsets(&drain(&mut consumer, 1).await), Vec::from_iter(offset..20), "{start:?}");
        assert_eq!(consumer.position(partition), Some(20));
    }
    assert!(matches!(consumer.seek((&name, 5), Start::End).await, Err(Error::NotAssigned(_))));
    client.close().await.unwrap();
    assert!(consumer.next_records().await.unwrap().is_none());
}

pub async fn a_paused_partition_waits_while_others_flow(bed: &Bed) {
    let (client, name) = topic(bed, 2).await;
    fill(&client, (&name, 0), 0..10).await;
    let mut consumer = client.consumer().assign_all(&name).await.unwrap();
    consumer.pause((&name, 0)).unwrap();
    consumer.seek((&name, 0), Start::Offset(4)).await.unwrap();
    fill(&client, (&name, 1), 100..110).await;
    assert_eq!(values(&take(&mut consumer, 10).await), numbers(100..110));
    consumer.resume((&name, 1)).unwrap();
    consumer.resume((&name, 0)).unwrap();
    assert_eq!(values(&take(&mut consumer, 6).await), numbers(4..10));
    consumer.unassign((&name, 0)).unwrap();
    fill(&client, (&name, 0), 10..15).await;
    fill(&client, (&name, 1), 110..115).await;
    assert_eq!(values(&take(&mut consumer, 5).await), numbers(110..115));
    client.close().await.unwrap();
}

pub async fn the_end_is_announced_each_time_it_is_reached(bed: &Bed) {
    let (client, name) = topic(bed, 1).await;
    let mut consumer = client.consumer().assign_all(&name).await.unwrap();
    assert_eq!(next_end(&mut consumer).await, 0);
    for end in [3, 6] {
        fill(&client, (&name, 0), end - 3..end).await;
        let mut seen = 0;
        while seen < end as i64 {
            if let Some(ConsumerEvent::Records(records)) = consumer.next().await.unwrap() {
                seen = records.next_offset();
                assert_eq!(
                    (records.watermarks().low, records.watermarks().high.max(seen)),
                    (0, records.watermarks().high)
                );
            }
        }
        assert_eq!(next_end(&mut consumer).await, end as i64);
        assert_eq!(consumer.watermarks((&name, 0)).unwrap().high, end as i64);
    }
    client.close().await.unwrap();
}

pub async fn small_fetch_limits_lose_nothing(bed: &Bed) {
    let (client, name) = topic(bed, 3).await;
    for partition in 0..3 {
        fill(&client, (&name, partition), 0..50).await;
    }
    for max_bytes in [1, 150, 333] {
        let mut consumer = client
            .consumer()
            .max_bytes(max_bytes)
            .buffer_bytes(max_bytes * 4)
            .assign_all(&name)
            .await
            .unwrap();
        let mut records = drain(&mut consumer, 3).await;
        records.sort_by_key(|record| record.topic_partition().partition);
        assert_eq!(values(&records), numbers((0..50).cycle().take(150)));
    }
    client.close().await.unwrap();
}

pub async fn offsets_are_found_by_time(bed: &Bed) {
    let (client, name) = topic(bed, 2).await;
    fill(&client, (&name, 1), 0..10).await;
    let found = client.offsets_for_time(&name, EPOCH + 2001).await.unwrap();
    assert_eq!(
        found.iter().map(|found| found.map(|it| (it.offset, it.timestamp))).collect::<Vec<_>>(),
        [None, Some((3, EPOCH + 3000))]
    );
    let found = client
        .offsets_for_times([0, EPOCH + 9000, EPOCH + 9001].map(|time| ((&name, 1), time)))
        .await
        .unwrap();
    assert_eq!(
        found.iter().map(|found| found.map(|it| it.offset)).collect::<Vec<_>>(),
        [Some(0), Some(9), None]
    );
    client.close().await.unwrap();
}

pub async fn an_offset_out_of_range_says_what_was_missed(bed: &Bed) {
    let (client, name) = topic(bed, 2).await;
    fill(&client, (&name, 0), 0..20).await;
    client.partition((&name, 0)).unwrap().trim(12).await.unwrap();
    let mut consumer = client.consumer().start(Start::Offset(0)).assign_all(&name).await.unwrap();
    assert_says(
        consumer.next_records().await.unwrap_err(),
        &[&name, "partition 0", "0 to 11 were deleted", "seek"],
    );
    fill(&client, (&name, 1), 0..5).await;
    assert_eq!(values(&take(&mut consumer, 5).await), numbers(0..5), "the other partition flows");
    consumer.seek((&name, 0), Start::Offset(21)).await.unwrap();
    assert_says(consumer.next_records().await.unwrap_err(), &["offset 21", "ends at 20"]);
    consumer.seek((&name, 0), Start::Beginning).await.unwrap();
    assert_eq!(values(&take(&mut consumer, 8).await), numbers(12..20));

    let mut events = client.events();
    for (policy, from) in [(OutOfRange::Earliest, 12), (OutOfRange::Latest, 20)] {
        let mut consumer = client
            .consumer()
            .out_of_range(policy)
            .start(Start::Offset(3))
            .assign([(&name, 0)])
            .await
            .unwrap();
        assert_eq!(values(&drain(&mut consumer, 1).await), numbers(from..20));
        let reason = std::iter::from_fn(|| events.try_next()).find_map(|event| match event {
            ClientEvent::PositionReset { reason, .. } => Some(reason),
            _ => None,
        });
        assert_eq!(reason, Some(PartitionProblem::OutOfRange { offset: 3, earliest: 12, latest: 20 }));
    }
    client.close().await.unwrap();
}

pub async fn a_topic_made_again_is_not_read_at_the_old_position(bed: &Bed) {
    // Before 3.1 a fetch carries no topic id, so only metadata can show the change.
    let client = bed.client_with(|config| config.metadata_max_age(Duration::from_millis(100))).await;
    let (other, name) = topic(bed, 1).await;
    let topic = client.producer().build().unwrap().topic(&name);
    topic.enqueue_all(numbers(0..5).into_iter().map(Message::new)).await.unwrap();
    let mut consumer = client.consumer().assign_all(&name).await.unwrap();
    take(&mut consumer, 5).await;
    consumer.pause((&name, 0)).unwrap();
    other.delete_topic(&name).await.unwrap();
    // Before KRaft, a name stays taken for a moment after its topic has gone from the metadata.
    while other.create_topic(NewTopic::new(&name).partitions(1).config("retention.ms", "-1")).await.is_err() {
        (bed.sleep)(Duration::from_millis(100)).await;
    }
    // A broker with no topic ids gives a client no way to tell, unless the new log is the shorter.
    let has_ids = other.describe_topic(&name).await.unwrap().id.is_some();
    let count = if has_ids { 8 } else { 2 };
    fill(&other, (&name, 0), 100..100 + count).await;
    (bed.sleep)(Duration::from_millis(1500)).await;
    consumer.resume((&name, 0)).unwrap();
    assert_says(
        consumer.next_records().await.unwrap_err(),
        &[if has_ids { "created again" } else { "out of range" }],
    );
    assert_eq!(topic.send(Message::new("last")).await.unwrap().offset, Some(count as i64));
    consumer.seek((&name, 0), Start::Beginning).await.unwrap();
    assert_eq!(values(&take(&mut consumer, count + 1).await)[..count], numbers(100..100 + count));
    client.close().await.unwrap();
    other.close().await.unwrap();
}
