//! Sends operations until each has an outcome.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;

use super::reply::{
    BulkReply, Item, Outcome, REPLY_FILTER, concerns_every_document, may_be_another_documents,
};
use crate::cluster::{Client, Error, Request, Result, ServerError, index::IndexUuids};

/// When this many operations in a row are each refused in a request of their own, the fault is not
/// in the operations: the server or a proxy refuses every request.
const MOST_LONE_REFUSALS: usize = 100;

/// From this many failures in a row on, a request is halved: one that is too large for the
/// server's memory or for the timeout would never get through.
const FAILURES_BEFORE_HALVING: u32 = 3;

#[derive(Clone, Copy)]
pub(in crate::cluster) struct Operation<'a> {
    /// The action line and any line that belongs to it, with their line breaks.
    pub text: &'a [u8],
    /// Whether doing it twice is the same as doing it once.
    pub repeatable: bool,
}

pub(in crate::cluster) struct Sender<'a> {
    client: &'a Client,
    request: Request,
    uuids: Option<&'a IndexUuids>,
    /// The smallest body that was too large, so that no other is uploaded in vain.
    too_large: AtomicUsize,
    /// How many requests of one operation have got a 400 since a request last succeeded.
    lone_refusals: AtomicUsize,
}

/// The outcomes so far of one call's operations, which are known by their positions.
struct Tally<'a> {
    operations: &'a [Operation<'a>],
    /// A number for each operation's document. It is empty if no two share one.
    documents: &'a [usize],
    outcomes: Vec<Outcome>,
    /// Each of these is to be one request.
    parts: Vec<Vec<usize>>,
}

impl<'a> Sender<'a> {
    /// `request` is a `POST` to a `_bulk` path.
    pub fn new(client: &'a Client, request: Request) -> Self {
        let request = request.parameter("filter_path", REPLY_FILTER);
        Self {
            client,
            request,
            uuids: None,
            too_large: AtomicUsize::new(usize::MAX),
            lone_refusals: AtomicUsize::new(0),
        }
    }

    /// Checks before every try that none of these indices has been deleted or replaced.
    pub fn bound_to(self, uuids: &'a IndexUuids) -> Self {
        Self { uuids: Some(uuids), ..self }
    }

