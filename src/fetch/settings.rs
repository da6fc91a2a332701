//! A consumer's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::shared::{Shared, Then, check_partition};
use super::{Consumer, Fetcher, Taker};
use crate::base::{Error, Mailbox, Pending, Tether, TopicPartition, pending};
use crate::cluster::Isolation;
use crate::group::{GroupSettings, Subscription};
use crate::record::MAX_INFLATED_BYTES;

/// Where to read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// The oldest record that has not been deleted.
    #[default]
    Beginning,
    /// After the last record, so that only new ones are read.
    End,
    /// This offset.
    Offset(i64),
    /// The first record at or after this time, in milliseconds since 1970; the end if there is none.
    Time(i64),
}

impl Start {
    pub(super) fn check(self) -> Result<(), Error> {
        Error::require(
            !matches!(self, Self::Offset(..0)),
            "offset",
            "it is negative; use Start::Beginning or Start::End",
        )
    }
}

/// What to do when a position is no longer in the log, or its topic has been made again.
///
/// If the log was truncated, either policy but `Error` goes on from where it was cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutOfRange {
    /// Stop the partition with an error that says what was missed.
    #[default]
    Error,
    /// Go on from the oldest record, and say so in a [`ClientEvent`](crate::ClientEvent).
    Earliest,
    /// Go on from the end, and say so in a [`ClientEvent`](crate::ClientEvent).
    Latest,
}

const USUAL_FETCH_BYTES: usize = 4 << 20;

/// That a fetch grows to by itself. A default broker gives no more than 55 MiB.
const LARGEST_FETCH_BYTES: usize = 48 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub start: Start,
    pub group: Option<Arc<GroupSettings>>,
    pub isolation: Isolation,
    pub rack: String,
    pub out_of_range: OutOfRange,
    pub min_bytes: usize,
    pub max_bytes: Option<usize>,
    pub max_wait: Duration,
    pub buffer_bytes: usize,
    pub max_inflated_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            start: Start::Beginning,
            group: None,
            isolation: Isolation::ReadCommitted,
            out_of_range: OutOfRange::Error,
            rack: String::new(),
            min_bytes: 1,
            max_bytes: None,
            max_wait: Duration::from_millis(500),
            buffer_bytes: 12 << 20,
            max_inflated_bytes: MAX_INFLATED_BYTES,
        }
    }
}

impl Settings {
    /// What to ask of each of so many brokers, and what of one that is slow. All can hold a fetch at once, so that idle
    /// ones cannot keep a busy one waiting, and room is left for the answer that is being read.
    pub fn fetch_bytes(&self, brokers: usize, max_response_bytes: usize) -> [usize; 2] {
        let usual = self.max_bytes.unwrap_or(USUAL_FETCH_BYTES).min(self.buffer_bytes / (brokers + 1));
        // An answer is held whole until its last record is read, but only what is unread counts against the buffer.
        let share = ((self.buffer_bytes - usual) / brokers.max(1))
            .min(self.buffer_bytes.saturating_add(usual) / (brokers + 1));
        let large =
            self.max_bytes.map_or(share.min(LARGEST_FETCH_BYTES).min(max_response_bytes / 2), |_| usual);
        // With its partitions' headers, the answer should still fit a buffer of that size.
        [usual, (large / 32 * 31).max(usual)].map(|bytes| bytes.clamp(1, i32::MAX as usize))
    }
}

/// Sets up a [`Consumer`]. Finish with [`subscribe`](Self::subscribe), [`assign`](Self::assign),
/// [`assign_all`](Self::assign_all) or [`build`](Self::build).
#[must_use]
pub struct ConsumerBuilder {
    settings: Settings,
    pub(super) group: GroupSettings,
    /// Whether any setting of the group has been made.
    pub(super) has_group: bool,
    tether: Arc<Tether>,
    fetchers: Mailbox<Fetcher>,
}

impl ConsumerBuilder {
    pub(crate) fn new(
        settings: Settings,
        group: GroupSettings,
        tether: Arc<Tether>,
        fetchers: Mailbox<Fetcher>,
    ) -> Self {
        Self { settings, has_group: !group.id.is_empty(), group, tether, fetchers }
    }

    /// Where to start in a partition that has no committed offset. The default is the beginning.
    pub fn start(mut self, start: Start) -> Self {
        self.settings.start = start;
        self
    }

    /// The default is [`Isolation::ReadCommitted`].
    pub fn isolation(mut self, isolation: Isolation) -> Self {
        self.settings.isolation = isolation;
        self
    }

    /// The default is [`OutOfRange::Error`], so that nothing is skipped unnoticed.
    pub fn out_of_range(mut self, policy: OutOfRange) -> Self {
        self.settings.out_of_range = policy;
        self
    }

