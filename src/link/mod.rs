//! One byte stream: frames in, segments out, through a proxy and TLS if those are on.
//!
//! ```text
//! socket ──▶ [TLS] ──▶ FrameReader ──▶ frames        segments ──▶ Outbox ──▶ [TLS] ──▶ socket
//! ```

mod frames;
mod outbox;
mod socks;
#[cfg(feature = "tls")]
pub(crate) mod tls;

use std::io::IoSlice;

use bytes::Bytes;

pub(crate) use frames::FrameReader;
use outbox::Outbox;
pub use socks::Socks5;
use socks::Tunnel;
#[cfg(feature = "tls")]
pub use tls::Tls;
#[cfg(feature = "tls")]
pub(crate) use tls::{TlsConnector, TlsStream};

use crate::base::Malformed;

/// The cause, when the peer has ended the stream in an orderly way.
pub(crate) const CLOSED: &str = "closed by the broker";

/// Why a link cannot go on.
#[derive(Debug)]
pub(crate) enum LinkError {
    Malformed(Malformed),
    /// Another connection may do better.
    Broken(String),
    Proxy(String),
    #[cfg(feature = "tls")]
    Tls(String),
}

pub(crate) struct Link {
    frames: FrameReader,
    outbox: Outbox,
    /// Until it is open, it has the socket to itself.
    tunnel: Option<Box<Tunnel>>,
    #[cfg(feature = "tls")]
    tls: Option<Box<TlsStream>>,
}

impl Link {
    pub fn new(frames: FrameReader, tunnel: Option<Tunnel>) -> Self {
        Self {
            tunnel: tunnel.map(Box::new),
            frames,
            outbox: Outbox::default(),
            #[cfg(feature = "tls")]
            tls: None,
        }
    }

    #[cfg(feature = "tls")]
    pub fn with_tls(self, tls: TlsStream) -> Self {
        Self { tls: Some(Box::new(tls)), ..self }
    }

    /// Queues a frame, and returns what [`flushed`](Self::flushed) will be when it has left.
    pub fn send(&mut self, segments: Vec<Bytes>) -> u64 {
        self.outbox.push(segments)
    }

    /// How many bytes of frames the socket has taken so far.
    pub fn flushed(&self) -> u64 {
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return tls.flushed();
        }
        self.outbox.taken()
    }

    pub fn is_tunnelling(&self) -> bool {
        self.tunnel.is_some()
    }

    /// Whether a TLS handshake is under way.
    pub fn is_handshaking(&self) -> bool {
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return tls.is_handshaking();
        }
        false
    }

    pub fn has_output(&self) -> bool {
        if let Some(tunnel) = &self.tunnel {
            return !tunnel.write_slices().is_empty();
        }
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return tls.has_output(&self.outbox);
        }
        !self.outbox.is_empty()
    }

    pub fn write_slices(&mut self) -> Vec<IoSlice<'_>> {
        if let Some(tunnel) = &self.tunnel {
            return tunnel.write_slices();
        }
        #[cfg(feature = "tls")]
        if let Some(tls) = &mut self.tls {
            return tls.write_slices(&mut self.outbox);
        }
        self.outbox.slices()
    }

    pub fn handle_written(&mut self, count: usize) {
        if let Some(tunnel) = &mut self.tunnel {
            return tunnel.handle_written(count);
        }
        #[cfg(feature = "tls")]
        if let Some(tls) = &mut self.tls {
            return tls.handle_written(count, &self.outbox);
        }
        self.outbox.advance(count);
    }

    /// Where the next bytes from the socket go. It is never empty.
    pub fn read_buffer(&mut self) -> &mut [u8] {
        if let Some(tunnel) = &mut self.tunnel {
            return tunnel.read_buffer();
        }
        #[cfg(feature = "tls")]
        if let Some(tls) = &mut self.tls {
            return tls.read_buffer();
        }
        self.frames.read_buffer()
    }

    /// Frames that were completed before an error can still be taken.
    pub fn handle_read(&mut self, count: usize) -> Result<(), LinkError> {
        if let Some(tunnel) = &mut self.tunnel {
            let is_open = tunnel.handle_read(count)?;
            self.tunnel.take_if(|_| is_open);
            return Ok(());
        }
        #[cfg(feature = "tls")]
        if let Some(tls) = &mut self.tls {
            return tls.handle_read(count, &mut self.frames);
        }
        self.frames.handle_read(count).map_err(LinkError::Malformed)
    }

    /// The next whole frame, without its length.
    pub fn next_frame(&mut self) -> Option<Bytes> {
        self.frames.next_frame()
    }
}
