//! Page indexes as bytes, format version 1. `docs/reference/formats.md` gives the layout.

use std::io::Read;

use flate2::{
    Compression,
    bufread::{ZlibDecoder, ZlibEncoder},
};

use super::PageIndex;
use crate::paging::{Binding, Error, Position, Result};

const MAGIC: &[u8] = b"TBPI";
const VERSION: u8 = 1;

/// What comes from a cache may not inflate without end. This holds millions of anchors.
const MOST_INFLATED_BYTES: u64 = 256 << 20;

impl PageIndex {
    /// The index as bytes that every later release reads. They hold sort values, and are neither
    /// secret nor signed.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = self.binding.0.to_vec();
        body.extend(self.documents.to_be_bytes());
        body.extend(self.spacing.to_be_bytes());
        let mark = self.mark.as_ref().map_or(&[][..], |mark| mark);
        let anchors = self.anchors.iter().map(|anchor| &anchor.0[..]);
        for field in [mark, &self.context].into_iter().chain(anchors) {
            body.extend((field.len() as u32).to_be_bytes());
            body.extend(field);
        }
        let mut bytes = [MAGIC, &[VERSION]].concat();
        let mut encoder = ZlibEncoder::new(&body[..], Compression::best());
        encoder.read_to_end(&mut bytes).expect("memory can be read and written");
        bytes
    }

    /// Whether `bytes` start as a page index does, even a damaged or newer one.
    pub fn is_start(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let index = match bytes.strip_prefix(MAGIC) {
            Some([VERSION, deflated @ ..]) => inflate(deflated).and_then(|body| version_1(&body)),
            Some(&[version, ..]) if version > VERSION => {
                return Err(Error::NewerIndex(version));
            }
            _ => None,
        };
        index.ok_or(Error::DamagedIndex)
    }
}

fn inflate(deflated: &[u8]) -> Option<Vec<u8>> {
    let (mut decoder, mut body) =
        (ZlibDecoder::new(deflated).take(MOST_INFLATED_BYTES), Vec::new());
    decoder.read_to_end(&mut body).ok()?;
    (decoder.limit() > 0 && decoder.get_ref().get_ref().is_empty()).then_some(body)
}

fn version_1(mut body: &[u8]) -> Option<PageIndex> {
    let binding = Binding(take(&mut body)?);
    let documents = u64::from_be_bytes(take(&mut body)?);
    let spacing = u64::from_be_bytes(take(&mut body)?);
    let mark = match take_field(&mut body)? {
        [] => None,
        mark => Some(mark.try_into().ok()?),
    };
    let context = take_field(&mut body)?.to_vec();
    let anchor =
        |_| Some(Position(take_field(&mut body).filter(|bytes| !bytes.is_empty())?.to_vec()));
    let anchors = (0..documents.checked_div(spacing)?).map(anchor).collect::<Option<_>>()?;
    let is_whole = body.is_empty() && i64::try_from(documents).is_ok();
    is_whole.then_some(PageIndex { binding, documents, spacing, mark, context, anchors })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_be_bytes(take(bytes)?);
    bytes.split_off(..length as usize)
}
