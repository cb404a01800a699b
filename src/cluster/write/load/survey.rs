//! A first pass over the inputs, to learn what can be known before the first write.

use std::{
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::HashMap;

use super::{columns::ColumnType, options::Load, outcome::LoadError};
use crate::input::{
    ColumnRole, Document, Event, InputError, InputErrorKind, InputInfo, Inputs, JsonLayout, Record,
    RecordError, RecordKind, Sink, Worker,
};

/// With this many bad records and no good one, the fault is in the settings.
pub(super) const MOST_BAD_BEFORE_ANY_GOOD: u64 = 1000;

/// The type of each column of the tables, by its name.
pub(super) type Columns = HashMap<String, ColumnType>;

/// Reads the inputs that can be read twice. It fails at one that is not UTF-8, or that the load
/// could not read to its end.
pub(super) fn survey(load: &Load<'_>, inputs: &mut Inputs<'_>) -> Result<Columns, LoadError> {
    let (bad, names_encoding) = (BadRecords::default(), inputs.names_encoding());
    let observer = |event: Event<'_>| {
        let Event::Rejected(error) = event else { return };
        bad.count.fetch_add(1, Relaxed);
        if !names_encoding
            && matches!(*error.kind, InputErrorKind::Record(RecordError::InvalidUtf8))
        {
            bad.first_not_utf8.get_or_init(|| (error.input.clone(), error.line));
        }
    };
    let mut sink = Merger {
        columns: Columns::default(),
        names: Vec::new(),
        has_good_record: false,
        bad: &bad,
    };
    let copies_tables = load.check.is_some();
    match inputs.preview(load.enricher.scheme(), &CellReader, &mut sink, &observer, copies_tables) {
        // The load itself will stop there too, and first say what is wrong with the records.
        Err(LoadError::NoGoodRecord) => {}
        surveyed => surveyed?,
    }
    bad.check_encoding()?;
    Ok(sink.columns)
}

#[derive(Default)]
struct BadRecords {
    count: AtomicU64,
    /// Its input and line.
    first_not_utf8: OnceLock<(String, Option<u64>)>,
}

impl BadRecords {
    fn check_encoding(&self) -> Result<(), InputError> {
        match self.first_not_utf8.get() {
            Some((input, line)) => Err(InputError::new(input, *line, InputErrorKind::NotUtf8)),
            None => Ok(()),
        }
    }
}

/// Finds the types of the cells in a chunk.
struct CellReader;

#[derive(Default)]
struct Surveyed {
    columns: Vec<ColumnType>,
    has_good_record: bool,
}

impl Worker for CellReader {
    type Batch = Surveyed;
    const ASSUMES_LISTS: bool = false;

    /// In JSON lines and in lists no bad record can stop a load, so only the encoding matters.
    fn skips(&self, input: &InputInfo, chunk: &[u8]) -> bool {
        !matches!(input.kind, RecordKind::Table(_))
            && input.kind.layout() == JsonLayout::Lines
            && simdutf8::basic::from_utf8(chunk).is_ok()
    }

    fn record(
        &self,
        batch: &mut Surveyed,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        batch.has_good_record = true;
        let RecordKind::Table(header) = &record.input.kind else { return Ok(()) };
        let row = Document::new(chunk, span, record);
        batch.columns.resize_with(header.names.len(), ColumnType::default);
        for (number, column) in batch.columns.iter_mut().enumerate() {
            if header.roles[number] == ColumnRole::Field
                && !column.is_text()
                && let Some(cell) = row.cell(number)
            {
                column.add(&cell);
            }
        }
        Ok(())
    }
}

/// Joins what the chunks of all the inputs have shown.
struct Merger<'a> {
    columns: Columns,
    /// Those of the table being read.
    names: Vec<String>,
    has_good_record: bool,
    bad: &'a BadRecords,
}

impl Sink<Surveyed> for Merger<'_> {
    type Error = LoadError;

    fn open(&mut self, input: &InputInfo) -> Result<(), LoadError> {
        if let RecordKind::Table(header) = &input.kind {
            self.names.clone_from(&header.names);
        }
        Ok(())
    }

    fn take(&mut self, batch: &mut Surveyed) -> Result<(), LoadError> {
        self.bad.check_encoding()?;
        self.has_good_record |= std::mem::take(&mut batch.has_good_record);
        if !self.has_good_record && self.bad.count.load(Relaxed) >= MOST_BAD_BEFORE_ANY_GOOD {
            return Err(LoadError::NoGoodRecord);
        }
        for (name, column) in self.names.iter().zip(batch.columns.drain(..)) {
            self.columns.entry(name.clone()).or_default().merge(&column);
        }
        Ok(())
    }
}
