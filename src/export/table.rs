//! Turning an export's lines into a table for a spreadsheet.
//!
//! The header must name every field of every document. So the lines wait in a temporary file, which
//! is read once for the columns and once for the rows.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufRead, BufReader, Seek, Write},
    path::Path,
};

use foldhash::HashMap;

use super::{fields::is_within, lines::Lines};
use crate::{
    json, output, spreadsheet,
    text::{counted, grouped},
};

/// The columns that come first.
const ADDRESS_COLUMNS: [&str; 3] = ["_id", "_index", "_routing"];

/// The limits of Excel.
const MOST_ROWS: u64 = 1 << 20;
const MOST_COLUMNS: usize = 1 << 14;
const LONGEST_CELL: usize = 32_767;

/// A kind of table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Table {
    /// Commas separate the cells.
    Csv,
    /// Tabs separate the cells.
    Tsv,
}

impl Table {
    /// The kind that a name such as `orders.csv` or `orders.tsv.gz` asks for.
    pub fn of(path: &Path) -> Option<Self> {
        let plain = if output::is_compressed(path) { Path::new(path.file_stem()?) } else { path };
        match plain.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            _ => None,
        }
    }
}

/// The lines of a table that is still to be written.
pub(super) struct PendingTable {
    kind: Table,
    lines: Lines,
    file: File,
}

impl PendingTable {
    pub fn new(kind: Table, lines: Lines) -> io::Result<Self> {
        Ok(Self { kind, lines, file: tempfile::tempfile().map_err(in_temporary_file)? })
    }

    pub fn add(&mut self, lines: &[u8]) -> io::Result<()> {
        self.file.write_all(lines).map_err(in_temporary_file)
    }

    /// Writes the table, with the columns of `fields` in that order. It gives notes for the user.
    pub fn write_to(self, fields: &[String], out: &mut dyn Write) -> io::Result<Vec<String>> {
        let columns = self.columns(fields)?;
        let numbers: HashMap<&str, usize> = columns.iter().map(String::as_str).zip(0..).collect();
        // Without the byte-order mark, Excel reads UTF-8 as the computer's code page.
        out.write_all("\u{feff}".as_bytes())?;
        let mut writer = csv::WriterBuilder::new()
            .delimiter(if self.kind == Table::Tsv { b'\t' } else { b',' })
            .terminator(csv::Terminator::CRLF)
            .from_writer(out);
        let mut cells = Cells::default();
        writer.write_record(columns.iter().map(|name| cells.of_text(name.into()).into_owned()))?;

        let mut rows = 1;
        self.for_each_line(|line| {
            let mut values = vec![Vec::new(); columns.len()];
            self.visit_values(line, &mut |path, value| {
                // A document can repeat what its line says of its address.
                if let Some(&column) = numbers.get(path)
                    && (values[column].is_empty() || !ADDRESS_COLUMNS.contains(&path))
                {
                    values[column].push(value);
                }
            });
            rows += 1;
            Ok(writer.write_record(values.iter().map(|values| cells.of_values(values)))?)
        })?;
        writer.flush()?;
        Ok(cells.notes(rows, columns.len()))
    }

    fn columns(&self, fields: &[String]) -> io::Result<Vec<String>> {
        let mut first_seen = HashMap::<String, usize>::default();
        let (mut first_index, mut has_several_indices) = (None, false);
        self.for_each_line(|line| {
            self.visit_values(line, &mut |path, value| {
                if !first_seen.contains_key(path) {
                    first_seen.insert(path.to_owned(), first_seen.len());
                }
                if path == "_index" {
                    has_several_indices |=
                        first_index.get_or_insert_with(|| value.to_vec()) != value;
                }
            });
            Ok(())
        })?;
        if self.lines != Lines::Sources {
            first_seen.insert("_id".to_owned(), 0);
            if !has_several_indices && !fields.iter().any(|field| field == "_index") {
                first_seen.remove("_index");
            }
        }
        for field in fields {
            if !first_seen.keys().any(|path| is_within(path, field)) {
                first_seen.insert(field.clone(), 0);
            }
        }
        let rank = |path: &str| {
            let mut named = ADDRESS_COLUMNS.into_iter().chain(fields.iter().map(String::as_str));
            named.position(|field| is_within(path, field)).unwrap_or(usize::MAX)
        };
        let mut columns: Vec<_> = first_seen.into_iter().collect();
        columns.sort_by_cached_key(|(path, seen)| (rank(path), *seen));
        Ok(columns.into_iter().map(|(path, _)| path).collect())
    }

