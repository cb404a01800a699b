//! Any input in any format: where the reads end changes nothing, and nor does stamping again.

#![no_main]

use std::io::{self, Read};

use tiebreak::{Enricher, Format, Input, Inputs};

struct Pieces<'a> {
    rest: &'a [u8],
    size: u64,
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.rest).take(self.size).read(buffer)
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    output: Vec<u8>,
    rejects: Vec<u8>,
    written: u64,
}

fn stamp(format: Option<Format>, rest: &[u8], size: u64) -> Option<Outcome> {
    let (mut output, mut rejects) = (Vec::new(), Vec::new());
    let inputs = Inputs::from(Input::reader("input", Pieces { rest, size }));
    let inputs = inputs.format(format).rejects(&mut rejects);
    let written = Enricher::default().stamp_inputs(inputs, &mut output, None).ok()?.written;
    Some(Outcome { output, rejects, written })
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, input @ ..] = data else { return };
    let format = Format::ALL.get(usize::from(choice % 8)).copied();
    let (whole, pieces) =
        (stamp(format, input, u64::MAX), stamp(format, input, u64::from(choice / 8) + 1));
    // Detection goes by what has arrived, so that a slow pipe is not held up.
    if format.is_none() {
        return;
    }
    assert_eq!(whole, pieces);
    let Some(once) = whole.filter(|once| once.rejects.is_empty()) else { return };
    assert_eq!(stamp(format, &once.output, u64::MAX), Some(once));
});
