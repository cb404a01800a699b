//! One `search_after` request, and the reading of its hits.
//!
//! Hits can tie even on the tiebreaker, as one id under two routings does. Such a request is made
//! again with one more clause, the identity script. That order only refines the first, so cursors
//! with and without the script's value can follow one another in a walk.

use serde_json::value::RawValue;

use super::{
    clause::{self, SortClause},
    context::{Context, Ending, View},
    object::JsonObject,
    plan::Plan,
    reply::{ReplyHit, SearchReply, join_tokens, sort_tokens},
    shortcuts,
    sort_options::text_of_script_value,
    transport::{Retry, Transport},
};
use crate::paging::{Direction, Error, Hit, Position, Result};

/// A request for the hits that follow a position.
#[derive(Clone)]
pub(super) struct PageRequest<'a> {
    plan: &'a Plan,
    pub context: Context,
    /// The whole sort, except the identity script.
    sort: Vec<SortClause>,
    pub direction: Direction,
    /// The position's sort values, token for token, since a double cannot hold them all.
    pub after: Option<Vec<String>>,
    pub size: usize,
    pub documents: bool,
    pub ids: bool,
    pub aggregations: bool,
    pub has_script: bool,
    /// Sends requests outside a point in time to the same copy of each shard.
    pub preference: Option<String>,
}

/// What a request found.
pub(super) struct Found {
    pub hits: Vec<Hit>,
    pub aggregations: Option<Box<RawValue>>,
    /// It has the newest id of the point in time, which any reply may change.
    pub context: Context,
}

impl<'a> PageRequest<'a> {
    /// Asks for the id of one hit. The fields are there to ask for more.
    pub fn new(
        plan: &'a Plan,
        context: Context,
        direction: Direction,
        after: Option<&Position>,
    ) -> Result<Self> {
        let sort = plan.whole_sort(&context)?;
        let after = after.map(|position| tokens_to_send(position, &sort)).transpose()?;
        let has_script = context.ending == Ending::Identity
            || after.as_ref().is_some_and(|tokens| tokens.len() > sort.len());
        let (size, documents, aggregations, preference) = (1, false, false, None);
        Ok(Self {
            plan,
            context,
            sort,
            direction,
            after,
            size,
            documents,
            ids: true,
            aggregations,
            has_script,
            preference,
        })
    }

