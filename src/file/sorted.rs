//! A file's documents in order: their places in memory, and their text in a temporary file.

use std::{
    cmp::Ordering,
    io::{self, Write},
};

use rayon::slice::ParallelSliceMut;
use serde_json::value::RawValue;
use tempfile::{SpooledData, SpooledTempFile};

use super::{Document, FileView, Gather, value};
use crate::{
    Inputs, Scheme,
    file_at::read_at,
    paging::{Batch, Binding, Direction, Error, Fetch, Hit, Position, Result, Revision, Source},
    parallel,
    parallel::Filled,
};

/// Documents stay in memory up to this size.
const SPOOL_FROM_BYTES: usize = 32 << 20;

/// How many entries beyond a page are let in before the surplus is dropped.
const SLACK_ENTRIES: usize = 1024;

/// What one thread takes at a time of the sorted documents.
const RUN_BYTES: usize = 256 << 10;

/// The bytes that hold each 52-bit half of a key.
const KEY_PART_BYTES: usize = 7;

/// A sorted file, from [`FileView::open`].
#[derive(Debug)]
pub struct FileSource {
    binding: Binding,
    entries: Vec<Entry>,
    spool: SpooledData,
    rejected: u64,
}

/// A document's id, index and routing.
type Address = (String, Option<String>, Option<String>);

#[derive(Debug)]
struct Entry {
    /// The sort values and the key.
    place: Box<[u8]>,
    /// The start of the place, which decides most comparisons without a look at the rest.
    head: [u64; 2],
    /// How many earlier documents have the same place.
    copy: u32,
    /// Where the spool has a JSON array of the id, the index and the routing, and then the document.
    start: u64,
    address_bytes: u32,
    source_bytes: u32,
}

impl Entry {
    fn rank(&self) -> (&[u8], u32) {
        (&self.place, self.copy)
    }
}

fn rank_of(position: &Position) -> Result<(&[u8], u32)> {
    let (place, copy) = position.0.split_last_chunk().ok_or(Error::DamagedCursor)?;
    Ok((place, u32::from_be_bytes(*copy)))
}

/// Documents as they are gathered: for each its place, address and source, and where those end.
#[derive(Default)]
struct Part {
    bytes: Vec<u8>,
    ends: Vec<[usize; 3]>,
}

struct Place<'a>(&'a Scheme);

impl Gather for Place<'_> {
    type Part = Part;

    fn document(&self, Part { bytes, ends }: &mut Part, document: &Document<'_>) {
        bytes.extend_from_slice(document.sort_key);
        for value in self.0.key(document.id).values() {
            bytes.extend_from_slice(&value.to_be_bytes()[8 - KEY_PART_BYTES..]);
        }
        let (place_end, [index, routing]) = (bytes.len(), document.address());
        serde_json::to_writer(&mut *bytes, &(document.id, index, routing))
            .expect("a Vec takes any text");
        let address_end = bytes.len();
        bytes.extend_from_slice(&document.source());
        ends.push([place_end, address_end, bytes.len()]);
    }
}

/// The stretch of the order that one fetch can reach. Copies are kept or dropped together, so that
/// their numbers come out right.
struct Window<'a> {
    direction: Direction,
    size: usize,
    near: Option<&'a [u8]>,
    far: Option<Box<[u8]>>,
    prune_at: usize,
}

impl<'a> Window<'a> {
    fn new(fetch: Fetch<'a>) -> Result<Self> {
        let near = fetch.cursor.position.as_ref().map(rank_of).transpose()?.map(|(place, _)| place);
        let Fetch { cursor, size, .. } = fetch;
        Ok(Self { direction: cursor.direction, size, near, far: None, prune_at: SLACK_ENTRIES })
    }

    fn compare(&self, one: &[u8], other: &[u8]) -> Ordering {
        if self.direction == Direction::Forward { one.cmp(other) } else { other.cmp(one) }
    }

    fn holds(&self, place: &[u8]) -> bool {
        self.near.is_none_or(|near| self.compare(near, place).is_le())
            && self.far.as_ref().is_none_or(|far| self.compare(place, far).is_le())
    }

    fn prune(&mut self, entries: &mut Vec<Entry>) {
        if entries.len() < self.prune_at {
            return;
        }
        entries.sort_unstable_by(|one, other| self.compare(&one.place, &other.place));
        let mut beyond = entries.iter().filter(|entry| Some(&*entry.place) != self.near);
        self.far = beyond.nth(self.size).map(|entry| entry.place.clone());
        entries.retain(|entry| self.holds(&entry.place));
        self.prune_at = 2 * entries.len() + SLACK_ENTRIES;
    }
}

