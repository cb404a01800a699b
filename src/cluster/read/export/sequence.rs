//! Exporting shard by shard, in the order in which the documents were written.
//!
//! An update gives its document a higher sequence number, so the export has three stages:
//!
//! 1. It reads each shard in [`Windows`], up to the global checkpoint at the start.
//! 2. It reads on up to the global checkpoint of that later moment.
//! 3. It reads whatever lies beyond through a scroll. That is a snapshot, so writers cannot keep a
//!    document ahead of the export for ever.
//!
//! A document that is there throughout is either in a window when that is read, or has moved past
//! them all and is in the scroll. One that is in both is written twice, and the driver keeps its
//! later line. The last two stages read nothing of a shard that took no write.

use std::time::Duration;

use serde_json::json;

use super::{
    matches::{KeyCheck, Matches},
    scroll,
    sequence_progress::SequenceProgress,
    shards::Shard,
    strategy::Strategy,
    windows::Windows,
};
use crate::{
    cluster::{Error as ClusterError, read::source::cluster_error},
    export::{
        Error, Result,
        reader::{Chunk, Counts, Findings, Job, Output, Partition, Reader, Start, check_count},
    },
    paging::Source,
};

/// Replicas are usually a few milliseconds behind, which is not worth reporting as a retry.
const QUIET_WAITS: u32 = 20;
const QUIET_WAIT: Duration = Duration::from_millis(50);

pub(super) struct SequenceReader {
    /// Through the primaries, where replicas can lag behind a refresh.
    matches: Matches,
    key_check: Option<KeyCheck>,
    workers: usize,
}

impl SequenceReader {
    /// Why these matches cannot be read by sequence numbers, if they cannot.
    pub fn obstacle(matches: &Matches) -> Result<Option<Error>> {
        let obstacle = |reason: &str| {
            Ok(Some(Error::Unsupported(format!("sequence numbers cannot be used: {reason}"))))
        };
        if matches.is_sorted() {
            return obstacle("they give no sorted order");
        }
        let Some(target) = matches.target() else {
            return obstacle("the account may not read the index's settings");
        };
        // This waits for shards that are down, which would otherwise pass for a lack of statistics.
        matches.count()?;
        match matches.filtered(json!({"range": {"_seq_no": {"lt": 0}}})).count() {
            Err(Error::Paging(error))
                if cluster_error(&error).and_then(ClusterError::status) == Some(400) =>
            {
                return obstacle("the index keeps none");
            }
            result => result?,
        };
        if Shard::read_all(matches.client(), target)?.is_none() {
            return obstacle("the server or the account gives no statistics of shards");
        }
        match matches.client().refresh(matches.name()) {
            Err(error) if matches!(error.status(), Some(403..=405 | 410)) => {
                obstacle("the account may not refresh the index")
            }
            Err(error) => Err(error.into()),
            Ok(()) => Ok(None),
        }
    }

    pub fn new(matches: &Matches, key_check: Option<KeyCheck>, workers: usize) -> Self {
        let mut current = matches.clone();
        if has_lagging_replicas(matches) {
            current = current.with_preference("_primary".to_owned());
        }
        Self { matches: current, key_check, workers }
    }

    pub fn job(&self) -> Job {
        let parts = [self.matches.binding().0.into(), Strategy::SequenceNumbers.as_str().into()];
        Job::new(parts.into_iter().chain(self.matches.shape()), self.matches.lines())
    }

    pub fn in_shard(&self, index: &str, shard: u32) -> Matches {
        let copy = if has_lagging_replicas(&self.matches) { "|_primary" } else { "" };
        self.matches.in_index(index).with_preference(format!("_shards:{shard}{copy}"))
    }

    pub fn refresh(&self) -> Result<()> {
        Ok(self.matches.client().refresh(self.matches.name())?)
    }

    /// The shards behind the name now, once all have a primary and they are `ready`.
    pub fn shards_when(&self, ready: impl Fn(&[Shard]) -> bool) -> Result<Vec<Shard>> {
        let client = self.matches.client();
        let (mut backoff, mut waits) = (client.backoff(), 0);
        loop {
            if let Some(target) = self.matches.current_target()?
                && let Some(shards) = Shard::read_all(client, &target)?
                && ready(&shards)
            {
                return Ok(shards);
            }
            waits += 1;
            if waits <= QUIET_WAITS {
                client.sleep(QUIET_WAIT)?;
            } else {
                backoff.wait_after(ClusterError::Partial {
                    request: format!("GET /{}/_stats", self.matches.name()),
                    reason: "a shard is down, or a replica is behind".to_owned(),
                })?;
            }
        }
    }

