//! Delegation tokens (KIP-48). Times are in milliseconds since 1970.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;

use super::operation::{ask, ask_within};
use super::{Admin, Operation, check_texts};
use crate::base::{Error, Pending};
use crate::cluster::Target;
use crate::wire::create_delegation_token::{CreatableRenewers, CreateDelegationTokenRequest};
use crate::wire::describe_delegation_token::DescribeDelegationTokenRequest;
use crate::wire::expire_delegation_token::ExpireDelegationTokenRequest;
use crate::wire::renew_delegation_token::RenewDelegationTokenRequest;

/// A token to create. By default it is the caller's, and lasts as long as the cluster allows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewToken {
    /// Whose it is to be, such as `User:ada`, from Kafka 3.3.
    pub owner: Option<String>,
    /// Who else may renew it.
    pub renewers: Vec<String>,
    /// How long it can be kept alive.
    pub lifetime: Option<Duration>,
}

/// A password that expires, and stands for its owner. Its `Debug` leaves the secret out.
#[derive(Clone, PartialEq, Eq)]
pub struct DelegationToken {
    /// Its id, which is the name to log in with.
    pub id: String,
    /// Whom it stands for.
    pub owner: String,
    /// Who else may renew it.
    pub renewers: Vec<String>,
    /// When it was made, in milliseconds since 1970.
    pub issued_at: i64,
    /// When it ends, unless it is renewed.
    pub expires_at: i64,
    /// When it ends at the latest.
    pub ends_at: i64,
    hmac: Bytes,
}

impl DelegationToken {
    /// The secret. In base64 it is the password.
    pub fn hmac(&self) -> &[u8] {
        &self.hmac
    }

    /// Logs in with it, over SCRAM-SHA-256.
    #[cfg(feature = "scram")]
    pub fn sasl(&self) -> crate::sasl::Sasl {
        use base64::prelude::{BASE64_STANDARD, Engine};
        crate::sasl::Sasl::delegation_token_sha_256(&self.id, &BASE64_STANDARD.encode(&self.hmac))
    }
}

impl Admin {
    /// Creates a token. It needs a client that has logged in, and not with a token. If the answer is lost, the retry
    /// makes a second one.
    pub fn create_token(&self, token: NewToken) -> Pending<DelegationToken> {
        self.run(create(token).unwrap_or_else(Operation::failed))
    }

    /// The tokens that this client owns, may renew or may see, in order of id.
    pub fn describe_tokens(&self) -> Pending<Vec<DelegationToken>> {
        self.run(ask(Target::Any, DescribeDelegationTokenRequest { owners: None }, |response| {
            Error::check(response.error_code, "the delegation tokens", None)?;
            let mut tokens = Vec::from_iter(response.tokens.into_iter().map(|it| {
                DelegationToken {
                    id: it.token_id,
                    owner: format!("{}:{}", it.principal_type, it.principal_name),
                    renewers: it
                        .renewers
                        .iter()
                        .map(|it| format!("{}:{}", it.principal_type, it.principal_name))
                        .collect(),
                    issued_at: it.issue_timestamp,
                    expires_at: it.expiry_timestamp,
                    ends_at: it.max_timestamp,
                    hmac: it.hmac,
                }
            }));
            tokens.sort_by(|a, b| a.id.cmp(&b.id));
            Ok(tokens)
        }))
    }

    /// Keeps the token that has this [secret](DelegationToken::hmac) alive for a period from now, or for the cluster's
    /// own period. Gives when it now expires.
    pub fn renew_token(&self, hmac: &[u8], period: Option<Duration>) -> Pending<i64> {
        let request = RenewDelegationTokenRequest {
            hmac: Bytes::copy_from_slice(hmac),
            renew_period_ms: millis(period),
        };
        self.run(ask(Target::Any, request, |response| {
            Error::check(response.error_code, "renewing a token", None).map(|()| response.expiry_timestamp_ms)
        }))
    }

    /// Ends the token that has this secret after a period, or with `None` at once. Gives when it expires.
    pub fn expire_token(&self, hmac: &[u8], period: Option<Duration>) -> Pending<i64> {
        let request = ExpireDelegationTokenRequest {
            hmac: Bytes::copy_from_slice(hmac),
            expiry_time_period_ms: millis(period),
        };
        self.run(ask(Target::Any, request, |response| {
            Error::check(response.error_code, "expiring a token", None).map(|()| response.expiry_timestamp_ms)
        }))
    }
}

fn create(NewToken { owner, renewers, lifetime }: NewToken) -> Result<Operation<DelegationToken>, Error> {
    check_texts("principal", renewers.iter().chain(&owner))?;
    let (owner_principal_type, owner_principal_name) = owner.as_deref().map(split).transpose()?.unzip();
    let renewer = |name: &String| {
        split(name)
            .map(|(principal_type, principal_name)| CreatableRenewers { principal_type, principal_name })
    };
    let request = CreateDelegationTokenRequest {
        owner_principal_type,
        owner_principal_name,
        renewers: renewers.iter().map(renewer).collect::<Result<_, _>>()?,
        max_lifetime_ms: millis(lifetime),
    };
    // Older versions would drop the owner.
    let oldest = if owner.is_some() { 3 } else { 0 };
    Ok(ask_within(Target::Any, oldest..=i16::MAX, request, move |it| {
        Error::check(it.error_code, "creating a token", None)?;
        Ok(DelegationToken {
            id: it.token_id,
            owner: format!("{}:{}", it.principal_type, it.principal_name),
            renewers: renewers.clone(),
            issued_at: it.issue_timestamp_ms,
            expires_at: it.expiry_timestamp_ms,
            ends_at: it.max_timestamp_ms,
            hmac: it.hmac,
        })
    }))
}

fn split(principal: &str) -> Result<(String, String), Error> {
    let parts = principal.split_once(':').map(|(kind, name)| (kind.into(), name.into()));
    parts.ok_or_else(|| {
        Error::setting("principal", format!("{principal:?} has no type, as User:{principal} has"))
    })
}

/// A broker takes zero for its default, and adds the period to the time.
fn millis(period: Option<Duration>) -> i64 {
    period.map_or(-1, |period| period.as_millis().clamp(1, 1 << 61) as i64)
}

impl fmt::Debug for DelegationToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut token = f.debug_struct("DelegationToken");
        token
            .field("id", &self.id)
            .field("owner", &self.owner)
            .field("expires_at", &self.expires_at)
            .finish_non_exhaustive()
    }
}
