//! Page indexes that users have stored must open for ever.

use std::io::{Read, Write};

use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use tiebreak::paging::{Accuracy, Error, PageIndex, Pager};

use crate::{
    jumps::file,
    model::{assert_fails, numbers},
};

/// Of five documents, with an anchor every two.
const VERSION_1: &str = "544250490178da9b15f5738645270304b04269262066bb25f6cb96bd0e2a22cbbcff0384d5c0c0b6\
    235bddfeb33fcfc3b9d90d7effe10a0e70c014b03c28e108d37ecbdd9d708ef5e03d9018001ca01680";

fn version_1() -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&VERSION_1[at..at + 2], 16).unwrap();
    (0..VERSION_1.len()).step_by(2).map(byte).collect()
}

fn body(index: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    ZlibDecoder::new(&index[5..]).read_to_end(&mut body).unwrap();
    body
}

#[test]
fn version_1_opens_and_is_still_what_is_written() {
    let source = file(0..5);
    let written = PageIndex::build_with(&source, Some(2), |_| ()).unwrap().to_bytes();
    let index = PageIndex::from_bytes(&version_1()).unwrap();
    assert_eq!(index.accuracy(&source).unwrap(), Accuracy::Exact);
    assert_eq!(
        numbers(&Pager::new(&source, 2).unwrap().indexed(&index, 2).unwrap().page.hits),
        [2, 3]
    );

    assert_eq!((&written[..5], body(&written)), (&b"TBPI\x01"[..], body(&version_1())));
    assert_eq!(body(&written)[6..26], [0, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 6]);
}

#[test]
fn damage_never_changes_what_an_index_says() {
    let (good, index) = (version_1(), PageIndex::from_bytes(&version_1()).unwrap());
    for at in 0..good.len() {
        assert_fails(PageIndex::from_bytes(&good[..at]), &Error::DamagedIndex);
        for bit in 0..8 {
            let mut flipped = good.clone();
            flipped[at] ^= 1 << bit;
            // A few bits of a deflate stream are padding.
            assert!(PageIndex::from_bytes(&flipped).ok().is_none_or(|read| read == index));
        }
    }
    assert_fails(PageIndex::from_bytes(&[&good[..], &[0]].concat()), &Error::DamagedIndex);
    assert_fails(PageIndex::from_bytes(b"TBPI\x02"), &Error::NewerIndex(2));
}

#[test]
fn counts_that_do_not_fit_the_anchors_are_damage() {
    for (documents, spacing) in [(5, 0), (7, 2), (3, 2), (u64::MAX, 1), (u64::MAX, u64::MAX / 2)] {
        let mut body = body(&version_1());
        body.splice(6..22, [documents, spacing].into_iter().flat_map(u64::to_be_bytes));
        let mut encoder = ZlibEncoder::new(b"TBPI\x01".to_vec(), Compression::fast());
        encoder.write_all(&body).unwrap();
        let read = PageIndex::from_bytes(&encoder.finish().unwrap());
        assert_fails(read, &Error::DamagedIndex);
    }
}
