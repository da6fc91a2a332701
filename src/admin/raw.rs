//! Requests that this client has no call for.

use std::fmt;

use bytes::Bytes;

use super::brokers::find_broker;
use super::{Admin, Operation};
use crate::base::{Error, NodeId, Pending};
use crate::conn::{Purpose, Route};
use crate::wire::Preamble;

/// A request whose body you have encoded, as the `kafka-protocol` crate can. Its `Debug` leaves the body out.
#[derive(Clone, PartialEq, Eq)]
pub struct RawRequest {
    /// The number of its API.
    pub api_key: i16,
    /// Its version, which the broker must offer.
    pub version: i16,
    /// Whether that version has tagged fields, and so has them in its headers too.
    pub is_flexible: bool,
    /// All that follows the header.
    pub body: Vec<u8>,
}

impl Admin {
    /// Sends a request to one broker, on a connection that is set up like any other, and gives the body of the response.
    /// It is never repeated, and fails if no response comes within the
    /// [`request_timeout`](crate::Config::request_timeout).
    pub fn send_raw(&self, broker: NodeId, request: RawRequest) -> Pending<Bytes> {
        let RawRequest { api_key, version, is_flexible, body } = request;
        let check = Error::require(body.len() <= 1 << 30, "request", "it may have at most 1 GiB");
        self.run(find_broker(broker).checked(check).and_then(move |address| {
            Operation::new(move |then, cluster, router| {
                let (route, preamble) =
                    (Route { address, purpose: Purpose::Raw }, Preamble { api_key, version, is_flexible });
                let mut answer = cluster.connections.send_raw(route, preamble, body.into());
                router.wait(move |_, _, _| answer.try_take(), then);
            })
        }))
    }
}

impl fmt::Debug for RawRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawRequest")
            .field("api_key", &self.api_key)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}
