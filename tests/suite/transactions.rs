//! Transactions under faults, with each protocol.

use kafka_sansio::run_loop::Verdict;
use kafka_sansio::sim::{Api, Fault, Release};
use kafka_sansio::{
    Error, ErrorCode, Message, NodeId, Outcome, Progress, Records, Remedy, Start, Topic,
    TransactionalProducer,
};

use crate::rig::*;
use crate::scenarios::transactions::producer;

fn with_each_protocol(test: impl AsyncFn(&Rig, TransactionalProducer, Topic)) {
    for version in [0, 2] {
        run(async |rig| {
            rig.sim.cluster(|cluster| {
                cluster.set_transaction_version(version);
                cluster.set_replication_delay(secs(0.002));
            });
            let producer = producer(&rig.client, "id").await;
            test(rig, producer.clone(), producer.topic(TOPIC)).await;
            assert_eq!(rig.served(Api::AddPartitionsToTxn) > 0, version < 2);
        });
    }
}

async fn commit(producer: &TransactionalProducer, topic: &Topic, range: std::ops::Range<usize>) {
    let mut transaction = producer.begin().await.unwrap();
    enqueue(topic, range).await;
    transaction.commit().await.unwrap();
}

async fn visible(rig: &Rig) -> Vec<String> {
    rig.sim.sleep(secs(1.0)).await;
    values(&drain(&mut rig.consumer().await, 1).await)
}

#[test]
fn an_end_that_arrives_during_the_next_transaction_does_not_end_that_one() {
    for commits in [true, false] {
        with_each_protocol(async |rig, producer, topic| {
            rig.inject(Api::EndTxn, [Fault::Delay(secs(40.0))]);
            let mut first = producer.begin().await.unwrap();
            results(enqueue(&topic, 0..1).await).await;
            if commits {
                first.commit().await.unwrap()
            } else {
                first.abort().await.unwrap()
            }
            let mut second = producer.begin().await.unwrap();
            results(enqueue(&topic, 1..2).await).await;
            rig.sim.sleep(secs(15.0)).await;
            results(enqueue(&topic, 2..3).await).await;
            if commits {
                second.abort().await.unwrap()
            } else {
                second.commit().await.unwrap()
            }
            assert_eq!(visible(rig).await, numbers(if commits { 0..1 } else { 1..3 }));
        });
    }
}

#[test]
fn a_sequence_error_aborts_the_whole_transaction_and_the_next_one_works() {
    with_each_protocol(async |rig, producer, topic| {
        let mut transaction = producer.begin().await.unwrap();
        results(enqueue(&topic, 7..8).await).await;
        rig.inject(Api::Produce, [Fault::Refuse(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER)]);
        enqueue(&topic, 8..9).await;
        assert_eq!(transaction.commit().await.unwrap_err().remedy(), Remedy::Abort);
        commit(&producer, &topic, 0..3).await;
        assert_eq!(visible(rig).await, numbers(0..3));
    });
}

#[test]
fn a_commit_that_runs_out_of_time_says_unknown_and_can_be_asked_again() {
    with_each_protocol(async |rig, producer, topic| {
        let mut transaction = producer.begin().await.unwrap();
        results(enqueue(&topic, 0..3).await).await;
        rig.inject(Api::EndTxn, vec![Fault::Hang; 2]);
        let error = transaction.commit().await.unwrap_err();
        assert_eq!((error.remedy(), error.outcome()), (Remedy::Retry, Outcome::Unknown));
        transaction.commit().await.unwrap();
        commit(&producer, &topic, 3..4).await;
        assert_eq!(visible(rig).await, numbers(0..4));
    });
}

