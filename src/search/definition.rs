//! What the user wants to page through.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Map, Value, value::RawValue};

use super::{Body, Server, TieOrder, clause::SortClause, object::JsonObject, volatility};
use crate::paging::{Error, Query, Result, Sort};

/// Members that cannot be paged exactly once, each with the cause and the way out.
const REFUSED_MEMBERS: [(&str, &str); 11] = [
    (
        "collapse",
        "a later page would bring a group back with its next document; sort on the collapsed \
         field and keep the first hit of each value, or page a composite aggregation",
    ),
    (
        "rescore",
        "it reorders only the top of each reply, so pages would overlap; move its query into the \
         main one, as a should clause or a function_score",
    ),
    ("from", "the cursor takes its place; leave it out"),
    ("search_after", "the cursor takes its place; leave it out"),
    ("knn", "it gives only the nearest k; ask for those in one request, or use a script_score"),
    ("retriever", "it ranks only a window of hits; ask for those in one request, or use a query"),
    ("rank", "it ranks only a window of hits; ask for those in one request, or use a query"),
    ("search_pipeline", "a pipeline can drop or reorder hits; leave it out"),
    ("slice", "the walk would cover only that share; leave it out, and export in parts"),
    ("terminate_after", "it cuts the matches off before they are sorted; leave it out"),
    ("scroll", "the cursor takes its place; leave it out"),
];

/// Members that decide which documents match, or what their fields hold.
pub(crate) const MATCHING_MEMBERS: [&str; 4] =
    ["derived", "min_score", "post_filter", "runtime_mappings"];

/// A search to page through: an index, alias, pattern or data stream, a query and a sort.
///
/// It does no I/O. Page it with `cluster::IndexSource`, or with a client of your own by way of
/// [`session`](Self::session) or [`open_with`](Self::open_with).
///
/// ```
/// use tiebreak::paging::Search;
///
/// let gifts = Search::new("orders", "total:desc".parse()?).query(r#"{"term":{"gift":true}}"#.parse()?);
/// let nearest = Search::from_body("shops", r#"{"sort":{"_geo_distance":{"place":[13.4,52.5]}}}"#.parse()?);
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    pub(crate) name: String,
    pub(crate) query: Query,
    pub(crate) sort: Vec<SortClause>,
    /// Fields that the user names to end the sort. Without them it ends with the key.
    pub(crate) tiebreaker: Option<Vec<String>>,
    pub(crate) keep_alive: Duration,
    pub(crate) tie_order: TieOrder,
    pub(crate) server: Option<Server>,
    pub(crate) sort_options: BTreeMap<String, Map<String, Value>>,
    /// The body's members other than `query`, `sort` and `size`.
    pub(crate) members: JsonObject,
    /// The body's `pit`. It is never sent, since walks open their own.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    pub(crate) point_in_time: Option<Box<RawValue>>,
    pub(crate) is_from_body: bool,
}

impl Search {
    /// The default for [`keep_alive`](Self::keep_alive).
    pub const KEEP_ALIVE: Duration = Duration::from_mins(5);

    /// Every document, in the order of `sort`. Cursors are bound to `name`.
    pub fn new(name: impl Into<String>, sort: Sort) -> Self {
        let fields = sort.fields().iter();
        Self {
            name: name.into(),
            query: Query::default(),
            sort: fields.map(|field| SortClause::new(&field.name, field.order)).collect(),
            tiebreaker: None,
            keep_alive: Self::KEEP_ALIVE,
            tie_order: TieOrder::Fields,
            server: None,
            sort_options: BTreeMap::new(),
            members: JsonObject::default(),
            point_in_time: None,
            is_from_body: false,
        }
    }

    /// The search that `body` describes. The size of a page is given to the pager.
    pub fn from_body(name: impl Into<String>, body: Body) -> Self {
        let Body { query, sort, mut members, .. } = body;
        let point_in_time = members.remove("pit");
        let defaults = Self::new(name, Sort::default());
        Self { query, sort, members, point_in_time, is_from_body: true, ..defaults }
    }

    /// Sets the query.
    pub fn query(mut self, query: Query) -> Self {
        self.query = query;
        self
    }

