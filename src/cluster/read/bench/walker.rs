//! The requests of each method.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Method;
use crate::{
    Builtin, Hasher,
    cluster::{Error as ClusterError, IndexSource, read::source::Snapshot, search::Scroll},
    paging::{Error, Result, Search, Seek, TieOrder},
    search::reply::{ReplyHit, SearchReply, sort_tokens},
};

/// A value, or the reason why the server or the index cannot give it.
pub(super) type IfAvailable<T> = Result<T, String>;

/// A hit, as digests: of what tells it from every other, and of its values in the user's sort.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Seen {
    pub document: u128,
    pub values: u128,
}

pub(super) struct Page {
    pub hits: Vec<Seen>,
    pub took: Duration,
    pub is_last: bool,
}

/// One walk. Dropping it frees what it holds on the server.
pub(super) struct Walker<'a> {
    source: &'a IndexSource,
    body: Value,
    size: usize,
    place: Place<'a>,
    /// The time that it took to open a point in time, which the first page bears.
    opening: Duration,
}

enum Place<'a> {
    Offset(usize),
    Scroll(Scroll<'a>),
    After { values: Option<String>, snapshot: Option<Snapshot<'a>> },
}

impl<'a> Walker<'a> {
    /// Opens a walk and takes its first page. A refusal that will not pass means that the server
    /// lacks the method.
    pub fn start(
        source: &'a IndexSource,
        method: Method,
        size: usize,
        with_documents: bool,
    ) -> Result<IfAvailable<(Self, Page)>> {
        let mut walker = match Self::open(source, method, size, with_documents)? {
            Ok(walker) => walker,
            Err(reason) => return Ok(Err(reason)),
        };
        match walker.next() {
            Err(Error::Source(error)) if error.downcast_ref().is_some_and(is_refusal) => {
                Ok(Err(error.to_string()))
            }
            page => Ok(Ok((walker, page?))),
        }
    }

    fn open(
        source: &'a IndexSource,
        method: Method,
        size: usize,
        with_documents: bool,
    ) -> Result<IfAvailable<Self>> {
        let (started, given) = (Instant::now(), source.search.clone());
        let mut snapshot = None;
        let search = match method {
            Method::FromSize | Method::Scroll | Method::After => {
                given.tiebreaker::<&str>([]).one_index(true).tie_order(TieOrder::Fields)
            }
            Method::PointInTime => match Snapshot::open(source)? {
                Ok(opened) => given.tie_order(snapshot.insert(opened).tie_order()),
                Err(refusal) => return Ok(Err(refusal.to_string())),
            },
            Method::Key => match by_key(source)? {
                Ok(search) => search.tie_order(TieOrder::Fields),
                Err(reason) => return Ok(Err(reason)),
            },
            Method::Field if given.names_tiebreaker => given.tie_order(TieOrder::Fields),
            Method::Field => return Ok(Err("name a unique field with --tiebreaker".to_owned())),
            Method::Script => given.tie_order(TieOrder::Identity),
            Method::Id => given.tiebreaker(["_id"]).tie_order(TieOrder::Fields),
        };
        let opening = snapshot.as_ref().map_or(Duration::ZERO, |_| started.elapsed());
        let mut body: Value = serde_json::from_str(search.request(Seek::First, size)?.body())
            .map_err(|error| Error::BadQuery(format!("cannot be sent: {error}")))?;
        body["size"] = size.into();
        if !with_documents {
            body["_source"] = false.into();
        }
        let place = match method {
            Method::FromSize => Place::Offset(0),
            Method::Scroll => {
                // A scroll is refused without it.
                body["track_total_hits"] = true.into();
                Place::Scroll(Scroll::new(&source.client, &search.name, body.clone()))
            }
            _ => Place::After { values: None, snapshot },
        };
        Ok(Ok(Self { source, body, size, place, opening }))
    }

    /// What the method adds to the user's sort.
    pub fn tiebreaker(&self) -> Vec<String> {
        let clauses = self.body["sort"].as_array().into_iter().flatten();
        let added = clauses.skip(self.source.search.sort.fields().len());
        added.filter_map(|clause| clause.as_object()?.keys().next().cloned()).collect()
    }

    pub fn is_at_window(&self) -> bool {
        matches!(self.place, Place::Offset(from) if from >= self.source.window)
    }

    pub fn next(&mut self) -> Result<Page> {
        let started = Instant::now();
        let reply = self.send()?;
        let took = started.elapsed() + std::mem::take(&mut self.opening);
        let Some(reply) = reply else { return Ok(Page { hits: Vec::new(), took, is_last: true }) };
        let mut reply = SearchReply::parse(&reply)?;
        match &mut self.place {
            Place::Offset(from) => *from += self.size,
            Place::Scroll(_) => {}
            Place::After { values, snapshot } => {
                let last = reply.hits().last().and_then(|hit| Some(hit.sort?.get().to_owned()));
                if last.is_some() && last == *values {
                    return Err(Error::Stuck);
                }
                *values = last;
                if let Some((snapshot, id)) = snapshot.as_mut().zip(reply.pit_id.take()) {
                    self.body["pit"] = self.source.search.point_in_time_clause(&id);
                    snapshot.renew(id);
                }
            }
        }
        let hits = reply.hits().iter().map(|hit| self.seen(hit)).collect::<Result<Vec<_>>>()?;
        Ok(Page { is_last: hits.len() < self.size, hits, took })
    }

    fn send(&mut self) -> Result<Option<Vec<u8>>> {
        let (text, in_snapshot) = match &mut self.place {
            Place::Scroll(scroll) => {
                return Ok(scroll.next()?.map(|(reply, _)| reply.bytes().to_vec()));
            }
            Place::Offset(from) => {
                self.size = self.size.min(self.source.window - *from);
                (self.body["from"], self.body["size"]) = ((*from).into(), self.size.into());
                (self.body.to_string(), false)
            }
            Place::After { values, snapshot } => {
                let mut text = self.body.to_string();
                // As the server wrote them, since a double cannot hold every sort value.
                if let Some(values) = values {
                    text.insert_str(1, &format!(r#""search_after":{values},"#));
                }
                (text, snapshot.is_some())
            }
        };
        self.source.send(&text, in_snapshot, |reply| Ok(Some(reply.to_vec())))
    }

    fn seen(&self, hit: &ReplyHit<'_>) -> Result<Seen> {
        let tokens = hit.sort.and_then(|sort| sort_tokens(sort.get().as_bytes()));
        let width = self.source.search.sort.fields().len();
        let values = tokens.as_ref().and_then(|tokens| tokens.get(..width));
        let values = values.ok_or_else(|| Error::BadReply("a hit has no sort values".into()))?;
        let document = format!("{:?}", (&hit.index, &hit.id, &hit.routing));
        let [document, values] = [document, values.join(",")].map(|all| Builtin::Sha256.hash(&all));
        Ok(Seen { document, values })
    }
}

fn is_refusal(error: &ClusterError) -> bool {
    matches!(error.status(), Some(400 | 403..=405 | 410))
        || error.to_string().contains("too many scroll contexts")
}

/// The search with the key as its tiebreaker, whatever other it names.
fn by_key(source: &IndexSource) -> Result<IfAvailable<Search>> {
    let keyed = match source.search.names_tiebreaker {
        false => source.clone(),
        true => {
            let search = Search { names_tiebreaker: false, ..source.search.clone() };
            IndexSource::open(&source.client, search)?
        }
    };
    Ok(match keyed.key_field() {
        None => Err("the index has no key; add it with tiebreak backfill".to_owned()),
        Some(_) if keyed.is_stamped()? => Ok(keyed.search),
        Some(_) => Err("some matches have no key; run tiebreak backfill".to_owned()),
    })
}
