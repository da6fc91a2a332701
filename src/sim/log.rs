//! One partition's log. Replicas are not kept apart: what is past the high watermark is the part
//! that a follower may lack.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;

use super::{LogChange, Removal};
use crate::base::{ErrorCode, Instant, NodeId, TopicPartition};
use crate::record::{BatchHeader, Decoder, OwnedRecord, Records, Stamp, assemble, next_sequence, place};

/// How many of a producer's batches a broker can recognise as retries.
const DUPLICATE_WINDOW: usize = 5;

pub(super) struct Log {
    pub name: TopicPartition,
    pub leader: Option<NodeId>,
    pub epoch: i32,
    pub replicas: Vec<NodeId>,
    pub start: i64,
    pub high_watermark: i64,
    pub end: i64,
    pub batches: VecDeque<Batch>,
    /// Each leader epoch, with the offset at which it began.
    epochs: Vec<(i32, i64)>,
    /// When the high watermark will reach each offset.
    replicating: VecDeque<(Instant, i64)>,
    /// The newest batches of each producer.
    producers: BTreeMap<i64, VecDeque<BatchHeader>>,
    /// The first offset of each producer's open transaction.
    pub open_transactions: BTreeMap<i64, i64>,
    /// The epoch of each producer's last marker. It fences earlier ones.
    pub marked_epochs: BTreeMap<i64, i16>,
    /// Producer, first offset and the marker's offset.
    pub aborted: Vec<(i64, i64, i64)>,
    /// For the ledger, if there is one.
    pub changes: Option<Vec<LogChange>>,
}

pub(super) struct Batch {
    pub header: BatchHeader,
    pub bytes: Bytes,
}

impl Log {
    pub fn new(name: TopicPartition, replicas: Vec<NodeId>, has_ledger: bool) -> Self {
        Self {
            name,
            leader: replicas.first().copied(),
            epoch: 0,
            replicas,
            start: 0,
            high_watermark: 0,
            end: 0,
            batches: VecDeque::new(),
            replicating: VecDeque::new(),
            epochs: vec![(0, 0)],
            producers: BTreeMap::new(),
            open_transactions: BTreeMap::new(),
            marked_epochs: BTreeMap::new(),
            aborted: Vec::new(),
            changes: has_ledger.then(Vec::new),
        }
    }

    /// The last stable offset.
    pub fn stable(&self) -> i64 {
        self.open_transactions.values().copied().fold(self.high_watermark, i64::min)
    }

    /// Whether `node` may serve a request that takes the partition to be in `epoch`.
    pub fn check_leader(&self, node: NodeId, epoch: i32) -> Result<(), ErrorCode> {
        match epoch {
            0.. if epoch < self.epoch => Err(ErrorCode::FENCED_LEADER_EPOCH),
            0.. if epoch > self.epoch => Err(ErrorCode::UNKNOWN_LEADER_EPOCH),
            _ if self.leader != Some(node) => Err(ErrorCode::NOT_LEADER_OR_FOLLOWER),
            _ => Ok(()),
        }
    }

    /// The stored batch that this one is a retry of, if any. `takes_strangers` is false for
    /// brokers before 2.5, which refuse a producer that they do not know unless it starts at zero.
    pub fn check_sequence(
        &self,
        new: &BatchHeader,
        takes_strangers: bool,
    ) -> Result<Option<BatchHeader>, ErrorCode> {
        let Stamp { producer_id, epoch, sequence } = new.stamp;
        if self.marked_epochs.get(&producer_id).is_some_and(|marked| epoch < *marked) {
            return Err(ErrorCode::INVALID_PRODUCER_EPOCH);
        }
        let Some((recent, last)) =
            self.producers.get(&producer_id).and_then(|recent| Some((recent, recent.back()?)))
        else {
            return if producer_id < 0 || sequence == 0 || takes_strangers {
                Ok(None)
            } else {
                Err(ErrorCode::UNKNOWN_PRODUCER_ID)
            };
        };
        let original = recent
            .iter()
            .find(|old| old.stamp == new.stamp && old.last_offset_delta == new.last_offset_delta);
        let expected = if epoch == last.stamp.epoch {
            next_sequence(last.stamp.sequence, last.last_offset_delta as usize + 1)
        } else {
            0
        };
        match original {
            Some(original) => Ok(Some(*original)),
            None if epoch < last.stamp.epoch => Err(ErrorCode::INVALID_PRODUCER_EPOCH),
            None if sequence != expected => Err(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER),
            None => Ok(None),
        }
    }

