//! The choices that decide a key.

use std::{fmt, sync::Arc};

use super::{
    error::SchemeError,
    layout::{Key, Layout},
};
use crate::hashers::{self, Builtin, Hasher};

/// The version of the key format that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// Where no id field is named, the first of these that the input has is the id.
pub(crate) const DEFAULT_ID_FIELDS: [&str; 2] = ["_id", "id"];

/// Everything that decides a document's key: the id fields, the hasher, the layout and the name
/// of the key's field.
///
/// ```
/// use tiebreak::Scheme;
///
/// let key = Scheme::default().key("order-1");
/// assert_eq!(key.values(), [205600656289062, 2687293316269060]);
/// ```
#[derive(Clone)]
pub struct Scheme {
    id_fields: Vec<String>,
    hasher: Arc<dyn Hasher>,
    hash_bits: u32,
    signed: bool,
    layout: Layout,
    key_fields: [String; 2],
}

impl Scheme {
    /// Starts from the defaults: `_id` or else `id`, SHA-256, and the pair `tiebreak`, `tiebreak2`.
    pub fn builder() -> SchemeBuilder {
        SchemeBuilder(Self::default())
    }

    /// A scheme for finding ids only. As it writes no key, any field can be the id.
    pub(crate) fn reading(id_fields: Vec<String>) -> Self {
        Self { id_fields, ..Self::default() }
    }

    /// The scheme with any one or two fields as the key's, for reading a key that others wrote.
    pub(crate) fn with_key_fields(self, first: String, second: Option<String>) -> Self {
        let layout = if second.is_some() { Layout::Pair } else { Layout::Single };
        Self { layout, key_fields: [first, second.unwrap_or_default()], ..self }
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn hash_bits(&self) -> u32 {
        self.hash_bits
    }

    /// The id fields in order. Empty means `_id`, else `id`, whichever the input has.
    pub fn id_fields(&self) -> &[String] {
        &self.id_fields
    }

    /// The hash function.
    pub fn hasher(&self) -> &Arc<dyn Hasher> {
        &self.hasher
    }

    /// The layout.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The names of the one or two fields that hold the key.
    pub fn key_fields(&self) -> &[String] {
        match self.layout {
            Layout::Pair => &self.key_fields,
            Layout::Single => &self.key_fields[..1],
        }
    }

    /// How many bits of the hash the key keeps.
    pub fn key_bits(&self) -> u32 {
        self.layout.bits(self.hash_bits)
    }

    /// The key of an identity: a string id as it is, an integer as its digits, several fields
    /// through [`composite_identity`](super::composite_identity).
    pub fn key(&self, identity: &str) -> Key {
        self.key_of_hash(self.hasher.hash(identity))
    }

    /// The key of each identity, in order. With the default hasher this takes about half the time
    /// of calling [`key`](Self::key) for each.
    ///
    /// ```
    /// let scheme = tiebreak::Scheme::default();
    /// assert_eq!(scheme.keys(&["a", "b"]), [scheme.key("a"), scheme.key("b")]);
    /// ```
    pub fn keys<S: AsRef<str>>(&self, identities: &[S]) -> Vec<Key> {
        let mut keys = Vec::with_capacity(identities.len());
        hashers::in_batches(&*self.hasher, identities.iter().map(S::as_ref), |hashes| {
            keys.extend(hashes.iter().map(|&hash| self.key_of_hash(hash)));
        });
        keys
    }

    #[inline]
    pub(crate) fn key_of_hash(&self, hash: u128) -> Key {
        Key::of_hash(hash, self.hash_bits, self.signed, self.layout)
    }
}

impl Default for Scheme {
    fn default() -> Self {
        let hasher = Builtin::default();
        Self {
            id_fields: Vec::new(),
            hasher: Arc::new(hasher),
            hash_bits: hasher.bits(),
            signed: hasher.is_signed(),
            layout: Layout::default(),
            key_fields: key_fields("tiebreak".to_owned()),
        }
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheme")
            .field("id_fields", &self.id_fields)
            .field("hasher", &self.hasher.name())
            .field("layout", &self.layout)
            .field("key_fields", &self.key_fields())
            .finish()
    }
}

fn key_fields(name: String) -> [String; 2] {
    let second = format!("{name}2");
    [name, second]
}

/// Builds a [`Scheme`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SchemeBuilder(Scheme);

impl SchemeBuilder {
    /// Adds an id field. `user.id` finds a nested or a dotted key. Several make a composite id.
    pub fn id(mut self, field: impl Into<String>) -> Self {
        self.0.id_fields.push(field.into());
        self
    }

    /// Adds several id fields, in order.
    pub fn ids<S: Into<String>>(self, fields: impl IntoIterator<Item = S>) -> Self {
        fields.into_iter().fold(self, Self::id)
    }

    /// Sets the hash function.
    pub fn hasher(mut self, hasher: impl Hasher + 'static) -> Self {
        self.0.hash_bits = hashers::width(&hasher);
        self.0.signed = hasher.is_signed();
        self.0.hasher = Arc::new(hasher);
        self
    }

    /// Sets the layout.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.0.layout = layout;
        self
    }

    /// Names the key's fields `name` and `name2`.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.0.key_fields = key_fields(name.into());
        self
    }

    /// Checks that the choices fit together.
    pub fn build(self) -> Result<Scheme, SchemeError> {
        let scheme = self.0;
        let hasher = || scheme.hasher.name().to_owned();
        if !scheme.hasher.is_portable() {
            return Err(SchemeError::NotPortable(hasher()));
        }
        if scheme.layout == Layout::Pair && scheme.hash_bits < 128 {
            return Err(SchemeError::TooNarrow { hasher: hasher(), bits: scheme.hash_bits });
        }
        let name = &scheme.key_fields[0];
        if name.is_empty() || name.contains('.') || name.trim() != name {
            return Err(SchemeError::KeyFieldName(name.clone()));
        }
        // An id that the key overwrites would change with every stamp.
        let defaults = DEFAULT_ID_FIELDS.into_iter().filter(|_| scheme.id_fields.is_empty());
        for id in scheme.id_fields.iter().map(String::as_str).chain(defaults) {
            if id.is_empty() {
                return Err(SchemeError::EmptyIdField);
            }
            let top = id.split_once('.').map_or(id, |(top, _)| top);
            if scheme.key_fields().iter().any(|field| field == top) {
                return Err(SchemeError::KeyOverwritesId(id.to_owned()));
            }
        }
        Ok(scheme)
    }
}
