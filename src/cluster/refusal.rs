//! The reasons not to touch an index.

use crate::text::{listed, quoted};

/// Why an index was refused. Each is found before anything is written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// `_meta.tiebreak` records another scheme.
    #[error(
        "its keys are made with {recorded}, not {wanted}; leave the key flags out to use its scheme, or to change the id, give the new --id with a new --field"
    )]
    OtherScheme {
        /// The index's scheme, as flags.
        recorded: String,
        /// The scheme asked for.
        wanted: String,
    },
    /// No document has a key yet, but the installed pipeline would make them another way.
    #[error(
        "its pipeline makes keys with {0}; no document has one yet, so run tiebreak uninstall and then this again"
    )]
    InstalledOtherwise(String),
    /// The index has documents, and none was found with this id field.
    #[error(
        "found no document with the id field {}; {}; name the id with --id",
        quoted(field),
        listed("fields", present)
    )]
    NoIdField {
        /// The field.
        field: String,
        /// The first of the fields that one document has.
        present: Vec<String>,
    },
    /// `_meta.tiebreak` is damaged, or from a later release.
    #[error("this release cannot read its _meta.tiebreak ({0}); upgrade tiebreak, or mend it")]
    UnreadableScheme(String),
    /// The key's field is mapped in a way that cannot hold or sort a key.
    #[error("{} {fault}; choose another --field", quoted(field))]
    KeyField {
        /// The field.
        field: String,
        /// What is wrong with it.
        fault: String,
    },
    /// A field has another type than the one that a load was to give it.
    #[error(
        "{} is mapped as {found} already, and a type cannot change; load into a new index",
        quoted(field)
    )]
    OtherType {
        /// The field.
        field: String,
        /// The type that it has.
        found: String,
    },
    /// The server cannot map a field as a load was to, for this reason.
    #[error(
        "the server refuses --map ({0}); give a type such as keyword, text, long, double, date or boolean"
    )]
    BadType(String),
    /// The mapping indexes nothing.
    #[error("its mapping has enabled: false, so no field can be sorted on; use another index")]
    MappingDisabled,
    /// A sampled document has a key that the scheme does not give.
    #[error(
        "the document {} was stamped another way than {scheme}; give the flags that it was stamped with, or choose another --field",
        quoted(id)
    )]
    StampedOtherwise {
        /// Its `_id`.
        id: String,
        /// The scheme asked for, as flags.
        scheme: String,
    },
    /// A sampled document has an `_id` that `load` would not give it.
    #[error(
        "the document {} is not named after {fields}, so loading could add a second copy of it; load into a new index, or backfill this one",
        quoted(id)
    )]
    NamedOtherwise {
        /// Its `_id`.
        id: String,
        /// The id fields.
        fields: String,
    },
    /// A setting forbids the change.
    #[error("{0} forbids the change; lift it, or name only the indices that can be written")]
    Blocked(String),
    /// The name stands for indices that cannot be written as one.
    #[error("a pattern or a list cannot be loaded into; name one index, alias or data stream")]
    NotOneTarget,
    /// Part of each document is not stored, and a rewrite would lose it.
    #[error(
        "its mapping has {0}, so rewriting a document would lose what is not stored; load the original data into a new index"
    )]
    SourceIncomplete(&'static str),
    /// A backfill cannot keep every value as it is written.
    #[error("{0}; pass --allow-rewrite to accept that")]
    WouldRewrite(String),
    /// A backfill on the cluster would run the index's own final pipeline again.
    #[error(
        "--on-cluster would run its final pipeline {} on every document again; run backfill without it",
        quoted(.0)
    )]
    WouldRerunPipeline(String),
    /// The writers choose versions, and a backfill would use up the next.
    #[error(
        "the document {} has an external version, which a backfill raises by one, so a writer that sends that version next would be refused; pass --allow-version-bump if none will",
        quoted(.0)
    )]
    ExternalVersions(String),
    /// Painless has no such hash function.
    #[error(
        "the server can compute sha256 keys only, not {0}; use load, or backfill without --on-cluster"
    )]
    HashNotOnServer(String),
    /// The server's keys differ from this library's.
    #[error(
        "the server does not compute the right keys ({0}); use load, or backfill without --on-cluster"
    )]
    ScriptFailed(String),
    /// No node runs pipelines.
    #[error(
        "no node has the ingest role, so a pipeline would fail every write; give one that role, or have the writers stamp"
    )]
    NoIngestNode,
    /// The id is `_id`, and nothing says what happens to writes that show none.
    #[error(
        "a pipeline sees no _id in a write with a generated id, nor in a bulk upsert; say what happens to those with --without-id: assign (for generated ids, and never with upserts), skip (leave them to backfill) or reject"
    )]
    NoPolicy,
    /// The pipeline cannot give a document its id here.
    #[error("--without-id assign cannot work, because {0}; choose skip or reject")]
    CannotAssign(&'static str),
    /// The index template also shapes indices that were not named.
    #[error(
        "its index template {} also serves {}; name them all with a pattern, or pass --template shared to change it for all, or --template none to leave it",
        quoted(template),
        quoted(other)
    )]
    SharedTemplate {
        /// The template.
        template: String,
        /// One of the others.
        other: String,
    },
}

impl Refusal {
    /// For work that chooses each `_id`, or makes the key from it.
    pub(super) fn ids_are_derived() -> Self {
        Self::Blocked("index.mode time_series, in which the server makes every _id,".into())
    }
}
