//! Makes rustls's configuration from ours.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::SingleCertAndKey;
use rustls::time_provider::TimeProvider;
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};

use super::{Parts, Roots, Source, Tls, TlsStream};
use crate::base::{Error, Host};
use crate::link::LinkError;

#[derive(Clone)]
pub(crate) struct TlsConnector(Arc<ClientConfig>);

pub(crate) fn provider() -> CryptoProvider {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds in seconds with any C compiler"
    )]
    rustls::crypto::ring::default_provider()
}

impl TlsConnector {
    /// It blocks if `tls` reloads.
    pub fn new(tls: &Tls, host: &Arc<dyn Host>) -> Result<Self, Error> {
        match &tls.0 {
            Source::Parts(parts) => {
                configure(parts.clone(), host.clone()).map(|config| Self(Arc::new(config)))
            }
            Source::Rustls(config) => Ok(Self(config.clone())),
            Source::Reloading(load) => {
                Self::new(&load().map_err(|problem| Error::setting("TLS", problem))?, host)
            }
        }
    }

    pub fn connect(&self, host: &str) -> Result<TlsStream, LinkError> {
        let name = ServerName::try_from(host.to_owned());
        let name =
            name.map_err(|_| LinkError::Tls(format!("{host:?} is not a name that a certificate can hold")))?;
        TlsStream::new(self.0.clone(), name)
    }
}

fn configure(
    Parts { roots, checks_name, identity }: Parts,
    host: Arc<dyn Host>,
) -> Result<ClientConfig, Error> {
    let provider = Arc::new(provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_details(provider, Arc::new(HostTime(host)))
        .with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Error::setting("TLS", error.to_string()))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier {
        roots,
        checks_name,
        algorithms,
    }));
    Ok(match identity {
        Some(identity) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.0.clone())))
        }
        None => builder.with_no_client_auth(),
    })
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

/// rustls's own checks, of which the user may have turned some off. Like Java and OpenSSL, it also takes a broker
/// whose certificate is itself one of the roots, though that is marked as an authority's.
#[derive(Debug)]
struct Verifier {
    roots: Option<Arc<Roots>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(own)?;
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots.store,
                chain,
                now,
                self.algorithms.all,
            ) {
                // The dates are checked before this is found.
                Err(error)
                    if roots.certificates.contains(own)
                        && format!("{error:?}").contains("CaUsedAsEndEntity") => {}
                verified => verified?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
