//! Writing the stamped inputs as one output, in the form and encoding of the first.

use std::io::{self, Write};

use super::{error::StampError, splice::Splicer};
use crate::{
    bytes::skip_space,
    input::{Encoding, InputInfo, JsonLayout, RecordKind},
};

pub(super) struct OutputWriter<W> {
    writer: W,
    first: Option<FirstInput>,
    /// The encoding of the input being read.
    read_as: Encoding,
    /// Whether the next text is the first of its input.
    is_new_input: bool,
    last_byte: Option<u8>,
    has_elements: bool,
    /// The end of the array, held back in case more inputs follow.
    closing: Vec<u8>,
}

/// What later inputs must share with the first.
struct FirstInput {
    name: String,
    form: String,
    columns: Option<Vec<String>>,
    layout: JsonLayout,
    line_break: u8,
    encoding: Encoding,
}

impl<W: Write> OutputWriter<W> {
    pub fn new(writer: W) -> Self {
        Self {
            writer,
            first: None,
            read_as: Encoding::UTF_8,
            is_new_input: false,
            last_byte: None,
            has_elements: false,
            closing: Vec::new(),
        }
    }

    pub fn open(&mut self, input: &InputInfo, splicer: &Splicer) -> Result<(), StampError> {
        self.is_new_input = true;
        self.read_as = input.storage.encoding;
        let header = match &input.kind {
            RecordKind::Table(header) => Some(header),
            _ => None,
        };
        let this = FirstInput {
            name: input.name.clone(),
            form: input.kind.name(),
            columns: header.map(|header| header.names.clone()),
            layout: input.kind.layout(),
            line_break: input.line_break,
            encoding: input.storage.encoding,
        };
        if let Some(first) = &self.first {
            let difference = if this.form != first.form {
                format!("is {}, not {}", this.form, first.form)
            } else if this.columns != first.columns {
                "has other columns".to_owned()
            } else if this.line_break != first.line_break {
                "has other line breaks".to_owned()
            } else {
                return Ok(());
            };
            return Err(StampError::InputsDiffer {
                first: first.name.clone(),
                input: this.name,
                difference,
            });
        }
        self.first = Some(this);

        let mut start = input.preamble.clone();
        if let Some(header) = header {
            let mut names = Vec::new();
            if input.lacks_id_column() {
                names.push(header.delimiter);
                names.extend(if header.delimiter == b'_' { &b"\"_id\""[..] } else { b"_id" });
            }
            names.extend(splicer.new_column_names(header.delimiter, header.key_columns));
            start.splice(header.text_end..header.text_end, names);
        }
        if input.storage.has_byte_order_mark {
            self.write("\u{feff}".as_bytes())?;
            self.last_byte = None;
        }
        self.write(&start)
    }

    /// Writes stamped records, and flushes so that records from a slow pipe come out at once.
    pub fn records(&mut self, mut text: &[u8]) -> Result<(), StampError> {
        let Some(first) = &self.first else { return Ok(()) };
        let (layout, line_break) = (first.layout, first.line_break);
        if text.is_empty() {
            return Ok(());
        }
        if layout == JsonLayout::Array {
            // An element brings the comma before it, unless it was the first of its own array.
            let start = skip_space(text, 0);
            match (self.has_elements, text.get(start) == Some(&b',')) {
                (false, true) => text = &text[start + 1..],
                (true, false) if start < text.len() => self.write(b",")?,
                _ => {}
            }
            self.has_elements |= skip_space(text, 0) < text.len();
        } else if self.is_new_input && self.last_byte.is_some_and(|byte| byte != line_break) {
            self.write(&[line_break])?;
        }
        self.is_new_input = false;
        self.write(text)?;
        self.writer.flush().map_err(StampError::Write)
    }

    pub fn close(&mut self, closing: &[u8]) {
        self.closing = closing.to_vec();
    }

    pub fn finish(mut self) -> Result<(), StampError> {
        let closing = std::mem::take(&mut self.closing);
        self.write(&closing)?;
        self.writer.flush().map_err(StampError::Write)
    }

    fn write(&mut self, text: &[u8]) -> Result<(), StampError> {
        self.last_byte = text.last().copied().or(self.last_byte);
        let encoding = self.first.as_ref().map_or(Encoding::UTF_8, |first| first.encoding);
        let written: io::Result<()> =
            encoding.encode(text, self.read_as).and_then(|bytes| self.writer.write_all(&bytes));
        written.map_err(StampError::Write)
    }
}
