//! What a load did, or why it stopped.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    analyser::{SpillError, Uniqueness},
    cluster::Error,
    diff, export,
    input::InputError,
};

/// What a load did. Except in a dry run, `read` is `indexed` plus `rejected`.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Loaded {
    /// The records in the inputs.
    pub read: u64,
    /// Those that the server has confirmed, a bulk file's updates and deletes among them.
    pub indexed: u64,
    /// Those of them that could only be created, and that the index had already.
    pub already_there: u64,
    /// Those of them that took the place of an earlier record with their id. It takes the check to
    /// know of any.
    pub replaced: u64,
    /// Those that were set aside.
    pub rejected: u64,
    /// Whether nothing was written. `created` and `mapping` then say what a load would do.
    pub dry_run: bool,
    /// Whether the load created the index.
    pub created: bool,
    /// The settings in its [definitions](super::Load::definitions) that the new index did not get:
    /// those that belong to the old cluster, and those that this server does not know.
    pub left_out_settings: Vec<String>,
    /// The mapping of each field that the load added to the index.
    pub mapping: BTreeMap<String, Value>,
    /// Those of these fields whose type was chosen by the cells of a table's column.
    pub inferred_columns: Vec<String>,
    /// The columns of tables that neither the index nor the load gave a type. Their cells are sent
    /// as strings, and the server maps them by its own rules.
    pub unmapped_columns: Vec<String>,
    /// What the check found, if there was one.
    pub uniqueness: Option<Uniqueness>,
    /// For a [copy](super::IndexCopy), how the target compared with the source at the end.
    pub verified: Option<Verified>,
}

/// How a copy compares with its source.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// Whether whole documents were compared, and not only ids.
    pub by_documents: bool,
    /// How many of the source's documents the target has.
    pub same: u64,
    /// How many it lacks.
    pub missing: u64,
    /// How many it has with other values.
    pub different: u64,
    /// How many documents only the target has. That is no finding, since a load deletes nothing.
    pub extra: u64,
    /// The first few that are missing or different.
    pub examples: Vec<diff::Example>,
}

impl Verified {
    /// Whether the target has all that the source has.
    pub fn holds(&self) -> bool {
        self.missing == 0 && self.different == 0
    }
}

impl Loaded {
    /// Whether a record was rejected, an id repeats, two ids share a key, or a copy is not whole.
    pub fn has_findings(&self) -> bool {
        self.rejected > 0
            || self.uniqueness.as_ref().is_some_and(|found| !found.holds())
            || self.verified.as_ref().is_some_and(|verified| !verified.holds())
    }
}

/// What a load into several indices did.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
#[must_use]
pub struct LoadedByIndex {
    /// By the name of the index that was loaded into.
    pub indices: BTreeMap<String, Loaded>,
    /// The records that were set aside before their index was known.
    pub rejected: u64,
}

impl LoadedByIndex {
    /// Whether a record was rejected, or one of the loads has findings.
    pub fn has_findings(&self) -> bool {
        self.rejected > 0 || self.indices.values().any(Loaded::has_findings)
    }
}

/// Why a load stopped. What it had sent by then stays in the index.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The cluster could not be used.
    #[error(transparent)]
    Cluster(#[from] Error),
    /// An input could not be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The source of a copy could not be read whole.
    #[error("the copy is not complete, because its source failed")]
    Source(#[source] export::Error),
    /// A copy was written, but could not be compared with its source.
    #[error("the documents were sent, but the source (A) and the copy (B) could not be compared")]
    Verify(#[from] diff::Error),
    /// A temporary file of the check failed.
    #[error(transparent)]
    Spill(#[from] SpillError),
    /// Every record so far was bad, and the index was not touched.
    #[error("no record could be read, so nothing was loaded")]
    NoGoodRecord,
    /// The counts do not add up, which is a fault in this library.
    #[error("{read} records were read but {settled} accounted for; please report this as a bug")]
    Unaccounted {
        /// The records read.
        read: u64,
        /// Those indexed or rejected.
        settled: u64,
    },
}
