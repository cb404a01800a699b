//! Users' text and numbers, made fit for messages.

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// The most characters of a user's text that a message shows.
const SHOWN_CHARACTERS: usize = 200;

/// `text` in quotes, shortened if it is very long, with control and invisible characters escaped
/// so that it cannot drive a terminal or pass for other text.
///
/// ```
/// assert_eq!(tiebreak::text::quoted("a\u{1b}[2J\u{202e}"), r#""a\u{1b}[2J\u{202e}""#);
/// assert_eq!(tiebreak::text::quoted("d'Alene दिल्ली"), "\"d'Alene दिल्ली\"");
/// assert_eq!(tiebreak::text::quoted("\u{301}a\u{fe0f}"), r#""\u{301}a\u{fe0f}""#);
/// ```
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        None => format!("\"{}\"", escaped(text)),
        Some((end, _)) => {
            format!("\"{}\"… ({} bytes)", escaped(&text[..end]), grouped(text.len() as u64))
        }
    }
}

fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (offset, character) in text.char_indices() {
        // A mark at the very start would combine with the opening quote.
        if character == '\'' || (offset > 0 && is_visible_mark(character)) {
            shown.push(character);
        } else {
            shown.extend(character.escape_debug());
        }
    }
    shown
}

/// Rust escapes every combining mark, which would make scripts such as Devanagari unreadable.
fn is_visible_mark(character: char) -> bool {
    // The grapheme joiner, Khmer's inherent vowels and the variation selectors draw nothing.
    let is_invisible = matches!(
        character,
        '\u{34f}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}'
    );
    character.general_category_group() == GeneralCategoryGroup::Mark && !is_invisible
}

/// `what` is the plural noun for the names.
pub(crate) fn listed(what: &str, names: &[String]) -> String {
    match names {
        [] => format!("there are no {what}"),
        _ => format!(
            "the {what} are {}",
            names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
        ),
    }
}

/// A number with commas between its thousands.
///
/// ```
/// assert_eq!(tiebreak::text::grouped(1234567), "1,234,567");
/// ```
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// A count and its noun, which takes an `s` unless the count is one.
///
/// ```
/// assert_eq!(tiebreak::text::counted(2000, "id"), "2,000 ids");
/// ```
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A probability or an expectation, to about three digits, however large or small it is.
///
/// ```
/// use tiebreak::text::approximate;
///
/// assert_eq!([0.0, 2.4651e-20, 0.5, 29.1027, 11632.2].map(approximate), ["0", "2.5e-20", "0.500", "29.1", "11,632"]);
/// ```
pub fn approximate(number: f64) -> String {
    match number {
        0.0 => "0".to_owned(),
        0.001..1.0 => format!("{number:.3}"),
        1.0..100.0 => format!("{number:.1}"),
        100.0..1e12 => grouped(number.round() as u64),
        _ => format!("{number:.1e}"),
    }
}
