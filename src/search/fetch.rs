//! The exchange that gives one batch: choosing a walk's order, and following a cursor.

use super::{
    TieOrder,
    context::{Context, Ending, View},
    page_request::{Found, PageRequest},
    plan::Plan,
    reply::document_digest,
    transport::Transport,
    volatility,
};
use crate::paging::{Batch, Cursor, Direction, Error, Fetch, Hit, Result};

impl Plan {
    /// What [`Source::fetch`](crate::paging::Source::fetch) gives.
    pub async fn fetch(&self, transport: &impl Transport, fetch: Fetch<'_>) -> Result<Batch> {
        if fetch.cursor.context.is_empty() {
            return self.start_walk(transport, fetch).await;
        }
        let context = Context::from_bytes(&fetch.cursor.context)?;
        if matches!(context.ending, Ending::Fields(_))
            && context.ending != Ending::fields(&self.tiebreaker)
        {
            return Err(Error::ForeignCursor);
        }
        match context.view {
            View::AfterFirstPage { hits, digest } => {
                self.second_page(transport, fetch, context, hits as usize, digest).await
            }
            View::Live if self.search.unstable_clause().is_some() => Err(Error::ForeignCursor),
            _ if fetch.cursor.is_trusted => self.fetch_in(transport, fetch, context).await,
            _ => self.fetch_untrusted(transport, fetch, context).await,
        }
    }

    /// Whether ties can be ordered by fields. A key that a backfill adds during the walk would move
    /// its document, so every match must have one already.
    pub async fn has_tiebreaker(&self, transport: &impl Transport) -> Result<bool> {
        Ok(self.search.tiebreaker.is_some() || self.is_stamped(transport).await?)
    }

    /// Frees what a context holds on the server.
    pub async fn release(&self, transport: &impl Transport, context: &[u8]) {
        if let Ok(context) = Context::from_bytes(context)
            && let Some(id) = context.point_in_time()
        {
            self.close_point_in_time(transport, id).await;
        }
    }

    async fn start_walk(&self, transport: &impl Transport, fetch: Fetch<'_>) -> Result<Batch> {
        if fetch.cursor.position.is_some() {
            return Err(Error::DamagedCursor);
        }
        let unstable = self.search.unstable_clause();
        let named = self.context_for(self.search.tie_order.clone());
        if self.search.tie_order != TieOrder::Fields {
            if let (Some(field), None) = (unstable, named.point_in_time()) {
                let reason = "its values hold only within a point in time".to_owned();
                return Err(Error::Unsortable { field: field.to_owned(), reason });
            }
            return self.fetch_in(transport, fetch, named).await;
        }
        let has_tiebreaker = self.has_tiebreaker(transport).await?;
        if has_tiebreaker && unstable.is_none() {
            return self.fetch_in(transport, fetch, named).await;
        }
        let sorts_on_shard_doc = self.search.sorts_on("_shard_doc");
        let ending = if has_tiebreaker && !sorts_on_shard_doc {
            named.ending
        } else {
            self.storage_ending()
        };
        // Outside a point in time `_shard_doc` cannot be named, and only ever ascends.
        let needs_point_in_time = sorts_on_shard_doc
            || ending == Ending::ShardDoc && fetch.cursor.direction == Direction::Backward;
        let is_one_request = fetch.is_page && fetch.size < self.mapping.window;
        if unstable.is_some() && is_one_request && !needs_point_in_time {
            return self.first_page(transport, fetch, self.context(ending, View::Live)).await;
        }
        match self.open_point_in_time(transport, None).await {
            Ok(opened) => {
                let context = self.context(ending, View::PointInTime(opened.id.clone()));
                let batch = self.fetch_in(transport, fetch, context).await;
                if batch.is_err() {
                    self.close_point_in_time(transport, &opened.id).await;
                }
                batch
            }
            Err(Error::NoSnapshot(_)) if unstable.is_none() => {
                self.fetch_in(transport, fetch, self.context_for(TieOrder::Identity)).await
            }
            Err(error) => Err(error),
        }
    }

    /// Scores hold only within a point in time, but most readers never ask for a second page. So
    /// the first is read from the live index, and its cursor remembers which documents it had.
    async fn first_page(
        &self,
        transport: &impl Transport,
        fetch: Fetch<'_>,
        context: Context,
    ) -> Result<Batch> {
        let mut request = self.request_for(fetch, context)?;
        request.preference = Some(self.preference());
        let Found { mut hits, aggregations, context } =
            request.send_until_unique(transport).await?;
        let has_more = hits.len() > fetch.size;
        hits.truncate(fetch.size);
        let view = View::AfterFirstPage { hits: hits.len() as u32, digest: digest_of(&hits) };
        Ok(Batch { hits, has_more, context: Context { view, ..context }.to_bytes(), aggregations })
    }

