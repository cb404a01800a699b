//! The file that `--html` names.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use tiebreak::OutputFile;

use crate::files;

/// It is started before the work, so that a bad path wastes none.
pub struct PageFile {
    file: OutputFile,
    path: PathBuf,
}

impl PageFile {
    pub fn start(path: &Path, inputs: &[PathBuf]) -> anyhow::Result<Self> {
        ensure!(path != "-", "--html needs a file's name, because stdout has the report");
        let file = files::create_apart_from(inputs, "--html", path, OutputFile::create)?;
        Ok(Self { file, path: path.to_owned() })
    }

    pub fn finish(self, page: &str) -> anyhow::Result<()> {
        let Self { mut file, path } = self;
        let written = file.write_all(page.as_bytes()).and_then(|()| file.commit());
        written.with_context(|| files::cannot_write(&path))
    }
}
