//! The lock between a consumer's handles and its fetcher, and what the handles ask for through it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use super::settings::Settings;
use super::shelf::{Mode, Shelf, Slot};
use super::{Lag, Start};
use crate::base::{
    Error, Pending, Reply, Surroundings, TopicPartition, WaitList, check_topic_name, lock, pending,
};
use crate::group::{Committed, Subscription};

/// Where the count of alerts starts if there is a deadline to check, so that others pay nothing for that.
const HAS_LOCKS: u64 = 1 << 63;

pub(crate) struct Shared {
    pub(super) settings: Settings,
    pub(super) surroundings: Surroundings,
    shelf: Mutex<Shelf>,
    /// Goes up when a loop that is in the middle of a chunk should look up: every second, and when a
    /// partition is taken away.
    alerts: AtomicU64,
}

pub(super) enum Request {
    /// Answer when these partitions have their positions.
    Locate {
        slots: Vec<Slot>,
        then: Then,
    },
    Follow {
        topic: Arc<str>,
        start: Start,
        resumes: bool,
        then: Then,
    },
    Lag(Reply<Vec<Lag>>),
    Group(GroupRequest),
    Close(Then),
}

pub(super) enum GroupRequest {
    Subscribe(Subscription, Then),
    Unsubscribe(Then),
    Commit(Reply<()>),
    Committed(Vec<TopicPartition>, Reply<Vec<Option<Committed>>>),
}

/// A reply whose value is ready, and waits only to hear whether all went well.
pub(super) struct Then(Box<dyn Conclusion>);

trait Conclusion: Send {
    fn send(self: Box<Self>, result: Result<(), Error>);
    fn is_abandoned(&self) -> bool;
}

impl<T: Send> Conclusion for (Reply<T>, T) {
    fn send(self: Box<Self>, result: Result<(), Error>) {
        let (reply, value) = *self;
        reply.send(result.map(|()| value));
    }

    fn is_abandoned(&self) -> bool {
        self.0.is_abandoned()
    }
}

impl Then {
    pub fn new<T: Send + 'static>(reply: Reply<T>, value: T) -> Self {
        Self(Box::new((reply, value)))
    }

    pub fn send(self, result: Result<(), Error>) {
        self.0.send(result);
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.is_abandoned()
    }
}

impl Shared {
    pub(super) fn new(settings: Settings, surroundings: Surroundings) -> Arc<Self> {
        let shelf = Shelf::new(surroundings.host.seed(), settings.group.as_deref());
        let alerts = if shelf.has_locks { HAS_LOCKS } else { 0 };
        Arc::new(Self { settings, surroundings, shelf: Mutex::new(shelf), alerts: alerts.into() })
    }