    /// A position's values without that of the identity script.
    pub fn without_script<'p>(&self, position: &'p Position) -> Vec<&'p str> {
        let mut tokens = sort_tokens(&position.0).unwrap_or_default();
        tokens.truncate(self.sort.len());
        tokens
    }

    /// Whether a position has the values that this request starts after, the script's aside.
    pub fn ties_with_start(&self, position: &Position) -> bool {
        let tokens = self.without_script(position);
        self.after.as_ref().is_some_and(|after| after[..self.sort.len()] == tokens)
    }

    /// Sends the request, and again with the identity script if two hits tie.
    pub async fn send_until_unique(mut self, transport: &impl Transport) -> Result<Found> {
        let mut found = self.send(transport).await?;
        let has_ties = found.hits.array_windows().any(|[one, next]| one.position == next.position);
        // Outside a point in time, the server breaks ties by a `_shard_doc` that it does not show.
        let hides_ending =
            self.context.ending == Ending::ShardDoc && self.context.view == View::Live;
        if has_ties && !self.has_script && !hides_ending {
            self.has_script = true;
            found = self.send(transport).await?;
        }
        if self.has_script && self.context.ending != Ending::Identity {
            self.drop_needless_script_values(&mut found.hits)?;
        }
        Ok(found)
    }

    pub async fn send(&self, transport: &impl Transport) -> Result<Found> {
        let mut request = self.plan.request(self.body()?, self.context.point_in_time());
        if let Some(preference) = &self.preference {
            request = request.parameter("preference", preference);
        }
        Ok(transport.exchange(&request, Retry::Transient, |reply| self.read(reply)).await?)
    }

    fn width(&self) -> usize {
        self.sort.len() + usize::from(self.has_script)
    }

    fn body(&self) -> Result<JsonObject> {
        let script = self.has_script.then(SortClause::identity);
        let sort = self.sort.iter().chain(&script).map(|clause| clause.facing(self.direction));
        let mut body = self.plan.hits_body(self.documents);
        body.set("sort", clause::to_json(&sort.collect::<Vec<_>>()));
        body.set("size", self.size);
        // The script's rare ties are reported by id.
        if !self.documents && !self.ids && !self.has_script {
            body.set("stored_fields", "_none_");
        }
        if self.plan.allows_shortcuts(self.context.ending) {
            body.set("track_total_hits", false);
        } else {
            shortcuts::turn_off(&mut body);
        }
        if let Some(aggregations) = self.plan.search.aggregations().filter(|_| self.aggregations) {
            body.set("aggs", aggregations);
        }
        if let Some(after) = &self.after {
            // Used when the cursor has no script value. It sorts past every real value, so the
            // page starts after the whole tie.
            let past_tie = if self.direction == Direction::Forward { r#""~""# } else { r#""!""# };
            let tokens = after.iter().map(String::as_str).chain([past_tie]).take(self.width());
            body.set("search_after", join_tokens(&tokens.collect::<Vec<_>>())?);
        }
        Ok(body)
    }

    fn read(&self, reply: &[u8]) -> Result<Found> {
        let mut reply = SearchReply::parse(reply)?;
        let mut context = self.context.clone();
        if let (View::PointInTime(id), Some(newest)) = (&mut context.view, reply.pit_id.take()) {
            *id = newest;
        }
        let hits = reply.hits().iter().map(|hit| self.read_hit(hit)).collect::<Result<_>>()?;
        Ok(Found { hits, aggregations: reply.aggregations.map(ToOwned::to_owned), context })
    }

    fn read_hit(&self, hit: &ReplyHit<'_>) -> Result<Hit> {
        let tokens = hit.sort_values()?;
        if hit.id.is_empty() && (self.ids || self.documents) {
            return Err(Error::BadReply("a hit has no id".into()));
        }
        if tokens.len() != self.width() {
            return Err(Error::BadReply("its sort values are not those of the request".into()));
        }
        let others = hit.others.iter().map(|(name, value)| (name.to_string(), (*value).to_owned()));
        let mut others: Vec<_> = others.collect();
        if self.documents && self.plan.search.is_from_body {
            others.push(("sort".to_owned(), self.users_values(&tokens)?));
        }
        Ok(Hit {
            index: Some(hit.index.to_string()),
            id: hit.id.to_string(),
            typed_id: None,
            routing: hit.routing.clone(),
            source: hit.source.map(ToOwned::to_owned),
            others,
            position: Position(format!("[{}]", tokens.join(",")).into_bytes()),
        })
    }

    /// A hit's values for the clauses that the user wrote.
    fn users_values(&self, tokens: &[&str]) -> Result<Box<RawValue>> {
        let sent = self.plan.sort.iter().zip(tokens).filter(|(clause, _)| !clause.is_added);
        let values = self.plan.search.sort.iter().zip(sent).map(|(written, (sent, &token))| {
            if written.name == sent.name { token.to_owned() } else { text_of_script_value(token) }
        });
        join_tokens(&values.collect::<Vec<_>>())
    }

    /// Takes the script's value from each hit that ties with no neighbour, so that a walk goes back
    /// to the faster request once it is past the tie. The last hit's next neighbour is not known.
    fn drop_needless_script_values(&self, hits: &mut [Hit]) -> Result<()> {
        for at in 0..hits.len().saturating_sub(1) {
            let own = self.without_script(&hits[at].position);
            let ties_before = match at.checked_sub(1) {
                Some(before) => self.without_script(&hits[before].position) == own,
                None => self.ties_with_start(&hits[at].position),
            };
            if !ties_before && self.without_script(&hits[at + 1].position) != own {
                hits[at].position = Position(join_tokens(&own)?.get().into());
            }
        }
        Ok(())
    }
}

/// The position's values as `search_after` takes them.
fn tokens_to_send(position: &Position, sort: &[SortClause]) -> Result<Vec<String>> {
    let tokens = sort_tokens(&position.0).ok_or(Error::DamagedCursor)?;
    if !(sort.len()..=sort.len() + 1).contains(&tokens.len()) {
        return Err(Error::DamagedCursor);
    }
    let mut tokens: Vec<_> = tokens.into_iter().map(str::to_owned).collect();
    for (token, clause) in tokens.iter_mut().zip(sort) {
        // A stored cursor can have a limit of `long` where this clause has a narrower stand-in.
        if let Ok(limit @ (i64::MIN | i64::MAX)) = token.parse::<i64>()
            && let Some(stand_in) =
                clause.stand_in.filter(|stand_in| stand_in.is_high == (limit > 0))
        {
            *token = stand_in.value.to_string();
        }
    }
    Ok(tokens)
}
