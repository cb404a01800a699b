//! What a backfill tells its caller, during the run and at its end.

use serde::Serialize;

use crate::cluster::Error;

/// How many documents a report names.
pub(super) const EXAMPLES: usize = 10;

/// How far a backfill has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackfillEvent {
    /// A repair begins to check the stored keys.
    Checking {
        /// How many there are.
        keys: u64,
    },
    /// A pass over the documents that need a key begins.
    Pass {
        /// Counted from 1.
        number: u32,
        /// How many have no key.
        unstamped: u64,
        /// How many have a wrong key. Only a repair looks for those.
        wrong_keys: u64,
    },
    /// This many more documents of the check or the pass were dealt with.
    Advanced(u64),
}

/// What a backfill did. It has succeeded unless it [has findings](Self::has_findings).
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct BackfillReport {
    /// The documents that were given a key, as the server confirmed.
    pub stamped: u64,
    /// The wrong keys that were rewritten, as the server confirmed.
    pub repaired: u64,
    /// The documents without a key, counted by the server at the end.
    pub unstamped: u64,
    /// The wrong keys that the last check found. Only a repair checks them.
    pub wrong_keys: Option<u64>,
    /// How many of the unstamped or wrongly keyed documents cannot be given a key. The rest came
    /// faster than they were written.
    pub unstampable: u64,
    /// A few of those that cannot.
    pub examples: Vec<Unstampable>,
    /// Documents that share their key with another of their index: an id repeats, or single keys
    /// collide.
    pub repeated: u64,
    /// The `_id`s of the documents that share one such key.
    pub repeated_example: Vec<String>,
}

impl BackfillReport {
    /// Whether a document was found with no key, a wrong key or a shared key.
    pub fn has_findings(&self) -> bool {
        self.unstamped > 0 || self.wrong_keys > Some(0) || self.repeated > 0
    }
}

/// A document that cannot be given a key.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unstampable {
    /// Its index.
    pub index: String,
    /// Its `_id`.
    pub id: String,
    /// Why not.
    pub reason: String,
}

/// What one pass, or a part of one, did.
#[derive(Default)]
pub(super) struct Pass {
    pub stamped: u64,
    pub repaired: u64,
    pub unstampable: u64,
    pub examples: Vec<Unstampable>,
    /// The error that ended it early, if another pass may get further.
    pub cut_short: Option<Error>,
}

impl Pass {
    pub fn add(&mut self, part: Self) {
        self.stamped += part.stamped;
        self.repaired += part.repaired;
        self.unstampable += part.unstampable;
        self.examples.extend(part.examples);
        self.examples.truncate(EXAMPLES);
        self.cut_short = self.cut_short.take().or(part.cut_short);
    }

    pub fn add_unstampable(&mut self, index: &str, id: &str, reason: String) {
        self.unstampable += 1;
        if self.examples.len() < EXAMPLES {
            self.examples.push(Unstampable { index: index.to_owned(), id: id.to_owned(), reason });
        }
    }
}
