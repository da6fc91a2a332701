//! Failures that nobody has looked at, kept for the next flush or close.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::base::{Error, Host, Outcome, Reply};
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
pub struct FlushError(Box<Summary>);

#[derive(Clone)]
struct Summary {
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

    fn merge(mut self, later: Self) -> Self {
        self.0.records += later.0.records;
        self.0.undelivered.extend(later.0.undelivered);
        self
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
        Self(Box::new(Summary { error, records: 0, undelivered: Vec::new() }))
    }
}

impl From<FlushError> for Error {
    fn from(FlushError(report): FlushError) -> Self {
        report.undelivered.first().map_or(report.error, |first| first.to_error(report.records))
    }
}

/// Failures that have been summed up for a flush. They count as heard only once its result has been
/// taken, since a flush can be cancelled at any moment. If they never are, the host is told.
struct Notice {
    error: FlushError,
    heard: AtomicBool,
    host: Arc<dyn Host>,
}

impl Drop for Notice {
    fn drop(&mut self) {
        if !self.heard.load(Relaxed) {
            self.host.report_loss(&format!("{} (no flush or close was awaited to report this)", self.error));
        }
    }
}

/// What one flush or close has to tell.
#[derive(Clone, Default)]
pub(crate) struct Report(Vec<Arc<Notice>>);

impl Report {
    pub fn join(&mut self, other: &Self) {
        let new = other.0.iter().filter(|notice| !self.0.iter().any(|own| Arc::ptr_eq(own, notice)));
        self.0.extend(new.cloned().collect::<Vec<_>>());
    }

    /// `otherwise` is the result if no record has failed.
    pub fn send(self, reply: Reply<(), FlushError>, otherwise: Result<(), FlushError>) {
        let error = self.0.iter().map(|notice| notice.error.clone()).reduce(FlushError::merge);
        reply.send_noting(error.map_or(otherwise, Err), move || {
            self.0.iter().for_each(|notice| notice.heard.store(true, Relaxed))
        });
    }
}

/// One producer's failures that nobody has heard of.
pub(crate) struct Failures {
    host: Arc<dyn Host>,
    recent: Recent,
    notices: Vec<Arc<Notice>>,
}

impl Failures {
    pub(super) fn new(host: Arc<dyn Host>) -> Self {
        Self { host, recent: Recent::default(), notices: Vec::new() }
    }

    pub(super) fn add(&mut self, records: Records, error: Error, outcome: Outcome) -> Arc<Undelivered> {
        self.recent.add(records, error, outcome)
    }

    /// Takes those that no flush has summed up as heard of.
    pub(super) fn forget(&mut self) {
        if self.recent.tally.load(Relaxed) > 0 || !self.recent.kept.is_empty() {
            self.recent = Recent::default();
        }
    }

    pub(crate) fn has_unheard(&self) -> bool {
        self.recent.tally.load(Relaxed) > 0 || self.notices.iter().any(|notice| !notice.heard.load(Relaxed))
    }

    pub(crate) fn report(&mut self) -> Report {
        self.notices.retain(|notice| !notice.heard.load(Relaxed));
        if let Some(error) = self.recent.sum_up() {
            // A notice that only we hold is of a cancelled flush. Those must not pile up.
            match self.notices.iter_mut().find_map(Arc::get_mut) {
                Some(notice) => {
                    notice.error = notice.error.clone().merge(error);
                    let mut bytes = 0;
                    notice.error.0.undelivered.retain(|batch| {
                        bytes += batch.size();
                        bytes - batch.size() < KEPT_BYTES
                    });
                }
                None => self.notices.push(Arc::new(Notice {
                    error,
                    heard: false.into(),
                    host: self.host.clone(),
                })),
            }
        }
        Report(self.notices.clone())
    }
}

impl Drop for Failures {
    fn drop(&mut self) {
        self.report();
    }
}

/// The failures since the last flush.
#[derive(Default)]
struct Recent {
    kept: Vec<Arc<Undelivered>>,
    kept_bytes: usize,
    /// Stands for those that were not kept, should all the others be seen.
    latest: Option<Arc<Undelivered>>,
    tally: Arc<AtomicUsize>,
    /// The tally when seen failures were last cleared out.
    tally_at_sweep: usize,
}

impl Recent {
    fn add(&mut self, records: Records, error: Error, outcome: Outcome) -> Arc<Undelivered> {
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

    /// Sums up what is unseen, and starts afresh.
    fn sum_up(&mut self) -> Option<FlushError> {
        self.kept.first().or(self.latest.as_ref())?;
        self.sweep();
        let Self { mut kept, latest, tally_at_sweep: records, .. } = std::mem::take(self);
        kept.extend(latest.filter(|_| kept.is_empty()));
        let error = kept.first().filter(|_| records > 0)?.error.clone();
        Some(FlushError(Box::new(Summary { error, records, undelivered: kept })))
    }

    fn sweep(&mut self) {
        self.tally_at_sweep = self.tally.load(Relaxed);
        self.kept.retain(|batch| batch.unseen.load(Relaxed) > 0);
        self.kept_bytes = self.kept.iter().map(|batch| batch.size()).sum();
    }
}
