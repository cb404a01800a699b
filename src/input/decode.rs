//! From stored bytes to UTF-8 text, and back.

use std::{
    borrow::Cow,
    fmt,
    io::{self, BufRead, BufReader, Cursor, Read},
    str::FromStr,
};

use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, UTF_16LE};
use flate2::bufread::MultiGzDecoder;

use super::InputErrorKind;

pub(super) type Reader<'a> = Box<dyn Read + Send + 'a>;

const BUFFER_BYTES: usize = 128 << 10;

/// A text encoding. It parses from the labels that browsers know: `windows-1252`, `latin1`,
/// `utf-16le`, `shift_jis` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

/// A label that names no [`Encoding`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no encoding is named {0:?}; try windows-1252, latin1, macintosh, shift_jis or utf-16le")]
pub struct UnknownEncoding(pub String);

impl FromStr for Encoding {
    type Err = UnknownEncoding;

    fn from_str(label: &str) -> Result<Self, UnknownEncoding> {
        let known = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        known.map(Self).ok_or_else(|| UnknownEncoding(label.to_owned()))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}

impl Encoding {
    pub(crate) const UTF_8: Self = Self(UTF_8);

    /// Whole records, turned back from UTF-8 into this encoding.
    pub(crate) fn encode(self, utf8: &[u8]) -> io::Result<Cow<'_, [u8]>> {
        if self == Self::UTF_8 {
            return Ok(utf8.into());
        }
        let text = str::from_utf8(utf8).map_err(io::Error::other)?;
        if self.0 == UTF_16LE || self.0 == UTF_16BE {
            let bytes = if self.0 == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(bytes).collect());
        }
        match self.0.encode(text) {
            (encoded, _, false) => Ok(encoded),
            _ => Err(io::Error::other(format!(
                "{self}, the first input's encoding, lacks some of the characters"
            ))),
        }
    }
}

/// How an input's text is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Storage {
    pub compression: Option<&'static str>,
    pub encoding: Encoding,
    pub has_byte_order_mark: bool,
}

/// The text of `raw` as UTF-8, without its byte-order mark. UTF-8 input is not checked here.
pub(super) fn open(
    raw: Reader<'_>,
    encoding: Option<Encoding>,
) -> io::Result<(Reader<'_>, Storage)> {
    let (magic, raw) = peek(raw, 4)?;
    let buffered = |raw| BufReader::with_capacity(BUFFER_BYTES, raw);
    let (compression, plain): (_, Reader<'_>) = match magic[..] {
        [0x1f, 0x8b, ..] => {
            (Some("gzip"), Box::new(Archive("gzip", MultiGzDecoder::new(buffered(raw)))))
        }
        // The second is a skippable frame, with which pzstd starts.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            (Some("zstd"), Box::new(Archive("zstd", zstd::Decoder::with_buffer(buffered(raw))?)))
        }
        _ => (None, raw),
    };

    let (start, mut text) = peek(plain, 3)?;
    let mark = encoding_rs::Encoding::for_bom(&start);
    text.read_exact(&mut [0; 3][..mark.map_or(0, |(_, length)| length)])?;
    let encoding = mark.map(|(marked, _)| Encoding(marked)).or(encoding).unwrap_or(Encoding::UTF_8);
    if encoding != Encoding::UTF_8 {
        let decoder = encoding.0.new_decoder_without_bom_handling();
        text = Box::new(StrictDecoder { encoded: buffered(text), decoder, state: State::Reading });
    }
    Ok((text, Storage { compression, encoding, has_byte_order_mark: mark.is_some() }))
}

/// The first bytes, and a reader that still has them.
fn peek(mut reader: Reader<'_>, count: u64) -> io::Result<(Vec<u8>, Reader<'_>)> {
    let mut start = Vec::new();
    reader.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(reader))))
}

/// The cause that a reader from [`open`] put into its error.
pub(super) fn cause(error: io::Error) -> InputErrorKind {
    match error.kind() {
        io::ErrorKind::IsADirectory => InputErrorKind::Directory,
        _ => error.downcast().unwrap_or_else(InputErrorKind::Read),
    }
}

/// Blames the archive for its decoder's errors.
struct Archive<R>(&'static str, R);

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|cause| match cause.raw_os_error() {
            Some(_) => cause,
            None => io::Error::new(cause.kind(), InputErrorKind::Archive { format: self.0, cause }),
        })
    }
}

/// Decodes without ever putting U+FFFD in place of bad bytes, which would change an id. Reads must
/// have room for a character.
struct StrictDecoder<R> {
    encoded: R,
    decoder: encoding_rs::Decoder,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Reading,
    Ended,
    Malformed,
}

impl<R: BufRead> Read for StrictDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.state == State::Reading {
            let encoded = self.encoded.fill_buf()?;
            let last = encoded.is_empty();
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(encoded, buffer, last);
            self.encoded.consume(read);
            match result {
                DecoderResult::Malformed(..) => self.state = State::Malformed,
                DecoderResult::InputEmpty if last => self.state = State::Ended,
                _ => {}
            }
            // The text before bad bytes goes out first, so that the error gets the right line.
            if written > 0 {
                return Ok(written);
            }
        }
        match self.state {
            State::Malformed => {
                Err(io::Error::other(InputErrorKind::Encoding(Encoding(self.decoder.encoding()))))
            }
            _ => Ok(0),
        }
    }
}
