//! A scan as an async stream of hits. It needs no runtime: the caller's client does the waiting.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
    vec,
};

use futures_core::Stream;

use super::{Conversation, Request, Scan, Step};
use crate::paging::{Hit, Result};

/// Every hit of a [`Scan`], as a [`Stream`]. [`Scan::into_stream`] makes it.
///
/// It ends only once the walk has been checked against a count. After an error it tries the same
/// batch again, so a scan that failed never looks finished. No hit is lost if a wait for the next
/// one is cancelled.
#[must_use = "a stream does nothing until it is polled"]
pub struct HitStream<S, F> {
    scan: Scan,
    send: S,
    hits: vec::IntoIter<Hit>,
    batch: Option<Conversation<Option<Vec<Hit>>>>,
    reply: Option<Pin<Box<F>>>,
}

impl Scan {
    /// The hits one by one, through an async client. `send` gives each reply's status and body, as
    /// for [`Conversation::run_async`].
    pub fn into_stream<S, F, E>(self, send: S) -> HitStream<S, F>
    where
        S: FnMut(Request) -> F,
        F: Future<Output = Result<(u16, Vec<u8>), E>>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        HitStream { scan: self, send, hits: Vec::new().into_iter(), batch: None, reply: None }
    }
}

impl<S, F, E> HitStream<S, F>
where
    S: FnMut(Request) -> F,
    F: Future<Output = Result<(u16, Vec<u8>), E>>,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    /// Frees the point in time of a scan that is given up before its end. A stream that is only
    /// dropped leaves it to expire.
    pub async fn close(self) -> Result<()> {
        self.scan.close().run_async(self.send).await
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Vec<Hit>>>> {
        let batch = self.batch.get_or_insert_with(|| self.scan.next_batch());
        loop {
            if let Some(reply) = &mut self.reply {
                match ready!(reply.as_mut().poll(context)) {
                    Ok((status, body)) => batch.receive(status, body),
                    Err(error) => batch.fail(error),
                }
                self.reply = None;
            }
            match batch.step()? {
                Step::Send(request) => self.reply = Some(Box::pin((self.send)(request))),
                Step::Done(hits) => return Poll::Ready(Ok(hits)),
            }
        }
    }
}

impl<S, F, E> Stream for HitStream<S, F>
where
    S: FnMut(Request) -> F,
    F: Future<Output = Result<(u16, Vec<u8>), E>>,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    type Item = Result<Hit>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(hit) = self.hits.next() {
                return Poll::Ready(Some(Ok(hit)));
            }
            let batch = ready!(self.poll_batch(context));
            self.batch = None;
            match batch {
                Ok(Some(hits)) => self.hits = hits.into_iter(),
                Ok(None) => return Poll::Ready(None),
                Err(error) => return Poll::Ready(Some(Err(error))),
            }
        }
    }
}

// Only the reply is ever pinned, and it has a box of its own.
impl<S, F> Unpin for HitStream<S, F> {}

impl<S, F> fmt::Debug for HitStream<S, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HitStream").field("scan", &self.scan).finish_non_exhaustive()
    }
}
