//! A file's documents in order: their ranks in memory, and their text in a temporary file.

use std::io::{self, Write};

use serde_json::value::RawValue;
use tempfile::{SpooledData, SpooledTempFile};

use super::{
    document::{Address, Document},
    entries::{Entries, Entry, Stored, read_position},
    scan::Gather,
    view::FileView,
};
use crate::{
    Inputs, Scheme,
    file_at::read_at,
    paging::{Batch, Binding, Direction, Error, Fetch, Hit, Page, Result, Revision, Seek, Source},
};

/// Documents stay in memory up to this size.
const SPOOL_FROM_BYTES: usize = 32 << 20;

/// A sorted file, from [`FileView::open`].
#[derive(Debug)]
pub struct FileSource {
    binding: Binding,
    entries: Vec<Entry>,
    spool: SpooledData,
    rejected: u64,
}

/// Documents as they are gathered: for each its rank, address and source, and where those end.
#[derive(Default)]
struct Part {
    bytes: Vec<u8>,
    ends: Vec<[usize; 3]>,
}

/// Gives each document its rank, and writes it as the spool holds it.
struct Ranking<'a>(&'a Scheme);

impl Gather for Ranking<'_> {
    type Part = Part;

    fn document(&self, Part { bytes, ends }: &mut Part, document: &Document<'_>) {
        document.push_rank(self.0, bytes);
        let (rank_end, Address { id, index, routing }) = (bytes.len(), &document.address);
        serde_json::to_writer(&mut *bytes, &(id, index, routing)).expect("a Vec takes any text");
        let address_end = bytes.len();
        bytes.extend_from_slice(document.source);
        ends.push([rank_end, address_end, bytes.len()]);
    }
}

impl FileView {
    /// Reads and sorts the inputs, for any number of pages. Sort values stay in memory, and the
    /// documents go to a temporary file.
    pub fn open<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<FileSource> {
        FileSource::read(self, inputs.into(), None)
    }

    /// Reads the inputs for one page, in memory that does not grow with them.
    pub fn page<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        seek: Seek<'_>,
        size: usize,
    ) -> Result<Page> {
        if size == 0 {
            return Err(Error::ZeroSize);
        }
        let cursor = seek.cursor(self.binding(), None)?;
        let fetch = Fetch::new(&cursor, size);
        Ok(Page::new(&cursor, FileSource::read(self, inputs.into(), Some(fetch))?.fetch(fetch)?))
    }
}

impl FileSource {
    /// With `only`, keeps no more than that fetch needs.
    fn read(view: &FileView, inputs: Inputs<'_>, only: Option<Fetch<'_>>) -> Result<Self> {
        let mut entries = Entries::new(only)?;
        let mut spool =
            io::BufWriter::with_capacity(1 << 18, SpooledTempFile::new(SPOOL_FROM_BYTES));
        let mut spooled = 0;
        let totals = view.scan(inputs, &Ranking(&view.scheme), |Part { bytes, ends }| {
            let mut start = 0;
            for [rank_end, address_end, end] in ends.drain(..) {
                let stored = Stored {
                    start: spooled,
                    address_bytes: (address_end - rank_end) as u32,
                    source_bytes: (end - address_end) as u32,
                };
                if entries.offer(&bytes[start..rank_end], stored) {
                    spool.write_all(&bytes[rank_end..end]).map_err(Error::Spool)?;
                    spooled += (end - rank_end) as u64;
                }
                start = end;
            }
            bytes.clear();
            Ok::<(), Error>(())
        })?;
        let entries = entries.into_sorted();
        let spool =
            spool.into_inner().map_err(|error| Error::Spool(error.into_error()))?.into_inner();
        Ok(Self { binding: view.binding(), entries, spool, rejected: totals.rejected })
    }

    /// How many bad records were [set aside](Inputs::rejects).
    pub fn rejected(&self) -> u64 {
        self.rejected
    }

    fn stored<'a>(
        &'a self,
        entry: &Entry,
        with_document: bool,
        buffer: &'a mut Vec<u8>,
    ) -> io::Result<(Address, &'a [u8])> {
        let address_bytes = entry.stored.address_bytes as usize;
        let length =
            address_bytes + if with_document { entry.stored.source_bytes as usize } else { 0 };
        let bytes = match &self.spool {
            SpooledData::InMemory(bytes) => {
                &bytes.get_ref()[entry.stored.start as usize..][..length]
            }
            SpooledData::OnDisk(file) => {
                buffer.resize(length, 0);
                read_at(file, buffer, entry.stored.start)?;
                buffer
            }
        };
        let (address, source) = bytes.split_at(address_bytes);
        let (id, index, routing) = serde_json::from_slice(address)?;
        Ok((Address { id, index, routing }, source))
    }

    fn hit(&self, entry: &Entry, with_document: bool) -> io::Result<Hit> {
        let mut buffer = Vec::new();
        let (Address { id, index, routing }, source) =
            self.stored(entry, with_document, &mut buffer)?;
        let source =
            with_document.then(|| serde_json::from_slice::<Box<RawValue>>(source)).transpose()?;
        Ok(Hit {
            index,
            id,
            typed_id: None,
            routing,
            source,
            others: Vec::new(),
            position: entry.position(),
        })
    }
}

impl Source for FileSource {
    fn binding(&self) -> Binding {
        self.binding
    }

    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
        let (entries, after) =
            (&self.entries, fetch.cursor.position.as_ref().map(read_position).transpose()?);
        let beyond: Box<dyn Iterator<Item = &Entry>> = match fetch.cursor.direction {
            Direction::Forward => {
                let start = entries
                    .partition_point(|entry| after.is_some_and(|after| entry.order() <= after));
                Box::new(entries[start..].iter())
            }
            Direction::Backward => {
                let end = entries
                    .partition_point(|entry| after.is_none_or(|after| entry.order() < after));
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
        let mut revision = Revision::of(self.entries.iter().map(|entry| &entry.rank));
        revision.sees_every_write = true;
        Ok(Some(revision))
    }
}
