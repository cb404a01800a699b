//! What an index is like, and making it ready for keys.

mod mapping;
mod record;
mod sample;
mod target;

pub(super) use mapping::{key_properties, stamped_query};
pub(super) use record::SchemeRecord;
pub use record::recorded_scheme;
pub(super) use sample::{HitIdentity, check_id_fields, check_keys, check_names};
pub(super) use target::{Index, RawObject, Target, raw};

/// Whether `text` fits a pattern in which `*` stands for anything, as in templates and filters.
pub(super) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let after = |text: &'_ str, part| text.find(part).map(|at| at + str::len(part));
    inner.is_some_and(|inner| {
        middle.split('*').try_fold(0, |at, part| Some(at + after(&inner[at..], part)?)).is_some()
    })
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
