//! Stamping one document, a batch or a stream.

mod digits;
mod joiner;
mod splice;
mod stream;

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Serialize, Serializer};
use serde_json::Value;
use splice::{Edited, Splicer};
pub use stream::{StampError, Stamped};

use crate::{
    Key, Scheme, SchemeError,
    input::{DocumentReader, Object, RecordError},
    key::IdError,
};

/// Why a `Serialize` value could not be stamped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SerializeError {
    /// It has no JSON form.
    #[error("cannot serialise the document: {0}")]
    Json(#[from] serde_json::Error),
    /// Its JSON form cannot be stamped.
    #[error(transparent)]
    Record(#[from] RecordError),
}

/// Stamps documents with their key. Configure it once, and share it between threads.
///
/// ```
/// let enricher = tiebreak::Enricher::for_id("order")?;
/// let stamped = enricher.stamp_json(br#"{"order":"order-1","total":1.10}"#)?;
/// assert_eq!(stamped, br#"{"order":"order-1","total":1.10,"tiebreak":205600656289062,"tiebreak2":2687293316269060}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Where the scheme names no id field, a document's id is its `_id`, else its `id`. A stream
/// decides between the two once, by its first record.
#[derive(Clone)]
pub struct Enricher {
    scheme: Scheme,
    splicer: Splicer,
    reader: Arc<DocumentReader>,
}

impl Enricher {
    /// An enricher that makes the keys of `scheme`.
    pub fn new(scheme: Scheme) -> Self {
        Self { splicer: Splicer::new(&scheme), reader: DocumentReader::new(&scheme).into(), scheme }
    }

    /// An enricher that makes the default key from one id field.
    pub fn for_id(field: impl Into<String>) -> Result<Self, SchemeError> {
        Scheme::builder().id(field).build().map(Self::new)
    }

    /// Sets whether another value in the key's field is overwritten. By default it is an error.
    #[must_use]
    pub fn restamp(mut self, overwrite: bool) -> Self {
        self.splicer.restamp = overwrite;
        self
    }

    /// The scheme.
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }

    /// The key of an identity, as [`Scheme::key`] gives it.
    pub fn key(&self, identity: &str) -> Key {
        self.scheme.key(identity)
    }

    /// The key of a JSON document, whether or not it is stamped.
    pub fn key_of_json(&self, document: &[u8]) -> Result<Key, RecordError> {
        self.read(document).map(|(_, key)| key)
    }

    /// Checks a JSON document, and gives it with the key after its last member. No other byte
    /// changes, and a document that has its key already comes back as it is.
    pub fn stamp_json(&self, document: &[u8]) -> Result<Vec<u8>, RecordError> {
        let (object, key) = self.read(document)?;
        self.spliced(document, &object, &key)
    }

    /// As [`stamp_json`](Self::stamp_json), for an id that is kept outside the document, such as
    /// a hit's `_id`.
    pub fn stamp_json_with_id(
        &self,
        document: &[u8],
        identity: &str,
    ) -> Result<Vec<u8>, RecordError> {
        if identity.is_empty() {
            return Err(RecordError::BadId { field: "_id".to_owned(), cause: IdError::Empty });
        }
        self.spliced(document, &self.reader.read(document)?.object, &self.key(identity))
    }

    /// Serialises a document to JSON, with its key.
    ///
    /// ```
    /// #[derive(serde::Serialize)]
    /// struct Order {
    ///     id: u64,
    /// }
    ///
    /// let stamped = tiebreak::Enricher::default().stamp(&Order { id: 42 })?;
    /// assert_eq!(stamped, br#"{"id":42,"tiebreak":2028005362804072,"tiebreak2":4096405056900817}"#);
    /// # Ok::<(), tiebreak::enricher::SerializeError>(())
    /// ```
    pub fn stamp<T: Serialize + ?Sized>(&self, document: &T) -> Result<Vec<u8>, SerializeError> {
        Ok(self.stamp_json(&serde_json::to_vec(document)?)?)
    }

    /// Adds the key to a parsed document, and gives it. On an error the document is unchanged.
    ///
    /// A `Value` has lost what `serde_json` drops in parsing: an integer past 64 bits has become a
    /// float, which is no id, and of a field that was present twice only the last is left.
    ///
    /// ```
    /// let mut order = serde_json::json!({"id": "order-1"});
    /// tiebreak::Enricher::default().stamp_value(&mut order)?;
    /// assert_eq!(order["tiebreak"], 205600656289062_i64);
    /// # Ok::<(), tiebreak::enricher::SerializeError>(())
    /// ```
    pub fn stamp_value(&self, document: &mut Value) -> Result<Key, SerializeError> {
        let members = document.as_object_mut().ok_or(RecordError::NotAnObject)?;
        let key_of = |json: Vec<u8>| {
            let (object, key) = self.read(&json)?;
            self.spliced(&json, &object, &key).map(|_| key)
        };
        // The rules are written once, for text, so the members that matter go through them as text.
        let mut json = Vec::new();
        let relevant = members.iter().filter(|(name, _)| self.reader.watches(name));
        serde_json::Serializer::new(&mut json).collect_map(relevant)?;
        let key = match key_of(json) {
            // This error lists the fields, so it needs them all.
            Err(RecordError::MissingId { .. }) => key_of(serde_json::to_vec(members)?),
            result => result,
        }?;
        members.extend(
            self.scheme
                .key_fields()
                .iter()
                .cloned()
                .zip(key.values().iter().copied().map(Value::from)),
        );
        Ok(key)
    }

    /// Stamps JSON documents on all cores. Each has a result of its own, in the same order.
    pub fn stamp_batch<D: AsRef<[u8]> + Sync>(
        &self,
        documents: &[D],
    ) -> Vec<Result<Vec<u8>, RecordError>> {
        documents
            .par_iter()
            .with_min_len(64)
            .map(|document| self.stamp_json(document.as_ref()))
            .collect()
    }

    fn read(&self, document: &[u8]) -> Result<(Object, Key), RecordError> {
        let (read, mut joined) = (self.reader.read(document)?, String::new());
        let key = self.key(read.identity(&mut joined)?);
        Ok((read.object, key))
    }

    fn spliced(&self, document: &[u8], object: &Object, key: &Key) -> Result<Vec<u8>, RecordError> {
        const USUAL_KEY_BYTES: usize = 64;
        let mut edited = Edited::default();
        edited.bytes.reserve_exact(document.len() + USUAL_KEY_BYTES);
        self.splicer.object(&mut edited, document, object, key)?;
        edited.finish(document);
        Ok(edited.bytes)
    }
}

impl Default for Enricher {
    fn default() -> Self {
        Self::new(Scheme::default())
    }
}

impl std::fmt::Debug for Enricher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Enricher")
            .field("scheme", &self.scheme)
            .field("restamp", &self.splicer.restamp)
            .finish()
    }
}