    /// The rack that this client is in. A cluster with a `replica.selector.class` then has it read
    /// from a follower in the same rack (KIP-392), and assignors prefer partitions that have one.
    pub fn rack(mut self, rack: impl Into<String>) -> Self {
        self.settings.rack = rack.into();
        self
    }

    /// A broker holds a fetch until it has this much, or [`max_wait`](Self::max_wait) is over. The
    /// default is 1.
    pub fn min_bytes(mut self, bytes: usize) -> Self {
        self.settings.min_bytes = bytes;
        self
    }

    /// The most to ask of a broker in one fetch. It is cut to the [buffer](Self::buffer_bytes) divided by one more than
    /// the number of brokers. A larger batch still comes whole.
    ///
    /// The default is 4 MiB, and grows to the broker's share of the buffer while full answers are slow to come.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_bytes = Some(bytes);
        self
    }

    /// The longest that a broker holds a fetch; 500 ms by default. A seek or a resume can take this
    /// long to bring records, if the broker is holding one.
    pub fn max_wait(mut self, wait: Duration) -> Self {
        self.settings.max_wait = wait;
        self
    }

    /// The memory for what has been fetched and not handed over; 12 MiB by default. Each broker can
    /// pass it by one batch.
    pub fn buffer_bytes(mut self, bytes: usize) -> Self {
        self.settings.buffer_bytes = bytes;
        self
    }

    /// The most that one batch may decompress to; 128 MiB by default. A larger one stops its partition.
    pub fn max_inflated_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_inflated_bytes = bytes;
        self
    }

    /// Makes a consumer that has no partitions yet.
    pub fn build(self) -> Result<Consumer, Error> {
        let Self { mut settings, group, has_group, tether, fetchers } = self;
        let rack = Some(settings.rack.clone()).filter(|rack| !rack.is_empty());
        settings.group =
            has_group.then(|| GroupSettings { rack, ..group }.check().map(Arc::new)).transpose()?;
        settings.start.check()?;
        Error::require(settings.rack.len() <= i16::MAX as usize, "rack", "it may have at most 32,767 bytes")?;
        Error::require(settings.max_bytes != Some(0), "max_bytes", "it must be at least 1")?;
        Error::require(
            settings.min_bytes <= settings.max_bytes.unwrap_or(USUAL_FETCH_BYTES),
            "min_bytes",
            "it must be no more than max_bytes",
        )?;
        Error::require(settings.buffer_bytes > 0, "buffer_bytes", "it must be at least 1")?;
        let (shared, tether) = (Shared::new(settings, tether.surroundings.clone()), tether.child());
        if !fetchers.post(Fetcher::new(shared.clone(), Arc::downgrade(&tether))) {
            return Err(Error::Closed);
        }
        Ok(Consumer::new(Taker::new(shared, tether)))
    }

    /// Makes a consumer of these partitions. It is given once each has its starting offset.
    pub fn assign<P: Into<TopicPartition>>(
        self,
        partitions: impl IntoIterator<Item = P>,
    ) -> Pending<Consumer> {
        let partitions: Vec<_> = partitions.into_iter().map(Into::into).collect();
        if self.group.locks.is_some() {
            let checked = partitions.iter().try_for_each(check_partition);
            let topics = checked.and_then(|()| Subscription::of_names(partitions.iter().map(|it| &it.topic)));
            return self
                .build_and(|shared, then| shared.subscribe(topics.map(|it| it.by_hand(partitions)), then));
        }
        self.build_and(|shared, then| shared.assign(partitions, shared.settings.start, true, then))
    }

    /// Makes a consumer of all of a topic's partitions. It is given once each has its starting
    /// offset. Partitions that are added later are read from their beginning.
    pub fn assign_all(self, topic: impl AsRef<str>) -> Pending<Consumer> {
        if self.group.locks.is_some() {
            let whole = Subscription::of_names([topic]).map(|it| it.by_hand([]));
            return self.build_and(|shared, then| shared.subscribe(whole, then));
        }
        self.build_and(|shared, then| shared.assign_all(topic.as_ref(), shared.settings.start, true, then))
    }

    pub(super) fn build_and(self, begin: impl FnOnce(&Shared, Then)) -> Pending<Consumer> {
        let (reply, assigned) = pending();
        match self.build() {
            Ok(consumer) => begin(&consumer.taker.shared.clone(), Then::new(reply, consumer)),
            Err(error) => reply.send(Err(error)),
        }
        assigned
    }
}

impl fmt::Debug for ConsumerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConsumerBuilder").field(&self.settings).field(&self.group).finish()
    }
}
