//! The run loops: verdicts, limits and stopping.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use kafka_sansio::run_loop::{Handled, Handler, RunLoop, Verdict};
use kafka_sansio::sim::{Api, Fault};
use kafka_sansio::{Consumer, ErrorCode, Message, Record, Records, TopicPartition};

use crate::groups::{Kind, for_each_kind, keep_going};
use crate::rig::*;

async fn start(rig: &Rig, kind: Kind) -> (RunLoop, Consumer) {
    let run = rig.sim.run_loop(rig.sim.config()).await.unwrap();
    let consumer = kind.join(run.client()).await;
    (run, consumer)
}

/// One that stops once nothing has come for a second.
async fn until_idle(rig: &Rig) -> (RunLoop, Consumer) {
    let (run, consumer) = start(rig, Kind::Eager).await;
    let stopper = run.stopper();
    (run.on_idle(secs(1.0), move || stopper.stop()), consumer)
}

#[test]
fn each_verdict_has_its_effect() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.create_topic("dead", 1));
        rig.append(P0, 0..7);
        let ((run, consumer), mut calls) = (until_idle(rig).await, Vec::new());
        let stopped =
            run.dead_letters("dead").retries(2, secs(10.0)).each_record(consumer, async |_, record| {
                calls.push((record.offset(), rig.sim.now().as_secs()));
                Ok(match (record.offset(), calls.len()) {
                    (1, 2) | (2, _) => return Err("no".into()),
                    (3, _) => Verdict::DeadLetter("never".into()),
                    (4, _) => Verdict::DoneWithoutCommit,
                    (5, _) => Verdict::Stop,
                    _ => Verdict::Done,
                })
            });
        let stopped = stopped.await.unwrap();
        assert_eq!(calls, [(0, 0), (1, 0), (1, 10), (2, 10), (2, 20), (2, 30), (3, 30), (4, 30), (5, 30)]);
        assert_eq!(
            (stopped.handled, stopped.dead_letters, stopped.unfinished),
            (5, 2, vec![(P0.into(), 4..7)])
        );
        assert_eq!(values(&rig.sim.cluster(|cluster| cluster.records(("dead", 0)))), ["2", "3"]);
        assert_eq!(
            (rig.committed()[0], rig.sim.cluster(|cluster| cluster.group_members(GROUP))),
            (Some(4), 0)
        );
    });
}

#[test]
fn a_panic_an_error_with_nowhere_to_go_and_a_dead_letter_that_fails_mark_nothing() {
    for (problem, words) in
        ["it panicked: on purpose", "at offset 2 of partition 0", "not authorised"].into_iter().enumerate()
    {
        run(async |rig| {
            rig.append(P0, 0..5);
            rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED)]);
            let verdict = move |offset| match (offset, problem) {
                (2, 0) => std::panic::resume_unwind(Box::new("on purpose")),
                (2, _) => Ok(Verdict::DeadLetter("bad".into())),
                _ => Ok(Verdict::Done),
            };
            for is_keyed in [false, true] {
                let (run, consumer) = until_idle(rig).await;
                let run = if problem == 2 { run.dead_letters(TOPIC) } else { run };
                let ended = match is_keyed {
                    false => run.each_record(consumer, async |_, record| verdict(record.offset())).await,
                    true => {
                        run.by_key(consumer, 2, move |record| async move { verdict(record.offset()) }).await
                    }
                };
                let failed = ended.unwrap_err();
                assert_eq!(failed.stopped.unfinished, [(P0.into(), 2..5)]);
                assert_says(failed, &[words]);
                assert_eq!(rig.committed()[0], Some(2));
                rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED)]);
            }
        });
    }
}

#[test]
fn output_that_is_only_enqueued_is_stored_before_its_input_is_committed() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.create_topic("out", 1));
        rig.append(P0, 0..2);
        rig.inject(
            Api::Produce,
            [Fault::Delay(secs(20.0)), Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED)],
        );
        let (run, consumer) = start(rig, Kind::Eager).await;
        let out = run.client().producer().build().unwrap().topic("out");
        let running = rig.sim.spawn(run.each_record(consumer, async move |_, record| {
            Ok(out.enqueue(record.to_message()).await.map(|()| Verdict::Done)?)
        }));
        rig.sim.sleep(secs(19.0)).await;
        assert_eq!(rig.committed()[0], None);
        rig.sim.sleep(secs(2.0)).await;
        assert_eq!(rig.committed()[0], Some(2));
        rig.append(P0, 2..3);
        assert_says(running.await.unwrap_err(), &["not authorised"]);
        assert_eq!(rig.committed()[0], Some(2));
    });
}

