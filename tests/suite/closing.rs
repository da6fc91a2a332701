//! Flushing, closing, dropping and cancelling.

use kafka_sansio::sim::{Api, Fault, Simulation};
use kafka_sansio::{Error, ErrorCode, Message, Outcome};

use crate::rig::*;

const REFUSAL: Fault = Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED);

#[test]
fn a_flush_does_not_wait_for_records_queued_after_it() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_leader(P1, None));
        let topic = rig.warm_topic().await;
        enqueue(&topic, 1..5).await;
        let flushed = topic.producer().flush();
        topic.enqueue(Message::null().partition(1)).await.unwrap();
        rig.sim.timeout(secs(1.0), flushed).await.unwrap().unwrap();
        assert_eq!(rig.log(), numbers(0..5));
    });
}

#[test]
fn a_failure_reaches_every_waiting_flush_and_outlives_a_cancelled_one() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.inject(Api::Produce, [REFUSAL, REFUSAL]);
        enqueue(&topic, 1..2).await;
        for flushed in [topic.producer().flush(), topic.producer().flush()] {
            assert_eq!(flushed.await.unwrap_err().records(), 1);
        }
        enqueue(&topic, 2..3).await;
        drop(topic.producer().flush());
        rig.sim.sleep(secs(1.0)).await;
        assert_eq!(rig.client.close().await.unwrap_err().records(), 1);
    });
}

#[test]
fn closing_the_client_reports_the_failures_of_a_dropped_producer() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.inject(Api::Produce, [REFUSAL]);
        enqueue(&topic, 1..3).await;
        drop(topic);
        rig.sim.sleep(secs(1.0)).await;
        assert_eq!(rig.log(), numbers([0, 2]));
        assert_says(
            rig.client.close().await.unwrap_err(),
            &["1 record(s) failed", "was not stored", "not authorised"],
        );
        assert!(rig.sim.losses().is_empty());
        rig.client.close().await.expect("closing again does nothing");
    });
}

#[test]
fn closing_with_the_cluster_down_ends_everything_by_one_deadline() {
    run(async |rig| {
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        rig.sim.cluster(|cluster| cluster.brokers().into_iter().for_each(|node| cluster.freeze_broker(node)));
        let (tickets, listed) = (enqueue(&topic, 1..9).await, rig.client.list_topics());
        let (closed, took) = rig.timed(rig.client.close()).await;
        assert_eq!((closed.unwrap_err().records(), took), (8, secs(30.0)));
        assert_eq!(results(tickets).await[4..6], [Err(Outcome::Unknown), Err(Outcome::NotStored)]);
        assert_eq!(listed.await.unwrap_err(), Error::Closed);
        assert!(consumer.next_records().await.unwrap().is_none());
        assert_eq!(topic.enqueue(Message::null()).await.unwrap_err(), Error::Closed);
        assert_eq!(rig.client.producer().build().unwrap_err(), Error::Closed);
        assert_eq!(rig.client.consumer().assign([P0]).await.unwrap_err(), Error::Closed);
        rig.sim.sleep(secs(0.001)).await;
        assert_eq!(rig.sim.connections(), 0);
    });
}

#[test]
fn closing_frees_a_sender_that_waits_for_room() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_leader(P0, None));
        let producer = rig.client.producer().buffer_bytes(1).build().unwrap();
        let topic = producer.topic(TOPIC);
        let sending = rig.sim.spawn(async move {
            topic.enqueue_all(std::iter::repeat(Message::new(&[0; 999]).partition(0))).await
        });
        rig.sim.sleep(secs(1.0)).await;
        let closed = producer.close();
        assert_eq!(rig.sim.timeout(secs(1.0), sending).await, Some(Err(Error::Closed)));
        assert_says(closed.await.unwrap_err(), &["timed out", "a leader for partition 0"]);
    });
}

#[test]
fn dropping_every_handle_still_sends_then_stops_and_is_not_silent_about_losses() {
    Simulation::new(1).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.create_topic(TOPIC, 2);
            cluster.set_leader(P1, None);
        });
        let topic = sim
            .connect(sim.config())
            .await
            .unwrap()
            .producer()
            .linger(secs(100.0))
            .build()
            .unwrap()
            .topic(TOPIC);
        topic.enqueue_all([0, 1, 1].map(|partition| Message::null().partition(partition))).await.unwrap();
        drop(topic);
        sim.sleep(secs(1.0)).await;
        assert_eq!(sim.cluster(|cluster| cluster.records(P0).len()), 1);
        sim.sleep(secs(120.0)).await;
        assert_eq!(sim.connections(), 0);
        assert_says(sim.losses().concat(), &["2 record(s) failed"]);
    });
}

