//! The share session with one broker: its fetches, its locks, and the answers that are owed to it.
//!
//! ```text
//! epoch 0 ──a fetch──▶ open ──any failure of the session or its connection──▶ epoch 0, with every lock lost
//! ```
//!
//! It has one request under way at a time. A broker frees a session's locks when its connection closes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::answers::Answers;
use super::batch::Haul;
use super::lot::{Answer, Lot, Name};
use crate::base::{Branch, Error, ErrorCode, Instant, Malformed, Pending, Reply, TopicPartition, millis};
use crate::cluster::{Cluster, RETRY};
use crate::conn::{self, Route, Terms};
use crate::wire::by_topic;
use crate::wire::share_acknowledge::{
    self, AcknowledgePartition, AcknowledgeTopic, ShareAcknowledgeRequest, ShareAcknowledgeResponse,
};
use crate::wire::share_fetch::{
    self, FetchPartition, FetchTopic, ForgottenTopic, ShareFetchRequest, ShareFetchResponse,
};

/// What the Java client asks for, and the most that is asked for in bytes.
const USUAL_RECORDS: i32 = 500;
const MAX_BYTES: i32 = 4 << 20;

const LAST_EPOCH: i32 = -1;

/// The first version that can renew a lock.
const RENEWING: i16 = 2;

#[derive(Default)]
pub(super) struct Session {
    /// The assigned partitions that the broker leads.
    pub wanted: BTreeMap<Name, TopicPartition>,
    pub retry_at: Instant,
    pub dial: Option<Pending<()>>,
    /// Why the last fetch has brought nothing, if that may pass.
    pub obstacle: Option<Error>,
    /// How many requests it has sent.
    pub sent: u64,
    /// Why the broker cannot renew locks, if it cannot.
    no_renewal: Option<Error>,
    /// Those that the broker is known to have in the session.
    listed: BTreeSet<Name>,
    epoch: i32,
    failures: u32,
    held: Vec<Held>,
    owed: Answers,
    flight: Option<Flight>,
}

struct Held {
    lot: Arc<Lot>,
    /// The broker's locks last at least until then.
    deadline: Instant,
    lock_timeout: Duration,
    /// Those that ask for a renewal which has not been sent.
    renewers: Vec<Reply<()>>,
}

struct Flight {
    route: Route,
    sent_at: Instant,
    wait: Duration,
    answers: Answers,
    response: Response,
}

enum Response {
    Fetch(Pending<conn::Answer<ShareFetchResponse>>),
    Acknowledge(Pending<conn::Answer<ShareAcknowledgeResponse>>),
}

/// Who is asking.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub group: &'a str,
    pub id: &'a str,
}

/// What sessions have to tell their consumer.
#[derive(Default)]
pub(super) struct News {
    pub hauls: Vec<Haul>,
    pub faults: Vec<Error>,
    /// Acceptances and rejections that may not have counted.
    pub unacknowledged: Vec<Error>,
    pub empty_fetches: usize,
}

impl Session {
    pub fn is_busy(&self) -> bool {
        self.flight.is_some()
    }

    pub fn is_open(&self) -> bool {
        self.epoch > 0
    }

    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    /// When the fetch that is under way should have been answered.
    pub fn fetch_due(&self) -> Option<Instant> {
        self.flight
            .as_ref()
            .filter(|it| matches!(it.response, Response::Fetch(_)))
            .map(|it| it.sent_at + it.wait)
    }

    pub fn is_settled(&self) -> bool {
        self.owed.runs.is_empty() && self.flight.as_ref().is_none_or(|flight| flight.answers.runs.is_empty())
    }

    /// Whether the answers that the request of this number had to carry have arrived, or failed.
    pub fn is_through(&self, request: u64) -> bool {
        self.is_settled() || self.sent - u64::from(self.is_busy()) >= request
    }

    /// Whether it must say something that cannot go with a fetch.
    pub fn is_renewing(&self) -> bool {
        self.held.iter().any(|held| !held.renewers.is_empty())
    }

