//! What can go wrong, classed by who is at fault.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Address, ErrorCode, TopicPartition};

/// Why an operation failed. The text of each error names its cause in full.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Error {
    /// A setting or argument has a value that cannot work.
    #[error("invalid {setting}: {problem}")]
    Setting { setting: &'static str, problem: Arc<str> },
    /// Kafka does not allow this name for a topic.
    #[error("{name:?} is not a valid topic name: {problem}")]
    InvalidTopicName { name: Arc<str>, problem: Arc<str> },
    /// The cluster has no such topic.
    #[error("topic {topic:?} does not exist")]
    UnknownTopic { topic: Arc<str> },
    /// The topic has only `count` partitions.
    #[error("{partition} does not exist: the topic has {count}, numbered from 0")]
    UnknownPartition { partition: TopicPartition, count: usize },
    /// The consumer is not reading this partition.
    #[error("{0} is not assigned to this consumer")]
    NotAssigned(TopicPartition),
    /// A record, or a batch that must stay whole, is `size` bytes and so over a limit. The limit is
    /// missing only if the broker refused and would not say what it allows.
    #[error("the record is too large: {size} bytes, and {}", describe_limit(*limit, refused_by))]
    RecordTooLarge { size: usize, limit: Option<usize>, refused_by: Limiter },
    /// A call that does not wait found the producer's buffer full. Nothing was queued.
    #[error("the producer's buffer is full")]
    Full,
    /// A call that does not wait needs the topic's partitions, which have been asked for. Nothing
    /// was queued.
    #[error("the topic's partitions are not known yet")]
    NotReady,
    /// The client, producer or consumer was closed, or its driver has stopped.
    #[error("the client is closed")]
    Closed,

    /// No address in the bootstrap list led to a broker. There is one cause for each.
    #[error("cannot reach the cluster: {}", join(causes))]
    Unreachable { causes: Arc<[Error]> },
    /// A connection could not be made, or broke.
    #[error("connection to {address} failed: {problem}")]
    Connection { address: Address, problem: Arc<str> },
    /// The TLS handshake or a TLS record was refused.
    #[error("TLS with {address} failed: {problem}")]
    Tls { address: Address, problem: Arc<str> },
    /// SASL has failed: the broker refused us, or could not prove itself.
    #[error("authentication failed with {address}: {problem}")]
    Authentication { address: Address, problem: Arc<str> },
    /// The provider of a token or of TLS settings has failed.
    #[error("cannot get {what}: {problem}")]
    Credentials { what: &'static str, problem: Arc<str> },
    /// The SOCKS5 proxy will not connect us to `address`.
    #[error("the proxy refuses a connection to {address}: {problem}")]
    Proxy { address: Address, problem: Arc<str> },
    /// An operation's deadline passed. `cause` is the last thing that stood in its way.
    #[error("timed out after {after:.1?}: {cause}")]
    TimedOut { after: Duration, cause: Arc<Error> },
    /// The cause of a time-out where nothing failed outright.
    #[error("still waiting for {0}")]
    Waiting(Arc<str>),

    /// The peer sent bytes that are not a valid Kafka response.
    #[error("bad response from {address}: {problem}")]
    Protocol { address: Address, problem: Malformed },
    /// The broker and this client share no version of a request.
    #[error("the broker at {address} is not supported: {problem}")]
    Unsupported { address: Address, problem: Arc<str> },
    /// An address now leads to another cluster. The client stops, so as not to use both.
    #[error("{address} belongs to cluster {found:?}, but this client was using cluster {expected:?}")]
    ClusterChanged { address: Address, expected: Arc<str>, found: Arc<str> },
    /// A broker answered with an error code about `subject`, and perhaps with words of its own.
    #[error("{subject}: {code}{}", message.as_ref().map(|text| format!(": {text}")).unwrap_or_default())]
    Broker { code: ErrorCode, subject: Arc<str>, message: Option<Arc<str>> },

    /// A consumer stopped reading one partition. The other partitions go on, and
    /// [`Consumer::seek`](crate::Consumer::seek) starts this one again.
    #[error("cannot read {partition}: {problem}")]
    Partition { partition: TopicPartition, problem: Arc<PartitionProblem> },
    /// A consumer was not called for its [poll interval](crate::ConsumerBuilder::max_poll_interval), and has
    /// left its group. It joins again if it is called again.
    #[error(
        "the consumer has left group {group:?}: the application did not come back to it in {after:.1?} (max_poll_interval)"
    )]
    Stalled { group: Arc<str>, after: Duration },
    /// An [`Ack`](crate::Ack) is not done, so nothing from `offset` on can be committed. The consumer goes on.
    #[error(
        "offset {offset} of {partition} has held commits back for {after:.1?}: it is not acknowledged (ack_timeout)"
    )]
    Unacknowledged { partition: TopicPartition, offset: i64, after: Duration },
    /// A group's offsets were left as they are, because it has at least this many live members.
    #[error(
        "group {group:?} has {members} live member(s), who would go on from their own offsets: stop them first"
    )]
    GroupInUse { group: Arc<str>, members: usize },
    /// A mark that was to be committed does not count.
    #[error("the mark does not count: its partition has been given up or moved back since it was read")]
    StaleMark,
    /// The user's [`OffsetStore`](crate::OffsetStore) has failed.
    #[error("the offset store failed: {0}")]
    OffsetStore(Arc<str>),
    /// A service that keeps locks, a roster or offsets cannot be reached for now.
    #[error("a service outside Kafka is not available: {0}")]
    Unavailable(Arc<str>),
    /// Such a service has refused, or holds something that cannot be read.
    #[error("{0}")]
    Coordination(Arc<str>),
    /// A commit was refused, because the consumer no longer holds the partition's lock.
    #[error("the partition's lock has been lost")]
    LockLost,
    /// Records that were produced have failed unnoticed, so the input that they came from is not committed.
    #[error("marks are not committed, because records that were produced before them were not delivered")]
    OutputLost,
    /// A share consumer's records are no longer locked for it: their time is up, or their session was lost.
    #[error("the lock on the records has expired")]
    LockExpired,
    /// A share consumer's acceptances or rejections may not have counted, so those records may come again.
    #[error("the answers for {records} record(s) of {partition} may not have counted: {cause}")]
    Acknowledgement { partition: TopicPartition, records: usize, cause: Arc<Error> },
    /// A share consumer has released a batch that it cannot decode. If the batch is corrupt it goes on, and the broker
    /// drops that in the end. If it lacks the codec or the room, it ends.
    #[error("the batch at offset {offset} of {partition} cannot be decoded, and is released: {problem}")]
    Unreadable { partition: TopicPartition, offset: i64, problem: Malformed },
    /// A transactional producer was given a record between transactions.
    #[error("no transaction is open")]
    NoTransaction,
    /// A record's transaction is being aborted, for this cause if it was not asked for.
    #[error("its transaction was aborted{}", .0.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default())]
    Aborted(Option<Arc<Error>>),
    /// What `?` makes of a [`TransactionError`](crate::TransactionError).
    #[error("{problem}")]
    Transaction { problem: Arc<str>, cause: Arc<Error> },
    /// A run loop's handler panicked, or could not handle a record and had nowhere to put it.
    #[error("the handler failed{}: {problem}", at.as_ref().map(|(partition, offset)| format!(" at offset {offset} of {partition}")).unwrap_or_default())]
    Handler { at: Option<(TopicPartition, i64)>, problem: Arc<str> },
    /// Records were not delivered: what `?` makes of a [`SendError`](crate::SendError) or a
    /// [`FlushError`](crate::FlushError). `outcome` and `cause` are those of the first.
    #[error("{records} record(s) failed; the first, for {partition}, {outcome}: {cause}")]
    Delivery { partition: TopicPartition, records: usize, outcome: Outcome, cause: Arc<Error> },
}

