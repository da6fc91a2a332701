//! Order and exactly-once storage through retries.

use kafka_sansio::sim::{Api, Fault, Release};
use kafka_sansio::{Acks, ErrorCode, Message, NodeId, Outcome};

use crate::rig::*;

#[test]
fn batches_carry_a_producer_id_by_default_and_five_are_in_flight() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.sim.network(|network| network.latency = secs(0.1)..=secs(0.1));
        let (results, took) = rig.timed(results(enqueue(&topic, 1..11).await)).await;
        assert_eq!(results, stored_at(1..11));
        assert!((secs(0.4)..secs(0.45)).contains(&took), "two round trips, not {took:?}");
        let sent = rig.sent_batches();
        assert!(sent.iter().all(|batch| batch.producer_id >= 0));
        assert!(sent.iter().map(|batch| batch.sequence).eq(0..11));
    });
}

#[test]
fn a_retry_is_the_same_bytes_and_is_stored_once() {
    let codes = [
        ErrorCode::REQUEST_TIMED_OUT,
        ErrorCode::NOT_ENOUGH_REPLICAS_AFTER_APPEND,
        ErrorCode::NOT_LEADER_OR_FOLLOWER,
    ];
    let others = [
        Fault::LoseReply,
        Fault::LoseRequest,
        Fault::Hang,
        Fault::Delay(secs(40.0)),
        Fault::Refuse(ErrorCode::NOT_ENOUGH_REPLICAS),
    ];
    for fault in codes.map(Fault::FailAfterApplying).into_iter().chain(others) {
        run(async |rig| {
            let topic = rig.warm_topic().await;
            rig.inject(Api::Produce, [Fault::None, fault.clone()]);
            assert_eq!(results(enqueue(&topic, 1..9).await).await, stored_at(1..9), "{fault:?}");
            rig.sim.sleep(secs(60.0)).await;
            assert_eq!(rig.log(), numbers(0..9), "{fault:?}");
            let attempts: Vec<_> =
                rig.sent_batches().into_iter().filter(|batch| batch.sequence == 2).collect();
            assert!(
                attempts.len() > 1 && attempts.iter().all(|attempt| *attempt == attempts[0]),
                "{fault:?}"
            );
        });
    }
}

#[test]
fn the_first_batch_is_not_overtaken() {
    run(async |rig| {
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::NOT_LEADER_OR_FOLLOWER)]);
        let topic = rig.client.producer().batch_records(1).build().unwrap().topic(TOPIC);
        assert_eq!(results(enqueue(&topic, 0..5).await).await, stored_at(0..5));
    });
}

#[test]
fn the_first_batch_after_the_broker_forgot_is_not_overtaken() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.sim.sleep(secs(100.0)).await;
        rig.sim.cluster(|cluster| cluster.forget_producers(P0));
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::NOT_ENOUGH_REPLICAS)]);
        assert_eq!(results(enqueue(&topic, 1..5).await).await, stored_at(1..5));
    });
}

#[test]
fn order_holds_across_a_leader_move_with_answers_outstanding() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.inject(Api::Produce, [Fault::Delay(secs(0.3))]);
        let mut tickets = enqueue(&topic, 1..4).await;
        rig.sim.sleep(secs(0.01)).await;
        rig.sim.cluster(|cluster| cluster.set_leader(P0, Some(NodeId(3))));
        // An error on another partition makes the client learn of the move early.
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::NOT_LEADER_OR_FOLLOWER)]);
        topic.send(Message::null().partition(1)).await.unwrap();
        tickets.extend(enqueue(&topic, 4..8).await);
        assert_eq!(results(tickets).await, stored_at(1..8));
    });
}

#[test]
fn sending_resumes_within_a_second_of_the_election() {
    for frozen in [false, true] {
        run(async |rig| {
            rig.sim.cluster(|cluster| {
                cluster.set_election_delay(secs(9.0));
                cluster.set_replication_delay(secs(0.005));
            });
            let topic = rig.warm_topic().await;
            let tickets = enqueue(&topic, 1..20).await;
            rig.sim.sleep(secs(0.008)).await;
            rig.sim.cluster(|cluster| {
                if frozen { cluster.freeze_broker(NodeId(1)) } else { cluster.stop_broker(NodeId(1)) }
            });
            let (results, took) = rig.timed(results(tickets)).await;
            assert_eq!(results, stored_at(1..20));
            assert!((secs(9.0)..secs(10.0)).contains(&took), "{took:?}");
            rig.sim.cluster(|cluster| cluster.start_broker(NodeId(1)));
            rig.sim.sleep(secs(1.0)).await;
            assert_eq!(rig.log(), numbers(0..20));
        });
    }
}

