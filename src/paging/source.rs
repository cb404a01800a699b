//! What a pager needs of a file or a server.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Binding, Cursor, Error, Position, Result};

/// Documents in a total order. A source is made for one query and one sort, and ends that sort with
/// whatever makes it unique.
pub trait Source {
    /// What this source's cursors are bound to. It must be the same in every process and release.
    fn binding(&self) -> Binding;

    /// The documents that come next after the cursor, in the cursor's direction: as many as asked
    /// for, unless there are no more. The cursor is known to be this source's.
    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch>;

    /// The number of documents, as a walk with this [context](Cursor::context) sees them.
    fn count(&self, context: &[u8]) -> Result<u64>;

    /// Frees what a context holds on a server. If that fails, it is left to expire.
    fn release(&self, _context: &[u8]) {}
}

impl<S: Source + ?Sized> Source for &S {
    fn binding(&self) -> Binding {
        (**self).binding()
    }

    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
        (**self).fetch(fetch)
    }

    fn count(&self, context: &[u8]) -> Result<u64> {
        (**self).count(context)
    }

    fn release(&self, context: &[u8]) {
        (**self).release(context);
    }
}

/// What is asked of a [`Source`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Fetch<'a> {
    /// Where to start.
    pub cursor: &'a Cursor,
    /// How many hits to give. At least one.
    pub size: usize,
    /// Whether the hits need their documents, or only ids and positions.
    pub documents: bool,
}

impl<'a> Fetch<'a> {
    /// Asks for `size` whole hits.
    pub fn new(cursor: &'a Cursor, size: usize) -> Self {
        Self { cursor, size, documents: true }
    }
}

/// A source's answer. A cursor at any of its hits skips nothing, in either direction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// The hits, nearest to the cursor first.
    pub hits: Vec<Hit>,
    /// Whether anything lies beyond them.
    pub has_more: bool,
    /// The [context](Cursor::context) for the cursors that follow.
    pub context: Vec<u8>,
}

impl Batch {
    /// Takes what a source found when it looked for one hit more than `fetch` asks for. The extra
    /// hit proves that there is more, and that it does not tie with the last.
    pub fn from_lookahead(fetch: Fetch<'_>, mut hits: Vec<Hit>, context: Vec<u8>) -> Result<Self> {
        if hits.iter().any(|hit| Some(&hit.position) == fetch.cursor.position.as_ref()) {
            return Err(Error::Stuck);
        }
        if let Some([one, other]) = hits.windows(2).find(|two| two[0].position == two[1].position) {
            return Err(Error::Tie([one.id.clone(), other.id.clone()]));
        }
        let has_more = hits.len() > fetch.size;
        hits.truncate(fetch.size);
        Ok(Self { hits, has_more, context })
    }

    /// The cursor that goes on where this answer to `cursor` stops, unless nothing is left.
    pub fn onward(&self, cursor: &Cursor) -> Option<Cursor> {
        let position = Some(self.hits.last().filter(|_| self.has_more)?.position.clone());
        Some(Cursor { position, context: self.context.clone(), ..*cursor })
    }
}

/// A document. It serializes as the servers write a hit.
#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    /// Its index, if it has one.
    #[serde(rename = "_index", skip_serializing_if = "Option::is_none")]
    pub index: Option<String>,
    /// Its id.
    #[serde(rename = "_id")]
    pub id: String,
    /// Its custom routing.
    #[serde(rename = "_routing", skip_serializing_if = "Option::is_none")]
    pub routing: Option<String>,
    /// The document, byte for byte, if it was asked for and is stored.
    #[serde(rename = "_source", skip_serializing_if = "Option::is_none")]
    pub source: Option<Box<RawValue>>,
    /// Its place in the order.
    #[serde(skip)]
    pub position: Position,
}
