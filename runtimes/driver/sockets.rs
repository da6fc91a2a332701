//! One socket in the driver's hands, and the moving of its bytes.

use std::io;
use std::net::SocketAddr;
use std::task::Poll;

use super::wakers::{Bell, TaskWaker};
use super::{BoxFuture, Stream};
use crate::base::{Instant, SocketId};
use crate::engine::Engine;

/// After this much on one socket, the engine and the other sockets get a turn.
const BYTES_PER_ROUND: usize = 32 << 10;

/// What a read or write costs besides its bytes.
const BYTES_PER_TRANSFER: usize = 256;

pub struct Socket {
    id: SocketId,
    stage: Stage,
    bell: Bell,
    /// Whether input may be waiting, and whether output would be taken.
    readable: bool,
    writable: bool,
    pub writing: bool,
}

pub enum Stage {
    Resolving(BoxFuture<io::Result<Vec<SocketAddr>>>),
    Connecting(BoxFuture<io::Result<Box<dyn Stream>>>),
    Open(Box<dyn Stream>),
    /// The engine has been told all that there is, and will ask for it to be closed.
    Spent,
}

impl Socket {
    pub fn new(id: SocketId, stage: Stage, task: &TaskWaker) -> Self {
        Self { id, stage, bell: Bell::for_socket(task), readable: true, writable: true, writing: false }
    }

    /// Whether it has more to do without being woken.
    pub fn is_busy(&self) -> bool {
        self.readable || self.writing && self.writable
    }

    /// Reads what has come, or moves on with opening. Returns the work done, in bytes.
    pub fn read(&mut self, engine: &mut Engine, now: Instant) -> usize {
        if self.bell.take() {
            (self.readable, self.writable) = (true, true);
        }
        let mut work = 0;
        while self.readable && work < BYTES_PER_ROUND {
            let read = self.read_once(engine, now);
            self.readable = read.is_some();
            work += self.account(read, engine, now);
        }
        work
    }

    /// Writes what the engine has for it. Returns the work done, in bytes.
    pub fn write(&mut self, engine: &mut Engine, now: Instant) -> usize {
        let mut work = 0;
        while self.writing && self.writable && work < BYTES_PER_ROUND {
            let written = self.write_once(engine, now);
            self.writable = written.is_some();
            work += self.account(written, engine, now);
        }
        work
    }

    /// `None` means that it must wait.
    fn read_once(&mut self, engine: &mut Engine, now: Instant) -> Option<io::Result<usize>> {
        let (id, cx) = (self.id, &mut self.bell.context());
        Some(match &mut self.stage {
            Stage::Resolving(addresses) => {
                engine.handle_resolved(id, ready(addresses.as_mut().poll(cx))?, now);
                self.stage = Stage::Spent;
                Ok(0)
            }
            Stage::Connecting(stream) => ready(stream.as_mut().poll(cx))?.map(|stream| {
                self.stage = Stage::Open(stream);
                engine.handle_connected(id, now);
                0
            }),
            Stage::Open(stream) => ready(stream.poll_read(cx, engine.read_buffer(id)?))?
                .inspect(|count| engine.handle_read(id, *count, now)),
            Stage::Spent => return None,
        })
    }

    fn write_once(&mut self, engine: &mut Engine, now: Instant) -> Option<io::Result<usize>> {
        let Stage::Open(stream) = &mut self.stage else { return None };
        let (slices, cx) = (engine.write_slices(self.id), &mut self.bell.context());
        if slices.is_empty() {
            let flushed = ready(stream.poll_flush(cx))?;
            self.writing = false;
            return Some(flushed.map(|()| 0));
        }
        Some(match ready(stream.poll_write(cx, &slices))? {
            Ok(0) => Err(io::ErrorKind::WriteZero.into()),
            written => written.inspect(|count| engine.handle_written(self.id, *count, now)),
        })
    }

    fn account(&mut self, moved: Option<io::Result<usize>>, engine: &mut Engine, now: Instant) -> usize {
        match moved {
            None => 0,
            Some(Ok(bytes)) => bytes + BYTES_PER_TRANSFER,
            Some(Err(error)) => {
                self.stage = Stage::Spent;
                engine.handle_closed(self.id, Some(error), now);
                BYTES_PER_TRANSFER
            }
        }
    }
}

fn ready<T>(poll: Poll<T>) -> Option<T> {
    if let Poll::Ready(value) = poll { Some(value) } else { None }
}
