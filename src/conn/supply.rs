//! Something that the user's code provides and that goes stale: a token, or TLS settings.

use std::sync::Arc;
use std::time::Duration;

use super::Action;
use crate::base::{Awaited, Branch, ClientEvent, Errand, Error, Instant, Surroundings};

/// A provider is asked no more often than this.
const PAUSE: Duration = Duration::from_millis(500);

/// While this many calls have not returned, no more are made: each holds a thread.
const MOST_STUCK: usize = 8;

/// It answers with the thing, and how long that is good for.
pub(super) type Source<T> = Arc<dyn Fn(Errand<(T, Duration)>) + Send + Sync>;

pub(super) struct Supply<T> {
    /// What errors call it.
    what: &'static str,
    source: Source<T>,
    /// It is kept no longer than this, or than half of its life, without asking for a new one.
    longest: Duration,
    /// With when it expires.
    held: Option<(T, Instant)>,
    failure: Option<Error>,
    /// Each call that has not returned holds a clone.
    calls: Arc<()>,
    ask_at: Instant,
    /// With when it was asked.
    asking: Option<(Awaited<(T, Duration)>, Instant)>,
}

impl<T: Clone + Send + 'static> Supply<T> {
    pub fn new(what: &'static str, source: Source<T>, longest: Duration) -> Self {
        Self {
            what,
            source,
            longest,
            held: None,
            failure: None,
            calls: Arc::default(),
            ask_at: Instant::ZERO,
            asking: None,
        }
    }

    /// The thing, once the provider has had its say. All who wait share one question, which is given up
    /// after `patience`.
    pub fn get(
        &mut self,
        patience: Duration,
        actions: &mut impl Extend<Action>,
        surroundings: &Surroundings,
        now: Instant,
    ) -> Option<Result<T, Error>> {
        if let Some((awaited, asked_at)) = &mut self.asking {
            let late = || (now >= *asked_at + patience).then(|| Err(format!("no answer in {patience:.1?}")));
            let (result, asked_at) = (awaited.try_take().or_else(late)?, *asked_at);
            (self.asking, self.failure, self.ask_at) = (None, None, now + PAUSE);
            match result {
                Ok((thing, life)) => {
                    // Even one that has no life left is worth a try: the broker's clock decides.
                    self.held = Some((thing, self.ask_at.max(asked_at + life)));
                    self.ask_at = self.ask_at.max(asked_at + (life / 2).min(self.longest));
                }
                Err(problem) => {
                    let error = Error::Credentials { what: self.what, problem: problem.into() };
                    surroundings.reached(Branch::CredentialsFailed);
                    surroundings.events.push(ClientEvent::RenewalFailed(error.clone()));
                    self.failure = Some(error);
                }
            }
        }
        let held = self
            .held
            .as_ref()
            .filter(|(_, expires_at)| now < *expires_at)
            .map(|(thing, _)| Ok(thing.clone()));
        let known = held.clone().or(self.failure.clone().map(Err)).filter(|_| now < self.ask_at);
        if known.is_none() && Arc::strong_count(&self.calls) > MOST_STUCK {
            return held.or(self.failure.clone().map(Err));
        } else if known.is_none() {
            let (source, call) = (self.source.clone(), self.calls.clone());
            let (job, awaited) =
                Errand::job(&surroundings.signal, move |errand| (source(errand), drop(call)).0);
            actions.extend([Action::Run(job)]);
            self.asking = Some((awaited, now));
        }
        known
    }

    /// A broker has refused it, so a new one is asked for soon.
    pub fn doubt(&mut self, now: Instant) {
        self.ask_at = self.ask_at.min(now + PAUSE);
    }
}
