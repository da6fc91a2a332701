//! Records and record batches, in message format 2.
//!
//! ```text
//! Message ──BatchBuilder──▶ batch ──compress──▶ stamp ──▶ the log ──Decoder──▶ Records ──▶ Record
//! ```

mod batch;
mod builder;
mod compression;
mod decoder;
mod headers;
mod message;
mod message_set;
mod records;
mod varint;
mod view;

pub(crate) use batch::{BatchHeader, HEADER_BYTES, Stamp, next_sequence, stamp};
#[cfg(feature = "sim")]
pub(crate) use batch::{assemble, place};
pub(crate) use builder::BatchBuilder;
pub use compression::Compression;
pub(crate) use compression::Compressor;
pub(crate) use decoder::{Decoder, Fetched, MAX_INFLATED_BYTES};
pub use headers::{Header, Headers};
pub use message::{Data, Message};
#[cfg(feature = "old-brokers")]
pub(crate) use message_set::downgrade;
pub use records::{OwnedRecord, Records, RecordsIter, Watermarks};
pub use view::{Record, TimestampType};
