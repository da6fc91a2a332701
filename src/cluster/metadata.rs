//! Brokers, topics and leaders, as last heard. An answer from a broker that lags changes nothing.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::refresh::Question;
use crate::base::{Address, Error, ErrorCode, Instant, LeaderEpoch, NodeId, TopicPartition, Uuid};
use crate::conn::Answer;
use crate::wire::metadata::{MetadataResponse, MetadataResponseTopic};

/// Before this version, brokers did not keep the leader epochs in metadata up to date.
const FIRST_WITH_EPOCHS: i16 = 9;

const REMEMBERED_IDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leader {
    /// `None` while there is an election, or the leader's address is unknown.
    pub node: Option<NodeId>,
    pub epoch: LeaderEpoch,
}

impl Leader {
    pub const NONE: Self = Self { node: None, epoch: LeaderEpoch::UNKNOWN };
}

/// What a broker that does not lead a partition says of the one that does.
pub(crate) struct Hint {
    /// Zero if the request named its topic, which may then be another one to that broker.
    pub topic_id: Uuid,
    pub node: NodeId,
    pub epoch: LeaderEpoch,
    pub address: Option<Address>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TopicView {
    pub id: Uuid,
    /// By partition.
    pub leaders: Vec<Leader>,
}

/// Keeps a topic's metadata fresh for as long as it is held.
#[derive(Clone, Debug)]
pub(crate) struct Watch {
    name: Arc<Arc<str>>,
    seen: u64,
}

impl Watch {
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }
}

struct Topic {
    /// Shared with each [`Watch`].
    name: Arc<Arc<str>>,
    view: Option<TopicView>,
    /// Why the last answer did not describe the topic, and since when none has.
    absence: Option<(Error, Instant)>,
    gone: bool,
    /// When the last question about it that was answered had been asked, and its number.
    asked: Option<(Instant, u64)>,
    /// Ids that topics of this name had before.
    former_ids: VecDeque<Uuid>,
    version: u64,
}

pub(crate) struct Metadata {
    /// When the cluster first answered.
    pub known_since: Option<Instant>,
    pub controller: Option<NodeId>,
    /// Goes up whenever any topic changes.
    pub version: u64,
    brokers: BTreeMap<NodeId, Address>,
    brokers_from: u64,
    cluster_id: Option<String>,
    topics: BTreeMap<Arc<str>, Topic>,
    /// Known topics that the last answer left out. They keep their view for `grace`.
    in_doubt: BTreeSet<Arc<str>>,
    grace: Duration,
}

/// What an answer means for connections.
#[derive(Default)]
pub(super) struct Changes {
    /// Brokers that no longer lead some partition.
    pub demoted: BTreeSet<Address>,
    /// Brokers that have left the cluster.
    pub gone: Vec<Address>,
    /// The old addresses of brokers that have new ones.
    pub moved: Vec<Address>,
    /// Whether the broker that answered may be lagging.
    pub doubtful: bool,
    /// Set if the answer told nothing, with its code.
    pub useless: Option<ErrorCode>,
}

impl Metadata {
    pub fn new(grace: Duration) -> Self {
        Self {
            known_since: None,
            controller: None,
            version: 0,
            brokers: BTreeMap::new(),
            brokers_from: 0,
            cluster_id: None,
            topics: BTreeMap::new(),
            in_doubt: BTreeSet::new(),
            grace,
        }
    }

    pub fn watch(&mut self, name: &Arc<str>) -> Watch {
        let topic = self.topics.entry(name.clone()).or_insert_with(|| Topic {
            name: Arc::new(name.clone()),
            view: None,
            absence: None,
            gone: false,
            asked: None,
            former_ids: VecDeque::new(),
            version: 0,
        });
        Watch { name: topic.name.clone(), seen: 0 }
    }

    /// Whether the topic has changed since this watch last asked.
    pub fn has_changed(&self, watch: &mut Watch) -> bool {
        let version = self.topics.get(watch.name()).map_or(0, |topic| topic.version);
        version != std::mem::replace(&mut watch.seen, version)
    }

    pub fn view(&self, watch: &Watch) -> Option<&TopicView> {
        self.view_of(watch.name())
    }

    pub fn view_of(&self, topic: &str) -> Option<&TopicView> {
        self.topics.get(topic)?.view.as_ref()
    }

    /// The name of a topic that is being watched.
    pub fn name_of(&self, id: Uuid) -> Option<Arc<str>> {
        self.topics.keys().find(|name| self.view_of(name).is_some_and(|view| view.id == id)).cloned()
    }

    pub fn leader(&self, partition: &TopicPartition) -> Leader {
        let view = self.view_of(&partition.topic);
        view.and_then(|view| view.leaders.get(partition.partition as usize).copied()).unwrap_or(Leader::NONE)
    }

    /// When the topic was last asked about, and why it was not described, if it was not.
    pub fn last_word(&self, watch: &Watch) -> (Option<Instant>, Option<&Error>) {
        let Some(topic) = self.topics.get(watch.name()) else { return (None, None) };
        (topic.asked.map(|(at, _)| at), topic.absence.as_ref().map(|(error, _)| error))
    }

