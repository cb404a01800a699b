//! Text encodings, and writing text back as it was read.
//!
//! Shift_JIS, Big5, GBK, GB18030 and EUC-JP have several spellings for some characters, and an
//! encoder knows only one. So the decoder annotates every other spelling: it gives
//! [`ANNOTATION`], the character, and then the original bytes as private-use characters.
//! [`Encoding::encode`] writes those bytes back, and [`Encoding::plain`] removes the annotations
//! from text that is used as an id, a name or a document.

use std::{borrow::Cow, fmt, io, str::FromStr};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use super::format::UnknownName;

/// Starts an annotated character. It is a noncharacter, which Unicode sets aside for such use.
const ANNOTATION: char = '\u{10fffe}';

/// An original byte is the private-use character this far above it.
const BYTE_OFFSET: u32 = 0x10_fe00;

/// A text encoding. It parses from the labels that browsers know: `windows-1252`, `latin1`,
/// `utf-16le`, `shift_jis` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = UnknownName;

    fn from_str(label: &str) -> Result<Self, UnknownName> {
        let examples = ["windows-1252", "latin1", "macintosh", "shift_jis", "utf-16le"];
        let known = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        known.map(Self).ok_or_else(|| UnknownName::new("encoding", label, &examples))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}

impl Encoding {
    pub(crate) const UTF_8: Self = Self(UTF_8);

    /// Whether text that was decoded from this encoding may hold annotations.
    pub(super) fn is_annotated(self) -> bool {
        self != Self::UTF_8 && self.0.is_ascii_compatible() && !self.0.is_single_byte()
    }

    /// Decodes the bytes of exactly one character, with an annotation if it needs one.
    pub(super) fn decode_character(self, bytes: &[u8]) -> Option<String> {
        let text = self.0.decode_without_bom_handling_and_without_replacement(bytes)?;
        // Text that holds the annotations' own characters could not be told from them.
        if text.contains(is_annotation) {
            return None;
        }
        if self.0.encode(&text).0 == bytes {
            return Some(text.into_owned());
        }
        let mut annotated = format!("{ANNOTATION}{text}");
        annotated
            .extend(bytes.iter().filter_map(|&byte| char::from_u32(BYTE_OFFSET + byte as u32)));
        Some(annotated)
    }

    /// Text that was decoded from this encoding, without annotations.
    pub(super) fn plain<'a>(self, text: Cow<'a, str>) -> Cow<'a, str> {
        if self.is_annotated() && text.contains(ANNOTATION) {
            text.replace(is_annotation, "").into()
        } else {
            text
        }
    }

    /// As [`plain`](Self::plain), for bytes that are known to be UTF-8.
    pub(super) fn plain_bytes(self, utf8: &[u8]) -> Cow<'_, [u8]> {
        if !self.is_annotated() {
            return utf8.into();
        }
        self.plain(String::from_utf8_lossy(utf8)).into_owned().into_bytes().into()
    }

    /// Whole records that were decoded from `read_as`, in this encoding.
    pub(crate) fn encode(self, utf8: &[u8], read_as: Self) -> io::Result<Cow<'_, [u8]>> {
        if self != read_as && read_as.is_annotated() {
            return Ok(self.encode(&read_as.plain_bytes(utf8), Self::UTF_8)?.into_owned().into());
        }
        if self == Self::UTF_8 {
            return Ok(utf8.into());
        }
        let mut rest = str::from_utf8(utf8).map_err(io::Error::other)?;
        let mut encoded = Vec::with_capacity(utf8.len());
        while read_as.is_annotated()
            && let Some((before, annotated)) = rest.split_once(ANNOTATION)
        {
            self.push_encoded(&mut encoded, before)?;
            let original = annotated.trim_start_matches(|each| original_byte(each).is_none());
            encoded.extend(original.chars().map_while(original_byte));
            rest = original.trim_start_matches(|each| original_byte(each).is_some());
        }
        self.push_encoded(&mut encoded, rest)?;
        Ok(encoded.into())
    }

    fn push_encoded(self, out: &mut Vec<u8>, text: &str) -> io::Result<()> {
        if self.0 == UTF_16LE || self.0 == UTF_16BE {
            let bytes = if self.0 == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            out.extend(text.encode_utf16().flat_map(bytes));
            return Ok(());
        }
        let (encoded, _, lacks_some) = self.0.encode(text);
        if lacks_some {
            let cause = format!("{self}, the first input's encoding, lacks some of the characters");
            return Err(io::Error::other(cause));
        }
        out.extend_from_slice(&encoded);
        Ok(())
    }
}

fn original_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(BYTE_OFFSET)?.try_into().ok()
}

fn is_annotation(character: char) -> bool {
    character == ANNOTATION || original_byte(character).is_some()
}

/// How an input's text is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Storage {
    pub compression: Option<&'static str>,
    pub encoding: Encoding,
    pub has_byte_order_mark: bool,
}
