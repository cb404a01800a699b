//! Carrying an export's lines to a load in another thread.
//!
//! An ordinary pipe ends in the same way whether its writer finished or failed. This one is an
//! error to its reader unless the writer says that it has finished.

use std::{
    io::{self, Cursor, Read, Write},
    sync::mpsc::{Receiver, SyncSender, sync_channel},
};

/// How many writes may wait for the reader. Each is a batch of about 4 MB.
const WAITING_WRITES: usize = 2;

/// `None` is the end.
pub(super) struct PipeWriter(SyncSender<Option<Vec<u8>>>);

pub(super) struct PipeReader {
    receiver: Receiver<Option<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
    has_ended: bool,
}

pub(super) fn pipe() -> (PipeWriter, PipeReader) {
    let (sender, receiver) = sync_channel(WAITING_WRITES);
    (PipeWriter(sender), PipeReader { receiver, current: Cursor::default(), has_ended: false })
}

impl PipeWriter {
    pub fn finish(self) {
        // A reader that is gone has an error of its own to report.
        let _ = self.0.send(None);
    }
}

impl Write for PipeWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(Some(bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            if count > 0 || self.has_ended || buffer.is_empty() {
                return Ok(count);
            }
            match self.receiver.recv().map_err(|_| io::Error::other("the source failed"))? {
                Some(bytes) => self.current = Cursor::new(bytes),
                None => self.has_ended = true,
            }
        }
    }
}
