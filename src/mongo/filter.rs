//! Which documents of a collection are wanted.

use std::str::FromStr;

use mongodb::bson::{Bson, Document, doc};

use crate::paging::{Error, Result};

/// The clauses of Elasticsearch that would pass for a filter, and match nothing.
const FOREIGN_CLAUSES: [&str; 10] =
    ["bool", "exists", "ids", "match", "match_all", "prefix", "query", "range", "term", "terms"];

/// A MongoDB query filter. As text it is Extended JSON. The default matches everything.
///
/// ```
/// use tiebreak::mongo::{Filter, driver::bson::doc};
///
/// let filter: Filter = r#"{"total": {"$gt": {"$numberLong": "5"}}}"#.parse()?;
/// assert_eq!(filter, doc! {"total": {"$gt": 5_i64}}.into());
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter(pub(super) Document);

impl Filter {
    /// The matches that also match `other`.
    pub(super) fn and(&self, other: Document) -> Document {
        if self.0.is_empty() {
            other
        } else {
            doc! {"$and": [&self.0, other]}
        }
    }

    /// The one value that all matches have in this field, if the filter says so plainly.
    pub(super) fn pinned(&self, field: &str) -> Option<&Bson> {
        let value = match self.0.get(field)? {
            Bson::Document(operators) => operators.get("$eq")?,
            value => value,
        };
        let is_plain = matches!(
            value,
            Bson::String(_)
                | Bson::Int32(_)
                | Bson::Int64(_)
                | Bson::Double(_)
                | Bson::Decimal128(_)
                | Bson::Boolean(_)
                | Bson::ObjectId(_)
                | Bson::DateTime(_)
                | Bson::Binary(_)
        );
        (is_plain && !field.starts_with('$')).then_some(value)
    }
}

impl From<Document> for Filter {
    fn from(filter: Document) -> Self {
        Self(filter)
    }
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bad = |reason: String| {
            Error::BadQuery(format!(
                r#"{reason}; a collection takes a MongoDB filter, such as {{"status":"new"}}"#
            ))
        };
        let filter: Document = serde_json::from_str(text)
            .map_err(|error| bad(format!("is not an object of Extended JSON: {error}")))?;
        let is_foreign = |(name, value): (&String, &Bson)| {
            let lacks_operators = |inner: &Document| inner.keys().all(|key| !key.starts_with('$'));
            FOREIGN_CLAUSES.contains(&name.as_str())
                && value.as_document().is_some_and(lacks_operators)
        };
        if filter.len() == 1 && filter.iter().any(is_foreign) {
            return Err(bad("is a clause of Elasticsearch (to match an object, use $eq)".into()));
        }
        Ok(Self(filter))
    }
}
