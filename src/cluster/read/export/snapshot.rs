//! Reading a point in time. Without a sort it is read in the order of storage, which is several
//! times as fast as any other.
//!
//! Elasticsearch skips to a cursor on `_shard_doc`. OpenSearch does so only on `_doc`, which is
//! unique only within a shard, so there each partition keeps to one shard. A count in the same
//! point in time proves that nothing was skipped.

use serde_json::json;

use super::{matches::Matches, strategy::Strategy};
use crate::{
    cluster::{Product, index::Index, read::source::Snapshot},
    export::{
        Result,
        reader::{
            Chunk, Counts, Findings, NoProgress, Output, Partition, Reader, Start, WalkPartition,
            check_count,
        },
    },
    paging,
    search::{object::JsonObject, reply::ReplyHit},
};

/// Whether the server can slice a point in time, if the export needs that.
pub(super) fn is_fast_on(matches: &Matches) -> bool {
    let server = matches.client().server();
    server.is_at_least(Product::Elasticsearch, 7, 15)
        || server.is_at_least(Product::OpenSearch, 2, 4)
            && (matches.is_sorted() || matches.can_slice_by_id())
}

pub(super) struct SnapshotReader<'a> {
    matches: &'a Matches,
    snapshot: &'a Snapshot<'a>,
    counted: u64,
}

impl<'a> SnapshotReader<'a> {
    pub fn new(matches: &'a Matches, snapshot: &'a Snapshot<'a>) -> Self {
        Self { matches, snapshot, counted: 0 }
    }

    /// Partitions that cover the point in time, unless it must be walked as one.
    fn partitions(&self, workers: usize) -> Result<Option<Vec<StoredRange<'a>>>> {
        let matches = self.matches;
        if matches.is_sorted() || !is_fast_on(matches) {
            return Ok(None);
        }
        if matches.client().server().product() == Product::Elasticsearch {
            let slice = |id| self.slice(matches.body(), id, workers, "_shard_doc");
            return Ok(Some((0..workers).map(slice).collect()));
        }
        // An alias that routes searches has fewer shards than its indices.
        let shards = matches.indices().iter().map(Index::shards).sum();
        if self.snapshot.shards() != Some(shards) {
            return Ok(None);
        }
        let mut partitions = Vec::new();
        for index in matches.indices() {
            let body = matches.in_index(&index.name).body();
            // With as many slices as shards, each slice is one shard.
            for id in 0..index.shards() {
                let shard = self.slice(body.clone(), id, index.shards(), "_doc");
                partitions.extend(shard.split(workers.div_ceil(shards))?);
            }
        }
        Ok(Some(partitions))
    }

    fn slice(&self, body: JsonObject, id: usize, max: usize, order: &str) -> StoredRange<'a> {
        let mut body = body.with("sort", [order]).with("track_total_hits", false);
        if max > 1 {
            body.set("slice", json!({"id": id, "max": max}));
        }
        let snapshot = self.snapshot.id().to_owned();
        StoredRange { matches: self.matches, snapshot, body, after: -1, last: i64::MAX }
    }
}

impl Reader for SnapshotReader<'_> {
    type Progress = NoProgress;

    fn start(&mut self) -> Result<Start<NoProgress>> {
        self.counted = self.matches.count_in(Some(self.snapshot.id()))?;
        let progress = NoProgress { counted: Some(self.counted) };
        Ok(Start { strategy: Strategy::PointInTime.as_str(), job: None, progress })
    }

    fn read(&mut self, output: &Output<'_, NoProgress>) -> Result<()> {
        if let Some(partitions) = self.partitions(output.export.workers)? {
            return output.read_partitions(partitions);
        }
        let start = self.matches.start_of_walk_in(self.snapshot);
        output.read_partitions(vec![WalkPartition::new(
            0,
            self.matches,
            start,
            self.matches.lines(),
        )?])
    }

    fn verify(&mut self, _: &NoProgress, documents: u64) -> Result<Findings> {
        let mut allowed = self.counted..=self.counted;
        if self.matches.reads_clock() {
            let after = self.matches.count_in(Some(self.snapshot.id()))?;
            allowed = Counts { before: self.counted, after, writes: None }.allowed();
        }
        check_count(documents, allowed)?;
        Ok(Findings::default())
    }
}

/// The documents of one slice whose numbers in storage are above `after`, up to `last`.
#[derive(Clone)]
struct StoredRange<'a> {
    matches: &'a Matches,
    /// The newest id of the point in time.
    snapshot: String,
    body: JsonObject,
    after: i64,
    last: i64,
}

impl StoredRange<'_> {
    /// Divides a whole shard into up to `pieces` equal ranges.
    fn split(self, pieces: usize) -> Result<Vec<Self>> {
        if pieces == 1 {
            return Ok(vec![self]);
        }
        let body = self.body.clone().with("sort", json!([{"_doc": "desc"}]));
        let body = body.with("size", 1).with("_source", false);
        let highest = self.matches.search(body, Some(&self.snapshot), |reply| {
            reply.hits().first().map_or(Ok(-1), number_of)
        })?;
        let highest = i32::try_from(highest).map_err(|_| no_number())?;
        let edge = |piece: usize| (i64::from(highest) + 1) * piece as i64 / pieces as i64 - 1;
        let piece = |piece| Self { after: edge(piece), last: edge(piece + 1), ..self.clone() };
        Ok((0..pieces).map(piece).filter(|piece| piece.after < piece.last).collect())
    }

    fn read_batch(
        &mut self,
        matches: &Matches,
        size: usize,
        chunk: &mut Chunk,
    ) -> paging::Result<bool> {
        let left = usize::try_from(self.last.saturating_sub(self.after)).unwrap_or(usize::MAX);
        let size = size.min(matches.window()).min(left);
        let mut body = self.body.clone().with("size", size);
        if self.after >= 0 {
            body.set("search_after", [self.after]);
        }
        let snapshot = self.snapshot.clone();
        matches.search(body, Some(&snapshot), |mut reply| {
            if let Some(newest) = reply.pit_id.take() {
                self.snapshot = newest;
            }
            for hit in reply.hits() {
                let number = number_of(hit)?;
                if number <= self.after {
                    return Err(paging::Error::Stuck);
                }
                self.after = number;
                if number > self.last {
                    break;
                }
                matches.push_hit(chunk, hit);
            }
            Ok(reply.hits().len() >= size && self.after < self.last)
        })
    }
}

impl Partition<NoProgress> for StoredRange<'_> {
    fn read(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        let matches = self.matches;
        Ok(matches
            .within_reply_limit(size, |matches, size| self.read_batch(matches, size, chunk))?)
    }
}

fn number_of(hit: &ReplyHit<'_>) -> paging::Result<i64> {
    let number = || hit.sort?.get().strip_prefix('[')?.strip_suffix(']')?.trim().parse().ok();
    number().ok_or_else(no_number)
}

fn no_number() -> paging::Error {
    paging::Error::BadReply("a hit has no document number".into())
}
