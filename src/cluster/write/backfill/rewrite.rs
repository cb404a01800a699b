//! One pass in which the client reads each document and writes it back.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use serde_json::{Map, Value, json};

use super::{
    Backfill, BackfillEvent, BackfillPlan, EXAMPLES, Method, Observer, Pass, Unstampable, numbers,
};
use crate::{
    Enricher,
    bytes::push_on_one_line,
    cluster::{
        Error, Reply, Request, Result,
        index::HitIdentity,
        search::{Hit, Page},
        write::{
            bulk::{Lanes, Operation, Outcome, Sender, push_string, with_lanes},
            script::RESTORE_NUMBERS,
        },
    },
    json,
    parallel::lock,
    text::quoted,
};

/// Why a document cannot be stamped.
type Reason = Box<dyn std::error::Error>;

struct Rewriter<'a> {
    backfill: &'a Backfill<'a>,
    plan: &'a BackfillPlan,
    identity: HitIdentity,
    enricher: Enricher,
    sender: Sender<'a>,
    pass: Mutex<Pass>,
}

impl Backfill<'_> {
    pub(super) fn rewrite(&self, plan: &BackfillPlan, observer: &Observer<'_>) -> Result<Pass> {
        let rewriter = Rewriter {
            backfill: self,
            plan,
            identity: HitIdentity::new(&self.scheme, &plan.record.id)?,
            // A null in the key's field is to be replaced; `check_room` guards all else.
            enricher: Enricher::new(self.scheme.clone()).restamp(true),
            sender: Sender::new(
                self.client,
                Request::post(&["_bulk"]).parameter("pipeline", "_none"),
            ),
            pass: Mutex::default(),
        };
        let work = |reply| {
            rewriter.write_back(&reply).map(|count| observer(BackfillEvent::Advanced(count)))
        };
        let cut_short =
            with_lanes(self.batching.workers, work, |lanes| match self.read(plan, lanes) {
                // The search context is gone, or a shard was: the next pass opens a new one.
                Err(error)
                    if error.status() == Some(404) || matches!(error, Error::Partial { .. }) =>
                {
                    Ok(Some(error))
                }
                read => read.map(|()| None),
            })?;
        Ok(Pass { cut_short, ..std::mem::take(&mut lock(&rewriter.pass)) })
    }

    fn read(&self, plan: &BackfillPlan, lanes: &Lanes<Reply>) -> Result<()> {
        let mut scroll = self.scroll(plan, &plan.query)?;
        let mut due = Instant::now();
        for lane in (0..lanes.count()).cycle() {
            let Some((reply, hits)) = scroll.next()? else { break };
            if let Some(rate) = self.rate {
                // Time lost to a slow server is not made up in a burst.
                self.client.sleep(due.saturating_duration_since(Instant::now()))?;
                due = Instant::now() + Duration::from_secs_f64(hits as f64 / f64::from(rate.get()));
            }
            lanes.send(lane, reply)?;
        }
        Ok(())
    }
}

