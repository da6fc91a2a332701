//! Kafka's wire protocol: primitives, headers, and the messages generated from its definitions.
//!
//! This module is public for the project's own tests and fuzz targets. It is not a stable API.

#![allow(missing_docs)]

mod frame;
#[allow(clippy::field_reassign_with_default, reason = "which fields are read depends on the version")]
mod generated;
mod reader;
mod types;
mod writer;

pub(crate) use frame::Preamble;
pub use frame::{RequestHeader, decode_request, decode_response, encode_request, encode_response};
pub use generated::*;
pub use reader::Reader;
pub use types::Segments;
pub use writer::Writer;

use crate::base::Malformed;

/// A value with a wire form, which may depend on the version that the reader or writer carries.
pub trait Wire: Sized {
    fn encode(&self, w: &mut Writer);
    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed>;
}

/// What every request and response is.
pub trait Body: Wire + Clone + Default + PartialEq + std::fmt::Debug + Send + 'static {}

impl<T: Wire + Clone + Default + PartialEq + std::fmt::Debug + Send + 'static> Body for T {}

/// A request, tied to its API and its response.
pub trait Request: Body {
    const API: Api;
    type Response: Body;

    fn throttle_time_ms(response: &Self::Response) -> i32;
}

/// Code that is generic over the request, for an API that is only known at run time.
pub trait Visitor {
    type Output;

    fn visit<R: Request>(self) -> Self::Output;
}

/// Gathers items under their topics, as requests list them. Only neighbours are gathered, so the
/// order is kept: sort first where a topic must not appear twice.
pub(crate) fn by_topic<K: PartialEq, T>(
    items: impl IntoIterator<Item = (K, T)>,
) -> impl Iterator<Item = (K, Vec<T>)> {
    let mut items = items.into_iter().peekable();
    std::iter::from_fn(move || {
        let (topic, first) = items.next()?;
        let rest = std::iter::from_fn(|| items.next_if(|(next, _)| *next == topic)).map(|(_, item)| item);
        let group = std::iter::once(first).chain(rest).collect();
        Some((topic, group))
    })
}

/// Gives a structure that may be null its wire form: a byte that says whether it is, then the structure.
macro_rules! nullable {
    ($structure:ty) => {
        impl Wire for Option<$structure> {
            fn encode(&self, w: &mut Writer) {
                w.put(&if self.is_some() { 1_i8 } else { -1 });
                self.iter().for_each(|structure| w.put(structure));
            }

            fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
                (r.get::<i8>()? >= 0).then(|| r.get()).transpose()
            }
        }
    };
}
use nullable;

/// The names that generated files use.
mod prelude {
    pub use bytes::Bytes;

    pub(super) use super::nullable;
    pub use super::{Api, Reader, Request, Segments, Wire, Writer};
    pub use crate::base::{ErrorCode, Malformed, Uuid};
}
