//! Bytes that wait for the socket. They are owned until it takes them, however short its writes.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes};

/// The most slices that one vectored write takes on Linux and macOS.
const MOST_SLICES: usize = 1024;

#[derive(Default)]
pub(super) struct Outbox {
    segments: VecDeque<Bytes>,
    pushed: u64,
    taken: u64,
}

impl Outbox {
    /// Returns the count of all bytes ever pushed.
    pub fn push(&mut self, segments: Vec<Bytes>) -> u64 {
        self.pushed += segments.iter().map(|segment| segment.len() as u64).sum::<u64>();
        self.segments.extend(segments.into_iter().filter(|segment| !segment.is_empty()));
        self.pushed
    }

    /// The count of all bytes ever taken.
    pub fn taken(&self) -> u64 {
        self.taken
    }

    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    pub fn slices(&self) -> Vec<IoSlice<'_>> {
        self.segments.iter().take(MOST_SLICES).map(|segment| IoSlice::new(segment)).collect()
    }

    pub fn advance(&mut self, mut count: usize) {
        while let (Some(segment), 1..) = (self.segments.front_mut(), count) {
            let step = count.min(segment.len());
            segment.advance(step);
            if segment.is_empty() {
                self.segments.pop_front();
            }
            self.taken += step as u64;
            count -= step;
        }
    }
}
