//! Whether the numbers of a page index still hold.

use serde::Serialize;

use super::PageIndex;
use crate::paging::{Result, Source};

/// How far the page numbers of an index can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "accuracy", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Accuracy {
    /// No matching document has come, gone or moved since the index was built.
    Exact,
    /// No write shows, but the source cannot rule one out.
    Likely,
    /// The source was written. If documents were only added, or only deleted, no page is further
    /// from its place than `net_change` documents. Each update of a sort value, and each pair of an
    /// addition and a deletion, can shift pages by one document more.
    Stale {
        /// The matches now, less those that the index counted.
        net_change: i64,
    },
}

impl PageIndex {
    /// Looks for writes since the index was built. That takes a small request or two, and a count where
    /// the source shows a write but not its effect.
    pub fn accuracy(&self, source: &impl Source) -> Result<Accuracy> {
        self.check(source)?;
        let revision = source.revision()?;
        let compared = revision.as_ref().zip(self.mark);
        if let Some((revision, _)) = compared.filter(|(revision, mark)| revision.mark == *mark)
            && revision.documents.is_none_or(|documents| documents == self.documents)
        {
            return Ok(if revision.sees_every_write { Accuracy::Exact } else { Accuracy::Likely });
        }
        let documents = match revision.as_ref().and_then(|revision| revision.documents) {
            Some(documents) => documents,
            None => source.count(&self.context)?,
        };
        Ok(match documents.wrapping_sub(self.documents).cast_signed() {
            0 if compared.is_none() => Accuracy::Likely,
            net_change => Accuracy::Stale { net_change },
        })
    }
}
