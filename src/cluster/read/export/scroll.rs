//! Reading through a sliced scroll.

use serde_json::{Value, json};

use super::Strategy;
use crate::{
    cluster::{
        IndexSource, Reply,
        search::{Scroll, search_request},
    },
    export::{
        Chunk, Destination, Event, Export, Exported, Output, Result,
        lanes::{FIRST_BATCH, Lane},
        reconcile,
    },
    paging::Direction,
    search::reply::SearchReply,
};

/// How often a scroll is opened before it is concluded that it disagrees with the count.
const OPENINGS: u32 = 5;

pub(super) fn export(
    source: &IndexSource,
    export: &Export<'_>,
    to: Destination<'_>,
) -> Result<Exported> {
    let mut output = Output::open(to, export)?;
    let mut body = source.body_for(export);
    body["size"] = batch_size(source, export)?.into();
    body["track_total_hits"] = true.into();
    if source.is_sorted() {
        body["sort"] = source
            .plan
            .sort
            .iter()
            .map(|clause| clause.facing(Direction::Forward).to_json())
            .collect();
    }
    // Slices beyond the shards would make each shard hash all its ids.
    let shards = source.indices().iter().map(|index| index.shards()).min();
    let shards = shards.filter(|_| !source.is_sorted() && source.can_slice_by_id());
    let (slices, counted) = open_counted(source, &body, shards.unwrap_or(1).min(export.workers))?;
    let strategy = Strategy::Scroll.as_str();
    export.tell(Event::Started { strategy, counted, resumed: 0 });
    export.pump(slices.into_iter().enumerate().collect(), &mut output)?;
    reconcile(output.documents, counted..=counted)?;
    output.commit()?;
    Ok(Exported::new(strategy, counted, counted))
}

/// A scroll's size is fixed when it opens, so a few documents are measured first.
fn batch_size(source: &IndexSource, export: &Export<'_>) -> Result<usize> {
    let mut body = source.body_for(export);
    body["size"] = FIRST_BATCH.min(source.window()).into();
    let mut chunk = Chunk::new(export.lines);
    let reply = source.client.send(&search_request(&source.plan.search.name, &body))?;
    push_hits(&reply, &mut chunk)?;
    Ok(export.batch_after(&chunk).min(source.window()))
}

/// Opens the slices, and gives the number of documents in them.
///
/// Nothing else can count inside a scroll, and its own total has been seen to fall short with it.
/// So that total must lie between counts taken just before and just after.
fn open_counted<'a>(
    source: &'a IndexSource,
    body: &Value,
    max: usize,
) -> Result<(Vec<Slice<'a>>, u64)> {
    let mut openings = 0;
    loop {
        let before = source.count_in(None)?;
        let slices = (0..max).map(|id| Slice::open(source, body.clone(), id, max));
        let slices = slices.collect::<Result<Vec<_>>>()?;
        let after = source.count_in(None)?;
        let total = slices.iter().map(|slice| slice.total).sum();
        openings += 1;
        match reconcile(total, before.min(after)..=before.max(after)) {
            Err(_) if openings < OPENINGS => {}
            result => return result.map(|()| (slices, total)),
        }
    }
}

struct Slice<'a> {
    scroll: Scroll<'a>,
    first: Option<Reply>,
    total: u64,
}

impl<'a> Slice<'a> {
    fn open(source: &'a IndexSource, mut body: Value, id: usize, max: usize) -> Result<Self> {
        if max > 1 {
            body["slice"] = json!({"id": id, "max": max});
        }
        let mut scroll = Scroll::new(&source.client, &source.plan.search.name, body);
        let first = scroll.next()?.map(|(reply, _)| reply);
        let total =
            first.as_ref().map_or(Ok(0), |reply| SearchReply::parse(reply.bytes())?.total())?;
        Ok(Self { scroll, first, total })
    }
}

impl Lane for Slice<'_> {
    fn advance(&mut self, _: usize, chunk: &mut Chunk) -> Result<bool> {
        let reply = match self.first.take() {
            None if self.total > 0 => self.scroll.next()?.map(|(reply, _)| reply),
            first => first,
        };
        reply.map_or(Ok(false), |reply| push_hits(&reply, chunk).map(|()| true))
    }
}

fn push_hits(reply: &Reply, chunk: &mut Chunk) -> Result<()> {
    reply.search()?.hits().iter().try_for_each(|hit| {
        chunk.push(
            Some(&hit.index),
            &hit.id,
            hit.routing.as_deref(),
            hit.source().map(str::as_bytes),
        )
    })
}
