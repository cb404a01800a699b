//! What a reader writes to: any of the three kinds of destination, with the reader's progress.

use std::{
    io::{self, Write},
    path::Path,
    sync::Mutex,
};

use super::{
    checkpoint::{Job, Progress},
    error::{Error, Result},
    fields::Fields,
    lines::Chunk,
    options::{Destination, Event, Export},
    partial::{EarlierRun, PartialOutput, remove_working_files},
    table::PendingTable,
};
use crate::{OutputFile, parallel::lock, text::quoted};

/// Threads may share it. Lines and the progress that they make are recorded together.
pub(crate) struct Output<'a, P> {
    pub export: &'a Export<'a>,
    fields: Fields,
    state: Mutex<State<'a, P>>,
}

struct State<'a, P> {
    sink: Sink<'a>,
    /// It takes the lines in place of the sink, which gets the table at the end.
    table: Option<PendingTable>,
    progress: P,
    /// Including those of earlier runs.
    documents: u64,
}

enum Sink<'a> {
    Writer(&'a mut (dyn Write + Send)),
    File {
        file: Box<OutputFile>,
        /// Its path, if an earlier run may have left working files that this file makes obsolete.
        supersedes: Option<&'a Path>,
    },
    Partial(Box<PartialOutput>),
}

impl<'a, P: Progress> Output<'a, P> {
    /// Goes on from an earlier run of `job` if it can, and otherwise from `progress`.
    pub(super) fn open<'to: 'a>(
        export: &'a Export<'a>,
        to: Destination<'to>,
        job: Option<Job>,
        mut progress: P,
    ) -> Result<Self> {
        let note = |note: &str| export.notify(Event::Note(note));
        let is_resumable = matches!(to, Destination::Resumable(_));
        if is_resumable && (export.limit.is_some() || export.table.is_some()) {
            let reason = "a table, or an export with a limit, cannot be resumed";
            return Err(Error::Unsupported(reason.to_owned()));
        }
        let table = export.table.map(|kind| PendingTable::new(kind, export.lines)).transpose()?;
        let mut documents = 0;
        let sink = match (to, job.map(|job| export.whole_job(job))) {
            (Destination::Resumable(path), Some(job)) => {
                let mut partial = PartialOutput::open(path, job, P::CAN_REPEAT)?;
                match partial.resume(&progress)? {
                    EarlierRun::Resumed(earlier) => progress = earlier,
                    EarlierRun::Unusable(why) => {
                        note(&format!("{why}, so the export starts again"))
                    }
                    EarlierRun::None => {
                        note("there is no checkpoint yet, so the export starts from the beginning")
                    }
                }
                documents = partial.documents();
                Sink::Partial(partial.into())
            }
            // Only in a partial file can a line be taken back.
            _ if P::CAN_REPEAT => return Err(Error::NotResumable),
            (Destination::Resumable(path), None) => {
                note("this export cannot be resumed exactly, so it starts from the beginning");
                Sink::File { file: OutputFile::create(path)?.into(), supersedes: Some(path) }
            }
            (Destination::File(path), _) => {
                Sink::File { file: OutputFile::create(path)?.into(), supersedes: None }
            }
            (Destination::Writer(writer), _) => Sink::Writer(writer),
        };
        let state = Mutex::new(State { sink, table, progress, documents });
        Ok(Self { export, fields: Fields::new(&export.fields), state })
    }

    pub fn progress(&self) -> P {
        lock(&self.state).progress.clone()
    }

    pub(super) fn documents(&self) -> u64 {
        lock(&self.state).documents
    }

    /// Whether it has as many documents as the export's limit.
    pub(super) fn is_full(&self) -> bool {
        self.export.limit == Some(self.documents())
    }

    /// Adds lines, and has `record` bring the progress up to them. Once the output
    /// [is full](Self::is_full) it fails, which stops any reader.
    pub fn write(&self, chunk: &Chunk, record: impl FnOnce(&mut P)) -> Result<()> {
        if let Some(id) = &chunk.without_source {
            return Err(Error::NoSource(id.clone()));
        }
        let selected = (!self.export.fields.is_empty()).then(|| self.fields.select(chunk));
        let chunk = selected.as_ref().unwrap_or(chunk);
        let mut guard = lock(&self.state);
        let State { sink, table, progress, documents } = &mut *guard;
        let room = self.export.limit.map_or(u64::MAX, |limit| limit - *documents);
        let (count, mut bytes) = (chunk.documents.min(room), &chunk.bytes[..]);
        if count < chunk.documents {
            bytes = &bytes[..chunk.each_line().take(count as usize).map(<[u8]>::len).sum()];
        }
        match (table, &mut *sink) {
            (Some(table), _) => table.add(bytes)?,
            (_, Sink::Writer(writer)) => writer.write_all(bytes)?,
            (_, Sink::File { file, .. }) => file.write_all(bytes)?,
            (_, Sink::Partial(partial)) => partial.write(chunk)?,
        }
        *documents += count;
        record(progress);
        if let Sink::Partial(partial) = sink
            && partial.is_due_for_saving()
        {
            partial.save(progress)?;
        }
        drop(guard);
        self.export.notify(Event::Written(count));
        if count == room {
            return Err(io::Error::other("the limit is reached").into());
        }
        Ok(())
    }

    /// Changes the progress without adding lines.
    #[cfg(any(feature = "cluster", feature = "mongodb"))]
    pub fn update<T>(&self, change: impl FnOnce(&mut P) -> T) -> T {
        change(&mut lock(&self.state).progress)
    }

    /// Keeps what is written for a later run, where there can be one.
    pub(super) fn save(&mut self) -> Result<()> {
        if let State { sink: Sink::Partial(partial), progress, .. } = &mut *lock(&self.state) {
            partial.save(progress)?;
        }
        Ok(())
    }

    /// Leaves each document with its last line only, and gives the number of lines that stay.
    pub(super) fn drop_repeats(&mut self) -> Result<u64> {
        let state = &mut *lock(&self.state);
        if let Sink::Partial(partial) = &mut state.sink {
            state.documents -= partial.find_repeats()?;
        }
        Ok(state.documents)
    }

    /// Says which of the chosen fields no document had.
    pub(super) fn note_missing_fields(&self) {
        for field in self.fields.never_found() {
            let note = format!("no exported document has the field {}", quoted(field));
            self.export.notify(Event::Note(&note));
        }
    }

    fn write_table(&self) -> Result<()> {
        let state = &mut *lock(&self.state);
        let (table, out): (_, &mut dyn Write) = match (state.table.take(), &mut state.sink) {
            (Some(table), Sink::Writer(writer)) => (table, writer),
            (Some(table), Sink::File { file, .. }) => (table, file),
            _ => return Ok(()),
        };
        for note in table.write_to(&self.export.fields, out)? {
            self.export.notify(Event::Note(&note));
        }
        Ok(())
    }

    pub(super) fn commit(self) -> Result<()> {
        self.write_table()?;
        match self.into_sink() {
            Sink::Writer(writer) => writer.flush()?,
            Sink::File { file, supersedes } => {
                file.commit()?;
                if let Some(path) = supersedes {
                    remove_working_files(path)?;
                }
            }
            Sink::Partial(partial) => partial.commit()?,
        }
        Ok(())
    }

    /// Makes sure that no later run builds on what is written.
    pub(super) fn discard(self) -> Result<()> {
        if let Sink::Partial(partial) = self.into_sink() {
            partial.discard()?;
        }
        Ok(())
    }

    fn into_sink(self) -> Sink<'a> {
        self.state.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner).sink
    }
}