    /// Gives the reply back if the lot is not held here.
    pub fn renew(&mut self, lot: &Arc<Lot>, reply: Reply<()>) -> Option<Reply<()>> {
        let Some(held) =
            self.held.iter_mut().find(|held| Arc::ptr_eq(&held.lot, lot) && held.deadline != Instant::ZERO)
        else {
            return Some(reply);
        };
        match self.no_renewal.clone() {
            Some(error) => reply.send(Err(error)),
            None => held.renewers.push(reply),
        }
        None
    }

    /// Whether a lot's records are still locked.
    pub fn holds(&self, lot: &Arc<Lot>, now: Instant) -> bool {
        self.held.iter().any(|held| Arc::ptr_eq(&held.lot, lot) && now < held.deadline)
    }

    /// Takes the answers that have been given. With `is_last`, no more will be.
    pub fn collect(&mut self, is_last: bool, news: &mut News, now: Instant) {
        // A lock that has expired may be on its way back to us, and its old answer must not count for the new one.
        let can_renew = self.flight.is_none();
        self.held.retain_mut(|held| {
            let is_over = is_last || held.lot.is_dropped();
            if now >= held.deadline {
                let mut late = Answers::default();
                let is_open = held.lot.take(Answer::None, |part, run| late.add(part, run));
                late.renewals.push((held.lot.clone(), std::mem::take(&mut held.renewers)));
                late.fail(|_| Some(Error::LockExpired), news);
                return is_open && !is_over;
            }
            let renews = can_renew && !is_over && !held.renewers.is_empty();
            let otherwise = if is_over {
                Answer::Release
            } else if renews {
                Answer::Renew
            } else {
                Answer::None
            };
            let is_open = held.lot.take(otherwise, |part, run| self.owed.add(part, run));
            if !is_open {
                held.renewers.drain(..).for_each(|reply| reply.send(Ok(())));
            } else if renews {
                self.owed.renewals.push((held.lot.clone(), std::mem::take(&mut held.renewers)));
            }
            is_open
        });
    }

    /// Whether what is owed needs a request of its own, because a fetch cannot carry it.
    pub fn must_acknowledge(&self) -> bool {
        !self.owed.renewals.is_empty() || self.owed.runs.keys().any(|name| !self.wanted.contains_key(name))
    }

    pub fn owes(&self) -> bool {
        !self.owed.runs.is_empty()
    }

    pub fn fetch(
        &mut self,
        route: Route,
        member: Member<'_>,
        (limit, wait): (Option<usize>, Duration),
        cluster: &mut Cluster,
        now: Instant,
    ) {
        let mut answers = std::mem::take(&mut self.owed);
        let forgotten = Vec::from_iter(self.listed.extract_if(.., |name| !self.wanted.contains_key(name)));
        self.listed.extend(self.wanted.keys());
        // Each fetch names them all. A session has no id, so a first fetch that was given up and arrives late
        // replaces it unnoticed, with the partitions of that time.
        let partitions = self.wanted.keys().map(|&name| {
            let batches = answers.batches(&name, |first_offset, last_offset, acknowledge_types| {
                share_fetch::AcknowledgementBatch { first_offset, last_offset, acknowledge_types }
            });
            (
                name.0,
                FetchPartition {
                    partition_index: name.1,
                    acknowledgement_batches: batches,
                    ..Default::default()
                },
            )
        });
        let max_records = limit.map_or(USUAL_RECORDS, |limit| limit.try_into().unwrap_or(i32::MAX));
        let request = ShareFetchRequest {
            group_id: Some(member.group.into()),
            member_id: Some(member.id.into()),
            share_session_epoch: self.epoch,
            max_wait_ms: millis(wait),
            min_bytes: 1,
            max_bytes: MAX_BYTES,
            max_records,
            batch_size: max_records,
            share_acquire_mode: limit.is_some().into(),
            is_renew_ack: false,
            topics: by_topic(partitions)
                .map(|(topic_id, partitions)| FetchTopic { topic_id, partitions })
                .collect(),
            forgotten_topics_data: by_topic(forgotten)
                .map(|(topic_id, partitions)| ForgottenTopic { topic_id, partitions })
                .collect(),
        };
        let response = Response::Fetch(cluster.connections.send(
            route.clone(),
            request,
            Terms { wait, ..Terms::default() },
        ));
        self.fly(Flight { route, sent_at: now, wait, answers, response });
    }

