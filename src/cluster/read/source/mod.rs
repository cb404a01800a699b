//! An index as a [`Source`] of pages.

mod fields;
mod numbers;
mod requests;

use serde_json::{Value, json};

pub(super) use fields::FieldTypes;
pub(super) use requests::{Snapshot, has_shard_doc};

use crate::{
    Scheme,
    cluster::{
        Client, Error as ClusterError,
        index::{Index, Target},
    },
    paging::{
        Batch, Binding, Cursor, Direction, Error, Fetch, KeySlices, Result, Revision, Search,
        Source, TieOrder, Total, source::USUAL_WINDOW,
    },
    search::Context,
};

impl From<ClusterError> for Error {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Partial { reason, .. } => Self::Incomplete(reason),
            error => Self::Source(error.into()),
        }
    }
}

/// The HTTP status, if the server answered with an error.
pub(super) fn status_of(error: &Error) -> Option<u16> {
    let Error::Source(error) = error else { return None };
    error.downcast_ref::<ClusterError>()?.status()
}

/// The matches of a [`Search`] in an index, an alias, a pattern or a data stream.
///
/// Each walk chooses its [`TieOrder`] as it starts: the key if every match has one, else a point in
/// time, else the script. Open a source once, and share it between threads.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexSource};
/// use tiebreak::paging::{Pager, Search};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let search = Search::new("orders", "total:desc".parse()?);
/// let page = Pager::new(IndexSource::open(&client, search)?, 100)?.first()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct IndexSource {
    pub(super) client: Client,
    pub(super) search: Search,
    /// None where the account may search but not read metadata.
    pub(super) target: Option<std::sync::Arc<Target>>,
    pub(super) types: FieldTypes,
    /// The recorded scheme, or else the default.
    pub(super) scheme: Scheme,
    /// The most hits in one reply.
    pub(super) window: usize,
    binding: Binding,
}

impl IndexSource {
    /// Reads the mappings, to find the key and to check that the sort can work.
    ///
    /// A tiebreaker or a tie order that the search names is used as it is.
    pub fn open(client: &Client, mut search: Search) -> Result<Self> {
        let target = match Target::find(client, &search.name) {
            Err(error) if matches!(error.status(), Some(400 | 403 | 405)) => None,
            found => found?,
        };
        // Paging compares keys and never computes them, so it can do without a readable record.
        let record = target.as_ref().and_then(|target| target.record().ok()?);
        let scheme = record.and_then(|record| record.scheme().ok()).unwrap_or_default();
        if !search.names_tiebreaker {
            search.tiebreaker = scheme.key_fields().to_vec();
        }
        let types = FieldTypes::read(client, &search)?;
        if !search.names_tiebreaker {
            search.tiebreaker =
                search.tiebreaker.into_iter().take_while(|key| types.can_hold_key(key)).collect();
        }
        let mut search = types.apply(client, search)?;
        search.members.entry("_source").or_insert_with(|| client.whole_source());
        let window = target.as_ref().map_or(USUAL_WINDOW, Target::window).max(2);
        let (client, binding, target) = (client.clone(), search.binding(), target.map(Into::into));
        Ok(Self { client, search, target, types, scheme, window, binding })
    }

    /// The scheme of the index's key, if that is mapped and no other tiebreaker was named.
    pub fn key_scheme(&self) -> Option<&Scheme> {
        self.key_field().map(|_| &self.scheme)
    }

    /// Whether the key is mapped, and every match has one now.
    pub fn is_stamped(&self) -> Result<bool> {
        let Some(key) = self.key_field() else { return Ok(false) };
        let unstamped = json!({"bool": {
            "filter": [self.search.query.as_json()],
            "must_not": [{"exists": {"field": key}}],
        }});
        let body =
            json!({"size": 0, "terminate_after": 1, "track_total_hits": true, "query": unstamped});
        Ok(self.ask(body, None, |reply| reply.total())? == 0)
    }

    /// The indices as they were when the source was opened, if the account may see them.
    pub(super) fn indices(&self) -> impl Iterator<Item = &Index> {
        self.target.iter().flat_map(|target| &target.indices)
    }

    /// The key's first field, if it is mapped and no other tiebreaker was named.
    pub(super) fn key_field(&self) -> Option<&str> {
        self.search.tiebreaker.first().filter(|_| !self.search.names_tiebreaker).map(String::as_str)
    }

