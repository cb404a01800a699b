//! Deciding whether a backfill is safe, and how to do it.

use std::fmt;

use serde_json::{Value, json};

use super::{Backfill, numbers};
use crate::{
    cluster::{
        Refusal, Request, Result,
        index::{Index, SchemeRecord, Target, check_id_fields, check_keys, stamped_query},
        search::{Page, Scroll},
        write::{install::users_final_pipeline, script::ServerScheme},
    },
    text::quoted,
};

/// How many documents are looked at for their size and their versions.
const SAMPLE: usize = 100;

/// How the documents of an index get their keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Each is indexed again with its key spliced in, and no other byte changed.
    Splice,
    /// Each gets a partial update, the only write that skips a final pipeline. The server prints
    /// the document anew, and a script puts back the numbers that this would change.
    Update,
    /// An `_update_by_query` task rewrites each on the cluster.
    Task,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Splice => "index each document again with its key, changing no other byte",
            Self::Update => "add each key by a partial update, which skips the final pipeline",
            Self::Task => "run a sliced _update_by_query task, which rewrites each source",
        })
    }
}

/// What a backfill would do.
#[non_exhaustive]
pub struct BackfillPlan {
    /// The documents without a key.
    pub unstamped: u64,
    /// The requests that map the key and record the scheme.
    pub mapping_requests: Vec<Request>,
    pub(super) target: Target,
    pub(super) record: SchemeRecord,
    /// Matches the unstamped documents of the target's indices.
    pub(super) query: Value,
    /// For a backfill on the cluster.
    pub(super) script: Option<ServerScheme>,
}

impl BackfillPlan {
    /// The scheme, as the flags that give it.
    pub fn scheme_flags(&self) -> String {
        self.record.to_flags()
    }

    /// Each index behind the name, and how it is stamped.
    pub fn indices(&self) -> impl Iterator<Item = (&str, Method)> {
        self.target.indices.iter().map(|index| (index.name.as_str(), self.method(index)))
    }

    pub(super) fn method(&self, index: &Index) -> Method {
        match (&self.script, index.final_pipeline()) {
            (Some(_), _) => Method::Task,
            (None, Some(_)) => Method::Update,
            (None, None) => Method::Splice,
        }
    }
}

impl fmt::Debug for BackfillPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BackfillPlan").field("unstamped", &self.unstamped).finish_non_exhaustive()
    }
}

