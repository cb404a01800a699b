//! The settings of an audit, and the count of ties that every source shares.

use std::{fmt, time::Duration};

use super::{Audit, Tally};
use crate::paging::{Error, Result};

/// A source whose documents can be grouped by their sort values.
pub(crate) trait TieGroups {
    /// Adds every group to `tally`, in sort order. A document that ties with none is a group too.
    fn list(&mut self, tally: &mut Tally<'_>) -> Result<()>;
}

/// Audits a sort. It changes nothing. For an index, pass it to `cluster::IndexAudit`.
#[must_use]
pub struct Auditor<'a> {
    pub(crate) size: u64,
    examples: usize,
    pub(crate) time_limit: Option<Duration>,
    observer: Box<dyn Fn(u64) + Send + Sync + 'a>,
}

impl<'a> Auditor<'a> {
    /// The default for [`time_limit`](Self::time_limit).
    pub const TIME_LIMIT: Duration = Duration::from_secs(30);

    /// For pages of `size` documents.
    pub fn new(size: u64) -> Result<Self> {
        if size == 0 {
            return Err(Error::ZeroSize);
        }
        Ok(Self {
            size,
            examples: 5,
            time_limit: Some(Self::TIME_LIMIT),
            observer: Box::new(|_| {}),
        })
    }

    /// Sets how many groups are named. The default is 5.
    pub fn examples(mut self, count: usize) -> Self {
        self.examples = count;
        self
    }

    /// Sets the time for one replay of a request on an index. One that would take longer replays a
    /// sample of its pages. With `None`, every page is replayed.
    pub fn time_limit(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.time_limit = limit.into();
        self
    }

    /// Calls `observer` with the number of documents in each reply from a server.
    pub fn on_progress(mut self, observer: impl Fn(u64) + Send + Sync + 'a) -> Self {
        self.observer = Box::new(observer);
        self
    }

    pub(crate) fn count_ties(&self, source: &mut impl TieGroups) -> Result<Audit> {
        let mut tally = Tally::new(self.size, self.examples, &*self.observer);
        source.list(&mut tally)?;
        Ok(tally.finish())
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn report_progress(&self, documents: u64) {
        (self.observer)(documents);
    }
}

impl fmt::Debug for Auditor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Auditor");
        fields
            .field("size", &self.size)
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}
