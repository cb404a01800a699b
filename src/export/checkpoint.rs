//! The two files of a resumable export, format version 1. `docs/exporting.md` gives the layout.
//!
//! Lines reach the disk before the checkpoint that counts them, and a later run cuts off whatever
//! the checkpoint does not count. So it does not matter when the process dies.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::{Chunk, Error, Lines, Result};
use crate::{
    OutputFile, output,
    paging::{Binding, Cursor},
};

const VERSION: u32 = 1;
const BETWEEN_SAVES: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    version: u32,
    /// A digest of all that decides which lines there are.
    job: String,
    origins: Vec<String>,
    pub counted: u64,
    pub writes: Option<u64>,
    #[serde(default)]
    pub revision: Option<String>,
    pub documents: u64,
    bytes: u64,
    xxh3: String,
    /// For each lane; none if it is finished.
    pub cursors: Vec<Option<Cursor>>,
}

impl Checkpoint {
    pub fn new(lines: Lines, starts: Vec<Cursor>, origins: Vec<String>) -> Self {
        let parts = starts.iter().map(|start| [&start.binding.0[..], &start.context].concat());
        let Binding(job) = Binding::of(parts.chain([lines.as_str().into()]));
        Self {
            version: VERSION,
            job: hex(job),
            origins,
            counted: 0,
            writes: None,
            revision: None,
            documents: 0,
            bytes: 0,
            xxh3: String::new(),
            cursors: starts.into_iter().map(Some).collect(),
        }
    }

    pub fn writes_since(&self, earlier: &Self) -> Option<u64> {
        self.writes?.checked_sub(earlier.writes?)
    }

    /// If every write added a match, none changed a document that was there.
    pub fn may_have_moved_since(&self, earlier: &Self) -> bool {
        let added = self.counted.checked_sub(earlier.counted);
        matches!((&self.revision, &earlier.revision), (Some(now), Some(then)) if now != then)
            && self.writes_since(earlier).is_none_or(|writes| Some(writes) != added)
    }

    /// The checkpoint in `text`, or why the job that `self` starts cannot go on from it.
    fn earlier(&self, text: &[u8]) -> Result<Self, &'static str> {
        let damaged = "the checkpoint is damaged";
        let json: serde_json::Value = serde_json::from_slice(text).map_err(|_| damaged)?;
        if json["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err("the checkpoint is from a later release");
        }
        let earlier = Self::deserialize(json).map_err(|_| damaged)?;
        if earlier.job != self.job || earlier.cursors.len() != self.cursors.len() {
            Err("the checkpoint is for another source, query, sort, part or kind of line")
        } else if earlier.origins.iter().any(|origin| !self.origins.contains(origin)) {
            Err("an index was deleted or replaced since the checkpoint")
        } else if self.may_have_moved_since(&earlier) {
            Err("writes since the checkpoint may have moved documents in this sort")
        } else {
            Ok(Self { origins: self.origins.clone(), ..earlier })
        }
    }
}

pub(super) struct Journal {
    path: PathBuf,
    partial: File,
    hasher: XxHash3_64,
    checkpoint: Checkpoint,
    saved: Option<Instant>,
}

pub(super) fn hex(digest: [u8; 6]) -> String {
    digest.map(|byte| format!("{byte:02x}")).concat()
}