    /// With `is_last` it also closes the session, which frees whatever is still locked.
    pub fn acknowledge(
        &mut self,
        route: Route,
        member: Member<'_>,
        is_last: bool,
        cluster: &mut Cluster,
        now: Instant,
    ) {
        let mut answers = std::mem::take(&mut self.owed);
        let partitions = Vec::from_iter(answers.runs.keys().copied()).into_iter().map(|name| {
            let batches = answers.batches(&name, |first_offset, last_offset, acknowledge_types| {
                share_acknowledge::AcknowledgementBatch { first_offset, last_offset, acknowledge_types }
            });
            (name.0, AcknowledgePartition { partition_index: name.1, acknowledgement_batches: batches })
        });
        let topics = by_topic(partitions)
            .map(|(topic_id, partitions)| AcknowledgeTopic { topic_id, partitions })
            .collect();
        self.epoch = if is_last { LAST_EPOCH } else { self.epoch };
        let request = ShareAcknowledgeRequest {
            group_id: Some(member.group.into()),
            member_id: Some(member.id.into()),
            share_session_epoch: self.epoch,
            is_renew_ack: !answers.renewals.is_empty(),
            topics,
        };
        let terms = Terms { oldest: if request.is_renew_ack { RENEWING } else { 0 }, ..Terms::default() };
        let response = Response::Acknowledge(cluster.connections.send(route.clone(), request, terms));
        self.fly(Flight { route, sent_at: now, wait: Duration::ZERO, answers, response });
    }

    fn fly(&mut self, flight: Flight) {
        (self.flight, self.sent) = (Some(flight), self.sent + 1);
    }

    /// Takes the response to the request under way, if it has come.
    pub fn take_response(&mut self, news: &mut News, cluster: &mut Cluster, now: Instant) {
        let Some(flight) = &mut self.flight else { return };
        let address = flight.route.address.clone();
        let subject = std::fmt::from_fn(|f| write!(f, "the share session with {address}"));
        let result: Option<Result<_, Error>> = match &mut flight.response {
            Response::Fetch(response) => response.try_take().map(|response| {
                let conn::Answer { body: response, version } = response?;
                self.no_renewal = (version < RENEWING).then(|| Error::Unsupported {
                    address: address.clone(),
                    problem: "renewing a lock needs Kafka 4.2".into(),
                });
                Error::check(response.error_code, &subject, response.error_message.as_deref())?;
                let codes = response.responses.iter().flat_map(|topic| {
                    topic
                        .partitions
                        .iter()
                        .map(|it| ((topic.topic_id, it.partition_index), it.acknowledge_error_code))
                });
                Ok((BTreeMap::from_iter(codes), Some(response)))
            }),
            Response::Acknowledge(response) => response.try_take().map(|response| {
                let response = response?.body;
                Error::check(response.error_code, &subject, response.error_message.as_deref())?;
                let codes = (response.responses.iter()).flat_map(|topic| {
                    topic.partitions.iter().map(|it| ((topic.topic_id, it.partition_index), it.error_code))
                });
                Ok((BTreeMap::from_iter(codes), None))
            }),
        };
        let Some((result, flight)) = result.and_then(|result| Some((result, self.flight.take()?))) else {
            return;
        };
        let (codes, fetched) = match result {
            Ok(answered) => answered,
            Err(error) => {
                flight.answers.fail(|_| Some(error.clone()), news);
                return self.lose(&flight.route, error, news, cluster, now);
            }
        };
        self.epoch = self.epoch.checked_add(1).unwrap_or(1);
        let failure = |name: &Name| match codes.get(name) {
            Some(code) => Error::check(*code, &subject, None).err(),
            None => Some(Error::unanswered(&subject)),
        };
        for (lot, _) in flight
            .answers
            .renewals
            .iter()
            .filter(|(lot, _)| flight.answers.failure_of(lot, failure).is_none())
        {
            let held = self.held.iter_mut().filter(|held| Arc::ptr_eq(&held.lot, lot));
            held.for_each(|held| held.deadline = flight.sent_at + held.lock_timeout);
        }
        flight.answers.fail(failure, news);
        if let Some(Err(problem)) =
            fetched.map(|response| self.take_records(response, flight.sent_at, news, cluster, now))
        {
            self.lose(
                &flight.route,
                Error::Protocol { address: flight.route.address.clone(), problem },
                news,
                cluster,
                now,
            );
        }
    }