    /// Every hand-over of records goes through here, so none comes after the locks' deadline.
    pub(super) fn shelf(&self) -> MutexGuard<'_, Shelf> {
        let mut shelf = lock(&self.shelf);
        if shelf.deadline.take_if(|deadline| *deadline <= self.surroundings.host.uptime()).is_some() {
            shelf.lapse();
            self.alert();
        }
        shelf
    }

    #[inline]
    pub(crate) fn alerts(&self) -> u64 {
        let alerts = self.alerts.load(Relaxed);
        if alerts < HAS_LOCKS { alerts } else { self.alerts_by_now() }
    }

    #[cold]
    fn alerts_by_now(&self) -> u64 {
        drop(self.shelf());
        self.alerts.load(Relaxed)
    }

    pub(crate) fn alert(&self) {
        self.alerts.fetch_add(1, Relaxed);
    }

    /// Changes the shelf from a handle's side, and wakes the fetcher if that concerns it.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> T {
        let (result, concerns_fetcher) = self.supply(|shelf| (change(shelf), shelf.concerns_fetcher()));
        if concerns_fetcher {
            self.surroundings.signal.raise();
        }
        result
    }

    /// Changes the shelf from the fetcher's side, and wakes the handles that there is something for.
    pub(super) fn supply<T>(&self, change: impl FnOnce(&mut Shelf) -> T) -> T {
        let mut shelf = self.shelf();
        let result = change(&mut shelf);
        shelf.tidy();
        let streams = std::mem::take(&mut shelf.to_wake);
        if !shelf.waiters.is_empty() && shelf.has_news() {
            WaitList::wake(shelf, |shelf| &mut shelf.waiters);
        } else {
            drop(shelf);
        }
        streams.into_iter().for_each(Waker::wake);
        result
    }

    /// Makes a request of the fetcher, unless `check` fails or the consumer has ended.
    fn submit<A, T>(
        &self,
        answer: A,
        check: impl FnOnce(&mut Shelf) -> Result<T, Error>,
        request: impl FnOnce(T, A) -> Request,
    ) -> Option<(A, Error)> {
        self.change(|shelf| {
            let ended = shelf.ended.clone().map(|ended| ended.err().unwrap_or(Error::Closed));
            match ended.map_or_else(|| check(shelf), Err) {
                Ok(checked) => shelf.requests.push(request(checked, answer)),
                Err(error) => return Some((answer, error)),
            }
            None
        })
    }

    pub(super) fn ask<T>(
        &self,
        then: Then,
        check: impl FnOnce(&mut Shelf) -> Result<T, Error>,
        request: impl FnOnce(T, Then) -> Request,
    ) {
        self.submit(then, check, request).into_iter().for_each(|(then, error)| then.send(Err(error)));
    }

    pub(super) fn ask_for<R>(
        &self,
        check: impl FnOnce(&mut Shelf) -> Result<(), Error>,
        request: impl FnOnce(Reply<R>) -> Request,
    ) -> Pending<R> {
        let (reply, result) = pending();
        let refused = self.submit(reply, check, |(), reply| request(reply));
        refused.into_iter().for_each(|(reply, error)| reply.send(Err(error)));
        result
    }

    pub(super) fn begin(&self, begin: impl FnOnce(&Self, Then)) -> Pending<()> {
        let (reply, done) = pending();
        begin(self, Then::new(reply, ()));
        done
    }

    /// With `resumes`, a committed offset comes before the start that is given.
    pub(super) fn assign(&self, partitions: Vec<TopicPartition>, start: Start, resumes: bool, then: Then) {
        let assign = |shelf: &mut Shelf| {
            shelf.check_unsubscribed()?;
            start.check()?;
            partitions.iter().try_for_each(check_partition)?;
            Ok(partitions.into_iter().map(|partition| shelf.assign(partition, start, resumes)).collect())
        };
        self.ask(then, assign, |slots, then| Request::Locate { slots, then });
    }

    pub(super) fn assign_all(&self, topic: &str, start: Start, resumes: bool, then: Then) {
        let check =
            |shelf: &mut Shelf| shelf.check_unsubscribed().and(check_topic_name(topic)).and(start.check());
        self.ask(then, check, |(), then| Request::Follow { topic: topic.into(), start, resumes, then });
    }

    /// A partition that is being revoked is left where it is.
    pub(super) fn seek(&self, find: impl FnOnce(&Shelf) -> Result<Slot, Error>, to: Start) -> Pending<()> {
        let seek = |shelf: &mut Shelf| {
            let slot = to.check().and_then(|()| find(shelf))?;
            Ok(Vec::from_iter((shelf.cursors[slot].mode != Mode::Revoking).then(|| shelf.seek(slot, to))))
        };
        self.begin(|shared, then| shared.ask(then, seek, |slots, then| Request::Locate { slots, then }))
    }

    pub(super) fn subscribe(&self, subscription: Result<Subscription, Error>, then: Then) {
        let check = |shelf: &mut Shelf| {
            self.check_group()?;
            let is_free = shelf.subscription.as_ref().map_or(!shelf.is_by_hand, |it| !it.is_by_hand());
            Error::require(is_free, "subscription", "this consumer has had partitions assigned by hand")?;
            subscription.inspect(|new| shelf.subscription = Some(new.clone()))
        };
        self.ask(then, check, |new, then| Request::Group(GroupRequest::Subscribe(new, then)));
    }

    pub(super) fn check_group(&self) -> Result<(), Error> {
        Error::require(
            self.settings.group.is_some(),
            "group",
            "this consumer has none; name it with ConsumerBuilder::group",
        )
    }

    pub(super) fn close(&self) -> Pending<()> {
        if self.shelf().ended.is_some() {
            return Pending::ready(Ok(()));
        }
        let end = |shelf: &mut Shelf| {
            shelf.end(Ok(()));
            Ok(())
        };
        let closed = self.begin(|shared, then| shared.ask(then, end, |(), then| Request::Close(then)));
        self.alert();
        closed
    }
}

pub(crate) fn check_partition(partition: &TopicPartition) -> Result<(), Error> {
    check_topic_name(&partition.topic)?;
    Error::require(partition.partition >= 0, "partition", "partitions are numbered from 0")
}
