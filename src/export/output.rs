//! What a reader writes to: any of the three kinds of destination, with the reader's progress.

use std::{io::Write, path::Path, sync::Mutex};

use super::{
    checkpoint::{Job, Progress},
    error::{Error, Result},
    lines::Chunk,
    options::{Destination, Event, Export},
    partial::{EarlierRun, PartialOutput, remove_working_files},
};
use crate::{OutputFile, parallel::lock};

/// Threads may share it. Lines and the progress that they make are recorded together.
pub(crate) struct Output<'a, P> {
    pub export: &'a Export<'a>,
    state: Mutex<State<'a, P>>,
}

struct State<'a, P> {
    sink: Sink<'a>,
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
        let mut documents = 0;
        let sink = match (to, job) {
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
        Ok(Self { export, state: Mutex::new(State { sink, progress, documents }) })
    }

    pub fn progress(&self) -> P {
        lock(&self.state).progress.clone()
    }

    pub(super) fn documents(&self) -> u64 {
        lock(&self.state).documents
    }

    /// Adds lines, and has `record` bring the progress up to them.
    pub fn write(&self, chunk: &Chunk, record: impl FnOnce(&mut P)) -> Result<()> {
        if let Some(id) = &chunk.without_source {
            return Err(Error::NoSource(id.clone()));
        }
        let mut guard = lock(&self.state);
        let State { sink, progress, documents } = &mut *guard;
        match sink {
            Sink::Writer(writer) => writer.write_all(&chunk.bytes)?,
            Sink::File { file, .. } => file.write_all(&chunk.bytes)?,
            Sink::Partial(partial) => partial.write(chunk)?,
        }
        *documents += chunk.documents;
        record(progress);
        if let Sink::Partial(partial) = sink
            && partial.is_due_for_saving()
        {
            partial.save(progress)?;
        }
        drop(guard);
        self.export.notify(Event::Written(chunk.documents));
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

    pub(super) fn commit(self) -> Result<()> {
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
