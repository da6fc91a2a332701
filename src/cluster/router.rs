//! The one router: takes each part of a call to the broker that can serve it, and retries what may
//! be retried until the deadline.
//!
//! ```text
//! a part:  Unsent ──▶ Sent ──▶ Done
//!             ▲────────┘ retriable error, after a backoff
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Cluster, Coordinated, Metadata, RETRY, Watch};
use crate::base::{
    Address, Alarm, Backoff, Branch, Error, ErrorCode, Instant, Mailbox, Pending, Reply, TopicPartition,
    pending,
};
use crate::conn::{Answer, Purpose, Route, Terms};
use crate::wire::Request;

const KEPT_COORDINATORS: usize = 1000;

/// Who can serve a part of a call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Any,
    At(Address),
    Controller,
    Leader(TopicPartition),
    Coordinator(Coordinated),
}

/// A request in one or more parts, each with its own target and its own result.
pub(crate) trait Call: Send + 'static {
    type Request: Request;
    type Output: Send;

    /// One for each part.
    fn targets(&self) -> Vec<Target>;

    /// The request for some of the parts, which come in the order of their targets.
    fn request(&self, parts: &[usize], metadata: &Metadata) -> Self::Request;

    /// The results of those parts, in their order.
    fn answer(
        &self,
        parts: &[usize],
        response: <Self::Request as Request>::Response,
    ) -> Vec<Result<Self::Output, Error>>;

    fn purpose(&self) -> Purpose {
        Purpose::Control
    }

    fn terms(&self, _: &Metadata) -> Terms {
        Terms::default()
    }

    fn backoff(&self) -> Backoff {
        RETRY
    }

    /// False for a request that must not arrive twice.
    fn may_repeat(&self) -> bool {
        true
    }
}

/// Matches what a response says of partitions to the partitions that were asked about.
pub(crate) fn by_partition<'a, T, U>(
    asked: impl Iterator<Item = &'a TopicPartition>,
    answered: impl Iterator<Item = ((&'a str, i32), T)>,
    result: impl Fn(&TopicPartition, T) -> Result<U, Error>,
) -> Vec<Result<U, Error>> {
    let mut answered: BTreeMap<_, _> = answered.collect();
    let results = asked.map(|partition| {
        let answer = answered.remove(&(&*partition.topic, partition.partition));
        result(partition, answer.ok_or_else(|| Error::unanswered(partition))?)
    });
    results.collect()
}

/// One for each part.
type Results<C> = Vec<Result<<C as Call>::Output, Error>>;

/// Something that the router gives a turn until it says that it is done.
type Task = Box<dyn FnMut(&mut Cluster, &mut Router, &mut Alarm) -> bool + Send>;

/// Work that a handle posts, to be begun in the engine's next turn.
pub(crate) type Letter = Box<dyn FnOnce(&mut Cluster, &mut Router) + Send>;

impl Mailbox<Letter> {
    /// Has the engine begin a task, which ends by its reply.
    pub fn start<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Cluster, &mut Router, Reply<T>) + Send + 'static,
    ) -> Pending<T> {
        let (reply, result) = pending();
        self.post(Box::new(|cluster, router| task(cluster, router, reply)));
        result
    }
}

#[derive(Default)]
pub(crate) struct Router {
    tasks: Vec<Task>,
}

impl Router {
    /// Gives `task` a turn until it returns true.
    pub fn spawn(
        &mut self,
        task: impl FnMut(&mut Cluster, &mut Router, &mut Alarm) -> bool + Send + 'static,
    ) {
        self.tasks.push(Box::new(task));
    }