#[test]
fn a_slow_chunk_is_not_a_stall_and_is_given_up_in_the_middle() {
    for_each_kind(async |rig, kind| {
        (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..1000));
        let run = rig.sim.run_loop(rig.sim.config()).await.unwrap();
        let consumer =
            kind.builder(run.client()).max_poll_interval(secs(5.0)).subscribe([TOPIC]).await.unwrap();
        let (sim, stopper) = (rig.sim.clone(), run.stopper());
        let running = rig.sim.spawn(
            run.each_record(consumer, async move |_, _| Ok((sim.sleep(secs(1.0)).await, Verdict::Done).1)),
        );
        rig.sim.sleep(secs(60.0)).await;
        assert!(rig.committed().into_iter().flatten().sum::<i64>() > 50);
        let second = keep_going(rig, kind.join(&rig.client).await);
        rig.sim.sleep(secs(6.0)).await;
        assert!(!second.assignment().is_empty());
        stopper.stop();
        assert!(rig.timed(running).await.1 < secs(1.1));
        assert!(!rig.sim.branches_reached().contains_key(&kafka_sansio::engine::Branch::ApplicationStalled));
    });
}

#[test]
fn batches_fill_by_count_and_time_across_partitions_and_are_flushed_at_revocation_and_stop() {
    kafka_sansio::sim::Simulation::new(0).run(async |sim| {
        sim.cluster(|cluster| cluster.create_topic(TOPIC, 3));
        let rig = &Rig { client: sim.connect(sim.config()).await.unwrap(), sim };
        (0..3).for_each(|partition| (0..7).for_each(|_| rig.append((TOPIC, partition), 0..10_000)));
        let ((run, consumer), sizes) = (start(rig, Kind::Eager).await, Arc::new(Mutex::new(Vec::new())));
        let (sim, stopper, noted) = (rig.sim.clone(), run.stopper(), sizes.clone());
        let running = rig.sim.spawn(run.each_batch(
            consumer,
            200_001,
            secs(120.0),
            async move |batch: &[Records]| {
                noted.lock().unwrap().push((
                    batch.iter().map(|chunk| chunk.iter().count()).sum::<usize>(),
                    sim.now().as_secs() / 10 * 10,
                ));
                Ok(Verdict::Done)
            },
        ));
        let fill = async || {
            (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..1));
            rig.sim.sleep(secs(10.0)).await;
        };
        rig.sim.sleep(secs(130.0)).await;
        fill().await;
        let mut second = Kind::Eager.join(&rig.client).await;
        crate::groups::change(&mut second).await;
        second.close().await.unwrap();
        rig.sim.sleep(secs(10.0)).await;
        fill().await;
        stopper.stop();
        assert_eq!(running.await.unwrap().handled, 210_006);
        assert_eq!(*sizes.lock().unwrap(), [(200_001, 0), (9999, 120), (3, 140), (3, 160)]);
        assert_eq!(rig.committed(), [Some(70_002); 3]);
    });
}

#[test]
fn keys_run_side_by_side_within_the_limits_and_a_stop_finishes_what_is_queued() {
    run(async |rig| {
        rig.sim.cluster(|cluster| {
            cluster.append(P0, (0..1000).map(|number| Message::new("x").key((number % 20).to_string())))
        });
        let ((run, consumer), sim, counts) =
            (start(rig, Kind::Eager).await, rig.sim.clone(), Arc::new([const { AtomicUsize::new(0) }; 2]));
        let noted = counts.clone();
        let stopped =
            run.max_queued(40).stop_when(rig.sim.sleep(secs(10.0))).by_key(consumer, 8, move |_| {
                let (working, counts) = (sim.sleep(secs(1.0)), noted.clone());
                async move {
                    counts[1].fetch_max(counts[0].fetch_add(1, Relaxed) + 1, Relaxed);
                    working.await;
                    counts[0].fetch_sub(1, Relaxed);
                    Ok(Verdict::Done)
                }
            });
        let stopped = stopped.await.unwrap();
        assert!((80..=120).contains(&stopped.handled) && counts[1].load(Relaxed) == 8 && !stopped.timed_out);
        assert_eq!(rig.committed()[0], Some(stopped.handled as i64));
    });
}

#[test]
fn a_handler_that_never_ends_is_cut_off_in_time_and_reported() {
    run(async |rig| {
        rig.append(P0, 0..5);
        let (run, consumer) = start(rig, Kind::Eager).await;
        let stopping = run.stop_when(rig.sim.sleep(secs(1.0))).by_key(consumer, 2, |record| async move {
            if record.offset() == 3 { std::future::pending().await } else { Ok(Verdict::Done) }
        });
        let (stopped, took) = rig.timed(async { stopping.await.unwrap() }).await;
        assert_eq!(
            (stopped.timed_out, stopped.unfinished, rig.committed()[0]),
            (true, vec![(P0.into(), 3..5)], Some(3))
        );
        assert!(took < secs(26.0));
    });
}

