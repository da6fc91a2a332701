//! A record's headers, kept in wire form so that reading and forwarding them copies nothing.

use std::borrow::Cow;
use std::fmt;

use smallvec::SmallVec;

use super::varint;

/// A trace id and a content type fit in this, and so need no allocation.
const INLINE_BYTES: usize = 104;

/// A list of headers. Order is kept, a name may repeat, and a null value differs from an empty one.
///
/// ```
/// use kafka_sansio::Headers;
///
/// let mut headers = Headers::new();
/// headers.push("hop", "a");
/// headers.push("hop", "b");
/// headers.push_null("seen");
/// assert_eq!(headers.last("hop").unwrap().value(), Some(&b"b"[..]));
/// assert_eq!(headers.remove("hop"), 2);
/// assert_eq!(headers.len(), 1);
/// ```
#[derive(Clone)]
pub struct Headers<'a> {
    count: usize,
    encoded: Encoded<'a>,
}

#[derive(Clone)]
enum Encoded<'a> {
    Borrowed(&'a [u8]),
    Owned(SmallVec<u8, INLINE_BYTES>),
}

/// One header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header<'a> {
    name: &'a [u8],
    value: Option<&'a [u8]>,
}

impl<'a> Header<'a> {
    /// The name. Bytes that are not UTF-8, which some clients allow, show as U+FFFD.
    pub fn name(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.name)
    }

    /// The name exactly as it is stored.
    pub fn name_bytes(&self) -> &'a [u8] {
        self.name
    }

    /// The value, or `None` if it is null.
    pub fn value(&self) -> Option<&'a [u8]> {
        self.value
    }

    #[inline]
    pub(super) fn read(input: &mut &'a [u8]) -> Option<Self> {
        Some(Self { name: varint::get_field(input)??, value: varint::get_field(input)? })
    }
}

impl<'a> Headers<'a> {
    /// An empty list.
    #[inline]
    pub const fn new() -> Self {
        Self::from_encoded(0, &[])
    }

    /// `encoded` has been checked to hold `count` headers.
    #[inline]
    pub(super) const fn from_encoded(count: usize, encoded: &'a [u8]) -> Self {
        Self { count, encoded: Encoded::Borrowed(encoded) }
    }

    /// The number of headers.
    #[inline]
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The headers, in order.
    pub fn iter(&self) -> impl Iterator<Item = Header<'_>> {
        each(self.encoded())
    }

    /// The last header with this name.
    pub fn last(&self, name: impl AsRef<[u8]>) -> Option<Header<'_>> {
        last(self.encoded(), name.as_ref())
    }

    /// Adds a header at the end.
    pub fn push(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.append(Header { name: name.as_ref(), value: Some(value.as_ref()) });
    }

    /// Adds a header whose value is null.
    pub fn push_null(&mut self, name: impl AsRef<[u8]>) {
        self.append(Header { name: name.as_ref(), value: None });
    }

    /// Removes every header with this name, and returns how many there were.
    pub fn remove(&mut self, name: impl AsRef<[u8]>) -> usize {
        let before = std::mem::take(self);
        before.iter().filter(|header| header.name != name.as_ref()).for_each(|header| self.append(header));
        before.count - self.count
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Headers<'static> {
        Headers { count: self.count, encoded: Encoded::Owned(self.encoded.into_owned()) }
    }

    #[inline]
    pub(super) fn encoded(&self) -> &[u8] {
        match &self.encoded {
            Encoded::Borrowed(bytes) => bytes,
            Encoded::Owned(bytes) => bytes,
        }
    }

    fn append(&mut self, Header { name, value }: Header<'_>) {
        if let Encoded::Borrowed(bytes) = self.encoded {
            self.encoded = Encoded::Owned(SmallVec::from(bytes));
        }
        if let Encoded::Owned(bytes) = &mut self.encoded {
            let start = bytes.len();
            bytes.resize(start + varint::field_size(Some(name)) + varint::field_size(value), 0);
            let mut room = &mut bytes[start..];
            varint::put_field(&mut room, Some(name));
            varint::put_field(&mut room, value);
            self.count += 1;
        }
    }
}

impl Encoded<'_> {
    fn into_owned(self) -> SmallVec<u8, INLINE_BYTES> {
        match self {
            Self::Borrowed(bytes) => SmallVec::from(bytes),
            Self::Owned(bytes) => bytes,
        }
    }
}

fn each(mut encoded: &[u8]) -> impl Iterator<Item = Header<'_>> {
    std::iter::from_fn(move || Header::read(&mut encoded))
}

pub(super) fn last<'a>(encoded: &'a [u8], name: &[u8]) -> Option<Header<'a>> {
    each(encoded).filter(|header| header.name == name).last()
}

impl Default for Headers<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> From<&'a Headers<'_>> for Headers<'a> {
    fn from(headers: &'a Headers<'_>) -> Self {
        Self::from_encoded(headers.count, headers.encoded())
    }
}

impl PartialEq for Headers<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Headers<'_> {}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl fmt::Debug for Header<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {:?}", self.name(), Length(self.value))
    }
}

/// Shows a field by its length alone: contents may be secret, and `Debug` ends up in logs.
pub(super) struct Length<'a>(pub Option<&'a [u8]>);

impl fmt::Debug for Length<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(bytes) => write!(f, "{} bytes", bytes.len()),
            None => f.write_str("null"),
        }
    }
}