    /// Calls `poll` on each turn, with the time when it was first called, until it has a result for `then`.
    pub fn wait<T>(
        &mut self,
        mut poll: impl FnMut(&mut Cluster, Instant, &mut Alarm) -> Option<T> + Send + 'static,
        then: impl FnOnce(T, &mut Cluster, &mut Router) + Send + 'static,
    ) {
        let (mut since, mut then) = (None, Some(then));
        self.spawn(move |cluster, router, alarm| {
            let Some(result) = poll(cluster, *since.get_or_insert(alarm.now), alarm) else { return false };
            then.take().into_iter().zip([result]).for_each(|(then, result)| then(result, cluster, router));
            true
        });
    }

    /// Starts a call. `then` gets the result of each part, and may start more.
    pub fn call<C: Call>(
        &mut self,
        call: C,
        then: impl FnOnce(Results<C>, &mut Cluster, &mut Router) + Send + 'static,
    ) {
        let mut running = Running::new(call);
        self.wait(move |cluster, since, alarm| running.step(cluster, since, alarm), then);
    }

    /// Starts a call that changes nothing, and so is given up if its result is dropped.
    pub fn ask<C: Call, T: Send + 'static>(
        &mut self,
        call: C,
        read: fn(Results<C>) -> Result<T, Error>,
    ) -> Pending<T> {
        let ((reply, result), mut running) = (pending(), Running::new(call));
        let mut reply: Option<Reply<T>> = Some(reply);
        let poll = move |cluster: &mut Cluster, since, alarm: &mut Alarm| {
            if !reply.as_ref()?.is_abandoned() {
                let results = running.step(cluster, since, alarm)?;
                reply.take()?.send(read(results));
            }
            Some(())
        };
        self.wait(poll, |(), _, _| ());
        result
    }

    /// As [`ask`](Self::ask), for a call that has one part.
    pub fn ask_one<C: Call>(&mut self, call: C) -> Pending<C::Output> {
        self.ask(call, only)
    }

    /// Starts a call that has one part.
    pub fn call_one<C: Call>(
        &mut self,
        call: C,
        then: impl FnOnce(Result<C::Output, Error>, &mut Cluster, &mut Router) + Send + 'static,
    ) {
        self.call(call, |results, cluster, router| then(only(results), cluster, router));
    }

    /// Calls `then` once the cluster has answered, or cannot be reached.
    pub fn when_connected(
        &mut self,
        then: impl FnOnce(Result<(), Error>, &mut Cluster, &mut Router) + Send + 'static,
    ) {
        self.wait(Cluster::find_cluster, then);
    }

    /// Gives `then` the number of partitions that a topic has.
    pub fn count_partitions(
        &mut self,
        topic: Arc<str>,
        then: impl FnOnce(Result<usize, Error>, &mut Cluster, &mut Router) + Send + 'static,
    ) {
        let mut watch = None;
        let poll = move |cluster: &mut Cluster, since, alarm: &mut Alarm| {
            let watch = watch.get_or_insert_with(|| cluster.metadata.watch(&topic));
            Some(cluster.find_topic(watch, 0, since, alarm)?.map(|view| view.leaders.len()))
        };
        self.wait(poll, then);
    }

    /// Returns whether any task ended.
    pub fn step(&mut self, cluster: &mut Cluster, alarm: &mut Alarm) -> bool {
        if self.is_idle() {
            return false;
        }
        let mut tasks = std::mem::take(&mut self.tasks);
        let before = tasks.len();
        tasks.retain_mut(|task| !task(cluster, self, alarm));
        let ended = tasks.len() < before;
        tasks.append(&mut self.tasks);
        self.tasks = tasks;
        ended
    }

    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty()
    }
}

fn only<T>(mut results: Vec<Result<T, Error>>) -> Result<T, Error> {
    results.pop().unwrap_or(Err(Error::Closed))
}

struct Running<C: Call> {
    call: C,
    parts: Vec<Part<C::Output>>,
    watches: BTreeMap<Arc<str>, Watch>,
    searches: BTreeMap<Coordinated, Search>,
    sent: Vec<Sent<C::Request>>,
    failures: u32,
    retry_at: Instant,
    /// When it last had to wait for the cluster or a topic to be found.
    waited_at: Instant,
}

