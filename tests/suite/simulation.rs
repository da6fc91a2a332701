//! The seeded runs, and the simulator as users meet it.

use std::process::Command;

use kafka_sansio::engine::Branch;
use kafka_sansio::sim::{Api, Direction, Fault, FaultKind, Simulation, TokioSimulation};
use kafka_sansio::{Message, NodeId};

use crate::rig::*;
use crate::seeded::world;

fn run_seeds(seeds: std::ops::Range<u64>) {
    let summaries = Simulation::seeds(seeds).map(|simulation| world::run(simulation.seed(), |_| ()));
    assert!(summaries.map(|summary| summary.read).sum::<usize>() > 0);
}

#[test]
fn low_seeds_hold_every_invariant() {
    run_seeds(0..100);
}

#[test]
fn high_seeds_hold_every_invariant() {
    run_seeds(u64::MAX - 100..u64::MAX);
}

fn trace(seed: u64) -> String {
    let mut timeline = String::new();
    world::run(seed, |sim| timeline = sim.timeline());
    timeline
}

/// The test runs itself again, to compare with another process.
#[test]
fn a_seed_gives_the_same_trace_in_this_process_and_in_another() {
    let traces: String = (0..4).map(trace).collect();
    if std::env::var_os("KSIO_TEST_PRINT_TRACES").is_some() {
        return print!("{traces}");
    }
    assert!(traces.lines().count() > 1000 && traces.starts_with(&trace(0)) && !traces.starts_with(&trace(1)));
    let mut other = Command::new(std::env::current_exe().unwrap());
    other.args(["--nocapture", "a_seed_gives_the_same_trace"]).env("KSIO_TEST_PRINT_TRACES", "1");
    assert!(String::from_utf8(other.output().unwrap().stdout).unwrap().contains(&traces));
}

#[test]
fn transient_faults_fail_no_record_and_lose_none() {
    run(async |rig| {
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        let faults = rig.sim.spawn(rig.sim.disturb(FaultKind::TRANSIENT, secs(20.0)));
        for number in 1..200 {
            enqueue(&topic, [number]).await;
            rig.sim.sleep(secs(0.1)).await;
        }
        faults.await;
        topic.producer().flush().await.unwrap();
        assert_eq!(values(&take(&mut consumer, 200).await), numbers(0..200));
    });
}

#[test]
fn a_leader_hint_saves_waiting_for_metadata() {
    run(async |rig| {
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        take(&mut consumer, 1).await;
        rig.sim.cluster(|cluster| {
            cluster.brokers().into_iter().for_each(|node| cluster.set_stale_metadata(node, true));
            cluster.set_leader(P0, Some(NodeId(2)));
        });
        enqueue(&topic, 1..2).await;
        assert!(rig.timed(take(&mut consumer, 1)).await.1 < secs(0.02));
        assert_eq!(rig.sim.branches_reached()[&Branch::LeaderHintTaken], 1);
    });
}

#[test]
fn a_broker_can_send_the_client_back_to_its_bootstrap_list() {
    run(async |rig| {
        let client = rig.sim.connect("broker-3").await.unwrap();
        rig.inject(Api::Metadata, vec![Fault::Refuse(kafka_sansio::ErrorCode::REBOOTSTRAP_REQUIRED); 3]);
        rig.sim.cluster(|cluster| cluster.record_requests());
        client.producer().build().unwrap().topic(TOPIC).ready().await.unwrap();
        let asked =
            rig.sim.cluster(|cluster| cluster.recorded::<kafka_sansio::wire::metadata::MetadataRequest>());
        assert!(asked.len() >= 4 && asked.iter().all(|(node, ..)| *node == NodeId(3)));
        assert!(rig.sim.branches_reached().contains_key(&Branch::BackToBootstrap));
    });
}

#[test]
fn a_one_way_cut_holds_the_answer_and_a_crash_ends_only_its_process() {
    run(async |rig| {
        let (process, topic) = (rig.sim.process(), rig.warm_topic().await);
        let doomed = process.connect(process.config()).await.unwrap();
        rig.sim.cut(NodeId(1), Some(Direction::FromBroker));
        let mut ticket = enqueue(&topic, [1]).await.remove(0);
        assert!(rig.sim.timeout(secs(5.0), &mut ticket).await.is_none() && rig.log() == numbers(0..2));
        process.crash();
        rig.sim.cut(NodeId(1), None);
        assert_eq!(ticket.await.unwrap().offset, Some(1));
        assert_eq!(doomed.list_topics().await.unwrap_err(), kafka_sansio::Error::Closed);
    });
}

#[tokio::test(start_paused = true)]
async fn code_that_is_tied_to_tokio_meets_the_same_faults_in_paused_time() {
    let sim = TokioSimulation::start(1, 3);
    sim.cluster(|cluster| cluster.create_topic(TOPIC, 1));
    let (client, start) = (sim.connect(sim.config()).await.unwrap(), tokio::time::Instant::now());
    let topic = client.producer().build().unwrap().topic(TOPIC);
    tokio::time::sleep(secs(1000.0)).await;
    sim.cluster(|cluster| cluster.inject(Api::Produce, Fault::Hang));
    let stored = tokio::spawn(async move { topic.send(Message::new("0")).await }).await.unwrap();
    assert_eq!((stored.unwrap().offset, start.elapsed().as_secs()), (Some(0), 1030));
    sim.disturb(FaultKind::TRANSIENT, secs(10.0)).await;
    assert_eq!(values(&take(&mut client.consumer().assign([P0]).await.unwrap(), 1).await), ["0"]);
}

#[test]
fn a_failure_prints_its_seed_and_timeline_and_the_variable_replays_it() {
    const NAME: &str = "simulation::a_failure_prints_its_seed_and_timeline_and_the_variable_replays_it";
    if std::env::var_os("KSIO_TEST_FAILS").is_some() {
        return Simulation::seeds(0..3).for_each(|it| {
            it.run(async |sim| {
                sim.note("the last words");
                panic!()
            })
        });
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", NAME, "--nocapture"]).envs([("KSIO_TEST_FAILS", "1"), ("KSIO_SIM_SEED", "77")]);
    let printed = String::from_utf8(child.output().unwrap().stderr).unwrap();
    assert_says(printed, &["the last words", "failed with seed 77; KSIO_SIM_SEED=77"]);
}

#[test]
fn a_topic_made_again_does_not_acknowledge_a_batch_of_its_forerunner() {
    Simulation::new(0).brokers(2).run(async |sim| {
        sim.cluster(|cluster| cluster.create_topic(TOPIC, 2));
        let rig = Rig { client: sim.connect(sim.config()).await.unwrap(), sim };
        let topic = rig.warm_topic().await;
        rig.sim.cluster(|cluster| cluster.set_replication_delay(secs(0.3)));
        let tickets = enqueue(&topic, 1..2).await;
        rig.sim.sleep(secs(0.1)).await;
        rig.sim.cluster(|cluster| {
            cluster.set_replication_delay(secs(0.0));
            cluster.delete_topic(TOPIC);
            cluster.create_topic(TOPIC, 2);
        });
        rig.append(P0, 7..9);
        let is_stored = results(tickets).await[0].is_ok();
        assert_eq!(is_stored, rig.log().contains(&"1".into()));
    });
}
