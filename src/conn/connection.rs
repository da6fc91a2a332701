//! One connection, from the wish for it to its end. Every stage has a deadline.
//!
//! ```text
//! Waiting ──▶ Resolving ──▶ Connecting ──▶ Open (proxy, TLS, versions, SASL) ──▶ Open (ready)
//!                               ▲───── the next address ─────┘
//! ```

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use super::Action;
use super::dialer::Dialer;
use super::exchange::Exchange;
use super::login::{Login, Term};
use super::pool::{ConnectionId, Route};
use super::session::Session;
use crate::base::{Alarm, Branch, BrokerStats, ClientEvent, Error, Instant, Reply, SocketId};
use crate::link::CLOSED;

/// A broker that keeps us waiting this long may be frozen or cut off. That ends nothing by itself,
/// but makes the client ask the others who leads now.
const STALL: Duration = Duration::from_millis(500);

const OLD: &str = "A broker before 0.10 needs broker_version (broker.version)";

pub(super) struct Connection {
    id: ConnectionId,
    pub route: Route,
    socket: Option<SocketId>,
    stage: Stage,
    /// When set-up began, and when the present step of it must be done.
    started: Instant,
    step_deadline: Instant,
    untried: VecDeque<SocketAddr>,
    queued: VecDeque<Exchange>,
    /// Told when the connection is ready.
    waiters: Vec<Reply<()>>,
    /// Whether the host has been told to write and has not finished.
    writing: bool,
    pub stalled: bool,
    /// The broker has lost a leadership since set-up began.
    deposed: bool,
    login: Option<Box<Login>>,
    term: Option<Term>,
}

enum Stage {
    Waiting { until: Instant },
    Resolving,
    Connecting,
    Open(Box<Session>),
}

/// Why a connection is to be closed.
pub(super) enum End {
    Idle,
    Failed(Error),
}

impl Connection {
    pub fn new(id: ConnectionId, route: Route, not_before: Instant) -> Self {
        Self {
            id,
            route,
            socket: None,
            stage: Stage::Waiting { until: not_before },
            started: not_before,
            step_deadline: not_before,
            untried: VecDeque::new(),
            queued: VecDeque::new(),
            waiters: Vec::new(),
            writing: false,
            stalled: false,
            deposed: false,
            login: None,
            term: None,
        }
    }

    pub fn session(&mut self) -> Option<&mut Session> {
        if let Stage::Open(session) = &mut self.stage { Some(session) } else { None }
    }

    pub fn is_ready(&self) -> bool {
        matches!(&self.stage, Stage::Open(session) if session.is_ready())
    }

    /// Whether a request would leave at once.
    pub fn is_free(&self, now: Instant) -> bool {
        matches!(&self.stage, Stage::Open(session) if session.is_ready() && session.throttled_until <= now)
    }

    /// Whether the connection is ready and nothing depends on it.
    pub fn is_idle(&self) -> bool {
        let quiet =
            matches!(&self.stage, Stage::Open(session) if session.is_ready() && session.oldest().is_none());
        quiet && self.queued.is_empty()
    }

    /// Gives up on what is waiting now, as soon as it stalls.
    pub fn depose(&mut self) {
        self.deposed = true;
        self.session().into_iter().for_each(Session::depose);
    }

    pub fn add_to(&self, stats: &mut BrokerStats) {
        stats.connections += u64::from(self.is_ready());
        stats.requests_waiting += self.queued.len() as u64;
        if let Stage::Open(session) = &self.stage {
            stats.add(&session.counts);
            stats.requests_waiting += session.waiting() as u64;
        }
    }

    pub fn push(&mut self, exchange: Exchange) {
        self.queued.push_back(exchange);
    }

    pub fn tell_when_free(&mut self, reply: Reply<()>) {
        self.waiters.push(reply);
    }

