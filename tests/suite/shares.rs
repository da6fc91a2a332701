//! Share consumers under faults.

use kafka_sansio::sim::{Api, Fault, Release, ShareState};
use kafka_sansio::{ClientEvent, ConfigResource, ErrorCode, NodeId, ShareBatch, ShareConsumer};

use crate::rig::*;
use crate::scenarios::shares::deliveries;

/// Each partition, on a broker of its own, has two records.
async fn consumer(rig: &Rig) -> ShareConsumer {
    (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..2));
    let earliest = [("share.auto.offset.reset", "earliest")];
    rig.client.admin().set_configs(ConfigResource::Group(GROUP.into()), earliest).await.unwrap();
    rig.client.share_consumer(GROUP).subscribe([TOPIC]).await.unwrap()
}

fn states(rig: &Rig) -> [(ShareState, u16); 3] {
    rig.sim.cluster(|cluster| [0, 1, 2].map(|partition| cluster.share_state(GROUP, (TOPIC, partition), 0)))
}

#[test]
fn nothing_is_locked_at_any_broker_but_what_was_asked_for() {
    run(async |rig| {
        let mut consumer = consumer(rig).await;
        rig.sim.sleep(secs(100.0)).await;
        assert_eq!(rig.served(Api::ShareFetch), 0);
        for _ in 0..3 {
            let batch = consumer.next().await.unwrap().unwrap();
            rig.sim.sleep(secs(20.0)).await;
            batch.accept_all();
            rig.sim.sleep(secs(100.0)).await;
        }
        assert_eq!(states(rig), [(ShareState::Accepted, 1); 3]);
        assert!(rig.sim.timeout(secs(1.0), consumer.next()).await.is_none());
        rig.sim.sleep(secs(1.0)).await;
        let served = rig.served(Api::ShareFetch);
        rig.sim.sleep(secs(100.0)).await;
        assert_eq!(rig.served(Api::ShareFetch), served);
    });
}

#[test]
fn answers_that_are_lost_are_reported_once_and_their_records_come_again() {
    run(async |rig| {
        let mut consumer = consumer(rig).await;
        rig.inject(Api::ShareAcknowledge, [Fault::LoseRequest]);
        consumer.next().await.unwrap().unwrap().accept_all();
        assert_says(consumer.flush().await.unwrap_err(), &["2 record(s)", "connection"]);
        assert!(rig.events().iter().any(|event| matches!(event, ClientEvent::CommitFailed(_))));
        let mut seen = Vec::new();
        while seen.len() < 6 {
            let batch = consumer.next().await.unwrap().unwrap();
            seen.extend(deliveries(&batch).into_iter().map(|(_, count)| count));
            batch.accept_all();
        }
        consumer.close().await.unwrap();
        assert_eq!((seen.iter().sum::<u16>(), states(rig).map(|it| it.0)), (8, [ShareState::Accepted; 3]));
    });
}

#[test]
fn a_frozen_broker_holds_up_no_other_and_a_moved_leader_is_followed() {
    run(async |rig| {
        let mut consumer = consumer(rig).await;
        for _ in 0..3 {
            consumer.next().await.unwrap().unwrap().accept_all();
        }
        consumer.flush().await.unwrap();
        rig.sim.cluster(|cluster| {
            cluster.set_election_delay(secs(100.0));
            cluster.freeze_broker(NodeId(3));
            cluster.set_leader(P0, Some(NodeId(2)));
        });
        assert!(rig.sim.timeout(secs(3.0), consumer.next()).await.is_none());
        rig.append(P0, 2..3);
        let (batch, took) = rig.timed(consumer.next()).await;
        assert_eq!((deliveries(&batch.unwrap().unwrap()), took < secs(1.0)), (vec![(2, 1)], true));
    });
}

#[test]
fn a_broker_without_share_groups_is_an_error_that_says_so() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_release(Release::V3_9));
        assert_says(consumer(rig).await.next().await.unwrap_err(), &["share groups need Kafka 4.1"]);
    });
}

#[test]
fn answers_that_come_after_the_member_has_failed_are_not_vouched_for() {
    run(async |rig| {
        let mut consumer = consumer(rig).await;
        let batch = consumer.next().await.unwrap().unwrap();
        rig.inject(
            Api::ShareGroupHeartbeat,
            [Fault::Refuse(ErrorCode::GROUP_AUTHORIZATION_FAILED), Fault::Hang],
        );
        rig.sim.sleep(secs(1.5)).await;
        batch.accept_all();
        assert_says(consumer.flush().await.unwrap_err(), &["GROUP_AUTHORIZATION_FAILED"]);
        assert_says(consumer.close().await.unwrap_err(), &["GROUP_AUTHORIZATION_FAILED"]);
    });
}

