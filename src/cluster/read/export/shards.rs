//! Where each shard's sequence numbers stand. Every write takes its shard's next number, and the
//! numbers outlast a restart.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::cluster::{Client, Request, Result, index::Target};

/// A range of numbers is split between workers only into pieces of at least this length.
const SHORTEST_PIECE: u64 = 1000;

/// One shard, over all its copies. Numbers start at 0, so -1 means that there is none yet.
#[derive(Clone, Debug)]
pub(super) struct Shard {
    pub index: String,
    pub index_uuid: String,
    pub number: u32,
    /// It changes when the numbers start to mean other writes, as after a restore.
    pub history_uuid: Option<String>,
    /// Every copy has all the writes up to this number, and no failover takes one back.
    pub global_checkpoint: i64,
    /// The highest number that any copy has seen.
    pub max_seq_no: i64,
    pub has_replicas: bool,
}

#[derive(Deserialize)]
struct Stats {
    #[serde(default)]
    indices: BTreeMap<String, IndexStats>,
}

#[derive(Deserialize)]
struct IndexStats {
    #[serde(default)]
    shards: BTreeMap<u32, Vec<CopyStats>>,
}

#[derive(Deserialize)]
struct CopyStats {
    routing: Option<Routing>,
    commit: Option<Commit>,
    seq_no: Option<SequenceNumbers>,
}

#[derive(Deserialize)]
struct Routing {
    primary: bool,
}

#[derive(Deserialize)]
struct Commit {
    user_data: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Deserialize)]
struct SequenceNumbers {
    max_seq_no: i64,
    global_checkpoint: i64,
}

impl Shard {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.index == other.index && self.number == other.number
    }

    /// Every shard of the target. None if a primary is down, or the server or the account gives no
    /// such statistics.
    pub fn read_all(client: &Client, target: &Target) -> Result<Option<Vec<Self>>> {
        let members = ["routing.primary", "commit.user_data.history_uuid", "seq_no"];
        let paths = members.map(|member| format!("indices.*.shards.*.{member}"));
        let request = Request::get(&[&target.name, "_stats", "docs"])
            .parameter("level", "shards")
            .parameter("filter_path", paths.join(","));
        let stats: Stats = match client.send(&request) {
            Err(error) if matches!(error.status(), Some(400..=410)) => return Ok(None),
            reply => reply?.json()?,
        };
        Ok(Self::all_in(&stats, target))
    }

    fn all_in(stats: &Stats, target: &Target) -> Option<Vec<Self>> {
        let is_primary = |copy: &&CopyStats| copy.routing.as_ref().is_some_and(|it| it.primary);
        let mut shards = Vec::new();
        for index in &target.indices {
            for number in 0..u32::try_from(index.shards()).ok()? {
                let copies = stats.indices.get(&index.name)?.shards.get(&number)?;
                let primary = copies.iter().find(is_primary)?;
                let user_data = primary.commit.as_ref().map(|commit| &commit.user_data);
                let highest = copies.iter().filter_map(|copy| Some(copy.seq_no?.max_seq_no)).max();
                shards.push(Self {
                    index: index.name.clone(),
                    index_uuid: index.setting("index.uuid")?.to_owned(),
                    number,
                    history_uuid: user_data.and_then(|data| data.get("history_uuid").cloned()),
                    // A shard that is still recovering reports -2.
                    global_checkpoint: Some(primary.seq_no?.global_checkpoint)
                        .filter(|&at| at >= -1)?,
                    max_seq_no: highest?,
                    has_replicas: copies.len() > 1,
                });
            }
        }
        Some(shards)
    }
}

/// How many numbers lie above `after`, up to `last`.
pub(super) fn numbers_between(after: i64, last: i64) -> u64 {
    u64::try_from(last.saturating_sub(after)).unwrap_or(0)
}

/// The numbers above `after`, up to `last`, as up to `pieces` ranges of the same kind.
pub(super) fn split_range(mut after: i64, last: i64, pieces: u64) -> Vec<[i64; 2]> {
    let piece = numbers_between(after, last).div_ceil(pieces).max(SHORTEST_PIECE);
    let mut ranges = Vec::new();
    while after < last {
        let end = after.saturating_add_unsigned(piece).min(last);
        ranges.push([after, end]);
        after = end;
    }
    ranges
}
