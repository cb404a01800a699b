//! One request and its reply.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use ureq::http::Method;

use crate::cluster::{Error, Result};

/// All but the characters that never mean anything in a URL.
pub(super) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A request to a cluster. It prints in the form that the Dev Tools console takes.
///
/// ```
/// use tiebreak::cluster::Request;
///
/// let request = Request::get(&["a/b", "_search"]).parameter("size", 0);
/// assert_eq!(request.to_string(), "GET /a%2Fb/_search?size=0");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) query: String,
    pub(super) body: Vec<u8>,
    pub(super) content_type: &'static str,
}

impl Request {
    /// A `GET` of the path made of these segments, each of which is escaped.
    pub fn get(segments: &[&str]) -> Self {
        Self::new(Method::GET, segments)
    }

    /// A `POST`.
    pub fn post(segments: &[&str]) -> Self {
        Self::new(Method::POST, segments)
    }

    /// A `PUT`.
    pub fn put(segments: &[&str]) -> Self {
        Self::new(Method::PUT, segments)
    }

    /// A `DELETE`.
    pub fn delete(segments: &[&str]) -> Self {
        Self::new(Method::DELETE, segments)
    }

    fn new(method: Method, segments: &[&str]) -> Self {
        let escaped = segments.iter().map(|part| utf8_percent_encode(part, RESERVED).to_string());
        let path = format!("/{}", escaped.collect::<Vec<_>>().join("/"));
        let content_type = "application/json";
        Self { method, path, query: String::new(), body: Vec::new(), content_type }
    }

    /// Adds a query parameter.
    pub fn parameter(mut self, name: &str, value: impl fmt::Display) -> Self {
        let separator = if self.query.is_empty() { "" } else { "&" };
        let escaped = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
        self.query += &format!("{separator}{}={}", escaped(name), escaped(&value.to_string()));
        self
    }

    /// Sets a JSON body.
    pub fn json(mut self, body: &serde_json::Value) -> Self {
        self.body = body.to_string().into_bytes();
        self
    }

    /// Sets a body of JSON lines.
    pub fn ndjson(self, body: Vec<u8>) -> Self {
        Self { body, content_type: "application/x-ndjson", ..self }
    }

    /// Sets a body that holds JSON text which must not pass through a `Value`.
    pub(in crate::cluster) fn serialized(mut self, body: &impl Serialize) -> Self {
        self.body = serde_json::to_vec(body).expect("request bodies have only string keys");
        self
    }

    /// Sets a body that is JSON text already.
    pub(in crate::cluster) fn json_text(self, body: &str) -> Self {
        Self { body: body.into(), ..self }
    }

    /// The method, the path and the query.
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.path_and_query())
    }

    pub(super) fn path_and_query(&self) -> String {
        format!("{}{}{}", self.path, if self.query.is_empty() { "" } else { "?" }, self.query)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line())?;
        if !self.body.is_empty() {
            write!(f, "\n{}", String::from_utf8_lossy(&self.body))?;
        }
        Ok(())
    }
}

/// A successful reply.
#[derive(Clone, Debug)]
pub struct Reply {
    pub(super) request: String,
    pub(super) body: Vec<u8>,
}

impl Reply {
    /// The body as it came.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// Parses the body.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            match crate::search::comment::explain(&self.body, &error) {
                Some(reason) => Error::BadDocument(reason),
                None => self.nonsense(error),
            }
        })
    }

    pub(in crate::cluster) fn nonsense(&self, reason: impl fmt::Display) -> Error {
        Error::BadReply { request: self.request.clone(), reason: reason.to_string() }
    }

    pub(in crate::cluster) fn partial(&self, reason: impl fmt::Display) -> Error {
        Error::Partial { request: self.request.clone(), reason: reason.to_string() }
    }
}
