//! One pass in which the client reads each document and writes it back.
//!
//! This thread reads pages and hands each to a worker, unparsed. The worker adds the keys and sends
//! the bulk requests, so reading and writing overlap.

use std::{
    ops::Range,
    sync::Mutex,
    time::{Duration, Instant},
};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Backfill, BackfillEvent, BackfillPlan, Observer, Pass, numbers,
    pages::{Ending, Pages},
    plan::{Method, Selection},
    wrong_keys::{has_wrong_key, other_value},
};
use crate::{
    Enricher,
    bytes::push_on_one_line,
    cluster::{
        Error, Reply, Request, Result,
        index::HitIdentity,
        write::{
            bulk::{Operation, Outcome, Sender, WorkerQueues, with_workers},
            script::RESTORE_NUMBERS,
        },
    },
    json,
    parallel::lock,
    search::reply::ReplyHit,
    text::quoted,
};

/// Why a document cannot be stamped.
type Reason = Box<dyn std::error::Error>;

/// The action line of a write that fails if the document has changed since it was read.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Action<'a> {
    Index(Condition<'a>),
    Update(Condition<'a>),
}

#[derive(Serialize)]
struct Condition<'a> {
    _index: &'a str,
    _id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    routing: Option<&'a str>,
    if_seq_no: u64,
    if_primary_term: u64,
}

/// By default the server waits a minute for a missing shard, on every try. The waiting is left to
/// the client's retries, which the user can limit.
pub(super) fn bulk_request() -> Request {
    Request::post(&["_bulk"]).parameter("timeout", "1s")
}

struct Rewriter<'a> {
    backfill: &'a Backfill<'a>,
    plan: &'a BackfillPlan,
    is_repair: bool,
    identity: HitIdentity,
    enricher: Enricher,
    sender: Sender<'a>,
    observer: &'a Observer<'a>,
    pass: Mutex<Pass>,
}

impl Backfill<'_> {
    pub(super) fn rewrite(
        &self,
        plan: &BackfillPlan,
        selection: &Selection,
        observer: &Observer<'_>,
    ) -> Result<Pass> {
        let bulk = bulk_request().parameter("pipeline", "_none");
        let rewriter = Rewriter {
            backfill: self,
            plan,
            is_repair: selection.is_repair,
            identity: HitIdentity::new(&self.scheme, &plan.record.id)?,
            // `Rewriter::render` decides which values in the key's fields may be overwritten.
            enricher: Enricher::new(self.scheme.clone()).restamp(true),
            sender: Sender::new(self.client, bulk).bound_to(&plan.uuids),
            observer,
            pass: Mutex::default(),
        };
        let mut pages = Pages::new(self, plan, &selection.query)?;
        if !selection.is_repair {
            pages.allow_growth();
        }
        loop {
            let write_back = |reply| rewriter.write_back(&reply);
            let read = |queues: &WorkerQueues<Reply>| self.read(&mut pages, queues);
            let cut_short = match with_workers(self.batching.workers, write_back, read) {
                Ok(Ending::Complete) => None,
                Ok(Ending::Resized) => {
                    // After this refresh the next scroll leaves out what has been stamped. It does
                    // find the unstampable documents again, so they are counted afresh.
                    self.client.refresh(self.index)?;
                    let mut pass = lock(&rewriter.pass);
                    (pass.unstampable, pass.examples) = (0, Vec::new());
                    continue;
                }
                // The search context or a shard is gone. The next pass opens a new scroll.
                Err(error @ Error::Partial { .. }) => Some(error),
                Err(error) if error.status() == Some(404) => Some(error),
                Err(error) => return Err(error),
            };
            plan.uuids.check(self.client)?;
            return Ok(Pass { cut_short, ..std::mem::take(&mut lock(&rewriter.pass)) });
        }
    }

    /// Hands the pages to the workers in turn, no faster than the rate allows.
    fn read(&self, pages: &mut Pages<'_>, queues: &WorkerQueues<Reply>) -> Result<Ending> {
        let (mut due, mut worker) = (Instant::now(), 0);
        pages.read(|reply, hits| {
            if let Some(rate) = self.rate {
                // The next wait counts from now, so time lost to a slow server causes no burst.
                self.client.sleep(due.saturating_duration_since(Instant::now()))?;
                due = Instant::now() + Duration::from_secs_f64(hits as f64 / f64::from(rate.get()));
            }
            worker = (worker + 1) % queues.count();
            queues.send(worker, reply)
        })
    }
}

