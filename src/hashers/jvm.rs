//! Hashes with quirks that only JVM code has, and that no crate offers.

use twox_hash::XxHash32;

/// The top bit of each byte of a word.
const TOP_BITS: u64 = 0x8080_8080_8080_8080;

/// `String.hashCode`: the sum of the UTF-16 units, each times 31 to the power of the units after it.
///
/// A unit is a sum of its UTF-8 bytes with fixed weights, so the hash is such a sum too. It is taken
/// eight bytes at a time from the end, with no branch for each character.
#[inline]
pub(super) fn string_hash_code(id: &str) -> u32 {
    let (head, words) = id.as_bytes().as_rchunks::<8>();
    // Zeros before the first character do not change the hash.
    let head = match id.as_bytes().first_chunk() {
        Some(&first) => u64::from_le_bytes(first).unbounded_shl(64 - 8 * head.len() as u32),
        None => head.iter().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
    };
    let mut sum = WeightedSum { hash: 0, factor: 1, continuations: 0, four_byte_starts: 0 };
    for &word in words.iter().rev() {
        sum.prepend(u64::from_le_bytes(word));
    }
    sum.prepend(head);
    if sum.four_byte_starts & TOP_BITS == 0 { sum.hash } else { hash_code_by_units(id) }
}

/// The definition. It is used where a character takes two units, for which there are no weights.
#[cold]
fn hash_code_by_units(id: &str) -> u32 {
    id.encode_utf16().fold(0, |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// The hash of the end of an id.
struct WeightedSum {
    hash: u32,
    /// 31 to the power of the characters so far.
    factor: u32,
    /// A bit for each byte of the last word that continues a character.
    continuations: usize,
    /// A byte has its top bit set if a character of four bytes started there in any word.
    four_byte_starts: u64,
}

impl WeightedSum {
    #[inline(always)]
    fn prepend(&mut self, word: u64) {
        let (hash, factor) = if word & TOP_BITS == 0 {
            (hash_of_ascii(word), 31_u32.wrapping_pow(8))
        } else {
            self.four_byte_starts |= word & word << 1 & word << 2 & word << 3;
            // The multiplication gathers the top bits into one byte.
            let continuations =
                (word & !(word << 1) & TOP_BITS).wrapping_mul(0x2_0408_1020_4081) >> 56;
            // A word of ASCII changes nothing here: it follows and precedes whole characters.
            self.continuations = (self.continuations & 0b11) << 8 | continuations as usize;
            let weights = &WEIGHTS[self.continuations];
            let products = word.to_le_bytes().into_iter().zip(weights.bytes);
            let products = products.map(|(byte, weight)| weight.wrapping_mul(byte.into()));
            (products.fold(weights.offset, u32::wrapping_add), weights.factor)
        };
        self.hash = self.hash.wrapping_add(hash.wrapping_mul(self.factor));
        self.factor = self.factor.wrapping_mul(factor);
    }
}

/// Combines neighbouring bytes into pairs, the pairs into fours, and those into one hash.
#[inline(always)]
fn hash_of_ascii(word: u64) -> u32 {
    let pairs = (word & 0x00ff_00ff_00ff_00ff) * 31 + (word >> 8 & 0x00ff_00ff_00ff_00ff);
    let fours = (pairs & 0xffff_0000_ffff) * (31 * 31) + (pairs >> 16 & 0xffff_0000_ffff);
    (fours as u32).wrapping_mul(31_u32.pow(4)).wrapping_add((fours >> 32) as u32)
}

/// How the eight bytes of a word add to the hash.
#[derive(Clone, Copy)]
struct Weights {
    bytes: [u32; 8],
    /// Takes away the bits with which UTF-8 marks each byte.
    offset: u32,
    /// 31 to the power of the characters that start in the word.
    factor: u32,
}

/// The index has a bit for each byte of the word, and of the two after it, that continues a
/// character.
static WEIGHTS: [Weights; 1 << 10] = {
    let mut table = [Weights { bytes: [0; 8], offset: 0, factor: 1 }; 1 << 10];
    let mut continuations = 0;
    while continuations < table.len() {
        let weights = &mut table[continuations];
        let mut byte = 8;
        while byte > 0 {
            byte -= 1;
            let is_first = continuations >> byte & 1 == 0;
            let bytes_after = (continuations >> (byte + 1) & 0b11).trailing_ones();
            let marker = if is_first { [0, 0xc0, 0xe0][bytes_after as usize] } else { 0x80 };
            weights.bytes[byte] = weights.factor << (6 * bytes_after);
            weights.offset = weights.offset.wrapping_sub(weights.bytes[byte].wrapping_mul(marker));
            if is_first {
                weights.factor = weights.factor.wrapping_mul(31);
            }
        }
        continuations += 1;
    }
    table
};

/// XXH32 as called with `String.length()` where the byte count belongs.
#[inline]
pub(super) fn xxh32_of_char_length(id: &str) -> u32 {
    // A character's first byte stands for one unit, or for two if the character has four bytes.
    let units_of =
        |byte: u8| usize::from(!(0x80..0xc0).contains(&byte)) + usize::from(byte >= 0xf0);
    let units = if id.is_ascii() { id.len() } else { id.bytes().map(units_of).sum() };
    XxHash32::oneshot(0, &id.as_bytes()[..units])
}

#[cfg(test)]
mod tests {
    use super::{hash_code_by_units, string_hash_code};

    #[test]
    fn the_weighted_sum_is_the_hash_of_the_units() {
        let mut random = fastrand::Rng::with_seed(1);
        let widths =
            ['\0'..='\x7f', '\u{80}'..='\u{7ff}', '\u{800}'..='\u{ffff}', '\u{10000}'..=char::MAX];
        for _ in 0..50_000 {
            let (length, kinds, ascii_share) =
                (random.usize(..40), random.usize(1..=4), random.f32());
            let mut character = |_| {
                let kind = if random.f32() < ascii_share { 0 } else { random.usize(..kinds) };
                random.char(widths[kind].clone())
            };
            let id: String = (0..length).map(&mut character).collect();
            assert_eq!(string_hash_code(&id), hash_code_by_units(&id), "{id:?}");
        }
    }
}
