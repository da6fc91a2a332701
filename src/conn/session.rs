//! Requests and responses on an open socket.
//!
//! ```text
//! Negotiating ──refused──▶ Negotiating (older version) ──agreed──▶ (Authenticating) ──▶ Verifying ──same cluster──▶ Ready
//! ```

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::dialer::Dialer;
use super::exchange::{Exchange, Kind};
use super::versions::{self, Negotiation, Versions};
use crate::base::{Address, BrokerStats, Error, Instant, Malformed};
use crate::link::{Link, LinkError};
use crate::wire::metadata::MetadataRequest;
use crate::wire::{Api, decode_response, encode_request};

/// Brokers throttle for seconds. A longer time would be as good as a hang, so it is cut to this.
const LONGEST_THROTTLE: Duration = Duration::from_secs(300);

pub(super) struct Session {
    pub address: Address,
    client_id: Arc<str>,
    needs_login: bool,
    /// Whether the broker has answered anything that it would refuse a stranger.
    pub is_admitted: bool,
    /// The cluster that the broker must belong to, if that is known yet.
    cluster_id: Option<Arc<str>>,
    pub link: Link,
    stage: Stage,
    correlation_id: i32,
    /// In the order sent, which is the order in which a broker answers.
    in_flight: VecDeque<InFlight>,
    /// Requests that get no answer, and end when they are written.
    unwritten: VecDeque<InFlight>,
    /// When the oldest request last moved: it was sent, more of it left, or some of its answer came.
    pub progress_at: Instant,
    pub throttled_until: Instant,
    /// A throttle that has not been reported yet.
    pub new_throttle: Option<Duration>,
    pub counts: BrokerStats,
}

enum Stage {
    Negotiating {
        asked: i16,
    },
    /// Only the connection's login sends.
    Authenticating(Versions),
    /// An address can pass to another cluster, which would take our records as its own.
    Verifying {
        versions: Versions,
        version: i16,
        expected: Arc<str>,
    },
    Ready(Versions),
}

struct InFlight {
    exchange: Exchange,
    version: i16,
    correlation_id: i32,
    /// Where its last byte is in the stream.
    end: u64,
    sent_at: Instant,
    /// The broker has lost a leadership since it was sent.
    deposed: bool,
}