impl Error {
    /// Whether the same operation may succeed later with no change by the user.
    ///
    /// The client has done its own retries before it reports such an error. A failed delivery is
    /// retriable only if the record is known not to be stored.
    pub fn is_retriable(&self) -> bool {
        match self {
            Self::Full
            | Self::NotReady
            | Self::Connection { .. }
            | Self::Credentials { .. }
            | Self::Unavailable(_)
            | Self::TimedOut { .. }
            | Self::Waiting(_) => true,
            Self::Unreachable { causes } => causes.iter().any(Self::is_retriable),
            Self::Broker { code, .. } => code.is_retriable(),
            Self::Delivery { outcome, cause, .. } => *outcome == Outcome::NotStored && cause.is_retriable(),
            _ => false,
        }
    }

    /// The broker's error code, if one lies behind this error.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Broker { code, .. } => Some(*code),
            Self::TimedOut { cause, .. } | Self::Delivery { cause, .. } | Self::Transaction { cause, .. } => {
                cause.code()
            }
            Self::Partition { problem, .. } => match &**problem {
                PartitionProblem::Failed(cause) => cause.code(),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn setting(setting: &'static str, problem: impl Into<Arc<str>>) -> Self {
        Self::Setting { setting, problem: problem.into() }
    }

    /// `Ok` if a setting meets `rule`.
    pub(crate) fn require(holds: bool, setting: &'static str, rule: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::setting(setting, rule)) }
    }

    /// `Ok` for no error code, else the error for `code` about `subject`.
    pub(crate) fn check(
        code: ErrorCode,
        subject: impl fmt::Display,
        message: Option<&str>,
    ) -> Result<(), Self> {
        if code == ErrorCode::NONE { Ok(()) } else { Err(Self::broker(code, subject, message)) }
    }

    pub(crate) fn broker(code: ErrorCode, subject: impl fmt::Display, message: Option<&str>) -> Self {
        let message = message.filter(|text| !text.is_empty()).map(Arc::from);
        Self::Broker { code, subject: subject.to_string().into(), message }
    }

    pub(crate) fn waiting(what: impl fmt::Display) -> Self {
        Self::Waiting(what.to_string().into())
    }

    /// For a response that leaves out something that was asked about.
    pub(crate) fn unanswered(subject: impl fmt::Display) -> Self {
        Self::waiting(format_args!("the broker to answer for {subject}"))
    }

    pub(crate) fn timed_out(after: Duration, cause: Self) -> Self {
        Self::TimedOut { after, cause: Arc::new(cause) }
    }
}

/// Who refused a record for its size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limiter {
    /// This client, by [`max_record_bytes`](crate::ProducerBuilder::max_record_bytes).
    Producer,
    /// The broker, by the `max.message.bytes` of this topic.
    Broker(Arc<str>),
}

