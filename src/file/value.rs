//! JSON values as bytes that compare as the values do. File cursors hold these bytes.
//!
//! Booleans come before numbers, and numbers before text. No encoded value starts another, so
//! several can be joined, and inverting one reverses its order.

use crate::paging::Order;

const FALSE: u8 = 1;
const TRUE: u8 = 2;
const NUMBER: u8 = 3;
const TEXT: u8 = 4;

/// Stands for no value. It is never inverted, so it is last in either order.
pub(super) const MISSING: u8 = 0xff;

const NUMBER_BYTES: usize = 10;

pub(super) fn push_boolean(bytes: &mut Vec<u8>, value: bool) {
    bytes.push(if value { TRUE } else { FALSE });
}

/// A number is its nearest double and then what rounding took from it, so that 64-bit integers stay
/// apart and still compare with fractions. Gives false, and adds nothing, for other text.
pub(super) fn push_number(bytes: &mut Vec<u8>, text: &str) -> bool {
    let whole = text.parse::<i64>().map(|whole| (whole as f64, i128::from(whole)));
    let whole = whole.or_else(|_| text.parse::<u64>().map(|whole| (whole as f64, whole.into())));
    let (nearest, remainder) = match whole.map_err(|_| text.parse::<f64>()) {
        Ok((nearest, whole)) if nearest.abs() < 9e15 => (whole as i64 as f64, 0),
        Ok((nearest, whole)) => (nearest, (whole - nearest as i128) as i16),
        // Adding zero turns minus zero into zero.
        Err(Ok(fraction)) => (fraction + 0.0, 0),
        Err(Err(_)) => return false,
    };
    let bits = nearest.to_bits();
    bytes.push(NUMBER);
    bytes.extend(if nearest < 0.0 { !bits } else { bits | 1 << 63 }.to_be_bytes());
    bytes.extend((remainder as u16 ^ 1 << 15).to_be_bytes());
    true
}

/// Text is its UTF-8 with one added to each byte, which leaves zero free to end it.
pub(super) fn push_text(bytes: &mut Vec<u8>, text: &[u8]) {
    bytes.push(TEXT);
    bytes.extend(text.iter().map(|byte| byte.saturating_add(1)));
    bytes.push(0);
}

/// A table's cell is a number if JSON would write one so: `7` and `1.5`, but not `007`.
pub(super) fn push_cell(bytes: &mut Vec<u8>, cell: &str) {
    let is_number = match cell.strip_prefix('-').unwrap_or(cell).as_bytes() {
        [b'0', b'0'..=b'9', ..] => false,
        digits @ [b'0'..=b'9', ..] => digits.last().is_some_and(u8::is_ascii_digit),
        _ => false,
    };
    if !(is_number && push_number(bytes, cell)) {
        push_text(bytes, cell.as_bytes());
    }
}

pub(super) fn is_number(value: &[u8]) -> bool {
    value[0] == NUMBER
}

pub(super) fn to_text(value: &[u8]) -> Option<String> {
    let [TEXT, text @ .., 0] = value else { return None };
    String::from_utf8(text.iter().map(|byte| byte - 1).collect()).ok()
}

pub(super) fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

/// Whether a range from one value can hold the other.
pub(super) fn are_of_one_kind(one: &[u8], other: &[u8]) -> bool {
    one[0].max(TRUE) == other[0].max(TRUE)
}

/// The JSON for each of the values at the start of `key`, which were joined in these orders.
pub(crate) fn to_json(
    mut key: &[u8],
    orders: impl Iterator<Item = Order>,
) -> Vec<serde_json::Value> {
    let mut next = |order: Order| {
        let mask = if order == Order::Descending && key[0] != MISSING { 0xff } else { 0 };
        let mut bytes = key.iter().map(|byte| byte ^ mask);
        let (value, length) = match bytes.next() {
            Some(tag @ (FALSE | TRUE)) => ((tag == TRUE).into(), 1),
            Some(NUMBER) => {
                let packed =
                    bytes.take(NUMBER_BYTES).fold(0, |all, byte| all << 8 | u128::from(byte));
                (number_to_json(packed), 1 + NUMBER_BYTES)
            }
            Some(TEXT) => {
                let text: Vec<u8> = bytes.map_while(|byte| byte.checked_sub(1)).collect();
                (String::from_utf8_lossy(&text).into(), text.len() + 2)
            }
            _ => (serde_json::Value::Null, 1),
        };
        key = &key[length..];
        value
    };
    orders.map(&mut next).collect()
}

fn number_to_json(packed: u128) -> serde_json::Value {
    let (bits, remainder) = ((packed >> 16) as u64, (packed as u16 ^ 1 << 15) as i16);
    let nearest = f64::from_bits(if bits >> 63 == 1 { bits ^ 1 << 63 } else { !bits });
    let whole =
        (nearest.fract() == 0.0).then(|| (nearest as i128).saturating_add(remainder.into()));
    whole.and_then(serde_json::Number::from_i128).map_or(nearest.into(), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_order_and_their_value() {
        let ascending = [
            "-1e+300",
            "-9223372036854775808",
            "-9223372036854775807",
            "-1.5",
            "-1",
            "0",
            "0.25",
            "1",
            "9007199254740992",
            "9007199254740993",
            "9223372036854775807",
            "18446744073709551614",
            "18446744073709551615",
            "1e+30",
        ];
        let encoded = ascending.map(|text| {
            let mut bytes = Vec::new();
            assert!(push_number(&mut bytes, text));
            let decoded = to_json(&bytes, [Order::Ascending].into_iter());
            assert_eq!(decoded, [serde_json::from_str::<serde_json::Value>(text).unwrap()]);
            bytes
        });
        assert!(encoded.is_sorted_by(|one, other| one < other));
    }
}
