//! One side of a comparison, and the traits by which files, indices and collections are one.

use std::{
    fmt,
    io::{self, Write},
    ops::Range,
};

use super::{
    options::{Diff, Event},
    rules::{Document, Kind, Rules},
};
use crate::{
    Scheme,
    export::{self, Destination, Export, Exported, Lines},
    json::{self, Canonical},
    key::identity_of_valid_json,
    paging,
};

/// Files, an index or a collection, as one side of a [`Diff`].
pub struct Side<'a>(pub(crate) Box<dyn Source + 'a>);

impl fmt::Debug for Side<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Side").finish_non_exhaustive()
    }
}

pub(crate) trait Source: Send {
    fn kind(&self) -> Kind;

    /// The scheme that its keys are taken to have.
    fn scheme(&self) -> Scheme {
        Scheme::default()
    }

    /// Gives every document to `to`, or fails. It is called once, and tells how many records were
    /// set aside.
    fn read(&mut self, to: &mut Collector<'_>) -> export::Result<u64>;

    /// Gives the documents that have these ids now to `to`, and maybe others. Files are not asked.
    fn look_up(&self, _ids: &[String], _to: &mut Collector<'_>) -> export::Result<()> {
        Ok(())
    }

    /// Whether a field takes only `true` and `false`.
    fn is_boolean(&self, _field: &str) -> bool {
        false
    }

    fn key_ranges(&self) -> Option<&dyn KeyRanges> {
        None
    }
}

/// A source that can add up its keys without sending them. Ranges are of the key's first field.
///
/// Each method fails with [`export::Error::Unsupported`] where it cannot answer exactly.
pub(crate) trait KeyRanges: Sync {
    /// The number of documents, all of which must have both halves of a key.
    fn count_stamped(&self) -> export::Result<u64>;

    /// Divides `keys` into ranges of this width, and gives the sums of each.
    fn sums(&self, keys: Range<u64>, width: u64) -> export::Result<Vec<RangeSum>>;

    /// The most documents that [`list`](Self::list) can give at once.
    fn longest_list(&self) -> u64;

    /// Shows `visit` each document of the sample, with no more than its id fields, and its key.
    fn list(
        &self,
        sample: Sample<'_>,
        id_fields: &[String],
        visit: &mut dyn FnMut(&Document<'_>, &[i64]),
    ) -> export::Result<()>;
}

#[derive(Clone, Copy)]
pub(crate) enum Sample<'a> {
    /// All the documents in these ranges.
    Ranges(&'a [Range<u64>]),
    /// A few of those that were written last.
    Latest,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct RangeSum {
    pub documents: u64,
    /// The sum of the key's second field, rounded as the server's additions happened to round it.
    pub sum: f64,
}

/// Turns a side's documents into entries.
pub(crate) struct Collector<'a> {
    pub(super) diff: &'a Diff<'a>,
    pub(super) rules: &'a Rules,
    pub(super) keeps_json: bool,
    /// How many requests there is memory for.
    pub(super) workers: usize,
    /// Whether this is the reading of the whole side, whose progress is shown.
    pub(super) is_announced: bool,
    /// Takes whole entries. If it fails, its owner knows why.
    pub(super) take: &'a mut (dyn FnMut(&[u8]) -> io::Result<()> + Send),
}

impl Collector<'_> {
    /// The fields that documents are matched by. None means `_id`.
    pub fn id_fields(&self) -> &[String] {
        &self.rules.id_fields
    }

    pub fn needs_documents(&self) -> bool {
        self.rules.compares_values || self.keeps_json || !self.id_fields().is_empty()
    }

    /// Takes one document.
    pub fn add(&mut self, document: &Document<'_>) -> export::Result<()> {
        let mut entry = Vec::new();
        self.rules.write(document, self.keeps_json, &mut Canonical::default(), &mut entry);
        Ok((self.take)(&entry)?)
    }

    /// Takes the documents of the export that `run` makes.
    pub fn add_export(
        &mut self,
        run: impl FnOnce(&Export<'_>, Destination<'_>) -> export::Result<Exported>,
    ) -> export::Result<()> {
        let (diff, is_announced) = (self.diff, self.is_announced);
        let export = Export::default()
            .lines(if self.needs_documents() { Lines::Hits } else { Lines::Ids })
            .workers(self.workers)
            .on_event(move |event| match event {
                _ if !is_announced => {}
                export::Event::Started { counted, .. } => diff.notify(Event::Counted(counted)),
                export::Event::Note(note) => diff.notify(Event::Note(note)),
                export::Event::Written(documents) => diff.notify(Event::Read(documents)),
            });
        let mut lines = LineReader {
            rules: self.rules,
            keeps_json: self.keeps_json,
            take: self.take,
            canonical: Canonical::default(),
            entries: Vec::new(),
        };
        if run(&export, Destination::Writer(&mut lines))?.unsettled {
            let reason = "its sort values changed while it was read; compare it without a sort";
            return Err(paging::Error::Incomplete(reason.to_owned()).into());
        }
        Ok(())
    }
}

/// Takes the lines of an export, which writes only whole ones.
struct LineReader<'a> {
    rules: &'a Rules,
    keeps_json: bool,
    take: &'a mut (dyn FnMut(&[u8]) -> io::Result<()> + Send),
    canonical: Canonical,
    entries: Vec<u8>,
}

impl LineReader<'_> {
    fn add_line(&mut self, line: &[u8]) -> Option<()> {
        let (mut id, mut index, mut routing, mut source) = (None, None, None, None);
        for (name, value) in json::members(line, 0) {
            let value = &line[value];
            // An `_id` of MongoDB that has no identity, such as an object, goes by its JSON.
            let text = || {
                let json = str::from_utf8(value).ok()?;
                Some(identity_of_valid_json(json).unwrap_or(json.into()))
            };
            match &*name {
                "_id" => id = text(),
                "_index" => index = text(),
                "_routing" => routing = text(),
                "_source" => source = Some(value),
                _ => {}
            }
        }
        let (index, routing) = (index.as_deref(), routing.as_deref());
        let document = Document { id: &id?, index, routing, json: source?, ..Document::default() };
        self.rules.write(&document, self.keeps_json, &mut self.canonical, &mut self.entries);
        Some(())
    }
}

impl Write for LineReader<'_> {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        self.entries.clear();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines) {
            let unreadable = || io::Error::other("a document is nested too deeply to be compared");
            self.add_line(&lines[start..end]).ok_or_else(unreadable)?;
            start = end + 1;
        }
        (self.take)(&self.entries)?;
        Ok(start)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
