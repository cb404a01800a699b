//! Orders as JSON, with timestamps that tie.

use super::{
    generator::Generator,
    ids::{IdShape, Ids},
    line::Line,
    random::Random,
};

/// JSON objects that look like a shop's orders, with the id in the field `id`.
///
/// About 40 documents share each `created_at`. The other fields depend on the
/// [size](Self::bytes):
///
/// | From | Fields |
/// |---|---|
/// | any size | `id` (a number for counters, else a string), `created_at` |
/// | 120 bytes | `status` (four values), `total`, `note` (text with escapes and non-ASCII) |
/// | 240 bytes | `quantity`, `gift`, `tags` (an array), `address` (an object) |
/// | 1,000 bytes | `items` (an array of objects, half of the document) |
#[derive(Clone, Copy, Debug)]
pub struct Documents {
    ids: Ids,
    bytes: usize,
    id_last: bool,
}

impl Documents {
    /// The size of a document unless [`bytes`](Self::bytes) sets another.
    pub const DEFAULT_BYTES: usize = 280;

    /// Documents with these ids, under the ids' seed.
    pub fn new(ids: Ids) -> Self {
        Self { ids, bytes: Self::DEFAULT_BYTES, id_last: false }
    }

    /// Sets the approximate size of a line. An id and a timestamp take 46 bytes plus the id.
    #[must_use]
    pub fn bytes(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }

    /// Makes `id` the last field, where it takes longest to find. Nothing else changes.
    #[must_use]
    pub fn id_last(self, id_last: bool) -> Self {
        Self { id_last, ..self }
    }

    fn append_id(&self, index: u64, out: &mut Vec<u8>) {
        let quote = if self.ids.shape == IdShape::Counter { "" } else { "\"" };
        self.ids.append(index, out.text("\"id\":").text(quote));
        out.text(quote);
    }
}

impl Generator for Documents {
    fn capacity(&self) -> u64 {
        self.ids.capacity()
    }

    fn append(&self, index: u64, out: &mut Vec<u8>) {
        // The inverted seed keeps the fields independent of the id.
        let random = &mut Random::new(!self.ids.seed, index);
        let start = out.len();
        self.append_id(index, out.text("{"));
        let id_length = out.len() - start - 1;
        created_at(index, random, out);
        if self.bytes >= 120 {
            out.text(",\"status\":\"").text(random.pick(&STATUSES)).text("\",\"total\":");
            price(random, out);
            if self.bytes >= 240 {
                details(random, out);
            }
            if self.bytes >= 1000 {
                items(start + self.bytes / 2, random, out);
            }
            note(start.saturating_add(self.bytes), random, out);
        }
        if self.id_last {
            let members = &mut out[start + 1..];
            members[..=id_length].rotate_right(1);
            members.rotate_left(id_length + 1);
        }
        out.text("}");
    }
}

const PER_MINUTE: u64 = 40;
const DAYS_IN_2024: [u64; 12] = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/// A whole minute of 2024. Neighbouring minutes overlap, as they do when several servers write.
fn created_at(index: u64, random: &mut Random, out: &mut Vec<u8>) {
    let minute = index.wrapping_add(random.below(PER_MINUTE.min(index) + 1)) / PER_MINUTE;
    let (mut month, mut day) = (0, minute / (24 * 60) % 366);
    while day >= DAYS_IN_2024[month] {
        day -= DAYS_IN_2024[month];
        month += 1;
    }
    out.text(",\"created_at\":\"2024-").digits::<2, 10>(month as u64 + 1).text("-");
    out.digits::<2, 10>(day + 1).text("T").digits::<2, 10>(minute / 60 % 24).text(":");
    out.digits::<2, 10>(minute % 60).text(":00Z\"");
}

const STATUSES: [&str; 8] =
    ["new", "paid", "paid", "shipped", "shipped", "shipped", "shipped", "returned"];
const TAGS: [&str; 8] = ["web", "app", "store", "sale", "bulk", "express", "repeat", "export"];
const CITIES: [&str; 8] =
    ["Zürich", "Lagos", "São Paulo", "Oslo", "東京", "Toronto", "Αθήνα", "Melbourne"];

fn price(random: &mut Random, out: &mut Vec<u8>) {
    out.number(random.below(500)).text(".").digits::<2, 10>(random.below(100));
}

fn details(random: &mut Random, out: &mut Vec<u8>) {
    out.text(",\"quantity\":").number(1 + random.below(12));
    out.text(",\"gift\":").text(random.pick(&["false", "false", "true", "null"]));
    out.text(",\"tags\":[\"").text(random.pick(&TAGS[..3]));
    for tag in &TAGS[3..] {
        if random.below(4) == 0 {
            out.text("\",\"").text(tag);
        }
    }
    out.text("\"],\"address\":{\"city\":\"").text(random.pick(&CITIES));
    out.text("\",\"zip\":\"").digits::<5, 10>(random.next()).text("\"}");
}

fn items(end: usize, random: &mut Random, out: &mut Vec<u8>) {
    out.text(",\"items\":[");
    loop {
        out.text("{\"sku\":\"").digits::<8, 16>(random.next());
        out.text("\",\"quantity\":").number(1 + random.below(12)).text(",\"price\":");
        price(random, out);
        if out.len() >= end {
            break;
        }
        out.text("},");
    }
    out.text("}]");
}

const WORDS: [&str; 24] = [
    "please", "leave", "the", "parcel", "at", "door", "after", "noon", "call", "before",
    "delivery", "second", "floor", "fragile", "and", "invoice", "to", "follow", "ring", "twice",
    "back", "gate", "is", "open",
];
/// As they are written inside a JSON string.
const AWKWARD_WORDS: [&str; 8] =
    [r#"\"urgent\""#, r"thanks\n", r"A\\B", r"caf\u00e9", "größer", "спасибо", "配達", "📦"];
/// What follows the note, and half a word, so that lines are of the asked size on average.
const NOTE_MARGIN: usize = 6;

fn note(end: usize, random: &mut Random, out: &mut Vec<u8>) {
    out.text(",\"note\":\"").text(random.pick(&WORDS));
    while out.len() + NOTE_MARGIN < end {
        let words: &[&str] = if random.below(16) == 0 { &AWKWARD_WORDS } else { &WORDS };
        out.text(" ").text(random.pick(words));
    }
    out.text("\"");
}
