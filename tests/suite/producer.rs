//! Batching, pacing, partitioning and backpressure.

use kafka_sansio::sim::{Api, Fault};
use kafka_sansio::wire::produce::ProduceRequest;
use kafka_sansio::{
    ClientEvent, Compression, Error, ErrorCode, Message, NodeId, Outcome, Partitioner, ProducerBuilder,
};

use crate::rig::*;

fn batch_counts(rig: &Rig) -> Vec<u8> {
    rig.sent_batches().iter().map(|batch| batch.bytes[60]).collect()
}

/// How many records each partition gets.
async fn spread(
    rig: &Rig,
    builder: ProducerBuilder,
    messages: impl Iterator<Item = Message<'static>>,
) -> [usize; 3] {
    let (topic, mut counts) = (builder.build().unwrap().topic(TOPIC), [0; 3]);
    for message in messages {
        counts[topic.enqueue_with_ticket(message).await.unwrap().partition() as usize] += 1;
    }
    rig.sim.timeout(secs(1.0), topic.producer().flush()).await.unwrap().unwrap();
    counts
}

#[test]
fn a_lone_record_leaves_at_once_and_steady_traffic_is_paced() {
    run(async |rig| {
        let topic = rig.client.producer().build().unwrap().topic(TOPIC);
        enqueue(&topic, 0..1).await.remove(0).await.unwrap();
        for _ in 0..10 {
            assert!(rig.timed(topic.send(Message::null().partition(0))).await.1 <= secs(0.001));
        }
        let before = rig.served(Api::Produce);
        for number in 0..1000 {
            enqueue(&topic, [number]).await;
            rig.sim.sleep(secs(0.0001)).await;
        }
        rig.sim.sleep(secs(0.006)).await;
        assert_eq!(rig.log().len(), 1011, "the last records leave with no flush");
        assert!((24..=27).contains(&(rig.served(Api::Produce) - before)));
    });
}

#[test]
fn a_linger_holds_a_batch_unless_it_fills_or_is_flushed() {
    run(async |rig| {
        let producer = rig.client.producer().linger(secs(1.0)).batch_records(4).build().unwrap();
        let topic = producer.topic(TOPIC);
        let (_, took) = rig.timed(results(enqueue(&topic, 0..2).await)).await;
        assert!((secs(1.0)..secs(1.01)).contains(&took), "{took:?}");
        assert!(rig.timed(results(enqueue(&topic, 2..6).await)).await.1 < secs(0.01));
        enqueue(&topic, 6..7).await;
        assert!(rig.timed(producer.flush()).await.1 < secs(0.01));
        assert_eq!(batch_counts(rig), [2, 4, 1]);
    });
}

#[test]
fn batches_keep_to_their_byte_limit_and_a_larger_record_goes_alone() {
    run(async |rig| {
        let producer = rig.client.producer().linger(secs(1.0)).batch_bytes(500).build().unwrap();
        let messages =
            [100, 100, 100, 100, 100, 2000, 100].map(|size| Message::new(vec![0; size]).partition(0));
        producer.topic(TOPIC).enqueue_all(messages).await.unwrap();
        producer.flush().await.unwrap();
        assert_eq!(batch_counts(rig), [4, 1, 1, 1]);
    });
}

#[test]
fn one_request_carries_many_topics_and_partitions() {
    run(async |rig| {
        rig.sim.cluster(|cluster| ["a", "b"].map(|name| cluster.create_topic(name, 9)));
        let producer = rig.client.producer().linger(secs(1.0)).build().unwrap();
        for name in ["a", "b"] {
            producer
                .topic(name)
                .enqueue_all((0..9).map(|partition| Message::null().partition(partition)))
                .await
                .unwrap();
        }
        producer.flush().await.unwrap();
        let requests = rig.sim.cluster(|cluster| cluster.recorded::<ProduceRequest>());
        let shape = |request: &ProduceRequest| {
            request.topic_data.iter().map(|topic| topic.partition_data.len()).collect::<Vec<_>>()
        };
        assert_eq!(requests.iter().map(|(.., request)| shape(request)).collect::<Vec<_>>(), [[3, 3]; 3]);
    });
}

#[test]
fn jobs_that_finish_out_of_order_keep_the_records_in_order() {
    run(async |rig| {
        let producer =
            rig.client.producer().compression(Compression::Zstd).batch_bytes(600_000).build().unwrap();
        let messages =
            numbers(0..60).into_iter().map(|number| Message::new(number).key(vec![1; 100_000]).partition(0));
        producer.topic(TOPIC).enqueue_all(messages).await.unwrap();
        producer.flush().await.unwrap();
        assert_eq!(rig.log(), numbers(0..60));
    });
}

