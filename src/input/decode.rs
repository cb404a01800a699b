//! From stored bytes to UTF-8 text: decompressing and decoding.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::DecoderResult;
use flate2::bufread::MultiGzDecoder;
use foldhash::HashMap;

use super::{
    encoding::{Encoding, Storage},
    error::InputErrorKind,
};

pub(super) type Reader<'a> = Box<dyn Read + Send + 'a>;

const BUFFER_BYTES: usize = 128 << 10;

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
    if encoding.is_annotated() {
        text = Box::new(AnnotatingDecoder::new(buffered(text), encoding));
    } else if encoding != Encoding::UTF_8 {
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

/// The most bytes that any encoding has for a character.
const LONGEST_CHARACTER: usize = 4;

/// Decodes a character at a time, so that each can be [annotated](super::encoding) with its
/// original bytes. Reads must have room for an annotated character.
struct AnnotatingDecoder<R> {
    encoded: R,
    encoding: Encoding,
    /// The bytes of the character that is being read.
    pending: Vec<u8>,
    /// The text for each sequence seen so far, or none if it is only the start of a character.
    known: HashMap<Vec<u8>, Option<String>>,
}

impl<R> AnnotatingDecoder<R> {
    fn new(encoded: R, encoding: Encoding) -> Self {
        Self { encoded, encoding, pending: Vec::new(), known: HashMap::default() }
    }
}

impl<R: BufRead> Read for AnnotatingDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const LONGEST_ANNOTATED: usize = 32;
        let mut written = 0;
        while written == 0 {
            let encoded = self.encoded.fill_buf()?;
            if encoded.is_empty() && self.pending.is_empty() {
                break;
            }
            if encoded.is_empty() || self.pending.len() == LONGEST_CHARACTER {
                return Err(io::Error::other(InputErrorKind::Encoding(self.encoding)));
            }
            let mut read = 0;
            for &byte in encoded {
                if buffer.len() - written < LONGEST_ANNOTATED
                    || self.pending.len() == LONGEST_CHARACTER
                {
                    break;
                }
                read += 1;
                if byte.is_ascii() && self.pending.is_empty() {
                    buffer[written] = byte;
                    written += 1;
                    continue;
                }
                self.pending.push(byte);
                if !self.known.contains_key(&self.pending) {
                    let text = self.encoding.decode_character(&self.pending);
                    self.known.insert(self.pending.clone(), text);
                }
                if let Some(text) = &self.known[&self.pending] {
                    buffer[written..][..text.len()].copy_from_slice(text.as_bytes());
                    written += text.len();
                    self.pending.clear();
                }
            }
            if read == 0 {
                return Err(io::ErrorKind::InvalidInput.into());
            }
            self.encoded.consume(read);
        }
        Ok(written)
    }
}
