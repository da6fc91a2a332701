//! The engine's side of a share consumer.
//!
//! One fetch is under way at a time, and only while the application waits, so no record is locked that nobody is
//! ready for. With several brokers they are asked in turn: at once while any has records, and else each for its
//! share of a short wait.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::ShareConsumer;
use super::consumer::{Request, Shared};
use super::flushes::Flushes;
use super::session::{Member, News, Session};
use crate::base::{Alarm, ClientEvent, Error, Instant, NodeId, Reply, Tether, TopicPartition};
use crate::cluster::{Cluster, Router, Watch};
use crate::conn::Purpose;
use crate::group::{ShareMember, Turn};

/// How often the application's answers are looked for, which spares it a wake-up for each.
const GLANCE: Duration = Duration::from_millis(50);

/// How long an idle consumer waits at its only broker, and at all of several together.
const LONE_WAIT: Duration = Duration::from_millis(250);
const ROUND_WAIT: Duration = Duration::from_millis(120);
const SHORTEST_WAIT: Duration = Duration::from_millis(10);

/// A fetch that is this late does not keep other brokers from being asked.
const LATENESS: Duration = Duration::from_secs(1);

pub(crate) struct Sharer {
    shared: Arc<Shared>,
    handle: Weak<Tether>,
    topics: Vec<Arc<str>>,
    /// Until the topics are known to exist.
    unborn: Option<(ShareConsumer, Reply<ShareConsumer>)>,
    life: Option<Life>,
    sessions: BTreeMap<NodeId, Session>,
    news: News,
    flushes: Flushes,
    closers: Vec<Reply<()>>,
}

struct Life {
    since: Instant,
    purpose: Purpose,
    watches: Vec<Watch>,
    member: ShareMember,
    metadata_version: u64,
    is_leaderless: bool,
    last_asked: NodeId,
    /// No fetch that waits leaves before this, in case a broker does not hold them.
    poll_at: Instant,
    glance_at: Instant,
    /// When the application first and last waited under a refusal.
    refused: Option<(Instant, Instant)>,
    close_by: Option<Instant>,
}

impl Sharer {
    pub(super) fn new(
        shared: Arc<Shared>,
        topics: Vec<Arc<str>>,
        handle: Weak<Tether>,
        unborn: (ShareConsumer, Reply<ShareConsumer>),
    ) -> Self {
        let (life, sessions, news, flushes, closers) = Default::default();
        Self { shared, handle, topics, unborn: Some(unborn), life, sessions, news, flushes, closers }
    }

    /// Makes the consumer give no more.
    pub(crate) fn close(&mut self) {
        self.unborn = None;
        self.shared.tell(|state| _ = state.ended.get_or_insert(Ok(())));
    }

    /// Takes a turn. Returns whether the consumer has closed, and is ready for [`finish`](Self::finish).
    pub(crate) fn step(&mut self, cluster: &mut Cluster, router: &mut Router, alarm: &mut Alarm) -> bool {
        let turn = &mut Turn { cluster, router, alarm };
        let mut life = self.life.take().unwrap_or_else(|| Life::begin(&self.shared, &self.topics, turn));
        let has_closed = self.find_topics(&life, turn).unwrap_or_else(|| self.live(&mut life, turn));
        self.life = Some(life);
        has_closed
    }

    /// `None` once they are found, and until then whether it is over.
    fn find_topics(&mut self, life: &Life, turn: &mut Turn<'_>) -> Option<bool> {
        self.unborn.as_ref()?;
        let found = life
            .watches
            .iter()
            .map(|watch| Some(turn.cluster.find_topic(watch, 0, life.since, turn.alarm)?.map(drop)));
        let Some(found) = found.collect::<Option<Result<(), Error>>>() else { return Some(false) };
        let ((consumer, reply), has_failed) = (self.unborn.take()?, found.is_err());
        reply.send(found.map(|()| consumer));
        has_failed.then_some(true)
    }

