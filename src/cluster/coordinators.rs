//! Finds coordinators, and asks them.

use std::fmt;
use std::sync::Arc;

use super::{Call, Metadata, Target};
use crate::base::{Address, Error, ErrorCode};
use crate::conn::{Purpose, Terms};
use crate::wire::Request;
use crate::wire::find_coordinator::{FindCoordinatorRequest, FindCoordinatorResponse};

/// Something that has a coordinator. As a call, it gives that broker's address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coordinated {
    Group(Arc<str>),
}

impl fmt::Display for Coordinated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(id) => write!(f, "group {id:?}"),
        }
    }
}

impl Call for Coordinated {
    type Request = FindCoordinatorRequest;
    type Output = Address;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Any]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> FindCoordinatorRequest {
        let (key_type, key) = match self {
            Self::Group(id) => (0, id.to_string()),
        };
        FindCoordinatorRequest { key_type, coordinator_keys: vec![key.clone()], key }
    }

    fn answer(&self, _: &[usize], response: FindCoordinatorResponse) -> Vec<Result<Address, Error>> {
        let (code, message, host, port) = match response.coordinators.first() {
            Some(it) => (it.error_code, &it.error_message, &it.host, it.port),
            None => (response.error_code, &response.error_message, &response.host, response.port),
        };
        let code = if code == ErrorCode::NONE && host.is_empty() {
            ErrorCode::COORDINATOR_NOT_AVAILABLE
        } else {
            code
        };
        vec![Error::check(code, self, message.as_deref()).map(|()| Address::new(host, port as u16))]
    }
}

type Read<R, T> = dyn Fn(&Coordinated, <R as Request>::Response) -> Result<T, Error> + Send;

/// One request for a coordinator, and how to read its response.
pub(crate) struct OfCoordinator<R: Request, T> {
    key: Coordinated,
    request: R,
    read: Box<Read<R, T>>,
    newest: i16,
}

impl<R: Request, T> OfCoordinator<R, T> {
    pub fn new(
        key: Coordinated,
        request: R,
        read: impl Fn(&Coordinated, R::Response) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        Self { key, request, read: Box::new(read), newest: i16::MAX }
    }

    /// Uses no later version than this.
    pub fn up_to(self, newest: i16) -> Self {
        Self { newest, ..self }
    }
}

impl<R: Request, T: Send + 'static> Call for OfCoordinator<R, T> {
    type Request = R;
    type Output = T;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Coordinator(self.key.clone())]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> R {
        self.request.clone()
    }

    fn answer(&self, _: &[usize], response: R::Response) -> Vec<Result<T, Error>> {
        vec![(self.read)(&self.key, response)]
    }

    fn purpose(&self) -> Purpose {
        Purpose::Admin
    }

    fn terms(&self, _: &Metadata) -> Terms {
        Terms { newest: self.newest, ..Terms::default() }
    }
}
