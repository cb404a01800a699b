//! Why stamping failed.

use std::io;

use crate::{
    analyser::SpillError,
    input::{InputError, RecordError},
};

/// Why a `Serialize` value could not be stamped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SerializeError {
    /// It has no JSON form.
    #[error("cannot serialise the document: {0}")]
    Json(#[from] serde_json::Error),
    /// Its JSON form cannot be stamped.
    #[error(transparent)]
    Record(#[from] RecordError),
}

/// Why a run stopped. What it had written by then is incomplete.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StampError {
    /// An input could not be read, or has a bad record.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The inputs are not of one form, so no one output can hold them.
    #[error("{input} cannot share an output with {first}: it {difference}; stamp them separately")]
    InputsDiffer {
        /// The first input.
        first: String,
        /// The one that differs.
        input: String,
        /// How it does.
        difference: String,
    },
    /// The writer failed.
    #[error("cannot write the output: {0}")]
    Write(io::Error),
    /// A temporary file of the check failed.
    #[error(transparent)]
    Spill(#[from] SpillError),
}