    fn live(&mut self, life: &mut Life, turn: &mut Turn<'_>) -> bool {
        let now = turn.alarm.now;
        self.sessions
            .values_mut()
            .for_each(|session| session.take_response(&mut self.news, turn.cluster, now));
        self.tell_news(now);
        let mut state = self.shared.state();
        let is_wanted = state.is_wanted && state.hauls.is_empty() && state.faults.is_empty();
        let (requests, is_ended) =
            (std::mem::take(&mut state.requests), state.ended.is_some() || self.handle.strong_count() == 0);
        drop(state);
        let is_hurried = !requests.is_empty();
        requests.into_iter().for_each(|request| self.handle_request(request));
        if is_ended {
            return self.step_closing(life, turn);
        }
        match life.member.step(turn) {
            Ok(is_new) => self.place(life, is_new, turn.cluster),
            Err(error) => {
                self.shared.tell(|state| _ = state.ended.get_or_insert(Err(error)));
                turn.cluster.turn_again();
            }
        }
        let next = is_wanted.then(|| self.next_to_ask(life, turn)).flatten();
        let holds_any = self.sessions.values().any(Session::holds_any);
        if is_hurried
            || next.is_some()
            || self.sessions.values().any(Session::is_renewing)
            || holds_any && turn.alarm.passed(life.glance_at)
        {
            self.sessions.values_mut().for_each(|session| session.collect(false, &mut self.news, now));
            life.glance_at = now + GLANCE;
        }
        if self.sessions.values().any(Session::holds_any) {
            turn.alarm.passed(life.glance_at);
        }
        self.send(life, next, turn);
        self.watch_refusals(life, is_wanted, turn);
        self.tell_news(now);
        self.flushes.step(&self.sessions);
        false
    }

    /// Tells a waiting application of a refusal that has lasted. An outage is ridden out, as by any consumer.
    fn watch_refusals(&mut self, life: &mut Life, is_wanted: bool, turn: &mut Turn<'_>) {
        let asked = self.sessions.values().filter(|session| !session.wanted.is_empty());
        let mut obstacles =
            asked.filter_map(|session| session.obstacle.as_ref()).chain(life.member.obstacle());
        let Some(refusal) = obstacles.find(|error| error.code().is_some_and(|code| !code.needs_metadata()))
        else {
            life.refused = None;
            return;
        };
        let (now, timeout) = (turn.alarm.now, turn.cluster.settings.operation_timeout);
        if is_wanted {
            // What was refused before a long pause says nothing of now.
            let since =
                life.refused.filter(|(_, last)| now - *last < timeout / 2).map_or(now, |(since, _)| since);
            life.refused = (!turn.alarm.passed(since + timeout)).then_some((since, now));
            self.news
                .faults
                .extend(life.refused.is_none().then(|| Error::timed_out(timeout, refusal.clone())));
        }
    }

    fn handle_request(&mut self, request: Request) {
        match request {
            Request::Renew(lot, reply) => {
                let unheld =
                    self.sessions.values_mut().try_fold(reply, |reply, session| session.renew(&lot, reply));
                unheld.into_iter().for_each(|reply| reply.send(Err(Error::LockExpired)));
            }
            Request::Flush(reply) => self.flushes.add(reply, &self.sessions),
            Request::Close(reply) => self.closers.push(reply),
        }
    }

    fn tell_news(&mut self, now: Instant) {
        let News { hauls, faults, unacknowledged, empty_fetches } = &mut self.news;
        for error in unacknowledged.drain(..) {
            self.shared.surroundings.events.push(ClientEvent::CommitFailed(error.clone()));
            self.flushes.fail(error);
        }
        // What was fetched for a call that was then cancelled waits for the next, but only while it is locked.
        let is_held = |lot: &_| self.sessions.values().any(|session| session.holds(lot, now));
        self.shared.state().hauls.retain(|haul| is_held(&haul.lot) || (haul.lot.let_go(), false).1);
        if !hauls.is_empty() || !faults.is_empty() {
            *empty_fetches = if hauls.is_empty() { *empty_fetches } else { 0 };
            self.shared.tell(|state| {
                state.hauls.extend(hauls.drain(..));
                faults.drain(..).for_each(|error| state.fault(error));
            });
        }
    }

