//! Sorting records of bytes in bounded memory.
//!
//! Threads fill [`SortBatch`]es, which a [`Sorter`] takes in order. Whenever the budget is used up,
//! it sorts what it holds and writes that to a temporary file as a run. The runs are merged as they
//! are read back. Records with equal keys keep the order in which they came.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
    sync::Arc,
    vec,
};

use rayon::slice::ParallelSliceMut;

use super::{
    budget::{Limits, MemoryBudget, SpillError},
    store::{Store, Stored},
};

/// How much of a run is written, and read back, at a time.
const PAGE_BYTES: usize = 32 << 10;

/// In a page, a record starts with the lengths of its key and its payload.
const HEADER_BYTES: usize = 8;

/// Where a record is in memory.
#[derive(Clone, Copy)]
struct Entry {
    /// The start of the key, which decides most comparisons without a look at the rest.
    head: [u64; 2],
    batch: u32,
    start: u32,
    key_bytes: u32,
    payload_bytes: u32,
}

impl Entry {
    /// The key and the payload, from the bytes of the record's batch.
    fn record<'a>(&self, bytes: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let (key, rest) = bytes[self.start as usize..].split_at(self.key_bytes as usize);
        (key, &rest[..self.payload_bytes as usize])
    }
}

/// The first 16 bytes of a key, filled with zeros, as numbers that compare as those bytes do.
pub(crate) fn head(key: &[u8]) -> [u64; 2] {
    let (mut bytes, length) = ([0; 16], key.len().min(16));
    bytes[..length].copy_from_slice(&key[..length]);
    let head = u128::from_be_bytes(bytes);
    [(head >> 64) as u64, head as u64]
}

/// The records that one thread made of one chunk.
#[derive(Default)]
pub(crate) struct SortBatch {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

impl SortBatch {
    pub fn push(&mut self, key: &[u8], payload: &[u8]) {
        self.entries.push(Entry {
            head: head(key),
            batch: 0,
            start: self.bytes.len() as u32,
            key_bytes: key.len() as u32,
            payload_bytes: payload.len() as u32,
        });
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(payload);
    }

    /// Gives `visit` each distinct key with how often it occurs, and leaves the batch empty.
    pub fn drain_counts(&mut self, mut visit: impl FnMut(&[u8], usize)) {
        let key = |entry: &Entry| entry.record(&self.bytes).0;
        let compare = |one: &Entry, other: &Entry| {
            one.head.cmp(&other.head).then_with(|| key(one).cmp(key(other)))
        };
        self.entries.sort_unstable_by(compare);
        for equal in self.entries.chunk_by(|one, other| compare(one, other).is_eq()) {
            visit(key(&equal[0]), equal.len());
        }
        self.entries.clear();
        self.bytes.clear();
    }
}

pub(crate) struct Sorter {
    budget: Arc<MemoryBudget>,
    /// The bytes of each batch since the last run.
    batches: Vec<Box<[u8]>>,
    entries: Vec<Entry>,
    bytes_held: usize,
    most_bytes_held: usize,
    /// In the order of their records in the input.
    runs: Vec<Run>,
}

impl Sorter {
    pub fn new(limits: &Limits) -> Self {
        let budget = MemoryBudget::new(limits);
        Self::holding(budget.storable_bytes(), budget)
    }

    /// A sorter that writes a run whenever it holds this much, for a job that has other data too.
    pub fn holding(most_bytes_held: usize, budget: Arc<MemoryBudget>) -> Self {
        let (batches, entries, runs) = (Vec::new(), Vec::new(), Vec::new());
        Self { budget, batches, entries, bytes_held: 0, most_bytes_held, runs }
    }

