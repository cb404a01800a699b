//! Starting each method with the request that a user of that method would send.

use std::time::Instant;

use super::Method;
use crate::{
    cluster::{
        Error as ClusterError, IndexSource,
        read::{
            plain_request::PlainRequest,
            plain_walk::{Paging, PlainPage, PlainWalk},
            source::{Snapshot, cluster_error},
        },
        search::Scroll,
    },
    paging::{Error, Result},
    search::clause::SortClause,
};

/// A method's walk, after its first page.
pub(super) struct Started<'a> {
    pub walk: PlainWalk<'a>,
    pub first: PlainPage,
    /// What the method adds to the user's sort.
    pub tiebreaker: Vec<String>,
}

pub(super) enum Start<'a> {
    Started(Box<Started<'a>>),
    /// The server or the index lacks the method, for this reason.
    Unavailable(String),
}

/// Opens a walk of `request`, and takes its first page.
pub(super) fn start<'a>(
    source: &'a IndexSource,
    method: Method,
    request: PlainRequest,
    size: usize,
) -> Result<Start<'a>> {
    let plan = &source.plan;
    let unavailable = |reason: &str| Ok(Start::Unavailable(reason.to_owned()));
    let index = (!plan.is_one_index()).then(|| "_index".to_owned());
    let fields: Vec<String> = match method {
        Method::FromSize | Method::Scroll | Method::After => Vec::new(),
        Method::PointInTime if plan.server.has_shard_doc() => {
            index.into_iter().chain(["_shard_doc".to_owned()]).collect()
        }
        Method::PointInTime => ["_doc".to_owned()].into_iter().chain(index).collect(),
        Method::Key if plan.key_field().is_none() => return unavailable("the index has no key"),
        Method::Key if !source.is_stamped()? => return unavailable("some matches have no key"),
        Method::Key => plan.mapping.key_fields().iter().cloned().chain(index).collect(),
        Method::Field => match &plan.search.tiebreaker {
            Some(fields) => fields.iter().cloned().chain(index).collect(),
            None => return unavailable("no unique field is named"),
        },
        Method::Script => index.into_iter().collect(),
        Method::Id => ["_id".to_owned()].into_iter().chain(index).collect(),
    };
    let script = (method == Method::Script).then(SortClause::identity);
    let mut request =
        request.ending_with(fields.into_iter().map(SortClause::ascending).chain(script));
    let tiebreaker =
        request.sort[plan.search.sort.len()..].iter().map(|each| each.name.clone()).collect();

    let opening = Instant::now();
    let paging = match method {
        Method::FromSize => Paging::Offset(0),
        Method::Scroll => {
            // A scroll is refused unless it counts its hits.
            if request.members.value("track_total_hits") != true {
                request.members.remove("track_total_hits");
            }
            Paging::Scroll(Scroll::of_body(&source.client, source.name(), &request.body(size)))
        }
        Method::PointInTime => match Snapshot::open(source) {
            Err(refusal @ Error::NoSnapshot(_)) => return unavailable(&refusal.to_string()),
            opened => Paging::AfterIn(opened?),
        },
        _ => Paging::After,
    };
    let opening = opening.elapsed();
    let mut walk = PlainWalk::new(source, &request, size, paging).comparing_users_sort();
    match walk.next_page() {
        Err(error) if cluster_error(&error).is_some_and(is_refusal) => {
            unavailable(&error.to_string())
        }
        first => {
            let mut first = first?;
            first.took += opening;
            Ok(Start::Started(Started { walk, first, tiebreaker }.into()))
        }
    }
}

/// Whether the server will never take this request.
pub(super) fn is_refusal(error: &ClusterError) -> bool {
    matches!(error.status(), Some(400 | 403..=405 | 410))
        || error.to_string().contains("too many scroll contexts")
        || error.status() == Some(500) && !error.is_transient()
}
