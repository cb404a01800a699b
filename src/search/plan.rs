//! A search, together with what the server says of its index. Every request is built from this.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Product, Request, Search, Server, TieOrder,
    clause::{self, SortClause, append_new},
    context::{Context, Ending, View},
    definition::MATCHING_MEMBERS,
    mapping::Mapping,
    object::JsonObject,
    reply::SearchReply,
    shortcuts,
    sort_options::{SortOptions, before_nested_script},
    transport::{Failure, Retry, Transport, parse_json},
};
use crate::paging::{Binding, Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub search: Search,
    pub server: Server,
    pub mapping: Mapping,
    /// The user's clauses as they are sent.
    pub sort: Vec<SortClause>,
    /// The fields that the user named to end the sort, or else those of the key that are mapped.
    pub tiebreaker: Vec<String>,
    tiebreaker_clauses: Vec<SortClause>,
    /// The `_source` option that gives all of each document.
    whole_source: Value,
    pub binding: Binding,
}

impl Plan {
    /// Asks the server what it is and how the fields are mapped, and checks that the sort can work.
    pub async fn read(transport: &impl Transport, search: Search) -> Result<Self> {
        search.check()?;
        let server = match search.server {
            Some(server) => server,
            None => read_server(transport).await?,
        };
        let fields =
            search.sort.iter().filter(|clause| clause.is_field()).map(|clause| &clause.name);
        let fields = fields.chain(search.tiebreaker.iter().flatten());
        let fields: Vec<_> = fields.map(String::as_str).collect();
        let mapping = Mapping::read(transport, &search.name, &fields).await?;
        let mut plan = Self {
            tiebreaker: search.tiebreaker.clone().unwrap_or_else(|| mapping.key_fields().to_vec()),
            whole_source: whole_source(transport, server, &search.name).await?,
            sort: Vec::new(),
            tiebreaker_clauses: Vec::new(),
            binding: Binding([0; 6]),
            search,
            server,
            mapping,
        };
        for clause in plan.written_sort() {
            let completed = plan.complete(transport, clause.clone()).await?;
            plan.sort.extend(before_nested_script(&clause, &completed));
            plan.sort.push(completed);
        }
        for field in plan.tiebreaker.clone() {
            let clause = plan.search.with_options(SortClause::ascending(field));
            let completed = plan.complete(transport, plan.with_nested_path(clause)).await?;
            plan.tiebreaker_clauses.push(completed);
        }
        plan.binding = plan.digest(true);
        Ok(plan)
    }

    async fn complete(
        &self,
        transport: &impl Transport,
        mut clause: SortClause,
    ) -> Result<SortClause> {
        if self.search.computes(&clause.name) {
            return Ok(clause);
        }
        let is_unmapped = clause.is_field() && self.mapping.types_of(&clause.name).is_empty();
        if is_unmapped && !clause.options.contains_key("unmapped_type") {
            let everything = JsonObject::default().with("size", 0).with("terminate_after", 1);
            let everything = everything.with("track_total_hits", true);
            if self.ask(transport, everything, None, |reply| reply.total()).await? > 0 {
                let reason = "no index has such a field; check its spelling".to_owned();
                return Err(Error::Unsortable { field: clause.name, reason });
            }
            clause.set_default("unmapped_type", "keyword");
        }
        self.sort_options().complete(clause)
    }

