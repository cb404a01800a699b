//! Elasticsearch and OpenSearch: getting keys into an index, and harming nothing.
//!
//! A [`Client`] is the connection. [`Load`] stamps and sends files, [`Backfill`] stamps what an
//! index already holds, and [`Install`] has the server stamp what others write. An
//! [`IndexSource`] gives pages, an [`IndexAudit`] and an [`IndexExport`].

mod connection;
mod error;
mod index;
mod read;
mod refusal;
mod search;
mod write;

pub use connection::{
    Address, AwsSigner, Client, ClientBuilder, Credentials, Product, Reply, Request, Server,
};
pub use error::{Error, NetworkFailure, Result, ServerError};
pub use index::{Definitions, recorded_scheme};
pub use read::{
    audit::{Cause, IndexAudit, IndexKeys, Replay, Tiebreaker, Warning},
    bench,
    export::{IndexChanges, IndexExport, Part, Strategy},
    source::IndexSource,
};
pub use refusal::Refusal;
pub use write::{
    backfill::{Backfill, BackfillEvent, BackfillPlan, BackfillReport, Unstampable},
    bulk::Batching,
    install::{Changes, Install, TemplateUse, Uninstall, WithoutId},
    load::{IndexCopy, Load, LoadError, Loaded, LoadedByIndex, Verified, Verify},
};
