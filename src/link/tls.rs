//! TLS on rustls's buffered API. It alone draws its own randomness; its time comes from the host.

use std::fmt;
use std::io::{ErrorKind, IoSlice, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::time_provider::TimeProvider;
use rustls::{CertificateError, ClientConfig, ClientConnection, RootCertStore};

use super::{FrameReader, LinkError, Outbox};
use crate::base::{Error, Host};

/// How much is read or encrypted at a time: enough to spread a system call's cost, and little enough
/// to stay in the processor's cache.
const BURST_BYTES: usize = 256 << 10;

/// TLS for every connection. The broker's certificate and host name are always verified.
#[derive(Clone)]
pub struct Tls {
    roots: Arc<RootCertStore>,
}

impl Tls {
    /// Trusts the certificate authorities in a PEM bundle, and no others.
    pub fn from_ca_pem(pem: impl AsRef<[u8]>) -> Result<Self, Error> {
        let certificates = CertificateDer::pem_slice_iter(pem.as_ref()).collect::<Result<Vec<_>, _>>();
        // The parser's message can quote the file, which may hold a key as well.
        Self::trusting(certificates.map_err(|_| Error::setting("TLS roots", "the text is not valid PEM"))?)
    }

    pub(crate) fn trusting(certificates: Vec<CertificateDer<'_>>) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        Error::require(!roots.is_empty(), "TLS roots", "no usable certificate was found")?;
        Ok(Self { roots: Arc::new(roots) })
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tls({} roots)", self.roots.len())
    }
}

struct HostTime(Arc<dyn Host>);

impl TimeProvider for HostTime {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(Duration::from_millis(self.0.unix_millis().try_into().ok()?)))
    }
}

impl fmt::Debug for HostTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("HostTime")
    }
}

pub(crate) struct TlsConnector(Arc<ClientConfig>);

impl TlsConnector {
    pub fn new(tls: &Tls, host: Arc<dyn Host>) -> Result<Self, Error> {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds in seconds with any C compiler"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_details(provider, Arc::new(HostTime(host)));
        let builder = builder.with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| Error::setting("TLS", error.to_string()))?;
        Ok(Self(Arc::new(builder.with_root_certificates(tls.roots.clone()).with_no_client_auth())))
    }

    pub fn connect(&self, host: &str) -> Result<TlsStream, LinkError> {
        let name = ServerName::try_from(host.to_owned());
        let name =
            name.map_err(|_| LinkError::Tls(format!("{host:?} is not a name that a certificate can hold")))?;
        let mut session = ClientConnection::new(self.0.clone(), name).map_err(explain)?;
        session.set_buffer_limit(Some(BURST_BYTES));
        Ok(TlsStream {
            session,
            incoming: vec![0; BURST_BYTES].into(),
            outgoing: Vec::new(),
            sent: 0,
            flushed: 0,
        })
    }
}

pub(crate) struct TlsStream {
    session: ClientConnection,
    incoming: Box<[u8]>,
    /// Ciphertext, of which the socket has taken `sent` bytes.
    outgoing: Vec<u8>,
    sent: usize,
    flushed: u64,
}

impl TlsStream {
    pub(super) fn flushed(&self) -> u64 {
        self.flushed
    }

    pub(super) fn is_handshaking(&self) -> bool {
        self.session.is_handshaking()
    }

    pub(super) fn has_output(&self, outbox: &Outbox) -> bool {
        !self.outgoing.is_empty()
            || self.session.wants_write()
            || !(outbox.is_empty() || self.is_handshaking())
    }

    pub(super) fn write_slices(&mut self, outbox: &mut Outbox) -> Vec<IoSlice<'_>> {
        if self.outgoing.is_empty() {
            if !self.is_handshaking() {
                let taken = self.session.writer().write_vectored(&outbox.slices());
                outbox.advance(taken.unwrap_or(0));
            }
            while self.session.write_tls(&mut self.outgoing).is_ok_and(|count| count > 0) {}
        }
        Vec::from_iter((!self.outgoing.is_empty()).then(|| IoSlice::new(&self.outgoing[self.sent..])))
    }

    pub(super) fn handle_written(&mut self, count: usize, outbox: &Outbox) {
        self.sent += count;
        if self.sent >= self.outgoing.len() {
            self.outgoing.clear();
            (self.sent, self.flushed) = (0, outbox.taken());
        }
    }

    pub(super) fn read_buffer(&mut self) -> &mut [u8] {
        &mut self.incoming
    }

    pub(super) fn handle_read(&mut self, count: usize, frames: &mut FrameReader) -> Result<(), LinkError> {
        let mut rest = &self.incoming[..count.min(BURST_BYTES)];
        while !rest.is_empty() {
            if self.session.read_tls(&mut rest).map_err(|error| LinkError::Tls(error.to_string()))? == 0 {
                return Err(LinkError::Ended);
            }
            self.session.process_new_packets().map_err(explain)?;
            loop {
                match self.session.reader().read(frames.read_buffer()) {
                    Ok(count @ 1..) => frames.handle_read(count).map_err(LinkError::Malformed)?,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                    Ok(0) | Err(_) => return Err(LinkError::Ended),
                }
            }
        }
        Ok(())
    }
}

fn explain(error: rustls::Error) -> LinkError {
    use CertificateError::{Expired, ExpiredContext, NotValidForName, NotValidForNameContext};
    let summary = match &error {
        rustls::Error::InvalidCertificate(Expired | ExpiredContext { .. }) => "certificate expired",
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "wrong host name"
        }
        rustls::Error::InvalidCertificate(_) => "certificate not trusted",
        rustls::Error::InvalidMessage(_) => "the port does not speak TLS",
        _ => return LinkError::Tls(error.to_string()),
    };
    LinkError::Tls(format!("{summary} ({error})"))
}
