//! The engine: the wiring between the host, the cluster and the features.

use std::fmt;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::task::Waker;

use super::client::Post;
use super::{Client, Config};
use crate::base::{
    Alarm, ClientEvent, Error, Host, Instant, Mailbox, Pending, Reply, SocketId, Stats, Surroundings, Tether,
};
use crate::cluster::{Cluster, Router};
use crate::conn::Action;
use crate::fetch::Fetcher;
use crate::produce::{Failures, FlushError, Report, Sender};
use crate::share::Sharer;

/// Producers that have gone leave their unseen failures for the client's close. Past this many, the
/// oldest is reported to the host at once.
const KEPT_FAILURES: usize = 4;

/// A whole Kafka client with no I/O: bytes and time go in, bytes and actions come out.
///
/// The application uses the [`Client`] that comes with it. The host that owns the engine repeats:
///
/// 1. Carry out each [`poll_action`](Self::poll_action), until there is none.
/// 2. Sleep until a socket is ready, the [waker](Self::set_waker) is woken, or
///    [`next_deadline`](Self::next_deadline) has come.
/// 3. Tell the engine what happened, with the `handle_` methods.
///
/// Inputs may come in any order and number. Waking early is harmless, and so is naming a socket that
/// the engine has closed. If the engine is dropped, everything that waits on it gets [`Error::Closed`].
pub struct Engine {
    cluster: Cluster,
    router: Router,
    senders: Vec<Sender>,
    fetchers: Vec<Fetcher>,
    sharers: Vec<Sharer>,
    post: Post,
    handles: Weak<Tether>,
    life: Life,
    unseen: Vec<Failures>,
    /// Why a consumer that has gone could not commit, for the client's close to report.
    uncommitted: Option<Error>,
    barriers: Vec<Barrier>,
    /// Whether there has been an input since the last turn.
    touched: bool,
    now: Instant,
    deadline: Option<Instant>,
    producers_made: u64,
    #[cfg(feature = "metrics")]
    meter: Option<super::meter::Meter>,
}

/// Flushes, and the commit that waits for them.
type Barrier = (Vec<Pending<(), FlushError>>, Reply<bool>);

enum Life {
    Running,
    /// `since` is `None` if the handles were dropped, and so nobody is waiting.
    Closing {
        since: Option<Instant>,
        replies: Vec<Reply<(), FlushError>>,
    },
    Stopped,
}

impl Engine {
    /// Checks the configuration and makes an engine, with its first handle. It connects when it is
    /// first given something to do.
    pub fn new(config: impl Into<Config>, host: impl Host) -> Result<(Self, Client), Error> {
        let surroundings =
            Surroundings { host: Arc::new(host), signal: Arc::default(), events: Default::default() };
        let signal = || surroundings.signal.clone();
        let post = Post {
            tasks: Mailbox::new(signal()),
            stats: Mailbox::new(signal()),
            senders: Mailbox::new(signal()),
            fetchers: Mailbox::new(signal()),
            sharers: Mailbox::new(signal()),
            closes: Mailbox::new(signal()),
            closed: Arc::default(),
        };
        let (tether, config) = (Tether::new(surroundings.clone()), config.into());
        let presets = Arc::new(config.presets.clone());
        let engine = Self {
            producers_made: 0,
            #[cfg(feature = "metrics")]
            meter: (config.metrics)
                .map(|every| super::meter::Meter::new(every, config.connection.client_id.clone())),
            cluster: config.into_cluster(surroundings)?,
            router: Router::default(),
            senders: Vec::new(),
            fetchers: Vec::new(),
            sharers: Vec::new(),
            post: post.clone(),
            handles: Arc::downgrade(&tether),
            life: Life::Running,
            unseen: Vec::new(),
            uncommitted: None,
            barriers: Vec::new(),
            touched: false,
            now: Instant::ZERO,
            deadline: None,
        };
        Ok((engine, Client::new(post, tether, presets)))
    }

    /// Sets what handles and jobs wake when they have something for the engine. A host that uses
    /// them only on its own thread, and polls for actions afterwards, needs none.
    pub fn set_waker(&mut self, waker: &Waker) {
        self.cluster.surroundings.signal.set_waker(waker);
    }

    /// The next thing for the host to do. This is also where the engine acts on its inputs, on what
    /// the handles have asked for, and on deadlines that have passed.
    pub fn poll_action(&mut self, now: Instant) -> Option<Action> {
        self.now = self.now.max(now);
        if self.cluster.connections.actions().is_empty() {
            let woken = self.cluster.surroundings.signal.take() | std::mem::take(&mut self.touched);
            if woken || self.deadline.is_some_and(|deadline| deadline <= self.now) {
                let mut turns = 0_u32;
                while self.turn() {
                    turns = turns.saturating_add(1);
                    debug_assert!(turns < 10_000, "the machines keep asking for another turn");
                }
            }
        }
        self.cluster.connections.actions().pop_front()
    }

    /// When to poll again if nothing else happens.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Whether the client has been closed or dropped and has finished, so that the host can stop.
    pub fn is_stopped(&self) -> bool {
        matches!(self.life, Life::Stopped)
    }