    /// Moves things on and checks the deadlines. Returns whether a waiter was answered.
    pub fn step(&mut self, dialer: &mut Dialer, alarm: &mut Alarm) -> Result<bool, End> {
        if let Stage::Waiting { until } = self.stage {
            if !alarm.passed(until) {
                return Ok(false);
            }
            let Some(loaded) = dialer.load_tls(alarm.now) else {
                watch_provider(alarm);
                return Ok(false);
            };
            loaded.map_err(End::Failed)?;
            self.start(dialer, alarm.now);
        }
        if dialer.settings.sasl.is_some()
            && let Err(error) = self.authenticate(dialer, alarm.now)
        {
            self.try_next_address(error, dialer, alarm.now).map_err(End::Failed)?;
        }
        let answered = if self.is_ready() {
            self.step_ready(dialer, alarm)?
        } else {
            self.step_setup(dialer, alarm).map(|()| false)?
        };
        if let (Stage::Open(session), Some(socket)) = (&self.stage, self.socket)
            && session.link.has_output()
            && !std::mem::replace(&mut self.writing, true)
        {
            dialer.actions.push_back(Action::Write(socket));
        }
        Ok(answered)
    }

    /// Authenticates the session, whenever that is due.
    fn authenticate(&mut self, dialer: &mut Dialer, now: Instant) -> Result<(), Error> {
        let Stage::Open(session) = &mut self.stage else { return Ok(()) };
        let is_due = session.is_authenticating()
            || session.is_ready()
                && !self.queued.is_empty()
                && self.term.is_some_and(|term| now >= term.renew_at);
        if self.login.is_none() && !is_due {
            return Ok(());
        }
        if let Some(term) =
            self.login.get_or_insert_with(|| Box::new(Login::new(now))).advance(session, dialer, now)?
        {
            if session.is_ready() {
                dialer.surroundings.reached(Branch::Reauthenticated);
            }
            (self.login, self.term) = (None, term);
            session.handle_authenticated();
        }
        Ok(())
    }

    fn step_setup(&mut self, dialer: &mut Dialer, alarm: &mut Alarm) -> Result<(), End> {
        while alarm.passed(self.step_deadline) {
            dialer.surroundings.reached(Branch::ConnectTimedOut);
            let is_mute = matches!(&self.stage, Stage::Open(session) if !session.has_versions() && !session.link.is_handshaking());
            let advice = if is_mute { format!(". {OLD}") } else { String::new() };
            let problem =
                format!("timed out after {:.1?} {}{advice}", alarm.now - self.started, self.doing());
            self.try_next_address(self.error(problem), dialer, alarm.now).map_err(End::Failed)?;
        }
        self.stalled = alarm.passed(self.started + STALL);
        if self.login.as_ref().is_some_and(|login| login.is_preparing()) {
            watch_provider(alarm);
        }
        if self.stalled && self.deposed && !self.queued.is_empty() {
            return Err(End::Failed(
                self.error(format!("the broker was replaced as leader {}", self.doing())),
            ));
        }
        Ok(())
    }

