//! When to ask for metadata, and whom.
//!
//! The broker is chosen afresh for each question, and a question that goes unanswered for a moment is
//! put to another broker as well, so that no dead or frozen one can hold up discovery.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::metadata::Changes;
use super::{Cluster, RETRY};
use crate::base::{Address, Alarm, Branch, Error, ErrorCode, Instant, Pending};
use crate::conn::{Answer, Purpose, Route, Terms};
use crate::wire::metadata::{MetadataRequest, MetadataRequestTopic, MetadataResponse};

/// How long a question may go unanswered before another broker is asked too.
const HEDGE: Duration = Duration::from_millis(200);

/// Questions closer together than this are part of one episode, and are spaced out more and more.
const CALM: Duration = Duration::from_secs(1);

/// While answers are in doubt, this many brokers take turns.
const SECOND_OPINIONS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    NewTopics,
    All,
}

pub(super) struct Question {
    pub address: Address,
    pub topics: Vec<Arc<str>>,
    pub asked_at: Instant,
    pub number: u64,
    /// Whether it covers every watched topic.
    complete: bool,
}

pub(super) struct Refresh {
    /// What this turn has asked for.
    pub need: Need,
    /// Something has contradicted the metadata since the last complete question was asked.
    pub stale: bool,
    /// When a complete question was last answered.
    pub completed_at: Instant,
    /// Why a question could not be put, since the last answer. Its connection may be sound.
    pub refusal: Option<Error>,
    /// The number of the first question that can settle the last contradiction.
    unsettled_from: Option<u64>,
    asking: Vec<(Question, Pending<Answer<MetadataResponse>>)>,
    last_number: u64,
    /// Complete questions in this episode.
    streak: u32,
    not_before: Instant,
    /// The broker that last gave an answer with no sign of lag.
    trusted: Option<Address>,
    /// Answers in a row that told nothing, and until when nothing is asked because of them.
    useless: u32,
    silent_until: Instant,
    /// A broker has told us to go back to the bootstrap list (KIP-1102).
    prefers_seeds: bool,
    /// Random, so that clients spread over the brokers.
    rotation: usize,
}

impl Refresh {
    pub fn new(rotation: usize) -> Self {
        Self {
            need: Need::Nothing,
            stale: false,
            completed_at: Instant::ZERO,
            refusal: None,
            unsettled_from: None,
            asking: Vec::new(),
            last_number: 0,
            streak: 0,
            not_before: Instant::ZERO,
            trusted: None,
            useless: 0,
            silent_until: Instant::ZERO,
            prefers_seeds: false,
            rotation,
        }
    }

    /// The next answer that has come. A question that has failed with its connection waits for that one's backoff.
    pub fn take_answer(
        &mut self,
        now: Instant,
        rng: &mut Rng,
    ) -> Option<(Question, Answer<MetadataResponse>)> {
        loop {
            let mut asking = self.asking.iter_mut().enumerate();
            let (index, result) =
                asking.find_map(|(index, (_, answer))| Some((index, answer.try_take()?)))?;
            let (question, _) = self.asking.remove(index);
            if question.complete && !result.as_ref().is_err_and(|error| error.is_retriable()) {
                self.streak = if question.asked_at > self.not_before + CALM {
                    1
                } else {
                    self.streak.saturating_add(1)
                };
                self.not_before = now + RETRY.wait(self.streak, rng);
            }
            match result {
                Ok(answer) => return Some((question, answer)),
                Err(error) if !error.is_retriable() => {
                    self.refusal = Some(error);
                    self.turn_elsewhere(now, rng);
                }
                Err(_) => {}
            }
        }
    }

    fn turn_elsewhere(&mut self, now: Instant, rng: &mut Rng) {
        (self.trusted, self.rotation, self.useless) =
            (None, self.rotation + 1, self.useless.saturating_add(1));
        self.silent_until = now + RETRY.wait(self.useless, rng);
    }

    pub fn judge(&mut self, question: Question, changes: &Changes, now: Instant, rng: &mut Rng) {
        if let Some(code) = changes.useless {
            self.turn_elsewhere(now, rng);
            self.prefers_seeds |= code == ErrorCode::REBOOTSTRAP_REQUIRED;
            return;
        }
        (self.useless, self.prefers_seeds, self.refusal) = (0, false, None);
        if question.complete {
            self.completed_at = self.completed_at.max(question.asked_at);
            self.unsettled_from.take_if(|first| question.number >= *first);
        }
        if !changes.doubtful {
            self.trusted = Some(question.address);
        }
    }
}

