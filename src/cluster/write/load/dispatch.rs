//! Dealing the writes out to the workers, in the order of the input.

use std::{
    collections::HashSet,
    hash::BuildHasher,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{
    Load, LoadError,
    convert::Converted,
    delivery::{Batch, Origin},
    destination::Destination,
    write::Write,
};
use crate::{
    analyser::Checker,
    cluster::write::bulk::Lanes,
    input::{InputError, InputErrorKind, InputInfo, LISTED_NAMES, RecordKind, Sink},
};

/// With this many bad records and no good one, the fault is in the flags.
const HOPELESS: u64 = 1000;

pub(super) struct Dispatcher<'a, 'c> {
    load: &'a Load<'c>,
    lanes: &'a Lanes<Batch<'c>>,
    rejected: &'a AtomicU64,
    pub checker: Option<Checker>,
    /// Those of the inputs that are tables.
    columns: Vec<String>,
    /// Prepared by the first good record, so that a mistaken run leaves nothing behind.
    destination: Option<Arc<Destination<'c>>>,
    origin: Option<Arc<Origin>>,
    /// Those of the input being read, until the destination has admitted them.
    id_fields: Option<Vec<String>>,
    /// For each lane, the writes of its next batch and their size.
    filling: Vec<(Vec<Write>, usize)>,
}

impl<'a, 'c> Dispatcher<'a, 'c> {
    pub fn new(load: &'a Load<'c>, lanes: &'a Lanes<Batch<'c>>, rejected: &'a AtomicU64) -> Self {
        Self {
            load,
            lanes,
            rejected,
            checker: load.check.as_ref().map(Checker::new),
            columns: Vec::new(),
            destination: None,
            origin: None,
            id_fields: None,
            filling: (0..lanes.count()).map(|_| Default::default()).collect(),
        }
    }

    pub fn flush(&mut self) -> Result<(), LoadError> {
        (0..self.filling.len()).try_for_each(|lane| self.flush_lane(lane))
    }

    pub fn unmapped_columns(&self) -> Vec<String> {
        let Some(destination) = &self.destination else { return Vec::new() };
        let key_fields = self.load.enricher.scheme().key_fields();
        // Metadata such as `_id` is not stored as a field.
        let is_field = |name: &String| !name.starts_with('_') && !key_fields.contains(name);
        let mut seen = HashSet::new();
        let fields = self.columns.iter().filter(|&name| is_field(name) && seen.insert(name));
        let is_mapped = |name: &str| self.load.types.contains_key(name) || destination.maps(name);
        fields.filter(|name| !is_mapped(name)).cloned().collect()
    }

    fn flush_lane(&mut self, lane: usize) -> Result<(), LoadError> {
        let (writes, _) = std::mem::take(&mut self.filling[lane]);
        if let (Some(origin), Some(destination), false) =
            (self.origin.clone(), self.destination.clone(), writes.is_empty())
        {
            self.lanes.send(lane, Batch { origin, destination, writes })?;
        }
        Ok(())
    }

    /// A field may also be an object that columns such as `place.lat` are part of.
    fn check_mapped(&self, input: &str, columns: &[String]) -> Result<(), InputError> {
        let is_there = |field: &str| {
            let mut rests = columns.iter().filter_map(|column| column.strip_prefix(field));
            rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.load.types.keys().find(|field| !is_there(field)).map_or(Ok(()), |field| {
            let present = columns.iter().take(LISTED_NAMES).cloned().collect();
            let kind =
                InputErrorKind::NoSuchColumn { field: field.clone(), purpose: "map", present };
            Err(InputError::new(input, None, kind))
        })
    }

    fn admit(&mut self, id_fields: &[String]) -> Result<(), LoadError> {
        match &self.destination {
            Some(destination) => destination.admit(self.load.enricher.scheme(), id_fields)?,
            None => self.destination = Some(Arc::new(Destination::prepare(self.load, id_fields)?)),
        }
        Ok(())
    }
}

impl Sink<Converted> for Dispatcher<'_, '_> {
    type Error = LoadError;

    fn open(&mut self, form: &InputInfo) -> Result<(), LoadError> {
        self.flush()?;
        if let RecordKind::Table(header) = &form.kind {
            // Once the load is under way, a table that lacks a column is no sign of a typo.
            if self.destination.is_none() {
                self.check_mapped(&form.name, &header.names)?;
            }
            self.columns.extend_from_slice(&header.names);
        }
        if let Some(checker) = &mut self.checker {
            checker.start_input(&form.name)?;
        }
        let (name, storage) = (form.name.clone(), form.storage);
        self.origin = Some(Arc::new(Origin { name, storage, line_break: form.line_break }));
        // A list has no fields: its ids go into `_id` alone.
        self.id_fields = Some(if form.id_fields.is_empty() {
            vec!["_id".to_owned()]
        } else {
            form.id_fields.clone()
        });
        Ok(())
    }

    fn take(&mut self, batch: &mut Converted) -> Result<(), LoadError> {
        if let Some(id_fields) = self.id_fields.take_if(|_| !batch.writes.is_empty()) {
            self.admit(&id_fields)?;
        }
        if self.destination.is_none() && self.rejected.load(Relaxed) >= HOPELESS {
            return Err(LoadError::NoGoodRecord);
        }
        if let Some(checker) = &mut self.checker {
            checker.add(&mut batch.ids)?;
        }
        let limits = self.load.batching;
        for write in batch.writes.drain(..) {
            // One id always takes one lane, which keeps its writes in order.
            let hash = foldhash::quality::FixedState::default().hash_one(&write.id);
            let lane = (hash % self.filling.len() as u64) as usize;
            let (writes, bytes) = &mut self.filling[lane];
            *bytes += write.id.len() + write.document.len();
            writes.push(write);
            if writes.len() >= limits.documents || *bytes >= limits.bytes {
                self.flush_lane(lane)?;
            }
        }
        Ok(())
    }
}
