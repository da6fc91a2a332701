//! What happened to every record, and a timeline of what happened to the cluster.

use std::fmt::{self, Write};
use std::ops::Range;

use super::{Cluster, CommitEntry, Fault};
use crate::base::{Instant, NodeId, TopicPartition, Uuid};
use crate::record::Records;
use crate::wire::Api;

/// One change to one partition's log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LedgerEntry {
    /// The partition.
    pub partition: TopicPartition,
    /// The topic's id, which tells it from an earlier topic of the same name.
    pub topic_id: Uuid,
    /// What changed.
    pub change: LogChange,
}

/// What can happen to a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum LogChange {
    /// A batch was appended.
    Appended(Records),
    /// The records at these offsets were removed.
    Removed(Range<i64>, Removal),
    /// The log forgot its producers' sequences, so it cannot tell a retry from a new batch.
    ProducersForgotten,
}

/// Why records left a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Removal {
    /// The new leader had not copied them yet. They were not readable, or acknowledged with `acks=all`.
    Unreplicated,
    /// A leader that was out of sync was elected.
    UncleanElection,
    /// They were trimmed.
    Retention,
    /// A later record has the same key.
    Compaction,
    /// The topic was deleted.
    TopicDeleted,
}

#[derive(Default)]
pub(super) struct History {
    pub ledger: Vec<LedgerEntry>,
    pub commits: Vec<CommitEntry>,
    timeline: Vec<(Instant, Moment)>,
}

enum Moment {
    Request { node: NodeId, api: Api, size: usize, checksum: u32, fault: Fault },
    Note(String),
}

impl Cluster {
    /// Every change to every log, each log's in order. Only a [`Simulation`](super::Simulation) keeps it.
    pub fn ledger(&mut self) -> &[LedgerEntry] {
        self.collect_changes();
        self.history.as_ref().map_or(&[], |history| &history.ledger)
    }

    pub(crate) fn keep_history(&mut self) {
        self.history = Some(History::default());
    }

    /// Each log keeps its own changes in order, and nothing relates those of different logs.
    pub(super) fn collect_changes(&mut self) {
        let Some(history) = &mut self.history else { return };
        for (topic_id, log) in
            self.topics.values_mut().flat_map(|topic| std::iter::repeat(topic.id).zip(&mut topic.logs))
        {
            let changes = log.changes.iter_mut().flat_map(|changes| changes.drain(..));
            history.ledger.extend(changes.map(|change| LedgerEntry {
                partition: log.name.clone(),
                topic_id,
                change,
            }));
        }
    }

    pub(crate) fn note(&mut self, words: fmt::Arguments<'_>) {
        if let Some(history) = &mut self.history {
            history.timeline.push((self.now, Moment::Note(words.to_string())));
        }
    }

    pub(super) fn note_request(&mut self, node: NodeId, api: Api, frame: &[u8], fault: &Fault) {
        if let Some(history) = &mut self.history {
            let (size, checksum, fault) = (frame.len(), crc_fast::crc32_iscsi(frame), fault.clone());
            history.timeline.push((self.now, Moment::Request { node, api, size, checksum, fault }));
        }
    }

    /// A line for each note and fault, and for each of the last `requests` requests.
    pub(crate) fn timeline(&self, requests: usize) -> String {
        let moments = self.history.as_ref().map_or(&[][..], |history| &history.timeline);
        let mut text = String::new();
        for (index, (at, moment)) in moments.iter().enumerate() {
            let seconds = (*at - Instant::ZERO).as_secs_f64();
            _ = match moment {
                Moment::Note(words) => writeln!(text, "{seconds:12.6} {words}"),
                Moment::Request { fault: Fault::None, .. } if moments.len() - index > requests => Ok(()),
                Moment::Request { node, api, size, checksum, fault } => {
                    let fault =
                        if matches!(fault, Fault::None) { String::new() } else { format!(": {fault:?}") };
                    writeln!(
                        text,
                        "{seconds:12.6} broker {node} gets {api:?} ({size} bytes, {checksum:08x}){fault}"
                    )
                }
            };
        }
        text
    }
}
