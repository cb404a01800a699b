//! The checks that refuse an index before anything is written to it.

use serde_json::json;

use super::{
    Backfill, BackfillPlan, numbers,
    pages::{Ending, Pages},
    plan::{Method, Selection, in_indices},
    rewrite::bulk_request,
    wrong_keys::has_wrong_key,
};
use crate::{
    cluster::{
        Error, Refusal, Reply, Result,
        index::{
            HitIdentity, Index, SchemeRecord, Target, check_id_fields, check_keys, sample_keys,
        },
        write::{
            bulk::{Operation, Outcome, Sender},
            install::users_final_pipeline,
        },
    },
    text::quoted,
};

/// How many of the oldest writes are looked at for external versions.
const VERSION_SAMPLE: usize = 100;

impl Backfill<'_> {
    /// Refuses an index whose mapping or settings make a write unsafe or impossible.
    pub(super) fn check_index(&self, index: &Index) -> Result<()> {
        index.check_writable()?;
        index.check_mode_is_known()?;
        index.check_accepts_ids()?;
        index.check_off(&["index.append_only.enabled", "index.disable_sequence_numbers"])?;
        if let Some(filter) = index.source_filter() {
            return Err(index.refuse(Refusal::SourceIncomplete(filter)));
        }
        if index.source_is_rebuilt() && !self.allow_rewrite {
            let harm =
                "its _source is rebuilt from indexed values, and would be indexed in that form";
            return Err(index.refuse(Refusal::WouldRewrite(harm.into())));
        }
        if !self.on_cluster {
            return Ok(());
        }
        if let Some(pipeline) = users_final_pipeline(self.client, index)? {
            let work = format!("its final pipeline {}", quoted(&pipeline));
            return Err(index.refuse(Refusal::WouldRerun(work)));
        }
        if index.has_field_of_type("semantic_text") {
            let work = "the inference of its semantic_text fields".to_owned();
            return Err(index.refuse(Refusal::WouldRerun(work)));
        }
        Ok(())
    }

    /// Refuses a scheme that does not fit the documents.
    pub(super) fn check_scheme(&self, target: &Target, record: &SchemeRecord) -> Result<()> {
        let (client, scheme) = (self.client, &self.scheme);
        check_id_fields(client, target, scheme, record)?;
        if !self.repair {
            return check_keys(client, target, scheme, record);
        }
        // A repair overwrites whatever the key's fields hold. So the index must record the scheme,
        // or hold a key that it gives. Otherwise the values may be the user's own data.
        let has_key = json!({"exists": {"field": scheme.key_fields()[0]}});
        for index in &target.indices {
            if let Some(filter) = index.source_filter() {
                return Err(index.refuse(Refusal::SourceIncomplete(filter)));
            }
            if index.record()?.as_ref() == Some(record) {
                continue;
            }
            let (indices, query) =
                (std::slice::from_ref(index), in_indices(&has_key, [&index.name]));
            let sample = sample_keys(client, self.index, indices, scheme, record, &query)?;
            if let Some(id) = sample.wrong.into_iter().next()
                && sample.right == 0
            {
                let scheme = record.to_string();
                return Err(index.refuse(Refusal::StampedOtherwise { id, scheme }));
            }
        }
        Ok(())
    }

    /// Refuses a plan whose writes would change more than the key.
    pub(super) fn check_writes(&self, plan: &BackfillPlan) -> Result<()> {
        for selection in plan.to_stamp.iter().chain(&plan.to_repair) {
            if !self.allow_version_bump {
                self.check_versions(plan, selection)?;
            }
            if !self.allow_rewrite {
                self.check_numbers(plan, selection)?;
            }
        }
        if plan.remaining() > 0 {
            self.check_account(plan)?;
        }
        Ok(())
    }

    /// Every write takes a sequence number, so a version that is ahead of its own came from
    /// outside. That shows best in the oldest writes.
    fn check_versions(&self, plan: &BackfillPlan, selection: &Selection) -> Result<()> {
        let body = json!({
            "size": VERSION_SAMPLE.min(plan.target.window()),
            "query": selection.query,
            "sort": ["_seq_no"],
            "_source": false,
            "version": true,
            "seq_no_primary_term": true,
        });
        self.client.search(self.index, &body, |page| {
            for hit in page.hits() {
                if let (Some(version), Some(seq_no)) =
                    (hit.number("_version"), hit.number("_seq_no"))
                    && version > seq_no.saturating_add(1)
                {
                    return Err(plan.target.refuse(Refusal::ExternalVersions(hit.id.to_string())));
                }
            }
            Ok(())
        })
    }

    /// Reads every document that is to get a partial update, for a number that it would change.
    fn check_numbers(&self, plan: &BackfillPlan, selection: &Selection) -> Result<()> {
        let updated = plan.methods.iter().filter(|(_, method)| **method != Method::Splice);
        let updated: Vec<_> = updated.map(|(name, _)| name).collect();
        if updated.is_empty() {
            return Ok(());
        }
        let identity = HitIdentity::new(&self.scheme, &plan.record.id)?;
        let check_page = |reply: Reply, _| {
            for hit in reply.search()?.hits() {
                if selection.is_repair && !has_wrong_key(&self.scheme, &identity, hit) {
                    continue;
                }
                let has_script = plan.methods.get(&*hit.index) == Some(&Method::Update);
                let changes = numbers::changes(hit.source().unwrap_or("{}"), has_script);
                if let Some(number) = changes.unkeepable {
                    let harm = format!("in the document {}, {number}", quoted(&hit.id));
                    return Err(plan.target.refuse(Refusal::WouldRewrite(harm)));
                }
            }
            Ok(())
        };
        let query = in_indices(&selection.query, updated);
        let mut pages = Pages::new(self, plan, &query)?;
        while pages.read(check_page)? == Ending::Resized {}
        Ok(())
    }

    /// Refuses an account that may see only part of each document.
    ///
    /// Under field-level security the servers let an account index a document, which would erase
    /// the fields that were hidden from it. They do refuse it every partial update. So this updates
    /// a document that does not exist, which writes nothing, and expects to hear that it is missing.
    fn check_account(&self, plan: &BackfillPlan) -> Result<()> {
        let sender = Sender::new(self.client, bulk_request());
        let absent_id = format!("tiebreak-probe-{:032x}", fastrand::u128(..));
        let indices = plan.target.indices.iter();
        for index in indices.filter(|index| plan.methods.contains_key(&index.name)) {
            let mut action = json!({"_index": index.name, "_id": absent_id});
            if index.mappings.routing.required {
                action["routing"] = json!(absent_id);
            }
            let text = format!("{}\n{}\n", json!({"update": action}), json!({"doc": {}}));
            let operation = Operation { text: text.as_bytes(), repeatable: true };
            let answer = match sender.send(&[operation]).map(|mut outcomes| outcomes.pop()) {
                Ok(Some(Outcome::Refused(error))) if error.kind == "document_missing_exception" => {
                    continue;
                }
                Ok(Some(Outcome::Refused(error))) => error.to_string(),
                Ok(_) => "it did not say that an absent document is missing".to_owned(),
                Err(Error::Server { error, .. }) if error.kind == "security_exception" => {
                    error.to_string()
                }
                Err(error) => return Err(error),
            };
            return Err(index.refuse(Refusal::RestrictedAccount(answer)));
        }
        Ok(())
    }
}
