//! Failures that nobody has looked at, kept for the next flush or close.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::base::{Error, Outcome};
use crate::record::{OwnedRecord, Record, Records};

/// Past this, failures are counted but their records are not kept.
const KEPT_BYTES: usize = 4 << 20;

/// About what a kept failure takes besides its records.
const OVERHEAD: usize = 512;

/// Records of one partition that failed together.
pub struct Undelivered {
    error: Error,
    outcome: Outcome,
    records: Records,
    indexed: OnceLock<Vec<OwnedRecord>>,
    unseen: AtomicUsize,
    /// The count of all the unseen failures that the same flush will report.
    tally: Arc<AtomicUsize>,
}

impl Undelivered {
    /// The cause.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// Whether the records may be in the log.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The records, with their topic and partition. Their offsets mean nothing.
    pub fn records(&self) -> &Records {
        &self.records
    }

    pub(super) fn record(&self, index: usize) -> Option<Record<'_>> {
        self.indexed
            .get_or_init(|| self.records.clone().into_owned().collect())
            .get(index)
            .map(OwnedRecord::as_record)
    }

    pub(super) fn mark_seen(&self, records: usize) {
        self.unseen.fetch_sub(records, Relaxed);
        self.tally.fetch_sub(records, Relaxed);
    }

    pub(super) fn to_error(&self, records: usize) -> Error {
        let (partition, cause) = (self.records.topic_partition().clone(), Arc::new(self.error.clone()));
        Error::Delivery { partition, records, outcome: self.outcome, cause }
    }

    fn size(&self) -> usize {
        self.records.size() + OVERHEAD
    }
}

impl fmt::Debug for Undelivered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Undelivered").field(&self.to_error(self.records.len())).finish()
    }
}

/// Why a flush or a close failed: records were not delivered, and no ticket has said so.
#[derive(Clone)]
pub struct FlushError(Box<Report>);

#[derive(Clone)]
struct Report {
    error: Error,
    records: usize,
    undelivered: Vec<Arc<Undelivered>>,
}

impl FlushError {
    /// The cause of the first failure, or [`Error::Closed`] if the client had stopped already.
    pub fn error(&self) -> &Error {
        &self.0.error
    }

    /// How many records failed.
    pub fn records(&self) -> usize {
        self.0.records
    }

    /// The batches that failed, oldest first, as far as about 4 MiB of records for each producer.
    pub fn undelivered(&self) -> impl Iterator<Item = &Undelivered> {
        self.0.undelivered.iter().map(|batch| &**batch)
    }

    /// Both reports as one.
    pub(crate) fn merge(first: Result<(), Self>, second: Result<(), Self>) -> Result<(), Self> {
        match (first, second) {
            (Err(mut first), Err(second)) => {
                first.0.records += second.0.records;
                first.0.undelivered.extend(second.0.undelivered);
                Err(first)
            }
            (first, second) => first.and(second),
        }
    }
}

impl fmt::Display for FlushError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Error::from(self.clone()).fmt(f)
    }
}

impl fmt::Debug for FlushError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FlushError").field(&Error::from(self.clone())).finish()
    }
}

impl std::error::Error for FlushError {}

impl From<Error> for FlushError {
    fn from(error: Error) -> Self {
        Self(Box::new(Report { error, records: 0, undelivered: Vec::new() }))
    }
}

impl From<FlushError> for Error {
    fn from(FlushError(report): FlushError) -> Self {
        report.undelivered.first().map_or(report.error, |first| first.to_error(report.records))
    }
}

/// One producer's failures since its last flush.
#[derive(Default)]
pub(crate) struct Failures {
    kept: Vec<Arc<Undelivered>>,
    kept_bytes: usize,
    /// Stands for those that were not kept, should all the others be seen.
    latest: Option<Arc<Undelivered>>,
    tally: Arc<AtomicUsize>,
    /// The tally when seen failures were last cleared out.
    tally_at_sweep: usize,
    /// A report that was made for a flush which had been cancelled.
    unheard: Option<FlushError>,
}

impl Failures {
    pub(super) fn add(&mut self, records: Records, error: Error, outcome: Outcome) -> Arc<Undelivered> {
        if self.kept_bytes >= KEPT_BYTES && self.tally.load(Relaxed) != self.tally_at_sweep {
            self.sweep();
        }
        self.tally.fetch_add(records.len(), Relaxed);
        self.tally_at_sweep += records.len();
        let (unseen, tally) = (records.len().into(), self.tally.clone());
        let batch =
            Arc::new(Undelivered { error, outcome, records, indexed: OnceLock::new(), unseen, tally });
        if self.kept_bytes < KEPT_BYTES {
            self.kept_bytes += batch.size();
            self.kept.push(batch.clone());
        } else {
            self.latest = Some(batch.clone());
        }
        batch
    }

    pub(crate) fn has_unseen(&self) -> bool {
        self.tally.load(Relaxed) > 0 || self.unheard.is_some()
    }

    /// Takes back a report that nobody heard.
    pub(super) fn restore(&mut self, report: FlushError) {
        self.unheard = Some(report);
    }

    /// Reports what is unseen, and starts afresh.
    pub(crate) fn report(&mut self) -> Result<(), FlushError> {
        let unheard = self.unheard.take().map_or(Ok(()), Err);
        FlushError::merge(unheard, self.report_new())
    }

    fn report_new(&mut self) -> Result<(), FlushError> {
        if self.kept.is_empty() && self.latest.is_none() {
            return Ok(());
        }
        self.sweep();
        let Self { mut kept, latest, tally_at_sweep: records, .. } = std::mem::take(self);
        kept.extend(latest.filter(|_| kept.is_empty()));
        match kept.first().filter(|_| records > 0) {
            Some(first) => {
                Err(FlushError(Box::new(Report { error: first.error.clone(), records, undelivered: kept })))
            }
            None => Ok(()),
        }
    }

    fn sweep(&mut self) {
        self.tally_at_sweep = self.tally.load(Relaxed);
        self.kept.retain(|batch| batch.unseen.load(Relaxed) > 0);
        self.kept_bytes = self.kept.iter().map(|batch| batch.size()).sum();
    }
}
