//! Buffers that are used again, and the byte budget that they count against.
//!
//! A buffer is charged for as long as it lives, wherever that is: in an open batch, in a socket's
//! queue or in the user's hands. So a budget cannot leak, and bytes that are being written cannot
//! be handed to anyone else.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};
use std::task::Context;

use bytes::Bytes;

use super::{Place, WaitList, lock};

const SMALLEST: usize = 256;

/// About what a batch's bookkeeping takes, so that many tiny batches stay within the budget too.
const OVERHEAD: usize = 256;

#[derive(Clone)]
pub(crate) struct Pool(Arc<Mutex<State>>);

struct State {
    /// The most that lent and idle buffers take together, but for the last one lent.
    budget: usize,
    idle_limit: usize,
    lent: usize,
    idle_bytes: usize,
    idle: BTreeMap<usize, Vec<Box<[u8]>>>,
    waiters: WaitList,
}

impl Pool {
    /// A pool whose users ask [`has_room`](Self::has_room) before they take from it.
    pub fn with_budget(budget: usize) -> Self {
        Self::new(budget, budget)
    }

    /// A pool with no budget, that keeps up to `idle_limit` bytes for reuse.
    pub fn keeping(idle_limit: usize) -> Self {
        Self::new(usize::MAX, idle_limit)
    }

    fn new(budget: usize, idle_limit: usize) -> Self {
        let (idle, waiters) = Default::default();
        Self(Arc::new(Mutex::new(State { budget, idle_limit, lent: 0, idle_bytes: 0, idle, waiters })))
    }

    /// Whether any of the budget is left. One buffer of any size may then be taken, which is how
    /// a record larger than the whole budget gets through.
    pub fn has_room(&self) -> bool {
        let state = lock(&self.0);
        state.lent < state.budget
    }

    pub fn set_budget(&self, budget: usize) {
        let mut state = lock(&self.0);
        (state.budget, state.idle_limit) = (budget, budget);
    }

    pub fn lent(&self) -> usize {
        lock(&self.0).lent
    }

    /// An empty buffer with room for at least `capacity` bytes.
    pub fn take(&self, capacity: usize) -> Buffer {
        let class = size_class(capacity);
        let mut state = lock(&self.0);
        // A large new buffer costs page faults, which are worse than one that is too large.
        let reused = state.take_idle(class, if class > 128 << 10 { class * 4 } else { class + class / 4 });
        state.lent += reused.as_ref().map_or(class, |data| data.len()) + OVERHEAD;
        while state.lent + state.idle_bytes > state.budget && state.take_idle(0, usize::MAX).is_some() {}
        drop(state);
        Buffer { data: reused.unwrap_or_else(|| vec![0; class].into()), len: 0, pool: self.clone() }
    }

    pub fn copy(&self, bytes: &[u8]) -> Buffer {
        let mut buffer = self.take(bytes.len());
        buffer.extend(bytes);
        buffer
    }

    /// Has the caller woken when a buffer comes back.
    pub fn register(&self, place: &mut Place, cx: &Context<'_>) {
        lock(&self.0).waiters.register(place, cx);
    }

    pub fn wake(&self) {
        WaitList::wake(lock(&self.0), |state| &mut state.waiters);
    }
}

impl State {
    fn take_idle(&mut self, least: usize, most: usize) -> Option<Box<[u8]>> {
        let data = self.idle.range_mut(least..=most).find_map(|(_, buffers)| buffers.pop())?;
        self.idle_bytes -= data.len();
        Some(data)
    }
}

/// Four sizes to each doubling, so that at most a fifth of a buffer is waste.
fn size_class(capacity: usize) -> usize {
    let capacity = capacity.max(SMALLEST);
    capacity.next_multiple_of(1 << (capacity.ilog2() - 2))
}

/// Bytes from a [`Pool`]. The spare room is initialised, so it can be read into with no zeroing.
pub(crate) struct Buffer {
    data: Box<[u8]>,
    len: usize,
    pool: Pool,
}

impl Buffer {
    #[inline]
    pub fn capacity(&self) -> usize {
        self.data.len()
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// What the buffer counts for in its pool's budget.
    pub fn charge(&self) -> usize {
        self.capacity() + OVERHEAD
    }

    /// The room after the contents. It holds stale bytes.
    #[inline]
    pub fn spare(&mut self) -> &mut [u8] {
        &mut self.data[self.len..]
    }

    /// The contents, and the room after them.
    pub fn split(&mut self) -> (&mut [u8], &mut [u8]) {
        self.data.split_at_mut(self.len)
    }

    /// Counts `written` bytes of the spare room as contents.
    #[inline]
    pub fn advance(&mut self, written: usize) {
        self.len += written;
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Makes room for `additional` more bytes, at least doubling if it has to move.
    pub fn reserve(&mut self, additional: usize) {
        if self.capacity() - self.len < additional {
            self.grow_to((self.len + additional).max(self.capacity() * 2));
        }
    }

    pub fn grow_to(&mut self, capacity: usize) {
        let mut larger = self.pool.take(capacity);
        larger.extend(self);
        *self = larger;
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.reserve(bytes.len());
        self.spare()[..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Shares the contents. The buffer goes back to its pool when the last share is dropped.
    pub fn freeze(self) -> Bytes {
        Bytes::from_owner(self)
    }

    /// Starts to bring in the memory that the next small record will be written to. Releasing a lock waits
    /// for every write before it, which for memory that is not in the cache takes longer than encoding does.
    #[inline]
    pub fn prefetch(&self) {
        for ahead in [64, 128, 192] {
            branches::prefetch_write_data::<_, 0>(self.data.as_ptr().wrapping_add(self.len + ahead));
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let (charge, capacity) = (self.charge(), self.capacity());
        let mut state = lock(&self.pool.0);
        state.lent -= charge;
        // It can do the work of those that are a little smaller, and they not its.
        let is_crowded =
            |state: &State| capacity <= state.idle_limit && state.idle_bytes + capacity > state.idle_limit;
        while is_crowded(&state) && state.take_idle(capacity / 4, capacity.saturating_sub(1)).is_some() {}
        let idle_bytes = state.idle_bytes + capacity;
        if idle_bytes <= state.idle_limit && state.lent + idle_bytes <= state.budget {
            state.idle_bytes = idle_bytes;
            state.idle.entry(capacity).or_default().push(std::mem::take(&mut self.data));
        }
        WaitList::wake(state, |state| &mut state.waiters);
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.data[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.data[..self.len]
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} of {} bytes)", self.len, self.capacity())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_charged_until_its_last_share_is_dropped() {
        let pool = Pool::with_budget(1000);
        let shared = pool.copy(&[7; 5000]).freeze();
        let tail = shared.slice(4000..);
        drop(shared);
        assert!(!pool.has_room());
        drop(tail);
        assert_eq!(pool.lent(), 0);
    }

    #[test]
    fn idle_buffers_are_reused_and_give_way_to_the_budget() {
        let pool = Pool::with_budget(100_000);
        let address = pool.take(60_000).as_ptr();
        assert_eq!(pool.take(55_000).as_ptr(), address);
        let _large = pool.take(90_000);
        assert_eq!(lock(&pool.0).idle_bytes, 0);
    }
}
