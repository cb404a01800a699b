//! What can go wrong with an export.

use std::{io, path::PathBuf};

use crate::{
    paging,
    spill::SpillError,
    text::{counted, grouped, quoted},
};

/// The result of an export.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an export failed. A [file](super::Destination::File) is then as it was before.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The source failed.
    #[error(transparent)]
    Paging(#[from] paging::Error),
    /// The output or its checkpoint cannot be written.
    #[error(transparent)]
    Write(#[from] io::Error),
    /// Fewer or more documents came than were counted.
    #[error(
        "{} came, but {} counted, so the export is not exact; run it again",
        counted(*written, "document"),
        match *counted_documents { 1 => "1 was".to_owned(), count => format!("{} were", grouped(count)) }
    )]
    Mismatch {
        /// The documents that came.
        written: u64,
        /// The nearest number that the counts allow.
        counted_documents: u64,
    },
    /// The index or collection with this name is no longer the one that the export started on.
    #[error("{} was replaced or restored during the export; run it again", quoted(.0))]
    Replaced(String),
    /// The server keeps no source for the document with this id.
    #[error("the document {} has no stored _source, so it cannot be exported", quoted(.0))]
    NoSource(String),
    /// Another process holds this working file or state file.
    #[error("another export is writing {}; stop it, or choose another name", .0.display())]
    Busy(PathBuf),
    /// The export goes by the key, for the reason given, and a match has none.
    #[error("{0}, and not every match has a key")]
    Unstamped(&'static str),
    /// The strategy works only with a [resumable](super::Destination::Resumable) destination.
    #[error("reading by sequence numbers needs an output that can be resumed")]
    NotResumable,
    /// An export of changes cannot go on from its state file. The file is left as it is.
    #[error("cannot go on from {}: {reason}", path.display())]
    State {
        /// The state file.
        path: PathBuf,
        /// What is wrong with it, or what has happened to the index.
        reason: String,
    },
    /// The state file of an export of changes cannot be read or written.
    #[error("cannot use {} as the state file: {cause}", path.display())]
    StateFile {
        /// The state file.
        path: PathBuf,
        /// The failure.
        cause: io::Error,
    },
    /// The source does not allow what was asked for.
    #[error("{0}")]
    Unsupported(String),
}

impl From<SpillError> for Error {
    fn from(error: SpillError) -> Self {
        Self::Paging(error.into())
    }
}