#[test]
fn a_code_that_is_not_expected_is_no_success() {
    with_each_protocol(async |rig, producer, topic| {
        let mut transaction = producer.begin().await.unwrap();
        enqueue(&topic, 0..1).await;
        rig.inject(Api::EndTxn, [Fault::Refuse(ErrorCode::UNKNOWN_SERVER_ERROR)]);
        let error = transaction.commit().await.unwrap_err();
        assert_eq!((error.remedy(), error.outcome()), (Remedy::GiveUp, Outcome::Unknown));
    });
}

#[test]
fn coordinators_that_move_or_die_in_a_transaction_cost_nothing() {
    with_each_protocol(async |rig, producer, topic| {
        rig.append(P1, 0..1);
        let mut consumer = rig.client.consumer().group(GROUP).assign([P1]).await.unwrap();
        let (read, mut transaction) = (take(&mut consumer, 1).await, producer.begin().await.unwrap());
        rig.sim.cluster(|cluster| cluster.set_coordinator(Some(NodeId(3))));
        results(enqueue(&topic, 0..3).await).await;
        rig.sim.cluster(|cluster| cluster.stop_broker(NodeId(3)));
        drop(transaction.add_offsets(consumer.offsets(&read).unwrap()));
        assert!(rig.timed(async { transaction.commit().await.unwrap() }).await.1 < secs(1.0));
        assert_eq!((visible(rig).await, rig.committed()), (numbers(0..3), [None, Some(1), None]));
    });
}

#[test]
fn an_old_broker_commits_and_aborts_and_says_what_it_lacks_when_an_epoch_is_needed() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_release(Release::V2_1));
        let producer = producer(&rig.sim.connect(rig.sim.config()).await.unwrap(), "id").await;
        let (topic, transaction) = (producer.topic(TOPIC), producer.begin().await.unwrap());
        results(enqueue(&topic, 9..10).await).await;
        transaction.abort().await.unwrap();
        rig.inject(Api::EndTxn, [Fault::LoseReply]);
        commit(&producer, &topic, 0..3).await;
        assert_says(producer.begin().await.unwrap_err(), &["cannot go on", "InitProducerId"]);
        assert_eq!(visible(rig).await, numbers(0..3));
    });
}

#[test]
fn a_pipeline_undoes_a_failed_attempt_and_buries_in_the_same_transaction_as_the_offsets() {
    with_each_protocol(async |rig, _, _| {
        rig.sim.cluster(|cluster| ["in", "dead"].map(|name| cluster.create_topic(name, 1)));
        rig.append(("in", 0), 0..4);
        let run =
            rig.sim.run_loop(rig.sim.config()).await.unwrap().retries(1, secs(0.1)).dead_letters("dead");
        let (producer, stopper, mut calls) = (producer(run.client(), "pipeline").await, run.stopper(), 0);
        let (consumer, output) =
            (run.client().consumer().group(GROUP).subscribe(["in"]).await.unwrap(), producer.topic(TOPIC));
        rig.inject(Api::TxnOffsetCommit, vec![Fault::Refuse(ErrorCode::ILLEGAL_GENERATION); 3]);
        let handler = async |batch: &[Records]| {
            let record = batch[0].iter().next().unwrap();
            output.send(record.to_message().partition(0)).await?;
            calls += 1;
            if record.offset() == 3 || calls == 5 { Err("no".into()) } else { Ok(Verdict::Done) }
        };
        let stopped = run
            .on_end(move |_, _| stopper.stop())
            .exactly_once(consumer, producer, 1, secs(1.0), handler)
            .await;
        assert_eq!((stopped.unwrap().dead_letters, visible(rig).await), (1, numbers(0..3)));
        assert_eq!(
            values(&drain(&mut rig.client.consumer().assign_all("dead").await.unwrap(), 1).await),
            numbers(3..4)
        );
        assert_eq!(
            (rig.sim.cluster(|cluster| cluster.committed(GROUP, ("in", 0))), rig.served(Api::OffsetCommit)),
            (Some(4), 0)
        );
    });
}

