//! Admin calls as steps that follow one another. The router carries out each request, with its retries.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::each::each;
use super::{Each, describe_topic};
use crate::base::{Error, Reply, TopicPartition};
use crate::cluster::{Call, Cluster, Metadata, Router, Target};
use crate::conn::{Purpose, Terms};
use crate::fetch::check_partition;
use crate::wire::Request;

type Then<T> = Box<dyn FnOnce(Result<T, Error>, &mut Cluster, &mut Router) + Send>;
type Begin<T> = Box<dyn FnOnce(Then<T>, &mut Cluster, &mut Router) + Send>;

/// Work that has not begun, and will give a `T`.
#[must_use]
pub(crate) struct Operation<T>(Begin<T>);

impl<T: Send + 'static> Operation<T> {
    pub(super) fn new(begin: impl FnOnce(Then<T>, &mut Cluster, &mut Router) + Send + 'static) -> Self {
        Self(Box::new(begin))
    }

    pub(super) fn ready(result: Result<T, Error>) -> Self {
        Self::new(|then, cluster, router| then(result, cluster, router))
    }

    /// One that depends on what is known of the cluster, once that has answered.
    pub(super) fn with(make: impl FnOnce(&mut Cluster) -> Self + Send + 'static) -> Self {
        Operation::new(|then, _, router| router.when_connected(then))
            .then(|connected, cluster| connected.map_or_else(Self::failed, |()| make(cluster)))
    }

    pub(super) fn failed(error: Error) -> Self {
        Self::ready(Err(error))
    }

    /// Fails without beginning, if its arguments have not passed a check.
    pub(super) fn checked(self, check: Result<(), Error>) -> Self {
        check.map_or_else(Self::failed, |()| self)
    }

    /// To look for a partition's leader creates its topic, in a client that is set to. There, a missing one fails first.
    pub(super) fn creating_none<'a>(self, partitions: impl IntoIterator<Item = &'a TopicPartition>) -> Self {
        let topics = BTreeSet::from_iter(partitions.into_iter().map(|it| it.topic.clone()));
        Operation::ready(Ok(())).then(|_, cluster| {
            let doubtful = topics.into_iter().filter(|_| cluster.settings.auto_create_topics);
            each(doubtful.map(|name| ((), describe_topic(&name)))).try_map(Each::all).and_then(|_| self)
        })
    }

    pub(super) fn call(call: impl Call<Output = T>) -> Self {
        Self::new(|then, _, router| router.call_one(call, then))
    }

    pub(super) fn start(self, reply: Reply<T>, cluster: &mut Cluster, router: &mut Router) {
        (self.0)(Box::new(|result, _, _| reply.send(result)), cluster, router);
    }

    pub(super) fn then<U: Send + 'static>(
        self,
        next: impl FnOnce(Result<T, Error>, &mut Cluster) -> Operation<U> + Send + 'static,
    ) -> Operation<U> {
        Operation::new(|then, cluster, router| {
            let go_on: Then<T> =
                Box::new(|result, cluster, router| (next(result, cluster).0)(then, cluster, router));
            (self.0)(go_on, cluster, router);
        })
    }

    pub(super) fn and_then<U: Send + 'static>(
        self,
        next: impl FnOnce(T) -> Operation<U> + Send + 'static,
    ) -> Operation<U> {
        self.then(|result, _| result.map_or_else(Operation::failed, next))
    }

    pub(super) fn try_map<U: Send + 'static>(
        self,
        change: impl FnOnce(T) -> Result<U, Error> + Send + 'static,
    ) -> Operation<U> {
        self.and_then(|value| Operation::ready(change(value)))
    }

    pub(super) fn map<U: Send + 'static>(self, change: impl FnOnce(T) -> U + Send + 'static) -> Operation<U> {
        self.try_map(|value| Ok(change(value)))
    }
}

/// One request. It is sent again if `read` gives an error that is retriable.
pub(super) fn ask<R: Request, T: Send + 'static>(
    target: Target,
    request: R,
    read: impl Fn(R::Response) -> Result<T, Error> + Send + 'static,
) -> Operation<T> {
    ask_within(target, 0..=i16::MAX, request, read)
}

