//! One request and the wait for its response, with the message types erased.

use std::time::Duration;

use bytes::Bytes;

#[cfg(feature = "old-brokers")]
use super::old_brokers;
use crate::base::{Error, Malformed, Pending, Reply, pending};
use crate::wire::{Api, Preamble, Request, decode_response, encode_request};

/// A response, and the version that it was in.
#[derive(Debug)]
pub(crate) struct Answer<T> {
    pub body: T,
    pub version: i16,
}

/// How a request is to be sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    /// The oldest version that may be used, and the newest.
    pub oldest: i16,
    pub newest: i16,
    /// How long the request asks the broker to hold its answer.
    pub wait: Duration,
    /// False for a produce request with `acks=0`. It ends when it is written, with an empty answer.
    pub answered: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self { oldest: 0, newest: i16::MAX, wait: Duration::ZERO, answered: true }
    }
}

impl Terms {
    /// From version 13, Produce and Fetch name topics by id alone, so every topic must have one.
    pub fn with_topic_ids(self, all_known: bool) -> Self {
        if all_known { self } else { Self { newest: 12, ..self } }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Known(Api),
    Raw(Preamble),
}

impl std::fmt::Debug for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Known(api) => api.fmt(f),
            Self::Raw(preamble) => write!(f, "raw (key {})", preamble.api_key),
        }
    }
}

pub(super) struct Exchange {
    pub kind: Kind,
    pub terms: Terms,
    pub messages: Box<dyn Messages>,
}

pub(super) trait Messages: Send {
    /// Gives up the request, so that its bytes live only until they are written. It fails if the version
    /// cannot carry it.
    fn encode(&mut self, version: i16, correlation_id: i32, client_id: &str) -> Result<Vec<Bytes>, String>;

    /// Passes the response on, and returns its throttle time in milliseconds.
    fn answer(&mut self, frame: Option<&Bytes>, version: i16, correlation_id: i32) -> Result<i32, Malformed>;

    fn fail(self: Box<Self>, error: Error);

    fn is_abandoned(&self) -> bool;
}

struct Typed<R: Request> {
    request: R,
    #[cfg(feature = "old-brokers")]
    bent: old_brokers::Bent,
    reply: Option<Reply<Answer<R::Response>>>,
}

impl Exchange {
    pub fn new<R: Request>(request: R, terms: Terms) -> (Self, Pending<Answer<R::Response>>) {
        let (reply, answer) = pending();
        (
            Self {
                kind: Kind::Known(R::API),
                terms,
                messages: Box::new(Typed {
                    request,
                    #[cfg(feature = "old-brokers")]
                    bent: Default::default(),
                    reply: Some(reply),
                }),
            },
            answer,
        )
    }

    pub fn raw(preamble: Preamble, body: Bytes) -> (Self, Pending<Bytes>) {
        let (reply, answer) = pending();
        let messages = Box::new(Raw { preamble, body, reply: Some(reply) });
        (Self { kind: Kind::Raw(preamble), terms: Terms::default(), messages }, answer)
    }
}

struct Raw {
    preamble: Preamble,
    body: Bytes,
    reply: Option<Reply<Bytes>>,
}

impl Messages for Raw {
    fn encode(&mut self, _: i16, correlation_id: i32, client_id: &str) -> Result<Vec<Bytes>, String> {
        Ok(self.preamble.wrap_request(&std::mem::take(&mut self.body), correlation_id, client_id))
    }

    fn answer(&mut self, frame: Option<&Bytes>, _: i16, correlation_id: i32) -> Result<i32, Malformed> {
        let body = frame.map(|frame| self.preamble.unwrap_response(frame, correlation_id)).transpose()?;
        self.reply.take().into_iter().zip(body).for_each(|(reply, body)| reply.send(Ok(body)));
        Ok(0)
    }

    fn fail(self: Box<Self>, error: Error) {
        self.reply.into_iter().for_each(|reply| reply.send(Err(error.clone())));
    }

    fn is_abandoned(&self) -> bool {
        self.reply.as_ref().is_none_or(Reply::is_abandoned)
    }
}

impl<R: Request> Messages for Typed<R> {
    fn encode(&mut self, version: i16, correlation_id: i32, client_id: &str) -> Result<Vec<Bytes>, String> {
        #[cfg(feature = "old-brokers")]
        {
            self.bent = old_brokers::bend_request(&mut self.request, version)?;
        }
        Ok(encode_request(&std::mem::take(&mut self.request), version, correlation_id, client_id))
    }

    fn answer(&mut self, frame: Option<&Bytes>, version: i16, correlation_id: i32) -> Result<i32, Malformed> {
        let body = frame.map(|frame| decode_response::<R>(frame, version, correlation_id));
        let body = body.transpose()?.unwrap_or_default();
        let throttle = R::throttle_time_ms(&body);
        #[cfg(feature = "old-brokers")]
        let (body, throttle) = {
            let mut body = body;
            old_brokers::bend_response(&mut body, version, std::mem::take(&mut self.bent));
            (body, if old_brokers::has_waited(R::API, version) { 0 } else { throttle })
        };
        if let Some(reply) = self.reply.take() {
            reply.send(Ok(Answer { body, version }));
        }
        Ok(throttle)
    }

    fn fail(self: Box<Self>, error: Error) {
        if let Some(reply) = self.reply {
            reply.send(Err(error));
        }
    }

    fn is_abandoned(&self) -> bool {
        self.reply.as_ref().is_none_or(Reply::is_abandoned)
    }
}
