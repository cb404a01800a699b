//! What can go wrong with a comparison.

use std::io;

use crate::{export, spill::SpillError, text::counted};

/// The result of a comparison.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why two sides could not be compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A side could not be read whole.
    #[error("cannot read {side}")]
    Read {
        /// `A` or `B`.
        side: char,
        /// What went wrong.
        source: export::Error,
    },
    /// A temporary file failed.
    #[error(transparent)]
    Spill(#[from] SpillError),
    /// The bulk actions cannot be written.
    #[error(transparent)]
    Write(#[from] io::Error),
    /// Deletes were asked for, and this many records of A were set aside.
    #[error(
        "{} of A could not be read, and B's copies would be deleted as extra; correct them first",
        counted(*.0, "record")
    )]
    DeletesAfterRejects(u64),
}

impl Error {
    /// For a failure of the side with this number, where A is 0.
    pub(super) fn reading(side: usize) -> impl Fn(export::Error) -> Self {
        move |source| Self::Read { side: ['A', 'B'][side], source }
    }
}
