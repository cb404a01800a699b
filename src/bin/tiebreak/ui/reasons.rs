//! The file that says why each record of a load was rejected.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, ensure};
use tiebreak::input::InputError;

use super::{advice, terminal::say};
use crate::files;

/// Why each record was rejected, in a file beside the records, which stay fit to be loaded again.
pub struct Reasons {
    /// None beside a device or a pipe, or without rejects.
    path: Option<PathBuf>,
    /// None until the first reason.
    file: Mutex<Option<io::Result<File>>>,
}

impl Reasons {
    pub fn beside(rejects: Option<&Path>, inputs: &[PathBuf]) -> anyhow::Result<Self> {
        let is_special = |path: &Path| path.starts_with("/dev") || path.exists() && !path.is_file();
        let rejects = rejects.filter(|path| !is_special(path));
        let path = rejects.map(|rejects| rejects.with_added_extension("reasons"));
        if let Some(path) = &path {
            let is_input = inputs.iter().any(|input| files::are_same(input, path));
            ensure!(!is_input, "{} is an input; give --rejects another name", path.display());
        }
        Ok(Self { path, file: Mutex::new(None) })
    }

    pub fn add(&self, error: &InputError) {
        let Some(path) = &self.path else { return };
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let line = serde_json::json!({"input": error.input, "line": error.line, "reason": advice::input::reason(error)});
        let opened = file.take().unwrap_or_else(|| File::create(path));
        let append = |mut file: File| file.write_all(format!("{line}\n").as_bytes()).map(|()| file);
        *file = Some(opened.and_then(append));
    }

    pub fn finish(self) -> anyhow::Result<()> {
        let file = self.file.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some((file, path)) = file.zip(self.path) {
            file.and_then(|file| file.sync_all()).with_context(|| files::cannot_write(&path))?;
            say(format_args!("the reasons are in {}", path.display()));
        }
        Ok(())
    }
}