#[test]
fn giving_up_on_an_uncertain_batch_says_unknown_and_changes_the_epoch() {
    run(async |rig| {
        let topic = rig.client.producer().delivery_timeout(secs(2.0)).build().unwrap().topic(TOPIC);
        rig.inject(Api::Produce, [Fault::FailAfterApplying(ErrorCode::REQUEST_TIMED_OUT)]);
        rig.inject(Api::Produce, vec![Fault::Refuse(ErrorCode::NOT_ENOUGH_REPLICAS); 100]);
        let (failure, took) = rig.timed(topic.send(Message::new("0").partition(0))).await;
        let failure = failure.unwrap_err();
        assert_eq!(failure.outcome(), Outcome::Unknown, "later refusals do not make it certain");
        assert_says(&failure, &["timed out", "NOT_ENOUGH_REPLICAS"]);
        assert!(took < secs(2.1));
        rig.sim.cluster(|cluster| cluster.clear_faults());
        assert_eq!(results(enqueue(&topic, 1..2).await).await, stored_at(1..2));
        assert_eq!(rig.log(), numbers(0..2));
        assert_eq!(rig.sent_batches().pop().map(|batch| (batch.epoch, batch.sequence)), Some((1, 0)));
    });
}

#[test]
fn batches_behind_a_refused_one_are_renumbered_and_stored() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED)]);
        let results = results(enqueue(&topic, 1..8).await).await;
        assert_eq!((results[0], &results[1..]), (Err(Outcome::NotStored), &*stored_at(1..7)));
    });
}

#[test]
fn a_broker_that_forgot_the_producer_gets_a_new_epoch() {
    for code in [ErrorCode::UNKNOWN_PRODUCER_ID, ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER] {
        run(async |rig| {
            let topic = rig.warm_topic().await;
            topic.send(Message::null().partition(1)).await.unwrap();
            rig.inject(Api::Produce, [Fault::Refuse(code)]);
            assert_eq!(results(enqueue(&topic, 1..8).await).await, stored_at(1..8));
            assert_eq!(
                topic.send(Message::null().partition(1)).await.unwrap().offset,
                Some(1),
                "an idle partition goes on"
            );
        });
    }
}

#[test]
fn an_old_broker_that_forgot_the_producer_gets_a_new_epoch() {
    run(async |rig| {
        rig.sim.cluster(|cluster| {
            cluster.set_release(Release::V2_1);
            cluster.brokers().into_iter().for_each(|node| cluster.stop_broker(node));
            cluster.brokers().into_iter().for_each(|node| cluster.start_broker(node));
        });
        let topic = rig.warm_topic().await;
        rig.sim.cluster(|cluster| cluster.forget_producers(P0));
        assert_eq!(results(enqueue(&topic, 1..8).await).await, stored_at(1..8));
    });
}

#[test]
fn a_restarted_broker_that_knows_only_the_last_batch_gets_no_duplicate() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_election_delay(secs(9.0)));
        let topic = rig.warm_topic().await;
        rig.sim.network(|network| network.latency = secs(0.1)..=secs(0.1));
        rig.inject(Api::Produce, vec![Fault::FailAfterApplying(ErrorCode::REQUEST_TIMED_OUT); 3]);
        let tickets = enqueue(&topic, 1..4).await;
        rig.sim.sleep(secs(0.15)).await;
        rig.sim.cluster(|cluster| {
            cluster.stop_broker(NodeId(1));
            cluster.start_broker(NodeId(1));
        });
        assert_eq!(results(tickets).await, [Err(Outcome::Unknown), Err(Outcome::Unknown), Ok(Some(3))]);
        assert_eq!(results(enqueue(&topic, 4..6).await).await, stored_at(4..6));
        assert_eq!(rig.log(), numbers(0..6));
    });
}

#[test]
fn a_batch_that_a_forgetful_new_leader_took_out_of_turn_does_not_vouch_for_the_one_before() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.sim.network(|network| network.latency = secs(0.1)..=secs(0.1));
        rig.sim.cluster(|cluster| cluster.elect_uncleanly(P0, NodeId(1), 0));
        let unsure = ErrorCode::NOT_LEADER_OR_FOLLOWER;
        rig.inject(Api::Produce, [Fault::Refuse(unsure), Fault::FailAfterApplying(unsure)]);
        let tickets = enqueue(&topic, 1..3).await;
        rig.sim.sleep(secs(0.15)).await;
        rig.sim.cluster(|cluster| cluster.set_leader(P0, Some(NodeId(2))));
        assert_eq!(
            (results(tickets).await, rig.log()),
            (vec![Err(Outcome::Unknown), Ok(Some(0))], numbers([2]))
        );
    });
}

#[test]
fn a_batch_that_a_forgetful_broker_may_have_taken_out_of_turn_is_not_renumbered() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.sim.network(|network| network.latency = secs(0.1)..=secs(0.1));
        rig.sim.cluster(|cluster| cluster.forget_producers(P0));
        let lost = Fault::FailAfterApplying(ErrorCode::REQUEST_TIMED_OUT);
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::NOT_ENOUGH_REPLICAS), lost]);
        assert_eq!(results(enqueue(&topic, 1..3).await).await, [Ok(Some(2)), Err(Outcome::Unknown)]);
        assert_eq!(rig.log(), numbers([0, 2, 1]));
    });
}

