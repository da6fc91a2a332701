//! All of a client's connections, opened when first needed, and the health of each address.

use std::collections::{BTreeMap, VecDeque};
use std::io::IoSlice;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;

use super::connection::{Connection, End};
use super::dialer::Dialer;
use super::exchange::Exchange;
use super::{Action, Answer, ConnectionSettings, Terms};
use crate::base::{
    Address, Alarm, Backoff, BrokerStats, ClientEvent, Error, Instant, Pending, SocketId, Surroundings,
    millis, pending,
};
use crate::wire::{Preamble, Request};

/// The longest wait bounds how late the client notices a broker that is back.
const RECONNECT: Backoff = Backoff { first: Duration::from_millis(50), longest: Duration::from_millis(800) };

/// A broker answers a connection in order, so requests that may wait get connections of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    /// Requests that are answered at once.
    Control,
    /// Changes that wait for the controller or for replicas.
    Admin,
    Produce,
    /// The fetches of one reader.
    Fetch(u64),
    /// One member's heartbeats and commits, and its joins, which wait for the rest of its group.
    Group(u64),
    Join(u64),
    /// One transactional producer's requests to coordinators.
    Transaction(u64),
    /// Requests that the user has encoded, and that may upset their connection.
    Raw,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Route {
    pub address: Address,
    pub purpose: Purpose,
}

pub(super) type ConnectionId = u64;

/// An address whose last connection failed.
pub(crate) struct Failure {
    pub error: Error,
    pub at: Instant,
    pub retry_at: Instant,
    in_a_row: u32,
}

pub(crate) struct Connections {
    open: BTreeMap<ConnectionId, Connection>,
    routes: BTreeMap<Route, ConnectionId>,
    last_id: ConnectionId,
    failures: BTreeMap<Address, Failure>,
    dialer: Dialer,
    rng: Rng,
    /// Whether a connection has been lost since this was last cleared.
    pub lost_one: bool,
}

impl Connections {
    pub fn new(settings: ConnectionSettings, surroundings: &Surroundings, rng: Rng) -> Result<Self, Error> {
        let dialer = Dialer::new(settings, surroundings)?;
        let (open, routes, failures) = Default::default();
        Ok(Self { open, routes, last_id: 0, failures, dialer, rng, lost_one: false })
    }

    /// Sends a request once the route is connected. It fails if that connection does, and is never
    /// sent if the answer is dropped first.
    pub fn send<R: Request>(
        &mut self,
        route: Route,
        request: R,
        terms: Terms,
    ) -> Pending<Answer<R::Response>> {
        let (exchange, answer) = Exchange::new(request, terms);
        self.connection(route).push(exchange);
        answer
    }

    /// As [`send`](Self::send), for a body that is encoded already.
    pub fn send_raw(&mut self, route: Route, preamble: Preamble, body: Bytes) -> Pending<Bytes> {
        let (exchange, answer) = Exchange::raw(preamble, body);
        self.connection(route).push(exchange);
        answer
    }

    pub fn stats(&self) -> BTreeMap<Address, BrokerStats> {
        let mut stats = self.dialer.counts.clone();
        self.open.values().for_each(|it| it.add_to(stats.entry(it.route.address.clone()).or_default()));
        stats
    }

    /// Whether a request on this route would leave at once.
    pub fn is_free(&self, route: &Route, now: Instant) -> bool {
        self.routes.get(route).is_some_and(|id| self.open[id].is_free(now))
    }

    /// Whether the route's connection is set up, so that what is given to it may be written.
    pub fn is_ready(&self, route: &Route) -> bool {
        self.routes.get(route).is_some_and(|id| self.open[id].is_ready())
    }

    /// Connects if need be, and ends when the route [is free](Self::is_free) or has failed.
    pub fn when_free(&mut self, route: Route) -> Pending<()> {
        let (reply, free) = pending();
        self.connection(route).tell_when_free(reply);
        free
    }

    /// Connects ahead of a request that is likely to come.
    pub fn dial(&mut self, route: Route) {
        if !self.is_ready(&route) {
            drop(self.when_free(route));
        }
    }

    /// How long a request may ask a broker to take, so that its answer comes before our own timeout.
    pub fn broker_timeout_ms(&self) -> i32 {
        millis(self.dialer.settings.request_timeout / 10 * 9)
    }

    pub fn max_response_bytes(&self) -> usize {
        self.dialer.settings.max_response_bytes
    }

    /// Whether every broker that is connected takes `version` of a request, or a later one.
    pub fn all_support<R: Request>(&mut self, version: i16) -> bool {
        self.open
            .values_mut()
            .filter_map(|connection| connection.session()?.newest(R::API))
            .all(|newest| newest >= version)
    }

    /// Makes each new connection check that its broker belongs to this cluster.
    pub fn pin_cluster(&mut self, id: Option<&str>) {
        self.dialer.cluster_id = id.map(Into::into);
    }

    pub fn is_backing_off(&self, address: &Address, now: Instant) -> bool {
        self.failure(address).is_some_and(|failure| now < failure.retry_at)
    }

    pub fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    pub fn failure(&self, address: &Address) -> Option<&Failure> {
        self.failures.get(address)
    }

    /// The addresses that are keeping us waiting.
    pub fn stalled(&self) -> impl Iterator<Item = &Address> {
        self.open.values().filter(|connection| connection.stalled).map(|connection| &connection.route.address)
    }

    /// Gives up on the connections that `picks` as soon as they stall: their work belongs elsewhere.
    pub fn depose(&mut self, picks: impl Fn(&Route) -> bool) {
        self.open.values_mut().filter(|connection| picks(&connection.route)).for_each(Connection::depose);
    }

