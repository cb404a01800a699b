//! Finding an index that holds the sort, and reading along it from a position.
//!
//! `min` and `max` bound an index scan by whole keys, across types, so a page costs the same at any
//! depth. No filter does that: `$gt` stays within one type, and `$expr` starts from the beginning.

use std::fmt;

use mongodb::{
    bson::{Bson, Document, doc},
    options::{FindOptions, Hint},
};

use super::{Filter, order::TotalOrder};
use crate::paging::Direction;

/// How pages are read.
#[derive(Clone, Debug)]
pub(super) enum Plan {
    /// Along an index.
    Index(FittingIndex),
    /// Each page filters and sorts every match. It holds the index to create, if one would help.
    Scan(Option<MissingIndex>),
}

/// An index on fields that the filter pins to one value, if any, and then on the sort's.
#[derive(Clone, Debug)]
pub(super) struct FittingIndex {
    pub name: String,
    keys: Vec<(String, i32)>,
    pub pinned: Vec<Bson>,
    /// The direction of paging that runs along it.
    along: Direction,
}

impl FittingIndex {
    /// `entry` is one of `listIndexes`.
    pub fn new(
        entry: &Document,
        order: &TotalOrder,
        filter: &Filter,
        collation: Option<&Document>,
    ) -> Option<Self> {
        // The server obeys a hint even when the index lacks some of the matches.
        let is_set = |option| entry.get(option).is_some_and(|value| value != &Bson::Boolean(false));
        if ["partialFilterExpression", "sparse", "hidden", "clustered"].into_iter().any(is_set)
            || entry.get_document("collation").ok() != collation
        {
            return None;
        }
        let keys = entry.get_document("key").ok()?.iter();
        let keys: Vec<_> =
            keys.map(|(name, kind)| Some((name.clone(), sign(kind)?))).collect::<Option<_>>()?;
        let (leading, sorted) = keys.split_at(keys.len().checked_sub(order.names().count())?);
        let sorted = || sorted.iter().map(|(name, sign)| (name.as_str(), *sign));
        let along = [Direction::Forward, Direction::Backward]
            .into_iter()
            .find(|&direction| order.signs(direction).eq(sorted()))?;
        let pinned =
            leading.iter().map(|(name, _)| filter.pinned(name).cloned()).collect::<Option<_>>()?;
        Some(Self { name: entry.get_str("name").ok()?.into(), keys, pinned, along })
    }

    pub fn fields(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().map(|(name, _)| name)
    }

    /// `min` is inclusive, and `max` is not.
    pub fn includes_start(&self, direction: Direction) -> bool {
        direction == self.along
    }

    /// Makes a find read along the index, starting at the key with these sort values.
    pub fn set_hint_and_bounds(
        &self,
        options: &mut FindOptions,
        from: Option<&[Bson]>,
        direction: Direction,
    ) {
        let flip = if direction == self.along { 1 } else { -1 };
        options.hint = Some(Hint::Name(self.name.clone()));
        let Some(from) = from else { return };

        let key = |rest: &[Bson]| -> Document {
            let values = self.pinned.iter().chain(rest).cloned();
            self.keys.iter().map(|(name, _)| name.clone()).zip(values).collect()
        };
        let extreme =
            |(_, sign): &(_, i32)| if sign * flip > 0 { Bson::MaxKey } else { Bson::MinKey };
        let far: Vec<_> = self.keys[self.pinned.len()..].iter().map(extreme).collect();
        let (near, far) = (Some(key(from)), (!self.pinned.is_empty()).then(|| key(&far)));
        (options.min, options.max) = if flip > 0 { (near, far) } else { (far, near) };
    }
}

/// The direction of an index key. Hashed, text and geographic keys have none.
fn sign(kind: &Bson) -> Option<i32> {
    let number = match *kind {
        Bson::Int32(number) => number.into(),
        Bson::Int64(number) => number as f64,
        Bson::Double(number) => number,
        _ => return None,
    };
    Some(if number < 0.0 { -1 } else { 1 })
}

/// Whether a part of an explained plan sorts in memory, or reads an index with arrays in it.
pub(super) fn is_unfit(plan: &Bson) -> bool {
    match plan {
        Bson::Array(parts) => parts.iter().any(is_unfit),
        Bson::Document(stage) => {
            stage.get_str("stage").is_ok_and(|name| name == "SORT")
                || stage.get_bool("isMultiKey").is_ok_and(|is| is)
                || stage.values().any(is_unfit)
        }
        _ => false,
    }
}

/// The index that would make pages fast. It displays as the `mongosh` command that creates it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MissingIndex {
    /// The collection.
    pub collection: String,
    /// Its key pattern.
    pub keys: Document,
}

impl MissingIndex {
    pub(super) fn new<'a>(
        collection: &str,
        pinned: impl Iterator<Item = &'a str>,
        order: &'a TotalOrder,
    ) -> Self {
        let mut keys = doc! {};
        let leading = pinned.filter(|name| !order.sort().has(name)).map(|name| (name, 1));
        for (name, sign) in leading.chain(order.signs(Direction::Forward)) {
            keys.insert(name, sign);
        }
        Self { collection: collection.into(), keys }
    }
}

impl fmt::Display for MissingIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = serde_json::Value::from(self.collection.as_str());
        let keys = serde_json::to_string(&self.keys).map_err(|_| fmt::Error)?;
        write!(f, "db.getCollection({name}).createIndex({keys})")
    }
}
