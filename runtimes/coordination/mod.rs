//! The services that keep locks, rosters and offsets outside Kafka, and the layout that they share.

#[cfg(feature = "consul")]
pub mod consul;
#[cfg(feature = "zookeeper")]
pub mod zookeeper;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::TopicPartition;
use crate::group::coordination::Trouble;
use crate::group::{Committed, LoadOffsets, StoreOffsets};

/// Kafka's own names have no other characters, and so keep the paths that its old consumers gave them.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');

/// A name as one step of a path.
fn escape(name: &str) -> String {
    match name {
        "." | ".." => name.replace('.', "%2E"),
        _ => utf8_percent_encode(name, ESCAPED).to_string(),
    }
}

fn path_of(folder: &str, partition: &TopicPartition) -> String {
    format!("{folder}/{}/{}", escape(&partition.topic), partition.partition)
}

/// What a store holds for each partition, or why that cannot be read.
type Readings = Vec<Result<Option<i64>, String>>;

/// An offset is decimal text. `place` names it for an error.
fn read_offset(bytes: &[u8], place: impl std::fmt::Display) -> Result<i64, String> {
    let text = String::from_utf8_lossy(bytes);
    let offset = text.trim().parse().ok().filter(|offset| *offset >= -1);
    offset.ok_or_else(|| {
        format!("{place} holds {:?}, which is not an offset", text.chars().take(40).collect::<String>())
    })
}

fn all_of(readings: Readings) -> Result<Vec<Option<i64>>, Trouble> {
    readings.into_iter().collect::<Result<_, _>>().map_err(Trouble::Final)
}

fn partitions_of(request: &LoadOffsets) -> Vec<TopicPartition> {
    request.partitions().iter().map(|(partition, _)| partition.clone()).collect()
}

fn answer_load(request: LoadOffsets, readings: Result<Readings, Trouble>) {
    match readings {
        Ok(readings) => {
            request.answer_each(readings.into_iter().map(|it| it.map(|it| it.map(Committed::new))))
        }
        Err(trouble) => request.fail(trouble),
    }
}

/// An offset to write, and the token of the lock that it is written under.
type Write = (TopicPartition, i64, Option<u64>);

fn writes_of(request: &StoreOffsets) -> Result<Vec<Write>, Trouble> {
    let writes = request.commits().iter().map(|commit| match commit.committed.metadata.is_empty() {
        true => Ok((commit.partition.clone(), commit.committed.offset, commit.lease.fencing_token())),
        false => Err(Trouble::Final("ZooKeeper and Consul keep no metadata with an offset".into())),
    });
    writes.collect()
}

fn unfenced(offsets: impl IntoIterator<Item = (TopicPartition, i64)>) -> Result<Vec<Write>, Trouble> {
    let writes = offsets.into_iter().map(|(partition, offset)| match offset {
        -1.. => Ok((partition, offset, None)),
        _ => Err(Trouble::Final(format!("the offset for {partition} is below -1"))),
    });
    writes.collect()
}

fn answer_store(request: StoreOffsets, result: Result<(), Trouble>) {
    match result {
        Ok(()) => request.answer(Ok::<_, &str>(())),
        Err(trouble) => request.fail(trouble),
    }
}
