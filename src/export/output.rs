//! The three kinds of destination, behind one face.

use std::{io::Write, path::Path};

use super::{Chunk, Destination, Event, Export, Result, checkpoint::Journal};
use crate::{OutputFile, paging::Cursor};

pub(crate) struct Output<'a> {
    sink: Sink<'a>,
    /// Including those of earlier runs.
    pub documents: u64,
}

enum Sink<'a> {
    Writer(&'a mut (dyn Write + Send)),
    /// With its path, if it makes the files of an earlier resumable export obsolete.
    File(Box<OutputFile>, Option<&'a Path>),
    Journal(Box<Journal>),
}

impl<'a> Output<'a> {
    /// For an export that cannot be resumed.
    pub fn open(to: Destination<'a>, export: &Export<'_>) -> Result<Self> {
        let sink = match to {
            Destination::Writer(writer) => Sink::Writer(writer),
            Destination::File(path) => Sink::File(OutputFile::create(path)?.into(), None),
            Destination::Resumable(path) => {
                export.tell(Event::Note(
                    "this export cannot be resumed exactly, so it starts from the beginning",
                ));
                Sink::File(OutputFile::create(path)?.into(), Some(path))
            }
        };
        Ok(Self { sink, documents: 0 })
    }

    pub(super) fn resumable(journal: Journal) -> Self {
        Self { documents: journal.checkpoint().documents, sink: Sink::Journal(journal.into()) }
    }

    /// Adds lines, which bring the numbered lane to `cursor`.
    pub fn write(&mut self, chunk: &Chunk, lane: usize, cursor: Option<&Cursor>) -> Result<()> {
        match &mut self.sink {
            Sink::Writer(writer) => writer.write_all(&chunk.bytes)?,
            Sink::File(file, _) => file.write_all(&chunk.bytes)?,
            Sink::Journal(journal) => journal.write(chunk, lane, cursor)?,
        }
        self.documents += chunk.documents;
        Ok(())
    }

    /// Keeps what is written for a later run, where there can be one.
    pub(super) fn save(&mut self) -> Result<()> {
        if let Sink::Journal(journal) = &mut self.sink { Ok(journal.save()?) } else { Ok(()) }
    }

    pub fn commit(self) -> Result<()> {
        Ok(match self.sink {
            Sink::Writer(writer) => writer.flush(),
            Sink::File(file, path) => {
                file.commit().and_then(|()| path.map_or(Ok(()), Journal::remove))
            }
            Sink::Journal(journal) => journal.commit(),
        }?)
    }

    /// Makes sure that no later run builds on what is written.
    pub(super) fn discard(self) -> Result<()> {
        if let Sink::Journal(journal) = self.sink { Ok(journal.discard()?) } else { Ok(()) }
    }
}
