//! Sorting entries by id, within a memory budget.
//!
//! Entries are gathered into a run that fits the budget, which is sorted and stored in pages. A
//! [`Merge`] reads several runs as one, and holds one page of each. Entries with one id keep the
//! order in which they came.

use std::{
    cmp::Ordering,
    collections::{BinaryHeap, binary_heap::PeekMut},
    sync::Arc,
    vec,
};

use super::entry::{first_of, id_of, split};
use crate::analyser::{MemoryBudget, SpillError, Store, Stored};

/// This many runs of one size are merged into one, so that the last merge has few at any size.
const RUNS_IN_A_MERGE: usize = 64;

/// A larger run is slower to sort, as it does not fit a cache.
const LARGEST_RUN_BYTES: usize = 16 << 20;

type Run = Vec<Stored<Vec<u8>>>;

pub(super) struct Sorter {
    store: Store,
    run_bytes: usize,
    unsorted: Vec<u8>,
    /// Oldest first, each with the number of merges that it has been through.
    runs: Vec<(u32, Run)>,
}

impl Sorter {
    pub fn new(budget: &Arc<MemoryBudget>) -> Self {
        let run_bytes = (budget.shared_table_bytes() / 2).min(LARGEST_RUN_BYTES);
        Self { store: Store::new(budget), run_bytes, unsorted: Vec::new(), runs: Vec::new() }
    }

    /// Takes whole entries.
    pub fn add(&mut self, entries: &[u8]) -> Result<(), SpillError> {
        self.unsorted.extend_from_slice(entries);
        if self.unsorted.len() < self.run_bytes {
            return Ok(());
        }
        self.store_run()?;
        while let Some(first) = self.runs.len().checked_sub(RUNS_IN_A_MERGE)
            && self.runs[first].0 == self.runs[self.runs.len() - 1].0
        {
            let merges = self.runs[first].0 + 1;
            let mut merge = Merge::new(self.runs.drain(first..).map(|(_, run)| run))?;
            // A file goes once all its pages have been read, so a merged run gets one of its own.
            let mut store = Store::new(&self.store.budget);
            let mut writer = RunWriter::new(&mut store, self.run_bytes);
            while let Some(entry) = merge.peek() {
                writer.push(entry)?;
                merge.advance()?;
            }
            self.runs.push((merges, writer.finish()?));
            self.store = Store::new(&self.store.budget);
        }
        Ok(())
    }

    fn store_run(&mut self) -> Result<(), SpillError> {
        let mut entries: Vec<_> = split(&self.unsorted).map(|each| (id_of(each), each)).collect();
        entries.sort_by_key(|&(id, _)| id);
        let mut writer = RunWriter::new(&mut self.store, self.run_bytes);
        for (_, entry) in entries {
            writer.push(entry)?;
        }
        self.runs.push((0, writer.finish()?));
        self.unsorted.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Merge, SpillError> {
        self.store_run()?;
        Merge::new(self.runs.into_iter().map(|(_, run)| run))
    }
}

struct RunWriter<'a> {
    store: &'a mut Store,
    page_bytes: usize,
    page: Vec<u8>,
    run: Run,
}

impl<'a> RunWriter<'a> {
    /// The pages that a merge holds take as much memory as one run.
    fn new(store: &'a mut Store, run_bytes: usize) -> Self {
        let page_bytes = (run_bytes / RUNS_IN_A_MERGE).max(16 << 10);
        Self { store, page_bytes, page: Vec::with_capacity(page_bytes), run: Vec::new() }
    }

    fn push(&mut self, entry: &[u8]) -> Result<(), SpillError> {
        if self.page.len() + entry.len() > self.page_bytes && !self.page.is_empty() {
            let full = std::mem::replace(&mut self.page, Vec::with_capacity(self.page_bytes));
            self.run.push(self.store.put(full)?);
        }
        self.page.extend_from_slice(entry);
        Ok(())
    }

    fn finish(mut self) -> Result<Run, SpillError> {
        if !self.page.is_empty() {
            self.run.push(self.store.put(self.page)?);
        }
        Ok(self.run)
    }
}

/// The entries of several runs, in the order of their ids.
pub(super) struct Merge(BinaryHeap<Box<RunReader>>);

impl Merge {
    fn new(runs: impl Iterator<Item = Run>) -> Result<Self, SpillError> {
        let mut readers = BinaryHeap::new();
        for (number, run) in runs.enumerate() {
            let mut reader = RunReader { number, pages: run.into_iter(), page: Vec::new(), at: 0 };
            if reader.turn_page()? {
                readers.push(reader.into());
            }
        }
        Ok(Self(readers))
    }

    /// The next entry.
    pub fn peek(&self) -> Option<&[u8]> {
        self.0.peek().map(|reader| first_of(reader.rest()))
    }

    pub fn advance(&mut self) -> Result<(), SpillError> {
        let Some(mut reader) = self.0.peek_mut() else { return Ok(()) };
        reader.at += first_of(reader.rest()).len();
        if reader.rest().is_empty() {
            // A reader without an entry cannot be compared, so it leaves the heap at once.
            let has_page = reader.turn_page();
            if !matches!(has_page, Ok(true)) {
                PeekMut::pop(reader);
            }
            has_page?;
        }
        Ok(())
    }
}

struct RunReader {
    number: usize,
    pages: vec::IntoIter<Stored<Vec<u8>>>,
    page: Vec<u8>,
    at: usize,
}

impl RunReader {
    fn rest(&self) -> &[u8] {
        &self.page[self.at..]
    }

    fn turn_page(&mut self) -> Result<bool, SpillError> {
        let Some(stored) = self.pages.next() else { return Ok(false) };
        (self.page, self.at) = (stored.get(&mut self.page)?.to_vec(), 0);
        Ok(true)
    }
}

/// The heap gives its greatest, so the reader with the least id is the greatest.
impl Ord for RunReader {
    fn cmp(&self, other: &Self) -> Ordering {
        (id_of(other.rest()), other.number).cmp(&(id_of(self.rest()), self.number))
    }
}

impl PartialOrd for RunReader {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RunReader {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for RunReader {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{analyser::Limits, diff::entry::Entry};

    #[test]
    fn the_order_is_by_id_and_then_arrival_through_merges_of_merges() {
        let mut sorter = Sorter::new(&MemoryBudget::new(&Limits::default().memory(50_000)));
        sorter.run_bytes = 100;
        let mut random = fastrand::Rng::with_seed(1);
        let mut expected: Vec<_> =
            (0..13_000).map(|n| (random.u16(..900).to_string(), n)).collect();
        for (id, size) in &expected {
            let (id, size, mut bytes) = (id.as_bytes(), *size, Vec::new());
            Entry {
                id,
                own_id: b"",
                index: b"",
                routing: b"",
                json: b"",
                size,
                is_row: false,
                digest: 0,
            }
            .write(&mut bytes);
            sorter.add(&bytes).unwrap();
        }
        assert_eq!(sorter.runs[0].0, 2);
        let (mut merge, mut sorted) = (sorter.finish().unwrap(), Vec::new());
        while let Some(entry) = merge.peek().map(Entry::read) {
            sorted.push((String::from_utf8(entry.id.to_vec()).unwrap(), entry.size));
            merge.advance().unwrap();
        }
        expected.sort();
        assert_eq!(sorted, expected);
    }
}
