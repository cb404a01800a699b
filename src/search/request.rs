//! One HTTP request, as plain data.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

/// All but the characters that never mean anything in a URL.
pub(crate) const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A request to a cluster. It prints in the form that the Dev Tools console takes.
///
/// ```
/// use tiebreak::paging::Request;
///
/// let request = Request::get(&["a/b", "_search"]).parameter("size", 0);
/// assert_eq!(request.to_string(), "GET /a%2Fb/_search?size=0");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    method: &'static str,
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) body: Vec<u8>,
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    pub(crate) content_type: &'static str,
}

impl Request {
    /// A `GET` of the path made of these segments, each of which is escaped.
    pub fn get(segments: &[&str]) -> Self {
        Self::new("GET", segments)
    }

    /// A `POST`.
    pub fn post(segments: &[&str]) -> Self {
        Self::new("POST", segments)
    }

    /// A `PUT`.
    pub fn put(segments: &[&str]) -> Self {
        Self::new("PUT", segments)
    }

    /// A `DELETE`.
    pub fn delete(segments: &[&str]) -> Self {
        Self::new("DELETE", segments)
    }

    fn new(method: &'static str, segments: &[&str]) -> Self {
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
    pub(crate) fn serialized(mut self, body: &impl Serialize) -> Self {
        self.body = serde_json::to_vec(body).expect("request bodies have only string keys");
        self
    }

    /// The method, the path and the query.
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.path_and_query())
    }

    /// `GET`, `POST`, `PUT` or `DELETE`.
    pub fn method(&self) -> &'static str {
        self.method
    }

    /// The body, which is empty if the request has none.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// What follows the server's address in the URL, already escaped.
    pub fn path_and_query(&self) -> String {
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
