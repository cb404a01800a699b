//! Dealing the writes out to the workers, in the order of the input.

use std::{
    hash::BuildHasher,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc,
    },
};

use foldhash::HashSet;

use super::{
    columns::is_boolean,
    convert::Converted,
    delivery::{Batch, Delivery, Origin},
    destination::{Destination, Naming},
    dynamic::{FieldKind, SeenFields},
    options::Load,
    outcome::LoadError,
    survey::{Columns, MOST_BAD_BEFORE_ANY_GOOD},
    write::{IdSource, Write},
};
use crate::{
    analyser::Checker,
    cluster::write::bulk::WorkerQueues,
    input::{
        ColumnRole, Header, InputError, InputErrorKind, InputInfo, LISTED_NAMES, RecordKind, Sink,
    },
    json,
    text::quoted,
};

pub(super) struct Dispatcher<'a, 'c, 'w> {
    load: &'a Load<'c>,
    delivery: &'a Delivery<'a, 'w>,
    queues: &'a WorkerQueues<Batch<'c>>,
    column_types: &'a Columns,
    /// How many records have been set aside, for any reason.
    rejected: &'a AtomicU64,
    pub checker: Option<Checker>,
    /// The columns that are fields, of all the tables so far.
    pub columns: Vec<String>,
    /// Prepared at the first good record, so that a mistaken run leaves nothing behind.
    pub first_destination: Option<Arc<Destination<'c>>>,
    /// The same, or the one that was prepared after the last rollover.
    pub destination: Option<Arc<Destination<'c>>>,
    input: Option<CurrentInput>,
    /// For each worker, the writes of its next batch and their size.
    filling: Vec<(Vec<Write>, usize)>,
    /// Every batch since the last wait holds a clone of the sender.
    in_flight: (mpsc::Sender<()>, mpsc::Receiver<()>),
    seen_fields: SeenFields,
    refused_at_last_wait: u64,
}

/// The input being read.
struct CurrentInput {
    origin: Arc<Origin>,
    naming: Naming,
    /// Whether the destination has accepted its way of naming records.
    is_admitted: bool,
    /// Whether its records are meant to have an `_id`. Plain documents are if the first has one.
    has_own_ids: bool,
    /// The columns that are fields, and once it is admitted, only those that are booleans.
    boolean_columns: HashSet<String>,
}

impl<'a, 'c, 'w> Dispatcher<'a, 'c, 'w> {
    pub fn new(
        load: &'a Load<'c>,
        delivery: &'a Delivery<'a, 'w>,
        queues: &'a WorkerQueues<Batch<'c>>,
        column_types: &'a Columns,
        rejected: &'a AtomicU64,
    ) -> Self {
        Self {
            load,
            delivery,
            queues,
            column_types,
            rejected,
            checker: load.check.as_ref().map(Checker::new),
            columns: Vec::new(),
            first_destination: None,
            destination: None,
            input: None,
            filling: (0..queues.count()).map(|_| Default::default()).collect(),
            in_flight: mpsc::channel(),
            seen_fields: SeenFields::default(),
            refused_at_last_wait: 0,
        }
    }

    /// Sends what is left, and checks that the documents are in the indices that the load began on.
    pub fn finish(&mut self) -> Result<(), LoadError> {
        self.wait_for_workers()?;
        // An index with no documents is still worth its mappings.
        if let (None, Some(_), 0) =
            (&self.destination, &self.load.definitions, self.rejected.load(Relaxed))
        {
            let mut id_fields = self.load.enricher.scheme().id_fields().to_vec();
            id_fields.extend(id_fields.is_empty().then(|| "_id".to_owned()));
            let naming = Naming { id_fields, keeps_other_ids: true };
            let prepared = Destination::prepare(self.load, &naming, &[], self.column_types)?;
            self.first_destination = Some(Arc::new(prepared));
        }
        if let Some(destination) = self.destination.as_ref().filter(|_| !self.load.is_dry_run) {
            destination.check_indices()?;
        }
        self.follow_rollover()
    }

    fn flush(&mut self) -> Result<(), LoadError> {
        (0..self.filling.len()).try_for_each(|worker| self.flush_worker(worker))
    }

