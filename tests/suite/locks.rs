//! Locks and rosters, with a simulated service.

use kafka_sansio::engine::Branch;
use kafka_sansio::{Client, Consumer, ConsumerBuilder, ConsumerEvent, GroupProtocol, Start, TopicPartition};

use crate::groups::{change, chunk, keep_going};
use crate::rig::*;
use crate::seeded::registry::Registry;

fn builder(client: &Client, registry: &Registry) -> ConsumerBuilder {
    client.consumer().group(GROUP).locks(registry.clone()).offset_store(registry.clone())
}

async fn enrol(client: &Client, registry: &Registry) -> Consumer {
    builder(client, registry).group_protocol(GroupProtocol::Roster).subscribe([TOPIC]).await.unwrap()
}

#[test]
fn a_standby_takes_over_at_the_commit_with_a_greater_token() {
    run(async |rig| {
        let registry = Registry::new(&rig.sim, 0);
        rig.append(P0, 0..5);
        let mut first = builder(&rig.client, &registry).assign([P0]).await.unwrap();
        let records = chunk(&mut first).await;
        let mut second = builder(&rig.client, &registry).assign([P0]).await.unwrap();
        assert!(rig.sim.timeout(secs(60.0), second.next()).await.is_none() && first.mark(&records));
        first.close().await.unwrap();
        rig.append(P0, 5..8);
        let (next, took) = rig.timed(chunk(&mut second)).await;
        assert_eq!((next.iter().next().unwrap().offset(), took < secs(1.0)), (5, true));
        assert!(next.lease().fencing_token().unwrap() > records.lease().fencing_token().unwrap());
    });
}

#[test]
fn no_record_is_handed_over_after_the_deadline_though_the_engine_has_not_run() {
    run(async |rig| {
        let (registry, process) = (Registry::new(&rig.sim, 0), rig.sim.process());
        (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..5));
        let client = process.connect(process.config()).await.unwrap();
        let mut stream = builder(&client, &registry).assign_all(TOPIC).await.unwrap().into_stream();
        let first = stream.next().await.unwrap().unwrap();
        rig.sim.sleep(secs(1.0)).await;
        process.freeze(secs(30.0));
        stream.mark(&first);
        rig.sim.sleep(secs(9.0)).await;
        assert!(rig.sim.timeout(secs(1.0), stream.next()).await.is_none());

        let successor = keep_going(rig, builder(&rig.client, &registry).assign_all(TOPIC).await.unwrap());
        rig.sim.sleep(secs(40.0)).await;
        assert_eq!((successor.assignment().len(), stream.progress().assignment().len()), (3, 0));
        let state = registry.state();
        assert_eq!((state.refused_commits, state.offset(first.topic_partition())), (1, Some(5)));
    });
}

#[test]
fn a_service_that_is_down_for_less_than_the_session_costs_nothing_and_for_longer_the_partitions() {
    run(async |rig| {
        let (registry, outage) = (Registry::new(&rig.sim, 0), |seconds| rig.sim.now() + secs(seconds));
        let mut consumer = enrol(&rig.client, &registry).await;
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Assigned(all) if all.len() == 3));
        registry.state().down_until = outage(5.0);
        assert!(rig.sim.timeout(secs(30.0), change(&mut consumer)).await.is_none());
        registry.state().down_until = outage(30.0);
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Lost(all) if all.len() == 3));
        assert_eq!((registry.state().locks.len(), rig.sim.branches_reached()[&Branch::LeaseLapsed]), (3, 1));
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Assigned(all) if all.len() == 3));
    });
}

#[test]
fn a_roster_moves_only_what_it_must_and_outlives_its_leader() {
    run(async |rig| {
        let (registry, process) = (Registry::new(&rig.sim, 0), rig.sim.process());
        rig.sim.cluster(|cluster| cluster.grow_topic(TOPIC, 6));
        let mut members =
            vec![keep_going(rig, enrol(&process.connect(process.config()).await.unwrap(), &registry).await)];
        let mut shares: Vec<Vec<TopicPartition>> = Vec::new();
        for count in [3, 2] {
            rig.sim.sleep(secs(1.0)).await;
            members.push(keep_going(rig, enrol(&rig.client, &registry).await));
            rig.sim.sleep(secs(3.0)).await;
            let before = std::mem::replace(&mut shares, members.iter().map(|it| it.assignment()).collect());
            assert!(shares.iter().all(|share| share.len() == count));
            assert!(before.iter().zip(&shares).all(|(old, new)| new.iter().all(|it| old.contains(it))));
        }
        process.crash();
        rig.sim.sleep(secs(12.0)).await;
        assert!(members[1..].iter().all(|member| member.assignment().len() == 3));
    });
}

#[test]
fn what_cannot_work_with_locks_is_an_error_that_says_so() {
    run(async |rig| {
        let registry = Registry::new(&rig.sim, 0);
        let bare = rig.client.consumer().group(GROUP).group_protocol(GroupProtocol::Roster);
        assert_says(bare.build().unwrap_err(), &["locks", "Roster needs them"]);
        assert_says(
            builder(&rig.client, &registry).assign([(TOPIC, 3)]).await.unwrap_err(),
            &["does not exist"],
        );
        let mut consumer = builder(&rig.client, &registry).assign([P0]).await.unwrap();
        assert_says(consumer.assign(P1, Start::End).await.unwrap_err(), &["with locks"]);
        assert_says(consumer.subscribe([TOPIC]).await.unwrap_err(), &["by hand"]);
        registry.state().down_until = secs(1000.0);
        let mut late = builder(&rig.client, &registry).assign([P1]).await.unwrap();
        let (failed, took) = rig.timed(late.next()).await;
        assert!(took < secs(2.0));
        assert_says(failed.unwrap_err(), &["the connection broke"]);
    });
}
