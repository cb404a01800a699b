//! What a comparison found.

use std::{fmt, sync::Arc};

use serde::{Serialize, Serializer, ser::SerializeSeq};

use crate::spill::{MemoryBudget, SpillError, Store, Stored};

const PAGE_BYTES: usize = 64 << 10;

/// How B differs from A.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether nothing is missing, extra or different, no record was rejected, and no side has two
    /// copies of an id that nothing tells apart.
    pub agree: bool,
    /// How many documents are the same on both sides.
    pub same: u64,
    /// The documents that only A has.
    pub missing: Ids,
    /// The documents that only B has.
    pub extra: Ids,
    /// The documents that both have, with different values.
    pub different: Ids,
    /// The ids that a side has more than once, under any routing and in any index.
    pub repeated: Ids,
    /// How many ids seemed to differ, and no longer did when they were looked up again.
    pub settled: u64,
    /// The bad records of files that were [set aside](crate::Inputs::rejects).
    pub rejected: u64,
    /// The first few of each kind of finding.
    pub examples: Vec<Example>,
    /// Present if most ids were compared by sums, and not read.
    pub sums: Option<Sums>,
    /// Present if bulk actions were written.
    pub repairs: Option<Repairs>,
}

/// What is the matter with an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Finding {
    /// Only A has the document.
    Missing,
    /// Only B has it.
    Extra,
    /// Both have it, with different values.
    Different,
    /// A side has the id more than once.
    Repeated,
}

/// One finding, in detail.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// Its kind.
    pub finding: Finding,
    /// The id.
    pub id: String,
    /// The document's custom routing.
    pub routing: Option<String>,
    /// How often A and B have the id.
    pub copies: [u64; 2],
    /// For a different document, the first field that differs, in the order of the names.
    #[serde(flatten)]
    pub difference: Option<FieldDifference>,
}

/// A field in which two documents differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FieldDifference {
    /// Its path, such as `items[2].price`, or `_routing`.
    pub field: String,
    /// Its value in A as JSON text, of which a long one is cut. None if A lacks the field.
    pub a: Option<String>,
    /// The same for B.
    pub b: Option<String>,
}

/// A comparison of ids by counts and sums over ranges of the key.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sums {
    /// How many ranges the key was divided into.
    pub ranges: u64,
    /// How many of them had their ids read.
    pub ranges_read: u64,
    /// How many keys were computed again from their ids. All of them were right.
    pub keys_checked: u64,
    /// The most that the chance can be that a range with other ids passed for the same. It holds
    /// unless a document has taken the place of another and carries that one's key.
    pub miss_chance: f64,
}

/// The bulk actions that were written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Repairs {
    /// Those that write a document.
    pub writes: u64,
    /// Those that delete one.
    pub deletes: u64,
    /// The differences that stay because deletes were not [allowed](super::Diff::deletes).
    pub need_deletes: u64,
    /// The differences that stay because an action could hit another copy of the id.
    pub ambiguous: u64,
}

/// Ids in the order of their bytes, one for each document. A long list is in a temporary file.
#[derive(Clone, Default)]
pub struct Ids {
    len: u64,
    /// Each is JSON strings, one a line.
    pages: Arc<[Stored<String>]>,
}

impl Ids {
    /// How many there are.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The ids. An item is an error only if the temporary file cannot be read.
    pub fn iter(&self) -> impl Iterator<Item = Result<String, SpillError>> {
        self.pages.iter().flat_map(|page| match page.get(&mut Vec::new()) {
            Ok(lines) => lines.lines().flat_map(serde_json::from_str).map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }
}

impl Serialize for Ids {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(usize::try_from(self.len).ok())?;
        for id in self.iter() {
            list.serialize_element(&id.map_err(serde::ser::Error::custom)?)?;
        }
        list.end()
    }
}

impl fmt::Debug for Ids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ids").field("len", &self.len).finish_non_exhaustive()
    }
}

/// [`Ids`] in the making.
pub(super) struct IdWriter {
    pub len: u64,
    store: Store,
    page: String,
    pages: Vec<Stored<String>>,
}

impl IdWriter {
    pub fn new(budget: &Arc<MemoryBudget>) -> Self {
        Self { len: 0, store: Store::new(budget), page: String::new(), pages: Vec::new() }
    }

    pub fn push(&mut self, id: &str) -> Result<(), SpillError> {
        self.len += 1;
        self.page += &serde_json::Value::from(id).to_string();
        self.page.push('\n');
        if self.page.len() >= PAGE_BYTES {
            self.pages.push(self.store.put(std::mem::take(&mut self.page))?);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Ids, SpillError> {
        self.pages.push(self.store.put(self.page)?);
        Ok(Ids { len: self.len, pages: self.pages.into() })
    }
}