/// Copies the topic `in`, which has two records, in batches of two. It returns how the loop ended.
async fn pipeline(rig: &Rig, mut step: impl AsyncFnMut(&Progress) -> Verdict) -> Result<(), String> {
    rig.sim.cluster(|cluster| cluster.create_topic("in", 1));
    rig.append(("in", 0), 0..2);
    let run = rig.sim.run_loop(rig.sim.config()).await.unwrap().retries(1, secs(0.1));
    let builder = run.client().producer().transactional_id("pipeline").transaction_timeout(secs(3.0));
    let (producer, stopper) = (builder.build_transactional().await.unwrap(), run.stopper());
    let consumer = run.client().consumer().group(GROUP).subscribe(["in"]).await.unwrap();
    let (output, progress) = (producer.topic(TOPIC), consumer.progress());
    let handler = async |batch: &[Records]| {
        output.enqueue_all(batch.iter().flatten().map(|record| record.to_message().partition(0))).await?;
        Ok(step(&progress).await)
    };
    let copying = run.exactly_once(consumer, producer, 2, secs(1.0), handler);
    let stopping = async {
        rig.sim.sleep(secs(20.0)).await;
        stopper.stop();
    };
    futures_util::future::join(copying, stopping).await.0.map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_pipeline_whose_partition_goes_back_under_a_batch_reads_it_again() {
    run(async |rig| {
        let mut calls = 0;
        let step = async |progress: &Progress| {
            calls += 1;
            if calls == 1 {
                progress.rewind();
            }
            Verdict::Done
        };
        pipeline(rig, step).await.unwrap();
        assert_eq!((calls, visible(rig).await), (2, numbers(0..2)));
    });
}

#[test]
fn a_pipeline_ends_if_its_handler_keeps_records_back() {
    run(async |rig| {
        assert_says(
            pipeline(rig, async |_| Verdict::DoneWithoutCommit).await.unwrap_err(),
            &["DoneWithoutCommit"],
        );
        assert_eq!(rig.sim.cluster(|cluster| cluster.committed(GROUP, ("in", 0))), None);
    });
}

#[test]
fn a_pipeline_ends_if_its_handler_always_outlasts_the_transaction() {
    run(async |rig| {
        let step = async |_: &Progress| (rig.sim.sleep(secs(4.0)).await, Verdict::Done).1;
        assert_says(pipeline(rig, step).await.unwrap_err(), &["longer than transaction_timeout"]);
    });
}

#[test]
fn a_call_that_waits_past_its_transaction_does_not_land_in_the_next() {
    with_each_protocol(async |rig, producer, topic| {
        let first = producer.begin().await.unwrap();
        let mut waiting = Box::pin(topic.enqueue(Message::new("late").partition(0)));
        assert!(futures_util::FutureExt::now_or_never(&mut waiting).is_none());
        first.abort().await.unwrap();
        let mut second = producer.begin().await.unwrap();
        assert_eq!(waiting.await, Err(Error::NoTransaction));
        enqueue(&topic, 0..1).await;
        second.commit().await.unwrap();
        assert_eq!(visible(rig).await, numbers(0..1));
    });
}

#[test]
fn a_look_up_spoils_only_a_transaction_that_was_refused_a_record() {
    with_each_protocol(async |rig, producer, topic| {
        let (missing, mut first) = (producer.topic("missing"), producer.begin().await.unwrap());
        assert_eq!(missing.try_enqueue(&Message::new("")), Err(Error::NotReady));
        missing.ready().await.unwrap_err();
        enqueue(&topic, 0..1).await;
        first.commit().await.unwrap();
        let mut second = producer.begin().await.unwrap();
        assert_says(missing.try_enqueue(&Message::new("")).unwrap_err(), &["missing"]);
        assert_eq!(second.commit().await.unwrap_err().remedy(), Remedy::Abort);
        let mut third = producer.begin().await.unwrap();
        enqueue(&topic, 1..2).await;
        drop(producer.close());
        assert_eq!(third.commit().await.unwrap_err().outcome(), Outcome::NotStored);
        assert_eq!(visible(rig).await, numbers(0..1));
    });
}

#[test]
fn offsets_wait_for_the_commit_of_a_start_and_are_refused_once_the_commit_has_begun() {
    with_each_protocol(async |rig, producer, topic| {
        rig.inject(Api::OffsetCommit, [Fault::Delay(secs(8.0))]);
        let builder = rig.client.consumer().group(GROUP).start(Start::End);
        let mut consumer = builder.assign([P1]).await.unwrap();
        assert!(rig.sim.timeout(secs(1.0), consumer.next_records()).await.is_none());
        rig.append(P1, 0..2);
        let (read, mut transaction) = (take(&mut consumer, 2).await, producer.begin().await.unwrap());
        transaction.add_offsets(consumer.offsets(&read).unwrap()).await.unwrap();
        enqueue(&topic, 0..1).await;
        rig.sim.sleep(secs(15.0)).await;
        transaction.commit().await.unwrap();
        let late = transaction.add_offsets(consumer.offsets(&read).unwrap()).await.unwrap_err();
        rig.sim.sleep(secs(1.0)).await;
        assert_eq!((late.outcome(), rig.committed()), (Outcome::Unknown, [None, Some(2), None]));
    });
}

#[test]
fn a_commit_that_a_late_start_has_made_the_coordinator_forget_is_not_called_aborted() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.set_transaction_version(0));
        let producer = producer(&rig.client, "id").await;
        let (topic, mut transaction) = (producer.topic(TOPIC), producer.begin().await.unwrap());
        enqueue(&topic, 0..1).await;
        rig.inject(Api::EndTxn, [Fault::LoseReply, Fault::Refuse(ErrorCode::INVALID_TXN_STATE)]);
        assert_eq!(transaction.commit().await.unwrap_err().outcome(), Outcome::Unknown);
        assert_eq!(visible(rig).await, numbers(0..1));
    });
}

