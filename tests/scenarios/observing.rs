//! Catches the traces and metrics of this thread.

use std::sync::{Arc, Mutex};

use metrics_util::debugging::{DebugValue, DebuggingRecorder};

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Log {
    /// It takes every event until the guard is dropped.
    pub fn begin() -> (Self, impl Sized) {
        let (log, subscriber) =
            (Self::default(), tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE));
        let writer = log.clone();
        // With one subscriber alone, another test's thread could mark a call site as unwanted for good.
        let second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
        (
            log,
            (
                second,
                tracing::subscriber::set_default(subscriber.with_writer(move || writer.clone()).finish()),
            ),
        )
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

/// The value of a metric, which must be about `topic`.
pub fn metric(recorder: &DebuggingRecorder, name: &str, topic: &str) -> f64 {
    let mut metrics = recorder.snapshotter().snapshot().into_vec().into_iter();
    let (key, .., value) = metrics.find(|(key, ..)| key.key().name() == name).unwrap();
    assert!(key.key().labels().any(|label| (label.key(), label.value()) == ("topic", topic)));
    match value {
        DebugValue::Counter(count) => count as f64,
        DebugValue::Gauge(level) => level.0,
        DebugValue::Histogram(_) => panic!("{name} is a histogram"),
    }
}
