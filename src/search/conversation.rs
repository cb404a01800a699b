//! An exchange that hands each of its requests to the caller.

use std::{
    fmt,
    future::poll_fn,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use super::{
    Request,
    transport::{Failure, Response, Retry, Transport, read_response},
};
use crate::{
    paging::{Error, Result},
    parallel::lock,
};

/// Work that takes some requests, and does no I/O itself.
///
/// Give your client to [`run`](Self::run) or [`run_async`](Self::run_async), or call
/// [`step`](Self::step) and [`receive`](Self::receive) in turn. Send each request unchanged, with
/// the content type `application/json`, and pass on the reply's bytes whatever its status: a client
/// that parses and rewrites JSON can round a sort value.
#[must_use]
pub struct Conversation<T> {
    /// None once it has ended.
    work: Option<Pin<Box<dyn Future<Output = Result<T>> + Send>>>,
    mailbox: Mailbox,
}

/// What a [`Conversation`] needs next.
#[derive(Debug)]
pub enum Step<T> {
    /// Send this, and give the reply to [`Conversation::receive`].
    Send(Request),
    /// Nothing more: this is the result.
    Done(T),
}

impl<T> Conversation<T> {
    pub(super) fn new<F>(work: impl FnOnce(Mailbox) -> F) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let mailbox = Mailbox::default();
        Self { work: Some(Box::pin(work(mailbox.clone()))), mailbox }
    }

    /// Goes on as far as it can. Until a reply is received it gives the same request again.
    pub fn step(&mut self) -> Result<Step<T>> {
        let ended = || Error::BadReply("the conversation has ended".to_owned());
        let work = self.work.as_mut().ok_or_else(ended)?;
        match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => {
                self.work = None;
                result.map(Step::Done)
            }
            Poll::Pending => {
                lock(&self.mailbox.0).request.clone().map(Step::Send).ok_or_else(ended)
            }
        }
    }

    /// Takes the reply to the last request.
    pub fn receive(&mut self, status: u16, body: impl Into<Vec<u8>>) {
        lock(&self.mailbox.0).response = Some(Ok((status, body.into())));
    }

    /// Takes the client's error in place of a reply. Keep stepping: the conversation may first close
    /// a point in time, and then ends with this error.
    pub fn fail(&mut self, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) {
        lock(&self.mailbox.0).response = Some(Err(error.into()));
    }

    /// Runs to the end on a blocking client. `send` gives each reply's status and body.
    pub fn run<E>(self, mut send: impl FnMut(Request) -> Result<(u16, Vec<u8>), E>) -> Result<T>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        super::transport::block_on(self.run_async(|request| std::future::ready(send(request))))
    }

    /// Runs to the end on an async client, in any runtime.
    pub async fn run_async<F, E>(mut self, mut send: impl FnMut(Request) -> F) -> Result<T>
    where
        F: Future<Output = Result<(u16, Vec<u8>), E>>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        loop {
            let request = match self.step()? {
                Step::Send(request) => request,
                Step::Done(result) => return Ok(result),
            };
            match send(request).await {
                Ok((status, body)) => self.receive(status, body),
                Err(error) => self.fail(error),
            }
        }
    }
}

impl<T> fmt::Debug for Conversation<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("has_ended", &self.work.is_none())
            .finish_non_exhaustive()
    }
}

/// The transport of a conversation: it leaves a request for the caller, and waits for the response.
#[derive(Clone, Default)]
pub(super) struct Mailbox(Arc<Mutex<Exchange>>);

#[derive(Default)]
struct Exchange {
    request: Option<Request>,
    response: Option<Response>,
}

impl Transport for Mailbox {
    async fn exchange<T: Send>(
        &self,
        request: &Request,
        _: Retry,
        read: impl FnMut(&[u8]) -> Result<T> + Send,
    ) -> Result<T, Failure> {
        *lock(&self.0) = Exchange { request: Some(request.clone()), response: None };
        let response =
            poll_fn(|_| lock(&self.0).response.take().map_or(Poll::Pending, Poll::Ready));
        read_response(response.await, read)
    }
}
