//! One request for a page, and the reading of its reply.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Context, Search, TieOrder,
    clauses::{beyond_every_identity, identity_clause, last_long},
    reply::{ReplyHit, SearchReply, sort_tokens},
};
use crate::paging::{Batch, Cursor, Direction, Error, Fetch, Hit, Page, Position, Result, Sort};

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
    /// Whether the leading field's `missing` is spelled out as [`last_long`].
    names_missing: bool,
    body: String,
}

/// What a reply comes to.
#[derive(Debug)]
pub enum Answer<'a> {
    /// The page.
    Page(Page),
    /// The reply cannot be trusted to skip nothing, as when hits tie even on the tiebreaker. Send
    /// this request instead. It happens at most twice for a page.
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
        let mut request = Self {
            search,
            cursor,
            size,
            documents,
            context,
            sort,
            after,
            is_refined,
            names_missing: false,
            body,
        };
        request.names_missing =
            fetch.cursor.position.as_ref().is_some_and(|position| request.is_in_doubt(&position.0));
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
            Ok(batch) => Answer::Page(Page::new(&self.cursor, batch)),
            Err(request) => Answer::Again(request),
        })
    }

    pub(crate) fn point_in_time(&self) -> Option<&str> {
        self.context.order.point_in_time()
    }

    fn composed(mut self) -> Box<Self> {
        self.body = self.compose();
        Box::new(self)
    }

    /// Whether a position is among documents that lack what may be a date; see [`last_long`].
    fn is_in_doubt(&self, position: &[u8]) -> bool {
        let (search, leading) = (self.search, self.search.sort.fields().first());
        leading
            .filter(|_| !search.knows_types && self.cursor.direction == Direction::Forward)
            .is_some_and(|field| {
                let options = search.sort_options.get(&field.name);
                options.is_none_or(|options| !options.contains_key("missing"))
                    && sort_tokens(position)
                        .is_some_and(|all| all.first() == Some(&last_long(field.order)))
            })
    }

    fn compose(&self) -> String {
        let (search, direction) = (self.search, self.cursor.direction);
        let mut clauses = search.sort_clauses(&self.sort, direction);
        if let Some(leading) = self.sort.fields().first().filter(|_| self.names_missing) {
            clauses[0][&leading.name]["missing"] = last_long(leading.order).into();
        }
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

    /// The hits, or the request to send instead.
    pub(crate) fn batch(&self, reply: &[u8]) -> Result<Result<Batch, Box<Self>>> {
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
            return Ok(Err(Self { is_refined: true, ..self.clone() }.composed()));
        }
        if !self.names_missing && positions.last().is_some_and(|last| self.is_in_doubt(last)) {
            return Ok(Err(Self { names_missing: true, ..self.clone() }.composed()));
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
        Batch::from_lookahead(fetch, hits.collect(), context.to_bytes()).map(Ok)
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
