//! A seeded network between clients and the simulated cluster, in virtual time.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind, IoSlice};
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use fastrand::Rng;

use super::brokers::Health;
use super::{Cluster, Held, Served};
use crate::base::{Address, Instant, NodeId, Pool};
use crate::link::FrameReader;

/// A writer waits while this much of what it wrote is unread, as it would on a socket.
const SOCKET_BUFFER_BYTES: usize = 256 << 10;

/// Kafka's default `socket.request.max.bytes`.
pub(crate) const MAX_REQUEST_BYTES: usize = 100 << 20;

/// How the simulated network behaves while nothing is wrong with it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conditions {
    /// The time that bytes take one way. Each write draws its own, but none overtakes another.
    pub latency: RangeInclusive<Duration>,
    /// Each read and write moves a random number of bytes, up to this.
    pub largest_transfer: usize,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            latency: Duration::from_micros(100)..=Duration::from_micros(500),
            largest_transfer: usize::MAX,
        }
    }
}

/// Which way a cut network carries nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the clients to the broker.
    ToBroker,
    /// From the broker to the clients.
    FromBroker,
    /// Either way.
    Both,
}

/// The wall clock at the start: the beginning of 2030.
const START_UNIX_MILLIS: i64 = 1_893_456_000_000;

pub(crate) type PipeId = u64;

pub(crate) struct Network {
    pub cluster: Cluster,
    pub conditions: Conditions,
    now: Instant,
    /// The wall clock when the monotonic one was at zero.
    wall_origin: i64,
    cuts: BTreeMap<NodeId, Direction>,
    rng: Rng,
    /// In order of id.
    pipes: Vec<(PipeId, Box<Pipe>)>,
    last_pipe: PipeId,
    seen_upsets: u64,
    /// Every address that has been looked up. Its place here makes its IP address.
    names: Vec<Address>,
}

/// One connection.
struct Pipe {
    node: Option<NodeId>,
    cut: Option<Direction>,
    /// Cut for good.
    dead: bool,
    established: bool,
    /// The broker and its incarnation, until its end of the connection closes.
    broker: Option<(NodeId, u64)>,
    /// When the client learns whether it is connected, and whether it is.
    connected: (Instant, bool),
    to_broker: Wire,
    to_client: Wire,
    frames: FrameReader,
    standing: super::Standing,
    held: Option<Box<Held>>,
    client_gone: bool,
    waker: Option<Waker>,
}

/// Bytes under way.
#[derive(Default)]
struct Wire {
    bytes: BytesMut,
    /// When each run of them arrives, and its length. Zero stands for the end of the stream.
    runs: VecDeque<(Instant, usize)>,
}

impl Wire {
    fn push(&mut self, arrival: Instant, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        match self.runs.back_mut() {
            _ if bytes.is_empty() => {}
            Some((last, length)) if arrival <= *last => *length += bytes.len(),
            _ => self.runs.push_back((arrival, bytes.len())),
        }
    }

    fn end(&mut self, arrival: Instant) {
        self.runs.push_back((self.runs.back().map_or(arrival, |(last, _)| arrival.max(*last)), 0));
    }

    fn arrival(&self) -> Option<Instant> {
        self.runs.front().map(|(at, _)| *at)
    }

    /// Moves bytes that have arrived into `buffer`. Zero is the end of the stream.
    fn read(&mut self, buffer: &mut [u8], now: Instant) -> Option<usize> {
        let (_, length) = self.runs.front_mut().filter(|(at, _)| *at <= now)?;
        let count = buffer.len().min(*length);
        self.bytes.copy_to_slice(&mut buffer[..count]);
        *length -= count;
        self.runs.pop_front_if(|(_, length)| *length == 0 && count > 0);
        Some(count)
    }
}

impl Pipe {
    /// Whether it can have anything to do, while no broker has changed.
    fn is_due(&self, now: Instant, cluster: &Cluster) -> bool {
        let serves = match &self.held {
            Some(held) => self.client_gone || cluster.may_resume(held),
            None => self.to_broker.arrival().is_some_and(|at| at <= now),
        };
        serves || self.waker.is_some() && self.has_news(now)
    }

    /// Whether the client has something to hear: how connecting went, or bytes.
    fn has_news(&self, now: Instant) -> bool {
        match (self.established, self.cut) {
            (false, cut) => cut.is_none() && self.connected.0 <= now,
            (true, None | Some(Direction::ToBroker)) => self.to_client.arrival().is_some_and(|at| at <= now),
            (true, _) => false,
        }
    }
}