#[test]
fn partitioners_spread_records_and_avoid_partitions_with_no_leader() {
    run(async |rig| {
        let with = |partitioner| rig.client.producer().partitioner(partitioner).batch_records(10);
        let keyed = || std::iter::repeat_n(Message::null().key("same"), 300);
        assert_eq!(spread(rig, with(Partitioner::RoundRobin), keyed()).await, [100; 3]);
        assert_eq!(spread(rig, with(Partitioner::Sticky), keyed()).await, [100; 3]);
        assert!(
            spread(rig, with(Partitioner::Random), keyed())
                .await
                .iter()
                .all(|count| (60..140).contains(count))
        );
        assert!(spread(rig, with(Partitioner::Murmur2), keyed()).await.contains(&300));
        assert_eq!(
            spread(rig, with(Partitioner::Murmur2), std::iter::repeat_n(Message::null(), 300)).await,
            [100; 3]
        );
        let last = Partitioner::custom(|topic, _, count| (topic == TOPIC).then_some(count as i32 - 1));
        assert_eq!(spread(rig, with(last), keyed()).await, [0, 0, 300]);

        rig.sim.cluster(|cluster| cluster.set_leader(P1, None));
        rig.sim.sleep(secs(61.0)).await;
        for partitioner in [Partitioner::RoundRobin, Partitioner::Sticky, Partitioner::Random] {
            let client = rig.sim.connect(rig.sim.config()).await.unwrap();
            assert_eq!(
                spread(rig, client.producer().partitioner(partitioner).batch_records(10), keyed()).await[1],
                0
            );
        }
    });
}

#[test]
fn hashes_match_their_published_values() {
    let everything = 1 << 31;
    assert_eq!(Partitioner::Murmur2.partition_for(b"foobar", everything), Some(-790_332_482 & i32::MAX));
    assert_eq!(Partitioner::Murmur2.partition_for(b"", everything), Some(0x106e_08d9));
    assert_eq!(Partitioner::Crc32.partition_for(b"123456789", 1000), Some((0xcbf4_3926_u32 % 1000) as i32));
    assert_eq!(Partitioner::Crc32.partition_for(b"", 1000), None);
    assert_eq!(Partitioner::Fnv1a.partition_for(b"a", everything), Some(-(0xe40c_292c_u32 as i32)));
    assert_eq!(Partitioner::Murmur2.partition_for(b"a", 0), None);
}

#[test]
fn a_partition_with_no_leader_takes_only_half_of_the_buffer() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_leader(P0, None));
        let producer = rig.client.producer().buffer_bytes(1 << 20).batch_bytes(20_000).build().unwrap();
        let (topic, message) = (producer.topic(TOPIC), Message::new(&[0; 1000]).partition(0));
        assert_eq!(topic.try_enqueue(&message).unwrap_err(), Error::NotReady);
        topic.ready().await.unwrap();
        let queued = std::iter::from_fn(|| topic.try_enqueue(&message).ok()).count();
        assert_eq!(topic.try_enqueue(&message).unwrap_err(), Error::Full);
        assert!(producer.buffered_bytes() < 600_000);
        topic.send(message.clone().partition(1)).await.unwrap();

        assert!(
            rig.sim.timeout(secs(1.0), topic.enqueue(message.clone())).await.is_none(),
            "it waits, and is cancelled"
        );
        rig.sim.cluster(|cluster| cluster.set_leader(P0, Some(NodeId(2))));
        topic.send(message).await.unwrap();
        assert_eq!((rig.log().len(), producer.buffered_bytes()), (queued + 1, 0));
    });
}

#[test]
fn records_that_never_left_fail_as_not_stored_by_their_deadline_with_the_cause() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.sim.cluster(|cluster| cluster.brokers().into_iter().for_each(|node| cluster.stop_broker(node)));
        rig.sim.sleep(secs(0.1)).await;
        let (failure, took) = rig.timed(topic.send(Message::new("late").key("k"))).await;
        let failure = failure.unwrap_err();
        assert_eq!((took, failure.outcome()), (secs(120.0), Outcome::NotStored));
        assert_says(&failure, &["timed out", "broker-", "connection refused"]);
        assert_eq!(failure.record().unwrap().to_message().key_bytes(), Some(&b"k"[..]));
        topic.producer().flush().await.expect("the ticket has reported it");
    });
}

#[test]
fn a_refused_producer_id_fails_the_records_at_once() {
    run(async |rig| {
        let codes = [ErrorCode::COORDINATOR_LOAD_IN_PROGRESS, ErrorCode::CLUSTER_AUTHORIZATION_FAILED];
        rig.inject(Api::InitProducerId, codes.map(Fault::Refuse));
        let topic = rig.client.producer().build().unwrap().topic(TOPIC);
        let (failure, took) = rig.timed(topic.send(Message::null())).await;
        assert_says(failure.unwrap_err(), &["not stored", "idempotence", "not authorised"]);
        assert!(took < secs(1.0));
        topic.send(Message::null()).await.unwrap();
    });
}

