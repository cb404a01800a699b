//! Getting a batch of writes into the index, and accounting for each.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
    mpsc,
};

use foldhash::{HashMap, HashMapExt};

use super::{
    destination::Destination,
    options::Load,
    outcome::LoadError,
    placement::Place,
    write::{IdSource, Repetition, Write},
};
use crate::{
    cluster::{
        Error,
        write::bulk::{Operation, Outcome},
    },
    input::{Action, InputError, InputErrorKind, RecordError, Rejects, Storage},
    parallel::lock,
};

const IN_DOUBT: &str = "the reply to this upsert, conditional write or scripted update was lost, \
    and it is not safe to repeat; see whether it took effect before you send it again";

const MADE_ID_TAKEN: &str = "the index has another document with the id made for this record, so \
    the name was used for another input, this input has changed, or a pipeline changed the \
    record; give a new input a new name";

/// The input that a batch is from.
pub(super) struct Origin {
    pub name: String,
    pub storage: Storage,
    /// Empty unless the input is a table.
    pub header: Vec<u8>,
    pub line_break: u8,
}

pub(super) struct Batch<'a> {
    pub origin: Arc<Origin>,
    pub destination: Arc<Destination<'a>>,
    pub writes: Vec<Write>,
    /// Nothing is sent on it. Its receiver wakes when the last batch that holds one is dropped.
    pub _in_flight: mpsc::Sender<()>,
}

pub(super) struct Delivery<'a, 'w> {
    pub load: &'a Load<'a>,
    pub rejects: &'a Mutex<Box<Rejects<'w>>>,
    pub on_rejected: &'a (dyn Fn(&InputError) + Sync),
    pub on_indexed: &'a (dyn Fn(u64) + Sync),
    pub counts: Counts,
}

#[derive(Default)]
pub(super) struct Counts {
    /// In a dry run, those that would be sent.
    pub indexed: AtomicU64,
    pub already_there: AtomicU64,
    pub overwrites: AtomicU64,
    pub refused: AtomicU64,
}

/// What became of a write.
#[derive(Clone, PartialEq)]
enum Status {
    Unsent,
    Indexed,
    Replaced,
    AlreadyThere,
    Refused(String),
}

/// Writes that can go in one request.
#[derive(Default)]
struct Round {
    writes: Vec<Write>,
    /// For each write, a number that those with its id share.
    documents: Vec<usize>,
}

impl Delivery<'_, '_> {
    pub fn deliver(&self, batch: Batch<'_>) -> Result<(), LoadError> {
        let Batch { origin, destination, writes, _in_flight } = batch;
        for mut round in rounds(writes) {
            let statuses = self.send(&destination, &mut round)?;
            let count = |wanted| statuses.iter().filter(|&status| *status == wanted).count() as u64;
            self.counts.overwrites.fetch_add(count(Status::Replaced), Relaxed);
            self.counts.already_there.fetch_add(count(Status::AlreadyThere), Relaxed);
            let mut refused = Vec::new();
            for (write, status) in round.writes.iter().zip(statuses) {
                if let Status::Refused(reason) = status {
                    refused.push((write, reason));
                }
            }
            let indexed = (round.writes.len() - refused.len()) as u64;
            self.counts.indexed.fetch_add(indexed, Relaxed);
            if !self.load.is_dry_run {
                (self.on_indexed)(indexed);
            }
            self.set_aside(&origin, refused)?;
        }
        Ok(())
    }

    fn send(&self, destination: &Destination<'_>, round: &mut Round) -> Result<Vec<Status>, Error> {
        let mut statuses = vec![Status::Unsent; round.writes.len()];
        if self.load.is_dry_run {
            self.place(destination, &mut round.writes, &mut statuses, false)?;
            return Ok(statuses);
        }
        let (client, mut backoff) = (self.load.client, self.load.client.backoff());
        let mut is_retry = false;
        loop {
            destination.check_indices_if_due()?;
            let looks_for_all =
                destination.is_stream && (is_retry || destination.has_rolled_over());
            self.place(destination, &mut round.writes, &mut statuses, looks_for_all)?;
            post(destination, round, &mut statuses)?;
            if !statuses.contains(&Status::Unsent) {
                return Ok(statuses);
            }
            // A data stream may roll over between two tries, so it is searched before the second.
            let request = format!("POST /{}/_bulk", destination.bulk_name);
            backoff
                .wait_after(Error::Partial { request, reason: "a reply was lost".to_owned() })?;
            client.refresh_if_allowed(&destination.bulk_name)?;
            is_retry = true;
        }
    }

