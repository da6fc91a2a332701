//! A certificate authority made for one test.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// A server that presents what [`Authority::issue`] gives.
pub fn server_config(identity: &str) -> std::sync::Arc<rustls::ServerConfig> {
    let chain = vec![CertificateDer::from_pem_slice(identity.as_bytes()).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(identity.as_bytes()).unwrap();
    #[allow(deprecated, reason = "the client uses ring too")]
    let config = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
    config.unwrap().into()
}

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A key, and a certificate that is both an authority's and `localhost`'s, as `openssl req -x509` makes it.
    #[allow(dead_code, reason = "the real-Kafka suite has no use for it")]
    pub fn self_signed(last_year: i32) -> String {
        let (key, mut params) =
            (KeyPair::generate().unwrap(), CertificateParams::new(["localhost".to_owned()]).unwrap());
        (params.is_ca, params.not_after) =
            (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(last_year, 1, 1));
        key.serialize_pem() + &params.self_signed(&key).unwrap().pem()
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A key and its certificate for `host`, as PEM, valid until the start of `last_year`.
    pub fn issue(&self, host: &str, last_year: i32) -> String {
        let (key, mut params) =
            (KeyPair::generate().unwrap(), CertificateParams::new([host.to_owned()]).unwrap());
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        key.serialize_pem() + &params.signed_by(&key, &self.0).unwrap().pem()
    }
}
