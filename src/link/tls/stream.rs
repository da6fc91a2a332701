//! One TLS stream, on rustls's buffered API.

use std::io::{ErrorKind, IoSlice, Read, Write};
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{AlertDescription, CertificateError, ClientConfig, ClientConnection};

use crate::link::{CLOSED, FrameReader, LinkError, Outbox};

/// How much is read or encrypted at a time: enough to spread a system call's cost, and little enough
/// to stay in the processor's cache.
const BURST_BYTES: usize = 256 << 10;

pub(crate) struct TlsStream {
    session: ClientConnection,
    incoming: Box<[u8]>,
    /// Ciphertext, of which the socket has taken `sent` bytes.
    outgoing: Vec<u8>,
    sent: usize,
    flushed: u64,
}

impl TlsStream {
    pub(super) fn new(config: Arc<ClientConfig>, name: ServerName<'static>) -> Result<Self, LinkError> {
        let mut session = ClientConnection::new(config, name).map_err(explain)?;
        session.set_buffer_limit(Some(BURST_BYTES));
        Ok(Self { session, incoming: vec![0; BURST_BYTES].into(), outgoing: Vec::new(), sent: 0, flushed: 0 })
    }

    pub(in crate::link) fn flushed(&self) -> u64 {
        self.flushed
    }

    pub(in crate::link) fn is_handshaking(&self) -> bool {
        self.session.is_handshaking()
    }

    pub(in crate::link) fn has_output(&self, outbox: &Outbox) -> bool {
        !self.outgoing.is_empty()
            || self.session.wants_write()
            || !(outbox.is_empty() || self.is_handshaking())
    }

    pub(in crate::link) fn write_slices(&mut self, outbox: &mut Outbox) -> Vec<IoSlice<'_>> {
        if self.outgoing.is_empty() {
            if !self.is_handshaking() {
                let taken = self.session.writer().write_vectored(&outbox.slices());
                outbox.advance(taken.unwrap_or(0));
            }
            while self.session.write_tls(&mut self.outgoing).is_ok_and(|count| count > 0) {}
        }
        Vec::from_iter((!self.outgoing.is_empty()).then(|| IoSlice::new(&self.outgoing[self.sent..])))
    }

    pub(in crate::link) fn handle_written(&mut self, count: usize, outbox: &Outbox) {
        self.sent += count;
        if self.sent >= self.outgoing.len() {
            self.outgoing.clear();
            (self.sent, self.flushed) = (0, outbox.taken());
        }
    }

    pub(in crate::link) fn read_buffer(&mut self) -> &mut [u8] {
        &mut self.incoming
    }

    pub(in crate::link) fn handle_read(
        &mut self,
        count: usize,
        frames: &mut FrameReader,
    ) -> Result<(), LinkError> {
        let mut rest = &self.incoming[..count.min(BURST_BYTES)];
        while !rest.is_empty() {
            if self.session.read_tls(&mut rest).map_err(|error| LinkError::Tls(error.to_string()))? == 0 {
                return Err(ended());
            }
            self.session.process_new_packets().map_err(explain)?;
            loop {
                match self.session.reader().read(frames.read_buffer()) {
                    Ok(count @ 1..) => frames.handle_read(count).map_err(LinkError::Malformed)?,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    Ok(0) | Err(_) => return Err(ended()),
                }
            }
        }
        Ok(())
    }
}

fn ended() -> LinkError {
    LinkError::Broken(CLOSED.into())
}

fn explain(error: rustls::Error) -> LinkError {
    use AlertDescription::{
        BadCertificate, BadRecordMac, CertificateExpired, CertificateRequired, CertificateUnknown,
        CloseNotify, InternalError, UnknownCA, UserCanceled,
    };
    use CertificateError::{Expired, ExpiredContext, NotValidForName, NotValidForNameContext};
    let summary = match &error {
        rustls::Error::InvalidCertificate(Expired | ExpiredContext { .. }) => "certificate expired",
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "wrong host name"
        }
        rustls::Error::InvalidCertificate(_) => "certificate not trusted",
        rustls::Error::AlertReceived(
            BadCertificate | CertificateExpired | CertificateRequired | CertificateUnknown | UnknownCA,
        ) => "the broker needs a client certificate that it trusts and that has not expired",
        rustls::Error::AlertReceived(CloseNotify | UserCanceled | InternalError | BadRecordMac)
        | rustls::Error::DecryptError => {
            return LinkError::Broken(format!("TLS broke off: {error}"));
        }
        rustls::Error::InvalidMessage(_) => "the port does not speak TLS",
        _ => return LinkError::Tls(error.to_string()),
    };
    LinkError::Tls(format!("{summary} ({error})"))
}
