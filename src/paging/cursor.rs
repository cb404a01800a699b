//! Cursors, format version 1. `docs/reference/formats.md` gives the layout.

use std::{fmt, io::Read, str::FromStr};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use flate2::{
    Compression, Crc,
    bufread::{DeflateDecoder, DeflateEncoder},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use super::{Error, Result};

const VERSION: u8 = 1;

const BACKWARD: u8 = 1;
const HAS_POSITION: u8 = 2;
const DEFLATED: u8 = 4;

/// Below this, deflating gains too little. What is longer is mostly the id of a point in time.
const DEFLATE_FROM_BYTES: usize = 200;

/// Cursors come from strangers, so one may not inflate without end.
const MOST_INFLATED_BYTES: u64 = 16 << 20;

/// Which way a cursor leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Along the sort.
    Forward,
    /// Against it.
    Backward,
}

impl Direction {
    /// The other way.
    pub const fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }
}

/// A document's place in the order of its source: its sort values, in the source's own encoding,
/// so that no type or digit is lost. Only that source can read or order them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position(pub Vec<u8>);

/// A digest of all that gives a [`Position`] its meaning: the source, the query and the sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding(pub [u8; 6]);

impl Binding {
    /// The digest of these texts, in this order.
    pub fn of<S: AsRef<[u8]>>(parts: impl IntoIterator<Item = S>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_be_bytes());
            hasher.update(part);
        }
        let digest = hasher.finalize();
        Self(std::array::from_fn(|index| digest[index]))
    }
}

/// Where a page starts, and which way it runs. As text it is safe in a URL, and every later release
/// reads it.
///
/// It is checked against damage, and is not secret. It has no authority: whatever it holds, a page
/// has only the source's documents. To refuse a changed one outright, use a
/// [`CursorSigner`](super::CursorSigner).
#[derive(Clone, Debug, Eq)]
#[non_exhaustive]
pub struct Cursor {
    /// What it was made for.
    pub binding: Binding,
    /// Which way it leads.
    pub direction: Direction,
    /// The last document passed. Without one, the cursor starts from the end that it leads away
    /// from.
    pub position: Option<Position>,
    /// What the source keeps for the length of a walk, such as a point in time. Empty at first.
    pub context: Vec<u8>,
    /// What follows a full stop in the text of a signed cursor.
    pub(crate) signature: Option<Vec<u8>>,
    /// False if it, or a cursor that it follows from, came as text that nobody vouches for.
    pub(crate) is_trusted: bool,
}

/// Cursors are equal if they lead to the same page.
impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        (self.binding, self.direction) == (other.binding, other.direction)
            && (&self.position, &self.context) == (&other.position, &other.context)
    }
}

impl Cursor {
    /// The cursor that starts a walk: forward from the first document, or backward from the last.
    pub fn start(binding: Binding, direction: Direction) -> Self {
        let context = Vec::new();
        Self { binding, direction, position: None, context, signature: None, is_trusted: true }
    }

    /// The cursor of the same walk at another place.
    pub(crate) fn moved_to(&self, position: Option<Position>, context: Vec<u8>) -> Self {
        Self { position, context, signature: None, ..*self }
    }

    /// Fails unless the cursor was made for `binding`.
    pub fn check(&self, binding: Binding) -> Result<()> {
        if self.binding == binding { Ok(()) } else { Err(Error::ForeignCursor) }
    }

    /// The version, flags and binding, and the body before it is deflated.
    pub(super) fn content(&self) -> (Vec<u8>, Vec<u8>) {
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        let flags = flag(self.direction == Direction::Backward, BACKWARD)
            | flag(self.position.is_some(), HAS_POSITION);
        let mut body = Vec::new();
        push_length(&mut body, self.context.len());
        body.extend(&self.context);
        body.extend(self.position.iter().flat_map(|position| &position.0));
        ([&[VERSION, flags][..], &self.binding.0].concat(), body)
    }

    fn to_bytes(&self) -> Vec<u8> {
        let (mut bytes, mut body) = self.content();
        if let Some(deflated) = deflate(&body) {
            bytes[1] |= DEFLATED;
            body = deflated;
        }
        bytes.extend(body);
        bytes.extend(checksum(&bytes));
        bytes
    }

    /// `bytes` are those between the version and the checksum.
    fn from_version_1(bytes: &[u8]) -> Option<Self> {
        let (&flags, rest) = bytes.split_first()?;
        let (&binding, mut body) = rest.split_first_chunk()?;
        let mut inflated = Vec::new();
        if flags & DEFLATED != 0 {
            let mut decoder = DeflateDecoder::new(body).take(MOST_INFLATED_BYTES);
            decoder.read_to_end(&mut inflated).ok().filter(|_| decoder.limit() > 0)?;
            body = &inflated;
        }
        let (length, rest) = split_length(body)?;
        let (context, position) = rest.split_at_checked(length)?;
        Some(Self {
            binding: Binding(binding),
            direction: if flags & BACKWARD == 0 { Direction::Forward } else { Direction::Backward },
            position: (flags & HAS_POSITION != 0).then(|| Position(position.to_vec())),
            context: context.to_vec(),
            signature: None,
            is_trusted: false,
        })
    }
}

fn deflate(body: &[u8]) -> Option<Vec<u8>> {
    if body.len() < DEFLATE_FROM_BYTES {
        return None;
    }
    let mut deflated = Vec::new();
    DeflateEncoder::new(body, Compression::best()).read_to_end(&mut deflated).ok()?;
    (deflated.len() < body.len()).then_some(deflated)
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_be_bytes()
}

/// LEB128.
fn push_length(bytes: &mut Vec<u8>, mut length: usize) {
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
}

fn split_length(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) = bytes.split_at(bytes.iter().take(4).position(|&byte| byte < 0x80)? + 1);
    Some((digits.iter().rfold(0, |length, byte| length << 7 | usize::from(byte & 0x7f)), rest))
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&BASE64_URL_SAFE_NO_PAD.encode(self.to_bytes()))?;
        match &self.signature {
            Some(signature) => write!(f, ".{}", BASE64_URL_SAFE_NO_PAD.encode(signature)),
            None => Ok(()),
        }
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let decode = |text| BASE64_URL_SAFE_NO_PAD.decode(text).map_err(|_| Error::DamagedCursor);
        let (bytes, signature) = match text.trim().split_once('.') {
            Some((cursor, signature)) => (decode(cursor)?, Some(decode(signature)?)),
            None => (decode(text.trim())?, None),
        };
        match bytes.split_last_chunk().filter(|&(checked, &sum)| checksum(checked) == sum) {
            Some(([VERSION, rest @ ..], _)) => {
                Ok(Self { signature, ..Self::from_version_1(rest).ok_or(Error::DamagedCursor)? })
            }
            Some((&[version, ..], _)) if version > VERSION => Err(Error::NewerCursor(version)),
            _ => Err(Error::DamagedCursor),
        }
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
