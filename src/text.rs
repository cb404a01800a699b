//! Users' text and numbers, made fit for messages.

/// The most characters of a user's text that a message shows.
const SHOWN_CHARACTERS: usize = 200;

/// `text` in quotes, shortened if it is very long, with control and invisible characters escaped
/// so that it cannot drive a terminal or pass for other text.
///
/// ```
/// assert_eq!(tiebreak::text::quoted("a\u{1b}[2J\u{202e}"), r#""a\u{1b}[2J\u{202e}""#);
/// assert_eq!(tiebreak::text::quoted("d'Alene दिल्ली"), "\"d'Alene दिल्ली\"");
/// ```
pub fn quoted(text: &str) -> String {
    // Unlike `{:?}`, this leaves the combining marks of scripts such as Devanagari readable.
    let escaped = |text: &str| text.escape_debug().to_string().replace(r"\'", "'");
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        None => format!("\"{}\"", escaped(text)),
        Some((end, _)) => {
            format!("\"{}\"… ({} bytes)", escaped(&text[..end]), grouped(text.len() as u64))
        }
    }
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