    fn step_ready(&mut self, dialer: &mut Dialer, alarm: &mut Alarm) -> Result<bool, End> {
        let Stage::Open(session) = &mut self.stage else { return Ok(false) };
        if let Some(duration) = session.new_throttle.take() {
            dialer.surroundings.reached(Branch::Throttled);
            dialer
                .surroundings
                .events
                .push(ClientEvent::Throttled { address: self.route.address.clone(), duration });
        }
        let (mut answered, mut is_held) = (false, false);
        if let Some(login) = &self.login {
            is_held = !login.is_preparing() || self.term.is_some_and(|term| alarm.now >= term.hold_at);
            if login.is_preparing() {
                watch_provider(alarm);
            } else if !login.is_draining()
                && alarm.passed(login.since.max(session.throttled_until) + dialer.settings.connect_timeout)
            {
                return Err(End::Failed(self.error("timed out while authenticating again".into())));
            }
        }
        let has_work = !(self.queued.is_empty() && self.waiters.is_empty());
        if has_work && !is_held && alarm.passed(session.throttled_until) {
            for exchange in self.queued.drain(..).filter(|exchange| !exchange.messages.is_abandoned()) {
                answered |= !session.send(exchange, alarm.now);
            }
            answered |= !self.waiters.is_empty();
            self.waiters.drain(..).for_each(|waiter| waiter.send(Ok(())));
        }
        let Some((api, due)) = session.oldest() else {
            self.stalled = false;
            let idle_at = session.progress_at.max(session.throttled_until) + dialer.settings.idle_timeout;
            return if !answered && self.login.is_none() && alarm.passed(idle_at) {
                Err(End::Idle)
            } else {
                Ok(answered)
            };
        };
        self.stalled = alarm.passed(due + STALL);
        let timeout = dialer.settings.request_timeout;
        let problem = match (alarm.passed(due + timeout), self.stalled && session.is_deposed()) {
            (true, _) => format!("no answer to a {api:?} request in {timeout:.1?}"),
            (_, true) => {
                format!("no answer to a {api:?} request, and the broker has been replaced as leader")
            }
            _ => return Ok(answered),
        };
        dialer.surroundings.reached(if due + timeout <= alarm.now {
            Branch::RequestTimedOut
        } else {
            Branch::DeposedBrokerLeft
        });
        Err(End::Failed(self.error(problem)))
    }

    fn start(&mut self, dialer: &mut Dialer, now: Instant) {
        (self.started, self.step_deadline) = (now, now + dialer.settings.connect_timeout);
        let address = dialer.first_hop(&self.route.address);
        match address.literal() {
            Some(address) => self.dial(address, dialer, now),
            None => {
                let socket = dialer.renew(&mut self.socket, self.id);
                dialer.actions.push_back(Action::Resolve { socket, address });
                self.stage = Stage::Resolving;
            }
        }
    }

    /// Each address gets an equal share of the time that is left.
    fn dial(&mut self, address: SocketAddr, dialer: &mut Dialer, now: Instant) {
        let left = self.started + dialer.settings.connect_timeout - now;
        self.step_deadline = now + left / (self.untried.len().min(3) as u32 + 1);
        let socket = dialer.renew(&mut self.socket, self.id);
        tracing::debug!(broker = %self.route.address, %address, purpose = ?self.route.purpose, "connecting");
        dialer.actions.push_back(Action::Connect {
            socket,
            address,
            broker: dialer.first_hop(&self.route.address),
        });
        self.end_session(dialer);
        (self.writing, self.login, self.term) = (false, None, None);
    }

    /// Keeps what it has counted.
    fn end_session(&mut self, dialer: &mut Dialer) -> Option<Box<Session>> {
        let Stage::Open(session) = std::mem::replace(&mut self.stage, Stage::Connecting) else { return None };
        dialer.counts.entry(self.route.address.clone()).or_default().add(&session.counts);
        Some(session)
    }

    /// Goes on after `error` if set-up is under way and the name has another address.
    pub fn try_next_address(&mut self, error: Error, dialer: &mut Dialer, now: Instant) -> Result<(), Error> {
        let may_go_on =
            !self.is_ready() && error.is_retriable() && now < self.started + dialer.settings.connect_timeout;
        let address = self.untried.pop_front().filter(|_| may_go_on).ok_or(error)?;
        self.dial(address, dialer, now);
        Ok(())
    }

    /// `failures` picks the first address to try, so that each gets its turn.
    pub fn handle_resolved(
        &mut self,
        addresses: Vec<SocketAddr>,
        failures: u32,
        dialer: &mut Dialer,
        now: Instant,
    ) -> Result<(), Error> {
        if !matches!(self.stage, Stage::Resolving) {
            return Ok(());
        }
        self.untried = addresses.into();
        self.untried.rotate_left(failures as usize % self.untried.len().max(1));
        self.try_next_address(self.error("the name has no address".into()), dialer, now)
    }

