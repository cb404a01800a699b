//! Reading inputs once before the job proper, without using them up.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
};

use tempfile::SpooledTempFile;

use super::{
    decode::{self, Reader},
    drive::read,
    error::InputError,
    info::RecordKind,
    job::{Sink, Worker},
    options::{Input, Inputs, Observer, Origin, Settings},
    reader::ChunkReader,
};
use crate::Scheme;

/// The copy of a stream stays in memory up to this size.
const COPY_IN_MEMORY: usize = 4 << 20;

impl Inputs<'_> {
    /// Whether the caller has named the encoding.
    pub(crate) fn names_encoding(&self) -> bool {
        self.hints.encoding.is_some()
    }

    /// Runs a job over the inputs, and leaves them to be read again. Bad records are passed over,
    /// and only `observer` hears of them.
    ///
    /// A file is simply read twice. A stream may never end, so it is left out, unless it is a
    /// table and `copies_tables` allows a temporary copy.
    pub(crate) fn preview<W: Worker, S: Sink<W::Batch>>(
        &mut self,
        scheme: &Scheme,
        worker: &W,
        sink: &mut S,
        observer: &Observer<'_>,
        mut copies_tables: bool,
    ) -> Result<(), S::Error> {
        let settings = Settings {
            hints: self.hints,
            scheme,
            sets_aside: true,
            assumes_lists: W::ASSUMES_LISTS,
            needs_ids: worker.needs_ids(),
            makes_ids: false,
        };
        // Gives whether the input was read to its end.
        let mut run = |input: Input<'_>, only_tables: bool| -> Result<bool, S::Error> {
            let Some((chunks, info)) = ChunkReader::open(input, &settings, observer)? else {
                return Ok(true);
            };
            if only_tables && !matches!(info.kind, RecordKind::Table(_)) {
                return Ok(false);
            }
            read(chunks, &info, &settings, worker, sink, Some(&mut |_, _, _| Ok(())), observer)?;
            Ok(true)
        };
        for Input { name, origin, id_name } in &mut self.inputs {
            let unreadable = |error| InputError::new(name, None, decode::cause(error));
            let mut stream: Reader<'_> = match origin {
                Origin::File(path) if path.is_file() || !path.exists() => {
                    run(Input { id_name: id_name.clone(), ..Input::file(&*path) }, false)?;
                    continue;
                }
                _ if !copies_tables => continue,
                Origin::File(path) => Box::new(File::open(path).map_err(unreadable)?),
                Origin::Stream(stream) => std::mem::replace(stream, Box::new(io::empty())),
            };
            let mut copy = SpooledTempFile::new(COPY_IN_MEMORY);
            let copying = CopyingReader { stream: &mut stream, copy: &mut copy };
            let copying =
                Input { id_name: id_name.clone(), ..Input::reader(name.as_str(), copying) };
            let has_ended = run(copying, true)?;
            copy.rewind().map_err(unreadable)?;
            *origin = Origin::Stream(if has_ended {
                Box::new(copy)
            } else {
                Box::new(copy.chain(stream))
            });
            // One program may feed several pipes in turn, so the next could wait for this one.
            copies_tables = has_ended;
        }
        Ok(())
    }
}

/// Keeps a copy of all that is read.
struct CopyingReader<'a, R> {
    stream: R,
    copy: &'a mut SpooledTempFile,
}

impl<R: Read> Read for CopyingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.copy.write_all(&buffer[..count]).map_err(|cause| {
            io::Error::other(format!("no temporary copy can be made in TMPDIR: {cause}"))
        })?;
        Ok(count)
    }
}