    /// Takes the records, and leaves the batch empty.
    pub fn add(&mut self, batch: &mut SortBatch) -> Result<(), SpillError> {
        if batch.entries.is_empty() {
            return Ok(());
        }
        // The list of entries grows by doubling, so it can take twice its length.
        self.bytes_held += batch.bytes.len() + 2 * size_of_val(&batch.entries[..]);
        let number = self.batches.len() as u32;
        self.entries.extend(batch.entries.drain(..).map(|entry| Entry { batch: number, ..entry }));
        self.batches.push(batch.bytes[..].into());
        batch.bytes.clear();
        if self.bytes_held > self.most_bytes_held { self.write_run() } else { Ok(()) }
    }

    /// The records in the order of their keys.
    pub fn finish(mut self) -> Result<Sorted, SpillError> {
        if self.runs.is_empty() {
            return Ok(self.sort_held());
        }
        self.write_run()?;
        Sorted::merging(self.runs)
    }

    fn sort_held(&mut self) -> Sorted {
        let (batches, mut entries) =
            (std::mem::take(&mut self.batches), std::mem::take(&mut self.entries));
        let key = |entry: &Entry| entry.record(&batches[entry.batch as usize]).0;
        let rest = |entry: &Entry| (key(entry), entry.batch, entry.start);
        entries.par_sort_unstable_by(|one, other| {
            one.head.cmp(&other.head).then_with(|| rest(one).cmp(&rest(other)))
        });
        self.bytes_held = 0;
        Sorted(Records::Held { batches, entries: entries.into_iter() })
    }

    /// Every run needs a page of memory to be merged. So whenever there are many runs of one level,
    /// they are merged into one of the next.
    fn write_run(&mut self) -> Result<(), SpillError> {
        let mut writer = RunWriter::new(&self.budget);
        self.sort_held().for_each(|key, payload| writer.push(key, payload))?;
        self.runs.push(writer.finish(0)?);

        let most_runs = (self.budget.shared_table_bytes() / PAGE_BYTES).min(128);
        while let Some(first) = self.runs.len().checked_sub(most_runs)
            && let level = self.runs[first].level
            && self.runs[first..].iter().all(|run| run.level == level)
        {
            let mut writer = RunWriter::new(&self.budget);
            Sorted::merging(self.runs.split_off(first))?
                .for_each(|key, payload| writer.push(key, payload))?;
            self.runs.push(writer.finish(level + 1)?);
        }
        Ok(())
    }
}

/// Sorted records in a temporary file. Each page holds whole records.
struct Run {
    pages: Vec<Stored<Vec<u8>>>,
    /// How many merges its records have been through.
    level: u32,
}

struct RunWriter {
    store: Store,
    pages: Vec<Stored<Vec<u8>>>,
    page: Vec<u8>,
}

impl RunWriter {
    fn new(budget: &Arc<MemoryBudget>) -> Self {
        Self { store: Store::new(budget), pages: Vec::new(), page: Vec::new() }
    }

    fn push(&mut self, key: &[u8], payload: &[u8]) -> Result<(), SpillError> {
        let header: [u8; HEADER_BYTES] = bytemuck::cast([key.len() as u32, payload.len() as u32]);
        for part in [&header, key, payload] {
            self.page.extend_from_slice(part);
        }
        if self.page.len() >= PAGE_BYTES { self.write_page() } else { Ok(()) }
    }

    fn write_page(&mut self) -> Result<(), SpillError> {
        if !self.page.is_empty() {
            self.pages.push(self.store.spill(&self.page)?);
            self.page.clear();
        }
        Ok(())
    }

    fn finish(mut self, level: u32) -> Result<Run, SpillError> {
        self.write_page()?;
        Ok(Run { pages: self.pages, level })
    }
}

/// A run at one of its records. Readers compare by that record's key, and then by their number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunReader {
    key: Vec<u8>,
    number: usize,
    next_page: usize,
    page: Vec<u8>,
    payload_start: usize,
    payload_end: usize,
}

impl RunReader {
    fn before_start(number: usize) -> Self {
        let (key, page) = (Vec::new(), Vec::new());
        Self { key, number, next_page: 0, page, payload_start: 0, payload_end: 0 }
    }

