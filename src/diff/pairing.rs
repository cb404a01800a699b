//! The copies of one id, and which of A's goes with which of B's.
//!
//! An id is unique only within a shard, so a side can have it under several routings, or in several
//! indices. Those are separate documents. A file can also have it twice in the same place, and then
//! the last counts, as it would in a load.

use std::collections::BTreeMap;

use super::entry::Entry;

/// The documents that one side has for an id.
#[derive(Default)]
pub(super) struct Copies {
    /// Entries by their routing, `_id` and index.
    by_place: BTreeMap<[Vec<u8>; 3], Vec<u8>>,
    /// Including those that a later one has replaced.
    pub count: u64,
}

impl Copies {
    pub fn add(&mut self, bytes: &[u8]) {
        let entry = Entry::read(bytes);
        let place = [entry.routing, entry.own_id, entry.index].map(<[u8]>::to_vec);
        self.by_place.insert(place, bytes.to_vec());
        self.count += 1;
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.by_place.values().map(|bytes| Entry::read(bytes))
    }

    /// Whether these are the same documents as at another reading.
    pub fn are_like(&self, other: &Self) -> bool {
        let digest = |entry: Entry<'_>| entry.digest;
        self.by_place.keys().eq(other.by_place.keys())
            && self.entries().map(digest).eq(other.entries().map(digest))
    }

    /// Whether two of them were in the same place.
    pub fn has_replaced(&self) -> bool {
        self.count > self.by_place.len() as u64
    }

    /// Whether only their indices tell two of them apart.
    pub fn differ_only_in_index(&self) -> bool {
        let places = self.by_place.keys();
        places.clone().zip(places.skip(1)).any(|(one, next)| one[..2] == next[..2])
    }
}

#[derive(Default)]
pub(super) struct Pairing<'a> {
    pub pairs: Vec<[Entry<'a>; 2]>,
    pub only_in_a: Vec<Entry<'a>>,
    pub only_in_b: Vec<Entry<'a>>,
}

/// What two copies must share to be paired: their routing, their index, their digest.
type Likeness = [bool; 3];

/// The closest likeness comes first. In the end any copy goes with any other.
const LIKENESSES: [Likeness; 6] = [
    [true, true, true],
    [true, true, false],
    [true, false, true],
    [true, false, false],
    [false, false, true],
    [false, false, false],
];

impl<'a> Pairing<'a> {
    pub fn of([a, b]: &'a [Copies; 2]) -> Self {
        let (only_in_a, only_in_b) = (a.entries().collect(), b.entries().collect());
        let mut pairing = Self { pairs: Vec::new(), only_in_a, only_in_b };
        for likeness in LIKENESSES {
            if !pairing.only_in_a.is_empty() && !pairing.only_in_b.is_empty() {
                pairing.pair_by(likeness);
            }
        }
        pairing
    }

    fn pair_by(&mut self, [routing, index, digest]: Likeness) {
        let key = |entry: &Entry<'a>| {
            (
                routing.then_some(entry.routing),
                index.then_some(entry.index),
                digest.then_some(entry.digest),
            )
        };
        let mut waiting = BTreeMap::<_, Vec<_>>::new();
        for b in self.only_in_b.drain(..).rev() {
            waiting.entry(key(&b)).or_default().push(b);
        }
        for a in std::mem::take(&mut self.only_in_a) {
            match waiting.get_mut(&key(&a)).and_then(Vec::pop) {
                Some(b) => self.pairs.push([a, b]),
                None => self.only_in_a.push(a),
            }
        }
        self.only_in_b.extend(waiting.into_values().flatten());
    }
}
