//! What there is to write, and how each index is written.

use std::{collections::BTreeMap, fmt};

use serde_json::{Value, json};

use super::{Backfill, Observer};
use crate::cluster::{
    Refusal, Request, Result,
    index::{Index, IndexUuids, SchemeRecord, Target, stamped_query},
    write::script::ServerScheme,
};

/// How the client writes a key into the documents of an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// Each is indexed again with its key spliced in, and no other byte changed.
    Splice,
    /// Each gets a partial update, the only write that skips a final pipeline. The server
    /// serialises the document again, and a script puts back the numbers that this would change.
    Update,
    /// As `Update`, but with no script. In an index with a `semantic_text` field, indexing again
    /// would run its inference again, and the server refuses a script.
    UpdateWithoutScript,
}

impl Method {
    fn of(index: &Index) -> Self {
        if index.has_field_of_type("semantic_text") {
            Self::UpdateWithoutScript
        } else if index.final_pipeline().is_some() {
            Self::Update
        } else {
            Self::Splice
        }
    }
}

/// Documents that a pass is to write.
pub(super) struct Selection {
    pub query: Value,
    /// Whether they have keys. Only those among them whose keys are wrong are then written.
    pub is_repair: bool,
}

/// What a backfill would do.
#[non_exhaustive]
pub struct BackfillPlan {
    /// The documents without a key.
    pub unstamped: u64,
    /// The documents with a wrong key. Only a repair counts them.
    pub wrong_keys: Option<u64>,
    /// The requests that map the key and record the scheme.
    pub mapping_requests: Vec<Request>,
    pub(super) target: Target,
    pub(super) uuids: IndexUuids,
    pub(super) record: SchemeRecord,
    /// The indices that have passed the checks, by name. No other is written.
    pub(super) methods: BTreeMap<String, Method>,
    pub(super) to_stamp: Option<Selection>,
    pub(super) to_repair: Option<Selection>,
    /// For a backfill on the cluster.
    pub(super) script: Option<ServerScheme>,
}

impl BackfillPlan {
    /// The scheme, as the flags that give it.
    pub fn scheme_flags(&self) -> String {
        self.record.to_flags()
    }

    /// Each index that can be written, and in words how its documents get their keys.
    pub fn indices(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.methods.iter().map(|(name, method)| {
            let words = match method {
                _ if self.script.is_some() => {
                    "run a sliced _update_by_query task, which rewrites each source"
                }
                Method::Splice => "index each document again with its key, changing no other byte",
                Method::Update => {
                    "add each key by a partial update, which skips the final pipeline"
                }
                Method::UpdateWithoutScript => {
                    "add each key by a partial update, which keeps the embeddings"
                }
            };
            (name.as_str(), words)
        })
    }

    pub(super) fn remaining(&self) -> u64 {
        self.unstamped + self.wrong_keys.unwrap_or(0)
    }
}

impl fmt::Debug for BackfillPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("BackfillPlan");
        fields.field("unstamped", &self.unstamped).field("wrong_keys", &self.wrong_keys);
        fields.finish_non_exhaustive()
    }
}

impl Backfill<'_> {
    /// Makes the checks, and counts what is left. After the first plan of a run, the checks that
    /// read documents are repeated only if an index has been added.
    pub(super) fn make_plan(
        &self,
        previous: Option<&BackfillPlan>,
        observer: &Observer<'_>,
    ) -> Result<BackfillPlan> {
        let (client, scheme) = (self.client, &self.scheme);
        let mut target = Target::get(client, self.index)?;
        let has_new_indices = match previous {
            Some(previous) => !previous.uuids.compare(&target)?.is_empty(),
            None => true,
        };
        if self.on_cluster && !self.allow_rewrite {
            let harm = "a task on the cluster rewrites each source, so that 1.10 becomes 1.1";
            return Err(target.refuse(Refusal::WouldRewrite(harm.into())));
        }
        let record = SchemeRecord::for_target(scheme, &target)?;
        target.forget_unused_records(client, &record)?;
        let mapping_requests = target.mapping_requests(scheme, &record)?;
        let script = if self.on_cluster {
            Some(ServerScheme::for_updates(client, &target, scheme, &record)?)
        } else {
            None
        };
        client.refresh(self.index)?;

        let lacks_key = json!({"bool": {"must_not": stamped_query(scheme.key_fields())}});
        let (mut methods, mut refusals) = (BTreeMap::new(), BTreeMap::new());
        for index in &target.indices {
            let Err(refusal) = self.check_index(index) else {
                methods.insert(index.name.clone(), Method::of(index));
                continue;
            };
            // An index that needs no write may be read-only, as an old backing index often is.
            if client.count(self.index, &in_indices(&lacks_key, [&index.name]))? > 0 {
                return Err(refusal);
            }
            refusals.insert(&index.name, refusal);
        }
        if has_new_indices {
            self.check_scheme(&target, &record)?;
        }

        let (mut wrong_keys, mut to_repair) = (None, None);
        if self.repair {
            let wrong = self.find_wrong_keys(&target, &record, observer)?;
            if let Some(refusal) = wrong.indices.iter().find_map(|name| refusals.remove(name)) {
                return Err(refusal);
            }
            wrong_keys = Some(wrong.count);
            if wrong.count > 0 {
                let query = in_indices(&wrong.query(scheme), &wrong.indices);
                to_repair = Some(Selection { query, is_repair: true });
            }
        }
        let unstamped = client.count(self.index, &lacks_key)?;
        let query = in_indices(&lacks_key, methods.keys());
        let plan = BackfillPlan {
            unstamped,
            wrong_keys,
            mapping_requests,
            uuids: IndexUuids::of(&target),
            target,
            record,
            methods,
            to_stamp: (unstamped > 0).then_some(Selection { query, is_repair: false }),
            to_repair,
            script,
        };
        if has_new_indices {
            self.check_writes(&plan)?;
        }
        Ok(plan)
    }
}

/// Limits a query to these indices. One that joins the name later has not been checked.
pub(super) fn in_indices<'a>(query: &Value, names: impl IntoIterator<Item = &'a String>) -> Value {
    let names: Vec<_> = names.into_iter().collect();
    json!({"bool": {"filter": [query, {"terms": {"_index": names}}]}})
}