#[test]
fn an_exhausted_epoch_takes_a_new_producer_id() {
    run(async |rig| {
        // In this version, the epoch is followed only by an empty list of tags.
        let last_epoch = |bytes: &mut Vec<u8>| {
            let end = bytes.len() - 1;
            bytes[end - 2..end].copy_from_slice(&i16::MAX.to_be_bytes());
        };
        rig.inject(Api::InitProducerId, [Fault::garble(last_epoch)]);
        let topic = rig.warm_topic().await;
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::UNKNOWN_PRODUCER_ID)]);
        assert_eq!(results(enqueue(&topic, 1..4).await).await, stored_at(1..4));
        let sent = rig.sent_batches();
        let (first, last) = (&sent[0], sent.last().unwrap());
        assert_eq!((first.epoch, last.epoch, last.sequence), (i16::MAX, 0, 2));
        assert_ne!(first.producer_id, last.producer_id);
    });
}

#[test]
fn sequences_outlive_a_topic_that_vanishes_from_metadata() {
    for answers in [2, 40] {
        run_with(
            |config| config.metadata_max_age(secs(0.5)),
            async |rig| {
                let topic = rig.warm_topic().await;
                rig.inject(
                    Api::Metadata,
                    vec![Fault::Refuse(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION); answers],
                );
                rig.sim.sleep(secs(30.0)).await;
                rig.sim.cluster(|cluster| cluster.clear_faults());
                assert_eq!(results(enqueue(&topic, 1..3).await).await, stored_at(1..3));
                assert_eq!(rig.log(), numbers(0..3));
            },
        );
    }
}

#[test]
fn without_idempotence_one_batch_is_in_flight_so_retries_keep_order() {
    run(async |rig| {
        let topic = rig.client.producer().acks(Acks::Leader).batch_records(1).build().unwrap().topic(TOPIC);
        rig.inject(Api::Produce, [Fault::None, Fault::Refuse(ErrorCode::NOT_LEADER_OR_FOLLOWER)]);
        assert_eq!(results(enqueue(&topic, 0..6).await).await, stored_at(0..6));
        assert!(rig.sent_batches().iter().all(|batch| batch.producer_id == -1));
    });
}

#[test]
fn a_batch_that_expires_in_the_socket_is_not_overwritten() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_election_delay(secs(1000.0)));
        let producer = rig.client.producer().delivery_timeout(secs(1.0)).build().unwrap();
        let topic = producer.topic(TOPIC);
        topic.send(Message::new("0").partition(0)).await.unwrap();
        rig.sim.cluster(|cluster| cluster.freeze_broker(NodeId(1)));
        let failure = topic.send(Message::new(&[b'a'; 900_000]).partition(0)).await.unwrap_err();
        assert_eq!(failure.outcome(), Outcome::Unknown);
        assert!(producer.buffered_bytes() >= 900_000, "the socket's queue still holds it");
        topic.send(Message::new(&[b'b'; 900_000]).partition(1)).await.unwrap();
        rig.sim.cluster(|cluster| cluster.start_broker(NodeId(1)));
        rig.sim.sleep(secs(1.0)).await;
        assert!(rig.log()[1] == "a".repeat(900_000));
        assert_eq!(producer.buffered_bytes(), 0);
    });
}

#[test]
fn a_batch_taken_as_new_confirms_none_before_it() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        let forgetting = Fault::Delay(secs(0.2));
        rig.inject(
            Api::Produce,
            [Fault::LoseRequest, Fault::Refuse(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER), forgetting],
        );
        let tickets = enqueue(&topic, 1..3).await;
        rig.sim.sleep(secs(0.15)).await;
        rig.sim.cluster(|cluster| cluster.forget_producers(P0));
        assert_eq!(results(tickets).await, [Err(Outcome::Unknown), Ok(Some(1))]);
    });
}

#[test]
fn a_batch_that_a_later_one_has_passed_in_a_new_log_fails_and_does_not_follow_it() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_release(Release::V3_9));
        let client = rig.sim.connect(rig.sim.config()).await.unwrap();
        let topic = client.producer().batch_records(1).build().unwrap().topic(TOPIC);
        topic.send(Message::new("0").partition(0)).await.unwrap();
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::NOT_ENOUGH_REPLICAS)]);
        rig.sim.cluster(|cluster| {
            cluster.delete_topic(TOPIC);
            cluster.create_topic(TOPIC, 3);
        });
        let results = results(enqueue(&topic, 1..4).await).await;
        assert_eq!(results, [Err(Outcome::NotStored), Ok(Some(0)), Ok(Some(1))]);
        topic.send(Message::new("4").partition(0)).await.unwrap();
        assert_eq!(rig.log(), numbers(2..5));
    });
}
