//! What to load into, and how.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    Enricher,
    analyser::Check,
    cluster::{Batching, Client, Definitions},
};

/// Stamps inputs of any format and bulk-loads them into an index, an alias or a data stream.
///
/// A record keeps the `_id` that it has, and otherwise gets its identity, so neither a retry nor a
/// second run doubles any document. A bad record
/// never stops the load: it goes to [`Inputs::rejects`](crate::Inputs::rejects), as does
/// one that the server refuses, and [`Inputs::on_event`](crate::Inputs::on_event) is told why.
///
/// ```no_run
/// use tiebreak::{Enricher, Input, cluster::{Address, Client, Load}};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let load = Load::new(&client, "orders", Enricher::for_id("order")?);
/// let loaded = load.run(Input::file("orders.ndjson"), |_| {})?;
/// assert!(!loaded.has_findings());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Load<'a> {
    pub(super) client: &'a Client,
    pub(super) index: &'a str,
    pub(super) enricher: Enricher,
    pub(super) batching: Batching,
    pub(super) check: Option<Check>,
    /// The mapping of each field that was given a type.
    pub(super) types: BTreeMap<String, Value>,
    pub(super) routing: Option<String>,
    pub(super) is_dry_run: bool,
    pub(super) definitions: Option<Definitions>,
    pub(super) adopts_scheme: bool,
    /// None unless the caller has chosen.
    pub(super) keeps_versions: Option<bool>,
}

impl<'a> Load<'a> {
    /// The index is created if it is not there.
    pub fn new(client: &'a Client, index: &'a str, enricher: Enricher) -> Self {
        Self {
            client,
            index,
            enricher,
            batching: Batching::default(),
            check: Some(Check::default()),
            types: BTreeMap::new(),
            routing: None,
            is_dry_run: false,
            definitions: None,
            adopts_scheme: false,
            keeps_versions: None,
        }
    }

    /// Sets how much is sent at once.
    pub fn batching(mut self, batching: Batching) -> Self {
        self.batching = batching;
        self
    }

    /// Sets the check that keys are unique. Without one, memory does not grow with the input,
    /// and a table that comes from a stream is not read ahead for the types of its columns.
    pub fn check(mut self, check: Option<Check>) -> Self {
        self.check = check;
        self
    }

    /// Maps a field as one of the server's types, such as `double`, before anything is sent. An
    /// index that has it as another type is refused, and so is a first table with no such column.
    pub fn map(mut self, field: impl Into<String>, kind: impl Into<String>) -> Self {
        self.types.insert(field.into(), json!({"type": kind.into()}));
        self
    }

    /// As [`map`](Self::map), for `date` or `date_nanos` with a format such as `dd/MM/yyyy`.
    pub fn map_with_format(
        mut self,
        field: impl Into<String>,
        kind: impl Into<String>,
        format: impl Into<String>,
    ) -> Self {
        self.types.insert(field.into(), json!({"type": kind.into(), "format": format.into()}));
        self
    }

    /// Takes each document's routing from one of its fields, which is named as an id field is.
    pub fn routing(mut self, field: impl Into<String>) -> Self {
        self.routing = Some(field.into());
        self
    }

    /// Creates a missing index with these mappings and settings. The documents are then taken to be
    /// an index's own, so an object such as `{"$date":…}` stays as it is.
    pub fn definitions(mut self, definitions: Definitions) -> Self {
        self.definitions = Some(definitions);
        self
    }

    /// Sets whether a copy, or a load [by index](Self::run_by_index), replaces the enricher's scheme
    /// with the one that each target records, or else its definitions.
    pub fn adopt_scheme(mut self, adopts: bool) -> Self {
        self.adopts_scheme = adopts;
        self
    }

    /// Sets whether a hit's `_version` becomes its document's version. A stored document with a
    /// higher version is then not replaced.
    pub fn versions(mut self, keeps: bool) -> Self {
        self.keeps_versions = Some(keeps);
        self
    }

    /// Sets whether the load only checks the inputs and the index, and changes nothing.
    pub fn dry_run(mut self, is_dry_run: bool) -> Self {
        self.is_dry_run = is_dry_run;
        self
    }
}
