//! The [`Enricher`], and its calls for documents that are in memory.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{error::SerializeError, splice::Splicer};
use crate::{
    Key, Scheme, SchemeError,
    input::{Body, DocumentReader, Object, RecordError},
    key::IdError,
};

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
    pub(super) splicer: Splicer,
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

    /// The same enricher for another scheme.
    #[cfg(feature = "cluster")]
    pub(crate) fn with_scheme(&self, scheme: Scheme) -> Self {
        Self::new(scheme).restamp(self.splicer.restamp)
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
        let (read, mut joined) = (self.reader.read(document)?, String::new());
        Ok(self.key(read.identity(&mut joined)?))
    }

    /// The top-level members that bear on the key. A program that keeps documents in a type of its
    /// own need write only these as JSON, for [`key_to_stamp`](Self::key_to_stamp).
    pub fn relevant_members(&self) -> impl Iterator<Item = &str> {
        self.reader.watched()
    }

    /// The key that [`stamp_json`](Self::stamp_json) would add, after the same checks.
    ///
    /// ```
    /// let enricher = tiebreak::Enricher::default();
    /// assert_eq!(enricher.key_to_stamp(br#"{"id":7}"#)?, enricher.key("7"));
    /// assert!(enricher.key_to_stamp(br#"{"id":7,"tiebreak":1}"#).is_err());
    /// # Ok::<(), tiebreak::input::RecordError>(())
    /// ```
    pub fn key_to_stamp(&self, document: &[u8]) -> Result<Key, RecordError> {
        let (read, mut joined) = (self.reader.read(document)?, String::new());
        let id = read.identity(&mut joined)?;
        let body = Body::Objects(std::slice::from_ref(&read.object));
        self.splicer.plan(document, &body, id, 0, &mut Vec::new())?;
        Ok(self.key(id))
    }

    /// Checks a JSON document, and gives it with the key after its last member. No other byte
    /// changes, and a document that has its key already comes back as it is.
    pub fn stamp_json(&self, document: &[u8]) -> Result<Vec<u8>, RecordError> {
        self.stamped_with_key(document).map(|(stamped, _)| stamped)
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
        let object = self.reader.read(document)?.object;
        self.spliced(document, &object, identity).map(|(stamped, _)| stamped)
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
        let key_of = |json: Vec<u8>| self.key_to_stamp(&json);
        // The rules are written once, for text, so the members that matter go through them as text.
        let mut json = Vec::new();
        let relevant = members.iter().filter(|(name, _)| self.reader.watches(name));
        serde_json::Serializer::new(&mut json).collect_map(relevant)?;
        let key = match key_of(json) {
            // This error lists the fields, so it needs them all.
            Err(RecordError::MissingId { .. }) => key_of(serde_json::to_vec(members)?),
            result => result,
        }?;
        for (field, &value) in self.scheme.key_fields().iter().zip(key.values()) {
            members.insert(field.clone(), value.into());
        }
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

    fn stamped_with_key(&self, document: &[u8]) -> Result<(Vec<u8>, Key), RecordError> {
        let (read, mut joined) = (self.reader.read(document)?, String::new());
        self.spliced(document, &read.object, read.identity(&mut joined)?)
    }

    /// Stamps a document that has been checked already, in which the parser found `object`.
    pub(crate) fn spliced(
        &self,
        document: &[u8],
        object: &Object,
        id: &str,
    ) -> Result<(Vec<u8>, Key), RecordError> {
        const USUAL_KEY_BYTES: usize = 64;
        let (key, mut edits) = (self.key(id), Vec::new());
        self.splicer.plan(
            document,
            &Body::Objects(std::slice::from_ref(object)),
            id,
            0,
            &mut edits,
        )?;
        let mut stamped = Vec::with_capacity(document.len() + USUAL_KEY_BYTES);
        self.splicer.apply(document, &edits, &[key], &[], &mut stamped);
        Ok((stamped, key))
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
