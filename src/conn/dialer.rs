//! What connections share: the settings, the way to the host, and the credentials.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::pool::ConnectionId;
use super::supply::Supply;
use super::versions::Versions;
use super::{Action, ConnectionSettings};
use crate::base::{Address, BrokerStats, Error, Instant, Pool, SocketId, Surroundings};
use crate::link::{FrameReader, Link};
#[cfg(feature = "tls")]
use crate::link::{Tls, TlsConnector};
use crate::sasl::{Kind, Mechanism, Token};

/// Enough for two fetches of the default size.
const KEPT_FRAME_BYTES: usize = 10 << 20;

pub(super) struct Dialer {
    pub settings: ConnectionSettings,
    pub actions: VecDeque<Action>,
    pub surroundings: Surroundings,
    pub cluster_id: Option<Arc<str>>,
    pub sockets: BTreeMap<SocketId, ConnectionId>,
    /// For brokers that cannot be asked.
    pub stated_versions: Option<Versions>,
    /// What has been counted on connections that are gone.
    pub counts: BTreeMap<Address, BrokerStats>,
    last_socket: u64,
    frame_pool: Pool,
    sasl: Option<Credentials>,
    #[cfg(feature = "tls")]
    tls: Option<TlsConnector>,
    #[cfg(feature = "tls")]
    tls_supply: Option<Supply<TlsConnector>>,
}

enum Credentials {
    Fixed(Arc<dyn Mechanism>),
    Renewed(Box<Supply<Token>>),
}

impl Dialer {
    pub fn new(settings: ConnectionSettings, surroundings: &Surroundings) -> Result<Self, Error> {
        let sasl = settings.sasl.clone().map(|sasl| sasl.0).transpose()?.map(|kind| match kind {
            Kind::Fixed(mechanism) => Credentials::Fixed(mechanism),
            Kind::Bearer(source) => {
                Credentials::Renewed(Box::new(Supply::new("a token", source, Duration::MAX)))
            }
        });
        settings.proxy.iter().try_for_each(|proxy| proxy.address().map(drop))?;
        Ok(Self {
            #[cfg(feature = "tls")]
            tls: (settings.tls.as_ref().filter(|tls| !tls.reloads()))
                .map(|tls| TlsConnector::new(tls, &surroundings.host))
                .transpose()?,
            #[cfg(feature = "tls")]
            tls_supply: settings
                .tls
                .as_ref()
                .filter(|tls| tls.reloads())
                .map(|tls| supply_of(tls, surroundings)),
            sasl,
            stated_versions: Versions::stated(&settings)?,
            settings,
            actions: VecDeque::new(),
            surroundings: surroundings.clone(),
            sockets: BTreeMap::new(),
            counts: BTreeMap::new(),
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

    /// Renews the TLS settings, if that is due. It comes before a socket is opened.
    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    pub fn load_tls(&mut self, now: Instant) -> Option<Result<(), Error>> {
        #[cfg(feature = "tls")]
        if let (patience, Some(supply)) = (self.patience(), &mut self.tls_supply) {
            let loaded = supply.get(patience, &mut self.actions, &self.surroundings, now)?;
            return Some(loaded.map(|connector| self.tls = Some(connector)));
        }
        Some(Ok(()))
    }

    pub fn link(&self, address: &Address) -> Result<Link, Error> {
        let frames = FrameReader::new(self.frame_pool.clone(), self.settings.max_response_bytes);
        let link = Link::new(frames, self.settings.proxy.as_ref().map(|proxy| proxy.tunnel_to(address)));
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            let stream =
                tls.connect(address.host()).map_err(|error| super::session::link_error(address, error))?;
            return Ok(link.with_tls(stream));
        }
        Ok(link)
    }

    /// The mechanism, once its credentials are at hand.
    pub fn mechanism(&mut self, now: Instant) -> Option<Result<Arc<dyn Mechanism>, Error>> {
        let patience = self.patience();
        Some(match self.sasl.as_mut()? {
            Credentials::Fixed(mechanism) => Ok(mechanism.clone()),
            Credentials::Renewed(tokens) => tokens
                .get(patience, &mut self.actions, &self.surroundings, now)?
                .map(|token| Arc::new(token) as _),
        })
    }

    pub fn doubt_credentials(&mut self, now: Instant) {
        if let Some(Credentials::Renewed(tokens)) = &mut self.sasl {
            tokens.doubt(now);
        }
    }
}

#[cfg(feature = "tls")]
fn supply_of(tls: &Tls, surroundings: &Surroundings) -> Supply<TlsConnector> {
    let (tls, host) = (tls.clone(), surroundings.host.clone());
    let load = move || TlsConnector::new(&tls, &host).map(|connector| (connector, Duration::MAX));
    Supply::new("the TLS settings", Arc::new(move |errand| errand.answer(load())), Duration::ZERO)
}
