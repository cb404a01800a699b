//! Stamping inputs and sending them to an index.

mod convert;
mod delivery;
mod destination;
mod dispatch;
mod write;

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use self::{
    convert::Converter,
    delivery::{Counts, Delivery},
    dispatch::Dispatcher,
};
use super::bulk::{Sender, with_lanes};
use crate::{
    Enricher, Inputs,
    analyser::{Check, SpillError, Uniqueness},
    cluster::{Batching, Client, Error, Refusal, Request},
    input::{Event, InputError},
    parallel::lock,
};

/// Stamps inputs of any format and bulk-loads them into an index, an alias or a data stream.
///
/// Each document's `_id` is its identity, so neither a retry nor a second run doubles any. A bad
/// record never stops the load: it goes to [`Inputs::rejects`], as does one that the server
/// refuses, and [`Inputs::on_event`] is told why.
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
    client: &'a Client,
    index: &'a str,
    enricher: Enricher,
    batching: Batching,
    check: Option<Check>,
    types: BTreeMap<String, String>,
}

/// Something that happened during a load.
#[derive(Debug)]
#[non_exhaustive]
pub enum LoadEvent<'a> {
    /// The server has taken this many more records.
    Indexed(u64),
    /// A record was set aside.
    Rejected(&'a InputError),
}

/// What a load did. `read` is always `indexed` plus `rejected`.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Loaded {
    /// The records in the inputs.
    pub read: u64,
    /// Those that the server has confirmed, a bulk file's updates and deletes among them.
    pub indexed: u64,
    /// Those of them that could only be created, and that the index had already.
    pub already_there: u64,
    /// Those of them that took the place of an earlier record with their id. It takes the check to
    /// know of any.
    pub replaced: u64,
    /// Those that were set aside.
    pub rejected: u64,
    /// The columns of tables that the index had no mapping for. Cells are sent as strings, so the
    /// server takes a column of numbers for text.
    pub unmapped_columns: Vec<String>,
    /// What the check found, if there was one.
    pub uniqueness: Option<Uniqueness>,
}

impl Loaded {
    /// Whether a record was rejected, an id repeats or two ids share a key.
    pub fn has_findings(&self) -> bool {
        self.rejected > 0 || self.uniqueness.as_ref().is_some_and(|found| !found.holds())
    }
}

/// Why a load stopped. What it had sent by then stays in the index.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The cluster could not be used.
    #[error(transparent)]
    Cluster(#[from] Error),
    /// An input could not be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A temporary file of the check failed.
    #[error(transparent)]
    Spill(#[from] SpillError),
    /// Every record so far was bad, and the index was not touched.
    #[error("no record could be read, so nothing was loaded")]
    NoGoodRecord,
    /// The counts do not add up, which is a fault in this library.
    #[error("{read} records were read but {settled} accounted for; please report this as a bug")]
    Unaccounted {
        /// The records read.
        read: u64,
        /// Those indexed or rejected.
        settled: u64,
    },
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
        }
    }

    /// Sets how much is sent at once.
    pub fn batching(mut self, batching: Batching) -> Self {
        self.batching = batching;
        self
    }

    /// Sets the check that keys are unique. Without one, memory does not grow with the input.
    pub fn check(mut self, check: Option<Check>) -> Self {
        self.check = check;
        self
    }

    /// Maps a field as one of the server's types, such as `double`, before anything is sent. An
    /// index that has it as another type is refused, and so is a first table with no such column.
    pub fn map(mut self, field: impl Into<String>, kind: impl Into<String>) -> Self {
        self.types.insert(field.into(), kind.into());
        self
    }

    /// Loads the inputs, and refreshes the index. `observer` is called from any thread.
    pub fn run<'i>(
        &self,
        inputs: impl Into<Inputs<'i>>,
        observer: impl Fn(LoadEvent<'_>) + Sync,
    ) -> Result<Loaded, LoadError> {
        if self.index.contains(['*', ',']) {
            return Err(Error::Refused {
                index: self.index.to_owned(),
                reason: Refusal::NotOneTarget,
            }
            .into());
        }
        // The reader and the senders both reject records, so they share the caller's hooks.
        let mut inputs = inputs.into();
        let rejects = Mutex::new(inputs.rejects.take().unwrap_or_else(|| Box::new(|_, _| Ok(()))));
        let input_observer = std::mem::replace(&mut inputs.observer, Box::new(|_| {}));
        let rejected = AtomicU64::new(0);
        let on_event = |event: Event<'_>| {
            if let Event::Rejected(error) = event {
                rejected.fetch_add(1, Relaxed);
                observer(LoadEvent::Rejected(error));
            }
            input_observer(event);
        };
        let mut inputs: Inputs<'_> = inputs;
        inputs.rejects = Some(Box::new(|storage, records| lock(&rejects)(storage, records)));
        let inputs = inputs.on_event(on_event);
        let delivery = Delivery {
            sender: Sender::new(self.client, Request::post(&[self.index, "_bulk"])),
            rejects: &rejects,
            on_rejected: &|error| on_event(Event::Rejected(error)),
            on_indexed: &|count| observer(LoadEvent::Indexed(count)),
            counts: Counts::default(),
        };

        let scheme = self.enricher.scheme();
        let converter = Converter::new(&self.enricher, self.check.is_some());
        let (totals, unmapped_columns, checker) = with_lanes(
            self.batching.workers,
            |batch| delivery.deliver(batch),
            |lanes| {
                let mut dispatcher = Dispatcher::new(self, lanes, &rejected);
                let totals = inputs.drive(scheme, &converter, &mut dispatcher)?;
                dispatcher.flush()?;
                Ok((totals, dispatcher.unmapped_columns(), dispatcher.checker))
            },
        )?;
        match (totals.accepted, totals.rejected) {
            (0, 0) => {}
            (0, _) => return Err(LoadError::NoGoodRecord),
            _ => self.client.refresh_if_allowed(self.index)?,
        }
        let Counts { indexed, already_there, overwrites, refused } = delivery.counts;
        let uniqueness = checker.map(|checker| checker.finish(scheme)).transpose()?;
        let repeats = uniqueness.as_ref().map_or(0, |found| found.repeats);
        let loaded = Loaded {
            read: totals.accepted + totals.rejected,
            indexed: indexed.into_inner(),
            already_there: already_there.into_inner(),
            // A repeat may be refused or routed to another shard, and an overwrite may be of a
            // document from an earlier run.
            replaced: repeats.min(overwrites.into_inner()),
            rejected: totals.rejected + refused.into_inner(),
            unmapped_columns,
            uniqueness,
        };
        match loaded.indexed + loaded.rejected {
            settled if settled == loaded.read => Ok(loaded),
            settled => Err(LoadError::Unaccounted { read: loaded.read, settled }),
        }
    }
}
