//! What can go wrong with a cluster.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::Refusal;
use crate::text::quoted;

/// The kind of error that a closed index gives.
pub(super) const CLOSED: &str = "index_closed_exception";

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
    #[error("{}", closed(name, indices))]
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

fn closed(name: &str, indices: &[String]) -> String {
    let (all, (verb, them)) =
        (indices.join(","), if indices.len() == 1 { ("is", "it") } else { ("are", "them") });
    let otherwise = if name.contains('*') {
        let without = quoted(&format!("{name},-{}", indices.join(",-")));
        format!(", or leave {them} out by naming {without}")
    } else if name != all {
        format!(", or name only the open indices of {}", quoted(name))
    } else {
        String::new()
    };
    format!("{} {verb} closed; open {them} with POST /{all}/_open{otherwise}", quoted(&all))
}

fn advice(status: u16) -> &'static str {
    match status {
        300..=399 => "; redirects are not followed, so give the URL that it leads to",
        401 => "; check the credentials",
        _ => "",
    }
}

/// An error as the server reports it, for a request or for one item of a bulk request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerError {
    /// The HTTP status.
    pub status: u16,
    /// The error's `type`, such as `mapper_parsing_exception`. Empty if it had none.
    pub kind: String,
    /// Its reason, followed by those of its causes.
    pub reason: String,
    /// The index that it is about, if it names one.
    pub index: Option<String>,
}

impl ServerError {
    /// From the `error` member of a reply, which is an object or a string.
    pub(super) fn from_json(status: u16, error: &Value) -> Self {
        let causes = std::iter::successors(Some(error), |error| {
            error.get("caused_by").or_else(|| error.pointer("/root_cause/0"))
        });
        let mut reasons: Vec<_> =
            causes.filter_map(|cause| cause.get("reason").unwrap_or(cause).as_str()).collect();
        reasons.dedup();
        let kind = error["type"].as_str().unwrap_or_default().to_owned();
        let index = error["index"].as_str().map(str::to_owned);
        let reason = match &index {
            // The server's reason is the one word "closed".
            Some(index) if kind == CLOSED => closed(index, std::slice::from_ref(index)),
            _ => reasons.join(": ").replace('\n', " "),
        };
        Self { status, kind, reason, index }
    }

    /// From the body of a reply, which a proxy may have written.
    pub(super) fn from_body(status: u16, body: &str, redact: impl Fn(&str) -> String) -> Self {
        #[derive(Deserialize)]
        struct Body {
            #[serde(alias = "message", alias = "Message")]
            error: Value,
        }

        match serde_json::from_str(body) {
            Ok(Body { error }) => {
                let error = Self::from_json(status, &error);
                Self { reason: redact(&error.reason), ..error }
            }
            Err(_) => {
                let text = redact(body.trim());
                // A proxy's HTML page says no more than its status does.
                let worth_showing = !text.is_empty() && !text.starts_with('<');
                let reason = if worth_showing { quoted(&text) } else { String::new() };
                Self { status, kind: String::new(), reason, index: None }
            }
        }
    }

    pub(super) fn is_transient(&self) -> bool {
        const NODE_LEFT: [&str; 4] = [
            "node_closed_exception",
            "node_disconnected_exception",
            "node_not_connected_exception",
            "transport_exception",
        ];
        let proxy_failed = self.status == 500 && self.kind.is_empty();
        matches!(self.status, 408 | 429 | 502..=504)
            || proxy_failed
            || NODE_LEFT.contains(&self.kind.as_str())
    }

    pub(super) fn leaves_doubt(&self) -> bool {
        self.status >= 500
    }
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = ureq::http::StatusCode::from_u16(self.status).ok();
        let kind = Some(self.kind.as_str()).filter(|kind| !kind.is_empty());
        write!(f, "{}", self.status)?;
        if let Some(name) = kind.or_else(|| code?.canonical_reason()) {
            write!(f, " {name}")?;
        }
        if !self.reason.is_empty() {
            write!(f, ": {}", self.reason)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_of_error_body_reads_well() {
        let cases = [
            (r#"{"error":{"type":"t","reason":"a","caused_by":{"reason":"b"}}}"#, "403 t: a: b"),
            (r#"{"error":{"type":"t","reason":"a","root_cause":[{"reason":"a"}]}}"#, "403 t: a"),
            (r#"{"error":"plain","status":403}"#, "403 Forbidden: plain"),
            (r#"{"Message":"from a gateway"}"#, "403 Forbidden: from a gateway"),
            ("<html><body>no</body></html>", "403 Forbidden"),
            ("no entry\n", r#"403 Forbidden: "no entry""#),
            ("", "403 Forbidden"),
        ];
        for (body, shown) in cases {
            assert_eq!(ServerError::from_body(403, body, str::to_owned).to_string(), shown);
        }
    }
}
