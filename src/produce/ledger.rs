//! Accounts for every batch from its opening to its verdict, so that a flush knows when it is done.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::batch::{Batch, Opened};
use super::delivery::Verdict;
use super::lane::TopicLanes;
use super::{Failures, FlushError, Report};
use crate::base::{ClientEvent, Error, Instant, Reply, Surroundings, TopicPartition};

pub(super) struct Ledger {
    pub failures: Failures,
    pub surroundings: Surroundings,
    /// The batches with no verdict in each generation, from `oldest` on. Each flush ends a generation.
    unsettled: VecDeque<usize>,
    oldest: u64,
    /// One for each generation but the last, with what overlapping flushes have reported meanwhile.
    flushes: VecDeque<(Reply<(), FlushError>, Report)>,
    last_serial: u64,
    /// Whether a batch has given back its share of the budget since this was last cleared.
    pub released: bool,
    /// The first failure since this was last cleared, and whether any has left a gap in the sequences.
    pub spoiler: Option<(Error, bool)>,
}

/// The partition that a batch belongs to.
pub(super) struct Home {
    pub name: TopicPartition,
    pub lanes: Arc<TopicLanes>,
    pub counts: Cell<Counts>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub records: u64,
    pub batches: u64,
    pub bytes: u64,
    pub failed_records: u64,
    pub retries: u64,
}

impl Home {
    pub fn count(&self, change: impl FnOnce(&mut Counts)) {
        let mut counts = self.counts.get();
        change(&mut counts);
        self.counts.set(counts);
    }
}

impl Ledger {
    pub fn new(surroundings: &Surroundings) -> Self {
        let (failures, flushes) = (Failures::new(surroundings.host.clone()), VecDeque::new());
        let surroundings = surroundings.clone();
        Self {
            failures,
            surroundings,
            unsettled: [0].into(),
            oldest: 0,
            flushes,
            last_serial: 0,
            released: false,
            spoiler: None,
        }
    }

    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// Counts a new batch.
    pub fn open(&mut self, now: Instant) -> Opened {
        self.reopen(Opened { at: now, generation: self.oldest + self.flushes.len() as u64 })
    }

    /// Counts a part of a batch that is being split.
    pub fn reopen(&mut self, opened: Opened) -> Opened {
        self.unsettled[(opened.generation - self.oldest) as usize] += 1;
        opened
    }

    pub fn settle(&mut self, home: &Home, batch: Batch, verdict: Verdict) {
        self.unsettled[(batch.opened.generation - self.oldest) as usize] -= 1;
        home.lanes.lane(home.name.partition as usize).held.fetch_sub(batch.charge, Relaxed);
        self.released = true;
        // The memory is back in the budget before anyone hears the result.
        drop(batch.body);
        batch.promise.give(verdict);
    }

    pub fn store(&mut self, home: &Home, batch: Batch, base_offset: Option<i64>, append_time: Option<i64>) {
        let size = batch.header().size;
        home.count(|it| {
            (it.records, it.batches, it.bytes) =
                (it.records + batch.count as u64, it.batches + 1, it.bytes + size as u64)
        });
        self.settle(home, batch, Verdict::Stored { base_offset, append_time, size });
    }

    pub fn fail(&mut self, home: &Home, batch: Batch, error: Error) {
        home.count(|counts| counts.failed_records += batch.count as u64);
        let is_abort = matches!(error, Error::Aborted(_));
        let failure = self.failures.add(batch.records(&home.name), error, batch.outcome());
        self.spoiler.get_or_insert_with(|| (failure.to_error(batch.count), false)).1 |= batch.stamp.is_some();
        if !batch.promise.has_tickets() && !is_abort {
            self.surroundings.events.push(ClientEvent::Undelivered(failure.to_error(batch.count)));
        }
        self.settle(home, batch, Verdict::Failed(failure));
    }

    pub fn add_flush(&mut self, reply: Reply<(), FlushError>) {
        self.flushes.push_back((reply, Report::default()));
        self.unsettled.push_back(0);
    }

    pub fn is_flushing(&self) -> bool {
        !self.flushes.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.unsettled.iter().all(|count| *count == 0)
    }

    /// Answers the flushes whose batches all have verdicts.
    pub fn answer_flushes(&mut self) {
        if !self.is_flushing() || self.unsettled[0] > 0 {
            return;
        }
        // A failure may be of a record that any waiting flush covers, so each of them hears of it.
        let news = self.failures.report();
        self.flushes
            .iter_mut()
            .filter(|(reply, _)| !reply.is_abandoned())
            .for_each(|(_, report)| report.join(&news));
        while let Some((reply, report)) = self.flushes.pop_front_if(|_| self.unsettled[0] == 0) {
            self.unsettled.pop_front();
            self.oldest += 1;
            report.send(reply, Ok(()));
        }
    }
}
