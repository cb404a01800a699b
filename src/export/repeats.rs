//! Finding the lines of documents that were written again later, in bounded memory.
//!
//! Each line has an identity: a digest of its document's address, with a bit that says whether the
//! document may be on an earlier line too. Only identities with that bit are held in memory. If
//! there are many, all are first shared out among temporary files, which are searched one by one.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::Path,
};

use foldhash::{HashMap, HashMapExt};

pub(super) const IDENTITY_BYTES: usize = 16;

/// The lowest bit of the first byte is set if the line may repeat an earlier one. The other 127
/// bits are the same for all the lines of one document.
pub(super) type Identity = [u8; IDENTITY_BYTES];

/// How many documents that may repeat go into one temporary file. They take about 30 MB of memory.
const REPEATS_PER_FILE: u64 = 400_000;

/// Few enough for the smallest usual limit on open files.
const MOST_FILES: u64 = 200;

/// SHA-256, so that nobody can choose an id that takes another document's place.
#[cfg(feature = "cluster")]
pub(super) fn identity(address: [&[u8]; 3], may_repeat: bool) -> Identity {
    use sha2::{Digest, Sha256};

    let [index, shard, id] = address;
    let hasher = Sha256::new().chain_update(index).chain_update("/").chain_update(shard);
    let digest = hasher.chain_update(id).finalize();
    let mut identity: Identity = std::array::from_fn(|at| digest[at]);
    identity[0] = identity[0] & !1 | u8::from(may_repeat);
    identity
}

fn may_repeat(identity: Identity) -> bool {
    identity[0] & 1 == 1
}

fn document_of(identity: Identity) -> u128 {
    u128::from_le_bytes(identity) >> 1
}

/// The lines that later ones replace.
pub(super) struct Repeats {
    /// A byte for each line, which is 1 if it is replaced.
    marks: File,
    count: u64,
}

impl Repeats {
    /// Searches the identities of `lines` lines. Temporary files go into `folder`.
    pub fn find(identities: &File, lines: u64, folder: &Path) -> io::Result<Option<Self>> {
        Self::find_with(identities, lines, folder, REPEATS_PER_FILE)
    }

    fn find_with(
        identities: &File,
        lines: u64,
        folder: &Path,
        per_file: u64,
    ) -> io::Result<Option<Self>> {
        let mut candidates = 0;
        each_record(identities, lines, |_, identity| {
            candidates += u64::from(may_repeat(identity));
            Ok(())
        })?;
        if candidates == 0 {
            return Ok(None);
        }
        let mut repeats = Self { marks: tempfile::tempfile_in(folder)?, count: 0 };
        repeats.marks.set_len(lines)?;
        let files = candidates.div_ceil(per_file).min(MOST_FILES);
        for bucket in share_out(identities, lines, files, folder)? {
            repeats.mark_those_in(bucket)?;
        }
        Ok((repeats.count > 0).then_some(repeats))
    }

    fn mark_those_in(&mut self, bucket: Bucket) -> io::Result<()> {
        let file = bucket.writer.into_inner()?;
        let mut last_lines = HashMap::new();
        each_entry(&file, bucket.entries, |line, identity| {
            if may_repeat(identity) {
                last_lines.insert(document_of(identity), line);
            }
            Ok(())
        })?;
        each_entry(&file, bucket.entries, |line, identity| {
            if last_lines.get(&document_of(identity)).is_some_and(|&last| last != line) {
                self.marks.seek(SeekFrom::Start(line))?;
                self.marks.write_all(&[1])?;
                self.count += 1;
            }
            Ok(())
        })
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn copy_other_lines(mut self, lines: &mut impl BufRead, to: impl Write) -> io::Result<()> {
        self.marks.rewind()?;
        let mut to = BufWriter::with_capacity(1 << 20, to);
        let mut line = Vec::new();
        for mark in BufReader::new(self.marks).bytes() {
            line.clear();
            lines.read_until(b'\n', &mut line)?;
            if mark? == 0 {
                to.write_all(&line)?;
            }
        }
        to.flush()
    }
}

/// A temporary file of entries, each an identity and then the number of its line.
struct Bucket {
    writer: BufWriter<File>,
    entries: u64,
}

/// Puts all the lines of one document into the same bucket, in their order.
fn share_out(identities: &File, lines: u64, files: u64, folder: &Path) -> io::Result<Vec<Bucket>> {
    let mut buckets = Vec::new();
    for _ in 0..files {
        buckets.push(Bucket { writer: BufWriter::new(tempfile::tempfile_in(folder)?), entries: 0 });
    }
    each_record(identities, lines, |line, identity| {
        let bucket = &mut buckets[(document_of(identity) % u128::from(files)) as usize];
        bucket.entries += 1;
        bucket.writer.write_all(&identity)?;
        bucket.writer.write_all(&line.to_le_bytes())
    })?;
    Ok(buckets)
}

fn each_entry(
    bucket: &File,
    entries: u64,
    mut visit: impl FnMut(u64, Identity) -> io::Result<()>,
) -> io::Result<()> {
    each_record(bucket, entries, |_, entry: [u8; IDENTITY_BYTES + 8]| {
        let line = u64::from_le_bytes(std::array::from_fn(|at| entry[IDENTITY_BYTES + at]));
        visit(line, std::array::from_fn(|at| entry[at]))
    })
}

/// Visits the first `records` records of `N` bytes, each with its number.
fn each_record<const N: usize>(
    mut file: &File,
    records: u64,
    mut visit: impl FnMut(u64, [u8; N]) -> io::Result<()>,
) -> io::Result<()> {
    file.rewind()?;
    let mut reader = BufReader::with_capacity(1 << 18, file);
    let mut record = [0; N];
    for number in 0..records {
        reader.read_exact(&mut record)?;
        visit(number, record)?;
    }
    Ok(())
}

#[cfg(all(test, feature = "cluster"))]
mod tests {
    use super::*;

    #[test]
    fn the_last_line_of_each_document_stays_however_many_files_it_takes() {
        // 300 documents, then every third again with 30 new ones, then every ninth once more.
        let rounds = [(0..300).step_by(1), (0..390).step_by(3), (0..300).step_by(9)];
        let (mut lines, mut identities) = (Vec::new(), tempfile::tempfile().unwrap());
        for (round, documents) in rounds.into_iter().enumerate() {
            for document in documents {
                let id = document.to_string();
                identities.write_all(&identity([b"i", b"0", id.as_bytes()], round > 0)).unwrap();
                lines.push((document, round));
            }
        }
        let text = |lines: &[(u32, usize)]| -> String {
            lines.iter().map(|line| format!("{line:?}\n")).collect()
        };
        let mut expected = lines.clone();
        expected.retain(|&(document, round)| {
            !lines.iter().any(|&(other, later)| other == document && later > round)
        });
        assert_eq!(expected.len(), 330);

        let folder = tempfile::tempdir().unwrap();
        for per_file in [1000, 7] {
            let found =
                Repeats::find_with(&identities, lines.len() as u64, folder.path(), per_file);
            let (repeats, mut kept) = (found.unwrap().unwrap(), Vec::new());
            assert_eq!(repeats.count() as usize, lines.len() - 330);
            repeats.copy_other_lines(&mut text(&lines).as_bytes(), &mut kept).unwrap();
            assert_eq!(String::from_utf8(kept).unwrap(), text(&expected));
        }
        assert!(Repeats::find(&identities, 300, folder.path()).unwrap().is_none());
    }
}
