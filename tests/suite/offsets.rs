//! Marks, acknowledgements, commits, offset stores and partition streams.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use kafka_sansio::engine::Branch;
use kafka_sansio::sim::{Api, Fault};
use kafka_sansio::wire::offset_commit::OffsetCommitRequest;
use kafka_sansio::wire::offset_fetch::OffsetFetchRequest;
use kafka_sansio::wire::{Request, encode_response};
use kafka_sansio::{
    ClientEvent, Committed, Consumer, ConsumerBuilder, ConsumerEvent, Error, ErrorCode, LoadOffsets, Mark,
    Message, NodeId, OffsetStore, Start, StoreOffsets, TopicPartition,
};

use crate::groups::{Kind, change, chunk, for_each_kind, keep_going};
use crate::rig::*;

fn builder(rig: &Rig) -> ConsumerBuilder {
    rig.client.consumer().group(GROUP)
}

async fn by_hand(rig: &Rig) -> Consumer {
    builder(rig).assign([P0]).await.unwrap()
}

#[test]
fn only_marks_are_committed_by_time_or_by_count_and_they_cover_the_markers_after_them() {
    run(async |rig| {
        let mut consumer = builder(rig).commit_records(8).assign([P0]).await.unwrap();
        rig.sim.cluster(|cluster| {
            cluster.append_in_transaction(P0, 7, numbers(0..5).into_iter().map(Message::new))
        });
        rig.sim.cluster(|cluster| cluster.end_transaction(P0, 7, true));
        let last = take(&mut consumer, 5).await.remove(4);
        rig.sim.sleep(secs(11.0)).await;
        assert_eq!(rig.committed()[0], None);
        consumer.mark(&last);
        rig.sim.sleep(secs(1.0)).await;
        assert_eq!(rig.committed()[0], None);
        rig.sim.sleep(secs(4.0)).await;
        assert_eq!(rig.committed()[0], Some(6));

        rig.append(P0, 0..8);
        let records = chunk(&mut consumer).await;
        consumer.mark(&records);
        rig.sim.sleep(secs(0.1)).await;
        assert_eq!(rig.committed()[0], Some(14));
        rig.sim.cluster(|cluster| {
            cluster.append_in_transaction(P0, 7, [Message::new("aborted")]);
            cluster.end_transaction(P0, 7, false);
        });
        assert!(rig.sim.timeout(secs(6.0), consumer.next_records()).await.is_none());
        assert_eq!(rig.committed()[0], Some(16));
    });
}

#[test]
fn commits_keep_their_order_and_a_retry_carries_the_newest_mark() {
    run(async |rig| {
        rig.append(P0, 0..9);
        let mut consumer = by_hand(rig).await;
        let (progress, records) = (consumer.progress(), take(&mut consumer, 9).await);
        rig.inject(
            Api::OffsetCommit,
            [Fault::Delay(secs(1.0)), Fault::Refuse(ErrorCode::NOT_COORDINATOR), Fault::LoseRequest],
        );
        let mut commits = Vec::new();
        for record in &records {
            commits.push(progress.commit_mark(record));
            rig.sim.sleep(secs(0.01)).await;
        }
        assert!(progress.mark(&records[2]), "an older mark is harmless");
        assert!(futures_util::future::join_all(commits).await.iter().all(Result::is_ok));
        assert_eq!(
            rig.sim.cluster(|cluster| Vec::from_iter(cluster.commits().iter().map(|it| it.offset))),
            [1, 9]
        );
    });
}

#[test]
fn a_commit_that_nobody_awaits_fails_the_consumer_once_and_is_tried_again() {
    run(async |rig| {
        rig.append(P0, 0..3);
        let mut consumer = by_hand(rig).await;
        rig.inject(Api::OffsetCommit, vec![Fault::Refuse(ErrorCode::GROUP_AUTHORIZATION_FAILED); 3]);
        let records = chunk(&mut consumer).await;
        drop(consumer.progress().commit_mark(&records));
        assert_says(
            consumer.next_records().await.unwrap_err(),
            &["committing partition 0", "not authorised"],
        );
        assert!(rig.sim.timeout(secs(20.0), consumer.next_records()).await.is_none());
        assert!(rig.committed()[0] == Some(3) && matches!(rig.events()[..], [ClientEvent::CommitFailed(_)]));
    });
}

