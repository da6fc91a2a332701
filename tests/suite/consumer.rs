//! Fetch sessions, budgets, transactions and compaction.

use kafka_sansio::sim::{Api, Fault};
use kafka_sansio::wire::fetch::FetchRequest;
use kafka_sansio::{ErrorCode, Isolation, Message, NodeId, OutOfRange, Start};

use crate::rig::*;

fn fetches(rig: &Rig) -> Vec<FetchRequest> {
    rig.sim
        .cluster(|cluster| cluster.recorded::<FetchRequest>())
        .into_iter()
        .map(|(.., request)| request)
        .collect()
}

fn named(request: &FetchRequest) -> Vec<i32> {
    request.topics.iter().flat_map(|topic| &topic.partitions).map(|partition| partition.partition).collect()
}

fn one_leader(rig: &Rig) {
    rig.sim.cluster(|cluster| {
        (0..3).for_each(|partition| cluster.set_leader((TOPIC, partition), Some(NodeId(1))))
    });
}

#[test]
fn a_session_names_only_what_has_changed_and_forgets_what_is_dropped() {
    run(async |rig| {
        one_leader(rig);
        let mut consumer = rig.client.consumer().assign_all(TOPIC).await.unwrap();
        drain(&mut consumer, 3).await;
        rig.sim.sleep(secs(0.1)).await;
        rig.append(P1, 0..2);
        take(&mut consumer, 2).await;
        rig.sim.sleep(secs(0.1)).await;
        consumer.unassign(P0).unwrap();
        rig.sim.sleep(secs(0.6)).await;
        let requests = fetches(rig);
        assert_eq!(requests.iter().map(named).collect::<Vec<_>>(), [vec![0, 1, 2], vec![], vec![1], vec![]]);
        assert_eq!(requests.iter().map(|request| request.session_epoch).collect::<Vec<_>>(), [0, 1, 2, 3]);
        let forgotten = &requests[3].forgotten_topics_data[0];
        assert_eq!((forgotten.topic_id, &*forgotten.partitions), (requests[0].topics[0].topic_id, &[0][..]));
    });
}

#[test]
fn a_lost_session_or_answer_loses_no_record_and_leaks_no_session() {
    let codes = [
        ErrorCode::FETCH_SESSION_ID_NOT_FOUND,
        ErrorCode::INVALID_FETCH_SESSION_EPOCH,
        ErrorCode::FENCED_LEADER_EPOCH,
    ];
    let others = [
        Fault::LoseReply,
        Fault::Hang,
        Fault::Throttle(secs(1.0)),
        Fault::Refuse(ErrorCode::UNKNOWN_SERVER_ERROR),
    ];
    for fault in codes.map(Fault::Refuse).into_iter().chain(others) {
        run(async |rig| {
            let mut consumer = rig.consumer().await;
            drain(&mut consumer, 1).await;
            for round in 0..3 {
                rig.inject(Api::Fetch, [fault.clone()]);
                rig.append(P0, round * 2..round * 2 + 2);
                assert_eq!(
                    values(&take(&mut consumer, 2).await),
                    numbers(round * 2..round * 2 + 2),
                    "{fault:?}"
                );
                if matches!(fault, Fault::Refuse(ErrorCode::FETCH_SESSION_ID_NOT_FOUND)) {
                    rig.sim.cluster(|cluster| cluster.evict_fetch_sessions());
                }
            }
            rig.sim.sleep(secs(60.0)).await;
            assert!(rig.sim.cluster(|cluster| cluster.fetch_sessions()) <= 2, "{fault:?}");
        });
    }
}

#[test]
fn partitions_take_turns_with_a_session_and_without_one() {
    for slots in [0, 1000] {
        run(async |rig| {
            one_leader(rig);
            rig.sim.cluster(|cluster| cluster.set_fetch_session_slots(slots));
            (0..90).for_each(|batch| rig.append((TOPIC, batch % 3), 0..10));
            let mut consumer = rig.client.consumer().max_bytes(200).assign_all(TOPIC).await.unwrap();
            let order: Vec<_> = take(&mut consumer, 90)
                .await
                .iter()
                .step_by(10)
                .map(|record| record.topic_partition().partition)
                .collect();
            assert_eq!(order, [0, 1, 2, 0, 1, 2, 0, 1, 2]);
        });
    }
}

