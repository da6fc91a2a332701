//! What a member subscribes to, and the topics that it and its group could be given.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use regex_lite::Regex;

use super::Turn;
use super::assignor::Racks;
use super::inquiry::Inquiry;
use crate::base::{Backoff, Error, ErrorCode, Instant, TopicPartition, Uuid, check_topic_name};
use crate::cluster::{Call, Metadata, Target, metadata_request};
use crate::wire::metadata::{MetadataRequest, MetadataResponse};

/// Between questions while a topic is missing, which may be for good.
const SEARCH: Backoff = Backoff { first: Duration::from_millis(50), longest: Duration::from_secs(5) };

/// Metadata that is no older than this is good to assign by.
const RECENT: Duration = Duration::from_millis(100);

/// The topics that a consumer asks its group for.
#[derive(Clone, Debug)]
pub struct Subscription {
    names: BTreeSet<Arc<str>>,
    pattern: Option<(String, Regex)>,
    /// For a consumer that takes partitions by their locks alone: which, or all if there are none.
    by_hand: Option<BTreeSet<TopicPartition>>,
}

impl Subscription {
    /// The topics that it names. There are none if it is a pattern.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    /// The pattern, if it is one.
    pub fn pattern(&self) -> Option<&str> {
        self.pattern.as_ref().map(|(text, _)| &**text)
    }

    pub(crate) fn of_names(topics: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let names: BTreeSet<Arc<str>> = topics.into_iter().map(|name| name.as_ref().into()).collect();
        Error::require(!names.is_empty(), "subscription", "it names no topic")?;
        names.iter().try_for_each(|name| check_topic_name(name))?;
        Ok(Self { names, pattern: None, by_hand: None })
    }

    /// Takes these partitions of its topics, or all if there are none, with no group to assign them.
    pub(crate) fn by_hand(self, partitions: impl IntoIterator<Item = TopicPartition>) -> Self {
        Self { by_hand: Some(partitions.into_iter().collect()), ..self }
    }

    pub(crate) fn is_by_hand(&self) -> bool {
        self.by_hand.is_some()
    }

    /// The highest partition that a topic must have.
    pub(crate) fn highest(&self, topic: &str) -> i32 {
        let named = self.by_hand.iter().flatten().filter(|it| *it.topic == *topic);
        named.map(|it| it.partition).max().unwrap_or(0)
    }

    pub(crate) fn of_pattern(pattern: &str) -> Result<Self, Error> {
        // It is tried alone first, so that a stray bracket cannot close the anchors' group.
        let whole = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
        let whole = whole.map_err(|error| Error::setting("pattern", format!("{pattern:?}: {error}")))?;
        Ok(Self { names: BTreeSet::new(), pattern: Some((pattern.into(), whole)), by_hand: None })
    }
}

pub(super) struct Entry {
    pub id: Uuid,
    pub partitions: Vec<Racks>,
    matches: bool,
    missing_since: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Catalog {
    pub topics: BTreeMap<Arc<str>, Entry>,
    /// The names, or the topics that match. It is `None` until those are known.
    pub subscribed: Option<BTreeSet<Arc<str>>>,
    /// Goes up whenever either may have changed.
    pub version: u64,
    /// Whether the last answer was asked for after the last [`refresh`](Self::refresh).
    pub is_fresh: bool,
    /// Set while the member waits for a topic that it knows only by id.
    pub lacks_one: bool,
    subscription: Option<Subscription>,
    /// What the group's other members subscribe to, while we lead it.
    others: BTreeSet<Arc<str>>,
    asking: Inquiry<MetadataResponse>,
    answered_at: Instant,
    /// When to ask again if something is missing, and how often it has been.
    search: (Instant, u32),
    is_complete: bool,
}

impl Catalog {
    pub fn subscribe(&mut self, subscription: Subscription) {
        let known = self.subscribed.take().filter(|_| subscription.pattern.is_some());
        self.subscribed = known.or(subscription.pattern.is_none().then(|| subscription.names.clone()));
        self.subscription = Some(subscription);
        self.version += 1;
        self.refresh();
    }

    /// The partitions of a subscription by hand.
    pub fn chosen(&self) -> Vec<TopicPartition> {
        let all = self.topics.iter().flat_map(|(name, entry)| {
            (0..entry.partitions.len() as i32).map(|index| TopicPartition::new(name.clone(), index))
        });
        match self.subscription.as_ref().and_then(|it| it.by_hand.as_ref()) {
            Some(named) if !named.is_empty() => named.iter().cloned().collect(),
            _ => all.collect(),
        }
    }

