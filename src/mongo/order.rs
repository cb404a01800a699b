//! A sort that ends in `_id`: its positions, and the filters that follow from them.
//!
//! A position is the sort values as BSON elements with empty names, a missing value being null.
//! This is part of the cursor format.

use mongodb::bson::{Bson, Document, RawBsonRef, RawDocument, RawDocumentBuf, doc, raw::cstr};

use super::json::to_json;
use crate::paging::{Direction, Error, Order, Position, Result, Sort, SortField};

/// MongoDB stores nothing deeper, and a stranger's cursor must not overflow the stack.
const DEEPEST_NESTING: usize = 200;

#[derive(Clone, Debug)]
pub(super) struct TotalOrder {
    sort: Sort,
    given: usize,
}

impl TotalOrder {
    pub fn new(sort: &Sort) -> Result<Self> {
        let mut kept = Sort::default();
        for SortField { name, order } in sort.fields() {
            if name
                .split('.')
                .any(|part| part.is_empty() || part.starts_with('$') || part.contains('\0'))
            {
                let reason = "a part of its path is empty, starts with $ or holds a NUL".into();
                return Err(Error::Unsortable { field: name.clone(), reason });
            }
            if !kept.has("_id") {
                kept = kept.then(name, *order);
            }
        }
        Ok(Self { given: kept.fields().len(), sort: kept.ending_with(["_id"]) })
    }

    pub fn sort(&self) -> &Sort {
        &self.sort
    }

    /// How many of the fields are the user's.
    pub fn given(&self) -> usize {
        self.given
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sort.fields().iter().map(|field| field.name.as_str())
    }

    /// Each field, with 1 or -1.
    pub fn signs(
        &self,
        direction: Direction,
    ) -> impl DoubleEndedIterator<Item = (&str, i32)> + ExactSizeIterator {
        self.sort.fields().iter().map(move |field| {
            let is_rising = (field.order == Order::Ascending) == (direction == Direction::Forward);
            (field.name.as_str(), if is_rising { 1 } else { -1 })
        })
    }

    /// The `sort` of a request.
    pub fn keys(&self, direction: Direction) -> Document {
        self.signs(direction).map(|(name, sign)| (name.into(), sign.into())).collect()
    }

    /// Keeps what positions are made of, which an index can give without reading documents.
    pub fn projection(&self) -> Document {
        let is_inside_another = |name: &str| parents(name).any(|parent| self.sort.has(parent));
        self.names()
            .filter(|name| !is_inside_another(name))
            .map(|name| (name.into(), 1.into()))
            .collect()
    }

    pub fn position(&self, document: &RawDocument) -> Result<Position> {
        let mut values = RawDocumentBuf::new();
        for name in self.names() {
            let mut value = RawBsonRef::Document(document);
            for part in name.split('.') {
                let inner = value.as_document().map(|inner| inner.get(part)).transpose();
                value = inner
                    .map_err(|error| unreadable(document, error))?
                    .flatten()
                    .unwrap_or(RawBsonRef::Null);
                let held = match value {
                    RawBsonRef::Array(_) => "an array, which has no single place in the order",
                    RawBsonRef::Undefined => {
                        "an empty array or `undefined`, which no filter can pass"
                    }
                    _ => continue,
                };
                let reason = format!(
                    "the document with _id {} holds {held}; sort on a field with one value, or leave such documents out with a query",
                    shown_id(document)
                );
                return Err(Error::Unsortable { field: name.into(), reason });
            }
            values.append(cstr!(""), value);
        }
        let framed = values.as_bytes();
        Ok(Position(framed[4..framed.len() - 1].to_vec()))
    }

    /// The values in a position, one for each field.
    pub fn values(&self, position: &Position) -> Result<Vec<Bson>> {
        let length = i32::try_from(position.0.len() + 5).map_err(|_| Error::DamagedCursor)?;
        let framed = [&length.to_le_bytes()[..], &position.0, &[0]].concat();
        let elements = RawDocument::from_bytes(&framed).map_err(|_| Error::DamagedCursor)?;
        let values = elements.iter().map(|element| {
            let value = Some(element.ok()?.1).filter(|value| is_within(*value, DEEPEST_NESTING))?;
            Bson::try_from(value).ok()
        });
        let values = values.collect::<Option<Vec<_>>>();
        values.filter(|values| values.len() == self.sort.fields().len()).ok_or(Error::DamagedCursor)
    }

    /// Matches what [`position`](Self::position) refuses.
    pub fn unsortable(&self) -> Document {
        let paths = self.names().flat_map(|name| parents(name).chain([name]));
        doc! {"$or": paths.map(|path| doc! {path: {"$type": ["array", "undefined"]}}).collect::<Vec<_>>()}
    }

    /// Matches what comes after `values`. Unlike a plain `$gt`, an expression compares across types
    /// just as a sort does.
    pub fn beyond(&self, values: &[Bson], direction: Direction) -> Document {
        let mut steps = self.signs(direction).zip(values).rev();
        let passes =
            |((name, sign), value)| compare(if sign > 0 { "$gt" } else { "$lt" }, name, value);
        let last = steps.next().map(passes).unwrap_or_default();
        let expression = steps.fold(last, |later, step @ ((name, _), value)| {
            doc! {"$cond": [compare("$eq", name, value), later, passes(step)]}
        });
        doc! {"$expr": expression}
    }

    /// Matches all but the document at `values`.
    pub fn other_than(&self, values: &[Bson]) -> Document {
        let differences = self.names().zip(values).map(|(name, value)| compare("$ne", name, value));
        doc! {"$expr": {"$or": differences.collect::<Vec<_>>()}}
    }
}

/// The expression for a field's sort value.
pub(super) fn sort_value(name: &str) -> Bson {
    match name {
        "_id" => "$_id".into(),
        _ => doc! {"$ifNull": [format!("${name}"), null]}.into(),
    }
}

fn compare(operator: &str, name: &str, value: &Bson) -> Document {
    doc! {operator: [sort_value(name), {"$literal": value}]}
}

fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(dot, _)| &path[..dot])
}

fn is_within(value: RawBsonRef<'_>, depth: usize) -> bool {
    let inner = match value {
        RawBsonRef::Document(document) => document.as_bytes(),
        RawBsonRef::Array(array) => array.as_bytes(),
        RawBsonRef::JavaScriptCodeWithScope(code) => code.scope.as_bytes(),
        _ => return true,
    };
    let members = RawDocument::from_bytes(inner).into_iter().flatten();
    depth > 0
        && members
            .into_iter()
            .all(|member| member.is_ok_and(|(_, value)| is_within(value, depth - 1)))
}

fn shown_id(document: &RawDocument) -> String {
    let id = document.get("_id").ok().flatten().and_then(|id| to_json(id).ok());
    id.map_or_else(|| "?".into(), |id| id.get().chars().take(200).collect())
}

pub(super) fn unreadable(document: &RawDocument, reason: impl ToString) -> Error {
    super::Error::BadDocument { id: shown_id(document), reason: reason.to_string() }.into()
}
