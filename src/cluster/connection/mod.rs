//! Reaching a server: its address, credentials and TLS, and requests that are tried again.
//!
//! A [`Client`] hands each [`Request`] to the transport, which makes one try over HTTP. After a
//! failure that may pass, the retry policy decides whether to wait and try again.

mod address;
mod client;
mod credentials;
mod reply;
mod retry;
mod sigv4;
mod tls;
mod transport;

pub use address::Address;
pub use client::{Client, ClientBuilder};
pub use credentials::Credentials;
pub use reply::Reply;
pub(super) use retry::Backoff;
pub use sigv4::AwsSigner;

pub use crate::search::{Product, Request, Server};
