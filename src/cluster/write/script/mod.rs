//! The key in Painless, for the ingest pipeline and for `_update_by_query`.
//!
//! `key.painless` has the functions that both scripts share. Field names reach the scripts as
//! parameters, so their text never varies and the server compiles each once.

use serde_json::{Map, Value, json};

use crate::{
    Builtin, Scheme,
    cluster::{
        Client, Product, Refusal, Request, Result,
        index::{SchemeRecord, Target},
    },
    key::composite_identity,
};

const INGEST: &str = concat!(include_str!("key.painless"), include_str!("ingest.painless"));
const UPDATE: &str = concat!(include_str!("key.painless"), include_str!("update.painless"));

/// For a bulk `update`: adds `params.key`, and sets each of `params.numbers`, which is a path
/// followed by the text of a number.
pub(super) const RESTORE_NUMBERS: &str = include_str!("restore.painless");

/// Ids with characters of one to four bytes, and an integer that a double cannot hold.
const PROBES: [&str; 3] = ["order-1", "é€𝄞", "9007199254740993"];

/// A scheme that the server has shown it can compute.
pub(super) struct ServerScheme {
    id_fields: Vec<String>,
    key_fields: Vec<String>,
}

impl ServerScheme {
    /// As [`for_ingest`](Self::for_ingest), where the script is also to run in `_update_by_query`.
    ///
    /// Update scripts got `sha256()` later than ingest scripts, and no request runs one without a
    /// write. So here the server's version decides.
    pub fn for_updates(
        client: &Client,
        target: &Target,
        scheme: &Scheme,
        record: &SchemeRecord,
    ) -> Result<Self> {
        let server = client.server();
        if !server.is_at_least(Product::OpenSearch, 2, 19)
            && !server.is_at_least(Product::Elasticsearch, 8, 10)
        {
            let why = format!(
                "a task needs sha256() in update scripts, which is known from OpenSearch 2.19 and \
                 Elasticsearch 8.10 on, and this is {server}"
            );
            return Err(target.refuse(Refusal::ScriptFailed(why)));
        }
        Self::for_ingest(client, target, scheme, record)
    }

    /// Has the server stamp a few made-up documents, which stores nothing, and compares the keys.
    pub fn for_ingest(
        client: &Client,
        target: &Target,
        scheme: &Scheme,
        record: &SchemeRecord,
    ) -> Result<Self> {
        if record.hash != Builtin::Sha256.as_str() {
            return Err(target.refuse(Refusal::HashNotOnServer(record.hash.clone())));
        }
        let proven =
            Self { id_fields: record.id.clone(), key_fields: scheme.key_fields().to_vec() };
        let documents = PROBES.map(|id| {
            let value = id.parse::<i64>().map_or_else(|_| json!(id), Value::from);
            let fields = record.id.iter().filter(|&field| field != "_id");
            let source: Map<_, _> = fields.map(|field| (field.clone(), value.clone())).collect();
            json!({"_id": id, "_source": source})
        });
        let pipeline = json!({"processors": [{"script": proven.ingest_script(false)}]});
        let request = Request::post(&["_ingest", "pipeline", "_simulate"]);
        let reply =
            client.send(&request.json(&json!({"pipeline": pipeline, "docs": documents})))?;
        let results: Value = reply.json()?;
        for (at, id) in PROBES.into_iter().enumerate() {
            let key = scheme.key(&composite_identity(&vec![id; record.id.len()]));
            let result = &results["docs"][at];
            let mut fields = scheme.key_fields().iter().zip(key.values());
            if !fields.all(|(field, &value)| result["doc"]["_source"][field] == value) {
                let why = result["error"]["reason"].as_str().unwrap_or("they differ");
                return Err(target.refuse(Refusal::ScriptFailed(why.to_owned())));
            }
        }
        Ok(proven)
    }

    /// For a pipeline. With `assign`, a write that shows no `_id` is given one.
    pub fn ingest_script(&self, assign: bool) -> Value {
        let params = json!({"id": self.id_fields, "key": self.key_fields, "assign": assign});
        json!({"lang": "painless", "source": INGEST, "params": params})
    }

    /// A pipeline's condition that holds for a write which the script could not stamp.
    pub fn no_id_condition(&self) -> Value {
        if self.id_fields == ["_id"] {
            return json!("ctx._id == null");
        }
        json!({"source": "ctx[params.key] == null", "params": {"key": self.key_fields[0]}})
    }

    /// For `_update_by_query`.
    pub fn update_script(&self) -> Value {
        let params = json!({"id": self.id_fields, "key": self.key_fields});
        json!({"lang": "painless", "source": UPDATE, "params": params})
    }
}
