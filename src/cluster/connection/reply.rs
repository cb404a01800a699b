//! A successful reply.

use std::fmt;

use serde::Deserialize;

use crate::cluster::{Error, Result};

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