/// A search for a coordinator, and when it began.
type Search = (Box<Running<Coordinated>>, Instant);

struct Part<T> {
    target: Target,
    state: State<T>,
    /// What last stood in its way.
    obstacle: Option<Error>,
}

enum State<T> {
    Unsent,
    Sent,
    Done(Result<T, Error>),
}

struct Sent<R: Request> {
    parts: Vec<usize>,
    address: Address,
    answer: Pending<Answer<R::Response>>,
}

impl<C: Call> Running<C> {
    fn new(call: C) -> Self {
        let parts = call
            .targets()
            .into_iter()
            .map(|target| Part { target, state: State::Unsent, obstacle: None })
            .collect();
        let (watches, searches, sent, retry_at, waited_at) = Default::default();
        Self { call, parts, watches, searches, sent, failures: 0, retry_at, waited_at }
    }

    fn step(&mut self, cluster: &mut Cluster, since: Instant, alarm: &mut Alarm) -> Option<Results<C>> {
        self.take_answers(cluster, alarm.now);
        if alarm.passed(self.retry_at) {
            self.send(cluster, since, alarm);
        }
        // The waits for the cluster and for topics have deadlines of their own, and come on top.
        let is_missing = |watch| cluster.metadata.view(watch).is_none();
        let waits = (cluster.metadata.known_since.is_none() || self.watches.values().any(is_missing))
            && self.parts.iter().any(|part| matches!(part.state, State::Unsent));
        self.waited_at = if waits { alarm.now } else { self.waited_at.max(since) };
        let timeout =
            cluster.settings.operation_timeout.saturating_add(self.call.terms(&cluster.metadata).wait);
        let expired = !waits && alarm.passed(self.waited_at + timeout);
        if !expired && !self.parts.iter().all(|part| matches!(part.state, State::Done(_))) {
            return None;
        }
        if self.parts.iter().any(|part| !matches!(part.state, State::Done(_))) {
            cluster.surroundings.reached(Branch::CallTimedOut);
        }
        for sent in &self.sent {
            cluster.coordinators.retain(|_, address| *address != sent.address);
            let silence =
                Error::waiting(format_args!("{} to answer a {:?} request", sent.address, C::Request::API));
            sent.parts
                .iter()
                .for_each(|part| _ = self.parts[*part].obstacle.get_or_insert_with(|| silence.clone()));
        }
        let results = self.parts.drain(..).map(|part| match (part.state, part.obstacle, part.target) {
            (State::Done(result), ..) => result,
            (_, Some(obstacle), _) => Err(Error::timed_out(timeout, obstacle)),
            (_, None, Target::Coordinator(key)) => {
                Err(Error::timed_out(timeout, Error::waiting(format_args!("the coordinator of {key}"))))
            }
            (_, None, Target::Leader(partition)) => {
                Err(Error::timed_out(timeout, cluster.why_no_leader(&partition)))
            }
            _ => Err(Error::timed_out(timeout, cluster.why_no_metadata())),
        });
        Some(results.collect())
    }

    fn take_answers(&mut self, cluster: &mut Cluster, now: Instant) {
        let mut retrying = false;
        self.sent.retain_mut(|sent| {
            let results = match sent.answer.try_take() {
                None => return true,
                Some(Ok(answer)) => self.call.answer(&sent.parts, answer.body),
                Some(Err(error)) => sent.parts.iter().map(|_| Err(error.clone())).collect(),
            };
            for (index, result) in sent.parts.iter().zip(results) {
                let part = &mut self.parts[*index];
                match result {
                    Err(error) if error.is_retriable() && self.call.may_repeat() => {
                        tracing::debug!(request = ?C::Request::API, broker = %sent.address, %error, "a request will be retried");
                        cluster.note(&error);
                        if let Target::Coordinator(key) = &part.target
                            && error.code() != Some(ErrorCode::CONCURRENT_TRANSACTIONS)
                        {
                            cluster.coordinators.remove(key);
                        }
                        (part.state, part.obstacle, retrying) = (State::Unsent, Some(error), true);
                    }
                    result => part.state = State::Done(result),
                }
            }
            false
        });
        if retrying {
            cluster.surroundings.reached(Branch::CallRetried);
            self.failures += 1;
            self.retry_at = now + self.call.backoff().wait(self.failures, &mut cluster.rng);
        }
    }