    /// Why the topic cannot be used, if that is certain: it is forbidden, or has stayed missing.
    pub fn gone(&self, watch: &Watch) -> Option<&Error> {
        let topic = self.topics.get(watch.name())?;
        topic.absence.as_ref().filter(|_| topic.gone).map(|(error, _)| error)
    }

    pub fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    pub fn address(&self, node: NodeId) -> Option<&Address> {
        self.brokers.get(&node)
    }

    pub fn node_at(&self, address: &Address) -> Option<NodeId> {
        self.brokers.iter().find(|(_, own)| *own == address).map(|(node, _)| *node)
    }

    pub fn addresses(&self) -> impl ExactSizeIterator<Item = &Address> + Clone {
        self.brokers.values()
    }

    /// Returns whether the hint was news.
    pub(super) fn apply_hint(&mut self, partition: &TopicPartition, hint: Hint) -> bool {
        let Some(topic) = self.topics.get_mut(&partition.topic) else { return false };
        let view = topic.view.as_mut().filter(|view| [view.id, Uuid::ZERO].contains(&hint.topic_id));
        let Some(known) = view.and_then(|view| view.leaders.get_mut(partition.partition as usize)) else {
            return false;
        };
        let heard = Leader {
            node: Some(hint.node),
            epoch: if hint.topic_id == Uuid::ZERO { known.epoch } else { hint.epoch },
        };
        let address = self.brokers.get(&hint.node).cloned().or(hint.address);
        let Some(address) =
            address.filter(|_| hint.node.0 >= 0 && hint.epoch > known.epoch && heard != *known)
        else {
            return false;
        };
        *known = heard;
        self.brokers.insert(hint.node, address);
        self.version += 1;
        topic.version = self.version;
        true
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        !self.in_doubt.is_empty()
    }

    /// Drops what is known of a topic that this client has just created or deleted.
    pub fn forget(&mut self, name: &str, new_id: Uuid) {
        if let Some(topic) = self.topics.get_mut(name)
            && topic.view.as_ref().is_none_or(|view| view.id != new_id || new_id == Uuid::ZERO)
        {
            topic.retire_id();
            (topic.view, topic.absence, topic.gone, topic.asked) = (None, None, false, None);
            self.in_doubt.remove(name);
            self.version += 1;
            topic.version = self.version;
        }
    }

    pub(super) fn has_new_topics(&self) -> bool {
        self.topics.values().any(Topic::is_new)
    }

    /// The topics to ask about. Asking about all of them forgets those that nobody watches.
    pub(super) fn names(&mut self, only_new: bool) -> Vec<Arc<str>> {
        if !only_new {
            self.topics.retain(|_, topic| topic.is_watched());
            self.in_doubt.retain(|name| self.topics.contains_key(name));
        }
        let wanted = self.topics.iter().filter(|(_, topic)| !only_new || topic.is_new());
        wanted.map(|(name, _)| name.clone()).collect()
    }

    /// Fails only if the answer comes from another cluster.
    pub(super) fn apply(
        &mut self,
        question: &Question,
        answer: Answer<MetadataResponse>,
        now: Instant,
    ) -> Result<Changes, Error> {
        let Answer { body: mut response, version } = answer;
        if response.brokers.is_empty() || response.error_code != ErrorCode::NONE {
            return Ok(Changes { useless: Some(response.error_code), ..Changes::default() });
        }
        if let Some(found) = response.cluster_id.take() {
            let expected = self.cluster_id.get_or_insert_with(|| found.clone());
            if *expected != found {
                let (address, expected) = (question.address.clone(), expected.as_str().into());
                return Err(Error::ClusterChanged { address, expected, found: found.into() });
            }
        }
        self.known_since.get_or_insert(now);
        let (mut changes, before) = (Changes::default(), self.brokers.clone());
        if question.number > self.brokers_from {
            self.apply_brokers(question.number, &response, &mut changes);
        }
        let described: BTreeMap<_, _> =
            response.topics.iter().filter_map(|topic| Some((topic.name.as_deref()?, topic))).collect();
        let mut demoted = BTreeSet::new();
        for name in &question.topics {
            let Some(topic) = self.topics.get_mut(name) else { continue };
            if topic.asked.is_some_and(|(_, number)| number > question.number) {
                continue;
            }
            topic.asked = Some((question.asked_at, question.number));
            let heard = read_topic(
                name,
                described.get(&**name).copied(),
                version >= FIRST_WITH_EPOCHS,
                &self.brokers,
            );
            let (changed, doubtful) = topic.apply(heard, question.asked_at, self.grace, &mut demoted);
            changes.doubtful |= doubtful;
            if changed {
                self.version += 1;
                topic.version = self.version;
            }
            if topic.view.is_some() && topic.absence.is_some() {
                self.in_doubt.insert(name.clone());
            } else {
                self.in_doubt.remove(name);
            }
        }
        changes.demoted = demoted.iter().filter_map(|node| before.get(node).cloned()).collect();
        Ok(changes)
    }