    /// Names unique fields that never change, to end the sort in place of the key.
    pub fn tiebreaker<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.tiebreaker = Some(fields.into_iter().map(Into::into).collect());
        self
    }

    /// Sets how new walks order ties. By default each walk chooses for itself.
    pub fn tie_order(mut self, order: TieOrder) -> Self {
        self.tie_order = order;
        self
    }

    /// Sets how long a point in time outlives each request.
    pub fn keep_alive(mut self, duration: Duration) -> Self {
        self.keep_alive = duration;
        self
    }

    /// Names the server, for an account that may not ask it.
    pub fn server(mut self, server: Server) -> Self {
        self.server = Some(server);
        self
    }

    /// Adds an option to a field's sort clause, such as `missing`, `mode` or `nested`.
    pub fn sort_option(mut self, field: &str, name: &str, value: Value) -> Self {
        self.sort_options.entry(field.to_owned()).or_default().insert(name.to_owned(), value);
        self
    }

    /// Adds a member to the body, such as `_source`, `highlight` or `aggs`.
    pub fn member(mut self, name: &str, value: Value) -> Self {
        self.members.set(name, value);
        self
    }

    /// A clause with the options that [`sort_option`](Self::sort_option) gave its field.
    pub(crate) fn with_options(&self, mut clause: SortClause) -> SortClause {
        clause.options.extend(self.sort_options.get(&clause.name).cloned().unwrap_or_default());
        clause.options.remove("order");
        clause
    }

    pub(crate) fn aggregations(&self) -> Option<&RawValue> {
        self.members.get("aggs").or(self.members.get("aggregations"))
    }

    pub(crate) fn sorts_on(&self, name: &str) -> bool {
        self.sort.iter().any(|clause| clause.name == name)
    }

    /// Whether the body defines this field by a script.
    pub(crate) fn computes(&self, field: &str) -> bool {
        ["runtime_mappings", "derived"].iter().any(|at| self.members.value(at).get(field).is_some())
    }

    /// A clause whose values hold only within a point in time. Scores and document numbers differ
    /// between replicas and after merges, and a script can read the score.
    pub(crate) fn unstable_clause(&self) -> Option<&str> {
        let is_unstable = |name: &&str| {
            matches!(*name, "_score" | "_doc" | "_shard_doc" | "_script") || self.computes(name)
        };
        self.sort.iter().map(|clause| clause.name.as_str()).find(is_unstable)
    }

    /// Whether anything in the request reads the query's scores.
    pub(crate) fn needs_scores(&self) -> bool {
        let readers = ["aggregations", "aggs", "explain", "track_scores"];
        self.sorts_on("_score")
            || self.sorts_on("_script")
            || readers.iter().any(|name| self.members.has(name))
            || self.members.value("min_score").as_f64() != Some(0.0)
                && self.members.has("min_score")
    }

    /// Whether the matches can change with no write, because the query compares with `now`.
    pub(crate) fn reads_clock(&self) -> bool {
        volatility::reads_clock(self.query.as_json())
            || volatility::reads_clock(&self.members.value("post_filter"))
    }

    /// Refuses what cannot be paged exactly once.
    pub(super) fn check(&self) -> Result<()> {
        let refuse = |what: &str, why: &str| Err(Error::Unpageable(format!("{what}: {why}")));
        for (name, why) in REFUSED_MEMBERS {
            if self.members.has(name) {
                return refuse(name, why);
            }
        }
        for name in ["pit", "query", "size", "sort"] {
            if self.members.has(name) {
                return refuse(&format!("{name} as an added member"), "the pager writes it");
            }
        }
        if self
            .members
            .get("stored_fields")
            .is_some_and(|fields| fields.get().contains("\"_none_\""))
        {
            return refuse("stored_fields _none_", "hits would have no ids; use _source false");
        }
        if self.query.as_json().get("hybrid").is_some() {
            let why = "its scores are scaled anew for each reply; use a bool query";
            return refuse("a hybrid query", why);
        }
        let sort = super::clause::to_json(&self.sort);
        let computed = ["runtime_mappings", "derived"].map(|name| self.members.value(name));
        let mut sources = vec![&sort];
        if self.sorts_on("_score")
            || sort.to_string().contains("_score")
            || self.members.has("min_score")
        {
            sources.push(self.query.as_json());
        }
        sources.extend(
            self.sort
                .iter()
                .flat_map(|clause| computed.iter().filter_map(|all| all.get(&clause.name))),
        );
        match sources.into_iter().find_map(volatility::changing_score) {
            Some((what, why)) => refuse(what, why),
            None => Ok(()),
        }
    }

    pub(crate) fn keep_alive_text(&self) -> String {
        format!("{}s", self.keep_alive.as_secs().max(1))
    }
}
