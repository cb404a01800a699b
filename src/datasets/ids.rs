//! The shapes of id that people have. Each carries its whole index, so none repeats.

use super::{generator::Generator, line::Line, random::Random};

/// A kind of id. Each parses from, and displays as, its name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum IdShape {
    /// `1`, `2`, `3`, under any seed.
    Counter,
    /// `order-1`, `order-2`, `order-3`, under any seed.
    Prefixed,
    /// Random UUIDs.
    Uuid4,
    /// Time-ordered UUIDs, ten to the millisecond.
    Uuid7,
    /// MongoDB ObjectIds from one process, a thousand to the second.
    #[strum(serialize = "objectid")]
    ObjectId,
    /// E-mail addresses at the reserved example domains.
    Email,
    /// URLs of product pages at the reserved example domains.
    Url,
    /// The identity of a two-field id, a tenant of 1,000 and its counter, under any seed.
    Composite,
    /// Two words in one of nine scripts, of two to four bytes a character.
    Multilingual,
    /// Sixteen letters and digits, all with the same Java `hashCode`.
    JavaCollisions,
}

impl IdShape {
    /// Every shape.
    pub const ALL: [Self; 10] = [
        Self::Counter,
        Self::Prefixed,
        Self::Uuid4,
        Self::Uuid7,
        Self::ObjectId,
        Self::Email,
        Self::Url,
        Self::Composite,
        Self::Multilingual,
        Self::JavaCollisions,
    ];

    /// The name that `tiebreak generate` takes.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Distinct ids of one shape. None holds a character that JSON or CSV would escape.
#[derive(Clone, Copy, Debug)]
pub struct Ids {
    pub(super) shape: IdShape,
    pub(super) seed: u64,
}

impl Ids {
    /// Ids under seed 0.
    pub fn new(shape: IdShape) -> Self {
        Self { shape, seed: 0 }
    }

    /// Chooses another set of the same shape. Two seeds' sets may share ids.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Random numbers that all ids of the set share.
    fn shared(&self) -> Random {
        Random::new(self.seed, u64::MAX)
    }
}

impl Generator for Ids {
    fn capacity(&self) -> u64 {
        match self.shape {
            IdShape::JavaCollisions => JAVA_COLLISIONS,
            // An ObjectId's seconds overflow soon after this.
            _ => 1_000_000_000_000,
        }
    }

