//! The `sort` of a request.

use serde_json::{Value, json};

use super::{Context, Search, TieOrder};
use crate::paging::{Direction, Order, Sort, SortField};

/// Its values start with `=`, so that [`beyond_every_identity`] has room on both sides.
const IDENTITY_SCRIPT: &str = "def routing = params._fields['_routing'].values; \
    '=' + params._fields['_id'].value + (routing.isEmpty() ? '' : params.separator + routing[0])";

/// The script's value for a cursor that has none, and has passed all that ties with it.
pub(super) fn beyond_every_identity(direction: Direction) -> &'static str {
    match direction {
        Direction::Forward => r#""~""#,
        Direction::Backward => r#""!""#,
    }
}

pub(super) fn identity_clause(direction: Direction) -> Value {
    let script = json!({"source": IDENTITY_SCRIPT, "params": {"separator": "\0"}});
    let order = facing(Order::Ascending, direction).as_str();
    json!({"_script": {"type": "string", "script": script, "order": order}})
}

/// Whether every document has exactly one value for this name, whatever the mapping.
pub(crate) fn is_built_in(name: &str) -> bool {
    matches!(name, "_score" | "_doc" | "_shard_doc" | "_index" | "_id")
}

/// The value that puts a missing `long` or `date` last.
///
/// Under `"missing": "_last"` the servers pass over a shard in which no document has the leading
/// date, even when its documents belong on the page. Naming the value stops that.
pub(crate) fn last_long(order: Order) -> &'static str {
    match order {
        Order::Ascending => "9223372036854775807",
        Order::Descending => "-9223372036854775808",
    }
}

fn facing(order: Order, direction: Direction) -> Order {
    if direction == Direction::Forward { order } else { order.reversed() }
}

impl Search {
    /// The user's sort, and all that follows it except the script.
    pub(super) fn whole_sort(&self, context: &Context) -> Sort {
        let (sort, index) = (self.sort.clone(), context.sorts_on_index.then_some("_index"));
        match context.order {
            TieOrder::Fields => sort.ending_with(&self.tiebreaker).ending_with(index),
            TieOrder::Identity => sort.ending_with(index),
            // OpenSearch repeats it across indices, and Elasticsearch appends it unless it is last.
            TieOrder::ShardDoc(_) => sort.ending_with(index).ending_with(["_shard_doc"]),
            // As the first field, `_doc` lets a server skip to the cursor.
            TieOrder::Doc(_) => sort.ending_with(["_doc"]).ending_with(index),
        }
    }

    pub(crate) fn sort_clauses(&self, sort: &Sort, direction: Direction) -> Vec<Value> {
        sort.fields().iter().map(|field| self.sort_clause(field, direction)).collect()
    }

    fn sort_clause(&self, SortField { name, order }: &SortField, direction: Direction) -> Value {
        let mut options = Value::Object(self.sort_options.get(name).cloned().unwrap_or_default());
        options["order"] = facing(*order, direction).as_str().into();
        if !is_built_in(name) {
            // Left to its default, `missing` lets OpenSearch drop documents that lack the field,
            // and neither option would mirror the order on the way back.
            if options["missing"].as_str().is_none_or(|text| text.starts_with('_')) {
                options["missing"] =
                    if direction == Direction::Forward { "_last" } else { "_first" }.into();
            }
            options["mode"] = if *order == Order::Ascending { "min" } else { "max" }.into();
        }
        json!({name: options})
    }
}