#[test]
fn each_partition_has_a_handler_of_its_own_that_finishes_last() {
    struct Gathering(kafka_sansio::sim::Simulator, TopicPartition, usize, Arc<Mutex<Vec<(i32, usize)>>>);
    impl Handler for Gathering {
        async fn handle(&mut self, _: Record<'_>) -> Handled {
            self.0.sleep(secs(1.0)).await;
            self.2 += 1;
            Ok(Verdict::DoneWithoutCommit)
        }

        async fn finish(&mut self) -> Handled {
            self.3.lock().unwrap().push((self.1.partition, self.2));
            Ok(Verdict::Done)
        }
    }
    run(async |rig| {
        (0..3).for_each(|partition| rig.append((TOPIC, partition), 0..10 + partition as usize));
        let ((run, consumer), written) = (until_idle(rig).await, Arc::new(Mutex::new(Vec::new())));
        let running = run.per_partition(consumer, |partition| {
            Gathering(rig.sim.clone(), partition.clone(), 0, written.clone())
        });
        assert!(rig.timed(async { running.await.unwrap() }).await.1 < secs(14.0));
        written.lock().unwrap().sort_unstable();
        assert_eq!(
            (&written.lock().unwrap()[..], rig.committed()),
            (&[(0, 10), (1, 11), (2, 12)][..], [10, 11, 12].map(Some))
        );
        assert!(rig.sim.cluster(|cluster| cluster.commits().iter().all(|commit| commit.at > secs(12.0))));
    });
}

#[test]
fn gathered_records_are_covered_neither_by_a_dead_letter_nor_by_a_call_that_ran_beside_them() {
    for is_keyed in [false, true] {
        run(async |rig| {
            rig.sim.cluster(|cluster| cluster.create_topic("dead", 1));
            rig.append(P0, 0..4);
            let ((run, consumer), sim) = (until_idle(rig).await, rig.sim.clone());
            let handle = move |offset| {
                let working = sim.sleep(secs(if offset == 1 { 0.5 } else { 0.0 }));
                async move {
                    working.await;
                    Ok(match offset {
                        0 => Verdict::Done,
                        2 if is_keyed => Verdict::Done,
                        1 | 2 => Verdict::DoneWithoutCommit,
                        _ => Verdict::DeadLetter("bad".into()),
                    })
                }
            };
            let run = run.dead_letters("dead");
            let stopped = match is_keyed {
                false => run.each_record(consumer, async |_, record| handle(record.offset()).await).await,
                true => run.by_key(consumer, 4, move |record| handle(record.offset())).await,
            };
            assert_eq!((stopped.unwrap().unfinished, rig.committed()[0]), (vec![(P0.into(), 1..4)], Some(1)));
        });
    }
}

#[test]
fn a_key_waits_for_a_call_that_has_outstayed_its_lease() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.append(P0, ["a", "b"].map(|value| Message::new(value).key("k"))));
        let ((run, consumer), sim, ends) =
            (start(rig, Kind::Eager).await, rig.sim.clone(), Arc::new(Mutex::new(Vec::new())));
        let noted = ends.clone();
        rig.sim.spawn(run.by_key(consumer, 2, move |record| {
            let (working, ends) =
                (sim.sleep(secs(if sim.now() < secs(1.0) { 60.0 } else { 0.0 })), noted.clone());
            async move {
                working.await;
                ends.lock().unwrap().push(record.offset());
                Ok(Verdict::Done)
            }
        }));
        rig.sim.sleep(secs(1.0)).await;
        let mut passer_by = Kind::Eager.join(&rig.client).await;
        rig.sim.sleep(secs(2.0)).await;
        passer_by.close().await.unwrap();
        rig.sim.sleep(secs(70.0)).await;
        assert_eq!(*ends.lock().unwrap(), [0, 0, 1]);
    });
}

#[test]
fn a_shorter_stop_timeout_cuts_a_handler_off_sooner() {
    run(async |rig| {
        rig.append(P0, 0..1);
        let (run, consumer) = start(rig, Kind::Eager).await;
        let run = run.stop_timeout(secs(2.0)).stop_when(rig.sim.sleep(secs(1.0)));
        let (stopped, took) = rig.timed(run.by_key(consumer, 1, |_| std::future::pending())).await;
        assert!(stopped.unwrap().timed_out && took > secs(2.0) && took < secs(3.1), "{took:?}");
    });
}
