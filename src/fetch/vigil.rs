//! Watches the application: that it is alive, that its acknowledgements come, and that it marks.

use std::collections::BTreeMap;
use std::time::Duration;

use super::shared::Shared;
use super::shelf::{Shelf, Slot};
use crate::base::{Alarm, ClientEvent, Error, Instant, WaitList};
use crate::group::GroupSettings;

/// A consumer that has marked nothing for this long after its first record is told so.
const UNMARKED: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Vigil {
    next_at: Instant,
    idle_ticks: u32,
    /// For each partition, the acknowledgement that holds its mark back, and since when, until that is reported.
    oldest: BTreeMap<Slot, ((u64, u64), Option<Instant>)>,
    first_handed_at: Option<Instant>,
    has_warned: bool,
}

impl Vigil {
    /// Returns whether the application has stalled.
    ///
    /// It counts its own looks and not the time, so that a process which was frozen as a whole is not blamed.
    pub fn step(&mut self, shared: &Shared, settings: &GroupSettings, alarm: &mut Alarm) -> bool {
        if !alarm.passed(self.next_at) {
            return false;
        }
        let tick = (settings.max_poll_interval.min(settings.ack_timeout) / 10).min(Duration::from_secs(1));
        self.next_at = alarm.now + tick;
        alarm.passed(self.next_at);
        shared.alert();
        let allowed = settings.max_poll_interval.div_duration_f64(tick) as u32;
        let (late, has_stalled) = shared
            .supply(|shelf| (self.find_late(shelf, settings, alarm.now), self.count_idle(shelf, allowed)));
        for error in late {
            shared.surroundings.events.push(ClientEvent::CommitFailed(error.clone()));
            shared.supply(|shelf| shelf.fault(error));
        }
        // A call that is still pending shows it by polling again. One that was cancelled does not.
        if self.idle_ticks > allowed / 2 {
            WaitList::wake(shared.shelf(), |shelf| &mut shelf.waiters);
        }
        if shared.shelf().has_handed && alarm.now >= *self.first_handed_at.get_or_insert(alarm.now) + UNMARKED
        {
            self.warn_if_unmarked(shared, settings);
        }
        has_stalled
    }

    pub fn warn_if_unmarked(&mut self, shared: &Shared, settings: &GroupSettings) {
        let shelf = shared.shelf();
        let is_unmarked =
            shelf.has_handed && !shelf.has_marked && !shelf.flushes_first && settings.store.is_none();
        drop(shelf);
        if is_unmarked && !std::mem::replace(&mut self.has_warned, true) {
            shared.surroundings.events.push(ClientEvent::NothingMarked);
            let words = format!(
                "a consumer of group {:?} has been given records and has marked none, so nothing is committed",
                settings.id
            );
            shared.surroundings.host.report_loss(&words);
        }
    }

    fn count_idle(&mut self, shelf: &mut Shelf, allowed: u32) -> bool {
        let is_paused =
            shelf.assigned().next().is_some() && shelf.assigned().all(|slot| shelf.cursors[slot].paused);
        self.idle_ticks = if std::mem::take(&mut shelf.active) || is_paused {
            0
        } else {
            self.idle_ticks.saturating_add(1)
        };
        let mut longest = self.idle_ticks;
        for stream in shelf.cursors.iter_mut().filter_map(|cursor| cursor.stream.as_mut()) {
            longest = longest.max(stream.idle_ticks);
            stream.idle_ticks = stream.idle_ticks.saturating_add(1);
            shelf.to_wake.extend(stream.waker.take_if(|_| stream.idle_ticks > allowed / 2));
        }
        longest > allowed
    }

    fn find_late(&mut self, shelf: &Shelf, settings: &GroupSettings, now: Instant) -> Vec<Error> {
        let (before, mut late) = (std::mem::take(&mut self.oldest), Vec::new());
        for (slot, cursor) in shelf.cursors.iter().enumerate() {
            let Some((number, offset)) = cursor.marks.oldest_tracked() else { continue };
            let which = (cursor.lease.id, number);
            let mut since =
                before.get(&slot).filter(|(known, _)| *known == which).map_or(Some(now), |(_, since)| *since);
            if since.take_if(|since| now >= *since + settings.ack_timeout).is_some() {
                late.push(Error::Unacknowledged {
                    partition: cursor.partition.clone(),
                    offset,
                    after: settings.ack_timeout,
                });
            }
            self.oldest.insert(slot, (which, since));
        }
        late
    }
}
