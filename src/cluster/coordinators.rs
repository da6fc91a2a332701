//! Finds coordinators, and asks them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Call, Metadata, RETRY, Target};
use crate::base::{Address, Backoff, Error, ErrorCode};
use crate::conn::{Purpose, Terms};
use crate::wire::Request;
use crate::wire::find_coordinator::{FindCoordinatorRequest, FindCoordinatorResponse};

/// Something that has a coordinator. As a call, it gives that broker's address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coordinated {
    Group(Arc<str>),
    Transactions(Arc<str>),
}

impl fmt::Display for Coordinated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(id) => write!(f, "group {id:?}"),
            Self::Transactions(id) => write!(f, "transactional id {id:?}"),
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
            Self::Transactions(id) => (1, id.to_string()),
        };
        FindCoordinatorRequest { key_type, coordinator_keys: vec![key.clone()], key }
    }

    fn terms(&self, _: &Metadata) -> Terms {
        Terms { oldest: i16::from(matches!(self, Self::Transactions(_))), ..Terms::default() }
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

pub(crate) type Read<R, T> = dyn Fn(&Coordinated, <R as Request>::Response) -> Result<T, Error> + Send;

/// One request for a coordinator, and how to read its response.
pub(crate) struct OfCoordinator<R: Request, T> {
    pub key: Coordinated,
    pub request: R,
    pub read: Box<Read<R, T>>,
    pub terms: Terms,
    pub purpose: Purpose,
    pub backoff: Backoff,
    pub attempts: Arc<Attempts>,
}

/// Counts the requests of any number of calls.
#[derive(Default)]
pub(crate) struct Attempts {
    pub made: AtomicU32,
    answered: AtomicU32,
}

impl Attempts {
    /// A request that had no answer may still arrive.
    pub fn any_unanswered(&self) -> bool {
        self.made.load(Relaxed) != self.answered.load(Relaxed)
    }
}

impl<R: Request, T> OfCoordinator<R, T> {
    pub fn new(
        key: Coordinated,
        request: R,
        read: impl Fn(&Coordinated, R::Response) -> Result<T, Error> + Send + 'static,
    ) -> Self {
        let (terms, attempts) = Default::default();
        Self { key, request, read: Box::new(read), terms, purpose: Purpose::Admin, backoff: RETRY, attempts }
    }
}

impl<R: Request, T: Send + 'static> Call for OfCoordinator<R, T> {
    type Request = R;
    type Output = T;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Coordinator(self.key.clone())]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> R {
        self.attempts.made.fetch_add(1, Relaxed);
        self.request.clone()
    }

    fn answer(&self, _: &[usize], response: R::Response) -> Vec<Result<T, Error>> {
        self.attempts.answered.fetch_add(1, Relaxed);
        vec![(self.read)(&self.key, response)]
    }

    fn purpose(&self) -> Purpose {
        self.purpose
    }

    fn backoff(&self) -> Backoff {
        self.backoff
    }

    fn terms(&self, _: &Metadata) -> Terms {
        self.terms
    }
}
