//! Copying an index or a collection: an export feeds a load, and a comparison checks the result.

use std::{fmt, thread};

use super::{
    copy_checks::check_copy,
    options::Load,
    outcome::{LoadError, Loaded, LoadedByIndex, Verified},
    pipe::pipe,
};
use crate::{
    Format, Input, Inputs,
    cluster::{Error, IndexExport, IndexSource},
    diff::{self, Diff, Side},
    export::{self, Destination, Export, Exported, Lines},
    paging::{Revision, Search, Sort, Source},
};

/// How a finished copy is compared with its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Verify {
    /// By ids if the source shows that it was not written during the copy, and else by documents.
    #[default]
    Auto,
    /// The target must have every id of the source.
    Ids,
    /// It must have every document, with the same values and routing.
    Documents,
    /// It is not compared.
    None,
}

/// Copies the matches in an index or a collection into an index, and stamps them on the way.
///
/// A missing target gets the mappings and settings of a source index. Routing and versions are kept,
/// and a second run doubles nothing.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexCopy, IndexSource, Load};
/// use tiebreak::paging::{Search, Sort};
/// use tiebreak::{Enricher, Inputs};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let source = IndexSource::open(&client, Search::new("orders", Sort::default()))?;
/// let load = Load::new(&client, "orders-2", Enricher::default()).adopt_scheme(true);
/// let loaded = IndexCopy::of_index(&source).run(&load, Inputs::new([]), |_| {})?;
/// assert!(!loaded.has_findings());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct IndexCopy<'a> {
    source: CopySource<'a>,
    verify: Verify,
    on_export: Box<dyn Fn(export::Event<'_>) + Send + Sync + 'a>,
    on_verify: Box<dyn Fn(diff::Event<'_>) + Send + Sync + 'a>,
}

#[derive(Clone, Copy)]
enum CopySource<'a> {
    Index(&'a IndexSource),
    #[cfg(feature = "mongodb")]
    Collection(&'a crate::mongo::CollectionSource),
}

impl<'a> IndexCopy<'a> {
    /// Give the source no sort, which would only slow the reading.
    pub fn of_index(source: &'a IndexSource) -> Self {
        Self::of(CopySource::Index(source))
    }

    /// Wrappers such as `$date` become plain values, as in any load.
    #[cfg(feature = "mongodb")]
    pub fn of_collection(source: &'a crate::mongo::CollectionSource) -> Self {
        Self::of(CopySource::Collection(source))
    }

    fn of(source: CopySource<'a>) -> Self {
        Self {
            source,
            verify: Verify::Auto,
            on_export: Box::new(|_| {}),
            on_verify: Box::new(|_| {}),
        }
    }

    /// Sets how the copy is checked at its end.
    pub fn verify(mut self, verify: Verify) -> Self {
        self.verify = verify;
        self
    }

    /// Calls `observer`, from any thread, while the source is read.
    pub fn on_export(mut self, observer: impl Fn(export::Event<'_>) + Send + Sync + 'a) -> Self {
        self.on_export = Box::new(observer);
        self
    }

    /// Calls `observer`, from any thread, while the copy is checked.
    pub fn on_verify(mut self, observer: impl Fn(diff::Event<'_>) + Send + Sync + 'a) -> Self {
        self.on_verify = Box::new(observer);
        self
    }

    /// Runs `load` on the source's documents. Of `hooks`, only the rejects and the observer are used.
    pub fn run(
        &self,
        load: &Load<'_>,
        mut hooks: Inputs<'_>,
        on_indexed: impl Fn(u64) + Sync,
    ) -> Result<Loaded, LoadError> {
        let mut load = load.clone();
        match self.source {
            CopySource::Index(source) => {
                check_copy(source, &load)?;
                if load.definitions.is_none() {
                    load.definitions = Some(source.definitions()?);
                }
            }
            #[cfg(feature = "mongodb")]
            CopySource::Collection(_) => {}
        }
        self.copy(self.source, load.with_recorded_scheme()?, &mut hooks, &on_indexed)
    }

    /// As [`run`](Self::run), for a target whose name has [`Load::SOURCE_INDEX`] in it. Each index of
    /// the source is copied by itself.
    pub fn run_by_index(
        &self,
        load: &Load<'_>,
        mut hooks: Inputs<'_>,
        on_indexed: impl Fn(u64) + Sync,
    ) -> Result<LoadedByIndex, LoadError> {
        let no_indices =
            || Error::Settings("a collection has no indices to name copies after".into());
        let source = self.source.index().ok_or_else(no_indices)?;
        let (indices, mut load) = (source.definitions()?, load.clone());
        load.definitions.get_or_insert_with(|| indices.clone());
        let names: Vec<String> = indices.names().map(|index| load.name_for(index)).collect();
        let mut loads = Vec::new();
        for (index, name) in indices.names().zip(&names) {
            let load = load.for_index(index, name)?;
            check_copy(source, &load)?;
            loads.push((source.in_index(index), load));
        }

        let mut all = LoadedByIndex::default();
        for (source, load) in loads {
            let name = load.index.to_owned();
            let loaded = self.copy(CopySource::Index(&source), load, &mut hooks, &on_indexed)?;
            all.indices.insert(name, loaded);
        }
        Ok(all)
    }

    fn copy(
        &self,
        source: CopySource<'_>,
        mut load: Load<'_>,
        hooks: &mut Inputs<'_>,
        on_indexed: &(impl Fn(u64) + Sync),
    ) -> Result<Loaded, LoadError> {
        let keeps_versions = source.index().is_some() && load.keeps_versions != Some(false);
        load.keeps_versions = Some(keeps_versions);
        let lines = if keeps_versions { Lines::VersionedHits } else { Lines::Hits };
        let export = Export::default().lines(lines).on_event(&*self.on_export);
        let revision = source.revision()?;

        let (mut writer, reader) = pipe();
        let inputs = hooks.with_same_hooks(vec![Input::reader("the source", reader)]);
        let (exported, loaded) = thread::scope(|scope| {
            let exporting = scope.spawn(move || {
                let exported = source.export(&export, Destination::Writer(&mut writer))?;
                writer.finish();
                Ok(exported)
            });
            let loaded = load.run(inputs.format(Format::Export), on_indexed);
            (exporting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), loaded)
        });
        // Each side fails when the other has, and the first failure is the one to report.
        let (exported, mut loaded) = match (exported, loaded) {
            (Ok(_) | Err(export::Error::Write(_)), Err(error)) => return Err(error),
            (Err(error), _) => return Err(LoadError::Source(error)),
            (Ok(exported), Ok(loaded)) => (exported, loaded),
        };
        if exported.documents != loaded.read {
            return Err(LoadError::Unaccounted { read: exported.documents, settled: loaded.read });
        }

        let has_target = loaded.indexed > 0 || load.definitions.is_some();
        if has_target && !load.is_dry_run && self.verify != Verify::None {
            let by_documents = match self.verify {
                Verify::Auto => revision.is_none() || source.revision()? != revision,
                chosen => chosen == Verify::Documents,
            };
            loaded.verified = Some(self.compare(source, &load, by_documents)?);
        }
        Ok(loaded)
    }

    fn compare(
        &self,
        source: CopySource<'_>,
        load: &Load<'_>,
        by_documents: bool,
    ) -> Result<Verified, LoadError> {
        let target = IndexSource::open(load.client, Search::new(load.index, Sort::default()));
        let target =
            target.map_err(|error| diff::Error::Read { side: 'B', source: error.into() })?;
        let mut diff = Diff::default().ids_only(!by_documents).on_event(&*self.on_verify);
        if let Some(check) = &load.check {
            diff = diff.limits(check.limits.clone());
        }
        if load.routing.is_some() {
            diff = diff.ignore(["_routing"]);
        }
        let report = diff.run(source.side(), Side::index(&target))?;
        let mut examples = report.examples;
        examples
            .retain(|it| matches!(it.finding, diff::Finding::Missing | diff::Finding::Different));
        Ok(Verified {
            by_documents,
            same: report.same,
            missing: report.missing.len(),
            different: report.different.len(),
            extra: report.extra.len(),
            examples,
        })
    }
}

impl<'a> CopySource<'a> {
    fn index(self) -> Option<&'a IndexSource> {
        match self {
            Self::Index(source) => Some(source),
            #[cfg(feature = "mongodb")]
            Self::Collection(_) => None,
        }
    }

    fn export(self, export: &Export<'_>, to: Destination<'_>) -> export::Result<Exported> {
        match self {
            Self::Index(source) => IndexExport::new(source).run(export, to),
            #[cfg(feature = "mongodb")]
            Self::Collection(source) => export.collection(source, to),
        }
    }

    /// What changes with every write, where the source has such a thing.
    fn revision(self) -> Result<Option<Revision>, LoadError> {
        let Some(source) = self.index() else { return Ok(None) };
        source.client.refresh_if_allowed(source.name())?;
        source.revision().map_err(|error| LoadError::Source(error.into()))
    }

    fn side(self) -> Side<'a> {
        match self {
            Self::Index(source) => Side::index(source),
            #[cfg(feature = "mongodb")]
            Self::Collection(source) => Side::collection(source),
        }
    }
}

impl fmt::Debug for IndexCopy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IndexCopy").field("verify", &self.verify).finish_non_exhaustive()
    }
}
