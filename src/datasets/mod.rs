//! Seeded ids and documents, for tests, benchmarks and trying things out.
//!
//! A record depends only on its generator's settings and its index, so any part of a set can be
//! made on its own. The bytes are the same on every platform and in every release, and the ids of
//! one set are distinct by construction.
//!
//! ```
//! use tiebreak::datasets::{Documents, Generator, IdShape, Ids};
//!
//! let ids = Ids::new(IdShape::Prefixed);
//! assert_eq!(ids.records().take(2).collect::<Vec<_>>(), ["order-1", "order-2"]);
//!
//! let mut ndjson = Vec::new();
//! Documents::new(ids).bytes(60).write(1, &mut ndjson)?;
//! assert_eq!(ndjson, b"{\"id\":\"order-1\",\"created_at\":\"2024-01-01T00:00:00Z\"}\n");
//! # Ok::<(), tiebreak::datasets::GenerateError>(())
//! ```

mod documents;
mod generator;
mod ids;
mod line;
mod random;

pub use documents::Documents;
pub use generator::{GenerateError, Generator};
pub use ids::{IdShape, Ids};
