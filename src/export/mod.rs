//! Writing out every document of a source, once, with a count to prove it.
//!
//! ```
//! use tiebreak::export::{Destination, Export};
//! use tiebreak::{Input, paging::FileView};
//!
//! let input = Input::reader("orders", &br#"{"id":1,"total":9} {"id":2,"total":5.0}"#[..]);
//! let view = FileView::new("orders", "total".parse()?);
//! let mut lines = Vec::new();
//! let exported = Export::default().files(&view, input, Destination::Writer(&mut lines))?;
//! assert_eq!(exported.documents, 2);
//! assert!(lines.starts_with(br#"{"_id":"2","_source":{"id":2,"total":5.0}}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Export`] holds the options. Every export goes through one driver, which opens the
//! [`Destination`], has a reader write the documents, has it check their number, and only then
//! commits the output. Files, indices and collections each bring their own readers.

mod checkpoint;
mod counts;
mod driver;
mod error;
mod fields;
mod files;
mod lines;
mod options;
mod output;
mod partial;
mod partitions;
mod repeats;
mod table;
mod walk;

pub use crate::output::AppendedFile;
pub use error::{Error, Result};
pub use lines::Lines;
pub use options::{Destination, Event, Export, Exported};
pub use table::Table;

/// What a reader in another folder is made from.
#[cfg(any(feature = "cluster", feature = "mongodb"))]
pub(crate) mod reader {
    #[cfg(feature = "mongodb")]
    pub(crate) use super::walk::WalkReader;
    #[cfg(feature = "cluster")]
    pub(crate) use super::{
        checkpoint::{Job, NoProgress, Progress, checksum},
        counts::{Counts, check_count},
        lines::Line,
        partial::has_checkpoint_of,
        partitions::Partition,
        walk::{SourceState, WalkPartition},
    };
    pub(crate) use super::{
        driver::{Findings, Reader, Start},
        lines::Chunk,
        output::Output,
        partitions::FIRST_BATCH,
        walk::WalkProgress,
    };
}