fn partial_path(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

fn checkpoint_path(path: &Path) -> PathBuf {
    path.with_added_extension("checkpoint")
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

impl Journal {
    /// Goes on from the checkpoint beside `path` if it is for this job, and else from `start`.
    pub fn open(path: &Path, start: Checkpoint, note: impl Fn(&str)) -> Result<Self> {
        let existing = unless_absent(fs::metadata(path))?;
        if existing.as_ref().is_some_and(|file| !file.is_file() || file.permissions().readonly()) {
            return Err(io::Error::other("it is not a regular file that may be written").into());
        }
        let mut options = File::options();
        let partial = options.read(true).write(true).create(true).open(partial_path(path))?;
        // A file system without locks is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = partial.try_lock() {
            return Err(Error::Busy(partial_path(path)));
        }
        existing.map_or(Ok(()), |file| partial.set_permissions(file.permissions()))?;

        let (path, hasher) = (path.to_owned(), XxHash3_64::new());
        let mut journal = Self { path, partial, hasher, checkpoint: start, saved: None };
        if let Some(text) = unless_absent(fs::read(checkpoint_path(&journal.path)))? {
            let resumed = match journal.checkpoint.earlier(&text) {
                Ok(earlier) => journal.adopt(earlier)?,
                Err(reason) => Err(reason),
            };
            resumed.unwrap_or_else(|reason| note(&format!("{reason}, so the export starts again")));
        } else {
            note("there is no checkpoint yet, so the export starts from the beginning");
        }
        journal.partial.set_len(journal.checkpoint.bytes)?;
        journal.partial.seek(SeekFrom::End(0))?;
        Ok(journal)
    }

    fn adopt(&mut self, earlier: Checkpoint) -> io::Result<Result<(), &'static str>> {
        let (mut hasher, mut buffer) = (XxHash3_64::new(), vec![0; 1 << 18]);
        let mut counted = (&self.partial).take(earlier.bytes);
        while let length @ 1.. = counted.read(&mut buffer)? {
            std::hash::Hasher::write(&mut hasher, &buffer[..length]);
        }
        if counted.limit() > 0 || digest(&hasher) != earlier.xxh3 {
            return Ok(Err("the partial file is not as the checkpoint describes it"));
        }
        (self.hasher, self.checkpoint) = (hasher, earlier);
        Ok(Ok(()))
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    pub fn write(&mut self, chunk: &Chunk, lane: usize, cursor: Option<&Cursor>) -> io::Result<()> {
        // A write that failed, as on a full disk, may have left part of its lines.
        self.partial.seek(SeekFrom::Start(self.checkpoint.bytes))?;
        self.partial.write_all(&chunk.bytes)?;
        std::hash::Hasher::write(&mut self.hasher, &chunk.bytes);
        self.checkpoint.bytes += chunk.bytes.len() as u64;
        self.checkpoint.documents += chunk.documents;
        self.checkpoint.cursors[lane] = cursor.cloned();
        if self.saved.is_none_or(|saved| saved.elapsed() >= BETWEEN_SAVES) {
            self.save()?;
        }
        Ok(())
    }

    pub fn save(&mut self) -> io::Result<()> {
        self.partial.sync_data()?;
        self.checkpoint.xxh3 = digest(&self.hasher);
        let mut file = AtomicWriteFile::open(checkpoint_path(&self.path))?;
        file.write_all(format!("{}\n", serde_json::to_string(&self.checkpoint)?).as_bytes())?;
        file.commit()?;
        self.saved = Some(Instant::now());
        Ok(())
    }

    /// Puts the saved lines in their place.
    pub fn commit(mut self) -> io::Result<()> {
        if output::is_compressed(&self.path) || self.path.is_symlink() {
            let mut file = OutputFile::create(&self.path)?;
            self.partial.rewind()?;
            io::copy(&mut io::BufReader::with_capacity(1 << 20, &self.partial), &mut file)?;
            file.commit()?;
        } else {
            fs::rename(partial_path(&self.path), &self.path)?;
        }
        self.discard()
    }

    pub fn discard(self) -> io::Result<()> {
        Self::remove(&self.path)
    }

    /// Removes the files of a resumable export to `path`.
    pub fn remove(path: &Path) -> io::Result<()> {
        let files = [checkpoint_path(path), partial_path(path)];
        files.iter().try_for_each(|file| unless_absent(fs::remove_file(file)).map(drop))
    }
}

fn digest(hasher: &XxHash3_64) -> String {
    format!("{:016x}", std::hash::Hasher::finish(hasher))
}
