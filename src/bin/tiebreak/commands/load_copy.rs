//! `tiebreak load` from an index or a collection.

use std::sync::{Mutex, PoisonError};

use anyhow::{bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tiebreak::{
    cluster::{IndexCopy, Verified, Verify},
    diff, export,
    text::{counted, grouped, quoted},
};

use crate::{
    flags::{
        connection::ConnectionFlags,
        input::InputFlags,
        second_connection::{SecondConnection, Side},
        source::{Opened, Selection, open_remote, remote_in},
    },
    ui::{
        progress::Progress,
        terminal::{conclude, inform, say},
    },
};

struct FromSource;

impl Side for FromSource {
    const PREFIX: &'static str = "from";
    const NAME: &'static str = "the source";
}

#[derive(clap::Args)]
#[command(next_help_heading = "Copying an index or a collection")]
pub struct CopyFlags {
    /// Only the matches of this query clause or MongoDB filter, given as JSON or as @FILE
    #[arg(long, value_name = "JSON|@FILE")]
    query: Option<String>,

    /// The collection, if SOURCE is mongodb://HOST/DATABASE
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,

    /// Let the target count its own versions
    #[arg(long, conflicts_with = "versions")]
    pub no_versions: bool,

    /// What to compare with the source at the end [default: ids, or documents if the source may
    /// have been written meanwhile]
    #[arg(long, value_name = "WHAT", value_parser = PossibleValuesParser::new(["ids", "documents", "none"]).try_map(|name| name.parse::<Verify>()))]
    verify: Option<Verify>,

    #[command(flatten)]
    from: SecondConnection<FromSource>,
}

impl CopyFlags {
    /// Opens the input, if it is on a server. `connection` is for the index `to`.
    pub fn open(
        &self,
        input: &InputFlags,
        connection: &ConnectionFlags,
        to: &str,
    ) -> anyhow::Result<Option<Opened>> {
        let remote = match &input.paths[..] {
            [only] => remote_in(only, connection),
            // Not quoted, because it may hold a password.
            several if several.iter().any(|path| path.to_string_lossy().contains("://")) => bail!(
                "a URL must be the only input; for several indices, separate their names with commas"
            ),
            _ => None,
        };
        let Some(url) = remote else {
            let has_flag =
                self.query.is_some() || self.collection.is_some() || self.verify.is_some();
            ensure!(
                !has_flag && !self.from.has_flag(),
                "--query, --collection, --verify and the --from flags need an index or a collection as the input"
            );
            return Ok(None);
        };
        ensure!(
            self.collection.is_none() || url.starts_with("mongodb"),
            "--collection needs mongodb://HOST/DATABASE as the input"
        );
        let (selection, flags) = (
            Selection::of_query(self.query.clone()),
            self.from.flags_for(url, connection, Some(to)),
        );
        open_remote(url, self.collection.as_deref(), &selection, flags).map(Some)
    }

    /// The copy of a source, which shows in `bar` how it goes.
    pub fn copy_of<'a>(&self, source: &'a Opened, bar: &'a Bar) -> anyhow::Result<IndexCopy<'a>> {
        let copy = match source {
            Opened::Index(source) => IndexCopy::of_index(source),
            #[cfg(feature = "mongodb")]
            Opened::Collection(source) => IndexCopy::of_collection(source),
            Opened::Files(_) => bail!("only an index or a collection can be copied"),
        };
        let copy = copy.verify(self.verify.unwrap_or_default());
        let copy = copy.on_export(|event| match event {
            export::Event::Started { counted: total, .. } => {
                inform(format_args!("copying {}", counted(total, "document")));
                bar.show(Some(Progress::documents(total)));
            }
            export::Event::Note(note) => say(format_args!("note: {note}")),
            export::Event::Written(documents) => bar.advance(documents),
            _ => {}
        });
        Ok(copy.on_verify(|event| match event {
            diff::Event::Counted(_) => bar.show(Some(Progress::counting("documents compared"))),
            diff::Event::Read(documents) => bar.advance(documents),
            _ => {}
        }))
    }
}

/// The progress of the step that a copy is at.
#[derive(Default)]
pub struct Bar(Mutex<Option<Progress>>);

impl Bar {
    pub fn show(&self, progress: Option<Progress>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = progress;
    }

    fn advance(&self, documents: u64) {
        if let Some(progress) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            progress.advance(documents);
        }
    }
}

pub fn tell(verified: &Verified) {
    for example in &verified.examples {
        let field = example.difference.as_ref().map(|it| format!(", in {}", quoted(&it.field)));
        say(format_args!(
            "{}: {}{}",
            example.finding,
            quoted(&example.id),
            field.unwrap_or_default()
        ));
    }
    let noun = if verified.by_documents { "document" } else { "id" };
    let mut verdict = if verified.holds() {
        format!("verified: the target has the source's {}", counted(verified.same, noun))
    } else {
        format!(
            "the copy is not whole: {} missing and {} different; if the source was written meanwhile, run this again",
            grouped(verified.missing),
            grouped(verified.different)
        )
    };
    if verified.extra > 0 {
        verdict += &format!("; it also has {} of its own", counted(verified.extra, "document"));
    }
    conclude(!verified.holds() || verified.extra > 0, verdict);
}
