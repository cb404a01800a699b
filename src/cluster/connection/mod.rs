//! Reaching a server: its address, credentials and TLS, and requests that are tried again.

mod address;
mod client;
mod credentials;
mod request;
mod retry;
mod server;
mod sigv4;
mod tls;
mod transport;

pub use address::Address;
pub use client::{Client, ClientBuilder};
pub use credentials::Credentials;
pub use request::{Reply, Request};
pub(super) use retry::Backoff;
pub use server::{Product, Server};
pub use sigv4::AwsSigner;