    pub fn sort_options(&self) -> SortOptions<'_> {
        SortOptions {
            server: self.server,
            mapping: &self.mapping,
            is_one_index: self.is_one_index(),
        }
    }

    /// The clauses as an application would send them.
    pub fn written_sort(&self) -> Vec<SortClause> {
        let clauses =
            self.search.sort.iter().map(|clause| self.search.with_options(clause.clone()));
        if self.search.is_from_body {
            return clauses.collect();
        }
        clauses.map(|clause| self.with_nested_path(clause)).collect()
    }

    /// A field inside a `nested` object has no values for a clause that does not name the object.
    pub fn with_nested_path(&self, mut clause: SortClause) -> SortClause {
        if let Some(path) = self.mapping.nested_path(&clause.name).map(str::to_owned) {
            clause.set_default("nested", json!({"path": path}));
        }
        clause
    }

    /// All that gives a position its meaning. The parts and their order are the cursor format's.
    ///
    /// With `names_nanoseconds`, a cursor's milliseconds are never read as nanoseconds.
    pub fn digest(&self, names_nanoseconds: bool) -> Binding {
        let search = &self.search;
        let mut parts = vec!["search".to_owned(), search.name.clone(), search.query.to_string()];
        parts.push(clause::describe(&search.sort));
        let clauses = self.sort.iter().chain(&self.tiebreaker_clauses);
        let in_nanoseconds =
            clauses.filter(|each| each.option("numeric_type") == Some("date_nanos"));
        let in_nanoseconds: BTreeSet<_> = in_nanoseconds.map(|each| each.name.clone()).collect();
        parts.extend(in_nanoseconds.into_iter().filter(|_| names_nanoseconds));
        if search.is_from_body {
            let special = search.sort.iter().filter(|clause| !clause.has_default_options());
            parts.extend(special.map(|clause| clause.to_json().to_string()));
            let matching = MATCHING_MEMBERS.iter().filter(|name| search.members.has(name));
            parts.extend(
                matching.map(|&name| json!({name: search.members.value(name)}).to_string()),
            );
        }
        Binding::of(parts)
    }

    /// The plan for those matches that also pass `filter`.
    #[cfg(feature = "cluster")]
    pub fn filtered(&self, filter: Value) -> Self {
        let mut plan = self.clone();
        plan.search.query = self.search.query.filtered(filter);
        plan.binding = plan.digest(true);
        plan
    }

    /// The plan whose own sort ends with the tiebreaker, so that a snapshot has the order of pages.
    #[cfg(feature = "cluster")]
    pub fn ending_with_tiebreaker(&self) -> Self {
        let mut plan = self.clone();
        append_new(&mut plan.search.sort, self.tiebreaker.iter().map(SortClause::ascending));
        append_new(&mut plan.sort, self.tiebreaker_clauses.iter().cloned());
        plan.binding = plan.digest(true);
        plan
    }

    /// Whether the name is that of a single index, which spares sorting on `_index`.
    pub fn is_one_index(&self) -> bool {
        self.mapping.indices == [self.search.name.as_str()]
    }

    /// The key's first field, if it is mapped.
    pub fn key_field(&self) -> Option<&str> {
        self.mapping.key_fields().first().map(String::as_str)
    }

    /// `date` or `date_nanos`, if the clause sorts on such values.
    #[cfg(feature = "cluster")]
    pub fn date_type(&self, clause: &SortClause) -> Option<&'static str> {
        let types = self.mapping.types_of(&clause.name);
        let sorted_as = clause.option("numeric_type").or(types.last().copied())?;
        ["date", "date_nanos"].into_iter().find(|&name| name == sorted_as)
    }

    /// The context of a new walk.
    pub fn context(&self, ending: Ending, view: View) -> Context {
        Context { ending, view, sorts_on_index: !self.is_one_index() }
    }

    pub fn context_for(&self, order: TieOrder) -> Context {
        match order {
            TieOrder::Fields => self.context(Ending::fields(&self.tiebreaker), View::Live),
            TieOrder::Identity => self.context(Ending::Identity, View::Live),
            TieOrder::ShardDoc(id) => self.context(Ending::ShardDoc, View::PointInTime(id)),
            TieOrder::Doc(id) => self.context(Ending::Doc, View::PointInTime(id)),
        }
    }

    /// The order in which the server stores documents, which is unique in a point in time.
    pub fn storage_ending(&self) -> Ending {
        if self.server.has_shard_doc() { Ending::ShardDoc } else { Ending::Doc }
    }

    /// The user's clauses and all that follows them, except the identity script.
    pub fn whole_sort(&self, context: &Context) -> Result<Vec<SortClause>> {
        let mut sort = self.sort.clone();
        let index = self.sort_options().complete(SortClause::ascending("_index"))?;
        let index = context.sorts_on_index.then_some(index);
        match context.ending {
            Ending::Fields(_) => {
                append_new(&mut sort, self.tiebreaker_clauses.iter().cloned().chain(index));
            }
            Ending::Identity => append_new(&mut sort, index),
            // OpenSearch repeats it across indices, and Elasticsearch appends it unless it is last.
            // Outside a point in time the server refuses it, and orders ties in the same way.
            Ending::ShardDoc => {
                let shard_doc =
                    context.point_in_time().map(|_| SortClause::ascending("_shard_doc"));
                append_new(&mut sort, index.into_iter().chain(shard_doc));
            }
            // As the first clause, `_doc` lets a server skip to the cursor.
            Ending::Doc => {
                append_new(&mut sort, [SortClause::ascending("_doc")].into_iter().chain(index))
            }
        }
        Ok(sort)
    }

    /// Whether a page with this ending may leave the server's sort shortcuts on.
    pub fn allows_shortcuts(&self, ending: Ending) -> bool {
        let leading = match (self.search.sort.first(), ending, self.tiebreaker.first()) {
            (Some(clause), ..) => clause.clone(),
            (None, Ending::Fields(_), Some(field)) => SortClause::ascending(field),
            _ => return false,
        };
        !self.search.needs_scores()
            && !self.search.computes(&leading.name)
            && shortcuts::are_proven(self.server, &self.mapping, &self.search.with_options(leading))
    }

    /// The start of a body that asks for hits: the user's members and the query.
    ///
    /// Without `documents` the hits have only ids. It never has aggregations.
    pub fn hits_body(&self, documents: bool) -> JsonObject {
        let mut body = self.search.members.clone();
        if !documents {
            body = body.only(&MATCHING_MEMBERS).with("_source", false);
        } else if !body.has("_source") && !body.has("stored_fields") {
            body.set("_source", &self.whole_source);
        }
        for name in ["aggs", "aggregations", "suggest", "profile"] {
            body.remove(name);
        }
        let query = self.search.query.as_raw();
        if self.search.needs_scores() {
            return body.with("query", query);
        }
        // A filter is not scored, and is spared the shortcuts that end a bare range early.
        let filter = JsonObject::default().with("filter", [query]);
        body.with("query", JsonObject::default().with("bool", filter))
    }

    /// A body that counts the matches. Aggregations that are added to it see just those.
    pub fn count_body(&self) -> JsonObject {
        let mut body = self.hits_body(false).with("size", 0).with("track_total_hits", true);
        body.remove("_source");
        match body.remove("post_filter") {
            Some(filter) => body.filtered(filter),
            None => body,
        }
    }

    /// The request that sends `body` to the index, or to the point in time with this id.
    pub fn request(&self, body: JsonObject, point_in_time: Option<&str>) -> Request {
        self.partial_request(body, point_in_time).parameter("allow_partial_search_results", false)
    }

    /// As [`request`](Self::request), but a shard may fail while the others answer.
    pub fn partial_request(&self, mut body: JsonObject, point_in_time: Option<&str>) -> Request {
        let Some(id) = point_in_time else {
            return Request::post(&[&self.search.name, "_search"]).serialized(&body);
        };
        body.set("pit", json!({"id": id, "keep_alive": self.search.keep_alive_text()}));
        Request::post(&["_search"]).serialized(&body)
    }

    /// Searches, and hands a complete reply to `read`.
    pub async fn ask<T: Send>(
        &self,
        transport: &impl Transport,
        body: JsonObject,
        point_in_time: Option<&str>,
        mut read: impl FnMut(SearchReply<'_>) -> Result<T> + Send,
    ) -> Result<T, Failure> {
        let request = self.request(body, point_in_time);
        transport
            .exchange(&request, Retry::Transient, |reply| read(SearchReply::parse(reply)?))
            .await
    }
}