    fn take_records(
        &mut self,
        response: ShareFetchResponse,
        sent_at: Instant,
        news: &mut News,
        cluster: &mut Cluster,
        now: Instant,
    ) -> Result<(), Malformed> {
        let (mut lot, mut data, mut has_failed) = (Lot::default(), Vec::<Bytes>::new(), false);
        self.obstacle = None;
        for topic in response.responses {
            for it in topic.partitions {
                self.listed.insert((topic.topic_id, it.partition_index));
                let Some(partition) = cluster
                    .metadata
                    .name_of(topic.topic_id)
                    .map(|name| TopicPartition::new(name, it.partition_index))
                else {
                    continue;
                };
                if let Err(error) = Error::check(it.error_code, &partition, it.error_message.as_deref()) {
                    cluster.note(&error);
                    has_failed = true;
                    match error.is_retriable() || it.error_code == ErrorCode::FENCED_STATE_EPOCH {
                        true => self.obstacle = Some(error),
                        false => news.faults.push(error),
                    }
                } else if !it.acquired_records.is_empty() {
                    lot.add(partition, topic.topic_id, it.acquired_records)?;
                    data.push(it.records.unwrap_or_default());
                }
            }
        }
        if lot.len() == 0 {
            news.empty_fetches += 1;
            self.failures = if has_failed { self.back_off(cluster, now) } else { 0 };
            return Ok(());
        }
        if response.acquisition_lock_timeout_ms <= 0 {
            return Err(Malformed::Invalid("it locks records for no time"));
        }
        self.owed.take_within(&lot).fail(|_| Some(Error::LockExpired), news);
        let (lot, lock_timeout) =
            (Arc::new(lot), Duration::from_millis(response.acquisition_lock_timeout_ms as u64));
        self.held.push(Held {
            lot: lot.clone(),
            deadline: sent_at + lock_timeout,
            lock_timeout,
            renewers: Vec::new(),
        });
        news.hauls.push(Haul { lot, data, lock_timeout });
        (self.failures, self.obstacle) = (0, None);
        Ok(())
    }

    /// Starts afresh, on a new connection.
    fn lose(&mut self, route: &Route, error: Error, news: &mut News, cluster: &mut Cluster, now: Instant) {
        cluster.surroundings.reached(Branch::ShareSessionLost);
        tracing::info!(broker = %route.address, %error, "a share session is lost, with its locks");
        cluster.connections.close(|other| other == route, |_| error.clone());
        cluster.note(&error);
        self.give_up(&error, news);
        self.failures = self.back_off(cluster, now);
        match error.is_retriable() {
            true => self.obstacle = Some(error),
            false => news.faults.push(error),
        }
    }

    /// Takes every lock as lost.
    pub fn give_up(&mut self, error: &Error, news: &mut News) {
        let flying = self.flight.take().map(|flight| flight.answers);
        flying
            .into_iter()
            .chain([std::mem::take(&mut self.owed)])
            .for_each(|answers| answers.fail(|_| Some(error.clone()), news));
        self.held.iter_mut().for_each(|held| held.deadline = Instant::ZERO);
        (self.epoch, self.listed) = Default::default();
    }

    /// Returns the new count of failures.
    fn back_off(&mut self, cluster: &mut Cluster, now: Instant) -> u32 {
        let failures = self.failures.saturating_add(1);
        self.retry_at = now + RETRY.wait(failures, &mut cluster.rng);
        failures
    }
}
