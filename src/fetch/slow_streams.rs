//! Keeps a partition's stream that is slow or stuck from taking the whole budget.
//!
//! If the budget has been full for a moment while another stream waits, what the greediest holds is
//! dropped. From then on it gets a little at a time, and only when it asks.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Fetcher;
use super::shelf::{Item, Shelf, Slot};
use crate::base::{Alarm, Branch, Instant};

/// How long streams wait for the budget, how long a fetch may be held while a stream may come back at any
/// moment, and how quickly a slow stream must come back to count as slow no more.
pub(super) const MOMENT: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct SlowStreams {
    /// Each with when it was held back.
    held_back: BTreeMap<Slot, Instant>,
    blocked_since: Option<Instant>,
}

impl SlowStreams {
    pub fn any_is_held_back(&self) -> bool {
        !self.held_back.is_empty()
    }

    pub fn note(&mut self, slot: Slot, held_back: bool, now: Instant) {
        if held_back {
            self.held_back.entry(slot).or_insert(now);
        } else {
            self.held_back.remove(&slot);
        }
    }
}

impl Fetcher {
    /// Takes a slow stream out of its session, now that it has been given something.
    pub(super) fn hold_back(&mut self, slot: Slot, shelf: &mut Shelf, now: Instant) {
        let cursor = &mut shelf.cursors[slot];
        if let Some(stream) =
            cursor.stream.as_mut().filter(|stream| stream.is_slow && !cursor.items.is_empty())
        {
            (stream.held_back, self.readers[slot].paused) = (true, true);
            self.slow.note(slot, true, now);
            self.place(slot, now);
        }
    }

    pub(super) fn let_drained_go_on(&mut self, shelf: &mut Shelf, now: Instant) {
        for slot in std::mem::take(&mut shelf.drained) {
            let cursor = &mut shelf.cursors[slot];
            let was_quick = self.slow.held_back.remove(&slot).is_some_and(|since| now < since + MOMENT);
            cursor.stream.iter_mut().for_each(|stream| stream.is_slow &= !was_quick);
            (self.readers[slot].paused, self.readers[slot].is_slow) = (cursor.is_resting(), cursor.is_slow());
            self.place(slot, now);
        }
    }

    /// Called on each turn, with whether the budget has kept a fetch from leaving. Returns whether it has made room.
    pub(super) fn make_room(&mut self, is_blocked: bool, alarm: &mut Alarm) -> bool {
        if !is_blocked || self.shared.shelf().unclaimed.is_none() {
            self.slow.blocked_since = None;
            return false;
        }
        if !alarm.passed(*self.slow.blocked_since.get_or_insert(alarm.now) + MOMENT) {
            return false;
        }
        let made_room = self.shared.supply(|shelf| {
            let is_waiting = |slot: &Slot| {
                shelf.cursors[*slot].stream.as_ref().is_some_and(|stream| stream.waker.is_some())
            };
            let size = |slot: &Slot| shelf.cursors[*slot].items.iter().map(Item::size).sum::<usize>();
            let (waiting, busy): (Vec<_>, Vec<_>) =
                shelf.assigned().filter(|slot| shelf.cursors[*slot].stream.is_some()).partition(is_waiting);
            let greediest =
                busy.into_iter().max_by_key(size).filter(|slot| !waiting.is_empty() && size(slot) > 0)?;
            let stream = shelf.restart(greediest).stream.as_mut()?;
            (stream.is_slow, stream.held_back) = (true, true);
            Some(())
        });
        if made_room.is_some() {
            self.shared.surroundings.reached(Branch::SlowStreamDropped);
        } else {
            self.slow.blocked_since = Some(alarm.now);
            alarm.passed(alarm.now + MOMENT);
        }
        made_room.is_some()
    }
}
