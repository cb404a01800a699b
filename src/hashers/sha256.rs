//! The first 128 bits of SHA-256, for short ids in batches.
//!
//! For an id of one or two blocks, the streaming interface costs as much as the hash. So a whole
//! batch is padded first, and its blocks are then compressed one after another. The processor can
//! then overlap them, and need not wait for the bytes that it has just written.

use sha2::{Digest, Sha256, block_api::compress256};

const INITIAL_STATE: [u32; 8] = [
    0x6a09_e667,
    0xbb67_ae85,
    0x3c6e_f372,
    0xa54f_f53a,
    0x510e_527f,
    0x9b05_688c,
    0x1f83_d9ab,
    0x5be0_cd19,
];

/// Longer ids go through the streaming interface.
const MOST_BLOCKS: usize = 2;

/// How many blocks an id takes with its padding: one byte, and eight for its length.
fn block_count(id: &str) -> usize {
    (id.len() + 9).div_ceil(64)
}

/// Hashes the ids, `BATCH` at a time.
#[inline(never)]
pub(super) fn hash_all<const BATCH: usize>(ids: &[&str], hashes: &mut [u128]) {
    for (ids, hashes) in ids.chunks(BATCH).zip(hashes.chunks_mut(BATCH)) {
        let mut messages = [[[0; 64]; MOST_BLOCKS]; BATCH];
        for (id, message) in ids.iter().zip(&mut messages) {
            if let Some(blocks) = message.get_mut(..block_count(id)) {
                pad(id.as_bytes(), blocks.as_flattened_mut());
            }
        }

        let mut states = [INITIAL_STATE; BATCH];
        for ((id, message), state) in ids.iter().zip(&messages).zip(&mut states) {
            if let Some(blocks) = message.get(..block_count(id)) {
                compress256(state, blocks);
            }
        }

        for ((id, state), hash) in ids.iter().zip(&states).zip(hashes) {
            *hash = if block_count(id) <= MOST_BLOCKS {
                state[..4].iter().fold(0, |hash, &word| hash << 32 | u128::from(word))
            } else {
                u128::from_be_bytes(Sha256::digest(id).as_chunks().0[0])
            };
        }
    }
}

/// Writes the id and its padding over zeros.
#[inline(always)]
fn pad(id: &[u8], message: &mut [u8]) {
    let length_at = message.len() - 8;
    message[..id.len()].copy_from_slice(id);
    message[id.len()] = 0x80;
    message[length_at..].copy_from_slice(&(8 * id.len() as u64).to_be_bytes());
}
