//! Working on more data than fits in memory.
//!
//! All threads of a job share one [`MemoryBudget`]. A [`Store`] keeps data within it, and spills the
//! rest to temporary files. The analyser builds its log and its buckets on that, and the [`Sorter`]
//! builds its runs.

mod budget;
mod sorter;
mod store;

pub(crate) use budget::MemoryBudget;
pub use budget::{Limits, SpillError};
pub(crate) use sorter::{SortBatch, Sorted, Sorter, head};
pub(crate) use store::{Store, Stored};
