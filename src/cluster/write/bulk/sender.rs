//! Sends operations until each has an outcome.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{
    Client, Error, Request, Result, ServerError, error::CLOSED, index::IndexUuids,
};

/// From this many failures in a row on, a request is halved: one that is too large for the
/// server's memory or for the timeout would never get through.
const FAILURES_BEFORE_HALVING: u32 = 3;

/// Without `status`, successful items would vanish and positions would no longer match.
const REPLY_FILTER: &str =
    "error,items.*.status,items.*.result,items.*.error,items.*.failure_store";

#[derive(Clone, Copy)]
pub(in crate::cluster) struct Operation<'a> {
    /// The action line and any line that belongs to it, with their line breaks.
    pub text: &'a [u8],
    /// Whether doing it twice is the same as doing it once.
    pub repeatable: bool,
}

#[derive(Clone)]
pub(in crate::cluster) enum Outcome {
    Done {
        /// Whether the document was there before.
        replaced: bool,
    },
    /// Nothing was written: an update changed nothing, or a pipeline dropped the document.
    Noop,
    /// The server will not do it.
    Refused(ServerError),
    /// The document is not in the state that the operation requires. An earlier try whose reply
    /// was lost can be the reason.
    Conflict { error: ServerError, index: Option<String> },
    /// It is not repeatable, and its reply was lost.
    InDoubt,
}

pub(in crate::cluster) struct Sender<'a> {
    client: &'a Client,
    request: Request,
    uuids: Option<&'a IndexUuids>,
    /// The smallest body that was too large, so that no other is uploaded in vain.
    too_large: AtomicUsize,
}

#[derive(Deserialize)]
struct BulkReply {
    items: Vec<Item>,
}

/// The name is of no use: an update that a pipeline failed has come back as `index`.
#[derive(Deserialize)]
struct Item {
    #[serde(alias = "create", alias = "update", alias = "delete")]
    index: ItemResult,
}

#[derive(Deserialize)]
struct ItemResult {
    status: u16,
    result: Option<Effect>,
    error: Option<Box<Value>>,
    failure_store: Option<Box<str>>,
}

#[derive(PartialEq, Deserialize)]
enum Effect {
    #[serde(rename = "noop")]
    Nothing,
    #[serde(rename = "updated")]
    Replaced,
    #[serde(other)]
    Other,
}

/// The operations of one call, by position.
struct Ledger<'a> {
    operations: &'a [Operation<'a>],
    outcomes: Vec<Outcome>,
    /// Each of these is to be one request.
    parts: Vec<Vec<usize>>,
}

impl<'a> Sender<'a> {
    /// `request` is a `POST` to a `_bulk` path.
    pub fn new(client: &'a Client, request: Request) -> Self {
        let request = request.parameter("filter_path", REPLY_FILTER);
        Self { client, request, uuids: None, too_large: AtomicUsize::new(usize::MAX) }
    }

    /// Checks before every try that none of these indices has been deleted or replaced.
    pub fn bound_to(self, uuids: &'a IndexUuids) -> Self {
        Self { uuids: Some(uuids), ..self }
    }

    /// Gives the outcomes in the order of the operations. These may be carried out in another
    /// order, so no two may be on one document.
    pub fn send(&self, operations: &[Operation<'_>]) -> Result<Vec<Outcome>> {
        let mut ledger = Ledger {
            operations,
            outcomes: vec![Outcome::InDoubt; operations.len()],
            parts: Vec::new(),
        };
        ledger.queue((0..operations.len()).collect(), false);
        let mut backoff = self.client.backoff();
        while let Some(mut part) = ledger.parts.pop() {
            self.client.check_interruption()?;
            let bytes = part.iter().map(|&at| operations[at].text.len()).sum();
            if part.len() > 1 && bytes >= self.too_large.load(Relaxed) {
                ledger.queue(part, true);
                continue;
            }
            if let Some(uuids) = self.uuids {
                uuids.check(self.client)?;
            }
            let sent = part.len();
            let trouble = match self.post(operations, &part, bytes) {
                Ok(items) => ledger.enter(&mut part, items),
                Err(Error::Server { error, .. }) if matches!(error.status, 400 | 413) => {
                    if error.status == 413 {
                        self.too_large.fetch_min(bytes, Relaxed);
                    }
                    ledger.isolate(std::mem::take(&mut part), error);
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
            if let Some(error) = trouble {
                backoff.wait_after(error)?;
            }
            ledger.queue(part, backoff.failures() >= FAILURES_BEFORE_HALVING);
        }
        Ok(ledger.outcomes)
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

impl Ledger<'_> {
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
    fn enter(&mut self, part: &mut Vec<usize>, items: Vec<Item>) -> Option<Error> {
        let (mut trouble, mut suspects, mut shared_error) = (None, Vec::new(), None);
        for (at, Item { index: item }) in std::mem::take(part).into_iter().zip(items) {
            let Some(json) = item.error else {
                self.outcomes[at] = item.outcome_without_error();
                continue;
            };
            let error = ServerError::from_json(item.status, &json);
            if error.is_transient() || concerns_every_document(&error) {
                if self.operations[at].repeatable || !error.leaves_doubt() {
                    part.push(at);
                }
                trouble = Some(error);
            } else if is_contagious(&error) {
                suspects.push(at);
                shared_error = Some(error);
            } else if error.status == 409 {
                let index = error.index.clone();
                self.outcomes[at] = Outcome::Conflict { error, index };
            } else {
                self.outcomes[at] = Outcome::Refused(error);
            }
        }
        if let Some(error) = shared_error {
            self.isolate(suspects, error);
        }
        trouble.map(|error| Error::Server { request: "a bulk operation".to_owned(), error })
    }
}

impl ItemResult {
    fn outcome_without_error(&self) -> Outcome {
        let reason = match (self.status, self.failure_store.as_deref()) {
            (_, Some("used")) => "it went to the data stream's failure store",
            _ if self.result == Some(Effect::Nothing) => return Outcome::Noop,
            // A delete that finds nothing has got what it wanted.
            (200..300 | 404, _) => {
                return Outcome::Done { replaced: self.result == Some(Effect::Replaced) };
            }
            _ => "",
        };
        let (status, reason) = (self.status, reason.to_owned());
        Outcome::Refused(ServerError { status, kind: String::new(), reason, index: None })
    }
}

/// Whether the error is about the index, so that setting the document aside would be no help.
fn concerns_every_document(error: &ServerError) -> bool {
    let kinds = ["index_not_found_exception", CLOSED, "cluster_block_exception"];
    matches!(error.status, 401 | 403) || kinds.contains(&error.kind.as_str())
}

/// A document that a pipeline cannot parse fails every other that has a pipeline, with its error.
fn is_contagious(error: &ServerError) -> bool {
    let kinds = ["parse_exception", "x_content_parse_exception", "json_parse_exception"];
    kinds.contains(&error.kind.as_str())
}
