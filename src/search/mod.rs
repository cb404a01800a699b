//! Paging with `search_after`, without I/O: request bodies out, replies in.
//!
//! The sort ends with a [`TieOrder`]. Should hits tie even on that, as one id under two routings
//! does, the request is made again with one more sort value: a script's reading of the id and the
//! routing, which together are unique in an index. That order only refines the first, so cursors of
//! the two kinds can follow one another in a walk.

mod clauses;
pub(crate) mod comment;
pub(crate) mod reply;
mod request;
mod tie_order;

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Map, Value, json};

pub(crate) use clauses::is_built_in;
#[cfg(feature = "cluster")]
pub(crate) use clauses::last_long;
pub use request::{Answer, SearchRequest};
pub(crate) use tie_order::Context;
pub use tie_order::TieOrder;

use crate::{
    Scheme,
    paging::{Binding, Cursor, Error, Fetch, Query, Result, Seek, Sort},
};

/// A search to page through with a client of your own, blocking or not.
///
/// Send each body to `POST /INDEX/_search`, or to `POST /_search` with a point in time. Use no
/// `filter_path`, and pass the reply's bytes on as they came, whatever its status.
///
/// ```
/// use tiebreak::paging::{Answer, Search, Seek};
///
/// # let send = |_: &str| br#"{"_shards":{"total":1,"successful":1,"failed":0},"hits":{"hits":[
/// #     {"_index":"orders","_id":"order-1","_source":{},"sort":[5,1,2,"orders"]}]}}"#;
/// let search = Search::new("orders", "total:desc".parse()?);
/// let mut request = search.request(Seek::First, 100)?;
/// let page = loop {
///     let reply = send(request.body());
///     match request.read(reply)? {
///         Answer::Page(page) => break page,
///         Answer::Again(finer) => request = *finer,
///     }
/// };
/// assert_eq!(page.hits[0].id, "order-1");
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    pub(crate) name: String,
    pub(crate) query: Query,
    pub(crate) sort: Sort,
    pub(crate) tiebreaker: Vec<String>,
    pub(crate) keep_alive: Duration,
    pub(crate) names_tiebreaker: bool,
    /// Whether the sort options follow from the mappings.
    pub(crate) knows_types: bool,
    pub(crate) tie_order: TieOrder,
    pub(crate) is_one_index: bool,
    pub(crate) sort_options: BTreeMap<String, Map<String, Value>>,
    pub(crate) members: Map<String, Value>,
}

impl Search {
    /// The default for [`keep_alive`](Self::keep_alive).
    pub const KEEP_ALIVE: Duration = Duration::from_secs(300);

    /// Everything in a stamped index, alias or pattern. Cursors are bound to `name`.
    pub fn new(name: impl Into<String>, sort: Sort) -> Self {
        Self {
            name: name.into(),
            query: Query::default(),
            sort,
            tiebreaker: Scheme::default().key_fields().to_vec(),
            keep_alive: Self::KEEP_ALIVE,
            names_tiebreaker: false,
            knows_types: false,
            tie_order: TieOrder::Fields,
            is_one_index: false,
            sort_options: BTreeMap::new(),
            members: Map::new(),
        }
    }

    /// Sets the query.
    pub fn query(mut self, query: Query) -> Self {
        self.query = query;
        self
    }

