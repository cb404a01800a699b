//! Key format version 1: from an id to its identity, and from there to the stored key.
//!
//! An id becomes the text that is hashed (`identity`). A [`Scheme`] chooses the id fields, the
//! hasher and the [`Layout`], which cuts the hash into a [`Key`]. `docs/key-format.md` is the
//! specification.

mod error;
mod identity;
mod layout;
mod record;
mod scheme;

pub use error::SchemeError;
pub use identity::{IdError, composite_identity, identity_of_json};
pub(crate) use identity::{identity_of_valid_json, push_identity_part};
pub(crate) use layout::PART_BITS;
pub use layout::{Key, Layout};
pub(crate) use record::SchemeRecord;
pub(crate) use scheme::DEFAULT_ID_FIELDS;
pub use scheme::{FORMAT_VERSION, Scheme, SchemeBuilder};
