//! Following a cursor that came as text, which anybody may have written.
//!
//! A cursor names an order and perhaps a point in time. A point in time has its own indices and
//! alias filters, so a forged one could show other documents, and the identity script is slow
//! enough to harm a cluster. Neither is taken on the cursor's word.

use std::collections::HashSet;

use serde_json::json;

use super::{
    TieOrder,
    context::{Context, Ending},
    object::JsonObject,
    page_request::PageRequest,
    plan::Plan,
    reply::{ReplyHit, SearchReply, document_digest, join_tokens, sort_tokens},
    transport::Transport,
};
use crate::paging::{Batch, Cursor, Direction, Error, Fetch, Hit, Position, Result};

/// If this many hits in a row are no longer in the source, the point in time is not the source's.
const MOST_ABSENT_HITS: usize = 1000;

impl Plan {
    pub(super) async fn fetch_untrusted(
        &self,
        transport: &impl Transport,
        fetch: Fetch<'_>,
        context: Context,
    ) -> Result<Batch> {
        if context.ending == Ending::Identity
            && self.search.tie_order != TieOrder::Identity
            && self.has_tiebreaker(transport).await?
        {
            return Err(Error::OrderChanged("the cursor is from before every document had a key"));
        }
        let mut cursor = fetch.cursor.clone();
        if context.ending != Ending::Identity {
            cursor.position = self.without_needless_script(transport, &cursor, &context).await?;
        }
        let fetch = Fetch { cursor: &cursor, ..fetch };
        if context.point_in_time().is_none() {
            return self.fetch_in(transport, fetch, context).await;
        }
        let mut batch = self
            .fetch_own_documents(transport, Fetch { is_page: false, ids: true, ..fetch }, context)
            .await?;
        // An aggregation can look beyond the query, so it runs on the source's own name.
        if let Some(aggregations) = self.search.aggregations().filter(|_| fetch.is_page) {
            let body = self.hits_body(false).with("size", 0).with("aggs", aggregations);
            let read = |reply: SearchReply<'_>| Ok(reply.aggregations.map(ToOwned::to_owned));
            batch.aggregations = self.ask(transport, body, None, read).await?;
        }
        Ok(batch)
    }

    /// A position with a script value asks for the script. That is granted only inside a real tie.
    /// Otherwise this gives a position that leads to the same documents without it.
    async fn without_needless_script(
        &self,
        transport: &impl Transport,
        cursor: &Cursor,
        context: &Context,
    ) -> Result<Option<Position>> {
        let direction = cursor.direction;
        let request = PageRequest::new(self, context.clone(), direction, cursor.position.as_ref())?;
        let Some(position) = cursor.position.as_ref().filter(|_| request.has_script) else {
            return Ok(cursor.position.clone());
        };
        // `search_after` cannot start at a value, so start from the document before it.
        let coarse = Position(join_tokens(&request.without_script(position))?.get().into());
        let back = PageRequest::new(self, context.clone(), direction.reversed(), Some(&coarse))?;
        let before = back.send(transport).await?.hits.pop().map(|hit| hit.position);
        let mut onward = PageRequest::new(self, context.clone(), direction, before.as_ref())?;
        onward.size = 2;
        let mut tied = onward.send(transport).await?.hits;
        tied.retain(|hit| request.ties_with_start(&hit.position));
        Ok(match &tied[..] {
            [_, _] => Some(position.clone()),
            [only] if lies_beyond(only, position, direction) => before,
            _ => Some(coarse),
        })
    }

    /// Reads the cursor's point in time, and keeps only the documents that the source's name has.
    async fn fetch_own_documents(
        &self,
        transport: &impl Transport,
        fetch: Fetch<'_>,
        mut context: Context,
    ) -> Result<Batch> {
        let gone = || Error::OrderChanged("the source no longer has the cursor's documents");
        let (mut hits, mut cursor, mut size) = (Vec::new(), fetch.cursor.clone(), fetch.size);
        loop {
            let mut batch =
                self.fetch_in(transport, Fetch { cursor: &cursor, size, ..fetch }, context).await?;
            let (onward, found) = (batch.onward(&cursor), batch.hits.len());
            self.keep_own(transport, &mut batch.hits).await?;
            let are_all_absent = found > 0 && batch.hits.is_empty();
            hits.append(&mut batch.hits);
            match onward {
                Some(_) if are_all_absent && size >= MOST_ABSENT_HITS => return Err(gone()),
                Some(next) if hits.len() < fetch.size => {
                    context = Context::from_bytes(&next.context)?;
                    (cursor, size) = (next, MOST_ABSENT_HITS);
                }
                _ if are_all_absent && hits.is_empty() => return Err(gone()),
                _ => {
                    batch.has_more |= hits.len() > fetch.size;
                    hits.truncate(fetch.size);
                    return Ok(Batch { hits, ..batch });
                }
            }
        }
    }

    /// An alias can filter and route, so its documents are looked up by its name.
    async fn keep_own(&self, transport: &impl Transport, hits: &mut Vec<Hit>) -> Result<()> {
        if self.is_one_index() {
            hits.retain(|hit| hit.index.as_ref() == Some(&self.search.name));
            return Ok(());
        }
        let mut own = HashSet::new();
        // Half of a reply is left for copies of the ids under other routings.
        let window = self.mapping.window;
        for some in hits.chunks(window / 2) {
            let mut indices: Vec<_> = some.iter().map(|hit| &hit.index).collect();
            indices.sort();
            indices.dedup();
            let in_index = |index: &Option<String>| {
                let ids = some.iter().filter(|hit| hit.index == *index).map(|hit| &hit.id);
                let ids = json!({"ids": {"values": ids.collect::<Vec<_>>()}});
                json!({"bool": {"filter": [{"term": {"_index": index}}, ids]}})
            };
            let any: Vec<_> = indices.into_iter().map(in_index).collect();
            let body = JsonObject::default().with("query", json!({"bool": {"should": any}}));
            let body = body.with("size", window).with("_source", false);
            let read =
                |reply: SearchReply<'_>| Ok(reply.hits().iter().map(ReplyHit::digest).collect());
            let found: Vec<_> = self.ask(transport, body, None, read).await?;
            if found.len() == window {
                return Err(Error::Incomplete("a page's ids repeat too often to look up".into()));
            }
            own.extend(found);
        }
        hits.retain(|hit| {
            own.contains(&document_digest(hit.index.as_deref(), &hit.id, hit.routing.as_deref()))
        });
        Ok(())
    }
}

/// Whether the identity script would put `hit` past the script value in `position`.
fn lies_beyond(hit: &Hit, position: &Position, direction: Direction) -> bool {
    let token = sort_tokens(&position.0).and_then(|tokens| tokens.last().copied());
    let passed: String =
        token.and_then(|token| serde_json::from_str(token).ok()).unwrap_or_default();
    let own = match &hit.routing {
        Some(routing) => format!("={}\0{routing}", hit.id),
        None => format!("={}", hit.id),
    };
    if direction == Direction::Forward { own > passed } else { own < passed }
}