    pub fn handle_connected(&mut self, dialer: &mut Dialer, now: Instant) -> Result<(), Error> {
        if matches!(self.stage, Stage::Connecting) {
            let (link, address) = (dialer.link(&self.route.address)?, self.route.address.clone());
            self.stage = Stage::Open(Box::new(Session::new(address, dialer, link, now)));
        }
        Ok(())
    }

    /// Returns whether the bytes call for a step. The middle of a frame only puts deadlines off.
    pub fn handle_read(&mut self, count: usize, dialer: &mut Dialer, now: Instant) -> Result<bool, Error> {
        let Stage::Open(session) = &mut self.stage else { return Ok(false) };
        let read = session.handle_read(count, now);
        let read =
            read.map(|completed| completed || self.stalled || session.link.has_output() && !self.writing);
        // A broker closes the connection right after it refuses us, so its words must be taken first.
        let read = if self.login.is_some() { self.authenticate(dialer, now).and(read) } else { read };
        let read = read.map_err(|error| match &error {
            Error::Connection { problem, .. } if **problem == *CLOSED => self.closed_error(None, dialer),
            _ => error,
        });
        read.or_else(|error| self.try_next_address(error, dialer, now).map(|()| true))
    }

    pub fn handle_written(&mut self, count: usize, now: Instant) -> bool {
        let Stage::Open(session) = &mut self.stage else { return false };
        let ended = session.handle_written(count, now);
        self.writing &= session.link.has_output();
        ended
    }

    /// The error for a socket that the host has lost, with the system's words if it has any.
    pub fn closed_error(&self, cause: Option<String>, dialer: &Dialer) -> Error {
        let cause = cause.unwrap_or_else(|| CLOSED.into());
        self.error(match &self.stage {
            Stage::Resolving | Stage::Connecting if dialer.settings.proxy.is_some() => {
                format!("cannot reach the proxy {}: {cause}", dialer.first_hop(&self.route.address))
            }
            Stage::Resolving => format!("cannot resolve the name: {cause}"),
            Stage::Open(session) if session.link.is_tunnelling() => {
                format!("{cause} {}; is it SOCKS5?", self.doing())
            }
            Stage::Open(session) if session.link.is_handshaking() => {
                format!("{cause} {}; is this a TLS port?", self.doing())
            }
            Stage::Open(session) if !session.has_versions() => {
                format!("{cause} {}; is this a Kafka port, and does it need TLS? {OLD}", self.doing())
            }
            Stage::Open(_) if self.login.is_some() => format!("{cause} {}", self.doing()),
            Stage::Open(session) if !session.is_admitted && dialer.settings.sasl.is_none() => {
                format!("{cause} at the first request; does this port need SASL authentication?")
            }
            _ => cause,
        })
    }

    /// Closes the socket and fails everything that depended on it.
    pub fn close(mut self, error: &Error, dialer: &mut Dialer) {
        dialer.release(&mut self.socket);
        if let Some(session) = self.end_session(dialer) {
            session.fail(error);
        }
        self.queued.into_iter().for_each(|exchange| exchange.messages.fail(error.clone()));
        self.waiters.into_iter().for_each(|waiter| waiter.send(Err(error.clone())));
    }

    fn doing(&self) -> &'static str {
        match &self.stage {
            Stage::Waiting { .. } | Stage::Resolving => "while resolving the name",
            Stage::Connecting => "while connecting",
            Stage::Open(session) if session.link.is_tunnelling() => "while asking the proxy",
            Stage::Open(session) if session.link.is_handshaking() => "during the TLS handshake",
            Stage::Open(_) if self.login.is_some() => "while authenticating",
            Stage::Open(_) => "while asking for versions",
        }
    }

    pub fn error(&self, problem: String) -> Error {
        Error::Connection { address: self.route.address.clone(), problem: problem.into() }
    }
}

/// A provider that never answers wakes nobody, so whoever waits for one looks again now and then.
fn watch_provider(alarm: &mut Alarm) {
    alarm.passed(alarm.now + Duration::from_millis(100));
}