    /// Appends a batch, which becomes readable at `replicated_at`, or at once if that is `None`.
    pub fn append(
        &mut self,
        mut bytes: Vec<u8>,
        header: BatchHeader,
        replicated_at: Option<Instant>,
    ) -> BatchHeader {
        place(&mut bytes, self.end, self.epoch);
        let header = BatchHeader { base_offset: self.end, leader_epoch: self.epoch, ..header };
        self.end = header.next_offset();
        match replicated_at.or(self.replicating.back().map(|(at, _)| *at)) {
            Some(at) => self.replicating.push_back((at, self.end)),
            None => self.high_watermark = self.end,
        }
        remember(&mut self.producers, header);
        let bytes = Bytes::from(bytes);
        if let Some(changes) = self.changes.as_mut().filter(|_| !header.has(BatchHeader::CONTROL)) {
            changes
                .extend(Decoder::whole_batch(self.name.clone(), bytes.clone(), 0).map(LogChange::Appended));
        }
        self.batches.push_back(Batch { header, bytes });
        header
    }

    pub fn note(&mut self, change: LogChange) {
        self.changes.iter_mut().zip([change]).for_each(|(changes, change)| changes.push(change));
    }

    /// Returns whether the high watermark has moved.
    pub fn replicate(&mut self, now: Instant) -> bool {
        let before = self.high_watermark;
        while let Some((_, offset)) = self.replicating.pop_front_if(|(at, _)| *at <= now) {
            self.high_watermark = self.high_watermark.max(offset);
        }
        self.high_watermark > before
    }

    pub fn next_replication(&self) -> Option<Instant> {
        self.replicating.front().map(|(at, _)| *at)
    }

    /// A new leader has what was replicated, and by `choice` some of the rest.
    pub fn elect(&mut self, leader: Option<NodeId>, choice: usize) {
        if leader.is_some() && leader != self.leader {
            let ends: Vec<_> =
                self.replicating.drain(..).map(|(_, end)| end).chain([self.high_watermark]).collect();
            self.truncate(ends[choice % ends.len()], Removal::Unreplicated);
        }
        self.replicas.extend(leader.filter(|leader| !self.replicas.contains(leader)));
        (self.leader, self.epoch) = (leader, self.epoch + 1);
        self.epochs.push((self.epoch, self.end));
    }

    /// Elects a leader that lacks the batches from `offset` on.
    pub fn elect_uncleanly(&mut self, leader: NodeId, offset: i64) {
        let end = self
            .read(offset, i64::MAX)
            .map(|batch| batch.header.base_offset)
            .find(|base| *base >= self.start)
            .unwrap_or(self.end);
        self.replicating.clear();
        self.truncate(self.high_watermark, Removal::Unreplicated);
        self.truncate(end.min(self.end), Removal::UncleanElection);
        self.elect(Some(leader), 0);
    }

    /// The last epoch that this log shares with a reader, and where it ends, if the reader has gone past that.
    pub fn divergence(&self, last_epoch: i32, offset: i64) -> Option<(i32, i64)> {
        let later = self.epochs.partition_point(|(epoch, _)| *epoch <= last_epoch);
        let shared = later.checked_sub(1).map_or(last_epoch, |index| self.epochs[index].0);
        let end = self.epochs.get(later).map_or(self.end, |(_, start)| *start);
        (last_epoch >= 0 && (shared < last_epoch || end < offset)).then_some((shared, end))
    }

    /// Drops the batches from `end` on, and makes all before it replicated.
    fn truncate(&mut self, end: i64, why: Removal) {
        if end < self.end {
            self.batches.retain(|batch| batch.header.base_offset < end);
            self.epochs.retain(|(_, start)| *start < end);
            self.open_transactions.retain(|_, first| *first < end);
            self.note(LogChange::Removed(end..self.end, why));
            let before = std::mem::take(&mut self.producers);
            self.batches.iter().for_each(|batch| remember(&mut self.producers, batch.header));
            for (producer, mut recent) in before {
                // Batches that retention has taken are remembered all the same.
                recent.retain(|batch| batch.base_offset < end);
                let is_lost = recent.is_empty() && !self.producers.contains_key(&producer);
                if is_lost && (self.start > 0 || why == Removal::UncleanElection) {
                    self.note(LogChange::ProducersForgotten);
                } else if !is_lost {
                    self.producers.entry(producer).or_insert(recent);
                }
            }
        }
        (self.end, self.high_watermark) = (end, end);
    }