impl Rewriter<'_> {
    /// Writes the documents of a page, in more than one request if they exceed a batch.
    fn write_back(&self, reply: &Reply) -> Result<()> {
        let batch_bytes = self.backfill.batching.bytes;
        let mut body = Vec::with_capacity(batch_bytes.min(reply.bytes().len()) * 5 / 4);
        let page = reply.search()?;
        let mut writes = Vec::new();
        for hit in page.hits() {
            if self.is_repair && !has_wrong_key(self.enricher.scheme(), &self.identity, hit) {
                continue;
            }
            // A page is sized to be about one batch, so only a clear excess is worth a request.
            if body.len() >= batch_bytes.saturating_add(batch_bytes / 2) {
                self.send(&body, &writes)?;
                body.clear();
                writes.clear();
            }
            let start = body.len();
            match self.render(hit, &mut body) {
                Ok(()) => writes.push((hit, start..body.len())),
                Err(reason) => {
                    lock(&self.pass).add_unstampable(&hit.index, &hit.id, reason.to_string());
                    (self.observer)(BackfillEvent::Advanced(1));
                }
            }
        }
        self.send(&body, &writes)
    }

    /// `writes` gives the place in `body` of each hit's operation.
    fn send(&self, body: &[u8], writes: &[(&ReplyHit<'_>, Range<usize>)]) -> Result<()> {
        // Repeating a write that got through gives a conflict, and changes nothing.
        let operations: Vec<_> = writes
            .iter()
            .map(|(_, range)| Operation { text: &body[range.clone()], repeatable: true })
            .collect();
        let outcomes = self.sender.send(&operations)?;
        let mut pass = lock(&self.pass);
        for ((hit, _), outcome) in writes.iter().zip(outcomes) {
            match outcome {
                Outcome::Done { .. } if self.is_repair => pass.repaired += 1,
                Outcome::Done { .. } => pass.stamped += 1,
                Outcome::Refused(error) if error.kind != "document_missing_exception" => {
                    pass.add_unstampable(&hit.index, &hit.id, format!("the server said {error}"));
                }
                // Someone else wrote or deleted it. If it still needs a key, the next pass finds it.
                _ => {}
            }
        }
        drop(pass);
        (self.observer)(BackfillEvent::Advanced(writes.len() as u64));
        Ok(())
    }

    /// Appends the bulk operation that gives a document its key, or nothing on an error.
    fn render(&self, hit: &ReplyHit<'_>, out: &mut Vec<u8>) -> Result<(), Reason> {
        let (Some(source), Some(if_seq_no), Some(if_primary_term)) =
            (hit.source(), hit.number("_seq_no"), hit.number("_primary_term"))
        else {
            return Err("the server gave no source or no sequence number for it".into());
        };
        let method = *self.plan.methods.get(&*hit.index).ok_or("its index was not checked")?;
        let identity = self.identity.of(hit)?;
        if !self.is_repair {
            self.check_fields_are_free(source, &identity)?;
        }
        let condition = Condition {
            _index: &hit.index,
            _id: &hit.id,
            routing: hit.routing.as_deref(),
            if_seq_no,
            if_primary_term,
        };
        let (action, document) = if method == Method::Splice {
            let stamped = self.enricher.stamp_json_with_id(source.as_bytes(), &identity)?;
            (Action::Index(condition), stamped)
        } else {
            let update = self.update(source, &identity, method)?;
            (Action::Update(condition), update.to_string().into_bytes())
        };
        serde_json::to_writer(&mut *out, &action)?;
        out.push(b'\n');
        push_on_one_line(out, &document);
        out.push(b'\n');
        Ok(())
    }

    /// A field that was never indexed can hold the user's own data, which no search has seen.
    fn check_fields_are_free(&self, source: &str, identity: &str) -> Result<(), Reason> {
        let scheme = self.enricher.scheme();
        let first_field = scheme.key_fields()[0].as_str();
        // Both names start with the first. If the text has neither that nor an escape that could
        // spell it, the document needs no parsing.
        if !source.contains(first_field) && !source.contains('\\') {
            return Ok(());
        }
        // An update that erased a key with a null in its first field may have left the second.
        let first = json::member(source.as_bytes(), 0, first_field).map(|range| &source[range]);
        if first == Some("null") {
            return Ok(());
        }
        let Some((field, found)) = other_value(scheme, source, identity) else { return Ok(()) };
        let (field, found) = (quoted(field), quoted(found));
        Err(format!("its field {field} holds {found}, which is not its key").into())
    }

    /// The body of a partial update.
    fn update(&self, source: &str, identity: &str, method: Method) -> Result<Value, Reason> {
        let scheme = self.enricher.scheme();
        let mut key = Map::new();
        for (field, value) in scheme.key_fields().iter().zip(scheme.key(identity).values()) {
            key.insert(field.clone(), json!(value));
        }
        let changes = numbers::changes(source, method == Method::Update);
        if let Some(number) = changes.unkeepable
            && !self.backfill.allow_rewrite
        {
            return Err(number.into());
        }
        if changes.to_restore.is_empty() {
            // The key may be in the source already, from before it was mapped. The write must still
            // happen, so that the key is indexed.
            return Ok(json!({"doc": key, "detect_noop": false}));
        }
        let params = json!({"key": key, "numbers": changes.to_restore});
        Ok(json!({"script": {"source": RESTORE_NUMBERS, "params": params}}))
    }
}
