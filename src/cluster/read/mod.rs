//! Reading an index: as a source of pages, and to audit, export or benchmark it.

pub(super) mod audit;
pub mod bench;
pub(super) mod export;
pub(super) mod source;