impl Backfill<'_> {
    /// Counts what is left, and makes the checks that need only mappings and settings.
    pub(super) fn survey(&self) -> Result<BackfillPlan> {
        let (client, scheme) = (self.client, &self.scheme);
        let mut target = Target::get(client, self.index)?;
        if self.on_cluster && !self.allow_rewrite {
            let harm = "a task on the cluster rewrites each source, so that 1.10 becomes 1.1";
            return Err(target.refuse(Refusal::WouldRewrite(harm.into())));
        }
        let record = SchemeRecord::for_target(scheme, &target)?;
        target.forget_unused_records(client, &record)?;
        let mapping_requests = target.mapping_requests(scheme, &record)?;
        let script = self.on_cluster.then(|| ServerScheme::prove(client, &target, scheme, &record));
        let script = script.transpose()?;
        client.refresh(self.index)?;
        for index in &target.indices {
            // One that needs no write may be as it likes.
            if let Err(refusal) = self.check(index)
                && client.count(self.index, &self.unstamped_in([index]))? > 0
            {
                return Err(refusal);
            }
        }
        let unstamped = client.count(self.index, &self.unstamped())?;
        let query = self.unstamped_in(&target.indices);
        Ok(BackfillPlan { unstamped, mapping_requests, target, record, query, script })
    }

    fn check(&self, index: &Index) -> Result<()> {
        index.check_writable()?;
        index.check_mode_is_known()?;
        index.check_accepts_ids()?;
        index.check_off(&["index.append_only.enabled", "index.disable_sequence_numbers"])?;
        let refusal = if let Some(filter) = index.source_filter() {
            Refusal::SourceIncomplete(filter)
        } else if index.source_is_rebuilt() && !self.allow_rewrite {
            let harm =
                "its _source is rebuilt from indexed values, and would be indexed in that form";
            Refusal::WouldRewrite(harm.into())
        } else if self.on_cluster
            && let Some(pipeline) = users_final_pipeline(self.client, index)?
        {
            Refusal::WouldRerun(format!("its final pipeline {}", quoted(&pipeline)))
        } else {
            return Ok(());
        };
        Err(index.refuse(refusal))
    }

    /// The checks that read documents.
    pub(super) fn inspect_documents(&self, plan: &BackfillPlan) -> Result<()> {
        check_id_fields(self.client, &plan.target, &self.scheme, &plan.record)?;
        check_keys(self.client, &plan.target, &self.scheme, &plan.record)?;
        if plan.unstamped > 0 && !self.allow_version_bump {
            self.check_versions(plan)?;
        }
        let mut updated = plan
            .target
            .indices
            .iter()
            .filter(|index| plan.method(index) == Method::Update)
            .peekable();
        if plan.unstamped > 0 && !self.allow_rewrite && updated.peek().is_some() {
            self.check_numbers(plan, &self.unstamped_in(updated))?;
        }
        Ok(())
    }

    /// Every write takes a sequence number, so a version that is ahead of its own came from
    /// outside. That shows best in the oldest writes.
    fn check_versions(&self, plan: &BackfillPlan) -> Result<()> {
        let body = json!({
            "size": SAMPLE,
            "query": plan.query,
            "sort": ["_seq_no"],
            "_source": false,
            "version": true,
            "seq_no_primary_term": true,
        });
        self.client.search(self.index, &body, |page| {
            match page.hits().iter().find(|hit| {
                hit.seq_no.is_some_and(|seq_no| hit.version > Some(seq_no.saturating_add(1)))
            }) {
                Some(hit) => Err(plan.target.refuse(Refusal::ExternalVersions(hit.id.to_string()))),
                None => Ok(()),
            }
        })
    }

    fn check_numbers(&self, plan: &BackfillPlan, query: &Value) -> Result<()> {
        let mut scroll = self.scroll(plan, query)?;
        while let Some((reply, _)) = scroll.next()? {
            for hit in Page::of(&reply)?.hits() {
                if let Some(number) = numbers::to_restore(hit.source().unwrap_or("{}")).1 {
                    let harm = format!("in the document {}, {number}", quoted(&hit.id));
                    return Err(plan.target.refuse(Refusal::WouldRewrite(harm)));
                }
            }
        }
        Ok(())
    }

    /// Whole documents, with what is needed to write them back.
    pub(super) fn scroll(&self, plan: &BackfillPlan, query: &Value) -> Result<Scroll<'_>> {
        let body = json!({
            "size": self.page_size(plan)?,
            "query": query,
            "_source": self.client.whole_source(),
            "seq_no_primary_term": true,
        });
        Ok(Scroll::new(self.client, self.index, body))
    }

    /// As many documents as fit a batch, a second of the rate and every index's limit.
    pub(super) fn page_size(&self, plan: &BackfillPlan) -> Result<usize> {
        let rate = self.rate.map_or(usize::MAX, |rate| rate.get() as usize);
        let most = self.batching.documents.min(rate).min(plan.target.window());
        let body = json!({"size": most.min(SAMPLE / 5), "query": plan.query, "_source": self.client.whole_source()});
        let fitting = self.client.search(self.index, &body, |page| {
            let bytes: usize = page.hits().iter().map(|hit| hit.source().map_or(0, str::len)).sum();
            Ok(self.batching.bytes.saturating_mul(page.hits().len()).checked_div(bytes))
        })?;
        Ok(fitting.unwrap_or(most).min(most).max(1))
    }

    fn unstamped(&self) -> Value {
        json!({"bool": {"must_not": stamped_query(self.scheme.key_fields())}})
    }

    /// An index that appears behind the name later has not been checked, so it must not match.
    fn unstamped_in<'i>(&self, indices: impl IntoIterator<Item = &'i Index>) -> Value {
        let names: Vec<_> = indices.into_iter().map(|index| &index.name).collect();
        json!({"bool": {"filter": [self.unstamped(), {"terms": {"_index": names}}]}})
    }
}