impl Session {
    pub fn new(address: Address, dialer: &Dialer, link: Link, now: Instant) -> Self {
        let mut session = Self {
            address,
            client_id: dialer.settings.client_id.clone(),
            needs_login: dialer.settings.sasl.is_some(),
            is_admitted: false,
            cluster_id: dialer.cluster_id.clone(),
            link,
            stage: Stage::Negotiating { asked: versions::FIRST_TRY },
            correlation_id: 0,
            in_flight: VecDeque::new(),
            unwritten: VecDeque::new(),
            progress_at: now,
            throttled_until: now,
            new_throttle: None,
            counts: BrokerStats::default(),
        };
        match dialer.stated_versions.clone() {
            Some(versions) => session.handle_agreed(versions),
            None => session.negotiate(versions::FIRST_TRY),
        }
        session
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.stage, Stage::Ready(_))
    }

    pub fn is_authenticating(&self) -> bool {
        matches!(self.stage, Stage::Authenticating(_))
    }

    pub fn handle_authenticated(&mut self) {
        if let Stage::Authenticating(versions) = &self.stage {
            self.verify(versions.clone());
        }
    }

    /// The newest version of a request in common, once that is known.
    pub fn newest(&self, api: Api) -> Option<i16> {
        let Stage::Ready(versions) = &self.stage else { return None };
        versions.choose(api, i16::MAX).ok()
    }

    pub fn has_versions(&self) -> bool {
        !matches!(self.stage, Stage::Negotiating { .. })
    }

    /// The oldest request that has not ended, and the moment from which its answer is due.
    pub fn oldest(&self) -> Option<(Kind, Instant)> {
        let exchange = &self.in_flight.front().or(self.unwritten.front())?.exchange;
        Some((exchange.kind, self.progress_at.max(self.throttled_until) + exchange.terms.wait))
    }

    pub fn waiting(&self) -> usize {
        self.in_flight.len() + self.unwritten.len()
    }

    pub fn depose(&mut self) {
        self.in_flight.iter_mut().chain(&mut self.unwritten).for_each(|request| request.deposed = true);
    }

    pub fn is_deposed(&self) -> bool {
        self.in_flight.front().or(self.unwritten.front()).is_some_and(|oldest| oldest.deposed)
    }

    /// Sends a request once the versions are known. Returns false if it has failed at once.
    pub fn send(&mut self, mut exchange: Exchange, now: Instant) -> bool {
        let (Stage::Ready(versions) | Stage::Authenticating(versions)) = &self.stage else { return false };
        let chosen = match exchange.kind {
            Kind::Known(api) => versions.choose_within(api, exchange.terms.oldest..=exchange.terms.newest),
            Kind::Raw(preamble) => versions.check(preamble),
        };
        let correlation_id = self.next_correlation_id();
        let encode =
            |version| Ok((version, exchange.messages.encode(version, correlation_id, &self.client_id)?));
        let (version, segments) = match chosen.and_then(encode) {
            Ok(encoded) => encoded,
            Err(problem) => {
                exchange
                    .messages
                    .fail(Error::Unsupported { address: self.address.clone(), problem: problem.into() });
                return false;
            }
        };
        if self.oldest().is_none() {
            self.progress_at = now;
        }
        let end = self.link.send(segments);
        let queue = if exchange.terms.answered { &mut self.in_flight } else { &mut self.unwritten };
        queue.push_back(InFlight { exchange, version, correlation_id, end, sent_at: now, deposed: false });
        self.counts.requests += 1;
        true
    }

    /// Returns whether a request that gets no answer has ended.
    pub fn handle_written(&mut self, count: usize, now: Instant) -> bool {
        // Later requests can fill a socket's buffer while the broker is dead, so they do not count.
        if count > 0 && self.in_flight.front().is_none_or(|oldest| oldest.end > self.link.flushed()) {
            self.progress_at = now;
        }
        self.link.handle_written(count);
        self.counts.bytes_sent += count as u64;
        let before = self.unwritten.len();
        while let Some(mut written) =
            self.unwritten.pop_front_if(|request| request.end <= self.link.flushed())
        {
            _ = written.exchange.messages.answer(None, written.version, written.correlation_id);
        }
        self.unwritten.len() < before
    }

    /// Returns whether a frame was completed.
    pub fn handle_read(&mut self, count: usize, now: Instant) -> Result<bool, Error> {
        self.progress_at = now;
        self.counts.bytes_received += count as u64;
        let (read, mut completed) = (self.link.handle_read(count), false);
        while let Some(frame) = self.link.next_frame() {
            completed = true;
            self.is_admitted = !matches!(self.stage, Stage::Negotiating { .. });
            match self.stage {
                Stage::Negotiating { asked } => self.handle_versions(&frame, asked)?,
                Stage::Verifying { .. } => self.handle_identity(&frame)?,
                Stage::Ready(_) | Stage::Authenticating(_) => {
                    self.handle_response(&frame, now).map_err(|problem| self.malformed(problem))?
                }
            }
        }
        read.map(|()| completed).map_err(|error| link_error(&self.address, error))
    }

    pub fn fail(self, error: &Error) {
        for request in self.in_flight.into_iter().chain(self.unwritten) {
            request.exchange.messages.fail(error.clone());
        }
    }

    fn negotiate(&mut self, version: i16) {
        let correlation_id = self.next_correlation_id();
        self.link.send(encode_request(&versions::request(), version, correlation_id, &self.client_id));
        self.stage = Stage::Negotiating { asked: version };
    }

    fn handle_versions(&mut self, frame: &Bytes, asked: i16) -> Result<(), Error> {
        match versions::read_answer(frame, asked, self.correlation_id)
            .map_err(|problem| self.malformed(problem))?
        {
            Negotiation::Agreed(versions) => self.handle_agreed(versions),
            Negotiation::AskAgainWith(version) => self.negotiate(version),
            Negotiation::Refused(code) => {
                return Err(Error::broker(code, format_args!("versions of {}", self.address), None));
            }
        }
        Ok(())
    }

    fn handle_agreed(&mut self, versions: Versions) {
        if self.needs_login { self.stage = Stage::Authenticating(versions) } else { self.verify(versions) }
    }

    fn verify(&mut self, versions: Versions) {
        let (Some(expected), Ok(version)) =
            (self.cluster_id.clone(), versions.choose(Api::Metadata, i16::MAX))
        else {
            return self.stage = Stage::Ready(versions);
        };
        let (request, correlation_id) =
            (MetadataRequest { topics: Some(Vec::new()), ..Default::default() }, self.next_correlation_id());
        self.link.send(encode_request(&request, version, correlation_id, &self.client_id));
        self.stage = Stage::Verifying { versions, version, expected };
    }

    fn handle_identity(&mut self, frame: &Bytes) -> Result<(), Error> {
        let Stage::Verifying { versions, version, expected } = &self.stage else { return Ok(()) };
        let response = decode_response::<MetadataRequest>(frame, *version, self.correlation_id);
        match response.map_err(|problem| self.malformed(problem))?.cluster_id {
            Some(found) if found != **expected => {
                return Err(Error::ClusterChanged {
                    address: self.address.clone(),
                    expected: expected.clone(),
                    found: found.into(),
                });
            }
            _ => self.stage = Stage::Ready(versions.clone()),
        }
        Ok(())
    }

    fn handle_response(&mut self, frame: &Bytes, now: Instant) -> Result<(), Malformed> {
        let request =
            self.in_flight.front_mut().ok_or(Malformed::Invalid("no request was waiting for it"))?;
        let throttle =
            request.exchange.messages.answer(Some(frame), request.version, request.correlation_id)?;
        if request.exchange.terms.wait.is_zero() {
            let (counts, latency) = (&mut self.counts, (now - request.sent_at).as_micros() as u64);
            (counts.latency_count, counts.latency_total_micros) =
                (counts.latency_count + 1, counts.latency_total_micros + latency);
            counts.latency_max_micros = counts.latency_max_micros.max(latency);
        }
        self.in_flight.pop_front();
        // KIP-219: the broker answers at once, and leaves the waiting to the client.
        if throttle > 0 {
            let duration = Duration::from_millis(throttle as u64).min(LONGEST_THROTTLE);
            let (before, until) = (self.throttled_until.max(now), self.throttled_until.max(now + duration));
            self.counts.throttled_millis += (until - before).as_millis() as u64;
            self.throttled_until = until;
            self.new_throttle = Some(duration);
        }
        Ok(())
    }

    fn next_correlation_id(&mut self) -> i32 {
        self.correlation_id = self.correlation_id.wrapping_add(1) & i32::MAX;
        self.correlation_id
    }

    fn malformed(&self, problem: Malformed) -> Error {
        link_error(&self.address, LinkError::Malformed(problem))
    }
}

pub(super) fn link_error(address: &Address, error: LinkError) -> Error {
    let address = address.clone();
    match error {
        LinkError::Malformed(problem) => Error::Protocol { address, problem },
        LinkError::Broken(problem) => Error::Connection { address, problem: problem.into() },
        LinkError::Proxy(problem) => Error::Proxy { address, problem: problem.into() },
        #[cfg(feature = "tls")]
        LinkError::Tls(problem) => Error::Tls { address, problem: problem.into() },
    }
}
