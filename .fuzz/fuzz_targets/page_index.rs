//! A page index that opens is the same index once it has been written and opened again, and its
//! figures agree with each other.

#![no_main]

use std::io::Read;

use flate2::{Compression, bufread::ZlibEncoder};
use tiebreak::paging::PageIndex;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [version, body @ ..] = data else { return };
    let header = [b'T', b'B', b'P', b'I', *version];
    // Compressed here, the body gets past the checksum and reaches the decoder behind it.
    let mut compressed = header.to_vec();
    ZlibEncoder::new(body, Compression::none()).read_to_end(&mut compressed).unwrap();

    for bytes in [&compressed, &[&header, body].concat(), data] {
        let Ok(index) = PageIndex::from_bytes(bytes) else { continue };
        assert_eq!(PageIndex::from_bytes(&index.to_bytes()).unwrap(), index);
        assert!(index.spacing() > 0);
        assert_eq!(index.pages(7).max(1), index.documents().div_ceil(7).max(1));
    }
});