    /// Moves to the next record, and tells whether there is one.
    fn advance(&mut self, runs: &[Run]) -> Result<bool, SpillError> {
        if self.payload_end == self.page.len() {
            let Some(page) = runs[self.number].pages.get(self.next_page) else { return Ok(false) };
            // A run's pages are all in the file, so this fills the buffer.
            page.get(&mut self.page)?;
            (self.next_page, self.payload_end) = (self.next_page + 1, 0);
        }
        let key_start = self.payload_end + HEADER_BYTES;
        let lengths: [u32; 2] =
            bytemuck::pod_read_unaligned(&self.page[self.payload_end..key_start]);
        self.payload_start = key_start + lengths[0] as usize;
        self.payload_end = self.payload_start + lengths[1] as usize;
        self.page[key_start..self.payload_start].clone_into(&mut self.key);
        Ok(true)
    }
}

/// Records in order, to be read once.
pub(crate) struct Sorted(Records);

enum Records {
    Held { batches: Vec<Box<[u8]>>, entries: vec::IntoIter<Entry> },
    Merged { runs: Vec<Run>, readers: BinaryHeap<Reverse<Box<RunReader>>> },
}

impl Sorted {
    fn merging(runs: Vec<Run>) -> Result<Self, SpillError> {
        let mut readers = BinaryHeap::new();
        for mut reader in (0..runs.len()).map(RunReader::before_start) {
            if reader.advance(&runs)? {
                readers.push(Reverse(Box::new(reader)));
            }
        }
        Ok(Self(Records::Merged { runs, readers }))
    }

    /// The key and the payload of the next record.
    pub fn peek(&self) -> Option<(&[u8], &[u8])> {
        match &self.0 {
            Records::Held { batches, entries } => {
                entries.as_slice().first().map(|entry| entry.record(&batches[entry.batch as usize]))
            }
            Records::Merged { readers, .. } => readers.peek().map(|Reverse(reader)| {
                (&reader.key[..], &reader.page[reader.payload_start..reader.payload_end])
            }),
        }
    }

    pub fn advance(&mut self) -> Result<(), SpillError> {
        match &mut self.0 {
            Records::Held { entries, .. } => _ = entries.next(),
            Records::Merged { runs, readers } => {
                if let Some(mut least) = readers.peek_mut()
                    && !least.0.advance(runs)?
                {
                    PeekMut::pop(least);
                }
            }
        }
        Ok(())
    }

    /// Gives `visit` the key and the payload of each record that is left.
    pub fn for_each<E: From<SpillError>>(
        mut self,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some((key, payload)) = self.peek() {
            visit(key, payload)?;
            self.advance()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_memory_gives_the_order_of_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        // Keys that are equal, that start each other, and that differ only after their heads.
        let mut key =
            || [vec![0; random.usize(..3) * 9], vec![random.u8(..3); random.usize(..4)]].concat();
        let records: Vec<_> =
            (0..20_000_u32).map(|number| (key(), number.to_be_bytes().to_vec())).collect();
        let mut expected = records.clone();
        expected.sort_by(|one, other| one.0.cmp(&other.0));

        for memory in [1, 500_000, 1 << 30] {
            let (mut sorter, mut batch) =
                (Sorter::new(&Limits::default().memory(memory)), SortBatch::default());
            for chunk in records.chunks(150) {
                chunk.iter().for_each(|(key, payload)| batch.push(key, payload));
                sorter.add(&mut batch).unwrap();
            }
            assert_eq!(sorter.runs.is_empty(), memory == 1 << 30);
            assert!(sorter.runs.len() < 20, "134 runs are merged as they come");
            let mut sorted = Vec::new();
            let collect = |key: &[u8], payload: &[u8]| {
                sorted.push((key.to_vec(), payload.to_vec()));
                Ok::<(), SpillError>(())
            };
            sorter.finish().unwrap().for_each(collect).unwrap();
            assert!(sorted == expected, "with {memory} bytes");
        }
    }
}
