//! What can go wrong with a cluster.

use super::Refusal;
pub use crate::search::ServerError;
pub(super) use crate::search::server_error::CLOSED;
use crate::{search::server_error::closed_message, text::quoted};

/// The result of work on a cluster.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work on a cluster stopped. No message holds a credential.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An address, a credential or a certificate cannot be used.
    #[error("{0}")]
    Settings(String),
    /// No reply came.
    #[error("{request}: {reason}")]
    Unreachable {
        /// The method and URL.
        request: String,
        /// The kind of failure.
        failure: NetworkFailure,
        /// What happened, in words.
        reason: String,
    },
    /// The server would not say which product and version it is.
    #[error("cannot tell which server this is ({0}); check the URL and the credentials")]
    UnknownServer(Box<Error>),
    /// The reply was an error.
    #[error("{request}: {error}{}", advice(error.status))]
    Server {
        /// The method and URL.
        request: String,
        /// What the server said.
        error: ServerError,
    },
    /// The reply was not one that Elasticsearch or OpenSearch gives.
    #[error("{request}: the reply makes no sense ({reason}); check the URL and any proxy")]
    BadReply {
        /// The method and URL.
        request: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A stored document cannot be read. The text names it and the cause.
    #[error("{0}")]
    BadDocument(String),
    /// A reply was larger than the request allowed for, and was not read to its end.
    #[error("{request}: the reply has more than {limit} bytes")]
    ReplyTooLarge {
        /// The method and URL.
        request: String,
        /// The most bytes that were allowed.
        limit: u64,
    },
    /// The server did only part of what was asked, as when a shard is down.
    #[error("{request}: only part was done ({reason}); try again when the cluster is healthy")]
    Partial {
        /// The method and URL.
        request: String,
        /// What is missing.
        reason: String,
    },
    /// No index, alias or data stream has the name.
    #[error("no index, alias or data stream matches {}", quoted(.0))]
    NoSuchIndex(String),
    /// The name stands for closed indices, whose documents would be left out.
    #[error("{}", closed_message(name, indices))]
    Closed {
        /// The index, alias, pattern or data stream.
        name: String,
        /// Those of its indices that are closed.
        indices: Vec<String>,
    },
    /// The name no longer stands for the indices that the work began on.
    #[error(
        "the index {} {change} during the run, so the work stopped; check what it holds, and run again",
        quoted(index)
    )]
    IndexChanged {
        /// The index.
        index: String,
        /// What happened to it, such as `was deleted`.
        change: String,
    },
    /// Going on could harm the index, or give wrong keys.
    #[error("{}: {reason}", quoted(index))]
    Refused {
        /// The index.
        index: String,
        /// Why.
        reason: Refusal,
    },
    /// [`Client::interrupt`](super::Client::interrupt) was called.
    #[error("interrupted; it is safe to run again")]
    Interrupted,
}

/// Why no reply came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NetworkFailure {
    /// No connection could be made.
    Connect,
    /// The server's certificate is not trusted.
    Certificate,
    /// TLS failed for another reason.
    Tls,
    /// The connection broke.
    Lost,
    /// The reply did not come in time.
    Timeout,
    /// Anything else.
    Other,
}

impl Error {
    /// The HTTP status, if the server answered with an error.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Server { error, .. } => Some(error.status),
            _ => None,
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { failure, .. } => matches!(
                failure,
                NetworkFailure::Connect | NetworkFailure::Lost | NetworkFailure::Timeout
            ),
            Self::Server { error, .. } => error.is_transient(),
            Self::Partial { .. } => true,
            _ => false,
        }
    }

    /// Whether the server may have carried out the request in spite of this error.
    pub(super) fn leaves_doubt(&self) -> bool {
        match self {
            Self::Unreachable { failure, .. } => !matches!(
                failure,
                NetworkFailure::Connect | NetworkFailure::Certificate | NetworkFailure::Tls
            ),
            Self::Server { error, .. } => error.leaves_doubt(),
            _ => true,
        }
    }

    pub(super) fn is_kind(&self, kind: &str) -> bool {
        matches!(self, Self::Server { error, .. } if error.kind == kind)
    }
}

/// Turns "not found" into `None`.
pub(super) fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.status() == Some(404) => Ok(None),
        result => result.map(Some),
    }
}

/// Turns "not found" into [`Error::NoSuchIndex`], for the one of several names that is at fault.
pub(super) fn existing<T>(result: Result<T>, name: &str) -> Result<T> {
    result.map_err(|error| match error {
        Error::Server { error, .. } if error.status == 404 => {
            Error::NoSuchIndex(error.index.unwrap_or_else(|| name.to_owned()))
        }
        error => error,
    })
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => "; redirects are not followed, so give the URL that it leads to",
        401 => "; check the credentials",
        407 => "; check the user and the password in the proxy's URL",
        _ => "",
    }
}
