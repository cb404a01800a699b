//! Reaching a server: its address, credentials and TLS, and requests that are tried again.
//!
//! A [`Client`] hands each [`Request`] to the transport, which makes one try over HTTP. After a
//! failure that may pass, the retry policy decides whether to wait and try again. Both tell
//! `request_log` what they do, and what a server sends back is shown only without the `secrets`.

mod address;
mod aws;
mod client;
mod credentials;
mod environment;
mod headers;
mod proxy;
mod reply;
mod request_log;
mod retry;
mod secrets;
mod tls;
mod transport;

pub use address::Address;
pub use aws::AwsSigner;
pub use client::{Client, ClientBuilder};
pub use credentials::Credentials;
pub use reply::Reply;
pub(super) use retry::Backoff;

pub use crate::search::{Product, Request, Server};
