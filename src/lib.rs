//! Persistent, unique sort keys for Elasticsearch and OpenSearch documents.

pub mod datasets;
pub mod hashers;
pub mod key;
pub mod text;

pub use hashers::{Builtin, Hasher};
pub use key::{Key, Layout, Scheme, SchemeError};
