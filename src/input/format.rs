//! The formats that a caller can name.

/// A format to read inputs as, where it is not to be detected.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = UnknownName, parse_err_fn = unknown_format)]
#[non_exhaustive]
pub enum Format {
    /// One document a line.
    Ndjson,
    /// Documents in an array, or one after another however they are laid out.
    Json,
    /// The body of a `_bulk` request.
    Bulk,
    /// Hits with `_id` and `_source`, as elasticdump writes them or a search returns them.
    Export,
    /// A table with a header.
    Csv,
    /// A table with a header, separated by tabs.
    Tsv,
    /// One id a line.
    Ids,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 7] =
        [Self::Ndjson, Self::Json, Self::Bulk, Self::Export, Self::Csv, Self::Tsv, Self::Ids];

    /// Its name, in lower case, from which it also parses.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A name that no [`Format`] or [`Encoding`](super::Encoding) has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no {what} is named {name:?}; try {choices}")]
pub struct UnknownName {
    what: &'static str,
    name: String,
    choices: String,
}

impl UnknownName {
    pub(super) fn new(what: &'static str, name: &str, choices: &[&str]) -> Self {
        Self { what, name: name.to_owned(), choices: choices.join(", ") }
    }
}

fn unknown_format(name: &str) -> UnknownName {
    UnknownName::new("format", name, &Format::ALL.map(Format::as_str))
}
