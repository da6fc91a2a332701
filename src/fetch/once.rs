//! Single requests about one partition, with no consumer: a fetch, and the ends of its log.

use std::sync::Arc;
use std::time::Duration;

use super::answers::to_fetched;
use super::session::{Entry, fetch_topics, wire_size};
use crate::base::{Error, ErrorCode, LeaderEpoch, PartitionProblem, Reply, TopicPartition, Uuid, millis};
use crate::cluster::{Call, Cluster, Isolation, ListOffsets, Metadata, Query, Router, Target};
use crate::conn::{Purpose, Terms};
use crate::record::{Decoder, Fetched, MAX_INFLATED_BYTES, Records, Watermarks};
use crate::wire::fetch::{FetchRequest, FetchResponse};

/// The limits of one fetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct FetchLimits {
    max_bytes: usize,
    min_bytes: usize,
    max_wait: Duration,
    isolation: Isolation,
}

/// Up to 1 MiB of committed records, with no waiting.
impl Default for FetchLimits {
    fn default() -> Self {
        Self {
            max_bytes: 1 << 20,
            min_bytes: 1,
            max_wait: Duration::ZERO,
            isolation: Isolation::ReadCommitted,
        }
    }
}

impl FetchLimits {
    /// The most to fetch. The first batch comes whole even if it is larger, and decompressing stops
    /// once this much has come of it.
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// The broker answers once it has this much, or [`max_wait`](Self::max_wait) is over.
    pub fn min_bytes(self, min_bytes: usize) -> Self {
        Self { min_bytes, ..self }
    }

    /// How long the broker may wait for [`min_bytes`](Self::min_bytes).
    pub fn max_wait(self, max_wait: Duration) -> Self {
        Self { max_wait, ..self }
    }

    /// Whether to see the records of open and aborted transactions.
    pub fn isolation(self, isolation: Isolation) -> Self {
        Self { isolation, ..self }
    }

    pub(crate) fn waits(&self) -> bool {
        !self.max_wait.is_zero()
    }
}

/// What one fetch brought.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FetchResult {
    /// The records from the offset that was asked for, in order. There may be none.
    pub chunks: Vec<Records>,
    /// The offset to fetch next. It can move on even when there are no records.
    pub next_offset: i64,
    /// The ends of the log.
    pub watermarks: Watermarks,
}

impl FetchResult {
    /// The records of all the chunks.
    pub fn records(&self) -> impl Iterator<Item = crate::record::Record<'_>> {
        self.chunks.iter().flatten()
    }
}

struct FetchOnce {
    partition: TopicPartition,
    offset: i64,
    limits: FetchLimits,
    purpose: Purpose,
}

impl Call for FetchOnce {
    type Request = FetchRequest;
    type Output = Fetched;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Leader(self.partition.clone())]
    }

    fn request(&self, _: &[usize], metadata: &Metadata) -> FetchRequest {
        let Self {
            ref partition,
            offset,
            limits: FetchLimits { max_bytes, min_bytes, max_wait, isolation },
            ..
        } = *self;
        let (leader_epoch, max_bytes) = (metadata.leader(partition).epoch, max_bytes.max(1));
        let (topic_id, last_epoch) = (Uuid::ZERO, LeaderEpoch::UNKNOWN);
        let entry = Entry {
            partition: partition.clone(),
            topic_id,
            offset,
            leader_epoch,
            last_epoch,
            max_bytes,
            generation: 0,
        };
        FetchRequest {
            max_wait_ms: millis(max_wait),
            min_bytes: wire_size(min_bytes),
            max_bytes: wire_size(max_bytes),
            isolation_level: isolation as i8,
            topics: fetch_topics([&entry].into_iter()),
            ..Default::default()
        }
    }

    fn answer(&self, _: &[usize], response: FetchResponse) -> Vec<Result<Fetched, Error>> {
        let read = || {
            Error::check(response.error_code, &self.partition, None)?;
            let data = response.responses.into_iter().flat_map(|topic| topic.partitions).next();
            let data = data.ok_or_else(|| Error::unanswered(&self.partition))?;
            Error::check(data.error_code, &self.partition, None)?;
            Ok(to_fetched(self.partition.clone(), self.offset, data, self.limits.isolation, 0))
        };
        vec![read()]
    }

    fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// From version 11, a leader may send a reader on to a follower in place of answering.
    fn terms(&self, _: &Metadata) -> Terms {
        Terms { wait: self.limits.max_wait, newest: 10, ..Terms::default() }
    }
}

pub(crate) fn fetch_once(
    partition: TopicPartition,
    offset: i64,
    limits: FetchLimits,
    purpose: Purpose,
    router: &mut Router,
    reply: Reply<FetchResult>,
) {
    let call = FetchOnce { partition: partition.clone(), offset, limits, purpose };
    let name = partition.clone();
    let stopped = move |problem| Error::Partition { partition: name, problem: Arc::new(problem) };
    router.call_one(call, move |fetched, _, router| match fetched {
        Ok(fetched) => reply.send(decode(fetched, limits.max_bytes).map_err(stopped)),
        Err(error) if error.code() == Some(ErrorCode::OFFSET_OUT_OF_RANGE) => {
            watermarks(partition, router, move |ends| {
                let missed = |ends: Watermarks| PartitionProblem::OutOfRange {
                    offset,
                    earliest: ends.low,
                    latest: ends.high,
                };
                reply.send(Err(ends.map_or(error, |ends| stopped(missed(ends)))));
            })
        }
        Err(error) => reply.send(Err(error)),
    });
}

/// A bad batch after good ones is left for the next fetch to report.
fn decode(mut fetched: Fetched, max_bytes: usize) -> Result<FetchResult, PartitionProblem> {
    let (mut decoder, mut chunks, mut size, from) =
        (Decoder::new(MAX_INFLATED_BYTES), Vec::new(), 0, fetched.position);
    fetched.survey(true, |_| ());
    while !fetched.is_empty() && (size == 0 || size < max_bytes) {
        match decoder.next_chunk(&mut fetched) {
            Ok(records) => {
                size += records.size();
                chunks.extend((!records.is_empty()).then_some(records));
            }
            Err(problem) if fetched.position == from => return Err(problem),
            Err(_) => break,
        }
    }
    Ok(FetchResult { chunks, next_offset: fetched.position, watermarks: fetched.watermarks })
}

/// Asks for the stable offset before the high watermark, so that it is never the greater.
pub(crate) fn watermarks(
    partition: TopicPartition,
    router: &mut Router,
    then: impl FnOnce(Result<Watermarks, Error>) + Send + 'static,
) {
    let queries = [Query::Earliest, Query::Latest].map(|query| (partition.clone(), query)).into();
    router.call(
        ListOffsets { isolation: Isolation::ReadCommitted, queries },
        |found, _: &mut Cluster, router| {
            let found = found.into_iter().map(|found| Ok(found?.map_or(0, |found| found.offset)));
            let (low, stable) = match found.collect::<Result<Vec<_>, _>>() {
                Ok(offsets) => (offsets[0], offsets[1]),
                Err(error) => return then(Err(error)),
            };
            let call = ListOffsets {
                isolation: Isolation::ReadUncommitted,
                queries: vec![(partition, Query::Latest)],
            };
            router.call_one(call, move |high, _, _| {
                then(high.map(|high| Watermarks {
                    low,
                    stable,
                    high: high.map_or(stable, |high| high.offset),
                }))
            });
        },
    );
}
