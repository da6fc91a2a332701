//! A failure of a transaction, and what to do about it.

use std::fmt;

use crate::base::{Error, ErrorCode, Outcome};

/// What to do after a [`TransactionError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Make the same call again. The client has gone on trying, and a commit may have succeeded.
    Retry,
    /// The transaction is not committed, and never will be. Abort or drop it, and do its work in a new one.
    Abort,
    /// The producer can do no more, most often because another has taken its id. A call that is a mistake, such
    /// as a second `begin`, also gets this, and harms nothing.
    GiveUp,
}

/// Why a step of a transaction has failed.
#[derive(Clone, Debug, PartialEq)]
pub struct TransactionError(Box<(Error, Remedy, Outcome)>);

impl TransactionError {
    pub(super) fn new(error: Error, remedy: Remedy, outcome: Outcome) -> Self {
        Self(Box::new((error, remedy, outcome)))
    }

    /// The cause.
    pub fn error(&self) -> &Error {
        &self.0.0
    }

    /// What to do.
    pub fn remedy(&self) -> Remedy {
        self.0.1
    }

    /// Whether the transaction may have been committed.
    pub fn outcome(&self) -> Outcome {
        self.0.2
    }
}

impl fmt::Display for TransactionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if matches!(self.error(), Error::Setting { .. }) && self.remedy() == Remedy::GiveUp {
            return self.error().fmt(f);
        }
        let what = match (self.remedy(), self.outcome()) {
            (Remedy::Retry, Outcome::Unknown) => "the commit has no result yet, so try it again",
            (Remedy::Retry, Outcome::NotStored) => "the transaction's step is not done, so try it again",
            (Remedy::Abort, _) => "the transaction is aborted",
            (Remedy::GiveUp, Outcome::Unknown) => {
                "the producer cannot go on, and its transaction may have been committed"
            }
            (Remedy::GiveUp, Outcome::NotStored) => "the producer cannot go on",
        };
        write!(f, "{what}: {}", self.error())?;
        match self.error().code() {
            Some(ErrorCode::PRODUCER_FENCED | ErrorCode::INVALID_PRODUCER_EPOCH) => {
                f.write_str(" (it is fenced, by a newer producer or for passing transaction_timeout)")
            }
            _ => Ok(()),
        }
    }
}

impl std::error::Error for TransactionError {}

/// For an error that is not the transaction's own, of which nothing more is known.
impl From<Error> for TransactionError {
    fn from(error: Error) -> Self {
        let outcome = if error == Error::Closed { Outcome::Unknown } else { Outcome::NotStored };
        Self::new(error, Remedy::GiveUp, outcome)
    }
}

impl From<TransactionError> for Error {
    fn from(error: TransactionError) -> Self {
        Self::Transaction { problem: error.to_string().into(), cause: error.0.0.into() }
    }
}
