//! Auditing an index: its ties, and the state of its keys.

mod composite;
mod keys;

use serde::Serialize;

pub use keys::IndexKeys;

use super::IndexSource;
use crate::{
    audit::{Audit, Auditor, Fix, SortValues},
    paging::{Error, Position, Result, search::reply::sort_tokens},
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
    /// None if the sort is safe, or has the key already.
    pub fix: Option<Fix>,
}

impl IndexAudit {
    /// Audits without writing. `id_fields` are those that the keys were made from, for an index
    /// that records none; the default is `_id`.
    pub fn run(source: &IndexSource, auditor: &Auditor<'_>, id_fields: &[String]) -> Result<Self> {
        let (audit, walked_because) = match composite::count(source, auditor)? {
            Ok(audit) => (audit, None),
            Err(reason) => (auditor.walk(source)?, Some(reason)),
        };
        let indices = source.indices().map(|index| IndexKeys::read(source, index, id_fields));
        let search = &source.search;
        let key = if search.tiebreaker.is_empty() {
            source.scheme.key_fields()
        } else {
            &search.tiebreaker
        };
        let index = (!search.is_one_index).then(|| "_index".to_owned());
        let fix = Fix::new(search, key.iter().cloned().chain(index)).filter(|_| !audit.safe);
        Ok(Self { audit, walked_because, indices: indices.collect::<Result<_>>()?, fix })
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
