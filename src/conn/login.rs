//! One SASL authentication: a session's first, or a later one (KIP-368).
//!
//! ```text
//! Preparing (credentials) ──▶ Draining ──▶ Greeting ──▶ Thinking (a job) ◀──▶ Asking
//!                                                          └──▶ done
//! ```

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::dialer::Dialer;
use super::exchange::Exchange;
use super::session::Session;
use super::{Action, Answer, Terms};
use crate::base::{Address, Awaited, Errand, Error, ErrorCode, Instant, Pending};
use crate::sasl::{Attempt, Conversation, Mechanism};
use crate::wire::Request;
use crate::wire::sasl_authenticate::{SaslAuthenticateRequest, SaslAuthenticateResponse};
use crate::wire::sasl_handshake::{SaslHandshakeRequest, SaslHandshakeResponse};

/// No mechanism needs nearly so many.
const MOST_ROUNDS: u32 = 32;

/// Brokers refuse to authenticate a connection again within a second.
const SHORTEST_TERM: Duration = Duration::from_millis(1100);

type Talk = Box<dyn Conversation>;

pub(super) struct Login {
    state: State,
    rounds: u32,
    term: Option<Term>,
    /// When it last began to wait for the provider, or for the broker.
    pub since: Instant,
}

/// The life of an authenticated session.
#[derive(Clone, Copy)]
pub(super) struct Term {
    /// From this time on, a request sets off a new authentication.
    pub renew_at: Instant,
    /// From this time on it also waits for one, though the credentials are slow to come.
    pub hold_at: Instant,
}

enum State {
    Preparing,
    /// The broker must have answered every request, or it would take one for part of the exchange.
    Draining(Arc<dyn Mechanism>),
    Greeting(Arc<dyn Mechanism>, Pending<Answer<SaslHandshakeResponse>>),
    Thinking(Awaited<(Talk, Option<Vec<u8>>)>),
    Asking(Option<Talk>, Pending<Answer<SaslAuthenticateResponse>>, Instant),
}

impl Login {
    pub fn new(now: Instant) -> Self {
        Self { state: State::Preparing, rounds: 0, term: None, since: now }
    }

    /// Whether other requests may still be sent.
    pub fn is_preparing(&self) -> bool {
        matches!(self.state, State::Preparing)
    }

    /// Whether it waits only for other requests, which have deadlines of their own.
    pub fn is_draining(&self) -> bool {
        matches!(self.state, State::Draining(_))
    }

    /// Goes as far as it can. Once it is done, it gives the session's term, if that has an end.
    pub fn advance(
        &mut self,
        session: &mut Session,
        dialer: &mut Dialer,
        now: Instant,
    ) -> Result<Option<Option<Term>>, Error> {
        let address = session.address.clone();
        loop {
            self.state = match &mut self.state {
                State::Preparing => match dialer.mechanism(now) {
                    Some(mechanism) => State::Draining(mechanism?),
                    None => return Ok(None),
                },
                State::Draining(_) if session.oldest().is_some() => return Ok(None),
                State::Draining(mechanism) => {
                    self.since = now;
                    let request = SaslHandshakeRequest { mechanism: mechanism.name().into() };
                    State::Greeting(mechanism.clone(), ask(request, session, now))
                }
                State::Greeting(mechanism, answer) => {
                    let Some(answer) = answer.try_take() else { return Ok(None) };
                    check_greeting(&answer?.body, mechanism.name(), &address)?;
                    let (mechanism, host) = (mechanism.clone(), &dialer.surroundings.host);
                    let nonce = u128::from(host.seed()) << 64 | u128::from(host.seed());
                    let attempt = Attempt { broker: address.clone(), nonce };
                    think(move || mechanism.begin(&attempt), Bytes::new(), dialer)
                }
                State::Thinking(thought) => match thought.try_take() {
                    None => return Ok(None),
                    // The broker has had no say yet. A ticket server may be down for a moment.
                    Some(Err(problem)) if self.rounds == 0 => {
                        return Err(Error::Credentials {
                            what: "credentials for authentication",
                            problem: problem.into(),
                        });
                    }
                    Some(Err(problem)) => return Err(failure(&address, problem)),
                    Some(Ok((_, None))) => return Ok(Some(self.term)),
                    Some(Ok(_)) if self.rounds >= MOST_ROUNDS => {
                        return Err(failure(&address, "the exchange does not end".into()));
                    }
                    Some(Ok((talk, Some(message)))) => {
                        self.rounds += 1;
                        let request = SaslAuthenticateRequest { auth_bytes: message.into() };
                        State::Asking(Some(talk), ask(request, session, now), now)
                    }
                },
                State::Asking(talk, answer, sent_at) => {
                    let Some(answer) = answer.try_take() else { return Ok(None) };
                    let SaslAuthenticateResponse {
                        error_code,
                        error_message,
                        auth_bytes,
                        session_lifetime_ms,
                    } = answer?.body;
                    if error_code != ErrorCode::NONE {
                        dialer.doubt_credentials(now);
                        return Err(failure(
                            &address,
                            error_message
                                .filter(|text| !text.is_empty())
                                .unwrap_or_else(|| error_code.to_string()),
                        ));
                    }
                    self.term = Term::new(*sent_at, session_lifetime_ms, now);
                    let talk = talk.take();
                    think(move || talk.ok_or_else(String::new), auth_bytes, dialer)
                }
            };
        }
    }
}

impl Term {
    /// Requests can wait in the socket behind a slow one, so the last quarter is left for those.
    fn new(began_at: Instant, millis: i64, now: Instant) -> Option<Self> {
        let life = Duration::from_millis(millis.try_into().ok().filter(|millis| *millis > 0)?);
        let at = |twentieths: u32| (began_at + life / 20 * twentieths).max(now + SHORTEST_TERM);
        Some(Self { renew_at: at(13), hold_at: at(15) })
    }
}

fn ask<R: Request>(request: R, session: &mut Session, now: Instant) -> Pending<Answer<R::Response>> {
    let (exchange, answer) = Exchange::new(request, Terms::default());
    session.send(exchange, now);
    answer
}

fn think(
    talk: impl FnOnce() -> Result<Talk, String> + Send + 'static,
    challenge: Bytes,
    dialer: &mut Dialer,
) -> State {
    let (job, thought) = Errand::job(&dialer.surroundings.signal, move |errand| {
        errand.answer(talk().and_then(|mut talk| talk.step(&challenge).map(|message| (talk, message))));
    });
    dialer.actions.push_back(Action::Run(job));
    State::Thinking(thought)
}

fn check_greeting(response: &SaslHandshakeResponse, name: &str, address: &Address) -> Result<(), Error> {
    let problem = match response.error_code {
        ErrorCode::NONE => return Ok(()),
        ErrorCode::UNSUPPORTED_SASL_MECHANISM => {
            format!("the broker does not take {name}, but only {}", response.mechanisms.join(", "))
        }
        ErrorCode::ILLEGAL_SASL_STATE => "the port does not use SASL".into(),
        code => code.to_string(),
    };
    Err(failure(address, problem))
}

fn failure(address: &Address, problem: String) -> Error {
    Error::Authentication { address: address.clone(), problem: problem.into() }
}
