//! Brokers that lag, move, or belong to another cluster, and topics that change.

use kafka_sansio::sim::{Api, Fault};
use kafka_sansio::wire::encode_response;
use kafka_sansio::wire::metadata::MetadataRequest;
use kafka_sansio::{
    Address, ClientEvent, Error, ErrorCode, Message, NodeId, OutOfRange, PartitionProblem, Start,
};

use crate::rig::*;

fn all_stale(rig: &Rig, stale: bool) {
    rig.sim.cluster(|cluster| {
        cluster.brokers().into_iter().for_each(|node| cluster.set_stale_metadata(node, stale))
    });
}

#[test]
fn an_older_leader_or_fewer_partitions_from_a_lagging_broker_are_ignored() {
    run_with(
        |config| config.metadata_max_age(secs(1.0)),
        async |rig| {
            rig.sim.cluster(|cluster| {
                cluster.set_stale_metadata(NodeId(2), true);
                cluster.stop_broker(NodeId(2));
                cluster.grow_topic(TOPIC, 4);
                cluster.set_leader(P0, Some(NodeId(3)));
                cluster.set_leader((TOPIC, 3), Some(NodeId(3)));
            });
            let topic = rig.warm_topic().await;
            rig.sim.cluster(|cluster| {
                cluster.start_broker(NodeId(2));
                cluster.stop_broker(NodeId(1));
            });
            // Broker 3 stops answering about metadata, so that only the lagging one is heard.
            for _ in 0..20 {
                rig.inject(Api::Metadata, [Fault::LoseRequest]);
                rig.sim.sleep(secs(0.7)).await;
                topic.send(Message::null().partition(0)).await.unwrap();
                topic.send(Message::null().partition(3)).await.unwrap();
            }
            assert!(rig.sent_batches().iter().all(|batch| batch.node == NodeId(3)));
        },
    );
}

#[test]
fn a_topic_that_brokers_have_not_heard_of_yet_is_waited_for() {
    run(async |rig| {
        all_stale(rig, true);
        rig.sim.cluster(|cluster| cluster.create_topic("new", 1));
        let topic = rig.client.producer().build().unwrap().topic("new");
        let sending = rig.sim.spawn(async move { topic.send(Message::null()).await });
        rig.sim.sleep(secs(1.0)).await;
        rig.sim.cluster(|cluster| cluster.set_stale_metadata(NodeId(2), false));
        assert_eq!(sending.await.unwrap().offset, Some(0));
    });
}

#[test]
fn a_broker_that_moves_is_followed() {
    run(async |rig| {
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        rig.sim.cluster(|cluster| cluster.move_broker(NodeId(1), Address::new("elsewhere", 1234)));
        assert_eq!(results(enqueue(&topic, 1..3).await).await, stored_at(1..3));
        assert_eq!(values(&take(&mut consumer, 3).await), numbers(0..3));
    });
}

#[test]
fn when_every_broker_is_replaced_the_bootstrap_list_finds_the_new_ones() {
    run(async |rig| {
        let client = rig.sim.connect("broker-1,spare").await.unwrap();
        let topic = client.producer().build().unwrap().topic(TOPIC);
        topic.send(Message::null()).await.unwrap();
        for (node, host) in [(1, "new-1"), (2, "spare"), (3, "new-3")] {
            rig.sim.cluster(|cluster| cluster.move_broker(NodeId(node), Address::new(host, 9092)));
        }
        assert!(rig.timed(topic.send(Message::null().partition(2))).await.1 < secs(2.0));
    });
}

#[test]
fn another_cluster_at_the_same_address_stops_the_client() {
    run(async |rig| {
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        take(&mut consumer, 1).await;
        rig.sim.cluster(|cluster| {
            cluster.set_id("other");
            cluster.stop_broker(NodeId(1));
        });
        let error = consumer.next_records().await.unwrap_err();
        assert!(matches!(&error, Error::ClusterChanged { found, .. } if &**found == "other"), "{error}");
        assert_eq!(rig.events().pop(), Some(ClientEvent::Fatal(error)));
        assert!(topic.send(Message::null()).await.is_err());
    });
}

