//! Membership under faults, for each protocol.

use kafka_sansio::assignor::{Assignor, CooperativeSticky, GroupView};
use kafka_sansio::engine::Branch;
use kafka_sansio::sim::{Api, Direction, Fault, Release};
use kafka_sansio::{
    Client, Consumer, ConsumerBuilder, ConsumerEvent, Error, ErrorCode, GroupProtocol, NodeId, Records,
    TopicPartition,
};

use crate::rig::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Eager,
    Cooperative,
    ServerSide,
}

impl Kind {
    pub fn builder(self, client: &Client) -> ConsumerBuilder {
        let builder = client.consumer().group(GROUP);
        match self {
            Self::Eager => builder,
            Self::Cooperative => builder.assignor(CooperativeSticky),
            Self::ServerSide => builder.group_protocol(GroupProtocol::Consumer),
        }
    }

    pub async fn join(self, client: &Client) -> Consumer {
        self.builder(client).subscribe([TOPIC]).await.unwrap()
    }

    fn heartbeat(self) -> Api {
        if self == Self::ServerSide { Api::ConsumerGroupHeartbeat } else { Api::Heartbeat }
    }
}

pub fn for_each_kind(test: impl AsyncFn(&Rig, Kind)) {
    for kind in [Kind::Eager, Kind::Cooperative, Kind::ServerSide] {
        run_with(|config| config.metadata_max_age(secs(2.0)), async |rig| test(rig, kind).await);
    }
}

pub async fn chunk(consumer: &mut Consumer) -> Records {
    consumer.next_records().await.unwrap().unwrap()
}

/// The next event that is neither records nor an end.
pub async fn change(consumer: &mut Consumer) -> ConsumerEvent {
    loop {
        match consumer.next().await.unwrap().unwrap() {
            ConsumerEvent::Records(_) | ConsumerEvent::End { .. } => {}
            event => return event,
        }
    }
}

async fn until_it_has(count: usize, consumer: &mut Consumer) {
    while !matches!(change(consumer).await, ConsumerEvent::Assigned(_))
        || consumer.assignment().len() != count
    {}
}

/// Keeps a member going in the background, marking all that it gets.
pub fn keep_going(rig: &Rig, mut consumer: Consumer) -> kafka_sansio::Progress {
    let progress = consumer.progress();
    rig.sim.spawn(async move {
        while let Ok(Some(records)) = consumer.next_records().await {
            consumer.mark(&records);
        }
    });
    progress
}

/// A member that has every partition, and a chunk of each in hand.
async fn holding_chunks(rig: &Rig, builder: ConsumerBuilder) -> (Consumer, Vec<Records>) {
    (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..5));
    let (mut consumer, mut chunks) = (builder.subscribe([TOPIC]).await.unwrap(), Vec::new());
    while chunks.len() < 3 {
        chunks.push(chunk(&mut consumer).await);
    }
    (consumer, chunks)
}

#[test]
fn a_held_revocation_keeps_the_session_and_its_marks_are_committed_before_the_handover() {
    for_each_kind(async |rig, kind| {
        let (mut first, chunks) = holding_chunks(rig, kind.builder(&rig.client).commit_interval(None)).await;
        let second = keep_going(rig, kind.join(&rig.client).await);
        let ConsumerEvent::Revoking(revocation) = change(&mut first).await else { panic!() };
        assert_eq!(revocation.partitions().len(), if kind == Kind::Eager { 3 } else { 1 });
        rig.sim.sleep(secs(100.0)).await;
        assert!(second.assignment().is_empty() && chunks.iter().all(|records| first.mark(records)));
        let revoked = chunks
            .iter()
            .find(|records| revocation.partitions().contains(records.topic_partition()))
            .unwrap();
        revocation.finish().await.unwrap();
        rig.sim.sleep(secs(3.0)).await;
        assert!(!second.assignment().is_empty() && second.unmarked().is_empty() && !first.mark(revoked));
        assert!(
            second.lag().await.unwrap().iter().all(|lag| (lag.position, lag.committed) == (Some(5), Some(5)))
        );
    });
}

#[test]
fn a_killed_members_partitions_resume_within_fifteen_seconds_at_what_it_had_not_marked() {
    for kind in [Kind::Eager, Kind::Cooperative] {
        run(async |rig| {
            let process = rig.sim.process();
            let (doomed, chunks) =
                holding_chunks(rig, kind.builder(&process.connect(process.config()).await.unwrap())).await;
            doomed.mark(&chunks[0]);
            rig.sim.sleep(secs(6.0)).await;
            process.crash();
            let (read, took) = rig.timed(take(&mut kind.join(&rig.client).await, 10)).await;
            assert!(
                took < secs(12.0)
                    && read.iter().all(|record| record.topic_partition() != chunks[0].topic_partition())
            );
        });
    }
}

