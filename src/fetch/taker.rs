//! Takes items off the shelf, and decodes them on the caller's thread.

use std::sync::{Arc, MutexGuard};

use super::shared::Shared;
use super::shelf::{Item, Shelf, Slot};
use super::{ConsumerEvent, Start};
use crate::base::{Error, Host, Tether};
use crate::record::{Decoder, Fetched, Records};

pub(crate) struct Taker {
    pub shared: Arc<Shared>,
    pub(super) decoding: Decoding,
    tether: Arc<Tether>,
}

pub(super) struct Decoding {
    decoder: Decoder,
    /// The bytes decoded since an async caller last looked.
    work: usize,
}

impl Taker {
    pub(super) fn new(shared: Arc<Shared>, tether: Arc<Tether>) -> Self {
        let decoding = Decoding { decoder: Decoder::new(shared.settings.max_inflated_bytes), work: 0 };
        Self { shared, decoding, tether }
    }

    /// One for another task.
    pub(super) fn sibling(&self) -> Self {
        let decoder = self.decoding.decoder.sibling(self.shared.settings.max_inflated_bytes);
        Self {
            shared: self.shared.clone(),
            decoding: Decoding { decoder, work: 0 },
            tether: self.tether.clone(),
        }
    }

    pub fn take_work(&mut self) -> usize {
        std::mem::take(&mut self.decoding.work)
    }

    pub fn host(&self) -> &dyn Host {
        &*self.shared.surroundings.host
    }
}

impl Decoding {
    /// Hands over the next of a partition's items, or some of it. It may have nothing to show.
    pub fn take(
        &mut self,
        shared: &Shared,
        mut shelf: MutexGuard<'_, Shelf>,
        slot: Slot,
    ) -> Result<Option<ConsumerEvent>, Error> {
        let (cursor, generation) = (&shelf.cursors[slot], shelf.cursors[slot].generation);
        let end = |offset| ConsumerEvent::End { partition: cursor.partition.clone(), offset };
        let announced =
            if let Some(Item::End(offset)) = cursor.items.front() { Some(end(*offset)) } else { None };
        let Some(item) = shelf.cursors[slot].items.pop_front() else { return Ok(None) };
        let size = item.size();
        let problem = match item {
            Item::End(_) => return Ok(announced),
            Item::Moved(offset, topic_id) => {
                shelf.shift(slot, offset, topic_id);
                return Ok(None);
            }
            Item::Problem(problem) => problem,
            Item::Data(fetched) => {
                drop(shelf);
                return Ok(self
                    .decode(shared, (slot, generation), fetched, size)?
                    .map(ConsumerEvent::Records));
            }
        };
        let error = shelf.stop(slot, problem);
        drop(shelf);
        Err(shared.change(|_| error))
    }

    fn decode(
        &mut self,
        shared: &Shared,
        (slot, generation): (Slot, u64),
        mut fetched: Box<Fetched>,
        size: usize,
    ) -> Result<Option<Records>, Error> {
        let (from, chunk) = (fetched.position, self.decoder.next_chunk(&mut fetched));
        self.work = self.work.saturating_add(chunk.as_ref().map_or(0, Records::size));
        shared.change(|shelf| {
            shelf.buffered -= size;
            // The partition may have been taken away while the lock was not held.
            if shelf.cursors[slot].generation != generation || shelf.ended.is_some() {
                return Ok(None);
            }
            let records =
                chunk.map_err(|problem| shelf.stop(slot, problem))?.leased(shelf.cursors[slot].lease);
            shelf.cursors[slot].position = Start::Offset(fetched.position);
            shelf.note_chunk(slot, from, &records);
            if !fetched.is_empty() {
                let rest = Item::Data(fetched);
                shelf.buffered += rest.size();
                shelf.cursors[slot].items.push_front(rest);
                if shelf.unclaimed.is_none() {
                    shelf.order.push_front((slot, generation));
                }
            }
            Ok((!records.is_empty()).then_some(records))
        })
    }
}