    /// Names the fields of [`TieOrder::Fields`]. The default is `tiebreak`, `tiebreak2`.
    pub fn tiebreaker<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.tiebreaker = fields.into_iter().map(Into::into).collect();
        self.names_tiebreaker = true;
        self
    }

    /// Sets how new walks order ties. A walk under way keeps the order in its cursor.
    pub fn tie_order(mut self, order: TieOrder) -> Self {
        self.tie_order = order;
        self
    }

    /// Says whether the name is that of a single index, which spares sorting on `_index`.
    pub fn one_index(mut self, is_one_index: bool) -> Self {
        self.is_one_index = is_one_index;
        self
    }

    /// Sets how long a point in time outlives each request.
    pub fn keep_alive(mut self, duration: Duration) -> Self {
        self.keep_alive = duration;
        self
    }

    /// Adds an option to a field's sort clause, such as `unmapped_type`, `numeric_type` or
    /// `nested`. `order` and `mode` cannot be changed, and `missing` can only be set to a value,
    /// given as a string.
    pub fn sort_option(mut self, field: &str, name: &str, value: Value) -> Self {
        self.sort_options.entry(field.to_owned()).or_default().insert(name.to_owned(), value);
        self
    }

    /// Adds a member to each body, such as `_source` or `highlight`.
    ///
    /// Those that would change which hits come back, such as `from`, make [`request`](Self::request)
    /// fail.
    pub fn member(mut self, name: &str, value: Value) -> Self {
        self.members.insert(name.to_owned(), value);
        self
    }

    /// The request for a page of `size` documents. It asks for one more, so `size` must be less
    /// than the index's `max_result_window`.
    pub fn request(&self, seek: Seek<'_>, size: usize) -> Result<SearchRequest<'_>> {
        if size == 0 {
            return Err(Error::ZeroSize);
        }
        self.request_for(Fetch::new(&seek.cursor(self.binding())?, size))
    }

    pub(crate) fn request_for(&self, fetch: Fetch<'_>) -> Result<SearchRequest<'_>> {
        const RESERVED: [&str; 10] = [
            "collapse",
            "from",
            "pit",
            "query",
            "rescore",
            "search_after",
            "size",
            "slice",
            "sort",
            "terminate_after",
        ];
        if let Some(name) = RESERVED.iter().find(|&&name| self.members.contains_key(name)) {
            return Err(Error::BadQuery(format!("cannot be paged with a {name} of your own")));
        }
        SearchRequest::new(self, fetch, self.context_of(fetch.cursor)?)
    }

    pub(crate) fn binding(&self) -> Binding {
        // A cursor's milliseconds must never be read as nanoseconds.
        let in_nanoseconds = self.sort_options.iter().filter_map(|(field, options)| {
            (options.get("numeric_type")? == "date_nanos").then_some(field.as_str())
        });
        let (query, sort) = (self.query.to_string(), self.sort.to_string());
        Binding::of(["search", &self.name, &query, &sort].into_iter().chain(in_nanoseconds))
    }

    /// The context of a new walk.
    pub(crate) fn context(&self, order: TieOrder) -> Context {
        Context::new(order, !self.is_one_index, &self.tiebreaker)
    }

    fn context_of(&self, cursor: &Cursor) -> Result<Context> {
        let context = match &cursor.context[..] {
            [] => self.context(self.tie_order.clone()),
            bytes => Context::from_bytes(bytes)?,
        };
        context.check_tiebreaker(&self.tiebreaker)?;
        match self.unstable_field().filter(|_| context.order.point_in_time().is_none()) {
            None => Ok(context),
            Some(field) => Err(Error::Unsortable {
                field: field.to_owned(),
                reason: "it differs between replicas and after merges, so it needs a point in time"
                    .to_owned(),
            }),
        }
    }

    /// A field of the sort whose values hold only within a point in time.
    pub(crate) fn unstable_field(&self) -> Option<&'static str> {
        ["_score", "_doc", "_shard_doc"].into_iter().find(|name| self.sort.has(name))
    }

    /// The query as it is sent. A filter is not scored, and is spared the shortcuts that make some
    /// servers end a bare range early.
    pub(crate) fn query_clause(&self) -> Value {
        let occurrence = if self.sort.has("_score") { "must" } else { "filter" };
        json!({"bool": {occurrence: [self.query.as_json()]}})
    }

    pub(crate) fn point_in_time_clause(&self, id: &str) -> Value {
        json!({"id": id, "keep_alive": self.keep_alive_text()})
    }

    pub(crate) fn keep_alive_text(&self) -> String {
        format!("{}s", self.keep_alive.as_secs().max(1))
    }
}
