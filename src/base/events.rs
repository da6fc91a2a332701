//! Things that happen in the background, for whoever cares to listen.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use tracing::{error, info, warn};

use super::{Address, Error, PartitionProblem, Place, TopicPartition, WaitList, lock, poll_now};

const KEPT: usize = 256;

/// Something that happened in the background. No operation's result depends on reading these.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum ClientEvent {
    /// A connection failed. The client connects again when it needs to.
    ConnectionFailed(Error),
    /// A token or the TLS settings could not be renewed. The old ones are used for as long as they last.
    RenewalFailed(Error),
    /// The last attempt to reach each broker failed.
    AllBrokersDown,
    /// A broker answers again, after [`AllBrokersDown`](Self::AllBrokersDown).
    Reconnected,
    /// A broker holds this client back for `duration`, to enforce a quota.
    Throttled { address: Address, duration: Duration },
    /// A producer was built with acks other than all, so its retries can make duplicates.
    IdempotenceOff,
    /// Records failed, and nobody holds a ticket for them. The next flush or close reports them too.
    Undelivered(Error),
    /// A consumer moved by its [`OutOfRange`](crate::OutOfRange) policy.
    PositionReset { partition: TopicPartition, reason: PartitionProblem },
    /// Marks could not be committed, or are being held back. They are tried again while their partitions
    /// stay assigned; after that, their records will be read again. For a share consumer, answers have failed.
    CommitFailed(Error),
    /// A consumer has left its group, because the application did not come back to it.
    Stalled(Error),
    /// A consumer in a group has been given records and has marked none, so it commits nothing.
    NothingMarked,
    /// The client has stopped for good.
    Fatal(Error),
    /// This many events were dropped, because only the newest 256 are kept.
    Missed(u64),
}

impl ClientEvent {
    fn trace(&self) {
        match self {
            Self::ConnectionFailed(error) => warn!(%error, "a connection has failed"),
            Self::RenewalFailed(error) => warn!(%error, "credentials could not be renewed"),
            Self::AllBrokersDown => error!("all brokers are down"),
            Self::Reconnected => info!("a broker answers again"),
            Self::Throttled { address, duration } => {
                info!(broker = %address, ?duration, "a quota holds the client back")
            }
            Self::IdempotenceOff => info!("idempotence is off, so a retry can make a duplicate"),
            Self::Undelivered(error) => error!(%error, "records were not delivered"),
            Self::PositionReset { partition, reason } => warn!(%partition, %reason, "a position was reset"),
            Self::CommitFailed(error) => warn!(%error, "a commit has failed"),
            Self::Stalled(error) => warn!(%error, "the application has stalled"),
            Self::NothingMarked => warn!("a consumer in a group has marked nothing, and so commits nothing"),
            Self::Fatal(error) => error!(%error, "the client has stopped"),
            Self::Missed(_) => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct EventLog(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    events: VecDeque<ClientEvent>,
    /// The number of the oldest event that is kept.
    first: u64,
    ended: bool,
    waiters: WaitList,
}

impl EventLog {
    pub fn push(&self, event: ClientEvent) {
        event.trace();
        let mut state = lock(&self.0);
        if state.events.len() == KEPT {
            state.events.pop_front();
            state.first += 1;
        }
        state.events.push_back(event);
        WaitList::wake(state, |state| &mut state.waiters);
    }

    pub fn end(&self) {
        let mut state = lock(&self.0);
        state.ended = true;
        WaitList::wake(state, |state| &mut state.waiters);
    }

    pub fn subscribe(&self) -> ClientEvents {
        ClientEvents { log: self.clone(), next: lock(&self.0).first, place: Place::default() }
    }
}

/// A stream of [`ClientEvent`]s, from the oldest that is kept until the client closes. Each stream
/// sees every event.
#[derive(Debug)]
pub struct ClientEvents {
    log: EventLog,
    next: u64,
    place: Place,
}

impl ClientEvents {
    /// The next event, if one is waiting.
    pub fn try_next(&mut self) -> Option<ClientEvent> {
        poll_now(|cx| self.poll_event(cx)).flatten()
    }

    pub(crate) fn poll_event(&mut self, cx: &Context<'_>) -> Poll<Option<ClientEvent>> {
        let mut state = lock(&self.log.0);
        if self.next < state.first {
            let missed = state.first - std::mem::replace(&mut self.next, state.first);
            return Poll::Ready(Some(ClientEvent::Missed(missed)));
        }
        let event = state.events.get((self.next - state.first) as usize).cloned();
        if event.is_none() && !state.ended {
            state.waiters.register(&mut self.place, cx);
            return Poll::Pending;
        }
        self.next += u64::from(event.is_some());
        Poll::Ready(event)
    }
}

impl futures_core::Stream for ClientEvents {
    type Item = ClientEvent;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<ClientEvent>> {
        self.get_mut().poll_event(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_listener_is_told_how_many_events_it_missed() {
        let log = EventLog::default();
        let mut events = log.subscribe();
        (0..KEPT + 3).for_each(|_| log.push(ClientEvent::AllBrokersDown));
        assert_eq!(events.try_next(), Some(ClientEvent::Missed(3)));
        assert_eq!(std::iter::from_fn(|| events.try_next()).count(), KEPT);
    }
}
