//! The SOURCE argument: telling its kind, and opening it.

use std::{fs, path::Path};

use anyhow::ensure;
use tiebreak::{cluster::IndexSource, paging::FileView};

pub use super::selection::Selection;
use crate::flags::{IdFlags, connection::ConnectionFlags, input::InputFlags};

/// Words the positional argument of [`InputFlags`] as a SOURCE.
pub fn as_source(paths: clap::Arg) -> clap::Arg {
    paths.value_name("SOURCE").help(
        "Files, plain, gzip or zstd; - for standard input; or the URL of an index, alias, pattern or MongoDB database",
    )
}

/// Where the documents are.
#[derive(clap::Args)]
pub struct SourceFlags {
    /// The collection, if SOURCE is mongodb://HOST/DATABASE
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,

    #[command(flatten)]
    pub id: IdFlags,

    #[command(flatten)]
    pub input: InputFlags,

    #[command(flatten)]
    connection: ConnectionFlags,
}

pub enum Opened {
    /// They are read with [`InputFlags::read`].
    Files(Box<FileView>),
    Index(Box<IndexSource>),
    #[cfg(feature = "mongodb")]
    Collection(Box<tiebreak::mongo::CollectionSource>),
}

impl SourceFlags {
    /// The argument, if it names something on a server. It may hold a password.
    pub fn remote(&self) -> anyhow::Result<Option<&str>> {
        let paths = &self.input.paths;
        let is_named = |text: &&str| paths.len() == 1 || text.contains("://");
        let remote =
            paths.iter().filter_map(|path| remote_in(path, &self.connection)).find(is_named);
        ensure!(
            remote.is_none() || paths.len() == 1,
            "a URL must be the only source; for several indices, separate their names with commas"
        );
        Ok(remote)
    }

    pub fn open(&self, selection: &Selection) -> anyhow::Result<Opened> {
        let remote = self.remote()?;
        ensure!(
            self.collection.is_none() || remote.is_some_and(is_mongodb),
            "--collection needs mongodb://HOST/DATABASE as the source"
        );
        let Some(url) = remote else {
            let (query, sort) = selection.query_and_sort()?;
            let view = FileView::new(self.file_names(), sort);
            return Ok(Opened::Files(view.query(query).id_fields(&self.id.fields).into()));
        };
        open_remote(url, self.collection.as_deref(), selection, &self.connection)
    }

    /// Takes the user, the password and any options out of a URL that has been opened, so that the
    /// argument can be shown.
    pub fn forget_credentials(&mut self) {
        if let Ok(Some(url)) = self.remote()
            && let Some((scheme, rest)) = url.split_once("://")
        {
            // The options of a MongoDB URL can hold secrets, and those an `@`.
            let options = rest.find('?').filter(|_| scheme.starts_with("mongodb"));
            let rest = &rest[..options.unwrap_or(rest.len())];
            let place = rest.rsplit('@').next().and_then(|place| place.split('?').next());
            self.input.paths = vec![format!("{scheme}://{}", place.unwrap_or_default()).into()];
        }
    }

    /// Without their folders, so that a cursor works from anywhere, and after a move.
    fn file_names(&self) -> String {
        let names = self.input.paths.iter().map(|path| path.file_name().unwrap_or_default());
        names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
    }
}

/// An argument, if it names something on a server: by a URL, or by a plain name that no file has.
pub fn remote_in<'a>(argument: &'a Path, flags: &ConnectionFlags) -> Option<&'a str> {
    let text = argument.to_str()?;
    let is_file = || text == "-" || fs::exists(text).unwrap_or(true);
    (text.contains("://") || flags.is_plain_name(text) && !is_file()).then_some(text)
}

pub fn is_mongodb(url: &str) -> bool {
    url.starts_with("mongodb") && url.contains("://")
}

/// Opens an index, or the collection with this name in a MongoDB database.
pub fn open_remote(
    url: &str,
    collection: Option<&str>,
    selection: &Selection,
    flags: &ConnectionFlags,
) -> anyhow::Result<Opened> {
    if is_mongodb(url) {
        return open_collection(url, collection, selection, flags);
    }
    Ok(Opened::Index(selection.open_index(flags, url)?.into()))
}

#[cfg(feature = "mongodb")]
fn open_collection(
    url: &str,
    name: Option<&str>,
    selection: &Selection,
    flags: &ConnectionFlags,
) -> anyhow::Result<Opened> {
    ensure!(
        !selection.has_body(),
        "--body is for an index; for a collection, give --query and --sort"
    );
    let (query, sort) = (selection.query_text()?, selection.sort_with_tiebreaker());
    let source = super::collection::open(url, name, query.as_deref(), sort, flags)?;
    Ok(Opened::Collection(source.into()))
}

#[cfg(not(feature = "mongodb"))]
fn open_collection(
    _: &str,
    _: Option<&str>,
    _: &Selection,
    _: &ConnectionFlags,
) -> anyhow::Result<Opened> {
    anyhow::bail!(
        "this build cannot read MongoDB; in tiebreak's source folder, run `cargo install --locked --path . --features mongodb`"
    )
}
