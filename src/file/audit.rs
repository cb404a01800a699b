//! Counting the ties in files, which takes their sort values and nothing else.

use std::cmp::Ordering;

use rayon::slice::ParallelSliceMut;
use serde::Serialize;
use serde_json::json;

use super::{Document, FileView, Gather, HEAD_BYTES, head, sort_key_to_json};
use crate::{
    Inputs,
    audit::{Audit, Auditor, Fix, Tally, TieGroups},
    paging::{Error, Result},
};

/// Up to this many groups, those that recur in several chunks are joined only at the end.
const JOIN_FROM_GROUPS: usize = 1 << 20;

/// The audit of files.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileAudit {
    /// The ties and the loss.
    #[serde(flatten)]
    pub audit: Audit,
    /// The matches that have a key.
    pub stamped: u64,
    /// The bad records that were [set aside](Inputs::rejects).
    pub rejected: u64,
    /// The sort with the key appended. None if the sort is safe, or has the key already.
    pub fix: Option<Fix>,
}

struct Group {
    head: [u64; 2],
    tail: Box<[u8]>,
    documents: u64,
}

impl Group {
    fn new(key: &[u8]) -> Self {
        Self { head: head(key), tail: key[key.len().min(HEAD_BYTES)..].into(), documents: 1 }
    }

    fn compare(&self, other: &Self) -> Ordering {
        self.head.cmp(&other.head).then_with(|| self.tail.cmp(&other.tail))
    }

    fn key(&self) -> Vec<u8> {
        [self.head.map(u64::to_be_bytes).as_flattened(), &self.tail].concat()
    }
}

fn join_neighbours(groups: &mut Vec<Group>) {
    groups.dedup_by(|later, earlier| {
        let is_same = later.compare(earlier).is_eq();
        earlier.documents += if is_same { later.documents } else { 0 };
        is_same
    });
}

/// The stable sort merges the runs that the chunks have sorted.
fn join(groups: &mut Vec<Group>) {
    groups.par_sort_by(Group::compare);
    join_neighbours(groups);
}

#[derive(Default)]
struct Part {
    groups: Vec<Group>,
    stamped: u64,
}

struct Grouping;

impl Gather for Grouping {
    type Part = Part;
    const READS_DOCUMENTS: bool = false;

    fn document(&self, part: &mut Part, document: &Document<'_>) {
        part.groups.push(Group::new(document.sort_key));
        part.stamped += u64::from(document.is_stamped);
    }

    fn finish(&self, part: &mut Part) {
        part.groups.sort_unstable_by(Group::compare);
        join_neighbours(&mut part.groups);
    }
}

/// The groups of a view of some inputs, which can be read once.
struct FileGroups<'v, 'i> {
    view: &'v FileView,
    inputs: Option<Inputs<'i>>,
    stamped: u64,
    rejected: u64,
}

impl TieGroups for FileGroups<'_, '_> {
    fn list(&mut self, tally: &mut Tally<'_>) -> Result<()> {
        let Some(inputs) = self.inputs.take() else { return Ok(()) };
        let (mut groups, mut join_at) = (Vec::new(), JOIN_FROM_GROUPS);
        let totals = self.view.scan(inputs, &Grouping, |part| {
            groups.append(&mut part.groups);
            self.stamped += std::mem::take(&mut part.stamped);
            if groups.len() >= join_at {
                join(&mut groups);
                join_at = JOIN_FROM_GROUPS + 2 * groups.len();
            }
            Ok::<(), Error>(())
        })?;
        self.rejected = totals.rejected;
        join(&mut groups);
        for group in &groups {
            tally.add(group.documents, || {
                let orders = self.view.sort.fields().iter().map(|field| field.order);
                serde_json::Value::from(sort_key_to_json(&group.key(), orders)).to_string()
            });
        }
        Ok(())
    }
}

impl Auditor<'_> {
    /// Counts the ties in files, which it reads once. Memory grows with the number of distinct sort
    /// values.
    pub fn files<'a>(&self, view: &FileView, inputs: impl Into<Inputs<'a>>) -> Result<FileAudit> {
        let mut groups = FileGroups { view, inputs: Some(inputs.into()), stamped: 0, rejected: 0 };
        let audit = self.count_ties(&mut groups)?;
        let fix = if audit.safe { None } else { with_key(view) };
        Ok(FileAudit { audit, fix, stamped: groups.stamped, rejected: groups.rejected })
    }
}

/// None if the sort has the key already.
fn with_key(view: &FileView) -> Option<Fix> {
    let sort = view.sort.clone().ending_with(view.scheme.key_fields());
    let clauses = sort.fields().iter().enumerate().map(|(place, field)| match place {
        // Without it OpenSearch can drop the documents that lack the first field.
        0 => json!({&field.name: {"order": field.order.as_str(), "missing": "_last"}}),
        _ => json!({&field.name: field.order.as_str()}),
    });
    (sort != view.sort).then(|| Fix { sort: sort.to_string(), clause: clauses.collect() })
}