fn describe_limit(limit: Option<usize>, refused_by: &Limiter) -> String {
    let limit = limit.map_or_else(|| "less".into(), |limit| format!("at most {limit}"));
    match refused_by {
        Limiter::Producer => format!("the producer allows {limit} (max_record_bytes)"),
        Limiter::Broker(topic) => format!("the broker allows {limit} (max.message.bytes of topic {topic:?})"),
    }
}

fn join(causes: &[Error]) -> String {
    causes.iter().map(Error::to_string).collect::<Vec<_>>().join("; ")
}

/// What became of a record whose delivery failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Outcome {
    /// It is not in the log, so sending it again makes no duplicate.
    #[error("was not stored")]
    NotStored,
    /// An attempt may have reached the log. Sending it again may make a duplicate.
    #[error("may or may not be stored")]
    Unknown,
}

/// Why a partition cannot be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum PartitionProblem {
    /// The position, `offset`, is outside the log, which runs from `earliest` up to `latest`.
    #[error("{}; seek to an offset from {earliest} to {latest} to go on", describe_miss(*offset, *earliest, *latest))]
    OutOfRange { offset: i64, earliest: i64, latest: i64 },
    /// The batch at `offset` cannot be decoded. `next` is the offset after it, if that can be told.
    #[error("the batch at offset {offset} cannot be decoded: {problem}; seek {} to skip it",
        next.map_or("past it".into(), |next| format!("to {next}")))]
    Undecodable { offset: i64, next: Option<i64>, problem: Malformed },
    /// The position was `offset`, but an unclean election has dropped the log from `diverged_at` on.
    /// What was read from there is gone, and other records may have taken its offsets.
    #[error(
        "the log was truncated at offset {diverged_at}, before the position {offset}; seek to {diverged_at} to go on"
    )]
    Truncated { offset: i64, diverged_at: i64 },
    /// The topic was deleted and made again, so the position means nothing.
    #[error("the topic was deleted and created again; seek to go on in the new one")]
    Recreated,
    /// The broker refused, or the topic is gone.
    #[error("{0}; seek to try again")]
    Failed(Error),
}

fn describe_miss(offset: i64, earliest: i64, latest: i64) -> String {
    if offset < earliest {
        format!("offset {offset} is out of range: offsets {offset} to {} were deleted unread", earliest - 1)
    } else {
        format!("offset {offset} is out of range: the log ends at {latest}")
    }
}

/// What is wrong with bytes that came from the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Malformed {
    /// The bytes end in the middle of something, or a length claims more than there is.
    #[error("a length or count runs past the end of the data")]
    Truncated,
    /// Some part has a value that the format does not allow.
    #[error("{0}")]
    Invalid(&'static str),
    /// A response says that it is `size` bytes long.
    #[error("it claims {size} bytes, over the limit of {limit} (max_response_bytes)")]
    TooLarge { size: usize, limit: usize },
    /// A batch decompresses to more than `limit` bytes.
    #[error("it inflates past the limit of {limit} bytes (max_inflated_bytes)")]
    InflatesTooFar { limit: usize },
    /// A batch's CRC does not match its contents.
    #[error("its checksum does not match")]
    Checksum,
    /// A batch is in a message format other than 0, 1 or 2.
    #[error("it is in message format {0}, which is not known")]
    Format(u8),
    /// A batch is compressed with a codec whose Cargo feature is off.
    #[error("it is compressed with {0}, and the `{0}` feature of kafka-sansio is off")]
    CodecDisabled(&'static str),
}
