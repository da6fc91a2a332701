//! SASL: how a client proves who it is.
//!
//! ```
//! use kafka_sansio::{Config, Sasl};
//!
//! let config = Config::new("kafka-1:9092").sasl(Sasl::scram_sha_512("billing", "a password"));
//! ```
//!
//! Each step of a mechanism is a [job](crate::engine::Job), so it may block. Where a broker limits the
//! life of a session, the client authenticates again on the same connection, in time (KIP-368).

mod oauth;
mod plain;
#[cfg(feature = "scram")]
pub(crate) mod scram;

use std::fmt;
use std::sync::Arc;

pub(crate) use oauth::TokenSource;
pub use oauth::{Token, TokenRequest};

use crate::base::{Address, Error};
#[cfg(feature = "gssapi")]
pub use crate::runtimes::kerberos::Kerberos;
#[cfg(feature = "oidc")]
pub use crate::runtimes::oidc::Oidc;

/// A mechanism and its credentials, for [`Config::sasl`](crate::Config::sasl). A fault in them is
/// reported on connecting.
#[derive(Clone)]
pub struct Sasl(pub(crate) Result<Kind, Error>);

#[derive(Clone)]
pub(crate) enum Kind {
    Fixed(Arc<dyn Mechanism>),
    Bearer(TokenSource),
}

/// A SASL mechanism of your own.
pub trait Mechanism: Send + Sync + 'static {
    /// Its name, as the broker lists it in `sasl.enabled.mechanisms`.
    fn name(&self) -> &str;

    /// Begins one authentication. It is called for each connection, and again before a session ends.
    fn begin(&self, attempt: &Attempt) -> Result<Box<dyn Conversation>, String>;
}

/// What a mechanism knows of one authentication.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// The broker, as the bootstrap list or the cluster names it.
    pub broker: Address,
    /// Random bits from the [`Host`](crate::engine::Host).
    pub nonce: u128,
}

/// One authentication's exchange of messages. The client speaks first.
pub trait Conversation: Send {
    /// Takes the broker's last message, which is empty at first. Gives the next to send, or `None` once
    /// the broker has proved all that it must. The text of an error is shown, so it must hold no secret.
    fn step(&mut self, challenge: &[u8]) -> Result<Option<Vec<u8>>, String>;
}

impl Sasl {
    /// A mechanism of your own.
    pub fn custom(mechanism: impl Mechanism) -> Self {
        let fits = (1..=i16::MAX as usize).contains(&mechanism.name().len());
        let checked = Error::require(fits, "SASL mechanism", "its name must have from 1 to 32,767 bytes");
        Self(checked.map(|()| Kind::Fixed(Arc::new(mechanism))))
    }

    /// A mechanism that takes a name and a password, if those can be sent.
    fn with_password(user: &str, password: &str, mechanism: impl Mechanism) -> Self {
        let is_sound = [user, password].iter().all(|text| !text.is_empty() && !text.contains('\0'));
        let rule = "the user name and the password must not be empty or hold a NUL";
        Self(Error::require(is_sound, "SASL credentials", rule).and(Self::custom(mechanism).0))
    }
}

impl Kind {
    pub fn name(&self) -> &str {
        match self {
            Self::Fixed(mechanism) => mechanism.name(),
            Self::Bearer(_) => oauth::NAME,
        }
    }
}

impl fmt::Debug for Sasl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sasl").field(&self.0.as_ref().map(Kind::name)).finish()
    }
}
