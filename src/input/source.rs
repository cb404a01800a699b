//! One open input, giving chunks of whole records.

use std::{
    fs::File,
    io::{self, Read},
};

use super::{
    Event, Form, Input, InputError, InputErrorKind, RecordError, Shape,
    cut::Cutter,
    decode,
    decode::Reader,
    detect,
    detect::{Detected, Reading},
    envelope::FirstObjects,
    options::{Observer, Origin},
};
use crate::bytes;

/// The longest record that is read: 128 MiB. The servers take requests of up to 100 MiB.
pub const MAX_RECORD_BYTES: usize = 128 << 20;

/// Small enough that a chunk and its output stay in one core's cache.
const CHUNK_BYTES: usize = 192 << 10;

/// How much of an input's start may be read to decide its form, and again to decide its id.
const HEAD_BYTES: usize = 1 << 20;

/// A read that gives less has caught up with the writer of a pipe.
const TRICKLE_BYTES: usize = 32 << 10;

/// Whole records, and whatever lies between them.
#[derive(Default)]
pub(super) struct Chunk {
    /// Longer than its content, so that it can be read into without being cleared.
    buffer: Vec<u8>,
    length: usize,
    pub first_line: u64,
    pub is_first: bool,
    pub is_last: bool,
    /// Whether the input had little to give, so that the next read may wait for long.
    pub is_trickle: bool,
}

impl Chunk {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// Whether a long record has made the chunk too large to keep, or to have several of.
    pub fn is_huge(&self) -> bool {
        self.length > 16 * CHUNK_BYTES
    }
}

pub(super) struct Source<'a> {
    reader: Reader<'a>,
    name: String,
    /// Text that has been read and not yet given out.
    carried: Vec<u8>,
    /// The line on which `carried` starts.
    line: u64,
    at_end: bool,
    gave_first: bool,
    gave_last: bool,
}

impl<'a> Source<'a> {
    /// Opens the input and decides its form. A blank input has none.
    pub fn open(
        input: Input<'a>,
        reading: &Reading<'_>,
        observer: &'a Observer<'a>,
    ) -> Result<Option<(Self, Form)>, InputError> {
        let Input { name, origin } = input;
        let unreadable = |error| InputError::new(&name, None, decode::cause(error));
        let raw: Reader<'a> = match origin {
            Origin::File(path) => Box::new(File::open(path).map_err(unreadable)?),
            Origin::Stream(reader) => reader,
        };
        let (reader, storage) =
            decode::open(Box::new(Counted { raw, observer }), reading.hints.encoding)
                .map_err(unreadable)?;
        let mut source = Self {
            reader,
            name,
            carried: Vec::new(),
            line: 1,
            at_end: false,
            gave_first: false,
            gave_last: false,
        };