#[test]
fn a_driver_that_is_dropped_answers_every_waiter_and_counts_what_it_strands() {
    let (sim, topic, mut ticket, mut consumer) = Simulation::new(1).run(async |sim| {
        sim.cluster(|cluster| cluster.create_topic(TOPIC, 1));
        let client = sim.connect(sim.config()).await.unwrap();
        let topic = client.producer().linger(secs(100.0)).build().unwrap().topic(TOPIC);
        let ticket = enqueue(&topic, 0..3).await.remove(0);
        (sim, topic, ticket, client.consumer().assign([P0]).await.unwrap())
    });
    assert_says(sim.losses().concat(), &["3 record(s) failed", "was not stored"]);
    assert_eq!(ticket.try_result().unwrap().unwrap_err().error(), &Error::Closed);
    assert_eq!(topic.try_enqueue(&Message::null()).unwrap_err(), Error::Closed);
    assert_eq!(topic.producer().close().try_take().unwrap().unwrap_err().error(), &Error::Closed);
    assert_eq!(consumer.try_next().unwrap_err(), Error::Closed);
}

#[test]
fn futures_dropped_at_any_moment_break_no_frame_and_lose_no_record() {
    run(async |rig| {
        rig.sim.network(|network| network.largest_transfer = 1);
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        let mut read = Vec::new();
        for number in 1..60 {
            let patience = secs(0.00002 * number as f64);
            rig.sim.timeout(patience, topic.send(Message::new(number.to_string()).partition(0))).await;
            if let Some(records) = rig.sim.timeout(patience / 3, consumer.next_records()).await {
                read.extend(records.unwrap().unwrap().into_owned());
            }
        }
        read.extend(take(&mut consumer, 60 - read.len()).await);
        assert_eq!(values(&read), numbers(0..60));
    });
}

#[test]
fn a_closed_or_dropped_consumer_frees_its_sessions_and_connections() {
    run(async |rig| {
        let (mut closed, mut dropped) = (rig.consumer().await, rig.consumer().await);
        drain(&mut closed, 1).await;
        drain(&mut dropped, 1).await;
        let before = rig.sim.connections();
        assert_eq!(rig.sim.cluster(|cluster| cluster.fetch_sessions()), 2);
        drop(dropped);
        assert!(rig.timed(closed.close()).await.1 < secs(0.01));
        rig.sim.sleep(secs(0.01)).await;
        assert_eq!(
            (rig.sim.cluster(|cluster| cluster.fetch_sessions()), rig.sim.connections()),
            (0, before - 2)
        );
        assert!(closed.next().await.unwrap().is_none());
    });
}

#[test]
fn a_failure_is_heard_once_however_many_flushes_are_cancelled_before_or_after_their_answer() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        for number in 0..40 {
            rig.inject(Api::Produce, [REFUSAL]);
            enqueue(&topic, [number]).await;
            let flushed = topic.producer().flush();
            rig.sim.sleep(secs(0.1 * (number % 2) as f64)).await;
            drop(flushed);
        }
        let error = topic.producer().flush().await.unwrap_err();
        let failed: Vec<_> =
            error.undelivered().flat_map(|batch| batch.records().clone().into_owned()).collect();
        assert_eq!((error.records(), values(&failed)), (40, numbers(0..40)));
        rig.client.close().await.unwrap();
        assert!(rig.sim.losses().is_empty());
    });
}

#[test]
fn closing_does_not_wait_for_a_request_that_nobody_needs() {
    run(async |rig| {
        rig.inject(Api::InitProducerId, [Fault::Hang]);
        let topic = rig.client.producer().delivery_timeout(secs(1.0)).build().unwrap().topic(TOPIC);
        assert_says(topic.send(Message::null()).await.unwrap_err(), &["a producer id"]);
        assert!(rig.timed(rig.client.close()).await.1 < secs(0.1));
    });
}
