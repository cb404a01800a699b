//! The sort that has no ties.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{paging::Search, search::is_built_in};

/// A sort with the key appended. It is safe once every document has a key and no id repeats.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// As `--sort` takes it.
    pub sort: String,
    /// As the `sort` of a request.
    pub clause: Value,
}

impl Fix {
    /// None if the search's sort has all of `ending` already.
    pub(crate) fn new<S: Into<String>>(
        search: &Search,
        ending: impl IntoIterator<Item = S>,
    ) -> Option<Self> {
        let sort = search.sort.clone().ending_with(ending);
        let clauses = sort.fields().iter().enumerate().map(|(place, field)| {
            let mut options = search.sort_options.get(&field.name).cloned().unwrap_or_default();
            // Without it OpenSearch can drop the documents that lack the leading field.
            if place == 0 && !is_built_in(&field.name) {
                options.entry("missing").or_insert("_last".into());
            }
            let order = Value::from(field.order.as_str());
            if options.is_empty() {
                return json!({&field.name: order});
            }
            options.insert("order".into(), order);
            json!({&field.name: options})
        });
        (sort != search.sort).then(|| Self { sort: sort.to_string(), clause: clauses.collect() })
    }
}