    fn apply_brokers(&mut self, number: u64, response: &MetadataResponse, changes: &mut Changes) {
        let listed = response
            .brokers
            .iter()
            .map(|broker| (NodeId(broker.node_id), Address::new(&broker.host, broker.port as u16)));
        for (node, address) in std::mem::replace(&mut self.brokers, listed.collect()) {
            match self.brokers.get(&node) {
                None => changes.gone.push(address),
                Some(new) if *new != address => changes.moved.push(address),
                Some(_) => {}
            }
        }
        self.controller = Some(NodeId(response.controller_id)).filter(|node| self.brokers.contains_key(node));
        self.brokers_from = number;
    }
}

impl Topic {
    fn is_watched(&self) -> bool {
        Arc::strong_count(&self.name) > 1
    }

    fn is_new(&self) -> bool {
        self.asked.is_none() && self.is_watched()
    }

    /// Returns whether the topic has changed, and whether what was heard is in doubt.
    fn apply(
        &mut self,
        heard: Result<TopicView, Error>,
        asked_at: Instant,
        grace: Duration,
        demoted: &mut BTreeSet<NodeId>,
    ) -> (bool, bool) {
        let since = self.absence.as_ref().map_or(asked_at, |(_, since)| *since);
        let overdue = asked_at >= since + grace;
        let mut new = match heard {
            // The broker seems to have the topic's forerunner still. If that lasts, we were the ones misled.
            Ok(new) if self.former_ids.contains(&new.id) && !overdue => {
                return self.apply(
                    Err(Error::UnknownTopic { topic: (*self.name).clone() }),
                    asked_at,
                    grace,
                    demoted,
                );
            }
            Ok(new) => new,
            Err(error) => {
                let may_lag = error.is_retriable() || matches!(error, Error::UnknownTopic { .. });
                let gone = !error.is_retriable() && (!may_lag || overdue);
                self.absence = Some((error, since));
                self.view.take_if(|_| gone);
                return (gone != std::mem::replace(&mut self.gone, gone), may_lag);
            }
        };
        (self.absence, self.gone) = (None, false);
        self.former_ids.retain(|id| *id != new.id);
        let mut doubtful = false;
        match &self.view {
            Some(old) if old.id != new.id && old.id != Uuid::ZERO && new.id != Uuid::ZERO => self.retire_id(),
            Some(old) => doubtful = keep_newer(old, &mut new, demoted),
            None => {}
        }
        let changed = self.view.as_ref() != Some(&new);
        self.view = Some(new);
        (changed, doubtful)
    }

    fn retire_id(&mut self) {
        if let Some(id) = self.view.as_ref().map(|view| view.id).filter(|id| *id != Uuid::ZERO) {
            self.former_ids.push_front(id);
            self.former_ids.truncate(REMEMBERED_IDS);
        }
    }
}

/// Puts into `new` whatever `old` knows better, and returns whether there was any such thing.
/// Without an id, the topic may have been made again, with fewer partitions and lower epochs.
fn keep_newer(old: &TopicView, new: &mut TopicView, demoted: &mut BTreeSet<NodeId>) -> bool {
    let (same_topic, mut stale) = (new.id != Uuid::ZERO, false);
    for (index, known) in old.leaders.iter().enumerate() {
        match new.leaders.get_mut(index) {
            Some(heard) if same_topic && heard.epoch < known.epoch => (*heard, stale) = (*known, true),
            Some(heard) if heard.node.is_some() && heard.node != known.node => demoted.extend(known.node),
            None if same_topic => {
                new.leaders.push(*known);
                stale = true;
            }
            _ => {}
        }
    }
    stale
}

fn read_topic(
    name: &Arc<str>,
    topic: Option<&MetadataResponseTopic>,
    has_epochs: bool,
    brokers: &BTreeMap<NodeId, Address>,
) -> Result<TopicView, Error> {
    let topic = topic.filter(|topic| topic.error_code != ErrorCode::UNKNOWN_TOPIC_OR_PARTITION);
    let topic = topic.ok_or_else(|| Error::UnknownTopic { topic: name.clone() })?;
    let starting = topic.error_code == ErrorCode::NONE && topic.partitions.is_empty();
    let code = if starting { ErrorCode::LEADER_NOT_AVAILABLE } else { topic.error_code };
    Error::check(code, format_args!("topic {name:?}"), None)?;
    let mut leaders = vec![Leader::NONE; topic.partitions.len()];
    for partition in &topic.partitions {
        if let Some(leader) = leaders.get_mut(partition.partition_index as usize) {
            leader.node = Some(NodeId(partition.leader_id)).filter(|node| brokers.contains_key(node));
            leader.epoch =
                if has_epochs { LeaderEpoch(partition.leader_epoch) } else { LeaderEpoch::UNKNOWN };
        }
    }
    Ok(TopicView { id: topic.topic_id, leaders })
}
