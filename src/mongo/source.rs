//! A collection as a source of pages.

use mongodb::{
    bson::{Bson, Document, RawBsonRef, RawDocument, RawDocumentBuf, doc},
    error::ErrorKind,
    options::FindOptions,
    sync::{Collection, Database},
};

use super::{
    Filter, MissingIndex,
    catalog::Catalog,
    index::Plan,
    json::to_json,
    order::{TotalOrder, unreadable},
    runtime::outside_runtime,
};
use crate::{
    key::identity_of_valid_json,
    paging::{Batch, Binding, Error, Fetch, Hit, Result, Revision, Sort, Source, Total},
};

/// The matches of a filter in a collection, in the order of a sort that ends in `_id`.
///
/// Cursors keep BSON types, hold no state on the server and never expire. Documents come as
/// Extended JSON. Open a source once and share it between threads; open it again after creating or
/// dropping an index.
#[derive(Clone)]
pub struct CollectionSource {
    pub(super) database: Database,
    pub(super) collection: Collection<RawDocumentBuf>,
    /// The same collection, or the one under a view. Its statistics show the writes.
    pub(super) stored_in: Collection<Document>,
    pub(super) filter: Filter,
    pub(super) order: TotalOrder,
    pub(super) plan: Plan,
    pub(super) binding: Binding,
}

impl CollectionSource {
    /// Looks for an index that holds the sort, and checks that the sort can work.
    ///
    /// `_id` ends the sort, ascending unless the sort names it.
    pub fn open(database: &Database, collection: &str, filter: Filter, sort: Sort) -> Result<Self> {
        let order = TotalOrder::new(&sort)?;
        let bytes =
            filter.0.to_vec().map_err(|error| Error::BadQuery(format!("is not BSON: {error}")))?;
        let names =
            ["mongodb", database.name(), collection, &order.sort().to_string()].map(str::to_owned);
        let binding = Binding::of(names.iter().map(String::as_bytes).chain([&bytes[..]]));
        let catalog = outside_runtime(|| Catalog::read(database, collection))?;
        let mut source = Self {
            database: database.clone(),
            collection: database.collection(collection),
            stored_in: database.collection(&catalog.stored_in),
            filter,
            order,
            plan: Plan::Scan(None),
            binding,
        };
        source.plan = outside_runtime(|| source.choose_plan(&catalog))?;
        Ok(source)
    }

    /// The name of the index that pages are read along. Without one they are just as right, but
    /// each sorts every match.
    pub fn index_name(&self) -> Option<&str> {
        match &self.plan {
            Plan::Index(index) => Some(&index.name),
            Plan::Scan(_) => None,
        }
    }

    /// The index to create, if none fits and one would.
    pub fn missing_index(&self) -> Option<&MissingIndex> {
        match &self.plan {
            Plan::Index(_) => None,
            Plan::Scan(missing) => missing.as_ref(),
        }
    }

    /// The server's `explain` of the request for a page, with `executionStats`.
    pub fn explain(&self, fetch: Fetch<'_>) -> Result<Document> {
        fetch.cursor.check(self.binding)?;
        let from = self.start_of(fetch)?;
        Ok(outside_runtime(|| self.explain_from(fetch, from.as_deref(), "executionStats"))?)
    }

    pub(super) fn explain_from(
        &self,
        fetch: Fetch<'_>,
        from: Option<&[Bson]>,
        verbosity: &str,
    ) -> mongodb::error::Result<Document> {
        let (filter, options) = self.request(fetch, from);
        let mut find = doc! {"find": self.collection.name(), "filter": filter};
        find.extend(mongodb::bson::serialize_to_document(&options)?);
        self.database.run_command(doc! {"explain": find, "verbosity": verbosity}).run()
    }

    pub(super) fn find_any(&self, filter: Document) -> Result<Option<RawDocumentBuf>> {
        Ok(self.collection.find_one(filter).run()?)
    }

    pub(super) fn start_of(&self, fetch: Fetch<'_>) -> Result<Option<Vec<Bson>>> {
        fetch.cursor.position.as_ref().map(|position| self.order.values(position)).transpose()
    }

    pub(super) fn request(
        &self,
        fetch: Fetch<'_>,
        from: Option<&[Bson]>,
    ) -> (Document, FindOptions) {
        let direction = fetch.cursor.direction;
        // Two more are asked for: the first may be the cursor's own document, and the last shows
        // whether anything lies beyond the page.
        let limit = i32::try_from(fetch.size.saturating_add(2)).unwrap_or(i32::MAX);
        let mut options = FindOptions::builder()
            .sort(self.order.keys(direction))
            .limit(i64::from(limit))
            .batch_size(limit.unsigned_abs())
            .projection((!fetch.documents).then(|| self.order.projection()))
            .build();
        if let Plan::Index(index) = &self.plan {
            index.set_hint_and_bounds(&mut options, from, direction);
            return (self.filter.0.clone(), options);
        }
        options.allow_disk_use = Some(true);
        // An array that was written since the source was opened must fail the walk, not be skipped.
        let beyond =
            |from| doc! {"$or": [self.order.beyond(from, direction), self.order.unsortable()]};
        (from.map_or_else(|| self.filter.0.clone(), |from| self.filter.and(beyond(from))), options)
    }

