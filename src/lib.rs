//! Persistent, unique sort keys, so that `search_after` in Elasticsearch and OpenSearch skips no
//! document.
//!
//! An [`Enricher`] stamps each document with a key made from its id:
//!
//! ```
//! let enricher = tiebreak::Enricher::for_id("order")?;
//! let stamped = enricher.stamp_json(br#"{"order":"order-1"}"#)?;
//! assert_eq!(stamped, br#"{"order":"order-1","tiebreak":205600656289062,"tiebreak2":2687293316269060}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An [`Analyser`] counts how often hashers collide on a set of ids. Both read [`Inputs`] of any
//! format, and both take any [`Hasher`].

pub mod analyser;
pub mod audit;
mod bytes;
#[cfg(feature = "cluster")]
pub mod cluster;
pub mod datasets;
pub mod diff;
pub mod enricher;
pub mod export;
mod file;
mod file_at;
pub mod hashers;
pub mod input;
mod json;
pub mod key;
#[cfg(all(doctest, feature = "cluster"))]
mod manual;
#[cfg(feature = "mongodb")]
pub mod mongo;
mod output;
pub mod paging;
mod parallel;
mod search;
mod spill;
mod spreadsheet;
// Public only for the command, which is a crate of its own.
#[doc(hidden)]
pub mod text;

pub use analyser::{Analyser, Report};
pub use enricher::Enricher;
pub use hashers::{Builtin, Hasher};
pub use input::{Format, Input, Inputs};
pub use key::{Key, Layout, Scheme, SchemeError};
pub use output::OutputFile;
