//! A cursor that opens is the same cursor once it has been written and opened again.

#![no_main]

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use flate2::Crc;
use tiebreak::paging::{Binding, Cursor, Direction, Position};

fn check_round_trip(cursor: &Cursor) {
    let text = cursor.to_string();
    assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)));
    assert_eq!(&text.parse::<Cursor>().unwrap(), cursor);
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // With the right checksum added, the bytes reach the decoder behind it.
    let mut checksum = Crc::new();
    checksum.update(data);
    let checked = BASE64_URL_SAFE_NO_PAD.encode([data, &checksum.sum().to_be_bytes()].concat());
    for text in [checked, String::from_utf8_lossy(data).into_owned()] {
        if let Ok(cursor) = text.parse() {
            check_round_trip(&cursor);
        }
    }

    // The same bytes as the content of a cursor, which has to open.
    let [choice, content @ ..] = data else { return };
    let (context, position) = content.split_at(content.len() * usize::from(choice / 4) / 63);
    let direction = if choice & 1 == 0 { Direction::Forward } else { Direction::Backward };
    let mut cursor = Cursor::start(Binding::of([content]), direction);
    cursor.context = context.to_vec();
    cursor.position = (choice & 2 != 0).then(|| Position(position.to_vec()));
    check_round_trip(&cursor);
});
