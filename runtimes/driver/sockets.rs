//! One socket in the driver's hands, and the moving of its bytes.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use super::{BoxFuture, Stream};
use crate::base::{Instant, SocketId};
use crate::engine::Engine;

pub enum Socket {
    Resolving(BoxFuture<io::Result<Vec<SocketAddr>>>),
    Connecting(BoxFuture<io::Result<Box<dyn Stream>>>),
    Open {
        stream: Box<dyn Stream>,
        writing: bool,
    },
    /// The engine has been told all that there is, and will ask for it to be closed.
    Spent,
}

impl Socket {
    /// Reads once, or moves on with opening. Returns the work done, in bytes, or `None` if it must wait.
    pub fn poll_input(
        &mut self,
        id: SocketId,
        engine: &mut Engine,
        cx: &mut Context<'_>,
        now: Instant,
    ) -> Option<usize> {
        let result = match self {
            Self::Resolving(addresses) => {
                engine.handle_resolved(id, ready(addresses.as_mut().poll(cx))?, now);
                *self = Self::Spent;
                Ok(0)
            }
            Self::Connecting(stream) => ready(stream.as_mut().poll(cx))?.map(|stream| {
                *self = Self::Open { stream, writing: false };
                engine.handle_connected(id, now);
                0
            }),
            Self::Open { stream, .. } => ready(stream.poll_read(cx, engine.read_buffer(id)?))?
                .inspect(|count| engine.handle_read(id, *count, now)),
            Self::Spent => return None,
        };
        Some(result.unwrap_or_else(|error| self.fail(id, error, engine, now)))
    }

    /// Writes once, if there is anything to write. Returns as `poll_input` does.
    pub fn poll_output(
        &mut self,
        id: SocketId,
        engine: &mut Engine,
        cx: &mut Context<'_>,
        now: Instant,
    ) -> Option<usize> {
        let Self::Open { stream, writing: writing @ true } = self else { return None };
        let slices = engine.write_slices(id);
        if slices.is_empty() {
            let flushed = ready(stream.poll_flush(cx))?;
            *writing = false;
            return flushed.err().map(|error| self.fail(id, error, engine, now));
        }
        Some(match ready(stream.poll_write(cx, &slices))? {
            Ok(0) => self.fail(id, io::ErrorKind::WriteZero.into(), engine, now),
            Ok(count) => {
                engine.handle_written(id, count, now);
                count
            }
            Err(error) => self.fail(id, error, engine, now),
        })
    }

    fn fail(&mut self, id: SocketId, error: io::Error, engine: &mut Engine, now: Instant) -> usize {
        *self = Self::Spent;
        engine.handle_closed(id, Some(error), now);
        0
    }
}

fn ready<T>(poll: Poll<T>) -> Option<T> {
    if let Poll::Ready(value) = poll { Some(value) } else { None }
}
