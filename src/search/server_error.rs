//! The errors that a server reports.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::text::quoted;

/// The kind of error that a closed index gives.
pub(crate) const CLOSED: &str = "index_closed_exception";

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
    pub(crate) fn from_json(status: u16, error: &Value) -> Self {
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
            Some(index) if kind == CLOSED => closed_message(index, std::slice::from_ref(index)),
            _ => reasons.join(": ").replace('\n', " "),
        };
        Self { status, kind, reason, index }
    }

    /// From the body of a reply, which a proxy may have written.
    pub(crate) fn from_body(status: u16, body: &str, redact: impl Fn(&str) -> String) -> Self {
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

    pub(crate) fn is_transient(&self) -> bool {
        const NODE_LEFT: [&str; 4] = [
            "node_closed_exception",
            "node_disconnected_exception",
            "node_not_connected_exception",
            "transport_exception",
        ];
        let proxy_failed = self.status == 500 && self.kind.is_empty();
        // This has the status 503, but it will not pass.
        let asks_too_much = self.reason.contains("too many buckets");
        matches!(self.status, 408 | 429 | 502..=504) && !asks_too_much
            || proxy_failed
            || NODE_LEFT.contains(&self.kind.as_str())
    }

    /// Whether a proxy answered for a server that it could not reach.
    pub(crate) fn is_from_gateway(&self) -> bool {
        self.is_transient() && self.kind.is_empty()
    }

    pub(crate) fn is_expiry(&self) -> bool {
        tells_of_expiry(&self.kind) || tells_of_expiry(&self.reason)
    }

    pub(crate) fn is_closed_index(&self) -> bool {
        self.kind == CLOSED
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn leaves_doubt(&self) -> bool {
        self.status >= 500
    }
}

impl fmt::Display for ServerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = Some(self.kind.as_str()).filter(|kind| !kind.is_empty());
        write!(f, "{}", self.status)?;
        if let Some(name) = kind.or_else(|| status_name(self.status)) {
            write!(f, " {name}")?;
        }
        if !self.reason.is_empty() {
            write!(f, ": {}", self.reason)?;
        }
        Ok(())
    }
}

impl std::error::Error for ServerError {}

#[cfg(feature = "cluster")]
fn status_name(status: u16) -> Option<&'static str> {
    http::StatusCode::from_u16(status).ok()?.canonical_reason()
}

/// The core has no HTTP library to ask, so the number stands alone.
#[cfg(not(feature = "cluster"))]
fn status_name(_: u16) -> Option<&'static str> {
    None
}

/// Whether the text of a server's error says that a search context is gone.
pub(super) fn tells_of_expiry(error: &str) -> bool {
    error.contains("search_context_missing_exception") || error.contains("No search context found")
}

/// Says which indices behind `name` are closed, and what can be done.
pub(crate) fn closed_message(name: &str, indices: &[String]) -> String {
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

#[cfg(all(test, feature = "cluster"))]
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
