use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use kafka_sansio::{
    Acks, ClientEvent, Compression, Error, FetchLimits, Headers, Limiter, Message, PartitionProblem,
    Partitioner, TimestampType,
};

use super::{Bed, assert_says, numbers, offsets, read_all, take, values};

/// Every mix of null, empty and filled fields, with headers that repeat.
pub fn awkward_messages() -> Vec<Message<'static>> {
    let mut headers = Headers::new();
    headers.push("again", "1");
    headers.push_null("null");
    headers.push("", "");
    headers.push("again", [0xff, 0]);
    let values = [Message::null(), Message::new(""), Message::new(&[0xc3, 0x28, b'\n'])];
    let keyed =
        values.into_iter().flat_map(|message| [message.clone(), message.clone().key(""), message.key("k")]);
    let all = keyed.flat_map(|message| [message.clone(), message.headers(headers.clone())]);
    // Timestamps go down as well as up.
    all.zip(0..)
        .map(|(message, index)| message.timestamp(1_700_000_000_000 + index * 7 % 11 * 100_000))
        .collect()
}

/// Enough for several blocks of lz4 and of snappy.
pub fn bulky_messages() -> Vec<Message<'static>> {
    let value = |number: u64| {
        format!(
            "{number} {:x} {}",
            number.wrapping_mul(0x9e37_79b9_7f4a_7c15),
            "abc".repeat(number as usize % 90)
        )
    };
    (0..2000)
        .map(|number| Message::new(value(number)).key(number.to_string()).timestamp(1_700_000_000_000))
        .collect()
}

pub async fn every_field_survives_and_null_differs_from_empty(bed: &Bed) {
    let (client, name) = bed.topic(2, &[("retention.ms", "-1")]).await;
    let (topic, messages) = (client.producer().build().unwrap().topic(&name), awkward_messages());
    let mut tickets = Vec::new();
    for message in &messages {
        tickets.push(topic.enqueue_with_ticket(message.clone().partition(1)).await.unwrap());
    }
    let mut stored = Vec::new();
    for ticket in tickets {
        stored.push(ticket.await.unwrap());
    }
    let records = read_all(&client, &name).await;
    assert_eq!(records.iter().map(|record| record.to_message()).collect::<Vec<_>>(), messages);
    for (record, stored) in records.iter().zip(stored) {
        assert_eq!(
            (stored.partition, stored.offset, stored.timestamp),
            (1, Some(record.offset()), record.timestamp())
        );
    }
    assert_eq!(records[1].header("again").unwrap().value(), Some(&[0xff, 0][..]));
    client.close().await.unwrap();
}

pub async fn every_codec_and_level_round_trips(bed: &Bed) {
    let (client, name) = bed.topic(1, &[("retention.ms", "-1")]).await;
    let (messages, mut consumer) = (bulky_messages(), client.consumer().assign_all(&name).await.unwrap());
    let leveled = [(Compression::Gzip, Some(1)), (Compression::Zstd, Some(-5))];
    let mut sizes = Vec::new();
    for (codec, level) in Compression::ALL.map(|codec| (codec, None)).into_iter().chain(leveled) {
        let builder = client.producer().compression(codec);
        let producer = level
            .into_iter()
            .fold(builder, |builder, level| builder.compression_level(level))
            .build()
            .unwrap();
        let log = client.partition((&name, 0)).unwrap().with_producer(&producer);
        sizes.push(log.append(messages.clone()).await.unwrap().encoded_bytes);
        let records = take(&mut consumer, messages.len()).await;
        assert!(records.iter().map(|record| record.to_message()).eq(messages.clone()), "{codec}");
    }
    assert!(sizes[1..].iter().all(|size| *size < sizes[0] / 2), "{sizes:?}");
    assert!(sizes[5] > sizes[1] && sizes[6] > sizes[4], "a lower level gives a larger batch: {sizes:?}");
    client.close().await.unwrap();
}

pub async fn keys_keep_their_partition_and_order(bed: &Bed) {
    let (client, name) = bed.topic(7, &[]).await;
    let producer = client.producer().batch_records(50).build().unwrap();
    let messages = (0..5000).map(|number| Message::new(number.to_string()).key((number % 40).to_string()));
    assert_eq!(producer.topic(&name).enqueue_all(messages).await, Ok(5000));
    producer.flush().await.unwrap();
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for record in read_all(&client, &name).await {
        let key = record.key().unwrap().to_vec();
        assert_eq!(Partitioner::Murmur2.partition_for(&key, 7), Some(record.topic_partition().partition));
        by_key.entry(key).or_default().push(record);
    }
    for key in 0..40 {
        assert_eq!(values(&by_key[key.to_string().as_bytes()]), numbers((key..5000).step_by(40)));
    }
    client.close().await.unwrap();
}

