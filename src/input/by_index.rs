//! Dividing the records of some inputs between temporary files, by the index that each names.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    ops::Range,
    path::PathBuf,
};

use tempfile::TempDir;

use super::{
    document::Document,
    error::{InputError, InputErrorKind, RecordError},
    info::{InputInfo, RecordKind},
    job::{Sink, Worker},
    options::{Input, Inputs},
    record::Record,
};
use crate::{Scheme, bytes::push_on_one_line, text::quoted};

/// The records of each index. Dropping it removes the files.
pub(crate) struct RecordsByIndex {
    folder: TempDir,
    /// The names of the inputs, in order.
    inputs: Vec<String>,
    /// For each index, a file for each input that has records of it, by the input's number.
    files: BTreeMap<String, BTreeMap<usize, PathBuf>>,
    file_count: usize,
    /// How many records were set aside.
    pub rejected: u64,
}

impl RecordsByIndex {
    /// Reads the inputs, and leaves `inputs` with its hooks alone.
    pub fn read(inputs: &mut Inputs<'_>) -> Result<Self, InputError> {
        let folder = TempDir::with_prefix("tiebreak-").map_err(cannot_write)?;
        let (files, all) = (BTreeMap::new(), std::mem::take(&mut inputs.inputs));
        let mut records = Self { folder, inputs: Vec::new(), files, file_count: 0, rejected: 0 };
        let hints = inputs.hints;
        let inputs = Inputs { hints, ..inputs.with_same_hooks(all) };
        records.rejected = inputs.drive(&Scheme::default(), &Divider, &mut records)?.rejected;
        Ok(records)
    }

    pub fn indices(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn inputs_of(&self, index: &str) -> Vec<Input<'static>> {
        let files = self.files.get(index).into_iter().flatten();
        let input = |(&number, path): (&usize, &PathBuf)| {
            let name = format!("{} (the records of {})", self.inputs[number], quoted(index));
            Input { name, ..Input::file(path) }
        };
        files.map(input).collect()
    }
}

fn cannot_write(cause: io::Error) -> InputError {
    let cause = io::Error::other(format!("no temporary copy can be made: {cause}"));
    InputError::new("TMPDIR", None, InputErrorKind::Read(cause))
}

/// Turns a chunk into the lines of each index.
struct Divider;

impl Worker for Divider {
    type Batch = BTreeMap<String, Vec<u8>>;
    const ASSUMES_LISTS: bool = false;

    fn needs_ids(&self) -> bool {
        false
    }

    fn record(
        &self,
        batch: &mut Self::Batch,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        let document = Document::new(chunk, span, record);
        let no_index = || RecordError::Refused("it has no _index to go back to".to_owned());
        let lines = batch.entry(document.metadata()?.index.ok_or_else(no_index)?).or_default();
        let text = record.input.storage.encoding.plain_bytes(document.text.trim_ascii());
        match record.input.kind {
            RecordKind::Bulk => lines.extend_from_slice(&text),
            _ => push_on_one_line(lines, &text),
        }
        lines.push(b'\n');
        Ok(())
    }
}

impl Sink<BTreeMap<String, Vec<u8>>> for RecordsByIndex {
    type Error = InputError;

    fn open(&mut self, input: &InputInfo) -> Result<(), InputError> {
        if let RecordKind::Table(_) | RecordKind::List = input.kind {
            let reason = "only JSON can be divided by its _index; load this into one index";
            return Err(InputError::new(&input.name, None, RecordError::Refused(reason.into())));
        }
        self.inputs.push(input.name.clone());
        Ok(())
    }

    /// No file stays open, because there can be more indices than a process may have files.
    fn take(&mut self, batch: &mut BTreeMap<String, Vec<u8>>) -> Result<(), InputError> {
        for (index, lines) in std::mem::take(batch) {
            let files = self.files.entry(index).or_default();
            let path = files.entry(self.inputs.len() - 1).or_insert_with(|| {
                self.file_count += 1;
                self.folder.path().join(self.file_count.to_string())
            });
            let file = File::options().append(true).create(true).open(path);
            file.and_then(|mut file| file.write_all(&lines)).map_err(cannot_write)?;
        }
        Ok(())
    }
}

impl Inputs<'_> {
    /// Other inputs, whose rejects and events go where those of these do.
    pub(crate) fn with_same_hooks<'a>(&'a mut self, inputs: Vec<Input<'a>>) -> Inputs<'a> {
        let mut inputs = Inputs::new(inputs).on_event(&*self.observer);
        if let Some(rejects) = &mut self.rejects {
            inputs.rejects = Some(Box::new(&mut **rejects));
        }
        inputs
    }
}
