//! What a caller gives to a comparison.

use std::fmt;

use crate::spill::Limits;

/// Something that happened, for [`Diff::on_event`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A side on a server has this many documents, which are read next.
    Counted(u64),
    /// This many more documents were read, on either side.
    Read(u64),
    /// This many more ids that seemed to differ were examined.
    Examined(u64),
    /// Something that the user should know, such as why every id is read.
    Note(&'a str),
}

/// How to compare.
#[must_use]
pub struct Diff<'a> {
    pub(super) ids_only: bool,
    pub(super) allows_sums: bool,
    pub(super) id_fields: Vec<String>,
    pub(super) ignored: Vec<String>,
    pub(super) examples: usize,
    pub(super) deletes: bool,
    pub(super) limits: Limits,
    observer: Box<dyn Fn(Event<'_>) + Send + Sync + 'a>,
}

impl Default for Diff<'_> {
    fn default() -> Self {
        Self {
            ids_only: false,
            allows_sums: true,
            id_fields: Vec::new(),
            ignored: Vec::new(),
            examples: 5,
            deletes: false,
            limits: Limits::default(),
            observer: Box::new(|_| {}),
        }
    }
}

impl<'a> Diff<'a> {
    /// Compares which ids there are, and not what the documents hold.
    pub fn ids_only(mut self, ids_only: bool) -> Self {
        self.ids_only = ids_only;
        self
    }

    /// Whether the ids of two stamped indices may be compared by [sums](super::Sums), as they are
    /// by default. Otherwise every id is read.
    pub fn sums(mut self, allowed: bool) -> Self {
        self.allows_sums = allowed;
        self
    }

    /// Matches documents by these fields, on both sides. A document on a server that lacks them
    /// goes by its `_id`. By default all go by the `_id` that they have, or that a load gives them.
    pub fn id_fields<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.id_fields = fields.into_iter().map(Into::into).collect();
        self
    }

    /// Leaves out these fields, besides the key's. `user.name` finds a nested or a dotted name.
    pub fn ignore<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.ignored.extend(fields.into_iter().map(Into::into));
        self
    }

    /// Sets how many examples of each [`Finding`](super::Finding) are kept. The default is 5.
    pub fn examples(mut self, count: usize) -> Self {
        self.examples = count;
        self
    }

    /// Lets the [bulk actions](Self::run_with_repairs) delete what only B has.
    pub fn deletes(mut self, allowed: bool) -> Self {
        self.deletes = allowed;
        self
    }

    /// Sets the memory and the disk that may be used.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Calls `observer`, from any thread, as things happen.
    pub fn on_event(mut self, observer: impl Fn(Event<'_>) + Send + Sync + 'a) -> Self {
        self.observer = Box::new(observer);
        self
    }

    pub(super) fn notify(&self, event: Event<'_>) {
        (self.observer)(event);
    }
}

impl fmt::Debug for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diff")
            .field("ids_only", &self.ids_only)
            .field("id_fields", &self.id_fields)
            .field("ignored", &self.ignored)
            .field("deletes", &self.deletes)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