    /// The matches that also pass `filter`.
    pub(super) fn filtered(&self, filter: Value) -> Self {
        let search = self.search.clone().query(self.search.query.filtered(filter));
        Self { binding: search.binding(), search, ..self.clone() }
    }

    /// Whether a walk can go by [`TieOrder::Fields`], and so needs no state on the server.
    pub(super) fn has_lasting_order(&self) -> Result<bool> {
        // A key that a backfill adds during the walk would move its document.
        Ok(self.search.unstable_field().is_none()
            && (self.search.names_tiebreaker || self.is_stamped()?))
    }

    /// The cursor that starts a walk in this order.
    pub(super) fn start(&self, order: TieOrder) -> Cursor {
        let context = self.search.context(order).to_bytes();
        Cursor { context, ..Cursor::start(self.binding, Direction::Forward) }
    }

    fn fetch_first(&self, fetch: Fetch<'_>) -> Result<Batch> {
        let fetch_in = |order| {
            let context = self.search.context(order).to_bytes();
            self.fetch_all(Fetch { cursor: &Cursor { context, ..fetch.cursor.clone() }, ..fetch })
        };
        if self.search.tie_order != TieOrder::Fields || self.has_lasting_order()? {
            return fetch_in(self.search.tie_order.clone());
        }
        match Snapshot::open(self)? {
            Ok(snapshot) => fetch_in(snapshot.tie_order()).inspect(|_| snapshot.keep()),
            Err(_) if self.search.unstable_field().is_none() => fetch_in(TieOrder::Identity),
            Err(refusal) => Err(refusal),
        }
    }

    /// Takes several requests for what is more than the index gives in one.
    fn fetch_all(&self, fetch: Fetch<'_>) -> Result<Batch> {
        let at_most = |size: usize| size.min(self.window - 1);
        let mut batch = self.fetch_once(Fetch { size: at_most(fetch.size), ..fetch })?;
        while batch.hits.len() < fetch.size
            && let Some(cursor) = batch.onward(fetch.cursor)
        {
            let size = at_most(fetch.size - batch.hits.len());
            let more = self.fetch_once(Fetch { cursor: &cursor, size, ..fetch })?;
            batch.hits.extend(more.hits);
            (batch.has_more, batch.context) = (more.has_more, more.context);
        }
        Ok(batch)
    }

    fn fetch_once(&self, fetch: Fetch<'_>) -> Result<Batch> {
        let mut request = self.search.request_for(fetch)?;
        loop {
            let in_snapshot = request.point_in_time().is_some();
            match self.send(request.body(), in_snapshot, |reply| request.batch(reply))? {
                Ok(batch) => return Ok(batch),
                Err(finer) => request = *finer,
            }
        }
    }
}

impl Source for IndexSource {
    fn binding(&self) -> Binding {
        self.binding
    }

    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
        if fetch.cursor.context.is_empty() {
            self.fetch_first(fetch)
        } else {
            self.fetch_all(fetch)
        }
    }

    fn count(&self, context: &[u8]) -> Result<u64> {
        let context = (!context.is_empty()).then(|| Context::from_bytes(context)).transpose()?;
        self.count_in(context.as_ref().and_then(|context| context.order.point_in_time()))
    }

    fn release(&self, context: &[u8]) {
        if let Ok(context) = Context::from_bytes(context)
            && let Some(id) = context.order.point_in_time()
        {
            requests::close(&self.client, id);
        }
    }

    fn lasting_context(&self) -> Result<Option<Vec<u8>>> {
        self.numbering_context()
    }

    fn longest_stride(&self) -> usize {
        self.window.min(USUAL_WINDOW) - 1
    }

    fn revision(&self) -> Result<Option<Revision>> {
        self.current_revision()
    }

    fn count_up_to(&self, cap: u64) -> Result<Total> {
        self.capped_count(cap)
    }

    fn count_slices(&self, slices: KeySlices) -> Result<Option<Vec<u64>>> {
        self.slice_counts(slices)
    }
}

impl std::fmt::Debug for IndexSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("IndexSource");
        fields.field("client", &self.client).field("search", &self.search).finish_non_exhaustive()
    }
}
