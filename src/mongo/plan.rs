//! Choosing how a collection is read, when it is opened.

use mongodb::{
    bson::{Bson, Document, doc},
    error::ErrorKind,
};

use super::{
    CollectionSource, MissingIndex,
    catalog::Catalog,
    index::{FittingIndex, Plan, is_unfit},
};
use crate::paging::{Cursor, Direction, Error, Fetch, Result, Source};

impl CollectionSource {
    pub(super) fn choose_plan(&self, catalog: &Catalog) -> Result<Plan> {
        let fitting = if catalog.is_view { Vec::new() } else { self.fitting_indexes(catalog)? };
        for index in &fitting {
            if self.can_use(index)? {
                return Ok(Plan::Index(index.clone()));
            }
        }
        self.check_fields()?;
        let is_by_id = self.order.names().eq(["_id"]);
        if catalog.is_view || (catalog.is_clustered && is_by_id) {
            return Ok(Plan::Scan(None));
        }
        let mut pinned = Vec::new();
        for name in self.filter.0.keys().filter(|name| self.filter.pinned(name).is_some()) {
            let has_arrays = doc! {name: {"$type": "array"}};
            if self.find_any(has_arrays)?.is_none() {
                pinned.push(name.as_str());
            }
        }
        let missing = MissingIndex::new(self.collection.name(), pinned.into_iter(), &self.order);
        let exists = fitting.iter().any(|index| index.fields().eq(missing.keys.keys()));
        Ok(Plan::Scan((!exists).then_some(missing)))
    }

    /// The most selective first.
    fn fitting_indexes(&self, catalog: &Catalog) -> Result<Vec<FittingIndex>> {
        let mut fitting = Vec::new();
        for entry in
            self.database.run_cursor_command(doc! {"listIndexes": self.collection.name()}).run()?
        {
            fitting.extend(FittingIndex::new(
                &entry?,
                &self.order,
                &self.filter,
                catalog.collation.as_ref(),
            ));
        }
        fitting.sort_by_key(|index| std::cmp::Reverse(index.pinned.len()));
        Ok(fitting)
    }

    fn can_use(&self, index: &FittingIndex) -> Result<bool> {
        // A scan ends at the key that has MinKey or MaxKey in every field, and may exclude it. So a
        // document with such values could be missed.
        let extreme =
            |name: &str| (name.to_owned(), doc! {"$in": [Bson::MinKey, Bson::MaxKey]}.into());
        if self.find_any(self.order.names().map(extreme).collect())?.is_some() {
            return Ok(false);
        }
        let trial = Self { plan: Plan::Index(index.clone()), ..self.clone() };
        let nulls = vec![Bson::Null; self.order.names().count()];
        let start = Cursor::start(self.binding(), Direction::Forward);
        match trial.explain_from(Fetch::new(&start, 1), Some(&nulls), "queryPlanner") {
            Ok(explained) => {
                let planner = explained.get_document("queryPlanner").ok();
                Ok(planner
                    .and_then(|planner| planner.get("winningPlan"))
                    .is_some_and(|plan| !is_unfit(plan)))
            }
            // The index is still being built, or the filter needs another, as `$text` does.
            Err(error) if matches!(*error.kind, ErrorKind::Command(_)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Refuses arrays and misspelt names now, and not in the middle of a walk. A fitting index makes
    /// this needless, because it has the names and holds no arrays.
    fn check_fields(&self) -> Result<()> {
        if let Some(document) = self.find_any(self.filter.and(self.order.unsortable()))? {
            self.order.position(&document)?;
        }
        for name in self.order.names() {
            if self.find_any(doc! {name: {"$exists": true}})?.is_none()
                && self.find_any(Document::new())?.is_some()
            {
                let reason = "no document has such a field; check its spelling".into();
                return Err(Error::Unsortable { field: name.into(), reason });
            }
        }
        Ok(())
    }
}