#[test]
fn an_offset_that_cannot_be_read_is_never_taken_for_none() {
    run(async |rig| {
        rig.append(P0, 0..9);
        by_hand(rig).await.progress().commit_offsets([(P0, 6)]).await.unwrap();
        let codes = [
            ErrorCode::UNSTABLE_OFFSET_COMMIT,
            ErrorCode::COORDINATOR_LOAD_IN_PROGRESS,
            ErrorCode::STALE_MEMBER_EPOCH,
        ];
        rig.inject(Api::OffsetFetch, codes.map(Fault::Refuse).into_iter().chain([Fault::LoseReply]));
        let mut consumer = Kind::Eager.join(&rig.client).await;
        assert_eq!(consumer.next_records().await.unwrap_err().code(), Some(ErrorCode::STALE_MEMBER_EPOCH));
        assert_eq!(consumer.position(P0), None);
        assert_eq!(offsets(&take(&mut consumer, 3).await), [6, 7, 8]);
    });
}

#[test]
fn a_start_at_the_end_is_committed_and_a_commit_that_retention_has_passed_is_an_error() {
    for_each_kind(async |rig, kind| {
        rig.append(P0, 0..3);
        let mut consumer = kind.builder(&rig.client).start(Start::End).subscribe([TOPIC]).await.unwrap();
        assert!(rig.sim.timeout(secs(1.0), consumer.next_records()).await.is_none());
        consumer.close().await.unwrap();
        assert_eq!(rig.committed(), [Some(3), Some(0), Some(0)]);
        rig.append(P0, 3..6);
        rig.sim.cluster(|cluster| cluster.trim(P0, 5));
        assert_says(
            kind.join(&rig.client).await.next_records().await.unwrap_err(),
            &["offsets 3 to 4 were deleted unread"],
        );
    });
}

#[test]
fn a_log_that_was_cut_below_the_commit_is_noticed_by_the_next_reader() {
    run(async |rig| {
        (0..3).for_each(|batch| rig.append(P0, batch * 2..batch * 2 + 2));
        let mut consumer = by_hand(rig).await;
        consumer.progress().commit_mark(&take(&mut consumer, 6).await[5]).await.unwrap();
        rig.sim.cluster(|cluster| cluster.elect_uncleanly(P0, NodeId(2), 2));
        rig.append(P0, 10..20);
        let mut next = by_hand(rig).await;
        assert_says(next.next_records().await.unwrap_err(), &["truncated at offset 2"]);
        next.commit().await.unwrap();
        assert_eq!(rig.committed()[0], Some(2));
    });
}

#[test]
fn marks_from_before_a_seek_back_or_from_an_older_topic_do_not_count() {
    run(async |rig| {
        rig.append(P0, 0..5);
        let mut consumer = by_hand(rig).await;
        let old = chunk(&mut consumer).await;
        consumer.seek(P0, Start::Offset(2)).await.unwrap();
        assert_eq!(consumer.progress().commit_mark(&old).await, Err(Error::StaleMark));
        let again = chunk(&mut consumer).await;
        rig.sim.cluster(|cluster| (cluster.delete_topic(TOPIC), cluster.create_topic(TOPIC, 3)));
        rig.append(P0, 0..9);
        assert!(consumer.mark(Mark::after(&again, &again.iter().next().unwrap())));
        assert_says(consumer.next_records().await.unwrap_err(), &["created again"]);
        assert!(!consumer.mark(&again));
        consumer.close().await.unwrap();
        assert_eq!(rig.committed()[0], None);
    });
}

