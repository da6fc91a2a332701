//! SASL on the brokers' side: PLAIN, OAUTHBEARER and SCRAM, with sessions that end.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;

use super::Cluster;
use super::serve::{Call, Served};
use crate::base::{ErrorCode, Instant, millis};
use crate::wire::sasl_authenticate::{SaslAuthenticateRequest, SaslAuthenticateResponse};
use crate::wire::sasl_handshake::{SaslHandshakeRequest, SaslHandshakeResponse};
use crate::wire::{Api, decode_request};

const MECHANISMS: &[&str] = &[
    "PLAIN",
    "OAUTHBEARER",
    #[cfg(feature = "scram")]
    "SCRAM-SHA-256",
    #[cfg(feature = "scram")]
    "SCRAM-SHA-512",
];

#[derive(Default)]
pub(super) struct Accounts {
    passwords: BTreeMap<String, String>,
    session_life: Option<Duration>,
    lapses: usize,
}

/// Where one connection stands.
#[derive(Default)]
pub(crate) enum Standing {
    #[default]
    Stranger,
    Greeted(String),
    /// With the mechanism, the password, and the messages so far.
    #[cfg(feature = "scram")]
    Challenged(String, String, String),
    Known {
        until: Option<Instant>,
    },
}

impl Cluster {
    /// Adds a user or changes the password. Once there is one, every connection must authenticate: by PLAIN,
    /// by SCRAM, or by OAUTHBEARER with any user's password as the token.
    pub fn set_user(&mut self, user: &str, password: &str) {
        self.accounts.passwords.insert(user.into(), password.into());
    }

    /// Whether connections must authenticate.
    #[doc(hidden)]
    pub fn has_users(&self) -> bool {
        !self.accounts.passwords.is_empty()
    }

    /// How long a session lasts before it must authenticate again, as `connections.max.reauth.ms` says.
    pub fn set_session_life(&mut self, life: Duration) {
        self.accounts.session_life = Some(life);
    }

    /// How many connections have been closed for a request that came after their session had ended.
    #[doc(hidden)]
    pub fn lapsed_sessions(&self) -> usize {
        self.accounts.lapses
    }

    /// Whether a connection may make such a request.
    pub(super) fn admits(&mut self, standing: &Standing, api: Api) -> bool {
        match (standing, api) {
            _ if !self.has_users() => true,
            (Standing::Stranger | Standing::Known { .. }, Api::SaslHandshake)
            | (Standing::Stranger, Api::ApiVersions) => true,
            (Standing::Known { until }, _) => {
                let has_lapsed = until.is_some_and(|until| until < self.now);
                self.accounts.lapses += usize::from(has_lapsed);
                !has_lapsed
            }
            (Standing::Stranger, _) => false,
            _ => api == Api::SaslAuthenticate,
        }
    }

    pub(super) fn sasl_handshake(&mut self, call: Call, frame: &Bytes, standing: &mut Standing) -> Served {
        let Ok(SaslHandshakeRequest { mechanism }) = decode_request(frame) else { return Served::Close };
        let greeted = call.refusal().and(match MECHANISMS.contains(&&*mechanism) {
            _ if !self.has_users() => Err(ErrorCode::ILLEGAL_SASL_STATE),
            false => Err(ErrorCode::UNSUPPORTED_SASL_MECHANISM),
            true => Ok(()),
        });
        *standing = greeted.map_or(Standing::Stranger, |()| Standing::Greeted(mechanism));
        let (error_code, mechanisms) =
            (call.code(&greeted), MECHANISMS.iter().map(|name| (*name).into()).collect());
        call.reply::<SaslHandshakeRequest>(&SaslHandshakeResponse { error_code, mechanisms })
    }

    pub(super) fn sasl_authenticate(&mut self, call: Call, frame: &Bytes, standing: &mut Standing) -> Served {
        let Ok(SaslAuthenticateRequest { auth_bytes }) = decode_request(frame) else { return Served::Close };
        let life = self.accounts.session_life.filter(|_| call.header.version > 0);
        let judged = self.judge(std::mem::take(standing), &String::from_utf8_lossy(&auth_bytes));
        let judged = call.refusal().and(judged.ok_or(ErrorCode::SASL_AUTHENTICATION_FAILED));
        let mut response = SaslAuthenticateResponse { error_code: call.code(&judged), ..Default::default() };
        if let Ok((next, message)) = judged {
            response.session_lifetime_ms =
                life.filter(|_| next.is_none()).map_or(0, |life| millis(life).into());
            response.auth_bytes = message.into();
            *standing = next.unwrap_or(Standing::Known { until: life.map(|life| self.now + life) });
        }
        call.reply::<SaslAuthenticateRequest>(&response)
    }

    /// The next step, if the exchange goes on, and the answer. It is `None` for a refusal.
    fn judge(&mut self, standing: Standing, message: &str) -> Option<(Option<Standing>, String)> {
        let passwords = &self.accounts.passwords;
        let is_known = match standing {
            Standing::Greeted(mechanism) if mechanism == "PLAIN" => {
                let (user, password) = message.split_once('\0')?.1.split_once('\0')?;
                passwords.get(user)? == password
            }
            Standing::Greeted(mechanism) if mechanism == "OAUTHBEARER" => {
                let token = message.split('\x01').find_map(|field| field.strip_prefix("auth=Bearer "))?;
                passwords.values().any(|password| password == token)
            }
            #[cfg(feature = "scram")]
            standing => return self.judge_scram(standing, message),
            #[cfg(not(feature = "scram"))]
            _ => false,
        };
        is_known.then(Default::default)
    }

    #[cfg(feature = "scram")]
    fn judge_scram(&mut self, standing: Standing, message: &str) -> Option<(Option<Standing>, String)> {
        use crate::sasl::scram::{SHA_256, SHA_512, escape};

        match standing {
            Standing::Greeted(mechanism) => {
                let first = message.strip_prefix("n,,")?;
                let field = |name| first.split(',').find_map(|field| field.strip_prefix(name));
                let (_, password) =
                    self.accounts.passwords.iter().find(|(user, _)| Some(&*escape(user)) == field("n="))?;
                let challenge = format!("r={}{:x},s=c2FsdA==,i=4096", field("r=")?, self.rng.u64(..));
                Some((
                    Some(Standing::Challenged(mechanism, password.clone(), format!("{first},{challenge}"))),
                    challenge,
                ))
            }
            Standing::Challenged(mechanism, password, transcript) => {
                let (hash, (last, proof)) = (
                    if mechanism == SHA_256.mechanism { SHA_256 } else { SHA_512 },
                    message.rsplit_once(",p=")?,
                );
                let proofs = hash.proofs(&password, b"salt", 4096, &format!("{transcript},{last}"));
                (proofs.client == proof).then(|| (None, format!("v={}", proofs.server)))
            }
            _ => None,
        }
    }
}
