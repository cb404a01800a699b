//! Exporting an index as fast as is safe.

mod keys;
mod scroll;
mod snapshot;

use std::{fmt, str::FromStr};

pub use keys::Part;

use super::source::Snapshot;
use crate::{
    cluster::{IndexSource, index::Index},
    export::{Destination, Error, Event, Export, Exported, Lines, Result},
    paging,
    text::quoted,
};

impl From<crate::cluster::Error> for Error {
    fn from(error: crate::cluster::Error) -> Self {
        paging::Error::from(error).into()
    }
}

/// A way to read all of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// A point in time, read in the order of storage. It is a snapshot, and survives lost replies.
    PointInTime,
    /// A sliced scroll. It is a snapshot, and a lost reply fails the export.
    Scroll,
    /// Ranges of the key. It is slower and no snapshot, but holds nothing on the server, so it can
    /// be resumed.
    KeyRanges,
}

impl Strategy {
    /// Every strategy.
    pub const ALL: [Self; 3] = [Self::PointInTime, Self::Scroll, Self::KeyRanges];

    /// The `--strategy` name.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::PointInTime => "pit",
            Self::Scroll => "scroll",
            Self::KeyRanges => "keys",
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|strategy| strategy.as_str() == name).ok_or_else(|| {
            Error::Unsupported(format!(
                "{} is not a strategy; choose pit, scroll or keys",
                quoted(name)
            ))
        })
    }
}

/// Writes out every match in an index. It leaves no search context open, however it ends.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexExport, IndexSource};
/// use tiebreak::export::{Destination, Export};
/// use tiebreak::paging::{Search, Sort};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let source = IndexSource::open(&client, Search::new("orders", Sort::default()))?;
/// let to = Destination::Resumable("orders.ndjson.zst".as_ref());
/// let exported = IndexExport::new(&source).run(&Export::default(), to)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct IndexExport<'a> {
    source: &'a IndexSource,
    strategy: Option<Strategy>,
    part: Option<Part>,
}

impl<'a> IndexExport<'a> {
    /// All of the source, in its order if it has a sort.
    pub fn new(source: &'a IndexSource) -> Self {
        Self { source, strategy: None, part: None }
    }

    /// Sets the strategy. By default it is key ranges if that lets a resumable export resume, else
    /// a point in time if the server gives one, else a scroll.
    pub fn strategy(mut self, strategy: impl Into<Option<Strategy>>) -> Self {
        self.strategy = strategy.into();
        self
    }

    /// Takes only the documents in one part of the key's range.
    pub fn part(mut self, part: impl Into<Option<Part>>) -> Self {
        self.part = part.into();
        self
    }

    /// Refreshes the index, so that every acknowledged write counts, and exports it.
    pub fn run(&self, export: &Export<'_>, to: Destination<'_>) -> Result<Exported> {
        self.source.refresh()?;
        self.tell_of_filtered_sources(export);
        if self.part.is_some() && !self.source.is_stamped()? {
            return Err(unstamped("a part is a range of the key"));
        }
        let wants_keys = match self.strategy {
            None => matches!(to, Destination::Resumable(_)),
            Some(strategy) => strategy == Strategy::KeyRanges,
        };
        if wants_keys {
            if let Some(field) = self.source.plan.search.unstable_clause() {
                self.give_up_keys(
                    export,
                    Error::Unsupported(format!("a sort on {field} needs a snapshot")),
                )?;
            } else if self.source.has_lasting_order()? {
                return keys::export(self.source, self.part, export, to);
            } else if self.source.count_in(None)? > 0 {
                // With no match no key is lacking, and any other way will do.
                self.give_up_keys(export, unstamped("key ranges and resuming go by the key"))?;
            }
        }

        let source = keys::part_of(self.source, self.part).with_ties_in_key_order();
        // Each page of a point in time would read the clock anew, and a scroll reads it once.
        let suits_snapshot = !source.plan.search.reads_clock() && snapshot::is_fast_on(&source);
        if self.strategy.map_or(suits_snapshot, |strategy| strategy == Strategy::PointInTime) {
            match Snapshot::open(&source) {
                Ok(snapshot) => return snapshot::export(&source, &snapshot, export, to),
                Err(refusal)
                    if self.strategy.is_some()
                        || !matches!(refusal, paging::Error::NoSnapshot(_)) =>
                {
                    return Err(refusal.into());
                }
                Err(refusal) => export.tell(Event::Note(&refusal.to_string())),
            }
        }
        scroll::export(&source, export, to)
    }

    fn give_up_keys(&self, export: &Export<'_>, reason: Error) -> Result<()> {
        if self.strategy.is_some() {
            return Err(reason);
        }
        export.tell(Event::Note(&reason.to_string()));
        Ok(())
    }

    fn tell_of_filtered_sources(&self, export: &Export<'_>) {
        let indices = self.source.indices();
        let filtered = indices.iter().find_map(|index| Some((index, index.source_filter()?)));
        if let Some((index, filter)) = filtered.filter(|_| export.lines != Lines::Ids) {
            let name = quoted(&index.name);
            export.tell(Event::Note(&format!(
                "{name} has {filter}, so only what it stores is exported"
            )));
        }
    }
}

fn unstamped(need: &str) -> Error {
    Error::Unsupported(format!(
        "{need}, and not every match has a key; run tiebreak backfill first"
    ))
}

impl IndexSource {
    fn refresh(&self) -> Result<()> {
        Ok(self.client.refresh_if_allowed(self.name())?)
    }

    fn indices(&self) -> Vec<Index> {
        let target = crate::cluster::index::Target::find(&self.client, self.name());
        target.ok().flatten().map(|target| target.indices).unwrap_or_default()
    }

    /// A snapshot needs no key, but with it a sorted export has the order of the pages.
    fn with_ties_in_key_order(mut self) -> Self {
        if self.is_sorted() {
            self.plan = self.plan.ending_with_tiebreaker().into();
        }
        self
    }

    /// A slice by `_id` fails on the shards of a bare index, whichever documents it asks for.
    fn can_slice_by_id(&self) -> bool {
        !self.indices().is_empty() && !self.indices().iter().any(Index::has_no_fields)
    }

    fn is_sorted(&self) -> bool {
        !self.plan.sort.is_empty()
    }

    /// The start of a body that asks for hits as the lines need them.
    fn body_for(&self, export: &Export<'_>) -> serde_json::Value {
        serde_json::json!(self.plan.hits_body(export.lines != Lines::Ids))
    }
}