    /// Answers [`Action::Resolve`].
    pub fn handle_resolved(
        &mut self,
        socket: SocketId,
        addresses: io::Result<Vec<SocketAddr>>,
        now: Instant,
    ) {
        match addresses {
            Ok(addresses) => self.input().handle_resolved(socket, addresses, now),
            Err(error) => self.handle_closed(socket, Some(error), now),
        }
    }

    /// Answers [`Action::Connect`].
    pub fn handle_connected(&mut self, socket: SocketId, now: Instant) {
        self.input().handle_connected(socket, now);
    }

    /// Says that a socket could not be opened or has failed, or, with no error, that the peer has closed it.
    pub fn handle_closed(&mut self, socket: SocketId, error: Option<io::Error>, now: Instant) {
        self.input().handle_closed(socket, error.map(|error| error.to_string()), now);
    }

    /// Where to read a socket's next bytes to, before calling [`handle_read`](Self::handle_read).
    /// It is `None` if the socket is not open, and is never empty.
    pub fn read_buffer(&mut self, socket: SocketId) -> Option<&mut [u8]> {
        self.cluster.connections.read_buffer(socket)
    }

    /// Says that `count` bytes were put at the start of the read buffer. Zero means that the peer has
    /// closed the socket.
    pub fn handle_read(&mut self, socket: SocketId, count: usize, now: Instant) {
        match count {
            0 => self.handle_closed(socket, None, now),
            _ => self.touched |= self.cluster.connections.handle_read(socket, count, now),
        }
    }

