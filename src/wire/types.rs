//! The wire form of each primitive type.

use bytes::Bytes;

use super::{Reader, Wire, Writer};
use crate::base::{ErrorCode, Malformed, Uuid};

macro_rules! fixed_width {
    ($($type:ty: $number:ty, $to:expr, $from:expr;)*) => {$(
        impl Wire for $type {
            fn encode(&self, w: &mut Writer) {
                let to: fn($type) -> $number = $to;
                w.raw(&to(*self).to_be_bytes());
            }

            fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
                r.array().map(<$number>::from_be_bytes).map($from)
            }
        }
    )*};
}

fixed_width! {
    i8: i8, i8::from, i8::from;
    i16: i16, i16::from, i16::from;
    i32: i32, i32::from, i32::from;
    i64: i64, i64::from, i64::from;
    u16: u16, u16::from, u16::from;
    f64: f64, f64::from, f64::from;
    bool: u8, u8::from, |byte| byte != 0;
    ErrorCode: i16, |code| code.0, ErrorCode;
    Uuid: u128, |id| id.0, Uuid;
}

/// A value that is written after its length, where a length of -1 stands for null.
pub trait Counted: Sized {
    /// Whether the length takes 16 bits in versions that are not flexible.
    const SHORT: bool = false;

    fn write(&self, w: &mut Writer);
    fn read(r: &mut Reader<'_>, length: usize) -> Result<Self, Malformed>;
}

impl Counted for String {
    const SHORT: bool = true;

    fn write(&self, w: &mut Writer) {
        w.length(Some(self.len()), true);
        w.raw(self.as_bytes());
    }

    fn read(r: &mut Reader<'_>, length: usize) -> Result<Self, Malformed> {
        str::from_utf8(r.take(length)?)
            .map(Self::from)
            .map_err(|_| Malformed::Invalid("a string is not UTF-8"))
    }
}

impl Counted for Bytes {
    fn write(&self, w: &mut Writer) {
        w.length(Some(self.len()), false);
        w.share(self);
    }

    fn read(r: &mut Reader<'_>, length: usize) -> Result<Self, Malformed> {
        r.share(length)
    }
}

/// Bytes in any number of pieces. They are decoded as one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Segments(pub Vec<Bytes>);

impl Counted for Segments {
    fn write(&self, w: &mut Writer) {
        w.length(Some(self.0.iter().map(Bytes::len).sum()), false);
        self.0.iter().for_each(|piece| w.share(piece));
    }

    fn read(r: &mut Reader<'_>, length: usize) -> Result<Self, Malformed> {
        Ok(Self(vec![r.share(length)?]))
    }
}

impl<T: Wire> Counted for Vec<T> {
    fn write(&self, w: &mut Writer) {
        w.length(Some(self.len()), false);
        self.iter().for_each(|item| w.put(item));
    }

    fn read(r: &mut Reader<'_>, count: usize) -> Result<Self, Malformed> {
        r.list(count)
    }
}

impl<T: Counted> Wire for T {
    fn encode(&self, w: &mut Writer) {
        self.write(w);
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        r.get::<Option<T>>()?.ok_or(Malformed::Invalid("a field that cannot be null is null"))
    }
}

impl<T: Counted> Wire for Option<T> {
    fn encode(&self, w: &mut Writer) {
        match self {
            Some(value) => value.write(w),
            None => w.length(None, T::SHORT),
        }
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        r.length(T::SHORT)?.map(|length| T::read(r, length)).transpose()
    }
}
