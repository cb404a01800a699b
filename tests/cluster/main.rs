//! `load`, `backfill` and `install` against real servers, which `scripts/with-servers` starts.

#![cfg(feature = "cli")]

mod aws;
mod backfill;
mod backfill_limits;
mod backfill_live;
mod bench;
mod bench_safety;
mod changes;
mod connection;
mod copy;
mod diff;
mod diff_sums;
mod elasticsearch;
mod install;
mod load;
mod load_copies;
mod load_faults;
mod load_types;
mod proxies;
mod repair;
mod report;
mod rollover;
mod smaller_exports;
mod support;
mod tls;
mod unattended;