#[test]
fn a_fetch_waits_for_its_minimum_or_its_time() {
    run(async |rig| {
        let mut consumer =
            rig.client.consumer().min_bytes(1000).max_wait(secs(40.0)).assign([P0]).await.unwrap();
        drain(&mut consumer, 1).await;
        rig.append(P0, 0..1);
        assert!(rig.timed(take(&mut consumer, 1)).await.1 > secs(39.9));
        rig.append(P0, 1..201);
        assert!(rig.timed(take(&mut consumer, 200)).await.1 < secs(0.01));
        assert_eq!(rig.events(), [], "a wait longer than the request timeout is no failure");
    });
}

#[test]
fn a_consumer_that_stops_reading_stays_in_its_budget_and_then_goes_on() {
    run(async |rig| {
        (0..300).for_each(|batch| {
            _ = rig.sim.cluster(|cluster| cluster.append((TOPIC, batch % 3), [Message::new(&[0; 10_000])]))
        });
        let mut consumer = rig.client.consumer().buffer_bytes(400_000).assign_all(TOPIC).await.unwrap();
        rig.sim.sleep(secs(5.0)).await;
        assert!((250_000..=400_000).contains(&consumer.buffered_bytes()), "{}", consumer.buffered_bytes());
        assert!(rig.timed(take(&mut consumer, 300)).await.1 < secs(0.2));
        assert_eq!(consumer.buffered_bytes(), 0);
    });
}

#[test]
fn a_killed_or_frozen_leader_is_left_within_a_second_of_the_election() {
    for frozen in [false, true] {
        run(async |rig| {
            let mut consumer = rig.consumer().await;
            drain(&mut consumer, 1).await;
            rig.sim.cluster(|cluster| {
                cluster.set_election_delay(secs(9.0));
                if frozen { cluster.freeze_broker(NodeId(1)) } else { cluster.stop_broker(NodeId(1)) }
            });
            rig.append(P0, 0..3);
            let (records, took) = rig.timed(take(&mut consumer, 3)).await;
            assert!(values(&records) == numbers(0..3) && took < secs(10.0), "{took:?}");
        });
    }
}

#[test]
fn aborted_and_open_transactions_are_not_read() {
    for max_bytes in [1, 200, 1 << 20] {
        run(async |rig| {
            rig.sim.cluster(|cluster| {
                let write = |cluster: &mut kafka_sansio::sim::Cluster, producer, value| {
                    cluster.append_in_transaction(P0, producer, [Message::new(value)])
                };
                cluster.end_transaction(P0, 1, false);
                write(cluster, 1, "0");
                write(cluster, 2, "aborted");
                cluster.end_transaction(P0, 1, true);
                write(cluster, 1, "aborted");
                cluster.append(P0, [Message::new("1")]);
                write(cluster, 2, "aborted");
                cluster.end_transaction(P0, 2, false);
                write(cluster, 2, "2");
                cluster.end_transaction(P0, 1, false);
                cluster.end_transaction(P0, 2, true);
                write(cluster, 3, "3");
                cluster.append(P0, [Message::new("4")]);
            });
            let mut consumer = rig.client.consumer().max_bytes(max_bytes).assign([P0]).await.unwrap();
            assert_eq!(values(&drain(&mut consumer, 1).await), numbers(0..3));
            assert_eq!(consumer.position(P0), Some(11), "it is past the markers");
            let ends = rig.client.watermarks(P0).await.unwrap();
            assert_eq!((ends.stable, ends.high), (11, 13));
            let mut dirty =
                rig.client.consumer().isolation(Isolation::ReadUncommitted).assign([P0]).await.unwrap();
            assert_eq!(drain(&mut dirty, 1).await.len(), 8);
            rig.sim.cluster(|cluster| cluster.end_transaction(P0, 3, true));
            assert_eq!(values(&drain(&mut consumer, 1).await), numbers(3..5));
        });
    }
}