    pub fn set_others(&mut self, others: BTreeSet<Arc<str>>) {
        let is_ours = |name| self.subscribed.as_ref().is_some_and(|names| names.contains(name));
        if !others.difference(&self.others).all(is_ours) {
            self.refresh();
        }
        self.others = others;
    }

    /// Asks again, unless the last answer is recent or another is on its way.
    pub fn keep_recent(&mut self, turn: &mut Turn<'_>) {
        if self.is_fresh && turn.alarm.now >= self.answered_at + RECENT {
            self.refresh();
        }
        turn.cluster.turn_again();
    }

    pub fn refresh(&mut self) {
        (self.asking, self.is_fresh, self.search.1) = Default::default();
    }

    pub fn step(&mut self, turn: &mut Turn<'_>) -> Result<(), Error> {
        let Some(subscription) = &self.subscription else { return Ok(()) };
        if self.is_fresh
            && !turn.alarm.passed(self.answered_at + turn.cluster.settings.metadata_max_age)
            && (self.is_complete && !self.lacks_one || !turn.alarm.passed(self.search.0))
        {
            return Ok(());
        }
        let names = || {
            subscription.pattern.is_none().then(|| subscription.names.union(&self.others).cloned().collect())
        };
        let Some(response) = self.asking.poll(|| Topics(names()), turn) else { return Ok(()) };
        let now = turn.alarm.now;
        let response = response.inspect_err(|_| self.subscription = None)?;
        self.apply(&response, now, turn.cluster.settings.wait_for_topics);
        let searches = if self.is_complete && !self.lacks_one { 0 } else { self.search.1.saturating_add(1) };
        self.search = (now + SEARCH.wait(searches, &mut turn.cluster.rng), searches);
        (self.is_fresh, self.answered_at) = (true, now);
        turn.cluster.turn_again();
        Ok(())
    }

    /// A broker may lag, so a topic never shrinks, and one that goes missing is kept for `grace`.
    fn apply(&mut self, response: &MetadataResponse, now: Instant, grace: Duration) {
        let Some(Subscription { names, pattern, .. }) = &self.subscription else { return };
        let racks: BTreeMap<i32, Arc<str>> =
            response.brokers.iter().filter_map(|it| Some((it.node_id, it.rack.as_deref()?.into()))).collect();
        let matches = |name: &str| pattern.as_ref().is_some_and(|(_, regex)| regex.is_match(name));
        let mut old = std::mem::take(&mut self.topics);
        for topic in
            response.topics.iter().filter(|it| it.error_code == ErrorCode::NONE && !it.partitions.is_empty())
        {
            let Some(name) = topic.name.as_deref() else { continue };
            let matches = !topic.is_internal && matches(name);
            if !(matches || names.contains(name) || self.others.contains(name)) {
                continue;
            }
            let known = old.remove(name).filter(|known| known.id == topic.topic_id && known.id != Uuid::ZERO);
            let mut partitions = known.map(|known| known.partitions).unwrap_or_default();
            partitions.resize(partitions.len().max(topic.partitions.len()), Racks::new());
            for partition in &topic.partitions {
                if let Some(own) = partitions.get_mut(partition.partition_index as usize) {
                    *own =
                        partition.replica_nodes.iter().filter_map(|node| racks.get(node).cloned()).collect();
                }
            }
            self.topics
                .insert(name.into(), Entry { id: topic.topic_id, partitions, matches, missing_since: None });
        }
        old.retain(|name, entry| {
            entry.matches &= matches(name);
            let is_wanted = entry.matches || names.contains(name) || self.others.contains(name);
            is_wanted && now < *entry.missing_since.get_or_insert(now) + grace
        });
        self.is_complete =
            old.is_empty() && names.union(&self.others).all(|name| self.topics.contains_key(name));
        self.topics.append(&mut old);
        let matching = self.topics.iter().filter(|(_, entry)| entry.matches).map(|(name, _)| name);
        self.subscribed = Some(matching.chain(names).cloned().collect());
        self.version += 1;
    }
}

/// Describes these topics, or all of them.
struct Topics(Option<Vec<Arc<str>>>);

impl Call for Topics {
    type Request = MetadataRequest;
    type Output = MetadataResponse;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Any]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> MetadataRequest {
        metadata_request(self.0.as_deref(), false)
    }

    fn answer(&self, _: &[usize], response: MetadataResponse) -> Vec<Result<MetadataResponse, Error>> {
        let is_useful = !response.brokers.is_empty() && response.error_code == ErrorCode::NONE;
        vec![if is_useful { Ok(response) } else { Err(Error::waiting("the cluster's metadata")) }]
    }
}
