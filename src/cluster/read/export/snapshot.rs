//! Reading a point in time in the order of storage, which is several times as fast as any other.
//!
//! Elasticsearch skips to a cursor on `_shard_doc`. OpenSearch does so only on `_doc`, which is
//! unique only within a shard, so there each lane keeps to one shard.

use serde_json::{Value, json};

use super::Strategy;
use crate::{
    cluster::{IndexSource, Product, read::source::Snapshot},
    export::{
        Chunk, Destination, Event, Export, Exported, Output, Result, lanes::Lane, reconcile, walks,
    },
    paging,
    search::reply::ReplyHit,
};

/// Whether the server can slice a point in time, if the export needs that.
pub(super) fn is_fast_on(source: &IndexSource) -> bool {
    let server = source.client.server();
    server.is_at_least(Product::Elasticsearch, 7, 15)
        || server.is_at_least(Product::OpenSearch, 2, 4)
            && (source.is_sorted() || source.can_slice_by_id())
}

pub(super) fn export(
    source: &IndexSource,
    snapshot: &Snapshot<'_>,
    export: &Export<'_>,
    to: Destination<'_>,
) -> Result<Exported> {
    let mut output = Output::open(to, export)?;
    let (strategy, counted) =
        (Strategy::PointInTime.as_str(), source.count_in(Some(snapshot.id()))?);
    export.tell(Event::Started { strategy, counted, resumed: 0 });
    match stretches(source, snapshot, export)? {
        Some(lanes) => export.pump(lanes.into_iter().enumerate().collect(), &mut output)?,
        None => {
            let walk = export.lane(Unowned(source), snapshot.start(source))?;
            export.pump(vec![(0, walk)], &mut output)?;
        }
    }
    let allowed = match source.plan.search.reads_clock() {
        true => walks::allowed([counted, source.count_in(Some(snapshot.id()))?], None),
        false => counted..=counted,
    };
    let documents = output.documents;
    reconcile(documents, allowed)?;
    output.commit()?;
    Ok(Exported::new(strategy, documents, counted))
}

/// A source whose walks leave their point in time open, for a last count.
struct Unowned<'a>(&'a IndexSource);

impl paging::Source for Unowned<'_> {
    fn binding(&self) -> paging::Binding {
        self.0.binding()
    }

    fn fetch(&self, fetch: paging::Fetch<'_>) -> paging::Result<paging::Batch> {
        self.0.fetch(fetch)
    }

    fn count(&self, context: &[u8]) -> paging::Result<u64> {
        self.0.count(context)
    }
}

/// Lanes that cover the point in time, unless it must be walked as one.
fn stretches<'a>(
    source: &'a IndexSource,
    snapshot: &Snapshot<'_>,
    export: &Export<'_>,
) -> Result<Option<Vec<Stretch<'a>>>> {
    if source.is_sorted() || !is_fast_on(source) {
        return Ok(None);
    }
    let stretch = |id: usize, max: usize, field: &str| {
        let mut body = source.body_for(export);
        (body["sort"], body["track_total_hits"]) = (json!([field]), false.into());
        if max > 1 {
            body["slice"] = json!({"id": id, "max": max});
        }
        Stretch { source, snapshot: snapshot.id().to_owned(), body, after: -1, last: i64::MAX }
    };
    if source.client.server().product() == Product::Elasticsearch {
        let slices = (0..export.workers).map(|id| stretch(id, export.workers, "_shard_doc"));
        return Ok(Some(slices.collect()));
    }
    // An alias that routes searches has fewer shards than its indices.
    let shards = source.indices().iter().map(|index| index.shards()).sum();
    if snapshot.shards() != Some(shards) {
        return Ok(None);
    }
    let mut lanes = Vec::new();
    for index in &source.indices() {
        // As many slices as shards are those shards.
        for id in 0..index.shards() {
            let mut shard = stretch(id, index.shards(), "_doc");
            if source.indices().len() > 1 {
                let filters = [shard.body["query"].take(), json!({"term": {"_index": index.name}})];
                shard.body["query"] = json!({"bool": {"filter": filters}});
            }
            lanes.extend(shard.split(export.workers.div_ceil(shards))?);
        }
    }
    Ok(Some(lanes))
}

/// The documents whose numbers are above `after`, up to `last`.
#[derive(Clone)]
struct Stretch<'a> {
    source: &'a IndexSource,
    snapshot: String,
    body: Value,
    after: i64,
    last: i64,
}

impl Stretch<'_> {
    fn split(self, pieces: usize) -> Result<Vec<Self>> {
        if pieces == 1 {
            return Ok(vec![self]);
        }
        let mut body = self.body.clone();
        (body["sort"], body["size"], body["_source"]) =
            (json!([{"_doc": "desc"}]), 1.into(), false.into());
        let highest = self.source.ask(
            serde_json::from_str(&body.to_string()).unwrap_or_default(),
            Some(&self.snapshot),
            |reply| reply.hits().first().map_or(Ok(-1), number_of),
        )?;
        let highest = i32::try_from(highest).map_err(|_| no_number())?;
        let edge = |piece: usize| (i64::from(highest) + 1) * piece as i64 / pieces as i64 - 1;
        let piece = |piece| Self { after: edge(piece), last: edge(piece + 1), ..self.clone() };
        Ok((0..pieces).map(piece).filter(|piece| piece.after < piece.last).collect())
    }
}

fn number_of(hit: &ReplyHit<'_>) -> paging::Result<i64> {
    let number = || hit.sort?.get().strip_prefix('[')?.strip_suffix(']')?.trim().parse().ok();
    number().ok_or_else(no_number)
}

fn no_number() -> paging::Error {
    paging::Error::BadReply("a hit has no document number".into())
}

impl Lane for Stretch<'_> {
    fn advance(&mut self, size: usize, chunk: &mut Chunk) -> Result<bool> {
        let left = usize::try_from(self.last.saturating_sub(self.after)).unwrap_or(usize::MAX);
        let (size, mut body) = (size.min(self.source.window()).min(left), self.body.clone());
        body["size"] = size.into();
        if self.after >= 0 {
            body["search_after"] = json!([self.after]);
        }
        let mut newest_id = None;
        let has_more = self.source.ask(
            serde_json::from_str(&body.to_string()).unwrap_or_default(),
            Some(&self.snapshot),
            |mut reply| {
                newest_id = reply.pit_id.take();
                for hit in reply.hits() {
                    let number = number_of(hit)?;
                    if std::mem::replace(&mut self.after, number) >= number {
                        return Err(paging::Error::Stuck);
                    }
                    if number > self.last {
                        break;
                    }
                    let source = hit.source.map(|source| source.get().as_bytes());
                    if let Err(error) =
                        chunk.push(Some(&hit.index), &hit.id, hit.routing.as_deref(), source)
                    {
                        return Ok(Err(error));
                    }
                }
                Ok(Ok(reply.hits().len() >= size && self.after < self.last))
            },
        )?;
        if let Some(id) = newest_id {
            self.snapshot = id;
        }
        has_more
    }
}
