//! The working files of a resumable export.
//!
//! Lines reach the disk before the checkpoint that counts them, and a later run cuts off whatever
//! the checkpoint does not count. So it does not matter when the process dies.

use std::{
    fs::{self, File, TryLockError},
    hash::Hasher,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use atomic_write_file::AtomicWriteFile;
use twox_hash::XxHash3_64;

use super::{
    checkpoint::{Checkpoint, Job, Progress},
    error::{Error, Result},
    lines::Chunk,
    options::Destination,
    repeats::{IDENTITY_BYTES, Repeats},
};
use crate::{OutputFile, output};

const BETWEEN_SAVES: Duration = Duration::from_secs(1);
const BUFFER_BYTES: usize = 1 << 20;

/// The output of a resumable export, until it is complete.
pub(super) struct PartialOutput {
    path: PathBuf,
    job: Job,
    lines: CheckedFile,
    /// One identity for each line, if the reader can meet a document again.
    ids: Option<CheckedFile>,
    documents: u64,
    repeats: Option<Repeats>,
    saved: Option<Instant>,
}

/// What a run finds of the one before it.
pub(super) enum EarlierRun<P> {
    None,
    Unusable(&'static str),
    Resumed(P),
}

impl PartialOutput {
    /// Opens and locks the files beside `path`. The caller must then call [`resume`](Self::resume).
    pub fn open(path: &Path, job: Job, has_ids: bool) -> Result<Self> {
        let existing = unless_absent(fs::metadata(path))?;
        if existing.as_ref().is_some_and(|file| !file.is_file() || file.permissions().readonly()) {
            return Err(io::Error::other("it is not a regular file that may be written").into());
        }
        let [lines_path, ids_path, _] = Destination::working_files(path);
        let lines = CheckedFile::open(&lines_path)?;
        // A file system without locks is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = lines.file.try_lock() {
            return Err(Error::Busy(lines_path));
        }
        if let Some(existing) = existing {
            lines.file.set_permissions(existing.permissions())?;
        }
        let ids = has_ids.then(|| CheckedFile::open(&ids_path)).transpose()?;
        let path = path.to_owned();
        Ok(Self { path, job, lines, ids, documents: 0, repeats: None, saved: None })
    }

    /// Keeps what an earlier run wrote if an export that starts as `start` can go on from it, and
    /// empties the files otherwise.
    pub fn resume<P: Progress>(&mut self, start: &P) -> io::Result<EarlierRun<P>> {
        let earlier = self.read_earlier_run(start)?;
        for file in [&mut self.lines].into_iter().chain(&mut self.ids) {
            if !matches!(earlier, EarlierRun::Resumed(_)) {
                (file.length, file.hasher) = (0, XxHash3_64::new());
            }
            file.file.set_len(file.length)?;
        }
        Ok(earlier)
    }

    fn read_earlier_run<P: Progress>(&mut self, start: &P) -> io::Result<EarlierRun<P>> {
        let Some(text) = read_checkpoint(&self.path)? else { return Ok(EarlierRun::None) };
        let earlier = match Checkpoint::<P>::parse(&text, &self.job) {
            Ok(earlier) => earlier,
            Err(reason) => return Ok(EarlierRun::Unusable(reason)),
        };
        if let Some(reason) = start.obstacle_to_resuming(&earlier.progress) {
            return Ok(EarlierRun::Unusable(reason));
        }
        let mut is_intact = self.lines.keep(earlier.bytes, &earlier.xxh3)?;
        if let Some(ids) = &mut self.ids {
            let length = earlier.documents.saturating_mul(IDENTITY_BYTES as u64);
            is_intact &= ids.keep(length, &earlier.ids_xxh3.unwrap_or_default())?;
        }
        // Each line has at least its line break.
        if !is_intact || earlier.documents > earlier.bytes {
            let reason = "the partial file is not as the checkpoint describes it";
            return Ok(EarlierRun::Unusable(reason));
        }
        self.documents = earlier.documents;
        Ok(EarlierRun::Resumed(earlier.progress))
    }

    pub fn documents(&self) -> u64 {
        self.documents
    }

    /// After a failure, as on a full disk, none of the chunk counts as written.
    pub fn write(&mut self, chunk: &Chunk) -> io::Result<()> {
        let identities = chunk.identities.as_flattened();
        self.lines.write_at_end(&chunk.bytes)?;
        if let Some(ids) = &mut self.ids {
            ids.write_at_end(identities)?;
            ids.advance(identities);
        }
        self.lines.advance(&chunk.bytes);
        self.documents += chunk.documents;
        Ok(())
    }

    pub fn is_due_for_saving(&self) -> bool {
        self.saved.is_none_or(|saved| saved.elapsed() >= BETWEEN_SAVES)
    }

    pub fn save<P: Progress>(&mut self, progress: &P) -> io::Result<()> {
        for file in [&self.lines].into_iter().chain(&self.ids) {
            file.file.sync_data()?;
        }
        let checkpoint = Checkpoint {
            version: P::VERSION,
            job: self.job.clone(),
            documents: self.documents,
            bytes: self.lines.length,
            xxh3: self.lines.digest(),
            ids_xxh3: self.ids.as_ref().map(CheckedFile::digest),
            progress,
        };
        let [.., path] = Destination::working_files(&self.path);
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(checkpoint.to_line()?.as_bytes())?;
        file.commit()?;
        self.saved = Some(Instant::now());
        Ok(())
    }

    /// Finds the lines that later ones replace, for [`commit`](Self::commit) to leave out, and
    /// gives their number.
    pub fn find_repeats(&mut self) -> io::Result<u64> {
        if let Some(ids) = &self.ids {
            // The output's folder has room for the export, and the temporary folder may not.
            let folder = std::path::absolute(&self.path)?.with_file_name("");
            self.repeats = Repeats::find(&ids.file, self.documents, &folder)?;
        }
        Ok(self.repeats.as_ref().map_or(0, Repeats::count))
    }

    /// Puts the saved lines in their place.
    pub fn commit(mut self) -> io::Result<()> {
        if self.repeats.is_none() && !output::is_compressed(&self.path) && !self.path.is_symlink() {
            let [lines_path, ..] = Destination::working_files(&self.path);
            fs::rename(lines_path, &self.path)?;
            return self.discard();
        }
        let mut file = OutputFile::create(&self.path)?;
        self.lines.file.rewind()?;
        let mut lines = BufReader::with_capacity(BUFFER_BYTES, &self.lines.file);
        match self.repeats.take() {
            Some(repeats) => repeats.copy_other_lines(&mut lines, &mut file)?,
            None => _ = io::copy(&mut lines, &mut file)?,
        }
        file.commit()?;
        self.discard()
    }

    pub fn discard(self) -> io::Result<()> {
        remove_working_files(&self.path)
    }
}

/// Removes what a resumable export to `path` has left, the checkpoint first.
pub(super) fn remove_working_files(path: &Path) -> io::Result<()> {
    for file in Destination::working_files(path).iter().rev() {
        unless_absent(fs::remove_file(file))?;
    }
    Ok(())
}

/// Whether an earlier run of `job` has left a checkpoint beside `path`.
#[cfg(feature = "cluster")]
pub(crate) fn has_checkpoint_of(path: &Path, job: &Job) -> io::Result<bool> {
    let is_of_job = |text: Vec<u8>| Checkpoint::<serde_json::Value>::parse(&text, job).is_ok();
    Ok(read_checkpoint(path)?.is_some_and(is_of_job))
}

fn read_checkpoint(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let [.., checkpoint] = Destination::working_files(path);
    unless_absent(fs::read(checkpoint))
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// A file that only grows, with the length and the checksum of the part that counts.
struct CheckedFile {
    file: File,
    length: u64,
    hasher: XxHash3_64,
}

impl CheckedFile {
    fn open(path: &Path) -> io::Result<Self> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        Ok(Self { file, length: 0, hasher: XxHash3_64::new() })
    }

    /// Counts the first `length` bytes as written, and tells whether they have this checksum.
    fn keep(&mut self, length: u64, digest: &str) -> io::Result<bool> {
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut kept = (&self.file).take(length);
        while let read @ 1.. = kept.read(&mut buffer)? {
            self.hasher.write(&buffer[..read]);
            self.length += read as u64;
        }
        Ok(self.length == length && self.digest() == digest)
    }

    /// The bytes count only after [`advance`](Self::advance).
    fn write_at_end(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file.write_all(bytes)
    }

    fn advance(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
        self.length += bytes.len() as u64;
    }

    fn digest(&self) -> String {
        format!("{:016x}", self.hasher.finish())
    }
}
