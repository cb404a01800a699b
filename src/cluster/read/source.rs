//! An index as a source of pages. The protocol is in `search`, and the client carries its requests.

use serde_json::{Value, json};

use crate::{
    cluster::{Client, Definitions, Error as ClusterError, NetworkFailure, Request},
    paging::{Cursor, Direction, Error, Result, Search, SearchSource, TieOrder},
    search::{
        context::View,
        object::JsonObject,
        point_in_time::PointInTime,
        reply::SearchReply,
        transport::{Failure, Retry, Transport, block_on},
    },
};

/// A [`SearchSource`] on this crate's [`Client`].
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
pub type IndexSource = SearchSource<Client>;

impl IndexSource {
    /// Reads the mappings, to find the key and to check that the sort can work.
    pub fn open(client: &Client, search: Search) -> Result<Self> {
        Self::on(client.clone(), search.server(client.server()))
    }

    /// The mappings and settings of its indices.
    pub fn definitions(&self) -> crate::cluster::Result<Definitions> {
        Definitions::read(&self.client, self.name())
    }

    /// The index, alias, pattern or data stream.
    pub(in crate::cluster) fn name(&self) -> &str {
        &self.plan.search.name
    }

    /// The most hits in one reply.
    pub(super) fn window(&self) -> usize {
        self.plan.mapping.window
    }

    /// The matches that also pass `filter`.
    pub(super) fn filtered(&self, filter: Value) -> Self {
        Self { client: self.client.clone(), plan: self.plan.filtered(filter).into() }
    }

    /// The matches in one of the indices. They are still searched through the name, so that an
    /// alias's filter and routing apply.
    pub(in crate::cluster) fn in_index(&self, index: &str) -> Self {
        if index == self.name() {
            return self.clone();
        }
        self.filtered(json!({"term": {"_index": index}}))
    }

    /// Whether a walk can go by [`TieOrder::Fields`], and so needs no state on the server.
    pub(super) fn has_lasting_order(&self) -> Result<bool> {
        let is_stable = self.plan.search.unstable_clause().is_none();
        Ok(is_stable && block_on(self.plan.has_tiebreaker(&self.client))?)
    }

    /// The cursor that starts a walk in this order.
    pub(super) fn start(&self, order: TieOrder) -> Cursor {
        let start = Cursor::start(self.plan.binding, Direction::Forward);
        start.moved_to(None, self.plan.context_for(order).to_bytes())
    }

    /// Searches the index, or the point in time with this id.
    pub(super) fn ask<T: Send>(
        &self,
        body: JsonObject,
        point_in_time: Option<&str>,
        read: impl FnMut(SearchReply<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        Ok(block_on(self.plan.ask(&self.client, body, point_in_time, read))?)
    }

    pub(super) fn count_in(&self, point_in_time: Option<&str>) -> Result<u64> {
        block_on(self.plan.count(&self.client, point_in_time))
    }
}

impl Transport for Client {
    async fn exchange<T: Send>(
        &self,
        request: &Request,
        retry: Retry,
        mut read: impl FnMut(&[u8]) -> Result<T> + Send,
    ) -> Result<T, Failure> {
        let mut backoff = self.backoff();
        loop {
            if retry != Retry::Never {
                self.check_interruption()?;
            }
            let error = match self.send_once(request) {
                Ok(reply) => match read(reply.bytes()) {
                    Err(Error::Incomplete(reason)) => reply.partial(reason),
                    done => return Ok(done?),
                },
                Err(error) => error,
            };
            let is_final = match (retry, &error) {
                (Retry::Never, _) => true,
                (Retry::UnlessRefused, ClusterError::Server { error, .. }) => {
                    !error.is_from_gateway()
                }
                (Retry::UnlessTimedOut, error) => is_timeout(error),
                (_, ClusterError::Server { error, .. }) => error.is_expiry(),
                _ => false,
            };
            if is_final {
                return Err(error.into());
            }
            backoff.wait_after(error)?;
        }
    }
}

pub(super) fn is_timeout(error: &ClusterError) -> bool {
    matches!(error, ClusterError::Unreachable { failure: NetworkFailure::Timeout, .. })
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Self {
        let refusal = match &error {
            ClusterError::Server { error, .. } => Some(error.clone().into()),
            _ => None,
        };
        Self { error: error.into(), refusal }
    }
}

impl From<ClusterError> for Error {
    fn from(error: ClusterError) -> Self {
        match error {
            ClusterError::Partial { reason, .. } => Self::Incomplete(reason),
            error => Self::Source(error.into()),
        }
    }
}

/// The client's own error, if that is what a paging error holds.
pub(super) fn cluster_error(error: &Error) -> Option<&ClusterError> {
    let Error::Source(error) = error else { return None };
    error.downcast_ref()
}

/// A point in time over every shard. Dropping it closes it.
pub(super) struct Snapshot<'a> {
    source: &'a IndexSource,
    opened: PointInTime,
}

impl<'a> Snapshot<'a> {
    /// Fails with [`Error::NoSnapshot`] if the server gives none.
    pub fn open(source: &'a IndexSource) -> Result<Self> {
        Ok(Self { source, opened: block_on(source.plan.open_point_in_time(&source.client, None))? })
    }

    pub fn id(&self) -> &str {
        &self.opened.id
    }

    /// Takes the id from a later reply, which is then the one to close.
    pub fn renew(&mut self, id: String) {
        self.opened.id = id;
    }

    /// How many shards it spans, if the server says.
    pub fn shards(&self) -> Option<usize> {
        self.opened.shards.as_ref().map(|shards| shards.total as usize)
    }

    /// The cursor that starts a walk of `source` in this point in time. `source` has the same name
    /// as the one that opened it. Ties are in the order of storage.
    pub fn start(&self, source: &IndexSource) -> Cursor {
        let plan = &source.plan;
        let context = plan.context(plan.storage_ending(), View::PointInTime(self.id().to_owned()));
        Cursor::start(plan.binding, Direction::Forward).moved_to(None, context.to_bytes())
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        block_on(self.source.plan.close_point_in_time(&self.source.client, self.id()));
    }
}