#[test]
fn a_frozen_broker_holds_up_no_discovery() {
    for node in [1, 2, 3] {
        run(async |rig| {
            rig.sim.cluster(|cluster| cluster.freeze_broker(NodeId(node)));
            let (_, took) = rig
                .timed(async {
                    rig.warm_topic().await;
                    assert_eq!(rig.client.watermarks(P0).await.unwrap().high, 1);
                    assert_eq!(rig.client.list_topics().await.unwrap().len(), 1);
                })
                .await;
            assert!(took < secs(2.0), "{took:?}");
        });
    }
}

#[test]
fn an_offset_query_follows_the_leader() {
    run(async |rig| {
        let _watching = rig.warm_topic().await;
        rig.sim.cluster(|cluster| cluster.set_leader(P0, Some(NodeId(2))));
        assert_eq!(rig.client.watermarks(P0).await.unwrap().high, 1);
    });
}

#[test]
fn a_deleted_topic_fails_its_producer_and_consumer_by_name() {
    run(async |rig| {
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        take(&mut consumer, 1).await;
        rig.sim.cluster(|cluster| cluster.delete_topic(TOPIC));
        let (failure, took) = rig.timed(topic.send(Message::null())).await;
        assert_says(failure.unwrap_err(), &["\"t\" does not exist"]);
        assert!(took < secs(5.0));
        assert_says(consumer.next_records().await.unwrap_err(), &["\"t\" does not exist"]);
        let before = rig.served(Api::Metadata);
        rig.sim.sleep(secs(50.0)).await;
        assert!(rig.served(Api::Metadata) - before <= 1, "nothing is waiting, so nothing is asked");
    });
}

#[test]
fn a_topic_made_again_with_lower_epochs_is_followed_by_policy() {
    run(async |rig| {
        rig.sim.cluster(|cluster| [2, 3, 1].map(|node| cluster.set_leader(P0, Some(NodeId(node)))));
        rig.append(P0, 0..3);
        let mut consumer =
            rig.client.consumer().out_of_range(OutOfRange::Earliest).assign([P0]).await.unwrap();
        take(&mut consumer, 3).await;
        rig.sim.cluster(|cluster| {
            cluster.delete_topic(TOPIC);
            cluster.create_topic(TOPIC, 1);
        });
        rig.append(P0, 10..15);
        assert_eq!(values(&take(&mut consumer, 5).await), numbers(10..15));
        assert!(matches!(
            rig.events().pop(),
            Some(ClientEvent::PositionReset { reason: PartitionProblem::Recreated, .. })
        ));
    });
}

#[test]
fn partitions_added_later_are_read_from_their_beginning_and_can_be_sent_to() {
    run(async |rig| {
        let (topic, mut consumer) = (
            rig.warm_topic().await,
            rig.client.consumer().start(Start::End).assign_all(TOPIC).await.unwrap(),
        );
        rig.sim.cluster(|cluster| cluster.grow_topic(TOPIC, 5));
        rig.append((TOPIC, 3), 0..2);
        topic.send(Message::new("2").partition(3)).await.unwrap();
        assert_eq!(values(&take(&mut consumer, 3).await), numbers(0..3));
        assert_eq!(consumer.assignment().len(), 5);
    });
}

#[test]
fn a_forbidden_topic_fails_at_once() {
    run(async |rig| {
        rig.inject(Api::Metadata, vec![Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED); 9]);
        let (assigned, took) = rig.timed(rig.client.consumer().assign([P0])).await;
        assert_eq!(assigned.unwrap_err().code(), Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED));
        assert!(took < secs(0.1));
    });
}

#[test]
fn an_idle_client_asks_only_as_often_as_its_metadata_ages() {
    run(async |rig| {
        let _handles = (rig.warm_topic().await, rig.consumer().await);
        rig.sim.sleep(secs(1.0)).await;
        let before = (rig.served(Api::Metadata), rig.served(Api::Fetch));
        rig.sim.sleep(secs(610.0)).await;
        assert_eq!(rig.served(Api::Metadata) - before.0, 10);
        assert!(rig.served(Api::Fetch) - before.1 <= 1222);
    });
}