#[test]
fn a_member_that_is_cut_off_stops_before_another_starts_and_cannot_commit_afterwards() {
    for_each_kind(async |rig, kind| {
        let (mut consumer, chunks) = holding_chunks(rig, kind.builder(&rig.client)).await;
        rig.sim.cut(NodeId(1), Some(Direction::Both));
        consumer.mark(&chunks[0]);
        let (lost, took) = rig.timed(change(&mut consumer)).await;
        assert!(matches!(lost, ConsumerEvent::Lost(lost) if lost.len() == 3) && took <= secs(10.0));
        assert!(
            consumer.assignment().is_empty() && rig.sim.cluster(|cluster| cluster.group_members(GROUP)) == 1
        );
        rig.sim.sleep(secs(50.0)).await;
        rig.sim.cut(NodeId(1), None);
        assert_eq!(take(&mut consumer, 15).await.len(), 15);
        assert!(!consumer.mark(&chunks[1]) && rig.sim.cluster(|cluster| cluster.commits().is_empty()));
    });
}

#[test]
fn a_coordinator_that_takes_longer_than_the_session_to_move_costs_no_repeat() {
    for_each_kind(async |rig, kind| {
        for lose in [kafka_sansio::sim::Cluster::stop_broker, kafka_sansio::sim::Cluster::freeze_broker] {
            let (mut consumer, chunks) = holding_chunks(rig, kind.builder(&rig.client)).await;
            let node = rig.sim.cluster(|cluster| {
                cluster.set_election_delay(secs(15.0));
                cluster.coordinator().inspect(|node| lose(cluster, *node)).unwrap()
            });
            chunks.iter().for_each(|records| assert!(consumer.mark(records)));
            assert!(rig.timed(until_it_has(3, &mut consumer)).await.1 < secs(25.0));
            assert!(rig.sim.timeout(secs(5.0), consumer.next_records()).await.is_none());
            consumer.close().await.unwrap();
            rig.sim.cluster(|cluster| cluster.start_broker(node));
        }
    });
}

#[test]
fn a_stalled_application_leaves_is_told_so_and_joins_again() {
    for_each_kind(async |rig, kind| {
        let (mut consumer, chunks) =
            holding_chunks(rig, kind.builder(&rig.client).max_poll_interval(secs(20.0))).await;
        let members = || rig.sim.cluster(|cluster| cluster.group_members(GROUP));
        assert!(rig.sim.timeout(secs(100.0), consumer.next_records()).await.is_none() && members() == 1);
        (0..3).for_each(|partition| consumer.pause((TOPIC, partition)).unwrap());
        rig.sim.sleep(secs(100.0)).await;
        consumer.resume(P0).unwrap();
        assert!(consumer.mark(&chunks[0]) && members() == 1);
        rig.sim.sleep(secs(23.0)).await;
        assert!(members() == 0 && !consumer.mark(&chunks[1]));
        assert_says(consumer.next().await.unwrap_err(), &["has left group", "20.0s", "max_poll_interval"]);
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Lost(lost) if lost.len() == 3));
        assert_eq!(take(&mut consumer, 10).await.len(), 10);
    });
}

#[test]
fn lost_heartbeats_joins_and_a_moved_coordinator_cost_no_partition() {
    for_each_kind(async |rig, kind| {
        let faults = [
            Fault::LoseReply,
            Fault::None,
            Fault::Hang,
            Fault::Refuse(ErrorCode::NOT_COORDINATOR),
            Fault::LoseRequest,
        ];
        for api in [kind.heartbeat(), Api::JoinGroup, Api::SyncGroup, Api::FindCoordinator, Api::OffsetFetch]
        {
            rig.inject(api, faults.clone());
        }
        let first = keep_going(rig, kind.join(&rig.client).await);
        rig.sim.sleep(secs(5.0)).await;
        let second = keep_going(rig, kind.join(&rig.client).await);
        rig.sim.sleep(secs(100.0)).await;
        let (generation, shares) = (
            rig.sim.cluster(|cluster| cluster.group_generation(GROUP)),
            [first.assignment(), second.assignment()],
        );
        rig.sim.cluster(|cluster| cluster.set_coordinator(Some(NodeId(2))));
        (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..5));
        rig.sim.sleep(secs(30.0)).await;
        assert_eq!((shares[0].len() * shares[1].len(), rig.committed()), (2, [Some(5); 3]));
        assert_eq!(generation, rig.sim.cluster(|cluster| cluster.group_generation(GROUP)));
    });
}

