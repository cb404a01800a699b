//! Writing to an index: loading files, stamping what it holds, and installing the pipeline.

pub(super) mod backfill;
pub(super) mod bulk;
pub(super) mod install;
pub(super) mod load;
mod script;
