//! Connections to brokers: set-up, versions, SASL, correlation, throttling and deadlines.

mod connection;
mod dialer;
mod exchange;
mod login;
#[cfg(feature = "old-brokers")]
mod old_brokers;
mod pool;
mod session;
mod supply;
mod versions;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use exchange::{Answer, Terms};
pub(crate) use pool::{Connections, Purpose, Route};
pub(crate) use versions::request as versions_request;

use crate::base::{Address, Job, SocketId};

/// Something that the engine needs its host to do.
#[derive(Debug)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Action {
    /// Look up the address, and answer with `handle_resolved`.
    Resolve { socket: SocketId, address: Address },
    /// Open a TCP connection with `TCP_NODELAY`, and answer with `handle_connected` or
    /// `handle_closed`. From then on, give the engine whatever arrives. `broker` is the name that
    /// `address` came from, for a host that tunnels or rewrites.
    Connect { socket: SocketId, address: SocketAddr, broker: Address },
    /// The socket has bytes to send. Write its `write_slices` until there are none; this action is
    /// not repeated until then.
    Write(SocketId),
    /// Close the socket, or stop opening it. No answer is needed.
    Close(SocketId),
    /// Run a job, on this thread or another.
    Run(Job),
}

/// The part of the configuration that connections use.
#[derive(Clone, Debug)]
pub(crate) struct ConnectionSettings {
    pub client_id: Arc<str>,
    pub connect_timeout: Duration,
    pub request_timeout: Duration,
    pub idle_timeout: Duration,
    pub max_response_bytes: usize,
    #[cfg(feature = "old-brokers")]
    pub broker_version: Option<String>,
    pub sasl: Option<crate::sasl::Sasl>,
    pub proxy: Option<crate::link::Socks5>,
    #[cfg(feature = "tls")]
    pub tls: Option<crate::link::Tls>,
}