#[test]
fn a_rebalance_during_a_slow_offset_fetch_strands_no_partition() {
    for_each_kind(async |rig, kind| {
        rig.inject(Api::OffsetFetch, [Fault::Delay(secs(2.0))]);
        (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..5));
        for _ in 0..3 {
            keep_going(rig, kind.join(&rig.client).await);
            rig.sim.sleep(secs(0.5)).await;
        }
        rig.sim.sleep(secs(15.0)).await;
        assert_eq!(rig.committed(), [Some(5); 3]);
    });
}

#[test]
fn new_partitions_topics_and_subscriptions_are_followed() {
    for_each_kind(async |rig, kind| {
        let mut consumer = kind.builder(&rig.client).subscribe_pattern("t.?").await.unwrap();
        until_it_has(3, &mut consumer).await;
        // The coordinator knows of the new partitions before the member does.
        rig.inject(Api::Metadata, vec![Fault::Delay(secs(3.0)); 2]);
        rig.sim.cluster(|cluster| {
            cluster.grow_topic(TOPIC, 4);
            ["t2", "at2", "t22"].into_iter().for_each(|name| cluster.create_topic(name, 2));
        });
        until_it_has(6, &mut consumer).await;
        assert_says(consumer.subscribe(["missing"]).await.unwrap_err(), &["\"missing\" does not exist"]);
        assert_eq!(consumer.subscription().unwrap().pattern(), Some("t.?"));
        consumer.subscribe(["at2"]).await.unwrap();
        until_it_has(2, &mut consumer).await;
        assert_eq!(consumer.assignment(), [0, 1].map(|partition| TopicPartition::new("at2", partition)));
    });
}

#[test]
fn a_static_member_comes_back_with_no_rebalance_and_an_impostor_ends_one_of_them() {
    for_each_kind(async |rig, kind| {
        let start =
            async |id: &str| kind.builder(&rig.client).instance_id(id).subscribe([TOPIC]).await.unwrap();
        let (mut first, other) = (start("a").await, keep_going(rig, start("b").await));
        while other.assignment().is_empty() || first.assignment().is_empty() {
            rig.sim.timeout(secs(1.0), first.next()).await;
        }
        let (share, others) = (first.assignment(), other.assignment());
        let generation = rig.sim.cluster(|cluster| cluster.group_generation(GROUP));
        first.close().await.unwrap();
        let mut again = start("a").await;
        until_it_has(share.len(), &mut again).await;
        assert_eq!((again.assignment(), other.assignment()), (share, others));
        assert!(
            kind == Kind::ServerSide
                || generation == rig.sim.cluster(|cluster| cluster.group_generation(GROUP))
        );

        let mut impostor = start("a").await;
        let (loser, code) = match kind {
            Kind::ServerSide => (&mut impostor, ErrorCode::UNRELEASED_INSTANCE_ID),
            _ => (&mut again, ErrorCode::FENCED_INSTANCE_ID),
        };
        assert_eq!(loser.next_records().await.unwrap_err().code(), Some(code));
    });
}

#[test]
fn closing_ends_by_its_deadline_from_any_state_and_says_if_it_could_not_commit() {
    for_each_kind(async |rig, kind| {
        for millis in [0, 1, 2, 3, 4, 5, 6, 8] {
            let mut consumer = kind.join(&rig.client).await;
            rig.sim.sleep(std::time::Duration::from_millis(millis)).await;
            assert!(rig.timed(async { consumer.close().await.unwrap() }).await.1 < secs(0.1));
        }
        let (consumer, chunks) = holding_chunks(rig, kind.builder(&rig.client)).await;
        consumer.mark(&chunks[0]);
        rig.sim.cluster(|cluster| cluster.brokers().into_iter().for_each(|node| cluster.stop_broker(node)));
        let (closed, took) = rig.timed(rig.client.close()).await;
        assert!(took <= secs(30.1) && rig.sim.losses().is_empty());
        assert_says(closed.unwrap_err(), &["timed out", "connection to"]);
    });
}

