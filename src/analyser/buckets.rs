//! Entries of one size, dealt into buckets that are each read back in order.

use std::sync::Arc;

use super::spill::{Blob, Room, SpillError, Store};
use crate::{parallel, parallel::Filled};

pub(super) struct Buckets<const ENTRY: usize> {
    store: Store,
    page_bytes: usize,
    /// The page being filled, for each bucket.
    open: Vec<Vec<u8>>,
    full: Vec<Vec<Blob>>,
}

impl<const ENTRY: usize> Buckets<ENTRY> {
    pub fn new(room: &Arc<Room>, count: usize) -> Self {
        let full = (0..count).map(|_| Vec::new()).collect();
        Self {
            store: Store::new(room),
            page_bytes: room.page_bytes(),
            open: vec![Vec::new(); count],
            full,
        }
    }

    pub fn room(&self) -> &Arc<Room> {
        &self.store.room
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn entries_in(&self, bucket: usize) -> usize {
        (self.full[bucket].len() * self.page_bytes + self.open[bucket].len()) / ENTRY
    }

    #[inline(always)]
    pub fn push(&mut self, bucket: usize, entry: [u8; ENTRY]) -> Result<(), SpillError> {
        let page = &mut self.open[bucket];
        page.extend_from_slice(&entry);
        if page.len() == self.page_bytes { self.turn_page(bucket) } else { Ok(()) }
    }

    #[cold]
    fn turn_page(&mut self, bucket: usize) -> Result<(), SpillError> {
        let page = &mut self.open[bucket];
        let blob = match self.store.room.take_page() {
            Some(empty) => Blob::Memory(std::mem::replace(page, empty)),
            None => self.store.spill(&[page])?,
        };
        page.clear();
        self.full[bucket].push(blob);
        Ok(())
    }

    /// Gives the bucket's entries to `visit`, a page at a time.
    pub fn read(
        &self,
        bucket: usize,
        buffer: &mut Vec<u8>,
        mut visit: impl FnMut(&[[u8; ENTRY]]) -> Result<(), SpillError>,
    ) -> Result<(), SpillError> {
        for blob in &self.full[bucket] {
            visit(self.store.get(blob, buffer)?.as_chunks().0)?;
        }
        visit(self.open[bucket].as_chunks().0)
    }

    /// Runs `work` on all cores for each bucket that could hold a pair, then `merge` in turn.
    pub fn for_each_crowded<State: Default + Send>(
        &self,
        work: impl Fn(usize, &mut State) -> Result<(), SpillError> + Sync,
        merge: impl FnMut(&mut State) -> Result<(), SpillError> + Send,
    ) -> Result<(), SpillError> {
        let crowded: Vec<usize> =
            (0..self.count()).filter(|&bucket| self.entries_in(bucket) > 1).collect();
        for_each_job(self.room(), &crowded, work, merge)
    }
}

impl<const ENTRY: usize> Drop for Buckets<ENTRY> {
    fn drop(&mut self) {
        for blob in self.full.drain(..).flatten() {
            if let Blob::Memory(page) = blob {
                self.store.room.return_page(page);
            }
        }
    }
}

/// Runs `work` on all cores for each of `jobs`, and `merge` on the states that it leaves, in order.
pub(super) fn for_each_job<State: Default + Send>(
    room: &Room,
    jobs: &[usize],
    work: impl Fn(usize, &mut State) -> Result<(), SpillError> + Sync,
    mut merge: impl FnMut(&mut State) -> Result<(), SpillError> + Send,
) -> Result<(), SpillError> {
    let threads = room.threads().min(jobs.len());
    let mut jobs = jobs.iter();
    parallel::in_order(
        threads,
        |(job, _, _): &mut (usize, State, Option<SpillError>)| {
            Ok(jobs.next().map_or(Filled::Nothing, |&next| {
                *job = next;
                Filled::Job
            }))
        },
        |(job, state, error)| *error = work(*job, state).err(),
        |(_, state, error)| error.take().map_or_else(|| merge(state), Err),
    )
}