    #[inline]
    fn append(&self, index: u64, out: &mut Vec<u8>) {
        let random = Random::new(self.seed, index);
        match self.shape {
            IdShape::Counter => _ = out.number(index.wrapping_add(1)),
            IdShape::Prefixed => _ = out.text("order-").number(index.wrapping_add(1)),
            IdShape::Uuid4 => uuid(4, None, random, out),
            IdShape::Uuid7 => uuid(7, Some(START_SECOND * 1000 + index / 10), random, out),
            IdShape::ObjectId => object_id(index, self.shared(), out),
            IdShape::Email => email(index, random, out),
            IdShape::Url => url(index, random, out),
            IdShape::Composite => composite(index, out),
            IdShape::Multilingual => multilingual(index, random, out),
            IdShape::JavaCollisions => java_collision(index, self.shared(), out),
        }
    }
}

/// 2024-01-01T00:00:00Z.
const START_SECOND: u64 = 1_704_067_200;

fn uuid(version: u64, millisecond: Option<u64>, mut random: Random, out: &mut Vec<u8>) {
    // All 64 bits of the stream's first number are kept: 62 after the variant, 2 after the version.
    let (distinct, filler) = (random.next(), random.next());
    let start = millisecond.unwrap_or(filler >> 16);
    let middle = (version << 12) | (filler & 0xffc) | (distinct >> 62);
    let variant = 0x8000 | ((distinct >> 48) & 0x3fff);
    out.digits::<8, 16>(start >> 16).text("-").digits::<4, 16>(start).text("-");
    out.digits::<4, 16>(middle).text("-").digits::<4, 16>(variant).text("-");
    out.digits::<12, 16>(distinct);
}

fn object_id(index: u64, mut shared: Random, out: &mut Vec<u8>) {
    let (process, counter) = (shared.next(), shared.next().wrapping_add(index));
    out.digits::<8, 16>(START_SECOND + index / 1000);
    out.digits::<10, 16>(process).digits::<6, 16>(counter);
}

const DOMAINS: [&str; 3] = ["example.com", "example.org", "example.net"];
const QUALITIES: [&str; 16] = [
    "blue", "brisk", "calm", "dry", "early", "flat", "folding", "green", "hollow", "large", "new",
    "oval", "plain", "quiet", "striped", "wooden",
];
const THINGS: [&str; 16] = [
    "basket", "bottle", "candle", "chair", "clock", "cup", "desk", "fan", "kettle", "ladder",
    "lamp", "mirror", "pan", "shelf", "teapot", "umbrella",
];

fn email(index: u64, mut random: Random, out: &mut Vec<u8>) {
    let (quality, thing) = (QUALITIES[(index % 16) as usize], THINGS[(index / 16 % 16) as usize]);
    out.text(quality).text(random.pick(&[".", "_", ""])).text(thing).number(index / 256);
    out.text("@").text(random.pick(&DOMAINS));
}

fn url(index: u64, mut random: Random, out: &mut Vec<u8>) {
    let thing = random.pick(&THINGS);
    out.text("https://").text(random.pick(&["www.", "shop."])).text(random.pick(&DOMAINS));
    out.text("/products/").text(thing).text("/").text(random.pick(&QUALITIES)).text("-");
    out.text(thing).text("-").number(index).text(random.pick(&["", "", "?page=2", "?lang=de"]));
}

fn composite(index: u64, out: &mut Vec<u8>) {
    for field in [index % 1000 + 1, index / 1000 + 1] {
        out.number(u64::from(field.ilog10()) + 1).text(":").number(field);
    }
}

/// Runs of letters: Latin with accents, Greek, Cyrillic, Arabic, Devanagari, hiragana, Han, Hangul
/// and emoji.
const SCRIPTS: [(char, u64); 9] = [
    ('\u{e0}', 23),
    ('\u{3b1}', 25),
    ('\u{430}', 32),
    ('\u{627}', 20),
    ('\u{915}', 37),
    ('\u{3041}', 86),
    ('\u{4e00}', 2000),
    ('\u{ac00}', 2000),
    ('\u{1f600}', 64),
];

/// A random word, then the index written with the script's letters for digits.
fn multilingual(index: u64, mut random: Random, out: &mut Vec<u8>) {
    let scripts = SCRIPTS.len() as u64;
    let (first, letters) = SCRIPTS[(index % scripts) as usize];
    let letter = |offset: u64| char::from_u32(u32::from(first) + offset as u32).unwrap_or(first);
    for _ in 0..2 + random.below(5) {
        out.character(letter(random.below(letters)));
    }
    out.text(" ");
    let mut rest = index / scripts + 1;
    while rest > 0 {
        out.character(letter(rest % letters));
        rest /= letters;
    }
}

const JAVA_LENGTH: usize = 16;
const JAVA_COLLISIONS: u64 = 3_u64.pow(JAVA_LENGTH as u32 - 1);

/// `hashCode` multiplies by 31 at each character, so it stays the same when one character goes up
/// by 1 and the next goes down by 31. Each base-3 digit of the index does that 0, 1 or 2 times,
/// which from `p` reaches only letters and digits.
fn java_collision(index: u64, mut shared: Random, out: &mut Vec<u8>) {
    let mut rest = shared.below(JAVA_COLLISIONS).wrapping_add(index);
    let mut id = [b'p'; JAVA_LENGTH];
    for position in 0..JAVA_LENGTH - 1 {
        let steps = (rest % 3) as u8;
        id[position] += steps;
        id[position + 1] -= 31 * steps;
        rest /= 3;
    }
    out.extend_from_slice(&id);
}
