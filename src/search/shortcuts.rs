//! The one list of cases in which a server may take its sort shortcuts.
//!
//! To fill a page quickly, a server skips documents, segments and shards by the values of the first
//! sort field. For some types and options it skips documents that belong on the page. So a request
//! makes the server visit every match, unless its case is listed here.
//!
//! `tests/paging/conformance.rs` proves each entry on real servers. Extend it before the list.

use super::{Product, Server, clause::SortClause, mapping::Mapping, object::JsonObject};

/// The releases of OpenSearch that the suite runs on.
const PROVEN_VERSIONS: [(u32, u32); 2] = [(2, 19), (3, 5)];

const PROVEN_TYPES: [&str; 8] =
    ["byte", "date", "double", "float", "integer", "keyword", "long", "short"];

/// Whether the shortcuts are known to lose nothing for a sort that starts with `leading`, as the
/// user wrote it.
pub(super) fn are_proven(server: Server, mapping: &Mapping, leading: &SortClause) -> bool {
    PROVEN_VERSIONS.iter().any(|&version| server.is(Product::OpenSearch, version))
        && leading.is_field()
        && leading.has_default_options()
        && are_proven_for_field(mapping, &leading.name)
        && mapping.has_index_sort == Some(false)
}

/// Whether the field is of a kind that the suite covers.
pub(crate) fn are_proven_for_field(mapping: &Mapping, field: &str) -> bool {
    matches!(mapping.types_of(field)[..], [only] if PROVEN_TYPES.contains(&only))
        && mapping.is_indexed(field)
        && mapping.nested_path(field).is_none()
}

/// Whether the shortcuts have been seen to skip documents in silence for this kind of field.
#[cfg(feature = "cluster")]
pub(crate) fn are_known_to_skip(mapping: &Mapping, leading: &SortClause) -> bool {
    let types = mapping.types_of(&leading.name);
    let is_number_or_date = |kind: &&str| !["boolean", "ip", "keyword", "wildcard"].contains(kind);
    types.contains(&"scaled_float")
        || leading.options.contains_key("nested") && types.iter().any(is_number_or_date)
}

/// Makes the server visit every match. An exact count never reaches the number of hits at which
/// skipping starts, and `min_score` keeps the server from taking that count from its statistics.
pub(crate) fn turn_off(body: &mut JsonObject) {
    body.set("track_total_hits", true);
    if !body.has("min_score") {
        body.set("min_score", 0);
    }
}
