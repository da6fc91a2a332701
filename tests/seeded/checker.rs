//! Judges a history against the logs.

use std::collections::{BTreeMap, BTreeSet};

use kafka_sansio::sim::{LedgerEntry, LogChange, Removal};
use kafka_sansio::{Acks, TopicPartition, Uuid};

use super::history::{Fate, History, Reading, id_of};

/// Every append to every log, and what became of it.
#[derive(Default)]
pub struct Logs {
    logs: BTreeMap<(TopicPartition, Uuid), Log>,
}

#[derive(Default)]
struct Log {
    appends: Vec<Append>,
    /// The number of appends at each moment when the log forgot its producers.
    forgot_at: Vec<usize>,
}

#[derive(Debug)]
struct Append {
    id: usize,
    offset: i64,
    /// Why, and the number of appends by then.
    removed: Option<(Removal, usize)>,
}

impl Append {
    /// Whether the log has gone on as if this had never been in it.
    fn is_undone(&self) -> bool {
        matches!(self.removed, Some((Removal::Unreplicated | Removal::UncleanElection, _)))
    }

    fn was_replicated(&self) -> bool {
        !matches!(self.removed, Some((Removal::Unreplicated, _)))
    }
}

impl Logs {
    pub fn from_ledger(ledger: &[LedgerEntry]) -> Self {
        let mut logs = Self::default();
        for entry in ledger {
            let log = logs.logs.entry((entry.partition.clone(), entry.topic_id)).or_default();
            let count = log.appends.len();
            match &entry.change {
                LogChange::Appended(records) => {
                    log.appends.extend(records.iter().map(|it| Append {
                        id: id_of(it.value()),
                        offset: it.offset(),
                        removed: None,
                    }));
                }
                LogChange::Removed(offsets, why) => {
                    let hit = log.appends.iter_mut().filter(|append| offsets.contains(&append.offset));
                    // A record that was compacted away is undone all the same when the log is cut below it.
                    let is_cut = matches!(why, Removal::Unreplicated | Removal::UncleanElection);
                    hit.filter(|it| it.removed.is_none() || is_cut && !it.is_undone())
                        .for_each(|it| it.removed = Some((*why, count)));
                }
                _ => log.forgot_at.push(count),
            }
        }
        logs
    }

    /// For a real cluster, whose logs are read back whole and from which nothing may be missing.
    pub fn add(&mut self, partition: TopicPartition, offset: i64, value: &[u8]) {
        let append = Append { id: id_of(Some(value)), offset, removed: None };
        self.logs.entry((partition, Uuid::ZERO)).or_default().appends.push(append);
    }
}

/// One append: its log's name, its log, and its index there.
type Place<'a> = (&'a (TopicPartition, Uuid), &'a Log, usize);

/// Panics at the first invariant that does not hold.
pub fn check(history: &History, logs: &Logs) {
    let mut places: Vec<Vec<Place<'_>>> = history.sent.iter().map(|_| Vec::new()).collect();
    for (name, log) in &logs.logs {
        log.appends.iter().enumerate().for_each(|(index, append)| places[append.id].push((name, log, index)));
        check_once_and_in_order(history, &name.0, log);
    }
    for (id, (sent, places)) in history.sent.iter().zip(&places).enumerate() {
        let appends: Vec<_> =
            places.iter().map(|(name, log, index)| (&name.0, &log.appends[*index])).collect();
        match (sent.fate, sent.acks) {
            (Fate::NotStored, _) => {
                assert!(appends.is_empty(), "record {id} was reported as not stored, and is at {appends:?}")
            }
            (Fate::Stored(at), Acks::All | Acks::Leader) => {
                let fits = |(partition, append): &(&TopicPartition, &Append)| {
                    at.is_none_or(|at| at == (partition.partition, append.offset))
                        && (append.was_replicated() || sent.acks == Acks::Leader)
                };
                assert!(
                    appends.iter().any(fits),
                    "record {id} was acknowledged at {at:?}, and is at {appends:?}"
                );
            }
            _ => {}
        }
    }
    history.read.iter().for_each(|readings| check_reader(readings, &places));
}

/// A broker that has forgotten a producer cannot keep these promises for the batches then under way.
fn check_once_and_in_order(history: &History, partition: &TopicPartition, log: &Log) {
    let (mut seen, mut latest) = (BTreeSet::new(), BTreeMap::new());
    for (index, append) in log.appends.iter().enumerate() {
        if log.forgot_at.contains(&index) {
            (seen, latest) = Default::default();
        }
        let (id, sent) = (append.id, &history.sent[append.id]);
        if sent.acks != Acks::All || append.is_undone() {
            continue;
        }
        assert!(
            seen.insert(id),
            "record {id} is in {partition} twice, the second time at offset {}",
            append.offset
        );
        if matches!(sent.fate, Fate::Stored(Some((_, offset))) if offset == append.offset)
            || sent.fate == Fate::Stored(None)
        {
            let before = latest.insert(sent.producer, id);
            assert!(
                before < Some(id),
                "record {id} is in {partition} after record {before:?}, which was sent later"
            );
        }
    }
}

fn check_reader(readings: &[(TopicPartition, Reading)], places: &[Vec<Place<'_>>]) {
    // For each partition: the least offset that may come next, and the appends that the last record may be.
    let mut positions: BTreeMap<_, (Option<i64>, Vec<Place<'_>>)> = BTreeMap::new();
    for (partition, reading) in readings {
        let (position, last) = positions.entry(partition).or_default();
        let (offset, id) = match *reading {
            Reading::Record { offset, id } => (offset, id),
            Reading::Seek(to) => {
                (*position, *last) = (to, Vec::new());
                continue;
            }
        };
        assert!(
            position.is_none_or(|position| offset >= position),
            "{partition} stepped back from {position:?} to {offset}"
        );
        let is_it = |(name, log, index): &&Place<'_>| {
            name.0 == *partition
                && log.appends[*index].offset == offset
                && log.appends[*index].was_replicated()
        };
        let found: Vec<_> = places[id].iter().filter(is_it).copied().collect();
        assert!(
            !found.is_empty(),
            "record {id} was read at offset {offset} of {partition}, where it never was"
        );
        let follows = |(name, _, index): &Place<'_>| {
            last.is_empty()
                || last.iter().any(|(last_name, log, last_index)| {
                    let before = &log.appends[*last_index];
                    last_name == name
                        && !(before.is_undone() && before.removed.is_some_and(|(_, by)| by <= *index))
                })
        };
        assert!(
            found.iter().any(follows),
            "{partition} was cut or made again before offset {offset}, and the reader was not told"
        );
        let skips = |(_, log, index): &Place<'_>| {
            let passed = log.appends[..*index].iter().rev().filter(|append| !append.is_undone());
            let mut passed =
                passed.take_while(|append| position.is_some_and(|position| append.offset >= position));
            passed.any(|append| !matches!(append.removed, Some((Removal::Compaction, _))))
        };
        assert!(!found.iter().all(skips), "the reader of {partition} skipped from {position:?} to {offset}");
        (*position, *last) = (Some(offset + 1), found);
    }
}
