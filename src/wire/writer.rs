//! Writes wire values as a list of segments, so that record batches are shared and not copied.

use bytes::{Bytes, BytesMut};

use super::Wire;

/// Below this size, a copy costs less than another entry in a vectored write.
const SMALLEST_SHARED: usize = 1024;

/// Past this, copies would make a request for thousands of partitions take its size twice over.
const MOST_COPIED: usize = 64 << 10;

pub struct Writer {
    /// Everything but the shared bytes.
    own: BytesMut,
    /// Each with the length that `own` had when it came.
    shared: Vec<(usize, Bytes)>,
    pub version: i16,
    pub flexible: bool,
}

/// The tagged fields of one structure, gathered so that their count can go first.
pub struct Tags {
    count: usize,
    fields: Writer,
}

impl Writer {
    pub fn new(version: i16, flexible: bool) -> Self {
        Self { own: BytesMut::new(), shared: Vec::new(), version, flexible }
    }

    /// A writer for a whole frame, with room for its length.
    pub(super) fn framed(version: i16) -> Self {
        let mut writer = Self::new(version, false);
        writer.own.reserve(256);
        writer.put(&0_i32);
        writer
    }

    pub fn put<T: Wire>(&mut self, value: &T) {
        value.encode(self);
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.own.extend_from_slice(bytes);
    }

    pub(super) fn share(&mut self, bytes: &Bytes) {
        if bytes.len() < SMALLEST_SHARED && self.own.len() < MOST_COPIED {
            self.raw(bytes);
        } else {
            self.shared.push((self.own.len(), bytes.clone()));
        }
    }

    fn varint(&mut self, mut value: usize) {
        while value >= 0x80 {
            self.raw(&[value as u8 | 0x80]);
            value >>= 7;
        }
        self.raw(&[value as u8]);
    }

    /// A length, or null. `short` says that it takes 16 bits in versions that are not flexible.
    pub(super) fn length(&mut self, length: Option<usize>, short: bool) {
        match (self.flexible, short) {
            (true, _) => self.varint(length.map_or(0, |length| length + 1)),
            (false, true) => self.put(&length.map_or(-1, |length| length as i16)),
            (false, false) => self.put(&length.map_or(-1, |length| length as i32)),
        }
    }

    pub fn no_tags(&mut self) {
        if self.flexible {
            self.varint(0);
        }
    }

    pub fn tags(&self) -> Tags {
        Tags { count: 0, fields: Self::new(self.version, true) }
    }

    pub fn put_tags(&mut self, tags: Tags) {
        if self.flexible {
            self.varint(tags.count);
            self.raw(&tags.fields.own);
        }
    }

    /// Everything written, in one piece.
    pub fn into_bytes(self) -> Bytes {
        self.into_segments().concat().into()
    }

    /// Fills in the length that [`framed`](Self::framed) left room for.
    pub(super) fn into_frame(mut self) -> Vec<Bytes> {
        let length = self.own.len() - 4 + self.shared.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        self.own[..4].copy_from_slice(&(length as u32).to_be_bytes());
        self.into_segments()
    }

    fn into_segments(self) -> Vec<Bytes> {
        let (mut own, mut taken) = (self.own.freeze(), 0);
        let mut segments = Vec::with_capacity(self.shared.len() * 2 + 1);
        for (position, bytes) in self.shared {
            segments.extend((position > taken).then(|| own.split_to(position - taken)));
            segments.push(bytes);
            taken = position;
        }
        segments.extend((!own.is_empty()).then_some(own));
        segments
    }
}

impl Tags {
    /// Adds a field, unless it has its default value.
    pub fn put<T: Wire + PartialEq>(&mut self, tag: usize, value: &T, default: &T) {
        if value != default {
            let mut field = Writer::new(self.fields.version, true);
            field.put(value);
            let field = field.into_bytes();
            self.count += 1;
            self.fields.varint(tag);
            self.fields.varint(field.len());
            self.fields.raw(&field);
        }
    }
}
