//! The search protocol of Elasticsearch and OpenSearch, without I/O.
//!
//! A [`Search`] says what is wanted: an index, a query and a sort, or a whole [`Body`]. A `Plan`
//! adds what the server says of that index, and from it come the requests for pages and counts.
//!
//! The exchanges are `async` functions over a `Transport`, which lets one piece of code serve every
//! client, and needs no runtime. A [`SearchSource`] runs them on a blocking client. A [`Session`]
//! hands each request to the caller, and goes on when it is given the reply.

mod body;
pub(crate) mod clause;
pub(crate) mod comment;
mod console;
pub(crate) mod context;
mod conversation;
mod counts;
pub(crate) mod definition;
mod fetch;
pub(crate) mod mapping;
pub(crate) mod object;
mod page_request;
pub(crate) mod plan;
pub(crate) mod point_in_time;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod server;
pub(crate) mod server_error;
mod session;
pub(crate) mod shortcuts;
pub(crate) mod sort_options;
pub(crate) mod source;
mod stream;
pub(crate) mod transport;
mod untrusted;
mod volatility;

pub use body::Body;
pub use context::TieOrder;
pub use conversation::{Conversation, Step};
pub use definition::Search;
pub use request::Request;
pub use server::{Product, Server};
pub use server_error::ServerError;
pub use session::{Scan, Session};
pub use source::{OwnClient, SearchSource};
pub use stream::HitStream;
