//! What a walk settles at its start, and how its cursors remember that.
//!
//! The bytes are part of the cursor format, which every later release must read.

use crate::paging::{Binding, Error, Result};

/// What a [`Search`](super::Search) sorts on after the user's clauses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TieOrder {
    /// The key, or other unique fields. It is fast, and cursors never expire. A walk falls back on
    /// one of the others if some match has no key.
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

/// What ends the sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The tiebreaker's fields. The digest tells one tiebreaker from another.
    Fields([u8; 2]),
    Identity,
    ShardDoc,
    Doc,
}

impl Ending {
    pub fn fields(names: &[String]) -> Self {
        let Binding([first, second, ..]) = Binding::of(names);
        Self::Fields([first, second])
    }
}

/// Which state of the index a walk reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum View {
    /// The index as it is at each request.
    Live,
    /// The point in time with this id.
    PointInTime(String),
    /// A point in time that is yet to be opened, in which the walk must start with these hits.
    AfterFirstPage { hits: u32, digest: u64 },
}

#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub ending: Ending,
    pub view: View,
    pub sorts_on_index: bool,
}

impl Context {
    pub fn point_in_time(&self) -> Option<&str> {
        match &self.view {
            View::PointInTime(id) => Some(id),
            _ => None,
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (letter, digest) = match &self.ending {
            Ending::Fields(digest) if self.point_in_time().is_some() => (b'k', &digest[..]),
            Ending::Fields(digest) => (b'f', &digest[..]),
            Ending::Identity => (b'i', &[][..]),
            Ending::ShardDoc => (b's', &[][..]),
            Ending::Doc => (b'd', &[][..]),
        };
        let letter = if self.sorts_on_index { letter.to_ascii_uppercase() } else { letter };
        let ending = [&[letter], digest].concat();
        match &self.view {
            View::Live => ending,
            View::PointInTime(id) => [&ending, id.as_bytes()].concat(),
            View::AfterFirstPage { hits, digest } => {
                [&b"p"[..], &hits.to_be_bytes(), &digest.to_be_bytes(), &ending].concat()
            }
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes).ok_or(Error::DamagedCursor)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (first_page, bytes) = match bytes.strip_prefix(b"p") {
            Some(rest) => {
                let (&hits, rest) = rest.split_first_chunk()?;
                let (&digest, rest) = rest.split_first_chunk()?;
                let (hits, digest) = (u32::from_be_bytes(hits), u64::from_be_bytes(digest));
                (Some(View::AfterFirstPage { hits, digest }), rest)
            }
            None => (None, bytes),
        };
        let (letter, rest) = bytes.split_first()?;
        let (ending, id) = match (letter.to_ascii_lowercase(), rest) {
            (b'f', &[first, second]) => (Ending::Fields([first, second]), None),
            (b'k', &[first, second, ref id @ ..]) => (Ending::Fields([first, second]), Some(id)),
            (b'i', []) if first_page.is_none() => (Ending::Identity, None),
            (b's', id) => (Ending::ShardDoc, Some(id)),
            (b'd', id) => (Ending::Doc, Some(id)),
            _ => return None,
        };
        let view = match (first_page, id) {
            (Some(view), None | Some([])) => view,
            (None, None) => View::Live,
            (None, Some(id @ [_, ..])) => View::PointInTime(str::from_utf8(id).ok()?.to_owned()),
            _ => return None,
        };
        Some(Self { ending, view, sorts_on_index: letter.is_ascii_uppercase() })
    }
}