impl Rewriter<'_> {
    /// Gives the number of documents on the page.
    fn write_back(&self, reply: &Reply) -> Result<u64> {
        let page = Page::of(reply)?;
        let (mut body, mut sent) = (Vec::with_capacity(reply.bytes().len() * 5 / 4), Vec::new());
        for hit in page.hits() {
            let start = body.len();
            match self.render(hit, &mut body) {
                Ok(()) => sent.push((hit, start..body.len())),
                Err(reason) => self.pass_over(hit, reason.to_string()),
            }
        }
        // A second try of a write that got through is a conflict, and changes nothing.
        let operations = sent
            .iter()
            .map(|(_, range)| Operation { text: &body[range.clone()], repeatable: true });
        let mut stamped = 0;
        for ((hit, _), outcome) in
            sent.iter().zip(self.sender.send(&operations.collect::<Vec<_>>())?)
        {
            match outcome {
                Outcome::Done { .. } => stamped += 1,
                Outcome::Refused(error) if error.kind != "document_missing_exception" => {
                    self.pass_over(hit, format!("the server said {error}"));
                }
                // Someone else wrote or deleted it. If it still lacks a key, the next pass finds it.
                Outcome::Refused(_)
                | Outcome::Conflict { .. }
                | Outcome::InDoubt
                | Outcome::Noop => {}
            }
        }
        lock(&self.pass).stamped += stamped;
        Ok(page.hits().len() as u64)
    }

    fn render(&self, hit: &Hit<'_>, out: &mut Vec<u8>) -> Result<(), Reason> {
        let (Some(source), Some(seq_no), Some(term), Some(index)) =
            (hit.source(), hit.seq_no, hit.primary_term, self.plan.target.index(&hit.index))
        else {
            return Err("the server gave no source or no sequence number for it".into());
        };
        let identity = self.identity.of(hit)?;
        self.check_room(source, &identity)?;
        let (verb, document) = match self.plan.method(index) {
            Method::Splice => {
                ("index", self.enricher.stamp_json_with_id(source.as_bytes(), &identity)?)
            }
            _ => ("update", self.update(source, &identity)?.to_string().into_bytes()),
        };
        let condition = format!(r#"{{"{verb}":{{"if_seq_no":{seq_no},"if_primary_term":{term}"#);
        out.extend_from_slice(condition.as_bytes());
        let names = [
            (",\"_index\":", Some(&*hit.index)),
            (",\"_id\":", Some(&*hit.id)),
            (",\"routing\":", hit.routing.as_deref()),
        ];
        for (name, value) in names {
            if let Some(value) = value {
                out.extend_from_slice(name.as_bytes());
                push_string(out, value);
            }
        }
        out.extend_from_slice(b"}}\n");
        push_on_one_line(out, &document);
        out.push(b'\n');
        Ok(())
    }

    /// A field that was never indexed can hold a value of the user's, which no search has seen.
    fn check_room(&self, source: &str, identity: &str) -> Result<(), Reason> {
        let scheme = self.enricher.scheme();
        let value_of =
            |field: &String| json::member(source.as_bytes(), 0, field).map(|range| &source[range]);
        // Both names start with the first, which can hide only behind an escape.
        if !source.contains(scheme.key_fields()[0].as_str()) && !source.contains('\\') {
            return Ok(());
        }
        // A key that was erased by a null in its first field may have left its second behind.
        if value_of(&scheme.key_fields()[0]) == Some("null") {
            return Ok(());
        }
        for (field, key) in scheme.key_fields().iter().zip(scheme.key(identity).values()) {
            if let Some(found) =
                value_of(field).filter(|&found| found != "null" && found != key.to_string())
            {
                return Err(format!(
                    "its field {} holds {}, which is not its key",
                    quoted(field),
                    quoted(found)
                )
                .into());
            }
        }
        Ok(())
    }

    fn update(&self, source: &str, identity: &str) -> Result<Value, Reason> {
        let scheme = self.enricher.scheme();
        let values = scheme.key(identity).values().to_vec();
        let key: Map<_, _> =
            scheme.key_fields().iter().cloned().zip(values.into_iter().map(Value::from)).collect();
        let (numbers, unkeepable) = numbers::to_restore(source);
        if let Some(unkeepable) = unkeepable.filter(|_| !self.backfill.allow_rewrite) {
            return Err(unkeepable.into());
        }
        Ok(if numbers.is_empty() {
            // The key may be in the source already, from before it was mapped.
            json!({"doc": key, "detect_noop": false})
        } else {
            json!({"script": {"source": RESTORE_NUMBERS, "params": {"key": key, "numbers": numbers}}})
        })
    }

    fn pass_over(&self, hit: &Hit<'_>, reason: String) {
        let mut pass = lock(&self.pass);
        pass.unstampable += 1;
        if pass.examples.len() < EXAMPLES {
            pass.examples.push(Unstampable {
                index: hit.index.to_string(),
                id: hit.id.to_string(),
                reason,
            });
        }
    }
}
