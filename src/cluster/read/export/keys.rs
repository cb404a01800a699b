//! Ranges of the key: for parts, and for an export that can be resumed.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Strategy;
use crate::{
    cluster::{IndexSource, Request},
    export::{Destination, Error, Export, Exported, Result, walks::Walks},
    key::PART_BITS,
    paging::{Source, TieOrder},
};

/// Checkpoints have a cursor for each, so this may never change.
const RANGES: u64 = 16;

/// One of several equal shares of the key's range. Together they hold each document once.
///
/// ```
/// use tiebreak::cluster::Part;
///
/// assert_eq!("2/8".parse::<Part>()?, Part::new(2, 8)?);
/// assert!("0/8".parse::<Part>().is_err());
/// # Ok::<(), tiebreak::export::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Counted from zero.
    index: u64,
    of: u64,
}

impl Part {
    const WHOLE: Self = Self { index: 0, of: 1 };

    /// Parts are numbered from 1.
    pub fn new(number: u32, of: u32) -> Result<Self> {
        let is_sound = (1..=of).contains(&number);
        is_sound.then(|| Self { index: u64::from(number) - 1, of: of.into() }).ok_or_else(malformed)
    }

    /// The outer parts are open-ended, so that no value falls outside them all.
    fn bounds(self, source: &IndexSource) -> Value {
        let bits = source.plan.mapping.scheme.key_bits().min(PART_BITS);
        let is_signed = bits < PART_BITS && source.plan.mapping.scheme.hasher().is_signed();
        let lowest = if is_signed { -(1 << (bits - 1)) } else { 0 };
        let edge = |index: u64| lowest + ((u128::from(index) << bits) / u128::from(self.of)) as i64;
        let lower = (self.index > 0).then(|| ("gte", edge(self.index)));
        let upper = (self.index + 1 < self.of).then(|| ("lt", edge(self.index + 1)));
        lower.into_iter().chain(upper).collect()
    }
}

fn malformed() -> Error {
    Error::Unsupported("a part is I/N, with I from 1 to N, such as 2/8".to_owned())
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = || {
            let (number, of) = text.split_once('/')?;
            number.parse().ok().zip(of.parse().ok())
        };
        numbers().ok_or_else(malformed).and_then(|(number, of)| Self::new(number, of))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.of)
    }
}

pub(super) fn part_of(source: &IndexSource, part: Option<Part>) -> IndexSource {
    match source.plan.key_field().zip(part.filter(|&part| part != Part::WHOLE)) {
        Some((key, part)) => source.filtered(json!({"range": {key: part.bounds(source)}})),
        None => source.clone(),
    }
}

pub(super) fn export(
    source: &IndexSource,
    part: Option<Part>,
    export: &Export<'_>,
    to: Destination<'_>,
) -> Result<Exported> {
    let ranges = if source.is_sorted() || source.plan.key_field().is_none() { 1 } else { RANGES };
    let Part { index, of } = part.unwrap_or(Part::WHOLE);
    let starts = (0..ranges).map(|range| {
        let range = part_of(source, Some(Part { index: index * ranges + range, of: of * ranges }));
        let start = range.start(TieOrder::Fields);
        (range, start)
    });
    let whole = part_of(source, part);
    let indices = source.indices();
    let uuids = indices.iter().filter_map(|index| index.setting("index.uuid"));
    let walks = Walks {
        strategy: Strategy::KeyRanges.as_str(),
        starts: starts.collect(),
        origins: uuids.map(str::to_owned).collect(),
        count: &|| whole.refresh().and_then(|()| Ok(whole.count_in(None)?)),
        // The matches of a query on the clock change with no write.
        writes: &|| if source.plan.search.reads_clock() { Ok(None) } else { writes(source) },
        order_can_change: source.is_sorted(),
        revision: &|| if source.is_sorted() { Ok(whole.revision()?) } else { Ok(None) },
    };
    walks.run(export, to)
}

/// Every write takes its shard's next sequence number, and those outlast a restart.
fn writes(source: &IndexSource) -> Result<Option<u64>> {
    #[derive(Deserialize)]
    struct Stats {
        #[serde(default)]
        indices: BTreeMap<String, Shards>,
    }
    #[derive(Deserialize)]
    struct Shards {
        shards: BTreeMap<String, Vec<Value>>,
    }

    let request = Request::get(&[&source.plan.search.name, "_stats", "docs"])
        .parameter("level", "shards")
        .parameter("filter_path", "indices.*.shards.*.seq_no.max_seq_no");
    let stats: Stats = match source.client.send(&request) {
        Err(error) if matches!(error.status(), Some(400..=410)) => return Ok(None),
        reply => reply?.json()?,
    };
    let shards: Vec<_> = stats.indices.values().flat_map(|index| index.shards.values()).collect();
    let taken = |copy: &Value| copy["seq_no"]["max_seq_no"].as_u64()?.checked_add(1);
    let sum = shards.iter().filter_map(|copies| copies.iter().filter_map(taken).max()).sum();
    // A shard that is down is left out, and would later pass for many writes.
    Ok((shards.len() == source.indices().iter().map(|index| index.shards()).sum::<usize>())
        .then_some(sum))
}
