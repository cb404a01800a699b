//! Which documents a source holds.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde_json::{Value, json, value::RawValue};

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
#[derive(Clone, Debug)]
pub struct Query {
    clause: Value,
    /// What is sent. Parsing can round a number, so the text that the user wrote is kept.
    text: Box<RawValue>,
}

impl Query {
    /// Takes a clause, or a request body that has nothing but a `query`.
    pub fn new(mut clause: Value) -> Result<Self> {
        let members = clause.as_object().map(serde_json::Map::len);
        match (members, clause.get_mut("query")) {
            (Some(0), _) => Ok(Self::default()),
            (Some(1), Some(inner)) => Self::new(inner.take()),
            (Some(1), None) => Ok(Self::of(clause)),
            _ => Err(Error::BadQuery(
                r#"must be one clause, such as {"term":{"status":"new"}}, with no sort or size beside it"#
                    .to_owned(),
            )),
        }
    }

    /// The clause.
    pub fn as_json(&self) -> &Value {
        &self.clause
    }

    pub(crate) fn as_raw(&self) -> &RawValue {
        &self.text
    }

    fn of(clause: Value) -> Self {
        Self { text: serde_json::value::to_raw_value(&clause).unwrap_or_default(), clause }
    }

    /// The matches that also pass `filter`, with their scores unchanged.
    pub(crate) fn filtered(&self, filter: Value) -> Self {
        let text = format!(r#"{{"bool":{{"must":[{}],"filter":[{filter}]}}}}"#, self.text);
        let clause = json!({"bool": {"must": [self.clause], "filter": [filter]}});
        Self { clause, text: RawValue::from_string(text).unwrap_or_default() }
    }
}

impl Default for Query {
    fn default() -> Self {
        Self::of(json!({"match_all": {}}))
    }
}

impl FromStr for Query {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let not_json = |error| Error::BadQuery(format!("is not JSON: {error}"));
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let query = Self::new(serde_json::from_str(text).map_err(not_json)?)?;
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).map_err(not_json)?;
        match members.get("query") {
            Some(inner) => inner.get().parse(),
            None if members.is_empty() => Ok(query),
            None => Ok(Self { text: serde_json::from_str(text).map_err(not_json)?, ..query }),
        }
    }
}

impl PartialEq for Query {
    fn eq(&self, other: &Self) -> bool {
        self.clause == other.clause
    }
}

impl Eq for Query {}

/// The same text for the same query, however it was laid out. Cursors are bound to it.
impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sorted = self.clause.clone();
        sorted.sort_all_objects();
        write!(f, "{sorted}")
    }
}
