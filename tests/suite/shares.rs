//! Share consumers under faults.

use kafka_sansio::sim::{Api, Fault, Release, ShareState};
use kafka_sansio::{ClientEvent, ConfigResource, ErrorCode, NodeId, ShareConsumer};

use crate::rig::*;
use crate::scenarios::shares::deliveries;

/// Each partition, on a broker of its own, has two records.
async fn consumer(rig: &Rig) -> ShareConsumer {
    (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..2));
    let earliest = [("share.auto.offset.reset", Some("earliest"))];
    rig.client.set_configs(ConfigResource::Group(GROUP.into()), earliest).await.unwrap();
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