    /// Points each unsent write at the document that it replaces, or settles it without sending.
    fn place(
        &self,
        destination: &Destination<'_>,
        writes: &mut [Write],
        statuses: &mut [Status],
        looks_for_all: bool,
    ) -> Result<(), Error> {
        let Destination { placement, is_stream, default_routing, .. } = destination;
        let unsent = writes.iter().zip(&*statuses).filter(|(_, status)| **status == Status::Unsent);
        let unsent: Vec<&Write> = unsent.map(|(write, _)| write).collect();
        let found = placement.search(&unsent, looks_for_all)?;
        for (write, status) in writes.iter_mut().zip(statuses) {
            if *status != Status::Unsent {
                continue;
            }
            if *is_stream && write.action == Action::Index {
                write.action = Action::Create;
            }
            let stored = found.get(&write.id).map_or(&[][..], Vec::as_slice);
            match placement.place(write, stored, default_routing.as_deref()) {
                Place::Nowhere(reason) => *status = Status::Refused(reason),
                Place::Existing(stored) if *is_stream && write.action == Action::Create => {
                    *status = if placement.is_same(stored, write) {
                        Status::AlreadyThere
                    } else if write.id_source == IdSource::Made {
                        Status::Refused(MADE_ID_TAKEN.into())
                    } else {
                        Status::Refused(format!(
                            "version_conflict: {} has another document with this id",
                            stored.index
                        ))
                    };
                }
                Place::Existing(_) if *is_stream => {}
                Place::Existing(stored) => {
                    write.routing.clone_from(&stored.routing);
                    write.index = Some(&stored.index)
                        .filter(|&index| *index != destination.bulk_name)
                        .cloned();
                }
                Place::New if write.routing.is_none() => write.routing.clone_from(default_routing),
                Place::New => {}
            }
            // The server takes this parameter only in a write that names the alias.
            if destination.bulk_name != self.load.index
                && write.index.is_none()
                && write.has_parameter(&["require_alias"])
            {
                write.index = Some(self.load.index.to_owned());
            }
        }
        Ok(())
    }

    /// Writes records to the rejects, and only then reports them.
    pub fn set_aside(
        &self,
        origin: &Origin,
        refused: Vec<(&Write, String)>,
    ) -> Result<(), InputError> {
        let mut text = Vec::new();
        for (write, _) in &refused {
            text.extend_from_slice(&write.original);
            if text.last() != Some(&origin.line_break) {
                text.push(origin.line_break);
            }
        }
        let at_line = |write: &Write, kind| InputError::new(&origin.name, Some(write.line), kind);
        if let Some((first, _)) = refused.first() {
            let written = lock(self.rejects)(origin.storage, &origin.header, &text);
            written.map_err(|cause| at_line(first, InputErrorKind::Rejects(cause)))?;
        }
        for (write, reason) in refused {
            self.counts.refused.fetch_add(1, Relaxed);
            (self.on_rejected)(&at_line(write, RecordError::Refused(reason).into()));
        }
        Ok(())
    }
}

/// Sends the unsent writes. Those to a data stream stay unsent if their reply is lost.
fn post(
    destination: &Destination<'_>,
    round: &Round,
    statuses: &mut [Status],
) -> Result<(), Error> {
    let Destination { sender, placement, is_stream, .. } = destination;
    let writes = &round.writes;
    let sent: Vec<usize> = (0..writes.len()).filter(|&at| statuses[at] == Status::Unsent).collect();
    let (mut body, mut ranges) = (Vec::new(), Vec::new());
    for &at in &sent {
        let start = body.len();
        writes[at].render(&mut body);
        ranges.push(start..body.len());
    }
    let operations = sent.iter().zip(ranges).map(|(&at, range)| Operation {
        text: &body[range],
        repeatable: !is_stream && writes[at].repetition() != Repetition::Unsafe,
    });
    let documents: Vec<usize> = sent.iter().map(|&at| round.documents[at]).collect();
    let outcomes = sender.send_in_order(&operations.collect::<Vec<_>>(), &documents)?;

    let (mut conflicts, mut wanted) = (Vec::new(), Vec::new());
    for (&at, outcome) in sent.iter().zip(&outcomes) {
        let action = writes[at].action;
        statuses[at] = match outcome {
            Outcome::Done { replaced: false } => Status::Indexed,
            Outcome::Done { replaced: true } => Status::Replaced,
            Outcome::Noop if action == Action::Update => Status::Indexed,
            Outcome::Noop => Status::Refused("a pipeline of the index dropped it".into()),
            Outcome::Conflict { .. } if writes[at].id_source == IdSource::Made => {
                Status::Refused(MADE_ID_TAKEN.into())
            }
            Outcome::Refused(error) | Outcome::Conflict { error, .. } => {
                Status::Refused(format!("the server said {error}"))
            }
            Outcome::InDoubt if *is_stream && action == Action::Create => Status::Unsent,
            Outcome::InDoubt => Status::Refused(IN_DOUBT.into()),
        };
        if let (Outcome::Conflict { index: Some(index), .. }, Action::Index | Action::Create) =
            (outcome, action)
        {
            conflicts.push(at);
            wanted.push((&writes[at], index.as_str()));
        }
    }
    // A conflict with the very same document comes from an earlier try, or an earlier run.
    for (at, stored) in conflicts.into_iter().zip(placement.fetch(&wanted)?) {
        if stored.is_some_and(|stored| placement.is_same(&stored, &writes[at])) {
            statuses[at] = Status::AlreadyThere;
        }
    }
    Ok(())
}

/// Splits a batch into requests that can each be repeated. A server carries out the writes to one
/// document in their order, so they share a request for as long as they behave alike when repeated.
fn rounds(writes: Vec<Write>) -> Vec<Round> {
    // For each id: its first write, its latest, and the round that the latest is in.
    let mut latest = HashMap::<&str, [usize; 3]>::with_capacity(writes.len());
    let mut places = Vec::with_capacity(writes.len());
    for (at, write) in writes.iter().enumerate() {
        let [first, last, round] = latest.entry(&write.id).or_insert([at, at, 0]);
        if *last != at && writes[*last].repetition() != write.repetition() {
            *round += 1;
        }
        *last = at;
        places.push((*round, *first));
    }
    let mut rounds: Vec<Round> = Vec::new();
    for (write, (round, document)) in writes.into_iter().zip(places) {
        if round == rounds.len() {
            rounds.push(Round::default());
        }
        rounds[round].writes.push(write);
        rounds[round].documents.push(document);
    }
    rounds
}