    /// The shards now. It fails if the numbers that were read no longer mean what they did.
    fn shards_since(&self, progress: &SequenceProgress) -> Result<Vec<Shard>> {
        let shards = self.shards_when(|_| true)?;
        match progress.replaced_index(&shards) {
            Some(index) => Err(Error::Replaced(index.to_owned())),
            None => Ok(shards),
        }
    }

    fn read_unread(&self, output: &Output<'_, SequenceProgress>) -> Result<()> {
        let mut partitions = Vec::new();
        for (shard_at, shard) in output.progress().shards.iter().enumerate() {
            for (range_at, &[after, last]) in shard.unread.iter().enumerate() {
                if after < last {
                    let matches = self.in_shard(&shard.index, shard.shard);
                    let windows =
                        Windows::new(matches, shard.shard, [after, last], last > shard.start);
                    partitions.push(RangePartition { shard_at, range_at, windows });
                }
            }
        }
        output.read_partitions(partitions)
    }

    fn read_beyond_windows(&self, output: &Output<'_, SequenceProgress>) -> Result<()> {
        let progress = output.progress();
        let mut written = self.shards_since(&progress)?;
        written.retain(|shard| shard.max_seq_no > progress.end_of(shard));
        if written.is_empty() {
            return Ok(());
        }
        // An update that hid a document from a window on one copy must be on all the others.
        let is_on_every_copy = |then: &Shard, now: &Shard| {
            !now.is_same_as(then)
                || !now.has_replicas
                || now.global_checkpoint >= then.max_seq_no.min(now.max_seq_no)
        };
        self.shards_when(|shards| {
            written.iter().all(|then| shards.iter().all(|now| is_on_every_copy(then, now)))
        })?;
        self.refresh()?;
        for shard in &written {
            let beyond = json!({"range": {"_seq_no": {"gt": progress.end_of(shard)}}});
            let matches = self.in_shard(&shard.index, shard.number).filtered(beyond);
            scroll::read_shard(&matches, shard.number, output)?;
        }
        Ok(())
    }
}

/// With OpenSearch's segment replication, a replica copies segments some time after a refresh.
fn has_lagging_replicas(matches: &Matches) -> bool {
    let mut kinds =
        matches.indices().iter().filter_map(|index| index.setting("index.replication.type"));
    kinds.any(|kind| kind.eq_ignore_ascii_case("segment"))
}

impl Reader for SequenceReader {
    type Progress = SequenceProgress;

    fn start(&mut self) -> Result<Start<SequenceProgress>> {
        // A write below the global checkpoint can be searched only after the next refresh.
        let shards = self.shards_when(|_| true)?;
        self.refresh()?;
        let progress = SequenceProgress::new(self.matches.count()?, &shards, self.workers);
        let strategy = Strategy::SequenceNumbers.as_str();
        Ok(Start { strategy, job: Some(self.job()), progress })
    }

    fn read(&mut self, output: &Output<'_, SequenceProgress>) -> Result<()> {
        self.read_unread(output)?;
        let shards = self.shards_since(&output.progress())?;
        if output.update(|progress| progress.extend_to(&shards, self.workers)) {
            self.refresh()?;
            self.read_unread(output)?;
        }
        self.read_beyond_windows(output)
    }

    fn verify(&mut self, progress: &SequenceProgress, documents: u64) -> Result<Findings> {
        self.refresh()?;
        // A document that has lost its key is in no part. One that got it back was read then.
        if let Some(check) = &self.key_check {
            check.run()?;
        }
        let after = self.matches.count()?;
        let writes = progress.writes_until(&self.shards_since(progress)?);
        let writes = (!self.matches.reads_clock()).then_some(writes);
        check_count(documents, Counts { before: progress.counted, after, writes }.allowed())?;
        Ok(Findings::default())
    }
}

/// One of the unread ranges, with its place in the progress.
struct RangePartition {
    shard_at: usize,
    range_at: usize,
    windows: Windows,
}

impl Partition<SequenceProgress> for RangePartition {
    fn read(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        Ok(self.windows.read_next(size, chunk)?)
    }

    fn record(&self, progress: &mut SequenceProgress) {
        progress.shards[self.shard_at].unread[self.range_at][0] = self.windows.after;
    }
}
