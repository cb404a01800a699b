//! The arguments A and B, and the flags that say how to reach and narrow each.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tiebreak::{
    diff::Side,
    paging::{FileView, Sort},
};

use crate::{
    flags::{
        connection::ConnectionFlags,
        input::{InputFlags, MadeIdFlags},
        second_connection::{self, SecondConnection},
        source::{Opened, Selection, is_mongodb, open_remote, remote_in},
    },
    ui::progress::Progress,
};

struct B;

impl second_connection::Side for B {
    const PREFIX: &'static str = "b";
    const NAME: &'static str = "B";
}

#[derive(clap::Args)]
pub struct SideFlags {
    /// The original: a file, - for standard input, or the URL of an index or a MongoDB database
    a: PathBuf,

    /// The copy, of any of those kinds; the flags that reach it start with --b-, as in --b-user
    b: PathBuf,

    /// Only the matches of this query clause or MongoDB filter, given as JSON or as @FILE; on both
    /// sides
    #[arg(long, value_name = "JSON|@FILE")]
    query: Option<String>,

    /// B's query, if it must be written in another way than A's
    #[arg(long, value_name = "JSON|@FILE")]
    b_query: Option<String>,

    /// The collection, if SOURCE is mongodb://HOST/DATABASE; for A or B, or for both
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,

    /// B's collection, if it has another name than A's
    #[arg(long, value_name = "NAME")]
    b_collection: Option<String>,

    #[command(flatten)]
    made_ids: MadeIdFlags,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    b_connection: SecondConnection<B>,

    #[command(flatten)]
    connection: ConnectionFlags,
}

impl SideFlags {
    /// Refuses flags that would have no effect, and finds a missing file before any work starts.
    pub fn check(&mut self) -> anyhow::Result<()> {
        ensure!(
            self.input.paths.is_empty(),
            "diff takes two sources; to use several files as one, pipe them in as -"
        );
        ensure!(
            self.a != Path::new("-") || self.b != Path::new("-"),
            "only one side can be standard input"
        );
        let [a, b] = self.urls();
        ensure!(
            b.is_some() || !self.b_connection.has_flag(),
            "B is a file, so it takes none of the --b- flags for a connection"
        );
        let [a_is_mongodb, b_is_mongodb] = [a, b].map(|url| url.is_some_and(is_mongodb));
        ensure!(
            (self.collection.is_none() || a_is_mongodb || b_is_mongodb)
                && (self.b_collection.is_none() || b_is_mongodb),
            "--collection and --b-collection need mongodb://HOST/DATABASE as that side"
        );
        ensure!(
            self.input.rejects.is_none() || a.is_some() != b.is_some(),
            "--rejects needs exactly one side to be a file"
        );
        let files = [(&self.a, a), (&self.b, b)].into_iter().filter(|(_, url)| url.is_none());
        self.input.paths = files.map(|(path, _)| path.clone()).collect();
        self.input.total_bytes()?;
        self.made_ids.apply_to(&mut self.input)
    }

    /// The files that are read or written for the two sides.
    pub fn files_in_use(&self) -> Vec<PathBuf> {
        let queries = self.query.iter().chain(&self.b_query);
        let queries = queries.filter_map(|query| query.strip_prefix('@')).map(PathBuf::from);
        self.input.paths.iter().chain(&self.input.rejects).cloned().chain(queries).collect()
    }

    /// Each argument, if it names something on a server. It may hold a password.
    fn urls(&self) -> [Option<&str>; 2] {
        let a = remote_in(&self.a, &self.connection);
        let b = self.b.to_str().and_then(|b| remote_in(&self.b, self.flags_for_b(b, a)));
        [a, b]
    }

    fn flags_for_b(&self, url: &str, url_of_a: Option<&str>) -> &ConnectionFlags {
        self.b_connection.flags_for(url, &self.connection, url_of_a)
    }

    /// Opens both sides, and runs a job on them.
    pub fn with_both<T>(
        &self,
        job: impl FnOnce(Side<'_>, Side<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        // A query is read once, since its file may be a pipe.
        let query = Selection::of_query(self.query.clone()).query_text()?;
        let b_query =
            Selection::of_query(self.b_query.clone()).query_text()?.or_else(|| query.clone());
        let [url_of_a, url_of_b] = self.urls();
        let a = open(url_of_a, query, self.collection.as_deref(), &self.connection)
            .context("cannot open A")?;

        let flags = self.flags_for_b(url_of_b.unwrap_or_default(), url_of_a);
        let mut failure = "cannot open B";
        if url_of_b.is_some() && !std::ptr::eq(flags, &self.connection) {
            failure = "cannot open B, which takes only the connection flags that start with --b-";
        }
        let collection = self.b_collection.as_deref().or(self.collection.as_deref());
        let b = open(url_of_b, b_query, collection, flags).context(failure)?;
        self.with_side(&a, &self.a, |a| self.with_side(&b, &self.b, |b| job(a, b)))
    }

    fn with_side<T>(
        &self,
        opened: &Opened,
        path: &Path,
        job: impl FnOnce(Side<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        match opened {
            Opened::Files(view) => {
                let input = self.input.input(path);
                self.input.read_from(vec![input], Progress::never(), |inputs| {
                    job(Side::files(view, inputs))
                })
            }
            Opened::Index(source) => job(Side::index(source)),
            #[cfg(feature = "mongodb")]
            Opened::Collection(source) => job(Side::collection(source)),
        }
    }
}

fn open(
    url: Option<&str>,
    query: Option<String>,
    collection: Option<&str>,
    flags: &ConnectionFlags,
) -> anyhow::Result<Opened> {
    let selection = Selection::of_query(query);
    match url {
        Some(url) => open_remote(url, collection, &selection, flags),
        None => {
            let (query, _) = selection.query_and_sort()?;
            Ok(Opened::Files(FileView::new("", Sort::default()).query(query).into()))
        }
    }
}
