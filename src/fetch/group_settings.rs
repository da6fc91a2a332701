//! The part of a consumer's builder that is about its group. Each of these needs [`ConsumerBuilder::group`].

use std::sync::Arc;
use std::time::Duration;

use super::{Consumer, ConsumerBuilder};
use crate::base::Pending;
use crate::group::assignor::Assignor;
use crate::group::coordination::Locks;
use crate::group::{GroupProtocol, GroupSettings, OffsetStore, Subscription};

impl ConsumerBuilder {
    /// Names the group whose offsets the consumer resumes from and commits to, and which it joins if it
    /// subscribes.
    pub fn group(self, id: impl AsRef<str>) -> Self {
        self.with_group(|group| group.id = id.as_ref().into())
    }

    /// The default is [`GroupProtocol::Classic`].
    pub fn group_protocol(self, protocol: GroupProtocol) -> Self {
        self.with_group(|group| group.protocol = protocol)
    }

    /// Offers an assignor, after those offered before. With none, the consumer offers what the Java client
    /// does: [`Range`](crate::assignor::Range), then [`CooperativeSticky`](crate::assignor::CooperativeSticky).
    pub fn assignor(self, assignor: impl Assignor) -> Self {
        self.with_group(|group| group.assignors.push(Arc::new(assignor)))
    }

    /// Asks for one of the broker's assignors, `uniform` or `range`, under [`GroupProtocol::Consumer`].
    pub fn server_assignor(self, name: impl Into<String>) -> Self {
        self.with_group(|group| group.server_assignor = Some(name.into()))
    }

    /// Makes the member static (KIP-345): if it closes and comes back within the session timeout, it gets
    /// its partitions back with no rebalance. It needs Kafka 2.3.
    pub fn instance_id(self, id: impl Into<String>) -> Self {
        self.with_group(|group| group.instance_id = Some(id.into()))
    }

    /// How long the coordinator keeps a member that it does not hear from; 10 s by default. A member that
    /// does not hear back for as long stops reading. Under [`GroupProtocol::Consumer`] the broker has its own
    /// timeout, and only the second holds.
    pub fn session_timeout(self, timeout: Duration) -> Self {
        self.with_group(|group| group.session_timeout = timeout)
    }

    /// The default is a tenth of the session timeout, and at most 1 s.
    pub fn heartbeat_interval(self, interval: Duration) -> Self {
        self.with_group(|group| group.heartbeat_interval = Some(interval))
    }

    /// How long the application may show no life before the consumer leaves its group; 5 minutes by default.
    /// A call that is waiting for records, a mark, an acknowledgement, and having every partition paused
    /// all count as life.
    pub fn max_poll_interval(self, interval: Duration) -> Self {
        self.with_group(|group| group.max_poll_interval = interval)
    }

    /// How long giving up a partition waits for its outstanding [`Ack`](crate::Ack)s; 20 s by default.
    pub fn revocation_timeout(self, timeout: Duration) -> Self {
        self.with_group(|group| group.revocation_timeout = timeout)
    }

    /// How often marks are committed; every 5 s by default. With `None` they are committed only on request,
    /// when a partition is revoked, and on closing.
    pub fn commit_interval(self, interval: impl Into<Option<Duration>>) -> Self {
        self.with_group(|group| group.commit_interval = interval.into())
    }

    /// Also commits whenever marks have moved on by this many offsets in all.
    pub fn commit_records(self, records: usize) -> Self {
        self.with_group(|group| group.commit_records = Some(records))
    }

    /// How long one [`Ack`](crate::Ack) may hold commits back before that is an error; 5 minutes by default.
    pub fn ack_timeout(self, timeout: Duration) -> Self {
        self.with_group(|group| group.ack_timeout = timeout)
    }

    /// No more records are handed over while this many [`Ack`](crate::Ack)s are unfinished or wait behind one
    /// that is; 100,000 by default.
    pub fn max_unacknowledged(self, count: usize) -> Self {
        self.with_group(|group| group.max_unacknowledged = count)
    }

    /// Keeps the offsets in ZooKeeper, Consul or a store of your own, in place of Kafka.
    pub fn offset_store(self, store: impl OffsetStore) -> Self {
        self.with_group(|group| group.store = Some(Arc::new(store)))
    }

    /// Reads a partition only while it holds that partition's lock, and hands no record over once the lock
    /// may have ended. With `assign` or `assign_all` in place of `subscribe`, the consumer takes each of
    /// those partitions when its lock is free, and tells by [`Assigned`](crate::ConsumerEvent::Assigned).
    pub fn locks(self, locks: impl Locks) -> Self {
        self.with_group(|group| group.locks = Some(Arc::new(locks)))
    }

    /// Makes a member of the group. It is given once the topics are known to exist, and gets its
    /// partitions later.
    pub fn subscribe(self, topics: impl IntoIterator<Item = impl AsRef<str>>) -> Pending<Consumer> {
        self.build_and(|shared, then| shared.subscribe(Subscription::of_names(topics), then))
    }

    /// See [`Consumer::subscribe_pattern`].
    pub fn subscribe_pattern(self, pattern: &str) -> Pending<Consumer> {
        self.build_and(|shared, then| shared.subscribe(Subscription::of_pattern(pattern), then))
    }

    fn with_group(mut self, change: impl FnOnce(&mut GroupSettings)) -> Self {
        change(&mut self.group);
        self.has_group = true;
        self
    }
}
