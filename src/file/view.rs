//! Which documents of a file are wanted, and in what order.

use crate::{
    Scheme,
    paging::{Binding, Query, Sort},
    spill::Limits,
};

/// The documents of a file that match a query, in the order of a sort.
///
/// Ties are ordered by the key of each id, stamped or not, as they are in an index loaded from
/// the file. Copies of one id follow in the order of the file.
#[derive(Clone, Debug)]
#[must_use]
pub struct FileView {
    name: String,
    pub(super) query: Query,
    pub(crate) sort: Sort,
    pub(crate) scheme: Scheme,
    pub(crate) limits: Limits,
}

impl FileView {
    /// Every document. Cursors are bound to `name`, and stay good when the file changes.
    pub fn new(name: impl Into<String>, sort: Sort) -> Self {
        Self {
            name: name.into(),
            query: Query::default(),
            sort,
            scheme: Scheme::default(),
            limits: Limits::default(),
        }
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

    /// Sets the memory, and the place for temporary files, of an audit or a sorted export.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    pub(super) fn binding(&self) -> Binding {
        let described =
            ["file".to_owned(), self.name.clone(), self.query.to_string(), self.sort.to_string()];
        Binding::of(described.iter().chain(self.scheme.id_fields()))
    }
}