    fn flush_worker(&mut self, worker: usize) -> Result<(), LoadError> {
        let (writes, _) = std::mem::take(&mut self.filling[worker]);
        if let (Some(input), Some(destination)) = (&self.input, &self.destination)
            && !writes.is_empty()
        {
            let (origin, destination) = (input.origin.clone(), destination.clone());
            let _in_flight = self.in_flight.0.clone();
            self.queues.send(worker, Batch { origin, destination, writes, _in_flight })?;
        }
        Ok(())
    }

    /// Sends all writes so far, and waits until they are done.
    fn wait_for_workers(&mut self) -> Result<(), LoadError> {
        self.flush()?;
        let (sender, receiver) = std::mem::replace(&mut self.in_flight, mpsc::channel());
        drop(sender);
        // This fails once no batch is left, which is the signal.
        let _ = receiver.recv();
        Ok(())
    }

    /// Holds a document back while an earlier one has yet to give one of its fields another type.
    fn wait_if_mapping_could_race(&mut self, kinds: &[FieldKind]) -> Result<(), LoadError> {
        if self.seen_fields.knows_all(kinds) {
            return Ok(());
        }
        if self.seen_fields.must_wait(kinds) {
            self.wait_for_workers()?;
            let refused = self.delivery.counts.refused.load(Relaxed);
            self.seen_fields.note_wait(refused > self.refused_at_last_wait);
            self.refused_at_last_wait = refused;
        }
        self.seen_fields.add(kinds);
        Ok(())
    }

    /// After a rollover, makes the new index ready and sends new documents there.
    fn follow_rollover(&mut self) -> Result<(), LoadError> {
        let Some(old) = self.destination.clone().filter(|old| old.has_rolled_over()) else {
            return Ok(());
        };
        self.wait_for_workers()?;
        old.check_indices()?;
        // The index has this load's documents by now, and how they are named is settled.
        let naming = Naming { id_fields: old.record.id.clone(), keeps_other_ids: true };
        let new = Destination::prepare(self.load, &naming, &[], self.column_types)?;
        self.destination = Some(Arc::new(new));
        self.seen_fields = SeenFields::default();
        Ok(())
    }

    /// Has the destination accept the input whose first writes these are.
    fn admit(&mut self, first: &[Write]) -> Result<(), LoadError> {
        let Some(input) = self.input.as_mut().filter(|input| !input.is_admitted) else {
            return Ok(());
        };
        let Some(very_first) = first.first() else { return Ok(()) };
        input.has_own_ids |= very_first.id_source != IdSource::Identity;
        input.naming.keeps_other_ids = input.has_own_ids
            && first.iter().any(|write| write.id_source == IdSource::RecordUnlikeIdentity);
        let destination = match &self.destination {
            Some(destination) => {
                destination.admit(self.load, &input.naming)?;
                destination
            }
            None => {
                let prepared =
                    Destination::prepare(self.load, &input.naming, first, self.column_types)?;
                let prepared = self.first_destination.insert(Arc::new(prepared));
                self.destination.insert(prepared.clone())
            }
        };
        input.boolean_columns.retain(|column| destination.type_of(column) == Some("boolean"));
        input.is_admitted = true;
        Ok(())
    }

    /// Why a write cannot keep an `_id` that is not its identity, if it has one and cannot.
    fn id_conflict(&self, write: &Write) -> Option<String> {
        let (input, destination) = (self.input.as_ref()?, self.destination.as_ref()?);
        if write.id_source != IdSource::RecordUnlikeIdentity {
            return None;
        }
        let id = quoted(&write.id);
        if !input.has_own_ids {
            Some(format!(
                "it has the _id {id}, which would be lost, as the other records are named after their id field; remove it, or load such records separately"
            ))
        } else if destination.record.is_by_id() {
            Some(format!(
                "its _id {id} is not its id, and the keys of this index are made from _id"
            ))
        } else {
            None
        }
    }