#[test]
fn gaps_tails_and_empty_batches_left_by_compaction_are_passed() {
    run(async |rig| {
        rig.sim.cluster(|cluster| {
            for keys in [&["a", "b", "c"][..], &["a", "c"], &["c"], &["a", "d", "c"]] {
                cluster.append(P0, keys.iter().map(|key| Message::new(*key).key(*key)));
            }
            cluster.compact(P0);
        });
        for (start, expected) in [(0, &[1, 6, 7, 8][..]), (2, &[6, 7, 8]), (7, &[7, 8])] {
            let mut consumer =
                rig.client.consumer().start(Start::Offset(start)).max_bytes(1).assign([P0]).await.unwrap();
            assert_eq!(offsets(&drain(&mut consumer, 1).await), expected);
        }
    });
}

#[test]
fn a_passing_error_in_a_look_up_moves_no_position() {
    run(async |rig| {
        rig.append(P0, 0..5);
        rig.inject(
            Api::ListOffsets,
            [Fault::LoseReply, Fault::Hang, Fault::Refuse(ErrorCode::OFFSET_NOT_AVAILABLE)],
        );
        rig.inject(Api::Fetch, [Fault::Refuse(ErrorCode::OFFSET_OUT_OF_RANGE)]);
        let builder = rig.client.consumer().out_of_range(OutOfRange::Latest);
        let mut consumer = builder.start(Start::Offset(2)).assign([P0]).await.unwrap();
        assert_eq!(values(&take(&mut consumer, 3).await), numbers(2..5));
    });
}

#[test]
fn retention_that_passes_the_beginning_before_the_first_record_is_no_error() {
    run(async |rig| {
        rig.append(P0, 0..5);
        rig.inject(Api::Fetch, [Fault::Delay(secs(0.1))]);
        let mut consumer = rig.consumer().await;
        rig.sim.cluster(|cluster| cluster.trim(P0, 3));
        assert_eq!(values(&take(&mut consumer, 2).await), numbers(3..5));
    });
}

#[test]
fn a_refusal_stops_its_partition_once_until_a_seek() {
    run(async |rig| {
        rig.append(P0, 0..2);
        rig.inject(Api::Fetch, [Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED)]);
        let mut consumer = rig.consumer().await;
        assert_eq!(consumer.next().await.unwrap_err().code(), Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED));
        assert!(rig.sim.timeout(secs(5.0), consumer.next()).await.is_none());
        consumer.seek(P0, Start::Offset(consumer.position(P0).unwrap())).await.unwrap();
        assert_eq!(values(&take(&mut consumer, 2).await), numbers(0..2));
    });
}

#[test]
fn a_stream_gives_owned_records_and_ends_with_the_client() {
    run(async |rig| {
        rig.append(P0, 0..3);
        let mut stream = rig.consumer().await.into_stream();
        for offset in 0..3 {
            assert_eq!(stream.next().await.unwrap().unwrap().offset(), offset);
        }
        rig.client.close().await.unwrap();
        assert!(stream.next().await.is_none());
    });
}

/// The model is a position and a pause flag for each partition.
#[test]
fn seeks_pauses_and_leader_moves_in_any_order_agree_with_a_model() {
    run(async |rig| {
        let mut rng = fastrand::Rng::with_seed(rig.sim.now().as_nanos() as u64);
        (0..120).for_each(|batch| rig.append((TOPIC, batch % 3), 0..5));
        let mut consumer =
            rig.client.consumer().max_bytes(300).max_wait(secs(0.002)).assign_all(TOPIC).await.unwrap();
        let (mut model, mut delivered) = ([(0, false); 3], 0);
        for _ in 0..3000 {
            let index = rng.usize(..3);
            let (partition, (position, paused)) = ((TOPIC, index as i32), &mut model[index]);
            match rng.u8(..12) {
                0 => {
                    *position = rng.i64(0..=200);
                    drop(consumer.seek(partition, Start::Offset(*position)));
                }
                1 => *paused = consumer.pause(partition).is_ok(),
                2 | 3 => *paused = consumer.resume(partition).is_err(),
                4 if rng.u8(..10) == 0 => {
                    rig.sim.cluster(|cluster| cluster.set_leader(partition, Some(NodeId(rng.i32(1..=3)))))
                }
                _ => {
                    let Some(records) =
                        rig.sim.timeout(secs(rng.f64() * 0.003), consumer.next_records()).await
                    else {
                        continue;
                    };
                    let records = records.unwrap().unwrap();
                    let (position, paused) = &mut model[records.partition() as usize];
                    assert!(
                        !*paused
                            && records
                                .iter()
                                .map(|record| record.offset())
                                .eq(*position..records.next_offset())
                    );
                    (*position, delivered) = (records.next_offset(), delivered + 1);
                }
            }
            assert_eq!(consumer.position(partition), Some(model[index].0));
        }
        assert!(delivered > 300, "{delivered}");
    });
}

