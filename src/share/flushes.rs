//! Flushes that wait for answers to reach their brokers, and the failures that they owe the application.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::session::Session;
use crate::base::{Error, NodeId, Reply};

type Sessions = BTreeMap<NodeId, Session>;

/// A broker, and the number of the request that carries the last of a flush's answers to it.
type Carrier = (NodeId, u64);

#[derive(Default)]
pub(super) struct Flushes {
    waiting: Vec<(Reply<()>, Vec<Carrier>)>,
    failures: u64,
    failure: Option<Error>,
    /// How many failures the application has been told of. A flush that is dropped tells it nothing.
    told: Arc<AtomicU64>,
}

impl Flushes {
    pub fn add(&mut self, reply: Reply<()>, sessions: &Sessions) {
        self.waiting
            .push((reply, sessions.iter().map(|(node, session)| (*node, session.sent + 1)).collect()));
    }

    pub fn fail(&mut self, error: Error) {
        (self.failures, self.failure) = (self.failures + 1, self.unreported().or(Some(error)));
    }

    /// The first failure that the application has not been told of.
    pub fn unreported(&self) -> Option<Error> {
        self.failure.clone().filter(|_| self.told.load(Relaxed) < self.failures)
    }

    pub fn step(&mut self, sessions: &Sessions) {
        let (result, failures) = (self.unreported().map_or(Ok(()), Err), self.failures);
        let is_through = |(node, request): &Carrier| sessions[node].is_through(*request);
        for (reply, _) in self.waiting.extract_if(.., |(_, requests)| requests.iter().all(is_through)) {
            let told = self.told.clone();
            reply.send_noting(result.clone(), move || _ = told.fetch_max(failures, Relaxed));
        }
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Reply<()>> {
        self.waiting.drain(..).map(|(reply, _)| reply)
    }
}
