//! Numbered pages, totals and MongoDB. Servers come from `scripts/with-servers`.

#![cfg(feature = "cli")]

mod cluster;
mod command;
mod format;
mod jumps;
mod model;
#[cfg(feature = "mongodb")]
mod mongo;
mod redis_example;
#[allow(dead_code, unused_imports, reason = "other test programs use the rest")]
#[path = "../cluster/support/mod.rs"]
mod support;
mod totals;
