//! The copies of an index that are refused before anything is read.

use super::options::Load;
use crate::cluster::{
    Error, IndexSource, Refusal, Result,
    index::{Target, wildcard_matches},
};

/// Refuses a source that does not store whole documents, and a target that is part of the source.
pub(super) fn check_copy(source: &IndexSource, load: &Load<'_>) -> Result<()> {
    let from = Target::get(&source.client, source.name())?;
    for index in &from.indices {
        if let Some(filter) = index.source_filter() {
            return Err(index.refuse(Refusal::PartlyStored(filter)));
        }
    }
    let is_part_of_source = match Target::find(load.client, load.index)? {
        Some(to) => share_an_index(&from, &to),
        // A new index would join a pattern, if that is on the same cluster.
        None if pattern_covers(&from.name, load.index) => Target::find(load.client, &from.name)?
            .is_some_and(|there| share_an_index(&from, &there)),
        None => false,
    };
    if is_part_of_source {
        return Err(Error::Refused { index: load.index.to_owned(), reason: Refusal::OwnSource });
    }
    Ok(())
}

/// Names and URLs prove nothing, since an alias or another address can lead to the same index.
fn share_an_index(one: &Target, other: &Target) -> bool {
    let mut uuids = one.indices.iter().filter_map(|index| index.setting("index.uuid"));
    uuids.any(|uuid| other.indices.iter().any(|index| index.setting("index.uuid") == Some(uuid)))
}

/// Whether a list such as `logs-*,-logs-old` has the name. The last part that fits it decides.
fn pattern_covers(patterns: &str, name: &str) -> bool {
    let fits = |pattern: &&str| wildcard_matches(pattern.trim_start_matches('-'), name);
    patterns.split(',').rfind(fits).is_some_and(|pattern| !pattern.starts_with('-'))
}
