//! What decides a member's partitions: assignors, racks, and the coordinator's own word.

use kafka_sansio::assignor::{Assignor, GroupView};
use kafka_sansio::sim::{Api, Fault};
use kafka_sansio::wire::consumer_group_heartbeat::ConsumerGroupHeartbeatRequest;
use kafka_sansio::{ConsumerEvent, ErrorCode, OutOfRange, TopicPartition};

use crate::groups::{Kind, change, keep_going};
use crate::rig::*;

#[test]
fn a_users_assignor_is_told_the_racks_and_is_obeyed() {
    /// A member of `rack-N` gets partition N - 1, if that has a replica there.
    struct ByRack;
    impl Assignor for ByRack {
        fn name(&self) -> &str {
            "by-rack"
        }

        fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>> {
            let shares = group.members.iter().map(|member| {
                let rack = member.rack.as_deref().unwrap();
                let index = rack[5..].parse::<usize>().unwrap() - 1;
                let is_there = group.topics[TOPIC][index].iter().any(|it| **it == *rack);
                Vec::from_iter(is_there.then(|| (TOPIC, index as i32).into()))
            });
            shares.collect()
        }
    }
    run(async |rig| {
        rig.sim.cluster(|it| {
            it.brokers().into_iter().for_each(|node| it.set_rack(node, &format!("rack-{node}")))
        });
        (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..1));
        for rack in ["rack-3", "rack-1"] {
            let builder = rig.client.consumer().group(GROUP).rack(rack).assignor(ByRack);
            keep_going(rig, builder.subscribe([TOPIC]).await.unwrap());
        }
        rig.sim.sleep(secs(20.0)).await;
        assert_eq!(rig.committed(), [Some(1), None, Some(1)]);
    });
}

#[test]
fn partitions_of_a_topic_id_that_is_not_known_yet_are_read_once_it_is() {
    run(async |rig| {
        let builder = Kind::ServerSide.builder(&rig.client).out_of_range(OutOfRange::Earliest);
        let mut consumer = builder.subscribe([TOPIC]).await.unwrap();
        change(&mut consumer).await;
        rig.inject(Api::Metadata, vec![Fault::Delay(secs(8.0)); 3]);
        rig.sim.cluster(|cluster| {
            cluster.delete_topic(TOPIC);
            cluster.create_topic(TOPIC, 3);
        });
        (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..2));
        let (records, took) = rig.timed(take(&mut consumer, 6)).await;
        assert!(records.len() == 6 && took < secs(20.0), "{took:?}");
    });
}

#[test]
fn a_fenced_member_gives_up_its_partitions_and_joins_again_at_epoch_zero() {
    run(async |rig| {
        let mut consumer = Kind::ServerSide.join(&rig.client).await;
        change(&mut consumer).await;
        rig.sim.sleep(secs(0.1)).await;
        rig.sim.cluster(|cluster| cluster.record_requests());
        rig.inject(Api::ConsumerGroupHeartbeat, [Fault::Refuse(ErrorCode::FENCED_MEMBER_EPOCH)]);
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Lost(lost) if lost.len() == 3));
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Assigned(_)));
        let next = rig.sim.cluster(|cluster| cluster.recorded::<ConsumerGroupHeartbeatRequest>()).remove(1).2;
        assert_eq!((next.member_epoch, next.topic_partitions), (0, Some(Vec::new())));
    });
}

#[test]
fn a_leader_that_leads_again_assigns_partitions_that_it_had_not_heard_of() {
    run(async |rig| {
        let first = keep_going(rig, Kind::Eager.join(&rig.client).await);
        rig.sim.sleep(secs(5.0)).await;
        rig.sim.cluster(|cluster| cluster.grow_topic(TOPIC, 4));
        (0..4).for_each(|partition| rig.append((TOPIC, partition), 0..1));
        let other = rig.sim.connect(rig.sim.config()).await.unwrap();
        keep_going(rig, Kind::Eager.join(&other).await);
        rig.sim.sleep(secs(10.0)).await;
        let committed = first.committed((0..4).map(|partition| (TOPIC, partition))).await.unwrap();
        assert!(committed.iter().all(Option::is_some), "{committed:?}");
        assert_eq!(rig.sim.cluster(|cluster| cluster.group_generation(GROUP)), 2);
    });
}

#[test]
fn a_first_member_has_a_record_within_eleven_round_trips() {
    run(async |rig| {
        rig.append(P0, 0..1);
        rig.sim.network(|network| network.latency = secs(0.01)..=secs(0.01));
        let (_, took) = rig.timed(async { take(&mut Kind::Eager.join(&rig.client).await, 1).await }).await;
        assert!(took < secs(11.5 * 0.02), "{took:?}");
    });
}
