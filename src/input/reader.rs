//! One open input, giving chunks of whole records.

use std::{
    fs::File,
    io::{self, Read},
};

use super::{
    by_offset::{OffsetReader, PlannedRead},
    chunk::Chunk,
    cut::Cutter,
    decode::{self, Reader},
    detect::{self, Detected, FirstObjects, Head},
    encoding::Encoding,
    error::{HEAD_BYTES, InputError, InputErrorKind, MAX_RECORD_BYTES, RecordError},
    info::{InputInfo, RecordKind},
    options::{Event, Input, Observer, Origin, Settings},
};
use crate::bytes;

pub(super) struct ChunkReader<'a> {
    reader: Reader<'a>,
    /// For a regular file of lines, whose text is stored as it is.
    by_offset: Option<OffsetReader>,
    observer: &'a Observer<'a>,
    name: String,
    /// Text that has been read and not yet given out.
    carried: Vec<u8>,
    /// The line on which `carried` starts.
    line: u64,
    at_end: bool,
    gave_first: bool,
    gave_last: bool,
}

impl<'a> ChunkReader<'a> {
    /// Opens the input and detects what it is. A blank input gives nothing.
    pub fn open(
        input: Input<'a>,
        settings: &Settings<'_>,
        observer: &'a Observer<'a>,
    ) -> Result<Option<(Self, InputInfo)>, InputError> {
        let Input { name, origin, id_name } = input;
        let makes_ids = id_name.is_some();
        if let Some(field) = settings.scheme.id_fields().first().filter(|_| makes_ids) {
            return Err(InputError::new(&name, None, InputErrorKind::HasIdField(field.clone())));
        }
        let settings =
            &Settings { needs_ids: settings.needs_ids && !makes_ids, makes_ids, ..*settings };
        let unreadable = |error| InputError::new(&name, None, decode::cause(error));
        let mut by_offset = None;
        let raw: Reader<'a> = match origin {
            Origin::File(path) => {
                let file = File::open(path).map_err(unreadable)?;
                by_offset = OffsetReader::new(&file);
                Box::new(file)
            }
            Origin::Stream(reader) => reader,
        };
        let (reader, storage) =
            decode::open(Box::new(ObservedReader { raw, observer }), settings.hints.encoding)
                .map_err(unreadable)?;
        let mut chunks = Self {
            reader,
            by_offset: None,
            observer,
            name,
            carried: Vec::new(),
            line: 1,
            at_end: false,
            gave_first: false,
            gave_last: false,
        };

