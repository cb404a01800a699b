//! Loading each record into an index that is named after the one it came from.

use std::collections::BTreeSet;

use super::{
    options::Load,
    outcome::{LoadError, LoadedByIndex},
};
use crate::{
    Inputs,
    cluster::{Error, Result, recorded_scheme},
    input::RecordsByIndex,
};

impl Load<'_> {
    /// In the name of a load's index, it stands for the index that a record came from.
    pub const SOURCE_INDEX: &'static str = "{index}";

    /// As [`run`](Self::run), for a name that has [`SOURCE_INDEX`](Self::SOURCE_INDEX) in it. The
    /// records are first divided between temporary files, and the indices are then loaded in turn.
    pub fn run_by_index<'i>(
        &self,
        inputs: impl Into<Inputs<'i>>,
        on_indexed: impl Fn(u64) + Sync,
    ) -> Result<LoadedByIndex, LoadError> {
        let mut inputs = inputs.into();
        let records = RecordsByIndex::read(&mut inputs)?;
        let defined = self.definitions.iter().flat_map(|definitions| definitions.names());
        let sources: BTreeSet<&str> = records.indices().chain(defined).collect();
        let names: Vec<String> = sources.iter().map(|source| self.name_for(source)).collect();
        let loads = sources.iter().zip(&names).map(|(source, name)| self.for_index(source, name));
        let loads = loads.collect::<Result<Vec<_>>>()?;

        let mut all = LoadedByIndex { rejected: records.rejected, ..LoadedByIndex::default() };
        for (source, load) in sources.iter().zip(loads) {
            let loaded =
                load.run(inputs.with_same_hooks(records.inputs_of(source)), &on_indexed)?;
            all.indices.insert(load.index.to_owned(), loaded);
        }
        Ok(all)
    }

    pub(super) fn name_for(&self, source: &str) -> String {
        self.index.replace(Self::SOURCE_INDEX, source)
    }

    /// The load of the records of `source` into `name`.
    pub(super) fn for_index<'a>(&'a self, source: &str, name: &'a str) -> Result<Load<'a>> {
        if !self.index.contains(Self::SOURCE_INDEX) {
            return Err(Error::Settings(format!("the index's name lacks {}", Self::SOURCE_INDEX)));
        }
        let definitions = self.definitions.as_ref().map(|all| all.only(source)).transpose()?;
        Load { index: name, definitions, ..self.clone() }.with_recorded_scheme()
    }

    /// If it is to adopt a scheme, takes that of the index, or else of the definitions.
    pub(super) fn with_recorded_scheme(mut self) -> Result<Self> {
        if !self.adopts_scheme {
            return Ok(self);
        }
        let recorded = match (recorded_scheme(self.client, self.index)?, &self.definitions) {
            (None, Some(definitions)) => definitions.scheme()?,
            (recorded, _) => recorded,
        };
        if let Some(scheme) = recorded {
            self.enricher = self.enricher.with_scheme(scheme);
        }
        Ok(self)
    }
}
