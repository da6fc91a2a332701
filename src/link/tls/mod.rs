//! TLS, on rustls. It alone draws its own randomness; its time comes from the host.

mod connector;
mod material;
mod stream;

use std::fmt;
use std::sync::Arc;

pub(crate) use connector::TlsConnector;
#[cfg(any(feature = "consul", feature = "oidc"))]
pub(crate) use connector::provider;
use material::Identity;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
pub(crate) use stream::TlsStream;

use crate::base::Error;

/// TLS for every connection. The broker's certificate and host name are verified, unless you say otherwise.
#[derive(Clone)]
pub struct Tls(Source);

#[derive(Clone)]
enum Source {
    Parts(Parts),
    Rustls(Arc<ClientConfig>),
    Reloading(Arc<dyn Fn() -> Result<Tls, String> + Send + Sync>),
}

#[derive(Clone)]
struct Parts {
    /// With none, nothing is verified.
    roots: Option<Arc<Roots>>,
    checks_name: bool,
    identity: Option<Arc<Identity>>,
}

#[derive(Debug)]
struct Roots {
    store: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Tls {
    /// Trusts the certificate authorities in a PEM bundle, and no others.
    pub fn from_ca_pem(pem: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::trusting(material::certificates(pem.as_ref(), "TLS roots")?)
    }

    /// Trusts the certificates in a PKCS#12 store, and no others.
    #[cfg(feature = "pkcs12")]
    pub fn from_ca_pkcs12(store: &[u8], password: &str) -> Result<Self, Error> {
        Self::trusting(material::stored_certificates(store, password)?)
    }

    /// Verifies nothing, so anyone on the way can read and change the traffic, passwords included.
    pub fn dangerous_unverified() -> Self {
        Self(Source::Parts(Parts { roots: None, checks_name: false, identity: None }))
    }

    /// Uses your own rustls 0.23 configuration, as it is.
    pub fn from_rustls(config: impl Into<Arc<ClientConfig>>) -> Self {
        Self(Source::Rustls(config.into()))
    }

    /// Calls `load` for new connections, at most twice a second, so that certificates can rotate with no
    /// restart. It runs as a [job](crate::engine::Job), and so may read files. While it fails, what it
    /// last gave is used, and [`ClientEvent::RenewalFailed`](crate::ClientEvent) tells why.
    pub fn reloading<E: fmt::Display>(load: impl Fn() -> Result<Self, E> + Send + Sync + 'static) -> Self {
        Self(Source::Reloading(Arc::new(move || load().map_err(|error| error.to_string()))))
    }

    /// Presents a client certificate. `chain` starts with our own, and both may be the same text.
    pub fn with_identity_pem(self, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self, Error> {
        self.with_identity(Identity::from_pem(chain.as_ref(), material::key(key.as_ref())?)?)
    }

    /// As [`with_identity_pem`](Self::with_identity_pem), for a PKCS#8 key that may be encrypted.
    #[cfg(feature = "pkcs12")]
    pub fn with_encrypted_identity_pem(
        self,
        chain: impl AsRef<[u8]>,
        key: impl AsRef<[u8]>,
        password: &str,
    ) -> Result<Self, Error> {
        self.with_identity(Identity::from_pem(
            chain.as_ref(),
            material::encrypted_key(key.as_ref(), password)?,
        )?)
    }

    /// Presents the client certificate in a PKCS#12 store.
    #[cfg(feature = "pkcs12")]
    pub fn with_identity_pkcs12(self, store: &[u8], password: &str) -> Result<Self, Error> {
        self.with_identity(Identity::from_store(store, password)?)
    }

    /// Takes a trusted certificate whatever name it is for, so anyone who has one can pose as a broker.
    pub fn dangerous_any_host_name(self) -> Result<Self, Error> {
        self.change(|parts| parts.checks_name = false)
    }

    pub(crate) fn trusting(certificates: Vec<CertificateDer<'static>>) -> Result<Self, Error> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        Error::require(!store.is_empty(), "TLS roots", "no usable certificate was found")?;
        let roots = Roots { store, certificates };
        Ok(Self(Source::Parts(Parts { roots: Some(Arc::new(roots)), checks_name: true, identity: None })))
    }

    #[cfg(any(feature = "consul", feature = "oidc"))]
    pub(crate) fn roots(&self) -> &[CertificateDer<'static>] {
        match &self.0 {
            Source::Parts(Parts { roots: Some(roots), .. }) => &roots.certificates,
            _ => &[],
        }
    }

    pub(crate) fn reloads(&self) -> bool {
        matches!(self.0, Source::Reloading(_))
    }

    fn with_identity(self, identity: Identity) -> Result<Self, Error> {
        self.change(|parts| parts.identity = Some(Arc::new(identity)))
    }

    fn change(mut self, change: impl FnOnce(&mut Parts)) -> Result<Self, Error> {
        let Source::Parts(parts) = &mut self.0 else {
            return Err(Error::setting(
                "TLS",
                "set this in your rustls configuration, or in the function that reloads",
            ));
        };
        change(parts);
        Ok(self)
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::Parts(parts) => {
                write!(f, "Tls({} roots)", parts.roots.as_ref().map_or(0, |roots| roots.store.len()))
            }
            Source::Rustls(_) => f.write_str("Tls(rustls)"),
            Source::Reloading(_) => f.write_str("Tls(reloading)"),
        }
    }
}