#[test]
fn only_the_finished_prefix_is_committed_and_one_that_holds_it_back_is_named() {
    run(async |rig| {
        rig.append(P0, 0..6);
        let mut consumer =
            builder(rig).ack_timeout(secs(30.0)).max_unacknowledged(4).assign([P0]).await.unwrap();
        let progress = consumer.progress();
        for (record, ack) in progress.track(chunk(&mut consumer).await).into_iter().rev() {
            assert!(record.offset() == 2 || ack.done());
        }
        rig.append(P0, 6..7);
        let (late, took) = rig.timed(consumer.next_records()).await;
        assert_says(late.unwrap_err(), &["offset 2 of partition 0", "30.0s"]);
        assert!((secs(30.0)..secs(33.0)).contains(&took) && rig.committed()[0] == Some(2));
        consumer.seek(P0, Start::Offset(2)).await.unwrap();
        let records = chunk(&mut consumer).await;
        assert!(
            progress.ack(&records).done() && progress.commit().await.is_ok() && rig.committed()[0] == Some(7)
        );
    });
}

#[test]
fn a_revocation_waits_for_outstanding_acknowledgements_up_to_its_deadline() {
    for (delay, committed) in [(15.0, 2), (25.0, 1)] {
        run(async |rig| {
            rig.append(P0, 0..2);
            let mut consumer = Kind::Eager.join(&rig.client).await;
            let mut tracked = consumer.progress().track(chunk(&mut consumer).await);
            let (slow, _) = (tracked.remove(1).1, tracked.remove(0).1.done());
            let mut second = Kind::Eager.join(&rig.client).await;
            assert!(matches!(change(&mut consumer).await, ConsumerEvent::Revoking(_)));
            let assigned = rig.sim.timeout(secs(delay), change(&mut second)).await.is_some();
            assert_eq!((assigned, slow.done()), (committed == 1, committed == 2));
            rig.sim.sleep(secs(1.0)).await;
            assert_eq!(rig.committed()[0], Some(committed));
        });
    }
}

#[test]
fn a_consumer_that_never_marks_says_so() {
    run(async |rig| {
        rig.append(P0, 0..2);
        let mut consumer = by_hand(rig).await;
        chunk(&mut consumer).await;
        consumer.close().await.unwrap();
        assert_says(rig.sim.losses().concat(), &["group \"g\"", "marked none"]);
    });
}

#[test]
fn closing_the_client_commits_nothing_whose_output_was_lost() {
    run(async |rig| {
        rig.append(P1, 0..2);
        let (mut consumer, topic) = (builder(rig).assign([P1]).await.unwrap(), rig.warm_topic().await);
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED)]);
        let records = chunk(&mut consumer).await;
        drop(enqueue(&topic, [1]).await);
        consumer.mark(&records);
        assert_eq!((rig.client.close().await.unwrap_err().records(), rig.committed()), (1, [None; 3]));
    });
}

/// Fences by lease, and fails its first load.
#[derive(Clone, Default)]
struct Store(Arc<Mutex<BTreeMap<TopicPartition, Row>>>);

/// A lease's id, and the offset.
type Row = (i64, Option<Committed>);

impl OffsetStore for Store {
    fn load(&self, request: LoadOffsets) {
        let mut rows = self.0.lock().unwrap();
        let was_empty = rows.is_empty();
        let offsets = request.partitions().iter().map(|(partition, lease)| {
            let row = rows.entry(partition.clone()).or_default();
            row.0 = lease.map_or(row.0, |lease| lease.id());
            row.1.clone()
        });
        let offsets = offsets.collect();
        request.answer(if was_empty { Err("the database is starting") } else { Ok(offsets) });
    }

    fn store(&self, request: StoreOffsets) {
        for commit in request.commits() {
            let before = self
                .0
                .lock()
                .unwrap()
                .insert(commit.partition.clone(), (commit.lease.id(), Some(commit.committed.clone())));
            assert_eq!(before.unwrap().0, commit.lease.id());
        }
        request.answer(Ok::<_, Error>(()));
    }
}

