//! The formats that a caller can name.

use std::{fmt, str::FromStr};

/// A format to read inputs as, where it is not to be detected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    /// Its name, which [`FromStr`] takes.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Ndjson => "ndjson",
            Self::Json => "json",
            Self::Bulk => "bulk",
            Self::Export => "export",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Ids => "ids",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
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

impl FromStr for Format {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let known = Self::ALL.into_iter().find(|format| format.as_str() == name);
        known.ok_or_else(|| UnknownName::new("format", name, &Self::ALL.map(Self::as_str)))
    }
}
