//! Faults that strike single requests.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::base::ErrorCode;

type Edit = dyn Fn(&mut Vec<u8>) + Send + Sync;

/// What goes wrong with one request. Give it to [`Cluster::inject`](super::Cluster::inject).
#[derive(Clone)]
#[non_exhaustive]
pub enum Fault {
    /// Nothing does. It lets a later fault in the queue strike a later request.
    None,
    /// The broker does nothing, and answers with this code.
    Refuse(ErrorCode),
    /// The broker carries out the request, and then answers with this code.
    FailAfterApplying(ErrorCode),
    /// The connection breaks before the broker has the request.
    LoseRequest,
    /// The broker carries out the request, and the connection breaks before the answer leaves.
    LoseReply,
    /// The broker carries out the request, and the connection goes silent for good.
    Hang,
    /// The broker gets to the request this much later, even if its sender has given up by then.
    Delay(Duration),
    /// The broker answers, and asks the client to hold off for this long.
    Throttle(Duration),
    /// The answer's bytes, length included, are changed; see [`Fault::garble`].
    Garble(Arc<Edit>),
}

impl Fault {
    /// A fault that lets `edit` change the answer's bytes.
    pub fn garble(edit: impl Fn(&mut Vec<u8>) + Send + Sync + 'static) -> Self {
        Self::Garble(Arc::new(edit))
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Refuse(code) => write!(f, "Refuse({code:?})"),
            Self::FailAfterApplying(code) => write!(f, "FailAfterApplying({code:?})"),
            Self::LoseRequest => f.write_str("LoseRequest"),
            Self::LoseReply => f.write_str("LoseReply"),
            Self::Hang => f.write_str("Hang"),
            Self::Delay(delay) => write!(f, "Delay({delay:?})"),
            Self::Throttle(time) => write!(f, "Throttle({time:?})"),
            Self::Garble(_) => f.write_str("Garble"),
        }
    }
}
