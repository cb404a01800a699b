//! Everything that needs no server: hashers, keys, inputs, `stamp` and `report`.

#![cfg(feature = "cli")]

mod bad_input;
mod datasets;
mod diff;
mod enricher;
mod forms;
#[path = "../data/geonames.rs"]
mod geonames;
mod html;
mod limits;
mod made_ids;
mod manual;
mod other_tools;
mod properties;
mod real_data;
mod report;
mod saved_files;
mod spill;
mod stamp;
mod stored_keys;
mod support;
mod vectors;