#[test]
fn a_producer_that_is_fenced_as_it_starts_gives_up_at_once() {
    run(async |rig| {
        rig.inject(Api::InitProducerId, [Fault::Refuse(ErrorCode::PRODUCER_FENCED)]);
        let error = rig.client.producer().transactional_id("id").build_transactional().await.unwrap_err();
        assert_eq!((error.remedy(), rig.served(Api::InitProducerId)), (Remedy::GiveUp, 1));
    });
}

#[test]
fn a_producer_that_is_ready_begins_at_once_and_only_once() {
    with_each_protocol(async |rig, producer, topic| {
        for round in 0..3 {
            let mut transaction = producer.begin().try_take().unwrap().unwrap();
            assert_says(producer.begin().await.unwrap_err(), &["has one open already"]);
            enqueue(&topic, round..round + 1).await;
            transaction.commit().await.unwrap();
            // A record that is refused between two transactions spoils neither.
            assert!(topic.try_enqueue(&Message::new("x").timestamp(-5)).is_err());
        }
        assert_eq!(rig.log(), numbers(0..3));
    });
}

#[test]
fn a_producer_whose_id_has_expired_does_not_take_it_back() {
    for commits in [true, false] {
        with_each_protocol(async |rig, producer, topic| {
            let mut transaction = producer.begin().await.unwrap();
            results(enqueue(&topic, 0..1).await).await;
            rig.inject(Api::EndTxn, [Fault::Refuse(ErrorCode::INVALID_PRODUCER_ID_MAPPING)]);
            let ended = if commits { transaction.commit().await } else { transaction.abort().await };
            assert_eq!(
                ended.map_err(|it| (it.remedy(), it.outcome())),
                Err((Remedy::GiveUp, Outcome::NotStored))
            );
            assert_eq!(producer.begin().await.unwrap_err().remedy(), Remedy::GiveUp);
            assert_eq!(rig.served(Api::InitProducerId), 1);
        });
    }
}
