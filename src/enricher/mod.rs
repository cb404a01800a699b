//! Stamping one document, a batch or a stream.
//!
//! The [`Enricher`] never parses a document into values to print them again. It finds the id and the
//! end of the record, and splices the key into the text (`splice`). A stream is stamped a chunk at a
//! time on all cores (`stream`), and the chunks of all its inputs make one output (`writer`).

mod document;
mod error;
mod splice;
mod stream;
mod writer;

pub use document::Enricher;
pub use error::{SerializeError, StampError};
pub use stream::Stamped;
