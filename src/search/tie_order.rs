//! How a search orders ties, and how its cursors remember that.

use crate::paging::{Binding, Error, Result};

/// What a [`Search`](super::Search) sorts on after the user's fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TieOrder {
    /// The key, or other unique fields. It is fast, and cursors never expire.
    Fields,
    /// The id and routing, read by a script. It needs no key and cursors never expire, but a page
    /// takes time in proportion to the ties around it.
    Identity,
    /// `_shard_doc`, in the point in time with this id: for Elasticsearch from 7.12, and OpenSearch
    /// from 3.3.
    ShardDoc(String),
    /// `_doc`, in the point in time with this id: for older servers.
    Doc(String),
}

impl TieOrder {
    pub(crate) fn point_in_time(&self) -> Option<&str> {
        match self {
            Self::Fields | Self::Identity => None,
            Self::ShardDoc(id) | Self::Doc(id) => Some(id),
        }
    }
}

/// What a walk settles at its start. This is part of the cursor format.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub order: TieOrder,
    pub sorts_on_index: bool,
    /// Tells one tiebreaker from another.
    fields_digest: [u8; 2],
}

impl Context {
    pub fn new(order: TieOrder, sorts_on_index: bool, tiebreaker: &[String]) -> Self {
        Self { order, sorts_on_index, fields_digest: digest(tiebreaker) }
    }

    pub fn check_tiebreaker(&self, tiebreaker: &[String]) -> Result<()> {
        let differs = self.order == TieOrder::Fields && self.fields_digest != digest(tiebreaker);
        if differs { Err(Error::ForeignCursor) } else { Ok(()) }
    }

    /// A server may give a point in time a new id with any reply.
    pub fn renew(&mut self, newest: Option<String>) {
        if let (TieOrder::ShardDoc(id) | TieOrder::Doc(id), Some(newest)) =
            (&mut self.order, newest)
        {
            *id = newest;
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (letter, rest) = match &self.order {
            TieOrder::Fields => (b'f', &self.fields_digest[..]),
            TieOrder::Identity => (b'i', &[][..]),
            TieOrder::ShardDoc(id) => (b's', id.as_bytes()),
            TieOrder::Doc(id) => (b'd', id.as_bytes()),
        };
        let letter = if self.sorts_on_index { letter.to_ascii_uppercase() } else { letter };
        [&[letter], rest].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (letter, rest) = bytes.split_first().ok_or(Error::DamagedCursor)?;
        let id = || String::from_utf8(rest.to_vec()).map_err(|_| Error::DamagedCursor);
        let (order, fields_digest) = match (letter.to_ascii_lowercase(), rest) {
            (b'f', &[first, second]) => (TieOrder::Fields, [first, second]),
            (b'i', []) => (TieOrder::Identity, [0; 2]),
            (b's', _) => (TieOrder::ShardDoc(id()?), [0; 2]),
            (b'd', _) => (TieOrder::Doc(id()?), [0; 2]),
            _ => return Err(Error::DamagedCursor),
        };
        Ok(Self { order, sorts_on_index: letter.is_ascii_uppercase(), fields_digest })
    }
}

fn digest(fields: &[String]) -> [u8; 2] {
    let Binding([first, second, ..]) = Binding::of(fields);
    [first, second]
}
