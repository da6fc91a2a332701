//! Tokens from an identity provider, by the client-credentials grant (RFC 6749, section 4.4).

use std::fmt;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::http;
use crate::link::Tls;
use crate::sasl::{Sasl, Token};

const TIMEOUT: Duration = Duration::from_secs(4);
const LARGEST_ANSWER: u64 = 1 << 20;

/// For a provider that does not say how long its token lasts.
const SHORT_LIFE: u64 = 60;

/// An OpenID Connect or OAuth 2 token endpoint, and our credentials there. It converts into a [`Sasl`].
///
/// ```
/// use kafka_sansio::Config;
/// use kafka_sansio::sasl::Oidc;
///
/// let oidc = Oidc::new("https://login.example.com/token", "billing", "a secret").scope("kafka");
/// let config = Config::new("kafka-1:9093").sasl(oidc);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Oidc {
    url: String,
    authorization: String,
    scope: Option<String>,
    extensions: Vec<(String, String)>,
    trust: Option<Tls>,
}

impl Oidc {
    /// The id and the secret go to `url` by HTTP Basic authentication. Redirects are not followed.
    pub fn new(url: impl Into<String>, client_id: &str, client_secret: &str) -> Self {
        // A colon would end the id early.
        let login = format!("{}:{client_secret}", client_id.replace(':', "%3A"));
        let authorization = format!("Basic {}", BASE64_STANDARD.encode(login));
        Self { url: url.into(), authorization, scope: None, extensions: Vec::new(), trust: None }
    }

    /// The scope to ask for.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// See [`Token::extension`].
    pub fn extension(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.extensions.push((name.into(), value.into()));
        self
    }

    /// Trusts the roots of `tls` for the endpoint, in place of the platform's. Nothing else of it is used.
    pub fn trusting(self, tls: Tls) -> Self {
        Self { trust: Some(tls), ..self }
    }

    fn fetch(&self) -> Result<Token, Box<dyn std::error::Error>> {
        let form = [("grant_type", "client_credentials")]
            .into_iter()
            .chain(self.scope.as_deref().map(|it| ("scope", it)));
        let request = ureq::Agent::from(http::config(self.trust.as_ref(), None, TIMEOUT).build())
            .post(&self.url)
            .header("Authorization", &self.authorization)
            .header("Accept", "application/json");
        let mut response = request
            .send_form(form)
            .map_err(|error| format!("the token endpoint cannot be reached: {error}"))?;
        let body = response.body_mut().with_config().limit(LARGEST_ANSWER).read_to_vec()?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        if !response.status().is_success() {
            let words = ["error", "error_description"]
                .map(|name| answer[name].as_str().unwrap_or_default())
                .join(" ");
            return Err(format!(
                "authentication failed at the token endpoint: {} {}",
                response.status(),
                words.trim()
            )
            .into());
        }
        let value =
            answer["access_token"].as_str().ok_or("the token endpoint's answer has no access_token")?;
        let life = answer["expires_in"].as_u64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        let token = Token::new(value, Duration::from_secs(life.unwrap_or(SHORT_LIFE)));
        Ok(self.extensions.iter().fold(token, |token, (name, value)| token.extension(name, value)))
    }
}

impl From<Oidc> for Sasl {
    fn from(oidc: Oidc) -> Self {
        Self::oauth_bearer(move |request| request.answer(oidc.fetch()))
    }
}

impl fmt::Debug for Oidc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Oidc").finish_non_exhaustive()
    }
}
