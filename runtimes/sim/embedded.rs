//! The simulated cluster on loopback TCP, with a thread for each connection and no async runtime.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use bytes::Bytes;

use crate::base::{Address, Host, NodeId, Pool, lock};
use crate::engine::{Clock, SystemHost};
use crate::link::FrameReader;
use crate::sim::brokers::Health;
use crate::sim::network::MAX_REQUEST_BYTES;
use crate::sim::{Cluster, Served, Standing};

/// A Kafka cluster inside this process, on loopback. Dropping it stops it and drops its records.
///
/// ```
/// let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// println!("point any Kafka client at {}", broker.bootstrap());
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct EmbeddedBroker {
    shared: Arc<Shared>,
    listeners: Vec<(SocketAddr, thread::JoinHandle<()>)>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    clock: Clock,
}

struct State {
    cluster: Cluster,
    /// By the client's address and the broker, with the incarnation that accepted each.
    connections: BTreeMap<(SocketAddr, NodeId), (u64, TcpStream)>,
    stopped: bool,
}

impl EmbeddedBroker {
    /// Starts one broker, on a free port.
    pub fn start() -> io::Result<Self> {
        Self::serve(Cluster::new(1), 0)
    }

    /// Serves a cluster. Its brokers listen on `port` and those after it, or on free ports if it is zero.
    pub fn serve(mut cluster: Cluster, port: u16) -> io::Result<Self> {
        let mut listeners = Vec::new();
        for (index, node) in (0..).zip(cluster.brokers()) {
            let listener = TcpListener::bind((
                Ipv4Addr::LOCALHOST,
                if port == 0 { 0 } else { port.saturating_add(index) },
            ))?;
            let address = listener.local_addr()?;
            cluster.move_broker(node, Address::new("127.0.0.1", address.port()));
            listeners.push((node, address, listener));
        }
        cluster.reseed(SystemHost.seed());
        let state = Mutex::new(State { cluster, connections: BTreeMap::new(), stopped: false });
        let mut broker = Self {
            shared: Arc::new(Shared { state, changed: Condvar::new(), clock: Clock::start() }),
            listeners: Vec::new(),
        };
        for (node, address, listener) in listeners {
            let shared = broker.shared.clone();
            broker.listeners.push((address, spawn(move || shared.accept(node, &listener))?));
        }
        Ok(broker)
    }

    /// The bootstrap list for clients.
    pub fn bootstrap(&self) -> String {
        self.cluster(|cluster| cluster.bootstrap())
    }

    /// Looks at the cluster or changes it: creates a topic, injects a fault, stops a broker.
    pub fn cluster<T>(&self, change: impl FnOnce(&mut Cluster) -> T) -> T {
        let mut state = self.shared.state();
        let result = change(&mut state.cluster);
        self.shared.publish(state);
        result
    }
}

impl Drop for EmbeddedBroker {
    fn drop(&mut self) {
        let mut state = self.shared.state();
        state.stopped = true;
        self.shared.publish(state);
        for (address, listener) in self.listeners.drain(..) {
            // A listener sees that it is to stop only when it has a connection to accept.
            if TcpStream::connect(address).is_ok() {
                _ = listener.join();
            }
        }
    }
}

impl fmt::Debug for EmbeddedBroker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EmbeddedBroker").field(&self.bootstrap()).finish()
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<thread::JoinHandle<()>> {
    thread::Builder::new().name("kafka-sansio-broker".into()).spawn(work)
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.cluster.advance(self.clock.now(), SystemHost.unix_millis());
        state
    }

    /// Breaks the connections of brokers that have stopped, and has waiting requests looked at again.
    fn publish(&self, mut state: MutexGuard<'_, State>) {
        let State { cluster, connections, stopped } = &mut *state;
        let broken = connections.extract_if(.., |(_, node), (incarnation, _)| {
            *stopped || cluster.health(*node).1 != *incarnation
        });
        broken.for_each(|(_, (_, stream))| _ = stream.shutdown(Shutdown::Both));
        self.changed.notify_all();
    }

    fn accept(self: Arc<Self>, node: NodeId, listener: &TcpListener) {
        loop {
            let accepted =
                listener.accept().and_then(|(stream, peer)| Ok((stream.try_clone()?, stream, peer)));
            let mut state = self.state();
            match (accepted, state.cluster.health(node)) {
                _ if state.stopped => return,
                (Ok((copy, stream, peer)), (Health::Running | Health::Frozen, incarnation)) => {
                    state.connections.insert((peer, node), (incarnation, copy));
                    let shared = self.clone();
                    let serving = spawn(move || {
                        _ = shared.converse((peer, node), stream);
                        lock(&shared.state).connections.remove(&(peer, node));
                    });
                    if serving.is_err() {
                        state.connections.remove(&(peer, node));
                    }
                }
                (Ok(_), (Health::Stopped, _)) => {}
                (Err(_), _) => {
                    // Out of file descriptors, most likely.
                    drop(state);
                    thread::sleep(Duration::from_millis(10));
                }
            }
        }
    }

    fn converse(&self, connection: (SocketAddr, NodeId), mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut standing = Standing::default();
        let mut frames = FrameReader::new(Pool::keeping(8 << 20), MAX_REQUEST_BYTES);
        loop {
            let count = stream.read(frames.read_buffer())?;
            if count == 0 || frames.handle_read(count).is_err() {
                return Ok(());
            }
            while let Some(frame) = frames.next_frame() {
                let Some(segments) = self.serve(connection, frame, &mut standing) else { return Ok(()) };
                segments.iter().try_for_each(|segment| stream.write_all(segment))?;
            }
        }
    }

    /// What to write, or `None` if the connection is to close.
    fn serve(
        &self,
        connection: (SocketAddr, NodeId),
        frame: Bytes,
        standing: &mut Standing,
    ) -> Option<Vec<Bytes>> {
        let (mut state, mut frame, mut held) = (self.state(), Some(frame), None);
        while state.connections.contains_key(&connection) {
            let running = state.cluster.health(connection.1).0 == Health::Running;
            let served = match frame.take_if(|_| running) {
                Some(frame) => Some(state.cluster.serve(connection.1, frame, standing)),
                None => held
                    .take_if(|held: &mut Box<_>| running && state.cluster.may_resume(held))
                    .map(|held| state.cluster.resume(held, standing)),
            };
            if served.is_some() {
                self.changed.notify_all();
            }
            match served {
                Some(Served::Reply(segments)) => return Some(segments),
                Some(Served::Done) => return Some(Vec::new()),
                Some(Served::Close) => return None,
                Some(Served::Held(waiting)) => held = Some(waiting),
                None => {}
            }
            let deadline = held
                .iter()
                .filter(|_| running)
                .filter_map(|held| held.deadline)
                .chain(state.cluster.next_deadline())
                .min();
            let wait = deadline.map_or(Duration::from_secs(3600), |deadline| self.clock.until(deadline));
            drop(self.changed.wait_timeout(state, wait).unwrap_or_else(PoisonError::into_inner));
            state = self.state();
        }
        None
    }
}