    fn find(&self, filter: Document, options: FindOptions, documents: bool) -> Result<Vec<Hit>> {
        outside_runtime(|| {
            let mut found = self.collection.find(filter).with_options(options).run()?;
            let mut hits = Vec::new();
            while found.advance()? {
                hits.push(self.hit(found.current(), documents)?);
            }
            Ok(hits)
        })
    }

    pub(super) fn hit(&self, document: &RawDocument, with_document: bool) -> Result<Hit> {
        let json = |value| to_json(value).map_err(|error| unreadable(document, error));
        let id = document.get("_id").map_err(|error| unreadable(document, error))?;
        let id = json(id.unwrap_or(RawBsonRef::Null))?;
        Ok(Hit {
            others: Vec::new(),
            index: None,
            id: identity_of_valid_json(id.get()).unwrap_or(id.get().into()).into_owned(),
            typed_id: (with_document && !id.get().starts_with('"')).then_some(id),
            routing: None,
            source: with_document.then(|| json(document.into())).transpose()?,
            position: self.order.position(document)?,
        })
    }
}

impl Source for CollectionSource {
    fn binding(&self) -> Binding {
        self.binding
    }

    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
        let from = self.start_of(fetch)?;
        let (filter, options) = self.request(fetch, from.as_deref());
        let mut hits = self.find(filter, options.clone(), fetch.documents)?;
        if let (Some(from), Plan::Index(index)) = (&from, &self.plan)
            && index.includes_start(fetch.cursor.direction)
            && let Some(first) = hits.first()
        {
            if Some(&first.position) == fetch.cursor.position.as_ref() {
                hits.remove(0);
            } else {
                // The cursor's document is gone, or has values that are equal but not the same,
                // as 1.0 is to 1. Only the server can tell, and that takes it longer.
                let others = self.filter.and(self.order.other_than(from));
                hits = self.find(others, options, fetch.documents)?;
            }
        }
        Batch::from_lookahead(fetch, hits, Vec::new())
    }

    fn count(&self, _: &[u8]) -> Result<u64> {
        Ok(outside_runtime(|| self.collection.count_documents(self.filter.0.clone()).run())?)
    }

    fn longest_stride(&self) -> usize {
        // Without an index every request is a scan, so few are better.
        if self.index_name().is_some() { 20_000 } else { 200_000 }
    }

    /// The size of the collection that stores the documents, and its count of writes. That count
    /// leaves out `$merge`, `$out` and replication.
    fn revision(&self) -> Result<Option<Revision>> {
        let statistics = doc! {"$collStats": {"latencyStats": {}, "count": {}}};
        // A sharded collection gives one row for each shard.
        let sums = doc! {"$group": {"_id": null, "documents": {"$sum": "$count"}, "writes": {"$sum": "$latencyStats.writes.ops"}}};
        let read = || self.stored_in.aggregate([statistics, sums]).run()?.next().transpose();
        let sums = match outside_runtime(read) {
            Ok(Some(sums)) => sums,
            Ok(None) => return Ok(None),
            // The account may lack the right to read statistics.
            Err(error) if matches!(*error.kind, ErrorKind::Command(_)) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let text_of = |name| sums.get(name).map(Bson::to_string).unwrap_or_default();
        Ok(Some(Revision::of([text_of("documents"), text_of("writes")])))
    }

    /// No write changes an `_id`. If the filter pins a field to one value, a write to that field
    /// ends the document's match, and does not move it among the matches.
    fn order_can_change(&self) -> bool {
        let is_fixed = |name: &str| {
            name == "_id" || name.starts_with("_id.") || self.filter.pinned(name).is_some()
        };
        !self.order.names().all(is_fixed)
    }

    fn count_up_to(&self, cap: u64) -> Result<Total> {
        let limit = cap.saturating_add(1).min(i64::MAX.unsigned_abs());
        let count = || self.collection.count_documents(self.filter.0.clone()).limit(limit).run();
        Ok(Total::capped(outside_runtime(count)?, cap))
    }
}

/// The driver's `Debug` would show the user's name and the options of the URL.
impl std::fmt::Debug for CollectionSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("CollectionSource");
        fields.field("collection", &self.collection.namespace()).field("filter", &self.filter);
        fields.field("order", &self.order).field("plan", &self.plan).finish_non_exhaustive()
    }
}
