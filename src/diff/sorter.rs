//! Entries in the order of their ids, by way of the one external sort.

use std::sync::Arc;

use super::entry::{id_of, split};
use crate::spill::{self, MemoryBudget, SortBatch, Sorted, SpillError};

/// Entries with one id keep the order in which they came.
pub(super) struct Sorter {
    sorter: spill::Sorter,
    batch: SortBatch,
}

impl Sorter {
    /// Two sides are sorted at once, beside their requests and the lists of findings.
    pub fn new(budget: &Arc<MemoryBudget>) -> Self {
        let sorter = spill::Sorter::holding(budget.storable_bytes() / 4, budget.clone());
        Self { sorter, batch: SortBatch::default() }
    }

    /// Takes whole entries.
    pub fn add(&mut self, entries: &[u8]) -> Result<(), SpillError> {
        split(entries).for_each(|entry| self.batch.push(id_of(entry), entry));
        self.sorter.add(&mut self.batch)
    }

    pub fn finish(self) -> Result<Merge, SpillError> {
        self.sorter.finish().map(Merge)
    }
}

/// The sorted entries of one side.
pub(super) struct Merge(Sorted);

impl Merge {
    /// The next entry.
    pub fn peek(&self) -> Option<&[u8]> {
        self.0.peek().map(|(_, entry)| entry)
    }

    pub fn advance(&mut self) -> Result<(), SpillError> {
        self.0.advance()
    }
}