    /// Gives each assigned partition to the session of its leader.
    fn place(&mut self, life: &mut Life, is_new: bool, cluster: &mut Cluster) {
        if std::mem::replace(&mut life.metadata_version, cluster.metadata.version) != cluster.metadata.version
            || is_new
        {
            self.sessions.values_mut().for_each(|session| session.wanted.clear());
            life.is_leaderless = false;
            for name @ (id, index) in &life.member.assignment {
                let partition = cluster.metadata.name_of(*id).map(|topic| TopicPartition::new(topic, *index));
                match partition.and_then(|it| Some((cluster.metadata.leader(&it).node?, it))) {
                    Some((node, partition)) => {
                        _ = self.sessions.entry(node).or_default().wanted.insert(*name, partition)
                    }
                    None => life.is_leaderless = true,
                }
            }
        }
        if life.is_leaderless {
            cluster.need_metadata();
        }
    }

    /// The broker to fetch from now, if any, and how long it may wait.
    fn next_to_ask(&mut self, life: &Life, turn: &mut Turn<'_>) -> Option<(NodeId, Duration)> {
        if self.sessions.values().filter_map(Session::fetch_due).any(|due| !turn.alarm.passed(due + LATENESS))
        {
            return None;
        }
        let brokers = self.sessions.values().filter(|session| !session.wanted.is_empty()).count();
        let wait = match brokers {
            1 => LONE_WAIT,
            _ if self.news.empty_fetches < brokers => Duration::ZERO,
            _ => (ROUND_WAIT / brokers.max(1) as u32).max(SHORTEST_WAIT),
        };
        if self.news.empty_fetches > 0 && !wait.is_zero() && !turn.alarm.passed(life.poll_at) {
            return None;
        }
        let later = self
            .sessions
            .range((Excluded(life.last_asked), Unbounded))
            .chain(self.sessions.range(..=life.last_asked));
        let node = Vec::from_iter(later.map(|(node, _)| *node)).into_iter().find(|node| {
            let Some(session) =
                self.sessions.get_mut(node).filter(|it| !it.wanted.is_empty() && !it.is_busy())
            else {
                return false;
            };
            let Some(route) =
                turn.cluster.route_to(*node, life.purpose).filter(|_| turn.alarm.passed(session.retry_at))
            else {
                return false;
            };
            if let Some(dialled) = session.dial.as_mut().and_then(|dial| dial.try_take()) {
                session.dial = None;
                self.news.faults.extend(dialled.err().filter(|error| !error.is_retriable()));
            }
            // Nothing waits behind a connection that is still being made.
            let is_free = turn.cluster.connections.is_free(&route, turn.alarm.now);
            if !is_free {
                session.dial.get_or_insert_with(|| turn.cluster.connections.when_free(route));
            }
            is_free
        });
        node.map(|node| (node, wait))
    }

    fn send(&mut self, life: &mut Life, next: Option<(NodeId, Duration)>, turn: &mut Turn<'_>) {
        let (member, now) = (Member { group: &self.shared.group, id: &life.member.id }, turn.alarm.now);
        for (node, session) in self.sessions.iter_mut().filter(|(_, session)| !session.is_busy()) {
            let wait =
                next.filter(|(next, _)| next == node && !session.must_acknowledge()).map(|(_, wait)| wait);
            if wait.is_none() && !session.owes() {
                continue;
            }
            match (turn.cluster.route_to(*node, life.purpose), wait) {
                (None, _) => session
                    .give_up(&Error::waiting(format_args!("the address of broker {node}")), &mut self.news),
                (Some(route), None) => session.acknowledge(route, member, false, turn.cluster, now),
                (Some(route), Some(wait)) => {
                    let limit = self.shared.state().max_records;
                    session.fetch(route, member, (limit, wait), turn.cluster, now);
                    (life.last_asked, life.poll_at) = (*node, now + SHORTEST_WAIT);
                    turn.alarm.passed(now + wait + LATENESS);
                }
            }
        }
    }

