//! A question that any broker can answer, and that a member cannot wait long for.

use std::time::Duration;

use super::Turn;
use crate::base::{Error, Instant, Pending};
use crate::cluster::Call;

/// After this the question is asked afresh, which passes over a broker that has stalled. It doubles
/// each time, for a slow network.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Inquiry<T> {
    asking: Option<(Pending<T>, Instant)>,
    repeats: u32,
}

impl<T> Default for Inquiry<T> {
    fn default() -> Self {
        Self { asking: None, repeats: 0 }
    }
}

impl<T: Send + 'static> Inquiry<T> {
    /// Asks until there is an answer or a final error.
    pub fn poll<C: Call<Output = T>>(
        &mut self,
        call: impl Fn() -> C,
        turn: &mut Turn<'_>,
    ) -> Option<Result<T, Error>> {
        loop {
            let patience = PATIENCE * (1 << self.repeats.min(3));
            let (answer, deadline) =
                self.asking.get_or_insert_with(|| (turn.router.ask_one(call()), turn.alarm.now + patience));
            match answer.try_take() {
                None if !turn.alarm.passed(*deadline) => return None,
                Some(result) if !result.as_ref().is_err_and(Error::is_retriable) => {
                    *self = Self::default();
                    return Some(result);
                }
                _ => (self.asking, self.repeats) = (None, self.repeats.saturating_add(1)),
            }
        }
    }
}
