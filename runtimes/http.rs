//! The HTTP client for services other than Kafka.

use std::sync::Arc;
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, ClientCert, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use crate::link::{Tls, tls};

/// It trusts the roots of `trust`, or else the platform's. It follows no redirect, which could carry a
/// secret elsewhere.
pub fn config(
    trust: Option<&Tls>,
    identity: Option<ClientCert>,
    timeout: Duration,
) -> ConfigBuilder<AgentScope> {
    let trust = trust.cloned().map_or_else(Tls::from_platform_roots, Ok);
    let roots = trust.as_ref().map_or(&[][..], Tls::roots);
    let roots = RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
    let tls = TlsConfig::builder().root_certs(roots).client_cert(identity);
    let tls = tls.unversioned_rustls_crypto_provider(Arc::new(tls::provider())).build();
    let config = ureq::Agent::config_builder().tls_config(tls).timeout_global(Some(timeout));
    config.http_status_as_error(false).max_redirects(0)
}
