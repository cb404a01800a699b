//! The input flags that commands share, and what is said while inputs are read.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use anyhow::{Context, anyhow, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use tiebreak::{
    Format, Input, Inputs, OutputFile,
    input::{Encoding, Event},
    text::{counted, quoted},
};

use crate::{
    files,
    ui::{advice, findings, progress::Progress, terminal},
};

/// How many rejected records are explained on stderr.
const EXPLAINED_REJECTS: u64 = 20;

/// How many columns that are left out are named.
const LISTED_COLUMNS: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Files to read, plain, gzip or zstd; - is standard input
    #[arg(value_name = "INPUT", default_value = "-", help_heading = None)]
    pub paths: Vec<PathBuf>,

    /// The format [default: detected]
    #[arg(long, value_parser = PossibleValuesParser::new(Format::ALL.map(Format::as_str)).try_map(|name| name.parse::<Format>()))]
    pub format: Option<Format>,

    /// The encoding of text with no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<Encoding>,

    /// The character between a table's cells, or "tab" [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    pub delimiter: Option<u8>,

    /// The line that is a table's header [default: detected]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub header_line: Option<u64>,

    /// Accept ids such as 1.23E+15, which are usually a spreadsheet's damage
    #[arg(long)]
    pub allow_scientific_ids: bool,

    /// Set bad records aside in FILE, verbatim, and go on
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,

    #[arg(skip)]
    rejected: AtomicU64,

    #[arg(skip)]
    id_name: Option<String>,
}

/// For the commands that write keys, and for comparing what they wrote.
#[derive(clap::Args)]
pub struct MadeIdFlags {
    /// Give each record without an _id the id NAME:LINE; use a name that no other input has
    #[arg(long, value_name = "NAME", conflicts_with = "fields", value_parser = NonEmptyStringValueParser::new())]
    make_ids: Option<String>,
}

impl MadeIdFlags {
    pub fn is_given(&self) -> bool {
        self.make_ids.is_some()
    }

    pub fn apply_to(&self, input: &mut InputFlags) -> anyhow::Result<()> {
        ensure!(
            self.make_ids.is_none() || input.paths.len() == 1,
            "--make-ids names one input; run the command for each input, with a name of its own"
        );
        input.id_name.clone_from(&self.make_ids);
        Ok(())
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or \"tab\""),
    }
}

impl InputFlags {
    /// Runs a job over the inputs, with a progress bar. When it returns, the rejected records are
    /// safe on disk.
    pub fn read<T>(&self, job: impl FnOnce(Inputs<'_>) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let progress = Progress::bytes(self.total_bytes()?);
        self.read_from(self.paths.iter().map(|path| self.input(path)).collect(), progress, job)
    }

    /// The input at one of the paths.
    pub fn input(&self, path: &Path) -> Input<'static> {
        let input = if path == "-" { Input::stdin() } else { Input::file(path) };
        match &self.id_name {
            Some(name) => input.make_ids(name),
            None => input,
        }
    }

    /// As [`read`](Self::read), with other inputs in place of the paths.
    pub fn read_from<T>(
        &self,
        inputs: Vec<Input<'_>>,
        progress: Progress,
        job: impl FnOnce(Inputs<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let create = |path: &PathBuf| {
            files::create_apart_from(&self.paths, "--rejects", path, OutputFile::create_in_place)
        };
        let mut rejects = self.rejects.as_ref().map(create).transpose()?;

        let mut inputs = Inputs::new(inputs)
            .format(self.format)
            .encoding(self.encoding)
            .delimiter(self.delimiter)
            .header_line(self.header_line)
            .allow_scientific_ids(self.allow_scientific_ids)
            .on_event(|event| tell(&event, &progress, &self.rejected));
        if let Some(file) = &mut rejects {
            inputs = inputs.rejects(file);
        }
        let result = job(inputs);
        drop(progress);

        if let Some((file, path)) = rejects.zip(self.rejects.as_ref()) {
            file.commit().with_context(|| files::cannot_write(path))?;
            if let count @ 1.. = self.rejected() {
                terminal::say(format_args!(
                    "{} set aside in {}",
                    counted(count, "record"),
                    path.display()
                ));
            }
        }
        result
    }

    /// How many records have been set aside.
    pub fn rejected(&self) -> u64 {
        self.rejected.load(Relaxed)
    }

    /// Also finds a missing file before the work starts, and not after an hour of it.
    pub fn total_bytes(&self) -> anyhow::Result<Option<u64>> {
        let mut total = Some(0);
        for path in &self.paths {
            let size = if path == "-" {
                ensure!(!io::stdin().is_terminal(), "no input; name a file, or pipe one in");
                None
            } else {
                // A URL may hold a password, so it is not repeated.
                ensure!(
                    path.exists() || !path.to_string_lossy().contains("://"),
                    "this command reads files, not URLs; pipe `tiebreak export` into it"
                );
                let metadata = path.metadata().map_err(|error| unreadable(path, &error))?;
                metadata.is_file().then_some(metadata.len())
            };
            total = total.zip(size).map(|(total, size)| total + size);
        }
        Ok(total)
    }
}

fn unreadable(path: &Path, error: &io::Error) -> anyhow::Error {
    let may_be_url =
        error.kind() == io::ErrorKind::NotFound && path.to_string_lossy().contains(':');
    let advice =
        if may_be_url { "; the URL of an index starts with http:// or https://" } else { "" };
    anyhow!("{}: cannot read: {error}{advice}", path.display())
}

fn tell(event: &Event<'_>, progress: &Progress, rejected: &AtomicU64) {
    match *event {
        Event::Read(bytes) => progress.advance(bytes),
        Event::Opened { input, form, id_fields: [] } => {
            progress.inform(format_args!("{input}: {form}"))
        }
        Event::Opened { input, form, id_fields } => {
            let fields: Vec<String> = id_fields.iter().map(|field| quoted(field)).collect();
            progress.inform(format_args!("{input}: {form}; the id is {}", fields.join(" and ")));
        }
        Event::PaddedId { input, line, id } => progress.say(format_args!(
            "{input}, line {line}: the id {} has white space at an end, and its key depends on that; if such space is no part of your ids, remove it and run again", quoted(id)
        )),
        Event::ColumnsLeftOut { input, columns } => {
            let names = columns.iter().take(LISTED_COLUMNS).map(|&(number, name)| {
                if name.trim().is_empty() { format!("the unnamed column {number}") } else { quoted(name) }
            });
            let names = findings::first_of(columns.len() as u64, names, ", ");
            progress.say(format_args!("{input}: left out of the documents: {names}"));
        }
        Event::Empty { input } => {
            progress.inform(format_args!("{input}: the input is empty; it has no records"))
        }
        Event::Rejected(error) => { terminal::note_finding(); match rejected.fetch_add(1, Relaxed) {
            ..EXPLAINED_REJECTS => progress.say(format_args!("rejected: {}", advice::input::rejection(error))),
            EXPLAINED_REJECTS => progress.say("rejected: more, which are not explained here"),
            _ => {}
        }}
        _ => {}
    }
}
