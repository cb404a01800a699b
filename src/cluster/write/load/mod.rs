//! Stamping inputs and sending them to an index.
//!
//! `run` ties the steps together:
//!
//! 1. `survey` reads the files once, to refuse what cannot be loaded and to find the types of a
//!    table's `columns`.
//! 2. `convert` turns each record into a stamped `write`, on all cores.
//! 3. `dispatch` deals the writes out to the workers. At the first one it has the `destination`
//!    checked and its `mapping` made. `dynamic` tells it when it must wait for the server to map a
//!    field.
//! 4. `delivery` sends each batch and accounts for every write. `placement` first finds the
//!    documents that the index has already, so that none gets a second copy.
//!
//! `by_index` runs one such load for each index that the records name. `copy` feeds a load from
//! an export, through a `pipe`.

mod by_index;
mod columns;
mod convert;
mod copy;
mod copy_checks;
mod delivery;
mod destination;
mod dispatch;
mod dynamic;
mod mapping;
mod options;
mod outcome;
mod pipe;
mod placement;
mod run;
mod survey;
mod write;

pub use copy::{IndexCopy, Verify};
pub use options::Load;
pub use outcome::{LoadError, Loaded, LoadedByIndex, Verified};
