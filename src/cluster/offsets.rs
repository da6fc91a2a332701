//! Asks leaders for offsets: either end of a log, or the first record at a time.

use super::{Call, Metadata, Target, by_partition};
use crate::base::{Error, TopicPartition};
use crate::record::Watermarks;
use crate::wire::by_topic;
use crate::wire::list_offsets::{
    ListOffsetsPartition, ListOffsetsRequest, ListOffsetsResponse, ListOffsetsTopic,
};

/// How long a broker may take to search tiered storage.
const REMOTE_SEARCH_MS: i32 = 25_000;

/// Whether a reader sees the records of transactions that are open or aborted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    /// It sees every record that is replicated.
    ReadUncommitted = 0,
    /// It waits for each transaction to end, and skips those that were aborted.
    #[default]
    ReadCommitted = 1,
}

impl Isolation {
    /// How far such a reader gets.
    pub(crate) fn end(self, watermarks: Watermarks) -> i64 {
        if self == Self::ReadCommitted { watermarks.stable } else { watermarks.high }
    }
}

/// The first record at or after some time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimedOffset {
    /// The record's offset.
    pub offset: i64,
    /// The record's timestamp, in milliseconds since 1970.
    pub timestamp: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Query {
    Earliest,
    Latest,
    Time(i64),
}

/// Each part gives `None` if no record is as late as its time.
pub(crate) struct ListOffsets {
    pub isolation: Isolation,
    pub queries: Vec<(TopicPartition, Query)>,
}

impl Call for ListOffsets {
    type Request = ListOffsetsRequest;
    type Output = Option<TimedOffset>;

    fn targets(&self) -> Vec<Target> {
        self.queries.iter().map(|(partition, _)| Target::Leader(partition.clone())).collect()
    }

    fn request(&self, parts: &[usize], metadata: &Metadata) -> ListOffsetsRequest {
        let partitions = parts.iter().map(|part| {
            let (partition, query) = &self.queries[*part];
            let timestamp = match query {
                Query::Earliest => -2,
                Query::Latest => -1,
                Query::Time(time) => (*time).max(0),
            };
            let current_leader_epoch = metadata.leader(partition).epoch.0;
            (
                &partition.topic,
                ListOffsetsPartition {
                    partition_index: partition.partition,
                    current_leader_epoch,
                    timestamp,
                    ..Default::default()
                },
            )
        });
        ListOffsetsRequest {
            replica_id: -1,
            isolation_level: self.isolation as i8,
            topics: by_topic(partitions)
                .map(|(name, partitions)| ListOffsetsTopic { name: name.to_string(), partitions })
                .collect(),
            timeout_ms: REMOTE_SEARCH_MS,
        }
    }

    fn answer(&self, parts: &[usize], response: ListOffsetsResponse) -> Vec<Result<Self::Output, Error>> {
        let answered = response
            .topics
            .iter()
            .flat_map(|topic| topic.partitions.iter().map(|it| ((&*topic.name, it.partition_index), it)));
        let mut results =
            by_partition(parts.iter().map(|part| &self.queries[*part].0), answered, |partition, it| {
                Error::check(it.error_code, partition, None)?;
                Ok((it.offset >= 0).then_some(TimedOffset { offset: it.offset, timestamp: it.timestamp }))
            });
        for (part, result) in parts.iter().zip(&mut results) {
            if let ((partition, Query::Earliest | Query::Latest), Ok(None)) = (&self.queries[*part], &result)
            {
                *result = Err(Error::waiting(format_args!("the broker to state the ends of {partition}")));
            }
        }
        results
    }
}
