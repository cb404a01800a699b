//! What the reply to a bulk request says of each operation.

use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{ServerError, error::CLOSED};

/// Without `status`, successful items would vanish and positions would no longer match.
pub(super) const REPLY_FILTER: &str =
    "error,items.*.status,items.*.result,items.*.error,items.*.failure_store";

/// What became of an operation.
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

#[derive(Deserialize)]
pub(super) struct BulkReply {
    pub items: Vec<Item>,
}

/// The name of the action is ignored: an update that a pipeline failed has come back as `index`.
#[derive(Deserialize)]
pub(super) struct Item {
    #[serde(alias = "create", alias = "update", alias = "delete")]
    pub index: ItemResult,
}

#[derive(Deserialize)]
pub(super) struct ItemResult {
    pub status: u16,
    result: Option<Effect>,
    pub error: Option<Box<Value>>,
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

impl ItemResult {
    pub fn outcome_without_error(&self) -> Outcome {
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
pub(super) fn concerns_every_document(error: &ServerError) -> bool {
    let kinds = ["index_not_found_exception", CLOSED, "cluster_block_exception"];
    matches!(error.status, 401 | 403) || kinds.contains(&error.kind.as_str())
}

/// A document that a pipeline cannot parse fails every other that has a pipeline, with its error.
pub(super) fn may_be_another_documents(error: &ServerError) -> bool {
    let kinds = ["parse_exception", "x_content_parse_exception", "json_parse_exception"];
    kinds.contains(&error.kind.as_str())
}