#[test]
fn an_offset_that_comes_into_range_is_fetched_without_delay() {
    run(async |rig| {
        rig.inject(Api::ListOffsets, [Fault::Delay(secs(2.0))]);
        let mut consumer = rig.client.consumer().start(Start::Offset(1)).assign([P0]).await.unwrap();
        rig.sim.sleep(secs(1.0)).await;
        rig.append(P0, 0..2);
        assert!(rig.timed(take(&mut consumer, 1)).await.1 < secs(1.1));
    });
}

#[test]
fn a_record_that_arrives_while_a_time_is_looked_up_is_not_skipped() {
    run(async |rig| {
        rig.inject(Api::ListOffsets, vec![Fault::Refuse(ErrorCode::OFFSET_NOT_AVAILABLE)]);
        rig.inject(Api::Metadata, [Fault::None, Fault::None, Fault::Delay(secs(0.001))]);
        let assigned = rig.client.consumer().start(Start::Time(0)).assign([P0]);
        for _ in 0..10 {
            rig.client.ready().await.unwrap();
            rig.sim.sleep(secs(0.001)).await;
        }
        rig.append(P0, 0..2);
        assert_eq!(values(&drain(&mut assigned.await.unwrap(), 1).await), numbers(0..2));
    });
}

#[test]
fn assigning_again_after_a_failure_reads_every_partition() {
    run(async |rig| {
        rig.inject(Api::ListOffsets, [Fault::Refuse(ErrorCode::UNKNOWN_SERVER_ERROR)]);
        let mut consumer = rig.client.consumer().build().unwrap();
        consumer.assign_all(TOPIC, Start::Beginning).await.unwrap_err();
        consumer.assign_all(TOPIC, Start::Beginning).await.unwrap();
        assert!(rig.sim.timeout(secs(1.0), drain(&mut consumer, 3)).await.is_some());
    });
}

#[test]
fn a_truncated_log_is_noticed_even_when_it_has_grown_past_the_position_again() {
    for policy in [OutOfRange::Error, OutOfRange::Latest] {
        run(async |rig| {
            [0..3, 3..5].into_iter().for_each(|batch| rig.append(P0, batch));
            rig.sim.cluster(|cluster| cluster.set_leader(P0, Some(NodeId(2))));
            rig.append(P0, 5..7);
            let mut consumer = rig.client.consumer().out_of_range(policy).assign([P0]).await.unwrap();
            take(&mut consumer, 7).await;
            consumer.pause(P0).unwrap();
            rig.sim.cluster(|cluster| cluster.elect_uncleanly(P0, NodeId(3), 3));
            rig.append(P0, 100..110);
            consumer.resume(P0).unwrap();
            if policy == OutOfRange::Error {
                assert_says(
                    consumer.next_records().await.unwrap_err(),
                    &["truncated at offset 3", "position 7"],
                );
                consumer.seek(P0, Start::Offset(3)).await.unwrap();
            }
            assert_eq!(values(&take(&mut consumer, 10).await), numbers(100..110));
        });
    }
}

#[test]
fn a_follower_in_the_same_rack_is_read_from_left_on_any_error_and_returned_to() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_rack(NodeId(3), "near"));
        let mut consumer = rig.client.consumer().rack("near").assign([P0]).await.unwrap();
        let mut reads_from = async |number: usize| {
            rig.append(P0, [number]);
            assert_eq!(values(&take(&mut consumer, 1).await), numbers([number]));
            rig.sim.sleep(secs(2.0)).await;
            rig.sim.cluster(|cluster| cluster.recorded::<FetchRequest>().pop().unwrap().0)
        };
        assert_eq!(reads_from(0).await, NodeId(3));
        let lookups = rig.served(Api::ListOffsets);
        rig.inject(Api::Fetch, [Fault::Refuse(ErrorCode::OFFSET_OUT_OF_RANGE)]);
        assert_eq!((reads_from(1).await, rig.served(Api::ListOffsets)), (NodeId(3), lookups));
        rig.sim.cluster(|cluster| cluster.stop_broker(NodeId(3)));
        assert_eq!(reads_from(2).await, NodeId(1));
        rig.sim.cluster(|cluster| cluster.start_broker(NodeId(3)));
        assert_eq!(reads_from(3).await, NodeId(3));
    });
}

