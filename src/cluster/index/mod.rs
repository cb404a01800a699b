//! What an index is like, and making it ready for keys.
//!
//! A [`Target`] is what a name stands for: one or more [`Index`]es, with their mappings and
//! settings. Before a job writes, it checks the target's [`SchemeRecord`] and a sample of its
//! documents, and maps the key. While it runs, [`IndexUuids`] tells it whether the name still
//! stands for the same indices.

mod definitions;
mod description;
mod id_checks;
mod identity;
mod key_sample;
mod mapping;
mod record;
mod target;
mod uuids;

pub(super) use crate::key::SchemeRecord;
pub use definitions::Definitions;
pub(super) use description::{Index, RawObject, raw};
pub(super) use id_checks::{check_document_ids, check_id_fields};
pub(super) use identity::HitIdentity;
pub(super) use key_sample::{check_keys, sample_keys};
pub(super) use mapping::{key_properties, stamped_query};
pub use record::recorded_scheme;
pub(super) use target::Target;
pub(super) use uuids::IndexUuids;

/// Whether `text` fits a pattern in which `*` stands for anything, as in templates and filters.
pub(super) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut unmatched) = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail))
    else {
        return false;
    };
    for part in middle.split('*') {
        match unmatched.split_once(part) {
            Some((_, after)) => unmatched = after,
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::wildcard_matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, text) in
            [("a", "a"), ("*", ""), ("a*", "a"), ("l-*-*", "l-x-y"), ("*b*b", "bb")]
        {
            assert!(wildcard_matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("a", "ab"), ("a*a", "a"), ("l-*-*", "l-x"), ("*b*b*", "ab")] {
            assert!(!wildcard_matches(pattern, text), "{pattern} {text}");
        }
    }
}
