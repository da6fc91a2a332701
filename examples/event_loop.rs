//! Drives the core from `mio`, with no async: writes some records and reads them back.
//!
//! ```sh
//! cargo run --release --example event_loop [-- HOST:PORT]
//! ```

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this is a host, so it may touch the world"
)]

use std::collections::HashMap;
use std::error::Error;
use std::io::{self, ErrorKind, Read, Write};
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use kafka_sansio::engine::{Action, Clock, Engine, Job, SocketId, SystemHost};
use kafka_sansio::sim::EmbeddedBroker;
use kafka_sansio::{Client, Config, ConsumerEvent, Error as KafkaError, Message, NewTopic};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

const RECORDS: usize = 100_000;

fn main() -> Result<(), Box<dyn Error>> {
    let embedded = EmbeddedBroker::start()?;
    let brokers = std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap());
    let name = format!("event-loop-{}", std::time::UNIX_EPOCH.elapsed()?.as_micros());

    let (mut host, client) = EventLoop::new(brokers.into(), Job::run)?;

    let mut created = client.create_topic(NewTopic::new(&name).partitions(3));
    host.run_until(|| created.try_take())??;

    let producer = client.producer().build()?;
    let orders = producer.topic(&name);
    for number in 0..RECORDS {
        let message = Message::new(format!("order {number}"));
        host.run_until(|| match orders.try_enqueue(&message) {
            Err(KafkaError::Full | KafkaError::NotReady) => None,
            queued => Some(queued),
        })??;
    }
    let mut flushed = producer.flush();
    host.run_until(|| flushed.try_take())??;

    let mut assigned = client.consumer().assign_all(&name);
    let mut consumer = host.run_until(|| assigned.try_take())??;
    let mut count = 0;
    while count < RECORDS {
        if let ConsumerEvent::Records(records) = host.run_until(|| consumer.try_next().transpose())?? {
            count += records.len();
        }
    }

    let mut deleted = client.delete_topic(&name);
    host.run_until(|| deleted.try_take())??;
    let mut closed = client.close();
    host.run_until(|| closed.try_take())??;
    println!("wrote {RECORDS} records and read {count} back");
    Ok(())
}

struct Wakeup(mio::Waker);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.wake().expect("the event loop can be woken");
    }
}

/// The host of one engine.
pub struct EventLoop {
    engine: Engine,
    clock: Clock,
    poll: Poll,
    /// Each with whether it has connected yet.
    sockets: HashMap<SocketId, (TcpStream, bool)>,
    run_job: fn(Job),
}

impl EventLoop {
    /// `run_job` may do the work on the spot, or hand it to other threads.
    pub fn new(config: Config, run_job: fn(Job)) -> Result<(Self, Client), Box<dyn Error>> {
        let ((mut engine, client), poll) = (Engine::new(config, SystemHost)?, Poll::new()?);
        // Handles and jobs wake the loop through this, from any thread. No socket has the id 0.
        engine.set_waker(&Arc::new(Wakeup(mio::Waker::new(poll.registry(), Token(0))?)).into());
        Ok((Self { engine, clock: Clock::start(), poll, sockets: HashMap::new(), run_job }, client))
    }

    /// Turns the loop until the application has what it is waiting for.
    pub fn run_until<T>(&mut self, mut application: impl FnMut() -> Option<T>) -> io::Result<T> {
        loop {
            match application() {
                Some(result) => return Ok(result),
                None if self.turn(Duration::MAX)? => {}
                None => return application().ok_or_else(|| io::Error::other("the client has stopped")),
            }
        }
    }

    /// Sleeps until there is something to do, but no longer than `limit`, and does it. Returns false
    /// once the client has closed.
    pub fn turn(&mut self, limit: Duration) -> io::Result<bool> {
        let deadline = self.engine.next_deadline().map_or(Duration::from_secs(60), |it| self.clock.until(it));
        let mut events = Events::with_capacity(64);
        match self.poll.poll(&mut events, Some(deadline.min(limit))) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        for socket in events.iter().map(|event| SocketId(event.token().0 as u64)) {
            self.attempt(socket, |host| host.finish_connecting(socket));
            self.attempt(socket, |host| host.write(socket));
            self.attempt(socket, |host| host.read(socket));
        }
        self.act();
        Ok(!self.engine.is_stopped())
    }

    /// Does all that the engine asks.
    fn act(&mut self) {
        while let Some(action) = self.engine.poll_action(self.clock.now()) {
            match action {
                // A look-up blocks. A loop that cannot afford that does it on another thread.
                Action::Resolve { socket, address } => {
                    let found = (address.host(), address.port()).to_socket_addrs().map(Vec::from_iter);
                    self.engine.handle_resolved(socket, found, self.clock.now());
                }
                Action::Connect { socket, address, .. } => self.attempt(socket, |host| {
                    let mut stream = TcpStream::connect(address)?;
                    let token = Token(socket.0 as usize);
                    host.poll.registry().register(
                        &mut stream,
                        token,
                        Interest::READABLE | Interest::WRITABLE,
                    )?;
                    host.sockets.insert(socket, (stream, false));
                    Ok(())
                }),
                Action::Write(socket) => self.attempt(socket, |host| host.write(socket)),
                Action::Close(socket) => _ = self.sockets.remove(&socket),
                Action::Run(job) => (self.run_job)(job),
            }
        }
    }

    /// Does some I/O, and tells the engine if the socket has failed.
    fn attempt(&mut self, socket: SocketId, io: impl FnOnce(&mut Self) -> io::Result<()>) {
        if let Some(error) = io(self).err().filter(|error| error.kind() != ErrorKind::WouldBlock) {
            self.engine.handle_closed(socket, Some(error), self.clock.now());
        }
    }

    fn finish_connecting(&mut self, socket: SocketId) -> io::Result<()> {
        if let Some((stream, connected @ false)) = self.sockets.get_mut(&socket) {
            stream.take_error()?.map_or(Ok(()), Err)?;
            if stream.peer_addr().is_ok() {
                stream.set_nodelay(true)?;
                *connected = true;
                self.engine.handle_connected(socket, self.clock.now());
            }
        }
        Ok(())
    }

    fn write(&mut self, socket: SocketId) -> io::Result<()> {
        while let Some((stream, _)) = self.sockets.get_mut(&socket)
            && let slices @ [_, ..] = &*self.engine.write_slices(socket)
        {
            let count = stream.write_vectored(slices)?;
            self.engine.handle_written(socket, count, self.clock.now());
        }
        Ok(())
    }

    fn read(&mut self, socket: SocketId) -> io::Result<()> {
        while let Some((stream, _)) = self.sockets.get_mut(&socket)
            && let Some(buffer) = self.engine.read_buffer(socket)
        {
            let count = stream.read(buffer)?;
            self.engine.handle_read(socket, count, self.clock.now());
        }
        Ok(())
    }
}