    fn for_each_line(&self, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let mut file = BufReader::new(&self.file);
        file.rewind()?;
        file.split(b'\n').try_for_each(|line| take(&json::with_plain_values(&line?)))
    }

    /// Visits each value that is not an object with members, and gives its dotted path.
    fn visit_values<'a>(&self, line: &'a [u8], visit: &mut dyn FnMut(&str, &'a [u8])) {
        for (name, range) in json::members(line, 0) {
            if name == "_source" && self.lines != Lines::Sources {
                for (name, range) in json::members(line, range.start) {
                    visit_value(&name, &line[range], visit);
                }
            } else {
                visit_value(&name, &line[range], visit);
            }
        }
    }
}

fn visit_value<'a>(path: &str, value: &'a [u8], visit: &mut dyn FnMut(&str, &'a [u8])) {
    let mut members = json::members(value, 0).peekable();
    if members.peek().is_none() {
        return visit(path, value);
    }
    for (name, range) in members {
        visit_value(&format!("{path}.{name}"), &value[range], visit);
    }
}

fn in_temporary_file(cause: io::Error) -> io::Error {
    io::Error::other(format!("its rows cannot be kept in TMPDIR: {cause}"))
}

/// Makes the text of cells, and counts those that the user should know of.
#[derive(Default)]
struct Cells {
    marked: u64,
    too_long: u64,
}

impl Cells {
    /// A document has several values for a path if it spells the path both nested and with dots.
    fn of_values(&mut self, values: &[&[u8]]) -> String {
        let json = match values {
            [] | [b"null"] => return String::new(),
            [only] => String::from_utf8_lossy(only),
            _ => format!("[{}]", String::from_utf8_lossy(&values.join(&b','))).into(),
        };
        if json::is_number(json.as_bytes()) {
            let would_round = spreadsheet::would_round(&json);
            self.marked += u64::from(would_round);
            return if would_round { spreadsheet::marked(&json) } else { json.into_owned() };
        }
        // All else stays JSON, as does a string with half a surrogate pair.
        self.of_text(serde_json::from_str::<String>(&json).map_or(json, Cow::Owned)).into_owned()
    }

    fn of_text<'a>(&mut self, text: Cow<'a, str>) -> Cow<'a, str> {
        let is_long = text.len() > LONGEST_CELL && text.encode_utf16().count() > LONGEST_CELL;
        self.too_long += u64::from(is_long);
        if !spreadsheet::would_change(&text) {
            return text;
        }
        self.marked += 1;
        spreadsheet::marked(&text).into()
    }

    fn notes(&self, rows: u64, columns: usize) -> Vec<String> {
        let mut notes = Vec::new();
        if self.marked > 0 {
            notes.push(format!(
                "an apostrophe keeps a spreadsheet from running or rounding the text in {}",
                counted(self.marked, "cell")
            ));
        }
        if self.too_long > 0 {
            let (cells, most) = (counted(self.too_long, "cell"), grouped(LONGEST_CELL as u64));
            notes.push(format!("Excel will cut {cells} of more than {most} characters"));
        }
        if rows > MOST_ROWS || columns > MOST_COLUMNS {
            let (rows, columns) = (grouped(MOST_ROWS), grouped(MOST_COLUMNS as u64));
            notes.push(format!(
                "Excel will open only {rows} rows and {columns} columns of the table"
            ));
        }
        notes
    }
}
