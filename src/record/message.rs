//! A record that is yet to be sent.

use std::borrow::Cow;
use std::fmt;

use super::headers::Length;
use super::{Headers, varint};

/// Bytes for a key or a value, borrowed or owned. It converts from `&str`, `&[u8]`, `String`,
/// `Vec<u8>` and a reference to anything else that is `AsRef<[u8]>`.
#[derive(Clone, PartialEq, Eq)]
pub struct Data<'a>(Cow<'a, [u8]>);

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Data<'a> {
    #[inline]
    fn from(bytes: &'a T) -> Self {
        Self(Cow::Borrowed(bytes.as_ref()))
    }
}

impl From<Vec<u8>> for Data<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Cow::Owned(bytes))
    }
}

impl From<String> for Data<'_> {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl fmt::Debug for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Length(Some(&self.0)).fmt(f)
    }
}

/// A record to send. Its bytes are copied once, into the batch, so they may be borrowed.
///
/// ```
/// use kafka_sansio::Message;
///
/// let order = Message::new("two teas").key("table-4").header("waiter", "sam");
/// let deletion = Message::null().key("table-4");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Message<'a> {
    pub(super) key: Option<Data<'a>>,
    pub(super) value: Option<Data<'a>>,
    pub(super) headers: Headers<'a>,
    pub(crate) partition: Option<i32>,
    pub(crate) timestamp: Option<i64>,
}

impl<'a> Message<'a> {
    /// A message with this value, a null key and no headers.
    #[inline]
    pub fn new(value: impl Into<Data<'a>>) -> Self {
        Self { value: Some(value.into()), ..Self::null() }
    }

    /// A message whose value is null. With a key, it deletes that key from a compacted topic.
    #[inline]
    pub const fn null() -> Self {
        Self { key: None, value: None, headers: Headers::new(), partition: None, timestamp: None }
    }

    /// Sets the key. An empty key is a key, and is hashed like any other.
    #[inline]
    pub fn key(mut self, key: impl Into<Data<'a>>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Replaces the value.
    #[inline]
    pub fn value(mut self, value: impl Into<Data<'a>>) -> Self {
        self.value = Some(value.into());
        self
    }

    /// Adds a header after those that it has.
    pub fn header(mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.headers.push(name, value);
        self
    }

    /// Replaces the headers. Pass a reference to use one list for many messages.
    pub fn headers(mut self, headers: impl Into<Headers<'a>>) -> Self {
        self.headers = headers.into();
        self
    }

    /// Sends the message to this partition, whatever the partitioner would choose.
    #[inline]
    pub fn partition(mut self, partition: i32) -> Self {
        self.partition = Some(partition);
        self
    }

    /// Sets the timestamp, in milliseconds since 1970. The default is the time when it is queued.
    #[inline]
    pub fn timestamp(mut self, unix_millis: i64) -> Self {
        self.timestamp = Some(unix_millis);
        self
    }

    /// The key, or `None` if it is null.
    #[inline]
    pub fn key_bytes(&self) -> Option<&[u8]> {
        self.key.as_ref().map(|key| &*key.0)
    }

    /// The value, or `None` if it is null.
    #[inline]
    pub fn value_bytes(&self) -> Option<&[u8]> {
        self.value.as_ref().map(|value| &*value.0)
    }

    /// The headers.
    pub fn header_list(&self) -> &Headers<'a> {
        &self.headers
    }

    /// The headers, to add to or remove from.
    pub fn header_list_mut(&mut self) -> &mut Headers<'a> {
        &mut self.headers
    }

    /// Starts to bring in the value's first bytes. Taking a lock keeps the processor from doing so early by itself.
    #[inline]
    pub(crate) fn prefetch(&self) {
        if let Some(value) = self.value_bytes() {
            for ahead in [0, 64, 128] {
                branches::prefetch_read_data::<_, 0>(value.as_ptr().wrapping_add(ahead));
            }
        }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Message<'static> {
        let own = |data: Data<'_>| data.0.into_owned().into();
        let Self { key, value, headers, partition, timestamp } = self;
        Message {
            key: key.map(own),
            value: value.map(own),
            headers: headers.into_owned(),
            partition,
            timestamp,
        }
    }

    /// The encoded size of the key, the value and the headers.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        let headers = varint::size(self.headers.len() as i64) + self.headers.encoded().len();
        varint::field_size(self.key_bytes()) + varint::field_size(self.value_bytes()) + headers
    }
}