    fn send(&mut self, cluster: &mut Cluster, since: Instant, alarm: &mut Alarm) {
        let mut groups: BTreeMap<Address, BTreeMap<&Target, usize>> = BTreeMap::new();
        let mut failed = Vec::new();
        // A request may name a partition once, so parts with one target go one after another.
        let mut taken = BTreeSet::new();
        for (index, part) in
            self.parts.iter().enumerate().filter(|(_, part)| !matches!(part.state, State::Done(_)))
        {
            if !taken.insert(&part.target) || matches!(part.state, State::Sent) {
                continue;
            }
            match locate(&part.target, (&mut self.watches, &mut self.searches), cluster, since, alarm) {
                Some(Ok(address)) => {
                    _ = groups.entry(address).or_default().entry(&part.target).or_insert(index)
                }
                Some(Err(error)) => {
                    taken.remove(&part.target);
                    failed.push((index, error));
                }
                None => {}
            }
        }
        let groups: Vec<(_, Vec<_>)> =
            groups.into_iter().map(|(address, parts)| (address, parts.into_values().collect())).collect();
        for (index, error) in failed {
            self.parts[index].state = State::Done(Err(error));
        }
        for (address, parts) in groups {
            parts.iter().for_each(|part| self.parts[*part].state = State::Sent);
            let route = Route { address: address.clone(), purpose: self.call.purpose() };
            let (request, terms) =
                (self.call.request(&parts, &cluster.metadata), self.call.terms(&cluster.metadata));
            self.sent.push(Sent { parts, address, answer: cluster.connections.send(route, request, terms) });
        }
    }
}

fn locate(
    target: &Target,
    (watches, searches): (&mut BTreeMap<Arc<str>, Watch>, &mut BTreeMap<Coordinated, Search>),
    cluster: &mut Cluster,
    since: Instant,
    alarm: &mut Alarm,
) -> Option<Result<Address, Error>> {
    if let Target::Leader(TopicPartition { topic, partition }) = target {
        let watch = watches.entry(topic.clone()).or_insert_with(|| cluster.metadata.watch(topic));
        if let Err(error) = cluster.find_topic(watch, *partition, since, alarm)? {
            return Some(Err(error));
        }
    } else if let Err(error) = cluster.find_cluster(since, alarm)? {
        return Some(Err(error));
    }
    let address_of = |node| cluster.metadata.address(node).cloned();
    let address = match target {
        Target::Any => cluster.any_broker(),
        Target::At(address) => Some(address.clone()),
        Target::Coordinator(key) if cluster.coordinators.contains_key(key) => {
            cluster.coordinators.get(key).cloned()
        }
        Target::Coordinator(key) => {
            let (search, since) = searches
                .entry(key.clone())
                .or_insert_with(|| (Box::new(Running::new(key.clone())), alarm.now));
            let found = only(search.step(cluster, *since, alarm)?);
            searches.remove(key);
            if cluster.coordinators.len() >= KEPT_COORDINATORS {
                cluster.coordinators.clear();
            }
            cluster.coordinators.extend(found.clone().map(|address| (key.clone(), address)));
            return Some(found);
        }
        Target::Controller => cluster.metadata.controller.and_then(address_of),
        Target::Leader(partition) => cluster.metadata.leader(partition).node.and_then(address_of),
    };
    if address.is_none() {
        cluster.need_metadata();
    }
    address.map(Ok)
}
