//! Auditing an index: its ties, and the state of its keys.

mod composite;
mod keys;

use serde::Serialize;

pub use keys::IndexKeys;

use crate::{
    audit::{Audit, Auditor, Fix, SortValues},
    cluster::IndexSource,
    paging::{Error, Position, Result, Search},
    search::reply::sort_tokens,
};

/// The audit of an index, an alias, a pattern or a data stream.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexAudit, IndexSource};
/// use tiebreak::{audit::Auditor, paging::Search};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let source = IndexSource::open(&client, Search::new("orders", "created_at".parse()?))?;
/// let found = IndexAudit::run(&source, &Auditor::new(100)?, &[])?;
/// println!("{} lost", found.audit.lost);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct IndexAudit {
    /// The ties and the loss.
    #[serde(flatten)]
    pub audit: Audit,
    /// Why the sort values were walked. None if the cluster did the counting.
    pub walked_because: Option<String>,
    /// Each index's keys. It is empty if the account may not read mappings.
    pub indices: Vec<IndexKeys>,
    /// How the tiebreaker that the search names fares. None without one, or if the sort is safe.
    pub tiebreaker: Option<Tiebreaker>,
    /// It ends with that tiebreaker if it leaves no ties, and else with the key. None if the sort is
    /// safe, or has the key already.
    pub fix: Option<Fix>,
}

/// What is left of the ties when the sort ends with fields that were named as unique.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tiebreaker {
    /// The fields.
    pub fields: Vec<String>,
    /// The documents that still tie.
    pub tied_documents: u64,
    /// The documents that are still lost.
    pub lost: u64,
}

impl Tiebreaker {
    fn try_out(source: &IndexSource, auditor: &Auditor<'_>) -> Result<Self> {
        let sort = source.search.sort.clone().ending_with(ending(source));
        let ended = IndexSource::open(&source.client, Search { sort, ..source.search.clone() })?;
        let (Audit { tied_documents, lost, .. }, _) = count_ties(&ended, auditor)?;
        Ok(Self { fields: source.search.tiebreaker.clone(), tied_documents, lost })
    }
}

/// Also gives the reason, if the sort values had to be walked.
fn count_ties(source: &IndexSource, auditor: &Auditor<'_>) -> Result<(Audit, Option<String>)> {
    Ok(match composite::count(source, auditor)? {
        Ok(audit) => (audit, None),
        Err(reason) => (auditor.walk(source)?, Some(reason)),
    })
}

/// The fields that are meant to leave no ties.
fn ending(source: &IndexSource) -> impl Iterator<Item = String> {
    let search = &source.search;
    let key =
        if search.tiebreaker.is_empty() { source.scheme.key_fields() } else { &search.tiebreaker };
    key.iter().cloned().chain((!search.is_one_index).then(|| "_index".to_owned()))
}

impl IndexAudit {
    /// Audits without writing. `id_fields` are those that the keys were made from, for an index
    /// that records none; the default is `_id`.
    pub fn run(source: &IndexSource, auditor: &Auditor<'_>, id_fields: &[String]) -> Result<Self> {
        let (audit, walked_because) = count_ties(source, auditor)?;
        let indices = source.indices().map(|index| IndexKeys::read(source, index, id_fields));
        let is_named = source.search.names_tiebreaker && !audit.safe;
        let tiebreaker = is_named.then(|| Tiebreaker::try_out(source, auditor)).transpose()?;
        let fix = if tiebreaker.as_ref().is_some_and(|tried| tried.tied_documents > 0) {
            let search = Search { names_tiebreaker: false, ..source.search.clone() };
            let by_key = IndexSource::open(&source.client, search)?;
            Fix::new(&by_key.search, ending(&by_key))
        } else {
            Fix::new(&source.search, ending(source)).filter(|_| !audit.safe)
        };
        Ok(Self {
            audit,
            walked_because,
            indices: indices.collect::<Result<_>>()?,
            tiebreaker,
            fix,
        })
    }

    /// Whether the sort has ties, or a key is not the one that its index's record gives.
    pub fn has_findings(&self) -> bool {
        !self.audit.safe || self.indices.iter().any(|index| index.is_recorded && index.wrong > 0)
    }
}

impl SortValues for IndexSource {
    fn sort_values(&self, position: &Position) -> Result<String> {
        let tokens = sort_tokens(&position.0).unwrap_or_default();
        let own = tokens.get(..self.search.sort.fields().len()).ok_or(Error::DamagedCursor)?;
        Ok(format!("[{}]", own.join(",")))
    }
}