    fn step_closing(&mut self, life: &mut Life, turn: &mut Turn<'_>) -> bool {
        let (now, timeout) = (turn.alarm.now, turn.cluster.settings.close_timeout);
        let is_late = turn.alarm.passed(*life.close_by.get_or_insert(now + timeout));
        let member = Member { group: &self.shared.group, id: &life.member.id };
        for (node, session) in &mut self.sessions {
            session.collect(true, &mut self.news, now);
            match turn.cluster.route_to(*node, life.purpose) {
                Some(route) if session.is_open() && !session.is_busy() => {
                    session.acknowledge(route, member, true, turn.cluster, now)
                }
                Some(_) if !is_late => {}
                _ => session.give_up(
                    &Error::timed_out(timeout, Error::waiting(format_args!("broker {node}"))),
                    &mut self.news,
                ),
            }
        }
        self.tell_news(now);
        // A fetch may yet lock records, which only closing the session frees at once.
        let mut is_done = |session: &Session| {
            !session.is_busy()
                || session.is_settled()
                    && session.fetch_due().is_some_and(|due| turn.alarm.passed(due + LATENESS))
        };
        let is_over = self.sessions.values().all(&mut is_done) & (life.member.leave(turn) || is_late);
        if is_over {
            turn.cluster.connections.close(|route| route.purpose == life.purpose, |_| Error::Closed);
        }
        is_over
    }

    /// Ends the consumer, with `error` if it is cut short. Returns why answers have not counted, if no call is there
    /// to be told.
    pub(crate) fn finish(mut self, error: Option<&Error>, now: Instant) -> Option<Error> {
        let error = error.cloned().unwrap_or(Error::Closed);
        for session in self.sessions.values_mut() {
            session.collect(true, &mut self.news, now);
            session.give_up(&error, &mut self.news);
        }
        self.tell_news(now);
        let (mut requests, failure) = (Vec::new(), self.shared.state().ended.clone().unwrap_or(Ok(())));
        self.shared.tell(|state| {
            state.ended.get_or_insert(Err(error));
            (requests, state.is_gone) = (std::mem::take(&mut state.requests), true);
        });
        requests.into_iter().for_each(|request| self.handle_request(request));
        let replies = Vec::from_iter(self.flushes.drain().chain(self.closers.drain(..)));
        let unreported = self.flushes.unreported();
        let is_heard = replies.iter().any(|reply| !reply.is_abandoned());
        replies.into_iter().for_each(|reply| reply.send(unreported.clone().map_or(failure.clone(), Err)));
        unreported.filter(|_| !is_heard)
    }
}

impl Life {
    fn begin(shared: &Shared, topics: &[Arc<str>], turn: &mut Turn<'_>) -> Self {
        let (number, names) =
            (turn.cluster.new_reader(), topics.iter().map(|name| name.to_string()).collect());
        let (metadata_version, is_leaderless, poll_at, glance_at, close_by) = Default::default();
        Self {
            since: turn.alarm.now,
            purpose: Purpose::Fetch(number),
            watches: topics.iter().map(|name| turn.cluster.metadata.watch(name)).collect(),
            member: ShareMember::new(shared.group.clone(), names, number, turn),
            last_asked: NodeId(-1),
            metadata_version,
            is_leaderless,
            poll_at,
            glance_at,
            refused: None,
            close_by,
        }
    }
}
