//! A snapshot of what a client has done. It is counted by the batch and by the request, never by the record.

/// What [`Client::stats`](crate::Client::stats) gives. Counts only go up, from when their subject was made. With the
/// `serde` feature it can be serialised, as JSON for one.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stats {
    /// Each address that has been connected to, in order.
    pub brokers: Vec<BrokerStats>,
    /// Each partition that a live producer has sent to.
    pub produced: Vec<ProducerStats>,
    /// Each partition that is assigned to a live consumer.
    pub consumed: Vec<ConsumerStats>,
}

/// All of a client's connections to one address.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct BrokerStats {
    /// `HOST:PORT`.
    pub address: String,
    /// The id of the broker that is there, if one is known to be.
    pub node: Option<i32>,
    /// How many connections are ready.
    pub connections: u64,
    /// How many have failed.
    pub failures: u64,
    /// Requests that were sent, retries among them.
    pub requests: u64,
    /// Requests that wait to be sent, or for their answers.
    pub requests_waiting: u64,
    /// As they went through the socket.
    pub bytes_sent: u64,
    /// As they came through the socket.
    pub bytes_received: u64,
    /// The answers that are timed: all but those that a broker is asked to hold, such as fetches.
    pub latency_count: u64,
    /// Their times from request to answer, added up.
    pub latency_total_micros: u64,
    /// The longest of them.
    pub latency_max_micros: u64,
    /// How long quotas have held the client back.
    pub throttled_millis: u64,
}

/// One partition of one producer.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ProducerStats {
    /// Tells the client's producers apart.
    pub producer: u64,
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// Records that were delivered.
    pub records: u64,
    /// Their batches.
    pub batches: u64,
    /// Their size as sent, after compression.
    pub bytes: u64,
    /// Records that have failed.
    pub failed_records: u64,
    /// Attempts at a batch that have failed.
    pub retries: u64,
    /// Batches that have no result yet.
    pub queued_batches: u64,
    /// What they take of the producer's buffer.
    pub queued_bytes: u64,
}

/// One partition of one consumer. What is not known is `None`, never zero.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ConsumerStats {
    /// Tells the client's consumers apart.
    pub consumer: u64,
    /// Its group.
    pub group: Option<String>,
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The size of the batches that were fetched, before decompression.
    pub bytes: u64,
    /// Fetches that had to be made again.
    pub retries: u64,
    /// What has been fetched and not handed over.
    pub queued_bytes: u64,
    /// The next offset to be handed over.
    pub position: Option<i64>,
    /// The group's committed offset.
    pub committed: Option<i64>,
    /// How far the position is behind the end that the last fetch told of. [`Progress::lag`](crate::Progress::lag) asks
    /// afresh, which matters while nothing is fetched.
    pub lag: Option<u64>,
}

impl BrokerStats {
    /// Adds what one connection has counted.
    pub(crate) fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.bytes_sent += other.bytes_sent;
        self.bytes_received += other.bytes_received;
        self.latency_count += other.latency_count;
        self.latency_total_micros += other.latency_total_micros;
        self.latency_max_micros = self.latency_max_micros.max(other.latency_max_micros);
        self.throttled_millis += other.throttled_millis;
    }
}