    /// Adds a write to its worker's batch. One id always goes to one worker, which keeps the
    /// writes to it in order.
    fn enqueue(&mut self, write: Write) -> Result<(), LoadError> {
        let hash = foldhash::quality::FixedState::default().hash_one(&write.id);
        let worker = (hash % self.filling.len() as u64) as usize;
        let (writes, bytes) = &mut self.filling[worker];
        *bytes += write.id.len() + write.document.len();
        writes.push(write);
        if writes.len() >= self.load.batching.documents || *bytes >= self.load.batching.bytes {
            self.flush_worker(worker)?;
            self.follow_rollover()?;
        }
        Ok(())
    }
}

impl Sink<Converted> for Dispatcher<'_, '_, '_> {
    type Error = LoadError;

    fn open(&mut self, input: &InputInfo) -> Result<(), LoadError> {
        self.flush()?;
        let mut fields = Vec::new();
        if let RecordKind::Table(header) = &input.kind {
            // Once the load is under way, a table that lacks a column is no sign of a typo.
            if self.destination.is_none() {
                check_named_columns(self.load, &input.name, header)?;
            }
            fields.extend(header.columns(ColumnRole::Field).map(|(_, name)| name.to_owned()));
            self.columns.extend_from_slice(&fields);
        }
        if let Some(checker) = &mut self.checker {
            checker.start_input(&input.name)?;
        }
        let mut id_fields = input.id_fields.clone();
        if id_fields.is_empty() {
            // A list has no fields: its ids go into `_id` alone.
            id_fields.push("_id".to_owned());
        }
        let (name, storage) = (input.name.clone(), input.storage);
        self.input = Some(CurrentInput {
            origin: Arc::new(Origin {
                name,
                storage,
                header: input.header_text().to_vec(),
                line_break: input.line_break,
            }),
            naming: Naming { id_fields, keeps_other_ids: false },
            is_admitted: false,
            has_own_ids: !matches!(input.kind, RecordKind::Documents(_)),
            boolean_columns: fields.into_iter().collect(),
        });
        Ok(())
    }

    fn take(&mut self, batch: &mut Converted) -> Result<(), LoadError> {
        self.admit(&batch.writes)?;
        if self.destination.is_none() && self.rejected.load(Relaxed) >= MOST_BAD_BEFORE_ANY_GOOD {
            return Err(LoadError::NoGoodRecord);
        }
        if let Some(checker) = &mut self.checker {
            checker.add(&mut batch.ids)?;
        }
        for mut write in batch.writes.drain(..) {
            let Some(input) = &self.input else { break };
            if let Some(reason) = self.id_conflict(&write) {
                self.delivery.set_aside(&input.origin, vec![(&write, reason)])?;
                continue;
            }
            if !input.boolean_columns.is_empty() {
                lower_case_booleans(&mut write.document, &input.boolean_columns);
            }
            self.wait_if_mapping_could_race(&batch.field_kinds[write.field_kinds.clone()])?;
            self.enqueue(write)?;
        }
        batch.field_kinds.clear();
        Ok(())
    }
}

/// Refuses a table that lacks a column that was named. A field may also be an object that columns
/// such as `place.lat` are part of.
fn check_named_columns(load: &Load<'_>, input: &str, header: &Header) -> Result<(), InputError> {
    let is_there = |field: &str| {
        let mut rests = header.names.iter().filter_map(|column| column.strip_prefix(field));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let mapped = load.types.keys().map(|field| (field, "map"));
    let mut named = mapped.chain(load.routing.iter().map(|field| (field, "route by")));
    let Some((field, purpose)) = named.find(|(field, _)| !is_there(field)) else { return Ok(()) };
    let present = header.names.iter().take(LISTED_NAMES).cloned().collect();
    let kind = InputErrorKind::NoSuchColumn { field: field.clone(), purpose, present };
    Err(InputError::new(input, None, kind))
}

/// A server takes only `true` and `false` in a boolean field, and not a spreadsheet's `TRUE`.
fn lower_case_booleans(row: &mut [u8], columns: &HashSet<String>) {
    let cells = json::members(row, 0).filter(|(name, _)| columns.contains(&**name));
    for cell in cells.map(|(_, value)| value.start + 1..value.end - 1).collect::<Vec<_>>() {
        if let Some(cell) = row.get_mut(cell).filter(|cell| is_boolean(cell)) {
            cell.make_ascii_lowercase();
        }
    }
}
