//! What a producer's handles have to tell its sender.

use std::sync::{Arc, Mutex};

use super::lane::TopicLanes;
use super::transaction::{Command, Fate};
use super::{FlushError, Key};
use crate::base::{Error, Reply, Signal, lock};

pub(super) enum Notice {
    Topic(Arc<TopicLanes>),
    /// Answer when the topic is known and has this partition.
    Find {
        topic: usize,
        partition: i32,
        reply: Reply<()>,
    },
    Opened(Key),
    Filled(Key),
    /// Someone waits for the result of the partition's open batch.
    Awaited(Key),
    /// Someone waits for room in the buffer.
    Pressed,
    Flush(Reply<(), FlushError>),
    Close(Reply<(), FlushError>),
    Transaction(Command),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    #[default]
    Open,
    /// No new batch may be opened.
    Closing,
    /// The sender has gone, after a close.
    Closed,
    /// The sender has gone without one.
    Aborted,
}

pub(super) struct Inbox {
    state: Mutex<State>,
    pub signal: Arc<Signal>,
}

#[derive(Default)]
struct State {
    notices: Vec<Notice>,
    phase: Phase,
    /// Why no batch may be opened, for a transactional producer with no transaction open.
    refusal: Option<Error>,
    transaction: Option<Arc<Fate>>,
    /// The sender is ready for a transaction, so a caller may open one without asking it.
    offered: bool,
    /// How many transactions have been opened.
    opened: u64,
    /// The sender has a timer set for the earliest moment at which a new batch could leave, so a
    /// batch that opens need not wake it.
    pacing: bool,
    /// The sender knows that someone waits for room. Waking it again for each try would make a
    /// bare event loop spin.
    pressed: bool,
}

/// Wakes the engine when dropped, which lets a caller release its own locks first.
pub(super) struct Wake<'a>(Option<&'a Signal>);

impl Drop for Wake<'_> {
    fn drop(&mut self) {
        self.0.into_iter().for_each(Signal::raise);
    }
}

impl Inbox {
    pub fn new(signal: Arc<Signal>) -> Arc<Self> {
        Arc::new(Self { state: Mutex::default(), signal })
    }

    /// Returns `None` if the notice is refused, because the producer is closing or closed, or has
    /// no transaction open.
    pub fn post(&self, notice: Notice) -> Option<Wake<'_>> {
        let mut state = lock(&self.state);
        if let Notice::Transaction(Command::End(fate, ..)) = &notice
            && state.transaction.take_if(|open| Arc::ptr_eq(open, fate)).is_some()
        {
            state.refusal = Some(Error::NoTransaction);
            // The close may have refused one of its records.
            if state.phase == Phase::Closing {
                state.notices.push(Notice::Transaction(Command::Spoil(Error::Closed)));
            }
        }
        match (&notice, state.phase) {
            (Notice::Opened(_) | Notice::Filled(_) | Notice::Pressed, _) if state.refusal.is_some() => {
                return None;
            }
            (Notice::Close(_), Phase::Open | Phase::Closing) => state.phase = Phase::Closing,
            (_, Phase::Open) | (Notice::Flush(_) | Notice::Transaction(Command::End(..)), Phase::Closing) => {
            }
            _ => {
                drop(state);
                return None;
            }
        }
        let can_wait = state.pacing && matches!(notice, Notice::Opened(_));
        if matches!(notice, Notice::Pressed) && std::mem::replace(&mut state.pressed, true) {
            return Some(Wake(None));
        }
        state.notices.push(notice);
        Some(Wake((!can_wait).then_some(&self.signal)))
    }

    /// Why a notice about a batch was refused.
    pub fn refusal(&self) -> Error {
        let state = lock(&self.state);
        if state.phase > Phase::Open {
            Error::Closed
        } else {
            state.refusal.clone().unwrap_or(Error::NoTransaction)
        }
    }

    /// Lets one transaction be opened.
    pub fn offer(&self) {
        lock(&self.state).offered = true;
    }

    /// Takes batches for a new transaction until it is ended or shut, if one is on offer. The sender has nothing to do
    /// until there are some, so it is not woken.
    pub fn open(&self) -> Option<Arc<Fate>> {
        let mut state = lock(&self.state);
        if state.phase > Phase::Open || !std::mem::take(&mut state.offered) {
            return None;
        }
        let fate = Arc::<Fate>::default();
        (state.refusal, state.transaction, state.opened) = (None, Some(fate.clone()), state.opened + 1);
        state.notices.push(Notice::Transaction(Command::Begun(fate.clone())));
        Some(fate)
    }

    pub fn opened(&self) -> u64 {
        lock(&self.state).opened
    }

    pub fn shut(&self, refusal: Error) {
        let mut state = lock(&self.state);
        (state.refusal, state.transaction) = (Some(refusal), None);
    }

    pub fn phase(&self) -> Phase {
        lock(&self.state).phase
    }

    /// Moves on to `phase`, and never back.
    pub fn advance(&self, phase: Phase) {
        let mut state = lock(&self.state);
        state.phase = state.phase.max(phase);
    }

    /// Swaps the notices for an empty list, so that both lists keep their memory.
    pub fn take(&self, empty: &mut Vec<Notice>) {
        std::mem::swap(&mut lock(&self.state).notices, empty);
    }

    /// Says that the sender has acted on the last `Pressed`, and so needs to hear of the next.
    pub fn relieve(&self) {
        lock(&self.state).pressed = false;
    }

    pub fn set_pacing(&self, pacing: bool) {
        let mut state = lock(&self.state);
        let overlooked = std::mem::replace(&mut state.pacing, pacing) && !pacing && !state.notices.is_empty();
        drop(state);
        if overlooked {
            self.signal.raise();
        }
    }
}