    /// A broker that starts from its snapshot knows only each producer's last batch.
    pub fn reload_producers(&mut self) {
        self.producers.values_mut().for_each(|recent| _ = recent.drain(..recent.len() - 1));
    }

    pub fn forget_producers(&mut self) {
        self.note(LogChange::ProducersForgotten);
        self.producers.clear();
    }

    pub fn trim(&mut self, before: i64) {
        self.start = self.start.max(before.min(self.high_watermark));
        self.note(LogChange::Removed(0..self.start, Removal::Retention));
        while self.batches.pop_front_if(|batch| batch.header.next_offset() <= self.start).is_some() {}
    }

    /// The batches that hold offsets from `offset` on, and start before `limit`.
    pub fn read(&self, offset: i64, limit: i64) -> impl Iterator<Item = &Batch> {
        let first = self.batches.partition_point(|batch| batch.header.next_offset() <= offset);
        self.batches
            .range(first..)
            .take_while(move |batch| batch.header.base_offset < limit && offset < limit)
    }

    /// Every batch of data, decoded, whether replicated or committed or not.
    pub fn records(&self) -> impl Iterator<Item = Records> {
        self.records_since(i64::MIN)
    }

    /// The batches that have a record as late as `timestamp`.
    pub fn records_since(&self, timestamp: i64) -> impl Iterator<Item = Records> {
        let is_wanted = move |header: &BatchHeader| {
            !header.has(BatchHeader::CONTROL) && header.max_timestamp >= timestamp
        };
        let data = self.batches.iter().filter(move |batch| is_wanted(&batch.header));
        data.filter_map(|batch| Decoder::whole_batch(self.name.clone(), batch.bytes.clone(), self.start).ok())
    }

    /// Keeps only the newest record of each key, among those that are stable. Batches keep their
    /// offsets, and stay when they are empty.
    pub fn compact(&mut self) {
        let (stable, mut newest) = (self.stable(), BTreeMap::new());
        for records in self.records() {
            let stable = records.iter().filter(|record| record.offset() < stable);
            newest.extend(stable.filter_map(|record| Some((record.key()?.to_vec(), record.offset()))));
        }
        let is_plain = |batch: &&mut Batch| {
            batch.header.next_offset() <= stable && !batch.header.has(BatchHeader::TRANSACTIONAL)
        };
        for batch in self.batches.iter_mut().filter(is_plain) {
            let Ok(records) = Decoder::whole_batch(self.name.clone(), batch.bytes.clone(), 0) else {
                continue;
            };
            let is_newest = |record: &OwnedRecord| {
                record.key().is_none_or(|key| newest.get(key) == Some(&record.offset()))
            };
            let (kept, dropped): (Vec<_>, Vec<_>) = records.into_owned().partition(is_newest);
            let removals = dropped
                .iter()
                .map(|record| LogChange::Removed(record.offset()..record.offset() + 1, Removal::Compaction));
            self.changes.iter_mut().zip([removals]).for_each(|(changes, removals)| changes.extend(removals));
            (batch.header.count, batch.header.attributes) = (kept.len(), batch.header.attributes & !0x07);
            batch.bytes = assemble(
                &mut batch.header,
                &kept.iter().map(OwnedRecord::encoded).collect::<Vec<_>>().concat(),
            )
            .into();
        }
    }
}

fn remember(producers: &mut BTreeMap<i64, VecDeque<BatchHeader>>, header: BatchHeader) {
    if header.stamp.producer_id >= 0 && header.stamp.sequence >= 0 {
        let recent = producers.entry(header.stamp.producer_id).or_default();
        recent.retain(|old| old.stamp.epoch == header.stamp.epoch);
        recent.push_back(header);
        recent.drain(..recent.len().saturating_sub(DUPLICATE_WINDOW));
    }
}
