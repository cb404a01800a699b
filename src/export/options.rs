//! What a caller gives to an export, and gets from it.

use std::{
    fmt,
    io::Write,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{checkpoint::Job, lines::Lines, table::Table};

/// Where the lines go.
pub enum Destination<'a> {
    /// A stream. After an error it holds part of the export.
    Writer(&'a mut (dyn Write + Send)),
    /// An [`OutputFile`](crate::OutputFile): whole or absent, and compressed as its name says.
    File(&'a Path),
    /// As `File`, and an export that stops is continued by the next. Meanwhile it keeps the
    /// [working files](Self::working_files) beside it.
    Resumable(&'a Path),
}

impl Destination<'_> {
    /// The files that a resumable export to `path` may write besides that one: its lines so far,
    /// digests of their ids, and its checkpoint.
    pub fn working_files(path: &Path) -> [PathBuf; 3] {
        ["partial", "partial-ids", "checkpoint"].map(|name| path.with_added_extension(name))
    }
}

impl fmt::Debug for Destination<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Writer(_) => f.debug_tuple("Writer").finish_non_exhaustive(),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
            Self::Resumable(path) => f.debug_tuple("Resumable").field(path).finish(),
        }
    }
}

/// Something that happened, for [`Export::on_event`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The documents are counted, and the reading starts. Files are not counted beforehand.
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
    /// How many lines an earlier run wrote.
    pub resumed: u64,
    /// The bad records of files that were [set aside](crate::Inputs::rejects).
    pub rejected: u64,
    /// `pit`, `scroll`, `seq` or `keys` for an index, and otherwise `walk` or `file`.
    pub strategy: &'static str,
    /// Whether an export without a snapshot saw changes that can have put a document on the other
    /// side of its cursor. Such a document is missing, or there twice, even if the counts agree.
    pub unsettled: bool,
    /// Whether it stopped at its [limit](Export::limit), and so was not checked against a count.
    pub limited: bool,
}

impl Exported {
    /// Whether a record was rejected, or the export is [unsettled](Self::unsettled).
    pub fn has_findings(&self) -> bool {
        self.rejected > 0 || self.unsettled
    }
}

/// How to export. For an index, pass it to `cluster::IndexExport`, and for a collection call its
/// `collection` method. Both are faster than a [walk](Self::walk).
#[must_use]
pub struct Export<'a> {
    pub(crate) lines: Lines,
    pub(crate) batch_size: Option<usize>,
    pub(crate) workers: usize,
    pub(super) fields: Vec<String>,
    pub(crate) limit: Option<u64>,
    pub(super) table: Option<Table>,
    observer: Box<dyn Fn(Event<'_>) + Send + Sync + 'a>,
}

impl Default for Export<'_> {
    fn default() -> Self {
        Self {
            lines: Lines::default(),
            batch_size: None,
            workers: 4,
            fields: Vec::new(),
            limit: None,
            table: None,
            observer: Box::new(|_| {}),
        }
    }
}

impl<'a> Export<'a> {
    /// Sets what each line holds.
    pub fn lines(mut self, lines: Lines) -> Self {
        self.lines = lines;
        self
    }

    /// Keeps only these fields of each document. `a.b` is found in objects, in arrays of objects,
    /// and as a name with a dot.
    pub fn fields<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.fields = fields.into_iter().map(Into::into).collect();
        self
    }

    /// Stops after this many documents: the first in the sort, or any if there is none. Such an
    /// export cannot be resumed.
    pub fn limit(mut self, documents: impl Into<Option<u64>>) -> Self {
        self.limit = documents.into();
        self
    }

    /// Writes a table for a spreadsheet, with a column for each field. Its rows wait in a temporary
    /// file until all are read, and it cannot be resumed.
    pub fn table(mut self, table: impl Into<Option<Table>>) -> Self {
        self.table = table.into();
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

    /// A reader's job, with the choice of fields.
    pub(crate) fn whole_job(&self, job: Job) -> Job {
        if self.fields.is_empty() { job } else { job.with(&self.fields) }
    }

    pub(crate) fn notify(&self, event: Event<'_>) {
        (self.observer)(event);
    }
}

impl fmt::Debug for Export<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Export")
            .field("lines", &self.lines)
            .field("batch_size", &self.batch_size)
            .field("workers", &self.workers)
            .field("fields", &self.fields)
            .field("limit", &self.limit)
            .field("table", &self.table)
            .finish_non_exhaustive()
    }
}
