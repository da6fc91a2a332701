//! Statistics, metrics and traces, against what real Kafka says and does.

use std::time::Duration;

use kafka_sansio::Message;
use kafka_sansio::admin::QuotaEntity;
use metrics_util::debugging::DebuggingRecorder;

use crate::brokers;
use crate::others::kafka_tool;
use crate::scenarios::admin::{until, values};
use crate::scenarios::hosts::Host;
use crate::scenarios::observing::{Log, metric};
use crate::scenarios::{assert_says, take};

#[test]
fn counts_match_the_brokers_log_and_a_quota_and_a_rebalance_are_told_of() {
    let (recorder, (log, _guard)) = (DebuggingRecorder::new(), Log::begin());
    let _local = metrics::set_default_local_recorder(&recorder);
    Host::TokioCurrentThread.run(brokers(), async |bed| {
        let (other, name) = bed.topic(1, &[]).await;
        let quota = (QuotaEntity::default().client_id(Some(&name)), "producer_byte_rate", Some(10_000.0));
        values(other.admin().alter_quotas([quota]).await);
        let client = bed.client_with(|config| config.client_id(&name).metrics(Duration::from_secs(1))).await;
        let topic = client.producer().build().unwrap().topic(&name);
        let is_throttled = async || {
            topic.send(Message::new("s3cret".repeat(1000))).await.unwrap();
            client.stats().await.unwrap().brokers.iter().any(|broker| broker.throttled_millis > 0)
        };
        until(bed, true, is_throttled).await;
        let sent = client.stats().await.unwrap().produced.remove(0);
        let mut member = client.consumer().group(&name).subscribe([&name]).await.unwrap();
        take(&mut member, sent.records as usize).await;
        let read = client.stats().await.unwrap().consumed.remove(0);
        assert_eq!((read.bytes, read.position, read.lag), (sent.bytes, Some(sent.records as i64), Some(0)));
        let theirs = kafka_tool(bed, "LogDirsCommand", &format!("--describe --topic-list {name}"));
        assert_says(theirs, &[&format!("\"{name}-0\",\"size\":{},", sent.bytes)]);
        let _second = other.consumer().group(&name).subscribe([&name]).await.unwrap();
        until(bed, true, async || log.text().contains("REBALANCE_IN_PROGRESS")).await;
        client.close().await.unwrap();
        assert_eq!(metric(&recorder, "kafka.producer.records", &name), sent.records as f64);
    });
    assert!(!log.text().contains("s3cret"));
}