pub async fn concurrent_sends_get_distinct_offsets(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    let topic = client.producer().batch_records(3).build().unwrap().topic(&name);
    let sends = (0..200).map(|number| topic.send(Message::new(number.to_string())));
    let stored = futures_util::future::try_join_all(sends).await.unwrap();
    assert_eq!(stored.iter().filter_map(|stored| stored.offset).collect::<BTreeSet<_>>().len(), 200);
    let log = values(&read_all(&client, &name).await);
    assert_eq!(
        stored.iter().map(|stored| log[stored.offset.unwrap() as usize].clone()).collect::<Vec<_>>(),
        numbers(0..200)
    );
    client.close().await.unwrap();
}

pub async fn weaker_acks_deliver_in_order_and_say_that_idempotence_is_off(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    let mut consumer = client.consumer().assign_all(&name).await.unwrap();
    for (acks, last_offset) in [(Acks::Leader, Some(100)), (Acks::None, None)] {
        let producer = client.producer().acks(acks).batch_records(7).build().unwrap();
        let topic = producer.topic(&name);
        topic.enqueue_all(numbers(0..100).into_iter().map(Message::new)).await.unwrap();
        assert_eq!(topic.send(Message::new("100")).await.unwrap().offset, last_offset);
        assert_eq!(values(&take(&mut consumer, 101).await), numbers(0..101));
    }
    let mut events = client.events();
    assert_eq!(
        std::iter::from_fn(|| events.try_next())
            .filter(|event| *event == ClientEvent::IdempotenceOff)
            .count(),
        2
    );
    assert_says(
        client.producer().acks(Acks::Leader).idempotence(true).build().unwrap_err(),
        &["idempotence needs Acks::All"],
    );
    client.close().await.unwrap();
}

pub async fn a_small_buffer_holds_the_sender_back_and_empties_again(bed: &Bed) {
    let (client, name) = bed.topic(3, &[]).await;
    let producer = client.producer().buffer_bytes(32 << 10).build().unwrap();
    let topic = producer.topic(&name);
    for _ in 0..1000 {
        topic.enqueue(Message::new(&[7; 500])).await.unwrap();
        assert!(producer.buffered_bytes() <= 64 << 10, "{}", producer.buffered_bytes());
    }
    topic.enqueue(Message::new(&[7; 200_000])).await.unwrap();
    producer.flush().await.unwrap();
    assert_eq!(producer.buffered_bytes(), 0);
    assert_eq!(read_all(&client, &name).await.len(), 1001);
    client.close().await.unwrap();
}

pub async fn a_loop_that_is_always_ready_does_not_starve_the_driver(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    let producer = client.producer().buffer_bytes(1 << 30).build().unwrap();
    let topic = producer.topic(&name);
    topic.send(Message::null()).await.unwrap();
    let (mut first, mut queued) = (topic.enqueue_with_ticket(Message::null()).await.unwrap(), 0);
    while first.try_result().is_none() {
        topic.enqueue(Message::null()).await.unwrap();
        queued += 1;
        assert!(queued < 20_000_000, "the driver has had no turn, and the buffer will not force one");
    }
    client.close().await.unwrap();
}

pub async fn an_oversized_record_fails_alone_and_names_the_limit(bed: &Bed) {
    let (client, name) = bed.topic(1, &[("max.message.bytes", "20000")]).await;
    let producer =
        client.producer().max_record_bytes(500_000).linger(Duration::from_secs(5)).build().unwrap();
    let (topic, mut tickets) = (producer.topic(&name), Vec::new());
    for number in 0..60 {
        let padding = if number == 41 { 30_000 } else { 1000 };
        tickets.push(
            topic.enqueue_with_ticket(Message::new(number.to_string()).key(vec![0; padding])).await.unwrap(),
        );
    }
    assert_eq!(producer.flush().await.unwrap_err().records(), 1);
    let failure = tickets.remove(41).await.unwrap_err();
    assert!(
        matches!(
            failure.error(),
            Error::RecordTooLarge { limit: Some(20_000), refused_by: Limiter::Broker(_), .. }
        ),
        "{failure}"
    );
    assert_says(&failure, &["too large", "300", "20000", "broker"]);
    assert_eq!(failure.record().unwrap().value(), Some(&b"41"[..]));
    for (ticket, offset) in tickets.into_iter().zip(0..) {
        assert_eq!(ticket.await.unwrap().offset, Some(offset));
    }
    assert_eq!(values(&read_all(&client, &name).await), numbers((0..41).chain(42..60)));
    assert_says(
        topic.send(Message::new(vec![0; 600_000])).await.unwrap_err(),
        &["too large", "600", "500000", "producer"],
    );
    client.close().await.unwrap();
}

