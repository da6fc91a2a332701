//! Whole requests and responses: a length, a header and a body.
//!
//! Encoding gives the segments of a frame, length included. Decoding takes a frame without its length.

use bytes::Bytes;

use super::{Api, Reader, Request, Writer};
use crate::base::Malformed;

#[derive(Clone, Debug, PartialEq)]
pub struct RequestHeader {
    pub api: Api,
    pub version: i16,
    pub correlation_id: i32,
    pub client_id: Option<String>,
}

impl RequestHeader {
    pub fn decode(frame: &Bytes) -> Result<Self, Malformed> {
        Self::read(&mut Reader::new(frame, 0, false))
    }

    fn read(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let key: i16 = r.get()?;
        let api =
            Api::ALL.iter().find(|api| **api as i16 == key).ok_or(Malformed::Invalid("unknown API key"))?;
        Ok(Self { api: *api, version: r.get()?, correlation_id: r.get()?, client_id: r.get()? })
    }
}

fn is_flexible<R: Request>(version: i16) -> bool {
    version >= R::API.first_flexible_version()
}

/// An ApiVersions response must be readable before versions are agreed, so its header has no tags.
fn response_header_is_flexible<R: Request>(version: i16) -> bool {
    is_flexible::<R>(version) && R::API != Api::ApiVersions
}

pub fn encode_request<R: Request>(
    request: &R,
    version: i16,
    correlation_id: i32,
    client_id: &str,
) -> Vec<Bytes> {
    let mut w = Writer::framed(version);
    w.put(&(R::API as i16));
    w.put(&version);
    w.put(&correlation_id);
    w.length(Some(client_id.len()), true);
    w.raw(client_id.as_bytes());
    w.flexible = is_flexible::<R>(version);
    w.no_tags();
    w.put(request);
    w.into_frame()
}

pub fn decode_request<R: Request>(frame: &Bytes) -> Result<R, Malformed> {
    let mut r = Reader::new(frame, 0, false);
    r.version = RequestHeader::read(&mut r)?.version;
    r.flexible = is_flexible::<R>(r.version);
    r.skip_tags()?;
    r.get()
}

pub fn encode_response<R: Request>(response: &R::Response, version: i16, correlation_id: i32) -> Vec<Bytes> {
    let mut w = Writer::framed(version);
    w.put(&correlation_id);
    w.flexible = response_header_is_flexible::<R>(version);
    w.no_tags();
    w.flexible = is_flexible::<R>(version);
    w.put(response);
    w.into_frame()
}

/// Decodes the answer to the request that had `correlation_id`.
pub fn decode_response<R: Request>(
    frame: &Bytes,
    version: i16,
    correlation_id: i32,
) -> Result<R::Response, Malformed> {
    let mut r = Reader::new(frame, version, response_header_is_flexible::<R>(version));
    if r.get::<i32>()? != correlation_id {
        return Err(Malformed::Invalid("it does not answer the request that was sent"));
    }
    r.skip_tags()?;
    r.flexible = is_flexible::<R>(version);
    r.get()
}
