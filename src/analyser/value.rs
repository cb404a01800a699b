//! The values by which ids are compared. The filter and the exact count work alike on all of them.

use std::hash::{BuildHasher, RandomState};

use siphasher::sip128::SipHasher13;

use super::id_log::Block;
use crate::hashers::{self, Hasher};

/// A 128-bit hash under a random key. No input can be crafted against it, so texts with one
/// fingerprint are taken to be equal.
#[derive(Clone, Copy)]
pub(super) struct Fingerprinter([u64; 2]);

impl Fingerprinter {
    pub fn random() -> Self {
        let random = RandomState::new();
        Self([random.hash_one(0), random.hash_one(1)])
    }

    /// One text has a different fingerprint for each `salt`.
    #[inline]
    pub fn of(self, text: &str, salt: u64) -> u128 {
        SipHasher13::new_with_keys(self.0[0] ^ salt, self.0[1]).hash(text.as_bytes()).as_u128()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    /// The first `bits` of the id's hash.
    Hash { hasher: &'a dyn Hasher, bits: u32 },
    /// The id itself.
    Id(Fingerprinter),
    /// The id, with the document that a bulk operation writes.
    IdAndDocument(Fingerprinter),
    /// The key that the document holds.
    StoredKey,
}

impl Value<'_> {
    /// Replaces the content of `values` with the value of each of these ids.
    pub fn compute(self, block: &Block<'_>, indices: &[u32], values: &mut Vec<u128>) {
        values.clear();
        let indices = indices.iter().copied();
        match self {
            Self::Hash { hasher, bits } => {
                let width = hashers::width(hasher);
                hashers::in_batches(hasher, indices.map(|index| block.id(index)), |hashes| {
                    values.extend(
                        hashes.iter().map(|&hash| hashers::leading_bits(hash, width, bits)),
                    );
                });
            }
            Self::Id(fingerprinter) => {
                // Looking all the ids up first lets their cache misses overlap.
                let ids: Vec<&str> = indices.map(|index| block.id(index)).collect();
                // An id that is repeated very often mostly follows itself among the candidates.
                let (mut last_id, mut fingerprint) = (None, 0);
                for id in ids {
                    if last_id != Some(id) {
                        (last_id, fingerprint) = (Some(id), fingerprinter.of(id, 0));
                    }
                    values.push(fingerprint);
                }
            }
            Self::IdAndDocument(fingerprinter) => values.extend(
                indices.map(|index| fingerprinter.of(block.id(index), block.document_tag(index))),
            ),
            Self::StoredKey => values.extend(indices.map(|index| block.stored_key(index))),
        }
    }
}