#[test]
fn an_unknown_error_code_fails_the_record_and_nothing_else() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode(999))]);
        let failure = topic.send(Message::null().partition(0)).await.unwrap_err();
        assert_eq!((failure.error().code(), failure.outcome()), (Some(ErrorCode(999)), Outcome::Unknown));
        assert_eq!(results(enqueue(&topic, 1..3).await).await, stored_at(1..3));
    });
}

#[test]
fn a_topic_with_a_low_size_limit_teaches_the_producer_once() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_topic_config(TOPIC, "max.message.bytes", "3000"));
        let producer = rig.client.producer().linger(secs(1.0)).build().unwrap();
        let (topic, mut refusals) = (producer.topic(TOPIC), Vec::new());
        for round in 0..2 {
            enqueue(&topic, round * 2000..(round + 1) * 2000).await;
            producer.flush().await.unwrap();
            refusals.push(rig.sent_batches().iter().filter(|batch| batch.bytes.len() > 3000).count());
        }
        assert!(refusals[0] > 0 && refusals[1] == refusals[0], "{refusals:?}");
        assert_eq!(rig.log(), numbers(0..4000));
    });
}

#[test]
fn failures_that_pile_up_are_all_counted_and_only_some_kept() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_topic_config(TOPIC, "cleanup.policy", "compact"));
        let producer = rig.client.producer().build().unwrap();
        producer
            .topic(TOPIC)
            .enqueue_all(std::iter::repeat_n(Message::new(&[0; 100_000]), 200))
            .await
            .unwrap();
        let error = producer.flush().await.unwrap_err();
        assert_eq!((error.records(), error.error().code()), (200, Some(ErrorCode::INVALID_RECORD)));
        assert!((40..60).contains(&error.undelivered().map(|batch| batch.records().len()).sum::<usize>()));
        assert!(rig.events().iter().any(|event| matches!(event, ClientEvent::Undelivered(_))));
    });
}

#[test]
fn a_request_keeps_within_its_limit_and_a_larger_batch_goes_alone() {
    run(async |rig| {
        rig.sim.cluster(|cluster| {
            (0..3).for_each(|partition| cluster.set_leader((TOPIC, partition), Some(kafka_sansio::NodeId(1))))
        });
        let producer = rig.client.producer().linger(secs(1.0)).request_bytes(2500).build().unwrap();
        for sizes in [[1000; 3], [3000; 3]] {
            let messages =
                (0..).zip(sizes).map(|(partition, size)| Message::new(vec![0; size]).partition(partition));
            producer.topic(TOPIC).enqueue_all(messages).await.unwrap();
            producer.flush().await.unwrap();
        }
        assert_eq!(rig.served(Api::Produce), 2 + 3);
    });
}

#[test]
fn a_key_keeps_its_partition_while_that_has_no_leader() {
    run(async |rig| {
        let message = || Message::new("x").key("42");
        let topic = |client: &kafka_sansio::Client| client.producer().build().unwrap().topic(TOPIC);
        let partition = topic(&rig.client).send(message()).await.unwrap().partition;
        rig.sim.cluster(|cluster| cluster.set_leader((TOPIC, partition), None));
        let client = rig.sim.connect(rig.sim.config()).await.unwrap();
        let ticket = topic(&client).enqueue_with_ticket(message()).await.unwrap();
        rig.sim.sleep(secs(5.0)).await;
        rig.sim.cluster(|cluster| cluster.set_leader((TOPIC, partition), Some(NodeId(1))));
        assert_eq!(ticket.await.unwrap().partition, partition);
    });
}

#[test]
fn a_full_buffer_over_many_partitions_sends_no_request_that_is_nearly_empty() {
    run(async |rig| {
        rig.sim.cluster(|cluster| {
            cluster.create_topic("wide", 300);
            (0..300).for_each(|partition| cluster.set_leader(("wide", partition), Some(NodeId(1))));
        });
        rig.inject(Api::Produce, vec![Fault::Delay(secs(0.01)); 100]);
        let topic = rig.client.producer().buffer_bytes(2 << 20).build().unwrap().topic("wide");
        for number in 0..60_000 {
            topic.enqueue(Message::new(&[7; 100]).partition(number % 300)).await.unwrap();
            if number % 100 == 0 {
                rig.sim.sleep(secs(0.000_02)).await;
            }
        }
        topic.producer().flush().await.unwrap();
        let batches = rig.sent_batches().len();
        assert!(batches < 60_000 / 12, "{batches}");
    });
}
