//! Reading an index: as a source of pages, and to audit, compare, export or benchmark it.

pub(super) mod audit;
pub mod bench;
mod diff;
pub(super) mod export;
mod plain_request;
mod plain_walk;
pub(super) mod source;

use source::IndexSource;
