//! A search body as an application sends it.

use std::str::FromStr;

use serde_json::{Value, value::RawValue};

use super::{
    clause::{SortClause, parse_sort},
    console,
    object::JsonObject,
};
use crate::{
    paging::{Error, Order, Query, Result, Sort},
    text::quoted,
};

/// Parameters of a pasted request line that change neither the matches nor their order.
const HARMLESS_PARAMETERS: [&str; 7] = [
    "error_trace",
    "filter_path",
    "human",
    "pretty",
    "request_cache",
    "rest_total_hits_as_int",
    "allow_partial_search_results",
];

/// Parameters that mean the same as the body's member of that name.
const MEMBER_PARAMETERS: [&str; 4] = ["from", "size", "track_scores", "track_total_hits"];

/// The body of a search request: its query, its sort, and whatever else it asks for.
///
/// It is parsed from JSON, or from a request pasted from Dev Tools.
///
/// ```
/// use tiebreak::paging::{Body, Search};
///
/// let body: Body = r#"
///     GET /orders/_search
///     {"size": 20, "query": {"match": {"note": "gift"}}, "sort": [{"total": "desc"}]}
/// "#.parse()?;
/// assert_eq!(body.size(), Some(20));
/// let search = Search::from_body("orders", body);
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Body {
    pub(super) query: Query,
    /// Never empty: a body without a sort is sorted by score.
    pub(super) sort: Vec<SortClause>,
    size: Option<usize>,
    /// All the other members.
    pub(super) members: JsonObject,
}

impl Body {
    /// The page size that a server takes for a body without a `size`.
    pub const DEFAULT_SIZE: usize = 10;

    /// Takes a body that was built in code.
    pub fn new(body: &Value) -> Result<Self> {
        body.to_string().parse()
    }

    /// The body's `size`.
    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// Drops the `search_after` or `from` of a request that was captured on a later page.
    #[must_use]
    pub fn without_position(mut self) -> Self {
        self.members.remove("search_after");
        self.members.remove("from");
        self
    }

    /// The query and the sort, for a source that is no search server. It fails if the body asks
    /// for more than those can say.
    pub fn to_query_and_sort(&self) -> Result<(Query, Sort)> {
        let needs_server = |what: String| Error::BadBody(format!("{what}, which needs an index"));
        let mut members = self.members.clone();
        members.remove("track_total_hits");
        let post_filter = members.value("post_filter");
        members.remove("post_filter");
        if let Some(name) = members.names().next() {
            return Err(needs_server(format!("has {}", quoted(name))));
        }
        let mut sort = Sort::default();
        for clause in &self.sort {
            if !clause.is_field() {
                return Err(needs_server(format!("sorts on {}", clause.name)));
            }
            if !clause.has_default_options() {
                return Err(needs_server(format!(
                    "sorts on {} with options",
                    quoted(&clause.name)
                )));
            }
            sort = sort.then(&clause.name, clause.order);
        }
        match post_filter {
            Value::Null => Ok((self.query.clone(), sort)),
            filter => Ok((self.query.filtered(filter), sort)),
        }
    }

    fn from_members(mut members: JsonObject) -> Result<Self> {
        let query = match members.remove("query") {
            Some(query) => query.get().parse()?,
            None => Query::default(),
        };
        let mut sort = match members.remove("sort") {
            Some(sort) => parse_sort(&sort)?,
            None => Vec::new(),
        };
        if sort.is_empty() {
            sort.push(SortClause::new("_score", Order::Descending));
        }
        let size = members.remove("size").map(|size| whole_number("size", &size)).transpose()?;
        if members.get("from").is_some_and(|from| matches!(from.get(), "0" | "-1" | "\"0\"")) {
            members.remove("from");
        }
        Ok(Self { query, sort, size, members })
    }
}

impl FromStr for Body {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pasted = console::parse(text);
        let is_bare_line = pasted.path.is_some() && pasted.json.trim().is_empty();
        let json = if is_bare_line { "{}" } else { &pasted.json };
        // Parsed with its layout first, so that an error names the user's line.
        let not_json = |error| Error::BadBody(format!("is not a JSON object: {error}"));
        serde_json::from_str::<serde_json::Map<String, Value>>(json).map_err(not_json)?;
        let mut members = serde_json::from_str(&console::compact(json)).map_err(not_json)?;
        if let Some(path) = pasted.path {
            add_parameters(path, &mut members)?;
        }
        Self::from_members(members)
    }
}

fn add_parameters(path: &str, members: &mut JsonObject) -> Result<()> {
    let (path, parameters) = path.split_once('?').unwrap_or((path, ""));
    if !path.trim_end_matches('/').ends_with("_search") {
        return Err(Error::BadBody(format!("is sent to {}, not to _search", quoted(path))));
    }
    for parameter in parameters.split('&').filter(|parameter| !parameter.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, "true"));
        if MEMBER_PARAMETERS.contains(&name)
            && let Ok(value) = serde_json::from_str::<Value>(value)
        {
            members.set(name, value);
        } else if !HARMLESS_PARAMETERS.contains(&name) {
            return Err(Error::BadBody(format!(
                "has {} in its request line, which can change the hits; say it in the JSON, or \
                 leave it out",
                quoted(parameter)
            )));
        }
    }
    Ok(())
}

/// The servers also take a number in quotes.
fn whole_number(name: &str, value: &RawValue) -> Result<usize> {
    value.get().trim_matches('"').parse().map_err(|_| {
        Error::BadBody(format!("has {} as its {name}; give a whole number", quoted(value.get())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_from_dev_tools_reads_as_its_json() {
        let pasted = "\u{feff}# orders\r\nget /*/_search?pretty&size=7\r\n{ // why\r\n\
            \"query\": {\"script\": {\"script\": \"\"\"a == \"#\"\n// b\"\"\"}}, /* c */\r\n\
            \"from\": 0, \"sort\": {\"z\": \"DESC\", \"a\": {}}, \"min_score\": 1.10 }";
        let body: Body = pasted.parse().unwrap();
        assert_eq!(body.query.as_json()["script"]["script"], "a == \"#\"\n// b");
        assert_eq!(crate::search::clause::describe(&body.sort), "z:desc,a:asc");
        assert_eq!(
            (body.size, body.members.to_string()),
            (Some(7), r#"{"min_score":1.10}"#.into())
        );
    }

    #[test]
    fn what_is_wrong_with_a_body_is_named() {
        let cases = [
            ("GET /a/_search\n{\n\"size\": ,}", "line 3"),
            ("[]", "not a JSON object"),
            ("GET /a/_count\n{}", "not to _search"),
            ("GET /a/_search?q=x", "\"q=x\""),
            (r#"{"size": -1}"#, "a whole number"),
            (r#"{"sort": [{"a": "up"}]}"#, "\"up\" is not an order"),
            (r#"{"sort": [3]}"#, "sort clause"),
            (&format!(r#"{{"a":{}{}}}"#, "[".repeat(999), "]".repeat(999)), "recursion limit"),
        ];
        for (text, saying) in cases {
            let error = text.parse::<Body>().unwrap_err().to_string();
            assert!(error.contains(saying), "{error}");
        }
    }
}
