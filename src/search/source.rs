//! A search as a [`Source`], on a blocking client.

use std::{fmt, sync::Arc};

use super::{
    Request, Search,
    plan::Plan,
    transport::{Failure, Response, Retry, Transport, block_on, read_response},
};
use crate::{
    Scheme,
    paging::{Batch, Binding, Fetch, KeySlices, Result, Revision, Source, Total, USUAL_WINDOW},
};

/// The matches of a [`Search`] in an index, an alias, a pattern or a data stream.
///
/// Each walk chooses how to order ties as it starts: by the key if every match has one, else in a
/// point in time, else by a script. Open a source once and share it between threads. Open it again
/// after the mapping of a sort field or of the key has changed.
#[derive(Clone)]
pub struct SearchSource<T = OwnClient> {
    pub(crate) client: T,
    pub(crate) plan: Arc<Plan>,
}

/// The function that was given to [`Search::open_with`].
#[derive(Clone)]
pub struct OwnClient(Arc<dyn Fn(&Request) -> Response + Send + Sync>);

impl Transport for OwnClient {
    async fn exchange<T: Send>(
        &self,
        request: &Request,
        _: Retry,
        read: impl FnMut(&[u8]) -> Result<T> + Send,
    ) -> Result<T, Failure> {
        read_response((self.0)(request), read)
    }
}

impl Search {
    /// Opens the search on a blocking client of your own, for a [`Pager`](crate::paging::Pager),
    /// a [`Walk`](crate::paging::Walk) or anything else that takes a [`Source`].
    ///
    /// `send` sends a request unchanged, and gives the reply's status and body, whatever the status.
    pub fn open_with<E: Into<Box<dyn std::error::Error + Send + Sync>>>(
        self,
        send: impl Fn(&Request) -> Result<(u16, Vec<u8>), E> + Send + Sync + 'static,
    ) -> Result<SearchSource> {
        let client = OwnClient(Arc::new(move |request| send(request).map_err(Into::into)));
        SearchSource::on(client, self)
    }
}

impl<T: Transport> SearchSource<T> {
    pub(crate) fn on(client: T, search: Search) -> Result<Self> {
        let plan = block_on(Plan::read(&client, search))?;
        Ok(Self { client, plan: plan.into() })
    }

    /// The scheme of the index's key, if that is mapped.
    pub fn key_scheme(&self) -> Option<&Scheme> {
        self.plan.key_field().map(|_| &self.plan.mapping.scheme)
    }

    /// Whether the key is mapped, and every match has one now.
    pub fn is_stamped(&self) -> Result<bool> {
        block_on(self.plan.is_stamped(&self.client))
    }
}

impl<T: Transport> Source for SearchSource<T> {
    fn binding(&self) -> Binding {
        self.plan.binding
    }

    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
        block_on(self.plan.fetch(&self.client, fetch))
    }

    fn count(&self, context: &[u8]) -> Result<u64> {
        block_on(self.plan.count_for(&self.client, context))
    }

    fn is_snapshot(&self, context: &[u8]) -> bool {
        self.plan.is_snapshot(context)
    }

    fn release(&self, context: &[u8]) {
        block_on(self.plan.release(&self.client, context));
    }

    fn lasting_context(&self) -> Result<Option<Vec<u8>>> {
        block_on(self.plan.lasting_context(&self.client))
    }

    fn longest_stride(&self) -> usize {
        self.plan.mapping.window.min(USUAL_WINDOW) - 1
    }

    fn revision(&self) -> Result<Option<Revision>> {
        block_on(self.plan.revision(&self.client))
    }

    fn order_can_change(&self) -> bool {
        !self.plan.sort.is_empty()
    }

    fn count_up_to(&self, cap: u64) -> Result<Total> {
        block_on(self.plan.count_up_to(&self.client, cap))
    }

    fn count_slices(&self, slices: KeySlices) -> Result<Option<Vec<u64>>> {
        block_on(self.plan.count_slices(&self.client, slices))
    }
}

impl<T> fmt::Debug for SearchSource<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SearchSource").field("search", &self.plan.search).finish_non_exhaustive()
    }
}
