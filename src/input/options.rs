//! What to read, and how.

use std::{
    fmt,
    io::{self, Read, Write},
    path::PathBuf,
};

use super::{
    encoding::Encoding,
    error::InputError,
    format::Format,
    rejects::{self, Rejects},
};
use crate::Scheme;

/// A file or a stream to read records from.
pub struct Input<'a> {
    pub(super) name: String,
    pub(super) origin: Origin<'a>,
    pub(super) id_name: Option<String>,
}

pub(super) enum Origin<'a> {
    File(PathBuf),
    Stream(Box<dyn Read + Send + 'a>),
}

impl<'a> Input<'a> {
    /// A file. It is opened when its turn comes.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { name: path.display().to_string(), origin: Origin::File(path), id_name: None }
    }

    /// Standard input.
    pub fn stdin() -> Self {
        Self::reader("stdin", io::stdin())
    }

    /// Any reader. `name` appears in messages, and its extension is a hint at the format.
    pub fn reader(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self { name: name.into(), origin: Origin::Stream(Box::new(reader)), id_name: None }
    }

    /// Gives each record without an `_id` the id `NAME:N`. N is its line or, where records can
    /// share a line, its number. No two inputs may have the same name.
    ///
    /// ```
    /// use tiebreak::{Enricher, Input};
    ///
    /// let log = Input::reader("log", &b"{\"up\":true}\n{\"up\":true}\n"[..]).make_ids("web-1");
    /// let mut stamped = Vec::new();
    /// Enricher::default().stamp_inputs(log, &mut stamped, None)?;
    /// assert!(stamped.starts_with(br#"{"_id":"web-1:1","up":true,"tiebreak":"#));
    /// # Ok::<(), tiebreak::enricher::StampError>(())
    /// ```
    #[must_use]
    pub fn make_ids(mut self, name: impl Into<String>) -> Self {
        self.id_name = Some(name.into());
        self
    }
}

/// Something that happened while reading, for [`Inputs::on_event`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// An input's format and id are decided.
    Opened {
        /// The input's name.
        input: &'a str,
        /// Its format, in words.
        form: &'a str,
        /// The id fields as the input spells them. There are none in a list of ids, and none for
        /// a job that needs no ids.
        id_fields: &'a [String],
    },
    /// This many more bytes were read, counted before decompression.
    Read(u64),
    /// A bad record was set aside.
    Rejected(&'a InputError),
    /// An id in a table or a list starts or ends with white space, which is easily overlooked and
    /// counts towards its key. Only an input's first is reported.
    PaddedId {
        /// The input's name.
        input: &'a str,
        /// The record's line.
        line: u64,
        /// The identity.
        id: &'a str,
    },
    /// These columns of a table are no part of its documents: they have no name, or hold what a
    /// search said about each hit, such as `_score`.
    ColumnsLeftOut {
        /// The input's name.
        input: &'a str,
        /// Each column's number, counted from 1, and its name.
        columns: &'a [(usize, &'a str)],
    },
    /// An input has ended with no record in it.
    Empty {
        /// The input's name.
        input: &'a str,
    },
}

pub(crate) type Observer<'a> = dyn Fn(Event<'_>) + Send + Sync + 'a;

/// What the caller has said about the format of the inputs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Hints {
    pub format: Option<Format>,
    pub encoding: Option<Encoding>,
    pub delimiter: Option<u8>,
    pub header_line: Option<u64>,
    pub scientific_ids: bool,
}

/// The way in which all the inputs of a run are read.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub hints: Hints,
    pub scheme: &'a Scheme,
    /// Whether bad records are set aside, so that the first record need not be a good one.
    pub sets_aside: bool,
    /// Whether text that is nothing else counts as a list of ids. Where keys are written it must
    /// not: an error page from a download would be stamped, and called done.
    pub assumes_lists: bool,
    /// Whether a record without an id is a bad one.
    pub needs_ids: bool,
    /// Whether ids are made for the input at hand.
    pub makes_ids: bool,
}

/// Inputs to be read one after another, and the way to read them.
///
/// Compression, format and delimiter are detected for each input. Text is UTF-8, or UTF-16 with a
/// byte-order mark, unless an encoding is named.
///
/// ```
/// use tiebreak::{Analyser, Input, Inputs};
///
/// let table = "Orders\n\nID;total\n007;1,50\n008\n";
/// let mut rejects = Vec::new();
/// let inputs = Inputs::from(Input::reader("orders.csv", table.as_bytes())).rejects(&mut rejects);
/// assert_eq!(Analyser::default().analyse(inputs)?.distinct_ids, 1);
/// assert_eq!(rejects, b"Orders\n\nID;total\n008\n");
/// # Ok::<(), tiebreak::analyser::AnalyseError>(())
/// ```
#[must_use]
pub struct Inputs<'a> {
    pub(super) inputs: Vec<Input<'a>>,
    pub(super) hints: Hints,
    pub(crate) rejects: Option<Box<Rejects<'a>>>,
    pub(crate) observer: Box<Observer<'a>>,
}

impl<'a> Inputs<'a> {
    /// Reads `inputs` in order.
    pub fn new(inputs: impl IntoIterator<Item = Input<'a>>) -> Self {
        Self {
            inputs: inputs.into_iter().collect(),
            hints: Hints::default(),
            rejects: None,
            observer: Box::new(|_| {}),
        }
    }

    /// Sets the format.
    pub fn format(mut self, format: impl Into<Option<Format>>) -> Self {
        self.hints.format = format.into();
        self
    }

    /// Sets the encoding of inputs that have no byte-order mark.
    pub fn encoding(mut self, encoding: impl Into<Option<Encoding>>) -> Self {
        self.hints.encoding = encoding.into();
        self
    }

    /// Sets the separator of a table's cells: a tab, a space, or ASCII punctuation other than a
    /// double quote or a minus sign.
    pub fn delimiter(mut self, delimiter: impl Into<Option<u8>>) -> Self {
        self.hints.delimiter = delimiter.into();
        self
    }

    /// Sets the line, counted from 1, that is a table's header. The lines above it are a title.
    pub fn header_line(mut self, line: impl Into<Option<u64>>) -> Self {
        self.hints.header_line = line.into();
        self
    }

    /// Accepts ids such as `1.23E+15` in tables and lists, where they are otherwise taken for a
    /// spreadsheet's damage.
    pub fn allow_scientific_ids(mut self, allow: bool) -> Self {
        self.hints.scientific_ids = allow;
        self
    }

    /// Writes bad records to `writer`, verbatim, and goes on. Without it the first is an error.
    /// A table's header comes before its first bad row.
    pub fn rejects(mut self, writer: impl Write + Send + 'a) -> Self {
        self.rejects = Some(rejects::to_writer(writer));
        self
    }

    /// Calls `observer`, from any thread, as things happen. Observers that were added before it
    /// are called first.
    pub fn on_event(mut self, observer: impl Fn(Event<'_>) + Send + Sync + 'a) -> Self {
        let earlier = self.observer;
        self.observer = Box::new(move |event| {
            earlier(event);
            observer(event);
        });
        self
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Input").field(&self.name).finish()
    }
}

impl fmt::Debug for Inputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Inputs");
        fields.field("inputs", &self.inputs).field("hints", &self.hints).finish_non_exhaustive()
    }
}

impl<'a> From<Input<'a>> for Inputs<'a> {
    fn from(input: Input<'a>) -> Self {
        Self::new([input])
    }
}
