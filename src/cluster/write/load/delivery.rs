//! Getting a batch of writes into the index, and accounting for each.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{LoadError, destination::Destination, write::Write};
use crate::{
    cluster::write::bulk::{Operation, Outcome, Sender},
    input::{Action, InputError, InputErrorKind, RecordError, Rejects, Storage},
    parallel::lock,
};

const IN_DOUBT: &str = "the reply to this scripted update was lost; see whether it took effect \
    before you send it again";

/// The input that a batch is from.
pub(super) struct Origin {
    pub name: String,
    pub storage: Storage,
    pub line_break: u8,
}

pub(super) struct Batch<'a> {
    pub origin: Arc<Origin>,
    pub destination: Arc<Destination<'a>>,
    pub writes: Vec<Write>,
}

pub(super) struct Delivery<'a, 'w> {
    pub sender: Sender<'a>,
    pub rejects: &'a Mutex<Box<Rejects<'w>>>,
    pub on_rejected: &'a (dyn Fn(&InputError) + Sync),
    pub on_indexed: &'a (dyn Fn(u64) + Sync),
    pub counts: Counts,
}

#[derive(Default)]
pub(super) struct Counts {
    pub indexed: AtomicU64,
    pub already_there: AtomicU64,
    pub overwrites: AtomicU64,
    pub refused: AtomicU64,
}

/// What became of a write.
enum Fate {
    Indexed,
    Replaced,
    AlreadyThere,
    Refused(String),
}

impl Delivery<'_, '_> {
    pub fn deliver(
        &self,
        Batch { origin, destination, writes }: Batch<'_>,
    ) -> Result<(), LoadError> {
        for mut wave in waves(writes) {
            let fates = self.send(&destination, &mut wave)?;
            let mut indexed = 0;
            for (write, fate) in wave.iter().zip(fates) {
                match fate {
                    Fate::Indexed => indexed += 1,
                    Fate::Replaced => {
                        indexed += 1;
                        self.counts.overwrites.fetch_add(1, Relaxed);
                    }
                    Fate::AlreadyThere => {
                        indexed += 1;
                        self.counts.already_there.fetch_add(1, Relaxed);
                    }
                    Fate::Refused(reason) => self.set_aside(&origin, write, reason)?,
                }
            }
            self.counts.indexed.fetch_add(indexed, Relaxed);
            (self.on_indexed)(indexed);
        }
        Ok(())
    }

    fn send(
        &self,
        destination: &Destination<'_>,
        wave: &mut [Write],
    ) -> Result<Vec<Fate>, LoadError> {
        let mut fates: Vec<_> = wave.iter().map(|_| Fate::Indexed).collect();
        let (mut body, mut sent) = (Vec::new(), Vec::new());
        let is_stream = destination.is_data_stream();
        for (at, stored) in destination.find_in_any_index(wave)?.into_iter().enumerate() {
            let write = &mut wave[at];
            if is_stream && write.action == Action::Index {
                write.action = Action::Create;
            }
            match stored {
                Some(stored) if is_stream && write.action == Action::Create => {
                    fates[at] = match destination.is_same(&stored, write) {
                        true => Fate::AlreadyThere,
                        false => Fate::Refused(format!(
                            "{} has another document with this id",
                            stored.index
                        )),
                    };
                    continue;
                }
                stored => write.home = stored.filter(|_| !is_stream).map(|stored| stored.index),
            }
            let start = body.len();
            write.render(&mut body);
            sent.push((at, start..body.len()));
        }
        let operations = sent.iter().map(|(at, range)| Operation {
            text: &body[range.clone()],
            repeatable: wave[*at].is_repeatable(),
        });
        let outcomes = self.sender.send(&operations.collect::<Vec<_>>())?;

        let (mut conflicts, mut wanted) = (Vec::new(), Vec::new());
        for (&(at, _), outcome) in sent.iter().zip(&outcomes) {
            fates[at] = match outcome {
                Outcome::Done { replaced: false } => continue,
                Outcome::Done { replaced: true } => Fate::Replaced,
                Outcome::Noop if wave[at].action == Action::Update => continue,
                Outcome::Noop => Fate::Refused("a pipeline of the index dropped it".into()),
                Outcome::Refused(error) | Outcome::Conflict { error, .. } => {
                    Fate::Refused(format!("the server said {error}"))
                }
                Outcome::InDoubt => Fate::Refused(IN_DOUBT.into()),
            };
            if let (Outcome::Conflict { index: Some(index), .. }, Action::Index | Action::Create) =
                (outcome, wave[at].action)
            {
                conflicts.push(at);
                wanted.push((&wave[at], index.as_str()));
            }
        }
        // A conflict with the very same document comes from an earlier try, or an earlier run.
        for (at, stored) in conflicts.into_iter().zip(destination.fetch(&wanted)?) {
            if stored.is_some_and(|stored| destination.is_same(&stored, &wave[at])) {
                fates[at] = Fate::AlreadyThere;
            }
        }
        Ok(fates)
    }

    fn set_aside(&self, origin: &Origin, write: &Write, reason: String) -> Result<(), InputError> {
        let mut text = write.original.clone();
        if text.last() != Some(&origin.line_break) {
            text.push(origin.line_break);
        }
        let written = lock(self.rejects)(origin.storage, &text);
        let at_line = |kind| InputError::new(&origin.name, Some(write.line), kind);
        written.map_err(|cause| at_line(InputErrorKind::Rejects(cause)))?;
        self.counts.refused.fetch_add(1, Relaxed);
        (self.on_rejected)(&at_line(RecordError::Refused(reason).into()));
        Ok(())
    }
}

/// Groups writes so that no group has an id twice, and the writes to one id are in successive
/// groups. Then no retry can put one of them after a later one.
fn waves(writes: Vec<Write>) -> Vec<Vec<Write>> {
    let mut seen =
        HashMap::with_capacity_and_hasher(writes.len(), foldhash::fast::RandomState::default());
    let ids = writes.iter().map(|write| &write.id);
    let turns: Vec<usize> =
        ids.map(|id| *seen.entry(id).and_modify(|turn| *turn += 1).or_insert(0)).collect();
    let mut waves: Vec<Vec<Write>> = Vec::new();
    for (write, turn) in writes.into_iter().zip(turns) {
        match waves.get_mut(turn) {
            Some(wave) => wave.push(write),
            None => waves.push(vec![write]),
        }
    }
    waves
}
