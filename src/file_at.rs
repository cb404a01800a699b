//! Reading and writing at an offset, from any thread.

use std::{fs::File, io};

#[cfg(unix)]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(unix)]
pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(not(unix))]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    at_offset(file, offset, |mut file| io::Read::read_exact(&mut file, buffer))
}

#[cfg(not(unix))]
pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    at_offset(file, offset, |mut file| io::Write::write_all(&mut file, bytes))
}

/// Threads share the file's position here, so they take turns.
#[cfg(not(unix))]
fn at_offset(
    mut file: &File,
    offset: u64,
    act: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = crate::parallel::lock(&TURN);
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    act(file)
}