pub async fn a_rejected_record_fails_alone_and_the_flush_gives_it_back(bed: &Bed) {
    let (client, name) = bed.topic(1, &[("cleanup.policy", "compact")]).await;
    let producer = client.producer().compression(Compression::Lz4).batch_records(10).build().unwrap();
    let messages = numbers(0..40).into_iter().map(|number| match &*number {
        "3" | "25" => Message::new(number),
        _ => Message::new(number.clone()).key(number),
    });
    producer.topic(&name).enqueue_all(messages).await.unwrap();
    let error = producer.flush().await.unwrap_err();
    let failed: Vec<_> = error.undelivered().flat_map(|batch| batch.records().clone().into_owned()).collect();
    assert_eq!((error.records(), values(&failed)), (2, numbers([3, 25])));
    producer.flush().await.expect("a failure is reported once");
    assert_eq!(
        values(&read_all(&client, &name).await),
        numbers((0..40).filter(|number| ![3, 25].contains(number)))
    );
    client.close().await.unwrap();
}

pub async fn log_append_time_is_reported_and_read(bed: &Bed) {
    let (client, name) = bed.topic(1, &[("message.timestamp.type", "LogAppendTime")]).await;
    let topic = client.producer().build().unwrap().topic(&name);
    topic.enqueue(Message::null().timestamp(5)).await.unwrap();
    let stored = topic.send(Message::null().timestamp(9)).await.unwrap();
    assert!(stored.timestamp > 1_700_000_000_000);
    let record = &read_all(&client, &name).await[1];
    assert_eq!(
        (record.timestamp(), record.timestamp_type()),
        (stored.timestamp, TimestampType::LogAppendTime)
    );
    client.close().await.unwrap();
}

pub async fn a_partition_serves_as_a_write_ahead_log(bed: &Bed) {
    let (client, name) = bed.topic(2, &[("max.message.bytes", "5000")]).await;
    let log = client.partition((&name, 1)).unwrap();
    let batch = |range| numbers(range).into_iter().map(Message::new);
    let first = log.append(batch(0..3)).await.unwrap();
    assert_eq!((first.offsets, first.encoded_bytes), (Some(0..3), 61 + 3 * 8));
    assert_says(log.append(batch(0..1000)).await.unwrap_err(), &["too large"]);
    assert_eq!(
        log.append(batch(3..6)).await.unwrap().offsets,
        Some(3..6),
        "a refused batch is refused whole"
    );

    let fetch = async |offset, limits| {
        let result = log.fetch(offset, limits).await.unwrap();
        (
            offsets(&result.chunks.into_iter().flat_map(|chunk| chunk.into_owned()).collect::<Vec<_>>()),
            result.next_offset,
        )
    };
    assert_eq!(fetch(1, FetchLimits::default()).await, (vec![1, 2, 3, 4, 5], 6));
    assert_eq!(fetch(1, FetchLimits::default().max_bytes(1)).await, (vec![1, 2], 3));
    assert_eq!(fetch(6, FetchLimits::default()).await, (vec![], 6));
    let waiting = log.fetch(6, FetchLimits::default().max_wait(Duration::from_secs(20)));
    log.append(batch(6..7)).await.unwrap();
    assert_eq!(waiting.await.unwrap().next_offset, 7);

    assert_eq!(log.trim(4).await, Ok(4));
    let ends = log.watermarks().await.unwrap();
    assert_eq!((ends.low, ends.stable, ends.high), (4, 7, 7));
    let Err(Error::Partition { problem, .. }) = log.fetch(2, FetchLimits::default()).await else {
        panic!("it is trimmed")
    };
    assert_eq!(*problem, PartitionProblem::OutOfRange { offset: 2, earliest: 4, latest: 7 });
    assert_says(log.trim(99).await.unwrap_err(), &["99", "OFFSET_OUT_OF_RANGE"]);
    client.close().await.unwrap();
}