    /// Gives the outcomes in the order of the operations. These may be carried out in another
    /// order, so no two may be on one document.
    pub fn send(&self, operations: &[Operation<'_>]) -> Result<Vec<Outcome>> {
        self.send_in_order(operations, &[])
    }

    /// As [`send`](Self::send), where `documents` has a number for each operation's document. The
    /// operations on one document take effect in their order. They must be repeatable as a
    /// sequence, or none of them at all.
    pub fn send_in_order(
        &self,
        operations: &[Operation<'_>],
        documents: &[usize],
    ) -> Result<Vec<Outcome>> {
        let mut tally = Tally {
            operations,
            documents,
            outcomes: vec![Outcome::InDoubt; operations.len()],
            parts: Vec::new(),
        };
        tally.queue((0..operations.len()).collect(), false);
        let mut backoff = self.client.backoff();
        while let Some(mut part) = tally.parts.pop() {
            self.client.check_interruption()?;
            let bytes = part.iter().map(|&at| operations[at].text.len()).sum();
            if part.len() > 1 && bytes >= self.too_large.load(Relaxed) {
                tally.queue(part, true);
                continue;
            }
            if let Some(uuids) = self.uuids {
                uuids.check(self.client)?;
            }
            let sent = part.len();
            let failure = match self.post(operations, &part, bytes) {
                Ok(items) => {
                    self.lone_refusals.store(0, Relaxed);
                    tally.record(&mut part, items)
                }
                Err(Error::Server { request, error }) if matches!(error.status, 400 | 413) => {
                    if error.status == 413 {
                        self.too_large.fetch_min(bytes, Relaxed);
                    } else if sent == 1
                        && self.lone_refusals.fetch_add(1, Relaxed) >= MOST_LONE_REFUSALS
                    {
                        return Err(Error::Server { request, error });
                    }
                    tally.isolate(std::mem::take(&mut part), error);
                    None
                }
                Err(error) => {
                    part.retain(|&at| operations[at].repeatable || !error.leaves_doubt());
                    Some(error)
                }
            };
            if part.len() < sent {
                backoff.reset();
            }
            if let Some(error) = failure {
                backoff.wait_after(error)?;
            }
            tally.queue(part, backoff.failures() >= FAILURES_BEFORE_HALVING);
        }
        Ok(tally.outcomes)
    }

    fn post(
        &self,
        operations: &[Operation<'_>],
        part: &[usize],
        bytes: usize,
    ) -> Result<Vec<Item>> {
        let mut body = Vec::with_capacity(bytes);
        part.iter().for_each(|&at| body.extend_from_slice(operations[at].text));
        let reply = self.client.send_once(&self.request.clone().ndjson(body))?;
        let BulkReply { items } = reply.json()?;
        if items.len() != part.len() {
            return Err(reply.nonsense(format_args!("{} items for {}", items.len(), part.len())));
        }
        Ok(items)
    }
}

impl Tally<'_> {
    /// The parts are a stack, so they are sent in the order of their operations.
    fn queue(&mut self, mut part: Vec<usize>, halved: bool) {
        if halved && part.len() > 1 {
            self.parts.push(part.split_off(part.len() / 2));
        }
        if !part.is_empty() {
            self.parts.push(part);
        }
    }

    /// Looks for the operations that made all of `part` fail.
    fn isolate(&mut self, part: Vec<usize>, error: ServerError) {
        match part[..] {
            [culprit] => self.outcomes[culprit] = Outcome::Refused(error),
            _ => self.queue(part, true),
        }
    }

    /// Notes the outcomes, and leaves in `part` what is to be tried again, giving a reason if
    /// there is any.
    fn record(&mut self, part: &mut Vec<usize>, items: Vec<Item>) -> Option<Error> {
        let (mut failure, mut shared_error) = (None, None);
        let (mut suspects, mut unfinished) = (Vec::new(), HashMap::<usize, Vec<usize>>::default());
        for (at, Item { index: item }) in std::mem::take(part).into_iter().zip(items) {
            let (repeatable, document) = (self.operations[at].repeatable, self.documents.get(at));
            let error = item.error.as_ref().map(|json| ServerError::from_json(item.status, json));
            let outcome = match error {
                None => Some(item.outcome_without_error()),
                Some(error) if error.is_transient() || concerns_every_document(&error) => {
                    let is_in_doubt = !repeatable && error.leaves_doubt();
                    failure = Some(error);
                    is_in_doubt.then_some(Outcome::InDoubt)
                }
                Some(error) if may_be_another_documents(&error) => {
                    suspects.push(at);
                    shared_error = Some(error);
                    None
                }
                Some(error) if error.status == 409 => {
                    Some(Outcome::Conflict { index: error.index.clone(), error })
                }
                Some(error) => Some(Outcome::Refused(error)),
            };
            let is_early = document.is_some_and(|document| unfinished.contains_key(document));
            match outcome {
                // An earlier operation on its document has yet to be done, so this one is done
                // again after it.
                Some(_) if is_early && repeatable => part.push(at),
                Some(outcome) => {
                    self.outcomes[at] = outcome;
                    let overtaken = document.and_then(|document| unfinished.remove(document));
                    for earlier in overtaken.unwrap_or_default() {
                        self.outcomes[earlier] = Outcome::Refused(overtaken_error());
                        part.retain(|&other| other != earlier);
                    }
                }
                None => {
                    part.push(at);
                    if let Some(&document) = document {
                        unfinished.entry(document).or_default().push(at);
                    }
                }
            }
        }
        match (shared_error, &suspects[..]) {
            (Some(error), &[culprit]) => {
                self.outcomes[culprit] = Outcome::Refused(error);
                part.retain(|&at| at != culprit);
            }
            (Some(_), _) => self.queue(std::mem::take(part), true),
            (None, _) => {}
        }
        failure.map(|error| Error::Server { request: "a bulk operation".to_owned(), error })
    }
}

/// For an operation that failed while a later one on its document, which cannot be repeated, did
/// not.
fn overtaken_error() -> ServerError {
    let reason = "it failed, and a later operation on its document was carried out".to_owned();
    ServerError { status: 409, kind: String::new(), reason, index: None }
}
