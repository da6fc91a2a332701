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

/// What decides the form of the two headers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Preamble {
    pub api_key: i16,
    pub version: i16,
    pub is_flexible: bool,
}

impl Preamble {
    fn of<R: Request>(version: i16) -> Self {
        Self { api_key: R::API as i16, version, is_flexible: version >= R::API.first_flexible_version() }
    }

    /// An ApiVersions response must be readable before versions are agreed, so its header has no tags.
    fn response_has_tags(self) -> bool {
        self.is_flexible && self.api_key != Api::ApiVersions as i16
    }

    fn begin_request(self, correlation_id: i32, client_id: &str) -> Writer {
        let mut w = Writer::framed(self.version);
        w.put(&self.api_key);
        w.put(&self.version);
        w.put(&correlation_id);
        w.length(Some(client_id.len()), true);
        w.raw(client_id.as_bytes());
        w.flexible = self.is_flexible;
        w.no_tags();
        w
    }

    fn begin_response(self, frame: &Bytes, correlation_id: i32) -> Result<Reader<'_>, Malformed> {
        let mut r = Reader::new(frame, self.version, self.response_has_tags());
        if r.get::<i32>()? != correlation_id {
            return Err(Malformed::Invalid("it does not answer the request that was sent"));
        }
        r.skip_tags()?;
        r.flexible = self.is_flexible;
        Ok(r)
    }

    pub fn wrap_request(self, body: &Bytes, correlation_id: i32, client_id: &str) -> Vec<Bytes> {
        let mut w = self.begin_request(correlation_id, client_id);
        w.share(body);
        w.into_frame()
    }

    pub fn unwrap_response(self, frame: &Bytes, correlation_id: i32) -> Result<Bytes, Malformed> {
        Ok(self.begin_response(frame, correlation_id)?.into_rest())
    }
}

pub fn encode_request<R: Request>(
    request: &R,
    version: i16,
    correlation_id: i32,
    client_id: &str,
) -> Vec<Bytes> {
    let mut w = Preamble::of::<R>(version).begin_request(correlation_id, client_id);
    w.put(request);
    w.into_frame()
}

pub fn decode_request<R: Request>(frame: &Bytes) -> Result<R, Malformed> {
    let mut r = Reader::new(frame, 0, false);
    r.version = RequestHeader::read(&mut r)?.version;
    r.flexible = Preamble::of::<R>(r.version).is_flexible;
    r.skip_tags()?;
    r.get()
}

pub fn encode_response<R: Request>(response: &R::Response, version: i16, correlation_id: i32) -> Vec<Bytes> {
    let (mut w, preamble) = (Writer::framed(version), Preamble::of::<R>(version));
    w.put(&correlation_id);
    w.flexible = preamble.response_has_tags();
    w.no_tags();
    w.flexible = preamble.is_flexible;
    w.put(response);
    w.into_frame()
}

/// Decodes the answer to the request that had `correlation_id`.
pub fn decode_response<R: Request>(
    frame: &Bytes,
    version: i16,
    correlation_id: i32,
) -> Result<R::Response, Malformed> {
    Preamble::of::<R>(version).begin_response(frame, correlation_id)?.get()
}
