//! One byte stream: frames in, segments out, through TLS if that is on.
//!
//! ```text
//! socket ──▶ [TLS] ──▶ FrameReader ──▶ frames        segments ──▶ Outbox ──▶ [TLS] ──▶ socket
//! ```

mod frames;
mod outbox;
#[cfg(feature = "tls")]
mod tls;

use std::io::IoSlice;

use bytes::Bytes;

pub(crate) use frames::FrameReader;
use outbox::Outbox;
#[cfg(feature = "tls")]
pub use tls::Tls;
#[cfg(feature = "tls")]
pub(crate) use tls::{TlsConnector, TlsStream};

use crate::base::Malformed;

/// Why a link cannot go on.
#[derive(Debug)]
pub(crate) enum LinkError {
    Malformed(Malformed),
    /// The peer ended the stream in an orderly way.
    #[cfg(feature = "tls")]
    Ended,
    #[cfg(feature = "tls")]
    Tls(String),
}

pub(crate) struct Link {
    frames: FrameReader,
    outbox: Outbox,
    #[cfg(feature = "tls")]
    tls: Option<Box<TlsStream>>,
}

impl Link {
    pub fn new(frames: FrameReader) -> Self {
        Self {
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

    /// Whether a TLS handshake is under way.
    pub fn is_handshaking(&self) -> bool {
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return tls.is_handshaking();
        }
        false
    }

    pub fn has_output(&self) -> bool {
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return tls.has_output(&self.outbox);
        }
        !self.outbox.is_empty()
    }

    pub fn write_slices(&mut self) -> Vec<IoSlice<'_>> {
        #[cfg(feature = "tls")]
        if let Some(tls) = &mut self.tls {
            return tls.write_slices(&mut self.outbox);
        }
        self.outbox.slices()
    }

    pub fn handle_written(&mut self, count: usize) {
        #[cfg(feature = "tls")]
        if let Some(tls) = &mut self.tls {
            return tls.handle_written(count, &self.outbox);
        }
        self.outbox.advance(count);
    }

    /// Where the next bytes from the socket go. It is never empty.
    pub fn read_buffer(&mut self) -> &mut [u8] {
        #[cfg(feature = "tls")]
        if let Some(tls) = &mut self.tls {
            return tls.read_buffer();
        }
        self.frames.read_buffer()
    }

    /// Frames that were completed before an error can still be taken.
    pub fn handle_read(&mut self, count: usize) -> Result<(), LinkError> {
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