#[test]
fn a_truncation_is_followed_from_a_follower_and_through_a_pause() {
    for rack in ["", "near"] {
        run(async |rig| {
            rig.sim.cluster(|cluster| cluster.set_rack(NodeId(3), "near"));
            [0..3, 3..7].into_iter().for_each(|batch| rig.append(P0, batch));
            let mut consumer = rig
                .client
                .consumer()
                .rack(rack)
                .out_of_range(OutOfRange::Earliest)
                .assign([P0])
                .await
                .unwrap();
            drain(&mut consumer, 1).await;
            rig.sim.cluster(|cluster| cluster.elect_uncleanly(P0, NodeId(2), 3));
            rig.append(P0, 100..110);
            rig.sim.sleep(secs(2.0)).await;
            consumer.pause(P0).unwrap();
            consumer.resume(P0).unwrap();
            assert_eq!(values(&take(&mut consumer, 10).await), numbers(100..110));
        });
    }
}

#[test]
fn a_follower_that_says_nothing_is_left_when_its_time_is_over() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_rack(NodeId(3), "near"));
        let _consumer = rig.client.consumer().rack("near").assign([P0]).await.unwrap();
        rig.sim.sleep(secs(310.0)).await;
        assert_eq!(rig.sim.branches_reached()[&kafka_sansio::engine::Branch::FollowerChosen], 2);
    });
}

#[test]
fn a_pause_does_not_hide_the_failure_of_a_seek_that_was_not_awaited() {
    run(async |rig| {
        let mut consumer = rig.consumer().await;
        rig.inject(Api::ListOffsets, vec![Fault::Refuse(ErrorCode::UNKNOWN_SERVER_ERROR); 2]);
        drop(consumer.seek(P0, Start::End));
        rig.sim.sleep(secs(0.1)).await;
        consumer.pause(P0).unwrap();
        consumer.resume(P0).unwrap();
        assert_eq!(consumer.next().await.unwrap_err().code(), Some(ErrorCode::UNKNOWN_SERVER_ERROR));
    });
}

#[test]
fn fetches_grow_while_full_answers_are_slow_unless_their_size_is_set() {
    for (delay, max_bytes, [buffer, response], grown) in [
        (0.02, None, [12, 128], 7),
        (0.02, None, [52, 128], 27),
        (0.02, None, [12, 6], 4),
        (0.0, None, [12, 128], 4),
        (0.02, Some(4 << 20), [12, 128], 4),
    ] {
        kafka_sansio::sim::Simulation::new(0).brokers(1).run(async |sim| {
            let value = vec![7; 500_000];
            sim.cluster(|cluster| {
                cluster.create_topic(TOPIC, 8);
                (0..64).for_each(|number| _ = cluster.append((TOPIC, number % 8), [Message::new(&value)]));
                cluster.record_requests();
            });
            sim.network(|network| network.latency = secs(0.0)..=secs(0.000_01));
            let config = sim.config().max_response_bytes(response << 20);
            let rig = Rig { client: sim.connect(config).await.unwrap(), sim };
            rig.inject(Api::Fetch, vec![Fault::Delay(secs(delay)); 20]);
            let builder = rig.client.consumer().buffer_bytes(buffer << 20);
            let builder = if let Some(bytes) = max_bytes { builder.max_bytes(bytes) } else { builder };
            take(&mut builder.assign_all(TOPIC).await.unwrap(), 64).await;
            let fetches = rig.sim.cluster(|cluster| cluster.recorded::<FetchRequest>());
            let sizes = Vec::from_iter(fetches.iter().map(|(.., fetch)| fetch.max_bytes >> 20));
            assert_eq!(sizes[..4], [4, 4, 4, grown]);
        });
    }
}