        let Some(Detected { mut kind, line_break, preamble_length }) =
            chunks.detect(storage.encoding, settings)?
        else {
            return Ok(None);
        };
        if let RecordKind::Table(header) = &mut kind {
            header.detect_marks(storage);
        }
        let preamble: Vec<u8> = chunks.carried.drain(..preamble_length).collect();
        chunks.line += bytes::count(line_break, &preamble);
        let mut info = InputInfo {
            name: chunks.name.clone(),
            storage,
            kind,
            line_break,
            preamble,
            id_fields: Vec::new(),
            id_name,
        };
        info.id_fields = match &info.kind {
            RecordKind::Table(header) => {
                header.id_columns.iter().map(|&column| header.names[column].clone()).collect()
            }
            RecordKind::List => Vec::new(),
            _ => chunks.inspect_first_objects(&mut info, settings)?,
        };
        let is_plain = storage.compression.is_none() && storage.encoding == Encoding::UTF_8;
        if is_plain && Cutter::new(&info.kind, line_break).cuts_at_any_line_break() {
            chunks.by_offset = by_offset;
        }
        Ok(Some((chunks, info)))
    }

    /// Reads no more lines than it takes to tell the kind, so that a slow pipe is not held up.
    fn detect(
        &mut self,
        encoding: Encoding,
        settings: &Settings<'_>,
    ) -> Result<Option<Detected>, InputError> {
        let mut head = Chunk::default();
        loop {
            let old = head.length;
            self.read_more(&mut head, b'\n')?;
            let is_final = self.at_end || head.length >= HEAD_BYTES;
            if self.at_end && bytes::is_blank(head.bytes()) {
                return Ok(None);
            }
            let lines_end = memchr::memrchr(b'\n', &head.bytes()[old..]).map(|at| old + at + 1);
            let Some(end) = is_final.then_some(head.length).or(lines_end) else { continue };
            let (bytes, is_cut_off) = (&head.bytes()[..end], is_final && !self.at_end);
            let start = Head { name: &self.name, bytes, encoding, is_final, is_cut_off };
            if let Some(detected) = detect::detect(start, settings)? {
                self.carried = head.bytes().to_vec();
                return Ok(Some(detected));
            }
        }
    }

    /// Reads ahead to tell documents from hits and bulk lines, and gives the id fields.
    fn inspect_first_objects(
        &mut self,
        info: &mut InputInfo,
        settings: &Settings<'_>,
    ) -> Result<Vec<String>, InputError> {
        let first_line = self.line;
        let mut objects = FirstObjects::new(&info.kind, settings);
        let (mut head, mut chunk) = (Vec::new(), Chunk::default());
        while head.len() < HEAD_BYTES
            && !objects.is_settled()
            && self.next_chunk(info, &mut chunk)?
        {
            objects.inspect(chunk.bytes());
            head.extend_from_slice(chunk.bytes());
        }
        head.append(&mut self.carried);
        // What was read ahead is given out again, from the first record on.
        (self.carried, self.line) = (head, first_line);
        (self.gave_first, self.gave_last) = (false, false);
        let (kind, id_fields) = objects.conclude();
        info.kind = kind;
        Ok(id_fields)
    }

    /// The next chunk as a read for another thread to make, if the input allows that.
    pub fn plan_chunk(&mut self, info: &InputInfo) -> Option<PlannedRead> {
        let by_offset = self.by_offset.as_mut().filter(|_| self.gave_first && !self.at_end)?;
        let Some((read, moved)) = by_offset.plan(self.carried.len(), self.line, info.line_break)
        else {
            self.line = by_offset.catch_up().unwrap_or(self.line);
            return None;
        };
        self.carried.clear();
        (self.observer)(Event::Read(moved));
        Some(read)
    }

    /// Fills `chunk`, unless the last has been given. That one may be empty.
    pub fn next_chunk(&mut self, info: &InputInfo, chunk: &mut Chunk) -> Result<bool, InputError> {
        if self.gave_last {
            return Ok(false);
        }
        chunk.length = self.carried.len();
        chunk.is_short_read = true;
        match chunk.buffer.get_mut(..chunk.length) {
            Some(start) => start.copy_from_slice(&self.carried),
            None => chunk.buffer = std::mem::take(&mut self.carried),
        }
        let mut cutter = Cutter::new(&info.kind, info.line_break);
        let end = loop {
            if self.at_end {
                break chunk.length;
            } else if let Some(end) = cutter.cut(chunk.bytes()) {
                break end;
            } else if chunk.length > MAX_RECORD_BYTES {
                let gap = &chunk.bytes()[..bytes::skip_space(chunk.bytes(), 0)];
                let line = self.line + bytes::count(info.line_break, gap);
                return Err(InputError::new(
                    &self.name,
                    Some(line),
                    InputErrorKind::Unrecoverable(RecordError::TooLong),
                ));
            }
            self.read_more(chunk, info.line_break)?;
        };
        self.carried.clear();
        self.carried.extend_from_slice(&chunk.bytes()[end..]);
        (chunk.length, chunk.first_line) = (end, self.line);
        (chunk.is_first, chunk.is_last) = (!self.gave_first, self.at_end);
        (self.gave_first, self.gave_last) = (true, self.at_end);
        self.line += bytes::count(info.line_break, chunk.bytes());
        Ok(true)
    }

    /// Adds what one read gives to the chunk.
    fn read_more(&mut self, chunk: &mut Chunk, line_break: u8) -> Result<(), InputError> {
        match chunk.read_from(&mut self.reader) {
            Ok(count) => {
                self.at_end = count == 0;
                Ok(())
            }
            Err(error) => {
                let line = self.line + bytes::count(line_break, chunk.bytes());
                Err(InputError::new(&self.name, Some(line), decode::cause(error)))
            }
        }
    }
}

/// Tells the observer of every read.
struct ObservedReader<'a> {
    raw: Reader<'a>,
    observer: &'a Observer<'a>,
}

impl Read for ObservedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.raw.read(buffer).inspect(|&count| (self.observer)(Event::Read(count as u64)))
    }
}
