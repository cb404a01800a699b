//! Writing a key's values in decimal. They have up to 16 digits, which are worked out side by side.

const EIGHT_DIGITS: u64 = 100_000_000;

/// Appends a value of at most 52 bits and a sign.
#[inline(always)]
pub(super) fn push_integer(output: &mut Vec<u8>, value: i64) {
    if value < 0 {
        output.push(b'-');
    }
    let value = value.unsigned_abs();
    let digits = u128::from(eight_digits(value / EIGHT_DIGITS))
        | u128::from(eight_digits(value % EIGHT_DIGITS)) << 64;
    let leading_zeros = (digits | 1 << 120).trailing_zeros() / 8;
    let text = (digits >> (8 * leading_zeros)) | u128::from_le_bytes([b'0'; 16]);
    output.extend_from_slice(&text.to_le_bytes());
    output.truncate(output.len() - leading_zeros as usize);
}

/// A digit in each byte, the first lowest. Each step halves every lane, dividing by multiplying.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

#[cfg(test)]
mod tests {
    use super::push_integer;

    #[test]
    fn agrees_with_the_standard_library() {
        let every_lane = (0..10_000).map(|four| four * 1_0001_0001_0001);
        let edges = (0..16).flat_map(|power| [-1, 0, 1].map(|step| 10_i64.pow(power) + step));
        let mut random = fastrand::Rng::with_seed(1);
        let mixed = (0..100_000).map(|_| random.i64(-(1 << 52)..1 << 52) >> random.u32(0..52));
        for value in every_lane.chain(edges).chain(mixed) {
            let mut text = b"=".to_vec();
            push_integer(&mut text, value);
            assert_eq!(String::from_utf8(text).unwrap(), format!("={value}"));
        }
    }
}
