//! Output files that appear whole or not at all, plain or compressed.

mod append;
mod compression;
mod gzip;

use std::{
    fmt,
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use atomic_write_file::AtomicWriteFile;

pub use self::append::AppendedFile;
use self::{
    compression::{Compression, FlushedMembers},
    gzip::ParallelGzip,
};

/// A file being written, compressed on all cores if its name ends in `.gz` or `.zst`.
///
/// ```
/// use std::io::Write;
///
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("out.ndjson.gz");
/// let mut file = tiebreak::OutputFile::create(&path)?;
/// file.write_all(b"{}\n")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert!(path.exists());
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct OutputFile(Encoder);

enum Encoder {
    Plain(Target),
    Gzip(ParallelGzip<Target>),
    Zstd(zstd::Encoder<'static, Target>),
    /// Compressed, and readable after every flush.
    Members(FlushedMembers<Target>),
}

enum Target {
    Staged(AtomicWriteFile),
    Direct(File),
}

impl OutputFile {
    /// Starts a file that takes the place of `path` on [`commit`](Self::commit), and leaves nothing
    /// behind without it. So `path` may also be an input.
    ///
    /// A file that is replaced keeps its permissions, and a symbolic link is followed. Devices and
    /// pipes cannot be replaced, and are written to directly.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let is_special = path.starts_with("/dev/fd")
            || path == Path::new("/dev/stdout")
            || path == Path::new("/dev/stderr");
        let target = match fs::metadata(path) {
            Ok(existing) if is_special || !existing.is_file() => {
                Target::Direct(File::options().append(true).open(path)?)
            }
            Ok(existing) if existing.permissions().readonly() => {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            Ok(_) => Target::Staged(AtomicWriteFile::open(fs::canonicalize(path)?)?),
            Err(_) => Target::Staged(AtomicWriteFile::open(path)?),
        };
        Self::encode(path, target)
    }

    /// Starts a file that is there at once, for records that must outlive a run that is killed.
    /// All that has been flushed can be read back, also from a compressed file.
    pub fn create_in_place(path: impl AsRef<Path>) -> io::Result<Self> {
        let target = Target::Direct(File::create(&path)?);
        Ok(Self(match Compression::of(path.as_ref()) {
            Some(compression) => Encoder::Members(FlushedMembers::new(target, compression)),
            None => Encoder::Plain(target),
        }))
    }

    fn encode(path: &Path, target: Target) -> io::Result<Self> {
        Ok(Self(match Compression::of(path) {
            Some(Compression::Gzip) => Encoder::Gzip(ParallelGzip::new(target)?),
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(target, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.multithread(crate::parallel::threads() as u32)?;
                Encoder::Zstd(encoder)
            }
            None => Encoder::Plain(target),
        }))
    }

    /// Ends the file, waits until it is on disk, and puts it in its place.
    pub fn commit(self) -> io::Result<()> {
        let target = match self.0 {
            Encoder::Plain(target) => target,
            Encoder::Gzip(encoder) => encoder.finish()?,
            Encoder::Zstd(encoder) => encoder.finish()?,
            Encoder::Members(encoder) => encoder.finish()?,
        };
        match target {
            Target::Staged(file) => file.commit(),
            Target::Direct(file) if file.metadata()?.is_file() => file.sync_all(),
            Target::Direct(_) => Ok(()),
        }
    }
}

/// Whether an [`OutputFile`] of this name is compressed.
pub(crate) fn is_compressed(path: &Path) -> bool {
    Compression::of(path).is_some()
}

impl fmt::Debug for OutputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OutputFile").finish_non_exhaustive()
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Encoder::Plain(target) => target.write(bytes),
            Encoder::Gzip(encoder) => encoder.write_all(bytes).map(|()| bytes.len()),
            Encoder::Zstd(encoder) => encoder.write(bytes),
            Encoder::Members(encoder) => encoder.write_all(bytes).map(|()| bytes.len()),
        }
    }

    /// Plain output has no buffer. A compressed file that appears only at its end is not flushed
    /// before then, because that would stall the threads and hurt the ratio.
    fn flush(&mut self) -> io::Result<()> {
        match &mut self.0 {
            Encoder::Members(encoder) => encoder.flush(),
            _ => Ok(()),
        }
    }
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Staged(file) => file.write(bytes),
            Self::Direct(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
