//! What connections share: the settings, the way to the host, and the credentials.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::pool::ConnectionId;
use super::supply::Supply;
use super::{Action, ConnectionSettings};
use crate::base::{Address, Error, Instant, Pool, SocketId, Surroundings};
#[cfg(feature = "tls")]
use crate::link::TlsConnector;
use crate::link::{FrameReader, Link};
use crate::sasl::{Kind, Mechanism, Token};

/// Enough for two fetches of the default size.
const KEPT_FRAME_BYTES: usize = 10 << 20;

pub(super) struct Dialer {
    pub settings: ConnectionSettings,
    pub actions: VecDeque<Action>,
    pub surroundings: Surroundings,
    pub cluster_id: Option<Arc<str>>,
    pub sockets: BTreeMap<SocketId, ConnectionId>,
    last_socket: u64,
    frame_pool: Pool,
    sasl: Option<Given<Arc<dyn Mechanism>, Token>>,
    #[cfg(feature = "tls")]
    tls: Option<Given<TlsConnector, TlsConnector>>,
}

enum Given<F, R> {
    Fixed(F),
    Renewed(Supply<R>),
}

impl Dialer {
    pub fn new(settings: ConnectionSettings, surroundings: &Surroundings) -> Result<Self, Error> {
        let sasl = settings.sasl.clone().map(|sasl| sasl.0).transpose()?.map(|kind| match kind {
            Kind::Fixed(mechanism) => Given::Fixed(mechanism),
            Kind::Bearer(source) => Given::Renewed(Supply::new("a token", source, Duration::MAX)),
        });
        settings.proxy.iter().try_for_each(|proxy| proxy.address().map(drop))?;
        Ok(Self {
            #[cfg(feature = "tls")]
            tls: settings.tls.clone().map(|tls| prepare_tls(tls, surroundings)).transpose()?,
            sasl,
            settings,
            actions: VecDeque::new(),
            surroundings: surroundings.clone(),
            sockets: BTreeMap::new(),
            last_socket: 0,
            cluster_id: None,
            frame_pool: Pool::keeping(KEPT_FRAME_BYTES),
        })
    }

    /// Replaces a connection's socket, so that late news of the old one is ignored.
    pub fn renew(&mut self, socket: &mut Option<SocketId>, connection: ConnectionId) -> SocketId {
        self.release(socket);
        self.last_socket += 1;
        self.sockets.insert(SocketId(self.last_socket), connection);
        *socket.insert(SocketId(self.last_socket))
    }

    pub fn release(&mut self, socket: &mut Option<SocketId>) {
        if let Some(socket) = socket.take() {
            self.sockets.remove(&socket);
            self.actions.push_back(Action::Close(socket));
        }
    }

    /// Where the socket for a broker leads.
    pub fn first_hop(&self, broker: &Address) -> Address {
        self.settings.proxy.as_ref().and_then(|proxy| proxy.address().ok()).unwrap_or(broker).clone()
    }

    /// A provider has this long, so that what it gave before can still be tried in time.
    pub fn patience(&self) -> Duration {
        self.settings.connect_timeout / 2
    }

    /// A link for a socket that is open, once the TLS settings are at hand.
    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    pub fn link(&mut self, address: &Address, now: Instant) -> Option<Result<Link, Error>> {
        let frames = FrameReader::new(self.frame_pool.clone(), self.settings.max_response_bytes);
        let link = Link::new(frames, self.settings.proxy.as_ref().map(|proxy| proxy.tunnel_to(address)));
        #[cfg(feature = "tls")]
        if let (patience, Some(tls)) = (self.patience(), &mut self.tls) {
            let connector = match tls {
                Given::Fixed(connector) => Ok(connector.clone()),
                Given::Renewed(supply) => supply.get(patience, &mut self.actions, &self.surroundings, now)?,
            };
            let stream = |tls: TlsConnector| {
                tls.connect(address.host()).map_err(|error| super::session::link_error(address, error))
            };
            return Some(connector.and_then(stream).map(|stream| link.with_tls(stream)));
        }
        Some(Ok(link))
    }

    /// The mechanism, once its credentials are at hand.
    pub fn mechanism(&mut self, now: Instant) -> Option<Result<Arc<dyn Mechanism>, Error>> {
        let patience = self.patience();
        Some(match self.sasl.as_mut()? {
            Given::Fixed(mechanism) => Ok(mechanism.clone()),
            Given::Renewed(tokens) => tokens
                .get(patience, &mut self.actions, &self.surroundings, now)?
                .map(|token| Arc::new(token) as _),
        })
    }

    pub fn doubt_credentials(&mut self, now: Instant) {
        if let Some(Given::Renewed(tokens)) = &mut self.sasl {
            tokens.doubt(now);
        }
    }
}

#[cfg(feature = "tls")]
fn prepare_tls(
    tls: crate::link::Tls,
    surroundings: &Surroundings,
) -> Result<Given<TlsConnector, TlsConnector>, Error> {
    let host = surroundings.host.clone();
    if !tls.reloads() {
        return TlsConnector::new(&tls, &host).map(Given::Fixed);
    }
    let load = move |errand: crate::base::Errand<_>| {
        errand.answer(TlsConnector::new(&tls, &host).map(|it| (it, Duration::MAX)))
    };
    Ok(Given::Renewed(Supply::new("the TLS settings", Arc::new(load), Duration::ZERO)))
}
