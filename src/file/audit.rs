//! Counting the ties in files, which takes their sort values and nothing else.

use serde::Serialize;
use serde_json::json;

use super::{document::Document, scan::Gather, value, view::FileView};
use crate::{
    Inputs,
    audit::{Audit, Auditor, Fix, Tally, TieGroups},
    paging::{Error, Result},
    spill::{SortBatch, Sorter},
};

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

#[derive(Default)]
struct Part {
    sort_keys: SortBatch,
    /// Each distinct sort key of the chunk, with how many documents have it.
    groups: SortBatch,
    stamped: u64,
}

struct Grouping;

impl Gather for Grouping {
    type Part = Part;
    const READS_DOCUMENTS: bool = false;

    fn document(&self, part: &mut Part, document: &Document<'_>) {
        part.sort_keys.push(document.sort_key, &[]);
        part.stamped += u64::from(document.is_stamped);
    }

    fn finish(&self, Part { sort_keys, groups, .. }: &mut Part) {
        sort_keys
            .drain_counts(|key, documents| groups.push(key, &(documents as u32).to_ne_bytes()));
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
        let mut sorter = Sorter::new(&self.view.limits);
        let totals = self.view.scan(inputs, &Grouping, |part| {
            self.stamped += std::mem::take(&mut part.stamped);
            sorter.add(&mut part.groups).map_err(Error::from)
        })?;
        self.rejected = totals.rejected;

        let mut end_group = |key: &[u8], documents: u64| {
            let orders = self.view.sort.fields().iter().map(|field| field.order);
            if documents > 0 {
                tally.add(documents, || {
                    serde_json::Value::from(value::to_json(key, orders)).to_string()
                });
            }
        };
        // A group that spans several chunks comes in several parts, one after another.
        let (mut group, mut documents) = (Vec::new(), 0);
        sorter.finish()?.for_each(|key, count| {
            if key != group {
                end_group(&group, std::mem::take(&mut documents));
                key.clone_into(&mut group);
            }
            documents += u64::from(bytemuck::pod_read_unaligned::<u32>(count));
            Ok::<(), Error>(())
        })?;
        end_group(&group, documents);
        Ok(())
    }
}

impl Auditor<'_> {
    /// Counts the ties in files, which it reads once. It keeps within the view's
    /// [limits](FileView::limits).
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