    /// Opens the walk's point in time, and goes on only if it starts with the first page's
    /// documents. The rest of it then has each other document once.
    async fn second_page(
        &self,
        transport: &impl Transport,
        fetch: Fetch<'_>,
        context: Context,
        first_hits: usize,
        digest: u64,
    ) -> Result<Batch> {
        if self.search.unstable_clause().is_none()
            || !(1..self.mapping.window).contains(&first_hits)
        {
            return Err(Error::ForeignCursor);
        }
        let opened = self.open_point_in_time(transport, Some(&self.preference())).await?;
        let context = Context { view: View::PointInTime(opened.id.clone()), ..context };
        let continued = async {
            let start = Cursor::start(self.binding, fetch.cursor.direction);
            let first = self.fetch_in(transport, Fetch::ids(&start, first_hits), context).await?;
            match first.onward(&start) {
                Some(cursor) if digest_of(&first.hits) == digest => {
                    let context = Context::from_bytes(&cursor.context)?;
                    self.fetch_in(transport, Fetch { cursor: &cursor, ..fetch }, context).await
                }
                _ => Err(Error::OrderChanged("the first page would now have other documents")),
            }
        };
        let batch = continued.await;
        if batch.is_err() {
            self.close_point_in_time(transport, &opened.id).await;
        }
        batch
    }

    /// Replicas score differently, so a first page and its point in time ask the same copies.
    fn preference(&self) -> String {
        self.binding.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// The request for a fetch, with one hit more to see whether the last one ties.
    fn request_for(&self, fetch: Fetch<'_>, context: Context) -> Result<PageRequest<'_>> {
        let cursor = fetch.cursor;
        let mut request =
            PageRequest::new(self, context, cursor.direction, cursor.position.as_ref())?;
        request.size = fetch.size + 1;
        (request.documents, request.ids) = (fetch.documents, fetch.ids);
        request.aggregations = fetch.is_page;
        Ok(request)
    }

    /// Takes several requests for what is more than the index gives in one.
    pub(super) async fn fetch_in(
        &self,
        transport: &impl Transport,
        fetch: Fetch<'_>,
        context: Context,
    ) -> Result<Batch> {
        let at_most = |size: usize| size.min(self.mapping.window - 1);
        let first = Fetch { size: at_most(fetch.size), ..fetch };
        let mut batch = self.fetch_once(transport, first, context).await?;
        while batch.hits.len() < fetch.size
            && let Some(cursor) = batch.onward(fetch.cursor)
        {
            let size = at_most(fetch.size - batch.hits.len());
            let next = Fetch { cursor: &cursor, size, is_page: false, ..fetch };
            let more =
                self.fetch_once(transport, next, Context::from_bytes(&cursor.context)?).await?;
            batch.hits.extend(more.hits);
            (batch.has_more, batch.context) = (more.has_more, more.context);
        }
        Ok(batch)
    }

    async fn fetch_once(
        &self,
        transport: &impl Transport,
        fetch: Fetch<'_>,
        context: Context,
    ) -> Result<Batch> {
        let request = self.request_for(fetch, context)?;
        let found = request.clone().send_until_unique(transport).await?;
        if fetch.cursor.position.is_some() && self.may_compute_anew() {
            self.check_cursor_is_in_place(transport, &request, &found).await?;
        }
        let mut batch = Batch::from_lookahead(fetch, found.hits, found.context.to_bytes())?;
        batch.aggregations = found.aggregations;
        Ok(batch)
    }

    /// Whether the sort values come from code that could give others at each request.
    fn may_compute_anew(&self) -> bool {
        match self.search.unstable_clause() {
            None => false,
            Some(_) if self.search.sorts_on("_script") => true,
            Some(_) => {
                volatility::has_computed_score(self.search.query.as_json())
                    || self.search.sort.iter().any(|clause| self.search.computes(&clause.name))
            }
        }
    }

    /// In a point in time, the document just before a page is the cursor's, with the cursor's
    /// values. If it is not, the values have changed by themselves.
    async fn check_cursor_is_in_place(
        &self,
        transport: &impl Transport,
        request: &PageRequest<'_>,
        found: &Found,
    ) -> Result<()> {
        let first = found.hits.first().map(|hit| &hit.position);
        let back =
            PageRequest::new(self, found.context.clone(), request.direction.reversed(), first)?;
        match back.send(transport).await?.hits.first() {
            Some(before) if request.ties_with_start(&before.position) => Ok(()),
            _ => Err(Error::Unpageable(
                "sort values that change by themselves: a script or a score reads the clock or \
                 draws random numbers; give it a fixed time or seed"
                    .to_owned(),
            )),
        }
    }
}

/// It does not depend on the order of the hits, since each was returned either way.
fn digest_of(hits: &[Hit]) -> u64 {
    let digest = |hit: &Hit| document_digest(hit.index.as_deref(), &hit.id, hit.routing.as_deref());
    hits.iter().fold(0, |sum, hit| sum.wrapping_add(digest(hit) as u64))
}
