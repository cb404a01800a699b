//! The reasons not to touch an index.

use crate::text::{listed, quoted};

/// Why an index was refused. Each is found before anything is written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// `_meta.tiebreak` records another scheme.
    #[error("its keys are made with {recorded}, not {wanted}")]
    OtherScheme {
        /// The index's scheme.
        recorded: String,
        /// The scheme asked for.
        wanted: String,
    },
    /// No document has a key yet, but the installed pipeline would make them another way.
    #[error("its pipeline makes keys with {0}, though no document has one yet")]
    InstalledOtherwise(String),
    /// The index has documents, and none was found with this id field.
    #[error("found no document with the id field {}; {}", quoted(field), listed("fields", present))]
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
    #[error("{} {fault}", quoted(field))]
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
        "the server refuses the field types ({0}); give a type such as keyword, text, long, double, date or boolean"
    )]
    BadType(String),
    /// It was to be created from several indices, which map this field in different ways.
    #[error(
        "the indices that it is to be made from map {} in different ways; create it first, or keep them apart by putting {{index}} in its name",
        quoted(.0)
    )]
    MappingsDiffer(String),
    /// The mapping indexes nothing.
    #[error("its mapping has enabled: false, so no field can be sorted on; use another index")]
    MappingDisabled,
    /// A sampled document has a key that the scheme does not give.
    #[error("the document {} was stamped another way than {scheme}", quoted(id))]
    StampedOtherwise {
        /// Its `_id`.
        id: String,
        /// The scheme asked for.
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
    /// The index has a mode whose effect on documents this release does not know.
    #[error(
        "it has index.mode {}, in which this release cannot tell whether a rewrite keeps every value; stamp the documents before they are written",
        quoted(.0)
    )]
    UnknownMode(String),
    /// The account may not see the whole of each document, so writing one back could lose fields.
    #[error(
        "the server refuses this account a partial update ({0}). It does so under field- or document-level security, where writing a document back would erase the hidden fields; use an account that may read and update whole documents"
    )]
    RestrictedAccount(String),
    /// The name stands for indices that cannot be written as one.
    #[error("a pattern or a list cannot be loaded into; name one index, alias or data stream")]
    NotOneTarget,
    /// Part of each document is not stored, and a rewrite would lose it.
    #[error(
        "its mapping has {0}, so rewriting a document would lose what is not stored; load the original data into a new index"
    )]
    SourceIncomplete(&'static str),
    /// It is the source of a copy, and part of each document is not stored.
    #[error(
        "its mapping has {0}, so a copy would lack what is not stored; load the original data, or export what is stored and load that"
    )]
    PartlyStored(&'static str),
    /// It is the target of a copy, and is or would be one of the source's indices.
    #[error("it is part of the source; copy into an index of another name, or backfill this one")]
    OwnSource,
    /// A backfill cannot keep every value as it is written.
    #[error("{0}")]
    WouldRewrite(String),
    /// A backfill on the cluster would run the index's own final pipeline, or its inference, again.
    #[error("a task on the cluster would run {0} on every document again")]
    WouldRerun(String),
    /// The writers choose versions, and a backfill would use up the next.
    #[error(
        "the document {} has an external version, which a backfill raises by one, so a writer that sends that version next would be refused",
        quoted(.0)
    )]
    ExternalVersions(String),
    /// Painless has no such hash function.
    #[error("the server can compute sha256 keys only, not {0}")]
    HashNotOnServer(String),
    /// The server's keys differ from this library's.
    #[error("the server does not compute the right keys ({0})")]
    ScriptFailed(String),
    /// No node runs pipelines.
    #[error(
        "no node has the ingest role, so a pipeline would fail every write; give one that role, or have the writers stamp"
    )]
    NoIngestNode,
    /// The id is `_id`, and nothing says what happens to writes that show none.
    #[error(
        "a pipeline sees no _id in a write with a generated id, nor in a bulk upsert, and nothing says what happens to those"
    )]
    NoPolicy,
    /// The pipeline cannot give a document its id here.
    #[error("the pipeline cannot assign ids, because {0}")]
    CannotAssign(&'static str),
    /// The index template also shapes indices that were not named.
    #[error("its index template {} also serves {}", quoted(template), quoted(other))]
    SharedTemplate {
        /// The template.
        template: String,
        /// One of the others.
        other: String,
    },
    /// The index template belongs to the server or to Fleet, whose upgrades replace it.
    #[error(
        "its index template {} is managed, so an upgrade would undo the change and later indices would get no keys",
        quoted(template)
    )]
    ManagedTemplate {
        /// The template.
        template: String,
        /// The component that it keeps for changes by users, such as `logs@custom`.
        custom: Option<String>,
    },
}
