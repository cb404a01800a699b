//! Running a load from its first look at the inputs to its counts.

use std::sync::{
    Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use foldhash::HashSet;

use super::{
    convert::Converter,
    delivery::{Counts, Delivery},
    dispatch::Dispatcher,
    options::Load,
    outcome::{LoadError, Loaded},
    survey::{Columns, survey},
};
use crate::{
    Inputs,
    cluster::{Error, Refusal, write::bulk::with_workers},
    input::Event,
    parallel::lock,
};

impl Load<'_> {
    /// Loads the inputs, and refreshes the index. `on_indexed` is called, from any thread, with
    /// each number of records that the server has taken.
    ///
    /// Files are read twice: first to refuse one that is not UTF-8 or is cut short, and to find the
    /// types of a table's columns.
    pub fn run<'i>(
        &self,
        inputs: impl Into<Inputs<'i>>,
        on_indexed: impl Fn(u64) + Sync,
    ) -> Result<Loaded, LoadError> {
        if self.index.contains(['*', ',']) || self.index.contains(Self::SOURCE_INDEX) {
            let index = self.index.to_owned();
            return Err(Error::Refused { index, reason: Refusal::NotOneTarget }.into());
        }
        let mut inputs = inputs.into();
        let columns = survey(self, &mut inputs)?;

        // The reader and the workers both reject records, so they share the caller's hooks.
        let rejects =
            Mutex::new(inputs.rejects.take().unwrap_or_else(|| Box::new(|_, _, _| Ok(()))));
        let observer = std::mem::replace(&mut inputs.observer, Box::new(|_| {}));
        let rejected = AtomicU64::new(0);
        let on_event = |event: Event<'_>| {
            if let Event::Rejected(_) = event {
                rejected.fetch_add(1, Relaxed);
            }
            observer(event);
        };
        let mut inputs: Inputs<'_> = inputs;
        inputs.rejects =
            Some(Box::new(|storage, header, records| lock(&rejects)(storage, header, records)));
        let delivery = Delivery {
            load: self,
            rejects: &rejects,
            on_rejected: &|error| on_event(Event::Rejected(error)),
            on_indexed: &on_indexed,
            counts: Counts::default(),
        };
        self.send(inputs.on_event(on_event), &delivery, &columns, &rejected)
    }

    fn send(
        &self,
        inputs: Inputs<'_>,
        delivery: &Delivery<'_, '_>,
        column_types: &Columns,
        rejected: &AtomicU64,
    ) -> Result<Loaded, LoadError> {
        let (scheme, converter) = (self.enricher.scheme(), Converter::new(self));
        let mut last_destination = None;
        let sent = with_workers(
            self.batching.workers,
            |batch| delivery.deliver(batch),
            |queues| {
                let mut dispatcher =
                    Dispatcher::new(self, delivery, queues, column_types, rejected);
                let totals = inputs.drive(scheme, &converter, &mut dispatcher);
                let totals = totals.and_then(|totals| dispatcher.finish().map(|()| totals));
                last_destination = dispatcher.destination;
                Ok((totals?, dispatcher.columns, dispatcher.first_destination, dispatcher.checker))
            },
        );
        // An index that is deleted makes requests fail in many ways, and this names the cause.
        if let (Err(LoadError::Cluster(Error::Server { .. })), Some(destination)) =
            (&sent, last_destination)
            && let Err(changed @ Error::IndexChanged { .. }) = destination.check_indices()
        {
            return Err(changed.into());
        }
        let (totals, mut columns, destination, checker) = sent?;
        if totals.accepted == 0 && totals.rejected > 0 {
            return Err(LoadError::NoGoodRecord);
        }
        if totals.accepted > 0 && !self.is_dry_run {
            self.client.refresh_if_allowed(self.index)?;
        }

        let Counts { indexed, already_there, overwrites, refused } = &delivery.counts;
        let (read, indexed) = (totals.accepted + totals.rejected, indexed.load(Relaxed));
        let rejected = totals.rejected + refused.load(Relaxed);
        if indexed + rejected != read {
            return Err(LoadError::Unaccounted { read, settled: indexed + rejected });
        }
        let uniqueness = checker.map(|checker| checker.finish(scheme)).transpose()?;
        let repeats = uniqueness.as_ref().map_or(0, |found| found.repeats);
        let (destination, mut listed) = (destination.as_deref(), HashSet::default());
        columns.retain(|column| {
            destination.is_some_and(|destination| destination.type_of(column).is_none())
                && listed.insert(column.clone())
        });
        let new_fields = destination.map(|destination| &destination.new_fields);
        Ok(Loaded {
            read,
            indexed: if self.is_dry_run { 0 } else { indexed },
            already_there: already_there.load(Relaxed),
            // A repeat may be refused or routed to another shard, and an overwrite may be of a
            // document from an earlier run.
            replaced: repeats.min(overwrites.load(Relaxed)),
            rejected,
            dry_run: self.is_dry_run,
            created: destination.is_some_and(|destination| destination.is_new),
            left_out_settings: destination
                .map(|it| it.left_out_settings.clone())
                .unwrap_or_default(),
            mapping: new_fields.map(|fields| fields.mapping.clone()).unwrap_or_default(),
            inferred_columns: new_fields.map(|fields| fields.inferred.clone()).unwrap_or_default(),
            unmapped_columns: columns,
            uniqueness,
            verified: None,
        })
    }
}
