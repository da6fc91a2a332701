//! Encodes messages straight into a batch.

use super::{BatchHeader, HEADER_BYTES, Message, Stamp, varint};
use crate::base::{Buffer, LARGEST_SEGMENT, Pool, Rope};

/// A batch that is being filled. The caller sees to it that there is room for each record in
/// the last piece of its rope.
#[derive(Debug)]
pub(crate) struct BatchBuilder {
    rope: Rope,
    count: usize,
    base_timestamp: i64,
    max_timestamp: i64,
}

/// A message, measured for the next place in one batch.
#[derive(Clone, Copy)]
pub(crate) struct Measure {
    /// The record's size without its own length field.
    body: usize,
    timestamp: i64,
    /// The batch's size once the record is in it.
    pub batch_size: usize,
}

impl BatchBuilder {
    /// A batch whose first record will have `timestamp`.
    pub fn new(mut buffer: Buffer, timestamp: i64) -> Self {
        buffer.advance(HEADER_BYTES);
        Self { rope: Rope::new(buffer), count: 0, base_timestamp: timestamp, max_timestamp: timestamp }
    }

    /// The size of a batch that holds only a message of [`Message::size`] bytes.
    pub fn size_alone(message_size: usize) -> usize {
        let body = message_size + 3;
        HEADER_BYTES + varint::size(body as i64) + body
    }

    /// A batch of these messages, or `None` if there are none. Those with no timestamp get `now`.
    pub fn of<'a>(messages: impl IntoIterator<Item = Message<'a>>, now: i64, pool: &Pool) -> Option<Self> {
        let mut builder: Option<Self> = None;
        for message in messages {
            builder = Some(Self::add(builder, &message, now, pool));
        }
        builder
    }

    /// Adds a message to a batch, or starts one, making room as needed.
    pub fn add(builder: Option<Self>, message: &Message<'_>, now: i64, pool: &Pool) -> Self {
        let (size, timestamp) = (message.size(), message.timestamp.unwrap_or(now));
        let mut builder = builder.unwrap_or_else(|| Self::new(pool.take(Self::size_alone(size)), timestamp));
        let measure = builder.measure(size, timestamp);
        if measure.batch_size > builder.rope.capacity() {
            builder.rope.push(
                pool.take((measure.batch_size - builder.size()).max(builder.size().min(LARGEST_SEGMENT))),
            );
        }
        builder.push(message, measure);
        builder
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.rope.len()
    }

    pub fn base_timestamp(&self) -> i64 {
        self.base_timestamp
    }

    #[inline]
    pub fn rope(&mut self) -> &mut Rope {
        &mut self.rope
    }

    #[inline(always)]
    pub fn measure(&self, message_size: usize, timestamp: i64) -> Measure {
        let deltas =
            varint::size(timestamp.wrapping_sub(self.base_timestamp)) + varint::size(self.count as i64);
        let body = 1 + deltas + message_size;
        Measure { body, timestamp, batch_size: self.size() + varint::size(body as i64) + body }
    }

    #[inline(always)]
    pub fn push(&mut self, message: &Message<'_>, measure: Measure) {
        let size = measure.batch_size - self.size();
        let mut room = &mut self.rope.last().spare()[..size];
        varint::put(&mut room, measure.body as i64);
        varint::put_bytes(&mut room, &[0]);
        varint::put(&mut room, measure.timestamp.wrapping_sub(self.base_timestamp));
        varint::put(&mut room, self.count as i64);
        varint::put_field(&mut room, message.key_bytes());
        varint::put_field(&mut room, message.value_bytes());
        varint::put(&mut room, message.headers.len() as i64);
        if !room.is_empty() {
            room.copy_from_slice(message.headers.encoded());
        }
        self.rope.last().advance(size);
        self.rope.last().prefetch();
        self.count += 1;
        self.max_timestamp = self.max_timestamp.max(measure.timestamp);
    }

    /// The whole batch, uncompressed and not yet stamped.
    pub fn finish(mut self) -> Rope {
        let header = BatchHeader {
            base_offset: 0,
            size: self.size(),
            leader_epoch: -1,
            attributes: 0,
            last_offset_delta: self.count as i32 - 1,
            base_timestamp: self.base_timestamp,
            max_timestamp: self.max_timestamp,
            stamp: Stamp::NONE,
            count: self.count,
        };
        header.write(self.rope.first());
        self.rope
    }
}