impl Cluster {
    /// Returns whether a question was asked.
    pub(super) fn ask_for_metadata(&mut self, alarm: &mut Alarm) -> bool {
        let refresh = &mut self.refresh;
        if std::mem::take(&mut refresh.stale) {
            refresh.unsettled_from = Some(refresh.last_number + 1);
        }
        let need = std::mem::replace(&mut refresh.need, Need::Nothing);
        let complete =
            (need == Need::All || refresh.unsettled_from.is_some()) && alarm.passed(refresh.not_before);
        if !complete
            && (need == Need::Nothing
                || self.metadata.known_since.is_none()
                || !self.metadata.has_new_topics())
        {
            return false;
        }
        if !alarm.passed(refresh.silent_until) {
            return false;
        }
        let latest = refresh.asking.last().filter(|(question, _)| question.number == refresh.last_number);
        if latest.is_some_and(|(question, _)| !alarm.passed(question.asked_at + HEDGE)) {
            return false;
        }
        let in_episode = complete && alarm.now <= refresh.not_before + CALM && refresh.streak > 1;
        let busy: Vec<_> = refresh.asking.iter().map(|(question, _)| question.address.clone()).collect();
        let Some(address) = self.choose_broker(&busy, in_episode) else { return false };
        if !busy.is_empty() {
            self.surroundings.reached(Branch::MetadataHedged);
        }
        if self.metadata.known_since.is_some()
            && (self.refresh.prefers_seeds || self.metadata.addresses().all(|known| *known != address))
        {
            self.surroundings.reached(Branch::BackToBootstrap);
        }
        let topics = self.metadata.names(!complete);
        let request = metadata_request(Some(&topics), self.settings.auto_create_topics);
        let route = Route { address: address.clone(), purpose: Purpose::Control };
        let answer = self.connections.send(route, request, Terms::default());
        self.refresh.last_number += 1;
        let question =
            Question { address, topics, asked_at: alarm.now, number: self.refresh.last_number, complete };
        self.refresh.asking.push((question, answer));
        true
    }

    /// A broker for a request that any can answer.
    pub(super) fn any_broker(&self) -> Option<Address> {
        self.choose_broker(&[], false)
    }

    /// A healthy broker if there is one, else a bootstrap address, else whichever may be tried soonest.
    fn choose_broker(&self, busy: &[Address], second_opinion: bool) -> Option<Address> {
        let is_healthy = |address: &&Address| {
            !busy.contains(address)
                && self.connections.failure(address).is_none()
                && !self.connections.stalled().any(|stalled| stalled == *address)
        };
        let Refresh { trusted, rotation, streak, prefers_seeds, .. } = &self.refresh;
        let brokers = rotated(self.metadata.addresses(), *rotation);
        let seeds = rotated(self.seeds.iter(), *rotation);
        let healthy: Vec<_> = brokers
            .clone()
            .filter(|address| !prefers_seeds && is_healthy(address))
            .take(SECOND_OPINIONS)
            .collect();
        let trusted = trusted.as_ref().filter(is_healthy).filter(|_| !second_opinion);
        let turn = if second_opinion { *streak as usize % healthy.len().max(1) } else { 0 };
        let chosen = trusted.or(healthy.get(turn).copied()).or_else(|| seeds.clone().find(is_healthy));
        let retry_at = |address: &&Address| self.connections.failure(address).map(|failure| failure.retry_at);
        chosen
            .or_else(|| brokers.chain(seeds).filter(|address| !busy.contains(address)).min_by_key(retry_at))
            .cloned()
    }
}

/// A request about `topics`, or about all of them.
pub(crate) fn metadata_request(
    topics: Option<&[Arc<str>]>,
    allow_auto_topic_creation: bool,
) -> MetadataRequest {
    let named = |name: &Arc<str>| MetadataRequestTopic { name: Some(name.to_string()), ..Default::default() };
    MetadataRequest {
        topics: topics.map(|topics| topics.iter().map(named).collect()),
        allow_auto_topic_creation,
        ..Default::default()
    }
}

fn rotated<T>(items: impl ExactSizeIterator<Item = T> + Clone, by: usize) -> impl Iterator<Item = T> + Clone {
    let count = items.len();
    items.cycle().skip(by % count.max(1)).take(count)
}