#[test]
fn a_corrupt_batch_is_released_by_itself() {
    run(async |rig| {
        let mut consumer = consumer(rig).await;
        let mut bad = rig.sim.cluster(|cluster| cluster.raw_batches(P0)).remove(0);
        bad[67] ^= 1;
        rig.sim.cluster(|cluster| cluster.append_raw(P0, &bad, 2));
        rig.append(P0, 4..6);
        let mut faults = Vec::new();
        while let Some(next) = rig.sim.timeout(secs(5.0), consumer.next()).await {
            next.map_or_else(|error| faults.push(error), |batch| batch.unwrap().accept_all());
        }
        assert_says(faults.remove(0), &["offset 2", "checksum", "released"]);
        let state = |offset| rig.sim.cluster(|cluster| cluster.share_state(GROUP, P0, offset));
        let (good, bad) = ((ShareState::Accepted, 1), (ShareState::Exhausted, 5));
        assert_eq!([0, 1, 2, 3, 4, 5].map(state), [good, good, bad, bad, good, good]);
    });
}

#[test]
fn a_flush_that_is_dropped_leaves_its_failure_for_the_next() {
    run(async |rig| {
        let mut consumer = consumer(rig).await;
        rig.inject(Api::ShareAcknowledge, [Fault::LoseRequest]);
        consumer.next().await.unwrap().unwrap().accept_all();
        let unread = consumer.flush();
        rig.sim.sleep(secs(5.0)).await;
        drop(unread);
        assert_says(consumer.flush().await.unwrap_err(), &["2 record(s)"]);
        consumer.flush().await.unwrap();
    });
}

#[test]
fn a_renewal_that_the_broker_is_too_old_for_costs_no_lock() {
    run(async |rig| {
        rig.sim.cluster(|cluster| {
            [Api::ShareFetch, Api::ShareAcknowledge].map(|api| cluster.cap_version(api, 1))
        });
        let mut consumer = consumer(rig).await;
        let batch = consumer.next().await.unwrap().unwrap();
        assert_says(batch.renew().await.unwrap_err(), &["needs Kafka 4.2"]);
        batch.accept_all();
        consumer.flush().await.unwrap();
    });
}

#[test]
fn a_refusal_that_lasts_is_told_and_the_consumer_goes_on() {
    for (api, code) in [
        (Api::ShareFetch, ErrorCode::SHARE_SESSION_LIMIT_REACHED),
        (Api::ShareGroupHeartbeat, ErrorCode::COORDINATOR_NOT_AVAILABLE),
        (Api::FindCoordinator, ErrorCode::COORDINATOR_NOT_AVAILABLE),
    ] {
        run(async |rig| {
            rig.inject(api, std::iter::repeat_n(Fault::Refuse(code), 2000));
            let mut consumer = consumer(rig).await;
            let error = rig.sim.timeout(secs(70.0), consumer.next()).await.unwrap().unwrap_err();
            assert_eq!(error.code(), Some(code));
            rig.sim.cluster(|cluster| cluster.clear_faults());
            assert_eq!(consumer.next().await.unwrap().unwrap().len(), 2);
        });
    }
}

#[test]
#[cfg(feature = "lz4")]
fn a_sound_batch_that_it_has_no_room_for_ends_the_consumer_and_is_kept_for_others() {
    run(async |rig| {
        let topic =
            rig.client.producer().compression(kafka_sansio::Compression::Lz4).build().unwrap().topic(TOPIC);
        topic.send(kafka_sansio::Message::new(vec![0; 9000]).partition(0)).await.unwrap();
        let group = ConfigResource::Group(GROUP.into());
        rig.client.admin().set_configs(group, [("share.auto.offset.reset", "earliest")]).await.unwrap();
        let mut consumer =
            rig.client.share_consumer(GROUP).max_inflated_bytes(1000).subscribe([TOPIC]).await.unwrap();
        for _ in 0..10 {
            assert_says(consumer.next().await.unwrap_err(), &["max_inflated_bytes"]);
            rig.sim.sleep(secs(1.0)).await;
        }
        assert_eq!(states(rig)[0], (ShareState::Open, 1));
    });
}

#[test]
fn a_late_first_fetch_that_replaces_the_session_leaves_no_partition_unread() {
    run_with(
        |config| config.request_timeout(secs(1.0)).metadata_max_age(secs(0.5)),
        async |rig| {
            let mut consumer = consumer(rig).await;
            rig.inject(Api::ShareFetch, [Fault::Delay(secs(10.0))]);
            assert!(rig.sim.timeout(secs(0.5), consumer.next()).await.is_none());
            rig.sim.cluster(|cluster| cluster.set_leader(P1, Some(NodeId(1))));
            rig.sim.sleep(secs(3.0)).await;
            let mut held = Vec::new();
            while held.iter().map(ShareBatch::len).sum::<usize>() < 6 {
                held.push(consumer.next().await.unwrap().unwrap());
            }
            rig.sim.sleep(secs(10.0)).await;
            rig.append(P1, 2..3);
            let reading =
                async { while !deliveries(&consumer.next().await.unwrap().unwrap()).contains(&(2, 1)) {} };
            assert!(rig.sim.timeout(secs(5.0), reading).await.is_some());
        },
    );
}