    /// Closes the connections that `picks`, and fails their requests with `error`.
    pub fn close(&mut self, picks: impl Fn(&Route) -> bool, error: impl Fn(&Route) -> Error) {
        for (_, connection) in self.open.extract_if(.., |_, connection| picks(&connection.route)) {
            self.routes.remove(&connection.route);
            let error = error(&connection.route);
            connection.close(&error, &mut self.dialer);
        }
    }

    pub fn actions(&mut self) -> &mut VecDeque<Action> {
        &mut self.dialer.actions
    }

    /// Sends what is queued and checks every deadline. Returns whether any request or wait ended.
    pub fn step(&mut self, alarm: &mut Alarm) -> bool {
        let (mut answered, mut ended) = (false, Vec::new());
        for connection in self.open.values_mut() {
            match connection.step(&mut self.dialer, alarm) {
                Ok(any) => answered |= any,
                Err(end) => ended.push((connection.route.clone(), end)),
            }
        }
        answered |= !ended.is_empty();
        for (route, end) in ended {
            match end {
                End::Idle => self.close(|other| *other == route, |_| Error::Closed),
                End::Failed(error) => self.fail(&route, error, alarm.now),
            }
        }
        answered
    }

    pub fn handle_resolved(&mut self, socket: SocketId, addresses: Vec<SocketAddr>, now: Instant) {
        let failure =
            self.dialer.sockets.get(&socket).and_then(|id| self.failures.get(&self.open[id].route.address));
        let failures = failure.map_or(0, |failure| failure.in_a_row);
        self.handle(socket, now, |connection, dialer| {
            connection.handle_resolved(addresses, failures, dialer, now)
        });
    }

    pub fn handle_connected(&mut self, socket: SocketId, now: Instant) {
        self.handle(socket, now, |connection, dialer| connection.handle_connected(dialer, now));
    }

    pub fn handle_closed(&mut self, socket: SocketId, cause: Option<String>, now: Instant) {
        self.handle(socket, now, |connection, dialer| {
            connection.try_next_address(connection.closed_error(cause, dialer), dialer, now)
        });
    }

    pub fn read_buffer(&mut self, socket: SocketId) -> Option<&mut [u8]> {
        Some(self.by_socket(socket)?.session()?.link.read_buffer())
    }

    /// Returns whether the bytes call for a turn.
    pub fn handle_read(&mut self, socket: SocketId, count: usize, now: Instant) -> bool {
        let (mut was_ready, mut matters) = (false, true);
        self.handle(socket, now, |connection, dialer| {
            was_ready = connection.is_ready();
            connection.handle_read(count, dialer, now).map(|news| matters = news)
        });
        // An old connection that works says nothing of new ones, unless nobody is trying those any more.
        if matters
            && let Some(connection) = self.dialer.sockets.get(&socket).map(|id| &self.open[id])
            && let Some(failure) = self.failures.get(&connection.route.address)
            && connection.is_ready()
            && (!was_ready || now > failure.retry_at + RECONNECT.longest)
        {
            self.failures.remove(&connection.route.address);
        }
        matters
    }

    pub fn write_slices(&mut self, socket: SocketId) -> Vec<IoSlice<'_>> {
        let session = self.by_socket(socket).and_then(Connection::session);
        session.map(|session| session.link.write_slices()).unwrap_or_default()
    }

    /// Returns whether a request that gets no answer has ended.
    pub fn handle_written(&mut self, socket: SocketId, count: usize, now: Instant) -> bool {
        self.by_socket(socket).is_some_and(|connection| connection.handle_written(count, now))
    }

    fn connection(&mut self, route: Route) -> &mut Connection {
        let id = *self.routes.entry(route.clone()).or_insert_with(|| {
            self.last_id += 1;
            self.last_id
        });
        self.open.entry(id).or_insert_with(|| {
            let retry_at = self.failures.get(&route.address).map(|failure| failure.retry_at);
            Connection::new(id, route, retry_at.unwrap_or_default())
        })
    }

    fn by_socket(&mut self, socket: SocketId) -> Option<&mut Connection> {
        self.open.get_mut(self.dialer.sockets.get(&socket)?)
    }

    fn handle(
        &mut self,
        socket: SocketId,
        now: Instant,
        input: impl FnOnce(&mut Connection, &mut Dialer) -> Result<(), Error>,
    ) {
        let Some(connection) = self.dialer.sockets.get(&socket).and_then(|id| self.open.get_mut(id)) else {
            return;
        };
        if let Err(error) = input(connection, &mut self.dialer) {
            let route = connection.route.clone();
            self.fail(&route, error, now);
        }
    }

    fn fail(&mut self, route: &Route, error: Error, now: Instant) {
        let Some(connection) = self.routes.remove(route).and_then(|id| self.open.remove(&id)) else { return };
        // Brokers close idle connections as a matter of course.
        if !(connection.is_idle() && error.is_retriable()) {
            let in_a_row =
                self.failures.get(&route.address).map_or(0, |failure| failure.in_a_row).saturating_add(1);
            let retry_at = now + RECONNECT.wait(in_a_row, &mut self.rng);
            self.failures
                .insert(route.address.clone(), Failure { error: error.clone(), at: now, retry_at, in_a_row });
            self.dialer.counts.entry(route.address.clone()).or_default().failures += 1;
            self.dialer.surroundings.events.push(ClientEvent::ConnectionFailed(error.clone()));
        }
        connection.close(&error, &mut self.dialer);
        self.lost_one = true;
    }
}
