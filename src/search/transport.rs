//! How the protocol's requests reach a server.

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

use super::{Request, ServerError};
use crate::paging::{Error, Result};

/// Which failures of a request are worth another try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// Any that may pass, an incomplete reply included.
    Transient,
    /// Only those on the way to the server. Its own refusal is final.
    UnlessRefused,
    /// Any that may pass, except that no reply came in time.
    UnlessTimedOut,
    /// None. The request is sent even after an interruption, since it cleans up.
    Never,
}

/// Why a request gave no usable reply.
#[derive(Debug)]
pub struct Failure {
    /// What to tell the user.
    pub error: Error,
    /// What the server said, if it answered with an error.
    pub refusal: Option<Box<ServerError>>,
}

impl Failure {
    pub fn status(&self) -> Option<u16> {
        self.refusal.as_ref().map(|refusal| refusal.status)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, refusal: None }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure.refusal {
            Some(refusal) if refusal.is_expiry() => Self::Expired,
            _ => failure.error,
        }
    }
}

/// Carries requests to a server. Only this crate implements it.
pub trait Transport: Sync {
    /// Sends `request`, and gives the body of a successful reply to `read`.
    fn exchange<T: Send>(
        &self,
        request: &Request,
        retry: Retry,
        read: impl FnMut(&[u8]) -> Result<T> + Send,
    ) -> impl Future<Output = Result<T, Failure>> + Send;
}

/// What a user's client makes of a request: the reply's status and body, or its own error.
pub(super) type Response = Result<(u16, Vec<u8>), Box<dyn std::error::Error + Send + Sync>>;

/// Reads the response of a user's client, which does its own retrying.
pub(super) fn read_response<T>(
    response: Response,
    read: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T, Failure> {
    let (status, body) = response.map_err(Error::Source)?;
    if (200..300).contains(&status) {
        return Ok(read(&body)?);
    }
    let refusal = ServerError::from_body(status, &String::from_utf8_lossy(&body), str::to_owned);
    Err(Failure { error: Error::Source(refusal.clone().into()), refusal: Some(refusal.into()) })
}

/// Runs an exchange on a blocking transport, whose futures are ready when first polled.
pub(crate) fn block_on<T>(exchange: impl Future<Output = T>) -> T {
    match pin!(exchange).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a blocking transport never suspends"),
    }
}

/// Parses a reply that is no search reply.
pub(super) fn parse_json<T: serde::de::DeserializeOwned>(reply: &[u8]) -> Result<T> {
    serde_json::from_slice(reply).map_err(|error| Error::BadReply(error.to_string()))
}
