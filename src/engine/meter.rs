//! Passes a client's [`Stats`] on to the `metrics` crate, at an interval.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use metrics::{Gauge, Label, counter, gauge};

use crate::base::{Alarm, Instant, Stats};

pub(super) struct Meter {
    interval: Duration,
    due: Instant,
    client_id: Arc<str>,
    gauges: Gauges,
}

type Gauges = BTreeMap<(&'static str, Vec<Label>), Gauge>;

/// Counters, then gauges. Each is named for its field.
macro_rules! publish {
    ($gauges:expr, $labels:expr, $prefix:literal, $of:expr; $($counter:ident)*; $($gauge:ident = $value:expr,)*) => {{
        let labels: Vec<Label> = $labels;
        $(counter!(concat!($prefix, stringify!($counter)), labels.clone()).absolute($of.$counter);)*
        $(if let Some(value) = $value {
            let name = concat!($prefix, stringify!($gauge));
            $gauges.entry((name, labels.clone())).or_insert_with(|| gauge!(name, labels.clone())).set(value as f64);
        })*
    }};
}

impl Meter {
    pub fn new(interval: Duration, client_id: Arc<str>) -> Self {
        Self { interval, due: Instant::ZERO, client_id, gauges: Gauges::new() }
    }

    pub fn is_due(&mut self, alarm: &mut Alarm) -> bool {
        let is_due = alarm.passed(self.due);
        if is_due {
            self.due = alarm.now + self.interval;
            alarm.passed(self.due);
        }
        is_due
    }

    pub fn publish(&mut self, stats: Stats) {
        let mut gauges = Gauges::new();
        let labels = |pairs: &[(&'static str, String)]| {
            let pairs = pairs.iter().cloned().chain([("client_id", self.client_id.to_string())]);
            Vec::from_iter(pairs.map(|(key, value)| Label::new(key, value)))
        };
        for it in stats.brokers {
            publish!(gauges, labels(&[("address", it.address)]), "kafka.broker.", it;
                failures requests bytes_sent bytes_received latency_count latency_total_micros throttled_millis;
                connections = Some(it.connections), requests_waiting = Some(it.requests_waiting),
                latency_max_micros = Some(it.latency_max_micros),
            );
        }
        for it in stats.produced {
            let place = [
                ("producer", it.producer.to_string()),
                ("topic", it.topic),
                ("partition", it.partition.to_string()),
            ];
            publish!(gauges, labels(&place), "kafka.producer.", it;
                records batches bytes failed_records retries;
                queued_batches = Some(it.queued_batches), queued_bytes = Some(it.queued_bytes),
            );
        }
        for it in stats.consumed {
            let place = [
                ("consumer", it.consumer.to_string()),
                ("group", it.group.unwrap_or_default()),
                ("topic", it.topic),
                ("partition", it.partition.to_string()),
            ];
            publish!(gauges, labels(&place), "kafka.consumer.", it;
                bytes retries;
                queued_bytes = Some(it.queued_bytes), position = it.position, committed = it.committed, lag = it.lag,
            );
        }
        self.replace(gauges);
    }

    /// A gauge cannot be removed, and its last value would pass for a present one.
    fn replace(&mut self, gauges: Gauges) {
        let before = std::mem::replace(&mut self.gauges, gauges);
        before
            .into_iter()
            .filter(|(key, _)| !self.gauges.contains_key(key))
            .for_each(|(_, gauge)| gauge.set(f64::NAN));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.replace(Gauges::new());
    }
}
