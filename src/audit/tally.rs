//! Following a plain walk through groups of ties.

use std::{cmp::Reverse, collections::BTreeMap};

use serde_json::value::RawValue;

use super::{Audit, TieGroup};

pub(crate) struct Tally<'a> {
    audit: Audit,
    page: u64,
    /// How many more documents this page takes.
    places_left: u64,
    most_examples: usize,
    observer: &'a (dyn Fn(u64) + Send + Sync),
    /// The worst first, and of equals the earliest.
    examples: BTreeMap<(Reverse<[u64; 2]>, u64), TieGroup>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(
        size: u64,
        most_examples: usize,
        observer: &'a (dyn Fn(u64) + Send + Sync),
    ) -> Self {
        let audit = Audit { size, ..Audit::default() };
        Self {
            audit,
            page: 1,
            places_left: size,
            most_examples,
            observer,
            examples: BTreeMap::new(),
        }
    }

    /// Tells the auditor's observer of this many more documents.
    #[cfg_attr(not(any(feature = "cluster", feature = "mongodb")), expect(dead_code))]
    pub fn report_progress(&self, documents: u64) {
        (self.observer)(documents);
    }

    /// Takes the next group in sort order. `values` gives their JSON array.
    pub fn add(&mut self, documents: u64, values: impl FnOnce() -> String) {
        let (lost, page) = (documents.saturating_sub(self.places_left), self.page);
        self.places_left = self.places_left.saturating_sub(documents);
        if self.places_left == 0 {
            (self.page, self.places_left) = (page + 1, self.audit.size);
        }
        self.audit.documents = self.audit.documents.saturating_add(documents);
        if documents < 2 {
            return;
        }
        self.audit.lost += lost;
        self.audit.tie_groups += 1;
        self.audit.tied_documents += documents;
        self.audit.largest_group = self.audit.largest_group.max(documents);

        let rank = (Reverse([lost, documents]), self.audit.tie_groups);
        if self.examples.len() == self.most_examples {
            let Some(least) = self.examples.last_entry().filter(|least| rank < *least.key()) else {
                return;
            };
            least.remove();
        }
        let values = RawValue::from_string(values()).unwrap_or_default();
        self.examples.insert(rank, TieGroup { values, documents, lost, page });
    }

    pub(super) fn finish(self) -> Audit {
        let examples = self.examples.into_values().collect();
        Audit { safe: self.audit.tie_groups == 0, examples, ..self.audit }
    }
}