#[test]
fn a_store_of_the_users_own_takes_the_place_of_kafkas() {
    for_each_kind(async |rig, kind| {
        let store = Store::default();
        for range in [0..4, 4..6] {
            rig.append(P0, range.clone());
            let mut consumer =
                kind.builder(&rig.client).offset_store(store.clone()).subscribe([TOPIC]).await.unwrap();
            if range.start == 0 {
                assert_says(
                    consumer.next_records().await.unwrap_err(),
                    &["offset store failed", "is starting"],
                );
            }
            let records = chunk(&mut consumer).await;
            assert_eq!(store.0.lock().unwrap()[records.topic_partition()].0, records.lease().id());
            consumer.mark(&records);
            consumer.close().await.unwrap();
            assert_eq!(values(&Vec::from_iter(records.into_owned())), numbers(range));
        }
        assert_eq!(rig.served(Api::OffsetCommit) + rig.served(Api::OffsetFetch), 0);
    });
}

#[test]
fn a_stream_holds_its_partition_until_it_is_read_to_its_end_and_a_dropped_one_comes_again() {
    run(async |rig| {
        rig.append(P0, 0..4);
        let mut partitions = Kind::Eager.join(&rig.client).await.into_partitions();
        let mut first = partitions.next().await.unwrap().unwrap();
        let _others = [partitions.next().await, partitions.next().await].map(|stream| {
            rig.sim.spawn(async move { stream.unwrap().unwrap().next_records().await.unwrap().is_none() })
        });
        let records = first.next_records().await.unwrap().unwrap();
        first.mark(Mark::after(&records, &records.iter().next().unwrap()));
        drop(first);
        let mut again = partitions.next().await.unwrap().unwrap();
        let rest = again.next_records().await.unwrap().unwrap();
        assert_eq!(rest.len(), 3);

        let second = keep_going(rig, Kind::Eager.join(&rig.client).await);
        rig.sim.sleep(secs(30.0)).await;
        assert!(
            second.assignment().is_empty()
                && again.mark(&rest)
                && again.next_records().await.unwrap().is_none()
        );
        rig.sim.sleep(secs(1.0)).await;
        assert!(!second.assignment().is_empty() && rig.committed()[0] == Some(4));
    });
}

#[test]
fn a_stream_that_is_not_read_holds_up_no_other_and_loses_nothing() {
    run(async |rig| {
        for (partition, batch) in (0..2).flat_map(|partition| (0..100).map(move |batch| (partition, batch))) {
            rig.sim.cluster(|cluster| {
                cluster.append((TOPIC, partition), [Message::new(format!("{batch:1000}"))])
            });
        }
        let mut partitions =
            rig.client.consumer().buffer_bytes(20_000).assign([P0, P1]).await.unwrap().into_partitions();
        for stream in
            &mut [partitions.next().await, partitions.next().await].map(|stream| stream.unwrap().unwrap())
        {
            let mut read = Vec::new();
            while read.len() < 100 {
                read.extend(
                    stream.next_records().await.unwrap().unwrap().iter().map(|record| record.offset()),
                );
            }
            assert_eq!(read, Vec::from_iter(0..100));
        }
        assert!(
            rig.sim.now() < secs(3.0) && rig.sim.branches_reached().contains_key(&Branch::SlowStreamDropped)
        );
    });
}

#[test]
fn a_stream_of_records_drops_the_rest_of_a_revoked_chunk() {
    run(async |rig| {
        rig.append(P0, 0..100);
        let mut stream = Kind::Eager.join(&rig.client).await.into_stream();
        let first = stream.next().await.unwrap().unwrap();
        let mut second = Kind::Eager.join(&rig.client).await;
        rig.sim.sleep(secs(2.0)).await;
        stream.mark(&first);
        let (next, _) = futures_util::future::select(
            Box::pin(async { stream.next().await.unwrap().unwrap() }),
            Box::pin(async { take(&mut second, 99).await.remove(0) }),
        )
        .await
        .factor_first();
        assert!(next.offset() == 1 && next.lease() != first.lease());
    });
}

#[test]
fn a_seek_into_a_chunk_keeps_its_acknowledgement_open_for_the_part_before() {
    run(async |rig| {
        rig.append(P0, 0..10);
        let mut consumer = by_hand(rig).await;
        let progress = consumer.progress();
        let slow = progress.ack(&chunk(&mut consumer).await);
        consumer.seek(P0, Start::Offset(5)).await.unwrap();
        progress.ack(&chunk(&mut consumer).await).done();
        assert!(progress.commit().await.is_ok() && rig.committed()[0].is_none());
        assert!(slow.done() && progress.commit().await.is_ok() && rig.committed()[0] == Some(10));
    });
}

