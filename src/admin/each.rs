//! A result for each item of a call.

use std::collections::VecDeque;

use super::Operation;
use crate::base::{Error, ErrorCode, Pending, TopicPartition, pending};
use crate::cluster::by_partition;

/// So many operations of one call are under way at a time, so that none spends its deadline waiting for the others.
const WINDOW: usize = 32;

/// Each item of a call, with its own result. Partitions come sorted and once each, and other items in the order given.
#[derive(Clone, Debug, PartialEq)]
#[must_use = "an item may have failed; `all` says so"]
pub struct Each<K, T>(Vec<(K, Result<T, Error>)>);

impl<K, T> Each<K, T> {
    /// Every item with its value, or else the first error.
    pub fn all(self) -> Result<Vec<(K, T)>, Error> {
        self.0.into_iter().map(|(key, result)| Ok((key, result?))).collect()
    }

    /// The items with their results.
    pub fn iter(&self) -> impl Iterator<Item = &(K, Result<T, Error>)> {
        self.0.iter()
    }

    pub(super) fn into_first(self) -> Result<T, Error> {
        self.0.into_iter().next().map_or(Err(Error::Closed), |(_, result)| result)
    }

    /// Some responses repeat in their items an error that is about the whole request, which is then worth a retry.
    pub(super) fn unless_misdirected(self) -> Result<Self, Error> {
        const OF_THE_REQUEST: [ErrorCode; 6] = [
            ErrorCode::NOT_CONTROLLER,
            ErrorCode::NOT_COORDINATOR,
            ErrorCode::COORDINATOR_NOT_AVAILABLE,
            ErrorCode::COORDINATOR_LOAD_IN_PROGRESS,
            ErrorCode::REQUEST_TIMED_OUT,
            ErrorCode::UNSTABLE_OFFSET_COMMIT,
        ];
        let mut errors = self.0.iter().filter_map(|(_, result)| result.as_ref().err());
        errors
            .find(|error| OF_THE_REQUEST.contains(&error.code().unwrap_or_default()))
            .cloned()
            .map_or(Ok(self), Err)
    }
}

impl<K, T> IntoIterator for Each<K, T> {
    type Item = (K, Result<T, Error>);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<K, T> FromIterator<(K, Result<T, Error>)> for Each<K, T> {
    fn from_iter<I: IntoIterator<Item = (K, Result<T, Error>)>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

/// Reads a response that has only a code, and perhaps a message, for each partition.
pub(super) fn by_code<'a>(
    asked: &'a [TopicPartition],
    answered: impl Iterator<Item = ((&'a str, i32), (ErrorCode, Option<&'a str>))>,
) -> Result<Each<TopicPartition, ()>, Error> {
    let results = by_partition(asked.iter(), answered, |partition, (code, message)| {
        Error::check(code, partition, message)
    });
    Each::from_iter(asked.iter().cloned().zip(results)).unless_misdirected()
}

/// Carries out an operation for each item. Once a whole window of them has run out of time in a row, those that have
/// not begun fail likewise, so that an outage does not cost a deadline for each window.
pub(super) fn each<K: Send + 'static, T: Send + 'static>(
    items: impl IntoIterator<Item = (K, Operation<T>)>,
) -> Operation<Each<K, T>> {
    let (keys, mut waiting): (Vec<K>, VecDeque<_>) =
        items.into_iter().enumerate().map(|(index, (key, operation))| (key, (index, operation))).unzip();
    let (mut running, mut results) = (Vec::<(usize, Pending<T>)>::new(), Vec::new());
    let mut outage = Vec::new();
    Operation::new(move |then, _, router| {
        let mut ending = Some((then, keys));
        router.spawn(move |cluster, router, _| {
            loop {
                running.retain_mut(|(index, operation)| {
                    let Some(result) = operation.try_take() else { return true };
                    match &result {
                        Err(error) if error.is_retriable() => outage.push(error.clone()),
                        _ => outage.clear(),
                    }
                    results.push((*index, result));
                    false
                });
                if let Some(error) = outage.get(WINDOW - 1) {
                    let error = Error::waiting(format_args!(
                        "its turn, after {WINDOW} other items failed in a row: {error}"
                    ));
                    results.extend(waiting.drain(..).map(|(index, _)| (index, Err(error.clone()))));
                }
                let Some((index, operation)) = waiting.pop_front_if(|_| running.len() < WINDOW) else {
                    break;
                };
                let (reply, result) = pending();
                operation.start(reply, cluster, router);
                running.push((index, result));
                cluster.turn_again();
            }
            let Some((then, keys)) = ending.take_if(|_| running.is_empty()) else { return false };
            results.sort_by_key(|(index, _)| *index);
            then(
                Ok(keys.into_iter().zip(results.drain(..).map(|(_, result)| result)).collect()),
                cluster,
                router,
            );
            true
        });
    })
}