impl Network {
    pub fn new(mut cluster: Cluster, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        cluster.reseed(rng.u64(..));
        cluster.keep_history();
        cluster.advance(Instant::ZERO, START_UNIX_MILLIS);
        let (conditions, pipes, names, cuts) = Default::default();
        Self {
            cluster,
            conditions,
            now: Instant::ZERO,
            wall_origin: START_UNIX_MILLIS,
            cuts,
            rng,
            pipes,
            last_pipe: 0,
            seen_upsets: 0,
            names,
        }
    }

    pub fn resolve(&mut self, address: Address) -> SocketAddr {
        let place = self.names.iter().position(|name| *name == address).unwrap_or(self.names.len());
        let resolved =
            SocketAddr::new(Ipv4Addr::from_bits(0x7f01_0000 + place as u32).into(), address.port());
        self.names.extend((place == self.names.len()).then_some(address));
        resolved
    }

    pub fn connect(&mut self, to: SocketAddr) -> PipeId {
        let named = match to {
            SocketAddr::V4(to) => {
                self.names.get(to.ip().to_bits().wrapping_sub(0x7f01_0000) as usize).cloned()
            }
            SocketAddr::V6(_) => None,
        };
        let node =
            self.cluster.broker_at(&named.unwrap_or_else(|| Address::new(&to.ip().to_string(), to.port())));
        let broker = node
            .map(|node| (node, self.cluster.health(node)))
            .filter(|(_, (health, _))| *health != Health::Stopped);
        let pipe = Pipe {
            node,
            cut: node.and_then(|node| self.cuts.get(&node).copied()),
            dead: false,
            established: false,
            broker: broker.map(|(node, (_, incarnation))| (node, incarnation)),
            connected: (self.now + self.latency() * 2, broker.is_some()),
            to_broker: Wire::default(),
            to_client: Wire::default(),
            frames: FrameReader::new(Pool::keeping(0), MAX_REQUEST_BYTES),
            standing: Default::default(),
            held: None,
            client_gone: false,
            waker: None,
        };
        self.last_pipe += 1;
        self.pipes.push((self.last_pipe, Box::new(pipe)));
        self.last_pipe
    }

    pub fn poll_connected(&mut self, id: PipeId, cx: &Context<'_>) -> Poll<io::Result<()>> {
        let now = self.now;
        self.poll(id, cx, |pipe| {
            pipe.established = pipe.has_news(now);
            pipe.established
                .then(|| if pipe.connected.1 { Ok(()) } else { Err(ErrorKind::ConnectionRefused.into()) })
        })
    }

    pub fn poll_read(&mut self, id: PipeId, cx: &Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let (now, length) = (self.now, self.transfer(buffer.len()));
        self.poll(id, cx, |pipe| {
            pipe.has_news(now).then(|| pipe.to_client.read(&mut buffer[..length], now))?.map(Ok)
        })
    }

    pub fn poll_write(
        &mut self,
        id: PipeId,
        cx: &Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let (arrival, most) =
            (self.now + self.latency(), self.transfer(slices.iter().map(|slice| slice.len()).sum()));
        self.poll(id, cx, |pipe| {
            let length = most
                .min(SOCKET_BUFFER_BYTES.checked_sub(pipe.to_broker.bytes.len()).filter(|room| *room > 0)?);
            let mut left = length;
            for slice in slices {
                let part = &slice[..slice.len().min(left)];
                pipe.to_broker.push(arrival, part);
                left -= part.len();
            }
            Some(Ok(length))
        })
    }

    /// What the client wrote before it closed still arrives.
    pub fn close(&mut self, id: PipeId) {
        let arrival = self.now + self.latency();
        if let Some(pipe) = self.pipe(id) {
            pipe.to_broker.end(arrival);
            (pipe.client_gone, pipe.waker) = (true, None);
        }
    }

    pub fn cut(&mut self, node: NodeId, direction: Option<Direction>) {
        self.cluster.note(format_args!("the cut between the clients and broker {node}: {direction:?}"));
        self.cuts.remove(&node);
        self.cuts.extend(direction.map(|direction| (node, direction)));
        self.pipes
            .iter_mut()
            .map(|(_, pipe)| pipe)
            .filter(|pipe| pipe.node == Some(node) && !pipe.dead)
            .for_each(|pipe| pipe.cut = direction);
    }

    /// Makes a broker's present connections carry nothing ever again, and tells neither end.
    pub fn deaden(&mut self, node: NodeId) {
        self.cluster.note(format_args!("the connections of broker {node} go dead"));
        self.pipes
            .iter_mut()
            .map(|(_, pipe)| pipe)
            .filter(|pipe| pipe.node == Some(node))
            .for_each(|pipe| (pipe.cut, pipe.dead) = (Some(Direction::Both), true));
    }

    pub fn jump_clock(&mut self, millis: i64) {
        self.cluster.note(format_args!("the wall clock jumps by {millis} ms"));
        self.wall_origin = self.wall_origin.saturating_add(millis);
    }