#[test]
fn what_the_group_refuses_is_an_error_that_names_the_cause() {
    struct Greedy;
    impl Assignor for Greedy {
        fn name(&self) -> &str {
            "greedy"
        }

        fn assign(&self, group: &GroupView) -> Vec<Vec<TopicPartition>> {
            vec![group.partitions().chain(group.partitions()).collect()]
        }
    }
    run(async |rig| {
        let fails = async |builder: ConsumerBuilder, parts: &[&str]| {
            let failed = async { builder.subscribe([TOPIC]).await?.next_records().await };
            let (failed, took): (Result<_, Error>, _) = rig.timed(failed).await;
            assert!(took < secs(1.0));
            assert_says(failed.unwrap_err(), parts);
        };
        let builder = || Kind::Eager.builder(&rig.client);
        fails(rig.client.consumer(), &["invalid group", "has none"]).await;
        fails(builder().session_timeout(secs(1.0)), &["group \"g\"", "session timeout"]).await;
        fails(builder().assignor(Greedy), &["\"greedy\" gave", "twice"]).await;
        fails(Kind::ServerSide.builder(&rig.client).server_assignor("odd"), &["does not have this assignor"])
            .await;
        fails(Kind::ServerSide.builder(&rig.client).assignor(Greedy), &["server_assignor"]).await;
        assert_says(builder().subscribe_pattern("a)(b").await.unwrap_err(), &["invalid pattern"]);
        let mut member = Kind::Eager.join(&rig.client).await;
        until_it_has(3, &mut member).await;
        assert_says(member.assign(P0, Default::default()).await.unwrap_err(), &["come from its group"]);
        fails(builder().assignor(Greedy), &["shares no protocol"]).await;
        rig.sim.cluster(|cluster| cluster.set_release(Release::V2_1));
        fails(Kind::ServerSide.builder(&rig.client), &["does not take ConsumerGroupHeartbeat"]).await;
        fails(builder().instance_id("a"), &["JoinGroup", "5..="]).await;
    });
}

#[test]
fn a_member_that_is_expelled_loses_its_marks_and_says_so_to_a_commit() {
    for_each_kind(async |rig, kind| {
        let (mut consumer, chunks) = holding_chunks(rig, kind.builder(&rig.client)).await;
        rig.inject(Api::OffsetCommit, vec![Fault::Refuse(ErrorCode::UNKNOWN_MEMBER_ID); 3]);
        rig.inject(kind.heartbeat(), [Fault::Refuse(ErrorCode::UNKNOWN_MEMBER_ID)]);
        assert_says(consumer.progress().commit_mark(&chunks[0]).await.unwrap_err(), &["not assigned"]);
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Lost(lost) if lost.len() == 3));
        assert_eq!((take(&mut consumer, 15).await.len(), rig.committed()), (15, [None; 3]));
        assert_eq!(rig.sim.branches_reached()[&Branch::MemberExpelled], 1);
    });
}

#[test]
fn a_close_whose_commit_is_refused_fails() {
    for_each_kind(async |rig, kind| {
        let (mut consumer, chunks) = holding_chunks(rig, kind.builder(&rig.client)).await;
        consumer.mark(&chunks[0]);
        rig.inject(Api::OffsetCommit, vec![Fault::Refuse(ErrorCode::UNKNOWN_MEMBER_ID); 3]);
        rig.inject(kind.heartbeat(), [Fault::Refuse(ErrorCode::UNKNOWN_MEMBER_ID)]);
        assert_says(consumer.close().await.unwrap_err(), &["not assigned"]);
    });
}

#[test]
fn subscribing_before_an_unsubscription_has_ended_joins_again() {
    for_each_kind(async |rig, kind| {
        let (mut consumer, _) = holding_chunks(rig, kind.builder(&rig.client)).await;
        let leaving = consumer.unsubscribe();
        consumer.subscribe([TOPIC]).await.unwrap();
        assert!(leaving.await.is_ok() && take(&mut consumer, 15).await.len() == 15);
    });
}

#[test]
fn a_session_that_ends_during_a_revocation_is_a_loss() {
    for_each_kind(async |rig, kind| {
        let (mut consumer, _) = holding_chunks(rig, kind.builder(&rig.client)).await;
        let _second = kind.join(&rig.client).await;
        let _revoking = change(&mut consumer).await;
        rig.sim.cut(NodeId(1), Some(Direction::Both));
        assert!(matches!(change(&mut consumer).await, ConsumerEvent::Lost(lost) if lost.len() == 3));
    });
}

#[test]
fn a_static_member_whose_first_answer_is_lost_does_not_lock_itself_out() {
    run(async |rig| {
        rig.inject(Api::ConsumerGroupHeartbeat, [Fault::LoseReply]);
        let joining = holding_chunks(rig, Kind::ServerSide.builder(&rig.client).instance_id("a"));
        assert!(rig.timed(joining).await.1 < secs(5.0));
    });
}

