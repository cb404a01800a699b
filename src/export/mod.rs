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

mod checkpoint;
mod files;
pub(crate) mod lanes;
mod lines;
mod output;
pub(crate) mod walks;

use std::{
    io::{self, Write},
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use serde::Serialize;

pub(crate) use lines::Chunk;
pub use lines::Lines;
pub(crate) use output::Output;

use crate::{
    paging,
    paging::{Cursor, Direction, Source},
    text::{counted, grouped, quoted},
};

/// The result of an export.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an export failed. A [file](Destination::File) is then as it was before.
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
    /// The server keeps no source for the document with this id.
    #[error("the document {} has no stored _source, so it cannot be exported", quoted(.0))]
    NoSource(String),
    /// Another process holds this file of a resumable export.
    #[error("another export is writing {}; stop it, or choose another name", .0.display())]
    Busy(PathBuf),
    /// The source does not allow what was asked for.
    #[error("{0}")]
    Unsupported(String),
}

/// Where the lines go.
pub enum Destination<'a> {
    /// A stream. After an error it holds part of the export.
    Writer(&'a mut (dyn Write + Send)),
    /// An [`OutputFile`](crate::OutputFile): whole or absent, and compressed as its name says.
    File(&'a Path),
    /// As `File`, and an export that stops is continued by the next. Meanwhile the lines are in
    /// `NAME.partial`, and the place is in `NAME.checkpoint`.
    Resumable(&'a Path),
}

/// Something that happened, for [`Export::on_event`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The documents are counted, and the reading starts.
    Started {
        /// The way of reading, as in [`Exported::strategy`].
        strategy: &'static str,
        /// How many documents there are.
        counted: u64,
        /// How many of them an earlier run wrote.
        resumed: u64,
    },
    /// Something that the user should know, such as why an export starts again.
    Note(&'a str),
    /// This many more documents were written.
    Written(u64),
}

/// A finished export.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The lines in the output.
    pub documents: u64,
    /// The count at the start. It differs only if documents changed, and there was no snapshot.
    pub counted: u64,
    /// How many of the lines an earlier run wrote.
    pub resumed: u64,
    /// The bad records of files that were [set aside](crate::Inputs::rejects).
    pub rejected: u64,
    /// `pit`, `scroll` or `keys` for an index, and otherwise `walk` or `file`.
    pub strategy: &'static str,
    /// Whether a sorted export without a snapshot saw writes that can have changed sort values. A
    /// document that moved may be missing, or there twice, even if the counts agree.
    pub unsettled: bool,
}

impl Exported {
    pub(crate) fn new(strategy: &'static str, documents: u64, counted: u64) -> Self {
        Self { documents, counted, resumed: 0, rejected: 0, strategy, unsettled: false }
    }

    /// Whether a record was rejected, or the export is [unsettled](Self::unsettled).
    pub fn has_findings(&self) -> bool {
        self.rejected > 0 || self.unsettled
    }
}

/// How to export. For an index, pass it to `cluster::IndexExport`, which is faster than a
/// [walk](Self::walk).
#[must_use]
pub struct Export<'a> {
    pub(crate) lines: Lines,
    pub(crate) batch_size: Option<usize>,
    pub(crate) workers: usize,
    observer: Box<dyn Fn(Event<'_>) + Send + Sync + 'a>,
}

impl Default for Export<'_> {
    fn default() -> Self {
        Self { lines: Lines::default(), batch_size: None, workers: 4, observer: Box::new(|_| {}) }
    }
}

impl<'a> Export<'a> {
    /// Sets what each line holds.
    pub fn lines(mut self, lines: Lines) -> Self {
        self.lines = lines;
        self
    }

    /// Fixes the documents in a request. By default there are as many as make about 4 MB.
    pub fn batch_size(mut self, documents: impl Into<Option<usize>>) -> Self {
        self.batch_size = documents.into().map(|documents| documents.max(1));
        self
    }

    /// Limits the requests in flight. The default is 4.
    pub fn workers(mut self, workers: usize) -> Self {
        self.workers = workers.max(1);
        self
    }

    /// Calls `observer`, from any thread, as things happen.
    pub fn on_event(mut self, observer: impl Fn(Event<'_>) + Send + Sync + 'a) -> Self {
        self.observer = Box::new(observer);
        self
    }

    /// Exports any source, in its order. Resuming needs cursors that do not expire.
    ///
    /// It fails if fewer documents come than the source counts both before and after.
    pub fn walk<S: Source + Sync>(&self, source: &S, to: Destination<'_>) -> Result<Exported> {
        let walks = walks::Walks {
            strategy: "walk",
            starts: vec![(source, Cursor::start(source.binding(), Direction::Forward))],
            origins: Vec::new(),
            count: &|| Ok(source.count(&[])?),
            writes: &|| Ok(None),
            order_can_change: source.order_can_change(),
            revision: &|| Ok(source.revision()?),
        };
        walks.run(self, to)
    }

    pub(crate) fn tell(&self, event: Event<'_>) {
        (self.observer)(event);
    }
}

/// Fails unless the counts allow the number written.
pub(crate) fn reconcile(written: u64, allowed: RangeInclusive<u64>) -> Result<()> {
    match written.min(*allowed.end()).max(*allowed.start()) {
        nearest if nearest == written => Ok(()),
        counted_documents => Err(Error::Mismatch { written, counted_documents }),
    }
}
