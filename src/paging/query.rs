//! Which documents a source holds.

use std::{fmt, str::FromStr};

use serde_json::{Value, json};

use super::{Error, Result};

/// A clause of the query language of Elasticsearch and OpenSearch. The default matches everything.
///
/// ```
/// use tiebreak::paging::Query;
///
/// let bare: Query = r#"{"term": {"status": "new"}}"#.parse()?;
/// assert_eq!(bare, r#"{"query":{"term":{"status":"new"}}}"#.parse()?);
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query(Value);

impl Query {
    /// Takes a clause, or a request body that has nothing but a `query`.
    pub fn new(mut clause: Value) -> Result<Self> {
        let members = clause.as_object().map(serde_json::Map::len);
        match (members, clause.get_mut("query")) {
            (Some(0), _) => Ok(Self::default()),
            (Some(1), Some(inner)) => Self::new(inner.take()),
            (Some(1), None) => Ok(Self(clause)),
            _ => Err(Error::BadQuery(
                r#"must be one clause, such as {"term":{"status":"new"}}, with no sort or size beside it"#
                    .to_owned(),
            )),
        }
    }

    /// The clause.
    pub fn as_json(&self) -> &Value {
        &self.0
    }

    /// Whether it may hold date arithmetic on `now`, so that its matches change by themselves.
    #[cfg(feature = "cluster")]
    pub(crate) fn reads_clock(&self) -> bool {
        let text = self.0.to_string();
        text.match_indices("now").any(|(at, _)| {
            !text[..at].ends_with(char::is_alphanumeric)
                && text[at + "now".len()..].starts_with(['"', '-', '+', '/', ']', '}', ' ', ')'])
        })
    }

    /// The matches that also pass `filter`, with their scores unchanged.
    #[cfg(feature = "cluster")]
    pub(crate) fn filtered(&self, filter: Value) -> Self {
        Self(json!({"bool": {"must": [self.0], "filter": [filter]}}))
    }
}

impl Default for Query {
    fn default() -> Self {
        Self(json!({"match_all": {}}))
    }
}

impl FromStr for Query {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let not_json = |error| Error::BadQuery(format!("is not JSON: {error}"));
        Self::new(serde_json::from_str(text).map_err(not_json)?)
    }
}

/// The same text for the same query, however it was laid out. Cursors are bound to it.
impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sorted = self.0.clone();
        sorted.sort_all_objects();
        write!(f, "{sorted}")
    }
}
