//! Why a scheme cannot be built.

/// Choices that make no usable [`Scheme`](crate::Scheme).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SchemeError {
    /// The hasher's values depend on the platform.
    #[error("{0} differs by platform, so it cannot be stored as a key")]
    NotPortable(String),
    /// [`Layout::Pair`](crate::Layout::Pair) was asked of a hash with fewer than 128 bits.
    #[error("the pair layout needs a 128-bit hash, and {hasher} has {bits} bits")]
    TooNarrow {
        /// The hasher's name.
        hasher: String,
        /// Its width.
        bits: u32,
    },
    /// The key's field is not a plain top-level name.
    #[error(
        "{0:?} cannot name the key's field, which needs a top-level name with no dot and no space around it"
    )]
    KeyFieldName(String),
    /// An id field has no name.
    #[error("an id field's name is empty")]
    EmptyIdField,
    /// The key would be written over the id.
    #[error("the key would overwrite the id field {0:?}")]
    KeyOverwritesId(String),
    /// A layout name other than `pair` or `single`.
    #[error("no key layout is named {0:?}; choose pair or single")]
    UnknownLayout(String),
}
