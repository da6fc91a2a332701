//! Reads wire values out of a frame, trusting no length in it.

use bytes::Bytes;

use super::Wire;
use crate::base::Malformed;

/// Decoded structures are larger than their wire form, by a factor of 2 to 6 in real responses.
/// Lists may take this many times the frame's size, so that a frame of tiny entries cannot blow up.
const GROWTH: usize = 16;

pub struct Reader<'a> {
    frame: &'a Bytes,
    rest: &'a [u8],
    /// How much more memory lists may take.
    allowance: usize,
    pub version: i16,
    pub flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(frame: &'a Bytes, version: i16, flexible: bool) -> Self {
        let allowance = frame.len().saturating_mul(GROWTH).saturating_add(1 << 20);
        Self { frame, rest: frame, allowance, version, flexible }
    }

    pub fn get<T: Wire>(&mut self) -> Result<T, Malformed> {
        T::decode(self)
    }

    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        self.rest.split_off(..length).ok_or(Malformed::Truncated)
    }

    /// The next bytes, as a share of the frame.
    pub(super) fn share(&mut self, length: usize) -> Result<Bytes, Malformed> {
        self.take(length).map(|bytes| self.frame.slice_ref(bytes))
    }

    pub(super) fn into_rest(self) -> Bytes {
        self.frame.slice_ref(self.rest)
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.rest.split_first_chunk().ok_or(Malformed::Truncated)?;
        self.rest = rest;
        Ok(*array)
    }

    fn varint(&mut self) -> Result<usize, Malformed> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = self.array()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed::Invalid("a varint is too long"))
    }

    /// A length that is no more than the bytes left, or `None` for null. `short` says that it takes
    /// 16 bits in versions that are not flexible.
    pub(super) fn length(&mut self, short: bool) -> Result<Option<usize>, Malformed> {
        let length = match (self.flexible, short) {
            (true, _) => self.varint()?.checked_sub(1),
            (false, true) => self.get::<i16>()?.try_into().ok(),
            (false, false) => self.get::<i32>()?.try_into().ok(),
        };
        if length.is_some_and(|length| length > self.rest.len()) {
            Err(Malformed::Truncated)
        } else {
            Ok(length)
        }
    }

    pub(super) fn list<T: Wire>(&mut self, count: usize) -> Result<Vec<T>, Malformed> {
        let left = self.allowance.checked_sub(count.saturating_mul(size_of::<T>()));
        self.allowance = left.ok_or(Malformed::Invalid("a list has more entries than its bytes can hold"))?;
        let mut list = Vec::with_capacity(count.min(1024));
        for _ in 0..count {
            list.push(self.get()?);
        }
        Ok(list)
    }

    /// Gives each tagged field to `field`, which may leave it unread.
    pub fn tags(
        &mut self,
        mut field: impl FnMut(usize, &mut Self) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        if !self.flexible {
            return Ok(());
        }
        for _ in 0..self.varint()? {
            let (tag, size) = (self.varint()?, self.varint()?);
            let inside = self.take(size)?;
            let after = std::mem::replace(&mut self.rest, inside);
            field(tag, self)?;
            self.rest = after;
        }
        Ok(())
    }

    pub fn skip_tags(&mut self) -> Result<(), Malformed> {
        self.tags(|_, _| Ok(()))
    }
}