#[test]
fn nothing_is_written_to_an_address_that_another_cluster_has_taken() {
    run(async |rig| {
        let topic = rig.client.producer().build().unwrap().topic(TOPIC);
        topic.send(Message::null().partition(1)).await.unwrap();
        rig.sim.cluster(|cluster| cluster.set_id("other"));
        assert_says(
            topic.send(Message::null().partition(0)).await.unwrap_err(),
            &["not stored", "\"other\""],
        );
        assert!(rig.log().is_empty());
    });
}

#[test]
fn a_broker_that_answers_with_nothing_is_not_hammered_and_others_are_asked() {
    run(async |rig| {
        let empty = Fault::garble(|answer| {
            let id = i32::from_be_bytes(answer[4..8].try_into().unwrap());
            *answer = encode_response::<MetadataRequest>(&Default::default(), 13, id).concat();
        });
        rig.inject(Api::Metadata, vec![empty; 12]);
        assert!(rig.timed(rig.warm_topic()).await.1 > secs(1.0));
        let asked = rig.sim.cluster(|cluster| cluster.recorded::<MetadataRequest>());
        assert!([1, 2, 3].iter().all(|node| asked.iter().any(|(asked, ..)| asked.0 == *node)));
    });
}

#[test]
fn the_wait_for_a_topic_does_not_use_up_an_operations_time() {
    run_with(
        |config| config.wait_for_topics(secs(600.0)),
        async |rig| {
            let ends = rig.client.watermarks(("late", 0));
            rig.sim.sleep(secs(120.0)).await;
            rig.sim.cluster(|cluster| cluster.create_topic("late", 1));
            assert_eq!(ends.await.unwrap().high, 0);
        },
    );
}

#[test]
fn a_lost_leadership_does_not_make_a_later_pause_fatal_to_a_busy_connection() {
    run_with(
        |config| config.metadata_max_age(secs(0.1)),
        async |rig| {
            rig.sim.cluster(|cluster| cluster.set_leader(P1, Some(NodeId(1))));
            let topic = rig
                .client
                .producer()
                .acks(kafka_sansio::Acks::Leader)
                .batch_records(1)
                .build()
                .unwrap()
                .topic(TOPIC);
            let tickets = enqueue(&topic, 0..1500).await;
            rig.sim.sleep(secs(0.05)).await;
            rig.sim.cluster(|cluster| cluster.set_leader(P1, Some(NodeId(2))));
            rig.sim.sleep(secs(0.3)).await;
            rig.inject(Api::Produce, [Fault::Delay(secs(2.0))]);
            assert_eq!(results(tickets).await, stored_at(0..1500));
        },
    );
}

#[test]
fn one_lost_control_connection_does_not_keep_metadata_being_asked_for() {
    run(async |rig| {
        let mut consumer = rig.client.consumer().assign_all(TOPIC).await.unwrap();
        drain(&mut consumer, 3).await;
        rig.inject(Api::Metadata, [Fault::LoseReply]);
        rig.client.list_topics().await.unwrap();
        rig.sim.sleep(secs(5.0)).await;
        let before = rig.served(Api::Metadata);
        rig.sim.sleep(secs(30.0)).await;
        assert_eq!(rig.served(Api::Metadata), before);
    });
}

#[test]
fn a_call_whose_topic_vanishes_while_its_request_hangs_ends_by_its_deadline() {
    let configure =
        |config: kafka_sansio::Config| config.operation_timeout(secs(5.0)).metadata_max_age(secs(0.5));
    run_with(configure, async |rig| {
        rig.inject(Api::ListOffsets, [Fault::Hang]);
        let asking = rig.client.offsets_for_times([(P0, 0)]);
        rig.sim.sleep(secs(0.4)).await;
        rig.inject(Api::Metadata, vec![Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED); 1000]);
        let (failed, took) = rig.timed(asking).await;
        assert!(failed.is_err() && took < secs(6.0));
    });
}