    /// The next bytes for a socket, for one vectored write. There are none once all has been written.
    pub fn write_slices(&mut self, socket: SocketId) -> Vec<IoSlice<'_>> {
        self.cluster.connections.write_slices(socket)
    }

    /// Says that the socket took the first `count` bytes of the write slices.
    pub fn handle_written(&mut self, socket: SocketId, count: usize, now: Instant) {
        self.touched |= self.cluster.connections.handle_written(socket, count, now);
    }

    fn input(&mut self) -> &mut crate::conn::Connections {
        self.touched = true;
        &mut self.cluster.connections
    }

    /// Gives every machine a turn. Returns whether one has left something for another.
    fn turn(&mut self) -> bool {
        if self.is_stopped() {
            return false;
        }
        let alarm = &mut Alarm::new(self.now);
        self.cluster.begin(alarm.now);
        if let Some(error) = self.cluster.fatal.take() {
            self.cluster.surroundings.events.push(ClientEvent::Fatal(error.clone()));
            self.stop(Some(&error));
            return false;
        }
        if self.cluster.surroundings.signal.take_mail() || self.handles.strong_count() == 0 {
            self.read_mail();
        }
        self.step_senders(alarm);
        if !self.unseen.is_empty() || !self.sharers.is_empty() || !self.fetchers.is_empty() {
            self.step_readers(alarm);
        }
        let again = self.router.step(&mut self.cluster, alarm) | self.cluster.end(alarm);
        while self.unseen.len() > KEPT_FAILURES && matches!(self.life, Life::Running) {
            self.unseen.remove(0);
        }
        if let Life::Closing { since, .. } = self.life {
            let overdue =
                since.is_some_and(|since| alarm.passed(since + self.cluster.settings.close_timeout));
            if self.senders.is_empty()
                && (overdue || self.fetchers.is_empty() && self.sharers.is_empty() && self.router.is_idle())
            {
                self.stop(None);
                return false;
            }
        }
        #[cfg(feature = "metrics")]
        if self.meter.as_mut().is_some_and(|meter| meter.is_due(alarm)) {
            self.publish(None);
        }
        self.deadline = alarm.next();
        again
    }

    fn step_senders(&mut self, alarm: &mut Alarm) {
        let mut index = 0;
        while let Some(sender) = self.senders.get_mut(index) {
            if !sender.step(&mut self.cluster, &mut self.router, alarm) {
                index += 1;
                continue;
            }
            let closed = self.senders.remove(index);
            #[cfg(feature = "metrics")]
            self.publish(Some(&closed));
            self.unseen.push(closed.finish(None, self.now));
        }
    }

    fn step_readers(&mut self, alarm: &mut Alarm) {
        let (cluster, router) = (&mut self.cluster, &mut self.router);
        self.unseen.retain(Failures::has_unheard);
        for sharer in self.sharers.extract_if(.., |sharer| sharer.step(cluster, router, alarm)) {
            self.uncommitted = self.uncommitted.take().or(sharer.finish(None, self.now));
        }
        self.step_fetchers(alarm);
    }

    /// A producer that has `closed` would take its last counts with it.
    #[cfg(feature = "metrics")]
    fn publish(&mut self, closed: Option<&Sender>) {
        if let Some(mut meter) = self.meter.take() {
            let mut stats = self.stats();
            stats.produced.extend(closed.into_iter().flat_map(Sender::stats));
            meter.publish(stats);
            self.meter = Some(meter);
        }
    }

    fn stats(&self) -> Stats {
        let brokers = self.cluster.connections.stats().into_iter().map(|(address, mut stats)| {
            (stats.address, stats.node) =
                (address.to_string(), self.cluster.metadata.node_at(&address).map(|node| node.0));
            stats
        });
        Stats {
            brokers: brokers.collect(),
            produced: self.senders.iter().flat_map(Sender::stats).collect(),
            consumed: self.fetchers.iter().flat_map(Fetcher::stats).collect(),
        }
    }

    /// A consumer's marks may stand for records that the producers hold, so its commits can wait for them.
    fn step_fetchers(&mut self, alarm: &mut Alarm) {
        let is_sound = || self.unseen.is_empty() && !self.senders.iter().any(Sender::has_unheard_failures);
        for (_, reply) in
            self.barriers.extract_if(.., |(flushes, _)| !flushes.iter().any(Pending::is_waiting))
        {
            reply.send(Ok(is_sound()));
        }
        let (cluster, router) = (&mut self.cluster, &mut self.router);
        let is_running = matches!(self.life, Life::Running);
        let ended = self.fetchers.extract_if(.., |fetcher| {
            if !is_running && self.senders.is_empty() {
                fetcher.outputs_closed(!self.unseen.is_empty());
            }
            let has_closed = fetcher.step(cluster, router, alarm);
            if let Some(reply) = fetcher.take_flush_request() {
                self.barriers.push((self.senders.iter().map(Sender::flush).collect(), reply));
                cluster.turn_again();
            }
            has_closed
        });
        let uncommitted = ended.fold(None, |first, fetcher| first.or(fetcher.finish(None)));
        self.uncommitted = self.uncommitted.take().or(uncommitted);
    }

    fn read_mail(&mut self) {
        // The closes are read first, so that whatever was posted before one is taken in below.
        let closes = self.post.closes.take(false);
        let closing =
            !closes.is_empty() || matches!(self.life, Life::Running) && self.handles.strong_count() == 0;
        for mut sender in self.post.senders.take(closing) {
            self.producers_made += 1;
            sender.number = self.producers_made;
            self.senders.push(sender);
        }
        self.post.stats.take(false).into_iter().for_each(|reply| reply.send(Ok(self.stats())));
        self.fetchers.extend(self.post.fetchers.take(closing));
        self.sharers.extend(self.post.sharers.take(closing));
        self.post.tasks.take(closing).into_iter().for_each(|task| task(&mut self.cluster, &mut self.router));
        if !closing {
            return;
        }
        let (since, mut replies) = match std::mem::replace(&mut self.life, Life::Running) {
            Life::Closing { since, replies } => (since, replies),
            _ => (None, Vec::new()),
        };
        let since = since.or((!closes.is_empty()).then_some(self.now));
        replies.extend(closes);
        self.senders.iter_mut().for_each(|sender| _ = sender.close(since));
        self.fetchers.iter_mut().for_each(Fetcher::close);
        self.sharers.iter_mut().for_each(Sharer::close);
        self.life = Life::Closing { since, replies };
    }

    /// Ends everything, with `error` if it is cut short.
    fn stop(&mut self, error: Option<&Error>) {
        let mut replies = match std::mem::replace(&mut self.life, Life::Stopped) {
            Life::Closing { replies, .. } => replies,
            Life::Running => Vec::new(),
            Life::Stopped => return,
        };
        self.post.closed.store(error.is_none(), Ordering::SeqCst);
        replies.extend(self.post.closes.take(true));
        self.post.tasks.take(true);
        self.post.stats.take(true);
        #[cfg(feature = "metrics")]
        {
            self.publish(None);
            self.meter = None;
        }
        self.router = Router::default();
        for sender in self.senders.drain(..).chain(self.post.senders.take(true)) {
            self.unseen.push(sender.finish(error, self.now));
        }
        let fetchers = self.fetchers.drain(..).chain(self.post.fetchers.take(true));
        let uncommitted =
            fetchers.fold(self.uncommitted.take(), |first, fetcher| first.or(fetcher.finish(error)));
        let sharers = self.sharers.drain(..).chain(self.post.sharers.take(true));
        let uncommitted = sharers.fold(uncommitted, |first, sharer| first.or(sharer.finish(error, self.now)));
        if let Some(cause) = uncommitted.as_ref().filter(|_| replies.iter().all(Reply::is_abandoned)) {
            let words = format!(
                "a consumer's marks or answers were not committed, so their records will be read again: {cause}"
            );
            self.cluster.surroundings.host.report_loss(&words);
        }
        self.cluster.connections.close(|_| true, |_| Error::Closed);
        self.cluster.surroundings.events.end();
        self.deadline = None;
        let mut report = Report::default();
        self.unseen.drain(..).for_each(|mut failures| report.join(&failures.report()));
        let otherwise = error.or(uncommitted.as_ref()).map_or(Ok(()), |error| Err(error.clone().into()));
        replies.into_iter().for_each(|reply| report.clone().send(reply, otherwise.clone()));
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // After a panic in a turn the machines may panic again, which must not abort the process.
        // What is dropped then still answers its waiters.
        _ = catch_unwind(AssertUnwindSafe(|| self.stop(Some(&Error::Closed))));
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("stopped", &self.is_stopped()).finish_non_exhaustive()
    }
}
