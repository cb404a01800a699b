//! The clauses of a request's `sort`: reading them, and writing them for either direction.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value, json, value::RawValue};

use crate::{
    paging::{Direction, Error, Order, Result},
    text::quoted,
};

/// Reads the id and the routing, which together are unique in an index. The id comes first because
/// some versions of Elasticsearch answer a script's second lookup with the values of its first.
/// Values start with `=`, which leaves room on both sides for a cursor that has no value.
const IDENTITY_SCRIPT: &str = "def id = params._fields['_id'].value; \
    def routing = params._fields['_routing'].values; \
    '=' + id + (routing.isEmpty() ? '' : params.separator + routing[0])";

/// One clause of a sort.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SortClause {
    /// A field, or a name such as `_score`, `_script` or `_geo_distance`.
    pub name: String,
    pub order: Order,
    /// All of its options but `order`.
    pub options: Map<String, Value>,
    /// The value that was put for `missing` in place of `_last` or `_first`.
    pub stand_in: Option<StandIn>,
    /// Whether the pager put it among the user's clauses.
    pub is_added: bool,
}

/// A value for documents that lack a field, at one end of the field's range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StandIn {
    pub value: i64,
    pub is_high: bool,
}

impl SortClause {
    pub fn new(name: impl Into<String>, order: Order) -> Self {
        Self { name: name.into(), order, options: Map::new(), stand_in: None, is_added: false }
    }

    pub fn ascending(name: impl Into<String>) -> Self {
        Self::new(name, Order::Ascending)
    }

    /// A script that gives a string.
    pub fn script(source: &str, params: Value, order: Order) -> Self {
        let mut clause = Self::new("_script", order);
        clause.options.insert("type".into(), "string".into());
        clause.options.insert("script".into(), json!({"source": source, "params": params}));
        clause
    }

    /// The clause that tells any two documents of an index apart, with no key.
    pub fn identity() -> Self {
        Self::script(IDENTITY_SCRIPT, json!({"separator": "\0"}), Order::Ascending)
    }

    /// Whether it names a field of the mapping, which a document may lack or repeat.
    pub fn is_field(&self) -> bool {
        let built_in = ["_score", "_doc", "_shard_doc", "_index", "_id", "_script"];
        !built_in.contains(&self.name.as_str()) && !self.is_distance()
    }

    pub fn is_distance(&self) -> bool {
        matches!(self.name.as_str(), "_geo_distance" | "_geoDistance")
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name)?.as_str()
    }

    /// Sets an option, unless the user has.
    pub fn set_default(&mut self, name: &str, value: impl Into<Value>) {
        self.options.entry(name).or_insert_with(|| value.into());
    }

    /// Whether its options say no more than the defaults do.
    pub fn has_default_options(&self) -> bool {
        self.options.iter().all(|(name, value)| match name.as_str() {
            "missing" => value == "_last",
            "mode" => value == self.default_mode(),
            "unmapped_type" => true,
            _ => false,
        })
    }

    /// Which of a document's several values counts, unless the clause says.
    pub fn default_mode(&self) -> &'static str {
        match self.order {
            Order::Ascending => "min",
            Order::Descending => "max",
        }
    }

    /// Whether documents without the field sort as if they had the highest value. None if the
    /// clause gives them a value of its own.
    pub fn missing_is_high(&self) -> Option<bool> {
        let is_last = match self.options.get("missing") {
            None | Some(Value::Null) => true,
            Some(value) if value == "_last" => true,
            Some(value) if value == "_first" => false,
            Some(_) => return None,
        };
        Some(is_last == (self.order == Order::Ascending))
    }

    /// As a user would write it, with nothing added.
    pub fn to_json(&self) -> Value {
        if self.options.is_empty() {
            return json!({&self.name: self.order.as_str()});
        }
        let mut options = self.options.clone();
        options.insert("order".into(), self.order.as_str().into());
        json!({&self.name: options})
    }

    /// The clause for a walk in `direction`. Backward, it gives exactly the reverse order.
    ///
    /// The defaults of `mode` and `missing` follow `order`, so they are written out. OpenSearch
    /// also drops documents that lack the field when `missing` is left to its default.
    pub fn facing(&self, direction: Direction) -> Self {
        let mut clause = self.clone();
        if direction == Direction::Backward {
            clause.order = self.order.reversed();
        }
        if self.is_field() || self.is_distance() || self.options.contains_key("nested") {
            clause.set_default("mode", self.default_mode());
        }
        if self.is_field()
            && let Some(is_high) = self.missing_is_high()
        {
            let is_last = is_high == (clause.order == Order::Ascending);
            clause
                .options
                .insert("missing".into(), if is_last { "_last" } else { "_first" }.into());
        }
        clause
    }

    fn parse(name: String, value: Value) -> Result<Self> {
        let (order, options) = match value {
            Value::Object(mut options) => (options.remove("order"), options),
            order => (Some(order), Map::new()),
        };
        let order = match order {
            None if name == "_score" => Order::Descending,
            None => Order::Ascending,
            Some(Value::String(order)) if order.eq_ignore_ascii_case("asc") => Order::Ascending,
            Some(Value::String(order)) if order.eq_ignore_ascii_case("desc") => Order::Descending,
            Some(other) => {
                let text = other.as_str().map_or_else(|| other.to_string(), str::to_owned);
                let reason = format!("{} is not an order; give asc or desc", quoted(&text));
                return Err(Error::Unsortable { field: name, reason });
            }
        };
        Ok(Self { name, order, options, stand_in: None, is_added: false })
    }
}

/// Adds each of `more` whose field the sort does not have yet.
pub(crate) fn append_new(sort: &mut Vec<SortClause>, more: impl IntoIterator<Item = SortClause>) {
    for clause in more {
        if clause.name == "_script" || sort.iter().all(|earlier| earlier.name != clause.name) {
            sort.push(clause);
        }
    }
}

/// The `sort` member of a body.
pub(crate) fn to_json(sort: &[SortClause]) -> Value {
    sort.iter().map(SortClause::to_json).collect()
}

/// Names and orders, as in `total:desc,id:asc`. Cursors are bound to this text.
pub(crate) fn describe(sort: &[SortClause]) -> String {
    let parts = sort.iter().map(|clause| format!("{}:{}", clause.name, clause.order.as_str()));
    parts.collect::<Vec<_>>().join(",")
}

/// Reads a `sort`: a name, an object of names, or an array of those.
pub(super) fn parse_sort(sort: &RawValue) -> Result<Vec<SortClause>> {
    let items: Vec<&RawValue> = serde_json::from_str(sort.get()).unwrap_or_else(|_| vec![sort]);
    let mut clauses = Vec::new();
    for item in items {
        if let Ok(name) = serde_json::from_str(item.get()) {
            clauses.push(SortClause::parse(name, json!({}))?);
        } else if let Ok(OrderedMembers(members)) = serde_json::from_str(item.get()) {
            for (name, value) in members {
                clauses.push(SortClause::parse(name, value)?);
            }
        } else {
            return Err(Error::BadBody(format!(
                "has {} as a sort clause; give a field's name or an object",
                quoted(item.get())
            )));
        }
    }
    Ok(clauses)
}

/// An object's members in the order written, which in a sort is their significance.
struct OrderedMembers(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for OrderedMembers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for OrderedMembers {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
