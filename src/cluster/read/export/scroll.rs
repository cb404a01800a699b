//! Reading through a scroll: a whole index in slices, or the latest writes to one shard.

use serde_json::json;

use super::{matches::Matches, strategy::Strategy};
use crate::{
    cluster::{Reply, index::Index, search::Scroll},
    export::{
        Error, Export, Result,
        reader::{
            Chunk, FIRST_BATCH, Findings, NoProgress, Output, Partition, Progress, Reader, Start,
            check_count,
        },
    },
    paging,
    search::{object::JsonObject, reply::SearchReply},
};

/// How often a scroll is opened before it is concluded that it disagrees with the count.
const OPENINGS: u32 = 5;

pub(super) struct ScrollReader<'a> {
    matches: &'a Matches,
    export: &'a Export<'a>,
    slices: Vec<Slice<'a>>,
    total: u64,
}

impl<'a> ScrollReader<'a> {
    pub fn new(matches: &'a Matches, export: &'a Export<'a>) -> Self {
        Self { matches, export, slices: Vec::new(), total: 0 }
    }
}

impl Reader for ScrollReader<'_> {
    type Progress = NoProgress;

    fn start(&mut self) -> Result<Start<NoProgress>> {
        let matches = self.matches;
        let mut slices = 1;
        if !matches.is_sorted() && matches.can_slice_by_id() {
            // Slices beyond the shards would make each shard hash all its ids.
            let shards = matches.indices().iter().map(Index::shards).min();
            slices = shards.unwrap_or(1).min(self.export.workers);
        }
        self.slices = open_counted(matches, self.export, slices)?;
        self.total = self.slices.iter().map(|slice| slice.total).sum();
        let progress = NoProgress { counted: Some(self.total) };
        Ok(Start { strategy: Strategy::Scroll.as_str(), job: None, progress })
    }

    fn read(&mut self, output: &Output<'_, NoProgress>) -> Result<()> {
        output.read_partitions(std::mem::take(&mut self.slices))
    }

    fn verify(&mut self, _: &NoProgress, documents: u64) -> Result<Findings> {
        check_count(documents, self.total..=self.total)?;
        Ok(Findings::default())
    }
}

/// Writes `matches`, which are in the shard with this number, as lines that may repeat earlier
/// ones. So a scroll that has lost a reply can simply be read again.
pub(super) fn read_shard<P: Progress>(
    matches: &Matches,
    shard: u32,
    output: &Output<'_, P>,
) -> Result<()> {
    let mut chunk = Chunk::new(matches.lines());
    for _ in 0..OPENINGS {
        let slices = match open_counted(matches, output.export, 1) {
            // These matches change with every write, and the lines so far are still good.
            Err(Error::Mismatch { .. }) => continue,
            opened => opened?,
        };
        let mut is_whole = true;
        for mut slice in slices {
            let mut came = 0;
            while let Some(reply) = slice.next_reply()? {
                chunk.clear();
                for hit in SearchReply::parse(reply.bytes())?.hits() {
                    matches.push_hit(&mut chunk, hit);
                    chunk.identify_last(&hit.index, shard, &hit.id, true);
                }
                output.write(&chunk, |_| {})?;
                came += chunk.documents;
            }
            is_whole &= came == slice.total;
        }
        if is_whole {
            return Ok(());
        }
    }
    Err(paging::Error::Incomplete("a scroll keeps disagreeing with its count".into()).into())
}

/// Opens a scroll in `max` slices.
///
/// Nothing else can count inside a scroll, and its own total has been seen to fall short with it.
/// So that total must lie between counts taken just before and just after.
fn open_counted<'a>(
    matches: &'a Matches,
    export: &Export<'_>,
    max: usize,
) -> Result<Vec<Slice<'a>>> {
    let body = matches.scroll_body().with("size", batch_size(matches, export)?);
    let mut openings = 0;
    loop {
        let before = matches.count()?;
        let slices = (0..max).map(|id| Slice::open(matches, body.clone(), id, max));
        let slices = slices.collect::<Result<Vec<_>>>()?;
        let after = matches.count()?;
        let total = slices.iter().map(|slice| slice.total).sum();
        openings += 1;
        match check_count(total, before.min(after)..=before.max(after)) {
            Ok(()) => return Ok(slices),
            Err(mismatch) if openings == OPENINGS => return Err(mismatch),
            Err(_) => {}
        }
    }
}

/// A scroll's size is fixed when it opens, so a few documents are measured first.
fn batch_size(matches: &Matches, export: &Export<'_>) -> Result<usize> {
    let body = matches.body().with("size", FIRST_BATCH.min(matches.window()));
    let mut sample = Chunk::new(matches.lines());
    matches.search(body, None, |reply| {
        for hit in reply.hits() {
            matches.push_hit(&mut sample, hit);
        }
        Ok(())
    })?;
    Ok(export.batch_size_for(&sample).min(matches.window()))
}

struct Slice<'a> {
    matches: &'a Matches,
    scroll: Scroll<'a>,
    first: Option<Reply>,
    total: u64,
}

impl<'a> Slice<'a> {
    fn open(matches: &'a Matches, mut body: JsonObject, id: usize, max: usize) -> Result<Self> {
        if max > 1 {
            body.set("slice", json!({"id": id, "max": max}));
        }
        let mut scroll = matches.scroll(&body);
        let first = scroll.next()?.map(|(reply, _)| reply);
        let total = match &first {
            Some(reply) => SearchReply::parse(reply.bytes())?.total()?,
            None => 0,
        };
        Ok(Self { matches, scroll, first, total })
    }

    fn next_reply(&mut self) -> Result<Option<Reply>> {
        if self.first.is_some() || self.total == 0 {
            return Ok(self.first.take());
        }
        Ok(self.scroll.next()?.map(|(reply, _)| reply))
    }
}

impl Partition<NoProgress> for Slice<'_> {
    fn read(&mut self, _: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        let Some(reply) = self.next_reply()? else { return Ok(false) };
        for hit in SearchReply::parse(reply.bytes())?.hits() {
            self.matches.push_hit(chunk, hit);
        }
        Ok(true)
    }
}
