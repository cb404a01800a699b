//! The SOURCE argument: telling its kind, and opening it.

use std::fs;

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
        let is_index_name = |text: &str| {
            let is_file = text == "-" || fs::exists(text).unwrap_or(true);
            paths.len() == 1 && self.connection.is_plain_name(text) && !is_file
        };
        let mut texts = paths.iter().filter_map(|path| path.to_str());
        let remote = texts.find(|text| text.contains("://") || is_index_name(text));
        ensure!(
            remote.is_none() || paths.len() == 1,
            "a URL must be the only source; for several indices, separate their names with commas"
        );
        Ok(remote)
    }

    pub fn open(&self, selection: &Selection) -> anyhow::Result<Opened> {
        if let Some(url) =
            self.remote()?.filter(|url| url.starts_with("mongodb") && url.contains("://"))
        {
            return self.open_collection(url, selection);
        }
        ensure!(
            self.collection.is_none(),
            "--collection needs mongodb://HOST/DATABASE as the source"
        );
        let Some(url) = self.remote()? else {
            let (query, sort) = selection.query_and_sort()?;
            let view = FileView::new(self.file_names(), sort);
            return Ok(Opened::Files(view.query(query).id_fields(&self.id.fields).into()));
        };
        Ok(Opened::Index(selection.open_index(&self.connection, url)?.into()))
    }

    #[cfg(feature = "mongodb")]
    fn open_collection(&self, url: &str, selection: &Selection) -> anyhow::Result<Opened> {
        ensure!(
            !selection.has_body(),
            "--body is for an index; for a collection, give --query and --sort"
        );
        let sort = selection.sort_with_tiebreaker();
        let (name, query) = (self.collection.as_deref(), selection.query_text()?);
        let source = super::collection::open(url, name, query.as_deref(), sort, &self.connection)?;
        Ok(Opened::Collection(source.into()))
    }

    #[cfg(not(feature = "mongodb"))]
    fn open_collection(&self, _: &str, _: &Selection) -> anyhow::Result<Opened> {
        anyhow::bail!(
            "this build cannot read MongoDB; in tiebreak's source folder, run `cargo install --locked --path . --features mongodb`"
        )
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
