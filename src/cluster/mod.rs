//! Elasticsearch and OpenSearch: getting keys into an index, and harming nothing.
//!
//! A [`Client`] is the connection. [`Load`] stamps and sends files, [`Backfill`] stamps what an
//! index already holds, and [`Install`] has the server stamp what others write. An
//! [`IndexSource`] gives pages, an [`IndexAudit`] and an [`IndexExport`].

mod audit;
mod backfill;
pub mod bench;
mod bulk;
mod connection;
mod error;
mod export;
mod index;
mod install;
mod load;
mod refusal;
mod script;
mod search;
mod source;

pub use audit::{IndexAudit, IndexKeys, Tiebreaker};
pub use backfill::{Backfill, BackfillEvent, BackfillPlan, BackfillReport, Method, Unstampable};
pub use bulk::Batching;
pub use connection::{
    Address, AwsSigner, Client, ClientBuilder, Credentials, Product, Reply, Request, Server,
};
pub use error::{Error, Result, ServerError};
pub use export::{IndexExport, Part, Strategy};
pub use index::recorded_scheme;
pub use install::{Changes, Install, TemplateUse, Uninstall, WithoutId};
pub use load::{Load, LoadError, LoadEvent, Loaded};
pub use refusal::Refusal;
pub use source::IndexSource;