#[test]
fn an_outage_does_not_use_up_the_patience_for_a_topic_that_the_coordinator_has_not_heard_of() {
    run(async |rig| {
        let codes =
            [ErrorCode::NOT_COORDINATOR; 9].into_iter().chain([ErrorCode::UNKNOWN_TOPIC_OR_PARTITION]);
        rig.inject(Api::OffsetCommit, codes.map(Fault::Refuse));
        by_hand(rig).await.progress().commit_offsets([(P0, 0)]).await.unwrap();
        assert_eq!(rig.committed()[0], Some(0));
    });
}

#[test]
fn a_commit_that_was_given_up_and_arrives_after_a_newer_one_is_overwritten() {
    for_each_kind(async |rig, kind| {
        rig.append(P0, 0..9);
        let mut consumer = kind.join(&rig.client).await;
        let (records, progress) = (take(&mut consumer, 9).await, keep_going(rig, consumer));
        rig.inject(Api::OffsetCommit, [Fault::Delay(secs(50.0))]);
        for record in [&records[0], &records[8]] {
            progress.commit_mark(record).await.unwrap();
        }
        rig.sim.sleep(secs(60.0)).await;
        assert_eq!(rig.committed()[0], Some(9));
        assert_eq!(rig.sim.cluster(|cluster| cluster.commits().iter().filter(|it| it.is_late).count()), 1);
        rig.sim.sleep(secs(300.0)).await;
        let served = rig.served(Api::OffsetCommit);
        rig.sim.sleep(secs(60.0)).await;
        assert_eq!(rig.served(Api::OffsetCommit), served);
    });
}

#[test]
fn metadata_that_the_protocol_cannot_carry_fails_at_once() {
    run(async |rig| {
        let consumer = rig.client.consumer().group(GROUP).assign([P0]).await.unwrap();
        let long = Committed::new(0).with_metadata("x".repeat(40_000));
        assert_says(
            consumer.progress().commit_offsets([(P0, long)]).await.unwrap_err(),
            &["metadata", "32,767"],
        );
        assert_eq!(rig.served(Api::OffsetCommit), 0);
    });
}

#[test]
fn a_commit_under_a_stale_epoch_is_tried_again() {
    run(async |rig| {
        rig.append(P0, 0..5);
        let mut consumer = Kind::ServerSide.join(&rig.client).await;
        let records = chunk(&mut consumer).await;
        rig.inject(Api::OffsetCommit, [Fault::Refuse(ErrorCode::STALE_MEMBER_EPOCH)]);
        consumer.progress().commit_mark(&records).await.unwrap();
        assert_eq!((rig.committed()[0], rig.served(Api::OffsetCommit)), (Some(5), 2));
    });
}

/// Makes the answer to a request an empty one, with no error.
fn emptied<R: Request>(version: i16) -> Fault {
    Fault::garble(move |frame| {
        let id = i32::from_be_bytes(frame[4..8].try_into().unwrap());
        *frame = encode_response::<R>(&Default::default(), version, id).concat();
    })
}

#[test]
fn an_answer_that_leaves_a_partition_out_is_neither_a_commit_nor_a_lack_of_one() {
    run(async |rig| {
        rig.append(P0, 0..5);
        let assign = || rig.client.consumer().group(GROUP).assign([P0]);
        rig.inject(Api::OffsetCommit, [emptied::<OffsetCommitRequest>(10)]);
        assign().await.unwrap().progress().commit_offsets([(P0, 3)]).await.unwrap();
        assert_eq!(rig.served(Api::OffsetCommit), 2);
        rig.inject(Api::OffsetFetch, [emptied::<OffsetFetchRequest>(9)]);
        assert_eq!(offsets(&take(&mut assign().await.unwrap(), 2).await), [3, 4]);
    });
}
