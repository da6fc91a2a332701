//! Bytes in a chain of pooled buffers. Growing one copies nothing, and its buffers come in so few
//! sizes that the pool nearly always has one to lend.

use bytes::Bytes;

use super::{Buffer, Pool};

/// The largest piece that holds several records.
pub(crate) const LARGEST_SEGMENT: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Rope {
    earlier: Vec<Buffer>,
    earlier_len: usize,
    last: Buffer,
}

impl Rope {
    pub fn new(first: Buffer) -> Self {
        Self { earlier: Vec::new(), earlier_len: 0, last: first }
    }

    /// A copy of some bytes, in pieces of the same sizes.
    pub fn copy<'a>(mut pieces: impl Iterator<Item = &'a [u8]>, pool: &Pool) -> Self {
        let mut rope = Self::new(pool.copy(pieces.next().unwrap_or_default()));
        pieces.for_each(|piece| rope.push(pool.copy(piece)));
        rope
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.earlier_len + self.last.len()
    }

    /// The length that it can reach without another piece.
    pub fn capacity(&self) -> usize {
        self.earlier_len + self.last.capacity()
    }

    /// What it counts for in its pool's budget.
    pub fn charge(&self) -> usize {
        self.earlier.iter().map(Buffer::charge).sum::<usize>() + self.last.charge()
    }

    /// The piece that is being written.
    #[inline]
    pub fn last(&mut self) -> &mut Buffer {
        &mut self.last
    }

    pub fn first(&mut self) -> &mut Buffer {
        self.earlier.first_mut().unwrap_or(&mut self.last)
    }

    pub fn push(&mut self, piece: Buffer) {
        self.earlier_len = self.len();
        self.earlier.push(std::mem::replace(&mut self.last, piece));
    }

    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.earlier.iter().chain([&self.last]).map(|piece| &piece[..])
    }

    /// Replaces all but the first `kept` bytes, which lie in the first piece. It uses its own pieces
    /// again, and gives back those that it does not need.
    pub fn rewrite(&mut self, kept: usize, mut bytes: &[u8]) {
        let mut old = std::mem::take(&mut self.earlier);
        if let Some(first) = old.first_mut() {
            std::mem::swap(first, &mut self.last);
        }
        self.earlier_len = 0;
        self.last.truncate(kept);
        loop {
            let room = self.last.spare().len().min(bytes.len());
            self.last.extend(bytes.split_off(..room).unwrap_or_default());
            if bytes.is_empty() {
                return;
            }
            let mut piece = old.pop().unwrap_or_else(|| self.last.pool().take(bytes.len()));
            piece.truncate(0);
            self.push(piece);
        }
    }

    /// Shares the pieces. Each goes back to its pool when its last share is dropped.
    pub fn freeze(self) -> Vec<Bytes> {
        self.earlier.into_iter().chain([self.last]).map(Buffer::freeze).collect()
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.pieces().collect::<Vec<_>>().concat()
    }
}
