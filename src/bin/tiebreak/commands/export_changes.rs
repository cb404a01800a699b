//! `tiebreak export --since`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{bail, ensure};
use tiebreak::{
    cluster::IndexChanges,
    export::{AppendedFile, Destination, Error, Event, Export, Exported},
    text::{counted, grouped},
};

use crate::{
    files,
    flags::source::Opened,
    ui::terminal::{inform, say},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Changes")]
pub struct ChangeFlags {
    /// Only what was created or updated since the last run with this state file; deletions are not
    /// seen
    #[arg(long, value_name = "STATE", conflicts_with_all = ["resume", "strategy", "part", "sort"])]
    pub since: Option<PathBuf>,

    /// Go on exporting changes until Ctrl-C; the file after -o is added to
    #[arg(long, requires = "since")]
    pub follow: bool,

    /// The pause between two looks for changes [default: 1]
    #[arg(long, value_name = "SECONDS", requires = "follow", value_parser = seconds)]
    interval: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.01..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number from 0.01 to 86400")
}

pub fn open<'a>(
    opened: &'a Opened,
    state: &Path,
    output: Option<&Path>,
) -> anyhow::Result<IndexChanges<'a>> {
    let Opened::Index(source) = opened else { bail!("--since is for an index") };
    ensure!(
        !output.is_some_and(|output| files::are_same(output, state)),
        "--since and -o name the same file; give them different names"
    );
    Ok(IndexChanges::open(source, state)?)
}

impl ChangeFlags {
    /// Exports until it is interrupted, and gives the last export with the counts of all.
    pub fn follow(
        &self,
        mut changes: IndexChanges<'_>,
        export: Export<'_>,
        output: Option<&Path>,
    ) -> anyhow::Result<Option<Exported>> {
        let mut writer: Box<dyn Write + Send> = match output {
            Some(path) => Box::new(AppendedFile::open(path).map_err(Error::Write)?),
            None => Box::new(SyncedStdout),
        };
        let export = export.on_event(|event| {
            if let Event::Note(note) = event {
                say(format_args!("note: {note}"));
            }
        });
        inform("following changes; Ctrl-C stops");
        let mut all = None::<Exported>;
        let interval = self.interval.unwrap_or(Duration::from_secs(1));
        changes.follow(&export, &mut writer, interval, |exported| {
            let mut sum = exported.clone();
            sum.documents += all.as_ref().map_or(0, |earlier| earlier.documents);
            sum.counted = sum.documents;
            if exported.documents > 0 {
                let (now, all) = (counted(exported.documents, "document"), grouped(sum.documents));
                inform(format_args!("exported {now}, {all} in all"));
            }
            all = Some(sum);
        })?;
        Ok(all)
    }
}

pub fn export_once(
    mut changes: IndexChanges<'_>,
    export: &Export<'_>,
    output: Option<&Path>,
) -> anyhow::Result<Exported> {
    let mut stdout = SyncedStdout;
    Ok(changes
        .export(export, output.map_or(Destination::Writer(&mut stdout), Destination::File))?)
}

pub fn summary(exported: &Exported) -> String {
    let summary = format!("exported {}", counted(exported.documents, "new or updated document"));
    match exported.counted.saturating_sub(exported.documents) {
        0 => summary,
        moved => format!(
            "{summary}; {} more changed again meanwhile, and the next run has those that remain",
            grouped(moved)
        ),
    }
}

/// Where the shell has pointed stdout at a file, a flush waits until the lines are on disk.
struct SyncedStdout;

impl Write for SyncedStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()?;
        let stdout = same_file::Handle::stdout()?;
        if stdout.as_file().metadata()?.is_file() { stdout.as_file().sync_data() } else { Ok(()) }
    }
}