impl FileSource {
    /// With `only`, keeps no more than that fetch needs.
    pub(super) fn read(
        view: &FileView,
        inputs: Inputs<'_>,
        only: Option<Fetch<'_>>,
    ) -> Result<Self> {
        let mut window = only.map(Window::new).transpose()?;
        let mut spool =
            io::BufWriter::with_capacity(1 << 18, SpooledTempFile::new(SPOOL_FROM_BYTES));
        let (mut entries, mut spooled) = (Vec::new(), 0);
        let totals = view.scan(inputs, &Place(&view.scheme), |Part { bytes, ends }| {
            let mut start = 0;
            for [place_end, address_end, end] in ends.drain(..) {
                let place = &bytes[std::mem::replace(&mut start, end)..place_end];
                if window.as_ref().is_some_and(|window| !window.holds(place)) {
                    continue;
                }
                spool.write_all(&bytes[place_end..end]).map_err(Error::Spool)?;
                let (address_bytes, source_bytes) =
                    ((address_end - place_end) as u32, (end - address_end) as u32);
                entries.push(Entry {
                    place: place.into(),
                    head: value::head(place),
                    copy: 0,
                    start: spooled,
                    address_bytes,
                    source_bytes,
                });
                spooled += (end - place_end) as u64;
                window.iter_mut().for_each(|window| window.prune(&mut entries));
            }
            bytes.clear();
            Ok::<(), Error>(())
        })?;
        entries.par_sort_unstable_by(|one, other| {
            (one.head, &one.place, one.start).cmp(&(other.head, &other.place, other.start))
        });
        for copies in
            entries.chunk_by_mut(|one, other| one.head == other.head && one.place == other.place)
        {
            copies.iter_mut().zip(0..).for_each(|(entry, copy)| entry.copy = copy);
        }
        let spool =
            spool.into_inner().map_err(|error| Error::Spool(error.into_error()))?.into_inner();
        Ok(Self { binding: view.binding(), entries, spool, rejected: totals.rejected })
    }

    /// How many bad records were [set aside](Inputs::rejects).
    pub fn rejected(&self) -> u64 {
        self.rejected
    }

    /// Passes the documents to `add` on all cores, a run at a time, and each run's part to `take`
    /// in order.
    pub(crate) fn in_runs<Part: Default + Send, E: From<Error> + Send>(
        &self,
        add: impl Fn(&mut Part, &Address, &[u8]) + Sync,
        mut take: impl FnMut(&mut Part) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        type Slot<'a, Part> = (&'a [Entry], Part, Option<io::Error>);
        let mut rest = &self.entries[..];
        parallel::in_order(
            parallel::threads(),
            |(run, ..): &mut Slot<'_, Part>| {
                let mut bytes = 0;
                let fitting = rest.iter().take_while(|entry| {
                    let has_room = bytes < RUN_BYTES;
                    bytes += (entry.address_bytes + entry.source_bytes) as usize;
                    has_room
                });
                (*run, rest) = rest.split_at(fitting.count());
                Ok(if run.is_empty() { Filled::Nothing } else { Filled::Job })
            },
            |(run, part, error)| {
                let mut buffer = Vec::new();
                let added = run.iter().try_for_each(|entry| {
                    let (address, source) = self.stored(entry, true, &mut buffer)?;
                    add(part, &address, source);
                    Ok(())
                });
                *error = added.err();
            },
            |(_, part, error)| match error.take() {
                Some(error) => Err(Error::Spool(error).into()),
                None => take(part),
            },
        )
    }

    fn stored<'a>(
        &'a self,
        entry: &Entry,
        with_document: bool,
        buffer: &'a mut Vec<u8>,
    ) -> io::Result<(Address, &'a [u8])> {
        let address_bytes = entry.address_bytes as usize;
        let length = address_bytes + if with_document { entry.source_bytes as usize } else { 0 };
        let bytes = match &self.spool {
            SpooledData::InMemory(bytes) => &bytes.get_ref()[entry.start as usize..][..length],
            SpooledData::OnDisk(file) => {
                buffer.resize(length, 0);
                read_at(file, buffer, entry.start)?;
                buffer
            }
        };
        let (address, source) = bytes.split_at(address_bytes);
        Ok((serde_json::from_slice(address)?, source))
    }

    fn hit(&self, entry: &Entry, with_document: bool) -> io::Result<Hit> {
        let mut buffer = Vec::new();
        let ((id, index, routing), source) = self.stored(entry, with_document, &mut buffer)?;
        let source =
            with_document.then(|| serde_json::from_slice::<Box<RawValue>>(source)).transpose()?;
        let position = Position([&entry.place, &entry.copy.to_be_bytes()[..]].concat());
        Ok(Hit { index, id, typed_id: None, routing, source, position })
    }
}

impl Source for FileSource {
    fn binding(&self) -> Binding {
        self.binding
    }

    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
        let (entries, after) =
            (&self.entries, fetch.cursor.position.as_ref().map(rank_of).transpose()?);
        let beyond: Box<dyn Iterator<Item = &Entry>> = match fetch.cursor.direction {
            Direction::Forward => {
                let start = entries
                    .partition_point(|entry| after.is_some_and(|after| entry.rank() <= after));
                Box::new(entries[start..].iter())
            }
            Direction::Backward => {
                let end =
                    entries.partition_point(|entry| after.is_none_or(|after| entry.rank() < after));
                Box::new(entries[..end].iter().rev())
            }
        };
        let hits =
            beyond.take(fetch.size.saturating_add(1)).map(|entry| self.hit(entry, fetch.documents));
        Batch::from_lookahead(
            fetch,
            hits.collect::<io::Result<_>>().map_err(Error::Spool)?,
            Vec::new(),
        )
    }

    fn count(&self, _: &[u8]) -> Result<u64> {
        Ok(self.entries.len() as u64)
    }

    fn revision(&self) -> Result<Option<Revision>> {
        let mut revision = Revision::of(self.entries.iter().map(|entry| &entry.place));
        revision.sees_every_write = true;
        Ok(Some(revision))
    }
}
