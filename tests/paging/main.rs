//! `page`, `audit` and `export`, on files and on the real servers that `scripts/with-servers` starts.

#![cfg(feature = "cli")]

mod audit;
mod bodies;
mod cities;
mod conformance;
mod cursors;
mod dialect;
mod elasticsearch;
mod export;
mod faults;
mod field_types;
mod files;
mod forged_cursors;
#[path = "../data/geonames.rs"]
mod geonames;
mod hard_cases;
mod model;
mod random;
mod replay;
mod resume;
mod sequence;
#[allow(dead_code, unused_imports, reason = "the tests of the cluster commands use the rest")]
#[path = "../cluster/support/mod.rs"]
mod support;
mod walking;
