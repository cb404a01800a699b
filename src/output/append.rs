//! A file of JSON lines that grows from run to run.

use std::{
    fs::{File, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use serde::de::IgnoredAny;

use super::compression::Compression;

/// A file that JSON lines are added to. Its `flush` waits until they are on disk.
#[derive(Debug)]
pub struct AppendedFile(File);

impl AppendedFile {
    /// Opens or creates the file, and locks it. Half a line that a killed run left is cut off.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        if Compression::of(path.as_ref()).is_some() {
            return Err(io::Error::other("a compressed file cannot be added to; name a plain one"));
        }
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another process is adding to it"));
        }
        let (length, rest) = after_last_line_break(&mut file)?;
        match serde_json::from_slice::<IgnoredAny>(&rest) {
            _ if rest.is_empty() => {}
            Ok(_) => file.write_all(b"\n")?,
            Err(_) if rest.starts_with(b"{") => file.set_len(length)?,
            Err(_) => return Err(io::Error::other("it does not end in a line of JSON")),
        }
        Ok(Self(file))
    }
}

/// The length of the file's whole lines, and what follows them.
fn after_last_line_break(file: &mut File) -> io::Result<(u64, Vec<u8>)> {
    let (length, mut wanted) = (file.metadata()?.len(), 4096);
    loop {
        let (start, mut end) = (length.saturating_sub(wanted), Vec::new());
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut end)?;
        match memchr::memrchr(b'\n', &end) {
            Some(at) => return Ok((start + at as u64 + 1, end.split_off(at + 1))),
            None if start == 0 => return Ok((0, end)),
            None => wanted *= 2,
        }
    }
}

impl Write for AppendedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.sync_data()
    }
}