    pub fn unix_millis(&self) -> i64 {
        self.wall_origin.saturating_add((self.now - Instant::ZERO).as_millis() as i64)
    }

    pub fn set_time(&mut self, now: Instant) {
        self.now = now;
        self.cluster.advance(now, self.unix_millis());
    }

    /// How many connections clients have open.
    pub fn connections(&self) -> usize {
        self.pipes.iter().filter(|(_, pipe)| !pipe.client_gone).count()
    }

    /// Sets the clocks, lets the brokers do all that they can, and returns the wakers of the clients
    /// that have something to do.
    pub fn advance(&mut self, now: Instant) -> Vec<Waker> {
        self.set_time(now);
        let (mut pipes, mut wakers) = (std::mem::take(&mut self.pipes), Vec::new());
        loop {
            let changes = self.cluster.changes;
            let disturbed =
                std::mem::replace(&mut self.seen_upsets, self.cluster.upsets) != self.cluster.upsets;
            for (_, pipe) in &mut pipes {
                if !pipe.is_due(now, &self.cluster) && !disturbed {
                    continue;
                }
                let was_full = pipe.to_broker.bytes.len() >= SOCKET_BUFFER_BYTES;
                self.serve(pipe);
                let has_room = was_full && pipe.to_broker.bytes.len() < SOCKET_BUFFER_BYTES;
                let has_news = pipe.has_news(now);
                wakers.extend(pipe.waker.take_if(|_| has_room || has_news));
            }
            if changes == self.cluster.changes {
                break;
            }
        }
        pipes.retain(|(_, pipe)| !pipe.client_gone || pipe.broker.is_some() && !pipe.dead);
        self.pipes = pipes;
        wakers
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        let mut next = self.cluster.next_deadline().filter(|at| *at > self.now);
        for (_, pipe) in &self.pipes {
            let held = pipe.held.as_ref().and_then(|held| held.deadline);
            for at in [Some(pipe.connected.0), pipe.to_broker.arrival(), pipe.to_client.arrival(), held] {
                next = at.filter(|at| *at > self.now && next.is_none_or(|next| *at < next)).or(next);
            }
        }
        next
    }

    fn serve(&mut self, pipe: &mut Pipe) {
        self.cluster.sender_is_gone = pipe.client_gone;
        while let Some((node, incarnation)) = pipe.broker {
            let served = match (self.cluster.health(node), pipe.held.take()) {
                ((_, current), _) if current != incarnation => Served::Close,
                ((Health::Running, _), Some(held)) if pipe.client_gone && !held.is_delayed() => Served::Done,
                ((Health::Running, _), Some(held)) => self.cluster.resume(held, &mut pipe.standing),
                ((Health::Running, _), None) => match pipe.frames.next_frame() {
                    Some(frame) => self.cluster.serve(node, frame, &mut pipe.standing),
                    None if matches!(pipe.cut, Some(Direction::ToBroker | Direction::Both)) => return,
                    None => match pipe.to_broker.read(pipe.frames.read_buffer(), self.now) {
                        None => return,
                        Some(count @ 1..) if pipe.frames.handle_read(count).is_ok() => Served::Done,
                        Some(_) => Served::Close,
                    },
                },
                (_, held) => return pipe.held = held,
            };
            match served {
                Served::Done => {}
                Served::Held(held) => return pipe.held = Some(held),
                Served::Reply(segments) => {
                    let arrival = self.now + self.latency();
                    segments.iter().for_each(|bytes| pipe.to_client.push(arrival, bytes));
                }
                Served::Close => {
                    pipe.to_client.end(self.now + self.latency());
                    pipe.broker = None;
                }
            }
        }
    }

    fn poll<T>(
        &mut self,
        id: PipeId,
        cx: &Context<'_>,
        attempt: impl FnOnce(&mut Pipe) -> Option<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let Some(pipe) = self.pipe(id) else {
            return Poll::Ready(Err(ErrorKind::NotConnected.into()));
        };
        let result = attempt(pipe);
        if result.is_none() {
            pipe.waker = Some(cx.waker().clone());
        }
        result.map_or(Poll::Pending, Poll::Ready)
    }

    fn pipe(&mut self, id: PipeId) -> Option<&mut Pipe> {
        let index = self.pipes.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        Some(&mut self.pipes[index].1)
    }

    fn latency(&mut self) -> Duration {
        let (least, most) = self.conditions.latency.clone().into_inner();
        Duration::from_nanos(self.rng.u64(least.as_nanos() as u64..=most.max(least).as_nanos() as u64).max(1))
    }

    /// How many of `wanted` bytes one read or write moves.
    fn transfer(&mut self, wanted: usize) -> usize {
        self.rng.usize(1..=self.conditions.largest_transfer.max(1)).min(wanted)
    }
}
