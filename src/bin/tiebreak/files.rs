//! Guards against one argument's file overwriting another's.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use same_file::Handle;
use tiebreak::OutputFile;

/// Whether two paths lead to one regular file, or will once it exists. `-` is standard input.
pub fn are_same(one: &Path, other: &Path) -> bool {
    match (handle(one), handle(other)) {
        (Some(one), Some(other)) => one == other,
        (None, None) => {
            !one.exists() && future_path(one).is_some_and(|path| Some(path) == future_path(other))
        }
        _ => false,
    }
}

/// Fails if the shell has pointed stdout at one of the inputs, which would feed on itself.
pub fn ensure_stdout_is_no_input(inputs: &[PathBuf]) -> anyhow::Result<()> {
    let stdout = Handle::stdout().ok();
    for input in inputs {
        let clashes = stdout.is_some() && handle(input) == stdout;
        ensure!(
            !clashes,
            "{} is both an input and stdout; use -o to write over an input",
            input.display()
        );
    }
    Ok(())
}

/// Starts an output, unless that would destroy one of the `inputs`.
pub fn create_apart_from(
    inputs: &[PathBuf],
    flag: &str,
    path: &Path,
    create: fn(PathBuf) -> std::io::Result<OutputFile>,
) -> anyhow::Result<OutputFile> {
    ensure!(
        !inputs.iter().any(|input| are_same(input, path)),
        "{flag} {} would overwrite an input; give it another name",
        path.display()
    );
    create(path.to_owned()).with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn handle(path: &Path) -> Option<Handle> {
    // Opening a named pipe would block, or take its data.
    let handle = if path == "-" {
        Handle::stdin().ok()
    } else {
        path.is_file().then(|| Handle::from_path(path).ok())?
    };
    handle.filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file()))
}

fn future_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