        let Some(Detected { shape, line_break, preamble_length }) = source.detect(reading)? else {
            return Ok(None);
        };
        let preamble: Vec<u8> = source.carried.drain(..preamble_length).collect();
        source.line += bytes::count(line_break, &preamble);
        let mut form = Form {
            name: source.name.clone(),
            storage,
            shape,
            line_break,
            preamble,
            id_fields: Vec::new(),
        };
        form.id_fields = match &form.shape {
            Shape::Table(header) => {
                header.id_columns.iter().map(|&column| header.names[column].clone()).collect()
            }
            Shape::List => Vec::new(),
            _ => source.inspect_first_objects(&mut form, reading)?,
        };
        Ok(Some((source, form)))
    }

    /// Reads no more lines than it takes to tell the shape, so that a slow pipe is not held up.
    fn detect(&mut self, reading: &Reading<'_>) -> Result<Option<Detected>, InputError> {
        let mut head = Chunk::default();
        loop {
            let old = head.length;
            self.read_more(&mut head, b'\n')?;
            let is_all = self.at_end || head.length >= HEAD_BYTES;
            if self.at_end && bytes::is_blank(head.bytes()) {
                return Ok(None);
            }
            let lines_end = memchr::memrchr(b'\n', &head.bytes()[old..]).map(|at| old + at + 1);
            let Some(end) = is_all.then_some(head.length).or(lines_end) else { continue };
            if let Some(detected) =
                detect::detect(&self.name, &head.bytes()[..end], is_all, reading)?
            {
                self.carried = head.bytes().to_vec();
                return Ok(Some(detected));
            }
        }
    }

    /// Reads ahead to tell documents from hits and bulk lines, and gives the id fields.
    fn inspect_first_objects(
        &mut self,
        form: &mut Form,
        reading: &Reading<'_>,
    ) -> Result<Vec<String>, InputError> {
        let first_line = self.line;
        let mut objects = FirstObjects::new(form.shape.framing(), reading);
        let (mut head, mut chunk) = (Vec::new(), Chunk::default());
        while head.len() < HEAD_BYTES
            && !objects.have_settled_it()
            && self.next_chunk(form, &mut chunk)?
        {
            objects.inspect(chunk.bytes());
            head.extend_from_slice(chunk.bytes());
        }
        head.append(&mut self.carried);
        (self.carried, self.line, self.gave_first, self.gave_last) =
            (head, first_line, false, false);
        let id_fields;
        (form.shape, id_fields) = objects.conclude();
        Ok(id_fields)
    }

    /// Fills `chunk`, unless the last has been given. That one may be empty.
    pub fn next_chunk(&mut self, form: &Form, chunk: &mut Chunk) -> Result<bool, InputError> {
        if self.gave_last {
            return Ok(false);
        }
        chunk.length = self.carried.len();
        chunk.is_trickle = true;
        match chunk.buffer.get_mut(..chunk.length) {
            Some(start) => start.copy_from_slice(&self.carried),
            None => chunk.buffer = std::mem::take(&mut self.carried),
        }
        let mut cutter = Cutter::new(&form.shape, form.line_break);
        let end = loop {
            if self.at_end {
                break chunk.length;
            } else if let Some(end) = cutter.cut(chunk.bytes()) {
                break end;
            } else if chunk.length > MAX_RECORD_BYTES {
                let gap = &chunk.bytes()[..bytes::skip_space(chunk.bytes(), 0)];
                let line = self.line + bytes::count(form.line_break, gap);
                return Err(InputError::new(
                    &self.name,
                    Some(line),
                    InputErrorKind::Derailed(RecordError::TooLong),
                ));
            }
            self.read_more(chunk, form.line_break)?;
        };
        self.carried.clear();
        self.carried.extend_from_slice(&chunk.bytes()[end..]);
        (chunk.length, chunk.first_line) = (end, self.line);
        (chunk.is_first, chunk.is_last) = (!self.gave_first, self.at_end);
        (self.gave_first, self.gave_last) = (true, self.at_end);
        self.line += bytes::count(form.line_break, chunk.bytes());
        Ok(true)
    }

    /// Adds what one read gives to the chunk.
    fn read_more(&mut self, chunk: &mut Chunk, line_break: u8) -> Result<(), InputError> {
        let room = chunk.length..chunk.length + CHUNK_BYTES;
        if chunk.buffer.len() < room.end {
            // Doubling past the limit would only waste address space.
            let wanted = (2 * chunk.length).min(MAX_RECORD_BYTES) + CHUNK_BYTES;
            if chunk.buffer.capacity() < room.end {
                chunk.buffer.reserve_exact(wanted.max(room.end) - chunk.buffer.len());
            }
            chunk.buffer.resize(room.end, 0);
        }
        let count = loop {
            match self.reader.read(&mut chunk.buffer[room.clone()]) {
                Ok(count) => break count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    let line = self.line + bytes::count(line_break, chunk.bytes());
                    return Err(InputError::new(&self.name, Some(line), decode::cause(error)));
                }
            }
        };
        chunk.length += count;
        chunk.is_trickle = count < TRICKLE_BYTES;
        self.at_end = count == 0;
        Ok(())
    }
}

/// Tells the observer of every read.
struct Counted<'a> {
    raw: Reader<'a>,
    observer: &'a Observer<'a>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.raw.read(buffer).inspect(|&count| (self.observer)(Event::Read(count as u64)))
    }
}
