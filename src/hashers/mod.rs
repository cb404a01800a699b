//! The hash functions, and the trait through which others plug in.
//!
//! The analyser and the enricher know only the [`Hasher`] trait, and give it their ids in batches.
//! [`Builtin`] implements it for the functions that come with the crate.

mod builtin;
mod fx;
mod hasher;
mod jvm;
mod murmur32;
mod sha256;

pub use builtin::{Builtin, UnknownHasher};
pub use hasher::Hasher;
pub(crate) use hasher::{as_stored, in_batches, leading_bits, width};
