//! OAUTHBEARER (RFC 7628), with Kafka's extensions (KIP-342).

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Attempt, Conversation, Kind, Mechanism, Sasl};
use crate::base::Errand;

pub(super) const NAME: &str = "OAUTHBEARER";

pub(crate) type TokenSource = Arc<dyn Fn(Errand<(Token, Duration)>) + Send + Sync>;

/// A bearer token.
#[derive(Clone)]
pub struct Token {
    value: String,
    lifetime: Duration,
    extensions: Vec<(String, String)>,
}

/// The client's request for a token. Dropping it unanswered is a failure.
#[derive(Debug)]
pub struct TokenRequest(Errand<(Token, Duration)>);

impl Sasl {
    /// OAUTHBEARER. `provider` runs as a [job](crate::engine::Job): it may block, or move its request
    /// elsewhere and answer from there. See also [`oauth_bearer_async`](Self::oauth_bearer_async).
    ///
    /// All connections share one token. A new one is asked for when one is needed and half of its life is
    /// over. While the provider fails, the old one is used for as long as it lasts.
    pub fn oauth_bearer(provider: impl Fn(TokenRequest) + Send + Sync + 'static) -> Self {
        Self(Ok(Kind::Bearer(Arc::new(move |errand| provider(TokenRequest(errand))))))
    }
}

impl Token {
    /// A token that is good for `lifetime` from now.
    pub fn new(value: impl Into<String>, lifetime: Duration) -> Self {
        Self { value: value.into(), lifetime, extensions: Vec::new() }
    }

    /// Adds a SASL extension, such as Confluent Cloud's `logicalCluster`.
    #[must_use]
    pub fn extension(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.extensions.push((name.into(), value.into()));
        self
    }

    /// Anything else could end one field of the message and begin another.
    fn check(self) -> Result<(Self, Duration), String> {
        let is_sound = |(name, value): &&(String, String)| {
            !["", "auth"].contains(&&**name)
                && name.bytes().all(|byte| byte.is_ascii_alphabetic())
                && !value.is_empty()
                && value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
        };
        if self.value.is_empty() || !self.value.bytes().all(|byte| byte.is_ascii_graphic()) {
            Err("the token is empty, or holds a space or a character that is not printable ASCII".into())
        } else if let Some((name, _)) = self.extensions.iter().find(|extension| !is_sound(extension)) {
            Err(format!(
                "the extension {name:?} needs a name of letters, other than auth, and a printable value"
            ))
        } else {
            let lifetime = self.lifetime;
            Ok((self, lifetime))
        }
    }
}

impl TokenRequest {
    /// Gives the token, or says why there is none. That text is shown, so it must hold no secret.
    pub fn answer(self, token: Result<Token, impl fmt::Display>) {
        self.0.answer(token.map_err(|error| error.to_string()).and_then(Token::check));
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("lifetime", &self.lifetime).finish_non_exhaustive()
    }
}

impl Mechanism for Token {
    fn name(&self) -> &str {
        NAME
    }

    fn begin(&self, _: &Attempt) -> Result<Box<dyn Conversation>, String> {
        let extensions =
            String::from_iter(self.extensions.iter().map(|(name, value)| format!("{name}={value}\x01")));
        Ok(Box::new(Bearer(Some(format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", self.value).into()))))
    }
}

struct Bearer(Option<Vec<u8>>);

impl Conversation for Bearer {
    /// A broker that refuses says why in a challenge, and fails the exchange once that is acknowledged.
    fn step(&mut self, challenge: &[u8]) -> Result<Option<Vec<u8>>, String> {
        Ok(self.0.take().or((!challenge.is_empty()).then(|| vec![1])))
    }
}
