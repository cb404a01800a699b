//! Entries split into buckets, so that each bucket can be worked on alone and in a core's cache.
//!
//! Every thread fills a [`BucketWriter`] of its own, and so needs no lock. Together the writers make
//! the [`Buckets`] that are read.

use std::sync::Arc;

use bytemuck::Pod;

use crate::spill::{MemoryBudget, SpillError, Store, Stored};

pub(super) struct BucketWriter<T: Pod> {
    store: Store,
    page_length: usize,
    /// For each bucket, the page that is being filled.
    open_pages: Vec<Vec<T>>,
    full_pages: Vec<Vec<Stored<Vec<T>>>>,
}

impl<T: Pod> BucketWriter<T> {
    pub fn new(budget: &Arc<MemoryBudget>, buckets: usize) -> Self {
        let page_length = budget.page_bytes() / size_of::<T>();
        Self {
            store: Store::new(budget),
            page_length,
            open_pages: (0..buckets).map(|_| Vec::with_capacity(page_length)).collect(),
            full_pages: (0..buckets).map(|_| Vec::new()).collect(),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, bucket: usize, entry: T) -> Result<(), SpillError> {
        let page = &mut self.open_pages[bucket];
        page.push(entry);
        if page.len() == self.page_length { self.store_page(bucket) } else { Ok(()) }
    }

    #[cold]
    fn store_page(&mut self, bucket: usize) -> Result<(), SpillError> {
        let empty = Vec::with_capacity(self.page_length);
        let page = std::mem::replace(&mut self.open_pages[bucket], empty);
        self.full_pages[bucket].push(self.store.put(page)?);
        Ok(())
    }
}

/// Chooses one of `buckets` by the high bits of a well-mixed hash.
#[inline(always)]
pub(super) fn bucket_of(hash: u32, buckets: usize) -> usize {
    ((u64::from(hash) * buckets as u64) >> 32) as usize
}

/// The writers of all threads. Each writer's entries keep their order.
pub(super) struct Buckets<T: Pod>(pub Vec<BucketWriter<T>>);

impl<T: Pod> Buckets<T> {
    pub fn entries_in(&self, bucket: usize) -> usize {
        let entries = |writer: &BucketWriter<T>| {
            writer.full_pages[bucket].len() * writer.page_length + writer.open_pages[bucket].len()
        };
        self.0.iter().map(entries).sum()
    }

    /// Gives the bucket's entries to `visit`, a page at a time.
    pub fn read(
        &self,
        bucket: usize,
        mut visit: impl FnMut(&[T]) -> Result<(), SpillError>,
    ) -> Result<(), SpillError> {
        let mut buffer = Vec::new();
        for writer in &self.0 {
            for page in &writer.full_pages[bucket] {
                visit(page.get(&mut buffer)?)?;
            }
            visit(&writer.open_pages[bucket])?;
        }
        Ok(())
    }
}
