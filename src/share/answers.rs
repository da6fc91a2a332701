//! Answers and renewals on their way to one broker.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lot::{Answer, Lot, Name, Part, Run};
use super::session::News;
use crate::base::{Error, Reply, TopicPartition};

#[derive(Default)]
pub(super) struct Answers {
    pub runs: BTreeMap<Name, (TopicPartition, Vec<Run>)>,
    pub renewals: Vec<(Arc<Lot>, Vec<Reply<()>>)>,
}

impl Answers {
    pub fn add(&mut self, part: &Part, run: Run) {
        let entry = self.runs.entry(part.name());
        entry.or_insert_with(|| (part.partition.clone(), Vec::new())).1.push(run);
    }

    /// Takes out the answers for records that have been locked afresh, since they were for an earlier delivery.
    pub fn take_within(&mut self, lot: &Lot) -> Self {
        let mut stale = Self::default();
        for part in &lot.parts {
            let Some((_, runs)) = self.runs.get_mut(&part.name()) else { continue };
            (runs.extract_if(.., |(first, last, _)| part.indices(*first..*last + 1).next().is_some()))
                .for_each(|run| stale.add(part, run));
        }
        self.runs.retain(|_, (_, runs)| !runs.is_empty());
        stale
    }

    pub fn batches<T>(&mut self, name: &Name, batch: impl Fn(i64, i64, Vec<i8>) -> T) -> Vec<T> {
        let Some((_, runs)) = self.runs.get_mut(name) else { return Vec::new() };
        runs.sort_unstable_by_key(|(first, ..)| *first);
        runs.iter().map(|(first, last, answer)| batch(*first, *last, vec![*answer as i8])).collect()
    }

    pub fn failure_of(&self, lot: &Lot, failure: impl Fn(&Name) -> Option<Error>) -> Option<Error> {
        let names = lot.parts.iter().map(Part::name);
        names
            .filter(|name| self.runs.is_empty() || self.runs.contains_key(name))
            .find_map(|name| failure(&name))
    }

    /// Ends them, with the `failure` of each partition that has one. A release that fails happens all the same.
    pub fn fail(mut self, failure: impl Fn(&Name) -> Option<Error> + Copy, news: &mut News) {
        for (lot, replies) in std::mem::take(&mut self.renewals) {
            let result = self.failure_of(&lot, failure).map_or(Ok(()), Err);
            replies.into_iter().for_each(|reply| reply.send(result.clone()));
        }
        for (name, (partition, runs)) in self.runs {
            let weighty =
                runs.iter().filter(|(.., answer)| matches!(answer, Answer::Accept | Answer::Reject));
            let records = weighty.map(|(first, last, _)| (last - first + 1) as usize).sum();
            if let Some(cause) = failure(&name).filter(|_| records > 0) {
                news.unacknowledged.push(Error::Acknowledgement { partition, records, cause: cause.into() });
            }
        }
    }
}
