//! Statistics, metrics and traces.

use kafka_sansio::sim::{Api, Fault, Simulation};
use kafka_sansio::{ErrorCode, Message, Sasl};
use metrics_util::debugging::DebuggingRecorder;

use crate::rig::*;
use crate::scenarios::observing::{Log, metric};

#[test]
fn a_snapshot_has_each_brokers_and_partitions_counts() {
    run(async |rig| {
        let (topic, mut consumer) =
            (rig.warm_topic().await, rig.client.consumer().group(GROUP).assign([P0]).await.unwrap());
        take(&mut consumer, 1).await;
        let faults = [
            Fault::LoseRequest,
            Fault::Throttle(secs(2.0)),
            Fault::Delay(secs(3.0)),
            Fault::Refuse(ErrorCode::TOPIC_AUTHORIZATION_FAILED),
        ];
        rig.inject(Api::Produce, faults);
        rig.inject(Api::Fetch, [Fault::Refuse(ErrorCode::NOT_LEADER_OR_FOLLOWER)]);
        for _ in 0..3 {
            _ = topic.send(Message::new("x").partition(0)).await;
        }
        rig.inject(Api::Produce, [Fault::Hang]);
        topic.enqueue(Message::new("x").partition(0)).await.unwrap();
        rig.sim.sleep(secs(2.0)).await;

        let stats = rig.client.stats().await.unwrap();
        let ([sent], [read]) = (&stats.produced[..], &stats.consumed[..]) else { panic!("{stats:?}") };
        assert_eq!((sent.records, sent.failed_records, sent.retries, sent.queued_batches), (3, 1, 2, 1));
        let batches = rig.sim.cluster(|cluster| cluster.raw_batches(P0));
        assert_eq!(
            (sent.bytes, read.bytes),
            (batches[..3].concat().len() as u64, batches.concat().len() as u64)
        );
        assert_eq!((read.position, read.lag, read.committed, read.retries), (Some(1), Some(3), None, 1));
        assert!(sent.queued_bytes > 0 && read.queued_bytes == read.bytes - batches[0].len() as u64);
        let broker = stats.brokers.iter().find(|broker| broker.node == Some(1)).unwrap();
        assert_eq!(
            (broker.failures, broker.throttled_millis, broker.latency_max_micros / 1_000_000),
            (1, 2000, 3)
        );
        assert!(
            broker.bytes_sent > sent.bytes
                && broker.bytes_received > read.bytes
                && broker.requests_waiting > 0
        );
        consumer.seek(P0, kafka_sansio::Start::End).await.unwrap();
        assert_eq!(rig.client.stats().await.unwrap().consumed[0].bytes, read.bytes);
        let json = serde_json::to_value(&stats).unwrap();
        assert_eq!((&json["consumed"][0]["group"], &json["consumed"][0]["lag"]), (&GROUP.into(), &3.into()));
    });
}

#[test]
fn metrics_follow_the_snapshot_and_a_lag_that_has_gone_is_not_a_number() {
    let recorder = DebuggingRecorder::new();
    let find = |name| metric(&recorder, name, TOPIC);
    let _local = metrics::set_default_local_recorder(&recorder);
    Simulation::new(0).run(async |sim| {
        sim.cluster(|cluster| cluster.create_topic(TOPIC, 1));
        let rig = Rig { client: sim.connect(sim.config().metrics(secs(5.0))).await.unwrap(), sim };
        let (topic, mut consumer) = (rig.warm_topic().await, rig.consumer().await);
        rig.sim.sleep(secs(6.0)).await;
        assert_eq!(find("kafka.producer.records"), 1.0);
        rig.sim.sleep(secs(5.0)).await;
        assert_eq!(find("kafka.consumer.lag"), 1.0);
        consumer.close().await.unwrap();
        rig.sim.sleep(secs(5.0)).await;
        assert!(find("kafka.consumer.lag").is_nan());
        topic.enqueue(Message::new("last").partition(0)).await.unwrap();
        rig.client.close().await.unwrap();
        assert_eq!(find("kafka.producer.records"), 2.0);
    });
}

#[test]
fn traces_explain_a_failure_a_retry_and_a_rebalance_and_hold_no_record_or_secret() {
    let (log, _guard) = Log::begin();
    Simulation::new(0).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.create_topic(TOPIC, 3);
            cluster.set_user("ada", "s3cret");
        });
        let rig =
            Rig { client: sim.connect(sim.config().sasl(Sasl::plain("ada", "s3cret"))).await.unwrap(), sim };
        let topic = rig.client.producer().build().unwrap().topic(TOPIC);
        rig.inject(Api::Produce, [Fault::LoseReply, Fault::Refuse(ErrorCode::NOT_ENOUGH_REPLICAS)]);
        topic
            .send(Message::new("s3cret").key("s3cret").header("s3cret", "s3cret").partition(0))
            .await
            .unwrap();
        let mut first = rig.client.consumer().group(GROUP).subscribe([TOPIC]).await.unwrap();
        take(&mut first, 1).await;
        let _second = rig.client.consumer().group(GROUP).subscribe([TOPIC]).await.unwrap();
        rig.sim.timeout(secs(10.0), first.next_records()).await;
        rig.sim.sleep(secs(1.0)).await;
        let before = log.text().lines().count();
        topic.enqueue_all((0..5000).map(|_| Message::new("x"))).await.unwrap();
        rig.client.close().await.unwrap();
        assert!(log.text().lines().count() - before < 30);
    });
    let text = log.text();
    let words = [
        "a connection has failed",
        "NOT_ENOUGH_REPLICAS",
        "REBALANCE_IN_PROGRESS",
        "are revoked",
        "t-0,t-1,t-2",
    ];
    assert_says(&text, &words);
    assert!(!text.contains("s3cret"), "{text}");
}