/// As [`ask`], in one of `versions`.
pub(super) fn ask_within<R: Request, T: Send + 'static>(
    target: Target,
    versions: RangeInclusive<i16>,
    request: R,
    read: impl Fn(R::Response) -> Result<T, Error> + Send + 'static,
) -> Operation<T> {
    let terms = Terms { oldest: *versions.start(), newest: *versions.end(), ..Terms::default() };
    Operation::call(Ask { terms, ..Ask::one(target, request, read) })
}

/// As [`ask`], with no retry.
pub(super) fn ask_once<R: Request, T: Send + 'static>(
    target: Target,
    request: R,
    read: impl Fn(R::Response) -> Result<T, Error> + Send + 'static,
) -> Operation<T> {
    Operation::call(Ask { may_repeat: false, ..Ask::one(target, request, read) })
}

/// Asks each partition's leader, with one request for each of them.
pub(super) fn ask_leaders<R: Request, V: Clone + Send + 'static, T: Send + 'static>(
    items: BTreeMap<TopicPartition, V>,
    request: impl Fn(Vec<(TopicPartition, V)>) -> R + Send + 'static,
    read: impl Fn(&[TopicPartition], R::Response) -> Vec<Result<T, Error>> + Send + 'static,
) -> Operation<Each<TopicPartition, T>> {
    let (partitions, items) = (Vec::from_iter(items.keys().cloned()), Vec::from_iter(items));
    let names = partitions.clone();
    let call = Ask {
        targets: partitions.iter().cloned().map(Target::Leader).collect(),
        terms: Terms::default(),
        may_repeat: true,
        request: Box::new(move |parts| request(parts.iter().map(|part| items[*part].clone()).collect())),
        read: Box::new(move |parts, response| {
            read(&Vec::from_iter(parts.iter().map(|part| names[*part].clone())), response)
        }),
    };
    call_parts(partitions, call)
}

/// A call that has a part for each of `partitions`.
pub(super) fn call_parts<C: Call<Output: 'static>>(
    partitions: Vec<TopicPartition>,
    call: C,
) -> Operation<Each<TopicPartition, C::Output>> {
    let check = check_partitions(&partitions);
    let operation = Operation::new(|then, _, router| {
        router.call(call, |results, cluster, router| {
            then(Ok(partitions.into_iter().zip(results).collect()), cluster, router)
        })
    });
    operation.checked(check)
}

pub(super) fn check_partitions<'a>(
    partitions: impl IntoIterator<Item = &'a TopicPartition>,
) -> Result<(), Error> {
    partitions.into_iter().try_for_each(check_partition)
}

/// In order, and each once.
pub(super) fn sorted<V>(
    items: impl IntoIterator<Item = (impl Into<TopicPartition>, V)>,
) -> BTreeMap<TopicPartition, V> {
    items.into_iter().map(|(partition, value)| (partition.into(), value)).collect()
}

pub(super) fn sorted_names(
    partitions: impl IntoIterator<Item = impl Into<TopicPartition>>,
) -> Vec<TopicPartition> {
    sorted(partitions.into_iter().map(|partition| (partition, ()))).into_keys().collect()
}

type Build<R> = dyn Fn(&[usize]) -> R + Send;
type Read<R, T> = dyn Fn(&[usize], <R as Request>::Response) -> Vec<Result<T, Error>> + Send;

struct Ask<R: Request, T> {
    targets: Vec<Target>,
    terms: Terms,
    may_repeat: bool,
    request: Box<Build<R>>,
    read: Box<Read<R, T>>,
}

impl<R: Request, T> Ask<R, T> {
    fn one(
        target: Target,
        request: R,
        read: impl Fn(R::Response) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        Self {
            targets: vec![target],
            terms: Terms::default(),
            may_repeat: true,
            request: Box::new(move |_| request.clone()),
            read: Box::new(move |_, response| vec![read(response)]),
        }
    }
}

impl<R: Request, T: Send + 'static> Call for Ask<R, T> {
    type Request = R;
    type Output = T;

    fn targets(&self) -> Vec<Target> {
        self.targets.clone()
    }

    fn request(&self, parts: &[usize], _: &Metadata) -> R {
        (self.request)(parts)
    }

    fn answer(&self, parts: &[usize], response: R::Response) -> Vec<Result<T, Error>> {
        (self.read)(parts, response)
    }

    fn purpose(&self) -> Purpose {
        Purpose::Admin
    }

    fn terms(&self, _: &Metadata) -> Terms {
        self.terms
    }

    fn may_repeat(&self) -> bool {
        self.may_repeat
    }
}
