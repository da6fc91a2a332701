//! A question for the user's code, which may block, or answer later from anywhere.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Job, Pending, Reply, Signal, pending};

/// The side that answers. It wakes the engine once it is answered or dropped.
pub(crate) struct Errand<T>(Option<Reply<Result<T, String>>>, Arc<Signal>);

/// The side that waits.
pub(crate) struct Awaited<T>(Pending<Result<T, String>>);

impl<T: Send + 'static> Errand<T> {
    /// A job that hands the errand to `call`. A panic there counts as no answer.
    pub fn job(signal: &Arc<Signal>, call: impl FnOnce(Self) + Send + 'static) -> (Job, Awaited<T>) {
        let (reply, result) = pending();
        let errand = Self(Some(reply), signal.clone());
        let mut job = Job::new(signal.clone(), move || _ = catch_unwind(AssertUnwindSafe(|| call(errand))));
        job.may_block = true;
        (job, Awaited(result))
    }

    pub fn answer(mut self, result: Result<T, impl fmt::Display>) {
        if let Some(reply) = self.0.take() {
            reply.send(Ok(result.map_err(|error| error.to_string())));
        }
    }
}

impl<T> Awaited<T> {
    pub fn try_take(&mut self) -> Option<Result<T, String>> {
        Some(
            self.0
                .try_take()?
                .unwrap_or_else(|_| Err("it panicked, or dropped a request without answering".into())),
        )
    }
}

impl<T> Drop for Errand<T> {
    fn drop(&mut self) {
        self.0 = None;
        self.1.raise();
    }
}

impl<T> fmt::Debug for Errand<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