async fn read_server(transport: &impl Transport) -> Result<Server> {
    let read = |reply: &[u8]| Server::from_greeting(&parse_json(reply)?);
    match transport.exchange(&Request::get(&[]), Retry::Transient, read).await {
        Err(failure) if matches!(failure.status(), Some(403 | 404)) => {
            Err(Error::UnknownServer(format!(
                "cannot tell which server this is ({}); name it with Search::server",
                failure.error
            )))
        }
        result => Ok(result?),
    }
}

/// The `_source` option that gives all of each document.
///
/// Newer Elasticsearch leaves vectors out unless it is asked for them, and older refuses to be
/// asked. The version may be a user's guess, so the server is tried.
pub(crate) async fn whole_source(
    transport: &impl Transport,
    server: Server,
    index: &str,
) -> Result<Value> {
    if server.product() != Product::Elasticsearch {
        return Ok(json!(true));
    }
    let with_vectors = json!({"exclude_vectors": false});
    let body = json!({"size": 0, "query": {"match_none": {}}, "_source": with_vectors});
    let request = Request::post(&[index, "_search"]).json(&body);
    match transport.exchange(&request, Retry::Transient, |_| Ok(())).await {
        Ok(()) => Ok(with_vectors),
        Err(failure) if failure.status() == Some(400) => Ok(json!(true)),
        Err(failure) => Err(failure.into()),
    }
}