#[test]
fn a_static_leader_that_comes_back_finds_the_partitions_that_were_added_meanwhile() {
    for release in [Release::V2_8, Release::default()] {
        run(async |rig| {
            rig.sim.cluster(|cluster| cluster.set_release(release));
            let client = rig.sim.connect(rig.sim.config()).await.unwrap();
            for count in [3, 4] {
                let mut leader =
                    Kind::Eager.builder(&client).instance_id("a").subscribe([TOPIC]).await.unwrap();
                until_it_has(count, &mut leader).await;
                leader.close().await.unwrap();
                rig.sim.cluster(|cluster| cluster.grow_topic(TOPIC, count as i32 + 1));
            }
        });
    }
}

#[test]
fn a_static_member_that_restarts_between_the_rounds_of_a_cooperative_rebalance_strands_nothing() {
    for restarted in [0, 1] {
        run(async |rig| {
            let processes = [rig.sim.process(), rig.sim.process(), rig.sim.process(), rig.sim.process()];
            let start = async |number: usize, id: usize| {
                let client = processes[number].connect(rig.sim.config()).await.unwrap();
                Kind::Cooperative
                    .builder(&client)
                    .instance_id(id.to_string())
                    .subscribe([TOPIC])
                    .await
                    .unwrap()
            };
            rig.sim.cluster(|cluster| cluster.grow_topic(TOPIC, 6));
            let mut members = Vec::new();
            for number in 0..2 {
                members.push(keep_going(rig, start(number, number).await));
                rig.sim.sleep(secs(5.0)).await;
            }
            members.push(keep_going(rig, start(2, 2).await));
            while members[restarted].assignment().len() == 3 {
                rig.sim.sleep(secs(0.00001)).await;
            }
            processes[restarted].crash();
            members[restarted] = keep_going(rig, start(3, restarted).await);
            rig.sim.sleep(secs(15.0)).await;
            assert!(members.iter().all(|member| member.assignment().len() == 2));
        });
    }
}

/// Looks at the members every few milliseconds for `time`, and fails if two own one partition.
async fn assert_one_owner(rig: &Rig, members: &[kafka_sansio::Progress], time: f64) {
    for _ in 0..(time * 200.0) as u32 {
        let owned: Vec<_> = members.iter().flat_map(|member| member.assignment()).collect();
        assert_eq!(owned.len(), std::collections::BTreeSet::from_iter(&owned).len(), "{owned:?}");
        rig.sim.sleep(secs(0.005)).await;
    }
}

#[test]
fn a_heartbeat_that_arrives_after_it_was_given_up_hands_no_partition_to_a_second_owner() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_group_timing(secs(10.0), secs(45.0)));
        let builder = || Kind::ServerSide.builder(&rig.client).session_timeout(secs(6.0));
        // It lists no partition, and is applied when the member has long had all three.
        rig.inject(Api::ConsumerGroupHeartbeat, [Fault::Delay(secs(28.0))]);
        let first = keep_going(rig, builder().subscribe([TOPIC]).await.unwrap());
        rig.sim.sleep(secs(25.0)).await;
        assert_eq!(first.assignment().len(), 3);
        let members = [first, keep_going(rig, builder().subscribe([TOPIC]).await.unwrap())];
        assert_one_owner(rig, &members, 100.0).await;
        assert_eq!(members[0].assignment().len() * members[1].assignment().len(), 2);
    });
}

#[test]
fn a_leader_that_cannot_sync_stops_before_the_coordinator_drops_it() {
    run(async |rig| {
        let join = async || {
            let builder = Kind::Cooperative.builder(&rig.client).max_poll_interval(secs(2.5));
            keep_going(rig, builder.subscribe([TOPIC]).await.unwrap())
        };
        let first = join().await;
        rig.sim.sleep(secs(5.0)).await;
        rig.inject(Api::SyncGroup, vec![Fault::Delay(secs(60.0)); 10]);
        let _second = join().await;
        rig.sim.sleep(secs(5.0)).await;
        assert_eq!(first.assignment().len(), 3);
        while rig.sim.cluster(|cluster| cluster.group_members(GROUP)) == 2 {
            rig.sim.sleep(secs(0.001)).await;
        }
        assert!(first.assignment().is_empty());
    });
}

#[test]
fn the_second_round_of_a_cooperative_rebalance_does_not_wait_for_a_heartbeat() {
    run(async |rig| {
        let first = keep_going(rig, Kind::Cooperative.join(&rig.client).await);
        rig.sim.sleep(secs(5.0)).await;
        let second = keep_going(rig, Kind::Cooperative.join(&rig.client).await);
        while first.assignment().len() == 3 {
            rig.sim.sleep(secs(0.001)).await;
        }
        rig.sim.sleep(secs(0.1)).await;
        assert_eq!(second.assignment().len(), 1);
    });
}
