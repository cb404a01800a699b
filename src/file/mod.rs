//! Files as a source, with no server.

mod document;
mod fields;
mod filter;
mod operand;
mod scan;
mod sorted;
mod value;

pub(crate) use document::Document;
pub(crate) use scan::Gather;
pub use sorted::FileSource;
pub(crate) use value::{HEAD_BYTES, head, to_json as sort_key_to_json};

use crate::{
    Inputs, Scheme,
    paging::{Binding, Error, Fetch, Page, Query, Result, Seek, Sort, Source},
};

/// The documents of a file that match a query, in the order of a sort.
///
/// Ties are ordered by the key of each id, stamped or not, as they are in an index loaded from
/// the file. Copies of one id follow in the order of the file.
#[derive(Clone, Debug)]
#[must_use]
pub struct FileView {
    name: String,
    query: Query,
    pub(crate) sort: Sort,
    pub(crate) scheme: Scheme,
}

impl FileView {
    /// Every document. Cursors are bound to `name`, and stay good when the file changes.
    pub fn new(name: impl Into<String>, sort: Sort) -> Self {
        Self { name: name.into(), query: Query::default(), sort, scheme: Scheme::default() }
    }

    /// Sets the query. A file takes `bool`, `term`, `terms`, `range`, `prefix`, `exists` and `ids`.
    pub fn query(mut self, query: Query) -> Self {
        self.query = query;
        self
    }

    /// Sets the fields that make a document's id. The default is `_id`, else `id`.
    pub fn id_fields<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.scheme = Scheme::reading(fields.into_iter().map(Into::into).collect());
        self
    }

    /// Reads and sorts the inputs, for any number of pages. Sort values stay in memory, and the
    /// documents go to a temporary file.
    pub fn open<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<FileSource> {
        FileSource::read(self, inputs.into(), None)
    }

    /// Reads the inputs for one page, in memory that does not grow with them.
    pub fn page<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        seek: Seek<'_>,
        size: usize,
    ) -> Result<Page> {
        if size == 0 {
            return Err(Error::ZeroSize);
        }
        let cursor = seek.cursor(self.binding())?;
        let fetch = Fetch::new(&cursor, size);
        Ok(Page::new(&cursor, FileSource::read(self, inputs.into(), Some(fetch))?.fetch(fetch)?))
    }

    fn binding(&self) -> Binding {
        let described =
            ["file".to_owned(), self.name.clone(), self.query.to_string(), self.sort.to_string()];
        Binding::of(described.iter().chain(self.scheme.id_fields()))
    }
}
