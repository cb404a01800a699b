//! One request for a page, and the reading of its reply.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Context, Search, TieOrder,
    clauses::{beyond_every_identity, identity_clause},
    reply::{ReplyHit, SearchReply, sort_tokens},
};
use crate::paging::{Batch, Cursor, Error, Fetch, Hit, Page, Position, Result, Sort};

/// A request that a [`Search`] wants sent.
#[derive(Clone, Debug)]
pub struct SearchRequest<'a> {
    search: &'a Search,
    cursor: Cursor,
    size: usize,
    documents: bool,
    context: Context,
    sort: Sort,
    /// The cursor's sort values, token for token.
    after: Option<Vec<String>>,
    /// Whether the sort ends with the script.
    is_refined: bool,
    body: String,
}

/// What a reply comes to.
#[derive(Debug)]
pub enum Answer<'a> {
    /// The page.
    Page(Page),
    /// Hits tied even on the tiebreaker. Send this request, which tells them apart. It happens at
    /// most once for a page.
    Again(Box<SearchRequest<'a>>),
}

impl<'a> SearchRequest<'a> {
    pub(super) fn new(search: &'a Search, fetch: Fetch<'_>, context: Context) -> Result<Self> {
        let sort = search.whole_sort(&context);
        let width = sort.fields().len();
        let tokens = |position: &Position| -> Result<Vec<String>> {
            let tokens =
                sort_tokens(&position.0).filter(|all| (width..=width + 1).contains(&all.len()));
            Ok(tokens.ok_or(Error::DamagedCursor)?.into_iter().map(str::to_owned).collect())
        };
        let after = fetch.cursor.position.as_ref().map(tokens).transpose()?;
        let is_refined = context.order == TieOrder::Identity
            || after.as_ref().is_some_and(|tokens| tokens.len() > width);
        let Fetch { cursor, size, documents } = fetch;
        let (cursor, body) = (cursor.clone(), String::new());
        let mut request =
            Self { search, cursor, size, documents, context, sort, after, is_refined, body };
        request.body = request.compose();
        Ok(request)
    }

    /// The JSON to send. Do not parse and rewrite it: a double cannot hold every sort value.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// Reads the reply's body. A failed shard, a timeout or an error from the server is an error.
    pub fn read(&self, reply: impl AsRef<[u8]>) -> Result<Answer<'a>> {
        Ok(match self.batch(reply.as_ref())? {
            Some(batch) => Answer::Page(Page::new(&self.cursor, batch)),
            None => Answer::Again(Box::new(self.refined())),
        })
    }

    pub(crate) fn point_in_time(&self) -> Option<&str> {
        self.context.order.point_in_time()
    }

    pub(crate) fn refined(&self) -> Self {
        let mut request = Self { is_refined: true, ..self.clone() };
        request.body = request.compose();
        request
    }

    fn compose(&self) -> String {
        let (search, direction) = (self.search, self.cursor.direction);
        let mut clauses = search.sort_clauses(&self.sort, direction);
        clauses.extend(self.is_refined.then(|| identity_clause(direction)));
        let width = clauses.len();

        let mut body = search.members.clone();
        body.entry("track_total_hits").or_insert(false.into());
        body.insert("size".into(), self.size.saturating_add(1).into());
        body.insert("query".into(), search.query_clause());
        body.insert("sort".into(), clauses.into());
        if !self.documents {
            body.insert("_source".into(), false.into());
        }
        if let Some(id) = self.point_in_time() {
            body.insert("pit".into(), search.point_in_time_clause(id));
        }
        let mut text = Value::Object(body).to_string();
        if let Some(after) = &self.after {
            let tokens = after.iter().map(String::as_str).chain([beyond_every_identity(direction)]);
            text.pop();
            text += &format!(
                r#","search_after":[{}]}}"#,
                tokens.take(width).collect::<Vec<_>>().join(",")
            );
        }
        text
    }

    /// The hits, or nothing if only the [refined](Self::refined) request can tell them apart.
    pub(crate) fn batch(&self, reply: &[u8]) -> Result<Option<Batch>> {
        let mut reply = SearchReply::parse(reply)?;
        let mut context = self.context.clone();
        context.renew(reply.pit_id.take());
        let mut positions = reply.hits().iter().map(position_of).collect::<Result<Vec<_>>>()?;
        let width = self.sort.fields().len() + usize::from(self.is_refined);
        if positions
            .first()
            .is_some_and(|first| sort_tokens(first).is_none_or(|all| all.len() != width))
        {
            return Err(Error::BadReply("its sort values are not those of the request".into()));
        }
        if !self.is_refined && positions.windows(2).any(|two| two[0] == two[1]) {
            return Ok(None);
        }
        if self.is_refined && context.order != TieOrder::Identity {
            self.drop_needless_identities(&mut positions);
        }
        let hits = reply.hits().iter().zip(positions).map(|(hit, position)| Hit {
            index: Some(hit.index.to_string()),
            id: hit.id.to_string(),
            typed_id: None,
            routing: hit.routing.clone(),
            source: hit.source.map(ToOwned::to_owned),
            position: Position(position.into_owned()),
        });
        let fetch = Fetch::new(&self.cursor, self.size);
        Batch::from_lookahead(fetch, hits.collect(), context.to_bytes()).map(Some)
    }

    /// Takes the script's value from each hit that ties with no neighbour, so that a walk goes back
    /// to the faster request once it is past the tie.
    fn drop_needless_identities(&self, positions: &mut [Cow<'_, [u8]>]) {
        let width = self.sort.fields().len();
        let coarse = |position: &[u8]| {
            let tokens = sort_tokens(position).unwrap_or_default();
            format!("[{}]", tokens[..width.min(tokens.len())].join(","))
        };
        let before = self.cursor.position.as_ref().map(|position| coarse(&position.0));
        let all: Vec<_> =
            [before].into_iter().chain(positions.iter().map(|each| Some(coarse(each)))).collect();
        for (position, three) in positions.iter_mut().zip(all.windows(3)) {
            if let Some(own) =
                three[1].as_ref().filter(|_| three[0] != three[1] && three[1] != three[2])
            {
                *position = own.clone().into_bytes().into();
            }
        }
    }
}

/// The hit's sort values as the server wrote them, without any layout between them.
fn position_of<'a>(hit: &ReplyHit<'a>) -> Result<Cow<'a, [u8]>> {
    let lacking = || Error::BadReply("a hit has no sort values".into());
    let text = hit.sort.ok_or_else(lacking)?.get().as_bytes();
    if !text.iter().any(u8::is_ascii_whitespace) {
        return Ok(text.into());
    }
    Ok(format!("[{}]", sort_tokens(text).ok_or_else(lacking)?.join(",")).into_bytes().into())
}
